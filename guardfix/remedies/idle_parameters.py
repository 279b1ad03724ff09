"""Fits a use of CUB to a release that has one parameter more, or one fewer, that changes no result."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import SIGNATURE_CHANGED
from guardfix.catalog.entries import Kind, Parameter
from guardfix.cpp.nodes import Node
from guardfix.cpp.syntax import Span
from guardfix.facts.allocators import debug_argument
from guardfix.facts.signatures import forms_taking, takes
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy

_DEBUG = "debug_synchronous"
# CUB 2 ignores these, and CUB 3 dropped them.
_IDLE = (_DEBUG, "PTX_ARCH", "LEGACY_PTX_ARCH")
_OFFSETS = "OffsetIteratorT"
_OFF = ("false", "0")


@remedy(Stage.ADAPTED, [SIGNATURE_CHANGED])
def fit_idle_parameter(context: UseContext) -> Iterator[Remedy]:
    use = context.use
    if use.entry.library != "cub":
        return
    is_type = context.kind is Kind.TYPE
    if not (arguments := context.template_arguments if is_type else context.arguments):
        return
    count, last, failing = len(arguments), arguments[-1], ever(use.failing)
    if _all_end_in(context, count + 1, failing, (_DEBUG,)):
        rewrite = context.rewrite(last.span, f"{last.written}, {snippet('false')}", Extent.FRAGMENT)
        yield Remedy((use,), Safety.EXACT, f"Passes false for {_DEBUG}.", (rewrite,))
    elif is_type and (offsets := _lone_offsets(context, arguments)):
        rewrite = context.rewrite(offsets.span, ", ".join([offsets.written] * 2), Extent.FRAGMENT)
        yield Remedy((use,), Safety.EXACT, "Gives the one type of offsets for both ends.", (rewrite,))
    elif _can_drop_last(context, arguments, failing):
        safety = Safety.EXACT if is_type or last.written in _OFF else Safety.DEGRADED
        rewrite = context.cut(Span(arguments[-2].end, last.end))
        yield Remedy((use,), safety, "Leaves out the last argument, which CUB no longer reads.", (rewrite,))


@remedy(Stage.ADAPTED, [SIGNATURE_CHANGED], [Kind.TYPE])
def drop_allocator_flag(context: UseContext) -> Iterator[Remedy]:
    flag = debug_argument(context.facts, context.name)
    if flag and flag.previous and context.is_pure(flag):
        safety = Safety.EXACT if flag.written in _OFF else Safety.DEGRADED
        rewrite = context.cut(Span(flag.previous.end, flag.end))
        yield Remedy((context.use,), safety, "Leaves out the flag that turned its log on.", (rewrite,))


def _lone_offsets(context: UseContext, arguments: list[Node]) -> Node | None:
    """The argument for a parameter that later releases have twice, for the beginnings and the ends."""
    working, failing = buildsets.CUDA & ~context.use.gap, ever(context.use.failing)
    old, new = (
        _names_in(context, among, len(arguments) + more) for more, among in enumerate((working, failing))
    )
    at = next((at for at, name in enumerate(old[: len(arguments)]) if name == _OFFSETS), None)
    return (
        arguments[at]
        if at is not None and new[at : at + 2] == [f"Begin{_OFFSETS}", f"End{_OFFSETS}"]
        else None
    )


def _names_in(context: UseContext, among: int, count: int) -> list[str]:
    """Those of the parameters of the first form, in these builds, that takes so many arguments."""
    forms = forms_taking(context.use.entry, count).items()
    form = next((form for form, mask in forms if mask & among), None)
    return [parameter.name for parameter in form.parameters] if form else []


def _can_drop_last(context: UseContext, arguments: list[Node], failing: int) -> bool:
    count, working = len(arguments), buildsets.CUDA & ~context.use.gap
    is_idle = _all_end_in(context, count, working, _IDLE) and context.is_pure(arguments[-1])
    return count > 1 and is_idle and all(_last_parameters(context, count - 1, failing))


def _all_end_in(context: UseContext, count: int, among: int, names: tuple[str, ...]) -> bool:
    """Whether each of these releases has a form in which that many arguments end in one of the names."""
    by_release = _last_parameters(context, count, among)
    return bool(by_release) and all(any(last.name in names for last in lasts) for lasts in by_release)


def _last_parameters(context: UseContext, count: int, among: int) -> list[list[Parameter]]:
    """For each release with the name, the parameters that the last of so many arguments can go to."""
    present = context.use.entry.present
    forms = (present[release].signatures for release in buildsets.releases_in(among) if release in present)
    return [
        [
            form.parameters[count - 1]
            for form in its
            if takes(form, count, False) and form.parameters[count - 1 :]
        ]
        for its in forms
        if its
    ]

"""Which of a template's polyfills a use needs, and in which builds."""

from collections.abc import Iterator, Sequence

from guardfix.catalog.availability import any_of, lacking, usable
from guardfix.catalog.buildsets import HOST, whole_releases
from guardfix.catalog.names import lookup
from guardfix.cpp.text import occurrences
from guardfix.facts.signatures import builds_by_signature, overloads_with
from guardfix.fallbacks.sites import Polyfill
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.remedy import Supply


def supplies_of(context: UseContext, polyfills: Sequence[Polyfill], builds: int) -> Iterator[Supply]:
    overloads = _overloads_meant(context, [polyfill.overload for polyfill in polyfills if polyfill.overload])
    _refuse_other_overload(context, polyfills)
    for polyfill in polyfills:
        live = builds & ~_builds_with_original(context, polyfill) & ~builds_without_includes(polyfill)
        if live & ever(context.use.failing) and polyfill.overload in (None, *overloads):
            yield Supply(polyfill, live, context.use)


def _refuse_other_overload(context: UseContext, polyfills: Sequence[Polyfill]) -> None:
    """One for bfloat16 is no help to code that only has halves."""
    entry, failing = context.use.entry, ever(context.use.failing)
    given = [each.overload for each in polyfills if each.overload and each.supplies == entry.name]
    taken = {
        each.type.removeprefix("const ")
        for form in builds_by_signature(entry.name)
        for each in form.parameters
    }
    left = [
        name for name in sorted(taken) if given and lookup(name) and failing & ~overloads_with(entry, name)
    ]
    if set(left).difference(given) and set(meant := _overloads_meant(context, [*left, *given])).isdisjoint(
        given
    ):
        raise NoFix(f"no fallback is known for its overload that takes {meant[0]}")


def builds_without_includes(polyfill: Polyfill) -> int:
    """Those of the releases that lack a header which it includes."""
    headers = filter(None, map(lookup, polyfill.includes))
    return whole_releases(any_of(map(lacking, headers)) & HOST)


def _builds_with_original(context: UseContext, polyfill: Polyfill) -> int:
    """Where the toolkit has what the polyfill supplies. For the use's own name, its gap says so already."""
    entry = lookup(polyfill.supplies) if polyfill.supplies else None
    if entry and polyfill.overload:
        return overloads_with(entry, polyfill.overload)
    return usable(entry) if entry and entry is not context.use.entry else 0


def _overloads_meant(context: UseContext, types: list[str]) -> list[str]:
    """The types that the nearest code names."""
    if context.use.operands:
        return [context.use.operands[0]]
    if len(set(types)) < 2:
        return types
    for texts in _surroundings(context):
        if named := [name for name in types if any(_names_type(text, name) for text in texts)]:
            return named
    return types


def _surroundings(context: UseContext) -> Iterator[list[str]]:
    """The code of the declaration, then of the file, then of its units."""
    if context.function and not context.function.is_template:
        yield [context.function.text]
    yield [context.source.code]
    yield [source.code for source in context.program.companions(context.source.path)]


def _names_type(code: str, name: str) -> bool:
    """As `__nv_bfloat16` or `nv_bfloat16`."""
    return any(next(occurrences(code, spelling), None) is not None for spelling in (name, name.strip("_")))

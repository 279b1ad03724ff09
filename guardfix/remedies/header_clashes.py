"""Lets a toolkit header compile after what the unit has before it."""

from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.style import insertion, style_of
from guardfix.cpp.text import Source
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Edit, Safety
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy
from guardfix.remedies.templated import from_renderings, renderings_for
from guardfix.rules.header_clashes import LEGACY_CUBLAS_GUARD, NO_NVTX, stubbed_function
from guardfix.rules.registry import HEADER_CLASH


@remedy(Stage.SAME, [HEADER_CLASH], [Kind.HEADER])
def include_both(context: UseContext) -> Iterator[Remedy]:
    """cublas_v2.h only looks for the other's include guard. Without it, both declare what they always did."""
    use, source = context.use, context.source
    if use.entry.library == "nvtx":
        yield from from_renderings(context, renderings_for(context), as_shim=False)
    elif directive := source.directive_at(use.name.start):
        before, _, after = snippet("without_macro", macro=LEGACY_CUBLAS_GUARD, text="").partition("\n\n")
        before = f"{before} {snippet('beside_legacy_cublas')}"
        edits = (_lines(source, directive.start, before), _lines(source, directive.end, after))
        reason = "Hides the include guard of cublas.h from cublas_v2.h, so the file keeps both APIs."
        yield Remedy((use,), Safety.EXACT, reason, edits=edits)


@remedy(Stage.SAME, [HEADER_CLASH], [Kind.FUNCTION])
def keep_nvtx_out(context: UseContext) -> Iterator[Remedy]:
    source = context.source
    branch = source.branch_at(context.use.name.start)
    stubs = (line for line, macro in source.defines.items() if stubbed_function(macro))
    first = next(line for line in stubs if source.branch_at(line.start) is branch)
    edit = _lines(source, first.start, snippet("switch_on", macro=NO_NVTX))
    reason = f"Defines {NO_NVTX} beside the stubs, so CUB and Thrust do without NVTX too."
    yield Remedy((context.use,), Safety.EXACT, reason, edits=(edit,))


def _lines(source: Source, offset: int, directives: str) -> Edit:
    style = style_of(source)
    text = "".join(style.directive(line, offset) for line in directives.split("\n"))
    is_open_line = offset > source.first and source.text[offset - 1] != "\n"  # The last may have no end.
    return insertion(source.path, offset, 0, style.newline + text.rstrip("\r\n") if is_open_line else text)

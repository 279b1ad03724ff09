"""Remedies for an #include that a release lacks, or that a release needs."""

from collections.abc import Iterator
from itertools import product

from guardfix.catalog import buildsets
from guardfix.catalog.availability import lacking
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.macros import headers_included_by, is_system_header, is_toolkit_header
from guardfix.catalog.names import lookup
from guardfix.cpp.scans import words_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.facts.answers import no, require
from guardfix.facts.code import code_after, is_always_passed
from guardfix.fallbacks.sites import Polyfill
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite, Supply
from guardfix.rules.copies import own_definer
from guardfix.rules.registry import NOT_INCLUDED, OUTDATED_COPY


@remedy(Stage.SAME, [NOT_INCLUDED], tuple(Kind))
def add_include(context: UseContext) -> Iterator[Remedy]:
    use = context.use
    if use.entry.kind is Kind.FUNCTION:
        usings = context.symbols.using_declarations(context.source, use.entry.name)
        if earlier := next((each for each in usings if each.source is not context.source), None):
            require(no(f"<{use.entry.header}> has to be included before its using-declaration", earlier))
    is_plain = not context.program.tree.settings.guards_only
    supply = Supply(Polyfill("", (use.entry.header,)), use.gap, use, is_plain)
    yield Remedy((use,), Safety.EXACT, f"Includes <{use.entry.header}>.", supplies=(supply,))


@remedy(Stage.SAME, [OUTDATED_COPY], tuple(Kind))
def include_toolkit_copy(context: UseContext) -> Iterator[Remedy]:
    use, source = context.use, context.source
    tops = (walked.visits[0] for walked in context.program.units(context.source.path))
    for top, macro in product(tops, ("CUB_NS_QUALIFIER", "CUB_NS_PREFIX")):
        if (path := own_definer(top, macro)) and (path, macro) != (source.path, "CUB_NS_QUALIFIER"):
            why = f"{path} defines {macro} for the copy; leave that out where <cub/cub.cuh> takes its place"
            require(no(why, None))
    others = (
        it for it in context.outlook.uses_of[use.entry.name] if it.source is source and it.gap == use.gap
    )
    rewrite = context.rewrite(use.name, f"<{use.entry.name}>", Extent.FRAGMENT)
    if any(it.name < use.name and is_always_passed(source, it.name.start, use.name.start) for it in others):
        rewrite = without_include(context)
    # Without a prefix, the toolkit's CUB has the right qualifier by itself.
    defines = (directive for directive, _ in source.defines_by_name.get("CUB_NS_QUALIFIER", ()))
    spans = (
        Span(code_after(source, each.start), each.rest_start + len(each.rest.rstrip())) for each in defines
    )
    rewrites = (rewrite, *(context.rewrite(span, "", Extent.DECLARATION) for span in spans))
    yield Remedy((use,), Safety.DEGRADED, "Includes the toolkit's own CUB, which is newer.", rewrites)


@remedy(Stage.LEFT_OUT, kinds=[Kind.HEADER])
def drop_include(context: UseContext) -> Iterator[Remedy]:
    use, source = context.use, context.source
    if not (directive := source.directive_at(use.name.start)):
        return
    start, kept = code_after(source, directive.start), _still_needed(context)
    keyword = source.text[start : use.name.start].rstrip()
    text = "\n".join(f"{keyword} <{header}>" for header in kept)
    reason = f"Leaves the include out, and keeps {' and '.join(kept)}." if kept else "Leaves the include out."
    rewrite = context.rewrite(Span(start, use.name.end), text, Extent.DECLARATION)
    yield Remedy((use,), Safety.EXACT, reason, (rewrite,))


def without_include(context: UseContext) -> Rewrite:
    source, name = context.source, context.use.name
    return context.rewrite(
        Span(code_after(source, source.line_start(name.start)), name.end), "", Extent.DECLARATION
    )


def is_included_anyway(context: UseContext, header: str) -> bool:
    """Whether the file includes a header before the use, an #include, or right after it. nvcc adds one."""
    source, offset = context.source, context.use.name.start
    is_implied = (
        header == "cuda_runtime.h"
        and source.path.endswith(".cu")
        and not ever(context.use.reach) & buildsets.PLAIN
    )
    return is_implied or any(
        include and include.name == header and is_always_passed(source, each.start, offset)
        for each, include in source.includes.items()
        if each.start < offset or _are_only_includes(source, source.line_end(offset), each.start)
    )


def _are_only_includes(source: Source, start: int, end: int) -> bool:
    """Of the toolkit's or the system's headers, since the project's own may need what comes before them."""
    names = (source.includes.get(each) for each in source.directives_in(start, end))
    return not source.has_code(start, end) and all(
        it and (is_toolkit_header(it.name) or is_system_header(it.name)) for it in names
    )


def _still_needed(context: UseContext) -> list[str]:
    """The headers that came with the missing one, and whose names the code uses without including them."""
    failing = ever(context.use.failing)

    def is_there(entry: Entry | None) -> bool:
        return entry is not None and not lacking(entry) & failing

    lost = {header for header in _lost_headers(context) if is_there(lookup(header))}
    named = _entries_named(context) if lost else ()
    return sorted(lost.intersection(entry.header for entry in named if is_there(entry)))


def _lost_headers(context: UseContext) -> set[str]:
    """Those that the missing header brings, and that no other include brings in every unit."""
    header = context.use.entry
    last = buildsets.releases_in(ever(context.use.failing))[-1]
    nearest = min(header.present, key=lambda release: abs(release.number - last.number))
    lost = set(headers_included_by(header.name, nearest) or ())
    by_unit = [walked.toolkit_headers for walked in context.program.units(context.source.path)]
    everywhere = frozenset.intersection(*by_unit) if by_unit else frozenset()
    for other in everywhere - {header.name}:
        lost -= headers_included_by(other, last) or {other}
    return lost


def _entries_named(context: UseContext) -> Iterator[Entry]:
    sources = context.program.companions(context.source.path)
    words = frozenset[bytes]().union(*(source.derived(words_of) for source in sources))
    return filter(None, map(lookup, filter(str.isidentifier, map(bytes.decode, words))))

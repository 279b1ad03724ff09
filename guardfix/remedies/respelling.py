"""Another spelling of the same thing, written with no guard."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.macros import declared_by
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form
from guardfix.cpp.scopes import local_named
from guardfix.cpp.syntax import Span
from guardfix.facts import respelling
from guardfix.facts.code import is_always_passed, lines_of
from guardfix.fallbacks.sites import Polyfill
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.headers import is_included_anyway
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite, Supply
from guardfix.remedies.templated import renderings_for
from guardfix.rules.transitive import units_compiling


@remedy(Stage.RESPELT, kinds=tuple(Kind))
def respell(context: UseContext) -> Iterator[Remedy]:
    """It gives no reason where a fact is not proved, since the guarded fallback is next."""
    use = context.use
    if context.program.tree.settings.guards_only or use.doubt or use.pasted:
        return
    reading = ever(use.reach) & context.program.selected
    for rendering in renderings_for(context):
        if (new := rendering.respelling) and not reading & ~buildsets.between(
            rendering.since, rendering.until
        ):
            propose = _other_header if context.kind is Kind.HEADER else _other_name
            yield from propose(context, new, reading)


def _other_backends(context: UseContext) -> int:
    """Those that read the line."""
    tested = context.outlook.guards.habits.backends(context.source.path)
    return ever(context.use.reach) & (tested | respelling.translated_for(context.facts))


def _other_header(context: UseContext, header: str, reading: int) -> Iterator[Remedy]:
    if context.macro or _other_backends(context) or not respelling.exists_in(header, reading):
        return
    rewrite, reason = _including(context, header), f"Includes {header} in its place."
    rewrites = [rewrite]
    if first := None if is_included_anyway(context, header) else _earlier_use(context, header):
        rewrites += [_including(first, header)]
    if (first or is_included_anyway(context, header)) and (line := _line_alone(context)):
        rewrites[0] = rewrite._replace(span=line, text="")
        reason = f"Removes the include, since {header} has its names."
    yield Remedy((context.use,), Safety.EXACT, reason, respellings=tuple(rewrites))


def _including(context: UseContext, header: str) -> Rewrite:
    return context.rewrite(context.use.name, f"<{header}>", Extent.FRAGMENT)


def _earlier_use(context: UseContext, header: str) -> UseContext | None:
    """The first #include on the way that gets the same successor."""
    source, offset = context.source, context.use.name.start
    names = (each.name for each in source.includes.values() if each)
    uses = (use for name in names for use in context.outlook.uses_of.get(name, ()) if use.source is source)
    passed = (
        use for use in uses if use.name.start < offset and is_always_passed(source, use.name.start, offset)
    )
    others = map(context.of, passed)
    return next((it for it in others if any(each.respelling == header for each in renderings_for(it))), None)


def _line_alone(context: UseContext) -> Span | None:
    """That of an #include, unless a comment goes on beyond it or it ends the file without a newline."""
    source = context.source
    directive, line = source.directive_at(context.use.name.start), lines_of(source, context.use.name)
    is_alone = directive and line.covers(Span(directive.start, directive.end))
    has_block_comment = "/*" in (text := source.text[line.start : line.end]) or "*/" in text
    return line if is_alone and text.endswith("\n") and not has_block_comment else None


def _other_name(context: UseContext, text: str, reading: int) -> Iterator[Remedy]:
    use, facts, name = context.use, context.facts, context.name
    scope, _, old = use.entry.name.rpartition("::")
    wanted = text.removeprefix("::").partition("<")[0]
    is_method = context.access is not None
    entry = lookup(f"{scope}::{wanted}" if is_method else wanted)
    if not entry or not respelling.exists_in(entry.name, reading) or context.wrapper:
        return
    new = wanted.rpartition("::")[2]
    span = context.spelt if scope and not is_method else use.name
    if context.source.text[span.start : span.end] != context.source.code[span.start : span.end]:
        return  # It holds a comment.
    if (
        name.form is not Form.NAME
        or name.word_span.end != span.end
        or (name.parent and name.parent.form is Form.USING)
    ):
        return
    backends = _other_backends(context)
    is_bare = not is_method and wanted == new
    if (
        respelling.is_only_looked_up(facts, context.source, context.syntax, span)
        and respelling.is_the_toolkits(facts, use, name, old, new if is_bare or is_method else "")
        and not (is_bare and local_named(new, name, name.start))
        and (scope or respelling.is_mapped_alike(facts, old, new))
        and (not backends or (is_bare and respelling.is_known_to(facts, backends, new)))
    ):
        supplies = () if is_method else tuple(_header_of(context, entry, reading))
        reason = f"Writes {text.removeprefix('::')}, which is the same."
        rewrite = context.rewrite(span, text)
        yield Remedy((use,), Safety.EXACT, reason, supplies=supplies, respellings=(rewrite,))


def _header_of(context: UseContext, entry: Entry, reading: int) -> Iterator[Supply]:
    """A name of another namespace comes with a header of its own."""
    units = units_compiling(context.facts, context.use.place) if "::" in entry.name else None
    if units is not None and not (
        units
        and all(
            declared_by(walked.toolkit_headers, entry.name, release)
            for walked in units
            for release in buildsets.releases_in(reading)
        )
    ):
        yield Supply(Polyfill("", (entry.header,)), reading, context.use, is_plain=True)

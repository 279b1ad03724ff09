"""Another spelling of the same thing, written with no guard."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.macros import declared_by
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form
from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.facts import respelling
from guardfix.facts.code import is_always_passed, lines_of
from guardfix.fallbacks.sites import Polyfill, Rendering
from guardfix.model import Safety
from guardfix.model.reach import both, ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.headers import is_included_anyway
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite, Supply
from guardfix.remedies.templated import other_spelling, renderings_for
from guardfix.rules.registry import REMOVED
from guardfix.rules.transitive import units_compiling


@remedy(Stage.RESPELT, kinds=tuple(Kind))
def respell(context: UseContext) -> Iterator[Remedy]:
    """It gives no reason where a fact is not proved, since the guarded fallback is next."""
    use = context.use
    if context.program.tree.settings.guards_only or use.doubt or use.pasted:
        return
    spellings = _spellings(context)
    if not spellings or not (written := _where_written(context)):
        return
    reading = ever(written.use.reach) & context.program.selected
    propose = _other_header if context.kind is Kind.HEADER else _other_name
    for rendering, new in spellings.items():
        if not reading & ~buildsets.between(rendering.since, rendering.until):
            yield from (each._replace(uses=(use,)) for each in propose(written, new, reading))


def _spellings(context: UseContext) -> dict[Rendering, str]:
    found = ((each, each.respelling or _successor(context, each)) for each in renderings_for(context))
    return {rendering: new for rendering, new in found if new}


def _successor(context: UseContext, rendering: Rendering) -> str | None:
    """Where no release of the range has the name any more, any exact stand-in of one word will do."""
    use, text = context.use, rendering.replacement or ""
    is_gone = use.rule == REMOVED and use.failing == both(use.reach, context.program.selected)
    if not is_gone or rendering.safety is not Safety.EXACT or rendering.polyfills:
        return None
    return text.strip("<>") if context.kind is Kind.HEADER else other_spelling(context, text)


def _where_written(context: UseContext) -> UseContext | None:
    """After `#define gpuWait cudaThreadSynchronize`, each `gpuWait` is a use, and the macro has the name."""
    use, program = context.use, context.program
    word = context.source.code[use.name.start : use.name.end]
    places = program.definition_places(context.source.path, word) if word != use.entry.name else ()
    aliases = [(source, macro) for source, macro in places if macro.body.strip() == use.entry.name]
    if not aliases:
        return context
    (source, macro), *others = aliases
    # The macro's other calls may have more or fewer arguments, for which the new name is not the same.
    forms = [form.parameters for its in use.entry.present.values() for form in its.signatures]
    is_fixed = len(set(map(len, forms))) <= 1 and not any(each.optional for form in forms for each in form)
    if others or not is_fixed or program.tree.why_read_only(source.path):
        return None
    name = flat_syntax(source).word_after(macro.body_start)
    return context.of(use._replace(source=source, name=name, reach=program.reach_at(source, name.start)))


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
    return next((it for it in others if header in _spellings(it).values()), None)


def _line_alone(context: UseContext) -> Span | None:
    """That of an #include, unless a comment goes on beyond it or it ends the file without a newline."""
    source = context.source
    directive, line = source.directive_at(context.use.name.start), lines_of(source, context.use.name)
    is_alone = directive and line.covers(Span(directive.start, directive.end))
    has_block_comment = "/*" in (text := source.text[line.start : line.end]) or "*/" in text
    return line if is_alone and text.endswith("\n") and not has_block_comment else None


def _other_name(context: UseContext, text: str, reading: int) -> Iterator[Remedy]:
    use, facts, source = context.use, context.facts, context.source
    scope, _, old = use.entry.name.rpartition("::")
    new = text.removeprefix("::").partition("<")[0]
    entry = lookup(f"{scope}::{new}" if context.access else new)
    span = context.spelt if scope and not context.access else use.name
    if not entry or not respelling.exists_in(entry.name, reading) or not _is_whole_name(context, span):
        return
    if (
        respelling.is_only_looked_up(facts, source, context.syntax, span)
        and respelling.means_toolkits(facts, use, old, new, is_method=bool(context.access))
        and (scope or respelling.is_mapped_alike(facts, old, new))
        and respelling.is_known_to(facts, _other_backends(context), entry.name)
    ):
        reason = f"Writes {text.removeprefix('::')}, which is the same."
        if not context.access and respelling.is_hidden(facts, context.name, new):
            text = text if context.syntax.precedes(span.start, "::") else f"::{text}"
        text = f" {text}" if text.startswith(":") and source.code.endswith(":", 0, span.start) else text
        supplies = (
            ()
            if context.access or _is_declared(context, entry, reading)
            else (_include(context, entry, reading),)
        )
        if context.language != "c" or "::" not in text:
            yield Remedy(
                (use,), Safety.EXACT, reason, supplies=supplies, respellings=(context.rewrite(span, text),)
            )


def _is_whole_name(context: UseContext, span: Span) -> bool:
    """Not so in `cub::Sum::Type` or `mine::cudaThreadExit`, with a comment inside, or after `using`."""
    name, source = context.name, context.source
    return (
        name.form is Form.NAME
        and name.word_span.end == span.end
        and name.word == context.use.entry.name.rpartition("::")[2]
        and source.code[name.start : span.start].strip() in ("", "::")
        and not context.wrapper
        and not (name.parent and name.parent.is_a(Form.USING, ""))
        and source.text[span.start : span.end] == source.code[span.start : span.end]
    )


def _is_declared(context: UseContext, entry: Entry, reading: int) -> bool:
    """A name of another namespace has a header of its own, which the units may lack."""
    if "::" not in entry.name:
        return True
    lists = {walked.toolkit_headers for walked in units_compiling(context.facts, context.use.place)}
    releases = buildsets.releases_in(reading)
    return bool(lists) and all(
        declared_by(each, entry.name, release) for each in lists for release in releases
    )


def _include(context: UseContext, entry: Entry, reading: int) -> Supply:
    return Supply(Polyfill("", (entry.header,)), reading, context.use, is_plain=True)

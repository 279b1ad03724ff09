"""Remedies from the fallback templates."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from guardfix.catalog import buildsets
from guardfix.catalog.availability import SIGNATURE_CHANGED, any_of, lacking
from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.nodes import Form
from guardfix.cpp.reader import read_fragment
from guardfix.cpp.style import as_source_text
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import KEYWORDS, tokens_in
from guardfix.facts.answers import require
from guardfix.facts.code import code_after, code_before, qualified_names
from guardfix.facts.memory import remembered
from guardfix.facts.respelling import is_hidden
from guardfix.facts.statements import stands_alone
from guardfix.fallbacks.sites import Polyfill, Rendering
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Release, Safety
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.clashes import apart
from guardfix.remedies.context import UseContext
from guardfix.remedies.declared import declarations_of
from guardfix.remedies.describe import site_of
from guardfix.remedies.headers import is_included_anyway, without_include
from guardfix.remedies.needs import needs_of
from guardfix.remedies.queries import with_query
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite, Supply
from guardfix.remedies.replacement import replacing
from guardfix.remedies.supplies import builds_without_includes, supplies_of

Ladder = Mapping[Rendering, int]  # The builds that get each rendering.


@remedy(Stage.SAME, kinds=tuple(Kind))
def exact_template(context: UseContext) -> Iterator[Remedy]:
    return _rated(context, Safety.EXACT)


@remedy(Stage.LESSER, kinds=tuple(Kind))
def lesser_template(context: UseContext) -> Iterator[Remedy]:
    yield from _rated(context, Safety.DEGRADED, Safety.UNSUPPORTED)
    for rendering in _all_renderings(context):
        require(needs_of(context, rendering))  # So that the finding says what stood in its way.


@remedy(Stage.LAST_RESORT)
def last_resort_template(context: UseContext) -> Iterator[Remedy]:
    if not context.outlook.is_resorted(context.use):
        proved = [each for each in _all_renderings(context) if needs_of(context, each)]
        yield from (each for each in _templated(context, proved) if each.is_last_resort)


@remedy(Stage.LAST_RESORT)
def fatal_template(context: UseContext) -> Iterator[Remedy]:
    return _rated(context, Safety.FATAL)


@remembered
def renderings_for(context: UseContext) -> list[Rendering]:
    """Those whose facts are all proved, without the last resorts that the plan has not come to."""
    is_resorted = context.outlook.is_resorted(context.use)
    fitting = (each for each in _all_renderings(context) if is_resorted or not each.is_last_resort)
    return [each for each in fitting if needs_of(context, each)]


@remembered
def _all_renderings(context: UseContext) -> list[Rendering]:
    """A project that a type runs through would only fail everywhere with it declared."""
    if context.use.is_member:
        return []
    use, library = context.use, context.outlook.library
    declarations = [] if context.outlook.pervasive.holds(use) else declarations_of(use)
    return [*(library.renderings(site_of(context)) if library.knows(use.entry.name) else ()), *declarations]


def _rated(context: UseContext, *levels: Safety) -> Iterator[Remedy]:
    renderings = renderings_for(context)
    if renderings and min(each.safety for each in renderings) <= max(levels):
        yield from (each for each in _templated(context, renderings) if each.safety in levels)


def _templated(context: UseContext, renderings: Sequence[Rendering]) -> Iterator[Remedy]:
    plain = from_renderings(context, renderings, as_shim=False)
    if not (first := next(plain, None)):
        yield from from_renderings(context, renderings, as_shim=True)
        return
    if first.rewrites and context.outlook.wants_definition(first):
        yield from (each for each in from_renderings(context, renderings, as_shim=True) if not each.rewrites)
    yield first
    yield from plain


def from_renderings(context: UseContext, renderings: Sequence[Rendering], as_shim: bool) -> Iterator[Remedy]:
    """Best first: each does without one more of the renderings."""
    seen: list[Ladder] = []
    for skipped in range(len(renderings)):
        ladder = _ladder(context, *renderings[skipped:])
        if ladder and ladder not in seen:
            seen.append(ladder)
            try:
                yield remedy_of(context, ladder, as_shim)
            except NoFix:
                continue


def remedy_of(context: UseContext, ladder: Ladder, as_shim: bool = False) -> Remedy:
    return _remedy_of(context, tuple(ladder.items()), as_shim)


@remembered
def _remedy_of(context: UseContext, rungs: tuple[tuple[Rendering, int], ...], as_shim: bool) -> Remedy:
    ladder = dict(rungs)
    rewrites: list[Rewrite] = []
    supplies: list[Supply] = []
    for rendering, mask in ladder.items():
        wanted = _unhidden(context, rendering)
        wanted = _as_shim(context, wanted) if as_shim or context.use.pasted else wanted
        wanted = apart(context, wanted, mask)
        queries = with_query(context, wanted.query, mask) if wanted.query else []
        if "".join((wanted.replacement or "").split()) == "".join(
            context.source.text[slice(*context.span)].split()
        ):
            rewrites += (each._replace(builds=mask) for each in _without_alias(context))
        elif context.kind is Kind.HEADER and is_included_anyway(context, (wanted.replacement or "")[1:-1]):
            rewrites.append(without_include(context)._replace(builds=mask))
        elif wanted.replacement is not None:
            rewrites.append(replacing(context, wanted.replacement)._replace(builds=mask))
        elif context.wrapper:  # A polyfill stands in the plain namespace.
            rewrites.append(context.cut(context.wrapper)._replace(builds=mask))
        if wanted.before:
            rewrites.append(_before_statement(context, wanted.before)._replace(builds=mask))
        needed = list(supplies_of(context, wanted.polyfills, mask))
        rewrites += queries
        supplies += needed
        supplies += (it._replace(use=it.use._replace(name=query.span)) for query in queries for it in needed)
    if not rewrites and not supplies:
        raise NoFix("no fallback fits the call")
    worst = max(ladder, key=lambda rendering: rendering.safety)
    found = Remedy((context.use,), worst.safety, worst.reason, tuple(rewrites), tuple(supplies))
    is_last_resort = any(rendering.is_last_resort for rendering in ladder)
    return found._replace(is_last_resort=is_last_resort, produced=tuple(_produced(context, supplies)))


def _before_statement(context: UseContext, text: str) -> Rewrite:
    if not (statement := context.statement):
        raise NoFix("it stands in no statement")
    require(stands_alone(context.facts, statement))
    start = Span(statement.start, statement.start)
    return context.rewrite(start, as_source_text(text) + "\n", Extent.STATEMENTS)


def _produced(context: UseContext, supplies: Sequence[Supply]) -> Iterator[str]:
    """The missing names that the code has a stand-in for, once the fix is made."""
    holder = context.node.grouped.parent
    if not (holder and (holder.form is Form.CASE or holder.is_a(Form.BINARY, "==", "!="))):
        yield context.use.entry.name
    for polyfill in (each.polyfill for each in supplies if each.polyfill.supplies):
        yield from (polyfill.supplies or "", *context.outlook.names_in(polyfill.text))


def _without_alias(context: UseContext) -> Iterator[Rewrite]:
    """`#define old_name new_name` hides the very function that a release has under the old name."""
    places = context.program.definition_places(context.source.path, context.name.op)
    for source, macro in places:
        if macro.body.strip() == context.use.entry.name and (
            directive := source.directive_at(macro.body_start)
        ):
            span = Span(code_after(source, directive.start), code_before(source, directive.end))
            yield Rewrite(source, span, "", context.use.gap, context.use, Extent.DECLARATION)


@remembered
def _ladder(context: UseContext, *renderings: Rendering) -> Ladder:
    """Empty if some failing release can take none of the renderings."""
    use, syntax = context.use, context.syntax
    written = qualified_names(syntax.text(context.span)) - {syntax.text(use.name)}
    unfit = tuple(_unfit_builds(context, rendering, written) for rendering in renderings)
    shares = _shares(unfit, ever(use.failing), use.gap)
    return {renderings[index]: mask for index, mask in shares.items()}


@cache
def _shares(unfit: tuple[int, ...], failing: int, gap: int) -> dict[int, int]:
    """Each failing release takes the first that fits it. The rest of the gap follows its nearest one."""
    chosen: dict[Release, int] = {}
    for release in buildsets.releases_in(failing):
        fitting = [
            index for index, mask in enumerate(unfit) if not mask & failing & buildsets.OF_RELEASE[release]
        ]
        if not fitting:
            return {}
        chosen[release] = fitting[0]
    shares: dict[int, int] = {}
    for release in buildsets.releases_in(gap):
        nearest = min(chosen, key=lambda other: abs(RELEASES.index(other) - RELEASES.index(release)))
        shares[chosen[nearest]] = shares.get(chosen[nearest], 0) | gap & buildsets.OF_RELEASE[release]
    return shares


def _unfit_builds(context: UseContext, rendering: Rendering, written: set[str]) -> int:
    """Those outside the rendering's releases, and those that lack a name or a header which it brings in."""
    entries = filter(None, map(lookup, _names_needed(context, rendering) - written))
    lacking_names = any_of(lacking(entry) for entry in entries if entry.kind is not Kind.HEADER)
    helpers = (polyfill for polyfill in rendering.polyfills if not polyfill.overload)
    lacking_headers = any_of(map(builds_without_includes, helpers))
    return (
        lacking_names
        | lacking_headers
        | buildsets.CUDA & ~buildsets.between(rendering.since, rendering.until)
    )


def _names_needed(context: UseContext, rendering: Rendering) -> set[str]:
    needed, supplied = qualified_names(rendering.replacement or ""), set(KEYWORDS)
    for polyfill in rendering.polyfills:
        if polyfill.supplies:
            supplied |= {polyfill.supplies, *context.outlook.names_in(polyfill.text)}
        elif "#if" not in polyfill.text:  # One with conditionals looks after itself.
            needed |= context.outlook.names_in(polyfill.text)
    return needed - supplied


def _unhidden(context: UseContext, rendering: Rendering) -> Rendering:
    """A wrapper named like the other spelling would call itself, and `using` needs a scope."""
    other = other_spelling(context, rendering.replacement or "")
    is_used = context.name.parent is not None and context.name.parent.is_a(Form.USING, "")
    if not other or not lookup(other) or not (is_used or is_hidden(context.facts, context.name, other)):
        return rendering
    if context.language == "c":
        raise NoFix(f"a name of the project hides {other}")
    return rendering._replace(replacement=f"::{rendering.replacement}")


def _as_shim(context: UseContext, rendering: Rendering) -> Rendering:
    """A fallback that is only another spelling can be one macro."""
    name = context.use.entry.name
    if not (other := other_spelling(context, rendering.replacement or "")):
        return rendering
    shim = Polyfill(snippet("rename", name=name, other=other), supplies=name)
    return rendering._replace(replacement=None, polyfills=(*rendering.polyfills, shim))


def other_spelling(context: UseContext, replacement: str) -> str | None:
    """The name that the replacement starts with, if it changes nothing else."""
    use, tokens = context.use, tokens_in(read_fragment(replacement).text)
    if use.rule == SIGNATURE_CHANGED or not use.entry.name.isidentifier():
        return None
    if not tokens or not tokens[0].isidentifier() or tokens[0] == use.entry.name:
        return None
    rest = "" if use.pasted else context.syntax.code[context.spelt.end : context.span.end]
    return tokens[0] if tokens[1:] == tokens_in(rest) else None

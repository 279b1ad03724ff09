"""Keeps the project's own copy of a declaration to the releases that lack the real one."""

from collections.abc import Iterator

from guardfix.catalog.availability import usable
from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration
from guardfix.cpp.reader import declaration_at
from guardfix.facts.indexes import places_of
from guardfix.fallbacks.sites import Polyfill
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Supply
from guardfix.remedies.switch_off.regions import widened
from guardfix.remedies.weak_guard import raised_guard
from guardfix.rules.registry import REDECLARED


@remedy(Stage.SAME, [REDECLARED])
def yield_to_toolkit(context: UseContext) -> Iterator[Remedy]:
    if not (declaration := declaration_at(context.syntax, context.use.name.start)):
        return
    use = context.use
    rewrite = context.rewrite(widened(context.source, declaration.span), "", Extent.DECLARATION)
    if use.entry.kind is Kind.TYPE and "::" in use.entry.name and not declaration.braces:
        supply = Supply(Polyfill("", (use.entry.header,)), use.gap, use)
        reason = f"Includes <{use.entry.header}> in place of the declaration."
        yield Remedy((use,), Safety.EXACT, reason, (rewrite,), (supply,))
        return
    for name in (each.word for each in (*declaration.names, *declaration.enumerators)):
        if not _toolkit_gives(context, declaration, name) and _is_named_elsewhere(context, declaration, name):
            raise NoFix(f"the same declaration also gives {name}, which the toolkit does not")
    if _has_guard_to_itself(context, declaration):
        yield from raised_guard(context)
    yield Remedy((use,), Safety.DEGRADED, "Uses the toolkit's own where it has one.", (rewrite,))


def _toolkit_gives(context: UseContext, declaration: Declaration, name: str) -> bool:
    entry = lookup("::".join((*declaration.scope, name)))
    return entry is not None and not ever(context.use.failing) & ~usable(entry)


def _is_named_elsewhere(context: UseContext, declaration: Declaration, name: str) -> bool:
    places = places_of(context.program, context.source, name)
    return any(source is not context.source or not declaration.span.holds(at) for source, at in places)


def _has_guard_to_itself(context: UseContext, declaration: Declaration) -> bool:
    syntax, branch = context.syntax, context.source.branch_at(context.use.name.start)
    code = syntax.trimmed(branch.start, min(branch.end, syntax.end))
    return len(branch.group) == 1 and code == declaration.span

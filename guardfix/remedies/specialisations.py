"""Remedies for a specialisation of a template that has become something else."""

from collections.abc import Iterator

from guardfix.catalog.availability import usable
from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import occurrences
from guardfix.facts.answers import no, require
from guardfix.facts.specialisations import POINTER, TRAITS, pointer_traits_in, specialised_by
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy
from guardfix.remedies.switch_off.regions import widened
from guardfix.rules.registry import REMOVED, STALE_SPECIALISATION

_SAME_IN_THRUST = ("value_type", "difference_type", "iterator_category")


@remedy(Stage.SAME, [REMOVED], [Kind.TYPE])
def specialise_variable(context: UseContext) -> Iterator[Remedy]:
    """For a trait whose `_v` form came in the release that dropped it, and is what the library now asks."""
    use, name, source = context.use, context.name, context.source
    variable, declaration = lookup(f"{use.entry.name}_v"), specialised_by(name, use.name.end)
    if not declaration or not variable or variable.kind is not Kind.VARIABLE:
        return
    if min(variable.present) <= max(use.entry.present) or ever(use.failing) & ~usable(variable):
        return
    bases, braces = declaration.parts("base"), declaration.braces
    if len(bases) != 1 or not braces or source.code[braces.start : braces.end].strip():
        raise NoFix(f"specialise {variable.name} in its place")
    flat, base = context.syntax, bases[0].written
    text = snippet(
        "trait_variable",
        template=source.text[declaration.start : flat.word_before(name.start).start].strip(),
        name=flat.text(Span(name.start, use.name.end)),
        arguments=source.text[use.name.end : name.end],
        base=base,
    )
    rewrite = context.rewrite(declaration.span, text, Extent.DECLARATION)
    yield Remedy((use,), Safety.EXACT, f"Specialises {variable.name}, its successor.", (rewrite,))


@remedy(Stage.SAME, [STALE_SPECIALISATION])
def yield_to_thrust(context: UseContext) -> Iterator[Remedy]:
    use, facts = context.use, context.facts
    if use.entry.name != POINTER or not (declaration := specialised_by(context.name, use.name.end)):
        return
    for source in facts.own.maybe_naming(context.program.companions(use.source.path), TRAITS):
        heads = [each.parent for each in pointer_traits_in(facts, source) if each.parent]
        for name in (facts.symbols.node(source, at) for at in occurrences(source.code, TRAITS)):
            is_inside = any(each.span.holds(name.start) for each in heads)
            if (
                not is_inside
                and name.word not in _SAME_IN_THRUST
                and not specialised_by(name, name.word_span.end)
            ):
                require(no("Thrust's own traits may give another pointer or reference type here", name))
    rewrite = context.rewrite(widened(use.source, declaration.span), "", Extent.DECLARATION)
    yield Remedy((use,), Safety.DEGRADED, "Leaves the iterator's traits to Thrust.", (rewrite,))


@remedy(Stage.SAME, [STALE_SPECIALISATION])
def advise_on_alias(context: UseContext) -> Iterator[Remedy]:
    """What it stands for serves other code too, so that is for the maintainer to decide."""
    if context.use.entry.name == POINTER:
        return iter(())
    word = context.name.word
    names = (
        f"{namespace}::{word}" for namespace in ("cuda::std", "cuda") if context.use.entry.library == "thrust"
    )
    target = next(filter(lookup, names), "the template that it stands for")
    raise NoFix(f"on those releases, specialise {target} in its place")

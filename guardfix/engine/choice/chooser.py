"""Chooses a remedy for each use: the best that is allowed, or the one of a use around it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Declaration
from guardfix.cpp.reader import function_at
from guardfix.cpp.text import Unreadable
from guardfix.engine.choice.attempts import Attempts
from guardfix.engine.choice.cover import Cover
from guardfix.engine.choice.offers import Offers
from guardfix.engine.choice.styles import settle_styles
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model import Safety
from guardfix.model.reach import TooComplex, always, ever, without
from guardfix.remedies.remedy import Remedy


def choose(
    facts: Facts,
    offers: Offers,
    uses: Sequence[Use],
    progress: Callable[[int], None],
    kept: Sequence[Remedy] = (),
) -> tuple[list[Remedy], dict[Use, str]]:
    """The remedies, those `kept` for other uses among them, and each use that has none, with the reason."""
    outlook, attempts = offers.outlook, Attempts(facts.program.tree, offers)
    while True:
        remedies, unfixed = _choose_once(facts, attempts, uses, progress, kept)
        resorted = {each.uses[0].entry.name for each in remedies if each.is_last_resort} - outlook.resorted
        produced = {name for each in remedies for name in each.produced} - outlook.produced
        outlook.resorted |= resorted
        outlook.produced |= produced
        # What one fix supplies is a fact for the others, so those that count on its absence choose again.
        switched_off = (use for each in remedies if each.safety >= Safety.UNSUPPORTED for use in each.uses)
        is_contradicted = any(not produced.isdisjoint(each.absent) for each in remedies)
        is_settled = not is_contradicted and not any(use.entry.name in resorted for use in switched_off)
        if is_settled and (offers.tried or kept or not settle_styles(facts, outlook, attempts, remedies)):
            return remedies, unfixed
        attempts.forget(resorted | produced)
        uses, kept = [*uses, *_uses_of(kept)], ()


def _uses_of(remedies: Sequence[Remedy]) -> list[Use]:
    return [use for remedy in remedies for use in remedy.uses]


def _choose_once(
    facts: Facts,
    attempts: Attempts,
    uses: Sequence[Use],
    progress: Callable[[int], None],
    kept: Sequence[Remedy],
) -> tuple[list[Remedy], dict[Use, str]]:
    cover, ordered = Cover(facts), sorted(uses, key=_urgency)
    for remedy in kept:
        cover.add(remedy)
    refusals: dict[Use, str] = {}
    for done, use in enumerate(ordered):
        progress(done)
        if not cover.covers(use):
            if isinstance(outcome := attempts.best(use), Remedy):
                cover.add(outcome)
            else:
                refusals[use] = outcome
    for use in refusals:
        _try_again(attempts, cover, use)
    remedies, left = cover.settled([*ordered, *_uses_of(kept)])
    unfixed = {use: refusals.get(use, "it depends on another use that has no fix") for use in left}
    remedies, idle = _worthwhile(facts, remedies, unfixed)
    return remedies, unfixed | dict.fromkeys(idle, "its function needs a type that has no fix")


def _urgency(use: Use) -> tuple[int, bool, str, tuple[int, int]]:
    """Wide gaps and types go first, since their remedies often take other uses with them."""
    return -ever(use.failing).bit_count(), use.entry.kind is not Kind.TYPE, use.source.path, use.name


def _try_again(attempts: Attempts, cover: Cover, use: Use) -> None:
    """Other remedies may have taken the use out of some failing builds, or removed code that needs a type."""
    remainder = without(use.failing, cover.builds_without(use))
    if remainder and (remainder != use.failing or use.entry.kind is Kind.TYPE) and not cover.covers(use):
        outcome = attempts.best(use._replace(failing=remainder), lambda at: cover.removes(at, use))
        if isinstance(outcome, Remedy):
            cover.add(outcome._replace(uses=(use,)))


def _worthwhile(
    facts: Facts, remedies: list[Remedy], unfixed: Iterable[Use]
) -> tuple[list[Remedy], list[Use]]:
    """The remedies to keep, and the uses of the rest.

    Failing single calls is no help in a function that still needs a missing type.
    """
    stuck: dict[Declaration, int] = defaultdict(int)
    for use in unfixed:
        if use.entry.kind is Kind.TYPE and (function := _function_of(facts, use)):
            stuck[function] |= always(use.failing)

    def is_idle(remedy: Remedy) -> bool:
        use = remedy.uses[0]
        function = _function_of(facts, use) if stuck and remedy.safety is Safety.UNSUPPORTED else None
        return function is not None and not ever(use.failing) & ~stuck[function]

    kept = [remedy for remedy in remedies if not is_idle(remedy)]
    return kept, [use for remedy in filter(is_idle, remedies) for use in remedy.uses]


def _function_of(facts: Facts, use: Use) -> Declaration | None:
    try:
        return function_at(facts.program.syntax(*use.place), use.name.start)
    except (Unreadable, TooComplex, RecursionError):
        return None

"""Runs the steps that make fallbacks plain."""

from collections.abc import Sequence

from guardfix.emit.plain.commas import part_commas
from guardfix.emit.plain.folding import fold_constants
from guardfix.emit.plain.rewriting import Rewriting
from guardfix.facts.services import Facts
from guardfix.remedies.remedy import Remedy

_ROUNDS = 2  # `poll() && false` leaves the call before a comma, and without that a constant again.


def simplified(facts: Facts, remedies: Sequence[Remedy]) -> list[Remedy]:
    # No text is copied that has a respelling in it, which would be lost.
    seen = {each for remedy in remedies for each in remedy.respellings}
    rewriting = Rewriting(facts, (each for it in remedies for each in (*it.rewrites, *it.respellings)))
    for _ in range(_ROUNDS):
        part_commas(rewriting, [each for each in rewriting.standing if each not in seen])
        fresh = [each for each in rewriting.standing if each not in seen]
        seen.update(fresh)
        fold_constants(rewriting, fresh)
    return [
        remedy._replace(rewrites=tuple(new for old in remedy.rewrites for new in rewriting.outcome(old)))
        for remedy in remedies
    ]

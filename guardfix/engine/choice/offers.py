"""All remedies for a use, roughly best first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from guardfix.catalog.entries import Kind
from guardfix.cpp.text import Unreadable
from guardfix.facts.expansions import Place
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.fallbacks.library import Library
from guardfix.guards.conditions import Guards
from guardfix.model.errors import NoFix
from guardfix.model.reach import TooComplex
from guardfix.remedies.context import UseContext
from guardfix.remedies.declared import is_entry_point
from guardfix.remedies.describe import site_of
from guardfix.remedies.outlook import Licence, Outlook
from guardfix.remedies.pervasive import PervasiveTypes
from guardfix.remedies.registry import all_remedies
from guardfix.remedies.remedy import Remedy
from guardfix.remedies.textures import REFERENCE_TYPES

Offer = Remedy | NoFix  # A refusal says why one remedy does not fit.


class Offers:
    def __init__(self, facts: Facts, library: Library, guards: Guards, uses: Sequence[Use]) -> None:
        self._facts = facts
        self.outlook = Outlook(uses, library, guards, PervasiveTypes(facts, self._has_fallback, uses))
        # What depends on a type in a generated copy of a header cannot be followed from the header itself.
        types = [use for use in uses if use.entry.kind is Kind.TYPE]
        locked = set(filter(facts.program.tree.why_read_only, {use.source.path for use in types}))
        self.outlook.resorted |= {use.entry.name for use in types if use.source.path in locked}
        self.tried = Counter[tuple[Place, int]]()  # How many of a use's best remedies did not hold.

    def of(self, use: Use, licence: Licence) -> Iterator[Offer]:
        """Each is only worked out when it is asked for."""
        if use.doubt:
            yield NoFix(use.doubt)
        try:
            context = UseContext(self._facts, self.outlook, use, licence)
            for registered in (each for each in all_remedies() if each.fits(use)):
                try:
                    # A definition of the name, or a tighter guard, is right however the use is to be read.
                    yield from (
                        each for each in registered.propose(context) if not (use.doubt and each.rewrites)
                    )
                except NoFix as refusal:
                    yield refusal
        except (Unreadable, TooComplex, RecursionError):
            yield NoFix("the code around it could not be worked out")

    def _has_fallback(self, use: Use) -> bool:
        """One with which the code that uses the type goes on working."""
        site = site_of(UseContext(self._facts, self.outlook, use))
        has_own_remedy = is_entry_point(use) or use.entry.name in REFERENCE_TYPES
        return has_own_remedy or bool(self.outlook.library.renderings(site))

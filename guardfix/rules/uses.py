"""Decides which mentions are uses of CUDA's names, and in which builds they fail."""

from collections.abc import Iterable, Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import (
    any_of,
    lacking,
    usable,
)
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.facts.candidates import Hits
from guardfix.facts.expansions import macro_at
from guardfix.facts.fields import Fields
from guardfix.facts.oracle import Unanswered
from guardfix.facts.reachable import Reachable
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model.reach import Reach, both
from guardfix.rules.checks import Unfixable, checks
from guardfix.rules.mentions import COMMON_WORDS, Mention, Mentions
from guardfix.rules.reference import Reference


class Locator:
    def __init__(self, facts: Facts) -> None:
        self._facts, self.program = facts, facts.program
        self._fields = Fields(facts)
        self._mentions = Mentions(facts, self._fields)
        self._reachable = Reachable(self.program)

    def uses(self, source: Source, hits: Hits) -> list[Use | Unfixable]:
        """Those that the file gives rise to. Through its macros, some may stand in other files."""
        found = [each for check in checks().values() for each in check.of_file(self._facts, source, hits)]
        return [*found, *self.judged(self._mentions.in_file(source, hits))]

    def judged(self, pending: Iterable[Mention]) -> list[Use]:
        found: list[Use] = []
        while pending:
            unanswered = []
            for mention in pending:
                try:
                    found += list(self._judge(mention))
                except Unanswered:
                    unanswered.append(mention)
            self._facts.oracle.answer(self.program)
            pending = unanswered
        return found

    def is_worth_reading(self, path: str, hits: Hits) -> bool:
        """Fields, builtins and instructions have common words for names, so most of their hits end here."""
        entries = [entry for entry in map(lookup, hits.names) if entry]
        has_other_hits = hits.namespaces or hits.borrowed or hits.copies or hits.headers or hits.pastes
        has_other_hits = has_other_hits or hits.stops or hits.waits or hits.standard or hits.old_nodes
        if has_other_hits or hits.clashes or any(map(_is_unmistakable, entries)):
            return True
        has_members = hits.members and self._facts.namespaces.may_be_named_in(path, hits)
        if (entries or hits.instructions or has_members or hits.half_types) and self.program.may_meet_nvcc(
            path
        ):
            return True
        return any(self._fields.candidates(path, word) for word in hits.fields | hits.names)

    def _judge(self, mention: Mention) -> Iterator[Use]:
        reach = both(self.program.reach_at(*mention.place), mention.within)
        if macro := macro_at(*mention.place):
            reach = both(reach, self._facts.expansions.reach(mention.source, macro))
        live = both(reach, self.program.selected)
        if live and (meant := self._meant(mention, live)):
            reference = Reference(self._facts, self._reachable, meant, meant.entries[0], reach)
            yield from (use for check in checks().values() for use in check.of_reference(reference))

    def _meant(self, mention: Mention, live: Reach) -> Mention | None:
        if mention.entries[0].kind is not Kind.FIELD:
            return mention
        missing = both(live, any_of(map(lacking, mention.entries)))
        field = (
            self._fields.meant(mention.source, mention.name, mention.entries, missing) if missing else None
        )
        return field and mention._replace(entries=(field.entry,), doubt=field.doubt, pasted=field.pasted)


def _is_unmistakable(entry: Entry) -> bool:
    """Whether the name is likely CUDA's even in code that nvcc never sees, as `texture` is not."""
    return bool(usable(entry) & buildsets.PLAIN) and entry.name not in COMMON_WORDS

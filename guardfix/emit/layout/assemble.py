"""Turns remedies into edits. Remedies that share lines share a fix."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from guardfix.cpp.text import Source
from guardfix.emit.layout.fitting import with_heads
from guardfix.emit.layout.hosts import Host, hosts_of
from guardfix.emit.layout.placement import include_before
from guardfix.emit.layout.render import guard_of
from guardfix.emit.layout.unguarded import plain_include, respell_copies, respelt
from guardfix.emit.leftovers.tidy import tidied
from guardfix.emit.polyfills.edits import PolyfillEdits
from guardfix.emit.polyfills.visibility import is_provided
from guardfix.facts.code import is_always_passed
from guardfix.facts.indexes import SpanIndex
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.guards.conditions import Guards
from guardfix.model import Edit, Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.remedy import Remedy, Rewrite, Supply

_MOST_REASONS = 3


class Assembled(NamedTuple):
    uses: tuple[Use, ...]  # The first has the worst fallback.
    edits: tuple[Edit, ...]
    safety: Safety
    reason: str
    unguarded: frozenset[Edit]


def assemble(
    facts: Facts, guards: Guards, remedies: Sequence[Remedy]
) -> tuple[list[Assembled], dict[Use, str]]:
    """A remedy that cannot be written is left out, and the rest are assembled again without it."""
    unfixed: dict[Use, str] = {}
    while (assembly := _Assembly(facts, guards, remedies)).refused:
        unfixed |= {use: reason for index, reason in assembly.refused.items() for use in remedies[index].uses}
        remedies = [remedy for index, remedy in enumerate(remedies) if index not in assembly.refused]
    return assembly.fixes(), unfixed


class _Assembly:
    """Remedies go by their index."""

    def __init__(self, facts: Facts, guards: Guards, remedies: Sequence[Remedy]) -> None:
        self._facts, self._guards = facts, guards
        self._remedies = tidied(facts, remedies)
        self._edits = [set(remedy.edits) for remedy in remedies]
        self._groups = [[index] for index in range(len(remedies))]  # Of each, all that share its fix.
        self._includes: dict[tuple[Source, str], Edit] = {}
        self.refused: dict[int, str] = {}
        self._unguarded: set[Edit] = set()
        self._respellings = SpanIndex[tuple[Rewrite, int]]()
        self._add_respellings()
        self._add_plain_includes()
        self._add_guards()
        self._add_polyfills()

    def fixes(self) -> list[Assembled]:
        return [self._fix(sorted(group)) for group in {id(group): group for group in self._groups}.values()]

    def _join(self, indices: Sequence[int]) -> None:
        for index in indices[1:]:
            small, large = sorted((self._groups[indices[0]], self._groups[index]), key=len)
            for member in small if small is not large else ():
                large.append(member)
                self._groups[member] = large

    def _fix(self, indices: list[int]) -> Assembled:
        remedies = sorted((self._remedies[index] for index in indices), key=lambda remedy: -remedy.safety)
        reasons = list(dict.fromkeys(remedy.reason for remedy in remedies))
        if len(reasons) > _MOST_REASONS:
            reasons[_MOST_REASONS:] = ["And so on for the other names."]
        uses = tuple(use for remedy in remedies for use in remedy.uses)
        edits = tuple(sorted({edit for index in indices for edit in self._edits[index]}))
        return Assembled(
            uses, edits, remedies[0].safety, " ".join(reasons), frozenset(self._unguarded.intersection(edits))
        )

    def _add_unguarded(self, index: int, edit: Edit) -> None:
        self._edits[index].add(edit)
        self._unguarded.add(edit)

    def _add_respellings(self) -> None:
        for index, remedy in enumerate(self._remedies):
            for rewrite in remedy.respellings:
                self._respellings.add(rewrite.source, rewrite.span, (rewrite, index))
                self._add_unguarded(index, respelt(rewrite))

    def _add_plain_includes(self) -> None:
        """One that not every build can take is left to be guarded like a polyfill."""
        needs: dict[tuple[Source, str], dict[int, Supply]] = defaultdict(dict)
        for index, remedy in enumerate(self._remedies):
            for supply in (each for each in remedy.supplies if each.is_plain):
                if not is_provided(self._facts, supply):
                    needs[supply.use.source, supply.polyfill.includes[0]][index] = supply
        for (_, header), supplies in needs.items():
            edit = plain_include(self._facts, self._guards, header, [each.use for each in supplies.values()])
            for index in supplies:
                if edit:
                    self._add_unguarded(index, edit)
                    self._remedies[index] = self._remedies[index]._replace(supplies=())
                elif self._remedies[index].respellings:
                    self.refused[index] = f"its other spelling needs <{header}>, which not every build has"
            self._join([index for index in supplies if edit and not self._remedies[index].respellings])

    def _add_guards(self) -> None:
        owners: dict[Source, dict[Rewrite, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, remedy in enumerate(self._remedies):
            try:
                for rewrite in remedy.rewrites:
                    owners[rewrite.source][with_heads(self._facts, rewrite)].append(index)
            except NoFix as refusal:
                self.refused[index] = str(refusal)
        for of_file in owners.values():
            for host in hosts_of(self._facts, of_file):
                self._add_guard(host, [index for rewrite in host.rewrites for index in of_file[rewrite]])

    def _add_guard(self, host: Host, sharing: list[int]) -> None:
        inside = dict(self._respellings.within(host.source, host.span))
        respell_copies(host, inside)
        try:
            guard = guard_of(self._guards, host)
        except NoFix as refusal:
            self.refused |= dict.fromkeys(sharing, str(refusal))
            return
        self._edits[sharing[0]].update(guard.edits)
        if guard.include:
            self._edits[sharing[0]].add(self._include(host, guard.include))
        self._join([*sharing, *inside.values()])

    def _include(self, host: Host, header: str) -> Edit:
        """The one that an earlier guard of the file needs, if that serves this guard too."""
        source, start = host.source, host.span.start
        edit = self._includes.get((source, header))
        if not edit or not is_always_passed(source, edit.start, start):
            edit = include_before(self._facts.program, source, header, start)
            self._includes.setdefault((source, header), edit)
        return edit

    def _add_polyfills(self) -> None:
        supplies = [supply for remedy in self._remedies for supply in remedy.supplies]
        polyfills = PolyfillEdits(self._facts, self._guards, supplies)
        served: dict[tuple[Source, str], list[int]] = defaultdict(list)
        for index, remedy in enumerate(self._remedies):
            try:
                self._edits[index].update(*map(polyfills.of, remedy.supplies))
            except NoFix as refusal:
                self.refused[index] = str(refusal)
            if remedy.supplies and not remedy.rewrites:
                served[remedy.uses[0].source, remedy.uses[0].entry.name].append(index)
        for sharing in served.values():  # One definition mends all its uses, so it is one decision.
            self._join(sharing)

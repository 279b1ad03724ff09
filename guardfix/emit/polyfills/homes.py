"""Decides in which file each polyfill stands, and which files include the compatibility header.

Any header may be installed without the rest of the tree, so a header holds its polyfills itself, unless
one that it includes has them. Only source files share the compatibility header.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cached_property

from guardfix.cpp.text import Source
from guardfix.emit.polyfills.compat_header import header_path, kept_header
from guardfix.emit.polyfills.libraries import is_foreign
from guardfix.emit.polyfills.order import builds_on, in_order
from guardfix.emit.polyfills.visibility import macros_in_the_way, sees
from guardfix.facts.expansions import Place
from guardfix.facts.own import Own
from guardfix.facts.services import Facts
from guardfix.fallbacks.names import defined_name, once_macro
from guardfix.fallbacks.sites import Polyfill
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.model.reach import ever, union, without
from guardfix.remedies.clashes import is_under, rivals
from guardfix.remedies.remedy import Supply

ByFile = dict[Source, list[Supply]]


class Homes:
    def __init__(self, facts: Facts, supplies: Sequence[Supply], provided: Set[Polyfill]) -> None:
        """The `provided` ones stand elsewhere, so the shared header cannot build on them."""
        self._facts, self._program = facts, facts.program
        self._kept_header = kept_header(facts.program.tree)
        self.wanted, self._provided = dict.fromkeys(supplies), provided
        needs: dict[Polyfill, ByFile] = defaultdict(lambda: defaultdict(list))
        for supply in self.wanted:
            needs[supply.polyfill][supply.use.source].append(supply)
        self._needs = {polyfill: needs[polyfill] for polyfill in in_order(list(needs))}
        self._served_by: dict[Supply, Source] = {}
        self._holders = {polyfill: self._find_holders(polyfill) for polyfill in self._needs}
        self._shared = self._find_shared()

    def is_shared(self, supply: Supply) -> bool:
        return self.file_of(supply) in self._shared.get(supply.polyfill, ())

    def file_of(self, supply: Supply) -> Source:
        """Where the polyfill stands, or for a shared one, the include of the compatibility header."""
        while supply in self._served_by and supply.use.source not in self._shared.get(supply.polyfill, ()):
            supply = self._needs[supply.polyfill][self._served_by[supply]][0]
        return supply.use.source

    def standing_in(self, source: Source) -> dict[Polyfill, list[Supply]]:
        """The polyfills that the file gets, in order, each with the file's own needs of it."""
        return {
            polyfill: files[source]
            for polyfill, files in self._holders.items()
            if source in files and source not in self._shared.get(polyfill, ())
        }

    def including_header(self, source: Source) -> list[Supply]:
        """The file's needs for which it has to include the compatibility header itself."""
        own = (supply for files in self._shared.values() for supply in files.get(source, ()))
        return [supply for supply in own if not sees(self._program, supply, self.header)]

    def new_in_header(self) -> dict[Polyfill, list[Supply]]:
        return {
            polyfill: [supply for supplies in self._shared[polyfill].values() for supply in supplies]
            for polyfill in self._needs
            if polyfill in self._shared and not self._kept(polyfill)
        }

    @cached_property
    def header(self) -> str:
        sharing = [source.path for files in self._shared.values() for source in files]
        return self._kept_header or header_path(self._program.tree, sharing)

    def _find_holders(self, polyfill: Polyfill) -> ByFile:
        """The files that need it and do not get it from a header that they include."""
        holders = dict(sorted(self._needs[polyfill].items(), key=lambda item: item[0].path))
        live = {source: union(each.use.failing for each in its) for source, its in holders.items()}
        for source, supplies in list(holders.items()) if polyfill.text else ():
            failing = live[source]
            headers = (each for each in holders if not _is_unit(each) and not without(failing, live[each]))
            if header := next((each for each in headers if self._comes_first(each, supplies)), None):
                self._served_by |= dict.fromkeys(holders.pop(source), header)
        return holders

    def _comes_first(self, header: Source, supplies: list[Supply]) -> bool:
        """Of two headers that include each other, either may be read first."""
        if not all(sees(self._program, supply, header.path) for supply in supplies):
            return False
        return not any(
            visit.holds(supplies[0].use.source.path) for visit in self._program.visits(header.path)
        )

    def _find_shared(self) -> dict[Polyfill, ByFile]:
        """The files that get each polyfill from the compatibility header."""
        able = {polyfill: self._able_to_share(polyfill) for polyfill in self._needs if polyfill.text}
        wanting = [each for each, files in able.items() if len(files) > 1 or (files and self._kept(each))]
        includers = {source: None for polyfill in wanting for source in able[polyfill]}
        shared: dict[Polyfill, ByFile] = {}
        for polyfill in wanting:
            parts = [polyfill]  # What it is written with must come before it, so in the header too.
            for other in reversed(able):
                parts += [other] * any(builds_on(part, other) for part in parts)
            if all(self._kept(part) or self._suits(part, includers) for part in parts):
                for part in parts:
                    needing = {
                        source: its for source, its in self._needs[part].items() if source in able[polyfill]
                    }
                    shared[part] = shared.get(part, {}) | able[part] | needing
        return {polyfill: files for polyfill, files in shared.items() if files}

    def _able_to_share(self, polyfill: Polyfill) -> ByFile:
        """Headers too if the project names the header, or if a second copy would clash with the one there."""
        is_unmarked = any(not is_under(own, once_macro(polyfill)) for own in self._kept(polyfill))
        everyone = self._program.tree.settings.compat_header or is_unmarked
        holders = self._holders[polyfill].items()
        return {source: its for source, its in holders if everyone or _is_unit(source)}

    def _suits(self, polyfill: Polyfill, includers: Iterable[Source]) -> bool:
        """Whether it compiles in each file that includes the header, also one that does so for another."""
        uses = [each.use for its in self._needs[polyfill].values() for each in its]
        live = ever(union(use.failing for use in uses))
        return not any(builds_on(polyfill, other) for other in self._provided) and not any(
            any(rivals(self._facts, source, polyfill, live))
            or macros_in_the_way(self._program, polyfill, Place(source, len(source.text)))
            or is_foreign(self._program, polyfill, uses[0].entry, source)
            for source in includers
        )

    def _kept(self, polyfill: Polyfill) -> list[Own]:
        """Where an earlier run put it, or its like, into the compatibility header."""
        name = defined_name(polyfill)
        header = self._program.tree.source(self._kept_header) if self._kept_header else None
        if not name or not header:
            return []
        places = self._facts.own.in_file(header, name.rpartition("::")[2])
        wanted = polyfill.overload or ""
        return [own for own in places if wanted in header.code[own.offset : header.line_end(own.offset)]]


def _is_unit(source: Source) -> bool:
    return source.path.endswith(UNIT_SUFFIXES)

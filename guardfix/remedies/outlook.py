"""What a remedy may know of the rest of the plan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from guardfix.facts.answers import Answer
from guardfix.facts.code import qualified_names
from guardfix.facts.expansions import Place
from guardfix.facts.use import Use
from guardfix.fallbacks.library import Library
from guardfix.guards.conditions import Guards
from guardfix.remedies.pervasive import PervasiveTypes
from guardfix.remedies.remedy import Remedy

IsGone = Callable[[Place], bool]


class Licence(NamedTuple):
    may_stop: bool = False  # Code that cannot report a failure may end the program.
    is_gone: IsGone = lambda _: False  # Whether another remedy removes a place, which then needs nothing.


class Outlook:
    def __init__(
        self, uses: Sequence[Use], library: Library, guards: Guards, pervasive: PervasiveTypes
    ) -> None:
        self.library, self.guards, self.pervasive = library, guards, pervasive
        self.produced: set[str] = set()  # Missing values and types that some fix gives the code after all.
        self.resorted: set[str] = set()  # Names that get their last resort, which then serves all their uses.
        self.defined: set[str] = set()  # Names that get a definition, and no guard at each use.
        self.asked: set[str] = set()  # The names that have been looked for in those three.
        self.proved: dict[tuple[str, str], Answer] = {}  # Facts about all the uses of a name.
        self.uses_of: dict[str, list[Use]] = defaultdict(list)
        for use in uses:
            self.uses_of[use.entry.name].append(use)
        self.names_in = cache(qualified_names)  # Many uses share a polyfill.
        self._files_using = Counter(name for _, name in {(use.source, use.entry.name) for use in uses})

    def is_shared(self, name: str) -> bool:
        return self._files_using[name] > 1

    def is_produced(self, name: str) -> bool:
        self.asked.add(name)
        return name in self.produced

    def is_resorted(self, use: Use) -> bool:
        self.asked.add(use.entry.name)
        return use.entry.name in self.resorted or self.pervasive.is_supplied(use)

    def wants_definition(self, remedy: Remedy) -> bool:
        """Whether one definition outside would read better than this guard at each use."""
        self.asked.add(name := remedy.uses[0].entry.name)
        return name in self.defined

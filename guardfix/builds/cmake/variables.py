"""CMake's variables, for all releases at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from guardfix.builds.cmake.alternatives import (
    MOST_WAYS,
    Alternatives,
    Merger,
    after_trial,
    one_each,
    union,
    ways_in,
    within,
)
from guardfix.builds.cmake.conditions import truth
from guardfix.builds.cmake.text import Traced

T = TypeVar("T")


class Scope:
    """The variables of a directory or a call, the cache, or the properties of a target."""

    __slots__ = ("born", "parent", "values")

    def __init__(self, parent: "Scope | None", born: int) -> None:
        self.parent, self.born = parent, born
        self.values: dict[str, Alternatives] = {}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*(self.parent.names() if self.parent else ()), *self.values]))

    def find(self, name: str) -> Alternatives | None:
        scope: Scope | None = self
        while scope:
            if found := scope.values.get(name):
                return found
            scope = scope.parent
        return None


Slot = tuple[Scope, str]
Writes = dict[Slot, Traced | None]


class Variables:
    def __init__(self, everything: int, lasting: Iterable[str]) -> None:
        """A `lasting` variable, once set or true, is."""
        self.everything = self.live = self.releases = everything
        self._merged, self._lasting = Merger().merged, frozenset(lasting)
        self._unset: Alternatives = ((everything, None),)
        self._clock = 0
        self._journals: list[tuple[int, dict[Slot, Alternatives | None]]] = []
        self._todo: list[tuple[int, dict[Slot, Traced | None], int, bool]] = []
        self._chosen: dict[Slot, Traced | None] = {}
        self._ways = 1
        self._is_first = True  # Of a release's ways. From that one every alternative is tried.

    def scope(self, parent: Scope | None = None) -> Scope:
        self._clock += 1
        return Scope(parent, self._clock)

    def each_way(self, compute: Callable[[], T]) -> list[tuple[int, T]]:
        """Runs it once for each choice among the alternatives that it reads."""
        results = []
        self._todo = [(self.live, {}, 1, True)]
        while self._todo:
            self.releases, self._chosen, self._ways, self._is_first = self._todo.pop()
            result = compute()
            results.append((self.releases, result))
        return results

    def read(self, scope: Scope, name: str) -> Traced | None:
        """Only within `each_way`."""
        found = scope.find(name)
        if not found or len(found) == 1:
            return found[0][1] if found else None
        if (scope, name) not in self._chosen:
            options = within(found, self.releases)
            ways = self._ways * ways_in(options)
            if ways > MOST_WAYS and not self._is_first:
                options, ways = one_each(options), self._ways
            seen = options[0][0]
            for its, value in options[1:]:
                is_first = self._is_first and bool(its & ~seen)
                self._todo.append((its, {**self._chosen, (scope, name): value}, ways, is_first))
                seen |= its
            (self.releases, self._chosen[scope, name]), self._ways = options[0], ways
        return self._chosen[scope, name]

    def choices(self) -> Writes:
        """The alternatives that this way has read."""
        return self._chosen

    def narrow(self, ways: Sequence[tuple[int, Writes]]) -> None:
        """Where options leave one variable open, only these ways' values of it are left."""
        slots = {slot for _, chosen in ways for slot in chosen if ways_in(self.alternatives(slot)) > 1}
        if len(slots) == 1 and all(slots <= chosen.keys() for _, chosen in ways):
            self.store([(releases, {slot: chosen[slot] for slot in slots}) for releases, chosen in ways])

    def update(self, compute: Callable[[], Writes]) -> None:
        self.store(self.each_way(compute))

    def store(self, results: Sequence[tuple[int, Writes]]) -> None:
        if len(results) == 1 and self.live == self.everything:
            for slot, value in results[0][1].items():
                self.put(slot, ((self.live, value),))
            return
        for slot in dict.fromkeys(slot for _, writes in results for slot in writes):
            new = [(releases, writes[slot]) for releases, writes in results if slot in writes]
            same = union(releases for releases, writes in results if slot not in writes)
            old = within(self.alternatives(slot), same | ~self.live)
            self.put(slot, self._merged([*new, *old]))

    def alternatives(self, slot: Slot) -> Alternatives:
        return slot[0].find(slot[1]) or self._unset

    def put(self, slot: Slot, alternatives: Alternatives) -> None:
        scope, name = slot
        if self._journals and scope.born <= self._journals[-1][0]:
            self._journals[-1][1].setdefault(slot, scope.values.get(name))
        scope.values[name] = alternatives

    def fork(self, cases: Sequence[tuple[int, Callable[[], bool]]], is_tried: bool = False) -> None:
        """Runs each case on its releases, from the same state. One that returns False leaves no trace."""
        entry, live = self.live, 0
        if not is_tried and sum(releases for releases, _ in cases) == entry:
            for self.live, case in cases:
                case()
                live |= self.live
            self.live = live
            return
        outcomes: list[tuple[int, dict[Slot, Alternatives]]] = []
        for releases, case in cases:
            self.live = releases
            self._journals.append((self._clock, {}))
            counts = case()
            journal = self._journals.pop()[1]
            if counts:
                outcomes.append((releases, {slot: slot[0].values[slot[1]] for slot in journal}))
            live |= self.live
            for (scope, name), before in journal.items():
                scope.values[name] = before or ()
        self.live, covered = live, union(releases for releases, _ in outcomes)
        for slot in dict.fromkeys(slot for _, changes in outcomes for slot in changes):
            old = self.alternatives(slot)
            new = [a for releases, changes in outcomes for a in within(changes.get(slot, old), releases)]
            if slot[1] in self._lasting:
                new = one_each(sorted(new, key=lambda each: not each[1] or truth(each[1].text) is False))
            elif is_tried:
                new = after_trial(within(old, covered), new, covered)
            self.put(slot, self._merged([*new, *within(old, ~covered)]))

"""What preprocessing leaves behind for each file, and the memory that lets one pass serve many units."""

from collections.abc import Hashable
from functools import cached_property
from operator import eq
from typing import NamedTuple, TypeAlias

from guardfix.cpp.text import Branch, Directive, Include, Source
from guardfix.model.reach import Reach
from guardfix.preprocess.bindings import Binding, Names
from guardfix.preprocess.deferred import Calls, Deferred
from guardfix.preprocess.includes import Outside
from guardfix.preprocess.predefined import Versions
from guardfix.preprocess.units import Unit

MOST_REMEMBERED = 1_000_000  # Macro states.

LazyReach: TypeAlias = Deferred[Reach] | Reach
# Macros by name, the version macros as one value, and how far each header has been read.
Value: TypeAlias = Binding | Versions | tuple[Reach, int] | None
State: TypeAlias = dict[str, Value]


def settled(reach: LazyReach) -> Reach:
    return reach.value() if isinstance(reach, Deferred) else reach


class Inclusion(NamedTuple):
    directive: Directive
    include: Include | None
    target: str | Outside
    reach: Reach
    visit: "Visit | None"  # None where the header is not the project's, or was seen before.


class Visit:
    """One pass over one file."""

    def __init__(self, source: Source, reach: Reach) -> None:
        self.source = source
        # By branch: the builds that take it, and those that get as far as its own condition.
        self.taking: list[LazyReach] = [reach, *[0] * (len(source.branches) - 1)]
        self.testing: dict[int, LazyReach] = {}
        self.read: dict[int, dict[str, Binding | None]] = {}  # By branch: the macros in its condition.
        self.versions: list[tuple[int, Versions]] = []  # From each offset on.
        self.inclusions: list[Inclusion] = []
        self.errors: list[tuple[Directive, Reach]] = []
        self.stopped: Reach = 0  # The builds that an #error here or in an included file ends.

    def reach_at(self, offset: int) -> Reach:
        return self.reach_of(self.source.branch_at(offset))

    def reach_of(self, branch: Branch) -> Reach:
        return settled(self.taking[branch.index])

    def tests(self, branch: Branch) -> bool:
        """Whether any build evaluates the branch's condition."""
        return bool(settled(self.testing.get(branch.index, 0)))

    @cached_property
    def reaches(self) -> list[Reach]:
        """By branch. It evaluates every #if of the file."""
        return list(map(settled, self.taking))

    def versions_at(self, offset: int) -> Versions:
        return next(versions for start, versions in reversed(self.versions) if start <= offset)

    def holds(self, path: str) -> bool:
        return any(visit.source.path == path for visit in self.with_descendants())

    def with_descendants(self) -> dict["Visit", None]:
        """Itself first. What a header holds is kept, since many units share it."""
        found = {self: None}
        for inclusion in self.inclusions:
            if inclusion.visit:
                found |= inclusion.visit.subtree
        return found

    @cached_property
    def toolkit_headers(self) -> frozenset[str]:
        """Those that it includes, or a file that it includes does."""
        own = (
            each.include.name for each in self.inclusions if each.include and each.target is Outside.TOOLKIT
        )
        return frozenset(own).union(*(each.visit.toolkit_headers for each in self.inclusions if each.visit))

    @cached_property
    def unread(self) -> frozenset[Reach]:
        """The builds that include each header which could not be read, here or in a file that it includes."""
        own = (each.reach for each in self.inclusions if each.target is Outside.MISSING)
        return frozenset(own).union(*(each.visit.unread for each in self.inclusions if each.visit))

    @cached_property
    def subtree(self) -> dict["Visit", None]:
        return self.with_descendants()


class Walked(NamedTuple):
    unit: Unit
    visits: list[Visit]  # The unit's own file comes first.
    by_path: dict[str, tuple[Visit, ...]]
    running: Reach  # The builds that no #error stops.
    alive: Reach  # Those of them that see a toolkit, or are for another back end.

    @property
    def toolkit_headers(self) -> frozenset[str]:
        """With the one that nvcc includes unasked."""
        names = self.visits[0].toolkit_headers
        return names | {"cuda_runtime.h"} if self.unit.language == "cuda" else names


class Effect(NamedTuple):
    """What a visit and its includes read before they wrote it, and what they wrote."""

    visit: Visit
    reads: State
    writes: State


class Parted(NamedTuple):
    """What an #if read, the builds that took its branch, and those that went on."""

    names: list[str]
    values: list[Value]
    taken: LazyReach
    left: LazyReach
    read: dict[str, Binding | None]


class Memory:
    """A visit serves every later inclusion that finds the macros it read unchanged."""

    def __init__(self) -> None:
        self.calls, self.names = Calls(), Names()
        self.last_parted: dict[Hashable, Parted] = {}
        self._by_key: dict[Hashable, list[Effect]] = {}
        self._recent: dict[Visit, tuple[Hashable, Effect]] = {}  # Least recently used first.
        self._size = 0

    def recall(self, key: Hashable, state: State) -> Effect | None:
        for effect in self._by_key.get(key, ()):
            if all(map(eq, map(state.get, effect.reads), effect.reads.values())):
                self._recent[effect.visit] = self._recent.pop(effect.visit)
                return effect
        return None

    def remember(self, key: Hashable, effect: Effect) -> None:
        self._by_key.setdefault(key, []).append(effect)
        self._recent[effect.visit] = (key, effect)
        self._size += len(effect.reads) + len(effect.writes)
        while self._size > MOST_REMEMBERED:
            key, oldest = self._recent.pop(next(iter(self._recent)))
            self._by_key[key] = [other for other in self._by_key[key] if other is not oldest]
            self._size -= len(oldest.reads) + len(oldest.writes)

    def without(self, changed: set[str]) -> "Memory":
        """The visits that no changed file is part of."""
        kept = Memory()
        kept.calls, kept.names, kept.last_parted = self.calls, self.names, self.last_parted
        every = set[Visit]().union(*(each.subtree for each in self._recent))
        stale = {visit for visit in every if visit.source.path in changed}
        for key, effect in self._recent.values():
            if stale.isdisjoint(effect.visit.subtree):
                kept.remember(key, effect)
        return kept

"""Make's variables on several releases at once, and the reuse of work that has read the same values."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from guardfix.builds.make.syntax import Text

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Variable:
    """Equal ones are one object, made by `Makefiles.variable`."""

    part: str | Text  # Expanded, or still to be.
    is_simple: bool
    taint: int = 0
    earlier: "Variable | None" = None  # What a += added the part to.
    is_given: bool = False  # On the command line.

    def parts(self) -> list[str | Text]:
        parts, each = [self.part], self
        while each.earlier:
            each = each.earlier
            parts.append(each.part)
        return parts[::-1]


class Event(Enum):
    """What a pass notes besides the values."""

    TARGET, RECIPE, OWN_VARIABLE = auto(), auto(), auto()
    ASSIGNED, EXPANDED, INCLUDED = auto(), auto(), auto()
    TAKEN, UNTAKEN, LOST = auto(), auto(), auto()
    OPTIONAL, MISSING = auto(), auto()  # Arms that the release does not decide; an include that is not found.
    STOP, OPAQUE = auto(), auto()  # An $(error); a $(shell) whose output is not known.


_RULES = (Event.TARGET, Event.RECIPE, Event.OWN_VARIABLE, Event.STOP)
_Value = Variable | tuple[tuple[Variable | None, int], ...] | None  # It may differ by release.
_Log = list[tuple[Event, Any]]
_Effect = tuple[Any, dict[str, _Value], _Log, int, int]  # Result, assignments, events, releases, steps.
# For each piece of work, and each list of names that it has read, its effect by their values.
Effects = dict[Hashable, dict[tuple[str, ...], dict[tuple[object, ...], _Effect]]]
_RELEASE = " release"  # Counts as read by work that asks the toolkit.
_MOST_WAYS = 16  # Kept of one piece of work, so that a look-up stays cheap.


class MakeVariables:
    """Work is done for the oldest of `releases`, one bit each. Those that it would not hold for drop out."""

    def __init__(self, values: Mapping[str, Variable], releases: int, effects: Effects) -> None:
        self.releases, self.steps = releases, 0
        self.log: _Log = []
        self._values: dict[str, _Value] = dict(values)
        self._effects = effects
        self._replaced: list[tuple[str, _Value]] = []
        self._read: dict[str, None] = {}
        self._splits = 0  # How often releases have dropped out for their rules.

    def get(self, name: str) -> Variable | None:
        self._read[name] = None
        if not isinstance(value := self._values.get(name), tuple):
            return value
        variable, releases = next(each for each in value if each[1] & self.releases & -self.releases)
        self.narrow(releases)
        return variable

    def set(self, name: str, value: _Value) -> None:
        self._replaced.append((name, self._values.get(name)))
        self._values[name] = value

    def narrow(self, releases: int) -> None:
        self._read[_RELEASE] = None
        self.releases &= releases

    def bound(self, values: Mapping[str, Variable], action: Callable[[], T]) -> T:
        """The action's result while some variables have these values."""
        before, count = list(zip(values, map(self._values.get, values), strict=True)), len(self._replaced)
        self._values.update(values)
        try:
            return action()
        finally:
            self._values.update(before)
            self._replaced[count:] = [each for each in self._replaced[count:] if each[0] not in values]

    def tried(self, action: Callable[[], T]) -> T:
        """The action's result. What it assigns and notes is taken back."""
        count, logged = len(self._replaced), len(self.log)
        result = action()
        self._take_back(count, logged)
        return result

    def each(self, action: Callable[[], T], left: int) -> Iterator[tuple[int, T]]:
        """The action tried once for each group of these releases that it tells apart."""
        everyone, steps = self.releases, self.steps
        while left:
            self.releases, self.steps = left, steps
            result = self.tried(action)
            group, self.releases = self.releases, everyone
            left &= ~group
            yield group, result

    def agreed(self, action: Callable[[Any], T], argument: object) -> T:
        """Done on all releases. Those that get the same result and rules stay, each with its own values."""
        everyone, count, logged = self.releases, len(self._replaced), len(self.log)
        splits, result = self._splits, action(argument)
        if self.releases == everyone or self._splits != splits:  # Those that left get a pass of their own.
            return result

        def effect(result: T) -> tuple[tuple[T, _Log], dict[str, _Value], _Log]:
            rules = [event for event in self.log[logged:] if event[0] in _RULES]
            return (result, rules), self._assigned_since(count), self.log[logged:]

        first = effect(result)
        self._take_back(count, logged)
        runs = [
            (self.releases, first),
            *self.each(lambda: effect(action(argument)), everyone ^ self.releases),
        ]
        self._splits += any(its[0][1] != first[0][1] for _, its in runs)
        runs = [(group, its) for group, its in runs if its[0] == first[0]]
        for name in dict.fromkeys(name for _, (_, assigned, _) in runs for name in assigned):
            self._read[name] = None
            self.set(
                name, _merged([(its[1].get(name, self._values.get(name)), group) for group, its in runs])
            )
        known = set(first[2])
        self.log += (*first[2], *dict.fromkeys(e for _, its in runs[1:] for e in its[2] if e not in known))
        self.releases = sum(group for group, _ in runs)
        return result

    def reused(self, key: Hashable, action: Callable[..., T], *arguments: object) -> T:
        """Work that the key names is done once for the same values, in whichever pass and Makefile."""
        values, releases, ways = self._values, self.releases, self._effects.setdefault(key, {})
        for names, effects in ways.items():
            if effect := effects.get((_RELEASE in names and releases, *map(values.get, names))):
                result, assigned, events, staying, steps = effect
                for name, value in assigned.items():
                    self.set(name, value)
                self._read.update(dict.fromkeys(names))
                self.log += events
                self.releases &= staying
                self.steps += steps
                return result  # type: ignore[no-any-return]
        outer, self._read = self._read, {}
        count, logged, steps = len(self._replaced), len(self.log), self.steps
        result, asks = action(*arguments), _RELEASE in self._read
        names, before = tuple(self._read), dict(reversed(self._replaced[count:]))
        if names in ways or len(ways) < _MOST_WAYS:
            read = (asks and releases, *[before.get(name, values.get(name)) for name in names])
            changes = self._assigned_since(count), self.log[logged:], self.releases if asks else -1
            ways.setdefault(names, {})[read] = result, *changes, self.steps - steps
        outer.update(self._read)
        self._read = outer
        return result

    def _assigned_since(self, count: int) -> dict[str, _Value]:
        return {name: self._values[name] for name, _ in self._replaced[count:]}

    def _take_back(self, count: int, logged: int) -> None:
        self._values.update(reversed(self._replaced[count:]))
        del self._replaced[count:], self.log[logged:]


def _merged(values: list[tuple[_Value, int]]) -> _Value:
    found: dict[Variable | None, int] = {}
    for value, group in values:
        for variable, releases in value if isinstance(value, tuple) else ((value, group),):
            if releases & group:
                found[variable] = found.get(variable, 0) | (releases & group)
    return tuple(found.items()) if len(found) > 1 else next(iter(found))

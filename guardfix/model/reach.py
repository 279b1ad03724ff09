"""Sets of builds that depend on unknown build options.

A `Reach` is a bit mask of builds, or a decision on one option with a `Reach` for each answer. Decisions are
ordered and shared, so equal sets compare equal.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import and_, or_, xor
from typing import NamedTuple, TypeAlias
from weakref import WeakValueDictionary

EVERY = -1
MOST_STEPS = 20_000
LARGEST = 12
MOST_DESCRIBED = 64  # Decisions.
SUMMARY = "the options at "


class TooComplex(Exception):
    """A condition is past the limits of the analysis."""


class _Option:
    """Holds the decisions on one option, so that they go when the run that uses it does."""

    __slots__ = ("__weakref__", "decisions", "rank", "results", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        # By name, so that it never matters which was met first. `defined(X)` is next to `X > 2`.
        self.rank = re.sub(r"^(?:defined\(|[^A-Za-z_])+|\)$", "", text) + f"\0{text}"
        self.decisions: dict[tuple[Reach, Reach], Decision] = {}
        self.results: dict[tuple[object, Reach, Reach], Reach] = {}

    def decide(self, off: "Reach", on: "Reach") -> "Reach":
        if off == on:
            return off
        return self.decisions.get((off, on)) or self.decisions.setdefault((off, on), Decision(self, off, on))


class Decision:
    __slots__ = ("always", "ever", "off", "on", "option", "owner", "size")

    def __init__(self, owner: _Option, off: "Reach", on: "Reach") -> None:
        self.owner, self.option, self.off, self.on = owner, owner.text, off, on
        ever_off, always_off, size_off = (
            (off, off, 0) if isinstance(off, int) else (off.ever, off.always, off.size)
        )
        ever_on, always_on, size_on = (on, on, 0) if isinstance(on, int) else (on.ever, on.always, on.size)
        self.ever: int = ever_off | ever_on
        self.always: int = always_off & always_on
        self.size: int = 1 + size_off + size_on

    def __reduce__(self) -> tuple[object, ...]:
        """So that one from another process is shared with its equals here."""
        return _decision, (self.option, self.off, self.on)


Reach: TypeAlias = int | Decision

_in_use: WeakValueDictionary[str, _Option] = WeakValueDictionary()  # Interned, as Python's own names are.


def option(text: str) -> Reach:
    """Every build, provided that the preprocessor expression `text` holds."""
    return _decision(text, 0, EVERY)


def _decision(text: str, off: Reach, on: Reach) -> Reach:
    return (_in_use.get(text) or _in_use.setdefault(text, _Option(text))).decide(off, on)


def ever(reach: Reach) -> int:
    """The builds that are in it for some choice of options."""
    return reach if isinstance(reach, int) else reach.ever


def always(reach: Reach) -> int:
    """The builds that are in it whatever the options."""
    return reach if isinstance(reach, int) else reach.always


def size(reach: Reach) -> int:
    """The number of decisions, with shared ones counted each time."""
    return 0 if isinstance(reach, int) else reach.size


def bounded(reach: Reach, name: str) -> Reach:
    """A large set with its options taken together as one. What no option affects stays exact."""
    if size(reach) <= LARGEST:
        return reach
    return either(always(reach), both(ever(reach), option(f"{SUMMARY}{name}")))


def both(a: Reach, b: Reach) -> Reach:
    if isinstance(b, int):
        return a & b if isinstance(a, int) else a if b == EVERY else b and _combine(and_, a, b)
    return b if a == EVERY or a is b else a and _combine(and_, a, b)


def either(a: Reach, b: Reach) -> Reach:
    if isinstance(b, int):
        return a | b if isinstance(a, int) else _combine(or_, a, b) if b else a
    return _combine(or_, a, b) if a and a is not b else b


def without(a: Reach, b: Reach) -> Reach:
    return both(a, negated(b))


def negated(reach: Reach) -> Reach:
    return ~reach if isinstance(reach, int) else _combine(xor, reach, EVERY)


def union(reaches: Iterable[Reach]) -> Reach:
    masks, parts = 0, []
    for reach in reaches:
        if isinstance(reach, int):
            masks |= reach
        else:
            parts.append(reach)
    if len(parts) < 2:
        return either(parts[0], masks) if parts else masks
    # In pairs of neighbours, since one at a time would build a thousand options' chain a thousand times.
    level: list[Reach] = [*sorted(parts, key=lambda part: part.owner.rank), masks]
    while len(level) > 1:
        level = list(map(either, level[::2], [*level[1::2], 0]))
    return level[0]


def loose_union(reaches: Iterable[Reach]) -> Reach:
    """As `union`, but where the options get too many to follow, all of them count."""
    total: Reach = 0
    for reach in dict.fromkeys(reaches):
        total = either(total, reach)
        total = total if size(total) <= LARGEST else ever(total)
    return total


def options_for(reach: Reach) -> Reach:
    """Every build, for the options under which `reach` has any."""
    return _has_any(reach, EVERY) if isinstance(reach, int) else _combine(_has_any, reach, EVERY)


def describe(reach: Reach, given: Reach = EVERY, most_terms: int = 4) -> str | None:
    """The options under which `reach` has a build, as a preprocessor expression; None if that is too long.

    What `given` already settles is left out. The text is empty if no option matters.
    """
    wanted, known = options_for(reach), options_for(given)
    if len(list(options_in(wanted))) > MOST_DESCRIBED:
        return None
    terms: list[str] = []
    left = wanted
    while left:
        if len(terms) == most_terms:
            return None
        answers = _path_to_build(left)
        for name in list(answers):
            fewer = {key: value for key, value in answers.items() if key != name}
            if not without(both(_cube(fewer), known), wanted):
                answers = fewer
        if any(name.startswith(SUMMARY) for name in answers):
            return None
        terms.append(" && ".join(_literal(*answer) for answer in sorted(answers.items(), key=_defined_first)))
        left = without(left, _cube(answers))
    if len(terms) > 1:
        return " || ".join(f"({term})" if " && " in term else term for term in sorted(terms))
    return "".join(terms)


class Witness(NamedTuple):
    """One build with one choice of options."""

    build: int
    options: frozenset[str]

    def is_in(self, reach: Reach) -> bool:
        while isinstance(reach, Decision):
            reach = reach.on if reach.option in self.options else reach.off
        return bool(reach & self.build)


def witness(reach: Reach) -> Witness:
    """The newest build of a reach that is not empty, with as few options as will do."""
    build = 1 << ever(reach).bit_length() - 1
    return Witness(build, frozenset(name for name, on in _path_to_build(both(reach, build)).items() if on))


def options_in(reach: Reach) -> Iterator[str]:
    seen: set[Decision] = set()
    pending = [reach]
    while pending:
        if isinstance(node := pending.pop(), Decision) and node not in seen:
            seen.add(node)
            pending += (node.off, node.on)
            yield node.option


def _has_any(a: int, b: int) -> int:
    return EVERY if a & b else 0


def _combine(operator: Callable[[int, int], int], first: Reach, second: Reach) -> Reach:
    """With a stack of its own, since a chain of decisions can be longer than Python's."""
    results = (first if isinstance(first, Decision) else second).owner.results  # type: ignore[union-attr]
    if (known := results.get((operator, first, second))) is not None:
        return known
    absorbing, neutral = (0, EVERY) if operator is and_ else (EVERY, 0) if operator is or_ else (None, None)
    done: dict[tuple[Reach, Reach], Reach] = {}
    values: list[Reach] = []
    pending: list[tuple[Reach, Reach, _Option | None]] = [(first, second, None)]
    while pending:
        a, b, owner = pending.pop()
        if owner:
            off = values.pop()
            values[-1] = done[a, b] = owner.decide(off, values[-1])
            continue
        if isinstance(a, int):
            if isinstance(b, int):
                values.append(operator(a, b))
                continue
            a, b = b, a
        elif isinstance(b, Decision) and b.owner.rank < a.owner.rank:
            a, b = b, a
        if b == absorbing:
            values.append(b)
        elif b == neutral or (a is b and absorbing is not None):
            values.append(a)
        elif (known := done.get((a, b))) is not None:
            values.append(known)
        elif len(done) > MOST_STEPS:
            raise TooComplex
        else:
            off, on = (b.off, b.on) if isinstance(b, Decision) and b.owner is a.owner else (b, b)
            pending += ((a, b, a.owner), (a.off, off, None), (a.on, on, None))
    return results.setdefault((operator, first, second), values[0])


def _path_to_build(reach: Reach) -> dict[str, bool]:
    answers = {}
    while isinstance(reach, Decision):
        answers[reach.option] = on = not reach.off
        reach = reach.on if on else reach.off
    return answers


def _cube(answers: dict[str, bool]) -> Reach:
    cube: Reach = EVERY
    for name, on in reversed(answers.items()):
        cube = both(option(name) if on else negated(option(name)), cube)
    return cube


def _defined_first(answer: tuple[str, bool]) -> tuple[bool, str]:
    return not answer[0].startswith("defined("), answer[0]


def _literal(text: str, on: bool) -> str:
    if on:
        return text
    return f"!({text})" if " " in text else f"!{text}"

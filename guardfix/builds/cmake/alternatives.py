"""The values that a variable may have, and which of them are worth keeping.

A set of releases is a mask with one bit for each. A variable has alternatives, each for some releases.
Where two share a release, an option of the build decides between them.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, reduce
from operator import or_

from guardfix.builds.cmake.text import TRIED, Traced, made

MOST_WAYS = 16  # For one variable or statement on one release.
_GIST = re.compile(r"(?:sm_|compute_|c\+\+|(?<![^; ]))\d\.?\d\d?|native|CUDA|nvToolsExt|cccl|=false|\.cu\b")
_EDITED = re.compile(r"sm_\d|compute_\d|c\+\+1[14]|nvToolsExt")
_OF_SOURCES = {".cu"}
_STRETCH = 2000

Alternative = tuple[int, Traced | None]  # Releases and their value. None: nothing in the tree sets it.
Alternatives = tuple[Alternative, ...]


class Merger:
    """Lists that hold the same of what a release may reject, their gist, may stand for each other."""

    def __init__(self) -> None:
        self._gist_of_stretch = cache(lambda text: frozenset(_GIST.findall(text)))
        self._key = lru_cache(maxsize=1024)(self._find_key)

    def merged(self, alternatives: Sequence[Alternative]) -> Alternatives:
        if len(alternatives) == 1:
            return tuple(alternatives)
        by_value: dict[Traced | None, int] = {}
        for releases, value in alternatives:
            by_value[value] = by_value.get(value, 0) | releases
        merged = [(releases, value) for value, releases in by_value.items()]
        if ways_in(merged) == 1:
            return tuple(merged)
        # Of lists with one gist, the longest has most of what options add. Single words may be compared.
        groups: dict[object, list[Alternative]] = {}
        for each in sorted(merged, key=lambda each: -len(each[1].text) if each[1] else 0):
            groups.setdefault(each[1] and self._key(each[1]), []).append(each)
        kept: list[Alternative] = []
        for key, group in groups.items():
            # No edit goes where the name of a source is written.
            kept += group if len(group) == 1 else one_each(group) if key == _OF_SOURCES else _longest(group)
        while len(kept) > MOST_WAYS and ways_in(kept) > MOST_WAYS:
            shown = kept[: len(kept) // 2]
            kept = [*shown, *one_each(within(kept[len(shown) :], ~union(its for its, _ in shown)))]
        return tuple(kept)

    def _find_key(self, value: Traced) -> object:
        """A flag that is written in two places needs an edit in each."""
        if " " not in value.text and ";" not in value.text:
            return value.text
        if (gist := self._gist(value.text)) <= _OF_SOURCES:
            return gist
        origins = value.origins
        return gist, frozenset(origins[match.end() - 1] for match in _EDITED.finditer(value.text))

    def _gist(self, text: str) -> frozenset[str]:
        """A long list grows at its end, so most of its stretches have been seen."""
        found, start = frozenset[str](), 0
        while (end := text.find(";", start + _STRETCH)) > 0:
            found, start = found | self._gist_of_stretch(text[start:end]), end
        return found | self._gist_of_stretch(text[start:])


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def within(alternatives: Iterable[Alternative], releases: int) -> list[Alternative]:
    return [(its & releases, value) for its, value in alternatives if its & releases]


def ways_in(alternatives: Sequence[Alternative]) -> int:
    """How many a release has, on average."""
    count = covered = 0
    for releases, _ in alternatives:
        count += releases.bit_count()
        covered |= releases
    return -(-count // covered.bit_count())


def one_each(alternatives: Iterable[Alternative]) -> list[Alternative]:
    kept, seen = [], 0
    for releases, value in alternatives:
        if releases & ~seen:
            kept.append((releases & ~seen, value))
            seen |= releases
    return kept


def _longest(group: list[Alternative]) -> list[Alternative]:
    """For each release the first, and those with its text that are written elsewhere."""
    taken: dict[str | None, int] = {}
    kept, covered = [], 0
    for releases, value in group:
        text = value.text if value else None
        if left := releases & (~covered | taken.get(text, 0)):
            kept.append((left, value))
            taken[text], covered = taken.get(text, 0) | left, covered | left
    return kept


def after_trial(old: list[Alternative], new: list[Alternative], releases: int) -> list[Alternative]:
    """What a trial of the compiler adds is accepted, so only the rest is left to judge."""
    starts = tuple(value.text for _, value in old if value and value.text)
    if all(value and value.text.startswith(starts) for _, value in new):
        return old
    return [(releases, made(TRIED))]

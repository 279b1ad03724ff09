"""Which brackets belong together.

Each bracket is given its level, the number of pairs around it. Its partner is the nearest of the same level,
which a byte search finds, so no pair is worked out before it is asked for.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, compress
from operator import sub

from guardfix.cpp.text import Unreadable

DEEPEST_BRACKETS = 256
_OTHERS = bytes(byte for byte in range(256) if byte not in b"()[]{}")
_AS_LINE_ENDS = bytes.maketrans(b"()[]{}\r\n", b"\n\n\n\n\n\n  ")
_AS_STEPS = bytes.maketrans(b"([{)]}", b"\1\1\1\xff\xff\xff")
_OPENS = bytes.maketrans(b"([{)]}", b"\1\1\1\0\0\0")
_OPENER = dict(zip(b")]}", b"([{", strict=True))


class Pairs:
    """A closer that does not fit the innermost open bracket is passed over."""

    __slots__ = ("_levels", "_offsets", "_opens", "are_balanced")

    def __init__(self, code: str, start: int, end: int) -> None:
        data = code[start:end].encode("latin-1", "replace")
        marks = data.translate(None, _OTHERS)
        lengths = map(len, data.translate(_AS_LINE_ENDS).splitlines(keepends=True))
        offsets = list(accumulate(lengths, initial=start - 1))[1 : len(marks) + 1]
        self.are_balanced = not _unpaired(marks)
        if not self.are_balanced:
            fits = list(_fitting(marks))
            marks, offsets = bytes(compress(marks, fits)), list(compress(offsets, fits))
        self._offsets, self._opens = offsets, marks.translate(_OPENS)
        depths = accumulate(memoryview(marks.translate(_AS_STEPS)).cast("b"))
        try:
            self._levels = bytes(map(sub, depths, self._opens))
        except ValueError:
            raise Unreadable(f"its brackets nest more than {DEEPEST_BRACKETS} deep") from None

    def get(self, offset: int, default: int) -> int:
        """The partner of the bracket at an offset, either way."""
        offsets, levels = self._offsets, self._levels
        if (index := bisect_left(offsets, offset)) == len(offsets) or offsets[index] != offset:
            return default
        level = levels[index]
        other = levels.find(level, index + 1) if self._opens[index] else levels.rfind(level, 0, index)
        return offsets[other] if other >= 0 else default

    def around(self, offset: int) -> Iterator[int]:
        """The brackets that are open at an offset, innermost first."""
        if index := bisect_left(self._offsets, offset):
            for level in reversed(range(self._levels[index - 1] + self._opens[index - 1])):
                yield self._offsets[index := self._levels.rfind(level, 0, index)]

    def outermost(self, start: int, end: int) -> list[tuple[int, int]]:
        """Each opener of a stretch that is in no other, and where its pair ends, or else the stretch."""
        offsets, levels, found = self._offsets, self._levels, []
        index = bisect_left(offsets, start)
        limit = bisect_left(offsets, end, index)
        while index < limit:
            if self._opens[index]:
                closer = levels.find(levels[index], index + 1, limit)
                found.append((offsets[index], offsets[closer] + 1 if closer > 0 else end))
                index = closer if closer > 0 else limit
            index += 1
        return found


def _unpaired(marks: bytes) -> bytes:
    for _ in range(DEEPEST_BRACKETS):
        fewer = marks.replace(b"()", b"").replace(b"[]", b"").replace(b"{}", b"")
        if len(fewer) == len(marks):
            break
        marks = fewer
    return marks


def _fitting(marks: bytes) -> Iterator[bool]:
    still_open = [0]
    for mark in marks:
        if mark not in _OPENER:
            still_open.append(mark)
            yield True
        else:
            yield still_open[-1] == _OPENER[mark] and bool(still_open.pop())

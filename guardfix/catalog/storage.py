"""The format of the data files: sorted lines that are searched in place, so that nothing is loaded."""

import mmap
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from guardfix.catalog.releases import DATA, RELEASES, parse_release
from guardfix.model import Release

_STRIDE = 8192


class Table:
    """Lines of a key, a tab and a JSON value, sorted by key. A key may have several lines."""

    def __init__(self, name: str) -> None:
        self.path = DATA / name

    @cached_property
    def _text(self) -> mmap.mmap:
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @cached_property
    def _signposts(self) -> tuple[list[bytes], list[int]]:
        """The key and the offset of a line every few pages."""
        text = self._text
        starts = [text.rfind(b"\n", 0, offset) + 1 for offset in range(0, len(text), _STRIDE)]
        return [text[start : text.find(b"\t", start) + 1] for start in starts], [*starts, len(text)]

    def get(self, key: str) -> list[Any]:
        text, prefix, (keys, starts) = self._text, key.encode(errors="replace") + b"\t", self._signposts
        after = bisect_left(keys, prefix)
        start, values = starts[max(after - 1, 0)], []
        if after:
            start = text.find(b"\n" + prefix, start, starts[after] + len(prefix)) + 1
        while text[start : start + len(prefix)] == prefix:
            end = text.find(b"\n", start)
            values.append(_decode(text[start + len(prefix) : end]))
            start = end + 1
        return values

    def keys(self) -> list[bytes]:
        return [line.partition(b"\t")[0] for line in self._text[:].splitlines()]

    def holding(self, pattern: str) -> Iterator[Any]:
        """The values of the lines in which the pattern is found. No other is decoded."""
        text = self._text
        for match in re.finditer(pattern.encode(), text):
            start = text.find(b"\t", text.rfind(b"\n", 0, match.start()) + 1) + 1
            yield _decode(text[start : text.find(b"\n", start)])

    def items(self) -> Iterator[tuple[str, Any]]:
        for line in self._text[:].splitlines():
            key, _, value = line.partition(b"\t")
            yield key.decode(), _decode(value)


def _decode(value: bytes) -> Any:
    import json  # A run that finds no candidate never needs it.

    return json.loads(value)


def write_spans(releases: Iterable[Release]) -> str:
    """Such as "10.0-11.8 12.4-". An open end lets most lines stay as they are when a release is added."""
    members, spans = set(releases), []
    for inside, group in groupby(RELEASES, members.__contains__):
        if inside:
            run = list(group)
            spans.append(f"{run[0]}-{'' if run[-1] == RELEASES[-1] else run[-1]}")
    return " ".join(spans)


@cache
def read_spans(text: str) -> frozenset[Release]:
    releases: list[Release] = []
    for span in text.split():
        first, last = span.split("-")
        end = RELEASES.index(parse_release(last)) + 1 if last else None
        releases += RELEASES[RELEASES.index(parse_release(first)) : end]
    return frozenset(releases)

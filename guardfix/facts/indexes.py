"""Look-ups that keep the time for one use from growing with the size of its file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import Place
from guardfix.preprocess.program import Program

_PAGE = 1024

T = TypeVar("T")


class SpanIndex(Generic[T]):
    """Values by the spans that they belong to."""

    def __init__(self) -> None:
        self._pages: dict[tuple[Source, int], list[tuple[Span, T]]] = defaultdict(list)

    def add(self, source: Source, span: Span, value: T) -> None:
        for page in range(span.start // _PAGE, span.end // _PAGE + 1):
            self._pages[source, page].append((span, value))

    def at(self, source: Source, offset: int) -> Iterator[T]:
        """In the order in which they were added."""
        return (value for span, value in self._pages.get((source, offset // _PAGE), ()) if span.holds(offset))

    def within(self, source: Source, outer: Span) -> Iterator[T]:
        """One that spans two pages comes twice."""
        pages = (
            self._pages.get((source, page), ())
            for page in range(outer.start // _PAGE, outer.end // _PAGE + 1)
        )
        return (value for page in pages for span, value in page if outer.covers(span))

    def touching(self, source: Source, span: Span) -> list[T]:
        """Those that share text with a span, and the empty ones in it."""
        pages = range(span.start // _PAGE, span.end // _PAGE + 1)
        near = (pair for page in pages for pair in self._pages.get((source, page), ()))
        found = (it for its, it in near if span.holds(its.start) or its.holds(span.start))
        return list(dict.fromkeys(found))


def is_named(source: Source, word: str, within: Span) -> bool:
    return next(offsets_of(source, word, within), None) is not None


def places_of(program: Program, source: Source, word: str) -> Iterator[Place]:
    """Where a word stands in all files that share a unit with this one."""
    for other in program.companions(source.path):
        yield from (Place(other, offset) for offset in offsets_of(other, word))

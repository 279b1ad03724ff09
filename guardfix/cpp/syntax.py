"""Code without its directives, with its brackets paired.

Guards go around text as it is written, in every branch and whether or not its headers are at hand. So the
shape of the code is read from brackets and keywords, and only questions of meaning go to libclang.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardfix.cpp.brackets import Pairs
from guardfix.cpp.text import WORD_CHARACTERS, Branch, Source

BLANK = " \t\r\n\f\v"
_NO_PAIRS = Pairs("", 0, 0)
_NOT_BLANK = re.compile(r"[^ \t\r\n\f\v]")
_WORD = re.compile(r"[\w$]*", re.A)


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Syntax:
    def __init__(
        self,
        code: str,
        start: int,
        end: int,
        is_macro: bool = True,
        paired: bool = True,
        source: Source | None = None,
    ) -> None:
        """Without `paired` it only serves to look at neighbouring words, and costs nothing."""
        self.code, self.start, self.end, self.is_macro = code, start, end, is_macro
        self.pairs = Pairs(code, start, end) if paired else _NO_PAIRS
        self.balanced = paired and self.pairs.are_balanced
        self.source = source
        self.root: object = None  # Its tree, which the reader keeps here.

    def closing(self, opener: int) -> int:
        return self.pairs.get(opener, self.end - 1)

    def enclosing(self, offset: int) -> Iterator[int]:
        """The brackets that are open at an offset, innermost first."""
        return self.pairs.around(offset)

    def after(self, offset: int) -> int:
        """The first code at or after an offset."""
        match = _NOT_BLANK.search(self.code, offset, self.end)
        return match.start() if match else self.end

    def before(self, offset: int) -> int:
        """Where the code before an offset ends."""
        code = self.code
        while offset > self.start and code[offset - 1] in BLANK:
            offset -= 1
        return offset

    def follows(self, offset: int, text: str | tuple[str, ...]) -> bool:
        return self.code.startswith(text, self.after(offset), self.end)

    def precedes(self, offset: int, text: str | tuple[str, ...]) -> bool:
        return self.code.endswith(text, self.start, self.before(offset))

    def word_after(self, offset: int) -> Span:
        match = _WORD.match(self.code, start := self.after(offset), self.end)
        return Span(start, match.end() if match else start)

    def word_before(self, offset: int) -> Span:
        start = end = self.before(offset)
        while start > self.start and self.code[start - 1] in WORD_CHARACTERS:
            start -= 1
        return Span(start, end)

    def text(self, span: tuple[int, int]) -> str:
        return self.code[span[0] : span[1]]

    def trimmed(self, start: int, end: int) -> Span:
        start = min(self.after(start), end)
        return Span(start, max(start, self.before(end)))


def flat_syntax(source: Source) -> Syntax:
    """The whole file, for looking at neighbouring words only. It costs nothing."""
    return source.derived(_flat)


def _flat(source: Source) -> Syntax:
    return Syntax(source.code, 0, len(source.code), paired=False, source=source)


def file_syntax(source: Source, hidden: frozenset[int]) -> Syntax:
    gaps = [(d.start, d.end) for d in source.directives]
    branches = (source.branches[index] for index in hidden)
    gaps += [(branch.start, branch.end) for branch in branches if branch.start < branch.end]
    pieces: list[str] = []
    offset = 0
    for start, end in sorted(gaps):
        if end > offset:
            start = max(start, offset)
            pieces += (source.code[offset:start], " " * (end - start - 1), "\n")
            offset = end if end > start else start + 1
    code = "".join((*pieces, source.code[offset:]))
    return Syntax(code, 0, len(code), is_macro=False, source=source)


def hidden_branches(source: Source, dead: frozenset[int], wanted: Branch) -> frozenset[int]:
    """The branches to leave out: the dead ones, and all but one of a group whose brackets do not balance."""
    kept = {branch.index for branch in wanted.chain()}
    hidden = set(dead - kept)
    for group in source.uneven_groups:
        indices = [branch.index for branch in group]
        shown = kept.intersection(indices) or [index for index in indices if index not in hidden][:1]
        hidden.update(index for index in indices if index not in shown)
    return frozenset(hidden)

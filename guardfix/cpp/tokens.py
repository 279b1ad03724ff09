"""The tokens of C++, read from code whose comments and literals are blanked."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from guardfix.cpp.hidden import HIDDEN
from guardfix.cpp.syntax import Span, Syntax

# `>` always stands alone, since only the grammar knows whether `>>` closes two templates.
# The commonest come first. Taking the blanks along is much faster than trying each alternative at each.
_ALTERNATIVES = r"""[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+(?!["']) | [][(){};,>]
    | (?:u8|[uUL])?R?"[ ]*"\w* | (?:u8|[uUL])?'[ ]+' | [A-Za-z_$\x80-\xff][\w$\x80-\xff]*
    | \.?\d(?:[eEpP][-+]|[\w.'])* | <<< | \.\.\. | ->\*? | :: | \+\+ | -- | <<=? | <=> | && | \|\| | \#\#
    | \.\* | [-+*/%&|^<=!]= | \S"""
_TOKEN = re.compile(rf"\s*+({_ALTERNATIVES}|\Z)", re.A | re.X)
_SPLIT = re.compile(rf"(\s*+)({_ALTERNATIVES}|\Z)", re.A | re.X).split
_SIZED_INTEGER = re.compile(r"(?:std::)?(?:size|u?int\d+)_t")
_NEAR = 40  # Tokens. A longer search uses an index.
OPENERS = frozenset("([{")
TYPE_WORDS = frozenset(
    """auto bool char char8_t char16_t char32_t double float int long short signed unsigned void wchar_t
    _Bool __int128""".split()
)
CLASS_WORDS = frozenset(("class", "enum", "struct", "union"))
SPECIFIERS = frozenset(
    """const consteval constexpr constinit explicit extern friend inline mutable register restrict static
    template thread_local typedef typename virtual volatile _Noreturn _Thread_local __constant__ __device__
    __extension__ __forceinline __forceinline__ __global__ __grid_constant__ __host__ __inline __inline__
    __managed__ __noinline__ __restrict __restrict__ __shared__ __volatile__""".split()
)
STATEMENT_WORDS = frozenset(
    """break case catch co_return continue default do else for goto if namespace return switch try using
    while""".split()
)
UNEVALUATED_WORDS = frozenset(
    """alignof decltype noexcept requires sizeof typeid typeof _Alignof __alignof__ __decltype __typeof
    __typeof__""".split()
)
TYPE_OF_WORDS = frozenset(("decltype", "typeof", "__decltype", "__typeof", "__typeof__"))
VALUE_WORDS = frozenset(("false", "nullptr", "this", "true"))
KEYWORDS = (
    TYPE_WORDS
    | CLASS_WORDS
    | SPECIFIERS
    | STATEMENT_WORDS
    | UNEVALUATED_WORDS
    | VALUE_WORDS
    | {"and", "delete", "new", "not", "operator", "or", "static_assert", "throw"}
)


def _matches(code: str, start: int, end: int | None) -> Iterator[re.Match[str]]:
    return (match for match in _TOKEN.finditer(code, start, len(code) if end is None else end) if match[1])


def spans_of_tokens(code: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    return (Span(*match.span(1)) for match in _matches(code, start, end))


def tokens_in(code: str, start: int = 0, end: int | None = None) -> list[str]:
    return list(filter(None, _TOKEN.findall(code, start, len(code) if end is None else end)))


def free_names(code: str, start: int = 0, end: int | None = None) -> Iterator[tuple[str, int]]:
    """The identifiers that follow no `.` or `->`, each with its offset."""
    previous = ""
    for match in _matches(code, start, end):
        if previous not in (".", "->") and is_identifier(match[1]):
            yield match[1], match.start(1)
        previous = match[1]


def names_in_text(text: str) -> set[str]:
    """The free names of text that still has its comments and literals."""
    return {name for name, _ in free_names(HIDDEN.sub(" ", text))}


def is_number_type(words: str) -> bool:
    is_built_in = TYPE_WORDS.issuperset(words.split()) and words not in ("", "auto", "void")
    return is_built_in or bool(_SIZED_INTEGER.fullmatch(words))


@cache
def is_word(token: str) -> bool:
    """An identifier or a keyword."""
    is_quoted = '"' in token or "'" in token
    return (token[:1].isalpha() or token[:1] in ("_", "$") or token > "\x7f") and not is_quoted


@cache
def is_identifier(token: str) -> bool:
    return token not in KEYWORDS and is_word(token)


@cache
def is_literal(token: str) -> bool:
    return token.lstrip(".")[:1].isdigit() or '"' in token or "'" in token


class Row:
    """The tokens between two brackets. An inner pair, with all that it holds, is one token: its opener.

    Empty tokens follow the last, so that looking ahead needs no test.
    """

    __slots__ = ("_inner", "_places", "count", "ends", "starts", "syntax", "texts")

    def __init__(self, syntax: Syntax, start: int, end: int) -> None:
        self.syntax = syntax
        self._places: dict[str, list[int]] = {}
        self._inner: tuple[int, Row] | None = None
        code, pairs = syntax.code, syntax.pairs.outermost(start, end)
        pieces, after = [], start
        for opener, closed in pairs:
            pieces.append(code[after : opener + 1])
            after = closed
        pieces.append(code[after:end])
        parts = _SPLIT("".join(pieces))
        texts = self.texts = parts[2::3]
        lengths, index = list(map(len, parts)), -1
        for opener, closed in pairs:
            index = texts.index(code[opener], index + 1)
            lengths[3 * index + 2] = closed - opener
        offsets = list(accumulate(lengths, initial=start))
        self.count = texts.index("")
        self.starts, self.ends = offsets[2::3], offsets[3::3]
        texts += ("", "")
        self.starts += (end, end)
        self.ends += (end, end)

    def span(self, first: int, limit: int) -> tuple[int, int]:
        """Without tokens, it lies where the token before ends."""
        if limit > first:
            return self.starts[first], self.ends[limit - 1]
        offset = self.ends[min(limit, self.count) - 1] if limit and self.count else self.starts[0]
        return offset, offset

    def inside(self, index: int) -> "Row":
        """The last is kept: the grammar looks into a bracket several times to tell what it is."""
        if not self._inner or self._inner[0] != index:
            start, end = self.starts[index], self.ends[index]
            is_closed = self.syntax.balanced or self.syntax.pairs.get(start, -1) >= 0
            self._inner = index, Row(self.syntax, start + 1, end - is_closed)
        return self._inner[1]

    def find(self, text: str, first: int, limit: int) -> int:
        """The index of the next such token, or else the limit."""
        if text in (near := self.texts[first : first + _NEAR]):
            return min(first + near.index(text), limit)
        if first + _NEAR >= limit:
            return limit
        if text not in self._places:
            self._places[text] = [index for index, each in enumerate(self.texts) if each == text]
        places = self._places[text]
        return min(places[later], limit) if (later := bisect_left(places, first)) < len(places) else limit

    def touches_next(self, index: int) -> bool:
        return self.ends[index] == self.starts[index + 1]

    def line_ends_before(self, index: int) -> int:
        return self.syntax.code.count("\n", self.ends[index - 1], self.starts[index])

    def is_attribute(self, index: int) -> bool:
        """`[[...]]`"""
        return self.texts[index] == "[" and self.syntax.code.startswith("[[", self.starts[index])

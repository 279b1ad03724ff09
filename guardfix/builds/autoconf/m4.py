"""Turns configure.ac into the shell script that it stands for, as far as flags depend on it.

The project's own macros are expanded. Autoconf's are replaced by what they do to variables.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from guardfix.builds.scripts.values import NOWHERE, TooLong, origins_of, part, traced, written_at
from guardfix.builds.shell.source import Segment
from guardfix.cpp.text import Unreadable

LONGEST_EXPANSION = 1 << 21
_TOKEN = re.compile(r"\[|(?<![\w$])(?:dnl\b[^\n]*|[A-Za-z_]\w*)|(?<![$\w{])#[^\n]*")
_BUILT_IN = re.compile(r"_?(?:A[CSMHXU]|LT|PKG|m4)_\w+|ifelse|ifdef|define|s?include|esyscmd")
_DEFINITION = re.compile(r"(?m)^[ \t]*(?:AC_DEFUN(?:_ONCE)?|m4_define|m4_defun)\(\[?(\w+)")
_PUNCTUATION = re.compile(r"[][(),]|(?<![$\w{])#[^\n]*|\bdnl\b[^\n]*")
_UNDECIDED = "undecided"  # A command whose status is not known.
# The arguments that are shell code, for macros that run one of them.
_BRANCHES = {
    **dict.fromkeys(
        ("AC_ARG_WITH", "AC_ARG_ENABLE", "AC_CHECK_LIB", "AC_SEARCH_LIBS", "AC_TRY_COMPILE"), (2, 3)
    ),
    **dict.fromkeys(("AC_TRY_LINK", "PKG_CHECK_MODULES", "AC_CACHE_CHECK"), (2, 3)),
    **dict.fromkeys(("AC_COMPILE_IFELSE", "AC_LINK_IFELSE", "AC_RUN_IFELSE", "AC_PREPROC_IFELSE"), (1, 2)),
    **dict.fromkeys(("AC_CHECK_HEADER", "AC_CHECK_HEADERS", "AC_CHECK_FILE", "AC_CHECK_DECL"), (1, 2)),
    **dict.fromkeys(("AC_CHECK_DECLS", "AC_CHECK_FUNC", "AC_CHECK_FUNCS", "AC_CACHE_VAL"), (1, 2)),
}


class Expansion:
    """The origin of a character counts through all the files, one after the other."""

    def __init__(self, files: Mapping[str, str], main: str) -> None:
        self.substituted: dict[str, None] = {}  # The variables that reach the Makefiles.
        self._bases: list[tuple[int, str]] = []
        self._definitions: dict[str, tuple[str, int, int]] = {}
        self._expanding: list[str] = []
        self._required: set[str] = set()
        self._size = base = 0
        for path, text in files.items():
            self._bases.append((base, path))
            self._definitions |= {
                it[1]: (text, base, text.index("(", it.start())) for it in _DEFINITION.finditer(text)
            }
            if path == main:
                source = written_at(text, base)
            base += len(text) + 1
        self.text, self.segments = self._flattened(list(self._expand(source)))

    def _flattened(self, pieces: list[str]) -> tuple[str, list[Segment]]:
        segments, start = [], 0
        origins = (origin for piece in pieces for origin in origins_of(piece))
        for _, run in groupby(enumerate(origins), lambda it: it[1] - it[0] if it[1] != NOWHERE else None):
            start, origin = next(run)
            base, path = max((each for each in self._bases if each[0] <= origin), default=(0, ""))
            segments.append(Segment(start, path, origin - base))
        return "".join(pieces), segments

    def _expand(self, text: str) -> Iterator[str]:
        self._size += len(text)
        if self._size > LONGEST_EXPANSION:
            raise TooLong
        position = done = 0
        while match := _TOKEN.search(text, position):
            name, position = match[0], match.end()
            is_call = name in self._definitions or _BUILT_IN.fullmatch(name)
            if not (
                is_call
                or name == "["
                or re.match(r"dnl\b", name)
                or (name.isupper() and text[position : position + 1] == "(")
            ):
                continue
            yield part(text, done, match.start())
            if name == "[":
                position = _closing(text, match.start())
                yield part(text, match.end(), position - 1)
            elif re.match(r"dnl\b", name):
                position += match.start() != done  # Autoconf's own macros end their line.
            else:
                arguments, position = (
                    _arguments(text, position) if text[position : position + 1] == "(" else ([], position)
                )
                yield from self._call(name, [*arguments, *[""] * 9], len(arguments))
            done = position
        yield part(text, done)

    def _call(self, name: str, given: list[str], count: int) -> Iterator[str]:
        first = given[0].strip()
        if name == "AC_REQUIRE" and first not in self._required:
            self._required.add(first)
            yield from self._call(first, [""] * 9, 0)
        elif name in self._definitions and name not in self._expanding:
            text, base, start = self._definitions[name]
            end = _arguments(text, start)[1]
            body = [*_arguments(written_at(text[start:end], base + start), 0)[0], ""][1]
            self._expanding.append(name)
            yield from self._expand(_filled(body, given))
            self._expanding.pop()
        elif name == "AS_IF":
            for index in range(0, max(count, 2) - 1, 2):
                yield from self._block(given[index], "elif " if index else "if ", "\nthen :\n")
                yield from self._block(given[index + 1])
            yield from self._block(given[count - 1] if count % 2 and count > 1 else "", "else :\n", "\nfi")
        elif name == "AS_CASE":
            yield from self._block(first, "case ", " in\n")
            for index in range(1, count, 2):
                is_default = index + 1 == count
                yield from self._block("*" if is_default else given[index], "", ") :\n")
                yield from self._block(given[index + (not is_default)], "", "\n;;\n")
            yield "esac"
        elif name in _BRANCHES:
            yield from self._block(given[_BRANCHES[name][0]], f"if {_UNDECIDED}\nthen :\n")
            yield from self._block(given[_BRANCHES[name][1]], "else :\n", "\nfi")
        elif name in ("AC_SUBST", "AC_ARG_VAR") and first.isidentifier():
            self.substituted[first] = None
            yield from (
                self._block(given[1], f"{first}=", "") if name == "AC_SUBST" and given[1].strip() else [":"]
            )
        elif re.fullmatch(r"AC_(?:PATH|CHECK)_(?:PROGS?|TOOL)", name) and first.isidentifier():
            yield f"{first}=`which {[*given[1].split(), 'nothing'][0]}`"
        else:
            yield "exit" if name in ("AC_MSG_ERROR", "AC_MSG_FAILURE") else _UNDECIDED

    def _block(self, text: str, before: str = "", after: str = "\n") -> Iterator[str]:
        yield before
        yield from self._expand(part(text, 0, len(text.rstrip())))
        yield after


def _closing(text: str, start: int) -> int:
    """The end of the quotation that starts there."""
    depth = 0
    for bracket in re.compile(r"[][]").finditer(text, start):
        if not (depth := depth + (1 if bracket[0] == "[" else -1)):
            return bracket.end()
    raise Unreadable("a quotation of its m4 code is never closed")


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """Those of the call whose parenthesis is there, without their outer quotes, and its end."""
    arguments, pieces = list[str](), list[str]()
    depth, position, done = 0, start, start + 1
    while match := _PUNCTUATION.search(text, position):
        sign, position = match[0], match.end()
        depth += (sign == "(") - (sign == ")")
        if sign == "[":
            position = _closing(text, match.start())
            pieces += part(text, done, match.start()), part(text, match.end(), position - 1)
            done = position
        elif sign.startswith("dnl") or not depth or (sign == "," and depth == 1):
            pieces.append(part(text, done, match.start()))
            done = position
            if len(sign) == 1:
                whole = _together(pieces)
                arguments.append(part(whole, len(whole) - len(whole.lstrip())))
                pieces = []
            if not depth:
                return arguments, position
    raise Unreadable("a macro call of its m4 code is never closed")


def _filled(body: str, given: Sequence[str]) -> str:
    pieces, done = list[str](), 0
    for match in re.finditer(r"\$([1-9])", body):
        pieces += part(body, done, match.start()), given[int(match[1]) - 1]
        done = match.end()
    return _together([*pieces, part(body, done)])


def _together(pieces: Sequence[str]) -> str:
    return traced("".join(pieces), (origin for piece in pieces for origin in origins_of(piece)))

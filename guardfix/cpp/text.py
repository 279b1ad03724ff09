"""A source file as the preprocessor first sees it: comments, literals, directives and branches.

Text is decoded as Latin-1, so that an offset is a byte offset whatever the file's real encoding.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from guardfix.cpp.hidden import HIDDEN, without_halves

BOM = "\xef\xbb\xbf"
DEEPEST_NESTING = 200
OPENERS = ("if", "ifdef", "ifndef")
ALTERNATIVES = ("elif", "elifdef", "elifndef", "else")
WORD_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")

BLANK_STRING = re.compile(r'" *"')  # A string literal, as it stands in `Source.code`.
_DIRECTIVE = re.compile(r"#[ \t]*+(\w*)([^\n]*)\n?", re.A)
_CONFLICT = re.compile(r"\n(?:<{7}|={7}(?=\r?\n))")
_DEFINE = re.compile(r"\s*([\w$]+)(?:\(([^)]*)\))?", re.A)
_HEADER = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_NOT_DEFINED = re.compile(r"\s*!\s*defined\s*\(?\s*(\w+)\s*\)?\s*", re.A)

T = TypeVar("T")


class Unreadable(Exception):
    """A file cannot be analysed; the message says why."""


class Branch:
    """The lines from one conditional directive to the next of its group, or a whole file."""

    __slots__ = ("depth", "end", "group", "index", "opener", "parent", "start")

    def __init__(self, index: int, parent: "Branch | None", opener: "Directive | None", end: int) -> None:
        self.index, self.parent, self.opener, self.end = index, parent, opener, end
        self.start: int = opener.end if opener else 0
        self.depth: int = parent.depth + 1 if parent else 0
        self.group: list[Branch] = [self]

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def chain(self) -> Iterator["Branch"]:
        """This branch and those around it, innermost first."""
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.parent


class Directive(NamedTuple):
    start: int  # Of its first line.
    end: int  # After its line end.
    kind: str
    rest: str  # The code after the keyword.
    rest_start: int


class MacroText(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: str
    body_start: int


class Include(NamedTuple):
    name: str
    quoted: bool


def _line(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def _blank(match: re.Match[str]) -> str:
    found = match[0]
    if (mark := found[0]) not in "\"'":
        if found[:2] == "/*" and not found.endswith("*/", 2):
            raise Unreadable(f"the comment on line {_line(match)} is never closed")
        return " " * len(found)
    if match.lastgroup and not found.endswith(f'){match["tag"]}"'):
        raise Unreadable(f"the raw string on line {_line(match)} is never closed")
    return mark.ljust(len(found) - 1) + mark if len(found) > 1 else found


def _conflict_marker(code: str, first: int) -> int:
    """Where the first one ends, or 0. Seven `>` can close templates, and a row of `=` can underline."""
    if code.startswith("<<<<<<<", first):
        return first + 7
    found = _CONFLICT.search(code) if "<<<<<<<" in code or ">>>>>>>" in code else None
    return found.end() if found and ("<" in found[0] or code.find("\n>>>>>>>", found.end()) > 0) else 0


def parse_define(rest: str, rest_start: int = 0) -> MacroText | None:
    if not (match := _DEFINE.match(rest)):
        return None
    parameters = None if match[2] is None else tuple(filter(None, "".join(match[2].split()).split(",")))
    return MacroText(match[1], parameters, rest[match.end() :], rest_start + match.end())


def occurrences(code: str, word: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Where `word` stands as a whole identifier."""
    while word and (found := code.find(word, start, end)) >= 0:
        start = found + len(word)
        if code[found - 1 : found] not in WORD_CHARACTERS and code[start : start + 1] not in WORD_CHARACTERS:
            yield found


class Source:
    """`code` is `text` with comments, line splices and the insides of literals blanked.

    A line end survives in `code` only where a directive could follow it.
    """

    def __init__(self, path: str, data: bytes) -> None:
        if b"\0" in data:
            wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            raise Unreadable(
                "it is UTF-16; save it as UTF-8" if wide else "it holds NUL bytes, so it is not text"
            )
        if b"\r" in data and data.count(b"\r") > 2 * data.count(b"\n"):
            raise Unreadable("its lines end in a bare CR; save it with LF or CRLF")
        self.path = path
        self.text = data.decode("latin-1")
        self.first = len(BOM) if self.text.startswith(BOM) else 0
        # In `doubts`, what is code depends on the encoding that the compiler assumes.
        plain, self.doubts = without_halves(" " * self.first + self.text[self.first :])
        self.code = HIDDEN.sub(_blank, plain)
        if marker := _conflict_marker(self.code, self.first):
            raise Unreadable(f"it has an unresolved merge conflict on line {self.line_of(marker - 1)}")
        line_start, make = self.line_start, tuple.__new__  # Twice as quick as Directive(...).
        self.directives = [
            make(Directive, (line_start(match.start()), match.end(), match[1], match[2], match.start(2)))
            for match in _DIRECTIVE.finditer(self.code)
        ]
        self._directive_starts = [each[0] for each in self.directives]
        self.branches = [Branch(0, None, None, len(data) + 1)]
        self._switches = [0]
        self._current = [self.branches[0]]
        self._derived: dict[object, Any] = {}
        self._nest()

    def derived(self, make: "Callable[[Source], T]") -> T:
        """What a function makes of this file alone. It is made once, and lives as long as the file."""
        found: T | None = self._derived.get(make)
        if found is None:
            found = self._derived[make] = make(self)
        return found

    def _nest(self) -> None:
        branch = self.branches[0]
        for directive in self.directives:
            kind = directive.kind
            if kind in OPENERS:
                branch = self._open(branch, directive)
            elif kind == "endif" or kind in ALTERNATIVES:
                if branch.parent is None:
                    raise Unreadable(f"the #{kind} on line {self.line_of(directive.start)} has no #if")
                branch.end = directive.start
                group, branch = branch.group, branch.parent
                self._switches.append(directive.start)
                self._current.append(branch)
                if kind != "endif":
                    branch = self._open(branch, directive)
                    group.append(branch)
                    branch.group = group
        if branch.opener:
            raise Unreadable(
                f"the #{branch.opener.kind} on line {self.line_of(branch.opener.start)} has no #endif"
            )

    def _open(self, parent: Branch, opener: Directive) -> Branch:
        if parent.depth == DEEPEST_NESTING:
            raise Unreadable(f"its conditionals nest more than {DEEPEST_NESTING} deep")
        branch = Branch(len(self.branches), parent, opener, len(self.text))
        self.branches.append(branch)
        self._switches.append(opener.end)
        self._current.append(branch)
        return branch

    def branch_at(self, offset: int) -> Branch:
        return self._current[bisect_right(self._switches, offset) - 1]

    def directive_at(self, offset: int) -> Directive | None:
        index = bisect_right(self._directive_starts, offset)
        return self.directives[index - 1] if index and offset < self.directives[index - 1].end else None

    def directives_in(self, start: int, end: int) -> list[Directive]:
        starts = self._directive_starts
        return self.directives[bisect_left(starts, start) : bisect_left(starts, end)]

    def group_span(self, branch: Branch) -> tuple[int, int]:
        """From the group's #if to the end of its #endif."""
        opener = branch.group[0].opener
        return (opener.start, self.line_end(branch.group[-1].end)) if opener else (self.first, len(self.text))

    def branch_ended_by(self, directive: Directive) -> Branch:
        return self._current[bisect_right(self._switches, directive.start) - 2]

    def line_start(self, offset: int) -> int:
        return self.code.rfind("\n", 0, offset) + 1 or self.first

    def line_end(self, offset: int) -> int:
        return self.code.find("\n", offset) + 1 or len(self.code)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def place(self, offset: int) -> tuple[int, int, str]:
        """The line, the column in bytes, and the line's text."""
        line = self.line_of(offset)
        start = max(self._line_starts[line - 1], self.first)
        end = min(self._line_starts[line] - 1, start + 2000)
        return line, offset - start + 1, readable(self.text[start:end]).rstrip("\r")

    def include(self, directive: Directive) -> Include | None:
        """None where a macro names the header."""
        start = directive.rest_start + len(directive.rest) - len(directive.rest.lstrip())
        match = _HEADER.match(self.text, start)
        return Include((match[1] or match[2]).replace("\\", "/"), bool(match[1])) if match else None

    @cached_property
    def includes(self) -> dict[Directive, Include | None]:
        return {d: self.include(d) for d in self.directives if d.kind in ("include", "include_next")}

    @cached_property
    def defines(self) -> dict[Directive, MacroText]:
        parsed = ((d, parse_define(d.rest, d.rest_start)) for d in self.directives if d.kind == "define")
        return {directive: macro for directive, macro in parsed if macro}

    @cached_property
    def defines_by_name(self) -> dict[str, list[tuple[Directive, MacroText]]]:
        named: dict[str, list[tuple[Directive, MacroText]]] = {}
        for directive, macro in self.defines.items():
            named.setdefault(macro.name, []).append((directive, macro))
        return named

    @cached_property
    def uneven_groups(self) -> list[list[Branch]]:
        """Groups of several branches, of which one opens or closes a bracket that it does not pair."""
        code = self.code

        def is_uneven(branch: Branch) -> bool:
            span = branch.start, branch.end
            return any(code.count(left, *span) != code.count(right, *span) for left, right in ("()", "{}"))

        groups = (
            branch.group for branch in self.branches if len(branch.group) > 1 and branch is branch.group[0]
        )
        return [group for group in groups if any(map(is_uneven, group))]

    @cached_property
    def has_pragma_once(self) -> bool:
        return any(d.kind == "pragma" and d.rest.strip() == "once" for d in self.directives)

    @cached_property
    def once_key(self) -> str | None:
        """What stops a second inclusion. Copies of a header share their guard's name."""
        if (guard := self.include_guard) and guard.opener:
            return f"#once {guard.opener.rest.strip()}"
        return f"#once {self.path}" if self.has_pragma_once else None

    @cached_property
    def include_guard(self) -> Branch | None:
        """The branch of an `#ifndef X`, `#define X` pair that holds all the file's code."""
        branch = next((each for each in reversed(self.branches) if each.depth == 1), None)
        if not branch or not branch.opener or self._guard_of(branch, "1") is None:
            return None
        # After other conditionals, a pair with no code in it is the last of several defaults.
        if branch.index > 1 and not self.has_code(branch.start, branch.end):
            return None
        is_all = not self.code[self.line_end(branch.end) :].strip() and not self.has_code(
            0, branch.opener.start
        )
        return branch if is_all else None

    @cached_property
    def guards(self) -> dict[Branch, str]:
        """Each `#ifndef X`, `#define X` pair with code in it, wherever it stands, and the file's own."""
        found = ((each, self._guard_of(each, "1" * (each is self.include_guard))) for each in self.branches)
        return {
            branch: name
            for branch, name in found
            if name and (branch is self.include_guard or self.has_code(branch.start, branch.end))
        }

    def _guard_of(self, branch: Branch, value: str) -> str | None:
        """X, if the branch opens with `#ifndef X` and `#define X`, with no value or this one."""
        if not (opener := branch.opener) or len(branch.group) > 1:
            return None
        tested = _NOT_DEFINED.fullmatch(opener.rest) if opener.kind == "if" else None
        if not (name := tested[1] if tested else opener.rest.strip() if opener.kind == "ifndef" else None):
            return None
        first = self.directives[bisect_right(self.directives, (opener.end,))]
        return name if first.kind == "define" and first.rest.split() in ([name], [name, value]) else None

    def has_code(self, start: int, end: int) -> bool:
        """Whether anything but directives and comments stands between two offsets."""
        for directive in self.directives_in(start, end):
            if self.code[start : directive.start].strip():
                return True
            start = directive.end
        return bool(self.code[start:end].strip())

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


def readable(text: str) -> str:
    """Source text as the UTF-8 that it usually is. Other bytes survive as surrogates."""
    return text.encode("latin-1").decode(errors="surrogateescape")

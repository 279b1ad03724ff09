"""How a file indents its code and writes its directives, so that inserted text looks like its own."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Branch, Directive, Source
from guardfix.model import Edit

_INDENT = re.compile(r"[ \t]*")
_CODE_LINE = re.compile(r"^([ \t]*)[^\s#].*?(\{?)[ \t\r]*$", re.M)
_UNUSED_MACRO = re.compile(r"^[ \t]*(\w*UNUSED\w*)\(\w+\);", re.M)
_LEVELS = re.compile(r"^(?:    )+")
_COMMENT = re.compile(r" +/[/*]")
_FALL_THROUGH = re.compile(
    r"(?i)/\*[^\n]*?falls?[ -]*thr(?:ough|u)[^\n]*?\*/|//[^\r\n]*falls?[ -]*thr[^\r\n\\]*"
)
_LONGEST_COMMENT = 64
_SAMPLE_BYTES = 20_000
_SAMPLE_BRANCHES = 200

T = TypeVar("T")


class _Layout(NamedTuple):
    """Directives follow the code's indentation, or nest with blanks before or after their `#`."""

    follows_code: bool = False
    step: str = ""
    after_hash: bool = False


_FLUSH = _Layout()


class Style:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def newline(self) -> str:
        text = self._source.text
        return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"

    @cached_property
    def unit(self) -> str:
        """One level of indentation."""
        lines = _CODE_LINE.findall(self._source.code, 0, _SAMPLE_BYTES)
        steps = (
            inner[len(outer) :]
            for (outer, brace), (inner, _) in pairwise(lines)
            if brace and inner.startswith(outer) and inner != outer
        )
        return _commonest(steps, "    ")

    @cached_property
    def unused_macro(self) -> str | None:
        """The macro with which the file marks a variable as unused."""
        code = self._source.code
        match = _UNUSED_MACRO.search(code) if "UNUSED" in code else None
        return match[1] if match else None

    def indent_at(self, offset: int) -> str:
        text = self._source.text
        match = _INDENT.match(text, text.rfind("\n", 0, offset) + 1 or self._source.first)
        return match[0] if match else ""

    def directive(self, line: str, offset: int) -> str:
        """A directive, indented to stand before or after the line at an offset."""
        if self._layout.follows_code:
            return self.indent_at(offset) + line + self.newline
        blanks = self._layout.step * self._depth(self._source.branch_at(offset))
        return (
            line.replace("#", f"#{blanks}", 1) if self._layout.after_hash else blanks + line
        ) + self.newline

    def endif_comment(self, condition: str) -> str:
        opener = self._endif_comment if len(condition) <= _LONGEST_COMMENT else ""
        return opener and f"{opener} {condition}{' */' if opener.endswith('*') else ''}"

    def block(self, text: str) -> str:
        """A template's text, with its levels of four spaces and its line ends as the file has them."""
        lines = text.strip("\n").split("\n")
        return "".join(_LEVELS.sub(self._reindented, line) + self.newline for line in lines)

    def follows_text(self, offset: int) -> bool:
        """Whether the line before an offset has text."""
        return bool(self._source.text[self._source.line_start(max(offset - 1, 0)) : offset].strip())

    def precedes_text(self, offset: int) -> bool:
        return bool(self._source.text[offset : self._source.line_end(offset)].strip())

    def for_new_file(self) -> "Style":
        """The same indentation and line ends, for a file that has nothing yet."""
        blank = Style(Source("", b""))
        blank.newline, blank.unit = self.newline, self.unit
        return blank

    def _reindented(self, levels: re.Match[str]) -> str:
        return self.unit * (len(levels[0]) // 4)

    def _depth(self, branch: Branch) -> int:
        """An include guard does not count."""
        guard = self._source.include_guard
        return branch.depth - 1 if guard and guard in branch.chain() else branch.depth

    @cached_property
    def _layout(self) -> _Layout:
        firsts = (branch for branch in self._source.branches[:_SAMPLE_BRANCHES] if branch is branch.group[0])
        return _commonest(filter(None, map(self._layout_shown, firsts)), _FLUSH)

    def _layout_shown(self, branch: Branch) -> _Layout | None:
        """None where the directive would stand at the margin in any layout."""
        if not branch.parent or not branch.opener:
            return None
        before, after = _blanks(self._source, branch.opener)
        depth, code = self._depth(branch.parent), self.indent_at(branch.start)
        if before and (not depth or before == code):
            return _Layout(follows_code=True)
        if depth:
            blanks = before or after
            return _Layout(step=blanks[: max(len(blanks) // depth, 1)], after_hash=bool(after))
        return _FLUSH if code and not self._source.directive_at(branch.start) else None

    @cached_property
    def _endif_comment(self) -> str:
        """How most #endifs open a comment, with the blanks before it. Empty if they have none."""
        source = self._source
        guard_end = source.include_guard.end if source.include_guard else None
        endifs = (each for each in source.directives if each.kind == "endif" and each.start != guard_end)
        comments = (_COMMENT.match(source.text, endif.rest_start, endif.end) for endif in endifs)
        return _commonest((comment[0] if comment else "" for comment in comments), "")


def style_of(source: Source) -> Style:
    return source.derived(Style)


def fall_through_comment(source: Source, start: int, end: int) -> Span | None:
    """Among the comments between two offsets."""
    comment = _FALL_THROUGH.search(source.text, start, end)
    return Span(*comment.span()) if comment else None


def as_source_text(text: str) -> str:
    """A template's text as a `Source` would hold it: one character for each byte of its UTF-8."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def insertion(path: str, offset: int, order: int, source_text: str) -> Edit:
    return Edit(path, offset, offset, order, source_text.encode("latin-1"))


def _commonest(votes: Iterable[T], default: T) -> T:
    return next((value for value, _ in Counter(votes).most_common(1)), default)


def _blanks(source: Source, directive: Directive) -> tuple[str, str]:
    """Those before and after its `#`."""
    lead = source.text[directive.start : directive.rest_start - len(directive.kind)]
    before, _, after = lead.partition("#")
    return before if before.isspace() else "", after if after.isspace() else ""

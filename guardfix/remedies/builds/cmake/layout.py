"""Guards in the style of a CMake file."""

import re
from collections.abc import Callable, Sequence

from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.model import Edit
from guardfix.remedies.builds import build_text

_COMMAND = re.compile(r"(?m)^([ \t]*)(\w+)\(")
_BLOCK_WORDS = ("if", "elseif", "else", "endif", "foreach", "endforeach")


class CMakeLayout:
    """Texts that it takes and gives have LF line ends, and start in the first column."""

    def __init__(self, path: str, data: bytes, statements: Sequence[CMakeStatement]) -> None:
        self.path, self.text = path, data.decode("latin-1")
        self._newline = "\r\n" if "\r\n" in self.text else "\n"
        blocks = [each for each in statements if each.name == "if" and each.body]
        model = (blocks or statements)[0].text
        self._is_upper, self._gap = model[0].isupper(), " " * (model.partition("(")[0].endswith(" "))
        steps = (self.indent(each.body[0].start).removeprefix(self.indent(each.start)) for each in blocks)
        self.step = next(filter(None, steps), "  ")

    def indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def line_end(self, offset: int) -> int:
        """Past a comment that follows a statement."""
        return offset + len(re.match(r"(?:[ \t]*#(?!\[)[^\r\n]*)?", self.text[offset : offset + 2000])[0])  # type: ignore[index]

    def own(self, template: str, **values: object) -> str:
        def styled(match: re.Match[str]) -> str:
            name = match[2].upper() if self._is_upper else match[2]
            return f"{match[1]}{name}{self._gap * (match[2] in _BLOCK_WORDS)}("

        return _COMMAND.sub(styled, build_text("cmake", template, step=self.step, **values))

    def lifted(self, text: str, start: int) -> str:
        """The file's own statements, without the indentation that they have at `start`."""
        indent = self.indent(start)

        def outdented(line: str) -> str:
            if line.startswith(indent):
                return line.removeprefix(indent)
            return line.expandtabs().removeprefix(indent.expandtabs())  # Tabs and spaces are mixed.

        return _lines(text.replace("\r\n", "\n"), outdented)

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str = "") -> str:
        # The bodies go in afterwards, since they keep their own style.
        bodies = iter([*(body for _, body in cases), otherwise])
        frame = self.own("choice", cases=[(test, "\0") for test, _ in cases], otherwise=otherwise and "\0")
        return re.sub("\0", lambda _: self.step + _indented(next(bodies), self.step), frame)

    def replacing(self, start: int, end: int, text: str) -> Edit:
        return self._edit(start, end, _indented(text, self.indent(start)))

    def before(self, statement: CMakeStatement, text: str) -> Edit:
        indent = self.indent(statement.start)
        return self._edit(statement.start, statement.start, f"{_indented(text, indent)}\n{indent}")

    def above(self, statement: CMakeStatement, text: str) -> Edit:
        """A paragraph of its own, which does not part the statement from its comment."""
        indent, start = self.indent(statement.start), self.text.rfind("\n", 0, statement.start) + 1
        if start + len(indent) != statement.start:
            return self.before(statement, text)
        while start and re.match(
            r"[ \t]*#(?!.*\]=*\])", self.text[(line := self.text.rfind("\n", 0, start - 1) + 1) : start]
        ):
            start = line
        return self._edit(start, start, f"{indent}{_indented(text, indent)}\n\n")._replace(order=-1)

    def rewritten(self, statement: CMakeStatement, text: str) -> Edit:
        """Without a text, its lines go."""
        start, end = statement.start, statement.end
        rest = re.compile(r"[ \t]*\r?\n").match(self.text, self.line_end(end))
        if not text and rest and self.text[:start].rstrip(" \t").endswith("\n"):
            start, end = start - len(self.indent(start)), rest.end()
        return self._edit(start, end, text.replace("\r\n", "\n"))

    def after(self, statement: CMakeStatement, text: str) -> Edit:
        indent, end = self.indent(statement.start), self.line_end(statement.end)
        return self._edit(end, end, f"\n{indent}{_indented(text, indent)}")

    def _edit(self, start: int, end: int, text: str) -> Edit:
        return Edit(self.path, start, end, 0, text.replace("\n", self._newline).encode("latin-1"))


def _indented(text: str, indent: str) -> str:
    return _lines(text, lambda line: indent + line)


def _lines(text: str, change: Callable[[str], str]) -> str:
    """Changes each line but the first, unless it starts inside an argument."""
    pattern = r'"(?:\\.|[^"\\])*"|#?\[(=*)\[.*?\]\1\]|#[^\n]*|\\.|\n([ \t]*)(?=(\n?))'
    return re.sub(
        pattern,
        lambda match: match[0] if match[2] is None or match[3] else "\n" + change(f"{match[2]}.")[:-1],
        text,
        flags=re.S,
    )

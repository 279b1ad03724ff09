"""A Python script's syntax tree, with the offsets of its nodes and of the characters of its strings."""

import ast
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property

from guardfix.builds.scripts.values import NOWHERE, traced
from guardfix.cpp.text import BOM, Unreadable

_QUOTE = re.compile("['\"]")
_RUN = re.compile(r"[!#-&(-\[\]-z|~]+|.", re.S)  # Characters that need no escape, or any one.


class PythonScript:
    def __init__(self, text: str, path: str, base: int) -> None:
        """The text is Latin-1, so that its offsets count bytes. The origins of strings count from `base`."""
        self.text, self.path, self.base = text, path, base
        try:
            with warnings.catch_warnings(action="ignore"):
                self.module = ast.parse(text.encode("latin-1"))
        except (SyntaxError, ValueError, MemoryError) as error:
            raise Unreadable(f"it is not valid Python: {error}") from None
        ends = re.finditer(r"\r\n?|\n", text)
        self._line_starts = [len(BOM) * text.startswith(BOM), *(match.end() for match in ends)]
        self._literals: dict[ast.AST, list[str]] = {}
        self.compilers: dict[str, dict[ast.expr, None]] = defaultdict(dict)  # Who gave each name of nvcc.
        self.doubtful: set[ast.expr] = set()  # Subscripts of what is not always a dictionary.

    def span(self, node: ast.expr | ast.stmt | ast.keyword | ast.arg) -> tuple[int, int]:
        end = self._line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._line_starts[node.lineno - 1] + node.col_offset, end

    def source(self, node: ast.expr | ast.stmt) -> str:
        return self.text[slice(*self.span(node))]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        found: dict[ast.AST, ast.AST] = {}
        nodes: list[ast.AST] = [self.module]
        for node in nodes:
            for field in node.__dict__.values():
                for child in field if type(field) is list else (field,):
                    if isinstance(child, ast.AST) and child._fields:
                        found[child] = node
                        nodes.append(child)
        return found

    @cached_property
    def names(self) -> set[object]:
        return {getattr(node, "id", None) or getattr(node, "name", "") for node in self.parents}

    def locate(self, path: str, start: int, end: int) -> tuple[str, int, int, int]:
        return path, start, end, self._starts[bisect_right(self._starts, start) - 1]

    def literal_at(self, offset: int) -> ast.expr | None:
        spans = self._literal_spans
        at = bisect_right(spans, offset, key=lambda it: it[0]) - 1
        return spans[at][2] if at >= 0 and offset < spans[at][1] else None

    def pieces(self, node: ast.Constant | ast.JoinedStr) -> list[str]:
        """A string's text, or that of each part of an f-string, where a field has none."""
        if node not in self._literals:
            position, end = self.span(node)
            position += len(_QUOTE.split(self.text[position : position + 3])[0]) + 1
            self._literals[node] = []
            for each in node.values if isinstance(node, ast.JoinedStr) else [node]:
                value = str(each.value) if isinstance(each, ast.Constant) else ""
                origins: list[int] = []
                for run in _RUN.findall(value):
                    at = NOWHERE if run.isspace() else self.text.find(run, position, end)
                    first = self.base + at
                    origins += range(first, first + len(run)) if at >= 0 else [NOWHERE] * len(run)
                    position = max(position, at + len(run)) if at >= 0 else position
                if isinstance(each, ast.FormattedValue):
                    position = self.text.find("}", position, end) + 1 or position
                self._literals[node].append(traced(value, origins))
        return self._literals[node]

    @cached_property
    def _literal_spans(self) -> list[tuple[int, int, ast.expr]]:
        """In their order, without those that are part of an f-string."""
        nodes = (node for node in self.parents if type(node) is ast.Constant or type(node) is ast.JoinedStr)
        found: list[tuple[int, int, ast.expr]] = []
        for each in sorted(((*self.span(node), node) for node in nodes), key=lambda it: it[0]):
            if not found or each[0] >= found[-1][1]:
                found.append(each)
        return found

    @cached_property
    def _starts(self) -> list[int]:
        """Of the statements."""
        nodes: list[ast.AST] = [self.module]
        for node in nodes:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                nodes += getattr(node, block, ())
        return sorted(self.span(node)[0] for node in nodes if isinstance(node, ast.stmt))

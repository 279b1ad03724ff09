"""A shell script's syntax tree, and the files in which its text is written."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Range

from guardfix.builds.scripts.calls import without_launcher
from guardfix.builds.scripts.values import Traced, is_nvcc, may_name_nvcc, written_at
from guardfix.cpp.text import Unreadable

_FLAG = re.compile(r"gencode|(?:sm|compute)_\d|CUDA_ARCH")
_PADDED = re.compile(r"""["']?[xX]["']*\$""")  # As in `test x$NVCC = xno`, which names no program.
_BACKQUOTED = re.compile(r"(?<!\\)`[^`\n]{2,}(?<!\\)`")
BLOCKS = frozenset(
    "program if_statement elif_clause else_clause do_group compound_statement subshell case_item".split()
)


class Segment(NamedTuple):
    """From `start` on, the text is that of a file from `offset` on. Without a path, it is in no file."""

    start: int
    path: str
    offset: int


class ShellScript:
    def __init__(self, path: str, text: str, segments: Sequence[Segment] = ()) -> None:
        """The text is Latin-1, so that its offsets count bytes."""
        self.path, self.text = path, text
        self._segments = segments or [Segment(0, path, 0)]
        self._starts = [segment.start for segment in self._segments]
        self._language = Language(tree_sitter_bash.language())
        # The grammar misreads backquotes that follow each other, so each is parsed on its own.
        masked = _BACKQUOTED.sub(lambda match: "${" + "_" * (len(match[0]) - 3) + "}", text)
        masked = masked.replace("==", "!=")  # After `test`, it would read on from == as a pattern.
        self.root = Parser(self._language).parse(masked.encode("latin-1")).root_node
        self._data = text.encode("latin-1")
        self._backquoted: dict[int, Node] = {}
        self.compilers: dict[str, dict[str, None]] = defaultdict(dict)  # The words that gave each nvcc.
        self.for_make: set[str] = set()  # Variables that are expanded later, as '$(CUDA)/bin/nvcc' is.

    def note_compiler(self, word: str, values: Sequence[str]) -> None:
        """Only a plain variable is split into a launcher, nvcc and its flags."""
        for value in () if _PADDED.match(word) else filter(may_name_nvcc, values):
            line = without_launcher(value.split(maxsplit=2)) if word.startswith("$") else [value]
            if line and is_nvcc(line[0]):
                self.compilers[str(line[0])][word] = None

    def require_readable(self) -> None:
        """The parser recovers from a mistake. That is enough if no flag stands in what it gave up on."""
        for node in self.nodes if self.root.has_error else ():
            broken = node.parent if node.is_missing else node if node.is_error else None
            if broken and _FLAG.search(self.plain(broken)):
                raise Unreadable(
                    f"its shell code cannot be parsed near `{self.plain(broken).split(maxsplit=1)[0][:40]}`"
                )

    def backquoted(self, node: Node) -> Node | None:
        """The commands behind a masked expansion."""
        if not (match := _BACKQUOTED.fullmatch(self.plain(node).lstrip())):
            return None
        start, end = node.end_byte - len(match[0]) + 1, node.end_byte - 1
        if start not in self._backquoted:
            parser = Parser(self._language, included_ranges=[Range((0, start), (0, end), start, end)])
            self._backquoted[start] = parser.parse(self._data).root_node
        return self._backquoted[start]

    def source(self, node: Node) -> Traced:
        return written_at(self.text[node.start_byte : node.end_byte], node.start_byte)

    def plain(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def place(self, offset: int) -> tuple[str, int]:
        segment = self._segments[bisect_right(self._starts, offset) - 1]
        return segment.path, segment.offset + offset - segment.start

    def offset_of(self, path: str, offset: int) -> int:
        """Where a file's byte first is in the text."""
        ends = [*self._starts[1:], len(self.text)]
        spans = ((it, end) for it, end in zip(self._segments, ends, strict=True) if it.path == path)
        return next(
            it.start + offset - it.offset for it, end in spans if 0 <= offset - it.offset < end - it.start
        )

    def locate(self, start: int, end: int) -> tuple[str, int, int, int]:
        path, offset = self.place(start)
        if not path:
            return self.path, 0, 0, 0
        return path, offset, offset + end - start, self.place(self.statement_at(start).start_byte)[1]

    def statement_at(self, offset: int) -> Node:
        node = self.root.descendant_for_byte_range(offset, offset + 1) or self.root
        while node.parent and node.parent.type not in BLOCKS:
            node = node.parent
        return node

    @cached_property
    def nodes(self) -> list[Node]:
        return list(descendants(self.root))

    @cached_property
    def names_read(self) -> set[str]:
        return set(re.findall(r"\$\{?(\w+)", self.text))

    @cached_property
    def assignments(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            if node.type == "variable_assignment" or (node.type == "expansion" and ":=" in self.plain(node)):
                found[self.plain(node.named_children[0])].append(node)
        return found


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)

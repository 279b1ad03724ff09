"""The Makefiles of a tree, and what their passes share."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, cached_property
from operator import call
from typing import Any, TypeVar

from guardfix.builds.make import shell, syntax
from guardfix.builds.make.functions import stem
from guardfix.builds.make.marks import Marks
from guardfix.builds.make.variables import Effects, Variable
from guardfix.cpp.text import Unreadable
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Release

STARTS = ("GNUmakefile", "makefile", "Makefile", "Makefile.am", "Makefile.in")
LARGEST_MAKEFILE = 2 << 20
EVERYONE = -1  # For a command that does not ask the toolkit.
A = TypeVar("A")
T = TypeVar("T")


class Makefiles:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.marks = tree, Marks()
        self.paths = frozenset(tree.listing.files)
        self.blocks, self.pieces = cache(self._blocks), cache(self._pieces)
        self.output, self.releases = cache(self._output), cache(self._releases)
        self.units_like, self.variable = cache(self._units_like), cache(Variable)
        self.matching = cache(self._matching)
        self.effects: dict[object, Effects] = defaultdict(dict)
        self._known: syntax.Known = {}
        self.applied: Callable[..., str] = cache(call)  # Each pass gives the text functions the same lists.
        self._results: dict[tuple[object, object], Any] = {}

    def remembered(self, function: Callable[[A], T], argument: A) -> T:
        if (key := (function, argument)) not in self._results:
            self._results[key] = function(argument)
        return self._results[key]  # type: ignore[no-any-return]

    def _releases(self, bits: int) -> tuple[Release, ...]:
        return tuple(each for index, each in enumerate(self.tree.settings.releases) if bits >> index & 1)

    def _output(self, command: str) -> dict[str | None, int]:
        """Each thing that it prints, with the releases on which it does."""
        found: dict[str | None, int] = defaultdict(int)
        for index, release in enumerate(self.tree.settings.releases):
            text, is_asked = shell.output(command, release)
            if not is_asked:
                return {text: EVERYONE}
            found[text] |= 1 << index
        return found

    @cached_property
    def units(self) -> list[str]:
        return sorted(path for path in self.paths if path.endswith(UNIT_SUFFIXES))

    def _units_like(self, pattern: str) -> list[str]:
        return [each for each in self.units if stem(pattern, each) is not None]

    def text(self, path: str) -> str:
        return (self.tree.data(path) or b"").decode("latin-1")

    def _matching(self, pattern: str) -> list[str]:
        folder = posixpath.dirname(pattern)
        near = sorted(self.paths) if "*" in folder else self._by_folder.get(folder, [])
        return [each for each in near if fnmatchcase(each, pattern)]

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in sorted(self.paths):
            files[posixpath.dirname(path)].append(path)
        return files

    def _blocks(self, path: str, is_script: bool) -> dict[syntax.MakeBlock, int]:
        try:
            if len(text := self.text(path)) > LARGEST_MAKEFILE:
                raise Unreadable(f"it is larger than {LARGEST_MAKEFILE >> 20} MiB")
            return syntax.blocks(text, "" if is_script else path, self._known)
        except Unreadable as problem:
            self.tree.problems[path] = str(problem)
            return {}

    def _pieces(self, text: syntax.Text) -> list[str | syntax.Reference]:
        return [
            piece if isinstance(piece, syntax.Reference) else self.marks.marked(piece)
            for piece in (syntax.pieces(text) if "$" in text.raw else (text,))
        ]

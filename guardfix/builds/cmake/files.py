"""The CMake files of a tree: each parsed once, with a stretch of origins of its own."""

import posixpath
from bisect import bisect_left, bisect_right
from functools import cache, lru_cache

from guardfix.builds.cmake.syntax import CMakeFile, CMakeStatement, parse
from guardfix.builds.cmake.text import is_opaque
from guardfix.cpp.text import Unreadable
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree

ROOT = "/<source>"  # Stands for the tree's root in absolute paths.
_parse = lru_cache(maxsize=256)(parse)  # The self-check reads the unchanged files again.


class CMakeFiles:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.bases: dict[str, int] = {}
        self._files: dict[str, CMakeFile] = {}
        self._paths: list[str] = []
        self._size = 0
        self.units_from = cache(self._units_from)
        self.resolved, self._below = cache(self._resolved), cache(self._find_below)

    def get(self, path: str) -> CMakeFile | None:
        if path not in self._files and path not in self.tree.problems:
            try:
                if (data := self.tree.data(path)) is not None:
                    self._files[path] = _parse(path, data)
                    self.bases[path] = self._size
                    self._size += len(data)
                    self._paths.append(path)
            except Unreadable as problem:
                self.tree.problems[path] = str(problem)
        return self._files.get(path)

    def place(self, origin: int) -> tuple[CMakeStatement, int]:
        """The statement that holds it, and its offset in the file."""
        path = self._paths[bisect_right(self._paths, origin, key=self.bases.__getitem__) - 1]
        statements, offset = self._files[path].statements, origin - self.bases[path]
        return statements[bisect_right(statements, offset, key=lambda each: each.start) - 1], offset

    def origin(self, statement: CMakeStatement) -> int:
        return self.bases[statement.path] + statement.start

    def _units_from(self, prefix: str) -> list[str]:
        """Those whose paths start so."""
        paths = self.tree.source_files
        found = paths[bisect_left(paths, prefix) : bisect_left(paths, f"{prefix}\U0010ffff")]
        return [path for path in found if path.endswith(UNIT_SUFFIXES)]

    def _resolved(self, name: str, folder: str) -> str | None:
        """The tree's path for a name in a folder, where both may be absolute."""
        path = posixpath.normpath(posixpath.join(ROOT, folder, name))
        return path[len(ROOT) + 1 :] if f"{path}/".startswith(f"{ROOT}/") and not is_opaque(path) else None

    def nearest(self, name: str, folder: str) -> str | None:
        """The file of that name that shares most of the folder. It stands in for CMAKE_MODULE_PATH."""
        below = self._below(name)
        while folder and folder not in below:
            folder = posixpath.dirname(folder)
        return below.get(folder)

    def _find_below(self, name: str) -> dict[str, str]:
        """For each folder, the highest file of that name in or below it."""
        found: dict[str, str] = {}
        for path in sorted(self.tree.by_name.get(name, ()), key=lambda path: (path.count("/"), path)):
            folder = path
            while (folder := posixpath.dirname(folder)) not in found:
                found[folder] = path
        return found

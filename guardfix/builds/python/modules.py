"""A Python build script together with the modules of the tree that it imports."""

from collections.abc import Sequence
from copy import copy

from guardfix.builds.python.imports import module_path
from guardfix.builds.python.source import PythonScript
from guardfix.builds.scripts.calls import require_small, script_text
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree

MOST_IMPORTED = 256 << 10


class PythonModules:
    """Each file has its own range of offsets, so that a string knows in which one it is written."""

    def __init__(self, tree: Tree, path: str, scripts: Sequence[str] = ()) -> None:
        """`scripts` are also read on their own."""
        self._tree, self._end, self.scripts = tree, 0, scripts
        self.files: dict[str, PythonScript] = {}
        self.main = self._parsed(path)

    def copied_to(self, path: str) -> "PythonModules":
        other = copy(self)
        other.files = {path: self.main}
        return other

    def imported(self, importer: PythonScript, name: str) -> PythonScript | None:
        """None for a module that is not in the tree, or has nothing to do with the build."""
        path = module_path(self._tree, self.main.path, importer.path, name)
        if path and path not in self.files and path not in self._tree.problems:
            if self._end - len(self.main.text) + len(script_text(self._tree, path)) > MOST_IMPORTED:
                self._tree.unchecked["modules that a build script imports past its limit"].add(path)
                return None
            try:
                self._parsed(path)
            except Unreadable as problem:
                self._tree.problems[path] = str(problem)
        return self.files.get(path or "")

    def locate(self, start: int, end: int) -> tuple[str, int, int, int]:
        path, file = next(each for each in reversed(self.files.items()) if each[1].base <= start)
        return file.locate(path, start - file.base, end - file.base)

    def _parsed(self, path: str) -> PythonScript:
        require_small(text := script_text(self._tree, path))
        self.files[path] = PythonScript(text, path, self._end)
        self._end += len(text) + 3  # Too far for the two parts of a word to count as one place.
        return self.files[path]

"""Who includes a file, in any branch."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from guardfix.cpp.scans import leading_includes
from guardfix.cpp.text import Include
from guardfix.files.listing import BINDING_SUFFIXES, CUDA_SUFFIXES, UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.preprocess.includes import Includes


class Includers:
    def __init__(self, tree: Tree, includes: Includes, folders: tuple[str, ...]) -> None:
        self._tree, self._includes, self._folders = tree, includes, folders
        self._direct: dict[str, list[str]] = {}
        self._plain_includes, self._all_includes = (
            cache(self._read_plain_includes),
            cache(self._read_all_includes),
        )

    def roots(self, path: str) -> list[str]:
        """Its ancestors that nobody includes. A cycle that nobody enters starts at one of its own files."""
        above = sorted(self.ancestors(path))
        tops = [other for other in above if not self._of(other)]
        return tops or [next((other for other in above if other.endswith(UNIT_SUFFIXES)), path)]

    def may_meet_nvcc(self, path: str) -> bool:
        """Whether the file, or any that seems to include it, is CUDA source or has device code."""
        seen, pending = {path}, [path]
        while pending:
            if self._tree.is_cuda(other := pending.pop()):
                return True
            fresh = set(self._naming.get(os.fsencode(posixpath.basename(other)), ())) - seen
            seen |= fresh
            pending += sorted(fresh, key=lambda includer: includer.endswith(CUDA_SUFFIXES))
        return False

    def ancestors(self, path: str) -> set[str]:
        """The file, and all that include it, directly or not."""
        found, pending = {path}, [path]
        while pending:
            fresh = [other for other in self._of(pending.pop()) if other not in found]
            found.update(fresh)
            pending += fresh
        return found

    def _of(self, path: str) -> list[str]:
        if path not in self._direct:
            likely = self._naming.get(os.fsencode(path.rpartition("/")[2]), {})
            self._direct[path] = [
                other for other, names in likely.items() if other != path and self._has(other, names, path)
            ]
        return self._direct[path]

    @cached_property
    def _naming(self) -> dict[bytes, dict[str, list[bytes]]]:
        """The files that seem to include a file of each name, and how they spell it."""
        files: dict[bytes, dict[str, list[bytes]]] = defaultdict(dict)
        for path in self._tree.source_files:
            if not path.endswith(BINDING_SUFFIXES):
                for name in self._tree.included_names(path):
                    files[name.rpartition(b"/")[2]].setdefault(path, []).append(name)
        return files

    def _has(self, includer: str, names: list[bytes], path: str) -> bool:
        written = (include for name in names for include in self._as_written(includer, name))
        return any(self._includes.resolve(includer, include, self._folders) == path for include in written)

    def _as_written(self, includer: str, name: bytes) -> Iterator[Include]:
        """The real includes of a name. Those at the top of a file spare parsing it."""
        text = name.decode("latin-1")
        candidates = (Include(text, quoted=True), Include(text, quoted=False))
        if found := [each for each in candidates if each in self._plain_includes(includer)]:
            return iter(found)
        return filter(self._all_includes(includer).__contains__, candidates)

    def _read_plain_includes(self, path: str) -> set[Include]:
        return leading_includes(self._tree.data(path) or b"")

    def _read_all_includes(self, path: str) -> set[Include | None]:
        source = self._tree.source(path)
        return set(source.includes.values()) if source else set()

"""Which file an #include means."""

import posixpath
import re
from collections.abc import Iterable
from enum import Enum
from itertools import takewhile

from guardfix.catalog.macros import is_system_header, is_toolkit_header
from guardfix.cpp.text import Include, readable
from guardfix.files.tree import Tree

_UPWARD = re.compile(r"^(?:\.\.?/)+")
# They include each other tens of thousands of times and use no CUDA API, so a copy counts as the system's.
_NEVER_READ = ("boost/preprocessor", "boost/mpl/")


class Outside(Enum):
    """A header that is not the project's."""

    TOOLKIT = "toolkit"
    SYSTEM = "system"  # It is known not to define any of CUDA's macros.
    MISSING = "missing"


class Includes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._resolved: dict[tuple[str, Include, tuple[str, ...]], str | Outside] = {}

    def resolve(self, includer: str, include: Include | None, folders: tuple[str, ...]) -> str | Outside:
        """As a compiler with these -I folders would, and failing that, the nearest such file in the tree."""
        if include is None:
            return Outside.MISSING
        key = (includer.rpartition("/")[0], include, folders)
        if key not in self._resolved:
            self._resolved[key] = self._find(*key)
        return self._resolved[key]

    def _find(self, beside: str, include: Include, folders: tuple[str, ...]) -> str | Outside:
        name = readable(include.name)
        if name.startswith(_NEVER_READ):
            return Outside.MISSING
        if include.quoted and (found := self._in_folders(name, [beside])):
            if not is_toolkit_header(name) or not self._tree.is_toolkit_copy(found):
                return found
            # In a copy of nvtx3/, "nvToolsExt.h" is not the toolkit's header of that name.
            is_namesake = is_toolkit_header(f"{posixpath.basename(beside)}/{name}")
            return Outside.SYSTEM if is_namesake else Outside.TOOLKIT
        if is_toolkit_header(name):
            return Outside.TOOLKIT
        if found := self._in_folders(name, folders):
            return found
        return Outside.SYSTEM if is_system_header(name) else self._nearest(name, beside)

    def _in_folders(self, name: str, folders: Iterable[str]) -> str | None:
        paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
        return next((self._tree.real_path(path) for path in paths if self._tree.exists(path)), None)

    def _nearest(self, name: str, beside: str) -> str | Outside:
        ending = "/" + _downward(name)
        namesakes = self._tree.by_name.get(posixpath.basename(name), ())
        if fitting := [path for path in namesakes if f"/{path}".endswith(ending)]:
            return self._tree.real_path(max(fitting, key=lambda path: _nearness(path, beside)))
        return Outside.MISSING


def folder_for(includer: str, include: Include, found: str) -> str | None:
    """The -I folder that would let a compiler find a header where it was found, if it needs one."""
    name = readable(include.name)
    if include.quoted and found == posixpath.normpath(posixpath.join(posixpath.dirname(includer), name)):
        return None
    return found.removesuffix(_downward(name)) if found.endswith(_downward(name)) else None


def _downward(name: str) -> str:
    return _UPWARD.sub("", posixpath.normpath(name))


def _nearness(path: str, folder: str) -> tuple[int, int]:
    pairs = zip(path.split("/")[:-1], folder.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))), -path.count("/")

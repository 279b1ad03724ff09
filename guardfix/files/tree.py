"""The files of one run: which to report on, which may be edited, and their contents, each read once."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, cached_property

from guardfix.catalog.macros import is_system_header, is_toolkit_header
from guardfix.cpp import scans
from guardfix.cpp.text import Source, Unreadable
from guardfix.files.listing import (
    BINDING_SUFFIXES,
    CUDA_SUFFIXES,
    SOURCE_SUFFIXES,
    TEMPLATE_SUFFIXES,
    Listing,
    list_files,
)
from guardfix.model.settings import Settings

LARGEST_FILE = 64 << 20
_VENDORED = {"cub": "/cub/cub.cuh", "thrust": "/thrust/version.h", "libcu++": "/cuda/std/version"}


class Tree:
    """A path is relative to the root, with forward slashes, or absolute for a header outside it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.root = str(settings.root)
        self.problems: dict[str, str] = {}
        # For each kind of code that may fail and cannot be judged, such as "names in strings", its files.
        self.unchecked: dict[str, set[str]] = defaultdict(set)
        self._data: dict[str, bytes | None] = {}
        self._sources: dict[str, Source | None] = {}
        self._included: dict[str, set[bytes]] = {}
        self._namesakes: dict[bytes, list[str]] = {}
        self._read_only: dict[str, str | None] = {}
        self._is_cuda: dict[str, bool] = {}
        self._is_copy: dict[str, bool] = {}
        self._real: dict[str, str] = {}
        self._real_folder = cache(os.path.realpath)

    def with_files(self, files: Mapping[str, bytes]) -> "Tree":
        """The same tree with other contents for some files."""
        other = copy(self)
        other.problems, other.unchecked = dict(self.problems), defaultdict(set)
        other._read_only = {}
        other._data = {**self._data, **files}
        other._sources = {path: source for path, source in self._sources.items() if path not in files}
        other._included = {path: names for path, names in self._included.items() if path not in files}
        return other

    def whole(self) -> "Tree":
        """The same files, all of them selected. What is wrong with one is not noted here."""
        other = Tree(replace(self.settings, paths=(self.settings.root,), excludes=()))
        other._data, other._included, other.listing = dict(self._data), dict(self._included), self.listing
        return other

    def note(self, problems: Mapping[str, str], unchecked: Mapping[str, set[str]]) -> None:
        """Adds what another process has met in the same tree."""
        self.problems |= problems
        for what, paths in unchecked.items():
            self.unchecked[what] |= paths

    @cached_property
    def listing(self) -> Listing:
        return list_files(self.settings.root)

    @cached_property
    def source_files(self) -> list[str]:
        """All in the tree, whether or not the run reports on them."""
        files = {path for path in self.listing.files if path.endswith((*SOURCE_SUFFIXES, "/"))}
        return sorted(self._with_included(files, self.listing.files))

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.listing.files:
            files[path.rpartition("/")[2]].append(path)
        return files

    @cached_property
    def targets(self) -> list[str]:
        """The files to report on."""
        return sorted(self._with_included(set(self.selected(SOURCE_SUFFIXES)), list(self.selected(("",)))))

    def _with_included(self, files: set[str], others: list[str]) -> set[str]:
        """Whatever its ending, a file is source if source includes it, as with list.def or Eigen/Core."""
        fresh = files
        while fresh:
            included = map(os.fsdecode, set[bytes]().union(*map(self.included_names, fresh)))
            # A bare lower-case word is one of the standard library's headers.
            names = {
                name.rpartition("/")[2] for name in included if not name.islower() or not name.isidentifier()
            }
            fresh = {path for path in others if path.rpartition("/")[2] in names} - files
            files = files | fresh
        return files

    @cached_property
    def has_only_files(self) -> bool:
        """Whether the run names no folder."""
        return not self._folders

    def selected(self, suffixes: tuple[str, ...]) -> Iterator[str]:
        """The files with these endings that the run's paths and excludes select."""
        endings = (*suffixes, "/")  # The listing has a folder only if it could not be read.
        return (path for path in self._named if path.endswith(endings) and not self._excluded(path))

    @cached_property
    def _folders(self) -> tuple[str, ...]:
        folders = (self.path_of(str(path)) for path in self.settings.paths if path.is_dir())
        return tuple("" if folder == "." else f"{folder}/" for folder in folders)

    @cached_property
    def _named(self) -> list[str]:
        files = {self.path_of(str(path)) for path in self.settings.paths if not path.is_dir()}
        if folders := self._folders:
            files.update(path for path in self.listing.files if path.startswith(folders))
        return sorted(files)

    def path_of(self, absolute: str) -> str:
        inside = os.path.join(self.root, "")
        if os.path.join(absolute, "").startswith(inside):
            return absolute[len(inside) :].replace(os.sep, "/") or "."
        return absolute

    def real_path(self, path: str) -> str:
        if path not in self._real:
            folder, name = os.path.split(os.path.join(self.root, path))
            full = os.path.join(self._real_folder(folder), name)
            is_indirect = name in ("", ".", "..") or os.path.islink(full)
            self._real[path] = self.path_of(os.path.realpath(full) if is_indirect else full)
        return self._real[path]

    def exists(self, path: str) -> bool:
        return self._data.get(path) is not None or os.path.isfile(os.path.join(self.root, path))

    def data(self, path: str) -> bytes | None:
        """None for a file that is gone or cannot be read; the second is noted in `problems`."""
        if path not in self._data:
            self._data[path] = None
            try:
                self._data[path] = _read(os.path.join(self.root, path))
            except FileNotFoundError:
                pass  # Git still lists a file whose deletion is not staged.
            except OSError as error:
                self.problems[path] = f"it cannot be read: {error.strerror}"
            except Unreadable as error:
                self.problems[path] = str(error)
        return self._data[path]

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            self._sources[path] = None
            try:
                if (data := self.data(path)) is not None:
                    self._sources[path] = Source(path, data)
            except Unreadable as error:
                self.problems[path] = str(error)
        return self._sources[path]

    def parsed(self) -> dict[str, bytes]:
        """The files that were read as source so far."""
        return {path: self._data[path] or b"" for path in self._sources}

    def included_names(self, path: str) -> set[bytes]:
        """A quick first cut, which also counts includes inside comments."""
        if path not in self._included:
            self._included[path] = scans.included_names(self.data(path) or b"")
        return self._included[path]

    def may_include(self, path: str) -> Iterator[str]:
        """The tree's files that it includes directly, going by their names alone."""
        for name in self.included_names(path):
            if (namesakes := self._namesakes.get(name)) is None:
                namesakes = self._namesakes[name] = self._named_like(os.fsdecode(name))
            yield from namesakes

    def _named_like(self, name: str) -> list[str]:
        if is_system_header(name):
            return []
        namesakes = self.by_name.get(name.rpartition("/")[2], [])
        is_toolkits = namesakes and is_toolkit_header(name)
        return [each for each in namesakes if not is_toolkits or not self.is_toolkit_copy(each)]

    @cached_property
    def cuda_files(self) -> list[str]:
        return [path for path in self.source_files if b"CUDA" in (self.data(path) or b"")]

    def is_cuda(self, path: str) -> bool:
        """By its name, or because it has device code."""
        if path not in self._is_cuda:
            is_named = any(f"{suffix}." in f"{path}." for suffix in CUDA_SUFFIXES)
            self._is_cuda[path] = is_named or scans.has_device_code(self.data(path) or b"")
        return self._is_cuda[path]

    def is_toolkit_copy(self, path: str) -> bool:
        if path not in self._is_copy:
            self._is_copy[path] = self._is_toolkit_copy(path)
        return self._is_copy[path]

    def _is_toolkit_copy(self, path: str) -> bool:
        parts = path.split("/")
        names = [name for index in range(len(parts)) if is_toolkit_header(name := "/".join(parts[index:]))]
        if any(name.startswith(("cub/", "thrust/")) for name in names):
            return True
        if "cub" in parts and self.exists("/".join([*parts[: parts.index("cub") + 1], "cub.cuh"])):
            return True  # An old copy has headers that no release has.
        head = (self.data(path) or b"")[:3000]
        return (b"NVIDIA" in head or b"libcu++" in head) and any(
            "/" in name or b"NOTICE TO" in head for name in names
        )

    def vendored(self, library: str) -> str | None:
        """A file of the project's own copy of a header-only library, if it has one."""
        mark = _VENDORED.get(library, "")
        namesakes = self.by_name.get(mark.rpartition("/")[2], ()) if mark else ()
        return next((path for path in namesakes if f"/{path}".endswith(mark)), None)

    def why_read_only(self, path: str) -> str | None:
        if path not in self._read_only:
            self._read_only[path] = self._why_read_only(path)
        return self._read_only[path]

    def _why_read_only(self, path: str) -> str | None:
        if path.endswith(BINDING_SUFFIXES + TEMPLATE_SUFFIXES):
            return "is not C, C++ or CUDA source"
        if os.path.isabs(path) or self.real_path(path) != path:
            return "is reached through a link or lies outside the tree"
        # A Python source archive can carry its checkout's .git along, but is nobody's checkout.
        if path.startswith(self.listing.submodules) and not self.exists("PKG-INFO"):
            return "belongs to a submodule"
        if self._excluded(path):
            return "is excluded"
        if scans.says_generated(self.data(path) or b""):
            return "is generated"
        return None

    @cached_property
    def _excluded(self) -> Callable[[str], bool]:
        if not self.settings.excludes:
            return lambda _: False
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(self.settings.excludes).match_file


def _read(path: str) -> bytes:
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        os.listdir(path)  # Raises if the folder is closed to us.
        return b""
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("it is not a regular file")
    if status.st_size > LARGEST_FILE:
        raise Unreadable(f"it is larger than {LARGEST_FILE >> 20} MiB")
    with open(path, "rb", buffering=0) as file:
        return file.read(status.st_size)

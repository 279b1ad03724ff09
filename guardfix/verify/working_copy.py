"""A real copy of a tree in which its build can run, with nothing that leads back to the original."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from guardfix.model.errors import GuardfixError
from guardfix.toolkits.store import cache_dir

MOST_BYTES = 1 << 30  # Of one file, or behind one link.
_LARGEST_TEXT = 16 << 20
_OBJECTS = (".o", ".lo", ".gch", ".pch")
_CONFIGURED_MARKS = ("CMakeCache.txt", "meson-private")
_CMAKE_OUTPUT = ("CMakeCache.txt", "CMakeFiles", "cmake_install.cmake", "build.ninja")
_CONFIGURE_OUTPUT = ("Makefile", "config.status", "libtool")
_BINARY_STARTS = (b"\x7fELF", b"!<arch>", b"\x50\xed\x55\xba")  # The last is a fat binary's.
_LONG_AGO = 315_619_200  # 1980, the earliest that a wheel can hold.


class WorkingCopy:
    def __init__(self, tree: Path, origin: Path, folder: Path) -> None:
        """`origin` is the path by which the user knows the tree. It differs for a pull request's checkout."""
        self._tree, self._folder = tree.resolve(), folder.resolve()
        self.root = self._folder / "tree" / (origin.name or "root")
        self.files: list[str] = []
        self.left_out: list[str] = []  # What a build may miss.
        # It may follow an option such as -I, but not another path or a variable.
        before = r"(?:(?<![\w./)}$@~-])|(?<=-[ILBSC]))"
        self._spellings = _spellings(origin)
        self._origin = re.compile(rf"{before}(?:{'|'.join(map(re.escape, self._spellings))})(?![\w.+-])")
        # A tree in /src is named by many a file that means its own folder `src`.
        self._origin_is_distinct = len(origin.parts) > 2
        self._copy_folder(self._tree, self.root, ((self._tree, self.root),))

    def moved(self, text: str) -> str:
        """With the copy's path in place of the original's."""
        return self._origin.sub(lambda _: str(self.root), text)

    def patch(self, files: Mapping[str, bytes]) -> None:
        for path, content in files.items():
            target = self.root / path
            if not target.resolve().is_relative_to(self.root):
                raise GuardfixError(f"{path} lies outside the tree")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(self._relocated(target.name, content))
            if not content:
                target.unlink()

    def _copy_folder(self, source: Path, copy: Path, copied: tuple[tuple[Path, Path], ...]) -> None:
        """`copied` has the tree and each linked folder on the way here, with the place of its copy."""
        copy.mkdir(parents=True)
        with suppress(PermissionError):
            names = sorted(os.listdir(source))
            # A checkout in CI keeps its token in .git, and a worktree's leads to the original.
            stale = (".git", *(_CMAKE_OUTPUT if "CMakeCache.txt" in names else ()))
            for name in names:
                if name not in stale and not name.endswith(_OBJECTS) and source / name != self._folder:
                    with suppress(PermissionError, FileNotFoundError):
                        self._copy_entry(source / name, copy / name, copied)

    def _copy_entry(self, source: Path, copy: Path, copied: tuple[tuple[Path, Path], ...]) -> None:
        if source.is_symlink():
            self._copy_link(Path(os.path.realpath(source)), copy, copied)
        elif source.is_file() and _is_too_large(source):
            self._leave_out(copy, "over 1 GB")
        elif source.is_file():
            self._copy_file(source, copy)
        elif (source / "pyvenv.cfg").exists() or (source / "conda-meta").exists() or source == cache_dir():
            copy.symlink_to(source)  # These work only where they were made.
        elif _is_build_folder(source):
            self._leave_out(copy, "a configured build folder")
        elif source.is_dir():
            self._copy_folder(source, copy, copied)

    def _copy_link(self, target: Path, copy: Path, copied: tuple[tuple[Path, Path], ...]) -> None:
        """What lies outside is copied too, or the build would write through the link."""
        if holder := next((pair for pair in copied if target.is_relative_to(pair[0])), None):
            copy.symlink_to(os.path.relpath(holder[1] / target.relative_to(holder[0]), copy.parent))
        elif any(source.is_relative_to(target) for source, _ in copied):
            self._leave_out(copy, "a link to a folder around the tree")
        elif _is_too_large(target):
            self._leave_out(copy, "a link to over 1 GB")
        elif not target.is_symlink():  # One that is still a link is part of a loop.
            self._copy_entry(target, copy, (*copied, (target, copy)))

    def _copy_file(self, source: Path, copy: Path) -> None:
        with source.open("rb") as file:
            start = file.read(1024)
            is_text = b"\0" not in start and source.stat().st_size <= _LARGEST_TEXT
            text = start + file.read() if is_text else None
        if text is None:
            shutil.copyfile(source, copy)
        else:
            copy.write_bytes(self._relocated(source.name, text))
        status = source.stat()
        copy.chmod(status.st_mode & 0o777 | 0o600)
        # A program or library may be an earlier build's or a vendor's. Aged, it is remade if there is a rule.
        if start.startswith(_BINARY_STARTS) or source.suffix == ".ptx":
            os.utime(copy, (_LONG_AGO, _LONG_AGO))
        else:
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.files.append(copy.relative_to(self.root).as_posix())

    def _relocated(self, name: str, text: bytes) -> bytes:
        names_origin = any(os.fsencode(spelling) in text for spelling in self._spellings)
        if names_origin and (self._origin_is_distinct or name in _CONFIGURE_OUTPUT):
            return os.fsencode(self.moved(os.fsdecode(text)))
        return text

    def _leave_out(self, copy: Path, what: str) -> None:
        self.left_out.append(f"{copy.relative_to(self.root)} ({what})")


def _spellings(origin: Path) -> list[str]:
    """Its real path, and the one by which the user's shell came to it through a link."""
    logical = Path(os.environ.get("PWD", origin))
    aliases = (
        path for path in (logical, *logical.parents) if path.is_absolute() and path.resolve() == origin
    )
    return sorted(map(str, {origin, *aliases}), reverse=True)


def _is_build_folder(folder: Path) -> bool:
    is_configured = any((folder / mark).exists() for mark in _CONFIGURED_MARKS)
    return is_configured and not (folder / "CMakeLists.txt").exists()


def _is_too_large(target: Path) -> bool:
    if not target.is_dir():
        return target.is_file() and target.stat().st_size > MOST_BYTES
    total = 0
    for parent, _, names in os.walk(target):
        total += sum(max(os.lstat(Path(parent, name)).st_size, 4096) for name in names)
        if total > MOST_BYTES:
            return True
    return False

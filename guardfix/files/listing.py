"""Which files a tree has, and what kind of source each is."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from guardfix.model.errors import GuardfixError


def _in_both_cases(suffixes: str) -> tuple[str, ...]:
    """To a compiler, .C and .H are C++, and the other upper-case ones are what their lower-case twins are."""
    return (*suffixes.split(), *suffixes.upper().split())


CUDA_SUFFIXES = _in_both_cases(".cu .cuh")
UNIT_SUFFIXES = _in_both_cases(".cu .c .cc .cpp .cxx .c++")
HEADER_SUFFIXES = _in_both_cases(".cuh .h .hh .hpp .hxx .h++ .inl .inc .ipp .tpp .tcc .txx")
BINDING_SUFFIXES = (".pyx", ".pxd", ".pxi", ".go")  # Cython and cgo.
_C_SUFFIXES = UNIT_SUFFIXES + HEADER_SUFFIXES
TEMPLATE_SUFFIXES = (".jinja", *(f"{suffix}.{kind}" for suffix in _C_SUFFIXES for kind in ("in", "j2")))
SOURCE_SUFFIXES = _C_SUFFIXES + BINDING_SUFFIXES + TEMPLATE_SUFFIXES

_CMAKE_PROBE = re.compile(
    r"CMakeFiles/[^/]+/CompilerId"
)  # It holds a preprocessed copy of the toolkit's headers.

# A hook sets these for its own repository, and they would misdirect git in a submodule.
_HOOK_VARIABLES = ("GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class Listing(NamedTuple):
    files: list[str]  # Relative to the root, with forward slashes, sorted.
    submodules: tuple[str, ...]  # Each ends in a slash.


def list_files(root: Path) -> Listing:
    """Every file under the root but those that git ignores, and those of CMake's compiler check."""
    submodules: list[str] = []
    files = (path for path in _files(str(root), "", submodules) if not _CMAKE_PROBE.search(path))
    return Listing(sorted(set(files)), tuple(submodules))


def _files(root: str, prefix: str, submodules: list[str]) -> Iterator[str]:
    folder = os.path.join(root, prefix)
    try:
        names = _git_files(folder)
    except GuardfixError:
        # A copy of a submodule, or a Python source archive, can carry a .git that leads nowhere.
        if not prefix and not os.path.exists(os.path.join(root, "PKG-INFO")):
            raise
        names = None
        submodules += [prefix] if prefix and prefix not in submodules else []
    if names is None:
        try:
            entries = [entry for entry in os.scandir(folder) if entry.name != ".git"]
        except OSError:
            yield prefix  # Reading it fails later, and names it.
            return
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files(root, f"{prefix}{entry.name}/", submodules)
            else:
                yield prefix + entry.name
        return
    for name, is_submodule in names:
        if is_submodule:
            submodules.append(f"{prefix}{name.rstrip('/')}/")
            yield from _files(root, submodules[-1], submodules)
        else:
            yield prefix + name


def _git_files(folder: str) -> list[tuple[str, bool]] | None:
    """Each name, and whether it is a repository of its own. None outside a repository's root."""
    marker = os.path.join(folder, ".git")
    if not os.path.exists(marker) or (os.path.isdir(marker) and not os.listdir(marker)):
        return None
    listed = ask_git(folder, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    return [
        (record[2:], record.endswith("/"))
        if record.startswith("?")
        else (record.partition("\t")[2], record.startswith("160000", 2))
        for record in os.fsdecode(listed).split("\0")[:-1]
    ]


def ask_git(repository: str | Path, *arguments: str, question: bytes = b"") -> bytes:
    """The output of a command that only reads the index and the ignore files.

    In a container the checkout is often another user's. Git refuses to discover such a repository, as its
    configuration can name programs, but so can that of an archive which this user unpacked. So the two ways
    to a program, the file monitor and the fetch of a missing object, are closed, and the repository is named.
    """
    import subprocess

    command = ["git", "--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=", *arguments]
    variables = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    variables |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    try:
        done = subprocess.run(command, cwd=repository, env=variables, input=question, capture_output=True)
    except OSError as error:
        problem = f"cannot run git: {error.strerror}"
    else:
        if not done.returncode or (done.returncode, arguments[0]) == (1, "check-ignore"):  # 1 is "none".
            return done.stdout
        problem = os.fsdecode(done.stderr).strip().partition("\n")[0]
    raise GuardfixError(f"cannot tell which files the repository {repository} ignores: {problem}")

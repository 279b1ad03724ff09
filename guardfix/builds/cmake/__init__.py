"""The reader of CMake projects: the CUDA language, FindCUDAToolkit and FindCUDA."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from guardfix.builds.cmake.files import CMakeFiles
from guardfix.builds.cmake.interpreter import Interpreter
from guardfix.builds.cmake.state import CMakeState
from guardfix.builds.cmake.targets import CMakeDetail, TargetCommands
from guardfix.builds.commands import Command
from guardfix.builds.nvcc_options import named_architectures
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree

_LISTS = "CMakeLists.txt"


def read(tree: Tree, paths: list[str]) -> Iterator[Command]:
    """A CMakeLists.txt that no other one leads to starts a build of its own."""
    files, visited = CMakeFiles(tree), set[str]()
    with_cuda = _folders_around(paths)
    folders = with_cuda | _folders_around([path for path in tree.listing.files if path.endswith(".cu")])
    lists = [path for folder in with_cuda if tree.exists(path := posixpath.join(folder, _LISTS))]
    for script in sorted(lists or paths, key=lambda path: (path.count("/"), path)):
        if script in visited or not (file := files.get(script)):
            continue
        is_fragment = all(statement.name != "project" for statement in file.statements)
        state = CMakeState(files, tree.settings.releases, is_fragment)
        interpreter = Interpreter(state, folders)
        try:
            interpreter.run_directory(script)
        except (Unreadable, RecursionError) as problem:
            tree.problems[script] = (
                str(problem) if isinstance(problem, Unreadable) else "its calls nest too deep"
            )
            interpreter.project.targets.clear()
        visited |= interpreter.visited
        project = interpreter.project
        if project.targets:
            detail = CMakeDetail(
                file.body[0], False, interpreter.known, project.finders, files, project.minimum
            )
            yield from TargetCommands(
                state, script, project.targets, project.named, project.marked_cuda, detail
            )
    for path in sorted({*paths} - visited):
        named = (
            named_architectures((tree.data(path) or b"").decode("latin-1")) if path.endswith(".cmake") else ()
        )
        if any(not {*flag.accepted}.issuperset(tree.settings.releases) for flag in named):
            tree.unchecked["architectures in CMake files that no include is seen to read"].add(path)


def _folders_around(paths: list[str]) -> set[str]:
    folders = {posixpath.dirname(path) for path in paths}
    return folders | {"", *(str(each) for folder in folders for each in PurePosixPath(folder).parents[:-1])}

"""The reader of setup.py and other Python build scripts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from guardfix.builds.commands import Command
from guardfix.builds.python.imports import imported_paths
from guardfix.builds.scripts.calls import Runs, commands_of, followed, may_fail, read_each, script_text
from guardfix.files.tree import Tree

if TYPE_CHECKING:
    from guardfix.builds.python.modules import PythonModules


def read(tree: Tree, paths: list[str]) -> list[Command]:
    copies: dict[str, tuple[PythonModules, Runs]] = {}  # Of the scripts that import nothing of the tree.

    def commands(path: str) -> Iterable[Command]:
        text, imported = script_text(tree, path), list(imported_paths(tree, path))
        if not any(may_fail(script_text(tree, each)) for each in (path, *imported)):
            return ()
        if imported or text not in copies:
            modules, runs = _follow(tree, path, paths)
            copies.update({} if imported else {text: (modules, runs)})
        else:
            modules, runs = copies[text][0].copied_to(path), copies[text][1]
        return commands_of(tree, path, runs, modules.locate, modules)

    return read_each(tree, paths, commands)


def _follow(tree: Tree, path: str, scripts: list[str]) -> tuple["PythonModules", Runs]:
    from guardfix.builds.python.interpreter import PythonRun
    from guardfix.builds.python.modules import PythonModules

    modules = PythonModules(tree, path, scripts)
    return modules, followed(tree.settings.releases, lambda it: PythonRun(modules, it).calls())

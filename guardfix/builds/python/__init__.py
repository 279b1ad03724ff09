"""The reader of setup.py and other Python build scripts."""

from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from guardfix.builds.commands import Command
from guardfix.builds.scripts.calls import Runs, commands_of, may_fail, read_each, require_small, script_text
from guardfix.builds.scripts.toolkit import for_each_release
from guardfix.files.tree import Tree

if TYPE_CHECKING:
    from guardfix.builds.python.source import PythonScript


def read(tree: Tree, paths: list[str]) -> list[Command]:
    follow = cache(partial(_follow, tree))  # Once for all copies of a script.

    def commands(path: str) -> Iterable[Command]:
        if not may_fail(text := script_text(tree, path)):
            return ()
        script, runs = follow(text)
        return commands_of(tree, path, runs, partial(script.locate, path), script)

    return read_each(tree, paths, commands)


def _follow(tree: Tree, text: str) -> tuple["PythonScript", Runs]:
    from guardfix.builds.python.interpreter import PythonRun
    from guardfix.builds.python.source import PythonScript

    require_small(text)
    script = PythonScript(text)
    return script, list(for_each_release(tree.settings.releases, lambda it: PythonRun(script, it).calls()))

"""Prunes the guards of build files. Each language's module has `pruned(text, releases)`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from importlib import import_module
from itertools import accumulate

from guardfix.builds.commands import Command
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree
from guardfix.model import Edit, Release
from guardfix.prune.pruning import Pruning
from guardfix.prune.sources import is_vendored
from guardfix.rules.audit.screen import build_scripts

REASON = "Drops the tests of nvcc's release that the range settles."
CHANGES_COMMANDS = "it would change the commands on a release of the range"
_Arguments = dict[tuple[str, Release], set[tuple[object, ...]]]


def build_prunings(tree: Tree) -> Iterator[Pruning]:
    """One for each file, since its guards share the test of nvcc."""
    for language, scripts in build_scripts(tree.whole()).items():
        yield from _prunings(tree, language, scripts)


def _prunings(tree: Tree, language: str, scripts: list[str]) -> Iterator[Pruning]:
    """The pruned files are read again, and must give each release the same commands."""
    read = import_module(f"guardfix.builds.{language}").read
    pruned = import_module(f"{__name__}.{'shell' if language == 'autoconf' else language}").pruned

    written, files = set[str](), dict[str, bytes]()  # A module or a sourced file may have any name.

    def outcome(changed: Mapping[str, bytes]) -> tuple[_Arguments, set[str]]:
        other = tree.whole().with_files(changed)
        commands = list(read(other, scripts))
        written.update(word.path for command in commands for word in command.words)
        return _arguments(commands), {*other.problems}

    before = outcome({})
    for path in sorted({*scripts, *written} & {*tree.selected(("",))}):
        old = tree.data(path) or b""
        with suppress(Unreadable):  # Its reader names it.
            new = pruned(old.decode("latin-1"), tree.settings.releases).encode("latin-1")
            files |= {path: new} if new and new != old and _may_edit(tree, path) else {}
    is_same = not files or outcome(files) == before
    wrong = [] if is_same else [it for it in files if outcome({it: files[it]}) != before] or list(files)
    for path, new in files.items():
        edits = tuple(_edits(path, tree.data(path) or b"", new))
        yield Pruning(path, edits[0].start, "nvcc", REASON, edits, CHANGES_COMMANDS * (path in wrong))


def _may_edit(tree: Tree, path: str) -> bool:
    is_claimed = b"guardfix: ignore" in (tree.data(path) or b"")
    return not (is_claimed or tree.why_read_only(path) or is_vendored(tree, path))


def _arguments(commands: Sequence[Command]) -> _Arguments:
    found: _Arguments = defaultdict(set)
    for command in commands:
        for release in command.releases if command.words else ():
            found[command.script, release].add((command.tool, *(word.text for word in command.words)))
    return found


def _edits(path: str, old: bytes, new: bytes) -> Iterator[Edit]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, before))]
    for kind, first, last, low, high in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield Edit(path, starts[first], starts[last], 0, b"".join(after[low:high]))

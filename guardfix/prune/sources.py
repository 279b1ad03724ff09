"""The prunings of a tree's C, C++ and CUDA files."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import PurePath

from guardfix.catalog.macros import version_macros
from guardfix.cpp.scans import condition_tokens
from guardfix.cpp.text import Branch, Directive, Source
from guardfix.files.tree import Tree
from guardfix.guards.habits import Habits
from guardfix.model import Edit
from guardfix.model.edits import apply_edits
from guardfix.model.reach import TooComplex
from guardfix.preprocess.program import Program
from guardfix.prune.conditions import Conditions, Verdict, tests_any
from guardfix.prune.cuts import Cutter
from guardfix.prune.flags import flags_gone
from guardfix.prune.headers import Headers, Inclusions, is_cut
from guardfix.prune.outcomes import Outcomes
from guardfix.prune.pruning import Pruning
from guardfix.prune.selfcheck import CHANGES_CODE, keeps_code
from guardfix.prune.views import Views

DEAD_BRANCH = "What no build in the range compiles is removed."
DEAD_HEADER = "No build in the range gets anything from the header, so it is deleted."
# Copies of other projects support their own range of releases.
_VENDORED = re.compile(r"(?i)(_?deps|dependencies|extern(al)?s?|(third|3rd)[-_]?party|vendor(ed)?)([-_].*)?")
_OF_LIBRARY = {"cub": ("CUB_", "CCCL_"), "thrust": ("THRUST_", "CCCL_"), "libcu++": ("_LIBCUDACXX_", "CCCL_")}


def is_vendored(tree: Tree, path: str) -> bool:
    full = tree.settings.root / path
    below = (full.relative_to(each) for each in tree.settings.paths if full.is_relative_to(each))
    parts = min(below, key=lambda each: len(each.parts), default=PurePath(path)).parent.parts
    return any(map(_VENDORED.fullmatch, parts))


class Pruner:
    def __init__(self, program: Program, backend_macros: Iterable[str], created: Collection[str]) -> None:
        """`created` are files that this run's fixes add to the tree."""
        self._program, self._tree = program, program.tree
        self._habits, self._headers = Habits(program, backend_macros), Headers(program)
        self._targets = {*self._tree.targets, *created}
        foreign = (prefixes for library, prefixes in _OF_LIBRARY.items() if self._tree.vendored(library))
        self._outcomes = Outcomes(self._tree.settings.releases, sum(foreign, ()))
        self._views = cache(lambda source: Views(program, self._habits, source))
        self.passed_over: set[str] = set()  # Vendored files that name a version macro.
        self._names: set[str] = set()
        self._flags: set[str] = set()  # Those that no build defines any more.
        self._verdicts: dict[Source, dict[Branch, Verdict]] = {}
        self._includes: dict[Source, set[Directive]] = {}  # Those of headers that go.

    def prunings(self) -> list[Pruning]:
        self._names, naming = _version_names(self._tree, {*self._tree.source_files, *self._targets})
        by_file: dict[Source, list[Pruning]] = {}
        self.passed_over = {source.path for source in naming if is_vendored(self._tree, source.path)}
        while naming:
            for source in filter(self._may_edit, naming):
                with suppress(TooComplex, RecursionError):
                    self._verdicts[source] = self._judge(source)
                if self._verdicts.get(source):
                    by_file[source] = self._checked(source)
            gone = flags_gone(
                self._tree, {source: _edits(its) for source, its in by_file.items()}, self._flags
            )
            self._flags.update(gone)
            naming = list(dict.fromkeys(source for its in gone.values() for source in its))
        dead = self._dead_headers(by_file)
        left = [_not_emptying(source, its) for source, its in by_file.items() if source not in dead]
        prunings = [pruning for its in left for pruning in its]
        return _with_deletions(prunings, dead) if dead else prunings

    def keeps_code(self, path: str, edits: Sequence[Edit]) -> bool:
        source = self._tree.source(path)
        return source is not None and self._keeps_code(source, edits)

    def _keeps_code(self, source: Source, edits: Iterable[Edit]) -> bool:
        with suppress(TooComplex, RecursionError):
            return keeps_code(self._views(source), edits, self._includes.get(source, ()))
        return False

    def _may_edit(self, source: Source) -> bool:
        tree, path = self._tree, source.path
        if path not in self._targets or tree.why_read_only(path) or tree.is_toolkit_copy(path):
            return False
        return not source.doubts and not is_vendored(tree, path)

    def _judge(self, source: Source) -> dict[Branch, Verdict]:
        branches = (each for each in source.branches if tests_any(each, self._names, self._flags))
        tested = {branch.group[0]: None for branch in branches}
        if not tested or not self._views(source).all:
            return {}
        conditions = Conditions(self._views(source), self._outcomes, self._names, self._flags)
        return {branch: its for first in tested for branch, its in conditions.verdicts(first.group).items()}

    def _checked(self, source: Source) -> list[Pruning]:
        """Where the file's prunings fail the self-check, each is tried alone."""
        groups = Cutter(source, self._verdicts.get(source, {}), self._includes.get(source, ())).edits()
        found = [
            Pruning(source.path, owner.start, self._symbol(source, edits), DEAD_BRANCH, tuple(edits))
            for owner, edits in groups.items()
        ]
        sound = found
        if not self._keeps_code(source, _edits(sound)):
            sound = [each for each in found if self._keeps_code(source, each.edits)]
            sound = sound if sound and self._keeps_code(source, _edits(sound)) else []
        return [each if each in sound else each._replace(fault=CHANGES_CODE) for each in found]

    def _symbol(self, source: Source, edits: Sequence[Edit]) -> str:
        directives = source.directives_in(source.line_start(edits[0].start), edits[-1].end)
        words = (word for each in directives for word in condition_tokens(each.rest))
        return next((word for word in words if word in self._names or word in self._flags), "#if")

    def _dead_headers(self, by_file: dict[Source, list[Pruning]]) -> dict[Source, Inclusions]:
        """Takes their includes out of `by_file`'s files, which can empty further headers."""
        dead: dict[Source, Inclusions] = {}
        pending = list(by_file)
        for source in pending:
            edits = {each.path: _edits(its) for each, its in by_file.items()}
            orphans = map(self._tree.source, self._headers.losing_includes(source, edits[source.path]))
            for header in filter(None, (source, *orphans)):
                if header in dead or not self._may_edit(header):
                    continue
                inclusions = self._headers.inclusions_if_dead(header, edits)
                if inclusions and all(map(self._may_edit, inclusions)):
                    for includer, directives in inclusions.items():
                        live = (each for each in directives if not is_cut(each, edits.get(includer.path, ())))
                        self._includes.setdefault(includer, set()).update(live)
                        by_file[includer] = self._checked(includer)
                    pending += inclusions
                    dead[header] = inclusions
        # A header stays unless all its includes go, but for those in headers that go too.
        is_done = all(
            is_cut(each, _edits(by_file[includer]))
            for inclusions in dead.values()
            for includer, directives in inclusions.items()
            for each in directives
        )
        return dead if is_done else {}


def _edits(prunings: Iterable[Pruning]) -> list[Edit]:
    return [edit for pruning in prunings if not pruning.fault for edit in pruning.edits]


def _not_emptying(source: Source, prunings: list[Pruning]) -> list[Pruning]:
    """An empty file would be deleted, and this one's build may list it. So it keeps a line end."""
    if apply_edits(source.text.encode("latin-1"), _edits(prunings)):
        return prunings
    *others, last = prunings
    newline = b"\r\n" if "\r\n" in source.text else b"\n"
    return [*others, last._replace(edits=(*last.edits[:-1], last.edits[-1]._replace(text=newline)))]


def _with_deletions(prunings: list[Pruning], dead: dict[Source, Inclusions]) -> list[Pruning]:
    """The headers go in one step with all that takes their includes out."""
    includes = [(source.path, d) for its in dead.values() for source, ds in its.items() for d in ds]
    needed = [
        each for each in prunings if any(path == each.path and is_cut(d, each.edits) for path, d in includes)
    ]
    deletions = [Edit(header.path, 0, len(header.text), 0, b"") for header in dead]
    path = min(header.path for header in dead)
    whole = Pruning(path, 0, PurePath(path).name, DEAD_HEADER, tuple(sorted([*deletions, *_edits(needed)])))
    return [whole, *(each for each in prunings if each not in needed)]


def _version_names(tree: Tree, paths: Collection[str]) -> tuple[set[str], list[Source]]:
    """The version macros and the project's macros that are written with them, and the files that name any."""
    names, naming = set(version_macros()), dict[str, Source]()
    fresh = set(names)
    while fresh:
        needles = {name.encode("latin-1") for name in fresh}
        needles = {b"_VER" if b"_VER" in each else each for each in needles}
        found = (path for path in paths if any(each in (tree.data(path) or b"") for each in needles))
        words = [name.encode("latin-1") for name in fresh]
        exact = (path for path in found if any(each in (tree.data(path) or b"") for each in words))
        sources = list(filter(None, map(tree.source, exact)))
        naming |= {source.path: source for source in sources}
        macros = (macro for source in sources for macro in source.defines.values())
        fresh = {macro.name for macro in macros if _is_written_with(macro.body, fresh)} - names
        names |= fresh
    return names, [naming[path] for path in sorted(naming)]


def _is_written_with(body: str, names: set[str]) -> bool:
    """A body with statements in it cannot stand in an #if."""
    return ";" not in body and not names.isdisjoint(condition_tokens(body))

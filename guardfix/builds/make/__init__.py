"""Makefiles, read as GNU Make would read them on each release, without running anything."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from guardfix.builds.commands import Command, Tool
from guardfix.builds.make.evaluate import GUARD, Evaluation, Settings
from guardfix.builds.make.files import Makefiles
from guardfix.builds.make.programs import RecipeSplitter
from guardfix.builds.make.recipes import Recipes
from guardfix.builds.make.syntax import Arm
from guardfix.builds.make.variables import Event
from guardfix.builds.nvcc_options import named_architectures, options_in
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree

MOST_CONFIGURATIONS = 24
MOST_STEPS_IN_ALL = 400_000  # Of one Makefile, after which no further setting is tried.
_STARTS = ("Makefile", "makefile", "GNUmakefile", "Makefile.in", "Makefile.am")
_OTHER_LANGUAGES = (".PL", ".bat", ".md", ".txt", ".rst", ".orig", ".bak", ".patch", ".diff", "~")
_TURNS_CUDA_ON = re.compile(rf"(?i)(?!{GUARD})nvcc|cuda")
_HAS_FLAGS = re.compile(
    rf"gencode|\barch=|sm_|nvToolsExt|std=c\+\+|\.cu\b|{GUARD}|(?:ARCH|SM|CAP|COMPUTE|CC)\w*\s*[:?+]?=\s*\d"
)
_GENERATED = re.compile(rb"(?im)^#.*(?:generated (?:automatically )?(?:by|from)|generated file: do not edit)")


def read(tree: Tree, paths: Sequence[str]) -> Iterator[Command]:
    files, included = Makefiles(tree), set[str]()
    paths = [path for path in paths if not path.endswith(_OTHER_LANGUAGES) and not _is_generated(tree, path)]
    for script in sorted({*paths, *_includers(tree, paths)}, key=lambda path: (not _is_start(path), path)):
        if script not in included or _is_start(script):
            try:
                yield from _Script(files, script, included).commands()
            except Unreadable as problem:
                tree.problems[script] = str(problem)
            except RecursionError:
                tree.problems[script] = "its variables nest too deeply to follow"


class _Script:
    """A Makefile is read as it is, and again with each setting that leads to more lines about CUDA."""

    def __init__(self, files: Makefiles, path: str, included: set[str]) -> None:
        self._files, self._path, self._included = files, path, included
        self._splitter: RecipeSplitter | None = None

    def commands(self) -> list[Command]:
        pending: list[tuple[Arm | None, Settings]] = [(None, {})]
        seen, tried, steps = set[Arm | None](), list[Settings](), 0
        found, exported = list[Command](), list[Command]()
        for arm, settings in pending:
            # Once nvcc runs, a setting is only worth a pass if it brings other flags.
            if (
                arm in seen
                or settings in tried
                or (arm and seen and not self._files.remembered(_has_flags, arm))
            ):
                continue
            if arm and (len(tried) == MOST_CONFIGURATIONS or steps > MOST_STEPS_IN_ALL):
                self._note("flags under more options than were followed", [arm])
                continue
            tried.append(settings)
            further: dict[Arm, Settings] = {}
            passes = list(self._passes(settings, _has_flags))
            if not settings and not any(_runs_nvcc(run) for _, run, _ in passes):
                passes = list(self._passes(settings, _may_turn_cuda_on))
            for evaluation, run, kept in passes:
                found += run
                exported += kept
                if has_nvcc := _runs_nvcc(run):
                    seen.update((None, *evaluation.events(Event.TAKEN)))
                for each, (name, value) in (
                    evaluation.events(Event.UNTAKEN) if has_nvcc or not settings else ()
                ):
                    # A variable that leads there on one release is better than forcing the arm on all.
                    if name is not each or each not in further:
                        further[each] = {name: value}
                steps += evaluation.variables.steps
                self._included.update(evaluation.events(Event.INCLUDED))
                self._note(
                    "flags under a version test that cannot be followed", evaluation.events(Event.LOST)
                )
            arms = sorted(further, key=lambda each: -self._files.remembered(_mentions_of_cuda, each))
            pending += ((each, {**settings, **further[each]}) for each in arms)
        return found if _runs_nvcc(found) else found + exported

    def _passes(
        self, settings: Settings, wanted: Callable[[Arm], bool]
    ) -> Iterator[tuple[Evaluation, list[Command], list[Command]]]:
        """Releases that get the same rules share one. Each has the commands that are run, and those kept."""
        files, left = self._files, (1 << len(self._files.tree.settings.releases)) - 1
        condition = " and ".join(_described(name, value) for name, value in settings.items()) or None
        while left:
            make = Evaluation(files, self._path, left, settings, wanted)
            self._splitter = self._splitter or RecipeSplitter(make)
            recipes, run, kept = Recipes(make, self._splitter, condition), list[Command](), list[Command]()
            for group, both in make.variables.each(partial(_commands, recipes), make.variables.releases):
                releases = files.releases(group)
                for found, commands in zip((run, kept), both, strict=True):
                    found += (each._replace(release=releases[0], alike=releases[1:]) for each in commands)
            left &= ~make.variables.releases
            yield make, run, kept

    def _note(self, what: str, arms: Sequence[Arm]) -> None:
        releases = set(self._files.tree.settings.releases)
        for arm in arms:
            flags = (*named_architectures(arm.written), *options_in(arm.written))
            if any(not releases.issubset(flag.accepted) for flag in flags):
                self._files.tree.unchecked[what].add((arm.test.block and arm.test.block.path) or self._path)


def _runs_nvcc(commands: Sequence[Command]) -> bool:
    return any(command.tool is Tool.NVCC for command in commands)


def _commands(recipes: Recipes) -> tuple[list[Command], list[Command]]:
    run = recipes.commands()
    return run, [] if _runs_nvcc(run) else list(recipes.exported())


def _mentions_of_cuda(arm: Arm) -> int:
    return len(_TURNS_CUDA_ON.findall(arm.written))


def _may_turn_cuda_on(arm: Arm) -> bool:
    return bool(_TURNS_CUDA_ON.search(arm.written))


def _has_flags(arm: Arm) -> bool:
    return bool(_HAS_FLAGS.search(arm.written) or any(options_in(arm.written)))


def _described(name: str | Arm, value: str) -> str:
    if isinstance(name, str):
        return f"{name}={value}"
    return f"{name.keyword} {name.test.raw.strip()}" if name.keyword else "else"


def _is_start(path: str) -> bool:
    return posixpath.basename(path) in _STARTS


def _is_generated(tree: Tree, path: str) -> bool:
    sources = (f"{path}.in", f"{path.removesuffix('.in')}.am")
    return any(map(tree.exists, sources)) or bool(_GENERATED.search((tree.data(path) or b"")[:400]))


def _includers(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    """The Makefiles that only speak of CUDA through a file that they include."""
    if names := {re.escape(posixpath.basename(path)) for path in paths if not _is_start(path)}:
        includes = re.compile(rf"(?m)^\s*[-s]?include\b.*(?:{'|'.join(sorted(names))})")
        for path in (path for name in _STARTS for path in tree.by_name.get(name, ())):
            if includes.search((tree.data(path) or b"").decode("latin-1")) and not _is_generated(tree, path):
                yield path

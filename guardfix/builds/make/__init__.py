"""Makefiles, read as GNU Make would read them on each release, without running anything."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from guardfix.builds.commands import Command, Tool
from guardfix.builds.make.evaluate import GUARD, Evaluation, Handed, Settings
from guardfix.builds.make.files import STARTS, Makefiles
from guardfix.builds.make.programs import RecipeSplitter
from guardfix.builds.make.recipes import Recipes
from guardfix.builds.make.sub_makes import RUNS_MAKE, SubMake, sub_makes
from guardfix.builds.make.syntax import Arm, Text
from guardfix.builds.make.variables import Event
from guardfix.builds.nvcc_options import named_architectures, options_in
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree

MOST_CONFIGURATIONS = 24
MOST_STEPS_IN_ALL = 400_000  # Of one Makefile, after which no further setting is tried.
MOST_SUB_MAKES = 1000  # Below one Makefile.
_OTHER_LANGUAGES = (".PL", ".bat", ".md", ".txt", ".rst", ".orig", ".bak", ".patch", ".diff", "~")
_TURNS_CUDA_ON = re.compile(rf"(?i)(?!{GUARD})nvcc|cuda")
_HAS_FLAGS = re.compile(
    rf"gencode|\barch=|sm_|nvToolsExt|std=c\+\+|\.cu\b|{GUARD}|(?:ARCH|SM|CAP|COMPUTE|CC)\w*\s*[:?+]?=\s*\d"
)
_GENERATED = re.compile(rb"(?im)^#.*(?:generated (?:automatically )?(?:by|from)|generated file: do not edit)")


def read(tree: Tree, paths: Sequence[str]) -> Iterator[Command]:
    files, included = Makefiles(tree), set[str]()
    everyone = (1 << len(tree.settings.releases)) - 1
    paths = [path for path in paths if not path.endswith(_OTHER_LANGUAGES) and not _is_generated(tree, path)]
    for path in (path for path in paths if path.endswith(".am") and GUARD in files.text(path)):
        note_stale_output(tree, path)
    scripts = {*paths, *_includers(tree, paths), *_callers(files, paths)}
    for script in sorted(scripts, key=lambda path: (not _is_start(path), path)):
        if script not in included or _is_start(script):
            try:
                yield from _Script(files, script, included, everyone, None, set()).commands()
            except Unreadable as problem:
                tree.problems[script] = str(problem)
            except RecursionError:
                tree.problems[script] = "its variables nest too deeply to follow"


def note_stale_output(tree: Tree, path: str) -> None:
    """For a Makefile.am that has or gets a guard: configure reads the Makefile.in beside it."""
    output = path.removesuffix(".am") + ".in"
    if path.endswith(".am") and tree.exists(output) and GUARD.encode() not in (tree.data(output) or b""):
        tree.problems[output] = f"it lacks the guards of {path}, from which it is generated: run `autoreconf`"


class _Script:
    """A Makefile is read as it is, and again with each setting that leads to more lines about CUDA."""

    def __init__(
        self,
        files: Makefiles,
        path: str,
        included: set[str],
        releases: int,
        handed: Handed | None,
        followed: set[object],
    ) -> None:
        self._releases, self._handed, self._followed = releases, handed, followed
        self._below: list[Command] = []  # Of the sub-makes.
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
            found += self._stops([evaluation for evaluation, _, _ in passes], settings)
            for evaluation, run, kept in passes:
                found += run
                exported += kept
                if has_nvcc := _runs_nvcc(run):
                    seen.update((None, *evaluation.events(Event.TAKEN)))
                for each, (name, value) in (
                    evaluation.events(Event.UNTAKEN) if has_nvcc or self._below or not settings else ()
                ):
                    # A variable that leads there on one release is better than forcing the arm on all.
                    if name is not each or each not in further:
                        further[each] = {name: value}
                steps += evaluation.variables.steps
                self._included.update(evaluation.events(Event.INCLUDED))
                for ladder in evaluation.events(Event.LOST):
                    further |= {each: {each: ""} for each in self._failing_either_way(ladder)}
                    self._note("flags under a version test that cannot be followed", ladder)
            arms = sorted(further, key=lambda each: -self._files.remembered(_mentions_of_cuda, each))
            pending += ((each, {**settings, **further[each]}) for each in arms)
        return found + self._below + ([] if _runs_nvcc(found) else exported)

    def _passes(
        self, settings: Settings, wanted: Callable[[Arm], bool]
    ) -> Iterator[tuple[Evaluation, list[Command], list[Command]]]:
        """Releases that get the same rules share one. Each has the commands that are run, and those kept."""
        files, left = self._files, self._releases
        condition = _condition(settings)
        while left:
            make = Evaluation(files, self._path, left, settings, wanted, self._handed)
            self._splitter = self._splitter or RecipeSplitter(make)
            recipes, run, kept = Recipes(make, self._splitter, condition), list[Command](), list[Command]()
            for group, told in make.variables.each(
                partial(_commands, make, recipes), make.variables.releases
            ):
                releases = files.releases(group)
                for found, commands in zip((run, kept), told[:2], strict=True):
                    found += (each._replace(release=releases[0], alike=releases[1:]) for each in commands)
                for each in told[2]:
                    self._follow(each, group, condition)
            left &= ~make.variables.releases
            yield make, run, kept

    def _follow(self, sub_make: SubMake, releases: int, condition: str | None) -> None:
        script, handed = sub_make
        key = script, releases, *handed.given.items(), None, *handed.environment.items()
        if len(self._followed) == MOST_SUB_MAKES:
            self._files.tree.unchecked["flags for more sub-makes than were followed"].add(self._path)
        elif key not in self._followed:
            self._followed.add(key)
            # A broken file costs only itself, and is named when it is read on its own.
            with suppress(Unreadable, RecursionError):
                for each in _Script(self._files, script, set(), releases, handed, self._followed).commands():
                    both = " and ".join(filter(None, (condition, each.condition))) or None
                    self._below.append(each._replace(script=self._path, condition=both))

    def _stops(self, passes: Sequence[Evaluation], settings: Settings) -> Iterator[Command]:
        """Each $(error) that the newest release reaches for being that release."""
        reaching: dict[tuple[Text, bool], tuple[int, Evaluation]] = {}
        for make in passes:
            for stop in make.events(Event.STOP):
                reaching[stop] = reaching.get(stop, [0])[0] | make.variables.releases, make
        for (text, is_asked), (group, make) in reaching.items():
            releases, newest = self._files.releases(group), self._files.tree.settings.releases[-1]
            if newest in releases and (is_asked or group != self._releases):
                word = make.placed(text)._replace(text="$(error)")
                command = Command(self._path, releases[0], Tool.REFUSAL, (), word, (), alike=releases[1:])
                yield command._replace(condition=_condition(settings))

    def _failing_either_way(self, ladder: Sequence[Arm]) -> list[Arm]:
        """The arms that name architectures, if some release rejects each, whatever the test gives."""
        named = {arm: its for arm in ladder if (its := list(named_architectures(arm.written)))}
        is_certain = len(named) > 1 and any(
            all(any(release not in flag.accepted for flag in its) for its in named.values())
            for release in self._files.releases(self._releases)
        )
        return list(named) if is_certain else []

    def _note(self, what: str, arms: Sequence[Arm]) -> None:
        releases = set(self._files.tree.settings.releases)
        for arm in arms:
            flags = (*named_architectures(arm.written), *options_in(arm.written))
            if any(not releases.issubset(flag.accepted) for flag in flags):
                self._files.tree.unchecked[what].add((arm.test.block and arm.test.block.path) or self._path)


def _runs_nvcc(commands: Sequence[Command]) -> bool:
    return any(command.tool is Tool.NVCC for command in commands)


def _commands(make: Evaluation, recipes: Recipes) -> tuple[list[Command], list[Command], list[SubMake]]:
    run = recipes.commands()
    return run, [] if _runs_nvcc(run) else list(recipes.exported()), list(sub_makes(make))


def _mentions_of_cuda(arm: Arm) -> int:
    return len(_TURNS_CUDA_ON.findall(arm.written))


def _may_turn_cuda_on(arm: Arm) -> bool:
    return bool(_TURNS_CUDA_ON.search(arm.written))


def _has_flags(arm: Arm) -> bool:
    return bool(_HAS_FLAGS.search(arm.written) or any(options_in(arm.written)))


def _condition(settings: Settings) -> str | None:
    return " and ".join(_described(name, value) for name, value in settings.items()) or None


def _described(name: str | Arm, value: str) -> str:
    if isinstance(name, str):
        return f"{name}={value}"
    return f"{name.keyword} {name.test.raw.strip()}" if name.keyword else "else"


def _is_start(path: str) -> bool:
    return posixpath.basename(path) in STARTS


def _is_generated(tree: Tree, path: str) -> bool:
    sources = (f"{path}.in", f"{path.removesuffix('.in')}.am")
    return any(map(tree.exists, sources)) or bool(_GENERATED.search((tree.data(path) or b"")[:400]))


def _callers(files: Makefiles, paths: Sequence[str]) -> Iterator[str]:
    """The Makefiles further up, which may hand down a bare number without speaking of CUDA."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    for path in files.paths.intersection(str(folder / name) for folder in folders for name in STARTS):
        if path not in paths and RUNS_MAKE.search(text := files.text(path)) and _HAS_FLAGS.search(text):
            yield from [] if _is_generated(files.tree, path) else [path]


def _includers(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    """The Makefiles that only speak of CUDA through a file that they include."""
    if names := {re.escape(posixpath.basename(path)) for path in paths if not _is_start(path)}:
        includes = re.compile(rf"(?m)^\s*[-s]?include\b.*(?:{'|'.join(sorted(names))})")
        for path in (path for name in STARTS for path in tree.by_name.get(name, ())):
            if includes.search((tree.data(path) or b"").decode("latin-1")) and not _is_generated(tree, path):
                yield path

"""What the build files prove about how a unit is compiled: its architectures, its macros and its standard."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, cast

from guardfix.builds.arguments import architectures_of, is_followed, macros_of, standard_of
from guardfix.builds.commands import Command, Tool
from guardfix.builds.languages import LANGUAGES
from guardfix.builds.settled import ARCHITECTURE, is_settled
from guardfix.engine.other_builds import OtherBuilds
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Release
from guardfix.model.settings import Define
from guardfix.preprocess.predefined import is_version_macro

_COMPILES = ("-c", "-dc", "-ptx", "-cubin", "-fatbin", "--compile", "--ptx", "--cubin", "--fatbin")
_YEARS = {"98": "00", "0x": "11", "1y": "14", "1z": "17", "2a": "20"}
_PLAIN_VALUE = re.compile(r"[\w.]*", re.ASCII)

T = TypeVar("T", bound=Hashable)


class _Job(NamedTuple):
    """The commands of one recipe or target, under all options and on all releases."""

    language: str
    script: str
    commands: list[Command]


class BuildDefaults:
    def __init__(self, tree: Tree, commands: Mapping[str, Sequence[Command]]) -> None:
        """`commands` are those of each language, from all of the tree's build files."""
        self._releases, self.others = tree.settings.releases, OtherBuilds(tree)
        self._tree, self._jobs = tree, list[_Job]()
        self._naming: dict[str, list[int]] = defaultdict(list)
        self._nameless: list[int] = []  # Jobs whose sources are not known, and those that only carry flags.
        jobs: dict[tuple[str, str, object, object], list[Command]] = defaultdict(list)
        for language, its in commands.items():
            for command in (each for each in its if each.tool not in (Tool.LINKER, Tool.REFUSAL)):
                jobs[language, command.script, command.place, command.sources].append(command)
        for index, ((language, *_), its) in enumerate(jobs.items()):
            self._jobs.append(_Job(language, its[0].script, its))
            for unit in its[0].sources or ():
                self._naming[unit].append(index)
            self._nameless += [] if its[0].sources else [index]
        self._architectures, self._is_settled = cache(self._find_architectures), cache(self._find_settled)
        self._tied, self._files = cache(self._find_tied), cache(self._find_files)
        self._define = cache(lambda jobs, name: tuple(self._find_define(jobs, name)))

    def scripts(self, unit: str) -> tuple[str, ...]:
        """The build files whose commands name it."""
        return tuple(sorted({self._jobs[job].script for job in self._naming.get(unit, ())}))

    def meets_nvcc(self, unit: str) -> bool:
        return any(self._has(job, Tool.NVCC) for job in self._naming.get(unit, ()))

    def architectures(self, unit: str) -> dict[Release, frozenset[str]]:
        """For each release on which it is compiled for these alone."""
        own, near = [job for job in self._naming.get(unit, ()) if self._has(job, Tool.NVCC)], self._near(unit)
        found: dict[Release, frozenset[str]] = {}
        for job in (*own, *near) if own else ():
            if (its := self._architectures(job)) is None:
                return {}
            found |= {r: found.get(r, names) | names for r, names in its.items() if job in own or r in found}
        is_proved = found and all(self._is_settled(job, ARCHITECTURE) for job in own)
        return found if is_proved and self._is_only_build(unit, frozenset().union(*found.values())) else {}

    def defines(self, unit: str) -> tuple[Define, ...]:
        """The macros whose value follows from the release."""
        jobs = self._naming.get(unit, ())
        names = {name for job in jobs for name in self._tied(self._jobs[job].script)}
        names -= {define.name for define in self._tree.settings.defines}
        if not names or any(map(self._may_compile, self._near(unit))):
            return ()
        found = tuple(define for name in sorted(names) for define in self._define(tuple(jobs), name))
        if not found or not self._is_only_build(unit):
            return ()
        others = self.others
        return tuple(it for it in found if not any(map(others.is_public, others.files_naming(it.name))))

    def standards(self, unit: str) -> dict[Release, str]:
        """The oldest that each release gets, where no option is given if there is such a build."""
        jobs = self._naming.get(unit) or [job for job in self._near(unit) if self._may_compile(job)]
        tool = Tool.NVCC if self._tree.is_cuda(unit) else Tool.HOST
        commands = [each for job in jobs for each in self._jobs[job].commands if each.tool is tool]
        found: dict[Release, tuple[bool, bool, str, str]] = {}
        for command in commands:
            name = standard_of(command) or ""
            rank = bool(command.condition), not name, _YEARS.get(name[-2:], name[-2:]), name
            found |= {release: min(found.get(release, rank), rank) for release in command.releases}
        return {release: name for release, (*_, name) in found.items() if name}

    def _has(self, job: int, tool: Tool) -> bool:
        return any(command.tool is tool for command in self._jobs[job].commands)

    def _near(self, unit: str) -> list[int]:
        """The jobs that name no source, in its own build or in a folder around it."""
        scripts = self.scripts(unit)
        around = ((job, self._jobs[job].script) for job in self._nameless)
        return [job for job, it in around if it in scripts or unit.startswith(it[: it.rfind("/") + 1])]

    def _may_compile(self, job: int) -> bool:
        return any(
            command.sources != ()
            or any(word.text in _COMPILES or word.text.endswith(UNIT_SUFFIXES) for word in command.words)
            for command in self._jobs[job].commands
        )

    def _ways(self, job: int, of: Callable[[Command, Release], T], nothing: T) -> dict[Release, set[T]]:
        """For each release. CMake adds up what its tools get, so one that gets nothing does not count."""
        by_tool: dict[Release, dict[Tool, set[T]]] = defaultdict(lambda: defaultdict(set))
        for command in self._jobs[job].commands:
            for release in command.releases:
                by_tool[release][command.tool].add(of(command, release))
        return {
            release: set[T]().union(*(its for its in tools.values() if its != {nothing})) or {nothing}
            for release, tools in by_tool.items()
        }

    def _find_architectures(self, job: int) -> dict[Release, frozenset[str]] | None:
        def of(command: Command, release: Release) -> frozenset[str] | None:
            is_for_nvcc = command.tool in (Tool.NVCC, Tool.ARCHITECTURES)
            return architectures_of(command, release) if is_for_nvcc else frozenset()

        _, _, commands = self._jobs[job]
        compiles = self._may_compile(job) and any(each.tool is not Tool.HOST for each in commands)
        if compiles and not (self._hooks(job) and all(map(is_followed, commands))):
            return None
        if any(of(command, command.release) is None for command in commands):  # Spares the other releases.
            return None
        found, nothing = {}, cast(frozenset[str] | None, frozenset())
        for release, ways in self._ways(job, of, nothing).items():
            if None in ways or (compiles and frozenset() in ways):
                return None
            found[release] = frozenset[str]().union(*filter(None, ways))
        return found

    def _find_tied(self, script: str) -> set[str]:
        """The macros that only some releases get with some value, and that the build names nowhere else."""
        jobs = [index for index, job in enumerate(self._jobs) if job.script == script and self._hooks(index)]
        releases: dict[tuple[str, str | None], set[Release]] = defaultdict(set)
        places: dict[str, set[tuple[str, int]]] = defaultdict(set)
        macros: dict[int, Any] = {}  # Commands share their tuples of words.
        for command in (command for job in jobs for command in self._jobs[job].commands):
            if id(command.words) not in macros:
                macros[id(command.words)] = macros_of(command)
            for name, (value, word) in macros[id(command.words)].items():
                releases[name, value].update(command.releases)
                places[name].add((word.path, word.start))
        names = {name for (name, _), its in releases.items() if len(its) < len(self._releases)}
        files = set[str]().union(*map(self._files, jobs)) if names else ()
        text = b"\n".join(self._tree.data(path) or b"" for path in files).decode("latin-1")
        return {
            name
            for name in names
            if len(_naming(name).findall(text)) == len(places[name]) and not is_version_macro(name)
        }

    def _find_define(self, jobs: Sequence[int], name: str) -> Iterable[Define]:
        def of(command: Command, _: Release) -> str | None:
            return macros_of(command).get(name, (None,))[0]

        ways = [self._ways(job, of, None) for job in jobs]
        values = [set[str | None]().union(*(its.get(r, ()) for its in ways)) for r in self._releases]
        if any(len(its) != 1 for its in values) or all(its == values[0] for its in values):
            return
        if not all(_PLAIN_VALUE.fullmatch(value or "") for (value,) in values):
            return
        if not all(self._is_settled(job, _naming(name)) for job in jobs):
            return
        first, last = self._releases[0], self._releases[-1]
        for (value,), pairs in groupby(zip(self._releases, values, strict=True), lambda pair: pair[1]):
            run = [release for release, _ in pairs]
            if value is not None:
                yield Define(name, value, None if first in run else run[0], None if last in run else run[-1])

    def _hooks(self, job: int) -> Any:
        """The language's module `settled`, if its reader can tell all that a command may get."""
        language = self._jobs[job].language
        can_tell = any(each.name == language and each.can_settle for each in LANGUAGES)
        return import_module(f"guardfix.builds.{language}.settled") if can_tell else None

    def _find_settled(self, job: int, flags: re.Pattern[str]) -> bool:
        if not (hooks := self._hooks(job)):
            return False
        commands = {id(command.detail): command for command in self._jobs[job].commands}.values()
        steps = (None if command.is_partial else hooks.steps(command) for command in commands)
        return all(its is not None and is_settled(its, flags) for its in steps)

    def _find_files(self, job: int) -> frozenset[str]:
        hooks, commands = self._hooks(job), self._jobs[job].commands
        readings = {id(command.detail): command for command in commands}.values()
        return frozenset[str]().union(*map(hooks.files, readings)) if hooks else frozenset()

    @cached_property
    def _followed(self) -> frozenset[str]:
        return frozenset[str]().union(*(self._files(jobs[0]) for jobs in self._naming.values()))

    def _is_only_build(self, unit: str, architectures: frozenset[str] | None = None) -> bool:
        own = frozenset[str]().union(*map(self._files, self._naming[unit]))
        # A build in a folder around it may run this one with other flags.
        apart = {path for path in self._followed if not unit.startswith(path[: path.rfind("/") + 1])}
        return not self.others.may_compile(unit, own | apart, architectures)


def _naming(macro: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<=-[DU])|\b){macro}\b")

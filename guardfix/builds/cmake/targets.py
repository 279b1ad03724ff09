"""The targets of a project, and the commands that each release gets for them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from guardfix.builds.cmake.alternatives import union
from guardfix.builds.cmake.conditions import truth
from guardfix.builds.cmake.files import CMakeFiles
from guardfix.builds.cmake.generator import generated
from guardfix.builds.cmake.state import CMakeState
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.text import EMPTY, NOWHERE, UNKNOWN, UNSET, Traced, is_opaque, joined, made
from guardfix.builds.cmake.variables import Scope
from guardfix.builds.commands import Command, Tool, Word
from guardfix.builds.nvcc_options import CCCL_3
from guardfix.model import Release

MACROS = "<MACROS>"  # The property with the definitions that depend on the release.

_WORD = re.compile(r"""(?!SHELL:)(?:(?<=SHELL:)|(?<![^\s;]))[^\s;]+""")
_TELLING = re.compile(r"(?:sm_|compute_|\+\+)(?=\d)|nvToolsExt")
_UNFOLLOWED = re.compile(rf"(?:sm_|compute_|arch=|(?<![^\s;])(?=.(?![^\s;]))){UNKNOWN}")
_NUMBERED = re.compile(r"(?:sm|compute)_\d")
_WITHOUT_NUMBER = re.compile(rf"(?<=[=;\s])(?:sm|compute)_{UNSET}?(?![^\s;,])")
_BRINGS_CCCL = re.compile(r"(?i)\b(?:cccl|thrust|cub|libcudacxx)\b")
_HOST_FLAG = re.compile(r"(?<![^\s;])[^\s;]*(?:std[=:]|cccl|IGNORE)[^\s;]*")
_NEW_STANDARD = re.compile(r"_std_(?:17|2\d)")


class Known(NamedTuple):
    """What holds where a statement runs."""

    versions: tuple[str, ...]  # The variables that have the toolkit's version.
    condition: str
    releases: int = 0  # Those that get there, one bit each.


class Finder(NamedTuple):
    """A statement that finds the toolkit."""

    version: str  # The variable that it sets.
    statement: CMakeStatement
    standards: Sequence[tuple[str, Traced]]  # The variables that may hold a C++ standard by then.


class CMakeDetail(NamedTuple):
    """What the remedy needs to know of a command."""

    statement: CMakeStatement  # That makes the target.
    is_find_cuda: bool
    known: Mapping[CMakeStatement, Known]
    finders: Sequence[Finder]
    files: CMakeFiles
    minimum: str  # The project's oldest CMake.
    is_partial: bool = False  # A source or a whole argument was not followed.


@dataclass(eq=False)
class CMakeTarget:
    name: str
    statement: CMakeStatement
    folder: str
    releases: int
    properties: Scope  # Also its directory's flags: FLAGS, HOST_FLAGS, and those PASSED_ON to nvcc.
    is_find_cuda: bool = False
    is_shared: bool = False
    has_language: bool = False
    is_interface: bool = False  # Its users compile its sources.
    is_search: bool = False  # A find_path for Thrust or CUB.
    is_refusal: bool = False  # An error that stops its releases.
    is_stand_in: bool = False  # It only carries flags to be judged.
    has_other_sources: bool = False  # That are not followed.
    sources: dict[str, None] = field(default_factory=dict)
    # Links, include folders, definitions and features, each with its releases and whether users inherit it.
    usage: list[tuple[str, int, Traced, bool]] = field(default_factory=list)


def matters(kind: str, value: Traced) -> bool:
    """Whether a rule reads it, if a target or its users get it."""
    return kind == "features" or "IGNORE" in value.text or bool(_BRINGS_CCCL.search(value.text))


class TargetCommands:
    def __init__(
        self,
        state: CMakeState,
        script: str,
        targets: Sequence[CMakeTarget],
        named: Mapping[str, list[CMakeTarget]],
        marked_cuda: set[str],
        detail: CMakeDetail,
    ) -> None:
        self._state, self._script, self._targets, self._detail = state, script, targets, detail
        self._marked_cuda = marked_cuda  # Sources that are given the language.
        # Targets share most of their flags and of what they link.
        self._words, self._word = cache(self._find_words), cache(self._find_word)
        self._host_flags = cache(lambda flags: flags.matches(_HOST_FLAG))
        self._releases_in = cache(lambda mask: [r for at, r in enumerate(state.releases) if mask >> at & 1])
        self._usage = cache(_usage_of)
        self._has_macros = any(target.properties.find(MACROS) for target in targets)
        self._links = cache(
            lambda target: [
                (other, is_inherited)
                for kind, _, value, is_inherited in target.usage
                if kind == "links"
                for other in named.get(value.text, ())
            ]
        )
        # No release before that asks anything of the host compiler.
        self._asking_host = union(1 << at for at, release in enumerate(state.releases) if release >= CCCL_3)

    def __iter__(self) -> Iterator[Command]:
        for target in self._targets:
            yield from self._commands(target)

    def _commands(self, target: CMakeTarget) -> Iterator[Command]:
        statement = target.statement
        used = self._used_by(target)
        givers = [] if target.is_interface else [each for each in used if each is target or each.is_interface]
        sources = [path for each in givers for path in each.sources]
        if target.has_other_sources and givers:
            sources += self._state.files.units_from(f"{target.folder}/" if target.folder else "")
        cuda = tuple(path for path in sources if path.endswith(".cu") or path in self._marked_cuda)
        host = tuple(
            path for path in sources if not path.endswith((".cu", ".c")) and path not in self._marked_cuda
        )
        base = Command(
            self._script,
            self._state.releases[0],
            Tool.NVCC,
            (),
            Word(
                statement.name,
                statement.path,
                statement.start,
                statement.start + len(statement.name),
                statement.start,
            ),
            cuda,
            target.name if target.is_shared and not target.has_other_sources else None,
            detail=self._detail._replace(
                statement=statement,
                is_find_cuda=target.is_find_cuda,
                is_partial=any(each.has_other_sources for each in givers),
            ),
        )
        if target.is_refusal:
            yield from self._each_release(base._replace(tool=Tool.REFUSAL), target.releases, EMPTY, ())
        for units in filter(None, (cuda, host)) if self._has_macros and not target.is_search else ():
            defining = base._replace(tool=Tool.MACROS, sources=units)
            yield from self._for(defining, target, lambda: self._read(target, MACROS), ())
        # Sources that the build generates are not in the tree.
        may_have_cuda = cuda or target.is_stand_in or target.has_other_sources
        if may_have_cuda and (target.has_language or target.is_find_cuda):
            yield from self._for(base, target, lambda: self._options(target, used, "CUDA"), used)
            listing = base._replace(tool=Tool.ARCHITECTURES)
            yield from self._for(listing, target, lambda: self._read(target, "CUDA_ARCHITECTURES"), ())
        host += cuda if target.is_search else ()
        only_cuda = statement.name.startswith(("cuda_compile", "cuda_wrap"))
        if host and not only_cuda and (target.is_search or self._detail.known[statement].versions):
            compiling = base._replace(tool=Tool.HOST, sources=host)
            yield from self._for(compiling, target, lambda: self._options(target, used, "CXX"), used)
        for kind, releases, value, _ in target.usage:
            if kind == "links" and "nvToolsExt" in value.text:
                yield from self._each_release(
                    base._replace(tool=Tool.LINKER, library=None), releases, value, ()
                )

    def _for(
        self, base: Command, target: CMakeTarget, compute: Callable[[], Traced], used: Sequence[CMakeTarget]
    ) -> Iterator[Command]:
        variables = self._state.variables
        variables.live = target.releases & (self._asking_host if base.tool is Tool.HOST else -1)
        if not variables.live:
            return
        usage = [
            (releases, value)
            for each in used
            for releases, value, is_inherited in self._usage(each)
            if each is target or is_inherited
        ]
        values: dict[Traced, int] = {}
        for releases, value in variables.each_way(compute):
            values[value] = values.get(value, 0) | releases
        for value, releases in values.items():
            yield from self._each_release(base, releases, value, usage)
        yield from self._without_number(base, values) if base.tool is Tool.NVCC else ()

    def _without_number(self, base: Command, values: Mapping[Traced, int]) -> Iterator[Command]:
        """A ladder of version tests that sets the X of `sm_${X}` for older releases alone."""
        numbered = union(its for value, its in values.items() if _NUMBERED.search(value.text))
        for value, releases in values.items():
            lacking = value.matches(_WITHOUT_NUMBER)
            is_later = numbered & ~releases & ((releases & -releases) - 1)
            # It may be the user's to give, unless the older releases get it from the project.
            others = (it for it, its in values.items() if its & is_later)
            if lacking and is_later and not any(_WITHOUT_NUMBER.search(it.text) for it in others):
                first, *alike = self._releases_in(releases)
                place = self._word(lacking[0].part(0, lacking[0].text.index("_") + 1))
                place = place if place.path else base.place._replace(text=place.text)
                yield base._replace(tool=Tool.REFUSAL, release=first, alike=tuple(alike), place=place)

    def _each_release(
        self, base: Command, releases: int, value: Traced, usage: Sequence[tuple[int, Traced]]
    ) -> Iterator[Command]:
        language = "CXX" if base.tool in (Tool.HOST, Tool.LINKER) else "CUDA"
        is_list = base.tool is Tool.ARCHITECTURES
        if UNKNOWN in value.text and (is_list or (language == "CUDA" and _UNFOLLOWED.search(value.text))):
            self._state.files.tree.unchecked["architectures or options that the build computes"].add(
                base.place.path
            )
        if is_opaque(value.text) and any(map(is_opaque, re.findall(r"(?<![^\s;])\S", value.text))):
            base = base._replace(detail=base.detail._replace(is_partial=True))
        tests_release = any("CUDA_COMPILER_VERSION>" in each.text for _, each in ((0, value), *usage))
        groups = [releases]  # Most releases get the same.
        singles = (1 << at for at in range(releases.bit_length()) if tests_release)
        for mask in dict.fromkeys([*(its for its, _ in usage), *singles]):
            groups = [part for group in groups for part in (group & mask, group & ~mask) if part]
        for group in sorted(groups, key=lambda each: each & -each):
            first, *alike = self._releases_in(group)
            whole = joined([value, *(each for its, each in usage if its & group)], ";")
            words = self._words(whole, language, first if tests_release else base.release)
            yield self._command(base._replace(release=first, alike=tuple(alike)), words)

    def _find_words(self, value: Traced, language: str, release: Release) -> tuple[Word, ...]:
        value = generated(value, language, release)
        parts = [part for part in value.matches(_WORD) if len(part.text) > 1 or not is_opaque(part.text)]
        if _NEW_STANDARD.search(value.text):  # A feature raises the property, and not the flags.
            parts = [p for p in parts if not p.text.startswith("-std=") or p.origins[0] != NOWHERE]
        return tuple(map(self._word, parts))

    def _command(self, base: Command, words: tuple[Word, ...]) -> Command:
        """Its circumstances are those of the statement that names the first architecture."""
        if not all(word.path for word in words):
            words = tuple(word if word.path else Word(word.text, *base.place[1:]) for word in words)
        named = (word for word in words if base.tool is Tool.ARCHITECTURES or _TELLING.search(word.text))
        word, files = next(named, base.place), self._state.files
        statement, _ = files.place(files.bases[word.path] + word.start)
        condition = self._detail.known.get(statement, Known((), "")).condition
        is_default = "CACHE" in statement.text or bool(re.search(r"NOT .*ARCH", condition))
        return base._replace(words=words, condition=condition or None, is_default=is_default)

    def _find_word(self, part: Traced) -> Word:
        """Its bytes are the written stretch around what a release may reject."""

        def follows(at: int) -> bool:
            step = origins[at] - origins[at - 1]
            return step == 1 or (step == 2 and part.text[at] in '"\\')  # An escape.

        origins, telling = part.origins, _TELLING.search(part.text)
        start = min(telling.end(), len(origins) - 1) if telling else 0
        if origins[start] == NOWHERE:
            start = next((at for at, origin in enumerate(origins) if origin != NOWHERE), -1)
        if start < 0:
            return Word(part.text, "", 0, 0, 0)
        end = start + 1
        while start and follows(start):
            start -= 1
        while end < len(origins) and follows(end):
            end += 1
        statement, offset = self._state.files.place(origins[start])
        return Word(
            part.text, statement.path, offset, offset + origins[end - 1] + 1 - origins[start], statement.start
        )

    def _read(self, target: CMakeTarget, name: str) -> Traced:
        return self._state.variables.read(target.properties, name) or EMPTY

    def _options(self, target: CMakeTarget, used: Sequence[CMakeTarget], language: str) -> Traced:
        """In CMake's order, since the last standard counts."""
        if language == "CUDA" and target.is_find_cuda:  # nvcc hands the host's flags to its preprocessor.
            passed_on = self._host_flags(self._read(target, "PASSED_ON"))
            return joined([*passed_on, self._read(target, "FLAGS")], ";")
        flags = self._read(target, "FLAGS" if language == "CUDA" else "HOST_FLAGS")
        parts = [flags] if language == "CUDA" else [*self._host_flags(flags)]
        # Without a standard of its own, CUDA takes that of C++.
        standards = (self._read(target, f"{each}_STANDARD") for each in (language, "CXX"))
        if standard := next((each for each in standards if each.text.isdigit()), None):
            # CMake lowers a standard that is too new and not required, so that is no option to reject.
            is_required = any(
                truth(self._read(target, f"{each}_STANDARD_REQUIRED").text) for each in (language, "CXX")
            )
            may_decay = "17" <= standard.text < "98" and not is_required
            parts.append(joined([made("c++" if may_decay else "-std=c++"), standard]))
        parts += (self._read(target, name) for name in ("COMPILE_OPTIONS", "COMPILE_FLAGS"))
        parts += (self._read(each, "INTERFACE_COMPILE_OPTIONS") for each in used[1:])
        if language == "CUDA" and truth(self._read(target, "CUDA_SEPARABLE_COMPILATION").text):
            parts.append(made("-rdc=true"))
        return joined(parts, ";")

    def _used_by(self, target: CMakeTarget) -> list[CMakeTarget]:
        """The target, and those whose interface it gets."""
        found, seen = [target], {target}
        for each in found:
            for other, is_inherited in self._links(each):
                if other not in seen and (is_inherited or each is target):
                    found.append(other)
                    seen.add(other)
        return found


def _usage_of(target: CMakeTarget) -> list[tuple[int, Traced, bool]]:
    return [
        (releases, made("-Icccl") if kind == "links" else value, is_inherited)
        for kind, releases, value, is_inherited in target.usage
        if matters(kind, value)
    ]

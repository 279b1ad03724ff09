"""What a release objects to in a command, and what it should get instead."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import compress, pairwise
from operator import or_

from guardfix.builds.commands import Command, Objection, Tool, Word
from guardfix.builds.nvcc_options import (
    CCCL_3,
    WITHOUT_NVTOOLSEXT,
    listed_architectures,
    named_architectures,
    options_in,
)
from guardfix.builds.targets import TARGET_OPTION, retargeted
from guardfix.catalog.releases import architectures
from guardfix.facts.build_needs import CUDA_ONLY, FarLaunch, SourceNeeds
from guardfix.files.listing import CUDA_SUFFIXES
from guardfix.model import Release
from guardfix.rules import registry

VISIBLE_KERNELS = "-device-entity-has-hidden-visibility=false"
EXTERN_STUBS = "-static-global-template-stub=false"
QUIET_VECTORS = "-D__NV_NO_VECTOR_DEPRECATION_DIAG"
CCCL_FOLDER = "include/cccl"  # Below the toolkit's root. Each language has its own way to name that.

_STANDARD = re.compile(r"(--?std=|/std:|)(c|gnu)\+\+\w\w$")
_OLD_STANDARD = re.compile(r"(--?std[=:]|/std:|)(c|gnu)\+\+(?:98|03|0x|11|1y|14)")
_NVTOOLSEXT = re.compile(r"(?:-l|CUDA::|(?:.*/)?lib|)nvToolsExt(?:64_1)?(?:\.so[.\d]*|\.lib)?")
_PASSES_ON = re.compile(r"-X\w+|--?\w+-options")
_AS_CUDA = re.compile(r"(?:^| )--?x[= ]?cu\b|-U ?__NVCC__|THRUST_DEVICE_SYSTEM")
_RELOCATABLE = re.compile(r"(?:^| )--?(?:dc|device-c|(?:rdc|relocatable-device-code)[= ]true)(?: |$)")
_QUIET = frozenset(
    ("-w", "--disable-warnings", "-Wno-deprecated-declarations", "--Wno-deprecated-declarations")
)
_TO_HOST = ("-Xcompiler", "--compiler-options")
_NVCC_STOPS = re.compile(r"-Werror[= ]\S*(?:all-warnings|deprecated-declarations)")

_Change = tuple[str, slice, tuple[str, ...] | None, str]  # A rule, its words' positions, and advice.


def objections(
    commands: Sequence[Command], needs: SourceNeeds, others: Sequence[Command] = ()
) -> list[Objection]:
    """`others` are not judged, but may link what these compile."""
    kernel_needs, judged = (
        _kernel_needs([*commands, *others], needs),
        cache(partial(_Judged, cache(_Verdicts), cache(_may_fail))),
    )
    found: list[Objection] = []
    by_identity: dict[tuple[Tool, int], _Judged] = {}  # Hashing the words is slow, and many share them.
    for command in commands:
        if command.tool is Tool.REFUSAL:
            each_release = (command._replace(release=release, alike=()) for release in command.releases)
            found += (
                Objection(registry.REFUSED_RELEASE, one, (), None, one.place.text) for one in each_release
            )
        if not (its := by_identity.get(key := (command.tool, id(command.words)))):
            its = by_identity[key] = judged(command.tool, tuple([word.text for word in command.words]))
        own = tuple([command.words[index] for index in its.suspects])
        found += _for_cpp_units(command, needs, its) if command.tool is Tool.NVCC else ()
        for release in command.releases:
            changes = its.verdicts.changes(release) if own else ()
            is_new = release >= CCCL_3 and command.tool in (Tool.NVCC, Tool.HOST)
            if not changes and not is_new:
                continue
            one = Command(command.script, release, *command[2:-2], (), command.detail)
            found += [Objection(rule, one, own[at], instead, symbol) for rule, at, instead, symbol in changes]
            if is_new:
                found += _for_cccl(one, needs, its)
                found += _for_vectors(one, needs) if its.stops_at_vectors else ()
                found += _for_kernels(one, needs, kernel_needs) if command.tool is Tool.NVCC else ()
    return found


class _Judged:
    """What matters in some arguments, wherever they are written."""

    def __init__(
        self,
        verdicts: Callable[[Tool, tuple[str, ...]], "_Verdicts"],
        may_fail: Callable[[str, str], bool],
        tool: Tool,
        texts: tuple[str, ...],
    ) -> None:
        self.text = " ".join(texts)
        # Without those that nvcc only hands to another program.
        passed = {i for i, text in enumerate(texts, 1) if _PASSES_ON.fullmatch(text)}
        at = [index for index in range(len(texts)) if index not in passed]
        own = [texts[index] for index in at]
        if tool is Tool.NVCC:
            failing = list(map(may_fail, own, [*own[1:], ""]))
        else:
            failing = [tool is Tool.ARCHITECTURES or "nvToolsExt" in text for text in own]
        # The positions of those that a release may reject, each with the next, which may be its value.
        self.suspects = list(compress(at, map(or_, failing, [False, *failing])))
        self.verdicts = verdicts(tool, tuple([texts[index] for index in self.suspects]))
        self.standard = next(
            (i for i in reversed(at) if "++" in texts[i] and _STANDARD.match(texts[i])), None
        )
        # The host compiler preprocesses for nvcc, with its own standard if it is given one.
        for_host = (i for i, text in enumerate(texts) if "++" in text and _is_for_host(texts, i))
        self.host_standards = list(for_host) if tool is Tool.NVCC and "std" in self.text else []
        is_strict = "Werror" in self.text and QUIET_VECTORS[2:] not in self.text
        self.stops_at_vectors = is_strict and _stops_at_deprecation(tool, texts, own)


def _may_fail(text: str, following: str) -> bool:
    flag = next(options_in(f"{text} {following}"), None)
    return bool((flag and not flag.offset) or TARGET_OPTION.match(text) or "nvToolsExt" in text)


class _Verdicts:
    """What each release rejects among the arguments that some release may."""

    def __init__(self, tool: Tool, texts: tuple[str, ...]) -> None:
        self._tool, self._texts, text = tool, texts, " ".join(texts)
        listed = listed_architectures(text) if tool is Tool.ARCHITECTURES else ()
        self._accepted = {flag.accepted for flag in (*named_architectures(text), *options_in(text), *listed)}
        self._has_nvtx = "nvToolsExt" in text
        self._by_release: dict[Release, list[_Change]] = {}
        self._by_verdicts: dict[tuple[object, ...], list[_Change]] = {}

    def changes(self, release: Release) -> list[_Change]:
        """Releases that accept the same flags get the same answer."""
        if release not in self._by_release:
            rejects = [release not in each for each in self._accepted]
            rejects.append(self._has_nvtx and release >= WITHOUT_NVTOOLSEXT)
            if (key := (architectures(release), *rejects)) not in self._by_verdicts:
                self._by_verdicts[key] = (
                    list(_rejected(self._tool, self._texts, release)) if any(rejects) else []
                )
            self._by_release[release] = self._by_verdicts[key]
        return self._by_release[release]


def _units(command: Command, needs: SourceNeeds) -> Sequence[str]:
    if command.sources is not None:
        return command.sources
    folder, is_cuda = command.script.rpartition("/")[0], command.tool is Tool.NVCC
    takes_any = _takes_any_as_cuda(command)
    while True:  # A script in a folder of its own builds what is around it.
        units = needs.units_below(folder, cuda=is_cuda)
        units += needs.units_below(folder, cuda=False, with_c=True) if takes_any else ()
        if units or not folder:
            return units
        folder = folder.rpartition("/")[0]


def _takes_any_as_cuda(command: Command) -> bool:
    return command.tool is Tool.NVCC and any(word.text in ("cu", "-x=cu", "--x=cu") for word in command.words)


def _rejected(tool: Tool, texts: Sequence[str], release: Release) -> Iterator[_Change]:
    if tool in (Tool.NVCC, Tool.ARCHITECTURES):
        for change in retargeted(texts, release, is_list=tool is Tool.ARCHITECTURES):
            yield registry.REJECTED_ARCHITECTURE, *change
    for index, text in enumerate(texts):
        if tool is Tool.NVCC and text.startswith("-"):
            flag = next(options_in(" ".join(texts[index : index + 2])), None)
            if flag and not flag.offset and release not in flag.accepted:
                own = slice(index, index + (2 if flag.takes_value and "=" not in text else 1))
                yield registry.REJECTED_OPTION, own, () if flag.is_dispensable else None, flag.text
        if release >= WITHOUT_NVTOOLSEXT and _NVTOOLSEXT.fullmatch(text):
            instead = ("-ldl",) if text.startswith("-l") else ()
            yield registry.REMOVED_LIBRARY, slice(index, index + 1), instead, "nvToolsExt"


def _for_cccl(command: Command, needs: SourceNeeds, judged: _Judged) -> Iterator[Objection]:
    standards = [] if judged.standard is None else [command.words[judged.standard]]
    standards += filter(None, (_standard_in(command.words[at]) for at in judged.host_standards))
    old = [(word, match) for word in standards if (match := _OLD_STANDARD.search(word.text))]
    lacks_folder = command.tool is Tool.HOST and "cccl" not in judged.text.lower()
    if not old and not lacks_folder:
        return
    units = _units(command, needs)
    why = needs.cccl_include(units, command.release, command.tool is Tool.NVCC)
    if not why and (_takes_any_as_cuda(command) or command.script.endswith("CMakeLists.txt")):
        why = needs.cccl_include_for_nvcc(units) if command.tool is Tool.NVCC else None
    if not why:
        return
    for word, match in old if "IGNORE_DEPRECATED_CPP" not in judged.text else ():
        instead = (word.text.replace(match[0], f"{match[1]}{match[2]}++17"),)
        yield Objection(registry.OLD_STANDARD, command, (word,), instead, match[0], why)
    if lacks_folder:
        yield Objection(registry.CCCL_FOLDER, command, (), (CCCL_FOLDER,), CCCL_FOLDER, why)


def _is_for_host(texts: Sequence[str], at: int) -> bool:
    return texts[at].partition("=")[0] in _TO_HOST or (at > 0 and texts[at - 1] in _TO_HOST)


def _standard_in(word: Word) -> Word | None:
    """The standard among options for the host compiler, on its own if the word is written in one piece."""
    match = _OLD_STANDARD.search(word.text)
    if not match or not match[1]:
        return None
    own = word._replace(text=match[0], start=word.start + match.start(), end=word.start + match.end())
    return own if word.end - word.start == len(word.text) else word


def _for_cpp_units(command: Command, needs: SourceNeeds, judged: _Judged) -> Iterator[Objection]:
    """No option helps them that would not harm the CUDA units. CMake adds `-x cu` by itself."""
    units = [each for each in command.sources or () if not each.endswith(CUDA_SUFFIXES)]
    if not units or command.script.endswith(("CMakeLists.txt", ".cmake")) or _AS_CUDA.search(judged.text):
        return
    for release in filter(CUDA_ONLY.__contains__, command.releases):
        if why := needs.cuda_only_include(units, release):
            one = command._replace(release=release, alike=())
            yield Objection(registry.THRUST_IN_CPP, one, (), None, "-x cu", why)


def _for_vectors(command: Command, needs: SourceNeeds) -> Iterator[Objection]:
    """Renaming double4 would change the names of the functions that take it, and miss the toolkit's own."""
    if found := needs.deprecated_vector(_units(command, needs), command.release):
        path, name = found
        yield Objection(registry.DEPRECATED_VECTOR, command, (), (QUIET_VECTORS,), name, f"{path} uses it")


def _stops_at_deprecation(tool: Tool, texts: Sequence[str], own: Sequence[str]) -> bool:
    if not _QUIET.isdisjoint(own):
        return False
    if tool is Tool.HOST:
        return _host_stops(own)
    given = [text for before, text in pairwise(texts) if before in _TO_HOST]
    given += [text.partition("=")[2] for text in texts if text.partition("=")[0] in _TO_HOST]
    passed = re.split(r"[\s,\"']+", " ".join(given))
    return bool(_NVCC_STOPS.search(" ".join(own))) or _host_stops(passed)


def _host_stops(flags: Sequence[str]) -> bool:
    is_excused = not _QUIET.isdisjoint(flags) or "-Wno-error=deprecated-declarations" in flags
    return not is_excused and not {"-Werror", "-Werror=deprecated-declarations"}.isdisjoint(flags)


def _kernel_needs(commands: Sequence[Command], needs: SourceNeeds) -> dict[str, dict[str, FarLaunch]]:
    """For each option, the units that need it, with a launch that shows it."""
    compiling = [each for each in commands if each.tool is Tool.NVCC and each.releases[-1] >= CCCL_3]
    libraries: dict[str, set[str]] = defaultdict(set)
    for command in compiling:
        if command.library:
            libraries[command.library].update(_units(command, needs))
    found: dict[str, dict[str, FarLaunch]] = {VISIBLE_KERNELS: {}, EXTERN_STUBS: {}}
    for launch in needs.far_launches if compiling else ():
        is_hidden = any(launch.definer in its and launch.launcher not in its for its in libraries.values())
        for option, is_needed in ((VISIBLE_KERNELS, is_hidden), (EXTERN_STUBS, launch.is_template)):
            for unit in (launch.launcher, launch.definer) if is_needed else ():
                found[option].setdefault(unit, launch)
    return found


def _for_kernels(
    command: Command, needs: SourceNeeds, kernel_needs: dict[str, dict[str, FarLaunch]]
) -> Iterator[Objection]:
    for option, launches in kernel_needs.items():
        launch = next(filter(None, map(launches.get, _units(command, needs))), None) if launches else None
        text, name = " ".join(word.text for word in command.words) if launch else "", option.partition("=")[0]
        if launch and name not in text and not (option == EXTERN_STUBS and _RELOCATABLE.search(text)):
            why = f"{launch.launcher} launches {launch.kernel}, which {launch.definer} defines"
            yield Objection(registry.KERNEL_LINKAGE, command, (), (option,), name, why)

"""From the arguments that a script hands to other programs, to commands."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from guardfix.builds.commands import Command, Tool, Word
from guardfix.builds.nvcc_options import options_in
from guardfix.builds.scripts.toolkit import AskedToolkit, for_each_release
from guardfix.builds.scripts.values import (
    NOWHERE,
    TooLong,
    fields,
    is_nvcc,
    is_unknown,
    label_of,
    origins_of,
    part,
)
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import Unreadable
from guardfix.files.tree import Tree
from guardfix.model import Release

LARGEST_SCRIPT = 1 << 20
MOST_STEPS = 300_000
TORCH, CMAKE = "torch", "cmake"  # Tools that find nvcc by themselves.
ELSEWHERE = "elsewhere"  # The nvcc of a container, another machine or another PATH, which no guard can ask.
TORCH_LIST = "TORCH_CUDA_ARCH_LIST"
_LIST_READERS = {TORCH_LIST: TORCH, "CUDAARCHS": CMAKE, "-DCMAKE_CUDA_ARCHITECTURES": CMAKE}
_FLAG_VARIABLE = re.compile(r"(?i)(?:-DCMAKE_|\w+_)?(?:nvcc_?(?:(?:ap|pre)pend_)?|cu(?:da)?_?)flags\w*")
_MAY_FAIL = re.compile(
    r"gencode|(?:sm|compute)_[\d${%\"']|ARCH_LIST|CUDAARCHS|CUDA_ARCHITECTURES|std=|nvToolsExt|\.cu\b"
)
# Whatever makes a call has one of these, in lower case.
_TOOL_WORDS = re.compile(
    r"nvcc|cxx|\+\+|sm_|compute_|nvtoolsext|flags|arch_list|cudaarchs|cuda_architectures"
)
_TARGET = re.compile(r"(?:^| )--?(?:gencode|generate-code|arch|gpu-architecture)[= ]\S*(?:sm|compute)_\d")
_NUMBER = re.compile(r"(?:sm_|compute_|\+\+|\A)(\d[\d.]*[af]?)")
_LAUNCHERS = frozenset(
    "ccache sccache distcc time timeout exec env command nice nohup stdbuf xargs parallel libtool".split()
)
_LAUNCHERS_OWN = re.compile(r"-[^vV].*|\d[\d.]*[smh]?|(?!PATH=)\w+=.*|\{\}")
_WRAPPER = re.compile(r"(?i)(?:\A|[/_-])nvcc(?:[_-]wrap\w*)?(?:\.sh|\.py)?\Z")
_HOST_COMPILER = re.compile(r"(?:\A|/)(?:g|c|clang)\+\+[-\d.]*\Z|\A.CXX.\Z")


class Call(NamedTuple):
    tool: Tool
    arguments: tuple[str, ...]
    compiler: str | None  # The value that names nvcc, or the tool that finds it.


Runs = Iterable[tuple[Sequence[Release], list[Call]]]  # Some releases, and the calls that they make.
# From offsets in the text that was followed to a file, offsets in it, and the start of the statement.
Locate = Callable[[int, int], tuple[str, int, int, int]]


def may_fail(text: str) -> bool:
    """A quick test for whether a script is worth following."""
    return bool(_MAY_FAIL.search(text) or next(options_in(text), None)) and names_a_tool(text)


def names_a_tool(text: str) -> bool:
    return bool(_TOOL_WORDS.search(text.lower()))


def script_text(tree: Tree, path: str) -> str:
    return (tree.data(path) or b"").decode("latin-1")


def require_small(text: str) -> None:
    if len(text) > LARGEST_SCRIPT:
        raise Unreadable(f"it is a build script of more than {LARGEST_SCRIPT >> 20} MiB")


def without_launcher(arguments: Sequence[str]) -> Sequence[str]:
    """A launcher runs the rest of the line on this machine. So does a variable right before nvcc."""
    for at, each in enumerate(arguments):
        is_variable = (
            label_of(each) is not None and not is_nvcc(each) and any(map(is_nvcc, arguments[at + 1 : at + 2]))
        )
        if not (
            is_variable or each.rpartition("/")[2] in _LAUNCHERS or (at and _LAUNCHERS_OWN.fullmatch(each))
        ):
            return arguments[at:]
    return ()


def names_a_target(arguments: Sequence[str]) -> bool:
    return bool(_TARGET.search(" ".join(each for each in arguments if " " not in each)))


def calls_in(arguments: Sequence[str]) -> Iterator[Call]:
    """What a command line, or a list of flags for a program that is not known, gives to CUDA's tools."""
    if not (arguments := without_launcher(arguments)):
        return
    if is_nvcc(arguments[0]):
        yield Call(Tool.NVCC, tuple(arguments[1:]), arguments[0])
    elif _HOST_COMPILER.search(arguments[0]):
        yield Call(Tool.HOST, tuple(arguments[1:]), None)
    elif at := _nvcc_in(arguments):
        yield Call(Tool.NVCC, tuple(arguments[at + 1 :]), ELSEWHERE)
    elif names_a_target(arguments) or _is_wrapped(arguments):
        yield Call(Tool.NVCC, tuple(arguments), None)
    elif list(arguments[1:2]) == ["-c"] and arguments[0].endswith("sh") and len(arguments) > 2:
        yield from (call for line in fields(arguments[2], r"\n&|;") for call in calls_in(fields(line)))
    else:
        if "-lnvToolsExt" in arguments:
            yield Call(Tool.LINKER, tuple(arguments), None)
        for each in arguments:
            if (name := each.partition("=")[0]) != each:
                yield from calls_with_variable(name.partition(":")[0], part(each, len(name) + 1))


def _nvcc_in(arguments: Sequence[str]) -> int:
    """Where nvcc stands as the command that another program runs, or 0."""
    steps = enumerate(zip(arguments, arguments[1:], arguments[2:], strict=False), 1)
    found = (
        at
        for at, (before, each, after) in steps
        if is_nvcc(each) and not is_unknown(each) and before[:2] != "--"
    )
    return next(
        (at for at in found if arguments[at + 1].startswith("-") or arguments[at + 1].endswith(".cu")), 0
    )


def _is_wrapped(arguments: Sequence[str]) -> bool:
    """Whether some program stands in for nvcc: it is named after it, or compiles a .cu file."""
    if re.search(r"(?i)hip|clang|mcc|gcc", arguments[0]):
        return False
    has_standard = any(each.startswith(("-std=", "--std=")) for each in arguments)
    return bool(_WRAPPER.search(arguments[0])) or (
        has_standard and any(it.endswith(".cu") for it in arguments)
    )


def calls_with_variable(name: str, value: str) -> Iterator[Call]:
    """What the tools make of a variable that they are given."""
    if name in _LIST_READERS:
        yield Call(Tool.ARCHITECTURES, tuple(fields(value, r"\s;\"'")), _LIST_READERS[name])
    elif _FLAG_VARIABLE.fullmatch(name):
        yield Call(Tool.NVCC, tuple(fields(value)), CMAKE if name.startswith("-D") else None)


def refusal(word: str) -> Call:
    return Call(Tool.REFUSAL, (word,), None)


def followed(releases: Sequence[Release], follow: Callable[[AskedToolkit], list[Call]]) -> Runs:
    """A refusal counts if the newest release meets it and an older one does not: a minimum is no fault."""

    def refusals(calls: list[Call]) -> set[tuple[int, ...]]:
        return {origins_of(call.arguments[0]) for call in calls if call.tool is Tool.REFUSAL}

    runs = list(for_each_release(releases, follow))
    newest = next(refusals(calls) for its, calls in runs if releases[-1] in its)
    common = newest.intersection(*(refusals(calls) for _, calls in runs))
    for _, calls in for_each_release(RELEASES[: RELEASES.index(releases[0])], follow) if common else ():
        common &= refusals(calls)
    return [(its, [it for it in calls if refusals([it]) <= newest - common]) for its, calls in runs]


def commands_of(tree: Tree, script: str, runs: Runs, locate: Locate, reading: object) -> Iterator[Command]:
    """A command's detail is the reader's `reading` of the script, and the call's compiler."""
    word_of = cache(lambda text, _: _word(text, script, locate))
    for (release, *alike), calls in runs:
        commands = []
        for call in calls:
            words = tuple(word_of(each, getattr(each, "origins", None)) for each in call.arguments)
            sources = _sources(tree, script, call)
            if words and (sources or call.tool is not Tool.HOST or "-lnvToolsExt" in call.arguments):
                place = next((word for word in words if word.end), words[0])
                command = Command(script, release, call.tool, words, place, sources)
                commands.append(command._replace(alike=tuple(alike), detail=(reading, call.compiler)))
        yield from {each[:-1]: each for each in reversed(commands)}.values()


def read_each(tree: Tree, paths: Iterable[str], read: Callable[[str], Iterable[Command]]) -> list[Command]:
    """A script that cannot be followed is named, and gives no command."""
    commands: list[Command] = []
    for path in paths:
        try:
            commands += list(read(path))
        except Unreadable as problem:
            tree.problems[path] = str(problem)
        except (TooLong, RecursionError):
            tree.problems[path] = "its loops, calls or strings are too long to follow"
    return commands


def _word(text: str, script: str, locate: Locate) -> Word:
    """One that is put together from several places is placed at its number."""
    origins = origins_of(text)
    if not _is_in_one_place(origins) and (number := _NUMBER.search(text)):
        origins = origins[slice(*number.span(1))]
    if not (written := [each for each in origins if each != NOWHERE]):
        return Word(str(text), script, 0, 0, 0)
    end = written[-1] if _is_in_one_place(written) else written[0]
    return Word(str(text), *locate(written[0], end + 1))


def _is_in_one_place(origins: Sequence[int]) -> bool:
    """Quotes and backslashes may stand between the characters."""
    return NOWHERE not in origins and all(0 < b - a <= 2 for a, b in zip(origins, origins[1:], strict=False))  # noqa: RUF007


def _sources(tree: Tree, script: str, call: Call) -> tuple[str, ...] | None:
    named = [each for each in call.arguments if each.endswith((".cu", ".cpp", ".cc", ".cxx"))]
    paths = [posixpath.normpath(posixpath.join(posixpath.dirname(script), each)) for each in named]
    found = tuple(path for path in paths if not is_unknown(path) and tree.exists(path))
    if call.tool is Tool.HOST or (found and len(found) == len(named)):
        return found
    return () if call.compiler and not named and any(each.endswith(".o") for each in call.arguments) else None

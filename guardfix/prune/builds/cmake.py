"""Takes the settled tests of the toolkit's version out of a CMake file, where they only choose flags."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from guardfix.builds.cmake.conditions import CMakeCondition, compared, truth
from guardfix.builds.cmake.syntax import CMakeStatement, parse
from guardfix.builds.cmake.text import Traced, made
from guardfix.builds.cmake.toolkit import INCLUDE_FOLDERS
from guardfix.builds.nvcc_options import CCCL_3, listed_architectures, named_architectures, options_in
from guardfix.catalog.releases import RELEASES
from guardfix.model import Release
from guardfix.prune.builds.ladders import Cut, Rung, settled, shortened, to_the_end
from guardfix.remedies.builds.cmake.layout import CMakeLayout
from guardfix.remedies.builds.cmake.versions import PROBED

_VERSIONS = (*INCLUDE_FOLDERS, PROBED)
_COMPARISON = rf"(?:{'|'.join(_VERSIONS)})(?: VERSION_(?:LESS|GREATER_EQUAL) \d+(?:\.\d+)?)?"
_TERM = rf"(?:(?:NOT|\() )*(?:{_COMPARISON}|CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)(?: \))*"
_TEST = re.compile(rf"{_TERM}(?: (?:AND|OR) {_TERM})*(?P<more> AND \w+ (?:MATCHES|EQUAL) \S+)?")
# Others, such as an error that asks for a newer release, still have work to do below the range.
_STOPS = ("message", "return", "if")
_FLAGS = re.compile(r"std=|STANDARD|nvToolsExt|cccl|cuda_include_dir|-D__NV_|compute_\(|\[\.\]")
_PROBE = re.compile(
    r"(?im)^(?P<early>[ \t]*# CMake has not found the CUDA compiler yet.*\n(?:.+\n){1,3}?)?"
    rf"[ \t]*execute_process\(.* {PROBED} ERROR_QUIET\)\r?\n"
    rf"(?:[ \t]*(?:unset\(EARLY_NVCC|string\(.* {PROBED} ).*\n){{2,3}}"
    r"(?(early)(?:\r?\n)?)"
)
_LOOP = re.compile(r"(?i)set\((\w+_values_*) ([^()]*)\)\s*(foreach\s*\(\s*\w+\s[^()]*)\$\{\1\}")
_VERSION_LINE = re.compile(r'(?im)\r?\n[ \t]*string\(REGEX REPLACE " \*//\[\^;\]\*" "" (\w+) "\$\{\1\}"\)')


def pruned(text: str, releases: Sequence[Release]) -> str:
    new = to_the_end(text, partial(_first_ladder, releases))
    if new != text:
        new = _LOOP.sub(lambda it: it[3] + it[2] if new.count(it[1]) == 2 else it[0], new)
        new = _VERSION_LINE.sub("", new) if releases[-1] < CCCL_3 else new
    return without if PROBED not in (without := _PROBE.sub("", new)) else new


class _OneRelease:
    """The variables of the tests, as they are with that nvcc or with none."""

    def __init__(self, release: Release | None) -> None:
        self._values = dict.fromkeys(_VERSIONS, str(release or ""))
        self._values["CMAKE_CUDA_COMPILER_ID"] = "NVIDIA" if release else ""

    def value(self, name: str) -> Traced | None:
        return made(self._values[name]) if name in self._values else None

    def is_true(self, name: str) -> bool | None:
        return truth(self._values[name])

    def has(self, test: str, name: str) -> bool | None:
        return None


def _first_ladder(releases: Sequence[Release], text: str) -> Cut | None:
    if not any(version in text for version in _VERSIONS):
        return None
    statements = parse("", text.encode("latin-1")).statements
    for at, first in enumerate(statements):
        clauses = [first, *first.others]
        if first.name != "if" or any(it.name in _STOPS for clause in clauses for it in clause.body):
            continue
        answers = [_holds(clause, clauses, releases) for clause in clauses]
        if all(answer is None for answer in answers):
            continue
        closing = next(each for each in statements[at + 1 :] if each.name in ("if", "endif"))
        if closing.name == "if":
            continue
        layout, rungs = CMakeLayout("", text.encode("latin-1"), statements), []
        for clause, following, holds in zip(clauses, (*clauses[1:], closing), answers, strict=True):
            written = text[layout.line_end(clause.end) : following.start]
            start = following.start - len(written.lstrip())
            body = layout.replacing(first.start, first.end, layout.lifted(written.strip(), start)).text
            test = clause.start + clause.text.index("(") if clause.name != "else" else None
            rungs.append(Rung(clause.start, test, body.decode("latin-1"), holds))
        otherwise = layout.own("choice", cases=[], otherwise=" ").partition("\n")[0]
        return shortened(text, rungs, closing.start, closing.end, otherwise)
    return None


def _holds(
    clause: CMakeStatement, clauses: Collection[CMakeStatement], releases: Sequence[Release]
) -> bool | None:
    test = _TEST.fullmatch(" ".join(each.text for each in clause.arguments))
    if not test or clause.name == "else" or " VERSION_" not in test[0] or "\n" in clause.text:
        return None
    if any(
        compared("VERSION_GREATER", it, str(RELEASES[-1]))
        for it in re.findall(r" VERSION_\w+ (\S+)", test[0])
    ):
        return None  # Its flags are still to come.
    operands = [(made(it.text), it.kind == "QUOTED", it.kind == "RAW") for it in clause.arguments]
    operands = operands[:-4] if test["more"] else operands

    def holds(release: Release | None) -> bool:
        return bool(CMakeCondition(operands, _OneRelease(release)).result())

    text = " ".join(it.text for each in clauses for it in each.body)
    is_for_flags = _FLAGS.search(text) or any(
        (*options_in(text), *named_architectures(text), *listed_architectures(text))
    )
    answer = settled(holds, releases, holds(None), text) if is_for_flags else None
    keeps_from_clang = "COMPILER_ID" in test[0] and any(options_in(text))
    return None if answer and (test["more"] or keeps_from_clang) else answer

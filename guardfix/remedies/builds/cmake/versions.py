"""The tests of the toolkit's version that CMake guards have."""

import re
from collections.abc import Collection, Sequence

from guardfix.builds.cmake.conditions import compared
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.targets import CMakeDetail
from guardfix.builds.cmake.toolkit import FIND_CUDA, LANGUAGE, TOOLKIT
from guardfix.builds.commands import Objection, Tool
from guardfix.builds.nvcc_options import (
    CCCL_3,
    WITHOUT_NVTOOLSEXT,
    listed_architectures,
    named_architectures,
    options_in,
)
from guardfix.builds.targets import number_of
from guardfix.catalog.releases import RELEASES
from guardfix.model import Release
from guardfix.remedies.builds import Run, runs
from guardfix.rules import registry

PROBED = "NVCC_RELEASE"  # What the template "probe" sets.
_COMPARED = r"(?:_MAJOR|_MINOR)?\}? (?:VERSION_|LESS|GREATER|EQUAL)"


def wanted_versions(objection: Objection) -> list[str]:
    """The variables that speak of the toolkit that this command uses, best first."""
    detail: CMakeDetail = objection.command.detail
    found = {each.version for each in detail.finders}
    if detail.is_find_cuda and FIND_CUDA in found:
        return [FIND_CUDA]
    if objection.command.tool in (Tool.NVCC, Tool.ARCHITECTURES) and LANGUAGE in found:
        return [LANGUAGE]
    # One that is only found under another option is unset without it.
    own = set((objection.command.condition or "").split(" and "))
    options = {
        each.version: len({*detail.known[each.statement].condition.split(" and ")} - own - {""})
        for each in detail.finders
    }
    return sorted((each for each in (TOOLKIT, FIND_CUDA, LANGUAGE) if each in found), key=options.__getitem__)


def version_at(statement: CMakeStatement, objections: Sequence[Objection], file: str) -> str | None:
    """One that is set there. Any will do that the file itself already relies on."""
    known = (each.command.detail.known.get(statement) for each in objections)
    usable = set.intersection(*({*each.versions} if each else set() for each in known))
    wanted = [version for each in objections for version in wanted_versions(each)]
    tested = [version for version in (TOOLKIT, FIND_CUDA) if re.search(version + _COMPARED, file)]
    detail: CMakeDetail = objections[0].command.detail
    own = {"", *detail.known[statement].condition.split(" and ")} if usable else set()
    # The file's own comes first, unless an option may leave it unset.
    certain = [
        each.version
        for each in detail.finders
        if each.version in tested and own.issuperset(detail.known[each.statement].condition.split(" and "))
    ]
    first = certain if wanted[:1] == [LANGUAGE] else []
    return next((version for version in (*first, *wanted, *tested) if version in usable), None)


def bounds(
    objections: Sequence[Objection], among: Sequence[Release], absent: Collection[Release] = ()
) -> list[Run]:
    """A guard takes in the `absent`, and those beyond the range, if they would have the same objections."""
    symbols = {(each.rule, each.symbol) for each in objections}
    spared = [r for r in RELEASES if not all(_applies(rule, symbol, r) for rule, symbol in symbols)]
    below = [RELEASES[RELEASES.index(release) + 1] for release in spared if release < among[0]]
    if any(
        each.rule == registry.REJECTED_ARCHITECTURE and number_of(each.symbol) < 30 for each in objections
    ):
        below.append(RELEASES[0])  # Releases older than the catalog have it.
    above = [release for release in spared if release > among[-1]]
    found = runs(sorted({each.release for each in objections} | ({*absent} - {*spared})), among)
    return [
        Run(since or max(below, default=None), before or min(above, default=None)) for since, before in found
    ]


def _applies(rule: str, symbol: str, release: Release) -> bool:
    if rule not in (registry.REJECTED_ARCHITECTURE, registry.REJECTED_OPTION):
        return release >= (WITHOUT_NVTOOLSEXT if rule == registry.REMOVED_LIBRARY else CCCL_3)
    flags = (*options_in(symbol), *named_architectures(symbol), *listed_architectures(symbol))
    return any(release not in flag.accepted for flag in flags)


def version_test(version: str, spans: Sequence[Run], minimum: str) -> str:
    """False where there is no nvcc: clang has version numbers of its own."""
    is_new = compared("VERSION_GREATER_EQUAL", minimum, "3.7") or version in (LANGUAGE, TOOLKIT)
    at_least = f"{version} VERSION_GREATER_EQUAL" if is_new else f"NOT {version} VERSION_LESS"
    terms = [
        " AND ".join(
            [f"{at_least} {since}"] * bool(since) + [f"{version} VERSION_LESS {before}"] * bool(before)
        )
        for since, before in spans
    ]
    test = terms[0] if len(terms) == 1 else " OR ".join(f"({term})" for term in terms)
    if version != LANGUAGE and all(span.since for span in spans):
        return test
    has_nvcc = 'CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA"' if version == LANGUAGE else version
    return " AND ".join(filter(None, (has_nvcc, f"({test})" if len(terms) > 1 else test)))

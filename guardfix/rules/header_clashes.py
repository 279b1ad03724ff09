"""Finds what stands before a toolkit header in a unit, and keeps that header from compiling."""

from collections.abc import Callable, Iterator
from functools import cache

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of, lacking
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.macros import leads_to
from guardfix.catalog.names import lookup
from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.cpp.text import Directive, Include, MacroText, Source
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import Reach, both, either, ever, option, union, without
from guardfix.preprocess.includes import Outside
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Visit
from guardfix.rules.copies import UMBRELLA, failing_builds, folder_of, is_outdated
from guardfix.rules.headers import header_span
from guardfix.rules.registry import HEADER_CLASH

LEGACY_CUBLAS_GUARD = "CUBLAS_H_"
NO_NVTX = "NVTX_DISABLE"
# The #error of cublas_v2.h came with 12.0. In the other order, the two never compiled.
_REFUSING_LEGACY_CUBLAS = buildsets.between(Release(12, 0), None)
# The catalog lacks them, since NVTX defines them in a private header. nvtxRangePush is a macro there too.
_NVTX_FUNCTIONS = frozenset(
    [f"nvtx{stem}{form}" for stem in ("Mark", "RangePush", "RangeStart") for form in ("A", "W", "Ex")]
    + [f"nvtx{stem}{form}" for stem in ("NameCategory", "NameOsThread", "DomainCreate") for form in "AW"]
    + [f"nvtx{domain}Range{verb}" for domain in ("", "Domain") for verb in ("Pop", "End")]
    + ["nvtxDomainMarkEx", "nvtxDomainRangePushEx", "nvtxDomainRangeStartEx", "nvtxDomainDestroy"]
)

Step = tuple[Source, Directive, Include | None, Reach]  # An #include of the toolkit's, or a #define.


def clashes_of(program: Program, source: Source) -> Iterator[Use]:
    for directive, include in source.includes.items():
        entry = lookup(include.name) if include else None
        if include and entry and program.is_toolkit_include(source, directive):
            if entry.name == "cublas.h":
                yield from _after_legacy_cublas(program, source, directive)
            elif entry.library == "nvtx" and entry.absent:
                old = buildsets.CUDA & ~lacking(entry)
                yield from _before_cccl(
                    program, source, directive, header_span(directive, include), entry, old
                )
    for directive, macro in source.defines.items():
        if stubbed := stubbed_function(macro):
            name = flat_syntax(source).word_after(directive.rest_start)
            yield from _before_cccl(program, source, directive, name, stubbed, buildsets.CUDA)


def stubbed_function(macro: MacroText) -> Entry | None:
    """The function of NVTX that the macro is named after."""
    header = lookup("nvtx3/nvToolsExt.h") if macro.name in _NVTX_FUNCTIONS else None
    return header and header._replace(name=macro.name, kind=Kind.FUNCTION)


def _after_legacy_cublas(program: Program, source: Source, legacy: Directive) -> Iterator[Use]:
    builds = _REFUSING_LEGACY_CUBLAS & program.selected
    for other, directive, include, failing in _first_after(program, source, legacy, builds, _bringing_cublas):
        is_hidden = _undefines_guard(source, legacy.end, None) or _undefines_guard(other, 0, directive)
        if not is_hidden and (entry := lookup(include.name)):
            name, reach = header_span(directive, include), program.reach_at(other, directive.start)
            yield Use(other, name, entry, HEADER_CLASH, _REFUSING_LEGACY_CUBLAS, reach, failing)


def _undefines_guard(source: Source, start: int, before: Directive | None) -> bool:
    """Between an offset and an #include with no other in between, or else the next #include."""
    lines = list(source.directives_in(start, before.start - 1 if before else len(source.text)))
    for line in reversed(lines) if before else lines:
        if line in source.includes:
            return False
        if line.kind == "undef" and line.rest.strip() == LEGACY_CUBLAS_GUARD:
            return True
    return False


def _before_cccl(
    program: Program, source: Source, directive: Directive, name: Span, entry: Entry, builds: int
) -> Iterator[Use]:
    found = _first_after(program, source, directive, builds & program.selected, _bringing_nvtx)
    failing = union(reach for *_, reach in found)
    for switch in (NO_NVTX, "CCCL_DISABLE_NVTX") if failing else ():
        for other, macro in program.definition_places(source.path, switch):
            where = program.reach_at(other, macro.body_start - 1)
            failing = without(failing, _whether_defined(where, switch))
    if failing:
        gap = builds & buildsets.between(buildsets.releases_in(ever(failing))[0], None)
        yield Use(source, name, entry, HEADER_CLASH, gap, program.reach_at(source, directive.start), failing)


def _whether_defined(reach: Reach, macro: str) -> Reach:
    """Under `#ifndef X`, a definition of X leaves it defined either way."""
    return either(reach, option(f"defined({macro})"))


def _first_after(
    program: Program, source: Source, start: Directive, builds: int, bringing: Callable[[str, int], int]
) -> Iterator[tuple[Source, Directive, Include, Reach]]:
    """The #includes that first bring something into a unit, in the builds that have passed `start`."""
    for walked in program.units(source.path) if builds else ():
        passed: Reach = 0
        brought: Reach = 0
        for other, directive, include, reach in _steps(program, walked.visits[0], source, start):
            if other is source and directive == start:
                passed = either(passed, both(reach, walked.alive))
            elif include and (new := without(both(reach, bringing(include.name, builds)), brought)):
                brought = either(brought, new)
                if failing := both(passed, new):
                    yield other, directive, include, failing


def _steps(program: Program, visit: Visit, source: Source, wanted: Directive) -> Iterator[Step]:
    """In the order in which a compiler meets them."""
    is_ahead = visit.source is source and wanted not in source.includes
    for directive, include, target, reach, child in visit.inclusions:
        if is_ahead and wanted.start < directive.start:
            is_ahead = False
            yield source, wanted, None, visit.reach_at(wanted.start)
        if child:
            folder = "" if folder_of(visit.source.path) else folder_of(child.source.path)
            if folder and is_outdated(program.tree, folder):  # Where it fails, the toolkit's takes its place.
                replaced = buildsets.whole_releases(ever(failing_builds(program, folder)))
                yield visit.source, directive, Include(UMBRELLA, quoted=False), both(reach, replaced)
            yield from _steps(program, child, source, wanted)
        elif target is Outside.TOOLKIT:
            yield visit.source, directive, include, reach
    if is_ahead:
        yield source, wanted, None, visit.reach_at(wanted.start)


def _bringing_cublas(header: str, builds: int) -> int:
    is_template = "/" in header  # These are many and large, and none includes cuBLAS.
    return 0 if is_template else _bringing(header, "cublas_v2.h", builds)


def _bringing_nvtx(header: str, builds: int) -> int:
    """Until libcu++ took NVTX over, only code for the device led to it."""
    in_cub = _bringing(header, "cub/detail/nvtx.cuh", builds & buildsets.NVCC)
    return in_cub | _bringing(header, "cuda/__nvtx/nvtx.h", builds)


@cache
def _bringing(header: str, file: str, builds: int) -> int:
    releases = (each for each in buildsets.releases_in(builds) if leads_to(header, file, each))
    return builds & any_of(buildsets.OF_RELEASE[each] for each in releases)

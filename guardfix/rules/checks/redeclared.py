"""The project's own copy of a declaration, which clashes once a release brings the real one."""

from collections.abc import Iterator
from functools import cache

from guardfix.catalog import buildsets
from guardfix.catalog.availability import DEVICE_LIBRARIES, any_of, usable
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.macros import headers_included_by
from guardfix.cpp.nodes import Declaration, Form
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.text import Source
from guardfix.facts.own import is_forward
from guardfix.facts.signatures import kind_of, shapes, structs_in
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import Reach, both, options_for, union
from guardfix.preprocess.includes import Outside
from guardfix.preprocess.program import Program
from guardfix.rules.checks import Check
from guardfix.rules.own_operators import clashing_operators
from guardfix.rules.reference import Reference
from guardfix.rules.registry import REDECLARED

# From these on, the library's names are in an inline namespace.
_INLINE_NAMESPACE = {"cub": Release(12, 2), "thrust": Release(12, 4)}


def _redeclarations(reference: Reference) -> Iterator[Use]:
    program, entry, reach = reference.program, reference.entry, reference.reach
    source, name = reference.mention.source, reference.mention.name
    if not (own := reference.declaration) or own.scope != tuple(entry.name.split("::")[:-1]):
        return
    declaration = declaration_at(program.syntax(source, name.start), name.start)
    if (
        entry.library in _INLINE_NAMESPACE
        and entry.kind is Kind.TYPE
        and is_forward(own, entry.name.rpartition("::")[2])
    ):
        yield from _declared_ahead(reference)
        return
    clashing = _clashing_builds(declaration, entry) if declaration and not declaration.is_template else 0
    if failing := both(reach, clashing & program.selected & ~_doubtful_builds(entry)):
        including = _builds_including(program, source, entry)
        if failing := reference.reachable.as_project_defines(both(failing, including)):
            has_option = options_for(failing) != options_for(reach)
            yield Use(source, name, entry, REDECLARED, clashing, reach, failing, has_option=has_option)


def _declared_ahead(reference: Reference) -> Iterator[Use]:
    """`namespace thrust { template <class T> struct complex; }` is a second class beside the library's."""
    program, entry, (source, name) = reference.program, reference.entry, reference.mention[:2]
    clashing = buildsets.between(_INLINE_NAMESPACE[entry.library], None) & usable(entry)
    failing = both(reference.reach, clashing & program.selected)
    if failing := both(failing, _builds_including(program, source, entry)):
        yield Use(source, name, entry, REDECLARED, clashing, reference.reach, failing)


def _clashing_builds(declaration: Declaration, entry: Entry) -> int:
    """The builds whose toolkit declares the same. Prototypes and interposers do not clash."""
    if entry.kind is Kind.FUNCTION and declaration.form is Form.FUNCTION:
        is_intrinsic = entry.library in DEVICE_LIBRARIES
        shape = tuple(kind_of(each.text, is_intrinsic) for each in declaration.parameters)
        is_exact = structs_in([shape]) if is_intrinsic else "static" in declaration.specifiers
        return shapes(entry.name, len(shape), False).get(shape, 0) if is_exact else 0
    if entry.kind is Kind.ENUMERATOR and declaration.form is Form.ENUM:
        return 0 if any(declared.is_macro for declared in entry.present.values()) else usable(entry)
    return usable(entry) if entry.kind is Kind.TYPE and declaration.form in (Form.CLASS, Form.ENUM) else 0


def _doubtful_builds(entry: Entry) -> int:
    """Where no header of the release was read, a name may have come only with one of its updates."""
    first = min(entry.present, default=None)
    return buildsets.OF_RELEASE[first] if first and headers_included_by(entry.header, first) is None else 0


def _builds_including(program: Program, source: Source, entry: Entry) -> Reach:
    """The builds in which a unit of the file includes the toolkit's header of that name."""
    reaches: set[Reach] = set()
    for walked in program.units(source.path):
        if walked.unit.language == "cuda":
            reaches.add(buildsets.NVCC & _bringing("cuda_runtime.h", entry.header))
        reaches.update(
            both(inclusion.reach, _bringing(inclusion.include.name, entry.header))
            for visit in walked.visits
            for inclusion in visit.inclusions
            if inclusion.include and inclusion.target is Outside.TOOLKIT
        )
    return union(reaches)


@cache
def _bringing(included: str, header: str) -> int:
    """Of a release whose headers were not read, only that a header includes itself is known."""
    if included == header:
        return buildsets.CUDA
    return any_of(
        mask
        for release, mask in buildsets.OF_RELEASE.items()
        if header in (headers_included_by(included, release) or ())
    )


CHECK = Check(
    lambda use: f"{use.symbol} is declared by the toolkit too, from CUDA {use.gap_start} on",
    _redeclarations,
    lambda facts, source, hits: clashing_operators(facts, source, hits.half_types),
)

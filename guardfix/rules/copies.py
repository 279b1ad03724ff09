"""The project's own copy of CUB, Thrust or libcu++."""

from collections.abc import Iterator, Sequence

from guardfix.catalog import buildsets
from guardfix.catalog.availability import lacking
from guardfix.catalog.macros import headers_included_by
from guardfix.catalog.names import lookup
from guardfix.cpp.text import occurrences
from guardfix.files.tree import Tree
from guardfix.model import Release
from guardfix.model.reach import Reach, both, ever, union
from guardfix.preprocess.includes import Outside
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Visit

UMBRELLA = "cub/cub.cuh"
NAMESPACE_HEADER = "cub/util_namespace.cuh"
# Their CUB refuses a CUB_NS_PREFIX without a CUB_NS_QUALIFIER, which is what an old copy leaves behind.
STRICT = buildsets.between(Release(11, 5), None)
_READ_ON = Release(11, 8)
_DEFINES_FUNCTIONS = "util_debug.cuh"  # In every version, and every device-wide algorithm includes it.


def builds_with_toolkit_copy(program: Program, library: str) -> int:
    """Those in which a header-only library is the toolkit's, once any outdated copy has given way."""
    if not (copy := program.tree.vendored(library)):
        return buildsets.CUDA
    if library != "cub" or not is_outdated(program.tree, folder := folder_of(copy)):
        return 0
    if program.unit_builder.includers.roots(copy) != [copy]:
        return STRICT
    # Single parts may compile on any release.
    tops = _units_with(program, folder)
    read = ever(union(part.reaches[0] for top in tops for part in _parts(top, folder)))
    staying = buildsets.whole_releases(read) & ~buildsets.whole_releases(
        ever(failing_builds(program, folder))
    )
    return STRICT & ~staying if tops else 0


def failing_builds(program: Program, folder: str) -> Reach:
    """Those in which some unit cannot compile what it includes of an outdated copy."""
    return union(_failing(top, folder) for top in _units_with(program, folder))


def folder_of(path: str) -> str:
    """The `cub/` around a file of a copy."""
    return "".join(f"/{path}".rpartition("/cub/")[:2])[1:]


def namespace_header(folder: str) -> str:
    return folder.removesuffix("cub/") + NAMESPACE_HEADER


def is_outdated(tree: Tree, folder: str) -> bool:
    namespace = tree.data(path) if tree.exists(path := namespace_header(folder)) else None
    return namespace is not None and b"CUB_NS_QUALIFIER" not in namespace


def _units_with(program: Program, folder: str) -> list[Visit]:
    tops = (walked.visits[0] for walked in program.units(namespace_header(folder)))
    return [top for top in tops if not top.source.path.startswith(folder)]


def own_definer(top: Visit, macro: str) -> str | None:
    """A file of the unit, outside the copy, that defines one of CUB's macros."""
    own = (visit.source for visit in top.subtree if not folder_of(visit.source.path))
    return next((source.path for source in own if macro in source.defines_by_name), None)


def _parts(top: Visit, folder: str) -> list[Visit]:
    return [visit for visit in top.subtree if visit.source.path.startswith(folder)]


def _failing(top: Visit, folder: str) -> Reach:
    parts = _parts(top, folder)
    order = list(_namespace_headers(top, folder, ever(union(each.reaches[0] for each in parts))))
    is_refused = order[:1] == [False] and True in order and not own_definer(top, "CUB_NS_QUALIFIER")
    return STRICT if is_refused else union([_without_textures(parts), _read_twice(top, parts, folder)])


def _namespace_headers(visit: Visit, folder: str, builds: int) -> Iterator[bool]:
    """In the order of their inclusion: True for the toolkit's, as Thrust brings it."""
    if visit.source.path == namespace_header(folder):
        yield False
    for _, include, target, reach, child in visit.inclusions:
        if child:
            yield from _namespace_headers(child, folder, builds)
        elif include and target is Outside.TOOLKIT and ever(reach) & builds & STRICT:
            brought = headers_included_by(include.name, _READ_ON) or ()
            yield from (True for header in brought if header == NAMESPACE_HEADER)


def _read_twice(top: Visit, parts: Sequence[Visit], folder: str) -> int:
    """The builds in which Thrust brings the toolkit's version of a part, which defines the same functions."""
    has_functions = any(each.source.path == folder + _DEFINES_FUNCTIONS for each in parts)
    if not has_functions or own_definer(top, "CUB_NS_PREFIX"):
        return 0
    inclusions = (each for visit in top.subtree for each in visit.inclusions)
    clashing = (
        both(reach, buildsets.OF_RELEASE[release] & buildsets.NVCC)
        for _, include, target, reach, _ in inclusions
        if include and target is Outside.TOOLKIT
        for release in buildsets.releases_in(STRICT)
        if f"cub/{_DEFINES_FUNCTIONS}" in (headers_included_by(include.name, release) or ())
    )
    return ever(both(union(clashing), ever(union(each.reaches[0] for each in parts))))


def _without_textures(parts: Sequence[Visit]) -> Reach:
    """The builds in which the copy declares a texture reference, and the release has none."""
    texture = lookup("texture")
    declaring = (
        visit.reach_at(offset)
        for visit in parts
        for offset in occurrences(visit.source.code, "texture")
        if visit.source.code.startswith("<", offset + len("texture"))
    )
    return both(union(declaring), lacking(texture) & buildsets.NVCC & STRICT if texture else 0)

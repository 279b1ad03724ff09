"""What the sources need of their build: CCCL's headers, and kernels that other units define."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.macros import leads_to
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import node_at
from guardfix.cpp.scans import may_declare_kernel, words_among
from guardfix.cpp.scopes import local_of
from guardfix.cpp.text import Branch, Source, Unreadable, occurrences
from guardfix.files.include_graph import Gathered
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Release
from guardfix.model.reach import TooComplex, ever

if TYPE_CHECKING:
    from guardfix.preprocess.program import Program

# The folders that 13.0 moved to include/cccl, and the headers of the toolkit that include them.
_CCCL = ("thrust/", "cub/", "cuda/std/")
_LIBCUDACXX = frozenset(
    f"cuda/{name}"
    for name in "annotated_ptr atomic barrier cmath functional iterator latch mdspan memory memory_resource "
    "pipeline ptx semaphore stream_ref type_traits utility version".split()
)
# On each release, a header that takes __NVCC__ to mean CUDA, though nvcc defines it for C++ units too.
_LAUNCHER = "thrust/system/cuda/detail/core/triple_chevron_launch.h"
CUDA_ONLY = {
    Release(12, 8): _LAUNCHER,
    Release(12, 9): _LAUNCHER,
    Release(13, 0): "cuda/__ptx/ptx_helper_functions.h",
    Release(13, 1): _LAUNCHER,
    Release(13, 2): _LAUNCHER,
}
_DEPRECATED_VECTORS = ("double4", "long4", "ulong4", "longlong4", "ulonglong4")  # From 13.0 on.


class FarLaunch(NamedTuple):
    """A kernel that a unit launches and only sees declared."""

    kernel: str
    launcher: str
    definer: str  # A unit that has its body.
    is_template: bool


class SourceNeeds:
    def __init__(self, tree: Tree, program: Callable[[], "Program"]) -> None:
        """The program is only made when a byte scan leaves something to ask."""
        self._tree, self._program = tree, program
        self._cccl_files = Gathered(tree, self._if_naming_cccl)
        self._vector_files = Gathered(tree, self._if_naming_vector)
        self._cccl_includes = cache(self._find_cccl_includes)
        self._cccl_builds = cache(self._find_cccl_builds)
        self.units_below = cache(self._units_below)

    def _units_below(self, folder: str, cuda: bool, with_c: bool = False) -> tuple[str, ...]:
        """The CUDA units, or else the C++ ones."""
        prefix = f"{folder}/" if folder else ""
        units = (path for path in self._units if path.startswith(prefix))
        units = (path for path in units if with_c or not path.endswith(".c"))
        return tuple(path for path in units if self._tree.is_cuda(path) == cuda)

    def cccl_include(self, units: Sequence[str], release: Release, by_nvcc: bool) -> str | None:
        """Which file of these units includes the toolkit's Thrust, CUB or libcu++, in words."""
        builds = buildsets.OF_RELEASE[release] & (buildsets.NVCC if by_nvcc else buildsets.PLAIN)
        for unit in units:
            # nvcc can be given a C++ unit, which the analysis takes for the host compiler's.
            is_as_analysed = self._tree.is_cuda(unit) == by_nvcc
            for path in sorted(self._cccl_files.of(unit)):
                if path != unit and is_as_analysed and not self._cccl_builds(unit) & builds:
                    break
                for header, reach in self._cccl_includes(path, path == unit or by_nvcc):
                    if reach & (builds if self._tree.is_cuda(unit) else builds | _plain(release)):
                        return f"{path} includes <{header}>"
        return None

    def cccl_include_for_nvcc(self, units: Sequence[str]) -> str | None:
        """The same for C and C++ units compiled as CUDA, which may include it under `#ifdef __CUDACC__`."""
        for unit in (each for each in units if not self._tree.is_cuda(each)):
            for source in filter(None, map(self._tree.source, sorted(self._cccl_files.of(unit)))):
                for directive, include in source.includes.items():
                    around = (
                        it
                        for it in source.branch_at(directive.start).chain()
                        if it is not source.include_guard
                    )
                    if include and self._is_cccl(include.name) and all(map(_holds_under_nvcc, around)):
                        return f"{source.path} includes <{include.name}>"
        return None

    def cuda_only_include(self, units: Sequence[str], release: Release) -> str | None:
        """Which of these C++ units includes a header that nvcc can only compile as CUDA, in words."""
        for unit in (each for each in units if not self._tree.is_cuda(each)):
            for path in sorted(self._cccl_files.of(unit)):
                for header, reach in self._cccl_includes(path, path == unit):
                    is_read = reach & _plain(release) and leads_to(header, CUDA_ONLY[release], release)
                    if is_read and self._cccl_builds(unit) & _plain(release):
                        return f"{unit} includes <{header}>" + f" through {path}" * (path != unit)
        return None

    def _find_cccl_builds(self, unit: str) -> int:
        """Those in which this unit gets to CCCL, or to an #include that may mean a file that does."""
        tree, builds = self._tree, 0
        try:
            walks = [each for each in self._program().units(unit) if each.unit.path == unit]
            visits = (visit for walked in walks for visit in walked.visits)
            for _, include, target, reach, _ in (each for visit in visits for each in visit.inclusions):
                namesakes = tree.by_name.get(include.name.rpartition("/")[2], ()) if include else ()
                may_lead = any(self._cccl_files.of(each) for each in namesakes if each != target)
                if not include or may_lead or self._is_cccl(include.name):
                    builds |= ever(reach)
        except (Unreadable, TooComplex):
            return buildsets.CUDA
        return builds if walks else buildsets.CUDA

    def deprecated_vector(self, units: Sequence[str], release: Release) -> tuple[str, str] | None:
        """A file of these units that names double4 or one of its kin, with the name."""
        for path in sorted({path for unit in units for path in self._vector_files.of(unit)}):
            if source := self._tree.source(path):
                for name in _DEPRECATED_VECTORS:
                    places = occurrences(source.code, name)
                    if any(self._builds_at(source, at) & buildsets.OF_RELEASE[release] for at in places):
                        return path, name
        return None

    def _if_naming_vector(self, path: str) -> frozenset[str]:
        data = self._tree.data(path) or b""
        return frozenset((path,) if b"double4" in data or b"long4" in data else ())

    @cached_property
    def far_launches(self) -> list[FarLaunch]:
        tree = self._tree
        declaring = (path for path in tree.source_files if may_declare_kernel(tree.data(path) or b""))
        declared = {each.name for path in declaring for each in self._kernels(path) if not each.braces}
        wanted = frozenset(name.encode("latin-1") for name in declared if name)
        naming = defaultdict(list)
        for path in tree.source_files if wanted else ():
            for name in words_among(tree.data(path) or b"", wanted) if tree.is_cuda(path) else ():
                naming[name.decode("latin-1")].append(path)
        return [launch for name in sorted(naming) for launch in self._far_launches_of(name, naming[name])]

    @cached_property
    def _units(self) -> list[str]:
        return [path for path in self._tree.source_files if path.endswith(UNIT_SUFFIXES)]

    @cached_property
    def _units_with(self) -> dict[str, set[str]]:
        """For each file, the units that may include it."""
        files, units = Gathered(self._tree, lambda path: frozenset((path,))), defaultdict(set)
        for unit in self._units:
            for path in files.of(unit):
                units[path].add(unit)
        return units

    def _is_cccl(self, header: str) -> bool:
        library = header.partition("/")[0].replace("cuda", "libcu++")
        return (header.startswith(_CCCL) or header in _LIBCUDACXX) and not self._tree.vendored(library)

    def _if_naming_cccl(self, path: str) -> frozenset[str]:
        names = (name.decode("latin-1") for name in self._tree.included_names(path) if b"/" in name)
        return frozenset((path,) if any(map(self._is_cccl, names)) else ())

    def _find_cccl_includes(self, path: str, is_read: bool) -> list[tuple[str, int]]:
        """Each header, with the builds that include it. The file itself may only be read under __CUDACC__."""
        source = self._tree.source(path)
        includes = source.includes.items() if source else ()
        found = ((each.name, directive.start) for directive, each in includes if each)
        return [
            (name, self._builds_at(source, at, is_read))
            for name, at in found
            if source and self._is_cccl(name)
        ]

    def _builds_at(self, source: Source, offset: int, is_read: bool = True) -> int:
        branch = source.branch_at(offset)
        if is_read and (branch.parent is None or branch is source.include_guard):
            return buildsets.CUDA
        try:
            return ever(self._program().reach_at(source, offset))
        except (Unreadable, TooComplex):
            return buildsets.CUDA

    def _nodes(self, path: str, word: str) -> Iterator[Node]:
        source = self._tree.source(path)
        try:
            for offset in occurrences(source.code, word) if source else ():
                if source and not source.directive_at(offset):
                    yield node_at(self._program().syntax(source, offset), offset)
        except (Unreadable, TooComplex, RecursionError):
            self._tree.unchecked["launches of kernels from other units"].add(path)

    def _kernels(self, path: str) -> Iterator[Declaration]:
        for node in self._nodes(path, "__global__"):
            found = next((each for each in (node, *node.ancestors()) if isinstance(each, Declaration)), None)
            if found and found.function:
                yield found

    def _far_launches_of(self, name: str, paths: Sequence[str]) -> Iterator[FarLaunch]:
        if len(paths) == 1:
            return
        definers, exporters, declarers, launchers = (set[str]() for _ in range(4))
        is_template = False
        for path in paths:
            for node in self._nodes(path, name):
                if node.form is Form.NAME and not local_of(node):  # Its address is only taken to launch it.
                    launchers |= self._units_with[path]
                elif isinstance(kernel := node.parent, Declaration) and "__global__" in kernel.specifiers:
                    units = self._units_with[path]
                    (definers if kernel.braces else declarers).update(units)
                    if kernel.braces and not _is_private(kernel):
                        exporters |= units
                    is_template |= kernel.is_template and not _is_private(kernel)
        for launcher in sorted((launchers & declarers) - definers):
            yield from (FarLaunch(name, launcher, definer, is_template) for definer in sorted(exporters))


def _holds_under_nvcc(branch: Branch) -> bool:
    if not (opener := branch.opener):
        return True
    words = [word for word in opener.rest.replace("(", " ").replace(")", " ").split() if word != "defined"]
    return opener.kind in ("if", "ifdef") and words in (["__CUDACC__"], ["__NVCC__"], ["__cplusplus"])


def _is_private(kernel: Declaration) -> bool:
    """No other unit can link to it."""
    is_unnamed = any(
        each.form is Form.NAMESPACE and not each.op and each.text.startswith("namespace")
        for each in kernel.ancestors()
    )
    return "static" in kernel.specifiers or is_unnamed


def _plain(release: Release) -> int:
    return buildsets.OF_RELEASE[release] & buildsets.PLAIN

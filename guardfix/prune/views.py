"""The conditions of a file as one way of reading it sees them.

Finding uses may assume that a version macro is defined. Pruning may not: here a macro is only defined where
that is proved, and elsewhere it may or may not be.
"""

from collections.abc import Collection, Sequence
from functools import cache

from guardfix.catalog import buildsets
from guardfix.cpp.scans import with_strings
from guardfix.cpp.text import Branch, Source
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.guards.habits import Habits
from guardfix.model.reach import EVERY, Reach, both, ever, option, without
from guardfix.preprocess import bindings, predefined
from guardfix.preprocess.conditions import evaluate
from guardfix.preprocess.macros import Macro, redefined
from guardfix.preprocess.predefined import Versions
from guardfix.preprocess.program import Program
from guardfix.preprocess.units import needs_nvcc
from guardfix.preprocess.visits import Memory, Visit, settled
from guardfix.preprocess.walk import Walk


def condition_of(source: Source, branch: Branch) -> str:
    """As an #if would have it, with comments blanked."""
    opener = branch.opener
    if not opener or opener.kind == "else":
        return "1"
    if opener.kind.endswith("def"):
        return f"{'!' * opener.kind.endswith('ndef')}defined({opener.rest.strip()})"
    return with_strings(source, opener)


class View:
    """One pass over a file, in the builds of the range and of the project's other back ends."""

    def __init__(self, visit: Visit, builds: Reach, readings: "Views") -> None:
        self._visit, self._readings = visit, readings
        self.entering = both(settled(visit.taking[0]), builds)
        self.testing = cache(self._testing)

    def holds(self, branch: Branch, condition: str) -> Reach:
        """Where a condition would hold, if it stood in the place of the branch's own."""
        read = self._visit.read.get(branch.index, {})
        key = (condition, self._versions_at(branch), *read.values())
        if key not in (known := self._readings.evaluated):
            known[key] = evaluate(condition, lambda name: self.macro(branch, name), _unknown)
        return known[key]

    def macro(self, branch: Branch, name: str) -> Macro:
        if predefined.is_version_macro(name):
            return self._readings.version_macro(self._versions_at(branch), name)
        if name == "__CUDACC_VER_BUILD__":
            return predefined.as_option(name)
        binding = self._visit.read.get(branch.index, {}).get(name)
        if name == "__CUDA_ARCH__" and not binding:  # A shim outside the tree may give it a value.
            return (*predefined.predefined(name), *predefined.as_option(name, buildsets.OTHER_BACKENDS))
        return bindings.as_tested(name, binding.value() if binding else None)

    def _versions_at(self, branch: Branch) -> Versions:
        return self._visit.versions_at(branch.opener.start if branch.opener else 0)

    def _testing(self, branch: Branch) -> Reach:
        """The builds that get as far as the branch's condition."""
        if not (parent := branch.parent):
            return self.entering
        source = self._visit.source
        reach = both(self.testing(parent), self.holds(parent, condition_of(source, parent)))
        for earlier in branch.group[: branch.group.index(branch)]:
            reach = reach and without(reach, self.holds(earlier, condition_of(source, earlier)))
        return reach


class Views:
    """Every way in which the builds of the range read one file."""

    def __init__(self, program: Program, habits: Habits, source: Source) -> None:
        self._program, self.source = program, source
        self.cuda = buildsets.of_releases(program.tree.settings.releases)
        # A switch such as USE_HIP is not 0 in its own back end's builds.
        self._builds: Reach = self.cuda | habits.backends(source.path)
        for switch in filter(predefined.names_backend, habits.tested(source.path)):
            self._builds = both(self._builds, option(switch))
        # PyTorch's hipify turns CUDA_VERSION into a version of HIP.
        self._is_hipified = "USE_ROCM" in habits.tested(source.path)
        self.evaluated: dict[object, Reach] = {}
        self.version_macro, self.alone = cache(self._version_macro), cache(self._alone)
        self.all = self._views(program.visits(source.path))
        if not self._are_all_known():
            self.all += self.alone()

    def _views(self, visits: Collection[Visit]) -> list[View]:
        return [view for visit in visits if (view := View(visit, self._builds, self)).entering]

    def _are_all_known(self) -> bool:
        program, path = self._program, self.source.path
        if path.endswith(UNIT_SUFFIXES):
            return True
        walked = {each.unit.path for each in program.units(path)}
        is_compiled = any(ever(view.entering) & self.cuda for view in self.all)
        return is_compiled and walked.issuperset(program.unit_builder.includers.roots(path))

    def _alone(self) -> Sequence[View]:
        """A header as the first include of a unit outside the tree."""
        program, path = self._program, self.source.path
        if path.endswith(UNIT_SUFFIXES):
            return []
        universe = ~buildsets.PLAIN if path.endswith(".cuh") or needs_nvcc(self.source) else EVERY
        unit = program.unit_builder.on_its_own(path)._replace(universe=universe, is_header=False)
        return self._views(Walk(unit, program.tree, program.includes, Memory()).run().by_path.get(path, ()))

    def _version_macro(self, versions: Versions, name: str) -> Macro:
        proved, possible = (
            predefined.version_macro(versions._replace(assumed=assumed), name)
            for assumed in (0, buildsets.CUDA)
        )
        macro = redefined(proved, option(f"the header of {name.strip('_').partition('_')[0]}"), possible)
        if self._is_hipified and name == "CUDA_VERSION":
            macro = redefined(macro, buildsets.HIP, predefined.as_option(name))
        # Clang lacks nvcc's macros, and NVRTC those of the headers.
        compiler = "__clang__" if name.startswith("__CUDACC_") else "__CUDACC_RTC__"
        return redefined(macro, option(f"defined({compiler})"), ()) if compiler in self.source.code else macro


def _unknown(operator: str, argument: str) -> Reach:
    return option(f"{operator}({argument})")

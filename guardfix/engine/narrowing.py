"""Takes from the build files what settles the findings that depend on an architecture or an option."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from guardfix.catalog import buildsets
from guardfix.engine.build_defaults import BuildDefaults
from guardfix.model import Release, Taken
from guardfix.model.settings import Define
from guardfix.model.wording import spans
from guardfix.preprocess.program import Program

_Sources = dict[tuple[str, tuple[str, ...]], set[str]]  # What was taken from which scripts, for which files.


class Narrower:
    def __init__(self, defaults: BuildDefaults) -> None:
        self._defaults = defaults
        self._architectures, self._defines = cache(defaults.architectures), cache(defaults.defines)

    def macros(
        self, program: Program, paths: Iterable[str]
    ) -> tuple[dict[str, tuple[Define, ...]], list[Taken]]:
        """For each unit of these files, the macros that follow from the release and that a source names."""
        defaults, releases = self._defaults, program.tree.settings.releases
        found, taken = dict[str, tuple[Define, ...]](), _Sources()
        for path in paths:
            for unit in self._units(program, path) - program.unit_builder.commands.keys():
                if its := tuple(it for it in self._defines(unit) if defaults.others.files_naming(it.name)):
                    found[unit], what = its, ", ".join(_described(each, releases) for each in its)
                    taken.setdefault((what, defaults.scripts(unit)), set()).add(path)
        return found, _sorted(taken)

    def builds(self, program: Program, paths: Iterable[str]) -> tuple[dict[str, int], list[Taken]]:
        """For each of these files that is only compiled for some architectures, its builds."""
        defaults, settings = self._defaults, program.tree.settings
        found, taken = dict[str, int](), _Sources()
        for path in () if settings.architectures else paths:
            units = self._units(program, path)
            for_nvcc = [unit for unit in units if program.tree.is_cuda(unit) or defaults.meets_nvcc(unit)]
            is_known = for_nvcc and units.isdisjoint(program.unit_builder.commands)
            if not is_known or not all(map(self._architectures, for_nvcc)) or defaults.others.is_public(path):
                continue
            if targets := _joined(list(map(self._architectures, for_nvcc))):
                found[path] = _builds(targets)
                scripts = tuple(sorted({each for unit in for_nvcc for each in defaults.scripts(unit)}))
                taken.setdefault((_listed(targets, settings.releases), scripts), set()).add(path)
        return found, _sorted(taken)

    def _units(self, program: Program, path: str) -> set[str]:
        """A file that others include may also be compiled on its own."""
        return {*program.unit_builder.includers.roots(path), *[path] * bool(self._defaults.scripts(path))}


def _sorted(taken: _Sources) -> list[Taken]:
    return [Taken(*key, tuple(sorted(taken[key]))) for key in sorted(taken)]


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (int(name.rstrip("af")), name)))


def _joined(units: Sequence[Mapping[Release, frozenset[str]]]) -> dict[Release, frozenset[str]]:
    known = (release for release in units[0] if all(release in each for each in units))
    return {release: frozenset[str]().union(*(each[release] for each in units)) for release in known}


def _builds(targets: Mapping[Release, frozenset[str]]) -> int:
    unbuilt = 0
    for release, names in targets.items():
        wanted = [int(name.rstrip("af")) * 10 for name in in_order(names)]
        unbuilt |= buildsets.OF_RELEASE[release] & ~buildsets.selected([release], wanted)
    return ~unbuilt


def _listed(targets: Mapping[Release, frozenset[str]], releases: Sequence[Release]) -> str:
    alike: dict[str, list[Release]] = defaultdict(list)
    for release in sorted(targets):
        alike[", ".join(f"sm_{name}" for name in in_order(targets[release]))].append(release)
    return "only " + "; ".join(
        names if len(its) == len(releases) else f"{names} on CUDA {spans(its, releases)}"
        for names, its in alike.items()
    )


def _described(define: Define, releases: Sequence[Release]) -> str:
    name, value, since, until = define
    having = [release for release in releases if (since or release) <= release <= (until or release)]
    return f"-D{name}{'' if value == '1' else f'={value}'} on CUDA {spans(having, releases)}"

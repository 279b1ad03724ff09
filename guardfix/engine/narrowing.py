"""Takes from the build files what settles the findings that depend on an architecture or an option."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from guardfix.catalog import buildsets
from guardfix.engine.build_defaults import BuildDefaults
from guardfix.model import Finding, Release, Taken
from guardfix.model.settings import Define
from guardfix.model.wording import spans
from guardfix.preprocess.program import Program
from guardfix.preprocess.units import Narrowing


def narrowed(
    program: Program, findings: Sequence[Finding], defaults: BuildDefaults
) -> tuple[Narrowing, tuple[Taken, ...]]:
    """A file's result depends on its own findings alone, so it is the same in a run on that file."""
    builder, settings = program.unit_builder, program.tree.settings
    architectures, defines = cache(defaults.architectures), cache(defaults.defines)
    builds, macros = dict[str, int](), dict[str, tuple[Define, ...]]()
    taken: dict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
    by_architecture = {each.path for each in findings if depends_on_architecture(each)}
    for path in sorted({finding.path for finding in findings}):
        units = {*builder.includers.roots(path), *[path] * bool(defaults.scripts(path))}
        for unit in units - builder.commands.keys():
            if its := tuple(each for each in defines(unit) if defaults.others.files_naming(each.name)):
                macros[unit] = its
                taken[
                    ", ".join(_described(each, settings.releases) for each in its), defaults.scripts(unit)
                ].add(path)
        if path not in by_architecture or settings.architectures or not units.isdisjoint(builder.commands):
            continue
        for_nvcc = [unit for unit in units if program.tree.is_cuda(unit) or defaults.meets_nvcc(unit)]
        if for_nvcc and all(map(architectures, for_nvcc)) and not defaults.others.is_public(path):
            targets = _joined(list(map(architectures, for_nvcc)))
            if targets:
                builds[path] = _builds(targets)
                scripts = tuple(sorted({each for unit in for_nvcc for each in defaults.scripts(unit)}))
                taken[_listed(targets, settings.releases), scripts].add(path)
    return Narrowing(builds, macros), tuple(Taken(*key, tuple(sorted(taken[key]))) for key in sorted(taken))


def depends_on_architecture(finding: Finding) -> bool:
    return any(word in (finding.condition or "") for word in ("__CUDA_ARCH__", "the architecture"))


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

"""The units that a plan concerns, and what each is compiled with."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from guardfix.builds.compile_db import Command, commands_for
from guardfix.engine.build_files import defaults_of
from guardfix.engine.narrowing import in_order
from guardfix.files.listing import HEADER_SUFFIXES, SOURCE_SUFFIXES, UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Finding, Fix, Plan
from guardfix.model.edits import patched_files
from guardfix.model.settings import Define, Settings
from guardfix.preprocess.units import database_folder
from guardfix.rules.findings import depends_on_architecture
from guardfix.rules.registry import BREAKING
from guardfix.verify.flags import Flags, FromBuild, unit_flags
from guardfix.verify.trial import Subject

_OPTION = re.compile(r"(?:defined\()?(?!sm_\d)([A-Za-z]\w*)\)*", re.ASCII)


class Analysis(Protocol):
    """What is needed of the engine."""

    @property
    def settings(self) -> Settings: ...

    def units(self, path: str) -> tuple[str, ...]: ...

    def include_dirs(self, unit: str) -> tuple[Path, ...]: ...


def concerns(plan: Plan, fixes: Sequence[Fix]) -> list[Finding]:
    """The findings that a compiler can say something about."""
    fixed = {finding for fix in fixes for finding in fix.findings}
    errors = (each for each in plan.findings if each in fixed or _is_build_error(each))
    return [each for each in errors if each in fixed or each.path.endswith(SOURCE_SUFFIXES)]


def left_in_build_files(plan: Plan, fixes: Sequence[Fix]) -> tuple[Finding, ...]:
    """What stops the project's build under any options, however well its units compile."""
    left = set(filter(_is_build_error, plan.findings)).difference(concerns(plan, fixes))
    return tuple(finding for finding in plan.findings if finding in left and not finding.condition)


def _is_build_error(finding: Finding) -> bool:
    return finding.rule in BREAKING and not finding.note


def subjects(
    engine: Analysis, plan: Plan, fixes: Sequence[Fix], also: Iterable[str], standard: str | None
) -> list[Subject]:
    """`also` names units to take whether or not they hold a finding."""
    findings: dict[str, list[Finding]] = defaultdict(list, {unit: [] for unit in also})
    for finding in concerns(plan, fixes):
        for unit in engine.units(finding.path):
            findings[unit].append(finding)
    touching = _fixes_by_unit(engine, plan, fixes)
    commands = _commands(engine.settings)
    units = [
        unit for unit in sorted({*findings, *touching}) if unit.endswith(UNIT_SUFFIXES + HEADER_SUFFIXES)
    ]
    defaults = defaults_of(Tree(engine.settings).with_files(patched_files(plan, fixes))) if units else None

    def flags_of(unit: str, command: Command | None) -> Flags:
        flags = unit_flags(unit, engine.settings, command, engine.include_dirs(unit), standard)
        if command or not defaults:
            return flags
        # What still fails on some architectures is in a header that others compile for those.
        is_narrow = not flags.architectures and not any(map(depends_on_architecture, findings[unit]))
        architectures = defaults.architectures(unit) if is_narrow else {}
        standards = defaults.standards(unit) if flags.standard and not standard else {}
        built = (FromBuild(r, standards.get(r), in_order(architectures.get(r, ()))) for r in plan.releases)
        return flags._replace(macros=(*defaults.defines(unit), *flags.macros), from_build=tuple(built))

    plain = [
        Subject(unit, flags, tuple(findings[unit]), tuple(touching[unit]))
        for unit in units
        for flags in dict.fromkeys(
            flags_of(unit, command)
            for command in commands.get((engine.settings.root / unit).resolve(), (None,))
        )
    ]
    return sorted([*plain, *_with_options(plain)], key=lambda subject: (subject.unit, subject.options))


def _fixes_by_unit(engine: Analysis, plan: Plan, fixes: Sequence[Fix]) -> defaultdict[str, list[Fix]]:
    """A header that the patch creates is read by the units of every fix that writes to it."""
    readers: dict[str, set[str]] = defaultdict(set)
    for fix in fixes:
        created = {path for path in fix.paths if path not in plan.originals}
        for path in {*fix.paths, *(finding.path for finding in fix.findings)} - created:
            units = engine.units(path)
            for read in (path, *created):
                readers[read].update(units)
    touching: defaultdict[str, list[Fix]] = defaultdict(list)
    for fix in fixes:
        for unit in set().union(*(readers[path] for path in (*fix.paths, *(f.path for f in fix.findings)))):
            touching[unit].append(fix)
    return touching


def _with_options(plain: Sequence[Subject]) -> Iterator[Subject]:
    """Each finding under a build option that is off gets one unit that is compiled with the option on."""
    seen: set[Finding] = set()
    for subject in plain:
        settled = {macro.name for macro in subject.flags.macros}
        wanted = {_options_of(finding, settled) for finding in subject.findings if finding not in seen}
        seen.update(subject.findings)
        for options in wanted - {()}:
            flags = subject.flags._replace(macros=(*subject.flags.macros, *map(Define, options)))
            yield replace(subject, flags=flags, options=options)


def _options_of(finding: Finding, settled: Collection[str]) -> tuple[str, ...]:
    """Those of the first way to meet its condition. A name such as _WIN32 is the compiler's to define."""
    terms = (finding.expression or finding.condition or "").split(" || ")[0].removeprefix("(").split(" && ")
    names = (_OPTION.fullmatch(term) for term in terms)
    return tuple(sorted({name[1] for name in names if name and name[1] not in settled}))


def _commands(settings: Settings) -> Mapping[Path, list[Command]]:
    folder = database_folder(settings)
    return commands_for(settings.root, folder) if folder else {}


def every_unit(settings: Settings) -> tuple[str, ...]:
    """Those among the run's paths: all that the build compiles, or with no database, all that there are."""
    commands = _commands(settings)
    units = Tree(settings).selected(UNIT_SUFFIXES)
    files = (unit for unit in units if (settings.root / unit).is_file())
    return tuple(unit for unit in files if not commands or (settings.root / unit).resolve() in commands)

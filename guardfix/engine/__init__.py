"""From settings to a plan. The engine prints nothing and writes nothing."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from guardfix.engine import second_core
from guardfix.engine.second_core import Errand
from guardfix.facts.candidates import Hits, Learnt, Scanner
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Finding, Fix, Plan, Progress, Skipped, Taken, Unchecked
from guardfix.model.settings import Settings
from guardfix.rules.audit.screen import build_scripts, suspects
from guardfix.rules.registry import Reads

if TYPE_CHECKING:
    from guardfix.engine.analysis import Analysis
    from guardfix.engine.build_files import BuildFiles
    from guardfix.engine.narrowing import Narrower
    from guardfix.engine.pruning import Prunings

# Loaded while the first core would only wait for the scan.
_NEEDED_LATER = (
    "guardfix.engine.analysis",
    "guardfix.rules.audit.guards",
    "guardfix.engine.planner",
    "guardfix.fallbacks.dialect",
)

_Outcome = tuple[list[Fix], dict[Finding, str]]  # The fixes, and why each other finding has none.


class Engine:
    def __init__(self, settings: Settings, prune: bool = False) -> None:
        self.settings, self._prune = settings, prune
        self._tree = Tree(settings)
        self._scanner = Scanner(settings.releases)
        self._suspects: dict[Reads, list[str]] = {}
        self._mended: set[Finding] = set()  # Of build files.
        self._taken: tuple[Taken, ...] = ()

    def plan(self, progress: Progress | None = None) -> Plan:
        report = progress or _silent
        with _without_collection():
            fixes, unfixed = self._outcome(report)
            if self._prune:
                report("Pruning", 0, 0)
                fixes, unfixed = self._prunings.added_to(fixes, unfixed)
        findings = sorted([*unfixed, *(finding for fix in fixes for finding in fix.findings)], key=_place)
        edited = sorted({path for fix in fixes for path in fix.paths})
        problems = self._tree.problems
        skipped = problems.keys() & {*self._tree.targets, *self._tree.selected(tuple(problems))}
        return Plan(
            root=self.settings.root,
            releases=self.settings.releases,
            findings=tuple(findings),
            fixes=tuple(sorted(fixes, key=lambda fix: _place(fix.findings[0]))),
            unfixed={finding: unfixed[finding] for finding in findings if finding in unfixed},
            originals={path: data for path in edited if (data := self.original(path)) is not None},
            skipped=tuple(Skipped(path, problems[path]) for path in sorted(skipped)),
            uncovered_libraries=tuple(sorted(self._scanner.uncovered, key=str.lower)),
            files_scanned=len(self._tree.targets),
            unchecked=tuple(
                Unchecked(what, tuple(sorted(targets)))
                for what, paths in sorted(self._tree.unchecked.items())
                if (targets := paths & {*self._tree.targets, *self._tree.selected(tuple(paths))})
            ),
            taken=self._taken,
        )

    def alternatives(self, fix: Fix) -> tuple[Fix, ...]:
        """Other fixes for the same findings, best first, `fatal` ones and repairs among them."""
        return () if fix.prune or self._is_for_build_file(fix) else self._analysis.alternatives(fix)

    def faults(self, fixes: Sequence[Fix]) -> dict[Fix, str]:
        """The self-check: the fixes that change a working build or leave their finding, and why."""
        mends = [fix for fix in fixes if self._is_for_build_file(fix)]
        faults = self._build_files.faults(mends) if self._build_files and mends else {}
        faults |= self._prunings.faults(fix for fix in fixes if fix.prune) if self._prune else {}
        return faults | self._analysis.faults([fix for fix in fixes if fix not in mends and not fix.prune])

    def original(self, path: str) -> bytes | None:
        """A file as it was analysed. None for one that does not exist."""
        return self._tree.data(path)

    def units(self, path: str) -> tuple[str, ...]:
        """The translation units that compile a file."""
        return tuple(sorted({walked.unit.path for walked in self._analysis.program.units(path)})) or (path,)

    def include_dirs(self, unit: str) -> tuple[Path, ...]:
        """The folders in which the unit's own headers were found."""
        return tuple(self.settings.root / folder for folder in self._analysis.program.include_folders(unit))

    def _outcome(self, report: Progress) -> _Outcome:
        tree, is_shared = self._tree, second_core.pays_for(self._tree)
        report("Scanning", 0, len(tree.targets))
        with Errand(tree, partial(self._scan, _silent if is_shared else report), is_shared) as scan:
            has_build_files = bool(self._build_files)
            for module in takewhile(lambda _: scan.is_running(), _NEEDED_LATER):
                import_module(module)
            hits, self._suspects, learnt = scan.result()
        self._scanner.adopt(tree, learnt)
        with Errand(tree, lambda: self._mends, is_shared and has_build_files) as mending:
            fixes, unfixed = self._fix_sources(hits, report)
            mends, left = mending.result()
        self._mended = {finding for fix in mends for finding in fix.findings}
        return [*fixes, *mends], unfixed | left

    def _scan(self, report: Progress) -> tuple[dict[str, Hits], dict[Reads, list[str]], Learnt]:
        found, targets = {}, self._tree.targets
        for done, path in enumerate(targets):
            report("Scanning", done, len(targets))
            if hits := self._scanner.scan(self._tree, path):
                found[path] = hits
        return found, suspects(self._tree), self._scanner.learnt(self._tree)

    def _fix_sources(self, hits: dict[str, Hits], report: Progress) -> _Outcome:
        """Each step is only taken, and its code only loaded, if the one before leaves something to do."""
        settings = self.settings
        if not hits and not settings.template_dirs and not self._suspects:
            return [], {}
        # Who includes a source file can only take builds away, so one that passes alone needs no search.
        may_pass_alone = self._tree.has_only_files and all(
            path.endswith(UNIT_SUFFIXES) for path in self._tree.targets
        )
        if may_pass_alone and not settings.repair and not settings.template_dirs:
            found = self._new_analysis(alone=True).find(hits, report)
            if not found.fails:
                return [], found.others
        found, self._taken = self._analysis.find(hits, report), self._analysis.taken
        return self._analysis.fix(found, report)

    def _is_for_build_file(self, fix: Fix) -> bool:
        """It may have been made on the second core, and then the build files here know nothing of it yet."""
        return fix.findings[0] in self._mended and bool(self._mends)

    @cached_property
    def _mends(self) -> _Outcome:
        return self._build_files.outcome() if self._build_files else ([], {})

    @cached_property
    def _build_files(self) -> "BuildFiles | None":
        if not (scripts := build_scripts(self._tree)):
            return None
        from guardfix.engine.build_files import BuildFiles

        return BuildFiles(self._tree, scripts, lambda: self._analysis.program)

    @cached_property
    def _prunings(self) -> "Prunings":
        from guardfix.engine.pruning import Prunings

        return Prunings(self._analysis.program, self._scanner.backend_macros)

    def _defaults(self) -> "Narrower":
        from guardfix.engine.build_files import defaults_of
        from guardfix.engine.narrowing import Narrower

        is_whole = self.settings.paths == (self.settings.root,) and not self.settings.excludes
        return Narrower(defaults_of(self._tree, self._build_files if is_whole else None))

    @cached_property
    def _analysis(self) -> "Analysis":
        return self._new_analysis(alone=False)

    def _new_analysis(self, alone: bool) -> "Analysis":
        from guardfix.engine.analysis import Analysis
        from guardfix.preprocess.program import Program

        return Analysis(Program(self._tree, alone), self._scanner, self._suspects, self._defaults)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Nearly all that a run builds lives to its end, so looking for garbage is a tenth of its time wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or the first collection after it would go through everything.
        if was_enabled:
            gc.enable()


def _silent(stage: str, done: int, total: int) -> None:
    pass


def _place(finding: Finding) -> tuple[str, int, int, str, str]:
    return finding.path, finding.line, finding.column, finding.rule, finding.symbol

"""The toolkits, scratch copies and trials of one verification."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from guardfix.model import Finding, Fix, Plan, Progress, Release
from guardfix.model.edits import patched_files
from guardfix.model.errors import GuardfixError
from guardfix.toolkits.components import Unobtainable
from guardfix.toolkits.installed import installations
from guardfix.toolkits.store import Store
from guardfix.toolkits.toolkit import Toolkit
from guardfix.verify import choice
from guardfix.verify.compiler import Compiler, Unverifiable
from guardfix.verify.passes import Passes
from guardfix.verify.patched import Patch, Sources, spelling
from guardfix.verify.result import Outcome, ReleaseResult, UnitResult, Verification
from guardfix.verify.scratch import Scratch
from guardfix.verify.subjects import Analysis, concerns, left_in_build_files, subjects
from guardfix.verify.trial import Bench, Evidence, Subject, Trial
from guardfix.verify.verdict import verdict

T = TypeVar("T")
R = TypeVar("R")


class Scope(NamedTuple):
    """Departures from what is compiled by default."""

    releases: tuple[Release, ...] = ()  # These, instead of the ends and the boundaries.
    units: tuple[str, ...] = ()  # These too, whether or not the patch affects them.
    standard: str | None = None
    jobs: int | None = None


class Session:
    def __init__(
        self,
        engine: Analysis,
        plan: Plan,
        fixes: Sequence[Fix],
        folder: Path,
        toolkit_dirs: Iterable[Path],
        scope: Scope,
        progress: Progress,
    ) -> None:
        self._plan, self._scope, self._progress = plan, scope, progress
        self._findings = concerns(plan, fixes)
        self._installed = installations(toolkit_dirs)
        self._downloaded = False
        self._lacking: dict[Release, GuardfixError] = {}
        self._failed_set_ups: set[Release] = set()
        self._subjects = subjects(engine, plan, fixes, scope.units, scope.standard)
        self._wanted = {subject: self._releases_of(subject) for subject in self._subjects}
        self._toolkits = self._get_toolkits()
        self._trials: dict[Subject, list[Trial]] = {}
        self._confirmed: dict[Release, set[Finding]] = defaultdict(set)
        self._screened: set[Trial] = set()
        self.faulty: dict[Trial, tuple[UnitResult, Evidence]] = {}  # Where the last run blames the patch.
        if self._subjects:
            self._set_up_trials(fixes, folder)

    def run(self, fixes: Sequence[Fix]) -> Verification:
        if not self._subjects:
            return self._table({}, fixes)
        patch = self._apply(fixes)
        everything = [trial for trials in self._trials.values() for trial in trials]
        screened = self._each("Preprocessing", everything, lambda trial: trial.is_affected(patch))
        self._screened = {trial for trial, answer in screened.items() if isinstance(answer, bool)}
        affected = {trial.subject for trial, answer in screened.items() if answer}
        named = {*self._scope.units, *(finding.path for finding in self._findings)}
        chosen = [trial for trial in everything if trial.subject in affected or trial.subject.unit in named]
        gathered = self._each("Compiling", chosen, lambda trial: trial.run(patch))
        for trial, evidence in gathered.items():
            if isinstance(evidence, Evidence) and not evidence.built_before:
                self._confirmed[trial.release] |= self._reached(trial)
        results = {trial: self._result(trial, evidence, patch) for trial, evidence in gathered.items()}
        self.faulty = {
            trial: (results[trial], evidence)
            for trial, evidence in gathered.items()
            if results[trial].caused_by_patch and isinstance(evidence, Evidence)
        }
        return self._table(results, fixes)

    def retry(self, trial: Trial, fixes: Sequence[Fix]) -> UnitResult:
        """One trial with only these fixes."""
        patch = self._apply(fixes)
        return self._result(trial, _attempt(lambda: trial.run(patch)), patch)

    def _releases_of(self, subject: Subject) -> set[Release]:
        releases = self._plan.releases
        return set(self._scope.releases) or (
            choice.ends(releases, self._installed)
            | choice.boundaries(releases, subject.findings, subject.fixes)
        )

    def _get_toolkits(self) -> dict[Release, Toolkit]:
        def announce(part: str) -> None:
            self._downloaded = True
            self._progress(f"Downloading {part}", 0, 0)

        def get(release: Release) -> Toolkit:
            toolkit = Toolkit(release, store, self._installed.get(release))
            if any(s.flags.language == "cuda" and release in self._wanted[s] for s in self._subjects):
                toolkit.nvcc()
            return toolkit

        store = Store(announce)
        found = self._each("Getting toolkits", sorted(set().union(*self._wanted.values())), get)
        self._lacking = {release: got for release, got in found.items() if isinstance(got, GuardfixError)}
        return {release: got for release, got in found.items() if isinstance(got, Toolkit)}

    def _set_up_trials(self, fixes: Sequence[Fix], folder: Path) -> None:
        plan = self._plan
        edited = {path for fix in fixes for path in fix.paths}
        before, self._after = (Scratch(plan.root, folder / name, edited) for name in ("before", "after"))
        self._originals = {path: plan.originals[path] for path in edited if path in plan.originals}
        before.replace(self._originals)
        watched = edited | {finding.path for finding in self._findings}
        compiler = Compiler(plan.root, watched, set(map(spelling, self._findings)))
        bench = Bench(compiler, Sources(plan), before.root, self._after.root)
        passes = {release: Passes(toolkit) for release, toolkit in self._toolkits.items()}
        for subject in self._subjects:
            releases = sorted(self._wanted[subject] & self._toolkits.keys())
            self._trials[subject] = [Trial(subject, self._toolkits[r], passes[r], bench) for r in releases]

    def _apply(self, fixes: Sequence[Fix]) -> Patch:
        self._after.replace(self._originals | patched_files(self._plan, fixes))
        return Patch(self._plan, fixes)

    def _each(self, stage: str, items: Collection[T], work: Callable[[T], R]) -> dict[T, R | GuardfixError]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        pool = ThreadPoolExecutor(self._scope.jobs or cores)
        try:
            self._progress(stage, 0, len(items))
            futures = {item: pool.submit(_attempt, partial(work, item)) for item in items}
            for done, _ in enumerate(as_completed(futures.values()), 1):
                self._progress(stage, done, len(items))
            return {item: future.result() for item, future in futures.items()}
        finally:
            pool.shutdown(cancel_futures=True)

    def _result(self, trial: Trial, evidence: Evidence | GuardfixError, patch: Patch) -> UnitResult:
        if isinstance(evidence, Evidence):
            siblings = self._trials[trial.subject]
            return verdict(trial, evidence, patch, siblings, self._confirmed[trial.release])
        if not isinstance(evidence, Unverifiable):
            self._failed_set_ups.add(trial.release)
        return trial.subject.result(Outcome.NOT_VERIFIED, str(evidence))

    def _reached(self, trial: Trial) -> set[Finding]:
        """Where a missing header stopped the preprocessor, the other releases show what lies beyond it."""
        trials = self._trials[trial.subject] if trial.stopped_early else [trial]
        return {finding for other in trials if other in self._screened for finding in other.compiled_findings}

    def _table(self, results: dict[Trial, UnitResult], fixes: Sequence[Fix]) -> Verification:
        tried = {trial.subject for trial in results}
        shown = [subject for subject in self._subjects if subject in tried or not self._trials[subject]]
        # On a release that is lacking, nothing showed that the other units are unaffected.
        releases = {release for subject in shown for release in self._wanted[subject]} | self._lacking.keys()
        checked = {
            finding
            for trial, result in results.items()
            if result.outcome is not Outcome.NOT_VERIFIED
            for finding in self._reached(trial)
            if trial.release in finding.fails_on
        }
        fixed = {finding for fix in fixes for finding in fix.findings}
        tried_on = self._scope.releases or self._plan.releases
        stops = tuple(f for f in left_in_build_files(self._plan, fixes) if set(f.fails_on) & set(tried_on))
        rows = (self._row(release, results, shown) for release in sorted(releases))
        return Verification(
            releases=tuple(
                row._replace(is_stopped=any(row.release in f.fails_on for f in stops)) for row in rows
            ),
            unaffected=tuple(sorted({s.unit for s in self._subjects} - {s.unit for s in shown})),
            uncompiled={f: f in fixed for f in self._findings if f.fails_on and f not in checked},
            skipped=self._plan.skipped,
            downloaded=self._downloaded,
            stops=stops,
        )

    def _row(self, release: Release, results: dict[Trial, UnitResult], shown: list[Subject]) -> ReleaseResult:
        if error := self._lacking.get(release):
            unobtainable = isinstance(error, Unobtainable)
            reason = f"{error}; name one with --toolkit" if unobtainable else str(error)
            units = tuple(s.result(Outcome.NOT_VERIFIED, reason) for s in shown if release in self._wanted[s])
            return ReleaseResult(release, "", units, reason, set_up_failed=not unobtainable)
        trials = [trial for trial in results if trial.release == release]
        return ReleaseResult(
            release,
            _tools(trials),
            tuple(results[trial] for trial in trials),
            headers_only=any(trial.headers_only for trial in trials),
            set_up_failed=release in self._failed_set_ups,
        )


def _attempt(work: Callable[[], R]) -> R | GuardfixError:
    try:
        return work()
    except GuardfixError as error:
        return error


def _tools(trials: Sequence[Trial]) -> str:
    toolkit = trials[0].toolkit
    if all(trial.subject.flags.language != "cuda" for trial in trials):
        return "its headers and the host compiler"
    release = toolkit.nvcc().release
    return f"nvcc {release}" if release == toolkit.release else f"its headers only, under nvcc {release}"

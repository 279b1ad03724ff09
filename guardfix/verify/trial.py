"""One unit on one release, before and after the patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from guardfix.catalog.releases import architectures
from guardfix.model import Edit, Finding, Fix
from guardfix.toolkits.toolkit import Toolkit
from guardfix.verify.compiler import Compiler, Job, Unverifiable
from guardfix.verify.diagnostics import Error
from guardfix.verify.flags import Flags
from guardfix.verify.passes import HOST, Pass, Passes
from guardfix.verify.patched import Patch, Sources, is_ptx
from guardfix.verify.preprocessed import Preprocessed
from guardfix.verify.result import Outcome, UnitResult


@dataclass(frozen=True, eq=False)
class Subject:
    """A unit, with the findings and fixes in the files that it reads."""

    unit: str
    flags: Flags
    findings: tuple[Finding, ...]
    fixes: tuple[Fix, ...]
    options: tuple[str, ...] = ()  # Macros that were added to its flags to reach a finding.

    def result(self, outcome: Outcome, detail: str = "") -> UnitResult:
        return UnitResult(self.unit, outcome, detail, options=self.options)


class Bench(NamedTuple):
    """What all trials share."""

    compiler: Compiler
    sources: Sources
    before: Path  # The roots of the two scratch copies.
    after: Path


class Failure(NamedTuple):
    error: Error  # At its line in the unpatched file.
    edit: Edit | None  # The edit that wrote that line.
    predicted: bool
    by_patch: bool


class Evidence(NamedTuple):
    built_before: bool
    failures: tuple[Failure, ...]  # After the patch.
    tokens_changed: bool
    architectures: tuple[str, ...]


class Trial:
    """For one thread at a time."""

    def __init__(self, subject: Subject, toolkit: Toolkit, passes: Passes, bench: Bench) -> None:
        self.subject, self.toolkit, self.release = subject, toolkit, toolkit.release
        self._passes, self._bench, self._flags = passes, bench, subject.flags.on(toolkit.release)
        self._before: dict[Pass, Preprocessed] = {}
        self._after: dict[tuple[Pass, Patch], Preprocessed] = {}

    @property
    def headers_only(self) -> bool:
        return self._flags.language == "cuda" and self.toolkit.nvcc().release != self.release

    @cached_property
    def compiled_findings(self) -> frozenset[Finding]:
        """Those that the preprocessor lets through on this release."""
        return frozenset(finding for step in self._steps for finding in self._findings_in(step))

    @property
    def stopped_early(self) -> bool:
        """The unpatched unit was not read to its end, so `compiled_findings` may lack some."""
        return any(error.fatal for done in self._before.values() for error in done.errors)

    def has_read(self, header: str) -> bool:
        return any(path.endswith(f"/{header}") for done in self._before.values() for path in done.foreign)

    def is_affected(self, patch: Patch) -> bool:
        """False if the preprocessor shows that the unit holds none of the code in question."""
        if self.compiled_findings:
            return True
        for step in self._steps:
            old = self._unpatched(step)
            new = self._patched(step, patch) if patch.may_reach(old) else old
            if old.errors or new.errors or old.tokens != new.tokens or self._bench.compiler.bypassed(old):
                return True
        return False

    def run(self, patch: Patch) -> Evidence:
        """The `after` copy must hold this patch."""
        failures = {step: self._failures(step, patch) for step in self._steps}
        steps = self._supported(failures)
        remaining = tuple(failure for step in steps for failure in failures[step])
        left_out = (step for step in self._steps if step not in steps)
        built_before = all(self._built_before(step, patch, failures[step]) for step in steps) and not any(
            self._predicted(error) for step in left_out for error in self._errors_before(step)
        )
        changed = any(self._unpatched(step).tokens != self._patched(step, patch).tokens for step in steps)
        return Evidence(built_before, remaining, changed, tuple(s.name for s in steps if s.name != HOST))

    @cached_property
    def _steps(self) -> list[Pass]:
        flags = self._flags
        if Path(self.subject.unit).name.startswith("@"):
            raise Unverifiable("g++ would take its name for a file of options")
        host = self._passes.host(flags)
        if flags.language != "cuda":
            return [host]
        names = self._architectures()
        assemble = any(map(is_ptx, self.subject.findings)) or any(
            b"asm" in edit.text for fix in self.subject.fixes for edit in fix.edits
        )
        lowest, highest = (self._passes.device(flags, names[end], assemble) for end in (0, -1))
        steps = [host, lowest]
        # Code is likeliest to fail on the lowest architecture that compiles it.
        unseen = {f for f in self.subject.findings if self._depends_on_architecture(f, highest)}
        unseen -= self._findings_in(lowest)
        for name in names[1:-1]:
            if unseen and unseen & self._findings_in(step := self._passes.device(flags, name, assemble)):
                unseen -= self._findings_in(step)
                steps.append(step)
        return list(dict.fromkeys([*steps, highest]))

    def _architectures(self) -> list[str]:
        """Lowest first. One that the release cannot target gives way to the nearest that it can."""
        can_target = self._passes.can_target
        known = [str(number // 10) for number in architectures(self.release)]
        if not (wanted := self._flags.architectures):
            least = self._passes.default_architecture() // 10
            return [name for name in known if int(name) >= least and can_target(name)]

        def nearest(name: str) -> str:
            others = sorted(known, key=lambda other: abs(int(other) - int(name.rstrip("af"))))
            return next(filter(can_target, [name, *others]))

        return list(dict.fromkeys(map(nearest, wanted)))

    def _depends_on_architecture(self, finding: Finding, highest: Pass) -> bool:
        named = "__CUDA_ARCH__" in (finding.condition or "")
        return self.release in finding.fails_on and (named or finding in self._findings_in(highest))

    def _supported(self, failures: dict[Pass, list[Failure]]) -> list[Pass]:
        """Where nobody named the architectures, one that the code never built for is no concern."""
        if self._flags.architectures or all(failures[s] for s in self._steps if s.name != HOST):
            return self._steps
        return [
            step
            for step, found in failures.items()
            if step.name == HOST or not found or any(f.predicted or f.by_patch for f in found)
        ]

    def _failures(self, step: Pass, patch: Patch) -> list[Failure]:
        errors = self._bench.compiler.errors(self._job(step), self._bench.after, self._patched(step, patch))
        earlier = self._errors_before(step) if errors else ()
        return [self._failure(*patch.origin(error), earlier, patch) for error in errors]

    def _failure(self, error: Error, edit: Edit | None, earlier: Sequence[Error], patch: Patch) -> Failure:
        fixed = {finding for fix in patch.fixes for finding in fix.findings}
        predicting = self._predicted(error)
        uses = [finding for finding in predicting if self._bench.sources.may_be_about(finding, error)]
        if not earlier:
            by_patch = True
        elif not fixed.issuperset(uses):
            # A use without a fix fails as before, which says nothing about the fixes beside it.
            by_patch = edit is not None and not _among(error, earlier)
        elif _among(error, earlier):
            by_patch = bool(uses)  # The error that a fix was for has outlived it.
        else:
            # After a fatal error the compiler never got as far as this one.
            by_patch = edit is not None or not any(other.fatal for other in earlier)
        return Failure(error, edit, bool(predicting) and not by_patch, by_patch)

    def _predicted(self, error: Error) -> list[Finding]:
        predicts = self._bench.sources.predicts
        return [finding for finding in self.subject.findings if predicts(finding, error, self.release)]

    def _errors_before(self, step: Pass) -> tuple[Error, ...]:
        return self._bench.compiler.errors(self._job(step), self._bench.before, self._unpatched(step))

    def _findings_in(self, step: Pass) -> set[Finding]:
        done = self._unpatched(step)
        return {
            finding for finding in self.subject.findings if self._bench.sources.is_compiled(finding, done)
        }

    def _built_before(self, step: Pass, patch: Patch, failures: Sequence[Failure]) -> bool:
        old, new = self._unpatched(step), self._patched(step, patch)
        if not old.errors and (old.tokens, old.surroundings) == (new.tokens, new.surroundings):
            return not failures
        return not self._errors_before(step)

    def _unpatched(self, step: Pass) -> Preprocessed:
        if step not in self._before:
            self._before[step] = self._bench.compiler.preprocess(self._job(step), self._bench.before)
        return self._before[step]

    def _patched(self, step: Pass, patch: Patch) -> Preprocessed:
        old = self._unpatched(step)
        if bypassed := list(filter(patch.touches, self._bench.compiler.bypassed(old))):
            raise Unverifiable(
                f"it includes {bypassed[0]} by an absolute path, which a scratch copy cannot patch"
            )
        if not any(map(patch.touches, old.lines)):
            return old
        if (step, patch) not in self._after:
            self._after[step, patch] = self._bench.compiler.preprocess(self._job(step), self._bench.after)
        return self._after[step, patch]

    def _job(self, step: Pass) -> Job:
        return Job(self.toolkit, step, self.subject.unit, self._flags)


def _among(error: Error, earlier: Sequence[Error]) -> bool:
    return any((error.path, error.message) == (other.path, other.message) for other in earlier)

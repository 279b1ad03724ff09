"""From the evidence of a trial to its outcome."""

from collections.abc import Collection, Sequence

from guardfix.files.listing import HEADER_SUFFIXES, UNIT_SUFFIXES
from guardfix.files.outside import masked
from guardfix.model import Finding
from guardfix.toolkits.toolkit import missing_header
from guardfix.verify.patched import Patch
from guardfix.verify.result import Outcome, UnitResult
from guardfix.verify.trial import Evidence, Failure, Trial


def verdict(
    trial: Trial, evidence: Evidence, patch: Patch, siblings: Sequence[Trial], confirmed: Collection[Finding]
) -> UnitResult:
    """`siblings` try the unit on other releases. `confirmed` findings are in units that failed on this."""
    result = trial.subject.result(Outcome.UNCHANGED)._replace(architectures=evidence.architectures)
    if evidence.failures:
        first = next((failure for failure in evidence.failures if failure.by_patch), evidence.failures[0])
        if reason := _obstacle(trial, evidence.failures, siblings):
            return result._replace(outcome=Outcome.NOT_VERIFIED, detail=reason)
        return result._replace(
            outcome=Outcome.BROKEN,
            detail=str(first.error),
            predicted=None if first.by_patch else first.predicted,
            caused_by_patch=first.by_patch,
        )
    if not evidence.built_before:
        return result._replace(outcome=Outcome.FIXED)
    if not evidence.tokens_changed:
        return result
    if _may_change(trial, patch, confirmed):
        return result._replace(outcome=Outcome.CHANGED)
    detail = "it built before, and its preprocessed tokens are no longer the same"
    return result._replace(outcome=Outcome.ALTERED, detail=detail, caused_by_patch=True)


def _obstacle(trial: Trial, failures: Sequence[Failure], siblings: Sequence[Trial]) -> str:
    """Why errors say nothing about the release or the patch, if so."""
    if any(failure.by_patch or failure.predicted for failure in failures):
        return ""
    if header := next(filter(None, (missing_header(failure.error.message) for failure in failures)), None):
        if trial.toolkit.lacks_library_of(header):
            return f"{header} cannot be downloaded for this release"
        if not any(sibling.has_read(header) for sibling in siblings):
            if not header.endswith(HEADER_SUFFIXES):  # An #include can make a name of any macro's text.
                header = masked(header, failures[0].error.private_words)
            return f"it needs {header}, which was not found (give -I or -p)"
    elif all("requires separate compilation" in failure.error.message for failure in failures):
        return "it needs -rdc=true, which only a compilation database can give (-p)"
    elif trial.subject.options:
        return f"it may need more flags with this option: {failures[0].error}"
    elif not trial.subject.unit.endswith(UNIT_SUFFIXES):
        return f"no unit includes it, and it does not compile alone: {failures[0].error}"
    return ""


def _may_change(trial: Trial, patch: Patch, confirmed: Collection[Finding]) -> bool:
    """A fix in a shared header can reach a unit that built, on a release where others did not."""
    fixes = [fix for fix in trial.subject.fixes if fix in patch.fixes]
    failing = (finding for fix in fixes for finding in fix.findings if trial.release in finding.fails_on)
    return any(fix.repair or not fix.guarded for fix in fixes) or any(
        trial.headers_only or finding in confirmed or finding not in trial.compiled_findings
        for finding in failing
    )

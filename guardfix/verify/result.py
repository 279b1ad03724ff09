"""What the compilers said: a table of release by outcome."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from guardfix.model import Finding, Release, Skipped
from guardfix.model.wording import counted, printable
from guardfix.report.summary import VERIFY_BUILD
from guardfix.toolkits.store import LICENCE
from guardfix.verify.build_result import Builds

HEADINGS = ("CUDA", "Checked with", "Result")


class Outcome(StrEnum):
    FIXED = "fixed"
    UNCHANGED = "unchanged"
    CHANGED = "changed"  # It built before and builds now, and its code was meant to change.
    ALTERED = "altered"  # The same, but its code was not meant to.
    BROKEN = "broken"
    NOT_VERIFIED = "not-verified"


_WORDING = {
    Outcome.FIXED: "broken before and builds now",
    Outcome.UNCHANGED: "unchanged",
    Outcome.CHANGED: "changed as planned and builds",
    Outcome.ALTERED: "altered by the patch",
    Outcome.BROKEN: "still broken",
    Outcome.NOT_VERIFIED: "not verified",
}


class UnitResult(NamedTuple):
    unit: str
    outcome: Outcome
    detail: str = ""  # The first error, or the reason.
    predicted: bool | None = None  # Whether the catalog foresaw that error.
    caused_by_patch: bool = False
    architectures: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # Macros that were defined to reach a finding.

    @property
    def label(self) -> str:
        return " ".join([self.unit, *(f"-D{name}" for name in self.options)])

    @property
    def is_failure(self) -> bool:
        return self.outcome in (Outcome.BROKEN, Outcome.ALTERED)

    @property
    def wording(self) -> str:
        by_patch = self.outcome is Outcome.BROKEN and self.caused_by_patch
        return "still broken, by the patch" if by_patch else _WORDING[self.outcome]

    def __str__(self) -> str:
        surprise = " (not predicted by the catalog)" if self.predicted is False else ""
        return f"{self.label}: {self.wording}: {self.detail}{surprise}"


class ReleaseResult(NamedTuple):
    release: Release
    checked_with: str  # Empty where there is no toolkit.
    units: tuple[UnitResult, ...] = ()
    reason: str = ""  # Why there is none.
    headers_only: bool = False
    set_up_failed: bool = False  # A toolkit exists, but could not be fetched or made to run.
    is_stopped: bool = False  # By a finding in a build file that has no fix.

    @property
    def verified(self) -> bool:
        return (
            bool(self.units)
            and not self.is_stopped
            and not any(unit.is_failure or unit.outcome is Outcome.NOT_VERIFIED for unit in self.units)
        )

    @property
    def summary(self) -> str:
        if self.reason:
            return f"not verified: {self.reason}"
        counts = Counter(
            unit.wording for unit in sorted(self.units, key=lambda u: list(Outcome).index(u.outcome))
        )
        return "; ".join(f"{wording}: {counted(count, 'unit')}" for wording, count in counts.items())


@dataclass(frozen=True)
class Verification:
    releases: tuple[ReleaseResult, ...]
    unaffected: tuple[str, ...] = ()  # Units that include a patched file, but none of the code in question.
    # Findings in code that was not compiled on any release where it fails, and whether each has a fix.
    uncompiled: Mapping[Finding, bool] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    downloaded: bool = False
    stops: tuple[Finding, ...] = ()  # In build files, and without a fix.
    untried: int = 0  # Units of the run's paths that were not compiled.

    @property
    def never_verified(self) -> list[str]:
        results = [unit for row in self.releases for unit in row.units]
        judged = {result.label for result in results if result.outcome is not Outcome.NOT_VERIFIED}
        return sorted({result.label for result in results} - judged)

    @property
    def broken(self) -> bool:
        return any(unit.is_failure for row in self.releases for unit in row.units)

    @property
    def passed(self) -> bool:
        """A release that nobody can download does not fail a run, as long as each unit met some compiler."""
        is_untried = bool(self.releases and self.uncompiled) and not any(row.units for row in self.releases)
        return not (
            self.broken
            or is_untried
            or self.never_verified
            or self.skipped
            or self.stops
            or any(row.set_up_failed for row in self.releases)
            or not all(self.uncompiled.values())
        )

    def rows(self) -> list[tuple[str, str, str]]:
        """Plain text, under HEADINGS."""
        return [(str(row.release), row.checked_with or "nothing", row.summary) for row in self.releases]

    def details(self) -> list[str]:
        """Plain text, a line for each thing that is broken or was not verified."""
        releases: dict[str, list[str]] = {}
        for row in self.releases:
            for unit in row.units:
                if unit.detail and not row.reason:
                    releases.setdefault(str(unit), []).append(str(row.release))
        lines = [f"{', '.join(where)}: {text}" for text, where in releases.items()]
        lines += [f"{path}: not analysed: {reason}" for path, reason in self.skipped]
        lines += dict.fromkeys(
            f"{each.path}:{each.line}: {each.message}; it has no fix" for each in self.stops
        )
        groups: dict[tuple[str, str | None, bool], list[Finding]] = {}
        for finding, has_fix in self.uncompiled.items():
            groups.setdefault((finding.symbol, finding.condition, has_fix), []).append(finding)
        return lines + [_uncompiled_line(findings, key[2]) for key, findings in groups.items()]

    def conclusion(self) -> str:
        if not (self.releases or self.uncompiled) and self.passed:
            return "Nothing to verify: no unit has a finding or a fix."
        sentences = []
        for headers_only, start in ((False, "Verified on"), (True, "Checked against the headers of")):
            rows = [row for row in self.releases if row.verified and row.headers_only == headers_only]
            sentences += _sentence(start, rows)
        failed = [row for row in self.releases if any(unit.is_failure for unit in row.units)]
        open_rows = [row for row in self.releases if not row.verified and row not in failed]
        sentences += _sentence("Broken on", failed) + _sentence("Not verified on", open_rows)
        if self.uncompiled:
            sentences.append(f"No compiler has checked {counted(len(self.uncompiled), 'finding')}.")
        if self.stops:
            sentences.append(f"The build files still have {counted(len(self.stops), 'finding')}.")
        return " ".join(sentences)

    def _next_steps(self) -> list[str]:
        """Where most of the project met no compiler, a pass says little about its build."""
        units = [unit for row in self.releases for unit in row.units]
        compiled = len({unit.unit for unit in units if unit.outcome is not Outcome.NOT_VERIFIED})
        steps = []
        if self.untried > compiled:
            steps.append(
                f"{compiled:,} of {counted(compiled + self.untried, 'unit')} met a compiler: "
                "`guardfix verify --all-units` compiles those without a finding too."
            )
        if steps or not compiled or self.never_verified or self.uncompiled or self.stops:
            steps.append(f"`{VERIFY_BUILD}` runs your own build, with its options and generated headers.")
        return steps

    def __str__(self) -> str:
        """For a terminal."""
        table = [HEADINGS, *self.rows()] if self.releases else []
        width = max((len(row[1]) for row in table), default=0)
        unaffected = f"Left alone by the patch, and not compiled: {counted(len(self.unaffected), 'unit')}."
        paragraphs = [
            [f"{release:<6}{tool:<{width}}  {result}" for release, tool, result in table],
            self.details(),
            [
                *[unaffected][: len(self.unaffected)],
                *([LICENCE] if self.downloaded else []),
                self.conclusion(),
                *self._next_steps(),
            ],
        ]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)

    def as_json(self) -> dict[str, object]:
        return {
            "passed": self.passed,
            "releases": [
                {
                    "release": str(row.release),
                    "checked_with": row.checked_with or None,
                    "headers_only": row.headers_only,
                    "verified": row.verified,
                    "reason": row.reason or None,
                    "units": [unit._asdict() | {"detail": unit.detail or None} for unit in row.units],
                }
                for row in self.releases
            ],
            "unaffected": self.unaffected,
            "untried": self.untried,
            "uncompiled": [
                {
                    "path": f.path,
                    "line": f.line,
                    "symbol": f.symbol,
                    "condition": f.condition,
                    "fixed": has_fix,
                }
                for f, has_fix in self.uncompiled.items()
            ],
            "build_file_findings": [{"path": f.path, "line": f.line, "symbol": f.symbol} for f in self.stops],
            "skipped": [skipped._asdict() for skipped in self.skipped],
        }


Proof = Verification | Builds


def _sentence(start: str, rows: list[ReleaseResult]) -> list[str]:
    return [f"{start} {', '.join(str(row.release) for row in rows)}."] if rows else []


def _uncompiled_line(findings: list[Finding], has_fix: bool) -> str:
    first = findings[0]
    more = len({finding.site for finding in findings}) - 1
    others = f" and {counted(more, 'other place')}" if more else ""
    state = "its fix is not verified" if has_fix else "it has no fix"
    condition = f" (it depends on {first.condition})" if first.condition else ""
    return (
        f"{first.path}:{first.line}{others}: {first.symbol} was not compiled on a release where it fails"
        f"{condition}; {state}"
    )

"""A finding as the CI formats present it: on its own, beside its line."""

from collections.abc import Iterator
from typing import NamedTuple

from guardfix.model import Finding, Fix, Plan
from guardfix.model.wording import printable, spans
from guardfix.report.by_hand import by_hand
from guardfix.rules.registry import BREAKING


class Annotation(NamedTuple):
    finding: Finding
    column: int  # In characters, where a finding's is in bytes.
    lines: list[str]
    fix: Fix | None


def harm(finding: Finding) -> str:
    """A mistaken guard still builds."""
    return "Fails" if finding.rule in BREAKING else "Wrong"


def annotations(plan: Plan) -> Iterator[Annotation]:
    fixes = {finding: fix for fix in plan.fixes for finding in fix.findings}
    for finding in plan.findings:
        lines = [finding.message]
        if finding.fails_on:
            when = f" when {finding.condition}" if finding.condition else ""
            lines.append(f"{harm(finding)} on CUDA {spans(finding.fails_on, plan.releases)}{when}.")
        if fix := fixes.get(finding):
            lines.append(f"`guardfix apply{' --repair' * fix.repair}` has a fix ({fix.safety}): {fix.reason}")
        elif reason := plan.unfixed.get(finding):
            lines += [
                f"No fix: {reason}",
                *([] if finding.note else [f"By hand: {by_hand(finding, reason)}"]),
            ]
        before = finding.source_line.encode(errors="surrogateescape")[: max(finding.column - 1, 0)]
        column = len(before.decode("utf-8-sig", "replace")) + 1
        yield Annotation(finding, column, list(map(printable, lines)), fix)

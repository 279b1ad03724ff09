"""`check` with no range: the releases that nothing found stops, what sets each end, and what fixes add."""

import re
from collections.abc import Iterable, Iterator, Sequence

from click import style

from guardfix.model import Finding, Plan, Release
from guardfix.model.wording import counted, place, printable, spans
from guardfix.report.summary import VERIFY_BUILD, gaps
from guardfix.rules.registry import BREAKING

MOST_LISTED = 5
# How the engine marks the releases on which a conditional failure needs no condition.
_ALWAYS = re.compile(r" \(always on (\d+)\.(\d+)(?: to (\d+)\.(\d+))?\)\Z")


def render(plan: Plan) -> str:
    errors = [finding for finding in plan.findings if not finding.note]
    breaking = [finding for finding in errors if finding.rule in BREAKING]
    today = _building(plan, breaking)
    lines = [style(_headline(plan, today), bold=True), *_limits(plan, breaking, today)]
    lines += _conditional(plan, breaking, today)
    fixed = _building(plan, [finding for finding in breaking if finding in plan.unfixed])
    if fixed != today:
        widened = f"After guardfix's fixes, nothing that it found stops CUDA {spans(fixed, plan.releases)}."
        lines += ["", style(widened, bold=True)]
        lines += _limits(plan, [finding for finding in breaking if finding in plan.unfixed], fixed)
    elif len(today) < len(plan.releases):
        lines += ["", "No fix of guardfix's would widen that."]
    if others := len(errors) - len(breaking):
        lines += ["", f"Guards, tables and driver calls have {counted(others, 'finding')} besides."]
    lines += ["", *gaps(plan), f"Read {counted(plan.files_scanned, 'file')}, and compiled none."]
    chosen = f"--min-cuda {next(iter(fixed), plan.releases[0])}"
    chosen += f" --max-cuda {fixed[-1]}" if fixed and fixed[-1] != plan.releases[-1] else ""
    if errors:
        lines.append(f"`guardfix check {chosen}` lists the findings for a range.")
    lines.append(f"`{VERIFY_BUILD} {chosen}` would show whether it builds.")
    return "\n".join(lines)


def _certain(finding: Finding) -> tuple[Release, ...]:
    """The releases that fail whatever the options and architectures."""
    if finding.condition is None:
        return finding.fails_on
    if not (match := _ALWAYS.search(finding.condition)):
        return ()
    first, last = (int(match[1]), int(match[2])), (int(match[3] or match[1]), int(match[4] or match[2]))
    return tuple(release for release in finding.fails_on if first <= release <= last)


def _building(plan: Plan, findings: Iterable[Finding]) -> list[Release]:
    failing = {release for finding in findings for release in _certain(finding)}
    return [release for release in plan.releases if release not in failing]


def _headline(plan: Plan, today: Sequence[Release]) -> str:
    if not today:
        return (
            f"Found something that stops every release from CUDA {plan.releases[0]} to {plan.releases[-1]}."
        )
    whole = ": every release that was checked" if len(today) == len(plan.releases) else ""
    return f"Found nothing that stops CUDA {spans(today, plan.releases)}{whole}."


def _limits(plan: Plan, findings: Sequence[Finding], building: Sequence[Release]) -> Iterator[str]:
    """The findings that stop each release next to one that nothing stops."""
    releases = plan.releases
    edges = [
        release
        for index, release in enumerate(releases)
        if release not in building and not set(building).isdisjoint(releases[max(index - 1, 0) : index + 2])
    ]
    if not building:  # The nearest miss says the most.
        edges = [min(releases, key=lambda r: (sum(r in _certain(f) for f in findings), -r.number))]
    for release in edges:
        yield f"  CUDA {release} is stopped by:"
        yield from _listed([finding for finding in findings if release in _certain(finding)], release)


def _listed(findings: Sequence[Finding], release: Release) -> Iterator[str]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        names = ", ".join(finding.at_fault([release]))
        groups.setdefault(f"nvcc rejects {names}" if finding.rejected else finding.message, []).append(
            finding
        )
    for message, group in list(groups.items())[:MOST_LISTED]:
        more = f" (and {counted(len(group) - 1, 'more place')})" if len(group) > 1 else ""
        yield f"    {place(group[0])}: {printable(message)}{more}"
    if len(groups) > MOST_LISTED:
        yield f"    and {len(groups) - MOST_LISTED:,} more"


def _conditional(plan: Plan, findings: Iterable[Finding], building: Sequence[Release]) -> Iterator[str]:
    lost: dict[str, dict[Release, Finding]] = {}
    for finding in findings:
        for release in set(finding.fails_on).intersection(building):
            lost.setdefault(_ALWAYS.sub("", finding.condition or ""), {}).setdefault(release, finding)
    if lost:
        yield "  Some options and architectures narrow that:"
    for condition, causes in sorted(lost.items(), key=lambda item: -len(item[1]))[:MOST_LISTED]:
        first = causes[max(causes)]
        where = f"{printable(', '.join(first.at_fault(causes)))}, {place(first)}"
        yield f"    not {spans(causes, plan.releases)} with {printable(condition)} ({where})"
    if len(lost) > MOST_LISTED:
        yield f"    and {counted(len(lost) - MOST_LISTED, 'more condition')}"

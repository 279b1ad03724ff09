"""`check` for people: each finding with its line, the releases that fail, and what can be done about it."""

from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from click import style

from guardfix.model import Finding, Fix, Plan, Safety
from guardfix.model.wording import counted, place, printable, spans
from guardfix.report.by_hand import by_hand
from guardfix.report.summary import NOTHING_COMPILED, gaps, release_range

SAFETY_COLOURS = {
    Safety.EXACT: "green",
    Safety.DEGRADED: "cyan",
    Safety.UNSUPPORTED: "yellow",
    Safety.FATAL: "red",
}
_BYTES_AROUND_USE = 120


def render(plan: Plan) -> str:
    """The report, with colour codes that `click.echo` removes where they are not wanted."""
    fixes = {finding: fix for fix in plan.fixes for finding in fix.findings}
    blocks = ("\n".join(_block(plan, finding, fixes.get(finding))) + "\n" for finding in plan.findings)
    return "\n".join([*blocks, *gaps(plan), _totals(plan)])


def safety_label(fix: Fix) -> str:
    return f"{fix.safety}{', repair' if fix.repair else '' if fix.guarded else ', no guard'}"


def excerpt(finding: Finding) -> tuple[str, str]:
    """The finding's line, made printable and cut to a window, and the marks to set under it."""
    line = finding.source_line.rstrip("\r\n").encode(errors="surrogateescape")
    at = max(finding.column - 1, 0)
    start, end = max(at - _BYTES_AROUND_USE, 0), at + _BYTES_AROUND_USE
    before = ("..." if start else "") + printable(line[start:at].removeprefix(b"\xef\xbb\xbf"))
    rest = printable(line[at:end]) + ("..." if end < len(line) else "")
    indent = sum(map(_width, before.expandtabs(4)))
    names: tuple[str, ...] = (
        finding.symbol,
        finding.symbol.rpartition(".")[2],
        finding.symbol.rpartition(":")[2],
    )
    names += (finding.symbol.removeprefix("sm_"),)
    length = next((len(name) for name in names if rest.startswith(name)), 1)
    return (before + rest).expandtabs(4), " " * indent + "^".ljust(length, "~")


def _width(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1


def _block(plan: Plan, finding: Finding, fix: Fix | None) -> Iterator[str]:
    level, colour = ("note", "cyan") if finding.note else ("error", "red")
    yield (
        f"{style(place(finding), bold=True)}: {style(level, fg=colour, bold=True)}: "
        f"{printable(finding.message)} [{finding.rule}]"
    )
    if finding.source_line.strip():
        line, marks = excerpt(finding)
        number = f"{finding.line:>5}"
        yield f"{number} | {line}"
        yield f"{' ' * len(number)} | {style(marks, fg=colour)}"
    if finding.fails_on:
        yield f"  fails on: CUDA {spans(finding.fails_on, plan.releases)}"
    if finding.condition:
        yield f"  only with: {printable(finding.condition)}"
    if fix:
        yield f"  fix ({style(safety_label(fix), fg=SAFETY_COLOURS[fix.safety])}): {printable(fix.reason)}"
    elif (reason := plan.unfixed.get(finding)) and not finding.note:
        yield f"  no fix: {printable(reason)}"
        yield f"  by hand: {by_hand(finding, reason)}"


def _totals(plan: Plan) -> str:
    errors = [finding for finding in plan.findings if not finding.note]
    notes = len(plan.findings) - len(errors)
    found = counted(len(errors), "finding") if errors else "no findings"
    found += f" and {counted(notes, 'note')}" if notes else ""
    found += f", {counted(len(plan.skipped), 'file')} skipped" if plan.skipped else ""
    line = f"Checked {counted(plan.files_scanned, 'file')} for {release_range(plan)}: {found}."
    if fixable := sum(finding not in plan.unfixed for finding in errors):
        share = f"{fixable:,} of them" if fixable < len(errors) else "them" if fixable > 1 else "it"
        line += f"\n`guardfix patch`, `apply` or `review` can fix {share}."
    if not errors:
        line += f"\n{NOTHING_COMPILED}"
    return line

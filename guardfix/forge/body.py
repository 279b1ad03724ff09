"""The title and the description of a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from guardfix.forge.api import Pull
from guardfix.forge.commits import failing_releases, groups, sentence, subject, verb
from guardfix.forge.markdown import cell, code, prose
from guardfix.model import Finding, Fix, Plan, Safety
from guardfix.model.wording import counted, spans
from guardfix.report.annotation import harm
from guardfix.report.by_hand import by_hand
from guardfix.report.summary import release_range
from guardfix.verify import result
from guardfix.verify.build_result import Builds
from guardfix.verify.result import Proof, ReleaseResult

LONGEST_BODY = 65_536  # GitHub's limit. Gitea takes more.
LONGEST_TITLE = 200
LONGEST_OPEN_LIST = 6
HEADINGS = {
    Safety.FATAL: "Stops the program where the API is missing",
    Safety.UNSUPPORTED: "Switched off where the API is missing",
    Safety.DEGRADED: "Same results, with less speed or detail",
    Safety.EXACT: "Same behaviour",
}
NOT_COMPILED = (
    "No compiler has built this patch. guardfix analysed the patched text again, and found these uses "
    "guarded. `guardfix verify` compiles it with the real toolkits."
)
PRUNED = (
    "This removes code that no build on {} compiles. Those builds keep their code, as do other back ends. "
    "Releases outside that range may stop building."
)
SEE_THE_LOG = "the output of guardfix says why"
_WITHHELD = re.compile(r"its fix does not hold up[^:]*")  # A compiler's message follows.
FOOTER = (
    "Written by guardfix, which keeps this branch up to date until someone else commits to it. "
    "Close the pull request and these findings will not be proposed again."
)


class Section(NamedTuple):
    """A heading, an optional paragraph, and a list that may be cut short. All of it is Markdown."""

    heading: str
    text: str = ""
    items: Sequence[str] = ()
    folds: bool = False  # A long list is shown only on a click.

    def render(self, most: int) -> str:
        lines = [f"- {item}" for item in self.items[:most]]
        if len(self.items) > most:
            lines.append(f"- and {len(self.items) - most:,} more")
        listed = "\n".join(lines)
        if self.folds and len(lines) > LONGEST_OPEN_LIST:
            listed = f"<details><summary>{len(self.items):,} items</summary>\n\n{listed}\n\n</details>"
        return "\n\n".join(filter(None, [f"### {self.heading}", self.text, listed]))


def title(plan: Plan, fixes: Sequence[Fix]) -> str:
    if any(fix.prune for fix in fixes) and (others := [fix for fix in fixes if not fix.prune]):
        return f"{title(plan, others)}, and remove dead code"[:LONGEST_TITLE]
    guards = groups(fix for fix in fixes if not fix.repair)
    repairs = groups(fix for fix in fixes if fix.repair)
    if len(guards) + len(repairs) == 1:
        return subject(plan, fixes)[:LONGEST_TITLE]
    if not guards:
        return f"Repair {counted(len(repairs), 'CUDA version problem')}"
    failing = failing_releases(plan, (fix for group in guards for fix in group))
    text = f"{verb(fixes)} {counted(len(guards), 'API')}" + (f" for CUDA {failing}" if failing else "")
    return (f"{text}, with {counted(len(repairs), 'repair')}" if repairs else text)[:LONGEST_TITLE]


def describe(
    plan: Plan, fixes: Sequence[Fix], verification: Proof | None, others: Iterable[Pull], room: int
) -> str:
    """The lists are cut, all to one length, until the text fits."""
    repairs = [fix for fix in fixes if fix.repair]
    mending, pruning = ([fix for fix in fixes if fix.prune is prunes] for prunes in (False, True))
    opening = [_summary(plan, mending)] if mending else []
    opening += [PRUNED.format(release_range(plan))] if pruning else []
    sections = [
        *_fallbacks(plan, mending),
        Section("Removed", items=_fix_items(plan, pruning), folds=True),
        Section("Repairs, which change builds that work today", items=_fix_items(plan, repairs)),
        _proof(verification, bool(mending)),
        Section("What remains", items=list(_remaining(plan, fixes)), folds=True),
        Section("Other open pull requests", items=list(overlaps(fixes, others)), folds=True),
    ]
    for most in (100, 50, 25, 12, 6, 3, 1, 0):
        shown = (section.render(most) for section in sections if section.text or section.items)
        text = "\n\n".join([*opening, *shown, f"<sub>{FOOTER}</sub>"])
        if size(text) <= room:
            return text
    return ""


def size(text: str) -> int:
    """In bytes, which is within the limit however a forge counts characters."""
    return len(text.encode())


def overlaps(fixes: Sequence[Fix], others: Iterable[Pull]) -> Iterator[str]:
    symbols = sorted(
        {finding.symbol for fix in fixes if not fix.repair and not fix.prune for finding in fix.findings}
    )
    for pull in sorted(others):
        text = f"{pull.title}\n{pull.body}"
        named = [s for s in symbols if s in text and re.search(rf"(?<!\w){re.escape(s)}(?!\w)", text)]
        if named:
            yield f"#{pull.number} also names {_some([code(symbol) for symbol in named])}."


def _summary(plan: Plan, fixes: Sequence[Fix]) -> str:
    guards = [fix for fix in fixes if not fix.repair]
    scope = release_range(plan)
    failing = failing_releases(plan, guards)
    if not failing:
        return f"This changes how the code tells CUDA releases apart. It was checked for {scope}."
    findings = [finding for fix in guards for finding in fix.findings]
    certain = {release for finding in findings if not finding.condition for release in finding.fails_on}
    optional = {release for finding in findings for release in finding.fails_on} - certain
    clauses = [f"on CUDA {spans(certain, plan.releases)}"] if certain else []
    if optional:
        clauses.append(f"with some options or architectures on CUDA {spans(optional, plan.releases)}")
    exception = ", apart from the repairs" if len(guards) < len(fixes) else ""
    uses = f"{counted(len({each.site for each in findings}), 'use')} of {counted(len(groups(guards)), 'API')}"
    work = f"guards {uses} and gives each a fallback"
    if not all(fix.guarded for fix in guards):
        work = f"changes {uses}"
        exception += f"{' and' if exception else ', apart from'} the plain respellings and includes"
    return (
        f"guardfix found code that fails {', and '.join(clauses)}. This {work}. Builds that work today "
        f"compile the same code as before{exception}. The range checked is {scope}."
    )


def _fallbacks(plan: Plan, fixes: Sequence[Fix]) -> Iterator[Section]:
    for safety, heading in HEADINGS.items():
        rated = [fix for fix in fixes if fix.safety == safety and not fix.repair]
        listed = [fix for fix in rated if fix.guarded or safety is not Safety.EXACT]
        yield Section(heading, items=_fix_items(plan, listed), folds=safety < Safety.UNSUPPORTED)
    plain = [fix for fix in fixes if not fix.guarded and fix.safety is Safety.EXACT]
    yield Section("Same behaviour, with no guard", items=_fix_items(plan, plain), folds=True)


def _fix_items(plan: Plan, fixes: Sequence[Fix]) -> list[str]:
    alike: dict[tuple[str, str], list[Finding]] = {}
    for fix in fixes:
        alike.setdefault((fix.symbol, fix.reason), []).extend(fix.findings)
    return [_item(plan, findings, reason) for (_, reason), findings in sorted(alike.items())]


def _proof(verification: Proof | None, has_guards: bool) -> Section:
    if isinstance(verification, Builds):
        return Section("What the project's build said", _verdict(verification, Builds.HEADINGS))
    if not verification or not verification.releases:
        return Section("Not verified", NOT_COMPILED if has_guards else "No compiler has built this patch.")
    verification = replace(verification, releases=tuple(map(_without_messages, verification.releases)))
    text = _verdict(verification, result.HEADINGS, " Nothing was run on a GPU.")
    return Section("What the compilers said", text, list(map(prose, verification.details())), folds=True)


def _verdict(proof: Proof, headings: Sequence[str], remark: str = "") -> str:
    rows = [[cell(prose(text)) for text in row] for row in proof.rows()]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])
    return f"{prose(proof.conclusion())}{remark}\n\n{table}"


def _without_messages(row: ReleaseResult) -> ReleaseResult:
    """A compiler quotes any file that the source names, and a failed download names folders and mirrors."""
    return row._replace(
        reason="its toolkit could not be set up" if row.reason and row.set_up_failed else row.reason,
        units=tuple(unit._replace(detail=unit.detail and SEE_THE_LOG) for unit in row.units),
    )


def _remaining(plan: Plan, fixes: Sequence[Fix]) -> Iterator[str]:
    if later := len(plan.fixes) - len(fixes):
        yield f"{counted(later, 'more fix')} will follow in the next pull request."
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding, reason in plan.unfixed.items():
        if withheld := _WITHHELD.match(reason):
            reason = f"{withheld[0]}; {SEE_THE_LOG}"
        if not finding.note:
            alike.setdefault((finding.symbol, reason), []).append(finding)
    for (_, reason), findings in sorted(alike.items()):
        item = _item(plan, findings, f"Not fixed: {reason}")
        yield f"{item}<br>By hand: {prose(by_hand(findings[0], reason))}."
    for path, reason in plan.skipped:
        yield f"{code(path)} was not analysed: {prose(reason)}"
    if plan.uncovered_libraries:
        yield f"Calls to {_some([code(name) for name in plan.uncovered_libraries], 20)} were not checked."
    for what, paths in plan.unchecked:
        yield f"Not checked: {what}, in {_some(list(map(code, paths)), 5)}."


def _item(plan: Plan, findings: Sequence[Finding], outcome: str) -> str:
    first = findings[0]
    before, named, after = first.message.partition(first.symbol)
    cause = (
        first.message
        if first.rejected or (before and named)
        else f"`{first.symbol}`{after if named else f': {before}'}"
    )
    places = _places(findings)
    failing = spans({release for finding in findings for release in finding.fails_on}, plan.releases)
    where = f"{harm(first)} on {failing} at {places}" if failing else f"At {places}"
    conditions = {finding.condition for finding in findings}
    if len(conditions) == 1 and first.condition and not re.fullmatch("[a-z]+( [a-z]+)+", first.condition):
        where += f", when {code(first.condition)}"
    elif all(conditions):
        where += ", with some options or architectures"
    return f"{' '.join(prose(sentence(text, first.symbol)) for text in (cause, outcome))}<br>{where}."


def _places(findings: Sequence[Finding]) -> str:
    """One place is enough to find the rest in the diff, or with `guardfix check`."""
    first, *others = sorted({(finding.path, finding.line) for finding in findings})
    place = code(f"{first[0]}:{first[1]}")
    return f"{place} and {counted(len(others), 'other line')}" if others else place


def _some(items: Sequence[str], most: int = 3) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")

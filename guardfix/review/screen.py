"""What a review shows. All text goes through `Text`, so nothing in a source file is read as markup."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console
from rich.rule import Rule
from rich.style import Style
from rich.table import Table
from rich.text import Text

from guardfix.model import Fix
from guardfix.model.wording import first_of, place, printable, spans, wants_colour
from guardfix.report.diff import diff_lines
from guardfix.report.text import SAFETY_COLOURS, excerpt
from guardfix.review.session import Session, Step

HELP = {
    "y": "accept this fix",
    "n": "skip it",
    "a": "accept it, and all other fixes for this name",
    "f": "choose another fallback",
    "e": "edit it in $EDITOR, and accept it if it passes the self-check",
    "i": "ignore the finding for good, in the baseline",
    "k": "go back",
    "q": "quit, and keep what was accepted",
    "?": "show this help",
}


class Screen:
    def __init__(self) -> None:
        self._console = Console(color_system="standard" if wants_colour(sys.stdout) else None)

    def step(self, session: Session) -> None:
        step = session.step
        names = dict.fromkeys(printable(finding.symbol) for finding in step.findings)
        title = Text(f"{_progress(session)}: {first_of(list(names), 1)}", "bold")
        facts = list(_facts(session, step))
        if step.fix:
            fix, known = _without_accepted_edits(session, session.current(step.fix))
            facts += [("Relies on", Text(f"lines already accepted in {first_of(known, 3)}"))] if known else []
            lines = diff_lines(session.plan, [fix])
            code = [Text(_untabbed(line.text), Style(color=line.colour, bold=line.bold)) for line in lines]
        else:
            line, marks = excerpt(step.findings[0])
            code = [Text(line), Text(marks, "red")]
        self._console.print()
        self._console.print(Rule(title, align="left", style="dim"))
        self._grid(facts)
        self._console.print(Text("\n").join([Text(), *code]), soft_wrap=True)

    def prompt(self, session: Session, keys: str) -> None:
        question = "Accept this fix" if session.step.fix else "No fix; go on to the next"
        self.ask(f"({_progress(session)}) {question} [{','.join(keys)}]?")

    def ask(self, question: str) -> None:
        self._console.print(Text(f"{question} ", "bold blue"), end="")

    def fallbacks(self, fixes: Sequence[Fix], shown: Fix | None) -> None:
        rows = []
        for number, fix in enumerate(fixes, 1):
            text = Text.assemble(
                _safety(fix), ": ", printable(fix.reason), " (shown)" if fix == shown else ""
            )
            rows.append((f"  {number}", text))
        self._grid(rows)

    def help(self, keys: str) -> None:
        self._grid(
            [*((f"  {key}", Text(HELP[key])) for key in keys), ("  ^C", Text("stop, and write nothing"))]
        )

    def say(self, message: str, style: str = "") -> None:
        self._console.print(Text(printable(message), style))

    def _grid(self, rows: Sequence[tuple[str, Text]]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", no_wrap=True)
        grid.add_column(overflow="fold")
        for label, text in rows:
            grid.add_row(Text(label), text)
        self._console.print(grid)


def _untabbed(diff_line: str) -> str:
    """Tab stops count from after the mark, so that tabs and spaces line up as they do in the file."""
    return diff_line[:1] + diff_line[1:].expandtabs(4)


def _progress(session: Session) -> str:
    return f"{session.position + 1} of {len(session.steps)}"


def _facts(session: Session, step: Step) -> Iterator[tuple[str, Text]]:
    findings = step.fix.findings if step.fix else step.findings
    yield "Place", Text(first_of(list(map(place, findings)), 3))
    yield "Finding", Text(printable(findings[0].message))
    if releases := {release for finding in findings for release in finding.fails_on}:
        yield "Fails on", Text(f"CUDA {spans(releases, session.plan.releases)}")
    if all(finding.condition for finding in findings):
        conditions = dict.fromkeys(printable(finding.condition or "") for finding in findings)
        yield "Only with", Text(first_of(list(conditions), 1))
    if step.fix:
        yield "Change" if step.fix.prune else "Fallback", Text(printable(step.fix.reason))
        yield "Safety", _safety(step.fix)
    else:
        yield "No fix", Text(printable(step.no_fix_reason), "yellow")
    if step.answer:
        yield "Answer", Text(step.answer.value)


def _without_accepted_edits(session: Session, fix: Fix) -> tuple[Fix, list[str]]:
    """What a fix adds, and the files with the rest of it. A shared polyfill need not be read twice."""
    known = session.edits_accepted_elsewhere().intersection(fix.edits)
    if new := tuple(edit for edit in fix.edits if edit not in known):
        return replace(fix, edits=new), sorted({printable(edit.path) for edit in known})
    return fix, []


def _safety(fix: Fix) -> Text:
    meanings = (
        "same behaviour",
        "same results, less speed or detail",
        "feature off, visibly",
        "STOPS THE PROGRAM",
    )
    if fix.repair:
        return Text(f"{fix.safety}, repair (CHANGES A WORKING BUILD)", "magenta")
    remark = "" if fix.guarded else "; no guard, so working builds get it too"
    return Text(f"{fix.safety} ({meanings[fix.safety]}{remark})", SAFETY_COLOURS[fix.safety])

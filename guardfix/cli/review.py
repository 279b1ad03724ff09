"""`guardfix review`."""

import sys
from pathlib import Path

import click

from guardfix.cli.options import Setup, setup_options
from guardfix.cli.planning import analyse, prune_option, refusals, resume_writing
from guardfix.emit.diff import unified_diff
from guardfix.model import Finding, Fix
from guardfix.model.errors import GuardfixError
from guardfix.model.wording import counted, printable
from guardfix.options.baseline import entry_for, read_baseline, write_baseline
from guardfix.options.config import shown
from guardfix.report import summary
from guardfix.review.session import Answer, Session
from guardfix.write.files import check_diff_target, write_diff, write_fixes


@click.command()
@setup_options
@prune_option
@click.option(
    "-o", "--output", metavar="FILE", type=Path, help="Write a diff here, and change no source file."
)
def review(setup: Setup, prune: bool, output: Path | None) -> None:
    """Decide fix by fix in the terminal."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise GuardfixError("review needs a terminal; without one, use `guardfix patch` or `guardfix apply`")
    setup.require_minimum()
    if output:
        check_diff_target(output)
    else:
        resume_writing(setup.settings.root)
    from guardfix.review.dialogue import Dialogue

    engine, plan = analyse(setup.settings, prune)
    session = Session(plan, engine)
    try:
        Dialogue(session).run()
    except KeyboardInterrupt:
        click.echo("\nInterrupted; nothing was written.", err=True, nl=False)
        raise
    done, refused = _write(session, output)
    ignored = session.findings(Answer.IGNORED)
    left = _left(session, done, refused)
    passed_over = [finding for finding, reason in left.items() if reason is None]
    reasons = {finding: reason for finding, reason in left.items() if reason is not None}
    click.echo(summary.render(plan, done, reasons, str(output or ""), len(passed_over)), err=True)
    if ignored:
        _ignore(setup, ignored)
    sys.exit(int(bool(plan.skipped) or not all(finding.note for finding in left)))


def _write(session: Session, output: Path | None) -> tuple[tuple[Fix, ...], dict[Fix, str]]:
    fixes, withheld = session.accepted()
    if not output:
        written = write_fixes(session.plan, fixes)
        return written.fixes, {**withheld, **written.refused}
    if fixes:
        write_diff(output, unified_diff(session.plan, fixes))
    return fixes, withheld


def _left(session: Session, done: tuple[Fix, ...], refused: dict[Fix, str]) -> dict[Finding, str | None]:
    """The findings that remain, with the reason unless it is just that the user passed over their fix."""
    settled = {*session.findings(Answer.IGNORED), *(finding for fix in done for finding in fix.findings)}
    reasons = {**session.plan.unfixed, **refusals(refused)}
    return {finding: reasons.get(finding) for finding in session.plan.findings if finding not in settled}


def _ignore(setup: Setup, findings: list[Finding]) -> None:
    entries = {*read_baseline(setup.baseline), *map(entry_for, findings)}
    write_baseline(setup.baseline, setup.settings.root, entries)
    click.echo(f"{counted(len(findings), 'finding')} added to {printable(shown(setup.baseline))}.", err=True)

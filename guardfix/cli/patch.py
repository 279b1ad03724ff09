"""`guardfix patch`."""

import sys
from pathlib import Path

import click

from guardfix.cli.checks import Checks, verify_options
from guardfix.cli.options import analysis_options
from guardfix.cli.planning import conclude, plan_fixes, prune_option, show
from guardfix.emit.diff import unified_diff
from guardfix.model import Plan
from guardfix.model.settings import Settings
from guardfix.report import summary
from guardfix.report.diff import diff_lines
from guardfix.write.files import check_diff_target, write_diff


@click.command()
@analysis_options
@prune_option
@verify_options
@click.option("-o", "--output", metavar="FILE", type=Path, help="Write the diff here instead of to stdout.")
def patch(settings: Settings, prune: bool, checks: Checks, output: Path | None) -> None:
    """Print the fixes as a diff, and change no source file."""
    if output in (Path("-"), Path("/dev/stdout")):
        output = None
    if output:
        check_diff_target(output)
    plan, verification = plan_fixes(settings, checks, prune)
    if output:
        write_diff(output, unified_diff(plan, plan.fixes))
    else:
        _print(plan)
    click.echo(summary.render(plan, plan.fixes, plan.unfixed, str(output or "stdout")), err=True)
    conclude(plan.complete, verification)


def _print(plan: Plan) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(unified_diff(plan, plan.fixes))
        sys.stdout.buffer.flush()
    elif plan.fixes:
        lines = diff_lines(plan, plan.fixes)
        show("\n".join(click.style(line.text, fg=line.colour, bold=line.bold or None) for line in lines))

"""`guardfix apply`."""

import click

from guardfix.cli.checks import Checks, verify_options
from guardfix.cli.options import analysis_options
from guardfix.cli.planning import (
    conclude,
    plan_fixes,
    prune_option,
    refusals,
    resume_writing,
    stop_if_build_failed,
)
from guardfix.model.settings import Settings
from guardfix.report import summary
from guardfix.write.files import write_fixes


@click.command()
@analysis_options
@prune_option
@verify_options
def apply(settings: Settings, prune: bool, checks: Checks) -> None:
    """Write the fixes into the source files."""
    resume_writing(settings.root)
    plan, verification = plan_fixes(settings, checks, prune)
    stop_if_build_failed(
        checks, verification, "Nothing was written. Without --build, `apply` writes the fixes."
    )
    written = write_fixes(plan, plan.fixes)
    click.echo(summary.render(plan, written.fixes, {**plan.unfixed, **refusals(written.refused)}), err=True)
    if verification and written.refused:
        click.echo("Not verified: the compilers saw all of the fixes, and only some were written.", err=True)
        verification = None
    conclude(plan.complete and not written.refused, verification)

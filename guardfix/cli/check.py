"""`guardfix check`."""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from guardfix.cli.options import Setup, setup_options
from guardfix.cli.planning import analyse, show
from guardfix.model.wording import counted, printable
from guardfix.options.baseline import entry_for, read_baseline, stored_path, write_baseline
from guardfix.options.config import shown
from guardfix.report.summary import gaps
from guardfix.report.twins import listed_once

FORMATS = ("text", "json", "sarif", "github")


@click.command()
@setup_options
@click.option(
    "--format", "form", type=click.Choice(FORMATS), default="text", help="How to print the findings."
)
@click.option("--update-baseline", is_flag=True, help="Accept today's findings, so that only new ones fail.")
def check(setup: Setup, form: str, update_baseline: bool) -> None:
    """Report each use that a release in the range lacks.

    With no oldest release, say for which releases nothing was found that stops the build.
    """
    if update_baseline or form != "text":
        setup.require_minimum()
    if update_baseline:
        sys.exit(_update_baseline(setup))
    _, plan = analyse(setup.settings)
    if not setup.has_minimum:
        from guardfix.report.survey import render

        show(render(plan).rstrip("\n"))
        return
    if report := import_module(f"guardfix.report.{form}").render(listed_once(plan)).rstrip("\n"):
        show(report)
    sys.exit(int(bool(plan.skipped) or not all(finding.note for finding in plan.findings)))


def _update_baseline(setup: Setup) -> int:
    """Entries for files that this run did not look at stay as they are."""
    settings, root = setup.settings, setup.settings.root
    _, plan = analyse(replace(settings, ignored=frozenset()))
    old = read_baseline(setup.baseline)
    analysed = {Path(stored_path(path.relative_to(root).as_posix())) for path in settings.paths}
    skipped = {Path(stored_path(file.path)) for file in plan.skipped}
    new = {entry for entry in old if _under(entry.path, skipped) or not _under(entry.path, analysed)}
    new.update(entry_for(f) for f in plan.findings if not f.note or f.fingerprint in settings.ignored)
    if new != old:
        write_baseline(setup.baseline, root, new)
    changes = f"{len(new - old):,} added, {len(old - new):,} removed"
    totals = f"{printable(shown(setup.baseline))} holds {counted(len(new), 'finding')}: {changes}."
    click.echo("\n".join([*gaps(plan), totals]), err=True)
    return int(bool(plan.skipped))


def _under(path: str, places: set[Path]) -> bool:
    return not places.isdisjoint((Path(path), *Path(path).parents))

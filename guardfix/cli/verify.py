"""`guardfix verify`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import click

from guardfix.catalog.releases import parse_release
from guardfix.cli.checks import Checks, build_options, run_build
from guardfix.cli.options import analysis_options
from guardfix.cli.planning import analyse
from guardfix.cli.progress import progress
from guardfix.model import Release
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import Settings


@click.command()
@analysis_options
@click.option(
    "--toolkit",
    "toolkit_dirs",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A toolkit to compile with, besides those that are found or fetched.",
)
@click.option(
    "--release",
    "releases",
    metavar="RELEASE",
    multiple=True,
    help="Compile on this release, instead of on the range's ends and the patch's boundaries.",
)
@build_options
@click.option("--all-units", is_flag=True, help="Also compile the units that have no finding.")
@click.option(
    "--std",
    metavar="c++NN",
    help="The C++ standard (default: the database's or the build files', else c++17).",
)
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Compilers to run at once.")
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
def verify(
    settings: Settings,
    toolkit_dirs: tuple[Path, ...],
    releases: tuple[str, ...],
    build: str | None,
    timeout: int | None,
    all_units: bool,
    std: str | None,
    jobs: int | None,
    style: str,
) -> None:
    """Compile the planned fixes with real toolkits, or run your own build, in a scratch copy.

    Missing toolkits are downloaded to your cache, under NVIDIA's licence.
    """
    from guardfix.verify import run
    from guardfix.verify.flags import STANDARD
    from guardfix.verify.result import Proof
    from guardfix.verify.session import Scope
    from guardfix.verify.subjects import every_unit

    checks = Checks(True, toolkit_dirs, build, timeout).validated()
    if build and (all_units or std or jobs):
        raise GuardfixError(
            "--all-units, --std and -j have no effect with --build; the command decides these"
        )
    if std and not (STANDARD.fullmatch(std) and "++" in std):
        raise GuardfixError(f"--std: {std!r} is not a standard such as c++20")
    chosen = tuple(_in_range(text, settings) for text in releases)
    engine, plan = analyse(settings)
    verification: Proof
    if build:
        verification = run_build(plan, checks, plan.root, chosen)
    else:
        scope = Scope(chosen, every_unit(settings) if all_units else (), std, jobs)
        with progress() as report:
            verification = run.verify(engine, plan, plan.fixes, toolkit_dirs, report, scope)
        if not all_units:
            tried = {unit.unit for row in verification.releases for unit in row.units}
            verification = replace(verification, untried=len(set(every_unit(settings)) - tried))
    click.echo(json.dumps(verification.as_json(), indent=2) if style == "json" else str(verification))
    if style == "json" and verification.downloaded:
        from guardfix.toolkits.store import LICENCE

        click.echo(LICENCE, err=True)
    sys.exit(int(not verification.passed))


def _in_range(text: str, settings: Settings) -> Release:
    release = parse_release(text)
    if release not in settings.releases:
        raise GuardfixError(
            f"--release: {release} is outside {settings.releases[0]} to {settings.releases[-1]}"
        )
    return release

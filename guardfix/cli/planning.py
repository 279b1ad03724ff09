"""The steps that `check`, `patch`, `apply` and `review` have in common."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from guardfix.cli.checks import Checks, run_build
from guardfix.cli.progress import progress
from guardfix.model import Finding, Fix, Plan
from guardfix.model.settings import Settings
from guardfix.model.wording import counted, wants_colour
from guardfix.report.summary import NOTHING_COMPILED
from guardfix.write.files import COMMITTED, finish_interrupted

if TYPE_CHECKING:
    from guardfix.engine import Engine
    from guardfix.verify.result import Proof


prune_option = click.option(
    "--prune", is_flag=True, help="Also remove the guards, polyfills and headers that the range makes dead."
)


def analyse(settings: Settings, prune: bool = False) -> tuple["Engine", Plan]:
    from guardfix.engine import Engine

    if (settings.root / COMMITTED).exists():
        click.echo(
            "An interrupted run left its fixes half written; `guardfix apply` finishes them.", err=True
        )
    engine = Engine(settings, prune)
    with progress() as report:
        return engine, engine.plan(report)


def plan_fixes(
    settings: Settings, checks: Checks, prune: bool, origin: Path | None = None
) -> tuple[Plan, "Proof | None"]:
    """The plan, and what real compilers said of it if they were asked.

    `origin` is the root of the user's tree, where the settings are those of another checkout.
    """
    engine, plan = analyse(settings, prune)
    if not checks.verify:
        return plan, None
    if checks.build:
        return plan, run_build(plan, checks, origin or plan.root)
    from guardfix.verify.run import withhold

    with progress() as report:
        return withhold(engine, plan, toolkit_dirs=checks.toolkit_dirs, progress=report)


def stop_if_build_failed(checks: Checks, proof: "Proof | None", consequence: str) -> None:
    if checks.build and proof and not proof.passed:
        click.echo(f"\n{proof}\n{consequence}", err=True)
        sys.exit(1)


def conclude(complete: bool, proof: "Proof | None") -> NoReturn:
    if proof:
        click.echo(f"\n{proof}", err=True)
    elif complete:
        click.echo(NOTHING_COMPILED, err=True)
    sys.exit(0 if complete and (proof is None or proof.passed) else 1)


def resume_writing(root: Path) -> None:
    if paths := finish_interrupted(root):
        click.echo(f"Finished an interrupted run: {counted(len(paths), 'file')} written.", err=True)


def refusals(refused: Mapping[Fix, str]) -> dict[Finding, str]:
    return {finding: f"not written: {why}" for fix, why in refused.items() for finding in fix.findings}


def show(text: str) -> None:
    click.echo(text, color=wants_colour(sys.stdout))

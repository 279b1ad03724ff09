"""`guardfix pr`: open, update or close the pull request that holds the guards."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from guardfix.cli.checks import Checks, verify_options
from guardfix.cli.options import Setup, settings_for, setup_options
from guardfix.cli.planning import conclude, plan_fixes, prune_option, stop_if_build_failed
from guardfix.model.wording import counted, printable
from guardfix.report.summary import gaps, not_fixed

if TYPE_CHECKING:
    from guardfix.forge.bot import Bot, Outcome, Scan


@click.command()
@setup_options
@click.option(
    "--forge", "kind", type=click.Choice(["github", "gitea"]), help="Default: inferred from the remote."
)
@click.option("--server", metavar="URL", help="The forge's web address, where the remote does not give it.")
@click.option("--remote", metavar="NAME", help="Default: origin, or with --fork, upstream if there is one.")
@click.option("--base", metavar="BRANCH", help="The branch to fix (default: the repository's default).")
@click.option("--branch", metavar="BRANCH", help="The branch to push (default: guardfix/BASE).")
@click.option("--fork", is_flag=True, help="Push to your fork, which is created if need be.")
@prune_option
@verify_options
@click.option("--dry-run", is_flag=True, help="Print the pull request and change nothing.")
def pr(
    setup: Setup,
    kind: str | None,
    server: str | None,
    remote: str | None,
    base: str | None,
    branch: str | None,
    fork: bool,
    prune: bool,
    checks: Checks,
    dry_run: bool,
) -> None:
    """Open or update a pull request with the guards.

    The fixes are planned on the remote's base branch, and your checkout stays as it is. The token comes
    from GITHUB_TOKEN or GITEA_TOKEN.
    """
    from guardfix.forge.bot import Action, Bot
    from guardfix.forge.connect import connect, hiding, take_tokens
    from guardfix.forge.git import Scratch, check_branch_names, identity
    from guardfix.forge.remote import find_remote
    from guardfix.forge.target import find_target

    checkout = setup.settings.root
    tokens = take_tokens()
    with hiding(tokens) as hide, TemporaryDirectory(prefix="guardfix-") as folder:
        check_branch_names(checkout, base, branch)
        address = find_remote(checkout, remote, server, fork)
        with connect(address, kind, tokens, lambda text: _say(hide(text))) as forge:
            if not dry_run:
                forge.require_token()
            target = find_target(forge, address.repository, base, branch, fork)
            scratch = Scratch(Path(folder).resolve() / "tree", forge.token, identity(checkout))
            bot = Bot(forge, scratch, target, dry_run)
            bot.check_out()
            scan = _scan(bot, checkout, checks)
            stop_if_build_failed(checks, scan.verification, "No pull request was opened or changed.")
            outcome = bot.publish(scan)
        _report(bot, scan, outcome)
    done = outcome.action is not Action.LEAVE and not outcome.deferred
    conclude(done and scan.plan.complete, scan.verification)


def _scan(bot: "Bot", checkout: Path, checks: Checks) -> "Scan":
    from dataclasses import replace

    from guardfix.forge.bot import Scan
    from guardfix.forge.relocate import refuse_outside_templates, with_moved_commands

    given = click.get_current_context().params
    settings = with_moved_commands(settings_for(bot.scratch.root), checkout, bot.scratch.root.parent)
    if not given["config"]:
        refuse_outside_templates(settings, checkout)
    settings = replace(settings, ignored=settings.ignored | bot.target.declined)
    plan, verification = plan_fixes(settings, checks, given["prune"], checkout)
    paths = sorted(path.relative_to(settings.root).as_posix() for path in settings.paths)
    return Scan(plan, tuple(paths), tuple(given["exclude"]), verification)


def _report(bot: "Bot", scan: "Scan", outcome: "Outcome") -> None:
    """The pull request, or its address, goes to stdout, and the rest to stderr."""
    from guardfix.forge.bot import Action

    target, plan = bot.target, scan.plan
    for line in (*not_fixed(plan.unfixed), *gaps(plan)):
        _say(line)
    if target.declined:
        _say(f"Left out: the {counted(len(target.declined), 'finding')} of closed pull requests.")
    if outcome.deferred:
        _say(f"{counted(outcome.deferred, 'more fix')} will follow in the next pull request.")
    for overlap in outcome.overlaps:
        _say(f"Pull request {overlap}")
    if bot.dry_run and outcome.series:
        subjects = [f"- {message.splitlines()[0]}" for message in outcome.series.messages]
        click.echo("\n".join([f"# {outcome.title}", "", outcome.text, "", "Commits:", *subjects]))
    elif outcome.url:
        click.echo(printable(outcome.url))
    what = f"the pull request from {target.branch} to {target.base} of {target.repository}"
    sentences = {
        Action.NOTHING: f"Nothing to propose for {target.base} of {target.repository}.",
        Action.OPEN: f"{'Would open' if bot.dry_run else 'Opened'} {what}.",
        Action.UPDATE: f"{'Would update' if bot.dry_run else 'Updated'} {what}.",
        Action.CLOSE: f"{'Would close' if bot.dry_run else 'Closed'} {what}: its findings are gone.",
        Action.KEEP: f"Nothing has changed for {what}.",
        Action.LEAVE: f"Left {what if outcome.url else 'everything'} as it is: {outcome.reason}.",
    }
    _say(sentences[outcome.action])


def _say(text: str) -> None:
    click.echo(printable(text), err=True)

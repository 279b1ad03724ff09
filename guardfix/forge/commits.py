"""The commits of a pull request, and the seal by which a later run knows that nobody has touched them."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from guardfix.forge.git import Commit, Scratch
from guardfix.forge.markdown import clipped
from guardfix.model import Fix, Plan
from guardfix.model.edits import patched_files
from guardfix.model.errors import GuardfixError
from guardfix.model.wording import first_of, spans
from guardfix.report.summary import release_range

_SEAL = re.compile(r"(.*)\nGuardfix-Patch: (\w+)-(\w+)\n", re.DOTALL)
# What changes in a diff when other parts of its files do.
_POSITIONS = re.compile(rb"^(@@|index ).*\n", re.MULTILINE)
# Text that holds no mention, reference to an issue, link, trailer or order to CI such as [skip ci].
_INERT = re.compile(r"""(?:(?!www\.)[\w .,;'"`()<>=&|+/]|::|[-#!](?!\d))*""", re.A | re.I)
_REASONS_IN_A_MESSAGE = 10


class Series(NamedTuple):
    tip: str
    patch: str  # The same for the same edits in the same surroundings, wherever the base has moved.
    messages: tuple[str, ...]
    diff: bytes


def groups(fixes: Iterable[Fix]) -> list[list[Fix]]:
    """One group for each API, and then one for each thing that is repaired, and then all that is pruned."""
    grouped: dict[tuple[bool, str, str], list[Fix]] = {}
    for fix in fixes:
        key = (fix.prune, fix.findings[0].rule if fix.repair else "", "" if fix.prune else fix.symbol)
        grouped.setdefault(key, []).append(fix)
    return [grouped[key] for key in sorted(grouped)]


def subject(plan: Plan, group: Sequence[Fix]) -> str:
    rejected = [name for fix in group for finding in fix.findings for name, _ in finding.rejected]
    symbol = clipped(first_of(list(dict.fromkeys(rejected)), 3) or group[0].symbol)
    if group[0].prune:
        return f"Remove code that is dead on {release_range(plan)}"
    if group[0].repair:
        return f"Repair {symbol} ({group[0].findings[0].rule.replace('-', ' ')})"
    failing = failing_releases(plan, group)
    return f"{verb(group)} {symbol}" + (f" for CUDA {failing}" if failing else "")


def verb(fixes: Iterable[Fix]) -> str:
    return "Guard" if all(fix.guarded for fix in fixes) else "Fix"


def failing_releases(plan: Plan, fixes: Iterable[Fix]) -> str:
    releases = {release for fix in fixes for finding in fix.findings for release in finding.fails_on}
    return spans(releases, plan.releases)


def write_series(scratch: Scratch, base: str, plan: Plan, fixes: Sequence[Fix]) -> Series:
    steps: list[tuple[str, str]] = []
    tree = scratch.read_commit(base).tree
    applied: list[Fix] = []
    for group in groups(fixes):
        applied += group
        touched = {path for fix in group for path in fix.paths}
        files = patched_files(plan, (fix for fix in applied if not touched.isdisjoint(fix.paths)))
        previous, tree = tree, scratch.write_tree({path: files[path] for path in touched})
        if tree != previous:  # An earlier group may have brought the polyfill that is all this one needs.
            steps.append((tree, _message(plan, group)))
    if not steps:
        raise GuardfixError("the planned fixes change no file")
    diff = scratch.diff(base, tree)
    patch = _digest(_POSITIONS.sub(b"", diff))
    tip = base
    for number, (tree, message) in enumerate(steps, 1):
        commit = Commit(tree, (tip,), message)
        if number == len(steps):
            commit = commit._replace(message=f"{message}\nGuardfix-Patch: {patch}-{_seal(commit, patch)}\n")
        tip = scratch.write_commit(commit)
    return Series(tip, patch, tuple(message for _, message in steps), diff)


def sealed_patch(tip: Commit) -> str | None:
    """The patch that a branch holds, if the branch is exactly as guardfix pushed it.

    Only the last commit is sealed, and the seal covers its parent's id. So it breaks when any commit is
    added, amended, reworded, dropped or rebased, whoever the author is said to be.
    """
    match = _SEAL.fullmatch(tip.message)
    return match[2] if match and match[3] == _seal(tip._replace(message=match[1]), match[2]) else None


def _seal(commit: Commit, patch: str) -> str:
    return _digest("\n".join([commit.tree, *commit.parents, patch, commit.message]).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _message(plan: Plan, group: Sequence[Fix]) -> str:
    causes = dict.fromkeys(
        _inert(fix.findings[0].message, fix, f"{fix.symbol} needs a change") for fix in group
    )
    reasons = dict.fromkeys(_inert(fix.reason, fix, f"The change is rated {fix.safety}") for fix in group)
    paragraphs = (" ".join(list(part)[:_REASONS_IN_A_MESSAGE]) for part in (causes, reasons))
    wrapped = (textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False) for text in paragraphs)
    return "\n\n".join([subject(plan, group), *wrapped]) + "\n"


def _inert(text: str, fix: Fix, otherwise: str) -> str:
    """A template or the source may have supplied the text, and a commit message has no way to quote it."""
    text = text.replace(": ", "; ")
    return sentence(text if _INERT.fullmatch(text) else otherwise, fix.symbol)


def sentence(text: str, symbol: str) -> str:
    text = clipped(text).strip()
    if re.match(r"[a-z]+ ", text) and not text.startswith(f"{symbol} "):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else f"{text}."

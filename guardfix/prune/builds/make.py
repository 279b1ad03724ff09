"""Takes the settled calls of nvcc_is out of a Makefile, and with the last of them its definition."""

import re
from collections.abc import Sequence
from functools import partial

from guardfix.builds.make.evaluate import GUARD, OWN_GUARD
from guardfix.builds.nvcc_options import CCCL_3
from guardfix.catalog.releases import parse_release
from guardfix.model import Release
from guardfix.prune.builds.ladders import Cut, settled, to_the_end
from guardfix.remedies.builds.make import left_out

_TEST = re.compile(rf"\$\(call {GUARD},(>=|<) (\d+\.\d)\)")
_CHOICE = re.compile(
    rf"\$\(if (?:\$\(shell {OWN_GUARD}\)|{_TEST.pattern}|\$\(and {_TEST.pattern},{_TEST.pattern}\)),"
)
_CCCL_FOLDER = re.compile(r" \$\(addprefix -(?:I|isystem),\$\(wildcard \S+/cccl\)\)")
_PROBE = re.compile(rf"(?m)(?:# Not empty if this build's nvcc .*\n|^){GUARD} = .*\n")


def pruned(text: str, releases: Sequence[Release]) -> str:
    text = to_the_end(text, partial(_first_choice, releases))
    if releases[-1] < CCCL_3:
        text = _CCCL_FOLDER.sub("", text)
    if (probe := _PROBE.search(text)) and text.count(GUARD) == 1:
        above, below = text[: probe.start()], text[probe.end() :]
        is_apart = "\n" not in above or above.endswith(("\n\n", "\n\r\n"))
        text = above + re.sub(r"\A\r?\n", "", below) if is_apart else above + below
    return text


def _first_choice(releases: Sequence[Release], text: str) -> Cut | None:
    for choice in _CHOICE.finditer(text):
        bounds = [(sign == ">=", parse_release(number)) for sign, number in _TEST.findall(choice[0])]
        bounds += [(True, Release(int(choice[1]), 0))] if choice[1] else []
        if not (found := _arguments(text, choice.end())):
            continue
        new, old, end = found
        holds = settled(partial(_is_within, bounds), releases, False, f"{new} {old}")
        if holds is not None:
            kept = (
                new[len("$(strip ") : -1] if holds and new.startswith("$(strip ") else new if holds else old
            )
            return Cut(choice.start(), end, kept) if kept else Cut(*left_out(text, choice.start(), end))
    return None


def _is_within(bounds: Sequence[tuple[bool, Release]], release: Release) -> bool:
    return all((release >= bound) == is_lower for is_lower, bound in bounds)


def _arguments(text: str, start: int) -> tuple[str, str, int] | None:
    """The two branches of an $(if), and its end."""
    depth, comma = 0, None
    for sign in re.compile("[(),]").finditer(text, start):
        depth += {"(": 1, ")": -1, ",": 0}[sign[0]]
        if depth < 0:
            comma = sign.start() if comma is None else comma
            return text[start:comma], text[comma + 1 : sign.start()], sign.end()
        if sign[0] == "," and not depth and comma is None:
            comma = sign.start()
    return None

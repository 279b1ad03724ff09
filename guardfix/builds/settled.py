"""Whether a user's options can change some of the flags that a reader has found.

A reader follows the ways that matter to its rules, and not all. So the statements are read again here,
as text. A language's module `settled` gives them by `steps(command)`, and their files by `files(command)`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

ARCHITECTURE = re.compile(
    r"(?i)(?<![a-z])arch(?!ive)|gencode|generate-code|sm_|compute_|(?<![\w+./-])(?:\d{2,3}|\d\.\d)[af]?(?![\w./])"
)
_NAME = re.compile(r"\w+")


class BuildStep(NamedTuple):
    """A statement of a build file."""

    text: str
    variable: str = ""  # The one that it sets.
    replaces: bool = False  # The variable's old value is lost.
    is_optional: bool = False  # An option, the machine or a default decides what it does.


def is_settled(steps: Iterable[BuildStep], flags: re.Pattern[str]) -> bool:
    """No optional step names such flags, reads a variable that may hold them, or replaces one."""
    read = [(step, set(_NAME.findall(step.text)), bool(flags.search(step.text))) for step in set(steps)]
    holders = set[str]()
    while (
        more := {step.variable for step, names, has in read if has or not holders.isdisjoint(names)}
        - holders
        - {""}
    ):
        holders |= more
    return not any(
        has or holders & (names - {step.variable}) or (step.replaces and step.variable in holders)
        for step, names, has in read
        if step.is_optional
    )

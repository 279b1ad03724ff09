"""Tests of nvcc's release that the range settles, whatever the language of the build file."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from guardfix.builds.nvcc_options import listed_architectures, named_architectures, options_in
from guardfix.model import Release

_STANDARD = re.compile(r"(?i)std|standard|\+\+")


class Cut(NamedTuple):
    start: int
    end: int
    text: str = ""

    def made_in(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


class Rung(NamedTuple):
    """An `if`, or what follows it up to its `else`."""

    start: int
    test: int | None  # Where its test starts.
    body: str  # As it would stand in place of the `if`.
    holds: bool | None = None  # On every release. None if the test has to stay.


def settled(
    holds: Callable[[Release], bool], releases: Sequence[Release], without_nvcc: bool, text: str
) -> bool | None:
    """The answer of all releases, unless it would change more than nvcc's flags for a build without nvcc."""
    answer, *others = {holds(release) for release in releases}
    names_targets = "nvToolsExt" in text or any((*named_architectures(text), *listed_architectures(text)))
    names_option = any(not flag.shared for flag in options_in(text))
    is_for_nvcc = (names_targets or names_option) and not _STANDARD.search(text)
    return answer if not others and (answer == without_nvcc or is_for_nvcc) else None


def shortened(text: str, rungs: Sequence[Rung], last: int, end: int, otherwise: str) -> Cut | None:
    """Without its first settled test. Its closing word is from `last` to `end`; `otherwise` is an `else`."""
    for rung, following in zip(rungs, (*rungs[1:], None), strict=True):
        if rung.holds is None:
            continue
        if rung is not rungs[0]:
            if not rung.holds:
                return Cut(rung.start, following.start if following else last)
            head = text.index("\n", rung.start)
            body = text[head - (text[head - 1] == "\r") : following.start if following else last]
            return Cut(rung.start, last, otherwise + body)
        if not rung.holds and following and rung.test and following.test:
            return Cut(rung.test, following.test)
        body = rung.body if rung.holds else following.body if following else ""
        return Cut(rung.start, end, body) if body else without_lines(text, rung.start, end)
    return None


def without_lines(text: str, start: int, end: int) -> Cut:
    """Whole lines, unless something else stands on them."""
    first, rest = text.rfind("\n", 0, start) + 1, re.compile(r"[ \t]*(?:\r?\n|\Z)").match(text, end)
    if not rest or text[first:start].strip():
        return Cut(start, end)
    if first and not rest[0].endswith("\n"):
        first -= 1 + text.endswith("\r\n", 0, first)
    return Cut(first, rest.end())


def to_the_end(text: str, step: Callable[[str], Cut | None]) -> str:
    while cut := step(text):
        text = cut.made_in(text)
    return text

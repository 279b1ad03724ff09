"""Takes the settled tests of $nvcc_release out of shell code, and then its assignments."""

import re
from collections.abc import Sequence
from functools import partial
from operator import le

from guardfix.model import Release
from guardfix.prune.builds.ladders import Cut, Rung, settled, shortened, to_the_end

_TEST = r"""test "\$\{nvcc_release:-(?P<assumed>\d+)\}" -ge (?P<since>\d{3}); then"""
_IF = re.compile(rf"(?<!\w)if {_TEST}(?P<gap> |\r?\n)")
_PROBE = re.compile(r"nvcc_release=`[^`\n]*`(?: \|\| true)?(?:; |\r?\n[ \t]*)")
_LOOP = re.compile(r'nvcc_targets="([^"]*)"(?:; |\r?\n[ \t]*)(for \w+ in\s+)\$nvcc_targets\b')


def pruned(text: str, releases: Sequence[Release]) -> str:
    text = _LOOP.sub(r"\2\1", to_the_end(text, partial(_first_ladder, releases)))
    return text if re.search(r"\$\{?nvcc_release", text) else _PROBE.sub("", text)


def _first_ladder(releases: Sequence[Release], text: str) -> Cut | None:
    for first in _IF.finditer(text):
        indent = text[text.rfind("\n", 0, first.start()) + 1 : first.start()]
        gap = "; " if first["gap"] == " " else rf"\r?\n{re.escape(indent)}"
        heads = [(first.start(), first)]
        for head in re.compile(rf"{gap}(?P<word>elif {_TEST}|elif\b|else\b|fi\b)").finditer(
            text, first.end()
        ):
            heads.append((head.start("word"), head))
            if head["word"] in ("fi", "elif"):
                break
        *heads, (last, closing) = heads
        if not heads or closing["word"] != "fi":
            continue
        ends = [head.start() for _, head in heads[1:]] + [closing.start()]
        bodies = [text[head.end() : end].lstrip() for (_, head), end in zip(heads, ends, strict=True)]
        if any(re.search(r"\b(?:if|then)\s", body) for body in bodies):  # guardfix writes one statement.
            continue
        rungs: list[Rung] = []
        for (start, head), body in zip(heads, bodies, strict=True):
            if since := head["since"]:
                bound = Release(int(since[:-1]), int(since[-1]))
                holds = settled(
                    partial(le, bound), releases, int(head["assumed"]) >= int(since), " ".join(bodies)
                )
                is_changeable = first["gap"] != " " or not rungs or not holds
                rungs.append(Rung(start, text.index("test", start), body, holds if is_changeable else None))
            else:
                rungs.append(Rung(start, None, body))
        if cut := shortened(text, rungs, last, closing.end(), "else"):
            return cut
    return None

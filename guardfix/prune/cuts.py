"""From what the range leaves of each condition to the edits of a file."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from guardfix.cpp.scans import condition_tokens
from guardfix.cpp.text import Branch, Directive, Source
from guardfix.model import Edit
from guardfix.prune.conditions import Shorter, Verdict


class _Cut(NamedTuple):
    start: int
    end: int
    owner: Directive  # The #if or #include that it is reported at.
    text: str = ""
    is_lines: bool = True
    is_whole: bool = False  # All of a group.


class Cutter:
    def __init__(
        self, source: Source, verdicts: Mapping[Branch, Verdict], includes: Collection[Directive]
    ) -> None:
        """The `includes` go too."""
        self._source, self._verdicts, self._includes = source, verdicts, includes
        self._groups: dict[Branch | None, list[list[Branch]]] = defaultdict(list)
        for branch in source.branches:
            if branch is branch.group[0]:
                self._groups[branch.parent].append(branch.group)

    def edits(self) -> dict[Directive, list[Edit]]:
        """Those of each group, which do not depend on the others'."""
        edits = defaultdict(list)
        for cut in _tidied(self._source, sorted(self._inside(self._source.branches[0]))):
            edits[cut.owner].append(
                Edit(self._source.path, cut.start, cut.end, 0, cut.text.encode("latin-1"))
            )
        return edits

    def _inside(self, branch: Branch) -> list[_Cut]:
        own = (each for each in self._includes if self._source.branch_at(each.start) is branch)
        nested = (cut for group in self._groups[branch] for cut in self._of_group(group))
        return [*(_Cut(each.start, each.end, each) for each in own), *nested]

    def _of_group(self, group: list[Branch]) -> list[_Cut]:
        source, verdicts, owner = self._source, self._verdicts, _opener(group[0])
        kept = {branch: self._inside(branch) for branch in group if verdicts.get(branch) is not False}
        nested = [cut for cuts in kept.values() for cut in cuts]
        if not nested and verdicts.keys().isdisjoint(group):
            return []
        start, end = source.group_span(group[0])
        if group[0] is not source.include_guard and all(self._is_emptied(*each) for each in kept.items()):
            return [_Cut(start, end, owner, is_whole=True)]
        first, *others = kept
        if verdicts.get(first) is True or _opener(first).kind == "else":
            return [_Cut(start, first.start, owner), *nested, _Cut(first.end, end, owner)]
        dead = (_Cut(_opener(each).start, each.end, owner) for each in group if each not in kept)
        respelt = (*self._directives(first, others), *self._comments(group, list(kept)))
        return [*dead, *nested, *(_Cut(start, end, owner, text, False) for start, end, text in respelt)]

    def _is_emptied(self, branch: Branch, cuts: Sequence[_Cut]) -> bool:
        edges = [branch.start, *(edge for cut in sorted(cuts) for edge in cut[:2]), branch.end]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        return not any(self._source.text[start:end].strip() for start, end in pairs)

    def _directives(self, first: Branch, others: Sequence[Branch]) -> Iterator[tuple[int, int, str]]:
        for branch in (first, *others):
            opener, verdict = _opener(branch), self._verdicts.get(branch)
            keyword = opener.rest_start - len(opener.kind)
            if branch is first and opener.kind.startswith("el"):
                yield keyword, keyword + len("el"), ""
            if verdict is True:
                yield keyword, _before_line_end(self._source, opener), "else"
            elif isinstance(verdict, Shorter):
                is_joined = verdict.start == opener.rest_start and not verdict.text.startswith(("(", "!"))
                yield verdict.start, verdict.end, " " * is_joined + verdict.text

    def _comments(self, group: Sequence[Branch], kept: Sequence[Branch]) -> Iterator[tuple[int, int, str]]:
        """A comment on #else or #endif that names a test which goes gets the condition that is left."""
        source, verdicts = self._source, self._verdicts
        left = [
            verdict.code if isinstance(verdict := verdicts.get(branch), Shorter) else _opener(branch).rest
            for branch in kept
            if verdicts.get(branch) is not True
        ]
        gone = {word for branch in group for word in condition_tokens(_opener(branch).rest) if len(word) > 2}
        gone -= {"defined", *(word for code in left for word in condition_tokens(code))}
        elses = (_opener(branch) for branch in kept if _opener(branch).kind == "else")
        for closer in (*elses, *source.directives_in(group[-1].end, group[-1].end + 1)):
            end = _before_line_end(source, closer)
            comment = source.text[closer.rest_start : end]
            if gone.isdisjoint(condition_tokens(comment)) or closer.rest.strip():
                continue
            start = end - len(comment.lstrip().lstrip("/*").lstrip())
            if comment.lstrip().startswith("/*"):
                end = closer.rest_start + len(comment.rstrip().removesuffix("*/").rstrip())
            is_negated = source.text.startswith("!(", start) and not left[0].lstrip().startswith("!(")
            condition = _plain(_opener(kept[0]), left[0])
            yield start, end, f"!({condition})" if is_negated else condition


def _plain(opener: Directive, code: str) -> str:
    return "!" * opener.kind.endswith("ndef") + " ".join(code.split())


def _opener(branch: Branch) -> Directive:
    assert branch.opener
    return branch.opener


def _before_line_end(source: Source, directive: Directive) -> int:
    return directive.start + len(source.text[directive.start : directive.end].rstrip("\r\n"))


def _tidied(source: Source, cuts: Sequence[_Cut]) -> list[_Cut]:
    """Lines that stood between two blank ones take one of them along, and the comment that headed them."""
    text = source.text
    done: list[_Cut] = []
    run = 0  # Where in `done` the cuts start that the latest one adjoins.
    for cut in cuts:
        floor = done[-1].end if done else source.first
        if not cut.is_lines:
            done.append(cut)
            run = len(done)
            continue
        after = source.line_end(cut.end)
        is_blank_after = not text[cut.end : after].strip()
        if cut.is_whole and is_blank_after:
            cut = cut._replace(start=_with_heading(source, cut.start, floor))
        run = run if done and cut.start == floor else len(done)
        done.append(cut)
        start = done[run].start
        above = _line_above(source, start)
        is_blank_above = not text[above:start].strip()
        if cut.end < len(text):
            done[-1] = cut._replace(end=after) if is_blank_above and is_blank_after else cut
            continue
        # At the file's end there is no line below, and a missing last newline stays missing.
        start = above if is_blank_above else start
        if not text.endswith("\n"):
            start = len(text[:start].removesuffix("\n").removesuffix("\r"))
        if start >= (done[run - 1].end if run else source.first):
            done[run] = done[run]._replace(start=start)
            owners = {each.owner for each in done[run:]}
            done = [each._replace(owner=min(owners)) if each.owner in owners else each for each in done]
    return done


def _line_above(source: Source, start: int) -> int:
    return source.line_start(start - 1) if start > source.first else start


def _with_heading(source: Source, start: int, floor: int) -> int:
    """Where the comment starts that a blank line parts from all above. The file's first is about the file."""
    top = start
    while (above := _line_above(source, top)) >= floor and above > source.first:
        if source.code[above:top].strip():
            break
        if not source.text[above:top].strip():
            return top
        top = above
    return top if top == floor else start

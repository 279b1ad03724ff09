"""Finds the edits through which a working build would gain or lose code."""

from collections.abc import Callable, Iterator, Set
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import tokens_in
from guardfix.emit.changes import Changes
from guardfix.model import Edit
from guardfix.model.reach import SUMMARY, Reach, both, ever, options_in
from guardfix.preprocess.program import Program

Piece = tuple[Reach, list[str]]  # Tokens, with the builds that compile them.


class Version(NamedTuple):
    """A file before or after the patch."""

    program: Program
    source: Source

    def reach_at(self, offset: int) -> Reach:
        return self.program.reach_at(self.source, offset)

    def pieces(self, span: Span, builds: Reach) -> list[Piece]:
        """What some of the builds compile of a span."""
        stretches = ((both(self.reach_at(each.start), builds), each) for each in self.stretches(span, set()))
        return [(reach, tokens_in(self.source.code, *stretch)) for reach, stretch in stretches if reach]

    def stretches(self, span: Span, cuts: set[int]) -> Iterator[Span]:
        """The code in a span, cut at each directive and at the given offsets."""
        source = self.source
        edges = (
            edge for directive in source.directives_in(*span) for edge in (directive.start, directive.end)
        )
        for start, end in pairwise(sorted({*span, *cuts, *filter(span.holds, edges)})):
            if not source.directive_at(start) and not source.code[start:end].isspace():
                yield Span(start, end)


def edits_changing(
    old: Version, new: Version, changes: Changes, working_but_for: Callable[..., Reach], planned: Set[Edit]
) -> Iterator[Edit]:
    """An edit must keep the tokens, unless it is `planned`. Other code must keep the builds that reach it.

    `working_but_for` gives the builds that the uses of some fixes do not break. Those of all a file's
    fixes can have thousands of options, so they are only asked about what an edit's own do not explain.
    """
    spared = cache(lambda edit: working_but_for(*changes.owners[edit]))
    working = cache(lambda: working_but_for(*changes.all_owners))
    for edit, span in (
        each for each in changes.placed() if each[0].start < each[0].end and each[0] not in planned
    ):
        before, after = old.pieces(Span(edit.start, edit.end), spared(edit)), new.pieces(span, spared(edit))
        if before != after and _tokens(before, working()) != _tokens(after, working()):
            yield edit
    cuts = {edge for _, span in changes.placed() for edge in span}
    for start, _ in new.stretches(Span(0, len(new.source.code)), cuts):
        edit, origin = changes.edit_at(start), changes.origin(start)
        if origin is None and edit.start < edit.end:
            continue
        was, now = 0 if origin is None else old.reach_at(origin), new.reach_at(start)
        is_changed = was != now and both(was, spared(edit)) != both(now, spared(edit))
        if is_changed and _differ(both(was, working()), both(now, working())):
            yield edit


def _tokens(pieces: list[Piece], builds: Reach) -> list[list[str]]:
    """Those that each release, and each other back end, compiles."""
    live = [(ever(both(reach, builds)), tokens) for reach, tokens in pieces]
    masks = (*buildsets.OF_RELEASE.values(), buildsets.HIP, buildsets.MUSA)
    return [[token for reach, tokens in live if reach & mask for token in tokens] for mask in masks]


def _differ(before: Reach, after: Reach) -> bool:
    """Options that were taken together can be grouped differently after a patch, so they are not compared."""
    if before == after:
        return False
    is_summary = any(name.startswith(SUMMARY) for reach in (before, after) for name in options_in(reach))
    return not is_summary or ever(before) != ever(after)

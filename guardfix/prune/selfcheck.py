"""Reads a pruned file again, to see that each build of the range still gets the same lines."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator

from guardfix.cpp.text import ALTERNATIVES, OPENERS, Branch, Directive, Source, Unreadable
from guardfix.emit.changes import Changes
from guardfix.model import Edit
from guardfix.model.edits import apply_edits
from guardfix.model.reach import Reach, both, without
from guardfix.prune.views import View, Views, condition_of

CHANGES_CODE = "a build in the range would not compile the same code"
_CONDITIONAL = (*OPENERS, *ALTERNATIVES, "endif")


def keeps_code(views: Views, edits: Iterable[Edit], includes: Collection[Directive] = ()) -> bool:
    """The `includes` are of headers that give no build anything.

    If every build keeps its #defines too, each condition meets the macros that it met before.
    """
    old, changes = views.source, Changes({edit: [] for edit in edits})
    try:
        new = Source(old.path, apply_edits(old.text.encode("latin-1"), changes.edits))
    except Unreadable:
        return False
    ends = [branch.start for branch in old.branches]

    def origin(offset: int) -> int:
        found = changes.origin(offset)
        return changes.edit_at(offset).start if found is None else found

    def place_of(branch: Branch) -> Branch:
        offset = origin(branch.opener.start) if branch.opener else 0
        return old.branches[min(bisect_left(ends, offset + 1), len(ends) - 1)]

    empty = {each.start for each in includes}
    before = [(branch, line) for start, branch, line in _lines(old) if start not in empty]
    after = [(branch, line) for start, branch, line in _lines(new) if origin(start) not in empty]
    return all(
        _compiled(view, old, before, lambda branch: branch) == _compiled(view, new, after, place_of)
        for view in views.all
    )


def _lines(source: Source) -> Iterator[tuple[int, Branch, str]]:
    """Those with code, but for the conditional directives."""
    skipped = {each.start for each in source.directives if each.kind in _CONDITIONAL}
    start = source.first
    while start < len(source.code):
        end = source.line_end(start)
        if start not in skipped and source.code[start:end].strip():
            yield start, source.branch_at(start), source.text[start:end].strip()
        start = end


def _compiled(
    view: View, source: Source, lines: list[tuple[Branch, str]], place_of: Callable[[Branch], Branch]
) -> list[tuple[Reach, str]]:
    taking, left = {source.branches[0]: view.entering}, dict[Branch, Reach]()
    for branch in source.branches[1:]:
        assert branch.parent
        reach = taking[branch.parent] if branch is branch.group[0] else left[branch.group[0]]
        holds = reach and view.holds(place_of(branch), condition_of(source, branch))
        taking[branch], left[branch.group[0]] = both(reach, holds), without(reach, holds)
    return [(taking[branch], line) for branch, line in lines if taking[branch]]

"""Adds to remedies what keeps their fallbacks whole and free of warnings."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from guardfix.cpp.nodes import SIMPLE_STATEMENTS, Form, Node
from guardfix.cpp.reader import node_at, node_spanning
from guardfix.cpp.scopes import local_of
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import names_in_text
from guardfix.emit.layout.fitting import fitted
from guardfix.emit.leftovers.marks import Marks
from guardfix.emit.leftovers.orphans import Orphans
from guardfix.emit.leftovers.statics import statics_of
from guardfix.emit.plain.commas import inserted, sharing_braces
from guardfix.emit.plain.simplify import simplified
from guardfix.facts.indexes import SpanIndex
from guardfix.facts.services import Facts
from guardfix.facts.statements import can_be_several
from guardfix.fallbacks.snippets import sequence
from guardfix.remedies.remedy import Extent, Remedy, Rewrite

_MARKS_IN_LINE = 4


def tidied(facts: Facts, remedies: Sequence[Remedy]) -> list[Remedy]:
    remedies = simplified(facts, remedies)
    replaced, written = SpanIndex[Rewrite](), set[tuple[Source, str]]()
    for rewrite in dict.fromkeys(rewrite for remedy in remedies for rewrite in remedy.rewrites):
        replaced.add(rewrite.source, rewrite.span, rewrite)
        written.update((rewrite.source, name) for name in names_in_text(rewrite.text))
    changed = SpanIndex[Rewrite]()
    for rewrite in (each for remedy in remedies for each in (*remedy.rewrites, *remedy.respellings)):
        changed.add(rewrite.source, rewrite.span, rewrite)
    statics = cache(partial(statics_of, facts.program))
    marks, orphans = (
        Marks(facts, statics, replaced),
        Orphans(facts.program, statics, replaced, written),
    )

    def tidy(remedy: Remedy) -> Remedy:
        rewrites = dict.fromkeys(_outermost(each, replaced) for each in remedy.rewrites)
        marked = [new for old in rewrites for new in _marked(facts, marks, changed, old)]
        return remedy._replace(rewrites=orphans.added_to(marked))

    return list(map(tidy, remedies))


def _outermost(rewrite: Rewrite, replaced: SpanIndex[Rewrite]) -> Rewrite:
    """Statements that go with a larger region need no guard of their own."""
    around = (
        each
        for each in replaced.at(rewrite.source, rewrite.span.start)
        if each.extent is rewrite.extent is Extent.STATEMENTS
        and each.span.covers(rewrite.span)
        and not rewrite.builds & ~each.builds
        and not each.depends_on_options(each.span.start)
    )
    return max((rewrite, *around), key=lambda each: each.span.end - each.span.start)


def _marked(
    facts: Facts, all_marks: Marks, changed: SpanIndex[Rewrite], rewrite: Rewrite
) -> Iterator[Rewrite]:
    """The rewrite with its marks: as statements where there is room, and else before a comma."""
    here = _first_node(facts, rewrite)
    room = _room_for_statements(facts, changed, rewrite, here)
    marks = all_marks.needed_by(rewrite, here, room) if room or rewrite.is_expression else []
    statements = _lines(marks)
    if room and rewrite.extent is Extent.STATEMENTS:
        text = "\n".join([*statements, *filter(None, rewrite.text.split("\n"))]) if marks else rewrite.text
        yield fitted(facts, rewrite._replace(text=text), room)
    elif not marks:
        yield rewrite
    elif not room:
        yield rewrite._replace(text=sequence([*marks, rewrite.text]))
    elif not can_be_several(facts, room) and (braced := sharing_braces(rewrite, room, statements)):
        yield fitted(facts, braced, room)
    else:
        yield inserted(rewrite, room, statements)
        yield rewrite


def _lines(marks: Sequence[str]) -> list[str]:
    """A long row of marks shares lines."""
    step = _MARKS_IN_LINE if len(marks) > 2 else 1
    return [" ".join(f"{mark};" for mark in marks[at : at + step]) for at in range(0, len(marks), step)]


def _first_node(facts: Facts, rewrite: Rewrite) -> Node:
    """Statements may have been widened over conditionals and pragmas, which belong to no statement."""
    start = rewrite.span.start
    syntax = facts.program.syntax(rewrite.source, start)
    if rewrite.extent is Extent.STATEMENTS and not rewrite.is_insertion:
        start = syntax.after(start)
    return node_at(facts.program.syntax(rewrite.source, start), start)


def _room_for_statements(
    facts: Facts, changed: SpanIndex[Rewrite], rewrite: Rewrite, here: Node
) -> Node | None:
    """The statement that the marks precede, or share braces with."""
    if not (statement := here.statement) or rewrite.extent is Extent.STATEMENTS:
        return statement
    is_alone = all(each.span == rewrite.span for each in changed.touching(rewrite.source, statement.span))
    if is_alone and rewrite.is_expression and sharing_braces(rewrite, statement, ()):
        return statement
    around = (each for each in (statement, *statement.ancestors()) if each.is_statement)
    room = next((each for each in around if each.form is not Form.CASE and can_be_several(facts, each)), None)
    if not rewrite.is_expression or (room is statement and statement.form in SIMPLE_STATEMENTS):
        return room
    # From further up, no mark reaches a variable that is declared on the way.
    named = filter(None, map(local_of, node_spanning(here.syntax, rewrite.span).walk()))
    return room if room and not any(map(room.holds, named)) else None

"""Leaves out the arms of an `if`, or the loop, that a constant condition keeps from running."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from guardfix.cpp.nodes import Arm, Form, Node
from guardfix.cpp.syntax import Span
from guardfix.emit.plain.dropping import Change, Dropping
from guardfix.facts.code import line_count, starts_line
from guardfix.facts.services import Facts
from guardfix.facts.statements import Hold, can_be_several, governors
from guardfix.facts.switches import arm_after, is_needed_later
from guardfix.remedies.remedy import Extent

_LONGEST_REPEATED = 6  # Lines of a branch that a fallback may repeat.


def without_dead_branches(
    facts: Facts, dropping: Dropping, control: Node, tests: Mapping[Node, bool]
) -> list[Change]:
    arms, kept = control.arms, []
    for arm in arms:
        if (truth := tests.get(arm.test) if arm.test else None) is not False:
            kept.append(arm)
        if truth:
            break
    is_loop = control.form is Form.WHILE
    if not tests or (is_loop and kept) or not _can_change(facts, dropping, control):
        return []
    is_certain = bool(kept) and (not kept[-1].test or kept[-1].test in tests)
    unreached = _unreached(facts, control, kept) if is_certain else []
    lost = [part for arm in arms if arm not in kept for part in arm if part and part not in tests]
    if unreached is None or not all(map(dropping.allows, [*lost, *unreached])):
        return []
    if not kept:
        return [Change(control.span, "", Extent.STATEMENTS)]
    end = (unreached or [control])[-1].end
    text = _unwrapped(facts, dropping, kept[0].body) if is_certain and len(kept) == 1 else None
    if text is not None:
        return [Change(Span(control.start, end), text, Extent.STATEMENTS)]
    if any(arm.body.form is Form.DECLARATION for arm in kept):
        return []
    spans = _cuts(control, kept, is_certain, end)
    return [Change(span) for span in spans if span.start < span.end]


def _can_change(facts: Facts, dropping: Dropping, control: Node) -> bool:
    """Where releases differ in what goes, each would get a copy of the branches that it keeps."""
    if control.parts("init") or any(each.form is Form.DECLARATION for each in control.parts("test")):
        return False
    is_short = line_count(control.source, control.span) <= _LONGEST_REPEATED * len(control.arms)
    is_free = all(each.hold is not Hold.PRAGMA for each in governors(facts, control))
    is_whole = control.syntax.precedes(control.end, (";", "}"))  # Not `#define WHEN_NEW if (...)`.
    return (dropping.is_uniform or is_short) and is_free and is_whole and dropping.is_in_one_branch(control)


def _unreached(facts: Facts, control: Node, kept: Sequence[Arm]) -> list[Node] | None:
    """The statements after arms that all leave, of which nvcc would warn. None if they cannot go."""
    if control.role == "body" or any(facts.handling.ways_out([arm.body]) is None for arm in kept):
        return []
    if not (rest := arm_after(facts, control)):
        return []
    jumps = all(arm.body.statements and arm.body.statements[-1].form is Form.JUMP for arm in kept)
    is_plain = not control.source.directives_in(control.end, rest[-1].end) and not is_needed_later(rest)
    return rest if jumps and is_plain and can_be_several(facts, control) else None


def _unwrapped(facts: Facts, dropping: Dropping, body: Node) -> str | None:
    """A short branch without its braces."""
    statements = body.statements
    is_simple = all(
        each.form in (Form.EXPRESSION, Form.JUMP) and "\n" not in each.written for each in statements
    )
    is_plain = not dropping.rewriting.inside(body) and not body.source.directives_in(*body.span)
    # A macro that is a whole statement may declare a variable, which the braces kept to itself.
    macros = (it for each in statements for part in each.children for it in facts.symbols.macros_at(part))
    declares = any(each.form is Form.DECLARATION for macro in macros for each in macro.root.children)
    fits = is_simple and is_plain and not declares and len(statements) < _LONGEST_REPEATED
    return "\n".join(each.written for each in statements) if fits else None


def _cuts(control: Node, kept: Sequence[Arm], is_certain: bool, end: int) -> Iterator[Span]:
    """The last arm loses its test too, if that always holds."""
    arms, syntax = control.arms, control.syntax
    starts = {arms[0]: control.start}  # Of each arm, after its `else`.
    for before, arm in pairwise(arms):
        starts[arm] = syntax.after(syntax.word_after(before.body.end).end)
    if is_certain:
        starts[kept[-1]] = kept[-1].body.start
    yield Span(control.start, starts[kept[0]])
    for before, arm in pairwise(kept):
        previous = arms[arms.index(arm) - 1].body
        yield _between(before.body, previous)
        yield Span(syntax.after(syntax.word_after(previous.end).end), starts[arm])
    yield _between(kept[-1].body, arms[-1].body)
    yield Span(syntax.after(control.end), end)


def _between(kept: Node, last_lost: Node) -> Span:
    """From one closing brace up to the other, the lines of `} else if (...) {` go whole."""
    syntax = kept.syntax
    are_blocks = all(it.form is Form.BLOCK and starts_line(it.source, it.end - 1) for it in (kept, last_lost))
    if are_blocks and syntax.after(kept.end) < kept.source.line_end(kept.end - 1):
        return Span(kept.end - 1, syntax.before(last_lost.end - 1))
    return Span(syntax.after(kept.end), last_lost.end)

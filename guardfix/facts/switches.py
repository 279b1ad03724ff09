"""The arms of a switch, whose labels may be written by macros."""

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.scopes import names_of
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of

_INVOKING = (Form.MACRO, Form.EXPRESSION)


def is_label(facts: Facts, statement: Node) -> bool:
    """Or an invocation of a macro that starts with one."""
    if statement.form in _INVOKING and statement.children:
        bodies = facts.symbols.macros_at(statement.children[0])
        return any(first.form is Form.CASE for body in bodies for first in body.root.children[:1])
    return statement.form is Form.CASE


def writes_case(facts: Facts, statement: Node, value: Node) -> bool:
    """A macro such as `CASE(value)`, which makes a label of the value, and perhaps a whole arm."""
    call = argument_of(value)
    bodies = facts.symbols.macros_at(call) if call and call.parent is statement else []
    firsts = [(body, body.root.children[:1]) for body in bodies]
    return bool(bodies) and all(
        first and first[0].is_a(Form.CASE, "case") and first[0].children[0].bare in body.names_for(value)
        for body, first in firsts
    )


def arm_after(facts: Facts, label: Node) -> list[Node]:
    """The statements up to the next label."""
    arm = [label]
    while (following := arm[-1].next) and not is_label(facts, following):
        arm.append(following)
    return arm[1:]


def arm_around(facts: Facts, statement: Node) -> list[Node]:
    first = statement
    while first.previous and not is_label(facts, first.previous):
        first = first.previous
    return [first, *arm_after(facts, first)]


def is_fallen_into(facts: Facts, label: Node) -> bool:
    """In doubt it is."""
    before = label.previous
    if before and before.form is Form.EMPTY and not before.op:
        return is_fallen_into(facts, before)
    bodies = (
        facts.symbols.macros_at(before.children[0])
        if before and before.form in _INVOKING and before.children
        else []
    )
    if before and any(not body.root.children for body in bodies):  # As for a type that an option turns off.
        arms = (body.root.children for body in bodies if body.root.children)
        return is_fallen_into(facts, before) or any(facts.handling.ways_out(arm) is None for arm in arms)
    return before is not None and facts.handling.ways_out([before]) is None


def is_needed_later(arm: list[Node]) -> bool:
    """Whether later code names a variable or a label that these statements declare."""
    declared = (its for each in arm if isinstance(each, Declaration) for its in each.declarators)
    is_named = any(name.start >= arm[-1].end for local in declared for name in names_of(local))
    return is_named or any(each.form is Form.LABEL for each in arm)

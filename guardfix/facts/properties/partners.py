"""A member or a global that always holds the number of the device which a struct beside it describes."""

from collections.abc import Iterator

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.code import is_always_passed
from guardfix.facts.properties.steady import (
    comes_before,
    is_direct,
    is_local,
    is_same,
    is_same_variable,
    is_steady,
    is_unconditional,
    may_run,
    parts_of,
    steps,
    variable_of,
    writes,
)
from guardfix.facts.properties.stores import Store, owner_of
from guardfix.facts.services import Facts

_ACCESS = frozenset(("public", "protected", "private"))
_STORAGE = frozenset(("static", "thread_local"))


def partner_of(facts: Facts, struct: Declarator, stores: list[Store], read: Node) -> str | None:
    """As the place that reads the struct can write it."""
    if is_local(struct) or not all(each.device and each.slot and not each.slot.subscript for each in stores):
        return None
    numbers = (each for each in _beside(facts, struct, stores[0]) if _is_visible(struct, each, read))
    number = next((each for each in numbers if _go_together(facts, each, stores, read)), None)
    name = read.children[-1] if read.form is Form.MEMBER else read
    return read.written[: name.at - read.start] + number.word if number else None


def _beside(facts: Facts, struct: Declarator, store: Store) -> Iterator[Declarator]:
    """The variables of the struct's own class or namespace that the function with the query names."""
    function = store.at.around(Form.FUNCTION) or store.at
    initialised = (it.callee.op for it in function.parts("initialiser") if it.callee)
    own = struct.declaration
    members = facts.types.names.in_class(own.outer) if own.in_class and own.outer else {}
    named = (variable_of(facts, each) for each in function.walk() if each.form is Form.NAME)
    for each in dict.fromkeys((*(it for word in initialised for it in members.get(word, ())), *named)):
        if isinstance(each, Declarator) and not is_local(each) and not each.marks:
            its = each.declaration
            is_alike = not own.in_class or its.specifiers & _STORAGE == own.specifiers & _STORAGE
            if its.scope == own.scope and is_alike and "thread_local" not in its.specifiers ^ own.specifiers:
                yield each


def _is_visible(struct: Declarator, number: Declarator, read: Node) -> bool:
    if number.source is not struct.source or not is_always_passed(struct.source, number.at, struct.at):
        return False
    if read.form is not Form.MEMBER and local_named(number.word, read, read.start):
        return False
    function = read.around(Form.FUNCTION)
    scope = function.scope if isinstance(function, Declaration) else None
    if not struct.declaration.in_class:
        return scope == struct.declaration.scope and (
            read.source is not number.source or number.at < read.start
        )
    apart = struct.source.code[min(struct.at, number.at) : max(struct.at, number.at)]
    is_inside = scope is not None and scope[-1:] == struct.declaration.scope[-1:]
    return is_inside or (read.form is Form.MEMBER and _ACCESS.isdisjoint(tokens_in(apart)))


def _go_together(facts: Facts, number: Declarator, stores: list[Store], read: Node) -> bool:
    """Each query is for the number, and a query goes with each change of the number."""
    changes = writes(facts, number)
    return all(_is_for(facts, number, store, changes, read) for store in stores) and all(
        _is_first_value(facts, change, stores)
        or any(_are_paired(facts, number, change, store, read) for store in stores)
        for change in changes
    )


def _is_for(facts: Facts, number: Declarator, store: Store, changes: list[Node], read: Node) -> bool:
    if _names(facts, store, number) or any(_are_paired(facts, number, it, store, read) for it in changes):
        return True
    function = store.at.around(Form.FUNCTION) or store.at
    if not store.device or not store.slot or store.slot.owner or any(map(function.holds, changes)):
        return False
    calls = (it for it in function.parts("initialiser") if it.callee and it.callee.op == number.word)
    return any(
        len(call.arguments) == 1
        and is_same(call.arguments[0], store.device)
        and is_steady(facts, call.arguments[0], call, store.at)
        and not any(may_run(facts, step, changes) for step in steps(facts, call, store.at) if changes)
        for call in calls
    )


def _names(facts: Facts, store: Store, number: Declarator) -> bool:
    """Whether the query takes the number of the very object whose struct it fills."""
    if not store.device or not store.slot:
        return False
    is_number = is_same_variable(number, variable_of(facts, store.device))
    return is_number and is_same(owner_of(store.device), store.slot.owner)


def _is_first_value(facts: Facts, change: Node, stores: list[Store]) -> bool:
    """A constructor sets the number before any query has run."""
    function, queries = change.around(Form.FUNCTION), [each.at for each in stores]
    if not isinstance(function, Declaration) or not function.is_structor or owner_of(change):
        return False
    variable = variable_of(facts, change)
    is_own = variable and variable.declaration.in_class and "static" not in variable.declaration.specifiers
    earlier = (
        it for it in parts_of(facts, change) if it.start < change.start and not _sets_member(it, function)
    )
    return (
        bool(is_own and variable and variable.declaration.scope[-1:] == function.scope[-1:])
        and is_direct(change)
        and not any(map(function.holds, queries))
        and not any(may_run(facts, each, queries) for each in earlier)
    )


def _sets_member(step: Node, constructor: Declaration) -> bool:
    return step.role == "initialiser" and step.callee is not None and step.callee.word != constructor.name


def _are_paired(facts: Facts, number: Declarator, change: Node, store: Store, read: Node) -> bool:
    """Neither runs without the other, and the struct is not read between them."""
    assignment, device, owner = change.parent or change, store.device, owner_of(change)
    if not is_direct(change) or not device or not store.slot or not is_same(owner, store.slot.owner):
        return False
    first, last = sorted((assignment, store.at), key=lambda each: each.start)
    blocks = {each.statement and each.statement.parent for each in (first, last)}
    if len(blocks) > 1 or not comes_before(facts, first, last) or not is_unconditional(last):
        return False
    if (last.statement and last.statement.role == "body") or not is_always_passed(
        last.source, last.start, first.start
    ):
        return False
    if first.holds(read) or (first.syntax is read.syntax and first.start < read.start < last.end):
        return False
    if any(it.form is Form.JUMP or may_run(facts, it, [read]) for it in steps(facts, first, last)):
        return False
    if owner and not (local_of(owner) and (change.op == "." or is_steady(facts, owner, first, last))):
        return False
    if _names(facts, store, number):
        return first is assignment
    is_given = assignment.is_a(Form.ASSIGN, "=") and is_same(assignment.children[1], device)
    return is_given and is_steady(facts, device if first is store.at else assignment.children[1], first, last)

"""The part of a function, lambda or macro that has to go with a name."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from guardfix.cpp.nodes import LOOPS, Declaration, Form, Node
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.facts.code import code_before, span_of
from guardfix.facts.conditions import condition_of
from guardfix.facts.failures import reports_error
from guardfix.facts.indexes import is_named
from guardfix.facts.services import Facts
from guardfix.facts.switches import arm_after, arm_around, is_fallen_into, is_label
from guardfix.facts.symbols import labels_in
from guardfix.model.errors import NoFix


class Region(NamedTuple):
    statements: list[Node]
    is_whole: bool  # Every call of the function that gets this far runs it.
    test: Node | None  # The condition of the `if` arm that it is, or the only label that leads to it.

    @property
    def span(self) -> Span:
        return span_of(self.statements)

    @property
    def is_passed_through(self) -> bool:
        """Whether it is one arm among other code, with no label and no `return` in it."""
        inner = (
            each
            for statement in self.statements
            for each in statement.walk(Form.EXPRESSION, Form.DECLARATION)
        )
        return (
            self.test is not None
            and self.test.form is not Form.CASE
            and not any(each.form is Form.LABEL or each.op == "return" for each in inner)
        )


def statements_to(node: Node, body: Node) -> list[Node]:
    """Those of a body that hold a node, outermost first. Lambdas and macros' arguments are not entered."""
    chain = [each for each in reversed([node, *node.ancestors()]) if body.holds(each) and each is not body]
    own = next((index for index, each in enumerate(chain) if not each.is_statement), len(chain))
    return chain[:own]


def is_arm(statement: Node) -> bool:
    """Whether it stands directly in an arm of an `if` or a switch."""
    body = statement if statement.role == "body" and statement.form is not Form.BLOCK else statement.parent
    return bool(body and body.role == "body" and body.parent and body.parent.form in (Form.IF, Form.SWITCH))


def is_in_switch(statement: Node) -> bool:
    return bool(statement.parent and statement.parent.parent and statement.parent.parent.form is Form.SWITCH)


def siblings_of(facts: Facts, statement: Node) -> list[Node]:
    """In a switch, those between the labels around it."""
    if statement.role == "body" or not statement.parent:
        return [statement]
    if not is_in_switch(statement):
        return statement.parent.children
    if is_label(facts, statement):
        raise NoFix("a case label depends on it")
    return arm_around(facts, statement)


def regions_around(facts: Facts, node: Node, function: Declaration) -> Iterator[Region]:
    """The innermost arm or #if branch that holds it, and then, in a function with labels, the body."""
    assert function.body
    source, chain = (
        node.source,
        [
            each
            for each in statements_to(node, function.body)
            if each.role != "body" or each.form is not Form.BLOCK
        ],
    )
    if not chain:
        raise NoFix(f"the code around line {source.line_of(node.start)} could not be worked out")
    branch = source.branch_at(node.start)
    guarded = (
        next((each for each in chain if branch.holds(each.start)), None)
        if branch.start > function.start
        else None
    )
    arms = [each for each in chain if each is guarded or is_arm(each)]
    has_labels = bool(labels_in(facts.symbols, function.body))
    for statement in dict.fromkeys([*arms[-1:], *chain[:1] * (has_labels or not arms)]):
        statements = [
            each
            for each in siblings_of(facts, statement)
            if statement is not guarded or branch.holds(each.start)
        ]
        is_whole = statement is chain[0] and statement is not guarded
        yield Region(_from_last_exit(facts, function, statements, node), is_whole, _way_in(facts, statement))


def _way_in(facts: Facts, statement: Node) -> Node | None:
    label = arm_around(facts, statement)[0].previous if is_in_switch(statement) else None
    return label if label and not is_fallen_into(facts, label) else condition_of(statement)


def _from_last_exit(facts: Facts, function: Declaration, statements: list[Node], node: Node) -> list[Node]:
    """Early exits before the use keep working, unless the failure would then leak what is held."""
    exits = []
    for index, statement in enumerate(takewhile(lambda each: each.end <= node.start, statements)):
        ways = {each.op for each in statement.walk(Form.LAMBDA) if each.form in (Form.JUMP, Form.UNARY)}
        if "goto" in ways:
            break
        if not ways.isdisjoint(("return", "throw")) or ("continue" in ways and statement.form not in LOOPS):
            exits.append(index + 1)
    safe = (at for at in reversed(exits) if not facts.holding.skipped_release(function, statements[at]))
    return statements[next(safe, 0) :]


def optional_arm(facts: Facts, node: Node) -> tuple[Region, Node] | None:
    """The branch around it of a macro's body or a lambda, with that body or lambda."""
    statement = next((each for each in node.ancestors() if each.is_statement and is_arm(each)), None)
    if not statement:
        return None
    owner = next(
        each
        for each in statement.ancestors()
        if each.form in (Form.LAMBDA, Form.FUNCTION)
        or not each.parent
        or (each.form is Form.BLOCK and not each.role and not each.is_statement)
    )
    if owner.form is Form.FUNCTION:
        return None
    statements = siblings_of(facts, statement)
    statements = statements[:-1] if len(statements) > 1 and statements[-1].op == "break" else statements
    return Region(statements, False, _way_in(facts, statement)), owner


def case_with_failing_default(facts: Facts, node: Node) -> Span | None:
    """The `case` around it, if without that the switch would take a default that reports an error."""
    statement = next((each for each in node.ancestors() if each.is_statement and is_arm(each)), None)
    if not statement or not is_in_switch(statement) or statement.form is Form.CASE:
        return None
    arm = (
        [statement, *arm_after(facts, statement)]
        if is_label(facts, statement)
        else arm_around(facts, statement)
    )
    first = arm[0]
    while first.previous and first.previous.form is Form.CASE:
        first = first.previous
    span = Span(first.start, arm[-1].end)
    return span if not is_fallen_into(facts, first) and _default_fails(facts, statement, span) else None


def case_macro_body(facts: Facts, node: Node) -> Span | None:
    """That of a macro which is one `case`, if every switch with it has a default that reports an error."""
    body = [node, *node.ancestors()][-1]
    labels = [each for each in body.children if each.form is Form.CASE] if node.syntax.is_macro else []
    if labels != body.children[:1] or not labels or not facts.handling.ways_out(body.children[1:]):
        return None
    statements = [each.statement for each in facts.symbols.expansions(node)]
    can_go = all(
        each and not is_fallen_into(facts, each) and _default_fails(facts, each, each.span)
        for each in statements
    )
    return span_of(body.children) if can_go else None


def _default_fails(facts: Facts, statement: Node, outside: Span) -> bool:
    labels = (
        (each for each in statement.parent.children if each.is_a(Form.CASE, "default"))
        if statement.parent
        else ()
    )
    default = next(iter(labels), None)
    return bool(
        default and not outside.covers(default.span) and reports_error(facts, arm_after(facts, default))
    )


def returned_arm(node: Node) -> Node | None:
    """The operand around it in `return a ? x : b ? y : z;`, if it is one of the values."""
    arm = next(
        (each for each in (node, *node.ancestors()) if each.parent and each.parent.form is Form.CHOICE), None
    )
    holder = next((each for each in arm.ancestors() if each.form is not Form.CHOICE), None) if arm else None
    is_returned = holder and holder.is_a(Form.JUMP, "return") and not holder.around(Form.LAMBDA)
    return arm if arm and arm.position and is_returned else None


def widened(source: Source, span: Span) -> Span:
    """Over every conditional group that it would otherwise cut in two."""
    start, end = span
    for branch in set(source.branch_at(start).chain()) ^ set(source.branch_at(end - 1).chain()):
        group_start, group_end = source.group_span(branch)
        start, end = min(start, group_start), max(end, code_before(source, group_end))
    for directive in source.directives_in(start, end):
        macro = source.defines.get(directive)
        if directive.kind == "include" or (
            macro and is_named(source, macro.name, Span(end, len(source.code)))
        ):
            line = source.line_of(directive.start)
            raise NoFix(f"the code that needs it holds an #{directive.kind} on line {line}")
    return Span(start, end)

"""The project's checking macros and functions, through which code can be made to fail."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form, Node
from guardfix.facts.flow.state import Exit
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.statuses import failing_status
from guardfix.facts.use import Use


class Check(NamedTuple):
    call: Node  # `CHECK(argument, ...)`, as a statement.
    status: (
        str | None
    )  # One that makes it fail. None if it takes a claim and a message, or only throws a message.
    exits: list[Exit]

    @property
    def name(self) -> str:
        return self.call.children[0].word

    def leaves_by(self, *ways: str) -> bool:
        return any(each.how in ways for each in self.exits)


def checks_in(facts: Facts, statements: Sequence[Node], use: Use) -> Iterator[Check]:
    """Those that are proved to leave, one of each name: of statuses, then of claims, then of messages."""
    yield from status_checks_in(facts, statements, use)
    calls = list(_wrapping_calls(facts, statements))
    worded = (call for call in calls if call.arguments[1:2] and call.arguments[1].is_a(Form.LITERAL, '"'))
    yield from _leaving(facts, ((call, None) for call in worded if _is_claim(call.arguments[0])))
    for call in (call for call in calls if len(call.arguments) == 1 and call.arguments[0].op == '"'):
        exits = facts.handling.ways_out([call.parent or call])
        if exits and all(each.at.is_a(Form.UNARY, "throw") for each in exits):
            yield Check(call, None, exits)


def status_checks_in(facts: Facts, statements: Sequence[Node], use: Use) -> Iterator[Check]:
    calls = _wrapping_calls(facts, statements)
    return _leaving(facts, ((call, status) for call in calls if (status := _status_for(facts, call, use))))


def _leaving(facts: Facts, calls: Iterable[tuple[Node, str | None]]) -> Iterator[Check]:
    tried: set[str] = set()
    for call, status in calls:
        if (name := call.children[0].op) not in tried and call.parent:
            tried.add(name)
            if exits := facts.handling.ways_out([call.parent], call.arguments[0], status or "false"):
                yield Check(call, status, exits)


def _wrapping_calls(facts: Facts, statements: Sequence[Node]) -> Iterator[Node]:
    return (call for statement in statements for call in _calls_in(facts, statement))


@remembered
def _calls_in(_: Facts, code: Node) -> list[Node]:
    """The statements that pass something to a function or macro of the project's: the first of each kind."""
    parts = code.walk(Form.EXPRESSION, Form.MACRO, Form.LAMBDA)
    firsts = (each.children[0] for each in parts if each.form in (Form.EXPRESSION, Form.MACRO))
    calls = (each for each in firsts if each.form is Form.CALL and each.arguments)
    kinds: dict[object, Node] = {}
    for call in (each for each in calls if not lookup(each.children[0].word)):
        first, *rest = call.arguments
        inner = first.children[0].word if first.form is Form.CALL else first.op == '"'
        kind = call.children[0].op, inner, _is_claim(first), *(each.op == '"' for each in rest[:1])
        kinds.setdefault(kind, call)
    return list(kinds.values())


def _status_for(facts: Facts, check: Node, use: Use) -> str | None:
    """Not for a macro that makes another name of the call, since it can take nothing else."""
    inner = check.arguments[0]
    entry = lookup(inner.children[0].word) if inner.form is Form.CALL else None
    if not entry or facts.expansions.unevaluated(check.source, check.syntax, inner.children[0].word_span):
        return None
    return failing_status(entry, use)


def _is_claim(argument: Node) -> bool:
    return argument.text == "false" or argument.bare.op in ("==", "!=", "<", ">", "<=", ">=", "!", "&&", "||")

"""Leaves an entry out of a list that is searched or walked."""

from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.syntax import Span
from guardfix.facts.answers import every, require
from guardfix.facts.code import fails_wherever, with_mark_after
from guardfix.facts.lists import entry_around, ignores_positions, list_macro_ignores_positions
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import CONSTANTS, Stage, remedy
from guardfix.remedies.remedy import Remedy


@remedy(Stage.LEFT_OUT)
def drop_entry(context: UseContext) -> Iterator[Remedy]:
    entry = entry_around(context.node)
    if not entry or not entry.parent or _all_fail(context.facts, entry.parent, ever(context.use.failing)):
        return
    if context.symbols.macros_at(entry) or context.is_pure(entry):
        require(context.never_produced())
        require(ignores_positions(context.facts, entry, context.node))
        yield _without(context, with_mark_after(context.syntax, entry.span, ","))


@remembered
def _all_fail(_: Facts, entries: Node, builds: int) -> bool:
    return all(fails_wherever(builds, each.text) for each in entries.children)


@remedy(Stage.LEFT_OUT, kinds=CONSTANTS)
def drop_macro_entry(context: UseContext) -> Iterator[Remedy]:
    """An entry of a macro that is nothing but a list: `#define ERRORS(X) X(a) X(b)`."""
    call, statement = context.outer_call, context.statement
    if not context.macro or not call or not statement or not (body := statement.parent) or body.parent:
        return
    if len(body.children) > 1 and _only_invokes(context.facts, body, call.children[0].op):
        require(context.never_produced())
        require(
            every(
                list_macro_ignores_positions(context.facts, call, each)
                for each in context.symbols.expansions(call)
            )
        )
        yield _without(context, statement.span)


@remembered
def _only_invokes(_: Facts, body: Node, macro: str) -> bool:
    return all(_invokes(each, macro) for each in body.children)


def _invokes(statement: Node, macro: str) -> bool:
    calls = statement.children if statement.form in (Form.MACRO, Form.EXPRESSION) else []
    return any(call.form is Form.CALL and call.children[0].op == macro for call in calls)


@remedy(Stage.LEFT_OUT, kinds=(*CONSTANTS, Kind.FIELD))
def drop_chain_link(context: UseContext) -> Iterator[Remedy]:
    """`.value("name", VALUE)` or `.field("name", &Struct::field)`, in a chain that registers a type."""
    call = context.outer_call
    if not call or len(call.arguments) != 2 or context.access or not call.parent:
        return
    method, (name, value) = call.children[0], call.arguments
    is_link = (
        method.is_a(Form.MEMBER, ".")
        and method.children[0].form is Form.CALL
        and call.parent.op in (".", ";")
    )
    if is_link and name.is_a(Form.LITERAL, '"') and value.end == context.node.end:
        yield _without(context, Span(method.at, call.end))


def _without(context: UseContext, span: Span) -> Remedy:
    use = context.use
    return Remedy(
        (use,),
        Safety.DEGRADED,
        "Leaves the entry out of its list.",
        (context.cut(span),),
        absent=(use.entry.name,),
    )

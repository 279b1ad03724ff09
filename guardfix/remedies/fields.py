"""Drops code that only clears or prints a field which a release does not have."""

from collections.abc import Iterator

from guardfix.catalog.availability import REMOVED
from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form
from guardfix.facts.answers import require
from guardfix.facts.code import with_mark_after
from guardfix.facts.effects import is_zero, only_shows
from guardfix.facts.values import only_read
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy


@remedy(Stage.OWN_PATH, rules=[REMOVED], kinds=[Kind.FIELD])
def explain_write(context: UseContext) -> Iterator[Remedy]:
    """The first refusal is the one that is shown."""
    parent = context.node.parent
    is_cleared = parent and parent.is_a(Form.ASSIGN, "=") and is_zero(parent.children[1])
    is_property = context.use.entry.name.startswith("cudaDeviceProp.")
    if is_property and not is_cleared and not only_read(context.symbols, context.node):
        raise NoFix("the code writes the field, which no query can stand for: keep the value in a variable")
    return iter(())


@remedy(Stage.LEFT_OUT, kinds=[Kind.FIELD])
def drop_clearing(context: UseContext) -> Iterator[Remedy]:
    """`s.field = 0;` or `.field = 0,`: zero is what a release without the field does."""
    access, assignment = context.node, context.node.parent
    if (
        not assignment
        or not assignment.is_a(Form.ASSIGN, "=")
        or access.position
        or not (holder := assignment.parent)
    ):
        return
    if (
        is_zero(assignment.children[1])
        and context.is_pure(access)
        and (holder.form is Form.LIST or holder.op == ";")
    ):
        require(context.never_produced())
        is_entry = holder.form is Form.LIST
        rewrite = (
            context.cut(with_mark_after(context.syntax, assignment.span, ","))
            if is_entry
            else context.cut_statement(holder)
        )
        reason = "Drops the line that only clears the field."
        yield Remedy((context.use,), Safety.EXACT, reason, (rewrite,), absent=(context.use.entry.name,))


@remedy(Stage.LEFT_OUT, kinds=[Kind.FIELD])
def drop_printing(context: UseContext) -> Iterator[Remedy]:
    if (statement := context.statement) and not context.macro and only_shows(statement):
        reason = "Leaves out the line that prints it."
        yield Remedy((context.use,), Safety.DEGRADED, reason, (context.cut_statement(statement),))

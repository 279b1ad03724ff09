"""Drops the `case` of a value that a release cannot produce."""

from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.syntax import Span
from guardfix.facts.answers import no, require
from guardfix.facts.code import fails_wherever
from guardfix.facts.switches import arm_after, is_fallen_into, is_needed_later, writes_case
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.describe import site_of
from guardfix.remedies.registry import CONSTANTS, Stage, remedy
from guardfix.remedies.remedy import Remedy


@remedy(Stage.LEFT_OUT, kinds=CONSTANTS)
def drop_label(context: UseContext) -> Iterator[Remedy]:
    label = context.statement
    is_plain = label and label.form is Form.CASE and label.children[0].bare is context.node
    if label and (is_plain or writes_case(context.facts, label, context.node)):
        require(context.never_produced())
        span = _going_with(context, label) if is_plain else _going_with_macro(context, label)
        reason = "Drops the label of a value that the release cannot produce."
        yield Remedy(
            (context.use,), Safety.EXACT, reason, (context.cut(span),), absent=(context.use.entry.name,)
        )


def _is_entered(context: UseContext, label: Node) -> bool:
    """Whether an earlier label leads here on the releases that lack this one."""
    while (
        label.previous
        and label.previous.form is Form.CASE
        and fails_wherever(ever(context.use.failing), label.previous.text)
    ):
        label = label.previous
    return is_fallen_into(context.facts, label)


def _going_with(context: UseContext, label: Node) -> Span:
    """The label, with its statements if nothing else leads to them."""
    arm, before = arm_after(context.facts, label), label.previous
    if not arm:
        return label.span
    if not _is_entered(context, label):
        is_shared = is_needed_later(arm) or context.source.directives_in(label.start, arm[-1].end)
        is_whole = context.source.branch_at(label.start) is context.source.branch_at(arm[-1].start)
        return (
            Span(label.start, arm[-1].end)
            if not is_shared or (is_whole and not is_needed_later(arm))
            else label.span
        )
    # Such a mark must be followed by a label, so it goes with it.
    is_mark = before and (
        before.is_a(Form.EMPTY, "fallthrough")
        or ("FALLTHROUGH" in before.text and before.form is Form.EXPRESSION)
    )
    return Span(before.start, label.end) if before and is_mark else label.span


def _going_with_macro(context: UseContext, invocation: Node) -> Span:
    has_statements = any(
        len(body.root.children) > 1 for body in context.symbols.macros_at(invocation.children[0])
    )
    if has_statements and _is_entered(context, invocation):
        require(no("another label leads to the statements of its macro", invocation))
    return invocation.span


@remedy(Stage.LEFT_OUT, kinds=[Kind.ENUMERATOR])
def label_by_number(context: UseContext) -> Iterator[Remedy]:
    """For a value that the code makes itself. A switch over its enumeration would warn of the number."""
    label, name = context.statement, context.use.entry.name
    if not label or label.form is not Form.CASE or label.children[0].bare is not context.node:
        return
    switch = label.around(Form.SWITCH)
    if not switch or not (test := switch.part("test")) or not context.outlook.is_produced(name):
        return
    is_beside = context.source.branch_at(test.start) is context.source.branch_at(test.end - 1)
    for rendering in context.outlook.library.renderings(site_of(context)):
        if "made-by-the-code" in rendering.needs and rendering.replacement and is_beside:
            is_tight = test.form in (Form.NAME, Form.MEMBER, Form.CALL, Form.GROUP)
            number = snippet("cast", type="int", value=test.written if is_tight else f"({test.written})")
            rewrites = (
                context.rewrite(test.span, number),
                context.rewrite(context.span, rendering.replacement),
            )
            yield Remedy((context.use,), rendering.safety, rendering.reason, rewrites)

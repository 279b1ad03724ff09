"""Makes a call fail with its library's "not supported" status: in its place, or as a function of its name."""

from collections.abc import Iterator

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.answers import require
from guardfix.facts.evaluation import is_condition, only_reads, statement_opened_by
from guardfix.facts.statuses import failing_status
from guardfix.fallbacks.sites import Rendering
from guardfix.fallbacks.snippets import boolean
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.context import UseContext
from guardfix.remedies.needs import status_is_handled
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy, switching_off
from guardfix.remedies.stubs import failing_stub, fails_with
from guardfix.remedies.templated import from_renderings, remedy_of, renderings_for


@remedy(Stage.FAILING_CALL)
def report_not_supported(context: UseContext) -> Iterator[Remedy]:
    if call := context.status_call:
        require(status_is_handled(context))
    try:
        in_place = _in_place(context, call) if call else None
    except NoFix:
        yield from failing_stub(context, with_types=False)
        raise
    if (
        not call
        or not in_place
        or _reads_oddly(context)
        or _needs_comma(call, in_place)
        or context.outlook.wants_definition(in_place)
    ):
        yield from failing_stub(context, with_types=False)
    if in_place:
        yield in_place


def _in_place(context: UseContext, call: UseContext) -> Remedy:
    """The failing status, on the releases where none of the use's templates stands."""
    use = context.use
    text = status = failing_status(call.use.entry, use) or ""
    choice = call.node.grouped.parent
    if choice and choice.form is Form.CHOICE and call.node.grouped.position and _is_truth_value(choice):
        raise NoFix("a choice between constants would draw a warning as a condition")
    if _is_truth_value(call.node):
        text = boolean(True, call.language)
    failing = Rendering(switching_off(use), fails_with(status), text)
    better = (
        [each for each in renderings_for(context) if each.safety < Safety.UNSUPPORTED]
        if call is context
        else []
    )
    found = next(from_renderings(call, [*better, failing], as_shim=False), None) if better else None
    if not found or found.safety < failing.safety:
        found = remedy_of(call, {failing: use.gap})
    return found.credited_to(use)


def _needs_comma(call: UseContext, in_place: Remedy) -> bool:
    """Whether an argument still has to be evaluated, and cannot be in a statement of its own."""
    has_effects = any(each.text.startswith("(") for each in in_place.rewrites)
    is_idle = not call.macro and all(only_reads(call.symbols, each) for each in call.arguments or ())
    return has_effects and not is_idle and not statement_opened_by(call.symbols, call.node)


def _reads_oddly(context: UseContext) -> bool:
    """Whether a constant in the call's place would leave a fixed test, or a variable that looks unset."""
    node = context.node
    if context.macro:
        expansions = context.symbols.expansions(node)
        is_body = node.grouped.parent is not None and node.grouped.parent.is_a(Form.EXPRESSION, "")
        is_tested = is_body and any(map(_is_truth_value, expansions))
        return "__VA_ARGS__" in tokens_in(node.text) or is_tested or any(map(_names_unset_local, expansions))
    if node.parent and node.parent.is_a(Form.ASSIGN, "="):  # As in `if ((status = call()) != cudaSuccess)`.
        node = node.parent.grouped
    parent = node.parent or node
    is_operand = parent.is_a(Form.BINARY, "==", "!=") or parent.form is Form.CHOICE
    return _is_truth_value(node) or (
        is_operand
        and any(
            each.role == "test"
            for each in node.ancestors()
            if context.statement and context.statement.holds(each)
        )
    )


def _names_unset_local(invocation: Node) -> bool:
    named = filter(None, map(local_of, invocation.walk()))
    return any(not local.children and local.declaration.is_statement for local in named)


def _is_truth_value(node: Node) -> bool:
    node = node.grouped
    if not (parent := node.parent):
        return False
    if isinstance(parent, Declarator):
        return "bool" in parent.declaration.specifiers
    if parent.is_a(Form.JUMP, "return"):
        return (
            isinstance(function := parent.around(Form.FUNCTION, Form.LAMBDA), Declaration)
            and function.result == "bool"
        )
    return is_condition(node)

"""Whether a guarded branch is there only for one use, so that releases which lack that can skip it."""

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.scopes import names_in
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Branch, Source
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.code import fails_wherever, line_count
from guardfix.facts.effects import effects_in
from guardfix.facts.values import is_toolkit_call
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext

_MOST_LINES_WITHOUT_ELSE = 12


def can_skip_branch(context: UseContext) -> bool:
    source, statement = context.source, context.statement
    branch, body = (
        source.branch_at(context.use.name.start),
        context.function.body if context.function else None,
    )
    group = Span(*source.group_span(branch))
    if (
        not body
        or not statement
        or not body.span.covers(group)
        or not _other_path_works(source, branch, group)
    ):
        return False
    # Deeper in the branch, the use would be on only one of its paths.
    block = statement.parent
    if not block or not branch.holds(statement.start) or branch.holds(block.start):
        return False
    statements = [each for each in block.children if branch.holds(each.start)]
    declared = {its.op for each in statements if isinstance(each, Declaration) for its in each.declarators}
    # A variable that the branch declares may be used under another guard with the old number.
    if any(
        any(names_in(body, name, group.end))
        for name in declared - set(tokens_in(_other_code(source, branch)))
    ):
        return False
    writes = (each for each in statement.walk() if each.is_a(Form.UNARY, "&") or each.form is Form.ASSIGN)
    results = declared | {
        name.op for each in writes for name in each.children[0].walk() if name.form is Form.NAME
    }
    return all(_only_serves(context, each, results) for each in statements if each is not statement)


def _other_path_works(source: Source, branch: Branch, group: Span) -> bool:
    """Whether the author meant the code to work without the branch."""
    is_short = line_count(source, group) <= _MOST_LINES_WITHOUT_ELSE
    if not is_short and not _other_code(source, branch).strip():
        return False
    return not any(each.kind in ("error", "define", "include") for each in source.directives_in(*group))


def _other_code(source: Source, branch: Branch) -> str:
    return "".join(source.code[other.start : other.end] for other in branch.group if other is not branch)


def _only_serves(context: UseContext, statement: Node, results: set[str]) -> bool:
    """Whether a statement is there for the failing one, or fails as well. Any other still has work to do."""
    is_plain_jump = statement.form is Form.JUMP and not any(effects_in([statement]))
    if is_plain_jump or fails_wherever(ever(context.use.failing), statement.text):
        return True
    calls = (each for each in effects_in([statement]) if is_toolkit_call(each))
    has_work = any(
        not each.children[0].word.endswith(("ErrorString", "ErrorName", "LastError")) for each in calls
    )
    return not has_work and not results.isdisjoint(tokens_in(statement.text))

"""What a template is told about the read of a field of cudaDeviceProp."""

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.scopes import names_in
from guardfix.cpp.text import readable
from guardfix.cpp.words import offsets_of
from guardfix.facts.answers import YES, Answer, no
from guardfix.facts.code import starts_line
from guardfix.facts.conventions import is_check
from guardfix.facts.meanings import access_of
from guardfix.facts.memory import remembered
from guardfix.facts.properties.numbers import device_of
from guardfix.facts.properties.steady import comes_before, is_same, is_unconditional, parts_of
from guardfix.facts.properties.stores import is_query
from guardfix.facts.statements import stands_alone
from guardfix.fallbacks.sites import Site
from guardfix.remedies.context import UseContext
from guardfix.remedies.needs import for_all_uses

_MOST_READS = 3  # In one file. Each takes two more lines than the call of a helper does.
_SIMPLE = (Form.EXPRESSION, Form.DECLARATION, Form.JUMP)


def with_device(context: UseContext, site: Site) -> Site:
    if not (number := _number(context)):
        return site
    if for_all_uses(context, "variable", _can_have_variable):
        site = site._replace(variable=context.name.op, check=_check_of_query(context))
    return site._replace(device_index=readable(number))


@remembered
def _number(context: UseContext) -> str | None:
    return device_of(context.facts, context.access) if context.access else None


def _can_have_variable(context: UseContext) -> Answer:
    """Whether a variable of the field's name can take its value before the statement. C89 has no room."""
    access, statement, source = context.access, context.statement, context.source
    uses = (
        use
        for name, its in context.outlook.uses_of.items()
        if name.startswith("cudaDeviceProp.")
        for use in its
    )
    is_possible = (
        access
        and statement
        and context.language != "c"
        and sum(use.source is source for use in uses) <= _MOST_READS
        and _number(context)
        and starts_line(source, statement.start)
        and source.branch_at(statement.start) is source.branch_at(access.start)
        and stands_alone(context.facts, statement)
        and _is_read_first(context, access, statement)
        and _is_free(context, access, statement)
    )
    return YES if is_possible else no("it cannot be read before its statement", context.name)


def _is_read_first(context: UseContext, access: Node, statement: Node) -> bool:
    """Nothing of the statement is done before, and the struct is read in any case."""
    head = statement.children[0] if statement.form is Form.IF else statement
    if not head.holds(access) or statement.form not in (*_SIMPLE, Form.IF):
        return False
    if isinstance(head, Declaration) and not (head.declarators and head.declarators[0].holds(access)):
        return False
    earlier = (
        each for each in parts_of(context.facts, access) if head.holds(each) and not each.holds(access)
    )
    reads = (
        it for it in head.walk() if it.form is Form.MEMBER and is_same(it.children[0], access.children[0])
    )
    return not any(each.start < access.start for each in earlier) and any(map(is_unconditional, reads))


def _is_free(context: UseContext, access: Node, statement: Node) -> bool:
    """The name means nothing else, no other statement declares it, and no jump passes it."""
    word, block, function = context.name.op, statement.parent or statement, context.function
    if not function or context.facts.own.visible(context.source, word):
        return False
    reads = [read for name in names_in(function, word) if (read := access_of(name))]
    labels = (each for each in parts_of(context.facts, access) if each.form in (Form.LABEL, Form.CASE))
    return (
        len(reads) == len(list(offsets_of(context.source, word, function.span)))
        and all(each.statement is statement and is_same(each, access) for each in reads if block.holds(each))
        and not any(
            block.holds(each)
            and each.start > access.start
            and (each.form is Form.LABEL or each.parent is block)
            for each in labels
        )
    )


def _check_of_query(context: UseContext) -> str | None:
    """The CHECK of the last `CHECK(cudaGetDeviceProperties(...));` before it."""
    calls = (each for each in parts_of(context.facts, context.name) if each.end < context.name.start)
    queries = [each for each in calls if each.form is Form.CALL and is_query(context.facts, each)]
    outer = queries[-1].parent if queries else None
    if not outer or not outer.callee or len(outer.arguments) != 1 or not is_check(outer.callee.op):
        return None
    is_whole = outer.parent is outer.statement and outer.children[0] is outer.callee
    return outer.callee.written if is_whole and comes_before(context.facts, outer, context.name) else None

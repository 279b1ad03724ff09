"""Whether an expression has the same value at two places of a function."""

from collections.abc import Collection, Iterator

from guardfix.catalog.buildsets import CUDA
from guardfix.cpp.effects import NOT_RUN, has_effect, is_pure
from guardfix.cpp.nodes import LOOPS, Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import tokens_in
from guardfix.facts import conventions
from guardfix.facts.code import is_always_passed
from guardfix.facts.meanings import access_of
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of
from guardfix.facts.values import is_toolkit_call, only_read
from guardfix.model.reach import ever

_MOST_BODIES = 40  # That one call is followed into.


def variable_of(facts: Facts, node: Node) -> Declarator | None:
    """The one that a name or a member access means. It may be declared `extern` too."""
    name = node.children[-1] if node.form is Form.MEMBER else node
    meanings = facts.types.meanings(name) if name.form is Form.NAME else [name]
    first = meanings[0] if meanings else None
    if not isinstance(first, Declarator) or first.is_function:
        return None
    return first if all(is_same_variable(first, each) for each in meanings) else None


def is_same_variable(one: Declarator, other: object) -> bool:
    if not isinstance(other, Declarator) or is_local(one) or is_local(other):
        return one is other
    return (one.word, one.declaration.scope) == (other.word, other.declaration.scope)


def is_local(variable: Declarator) -> bool:
    return variable.declaration.role != "member" and variable.role != "enumerator"


def is_automatic(variable: Declarator) -> bool:
    """Each call of its function has its own."""
    is_kept = not variable.declaration.specifiers.isdisjoint(("static", "extern", "thread_local"))
    return is_local(variable) and not is_kept and "&" not in variable.marks


@remembered
def mentions(facts: Facts, variable: Declarator) -> list[Node]:
    """The names that may mean it in a CUDA build, each with its object. A macro's body may name a local."""
    names = facts.symbols.names_of(variable)
    if is_local(variable):
        outer = variable.around(Form.FUNCTION)
        return [
            *(name for name in names if ever(facts.program.reach_at(name.source, name.start)) & CUDA),
            *(name for name in (_macro_names(facts, outer) if outer else ()) if name.op == variable.op),
        ]
    meant = (
        name
        for name in names
        if any(each is None or is_same_variable(variable, each) for each in facts.types.meanings(name))
    )
    return [access_of(name) or name for name in meant]


@remembered
def _macro_names(facts: Facts, code: Node) -> list[Node]:
    """Those that the macros which it invokes take from their surroundings."""
    found, pending, seen = [], [code], set()
    while pending:
        for body in (it for node in pending.pop().walk() for it in facts.symbols.macros_at(node)):
            if body.root not in seen:
                seen.add(body.root)
                pending.append(body.root)
                names = (it for it in body.root.walk() if it.form is Form.NAME and not access_of(it))
                found += [
                    it for it in names if not local_of(it) and it.op not in (body.macro.parameters or ())
                ]
    return found


@remembered
def writes(facts: Facts, variable: Declarator) -> list[Node]:
    return [each for each in mentions(facts, variable) if not only_read(facts.symbols, each)]


def is_direct(write: Node) -> bool:
    """`x = 1`, `++x` or `cudaGetDevice(&x)`: nothing is left that could change it later."""
    parent = write.grouped.parent
    if parent and parent.is_a(Form.MEMBER, "."):
        return is_direct(parent)
    call = argument_of(parent) if parent and parent.is_a(Form.UNARY, "&") else None
    return bool(parent and (parent.form is Form.ASSIGN or parent.op in ("++", "--"))) or bool(
        call and is_toolkit_call(call)
    )


def is_same(one: Node | None, other: Node | None) -> bool:
    """As written."""
    return tokens_in(one.bare.text) == tokens_in(other.bare.text) if one and other else one is other


def between(start: Node, end: Node) -> Span:
    """The code that can run after one and before the other."""
    whole = end
    while whole.parent and not whole.is_statement and whole.role not in ("init", "test", "step", "range"):
        whole = whole.parent
    loops = (each for each in end.ancestors() if each.form in LOOPS)
    repeated = [each for each in loops if not (each.part("body") or each).holds(start)]
    return Span(start.end, (repeated[-1] if repeated else whole).end)


def is_unconditional(part: Node) -> bool:
    """Whether it runs whenever its statement does."""
    while not part.is_statement and (parent := part.parent):
        is_chosen = parent.form in (Form.CHOICE, Form.IF) or parent.is_a(Form.BINARY, "&&", "||")
        if (is_chosen and part.position) or part.role == "step" or parent.form in (Form.UNKNOWN, Form.DO):
            return False
        part = parent
    return True


def comes_before(facts: Facts, start: Node, end: Node) -> bool:
    """Whether every way to one place passes the other."""
    statement = start.statement or (start.around(Form.FUNCTION) if start.role == "initialiser" else None)
    if not statement or start.end > end.start or start.around(Form.LAMBDA) is not end.around(Form.LAMBDA):
        return False
    block = statement.parent if statement.parent and statement.parent.form is Form.BLOCK else statement
    labels = (each for each in parts_of(facts, end) if each.form in (Form.LABEL, Form.CASE))
    return (
        block.holds(end)
        and is_unconditional(start)
        and is_always_passed(start.source, start.start, end.start)
        and not any(
            each.form is Form.LABEL or (each.around(Form.SWITCH) or start).holds(start)
            for each in labels
            if between(start, end).holds(each.start)
        )
    )


def parts_of(facts: Facts, inside: Node) -> list[Node]:
    """The labels, jumps and effects of the function around a node."""
    return _parts(facts, inside.around(Form.FUNCTION) or inside)


@remembered
def _parts(facts: Facts, code: Node) -> list[Node]:
    return [
        each
        for each in code.walk(Form.UNEVALUATED, Form.TYPE)
        if each.form in (Form.LABEL, Form.CASE, Form.JUMP)
        or (has_effect(each) and each.form is not Form.BLOCK)
        or (each.form is Form.DECLARATOR and each.part("argument"))
        or (each.form is Form.NAME and facts.symbols.macros_at(each))
    ]


def steps(facts: Facts, start: Node, end: Node) -> Iterator[Node]:
    """What is done between two places. A call that takes the second as an argument comes after it."""
    span = between(start, end)
    is_once = span.end <= (end.statement or end).end and span == between(start, end.statement or end)
    for each in parts_of(facts, end):
        if span.holds(each.start) and not (is_once and each.holds(end)):
            yield each


def may_run(facts: Facts, step: Node, places: Collection[Node]) -> bool:
    """Whether a step may lead to one of these places. A function outside the tree calls none back."""
    pending, seen = [step], set[Node]()
    while pending:
        each = pending.pop()
        called: list[Node] = [body.root for body in facts.symbols.macros_at(each)]
        if each.form in (Form.UNKNOWN, Form.DECLARATOR) or each.is_a(Form.UNARY, "new", "delete"):
            return True
        if each.form is Form.CALL and not called and not is_toolkit_call(each):
            functions: list[Declaration] = facts.symbols.functions(each)
            if not each.callee or variable_of(facts, each.callee) or len(seen) > _MOST_BODIES:
                return True
            if any(not it.specifiers.isdisjoint(("virtual",)) for it in functions):
                return True
            called += functions
        for body in (it for it in called if it not in seen):
            if any(map(body.holds, places)):
                return True
            seen.add(body)
            pending += _parts(facts, body)
    return False


def may_write_anything(step: Node) -> bool:
    """Through a pointer or a reference."""
    if step.form is Form.CALL:
        return not is_toolkit_call(step) and not (step.callee and step.callee.word in conventions.PRINTING)
    if step.form in (Form.ASSIGN, Form.UNARY, Form.POSTFIX) and step.children:
        target = local_of(step.children[0].bare)
        return not target or "&" in target.marks
    return step.form not in (Form.LABEL, Form.CASE, Form.JUMP)


def is_changed(facts: Facts, places: list[Node], is_aliased: bool, start: Node, end: Node) -> bool:
    """Whether code between two places may write a variable, which is otherwise written only at `places`."""
    span, function = between(start, end), end.around(Form.FUNCTION) or end
    if any(function.holds(each) and span.holds(each.start) for each in places):
        return True
    if is_aliased or any(each.around(Form.LAMBDA) is not end.around(Form.LAMBDA) for each in places):
        return any(map(may_write_anything, steps(facts, start, end)))
    return bool(places) and any(may_run(facts, each, places) for each in steps(facts, start, end))


def is_steady(facts: Facts, value: Node, start: Node, end: Node) -> bool:
    """Whether an expression of the first place can be written at the second, and gives the same there."""
    names = (each for each in value.walk(*NOT_RUN) if each.form is Form.NAME)
    is_indirect = any(each.form is Form.INDEX or each.op in ("->", "*") for each in value.walk())
    is_this = value.text.startswith("this->") and not any(it.form is Form.INDEX for it in value.walk())
    if is_indirect and not is_this and any(map(may_write_anything, steps(facts, start, end))):
        return False
    return is_pure(value) and all(_stays(facts, name, start, end) for name in names)


def _stays(facts: Facts, name: Node, start: Node, end: Node) -> bool:
    if not access_of(name) and local_named(name.op, end, end.start) is not local_of(name):
        return False
    if bodies := facts.symbols.macros_at(name):
        return len(bodies) == 1 and bodies[0].macro.body.strip().isdigit()
    if not (variable := variable_of(facts, name)):
        return False
    changes = writes(facts, variable)
    is_aliased = "&" in variable.marks or not all(map(is_direct, changes))
    if is_automatic(variable) and not is_aliased:  # No other function can name it.
        near = [each for each in changes if each.syntax.is_macro or each.around(Form.LAMBDA)]
        span = between(start, end)
        return not any(span.holds(it.start) for it in changes if not it.syntax.is_macro) and not is_changed(
            facts, near, False, start, end
        )
    return not is_changed(facts, changes, is_aliased, start, end)

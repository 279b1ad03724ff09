"""What a function's own code and result type show of how it says that it has failed."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from guardfix.catalog.entries import Entry
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import read_fragment
from guardfix.cpp.scopes import local_of
from guardfix.facts import conventions
from guardfix.facts.effects import effects_in, is_zero
from guardfix.facts.flow.constants import constant_at, number_of
from guardfix.facts.flow.state import Exit, Origin, Value
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.statuses import failing_status, success_of
from guardfix.facts.use import Use
from guardfix.facts.values import is_toolkit_call

_EXCEPTIONS = tuple(
    f"std::{name}" for name in ("runtime_error", "logic_error", "invalid_argument", "domain_error")
)
_MOST_CALLS = 8  # Of one function, that are followed to its exits.


def result_type(facts: Facts, function: Declaration) -> str:
    """Without the macros that export the function or name its calling convention."""
    words = function.result.split()

    def is_macro(word: str) -> bool:
        return (
            word.isupper()
            and "_" in word
            and (len(words) > 1 or bool(facts.symbols.macros(function.source, word)))
        )

    return " ".join([word for word in words if not is_macro(word)] or words)


@remembered
def returns_in(_: Facts, body: Node) -> list[Node]:
    """The values of the `return` statements."""
    jumps = body.walk(Form.LAMBDA, Form.EXPRESSION)
    return [jump.children[0].bare for jump in jumps if jump.is_a(Form.JUMP, "return") and jump.children]


def status_calls(facts: Facts, statements: Sequence[Node], use: Use) -> Iterator[tuple[Node, Entry, str]]:
    """The calls into a CUDA library, each with the status that it can fail with in the use's stead."""
    for call in (each for statement in statements for each in _toolkit_calls(facts, statement)):
        entry = lookup(call.children[0].word)
        if entry and (status := failing_status(entry, use)):
            yield call, entry, status


@remembered
def _toolkit_calls(_: Facts, code: Node) -> list[Node]:
    return list(filter(is_toolkit_call, effects_in([code])))


@remembered
def unsupported_value(facts: Facts, function: Declaration, result: str) -> str | None:
    """The value of the project's own kind of status that says "not supported", or else "error"."""
    source, name = function.source, result.rpartition("::")[2]
    declared = facts.symbols.declarations(source, name) if name.isidentifier() else []
    values = []
    for enumeration in (each for each in declared if each.form is Form.ENUM):
        is_scoped = not enumeration.specifiers.isdisjoint(("class", "struct"))
        prefix = f"{result}::" if is_scoped else result.removesuffix(name)
        values += [prefix + each.op for each in enumeration.enumerators]
    if not declared and name.isidentifier() and conventions.is_status_type(name):
        values = _returned_by_others(facts, function, result)
    return conventions.best_error(values) or _beside_success(facts, function, result)


def _returned_by_others(facts: Facts, function: Declaration, result: str) -> list[str]:
    """With its header missing, a status type still shows its values in the functions that return it."""
    found: dict[str, None] = {}
    for name in facts.symbols.names_near(function.source, result.rpartition("::")[2]):
        other = name.parent.parent if name.parent else None
        if isinstance(other, Declaration) and other.body and name.parent is other.type:
            found |= {
                each.op: None
                for each in returns_in(facts, other.body)
                if each.form is Form.NAME and not local_of(each)
            }
    return list(found)


def _beside_success(facts: Facts, function: Declaration, result: str) -> str | None:
    """For a function that returns a number: the "not supported" among the kin of its name for success."""
    returned = returns_in(facts, function.body) if function.body and result not in ("void", "bool") else []
    if any(each.is_a(Form.UNARY, "-") and each.children[0].form is not Form.LITERAL for each in returned):
        return None  # Its codes are negated on the way out.
    names = (
        name.op
        for value in returned
        for name in value.walk()
        if name.form is Form.NAME and not local_of(name)
    )
    kin: list[str] = []
    for name in filter(conventions.is_success, dict.fromkeys(names)):
        prefix = name[: name.find("_") + 1]
        for body in facts.symbols.macros(function.source, name) if prefix else ():
            kin += (
                each.name
                for each in body.root.source.defines.values()
                if each.name.startswith(prefix) and each.parameters is None
            )
        for declaration in facts.symbols.declarations(function.source, name):
            if not declaration.scope and declaration.specifiers.isdisjoint(("class", "struct")):
                kin += (each.op for each in declaration.enumerators)
    return conventions.best_error(kin)


def value_on_cuda_error(facts: Facts, function: Declaration, region: Sequence[Node], use: Use) -> str | None:
    """What it returns when a CUDA call fails, if that is not what it returns at its end when all is well."""
    assert function.body
    if not returns_in(facts, function.body):
        return None
    inside = list(status_calls(facts, region, use))
    own = {call for call, _, _ in inside}
    calls = chain(inside, (each for each in status_calls(facts, [function.body], use) if each[0] not in own))
    taken = (each for each in calls if not (each[0].parent and each[0].parent.is_a(Form.EXPRESSION, ";")))
    for call, entry, status in islice(taken, _MOST_CALLS):
        failed = facts.handling.exits_after(call, status, use.failing)
        if len({(each.at, each.value.constant) for each in failed}) != 1 or not _is_own_return(
            function, failed[0]
        ):
            continue
        if not failed[0].state.is_noticed and failed[0].value.origin is not Origin.STATUS:
            continue
        way, well = failed[0], facts.handling.exits_after(call, success_of(entry) or "0", use.failing)
        last = max(
            (each for each in well if _is_own_return(function, each)),
            key=lambda each: each.at.start,
            default=None,
        )
        text = _spelling(way, status, function.result)
        is_same = last and last.value.constant is not None and last.value.constant == way.value.constant
        is_same = is_same or (last and text == last.at.children[0].bare.written)
        # A call elsewhere may only decide that there is nothing to do.
        looks_well = way.value.truth is (function.result == "bool" or "*" in function.result)
        if text and last and not is_same and (not looks_well or call in own):
            return text
    return None


def _is_own_return(function: Declaration, way: Exit) -> bool:
    return (
        way.at.is_a(Form.JUMP, "return")
        and way.at.around(Form.FUNCTION, Form.LAMBDA) is function
        and bool(way.at.children)
    )


def _spelling(way: Exit, status: str, result: str) -> str | None:
    returned = way.at.children[0].bare
    parts = [returned, *returned.children] if returned.is_a(Form.UNARY, "-") else [returned]
    if (
        parts[-1].form in (Form.NAME, Form.LITERAL)
        and not local_of(parts[-1])
        and way.value.origin is not Origin.STATUS
    ):
        return returned.written
    if result == "bool" and way.value.truth is not None:
        return "true" if way.value.truth else "false"
    is_number = (
        number_of(way.value.constant) is not None
        and result in ("int", "long")
        and returned.form is Form.CHOICE
    )
    return way.value.constant if is_number or way.value.constant == status else None


def value_on_bad_argument(facts: Facts, function: Declaration, region: Sequence[Node]) -> str | None:
    """What it returns where a pointer is null, if it does work that can fail. An answer will not do."""
    does_work = any(
        is_toolkit_call(each) or (each.form is Form.ASSIGN and not local_of(each.children[0]))
        for each in effects_in(region)
    )
    return _value_on_null(facts, function) if does_work else None


@remembered
def _value_on_null(facts: Facts, function: Declaration) -> str | None:
    assert function.body
    returned = returns_in(facts, function.body)
    for value in returned[:-1]:
        is_errno = (
            value.is_a(Form.UNARY, "-")
            and value.children[0].op.startswith("E")
            and value.children[0].op.isupper()
        )
        is_failure = value.text == "-1" or (is_zero(value) and function.result.endswith(("bool", "*")))
        if is_errno or (is_failure and value.text != returned[-1].text and _is_on_null(value)):
            return value.text
    return None


def _is_on_null(value: Node) -> bool:
    arm = next((each for each in value.ancestors() if each.role == "body"), None)
    test = arm.previous.bare if arm and arm.previous and arm.previous.role == "test" else None
    while test and test.is_a(Form.BINARY, "||"):
        test = test.children[0].bare
    if not test or not (
        test.is_a(Form.UNARY, "!") or (test.is_a(Form.BINARY, "==") and is_zero(test.children[1]))
    ):
        return False
    pointer = local_of(test.children[0])
    return pointer is not None and "*" in pointer.marks


@remembered
def exception_thrown(_: Facts, body: Node) -> str | None:
    """One of the standard library's that takes a message."""
    thrown = (
        each.children[0] for each in effects_in([body]) if each.is_a(Form.UNARY, "throw") and each.children
    )
    return next(
        (
            each.children[0].op
            for each in thrown
            if each.form is Form.CALL and each.children[0].op in _EXCEPTIONS
        ),
        None,
    )


def reports_error(facts: Facts, statements: Sequence[Node]) -> bool:
    """Whether they always throw, stop, or return what is no answer."""
    exits = facts.handling.ways_out(statements)
    return bool(exits) and all(
        each.how in ("throw", "stop") or _returns_error(facts, each) for each in exits or ()
    )


def _returns_error(facts: Facts, way: Exit) -> bool:
    if not way.at.is_a(Form.JUMP, "return") or not way.at.children:
        return False
    returned = way.at.children[0].bare
    is_status = lookup(returned.word) is not None and way.value.truth is True
    return (
        is_status
        or returned.text in ("false", "NULL", "nullptr", "-1")
        or bool(conventions.best_error([returned.op], is_status=True))
    )


def value_of(facts: Facts, function: Node, text: str) -> Value:
    """Of a constant that says that a function failed, as its file sees it."""
    value = constant_at(facts.symbols, read_fragment(text).children[0].children[0], function.source)
    return value if value.truth is not None else Value(constant=text, truth=True)

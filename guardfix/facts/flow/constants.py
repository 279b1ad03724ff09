"""The values that the code spells out, and what operators make of them."""

import math
import operator
from contextlib import suppress

from guardfix.catalog.entries import Kind
from guardfix.catalog.libraries import LIBRARIES
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.text import Source
from guardfix.facts.conventions import is_success
from guardfix.facts.flow.state import UNRELATED, Origin, Value, highest
from guardfix.facts.memory import remembered
from guardfix.facts.symbols import Symbols

_NUMBERS = {"false": 0, "nullptr": 0, "NULL": 0, "true": 1, "EXIT_SUCCESS": 0, "EXIT_FAILURE": 1}
_NUMBERS |= {library.success: 0 for library in LIBRARIES.values() if library.success}
_ORDERS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_DEEPEST = 8


def number_of(text: str | None) -> int | None:
    with suppress(ValueError):
        return _NUMBERS[text] if text in _NUMBERS else int((text or "").rstrip("uUlL"), 0)
    return None


def constant(text: str) -> Value:
    """Every status of NVIDIA's but success is a positive number."""
    if (number := number_of(text)) is not None:
        return Value(Origin.OTHER, str(number), bool(number))
    entry = lookup(text)
    is_status = entry and any(_is_status_type(declared.type) for declared in entry.present.values())
    return Value(Origin.OTHER, text, True if is_status else None)


def _is_status_type(name: str) -> bool:
    stems = ("cudaError_enum", *((each.status_type or "").removesuffix("_t") for each in LIBRARIES.values()))
    return bool(name) and name.removesuffix("_t") in stems


@remembered
def constant_at(symbols: Symbols, node: Node, home: Source, depth: int = 0) -> Value:
    """A literal, or a name of the toolkit or the project that stands for one."""
    node = node.bare
    if node.form is Form.LITERAL and node.op not in ('"', "'", "this"):
        return constant(node.op)
    if node.is_a(Form.UNARY, "-") and (inner := constant_at(symbols, node.children[0], home, depth)).constant:
        return inner._replace(constant=f"-{inner.constant}")
    if node.form is not Form.NAME or local_of(node) or depth > _DEEPEST:
        return UNRELATED
    entry = lookup(node.word)
    if node.word in _NUMBERS or (entry and entry.kind in (Kind.ENUMERATOR, Kind.MACRO)):
        return constant(node.word)
    if len(bodies := symbols.macros_at(node, home)) == 1 and len(body := bodies[0].root.children) == 1:
        is_value = body[0].is_a(Form.EXPRESSION, "")
        return constant_at(symbols, body[0].children[0], home, depth + 1) if is_value else UNRELATED
    listed = [
        each
        for its in symbols.declarations(home, node.word)
        for each in its.enumerators
        if each.op == node.word
    ]
    if not listed and not bodies and not node.word.islower() and is_success(node.word):
        return constant("0")
    return _enumerator(symbols, listed[0], depth) if len(listed) == 1 else UNRELATED


def _enumerator(symbols: Symbols, enumerator: Declarator, depth: int) -> Value:
    before = enumerator.declaration.enumerators
    before = before[: before.index(enumerator) + 1]
    last = next((index for index in reversed(range(len(before))) if before[index].value), None)
    given = before[last].value if last is not None else None
    start = number_of(constant_at(symbols, given, given.source, depth + 1).constant) if given else 0
    return constant(enumerator.op if start is None else str(start + len(before) - 1 - (last or 0)))


def combined(symbol: str, left: Value, right: Value) -> Value:
    origin, truth = max(left.origin, right.origin), None
    if symbol in ("==", "!="):
        equal = _are_equal(left, right)
        truth = None if equal is None else equal == (symbol == "==")
        # A number that the project returns may be the very error that its caller names.
        differs = equal is False or (not equal and number_of(highest((left, right)).constant) is None)
        if origin is Origin.STATUS and differs and left.truth and right.truth:
            origin = Origin.OTHER  # Success would not equal that other error either.
        elif origin is Origin.UNSET and equal and left.constant not in ("0", "1"):
            origin = Origin.STATUS  # The output still has the mark that it was given for this case.
    elif symbol in _ORDERS and (a := _roughly(left)) is not None and (b := _roughly(right)) is not None:
        order = _ORDERS[symbol]
        # A status that is only known by name may be any positive number.
        outcomes = {order(x, y) for x in _extremes(left, a) for y in _extremes(right, b)}
        truth = outcomes.pop() if len(outcomes) == 1 else None
        status, on_success = (a, order(0, b)) if left.origin is origin else (b, order(a, 0))
        if origin is Origin.STATUS and status > 0 and truth in (None, on_success):
            origin = Origin.OTHER  # `status < 0` is false for success too.
    elif symbol in ("&", "*", "/", "%", ">>") and origin is Origin.STATUS:
        if symbol == "&" and highest((left, right)).truth is False:  # `ok &= status == cudaSuccess`
            return Value(origin, "0", False)
        origin = min(left.origin, right.origin, Origin.UNSET)  # The result may be 0, as for success.
    elif symbol == "|" and (left.truth or right.truth):
        return Value(origin, None, True)
    return Value(origin, None if truth is None else str(int(truth)), truth)


def _roughly(value: Value) -> int | None:
    """Near enough to be compared with zero."""
    number = number_of(value.constant)
    return number if number is not None or not (value.truth and value.constant) else 1


def _extremes(value: Value, roughly: int) -> tuple[float, ...]:
    return (1, math.inf) if number_of(value.constant) is None else (roughly,)


def _are_equal(left: Value, right: Value) -> bool | None:
    if None not in (left.truth, right.truth) and left.truth != right.truth:
        return False
    if left.constant is None or right.constant is None:
        return True if left.truth is right.truth is False else None
    are_alike = (number_of(left.constant) is None) == (number_of(right.constant) is None)
    return left.constant == right.constant if are_alike else None

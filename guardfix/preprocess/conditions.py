"""The builds in which an #if expression holds."""

import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple, TypeAlias

from guardfix.cpp.scans import condition_tokens, integer_literal
from guardfix.model.reach import EVERY, Reach, TooComplex, both, either, ever, negated, option, size, union
from guardfix.preprocess.macros import (
    Ambiguous,
    Definition,
    Expansion,
    Lookup,
    Operand,
    Token,
    defined,
)
from guardfix.preprocess.predefined import as_option

MOST_VALUES = 600
LARGEST_TERM = 400
MOST_EXPANSIONS = 64
MOST_UNKNOWNS = 12  # Each one that holds in other builds than the rest doubles the decisions.


class Number(NamedTuple):
    value: int
    unsigned: bool = False


# Each value that an expression takes, with the builds in which it does. Text is a value that the build sets.
Values: TypeAlias = dict[Number | str, Reach]
# Answers `__has_include(x)` and its kin, given the operator's name and its argument.
Probe: TypeAlias = Callable[[str, str], Reach]

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_OPPOSITES = {"<": ">=", "<=": ">", "!=": "=="}
_SPELT = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "not_eq": "!=",
    "bitand": "&",
    "bitor": "|",
    "xor": "^",
    "compl": "~",
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"==": operator.eq, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}
_ZERO, _ONE = Number(0), Number(1)


def evaluate(text: str, lookup: Lookup, probe: Probe, universe: Reach = EVERY) -> Reach:
    """An expression that is malformed or past the limits counts as one unknown option."""
    pending: list[tuple[Reach, Mapping[str, Definition | Operand], int]] = [(EVERY, {}, 1)]
    holds: Reach = 0
    written = condition_tokens(text)
    try:
        for _ in range(MOST_EXPANSIONS):
            where, chosen, ways = pending.pop()
            if ways > 2 * MOST_EXPANSIONS:  # If the other choices branch alike, it is far past the limit.
                break
            try:
                tokens = Expansion(lookup, chosen, universe).expand(written)
                holds = either(holds, both(where, _Parser(tokens, lookup, probe).condition()))
            except Ambiguous as split:
                cases = [(both(where, reach), definition) for reach, definition in split.cases]
                cases = [case for case in cases if both(case[0], universe)]
                pending += [(reach, {**chosen, split.name: its}, ways * len(cases)) for reach, its in cases]
            if not pending:
                return holds
    except (TooComplex, RecursionError):
        pass
    return option(f"({' '.join(text.split())})")


class _Parser:
    def __init__(self, tokens: list[Token], lookup: Lookup, probe: Probe) -> None:
        spelt = (_SPELT.get(token if isinstance(token, str) else token.name, token) for token in tokens[::-1])
        self._tokens = ["", *spelt]
        self._lookup, self._probe = lookup, probe

    def condition(self) -> Reach:
        values = self._ternary()
        self._expect("")
        return _truth(values)

    def _take(self) -> Token:
        if not self._tokens:
            raise TooComplex
        return self._tokens.pop()

    def _expect(self, token: str) -> None:
        if self._take() != token:
            raise TooComplex

    def _next_is(self, token: str) -> bool:
        return self._tokens[-1:] == [token]

    def _ternary(self) -> Values:
        test = self._binary(1)
        if not self._next_is("?"):
            return test
        self._take()
        first = self._ternary()
        self._expect(":")
        second, holds = self._ternary(), _truth(test)
        unsigned = any(isinstance(value, Number) and value.unsigned for value in (*first, *second))
        values: Values = {}
        for side, where in ((first, holds), (second, negated(holds))):
            for value, reach in side.items():
                _add(
                    values,
                    _wrapped(value.value, unsigned) if isinstance(value, Number) else value,
                    both(reach, where),
                )
        return values

    def _binary(self, least: int) -> Values:
        left = self._unary()
        while (
            self._tokens
            and isinstance(symbol := self._tokens[-1], str)
            and _PRECEDENCE.get(symbol, 0) >= least
        ):
            self._take()
            left = _apply(symbol, left, self._binary(_PRECEDENCE[symbol] + 1))
        return left

    def _unary(self) -> Values:
        token = self._take()
        if isinstance(token, Operand):
            if self._next_is("("):
                # Where it is undefined this is no expression, so the build has it if it can.
                call, having = f"{token.name}({self._parenthesised()})", ever(defined(token.macro))
                return {value: reach for value, reach in ((call, having), (_ZERO, ~having)) if reach}
            return _values_of(token)
        if token == "(":
            values = self._ternary()
            self._expect(")")
            return values
        if token == "!":
            return _boolean(negated(_truth(self._unary())))
        if token == "~":
            return _apply("^", {Number(-1): EVERY}, self._unary())
        if token in ("+", "-"):
            return _apply(token, {_ZERO: EVERY}, self._unary())
        if token == "defined":
            name = self._parenthesised() if self._next_is("(") else str(self._take())
            return _boolean(defined(self._lookup(name)))
        if token.startswith("__has_"):
            return _boolean(self._probe(token, self._parenthesised()))
        return {_ZERO if token.isidentifier() else _number(token): EVERY}

    def _parenthesised(self) -> str:
        self._expect("(")
        text, depth = "", 1
        while True:
            token = self._take()
            depth += (token == "(") - (token == ")")
            if not depth:
                return text
            text += token if isinstance(token, str) else token.name


@cache
def _number(text: str) -> Number:
    if not (literal := integer_literal(text)):
        raise TooComplex
    value, suffix = literal
    return _wrapped(value, "u" in suffix.lower() or value >= 1 << 63)


def _wrapped(value: int, unsigned: bool) -> Number:
    return Number(value % (1 << 64) if unsigned else (value + (1 << 63)) % (1 << 64) - (1 << 63), unsigned)


def _add(values: Values, value: Number | str, reach: Reach) -> None:
    if reach:
        values[value] = either(values.get(value, 0), reach)


def _values_of(operand: Operand) -> Values:
    values: Values = {}
    for reach, definition in operand.macro:
        _add(values, operand.name if definition.body is None else _number(definition.body.strip()), reach)
    _add(values, _ZERO, negated(defined(operand.macro)))
    return values


def _boolean(holds: Reach) -> Values:
    if holds in (0, EVERY):
        return {_ONE if holds else _ZERO: EVERY}
    return {_ONE: holds, _ZERO: negated(holds)}


def _truth(values: Values) -> Reach:
    if len(values) > MOST_UNKNOWNS and sum(isinstance(value, str) for value in values) > MOST_UNKNOWNS:
        raise TooComplex
    return union(
        both(reach, option(value)) if isinstance(value, str) else reach
        for value, reach in values.items()
        if isinstance(value, str) or value.value
    )


def _apply(symbol: str, left: Values, right: Values) -> Values:
    if symbol in ("&&", "||"):
        return _boolean((both if symbol == "&&" else either)(_truth(left), _truth(right)))
    if symbol in _OPPOSITES:  # One spelling, so that `X < 5` and `X >= 5` are the same option.
        return _boolean(negated(_truth(_apply(_OPPOSITES[symbol], left, right))))
    left, right = _as_one_name(left, right), _as_one_name(right, left)
    values: Values = {}
    for a, a_reach in left.items():
        for b, b_reach in right.items():
            if reach := both(a_reach, b_reach):
                _add(values, _operate(symbol, a, b), reach)
        if len(values) > MOST_VALUES or max(map(size, values.values()), default=0) > LARGEST_TERM:
            raise TooComplex
    return values


def _as_one_name(operand: Values, other: Values) -> Values:
    """Beside an unknown value, that an unknown macro is 0 if undefined settles nothing."""
    names = [value for value in operand if isinstance(value, str) and value.isidentifier()]
    if len(names) != 1 or not all(isinstance(value, str) for value in other):
        return operand
    return {names[0]: EVERY} if operand == _values_of(Operand(names[0], as_option(names[0]))) else operand


def _operate(symbol: str, a: Number | str, b: Number | str) -> Number | str:
    if isinstance(a, str) or isinstance(b, str):
        return f"{_operand_text(a)} {symbol} {_operand_text(b)}"
    if symbol in ("<<", ">>"):
        distance = max(-64, min(64, b.value if symbol == "<<" else -b.value))
        return _wrapped(a.value << distance if distance >= 0 else a.value >> -distance, a.unsigned)
    unsigned = a.unsigned or b.unsigned
    x, y = (_wrapped(a.value, True).value, _wrapped(b.value, True).value) if unsigned else (a.value, b.value)
    if symbol in _COMPARISONS:
        return _ONE if _COMPARISONS[symbol](x, y) else _ZERO
    if symbol in "/%" and not y:  # Legal only where its value is not used.
        return Number(0, unsigned)
    return _wrapped(_ARITHMETIC[symbol](x, y), unsigned)


def _operand_text(value: Number | str) -> str:
    if isinstance(value, Number):
        return str(value.value)
    return f"({value})" if " " in value else value

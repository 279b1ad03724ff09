"""The condition of an if(), as CMake evaluates it. None is unknown."""

import operator
import re
from collections.abc import Callable, Container, Sequence
from typing import Any, Protocol

from guardfix.builds.cmake.strings import Results, captures, regex
from guardfix.builds.cmake.text import EMPTY, TRIED, UNKNOWN, UNSET, Traced, is_opaque, made, opaque_like

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_BINARY = {"MATCHES", "IN_LIST", "IS_NEWER_THAN", "PATH_EQUAL"}
_BINARY |= {f"{kind}{order}" for kind in ("", "STR", "VERSION_") for order in _ORDERS}
_UNARY = "DEFINED TARGET EXISTS COMMAND POLICY TEST IS_DIRECTORY IS_SYMLINK IS_ABSOLUTE".split()
_PREFIXES = {"NOT", "(", *_UNARY}
_FALSE = ("", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND", "0")
GPU_FAMILIES = "fermi|kepler|maxwell|pascal|volta|turing|ampere|hopper|blackwell"
# A branch for one GPU, of a choice that the user or the machine makes, is not the project's default.
_GPU = re.compile(rf"(?i)\^?(?:{GPU_FAMILIES}|(?-i:All|Common)$|(?:sm_)?(?:[2-9]\.?\d|1[012]\.?\d)$)")
_VERSION = re.compile(r"(\d{,40})\.?(\d{,40})\.?(\d{,40})\.?(\d{,40})")
_NUMBER = re.compile(r"\s*[-+]?\d+(?:\.\d*)?")


# A value, whether it is quoted, and whether it is bare: written with no quotes and no variable.
Operand = tuple[Traced, bool, bool]


class Surroundings(Protocol):
    def value(self, name: str) -> Traced | None: ...
    def is_true(self, name: str) -> bool | None: ...
    def has(self, test: str, name: str) -> bool | None: ...


def truth(text: str) -> bool | None:
    """Of a variable's value."""
    if is_opaque(text):
        return None
    return text.upper() not in _FALSE and not text.endswith("-NOTFOUND")


def compared(test: str, left: str, right: str) -> bool | None:
    if is_opaque(left + right) or (order := test.removeprefix("STR").removeprefix("VERSION_")) not in _ORDERS:
        return None
    if test.startswith("STR"):
        return _ORDERS[order](left, right)
    if test.startswith("VERSION_"):
        return _ORDERS[order](_version(left), _version(right))
    first, second = _NUMBER.match(left), _NUMBER.match(right)
    return bool(first and second and _ORDERS[order](float(first[0]), float(second[0])))


def _version(text: str) -> list[int]:
    numbers = _VERSION.match(text)
    return [int(part or 0) for part in (numbers.groups() if numbers else ())]


class CMakeCondition:
    def __init__(self, operands: Sequence[Operand], around: Surroundings) -> None:
        self._left, self._around = list(reversed(operands)), around
        self.captured: Results = {}
        self.is_tried = TRIED in "".join([value.text for value, _, _ in operands])

    def result(self) -> bool | None:
        """AND and OR have the same precedence."""
        result = self._negation()
        while word := self._take(("AND", "OR")):
            both, deciding = (result, self._negation()), word == "OR"
            result = deciding if deciding in both else None if None in both else not deciding
        return result

    def _take(self, words: Container[str]) -> str | None:
        value, is_quoted, _ = self._left[-1] if self._left else (EMPTY, True, False)
        return self._left.pop()[0].text if value.text in words and not is_quoted else None

    def _operand(self) -> Operand:
        return self._left.pop() if self._left else (EMPTY, True, False)

    def _negation(self) -> bool | None:
        word = self._take(_PREFIXES)
        if word == "NOT":
            return None if (result := self._negation()) is None else not result
        if word == "(":
            result = self.result()
            self._take((")",))
            return result
        first = self._operand()
        (text, _), is_quoted, _ = first
        if word:
            return self._around.has(word, text)
        if test := self._take(_BINARY):
            return self._binary(test, first, self._operand())
        if text.upper() in ("ON", "YES", "TRUE", "Y") or _NUMBER.fullmatch(text) or not truth(text):
            return truth(text)
        if is_quoted:
            return False
        self._value(first)
        return self._around.is_true(text)

    def _value(self, operand: Operand, is_name: bool = False) -> Traced:
        """A word that nothing sets is itself, unless it stands where a variable is usual."""
        word, is_quoted, is_bare = operand
        if not is_quoted and (value := self._around.value(word.text)):
            self.is_tried |= TRIED in value.text
            return value
        return made(UNSET) if is_name and is_bare and word.text.isidentifier() else word

    def _binary(self, test: str, first: Operand, second: Operand) -> bool | None:
        if test == "IN_LIST":
            wanted, among = self._value(first).text, self._value(second, is_name=True).text
            return None if is_opaque(wanted + among) else wanted in among.split(";")
        left = self._value(first, is_name=True)
        right = second[0] if test == "MATCHES" else self._value(second, is_name=not test.startswith("STR"))
        if left.text in (UNSET, UNKNOWN) and "VERSION" not in test and _GPU.match(right.text):
            return False
        if test != "MATCHES":
            return compared(test, left.text, right.text)
        try:
            match = regex(right.text).search(left.text)
        except ValueError:
            match, left = None, opaque_like("")
        if not match and is_opaque(left.text):
            self.captured = dict.fromkeys(captures(None, left), opaque_like(left.text))
            return None
        self.captured = captures(match, left)
        return bool(match)

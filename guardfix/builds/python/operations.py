"""Python's operators and side-effect-free functions, on values that may be partly unknown."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from itertools import islice
from string import Formatter
from typing import Any, NamedTuple

from packaging.version import Version

from guardfix.builds.python.choices import UNKNOWN, Either, choices_of, either, settled
from guardfix.builds.scripts.toolkit import AskedToolkit
from guardfix.builds.scripts.values import (
    LONGEST_VALUE,
    TooLong,
    cut_from,
    fields,
    is_unknown,
    joined,
    label_of,
    part,
    replaced,
    unknown,
)

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, among: item in among,
    ast.NotIn: lambda item, among: item not in among,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_ON_LISTS: dict[str, Callable[..., Any]] = {
    "list": list,
    "tuple": tuple,
    "set": lambda items=(): list(dict.fromkeys(items)),
    "dict": dict,
    "sorted": sorted,
    "copy.copy": lambda items: items.copy(),
    "copy.deepcopy": lambda items: items.copy(),
    "reversed": lambda items: list(reversed(items)),
    "enumerate": lambda *given: list(enumerate(*given)),
    "zip": lambda *given: list(zip(*given, strict=False)),
    "sum": sum,
    "itertools.chain": lambda *given: [item for items in given for item in items],
    "itertools.chain.from_iterable": lambda given: [item for items in given for item in items],
}
_ON_KNOWN: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (float, len, min, max, any, all, bool)},
    **{f"re.{each.__name__}": each for each in (re.search, re.match, re.findall, re.compile, re.split)},
    "range": lambda *given: list(islice(range(*given), 1000)),
}
_ON_TEXT: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ("str", "os.fspath", "os.path.abspath", "os.path.realpath", "pathlib.Path"),
        lambda *given: as_text(given[0]),
    ),
    "os.path.join": lambda *given: joined(list(map(as_text, given)), "/"),
    "shlex.split": lambda *given: fields(given[0]),
}
_PURE = frozenset((*_ON_LISTS, *_ON_KNOWN, *_ON_TEXT, "int"))
_VERSION_PARSERS = (".Version", ".LooseVersion", ".StrictVersion", ".parse_version", ".version.parse")
_CUTTING = frozenset(
    "split rsplit splitlines partition rpartition strip lstrip rstrip removeprefix removesuffix".split()
)
_ASKING = frozenset(
    "startswith endswith index find count lower upper isdigit group groups search match findall get".split()
)


class Finished(NamedTuple):
    """What `subprocess.run` returns."""

    returncode: int


class Numeral(int):
    """An integer that knows where it is written."""

    text: str


def numeral(text: str) -> Numeral:
    number = Numeral(text)
    number.text = text
    return number


def is_known(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(is_known, value))
    return not is_unknown(value) and not isinstance(value, Either)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Numeral):
        return value.text
    return str(value) if isinstance(value, int | float | Version | None) else UNKNOWN


def items_of(value: Any) -> list[Any]:
    """What a loop over it may meet."""
    return [
        item
        for each in choices_of(value)
        for item in (each if isinstance(each, list | tuple | dict) else [UNKNOWN])
    ]


def compared(toolkit: AskedToolkit, operation: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(operation, ast.In | ast.NotIn) and is_known(left) and isinstance(right, list | dict):
        if left not in right and not is_known(list(right)):
            return UNKNOWN
    elif not is_known(right):
        is_order = is_known(left) and not isinstance(operation, ast.In | ast.NotIn) and left is not None
        if not is_order or (right := toolkit.version_named(label_of(right), left)) is None:
            return UNKNOWN
    elif not is_known(left) and (left := toolkit.version_named(label_of(left), right)) is None:
        return UNKNOWN
    if isinstance(left, Version) != isinstance(right, Version) and None not in (left, right):
        left, right = Version(str(left)), Version(str(right))
    return _COMPARISONS[type(operation)](left, right)


def combined(operation: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(operation, ast.Add):
        if isinstance(left, str) and isinstance(right, str):
            return joined([left, right])
        if isinstance(left, list | tuple) or isinstance(right, list | tuple):
            items = bounded(items_of(left) + items_of(right))
            return tuple(items) if isinstance(left, tuple) else items
    if isinstance(operation, ast.Mod) and isinstance(left, str):
        given = list(right) if isinstance(right, tuple) else [right]
        if isinstance(right, dict):
            given = [choices_of(right[key])[-1] for key in re.findall(r"%\((\w+)\)[sdi]", left)]
        pieces = cut_from(left, re.split(r"%(?:\(\w+\))?[sdi]", left))
        filled = (each for pair in zip(pieces, [*map(as_text, given), ""], strict=True) for each in pair)
        return joined(list(filled))
    is_small = all(isinstance(each, int | float) and abs(each) < 1 << 32 for each in (left, right))
    return _ARITHMETIC[type(operation)](left, right) if is_small else UNKNOWN


def bounded(items: list[Any]) -> list[Any]:
    if len(items) > LONGEST_VALUE:
        raise TooLong
    return items


def subscripted(value: Any, key: Any) -> Any:
    if (label := label_of(value)) is not None:
        return unknown(f"{label}[{as_text(key)}]")
    if is_unknown(key) and isinstance(value, dict):
        return either(value.values())
    if isinstance(value, str):
        if is_unknown(value):
            return UNKNOWN
        return (
            part(value, key.start, key.stop) if isinstance(key, slice) else part(value, key, key + 1 or None)
        )
    return value[key]


def attribute_of(value: Any, name: str) -> Any:
    if (label := label_of(value)) is not None:
        return unknown(f"{label}.{name}")
    if isinstance(value, Version) and name in ("major", "minor", "release"):
        return getattr(value, name)
    if name == "returncode":
        return value.returncode if isinstance(value, Finished) else 0
    return value if name == "stdout" else UNKNOWN


def is_pure(function: str) -> bool:
    """Whether it is a function of a library that only returns a value."""
    return function in _PURE or f".{function}".endswith(_VERSION_PARSERS)


def library_call(name: str, named: dict[str, Any], *given: Any) -> Any:
    if name in _ON_TEXT:
        return _ON_TEXT[name](*given)
    if name in _ON_LISTS:
        return UNKNOWN if any(map(is_unknown, given)) else _ON_LISTS[name](*given, **named)
    if not is_known(given):  # A conversion keeps the name that says what the value is.
        return given[0] if name not in _ON_KNOWN or name == "float" else UNKNOWN
    if name == "int":
        return numeral(given[0]) if isinstance(given[0], str) else int(given[0])
    return _ON_KNOWN.get(name, Version)(*given)


def method_call(name: str, named: dict[str, Any], value: Any, *given: Any) -> Any:
    if isinstance(value, dict):
        if name == "get" and is_unknown(given[0]):
            return either([*value.values(), *given[1:]])
        if name in ("items", "keys", "values"):
            return list(getattr({key: settled(each) for key, each in value.items()}, name)())
    if name in ("copy", "decode", "read"):
        return value.copy() if name == "copy" else value
    if isinstance(value, str):
        if name == "join":
            return joined([as_text(choices_of(each)[-1]) for each in items_of(given[0])], value)
        if name == "format":
            return _formatted(value, given, named)
        if name == "replace":
            return replaced(value, *given)
        if name in _CUTTING and label_of(value) is None:
            result = getattr(value, name)(*given)
            return cut_from(value, [result])[0] if isinstance(result, str) else cut_from(value, result)
        if name in _CUTTING and "split" not in name:
            return value
    return getattr(value, name)(*given) if name in _ASKING and is_known([value, *given]) else UNKNOWN


def _formatted(template: str, given: Sequence[Any], named: dict[str, Any]) -> str:
    parsed, unnumbered = list(Formatter().parse(template)), list(given)
    pieces = []
    for text, (_, field, _, _) in zip(cut_from(template, (each[0] for each in parsed)), parsed, strict=True):
        pieces.append(text)
        if field is not None:
            value = given[int(field)] if field.isdigit() else named[field] if field else unnumbered.pop(0)
            pieces.append(as_text(choices_of(value)[-1]))
    return joined(pieces)

"""Values that are one of several: after a test that only a run could decide, or from release to release."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, product
from typing import Any

from guardfix.builds.scripts.toolkit import AskedToolkit
from guardfix.builds.scripts.values import is_nvcc, label_of, unknown
from guardfix.model import Release

MOST_CHOICES = 16
UNKNOWN = unknown("")
FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error)
_SCALARS = (str, int, float, type(None))


class Either:
    """One of several values, after a test that only a run could decide."""

    def __init__(self, choices: list[Any]) -> None:
        self.choices = choices


class Varying:
    """What each release makes of an expression, such as nvcc's minor version. No list or tuple holds one."""

    def __init__(self, toolkit: AskedToolkit, values: dict[Release, Any]) -> None:
        self.toolkit, self.values = toolkit, values

    def __eq__(self, other: object) -> bool:
        return bool(settled(self) == other)


def varying(toolkit: AskedToolkit, compute: Callable[[], Any]) -> Any:
    """The result of a computation without side effects, for all releases that are followed together."""
    values = toolkit.answers(lambda: settled(compute()))
    if len(values) == 1:
        return values.popitem()[1]
    result = Varying(toolkit, values)
    has_name = (label_of(it) is not None or any(map(is_nvcc, choices_of(it))) for it in values.values())
    return settled(result) if any(has_name) else result  # The interpreter goes by such names.


def settled(value: Any) -> Any:
    """The value on the release that is followed. Releases that have another are followed later."""
    return value.toolkit.pick(value.values, _sameness) if type(value) is Varying else value


def choices_of(value: Any) -> Sequence[Any]:
    if type(value) is Varying:
        value = settled(value)
    return value.choices if type(value) is Either else (value,)


def lifted(function: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    """The function's result, on each release if one of the values varies."""
    for value in values:
        if type(value) is Varying:
            return varying(value.toolkit, lambda: function(list(map(settled, values))))
    return function(values)


def either(values: Iterable[Any]) -> Any:
    return lifted(_either, list(values))


def on_each(function: Callable[..., Any], *values: Any) -> Any:
    """The function's result for every choice of the values. What Python would refuse is unknown."""
    for value in values:
        if type(value) is Either or type(value) is Varying:
            return lifted(lambda its: _on_choices(function, its), list(values))
    try:
        return function(*values)
    except FAILURES:
        return UNKNOWN


def truth(value: Any) -> bool | None:
    if type(value) is Varying:
        return value.toolkit.decide(lambda: truth(settled(value)))
    if type(value) is Either:
        return found.pop() if len(found := set(map(truth, value.choices))) == 1 else None
    return None if label_of(value) is not None else bool(value)


def _on_choices(function: Callable[..., Any], values: list[Any]) -> Any:
    choices = islice(product(*map(choices_of, values)), MOST_CHOICES**2)
    return either([on_each(function, *chosen) for chosen in choices])


def _either(values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    choices = list({_identity(each): each for value in values for each in choices_of(value)}.values())
    if len(choices) > MOST_CHOICES:  # Those that name an architecture or a standard matter most.
        by_flags = {tuple(re.findall(r"(?:sm_|compute_|std=)[\w+]+", repr(each))): each for each in choices}
        choices = [*list(by_flags.values())[: MOST_CHOICES - 1], UNKNOWN]
    return choices[0] if len(choices) == 1 else Either(choices) if choices else None


def _identity(value: Any) -> object:
    if isinstance(value, _SCALARS):
        return value, getattr(getattr(value, "text", value), "origins", None)
    return id(value)


def _sameness(value: Any) -> object:
    """Two lists are never the same, since the script may change one."""
    if isinstance(value, tuple | Either):
        return type(value), *map(_sameness, value if isinstance(value, tuple) else value.choices)
    return type(value), _identity(value)

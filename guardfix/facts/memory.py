"""Answers that are worked out once for a tree."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar


class Remembering:
    @cached_property
    def results(self) -> dict[object, Any]:
        return {}


P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner", bound=Remembering)


def remembered(function: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Keeps its results on its first argument, so they last as long as that does."""

    @wraps(function)
    def recalling(owner: Owner, /, *arguments: P.args, **named: P.kwargs) -> T:
        if (key := (function, *arguments, *named.items())) not in owner.results:
            owner.results[key] = function(owner, *arguments, **named)
        return owner.results[key]  # type: ignore[no-any-return]

    return recalling

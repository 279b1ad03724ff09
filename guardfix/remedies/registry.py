"""Finds the remedies: each is a function in a file of this package, marked with its stage."""

from collections.abc import Callable, Collection, Iterator
from enum import IntEnum, auto
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from guardfix import remedies
from guardfix.catalog.entries import Kind
from guardfix.facts.use import Use
from guardfix.remedies.context import UseContext
from guardfix.remedies.remedy import Remedy
from guardfix.rules.registry import REMOVED, SIGNATURE_CHANGED, TOO_NEW

Propose = Callable[
    [UseContext], Iterator[Remedy]
]  # It raises NoFix where a fact that it needs is not proved.
CONSTANTS = (Kind.ENUMERATOR, Kind.MACRO)
IN_CODE = frozenset(Kind) - {Kind.HEADER}


class Stage(IntEnum):
    """The order in which remedies are tried."""

    FORWARDED = auto()  # Alone serves a call whose arguments do not stand after its name.
    OWN_PATH = auto()  # What the project has written for other releases.
    RESPELT = auto()
    SAME = auto()
    RAISED_GUARD = auto()
    ADAPTED = auto()
    LESSER = auto()
    SUPPLIED = auto()  # By what another fix declares anyway.
    ANSWERED = auto()
    NEVER_RUN = auto()
    LEFT_OUT = auto()
    FAILING_CALL = auto()
    FAILING_CHOICE = auto()
    FAILING_REGION = auto()
    LAST_RESORT = auto()
    STOPPING = auto()
    STOPPING_REGION = auto()


class Registered(NamedTuple):
    stage: Stage
    rules: Collection[str]
    kinds: Collection[Kind]
    propose: Propose

    def fits(self, use: Use) -> bool:
        is_understood = not (use.doubt and use.rule == SIGNATURE_CHANGED)
        is_for_call = (use.passed is not None) == (self.stage is Stage.FORWARDED)
        return use.rule in self.rules and use.entry.kind in self.kinds and is_understood and is_for_call


def remedy(
    stage: Stage,
    rules: Collection[str] = (TOO_NEW, REMOVED, SIGNATURE_CHANGED),
    kinds: Collection[Kind] = IN_CODE,
) -> Callable[[Propose], Registered]:
    return lambda propose: Registered(stage, rules, kinds, propose)


@cache
def all_remedies() -> list[Registered]:
    """By stage, and within one by file and then as the file has them."""
    names = sorted(module.name for module in iter_modules(remedies.__path__))
    values = (
        value for name in names for value in vars(import_module(f"{remedies.__name__}.{name}")).values()
    )
    return sorted((value for value in values if isinstance(value, Registered)), key=lambda each: each.stage)

"""The types that a template's parameters are given."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from guardfix.cpp.nodes import Declaration, Declarator, Node
from guardfix.cpp.scopes import scope_of
from guardfix.facts.symbols import call_by
from guardfix.facts.type_values import UNKNOWN, Type, distinct

if TYPE_CHECKING:
    from guardfix.facts.types import Types

_MOST_MENTIONS = 300  # Of a template whose arguments are looked at.
_MOST_TYPES = 1000


class Instances:
    def __init__(self, types: "Types") -> None:
        self._types, self._arguments_for = types, cache(self._all_arguments_for)

    def given(self, parameter: Declarator, name: Node) -> list[Type]:
        """What one mention of a template gives its parameter, in angle brackets or by a call's arguments."""
        template, position = scope_of(parameter), parameter.declaration.position
        if position < len(arguments := name.parts("")):
            return self._types.as_declared(arguments[position])
        call, found = call_by(name), list[Type]()
        arguments = call.arguments if call else name.parts("parameter")  # Those of an explicit instance.
        taking = template.parameters if isinstance(template, Declaration) else []
        for taken, argument in zip(taking, arguments, strict=False):
            is_spelt = taken.type and parameter.op in taken.type.op.split()
            if is_spelt and (wanted := self._types.as_declared(taken)[0]).declared is parameter:
                fitting = (
                    it
                    for it in self._types.as_declared(argument)
                    if it.levels >= wanted.levels or not it.name
                )
                found += (it.under(-min(wanted.levels, it.levels)) for it in fitting)
        return [each for each in found if each.name] or self._types.of_all([parameter.value])

    def bound(self, types: Iterable[Type], template: Node | None, name: Node | None) -> Iterator[Type]:
        """With a template's parameters as one mention of it gives them."""
        for each in types:
            if name and each.parameter and scope_of(each.parameter) is template:
                yield from (it.under(each.levels, each.is_const) for it in self.given(each.parameter, name))
            else:
                yield each

    def instantiated(self, types: list[Type]) -> list[Type]:
        """With each type that the tree gives a parameter in its place."""
        found, pending, seen = [], list(types), set(types)
        for each in pending:
            if not (parameter := each.parameter) or len(seen) > _MOST_TYPES or self._types.stays_generic:
                found.append(UNKNOWN if parameter else each)
                continue
            fresh = [it for it in self._arguments_for(each, parameter) if it not in seen]
            pending += fresh
            seen.update(fresh)
        return distinct(found)

    def _all_arguments_for(self, dependent: Type, parameter: Declarator) -> list[Type]:
        """The same whoever asks. An argument that takes another template's mentions to tell is unknown."""
        template = scope_of(parameter)
        word = template.name if isinstance(template, Declaration) else ""
        if len(self._types.names.places(template.source, word)) > _MOST_MENTIONS:
            return [UNKNOWN]
        names = filter(instantiates, self._types.names.mentions(template.source, word))
        with self._types.generic(is_nested=True):
            return distinct([it for name in names for it in self.bound([dependent], template, name)])


def instantiates(name: Node) -> bool:
    """Whether a mention of a template gives it arguments, and is no specialisation."""
    if isinstance(name, Declarator):
        return "template" in name.declaration.specifiers
    return name.role != "name" and bool(name.children or call_by(name))

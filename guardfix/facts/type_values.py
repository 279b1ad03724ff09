"""A type as the facts know it, and the types that the catalog gives."""

from collections.abc import Iterable
from typing import NamedTuple

from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declarator, Node
from guardfix.cpp.tokens import TYPE_WORDS, is_identifier, tokens_in
from guardfix.facts.meanings import is_type_parameter
from guardfix.facts.signatures import record_of


class Type(NamedTuple):
    name: str = ""  # For the toolkit's, as in the catalog. Empty if it is unknown.
    levels: int = 0  # Of pointers and arrays.
    is_const: bool = False  # What is left without those.
    declared: Node | None = None  # The project's class; a template's parameter; a function or its pointer.
    written: Node | None = None  # The name with its template arguments, or one that is not in the tree.

    @property
    def parameter(self) -> Declarator | None:
        """The template's parameter that it is."""
        declared = self.declared
        return declared if isinstance(declared, Declarator) and is_type_parameter(declared) else None

    def under(self, levels: int, is_const: bool = False) -> "Type":
        is_const = self.is_const or (is_const and not self.levels)
        return self._replace(levels=self.levels + levels, is_const=is_const)


UNKNOWN = Type()


def catalogued(entry: Entry | None, first: Iterable[Type] = ()) -> list[Type]:
    """A type, or that of a field, a variable or a function's result. `first` tells overloads apart."""
    if not entry or not entry.present or entry.kind is Kind.NAMESPACE:
        return [UNKNOWN]
    newest = entry.present[max(entry.present)]
    if entry.kind is Kind.TYPE and "::" not in entry.name:
        return [_from_text(entry.name)]
    if entry.kind is Kind.TYPE or newest.type in ("struct", "union"):
        return [Type(entry.name)]
    if scope := entry.name.rpartition("::")[0]:
        return catalogued(lookup(f"{scope.partition('::')[0]}::{newest.type}") if newest.type else None)
    forms, given = newest.signatures, {each.name for each in first}
    fitting = [form for form in forms if any(_from_text(it.type).name in given for it in form.parameters[:1])]
    return [_from_text(form.result) for form in fitting or forms] or [_from_text(newest.type)]


def _from_text(text: str) -> Type:
    """As the catalog spells it."""
    words = tokens_in(text)
    name = next(filter(is_identifier, words), " ".join(word for word in words if word in TYPE_WORDS))
    entry = lookup(name)
    aliased = entry.present[max(entry.present)].type if entry and entry.present else ""
    found = _from_text(aliased) if "*" in aliased and "(" not in aliased else Type(record_of(name) or name)
    return found.under(text.count("*") + text.count("["), "const" in tokens_in(text.partition("*")[0]))


def distinct(types: Iterable[Type]) -> list[Type]:
    return list(dict.fromkeys(types)) or [UNKNOWN]

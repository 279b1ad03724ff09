"""Members of the classes of CUB, Thrust and cooperative groups, by the types of their objects."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of, lacking, usable
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import entries_for, lookup
from guardfix.cpp.nodes import Form
from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.cpp.text import Source
from guardfix.cpp.words import offsets_of
from guardfix.facts.candidates import Hits
from guardfix.facts.expansions import is_code
from guardfix.facts.meanings import access_of
from guardfix.facts.services import Facts
from guardfix.facts.signatures import builds_by_signature
from guardfix.facts.symbols import call_by

_ELEMENT = "get"  # A tuple's takes template arguments, unlike the many others of that name.


class Method(NamedTuple):
    name: Span
    entry: Entry
    doubt: str | None  # Why its object may be of another class.

    @property
    def with_class(self) -> int:
        """The builds that have its class. In the others the class is the finding."""
        owner = _class_of(self.entry)
        return buildsets.CUDA & ~lacking(owner) if owner else 0


def methods_in(facts: Facts, source: Source, hits: Hits) -> Iterator[Method]:
    flat, types, selected = flat_syntax(source), facts.types, facts.program.selected
    words = [
        word for word in hits.members if any(_may_fail(each) & selected for each in _methods_named(word))
    ]
    for word in sorted(words) if words and facts.namespaces.may_be_named_in(source.path, hits) else ():
        for at in offsets_of(source, word):
            if not is_code(source, at) or not flat.precedes(at, (".", "->", "::", "template")):
                continue
            if word == _ELEMENT and not flat.follows(at + len(word), "<"):
                continue
            name = facts.symbols.node(source, at)
            if name.form is not Form.NAME or name.at != at or facts.detection.covers(name):
                continue
            is_method = any(each.kind is Kind.FUNCTION for each in _methods_named(word))
            if not (call_by(name) if is_method else "::" in name.op):
                continue
            # `cub::Class::Method` is a qualified name like any other.
            if (
                not flat.precedes(at, ">::")
                and "::" in name.op
                and facts.namespaces.meaning(source, at, name.op)
            ):
                continue
            owners = types.owners(name)
            meanings = [
                it for each in owners for it in types.members(each, word) or [name]
            ] or types.meanings(name)
            ours = [each for each in _methods_named(word) if each in meanings]
            is_sure = all(each in ours for each in meanings)
            may_be_ours = word != _ELEMENT or all(each.op.isdigit() for each in name.children)
            if not ours and None in meanings and access_of(name) and may_be_ours:
                ours = _possible(facts, source, word)
            for entry in ours:
                doubt = (
                    None
                    if is_sure
                    else f"the object cannot be shown to be a {entry.name.rpartition('::')[0]}"
                )
                yield Method(name.word_span, entry, doubt)


def _possible(facts: Facts, source: Source, word: str) -> list[Entry]:
    """For an object of unknown type: a method of a class that the file names, if the project has none."""
    if any(own.is_member for own in facts.own.visible(source, word)):
        return []
    named = [it for it in _methods_named(word) if next(offsets_of(source, it.name.split("::")[-2]), None)]
    if not named:
        facts.program.tree.unchecked["methods on objects whose class the tree does not show"].add(source.path)
    return named[:1]


def _may_fail(method: Entry) -> int:
    """The builds that have its class, but not every form of it."""
    owner, forms = _class_of(method), builds_by_signature(method.name).values()
    return (
        (lacking(method) | any_of(usable(method) & ~each for each in forms)) & ~lacking(owner) if owner else 0
    )


def _class_of(method: Entry) -> Entry | None:
    owner = lookup(method.name.rpartition("::")[0]) if "::" in method.name else None
    return owner if owner and owner.kind is Kind.TYPE else None


@cache
def _methods_named(word: str) -> tuple[Entry, ...]:
    return tuple(filter(_class_of, entries_for(word)))

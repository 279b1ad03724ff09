"""Where a project specialises a class template."""

from collections.abc import Iterator

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.text import Source, occurrences
from guardfix.facts.services import Facts

POINTER, TRAITS = "thrust::pointer", "iterator_traits"


def specialised_by(name: Node, end: int) -> Declaration | None:
    """The `template <> struct name<int> {}` that a name heads, if its last word ends at an offset."""
    head = name.parent
    if name.role != "name" or name.word_span.end != end or not name.text.endswith(">"):
        return None
    return head if isinstance(head, Declaration) and head.form is Form.CLASS else None


def pointer_traits_in(facts: Facts, source: Source) -> Iterator[Node]:
    """The heads of its specialisations of std::iterator_traits for a thrust::pointer."""
    for at in occurrences(source.code, TRAITS):
        name = facts.symbols.node(source, at)
        if (declaration := specialised_by(name, at + len(TRAITS))) and declaration.scope == ("std",):
            types = (each for argument in name.children for each in facts.types.as_declared(argument))
            if any(each.name == POINTER and not each.levels for each in types):
                yield name

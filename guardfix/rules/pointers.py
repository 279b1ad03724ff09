"""A function's address, given to a pointer whose type an added `const` no longer fits."""

from guardfix.catalog.availability import any_of, usable
from guardfix.catalog.entries import Entry, Signature
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.signatures import builds_by_signature
from guardfix.facts.types import Types

Constness = tuple[bool, ...]  # For each parameter, whether it points to something constant.


def builds_with_address(types: Types, name: Node, entry: Entry) -> int:
    """The builds in which the address of a function has the type that it is given to. In doubt, all."""
    forms = [(constness_of(form), mask) for form, mask in builds_by_signature(entry.name).items()]
    wanted = _wanted(types, name) if len({constness for constness, _ in forms}) > 1 else []
    return any_of(mask for constness, mask in forms if constness in wanted) or usable(entry)


def constness_of(signature: Signature) -> Constness:
    halves = (spelt_out(parameter.type).partition("*") for parameter in signature.parameters)
    return tuple(bool(star) and "const" in tokens_in(pointee) for pointee, star, _ in halves)


def spelt_out(type_text: str) -> str:
    """With the pointer that a name of the toolkit stands for, such as `cusparseConstDnMatDescr_t`."""
    named = (entry.present[max(entry.present)].type for entry in map(lookup, tokens_in(type_text)) if entry)
    return next((text for text in (type_text, *named) if "*" in text and "(" not in text), type_text)


def _wanted(types: Types, name: Node) -> list[Constness]:
    """A template's parameter has the types that the other arguments beside the address give it."""
    value = name.parent if name.parent and name.parent.is_a(Form.UNARY, "&") else name
    holder, found = value.grouped.parent, []
    if holder and holder.is_a(Form.CAST, "(", "reinterpret_cast"):
        return []
    for function in filter(None, (each.declared for each in types.wanted(value))):
        template = next((it for it in function.ancestors() if it.part("template")), None)
        taken = [
            next(types.instances.bound(types.as_declared(each), template, holder))
            for each in function.parts("parameter")
            if isinstance(each, Declaration)
        ]
        if not all(each.name or each.levels for each in taken):
            return []
        found.append(tuple(each.is_const and each.levels > 0 for each in taken))
    return found

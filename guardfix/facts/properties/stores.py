"""Everything that gives a cudaDeviceProp, or an element of an array of them, a new value."""

from collections.abc import Iterator
from typing import NamedTuple

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.effects import is_zero
from guardfix.facts.memory import remembered
from guardfix.facts.properties.steady import (
    is_local,
    is_steady,
    is_unconditional,
    mentions,
    parts_of,
    variable_of,
    writes,
)
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of, call_by
from guardfix.facts.values import only_read

_QUERY = "cudaGetDeviceProperties"
_DEEPEST = 4  # References and calls.
_ALLOCATING = ("malloc", "calloc", "std::malloc", "std::calloc")
_SIZING = ("size", "empty", "capacity", "reserve", "resize", "clear")


class Slot(NamedTuple):
    """Where a struct is: `prop`, `*pointer`, `gpu.prop` or `props[index]`."""

    holder: Node
    subscript: Node | None = None

    @property
    def owner(self) -> Node | None:
        """The object that has it as a member, unless that is `this`."""
        return owner_of(self.holder)


class Store(NamedTuple):
    """With neither a device nor a value, it hands the struct to code that may change it at any time."""

    at: Node
    slot: Slot | None = None
    device: Node | None = None  # A query fills it for this one.
    value: Node | None = None  # It becomes a copy of this.

    @property
    def escapes(self) -> bool:
        return not self.device and not self.value


def owner_of(member: Node) -> Node | None:
    owner = member.children[0].bare if member.form is Form.MEMBER else None
    return None if not owner or owner.op == "this" else owner


def slot_of(facts: Facts, node: Node) -> Slot | None:
    """Of a struct or a pointer to one. A local reference or pointer stands for what it was given."""
    node, parts = node.bare, node.bare.children
    if node.is_a(Form.UNARY, "&", "*"):
        return slot_of(facts, parts[0])
    if len(parts) == 2 and (node.form is Form.INDEX or node.is_a(Form.BINARY, "+")):
        return Slot(parts[0].bare, parts[1].bare) if variable_of(facts, parts[0].bare) else None
    if len(parts) == 2 and node.callee and node.callee.op == "at" and parts[0].form is Form.MEMBER:
        is_standard = not facts.symbols.functions(node)
        return Slot(parts[0].children[0].bare, parts[1].bare) if is_standard else None
    if not isinstance(node, Declarator) and not variable_of(facts, node):
        return None
    alias = local_of(node)
    if alias and alias.value and not alias.value.holds(node) and not alias.declaration.role:
        is_fixed = "&" in alias.marks or (alias.value.is_a(Form.UNARY, "&") and not writes(facts, alias))
        slot = (
            slot_of(facts, alias.value) if is_fixed and "static" not in alias.declaration.specifiers else None
        )
        if slot and is_still(facts, slot, alias, node):
            return slot
    return Slot(node)


def is_still(facts: Facts, slot: Slot, start: Node, end: Node) -> bool:
    """Whether it is the same struct at both places."""
    if (owner := slot.owner) and not (local := local_of(owner)):
        return False
    if owner and local and slot.holder.op == "->" and not is_steady(facts, owner, start, end):
        return False
    return not slot.subscript or is_steady(facts, slot.subscript, start, end)


@remembered
def stores_of(facts: Facts, variable: Declarator, depth: int = 0) -> list[Store]:
    """By its name or through an alias, but not what it starts as if it is a parameter or an alias itself."""
    found = [each for name in mentions(facts, variable) for each in _stores(facts, name, depth)]
    is_struct = not variable.marks and _is_struct(facts, variable)
    starts = [*variable.parts("argument"), *filter(None, [variable.value])]
    if variable.declaration.in_class:  # `prop(prop)` reads as the parameter twice.
        names = facts.symbols.names_near(variable.source, variable.word)
        calls = (call for name in names if (call := call_by(name)) and call.role == "initialiser")
        found += [Store(call) for call in calls if not _is_blank(call.arguments, is_struct, facts)]
    if is_struct and len(starts) == 1 and not is_zero(starts[0]):
        found.append(Store(variable, Slot(variable), value=starts[0]))
    elif not depth and not _is_blank(starts, is_struct, facts):
        found.append(Store(variable))
    return found


def are_all(facts: Facts, variable: Declarator, stores: list[Store]) -> bool:
    """Braces can give a member of a plain struct a value without naming it, which takes another query."""
    holder, symbols = variable.declaration.outer, facts.symbols
    if not holder or not variable.declaration.in_class:
        return True
    if "private" in tokens_in(holder.text) or any(each.is_structor for each in holder.members):
        return True
    names = (name for source in symbols.files_naming(_QUERY) for name in symbols.names_in(source, _QUERY))
    calls = {
        call_by(each)
        for name in names
        for each in (symbols.expansions(name) if name.syntax.is_macro else [name])
    }
    return calls <= {each.at for each in stores}


def _is_blank(starts: list[Node], is_struct: bool, facts: Facts) -> bool:
    """Zeros, new memory, or the size of a vector."""
    if len(starts) != 1:
        return not starts
    start = starts[0].bare
    while start.form is Form.CAST:
        start = start.children[-1].bare
    is_new = (start.is_a(Form.UNARY, "new") and "{" not in start.text) or (
        start.callee is not None and start.callee.op in _ALLOCATING
    )
    is_count = all(each.name.endswith(("int", "size_t", "unsigned")) for each in facts.types.of(start))
    return is_zero(start) or (not is_struct and (is_new or is_count))


def _is_struct(facts: Facts, node: Node) -> bool:
    return any(each.name == "cudaDeviceProp" and not each.levels for each in facts.types.of(node))


def _stores(facts: Facts, node: Node, depth: int) -> Iterator[Store]:
    """What is done with a struct, or with a pointer, an array or a vector."""
    node, is_struct = node.grouped, _is_struct(facts, node)
    parent = node.parent or node
    is_first = not node.position
    if parent.form is Form.UNEVALUATED or (parent.role == "initialiser" and is_first):
        return
    if parent.form is Form.MEMBER and is_first:
        if not (call := call_by(parent.children[-1])):
            return
        method = parent.children[-1].op
        if method in ("at", "data", "get"):
            yield from _stores(facts, call, depth)
        elif method == "push_back" and len(call.arguments) == 1:
            yield Store(call, Slot(node), value=call.arguments[0])
        elif method not in _SIZING or len(call.arguments) > 1:
            yield Store(call)
    elif (
        parent.is_a(Form.UNARY, "&" if is_struct else "*")
        or (parent.form is Form.INDEX and is_first)
        or parent.is_a(Form.BINARY, "+")
        or (parent.is_a(Form.CAST) and not is_struct)
    ):
        yield from _stores(facts, parent, depth)
    elif parent.is_a(Form.ASSIGN, "=") and is_first:
        if is_struct:
            yield Store(parent, slot_of(facts, node), value=parent.children[1])
        elif not _is_blank(parent.children[1:], is_struct, facts):
            yield Store(parent)
    elif isinstance(parent, Declarator) and (not is_struct or "&" in parent.marks):
        yield from _through(facts, parent, parent, depth)
    elif node.role == "range" and isinstance(element := node.previous, Declaration):
        for each in (it for it in element.declarators if "&" in it.marks):
            yield from _through(facts, each, node, depth)
    elif (call := argument_of(node)) and not (is_struct and only_read(facts.symbols, node)):
        yield from _in_call(facts, call, node, depth)
    elif is_struct:
        yield from () if only_read(facts.symbols, node) else [Store(node)]
    elif not (parent.op in ("!", "==", "!=", "delete") or node.role == "test" or _is_lent(facts, parent)):
        yield Store(node)


def _is_lent(facts: Facts, use: Node) -> bool:
    """Whether it is returned as a pointer to const."""
    function = use.around(Form.FUNCTION, Form.LAMBDA) if use.is_a(Form.JUMP, "return") else None
    result = function.type if isinstance(function, Declaration) else None
    return bool(result and all(each.is_const for each in facts.types.of(result)))


def _through(facts: Facts, alias: Declarator, at: Node, depth: int) -> Iterator[Store]:
    """A store through an alias whose struct is not known may be one to any."""
    if depth >= _DEEPEST or not is_local(alias):
        yield Store(at)
        return
    for each in stores_of(facts, alias, depth + 1):
        is_known = each.slot and local_of(each.slot.holder) is not alias
        yield each if is_known else Store(at)


def _in_call(facts: Facts, call: Node, argument: Node, depth: int) -> Iterator[Store]:
    name, functions = call.callee.op if call.callee else "", facts.symbols.functions(call)
    if is_query(facts, call) and argument.position == 1:
        yield Store(call, slot_of(facts, argument), call.arguments[1].bare)
        return
    if not functions and name.removeprefix("std::") == "free":
        return
    if not functions and name.removeprefix("std::") == "memset" and is_zero(call.arguments[1]):
        yield Store(call, slot_of(facts, argument), value=call.arguments[1])
        return
    taking = [it for each in functions for it in each.parameters[argument.position - 1 : argument.position]]
    if len(taking) != 1 or not functions[0].body or not taking[0].declarators or depth >= _DEEPEST:
        yield Store(call)
    elif inner := stores_of(facts, taking[0].declarators[0], depth + 1):
        only, function = inner[0], functions[0]
        is_plain = len(inner) == 1 and only.slot and not only.slot.subscript and is_always_run(facts, only.at)
        device = argument_for(facts, call, function, only.device) if is_plain else None
        yield Store(call, slot_of(facts, argument), device)


def is_query(facts: Facts, call: Node) -> bool:
    """By its own name, or by a macro for that."""
    meanings = facts.types.meanings(call.callee) if call.callee and len(call.arguments) == 2 else []
    names = {each.text.strip() if isinstance(each, Node) else each and each.name for each in meanings}
    return names == {_QUERY}


def is_always_run(facts: Facts, part: Node) -> bool:
    """In each call of its function, or each round of its loop."""
    statement = part.statement or part
    body = statement if statement.role == "body" else statement.parent or statement
    jumps = (each for each in parts_of(facts, part) if each.form is Form.JUMP and body.holds(each))
    is_top = body.parent is not None and body.parent.form in (Form.FUNCTION, Form.FOR)
    return is_top and is_unconditional(part) and not any(each.start < part.start for each in jumps)


def argument_for(facts: Facts, call: Node, function: Declaration, value: Node | None) -> Node | None:
    """What a call passes for a parameter that its function leaves as it is."""
    local = local_of(value) if value else None
    if not local or local.declaration not in function.parameters or local.marks or writes(facts, local):
        return None
    position = function.parameters.index(local.declaration)
    return next((each.bare for each in call.arguments[position:]), None)

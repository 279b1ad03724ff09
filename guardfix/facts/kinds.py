"""What a call's arguments are, as far as that tells one release's signature from another's."""

from collections.abc import Mapping, Sequence

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.tokens import KEYWORDS
from guardfix.facts.arguments import Argument
from guardfix.facts.effects import is_zero
from guardfix.facts.flow.constants import constant_at
from guardfix.facts.services import Facts
from guardfix.facts.signatures import SCALAR, TO_INT, Shape, kind_of, structs_in, width_of
from guardfix.facts.types import INTEGERS
from guardfix.facts.unit_text import Probe
from guardfix.model.reach import Reach

_BOTH = "its argument {} may be a number or a null pointer: cast it, or write nullptr"
_BRACES = "its argument {} may be a number or a struct: write its type"


def kinds_of(
    facts: Facts, arguments: Sequence[Argument], asked: Reach, known: Mapping[Shape, int], live: int = 0
) -> tuple[Shape, str | None]:
    """With a doubt, if an argument's kind matters and is unknown. An intrinsic has no `live` builds."""
    structs = tuple(sorted({name.rstrip("*") for name in structs_in(known)}))
    options = [{shape[index] for shape in known} - {None} for index in range(len(arguments))]
    telling = {index: each for index, each in enumerate(arguments) if not live or len(options[index]) > 1}
    types = _types(facts, telling, asked, structs)
    kinds: list[str | None] = [None] * len(arguments)
    doubt = None
    for index, argument in telling.items():
        found, later = types.get(index), arguments[index + 1 :]
        takes_both = live and SCALAR in options[index] and options[index] - {SCALAR, *structs}
        if takes_both and _is_zero(facts, argument) and "nullptr_t" not in (found or ""):
            if not doubt and _is_count(facts, arguments, index):
                kinds[index] = SCALAR
            elif not all(_is_zero(facts, each) for each in later):  # Those land on other parameters.
                doubt = _BOTH.format(argument.node.text)
        elif found and not (live and _is_own_class(found)):
            kinds[index] = width_of(found) if TO_INT in options[index] else kind_of(found, not live)
        elif argument.node.form is Form.LIST and SCALAR in options[index] and is_zero(argument.node):
            doubt = _BRACES.format(argument.node.text)
        elif argument.node.form is Form.LIST:
            kinds[index] = min(options[index] & set(structs), key=str, default=None)
        elif live and _number(argument.node):
            kinds[index] = SCALAR
        elif live:
            # A struct has to be named in the unit, unless a function gives it and no build takes a number.
            takes_number = any(mask & live for shape, mask in known.items() if shape[index] == SCALAR)
            unit = facts.program.companions(argument.place.source.path)
            may_be_struct = any(name in source.code for source in unit for name in structs)
            may_be_struct |= argument.node.form is Form.CALL and not takes_number
            if options[index] <= {SCALAR, *structs} and not may_be_struct:
                kinds[index] = SCALAR
            else:
                why = "may convert to that of either form" if found else "is unknown"
                doubt = f"the type of its argument {' '.join(argument.node.text.split())} {why}"
    return tuple(kinds), doubt


def _is_zero(facts: Facts, argument: Argument) -> bool:
    """Whether it can be passed both as a number and as a null pointer, as far as its spelling goes."""
    node, home = argument.node.bare, argument.place.source
    if node.form is Form.LIST:
        return not node.children
    is_spelled = node.form is Form.LITERAL or node.op == "NULL" or facts.symbols.macros_at(node, home)
    return bool(is_spelled) and constant_at(facts.symbols, node, home).constant == "0"


def _is_count(facts: Facts, arguments: Sequence[Argument], index: int) -> bool:
    """Whether a 0 must be a number: a null array has no other length, and flags are no length."""
    last = lookup(arguments[-1].text)
    has_flags = last and last.kind is Kind.ENUMERATOR and index < len(arguments) - 1
    return bool(has_flags or (index and _is_zero(facts, arguments[index - 1])))


def is_flag(facts: Facts, argument: Argument) -> bool:
    node = argument.node
    if node.form is Form.LITERAL:
        return node.op in ("true", "false")
    return all(each[:2] == ("bool", 0) for each in facts.types.as_declared(node))


def _types(
    facts: Facts, arguments: Mapping[int, Argument], asked: Reach, structs: tuple[str, ...]
) -> dict[int, str | None]:
    """For a type that is not spelt nearby libclang is quicker than the tree, but lacks headers and macros."""
    types = {at: _declared_type(facts, each.node) for at, each in arguments.items() if _is_shown(each.node)}
    needed = {
        index: each
        for index, each in arguments.items()
        if not types.get(index) and not _number(each.node) and each.node.form is not Form.LIST
    }
    for source in dict.fromkeys(each.place.source for each in needed.values()):
        here = {index: each for index, each in needed.items() if each.place.source is source}
        probes = [Probe(each.place.offset, each.text, structs) for each in here.values()]
        for index, found in zip(here, facts.oracle.types(source, asked, probes), strict=True):
            types[index] = found or _declared_type(facts, here[index].node)
    return types


def _is_shown(value: Node) -> bool:
    """A local or a cast, or an element, a member or an offset of one."""
    while (value := value.bare).form in (Form.INDEX, Form.MEMBER, Form.UNARY) or value.is_a(Form.BINARY, "+"):
        value = value.children[0]
    return value.form is Form.CAST or bool(local_of(value))


def _declared_type(facts: Facts, value: Node) -> str | None:
    """Where it has one type in all builds, and that is no class of the project's or the standard's."""
    if value.syntax.is_macro and not local_of(value):  # It would take a look at every invocation.
        return None
    first, *others = facts.types.of(value)
    if others or not first.name or "::" in first.name:
        return None
    if first.name in INTEGERS and first.levels:
        return first.name + "*" * first.levels
    if first.name in INTEGERS or (first.declared and first.declared.form is Form.ENUM):
        return "int" + "*" * first.levels
    return None if first.declared else first.name + "*" * first.levels


def _number(node: Node) -> str | None:
    literal = node.children[0] if node.is_a(Form.UNARY, "-") else node
    return node.text if literal.form is Form.LITERAL and literal.op[0].isdigit() else None


def _is_own_class(type_text: str) -> bool:
    """Such a type may convert to anything."""
    is_pointer = "*" in type_text or "nullptr_t" in type_text
    return not is_pointer and not all(word in KEYWORDS or lookup(word) for word in type_text.split())

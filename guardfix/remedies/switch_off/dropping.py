"""Leaves a whole declaration out, and with it whatever needs it."""

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.syntax import Span
from guardfix.facts import device
from guardfix.facts.answers import place_of
from guardfix.facts.dependents import dependents_of, filled_by_position, naming_what_it_builds
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of, is_file_local
from guardfix.fallbacks.snippets import snippet
from guardfix.model.errors import NoFix
from guardfix.remedies.remedy import Extent
from guardfix.remedies.switch_off.removal import Removal

_INTERNAL = frozenset(("static", "inline", "constexpr", "__forceinline__", "__device__", "__global__"))


def drop_for_signature(
    removal: Removal, node: Node, declaration: Declaration | None, is_variable: bool
) -> None:
    """For a name that stands outside all functions' bodies."""
    member = next((each for each in (node, *node.ancestors()) if each.role == "member"), None)
    if not member or member.form in (Form.NAMESPACE, Form.UNKNOWN) or not node.syntax.balanced:
        raise NoFix(f"the code around {place_of(node)} could not be worked out")
    is_first_word = node.start == member.start and node is removal.context.name
    if (
        is_first_word
        and removal.use.entry.kind is Kind.MACRO
        and (member is not declaration or "\n" in node.syntax.code[node.end : node.syntax.after(node.end)])
    ):
        raise NoFix("what the macro expands to is not known, and the code after it may depend on that")
    if member is not declaration or not declaration:
        removal.add(node.source, member.span, "", Extent.DECLARATION)
        removal.follow(naming_what_it_builds(removal.facts, member))
        removal.follow(
            name
            for used in member.children[-1:] * member.is_a(Form.USING)
            for name in removal.facts.symbols.names_near(node.source, used.word)
        )
    elif initialiser := next((each for each in declaration.parts("initialiser") if each.holds(node)), None):
        if not is_variable or node.start != initialiser.start:
            raise NoFix(f"the constructor at {place_of(node)} depends on it and cannot report a failure")
        removal.add(node.source, _with_separator(initialiser), "", Extent.FRAGMENT)
    else:
        _refuse_if_others_need(removal.facts, node, declaration)
        drop_declaration(removal, declaration, for_signature=True)


def _with_separator(initialiser: Node) -> Span:
    """With its comma or colon."""
    before, after = initialiser.previous, initialiser.next
    assert before and after
    is_first_of_several = before.role != "initialiser" and after.role == "initialiser"
    return Span(initialiser.start, after.start) if is_first_of_several else Span(before.end, initialiser.end)


def _refuse_if_others_need(facts: Facts, node: Node, declaration: Declaration) -> None:
    """These serve code that has nothing to do with the missing name."""
    place, roles = place_of(node), {each.role for each in (node, *node.ancestors())}
    if "enumerator" in roles:
        raise NoFix(f"the enumeration at {place} depends on it")
    if "value" in roles and "parameter" in roles:
        raise NoFix(f"a default argument of {declaration.name} at {place} depends on it")
    if (
        len(declaration.declarators) > 1
        and not (declaration.type and declaration.type.holds(node))
        and declaration.form is Form.DECLARATION
    ):
        raise NoFix(f"the declaration at {place} declares other names too")
    if roles.isdisjoint(("value", "argument")) or declaration.function or declaration.is_alias:
        return
    if (entries := node.around(Form.LIST)) and len((entries.around(Form.LIST) or entries).children) > 1:
        raise NoFix(f"the other entries of {declaration.name} at {place} would go with it")
    if "extern" in declaration.specifiers or not (
        "const" in declaration.specifiers or is_internal(facts, declaration)
    ):
        raise NoFix(f"the exported {declaration.name} at {place} is initialised with it")


def drop_declaration(removal: Removal, declaration: Declaration, for_signature: bool) -> None:
    """`for_signature`: the missing name is in its type, so nobody can use it without having that name."""
    facts, name, place = removal.facts, declaration.name or "the function", place_of(declaration)
    if declaration.form is Form.FUNCTION and not declaration.result and not name.startswith("operator"):
        # Such as `TEST(suite, name) { ... }`, which would vanish with nobody noticing.
        raise NoFix(f"no fallback fits, and leaving out the body of {name} at {place} would go unnoticed")
    if not removal.fails_in_every_pass:
        raise NoFix(f"no fallback fits, and {name} at {place} cannot be left out for some architectures only")
    removal.add(declaration.source, declaration.span, _stand_in(removal, declaration), Extent.DECLARATION)
    if for_signature and _is_specialisation(declaration):
        return  # The template itself stays, and whoever wants this instance names the missing type.
    if _is_overloaded(facts, declaration):
        if not for_signature:
            raise NoFix(f"no fallback fits, and without {name} at {place} a call could take another overload")
        return
    is_variable = (
        declaration.form is Form.DECLARATION and not declaration.function and not declaration.is_alias
    )
    for declared in (*declaration.names, *declaration.enumerators):
        removal.follow(dependents_of(facts, declaration, declared.word), is_variable)
    if (outer := declaration.outer) and declaration.in_class and not declaration.function:
        removal.follow(filled_by_position(facts, outer))


def _stand_in(removal: Removal, declaration: Declaration) -> str:
    """C has no empty structs."""
    struct = declaration.outer
    if (
        not struct
        or not declaration.in_class
        or removal.facts.program.language(declaration.source.path) != "c"
    ):
        return ""
    is_last = all(member is declaration or removal.covers(member) for member in struct.members)
    return snippet("placeholder_member") if is_last else ""


def is_internal(facts: Facts, declaration: Declaration) -> bool:
    """Whether every user is in the tree, where it can be switched off too."""
    specifiers = device.specifiers(facts.program, declaration.source, declaration.specifiers)
    if (
        declaration.is_structor
        or "virtual" in specifiers
        or not {"override", "final"}.isdisjoint(declaration.qualifiers)
    ):
        return False
    if declaration.is_template:
        return True
    if "__global__" in specifiers and "static" not in specifiers:
        # With no launch in the tree, it is launched from outside, perhaps by its name.
        names = facts.symbols.names_near(declaration.source, declaration.name)
        return any(argument_of(name) or name.around(Form.LAUNCH, Form.CAST) for name in names)
    return declaration.in_class or is_file_local(declaration) or not specifiers.isdisjoint(_INTERNAL)


def _is_specialisation(declaration: Declaration) -> bool:
    return "template" in declaration.specifiers or any(
        each.syntax.follows(each.word_span.end, "<") for each in declaration.names
    )


def _is_overloaded(facts: Facts, function: Declaration) -> bool:
    """Whether a call by this name could still compile without the function, and quietly take another."""
    if not function.function:
        return False
    if (
        function.is_structor
        or function.name.startswith("operator")
        or (function.is_template and not function.parts("template"))
    ):
        return True
    others = facts.symbols.declarations(function.source, function.name)
    return any(
        each.scope == function.scope and each.function and each.parameter_types != function.parameter_types
        for each in others
    )

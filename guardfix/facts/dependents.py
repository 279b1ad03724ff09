"""The code that needs a declaration."""

from collections.abc import Iterator

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.scopes import local_of
from guardfix.cpp.words import offsets_of
from guardfix.facts.effects import is_zero
from guardfix.facts.expansions import is_code, names_built
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts

Scope = tuple[str, ...]


def dependents_of(facts: Facts, declaration: Declaration, word: str) -> Iterator[Node]:
    """The mentions of one of its names, but for those that are shown to mean a namesake."""
    for other in facts.symbols.files_near(declaration.source, word):
        for offset in offsets_of(other, word):
            node = facts.symbols.node(other, offset) if is_code(other, offset) else None
            if node and _may_mean(facts, node, offset, declaration, word):
                yield node


@remembered
def _rivals(facts: Facts, declaration: Declaration, word: str) -> set[Scope]:
    """The other scopes that declare the word."""
    return {each.scope for each in facts.symbols.declarations(declaration.source, word)} - {declaration.scope}


@remembered
def _may_mean(facts: Facts, node: Node, offset: int, declaration: Declaration, word: str) -> bool:
    access, rivals = node.parent, _rivals(facts, declaration, word)
    if isinstance(node, Declarator) and node.at == offset:
        return node.declaration.role == "member" and node.declaration.scope == declaration.scope
    if access and access.is_a(Form.MEMBER, ".", "->") and not node.next and access.children[0].text != "this":
        meanings = facts.types.meanings(node) if declaration.is_member and rivals else []
        scopes = (each.declaration.scope if isinstance(each, Declarator) else None for each in meanings)
        return declaration.is_member and (
            not meanings or any(it in (None, declaration.scope) for it in scopes)
        )
    parts = node.op.split("::")
    if word in parts and (qualifiers := list(filter(None, parts[: parts.index(word)]))):
        return not rivals or qualifiers[-1] in declaration.scope
    macro = node.source.defines.get(directive) if (directive := node.source.directive_at(offset)) else None
    if (
        local_of(node)
        or (macro and word in (macro.parameters or ()))
        or (declaration.is_member and not declaration.scope)
    ):
        return False
    around = declaration_at(node.syntax, offset)
    here = around.inner_scope if around else ()
    closer = [rival for rival in rivals if _is_within(here, rival)]
    if _is_within(here, declaration.scope):
        return not any(len(rival) > len(declaration.scope) for rival in closer)
    # Through a using-directive or a base class, unless something else of that name is in scope.
    classes = facts.symbols.declarations(node.source, here[-1]) if here else []
    return not closer and (
        not declaration.is_member or bool(macro) or any(each.part("base") for each in classes)
    )


def _is_within(inner: Scope, outer: Scope) -> bool:
    return inner[: len(outer)] == outer


def naming_what_it_builds(facts: Facts, statement: Node) -> Iterator[Node]:
    """Where code needs a name that a macro's invocation pastes together, or pastes that name itself."""
    for call in statement.children[:1]:
        built = _names_built(facts, call)
        for word in sorted(built):
            yield from facts.symbols.names_near(call.source, word)
        words = {each.op for argument in call.arguments for each in argument.walk() if each.form is Form.NAME}
        for name in (
            name for word in sorted(words) if built for name in facts.symbols.names_near(call.source, word)
        ):
            if (other := name.around(Form.CALL)) and not built.isdisjoint(_names_built(facts, other)):
                yield other


def _names_built(facts: Facts, call: Node) -> set[str]:
    arguments = [each.text for each in call.arguments]
    built = (name for body in facts.symbols.macros_at(call) for name in names_built(body.macro, arguments))
    return {name for name in built if not lookup(name)}


def filled_by_position(facts: Facts, struct: Declaration) -> Iterator[Node]:
    """Without one member, a list of values would quietly fill the wrong ones."""
    for name in (
        name for declared in struct.names for name in facts.symbols.names_near(struct.source, declared.word)
    ):
        holder = name.parent.parent if name.parent and name.parent.form is Form.TYPE else name.parent
        if isinstance(holder, Declaration):
            lists = [
                each.value.children
                for each in holder.declarators
                if each.value and each.value.form is Form.LIST
            ]
        else:
            lists = (
                [holder.arguments if holder.op == "{" else holder.children[-1].children]
                if holder
                and (
                    holder.is_a(Form.CALL, "{")
                    or (holder.form is Form.CAST and holder.children[-1].form is Form.LIST)
                )
                else []
            )
        if any(
            values and not all(map(is_zero, values)) and not values[0].text.startswith(".")
            for values in lists
        ):
            yield name

"""Which parameter or local variable a name means."""

from collections.abc import Iterator
from operator import attrgetter

from guardfix.cpp.nodes import SCOPES, Declaration, Declarator, Form, Node
from guardfix.cpp.text import occurrences

_PLACE = attrgetter("at")
_DECLARING = frozenset(
    Form[name] for name in "BLOCK IF SWITCH WHILE FOR TRY LAMBDA FUNCTION CLASS DECLARATION".split()
)


def local_of(name: Node) -> Declarator | None:
    """The declarator of the local variable, or the parameter of a function or template, that it names."""
    is_member = name.parent is not None and name.parent.form is Form.MEMBER and not name.next
    is_read = name.form is Form.NAME and not is_member and name.role != "qualifier"
    return local_named(name.op, name, name.start) if is_read else None


def local_named(word: str, inside: Node, offset: int) -> Declarator | None:
    """As `local_of`, for a word that stands, or would stand, at an offset in a node."""
    scope = inside if inside.form in _DECLARING else _scope_around(inside)
    while scope:
        if scope.declared is None and not scope.is_being_read:
            _list_declarations(scope)
        if scope.declared is not None:
            if scope.unread and word in scope.unread:
                _add(scope.declared, scope.unread.pop(word))
                scope.declared.get(word, []).sort(key=_PLACE)
            for declarator in reversed(scope.declared.get(word, ())):
                if (declarator.end if declarator.declaration.role == "capture" else declarator.at) <= offset:
                    return declarator
        scope = scope.declaring or _scope_around(scope)
    return None


def _scope_around(node: Node) -> Node | None:
    """The way up is remembered, since a long chain of operators is as deep as it is long."""
    passed, outer = [node], node.declaring or node.parent
    while outer and outer.form not in _DECLARING:
        passed.append(outer)
        outer = outer.declaring or outer.parent
    for each in passed:
        each.declaring = outer
    return outer


def scope_of(local: Declarator) -> Node:
    """The node in which it can be named."""
    parent = local.declaration.parent or local
    return parent.declaration if isinstance(parent, Declarator) else parent


def names_of(local: Declarator) -> Iterator[Node]:
    """Each later name that means it."""
    scope = scope_of(local)
    return (name for name in names_in(scope, local.op, local.at + 1) if local_of(name) is local)


def names_in(node: Node, word: str, start: int = 0) -> Iterator[Node]:
    """The names in a node that end in a word. Only the code around them is read."""
    for offset in occurrences(node.syntax.code, word, max(start, node.start), node.end):
        if (name := node.innermost(offset)).form is Form.NAME and name.at == offset:
            yield name


def _list_declarations(scope: Node) -> None:
    """One whose name is plain to see is only read when that name is looked up."""
    scope.declared, scope.unread = {}, {}
    is_only_template = scope.form in SCOPES or scope.form is Form.DECLARATION
    listed = [
        child
        for child in scope.children
        if isinstance(child, Declaration) and (child.role == "template" or not is_only_template)
    ]
    if isinstance(scope, Declaration) and scope.form is Form.FUNCTION:
        listed += scope.parameters
    for declaration in listed:
        if declaration.only_name:
            scope.unread.setdefault(declaration.only_name, []).append(declaration)
    _add(scope.declared, [each for each in listed if not each.only_name])


def _add(declared: dict[str, list[Declarator]], declarations: list[Declaration]) -> None:
    for declaration in declarations:
        for declarator in (*declaration.declarators, *declaration.enumerators):
            declared.setdefault(declarator.op, []).append(declarator)

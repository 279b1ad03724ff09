"""When an expression is evaluated, and what can stand in its place."""

from collections.abc import Callable, Iterable

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.effects import NOT_RUN, has_effect
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of, names_in
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import free_names, is_number_type
from guardfix.facts import conventions
from guardfix.facts.conditions import is_type_test
from guardfix.facts.expansions import macro_at
from guardfix.facts.symbols import Symbols, is_file_local

_DEEPEST_MACROS = 6
_ORDERED = ("&&", "||", ",", "<<", ">>")
_COMPARING = ("==", "!=", "<", ">", "<=", ">=", "&&", "||")
_RUN_ONCE = frozenset(("static", "constexpr", "thread_local", "__shared__"))


def only_reads(symbols: Symbols, expression: Node, depth: int = 0) -> bool:
    """Whether it can go unevaluated. In a macro's body, so must what the tree gives for its parameters."""
    macro = (
        macro_at(expression.source, expression.start) if expression.syntax.is_macro and not depth else None
    )
    for node in expression.walk(*NOT_RUN):
        if bodies := symbols.macros_at(node):
            parts = [each for body in bodies for each in body.root.children]
            if depth > _DEEPEST_MACROS or any(not each.is_a(Form.EXPRESSION, "") for each in parts):
                return False
            if not all(only_reads(symbols, each, depth + 1) for each in parts):
                return False
        elif has_effect(node) and not _observes(symbols, node, depth):
            return False
        elif macro and node.form is Form.NAME and node.op in (*(macro.parameters or ()), "__VA_ARGS__"):
            calls = symbols.expansions(node)
            given = (argument for call in calls for argument in call.arguments)
            if not calls or any(it.syntax.is_macro or not only_reads(symbols, it) for it in given):
                return False
    return True


def _observes(symbols: Symbols, call: Node, depth: int) -> bool:
    """`name.c_str()`. Where the tree has methods of that name, each only returns what it reads."""
    is_method = call.is_a(Form.CALL, "(") and call.children[0].form is Form.MEMBER and not call.arguments
    if not is_method or not call.callee or call.callee.word not in conventions.OBSERVING:
        return False
    bodies = [each.body.children if each.body else [] for each in symbols.functions(call)]
    return depth <= _DEEPEST_MACROS and all(
        len(each) == 1 and each[0].is_a(Form.JUMP, "return") and only_reads(symbols, each[0], depth + 1)
        for each in bodies
    )


def statement_opened_by(symbols: Symbols, node: Node, depth: int = 0) -> Node | None:
    """The statement that evaluates it exactly once, and may do so before all else that it does."""
    while not node.is_statement and (parent := node.parent):
        if not _starts_with(symbols, parent, node, depth):
            return None
        node = parent
    return node if node.is_statement else None


def _starts_with(symbols: Symbols, parent: Node, child: Node, depth: int) -> bool:
    if parent.form in (Form.IF, Form.SWITCH):
        return not child.position and parent.op != "constexpr"
    if isinstance(parent, Declaration):
        is_first = parent.declarators[:1] == [child] and not any(names_in(child, child.op))
        return parent.form is Form.DECLARATION and is_first and parent.specifiers.isdisjoint(_RUN_ONCE)
    if parent.form is Form.CHOICE or parent.form is Form.LIST or parent.is_a(Form.BINARY, *_ORDERED):
        return not child.position
    if parent.form is Form.CALL and child.position and not _passes_on(symbols, parent, child, depth):
        return False
    is_operation = parent.form in (Form.GROUP, Form.UNARY, Form.BINARY, Form.ASSIGN, Form.CAST, Form.CALL)
    is_holder = parent.form in (Form.EXPRESSION, Form.JUMP, Form.DECLARATOR)
    others = (each for each in parent.children if each is not child and each.form is not Form.NAME)
    return (is_operation or is_holder) and all(only_reads(symbols, each, 1) for each in others)


def _passes_on(symbols: Symbols, call: Node, argument: Node, depth: int) -> bool:
    """Whether the callee is a function, or a macro that evaluates the argument as a function would."""
    if not (name := call.callee) or not all(
        only_reads(symbols, it, 1) for it in call.arguments if it is not argument
    ):
        return False
    if not (bodies := symbols.macros_at(call)):
        is_function = ((entry := lookup(name.op)) and entry.kind is Kind.FUNCTION) or symbols.functions(call)
        is_check = conventions.is_check(name.word) and "assert" not in name.word.lower()
        return bool(is_function or is_check or "::" in name.op or name.word in conventions.PRINTING)
    for names in (body.names_for(argument) for body in bodies):
        opened = (
            statement_opened_by(symbols, names[0], depth + 1)
            if len(names) == 1 and depth < _DEEPEST_MACROS
            else None
        )
        if not opened or not _runs_first(opened):
            return False
    return True


def _runs_first(statement: Node) -> bool:
    """In its macro's body, after declarations with no value at most."""
    while parent := statement.parent:
        earlier = parent.children[: statement.position]
        is_first = all(isinstance(it, Declaration) and not any(map(has_effect, it.walk())) for it in earlier)
        runs_once = parent.form is Form.DO and any(it.text in ("0", "false") for it in parent.parts("test"))
        if not is_first or not (runs_once or parent.form is Form.BLOCK):
            return False
        statement = parent
    return True


def names_through_macros(symbols: Symbols, source: Source, written: Iterable[str]) -> set[str]:
    """The words, with those of the macros among them."""
    found = set(words := list(written))
    for word in words:  # The list grows.
        for body in symbols.macros(source, word):
            fresh = (
                {name for name, _ in free_names(body.macro.body)} - found - {*(body.macro.parameters or ())}
            )
            found |= fresh
            words += fresh
    return found


def outlives_in_macro(symbols: Symbols, inside: Node, word: str, may_go: Callable[[Node], bool]) -> bool:
    """Whether a macro's body can lose a word, and leave no variable or function of its users unused."""
    *_, root = inside.ancestors()
    others = (name for name in names_in(root, word) if not inside.holds(name) and not may_go(name))
    if any(name.parent and name.parent.op not in ("#", "=") for name in others):
        return True
    macro, calls = macro_at(inside.source, inside.start), symbols.expansions(inside)
    if (
        not macro
        or word in (*(macro.parameters or ()), "__VA_ARGS__")
        or local_named(word, inside, inside.start)
    ):
        return False
    is_target = any(name.parent and name.parent.is_a(Form.JUMP, "goto") for name in names_in(root, word))
    return lookup(word) is not None or not (
        is_target
        or any(call.syntax.is_macro or local_named(word, call, call.start) for call in calls)
        or any(is_file_local(it) for call in calls for it in symbols.declarations(call.source, word))
    )


def is_condition(node: Node) -> bool:
    """Whether the language converts it to `bool` where it stands."""
    node = node.grouped
    if not (parent := node.parent):
        return False
    is_test = node.role == "test" and parent.form is not Form.SWITCH
    return is_test or (parent.form is Form.CHOICE and not node.position) or parent.op in ("!", "&&", "||")


def gives_bool(symbols: Symbols, node: Node) -> bool:
    node = node.bare
    if local := local_of(node):
        return "bool" in local.declaration.specifiers and local.marks in ("", "&")
    if node.form is Form.CALL:
        return {each.result for each in symbols.functions(node)} == {"bool"}
    return node.is_a(Form.BINARY, *_COMPARING) or node.is_a(Form.UNARY, "!") or is_type_test(node)


def has_type_of_choice(kept: Node, lost: Node) -> bool:
    """Whether one side of `?:` alone gives the value that the choice gave. `c ? 1 : 2.0` is a double."""
    kind = _kind_of(kept.bare)
    return kind is not None and kind == _kind_of(lost.bare)


def _kind_of(node: Node) -> str | None:
    if node.form is Form.CHOICE and len(node.children) == 3:
        return _kind_of(node.children[1].bare) if has_type_of_choice(*node.children[1:]) else None
    if node.is_a(Form.UNARY, "-") and node.children[0].op.isdigit():
        node = node.children[0]
    if node.form is Form.LITERAL:
        return (
            "int"
            if node.op.isdigit() and len(node.op) < 10
            else "bool"
            if node.op in ("true", "false")
            else node.op
        )
    if isinstance(local := local_of(node), Declarator) and (kind := local.declaration.type):
        is_plain = kind.op != "auto" and (is_number_type(kind.op) or "*" in local.marks or lookup(kind.op))
        return kind.text + local.marks if is_plain else None
    entry = lookup(node.op) if node.form is Form.NAME else None
    return "enumerator" if entry and entry.kind is Kind.ENUMERATOR else None

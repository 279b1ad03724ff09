"""From a name to the project's definitions of it, and from a declaration to the names that may mean it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import node_at, tree_of
from guardfix.cpp.scopes import local_of, names_of
from guardfix.cpp.text import MacroText, Source, Unreadable
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import Expansions, is_code, macro_at
from guardfix.facts.memory import Remembering, remembered
from guardfix.facts.own import OwnNames
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.preprocess.program import Program


class MacroBody(NamedTuple):
    macro: MacroText
    root: Node

    def bound(self, invocation: Node) -> dict[str, list[Node]]:
        """The arguments that each parameter stands for."""
        arguments, bound = invocation.arguments if invocation.form is Form.CALL else [], {}
        for position, name in enumerate(self.macro.parameters or ()):
            is_rest = name.endswith("...")
            bound[name.removesuffix("...") or "__VA_ARGS__"] = arguments[
                position : None if is_rest else position + 1
            ]
        return bound

    def names_for(self, argument: Node) -> list[Node]:
        """Where the body evaluates an argument of an invocation."""
        bound = self.bound(argument.parent) if argument.parent else {}
        names = (node for node in self.root.walk() if node.form is Form.NAME)
        named = (name for name in names if argument in bound.get(name.op.rpartition("##")[2], ()))
        return [name for name in named if not (name.parent and name.parent.is_a(Form.UNARY, "#"))]


class Symbols(Remembering):
    def __init__(self, program: Program, own: OwnNames, expansions: Expansions) -> None:
        self._program, self._own, self._expansions = program, own, expansions
        self.macros, self.declarations = cache(self._macros), cache(own.declarations)
        self._functions, self.files_naming = cache(self._find_functions), cache(self._find_files)
        self.names_of = cache(self._names_of)

    @remembered
    def node(self, source: Source, offset: int) -> Node:
        return node_at(self._program.syntax(source, offset), offset)

    def _macros(self, seen_from: Source, word: str) -> list[MacroBody]:
        places = self._program.definition_places(seen_from.path, word)
        return [MacroBody(macro, self.body_of(source, macro)) for source, macro in places]

    def body_of(self, source: Source, macro: MacroText) -> Node:
        return tree_of(self._program.syntax(source, macro.body_start))

    @remembered
    def macros_at(self, node: Node, seen_from: Source | None = None) -> list[MacroBody]:
        """The definitions that a call or a bare name invokes. No macro is expanded inside itself."""
        name = node.children[0] if node.is_a(Form.CALL, "(") else node
        host = macro_at(node.source, node.start) if node.syntax.is_macro else None
        if name.form is not Form.NAME or (host and name.word in (host.name, *(host.parameters or ()))):
            return []
        found = self.macros(seen_from or node.source, name.word)
        return [body for body in found if (body.macro.parameters is None) == (name is node)]

    def expansions(self, inside: Node) -> list[Node]:
        """The invocations of the macro whose body holds a node."""
        macro = macro_at(inside.source, inside.start)
        names = (
            (self.node(*place) for place in self._expansions.direct(inside.source, macro)) if macro else ()
        )
        return [call_by(name) or name if macro and macro.parameters is not None else name for name in names]

    def declaration_of(self, source: Source, offset: int) -> Declaration | None:
        if source.directive_at(offset):
            return None
        node = self.node(source, offset)
        return next((each for each in (node, *node.ancestors()) if isinstance(each, Declaration)), None)

    @remembered
    def functions(self, call: Node, seen_from: Source | None = None) -> list[Declaration]:
        """The project's functions that a call may reach: their definitions, or without one the prototypes."""
        if not (name := call.callee) or local_of(name):
            return []
        found = self._functions(seen_from or call.source, name.word)
        return [function for function in found if _may_call(call, function)]

    def _find_functions(self, seen_from: Source, word: str) -> list[Declaration]:
        visible = [each for each in self.declarations(seen_from, word) if each.function]
        defined = [each for each in visible if each.body]
        if visible and not defined:
            places = (own for other in self.files_naming(word) for own in self._own.in_file(other, word))
            elsewhere = (self.declaration_of(own.source, own.offset) for own in places)
            scopes = {each.scope[-1:] for each in visible}
            defined = [each for each in elsewhere if each and each.body and each.scope[-1:] in scopes]
        return defined or visible

    def callers(self, function: Declaration) -> list[Node]:
        """Each call in the tree that may reach it."""
        calls = (call_by(name) for name in self.names_of(function.function)) if function.function else ()
        return [
            call for call in calls if call and _may_call(call, function) and self._may_mean(call, function)
        ]

    def _may_mean(self, call: Node, function: Declaration) -> bool:
        """Not where the caller sees other functions of that name, and none like this one."""
        seen = self.declarations(call.source, function.name)
        own = (each for each in seen if each is function or not is_file_local(each))
        return not seen or any(each.scope[-1:] == function.scope[-1:] for each in own)

    def _names_of(self, declarator: Declarator) -> list[Node]:
        """Every name in the tree that may mean it, in macros' bodies too."""
        declaration, word = declarator.declaration, declarator.word
        if declaration.role != "member" and declarator.role != "enumerator":
            return list(names_of(declarator))
        is_local = is_file_local(declaration) and declarator.source.path.endswith(UNIT_SUFFIXES)
        sources = [declarator.source] if is_local else self._files_seeing(declaration, word)
        return [name for source in sources for name in self.names_in(source, word) if not local_of(name)]

    def _files_seeing(self, declaration: Declaration, word: str) -> list[Source]:
        """A member is only known where its class is. Anything else can be declared again anywhere."""
        naming = self.files_naming(word)
        if not declaration.is_member:
            return naming
        classes = [each for each in self.declarations(declaration.source, word) if each.in_class]
        homes = [each.source for each in classes if each.scope[-1:] == declaration.scope[-1:]]
        seeing = {other for home in homes for other in self._program.companions_naming(home.path, word)}
        return [source for source in naming if source in seeing or not homes]

    def names_in(self, source: Source, word: str) -> Iterator[Node]:
        """A file that cannot be read is reported, and counts as outside the tree."""
        try:
            for offset in offsets_of(source, word):
                if is_code(source, offset) and (node := self.node(source, offset)).form is Form.NAME:
                    yield node
        except Unreadable as problem:
            self._program.tree.problems[source.path] = str(problem)

    def using_declarations(self, source: Source, word: str) -> Iterator[Node]:
        """Those of that name in the file's units. One only brings in the overloads that precede it."""
        places = ((other, at) for other in self.files_near(source, word) for at in offsets_of(other, word))
        nodes = (self.node(*each) for each in places if is_code(*each))
        return (each for each in nodes if each.form is Form.USING or each.around(Form.USING))

    def names_near(self, source: Source, word: str) -> Iterator[Node]:
        """In all the files that share a unit with this one."""
        for other in self.files_near(source, word):
            yield from self.names_in(other, word)

    @remembered
    def files_near(self, source: Source, word: str) -> list[Source]:
        """Those that share a unit with this one, without most that lack the word."""
        return self._own.maybe_naming(self._program.companions_naming(source.path, word), word)

    def _find_files(self, word: str) -> list[Source]:
        tree, needle = self._program.tree, word.encode("latin-1")
        return list(
            filter(
                None, (tree.source(path) for path in tree.source_files if needle in (tree.data(path) or b""))
            )
        )


@remembered
def labels_in(_: Symbols, block: Node) -> list[Node]:
    """Those that stand directly in it."""
    return [each for each in block.children if each.form is Form.LABEL]


def call_by(name: Node) -> Node | None:
    """The call in which a name is what is called."""
    call = name.around(Form.CALL)
    return call if call and call.callee is name else None


def argument_of(node: Node) -> Node | None:
    """The call of which a node is a whole argument."""
    parent = node.parent
    return parent if parent and parent.form is Form.CALL and node.position else None


def is_file_local(declaration: Declaration) -> bool:
    """Static, or in an unnamed namespace."""
    namespaces = (each for each in declaration.ancestors() if isinstance(each, Declaration))
    is_unnamed = any(
        each.form is Form.NAMESPACE and not each.op and "extern" not in each.specifiers for each in namespaces
    )
    return is_unnamed or ("static" in declaration.specifiers and not declaration.in_class)


def _may_call(call: Node, function: Declaration) -> bool:
    """By its form and its number of arguments. A definition does not repeat the defaults of its prototype."""
    if call.children[0].is_a(Form.MEMBER, ".", "->") and not function.is_member:
        return False
    is_open = any("..." in each.text for each in (*function.parameters, *call.arguments))
    is_open |= call.syntax.is_macro and "__VA_ARGS__" in call.text
    return is_open or len(call.arguments) <= len(function.parameters)

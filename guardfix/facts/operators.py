"""Operators on half-precision types, which older releases only have for some architectures."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.entries import Entry
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import all_declarations, declaration_at, node_at
from guardfix.cpp.scopes import local_of, scope_of
from guardfix.cpp.syntax import Syntax, flat_syntax
from guardfix.cpp.text import Source, occurrences
from guardfix.cpp.tokens import TYPE_OF_WORDS
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import is_code, macro_at
from guardfix.facts.instances import instantiates
from guardfix.facts.meanings import is_type_parameter
from guardfix.facts.services import Facts
from guardfix.facts.signatures import overloads_with, record_of
from guardfix.facts.type_values import Type
from guardfix.model.reach import EVERY, Reach, both, either, ever, without

_OPERATIONS = (Form.BINARY, Form.ASSIGN, Form.UNARY, Form.POSTFIX)
_PASSING_ON = (*_OPERATIONS, Form.TYPE, Form.GROUP, Form.CHOICE, Form.MEMBER, Form.NAME)
_PASSING_FIRST = (Form.INDEX, Form.CAST, Form.CALL)
_DEDUCED = frozenset(("auto", "class", "typename"))
_CHANGING = ("+=", "-=", "*=", "/=", "++", "--")
_SYMBOL_STARTS = (*"+-*/<>", "==", "!=")
_MOST_FOLLOWED = 10_000  # Nodes, for one type. Past that it is only followed in the files that name it.
# Where it lacks operators, this type converts to float and nothing else, so float's take their place.
_CONVERTS = "__nv_bfloat16"


class Operation(NamedTuple):
    node: Node
    entry: Entry
    struct: str
    within: Reach  # The builds in which the type gets there.
    doubt: str | None


class Operations:
    """Each operator that some build lacks, and that a type reaches. Files share the templates on the way."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._flows = facts, dict[str, _Flow]()

    def start_in(self, source: Source, type_names: Iterable[str]) -> None:
        for struct, words in groupby(sorted(type_names, key=lambda word: (record_of(word), word)), record_of):
            plus = lookup("operator+=")
            if struct and plus and (failing := builds_without(plus, struct) & self._facts.program.selected):
                flow = self._flows.setdefault(struct, _Flow(self._facts, struct, failing))
                with self._facts.types.generic():
                    flow.spread(source, words)

    def by_file(self) -> list[tuple[str, Iterator[Operation]]]:
        """Once all files have been started in."""
        return [each for struct in sorted(self._flows) for each in self._flows[struct].by_file()]


def builds_without(operator: Entry, struct: str) -> int:
    """The device passes that lack it, of the releases that have it for other architectures."""
    having = overloads_with(operator, struct)
    return buildsets.DEVICE & buildsets.whole_releases(having) & ~having


def own_operators(facts: Facts, source: Source, struct: str, symbol: str = "") -> Iterator[Declaration]:
    """A file's operator functions that may take the type first."""
    flat = flat_syntax(source)
    for at in source.derived(_operator_words):
        if flat.follows(at + len("operator"), symbol):
            found = declaration_at(facts.program.syntax(source, at), at)
            if found and lookup(found.name) and symbol in ("", found.name.removeprefix("operator")):
                first = found.parameters[:1] if not found.in_class or "friend" in found.specifiers else []
                taken = (each for parameter in first for each in facts.types.as_declared(parameter))
                yield from [found] * any(each.name == struct or each.parameter for each in taken)


def _operator_words(source: Source) -> list[int]:
    flat, offsets = flat_syntax(source), offsets_of(source, "operator")
    return [
        at
        for at in offsets
        if flat.follows(at + len("operator"), _SYMBOL_STARTS) and not source.directive_at(at)
    ]


class _Flow:
    """Follows a type forwards: into aliases, variables, expressions and the templates that it is given to."""

    def __init__(self, facts: Facts, struct: str, failing: int) -> None:
        self._program, self._types, self._struct, self._failing = facts.program, facts.types, struct, failing
        self._reached: dict[Node, Reach] = {}
        self._operands = cache(self._find_operands)

    def spread(self, source: Source, words: Iterable[str]) -> None:
        program, reached = self._program, self._reached
        named = self._live_nodes(
            (source, at) for it in words for at in offsets_of(source, it) if is_code(source, at)
        )
        # `sycl::half` is another type.
        ours = (each for each in named if "::" not in each.op or self._is_among(self._values(each)))
        pending: list[tuple[Node, Reach]] = [(each, EVERY) for each in ours]
        for node, before in pending:
            if len(reached) > _MOST_FOLLOWED and node.source is not source:
                program.tree.unchecked["half-precision operators in headers that get the type"].add(
                    source.path
                )
                continue
            reach = either(reached.get(node, 0), both(before, program.reach_at(node.source, node.start)))
            if ever(reach) & self._failing and reach != reached.get(node):
                reached[node] = reach
                pending += ((each, reach) for each in self._next(node))

    def by_file(self) -> list[tuple[str, Iterator[Operation]]]:
        nodes = sorted((each for each in self._reached if each.form in _OPERATIONS), key=_place)
        return [
            (path, self._operations(list(its))) for path, its in groupby(nodes, lambda it: it.source.path)
        ]

    def _operations(self, nodes: list[Node]) -> Iterator[Operation]:
        for node in nodes:
            if (entry := lookup(f"operator{node.op}")) and not node.is_a(Form.UNARY, "*"):
                for struct in dict.fromkeys((self._struct, self._struct.removesuffix("2"))):  # And its lanes.
                    yield from self._judged(node, entry, struct)

    def _judged(self, node: Node, entry: Entry, struct: str) -> Iterator[Operation]:
        operands = node.children[:1] if node.op in _CHANGING else node.children
        others = [each for each in operands if not self._is_among(self._values(each), struct)]
        if others == operands or (struct == _CONVERTS and node.op not in _CHANGING):
            return
        if others and (others[0].form is Form.LITERAL or all(it.name for it in self._types.of(others[0]))):
            return
        is_dependent = any(it.parameter for each in operands for it in self._values(each))
        if not is_dependent or not self._may_be_passed_over(node):
            doubt = f"the other operand cannot be shown to be a {struct}" if others else None
            yield Operation(node, entry, struct, self._reached[node], doubt)

    def _may_be_passed_over(self, node: Node) -> bool:
        """By `if constexpr`, or for a specialisation or an overload that has the type."""
        around = declaration_at(node.syntax, node.start)
        templates = (each for each in (around, around and around.outer) if each and each.is_template)
        rivals = (it for each in templates for it in self._types.names.mentions(each.source, each.name))
        declared = (it.parent for it in rivals if it.role in ("name", "declarator") and it.parent)
        return any(outer.is_a(Form.IF, "constexpr") for outer in node.ancestors()) or any(
            isinstance(each, Declaration)
            and each.braces
            and not each.holds(node)
            and any(self._is_among(self._values(it)) for name in each.names for it in name.children)
            for each in declared
        )

    def _is_live(self, source: Source, offset: int) -> bool:
        return bool(ever(self._program.reach_at(source, offset)) & self._failing)

    def _values(self, node: Node) -> list[Type]:
        with self._types.generic():
            return [each for each in self._types.as_declared(node) if not each.levels]

    def _is_among(self, types: list[Type], struct: str = "") -> bool:
        is_followed = struct in ("", self._struct)
        return any(
            each.name == (struct or self._struct) or (is_followed and each.parameter in self._reached)
            for each in types
        )

    def _next(self, node: Node) -> Iterator[Node]:
        parent = node.parent
        if isinstance(node, Declarator):
            yield from self._names_of(node)
        elif not parent:
            macro = macro_at(node.source, node.start)
            yield from self._mentions(node.source, macro.name) if macro and not macro.parameters else ()
        elif isinstance(parent, Declaration):
            yield from parent.declarators if node.role == "type" else ()
            yield from (
                self._parameters_taking(parent.parent, node) if isinstance(parent.parent, Declarator) else ()
            )
        elif node.role in ("value", "range"):
            variable = parent if node.role == "value" else node.previous
            if isinstance(variable, Declarator) and variable.declaration.specifiers & _DEDUCED:
                yield variable
            yield from variable.declarators if isinstance(variable, Declaration) else ()
        elif parent.form in (Form.NAME, Form.DECLARATOR) or (parent.form is Form.CALL and node.position):
            name = parent.callee if parent.form is Form.CALL else parent
            if name and self._is_among(self._types.as_declared(node)):
                yield from self._types.in_macros(node) or ()
                yield from self._parameters_taking(name, node)
                yield from [parent] * (parent.form is not Form.DECLARATOR)
        elif _passes_on(parent, node):
            yield parent

    def _names_of(self, declarator: Declarator) -> Iterable[Node]:
        """Of a function or a member, those in its own file that an operator follows."""
        declaration, word = declarator.declaration, declarator.word
        if declaration.role == "template" and (owner := declaration.parent) and owner.form is Form.CLASS:
            # Methods that are defined outside the class declare its parameters again.
            outside = (
                it
                for it in all_declarations(owner.syntax)
                if not it.in_class and owner.op in it.syntax.text(it.head) and it.scope[-1:] == (owner.op,)
            )
            again = (it for each in outside for it in each.parts("template")[declaration.position :][:1])
            return (*self._uses(declarator), *(it for each in again for it in each.parts("declarator")))
        if declaration.role != "member":
            return self._uses(declarator) if word else ()
        if declaration.is_alias and not declaration.in_class:
            return self._mentions(declarator.source, word)
        named = self._operands(declarator.syntax, declarator.source, word)
        return (each for each in named if declarator in self._types.meanings(each))

    def _mentions(self, source: Source, word: str) -> Iterator[Node]:
        return self._live_nodes(self._types.names.places(source, word))

    def _live_nodes(self, places: Iterable[tuple[Source, int]]) -> Iterator[Node]:
        return (node_at(self._program.syntax(*each), each[1]) for each in places if self._is_live(*each))

    def _uses(self, local: Declarator) -> Iterator[Node]:
        """No statement is read for `threadIdx.x`, nor in a branch whose builds have the operators."""
        syntax, scope = local.syntax, scope_of(local)
        for at in occurrences(syntax.code, local.op, local.at + 1, scope.end):
            is_member = syntax.precedes(at, (".", "->")) and not syntax.precedes(at, "...")
            if not is_member and self._is_live(local.source, at):
                name = scope.innermost(at)
                yield from [name] * (name.at == at and local_of(name) is local)

    def _find_operands(self, syntax: Syntax, source: Source, word: str) -> list[Node]:
        offsets = (at for at in offsets_of(source, word) if _seems_operand(syntax, at + len(word)))
        return [
            node_at(syntax, at) for at in offsets if not source.directive_at(at) and self._is_live(source, at)
        ]

    def _parameters_taking(self, name: Node, giving: Node) -> Iterator[Declarator]:
        """Of the project's templates of that name, the parameters that become the type here."""
        types, is_declared = self._types, isinstance(name, Declarator)
        if is_declared and not instantiates(name):
            return
        for found in types.names.outside_functions(name.op, name) if is_declared else types.meanings(name):
            template = found.declaration if isinstance(found, Declarator) else found
            for declared in template.parts("template") if isinstance(template, Node) else ():
                for parameter in filter(is_type_parameter, getattr(declared, "declarators", ())):
                    is_new = without(self._reached[giving], self._reached.get(parameter, 0))
                    if is_new and self._is_among(types.instances.given(parameter, name)):
                        yield parameter


def _passes_on(whole: Node, part: Node) -> bool:
    """Whether it may take its type from the part. A macro's body has that of its first expression."""
    if whole.form in _PASSING_ON or (whole.form is Form.UNEVALUATED and whole.op in TYPE_OF_WORDS):
        return True
    is_body = whole.syntax.is_macro and (not whole.parent or whole.form is Form.EXPRESSION)
    return not part.position and (whole.form in _PASSING_FIRST or is_body)


def _place(node: Node) -> tuple[str, int]:
    return node.source.path, node.at


def _seems_operand(syntax: Syntax, end: int) -> bool:
    """By what follows a name and its brackets, which spares reading the code around most."""
    while syntax.follows(end, ("[", "(")):
        end = syntax.closing(syntax.after(end)) + 1
    return syntax.follows(end, _SYMBOL_STARTS) and not syntax.follows(end, "->")

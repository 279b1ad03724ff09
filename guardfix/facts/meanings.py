"""The declarations that a name may mean, where no class has a say in it."""

from functools import cache
from itertools import islice
from typing import TypeAlias

from guardfix.catalog import buildsets
from guardfix.catalog.entries import Entry
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.scopes import local_named, scope_of
from guardfix.cpp.text import Branch, Source
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import is_code
from guardfix.facts.namespaces import Namespaces
from guardfix.facts.own import Own, OwnNames
from guardfix.facts.symbols import Symbols
from guardfix.model.reach import ever, without
from guardfix.preprocess.program import Program

# A catalog entry; a declarator, a class, or a macro's body or argument; or None if it is not in the tree.
Meaning: TypeAlias = Entry | Node | None


class Meanings:
    def __init__(self, program: Program, own: OwnNames, symbols: Symbols, namespaces: Namespaces) -> None:
        self._program, self._own, self._symbols, self._namespaces = program, own, symbols, namespaces
        self._members: dict[Declaration, dict[str, list[Node]]] = {}
        self._nearest: dict[tuple[Source, Branch, tuple[str, ...], str, bool], list[Node]] = {}
        self.outside_functions, self._at = cache(self._outside_functions), cache(self._declared_at)
        self.places, self.mentions = cache(self._places), cache(self._mentions)

    def is_declared(self, source: Source, word: str) -> bool:
        """By the project, in a unit that holds the file."""
        return bool(self._own.visible(source, word))

    def _outside_functions(self, written: str, at: Node) -> list[Meaning]:
        """The innermost of the project's that a CUDA build sees. A polyfill gives way to the toolkit's."""
        source, name = at.source, written.removeprefix("::")
        entry = self._namespaces.meaning(source, at.start, written) or lookup(name)
        qualifier, _, word = name.rpartition("::")
        if qualifier and (entry or is_in_class(written, at)):
            return [entry]
        if not entry and written == word and (defined := self._defined_beside(at, word)):
            return [*defined]
        if not self._own.visible(source, word, in_classes=False):
            return [entry]
        here = around.inner_scope if (around := declaration_at(at.syntax, at.start)) else ()
        key = (source, source.branch_at(at.start), here, name, bool(entry))
        if key not in self._nearest:
            self._nearest[key] = self._nearest_to(source, at.start, here, name, entry)
        return [*self._nearest[key]] or [entry]

    def _defined_beside(self, at: Node, word: str) -> list[Node]:
        """A class that the file has defined in this very namespace. No other file can hide it or differ."""
        source, around = at.source, [it for it in at.ancestors() if it.form is not Form.NAMESPACE]
        if at.syntax.is_macro or len(around) < 2 or not isinstance(outermost := around[-2], Declaration):
            return []
        owns = (own for own in self._own.in_file(source, word, in_classes=False) if own.offset <= at.start)
        branches = list(source.branch_at(at.start).chain())
        beside = (
            it for it in owns if it.scope == outermost.scope and source.branch_at(it.offset) in branches
        )
        return [it for own in beside for it in self._at(own) if it.form is Form.CLASS]

    def _nearest_to(
        self, source: Source, offset: int, here: tuple[str, ...], name: str, entry: Entry | None
    ) -> list[Node]:
        """The same for all of a scope that stands in one #if branch."""
        *qualifiers, word = name.split("::")
        visible = [own for own in self._own.visible(source, word, in_classes=False) if not own.is_member]
        if entry or len(visible) > 1:
            reach = self._program.reach_at(source, offset)
            lacking = {own: self._own.unprovided(source, offset, (own,)) for own in visible}
            visible = [own for own in visible if ever(without(reach, lacking[own])) & buildsets.CUDA]
            visible = [own for own in visible if not (entry and ever(lacking[own]) & buildsets.CUDA)]
        ranks = [_nearness(own, here, tuple(qualifiers)) for own in visible]
        least = max([0 if entry else -1, *ranks])
        found = [
            it for own, rank in zip(visible, ranks, strict=True) if rank == least for it in self._at(own)
        ]
        return [it for it in found if it.form is Form.CLASS] or found

    def _places(self, source: Source, word: str) -> list[tuple[Source, int]]:
        """Where a word stands in the units that hold a file. No file is read for it."""
        naming = self._own.maybe_naming(self._program.companions_naming(source.path, word), word)
        return [(other, at) for other in naming for at in offsets_of(other, word) if is_code(other, at)]

    def _mentions(self, source: Source, word: str) -> list[Node]:
        """The names and declarators at those places, in CUDA builds."""
        places = self.places(source, word)
        return [
            self._symbols.node(*it) for it in places if ever(self._program.reach_at(*it)) & buildsets.CUDA
        ]

    def in_class(self, declared: Declaration) -> dict[str, list[Node]]:
        """Its members by name, without its constructors."""
        if declared not in self._members:
            found = self._members[declared] = {}
            for member in declared.members:
                if member.is_a(Form.CLASS, "") and not member.declarators:  # An anonymous union.
                    found |= self.in_class(member)
                for each in (member, *member.declarators, *member.enumerators):
                    if each.op and each.op != declared.op:
                        found.setdefault(each.word, []).append(each)
        return self._members[declared]

    def _declared_at(self, own: Own) -> list[Node]:
        source, directive = own.source, own.source.directive_at(own.offset)
        if directive:
            return [self._symbols.body_of(source, source.defines[directive])]
        node = self._symbols.node(source, own.offset)
        if node.role == "name" and (declared := node.parent) and declared.parent:  # With its specialisations.
            return [it for it in declared.parent.children if it.is_a(declared.form, declared.op)]
        return [node] if isinstance(node, Declarator) else []


def in_function(word: str, at: Node) -> list[Meaning]:
    """Locals, parameters and local classes. Branches of an #if may each declare one."""
    if local := local_named(word, at, at.start):
        return [each for each in (scope_of(local).declared or {}).get(word, [local]) if each.at <= at.start]
    blocks = (block for block in at.ancestors() if block.form is Form.BLOCK)
    classes = (each for block in blocks for each in block.children if each.is_a(Form.CLASS, word))
    return list(islice(classes, 1))


def is_in_class(written: str, at: Node) -> bool:
    """Whether a qualified name is seen to be a member, as in `T::type` and `Traits<T>::type`."""
    first = local_named(written.partition("::")[0], at, at.start)
    is_type = first is not None and (first.declaration.is_alias or is_type_parameter(first))
    return is_type or (written == at.op and at.syntax.precedes(at.at, ">::"))


def access_of(name: Node) -> Node | None:
    """The `a.name` or `a->name` that a name ends."""
    return name.parent if name.parent and name.parent.form is Form.MEMBER and not name.next else None


def is_type_parameter(declarator: Declarator) -> bool:
    declaration = declarator.declaration
    return declaration.role == "template" and not declaration.specifiers.isdisjoint(("class", "typename"))


def _nearness(own: Own, here: tuple[str, ...], qualifiers: tuple[str, ...]) -> int:
    """A macro comes first. -1 if it takes a using-directive to find it, and -2 if nothing can."""
    if own.scope is None:
        return -2 if qualifiers else len(here) + 1
    outer = len(own.scope) - len(qualifiers)
    if outer < 0 or own.scope[outer:] != qualifiers:
        return -2
    return outer if own.scope[:outer] == here[:outer] else -1

"""Which struct a field belongs to."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

from guardfix.catalog.availability import lacking
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import entries_for, fields_of, lookup, struct_of
from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import tokens_in
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import DEEPEST, Place, is_code, macro_at
from guardfix.facts.meanings import access_of
from guardfix.facts.services import Facts
from guardfix.facts.signatures import builds_by_signature
from guardfix.facts.symbols import argument_of
from guardfix.facts.type_values import Type
from guardfix.facts.types import Types
from guardfix.facts.unit_text import Probe
from guardfix.files.include_graph import Gathered
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.model.reach import Reach

_OF_UNKNOWN = "fields of objects whose type is declared outside the tree"


class Field(NamedTuple):
    entry: Entry
    doubt: str | None = None  # Why its object may be of another type.
    pasted: Place | None = None  # Where a macro puts the name after a dot.


def owner_of(field: Entry) -> str:
    return field.name.rpartition(".")[0]


def without_owner(field: Entry) -> int:
    """The builds that lack the struct too. There the struct is the finding, and its fields are not."""
    owner = lookup(owner_of(field))
    return lacking(owner) if owner else 0


def without_holder(types: Types, name: Node) -> int:
    """The same for the type that the object is declared with, which may be a later name of the struct."""
    access = access_of(name)
    holder = access.children[0].bare if access and len(access.children) == 2 else None
    last = holder.children[-1] if holder and holder.form is Form.MEMBER else holder
    declared = types.meanings(last) if last and last.form is Form.NAME else []
    spelt = (each.declaration.type if isinstance(each, Declarator) else each for each in declared)
    entries = [lookup(each.word) if isinstance(each, Node) else each for each in spelt]
    return reduce(and_, (lacking(each) if isinstance(each, Entry) else 0 for each in entries or [None]))


class Fields:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._program, self._types = facts, facts.program, facts.types
        self._seen_by = Gathered(facts.program.tree, self._structs_in).of
        self._changing, self._in_tree = cache(self._changing_named), cache(self._structs_in_tree)

    def candidates(self, path: str, word: str) -> tuple[Entry, ...]:
        """The fields of that name which can fail, of the structs that the file may meet."""
        program, fields = self._program, self._changing(word)
        structs = self._seen_by(path) if fields else frozenset()
        if fields and not path.endswith(UNIT_SUFFIXES) and not program.alone:
            # A header's templates and macros also meet what its includers name.
            named, data = _among(entries_for(word), self._in_tree()), program.tree.data(path) or b""
            if named and named == _among(fields, self._in_tree()) and _is_accessed(word, data):
                structs = structs.union(*map(self._seen_by, program.unit_builder.includers.ancestors(path)))
        return _among(fields, structs)

    def named_in(self, source: Source, word: str) -> Iterator[tuple[Span, tuple[Entry, ...]]]:
        """The places where a word may be one of its candidates."""
        flat, fields = flat_syntax(source), self.candidates(source.path, word)
        for start in offsets_of(source, word) if fields else ():
            if is_code(source, start) and not flat.follows(start + len(word), "("):
                yield Span(start, start + len(word)), fields

    def meant(self, source: Source, name: Span, fields: tuple[Entry, ...], failing: Reach) -> Field | None:
        """Which of the candidates a word is, or may be."""
        node, types = self._facts.symbols.node(source, name.start), self._types
        for used, holder in self._uses(node, 0) if node.form is Form.NAME else ():
            if not (owners := types.owners(used, holder)):
                found = self._without_object(node, used, fields)
            else:
                found = self._of_owners(node, owners, fields, failing)
            if found:
                return found._replace(pasted=Place(used.source, used.start) if used is not node else None)
        return None

    def _of_owners(
        self, name: Node, owners: list[Type], fields: tuple[Entry, ...], failing: Reach
    ) -> Field | None:
        meanings = [each for owner in owners for each in self._types.members(owner, name.word) or [name]]
        ours = [field for field in fields if field in meanings]
        if ours and all(each == ours[0] for each in meanings):
            return Field(ours[0])
        near = () if ours or None not in meanings else _among(fields, _structs_around(name))
        # Beside another library's class or another struct with that member, it takes a sign of CUDA's nearby.
        if not ours and not near:
            is_foreign = all(each.name or each.written for each in owners)
            if None not in meanings or is_foreign or self._has_namesake(name, fields):
                if None in meanings and not self._has_namesake(name, fields):
                    self._program.tree.unchecked[_OF_UNKNOWN].add(name.source.path)
                return None
        if (access := access_of(name)) and len(access.children) == 2:
            holder = f"{'*' * (access.op == '->')}({access.children[0].text})"
            probe = Probe(name.start, holder, tuple(map(owner_of, fields)))
            if found := self._facts.oracle.types(name.source, failing, [probe])[0]:
                return next((Field(each) for each in fields if owner_of(each) == struct_of(found)), None)
        field = (*ours, *near, *fields)[0]
        how = "cannot be shown to be" if None in meanings else "is not always"
        return Field(field, f"the object {how} a {owner_of(field)}")

    def _has_namesake(self, name: Node, fields: tuple[Entry, ...]) -> bool:
        others = _among(entries_for(name.word), self._seen_by(name.source.path))
        is_toolkits = any(each not in fields for each in others)
        return is_toolkits or any(own.is_member for own in self._facts.own.visible(name.source, name.word))

    def _without_object(self, name: Node, used: Node, fields: tuple[Entry, ...]) -> Field | None:
        """A base class's, or else an undeclared word that a macro may put after a dot."""
        if found := next((each for each in fields if each in self._types.inherited(name)), None):
            return Field(found)
        is_whole_macro = (macro := macro_at(name.source, name.start)) and macro.body.strip() == name.op
        callee = (
            call.callee if (call := argument_of(name)) and _among(fields, _structs_around(name)) else None
        )
        is_handed_out = callee and self._types.meanings(callee) == [None]
        is_free = is_whole_macro or is_handed_out or (used is not name and "##" not in used.op)
        if is_free and self._types.meanings(name) == [None] and not self._has_namesake(name, fields):
            return Field(
                fields[0], f"the object that a macro gives it cannot be shown to be a {owner_of(fields[0])}"
            )
        return None

    def _uses(self, name: Node, depth: int) -> Iterator[tuple[Node, Node | None]]:
        """The name, or the parameters for it in macros, each with the object that the invocation gives."""
        call, names = name.parent or name, self._types.in_macros(name) if depth < DEEPEST else None
        if names is None and not call.is_a(Form.UNARY, "#"):
            yield name, None
        for inner in names or ():
            macro = macro_at(inner.source, inner.start)
            given = dict(zip((macro and macro.parameters) or (), call.arguments, strict=False))
            for used, holder in self._uses(inner, depth + 1):
                holder = holder or ((access := access_of(used)) and access.children[0]) or None
                yield used, holder and given.get(holder.bare.text, holder)

    def _changing_named(self, word: str) -> tuple[Entry, ...]:
        fields = (entry for entry in entries_for(word) if entry.kind is Kind.FIELD)
        return tuple(each for each in fields if lacking(each) & ~without_owner(each) & self._program.selected)

    def _structs_in(self, path: str) -> frozenset[str]:
        """With those that their fields are, and that which cudaGetDeviceProperties and its like fill."""
        tree = self._program.tree
        is_filled = b"DeviceProperties" in (tree.data(path) or b"")
        named = (*self._facts.scanner.structs_in(tree, path), *["cudaDeviceProp"] * is_filled)
        return frozenset().union(*map(_with_parts, named))

    def _structs_in_tree(self) -> frozenset[str]:
        return frozenset().union(*map(self._structs_in, self._program.tree.source_files))


@cache
def _with_parts(struct: str) -> frozenset[str]:
    types = (declared.type for field in fields_of(struct) for declared in list(field.present.values())[-1:])
    return frozenset({struct, *filter(None, (struct_of(word) for text in types for word in tokens_in(text)))})


def _structs_around(name: Node) -> frozenset[str]:
    """Those that its declaration names, or that the toolkit's functions in it take."""
    words = set(tokens_in((declaration_at(name.syntax, name.start) or name).text))
    taken = (each.type for word in words for form in builds_by_signature(word) for each in form.parameters)
    return frozenset(filter(None, map(struct_of, (*words, *tokens_in(" ".join(taken))))))


def _among(fields: tuple[Entry, ...], structs: frozenset[str]) -> tuple[Entry, ...]:
    return tuple(
        each for each in fields if each.kind is Kind.FIELD and each.name.partition(".")[0] in structs
    )


def _is_accessed(word: str, data: bytes) -> bool:
    return f".{word}".encode() in data or f"->{word}".encode() in data

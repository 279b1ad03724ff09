"""The project's own declarations of names that CUDA has too: polyfills, shims and look-alikes."""

from bisect import bisect_right
from typing import NamedTuple

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Declarator, Form
from guardfix.cpp.reader import declaration_at, node_at, tree_of
from guardfix.cpp.scopes import local_named
from guardfix.cpp.syntax import BLANK, Span, Syntax, flat_syntax
from guardfix.cpp.text import WORD_CHARACTERS, Source
from guardfix.cpp.tokens import CLASS_WORDS, KEYWORDS
from guardfix.cpp.words import offsets_of
from guardfix.facts.candidates import Scanner
from guardfix.facts.expansions import Place, macro_at
from guardfix.model.reach import Reach, both, union, without
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Visit

_LONGEST_LEAD = 200
_QUALIFYING = "".join((*sorted(WORD_CHARACTERS), ":"))
_BEFORE_USES = (*"(=+-/|!?[.<", "->", "return", " typename", "<typename", "using namespace")
_AFTER_USES = (*".*&<>+-/|?!", "::", "==")  # With `<` it may be a specialisation, which declares no name.


class Own(NamedTuple):
    source: Source
    offset: int
    scope: tuple[str, ...] | None  # None for a macro.
    is_member: bool = False


class OwnNames:
    def __init__(self, program: Program, scanner: Scanner) -> None:
        self._program, self._scanner = program, scanner
        self._in_file: dict[tuple[Source, str, bool], list[Own]] = {}
        self._visible: dict[tuple[str, str, bool], list[Own]] = {}
        self._unprovided: dict[tuple[object, ...], Reach] = {}

    def visible(self, source: Source, word: str, in_classes: bool = True) -> list[Own]:
        """The declarations of a word, outside functions, in all files that share a unit with this one."""
        if word in KEYWORDS and not lookup(word):  # `__grid_constant__` is a macro.
            return []
        if (key := (source.path, word, in_classes)) not in self._visible:
            naming = self.maybe_naming(self._program.companions(source.path), word)
            self._visible[key] = [own for other in naming for own in self.in_file(other, word, in_classes)]
        return self._visible[key]

    def maybe_naming(self, sources: list[Source], word: str) -> list[Source]:
        return self._scanner.maybe_naming(self._program.tree, sources, word)

    def declarations(self, source: Source, word: str) -> list[Declaration]:
        """Those of the visible ones that are no macros."""
        places = (own for own in self.visible(source, word) if own.scope is not None)
        found = (declaration_at(self._program.syntax(own.source, own.offset), own.offset) for own in places)
        return list(filter(None, found))

    def in_file(self, source: Source, word: str, in_classes: bool = True) -> list[Own]:
        if (key := (source, word, in_classes)) not in self._in_file:
            likely = (
                it for it in _likely(source, word) if in_classes or not self._is_enclosed(source, it.start)
            )
            self._in_file[key] = [own for name in likely if (own := self._declared(source, name))]
        return self._in_file[key]

    def _is_enclosed(self, source: Source, offset: int) -> bool:
        """In the body of a class or a function, which is not read to tell."""
        node = None if source.directive_at(offset) else tree_of(self._program.syntax(source, offset))
        while node and node.form in (Form.FILE, Form.NAMESPACE):
            node = node.child_at(offset)
        braces = node.braces if isinstance(node, Declaration) and node.form is not Form.ENUM else None
        return bool(braces and braces.holds(offset))

    def is_local(self, source: Source, name: Span) -> bool:
        """Whether the name is a local variable here, or a parameter of the function, template or macro."""
        word = source.code[name.start : name.end]
        if (macro := macro_at(source, name.start)) and word in (macro.parameters or ()):
            return True
        node = node_at(self._program.syntax(source, name.start), name.start)
        if isinstance(node, Declarator) and node.at == name.start:
            return node.declaration.role != "member"
        return local_named(word, node, name.start) is not None

    def unprovided(
        self, source: Source, offset: int, providers: tuple[Own, ...], in_order: bool = False
    ) -> Reach:
        """The builds that reach an offset with none of these declarations in their unit.

        With `in_order`, one that the unit only includes later does not count.
        """
        if not providers:
            return self._program.reach_at(source, offset)
        # Where order does not count, all places in one branch are alike.
        branches = (source.branch_at(offset), *(own.source.branch_at(own.offset) for own in providers))
        key = (source, bisect_right(source.directives, (offset,)), providers) if in_order else branches
        if key not in self._unprovided:
            parts = set()
            for visit, units in self._program.visits(source.path).items():
                for walked in units:
                    provided = union(
                        other.reach_at(own.offset)
                        for own in providers
                        for other in walked.by_path.get(own.source.path, ())
                        if not (
                            in_order
                            and other is not visit
                            and _way(walked.visits[0], other, own.offset)
                            > _way(walked.visits[0], visit, offset)
                        )
                    )
                    parts.add(without(both(visit.reach_at(offset), walked.alive), provided))
            self._unprovided[key] = union(parts)
        return self._unprovided[key]

    def declared_at(self, source: Source, name: Span) -> Own | None:
        """The declaration, if this is the place that declares the name."""
        return self._declared(source, name) if _may_declare(source, name) else None

    def _declared(self, source: Source, name: Span) -> Own | None:
        if source.directive_at(name.start):
            return Own(source, name.start, None)
        found = declaration_at(self._program.syntax(source, name.start), name.start)
        node = found.innermost(name.start) if found and found.form is Form.NAMESPACE else None
        if found and node and node.parent and node.parent.is_a(Form.USING, "") and node.at == name.start:
            # `namespace thrust { using cuda::std::optional; }` brings a name back. Any other is still CUDA's.
            is_back = found.inner_scope and lookup("::".join((*found.inner_scope, node.word)))
            return Own(source, name.start, found.inner_scope) if is_back else None
        if found and _is_declared_by(found, name):
            return Own(source, name.start, found.scope, found.is_member)
        if found and found.form is Form.ENUM and any(each.at == name.start for each in found.enumerators):
            is_scoped = not found.specifiers.isdisjoint(("class", "struct"))
            return Own(source, name.start, (*found.scope, *[found.name] * is_scoped), found.in_class)
        return None


def provides(own: Own, use: Place, here: tuple[str, ...], namespace: tuple[str, ...]) -> bool:
    """Whether a name written in scope `here`, qualified by `namespace`, finds the declaration."""
    if own.source is use.source and own.offset > use.offset and not own.is_member and not macro_at(*use):
        return False
    if own.scope is None:
        return True
    outer = len(own.scope) - len(namespace)
    return outer >= 0 and own.scope[outer:] == namespace and own.scope[:outer] == here[:outer]


def is_forward(own: Own, word: str) -> bool:
    """`struct name;`"""
    flat = flat_syntax(own.source)
    return flat.text(flat.word_before(own.offset)) in CLASS_WORDS and flat.follows(
        own.offset + len(word), ";"
    )


def _way(top: Visit, visit: Visit, offset: int) -> list[int]:
    """The offset of each #include that leads to a place, and its own. These sort as a compiler reads."""
    if top is visit:
        return [offset]
    leading = ((each.directive, each.visit) for each in top.inclusions if each.visit)
    directive, child = next(each for each in leading if visit in each[1].subtree)
    return [directive.start, *_way(child, visit, offset)]


def _likely(source: Source, word: str) -> list[Span]:
    """The places that may declare a word. They are kept with the file, so a patched tree has them too."""
    if word not in (known := source.derived(_none_yet)):
        flat, names = flat_syntax(source), [Span(at, at + len(word)) for at in offsets_of(source, word)]
        if all(flat.follows(name.end, "(") for name in names):  # So the file has no class of that name.
            names = [it for it in names if not _starts_statement(flat, it) or source.directive_at(it.start)]
        known[word] = [name for name in names if _may_declare(source, name)]
    return known[word]


def _none_yet(_: Source) -> dict[str, list[Span]]:
    return {}


def _may_declare(source: Source, name: Span) -> bool:
    """Most occurrences are seen to be none by their neighbours, which spares reading the file's structure."""
    if directive := source.directive_at(name.start):
        macro = source.defines.get(directive)
        is_head = macro and not source.code[directive.rest_start : name.start].strip()
        return bool(macro and is_head and macro.body.strip() != macro.name)  # `#define X X` is for #ifdef.
    flat = flat_syntax(source)
    if flat.follows(name.end, _AFTER_USES):
        return False
    lead = flat.code[max(name.start - _LONGEST_LEAD, 0) : name.start]
    if lead.rstrip(_QUALIFYING).rstrip().endswith(_BEFORE_USES):
        return False
    opened = lead.rstrip(f"{_QUALIFYING}{BLANK},")  # As in `f(a, name` and `S<int, name`.
    is_listed = opened.endswith("(") or (opened.endswith("<") and opened[-2:-1] in WORD_CHARACTERS)
    if is_listed and not source.directive_at(name.start - len(lead) + len(opened) - 1):
        return False
    clause = lead[max(map(lead.rfind, ";{}")) + 1 :]
    is_in_parentheses = clause.count("(") > clause.count(")") and "#" not in clause
    if is_in_parentheses and not flat.follows(name.end, (")", "[")) and not flat.precedes(name.start, "*"):
        return False
    after = flat.text(flat.word_after(name.end))  # After a declared name, a word is an attribute.
    is_type = after[:1].isalpha() and not after.isupper() and after not in ("final", "asm", "alignas")
    is_last = flat.follows(name.end, ")") and not flat.follows(flat.after(name.end) + 1, ("(", "["))
    return not (is_type or is_last)


def _starts_statement(flat: Syntax, name: Span) -> bool:
    """A function's declaration would have its result type there, and no literal for a parameter."""
    first = flat.after(flat.after(name.end) + 1)
    has_literal = flat.code[first : first + 1] in '"0123456789-' and first < flat.end
    start, own_class = name.start, flat.text(name).lstrip("~")  # A constructor has no result type either.
    while (
        flat.precedes(start, "::")
        and flat.text(word := flat.word_before(flat.before(start) - 2)) != own_class
    ):
        start = word.start
    return has_literal or flat.precedes(start, (";", "{", "}", " else"))


def _is_declared_by(declaration: Declaration, name: Span) -> bool:
    syntax = declaration.syntax
    if declaration.form is Form.NAMESPACE:
        return declaration.at == name.start
    if declaration.form is Form.DECLARATION and not declaration.names:  # `struct name;`
        return syntax.text(syntax.word_before(name.start)) in CLASS_WORDS and syntax.follows(
            name.end, (";", ":")
        )
    return any(each.at == name.start for each in declaration.names)

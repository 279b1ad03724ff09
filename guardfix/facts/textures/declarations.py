"""The references that a mention of `texture` or `surface` declares, and the names that mean them."""

from collections.abc import Iterator
from itertools import pairwise

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import declaration_at, node_at
from guardfix.cpp.scopes import local_of
from guardfix.cpp.syntax import Syntax
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import is_identifier, tokens_in
from guardfix.facts.answers import Answer, no, unknown
from guardfix.facts.device import specifiers
from guardfix.facts.expansions import DEEPEST, Place, macro_at
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.symbols import Symbols, is_file_local


def declared_with(facts: Facts, name: Node, depth: int = 0) -> Iterator[Declaration | Answer]:
    """Each declaration of references that has this name for its type, also through aliases and macros.

    A parameter or a pointer declares none. For any other use of the type comes the reason against it.
    """
    macro = macro_at(name.source, name.start)
    holder = _holder(name) or (_holder(_with_semicolon(name)) if macro else None)
    others: list[Node] = []
    if macro and macro.body.strip() == name.text.strip():
        others = facts.symbols.expansions(name)
    elif isinstance(holder, Declaration) and holder.is_alias and not macro:
        if not any(each.marks for each in holder.declarators):
            others = [it for each in holder.declarators for it in mentions(facts, each)]
    elif isinstance(holder, Declaration):
        yield from _variables(facts, holder)
    elif not (holder and holder.form is Form.CAST):
        yield unknown("what the type declares here was not understood", name)
    for other in others:
        if depth < DEEPEST:
            yield from declared_with(facts, other.callee or other, depth + 1)
        else:
            yield unknown("its aliases are too deep to follow", other)


def _holder(name: Node) -> Node | None:
    """What has the name for its type."""
    return name.parent.parent if name.parent and name.parent.form is Form.TYPE else None


def _with_semicolon(name: Node) -> Node:
    """The same in a macro's body that is ended. Without that, `texture<float> name` reads as comparisons."""
    body = name.syntax
    ended = Syntax(body.code[: body.end] + ";", body.start, body.end + 1, source=name.source)
    return node_at(ended, name.start)


def _variables(facts: Facts, declaration: Declaration) -> Iterator[Declaration | Answer]:
    marks = [each.marks for each in declaration.declarators]
    if declaration.role == "parameter":
        if (function := declaration.outer) and is_kernel(facts, function):
            yield no("a kernel takes a reference as a parameter", declaration)
    elif marks and all("*" in each or "&" in each for each in marks):
        return
    elif "extern" in declaration.specifiers and not _is_plainly_extern(declaration):
        yield no("a reference is extern in a form that was not understood", declaration)
    elif not marks or any(marks) or declaration.is_template or not _is_at_file_scope(facts, declaration):
        yield no("a reference is no plain variable of a file or namespace", declaration)
    elif any(map(_may_be_computed, declaration.declarators)):
        yield unknown("a reference starts with attributes that may be no constants", declaration)
    else:
        yield declaration


def _is_plainly_extern(declaration: Declaration) -> bool:
    """Not `extern "C"`, nor with a name that a macro gives, whose other declarations cannot be found."""
    first, second, *_ = tokens_in(declaration.text)
    return first == "extern" and is_identifier(second) and not declaration.syntax.is_macro


def _may_be_computed(reference: Declarator) -> bool:
    """Constant memory takes only constants. A fourth argument is a format, which a call gives."""
    tokens = tokens_in(reference.text)
    return tokens.count("(") > 1 or tokens.count(",") > 2


def _is_at_file_scope(facts: Facts, declaration: Declaration) -> bool:
    around = [each.form for each in declaration.ancestors()]
    if not declaration.syntax.is_macro:
        return not declaration.is_member and set(around) <= {Form.FILE, Form.NAMESPACE}
    places = places_in_code(facts, declaration)
    holders = (declaration_at(facts.program.syntax(*place), place.offset) for place in places)
    return len(around) == 1 and not any(
        each and each.braces and each.form is not Form.NAMESPACE and each.braces.holds(place.offset)
        for each, place in zip(holders, places, strict=True)
    )


def places_in_code(facts: Facts, node: Node) -> list[Place]:
    """Its own, or in a macro's body those where the macro ends up expanded."""
    macro = macro_at(node.source, node.start)
    return list(facts.expansions.in_code(node.source, macro)) if macro else [Place(node.source, node.start)]


def is_kernel(facts: Facts, function: Declaration) -> bool:
    return "__global__" in specifiers(facts.program, function.source, function.specifiers)


def mentions(facts: Facts, declarator: Declarator) -> list[Node]:
    """A reference belongs to its unit, static or not, unless some declaration of it is extern."""
    symbols, word = facts.symbols, declarator.word
    is_shared = redeclarations(symbols, facts, declarator)
    return [
        name
        for source in (
            symbols.files_naming(word) if is_shared else symbols.files_near(declarator.source, word)
        )
        for name in symbols.names_in(source, word)
        if local_of(name) in (None, declarator)
        and not (name.parent and name.parent.is_a(Form.MEMBER, ".", "->") and not name.next)
    ]


@remembered
def redeclarations(symbols: Symbols, facts: Facts, declarator: Declarator) -> list[Declaration]:
    """If the tree declares the reference extern, all its declarations, this one among them."""
    word, own = declarator.word, declarator.declaration
    if is_file_local(own) or own.syntax.is_macro:
        return []
    places = (each for source in symbols.files_naming(word) for each in facts.own.in_file(source, word))
    alike = (symbols.declaration_of(each.source, each.offset) for each in places if each.scope == own.scope)
    found = [each for each in alike if each and not is_file_local(each)]
    return found if any("extern" in each.specifiers for each in found) else []


def has_hidden_mentions(facts: Facts, declarator: Declarator) -> bool:
    """Whether a macro gives it its name, or may paste that name together."""
    if declarator.syntax.is_macro:
        return True
    macros = (
        macro
        for source in facts.program.companions(declarator.source.path)
        for macro in source.defines.values()
    )
    return any(
        is_identifier(piece) and piece not in (macro.parameters or ()) and piece in declarator.word
        for macro in macros
        if "##" in macro.body
        for tokens in [tokens_in(macro.body)]
        for at, piece in enumerate(tokens)
        if "##" in tokens[max(at - 1, 0) : at + 2]
    )


def may_be_named(facts: Facts, source: Source, fetch: str) -> bool:
    """In the file's units, also by a macro that pastes it together, as `tex##n##D`."""
    return fetch.startswith(_pasted_starts(facts.symbols, facts, source)) or any(
        facts.symbols.names_near(source, fetch)
    )


@remembered
def _pasted_starts(_: Symbols, facts: Facts, source: Source) -> tuple[str, ...]:
    return tuple(
        piece
        for other in facts.program.companions(source.path)
        for macro in other.defines.values()
        if "##" in macro.body
        for piece, after in pairwise(tokens_in(macro.body))
        if after == "##" and piece.startswith("tex") and piece not in (macro.parameters or ())
    )


def outside_braces(facts: Facts, place: Place) -> list[Place]:
    """The place itself, unless its file is included in a namespace or in `extern "C"`: then the #includes."""
    return _outer_includes(facts.symbols, facts, place.source) or [place]


@remembered
def _outer_includes(_: Symbols, facts: Facts, source: Source) -> list[Place]:
    """If any #include on the way to the file stands in braces, those of the units that lead to it."""
    program = facts.program
    leading = {
        Place(visit.source, each.directive.start): visit is walked.visits[0]
        for walked in program.units(source.path)
        for visit in walked.visits
        for each in visit.inclusions
        if each.visit and each.visit.holds(source.path)
    }
    openers = (next(program.syntax(each.source, 0).enclosing(each.offset), None) for each in leading)
    if all(opener is None for opener in openers):
        return []
    return sorted(
        (each for each in leading if leading[each]), key=lambda each: (each.source.path, each.offset)
    )

"""Which code runs on the GPU, and which code a compiler may never need to resolve."""

from itertools import islice

from guardfix.catalog import buildsets
from guardfix.catalog.availability import usable
from guardfix.catalog.entries import Entry, Kind
from guardfix.cpp.nodes import Declaration, Form
from guardfix.cpp.reader import declaration_at, function_at, node_at
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import is_identifier, tokens_in
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import Expansions, Place, macro_at
from guardfix.preprocess.program import Program

_DEVICE_WORDS = frozenset(("__device__", "__global__"))


def on_device(program: Program, expansions: Expansions, place: Place) -> bool:
    """A macro's body is device code if any of its expansions is."""
    if macro := macro_at(*place):
        return any(on_device(program, expansions, each) for each in expansions.in_code(place.source, macro))
    function = declaration_at(syntax := program.syntax(*place), place.offset)
    if not function or not function.braces:
        return False
    if not specifiers(program, place.source, function.specifiers).isdisjoint(_DEVICE_WORDS):
        return True
    lambdas = (each for each in node_at(syntax, place.offset).ancestors() if each.form is Form.LAMBDA)
    heads = (tokens_in(syntax.code, each.start, each.children[-1].start) for each in lambdas)
    return any("__device__" in specifiers(program, place.source, frozenset(head)) for head in heads)


def specifiers(program: Program, source: Source, written: frozenset[str]) -> set[str]:
    """The words before a declaration's name, with those that the project's macros stand for."""
    words, pending = set(written), list(written)
    while pending:
        for macro in program.definitions(source.path, word) if is_identifier(word := pending.pop()) else ():
            fresh = set(tokens_in(macro.body)) - words
            words |= fresh
            pending += fresh
    return words


def caveat(program: Program, place: Place, entry: Entry) -> str | None:
    """PTX is only assembled, and a dependent call only resolved, in a function that is instantiated."""
    is_ptx = entry.kind is Kind.PTX
    is_intrinsic = entry.kind is Kind.FUNCTION and (
        entry.library == "half" or not usable(entry) & buildsets.PLAIN
    )
    function = function_at(program.syntax(*place), place.offset) if is_ptx or is_intrinsic else None
    if not function or not function.name:
        return None
    around = list(function.innermost(place.offset).ancestors())
    is_generic = any(isinstance(each, Declaration) and each.is_template for each in around)
    # A member of a class template, or an arm of `if constexpr`, can stay out even where its template is used.
    if is_generic and (is_ptx or function.in_class or any(it.is_a(Form.IF, "constexpr") for it in around)):
        return f"{function.name}{')' * function.name.endswith('(')} is instantiated"
    if not is_generic and (not is_ptx or "__global__" in function.specifiers):
        return None
    places = (
        at for other in program.companions(place.source.path) for at in offsets_of(other, function.name)
    )
    return f"{function.name} is used" if len(list(islice(places, 2))) < 2 else None

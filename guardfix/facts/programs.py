"""Whether two files belong to different programs of a tree."""

from collections.abc import Iterator

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import tree_of
from guardfix.cpp.text import Source
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.symbols import Symbols, is_file_local
from guardfix.files.listing import UNIT_SUFFIXES

_ENTRY_POINTS = ("main", "wmain", "WinMain", "wWinMain")
_MOST_FILES = 50


def in_different_programs(facts: Facts, one: Source, other: Source) -> bool:
    """Each is called from a main function, and nothing calls both."""
    first, second = (_calling(facts.symbols, facts, source) for source in (one, other))
    return bool(first and second) and first.isdisjoint(second)


@remembered
def _calling(symbols: Symbols, facts: Facts, start: Source) -> frozenset[Source]:
    """The file and all whose code may lead into it. Empty if they are many, or if no main is among them."""
    found, pending, has_main = {start}, [start], False
    while pending and len(found) <= _MOST_FILES:
        source = pending.pop()
        callers = {walked.visits[0].source for walked in facts.program.units(source.path)}
        is_unit = source.path.endswith(UNIT_SUFFIXES)
        exported = list(_exported(tree_of(facts.program.syntax(source, 0)))) if is_unit else []
        mains = [each for each in exported if each.name in _ENTRY_POINTS and not each.scope]
        has_main |= bool(mains)
        # One under an #if may be the self-test of a library.
        is_program = any(source.branch_at(each.start) is source.branch_at(0) for each in mains)
        for each in (it for it in exported if not is_program and it not in mains):
            for word in (*(it.word for it in each.declarators), *each.scope[-1:] * each.is_member):
                callers.update(it for it in symbols.files_naming(word) if _may_use(symbols, it, word, each))
        pending += sorted(callers - found, key=lambda it: it.path)
        found |= callers
    return frozenset(found if has_main and not pending else ())


def _exported(scope: Node) -> Iterator[Declaration]:
    """The functions and variables that it defines for other units."""
    for each in (it for it in scope.children if isinstance(it, Declaration) and not is_file_local(it)):
        if each.form is Form.NAMESPACE:
            yield from _exported(each)
        elif each.body or not (each.function or each.is_alias or "extern" in each.specifiers):
            yield each


def _may_use(symbols: Symbols, source: Source, word: str, definition: Declaration) -> bool:
    if not any(symbols.names_in(source, word)):
        return False
    seen = symbols.declarations(source, word)
    if not definition.function:
        return definition.is_member or any("extern" in each.specifiers for each in seen)
    # A second definition is another program's, and an overload of the toolkit's function must be declared.
    return bool(seen or not lookup(word)) and not any(
        (each.scope, each.parameter_types) == (definition.scope, definition.parameter_types)
        for each in seen
        if each.body and each is not definition
    )

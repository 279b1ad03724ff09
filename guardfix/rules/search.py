"""Finds the failing uses in a set of files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from guardfix.catalog.names import lookup
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Unreadable
from guardfix.facts.candidates import Hits
from guardfix.facts.operators import Operations
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.files.listing import BINDING_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Finding
from guardfix.model.reach import Reach, TooComplex, either
from guardfix.rules.mentions import Mention
from guardfix.rules.uses import Locator


class Located(NamedTuple):
    uses: list[Use]
    unfixable: dict[Finding, str]  # Findings that no edit can mend, with the reason.


class Operator(NamedTuple):
    """The mention of an operator, as plain values that another process can send."""

    path: str
    symbol: Span
    name: str
    within: Reach
    operands: tuple[str, tuple[Span, ...]]
    doubt: str | None


def locate(
    facts: Facts,
    hits: Mapping[str, Hits],
    progress: Callable[[int], None],
    operators: Callable[[], Iterable[Operator]],
) -> Located:
    """`operators` is called last, so that they can be looked for meanwhile."""
    tree, locator = facts.program.tree, Locator(facts)
    located = Located([], _in_bindings(locator, hits))
    for done, path in enumerate(hits):
        progress(done)
        if _is_searched(locator, path, hits):
            with noting_problems(tree, path):
                _search(locator, path, hits[path], located)
    for path, symbol, name, within, operands, doubt in operators():
        if (source := tree.source(path)) and (entry := lookup(name)):
            with noting_problems(tree, path):
                located.uses.extend(
                    locator.judged([Mention(source, symbol, (entry,), within, operands, doubt=doubt)])
                )
    return located._replace(uses=_merged(located.uses))


def operators_reached(facts: Facts, hits: Mapping[str, Hits], paths: Iterable[str]) -> list[Operator]:
    """Those that the half-precision types of these files get to, and that some build lacks."""
    tree, locator, operations = facts.program.tree, Locator(facts), Operations(facts)
    for path in paths:
        if hits[path].half_types and _is_searched(locator, path, hits) and (source := tree.source(path)):
            with noting_problems(tree, path):
                operations.start_in(source, hits[path].half_types)
    found: list[Operator] = []
    for path, its in operations.by_file():
        with noting_problems(tree, path):
            for node, entry, struct, within, doubt in its:
                symbol, operands = Span(node.at, node.at + len(node.op)), (it.span for it in node.children)
                found.append(Operator(path, symbol, entry.name, within, (struct, tuple(operands)), doubt))
    return found


def _is_searched(locator: Locator, path: str, hits: Mapping[str, Hits]) -> bool:
    tree = locator.program.tree
    if path.endswith(BINDING_SUFFIXES) or not locator.is_worth_reading(path, hits[path]):
        return False
    is_link_to_another = tree.real_path(path) != path and tree.real_path(path) in hits
    return not is_link_to_another and not tree.is_toolkit_copy(path)


@contextmanager
def noting_problems(tree: Tree, path: str) -> Iterator[None]:
    """A file that cannot be analysed costs only itself."""
    try:
        yield
    except Unreadable as problem:
        tree.problems[path] = str(problem)
    except (TooComplex, RecursionError):
        tree.problems[path] = "its conditions or its nesting are too complex to follow"


def _search(locator: Locator, path: str, hits: Hits, located: Located) -> None:
    if source := locator.program.tree.source(path):
        for found in locator.uses(source, hits):
            if isinstance(found, Use):
                located.uses.append(found)
            else:
                located.unfixable.update([found])


def _in_bindings(locator: Locator, hits: Mapping[str, Hits]) -> dict[Finding, str]:
    if not (paths := [path for path in hits if path.endswith(BINDING_SUFFIXES)]):
        return {}
    from guardfix.rules.bindings import binding_findings

    supplied = {
        name for path, its in hits.items() if not path.endswith(BINDING_SUFFIXES) for name in its.names
    }
    return {
        finding: f"the file {locator.program.tree.why_read_only(path)}; call a C function that has the #if"
        for path in paths
        for finding in binding_findings(locator.program, path, hits[path].names - supplied)
    }


def _merged(uses: list[Use]) -> list[Use]:
    """Several definitions of one macro can each lead to the same use."""
    merged: dict[tuple[str, int, str, str, int, str], Use] = {}
    for use in uses:
        operand = use.operands[0] if use.operands else ""
        key = (use.source.path, use.name.start, use.entry.name, use.rule, use.gap & -use.gap, operand)
        merged[key] = use._replace(failing=either(merged[key].failing, use.failing)) if key in merged else use
    return [merged[key] for key in sorted(merged)]

"""Names of the standard library that a unit only gets because a toolkit's header includes theirs."""

from collections.abc import Iterator
from functools import cache

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of
from guardfix.catalog.entries import Declaration, Entry, Kind
from guardfix.catalog.releases import RELEASES
from guardfix.catalog.standard import FIRST_READ, StandardHeader, brings, standard_headers
from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.cpp.text import Source, occurrences
from guardfix.facts.expansions import Place, is_code, macro_at
from guardfix.facts.services import Facts
from guardfix.facts.standard import SELDOM_INCLUDED
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import both, ever
from guardfix.preprocess.includes import Outside
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Walked
from guardfix.rules.registry import NOT_INCLUDED
from guardfix.rules.transitive import BEHIND_UNREAD, units_compiling

_NAMESPACE = "std::"
_LENDERS = ("cub", "thrust", "libcu++")


def standard_names(facts: Facts, source: Source, headers: frozenset[str]) -> Iterator[Use]:
    """One include mends them all, so of the uses that the same builds compile, the first is enough."""
    program = facts.program
    if any(map(program.tree.vendored, _LENDERS)):  # Then the toolkit's includes do not count.
        return
    for header in (each for each in standard_headers() if each.name in headers):
        reported = set()
        for span, name in sorted(found for each in header.declares for found in _uses(facts, source, each)):
            reach = program.reach_at(source, span.start)
            if macro := macro_at(source, span.start):
                reach = both(reach, facts.expansions.reach(source, macro))
            if reach in reported:
                continue
            reported.add(reach)
            units = units_compiling(facts, Place(source, span.start))
            hidden = any_of(_builds_without(program, walked, header) for walked in units)
            if failing := both(reach, hidden & program.selected):
                present = dict.fromkeys(RELEASES, Declaration())
                entry = Entry(name, Kind.MACRO, "runtime", header.name, present, frozenset())
                yield Use(source, span, entry, NOT_INCLUDED, hidden, reach, failing)


def _uses(facts: Facts, source: Source, name: str) -> Iterator[tuple[Span, str]]:
    word, flat = name.removeprefix(_NAMESPACE), flat_syntax(source)
    if word == name and facts.own.visible(source, word):
        return
    is_open = "using namespace std" in source.code
    for at in occurrences(source.code, word):
        end = at + len(word)
        if flat.precedes(at, "::"):
            outer = flat.word_before(flat.before(at) - len("::"))
            is_standard = flat.text(outer) == "std" and not source.code.endswith("cuda::", 0, outer.start)
        else:
            is_bare = word == name or (is_open and flat.follows(end, "<"))
            is_standard = is_bare and not flat.precedes(at, (".", "->"))
        if is_standard and is_code(source, at):
            yield Span(at, end), name


def _builds_without(program: Program, walked: Walked, header: StandardHeader) -> int:
    top = walked.visits[0]
    included = (each for visit in top.with_descendants() for each in visit.inclusions)
    if any(
        each.include
        and each.target in (Outside.SYSTEM, Outside.MISSING)
        and each.include.name in header.brought_by
        for each in included
    ):
        return 0
    hidden = _hiding(walked.toolkit_headers, header.name, program.tree.settings.releases[-1])
    if header.name != SELDOM_INCLUDED and any(ever(each) & buildsets.CUDA for each in top.unread):
        if hidden & program.selected:
            program.tree.unchecked[BEHIND_UNREAD].add(walked.unit.path)
        return 0
    return hidden


@cache
def _hiding(headers: frozenset[str], standard: str, newest: Release) -> int:
    """None if no release up to the newest brings it: then the name comes from somewhere else."""
    answers = {release: brings(headers, standard, release) for release in RELEASES}
    hidden = [release for release, answer in answers.items() if answer is False]
    older = buildsets.between(None, FIRST_READ) if FIRST_READ in hidden else 0
    has_built = any(answer for release, answer in answers.items() if release <= newest)
    return buildsets.of_releases(hidden) | older if has_built else 0

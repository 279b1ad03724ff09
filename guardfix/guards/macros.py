"""The version macros that a guard could test at one place, best first."""

from collections.abc import Iterator
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.entries import Kind
from guardfix.catalog.macros import LIBRARIES, defined_by
from guardfix.facts.expansions import Place, macro_at
from guardfix.facts.use import Use
from guardfix.guards.habits import Habits
from guardfix.guards.proof import Ways
from guardfix.guards.split import Split
from guardfix.guards.thresholds import TOOLKIT_FAMILIES, Family
from guardfix.model.reach import ever, without
from guardfix.preprocess.program import Program
from guardfix.rules.registry import NOT_INCLUDED, REDECLARED

HEADER_DEFINING = {"CUDART_VERSION": "cuda_runtime_api.h", "CUDA_VERSION": "cuda.h"}


class Candidate(NamedTuple):
    family: Family
    include: str | None = None  # A header to add for it.


def families_of(split: Split) -> tuple[Family, ...]:
    libraries = [LIBRARIES[name] for name in {use.entry.library for use in split.uses}]
    is_own = len(libraries) == 1 and libraries[0].has_own_guards
    return libraries[0].version_macros if is_own else TOOLKIT_FAMILIES


def candidates(
    program: Program, habits: Habits, place: Place, split: Split, ways: Ways
) -> Iterator[Candidate]:
    """Those that are defined already come before those that need a header."""
    tested, failing = habits.tested(place.source.path), split.failing

    def rank(family: Family) -> tuple[bool, int]:
        """The library's own macros, then the toolkit's, by how often the project tests them."""
        is_toolkit = family in TOOLKIT_FAMILIES
        return is_toolkit, -tested[family[0]] * is_toolkit

    families = sorted(families_of(split), key=rank)
    yield from (Candidate(family) for family in families if ways.have_included(family[0], failing))
    yield from (Candidate(family) for family in families if header_shown(split, family, place))
    if _can_add_header(program, habits, place, split, ways):
        yield from (
            Candidate(each, HEADER_DEFINING[each[0]]) for each in families if each[0] in HEADER_DEFINING
        )
    else:
        yield from map(Candidate, families)


def header_shown(split: Split, family: Family, place: Place) -> str | None:
    """A name that compiles on some release shows that its own header, with its macros, has been included."""
    showing = (use for use in split.uses if family[0] in defined_by(use.entry.header))
    return next((use.entry.header for use in showing if _shows_header_at(use, place)), None)


def _shows_header_at(use: Use, place: Place) -> bool:
    needs_header = use.entry.kind is not Kind.HEADER and use.rule not in (NOT_INCLUDED, REDECLARED)
    if not needs_header or use.source is not place.source or macro_at(*use.place):
        return False
    return not any(place.offset <= include.start < use.name.start for include in use.source.includes)


def _can_add_header(program: Program, habits: Habits, place: Place, split: Split, ways: Ways) -> bool:
    """A toolkit header would break a build that gets here without one, unless it stands beside another."""
    if all(use.entry.kind is Kind.HEADER for use in split.uses):
        return True
    has_backends = ever(ways.reach) & habits.backends(place.source.path)
    lacks_toolkit = ever(without(ways.reach, program.reach_at(*place))) & buildsets.CUDA
    return not has_backends and not lacks_toolkit

"""Names that a unit only gets because one toolkit header happens to include another."""

from functools import cache

from guardfix.catalog import buildsets
from guardfix.catalog.availability import TOO_NEW, Gap, any_of, lacking
from guardfix.catalog.entries import Entry
from guardfix.catalog.macros import declared_by, is_read
from guardfix.catalog.names import lookup
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import Branch, Source
from guardfix.facts.borrowed import builds_bringing, builds_read
from guardfix.facts.expansions import Place
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.model import Release
from guardfix.model.reach import EVERY, always, either, ever, negated
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Visit, Walked
from guardfix.rules.registry import NOT_INCLUDED

BEHIND_UNREAD = "whether headers outside the tree include those that some releases leave out"


def without_header(facts: Facts, place: Place, header: str) -> int:
    """The builds in which a unit that compiles a place lacks a basic header. All, if none ever gets it."""
    return _without_header(facts, place.source, _visits_compiling(facts, place), header)


@remembered
def _without_header(facts: Facts, source: Source, visits: tuple[Visit, ...], header: str) -> int:
    # A header that no unit includes may count on its users for these.
    units = [each for each in _units_of(facts, source, visits) if not each.unit.is_header]
    lacks = [_builds_lacking(each.toolkit_headers, header) for each in units]
    found = []
    for walked, hidden in zip(units, lacks, strict=True) if any(lacks) else ():
        if not _has_unread_header(facts.program, walked, source):
            found.append(hidden)
        elif hidden not in (0, builds_read()):
            facts.program.tree.unchecked[BEHIND_UNREAD].add(walked.unit.path)
    return any_of(each for each in found if each != builds_read()) or min(found, default=0)


@cache
def _builds_lacking(included: frozenset[str], header: str) -> int:
    return builds_read() & ~any_of(builds_bringing(name, header) for name in included)


def builds_declaring(facts: Facts, place: Place, entry: Entry) -> int:
    """The builds in which the toolkit's headers declare a namespaced name, in each unit that compiles it."""
    tree = facts.program.tree
    releases = tuple(release for release in tree.settings.releases if release in entry.present)
    units = () if tree.vendored(entry.library) else units_compiling(facts, place)
    lists = {walked.visits[0].toolkit_headers for walked in units}
    return EVERY & ~any_of(_hiding(each, entry.name, releases) for each in lists if entry.header not in each)


def doubt_about_includes(program: Program, source: Source) -> str | None:
    unread = (reach for walked in program.units(source.path) for reach in walked.visits[0].unread)
    return (
        "no header outside the tree includes it"
        if any(ever(each) & buildsets.CUDA for each in unread)
        else None
    )


def units_compiling(facts: Facts, place: Place) -> list[Walked]:
    """Those that include a header of the toolkit."""
    return _units_of(facts, place.source, _visits_compiling(facts, place))


def _visits_compiling(facts: Facts, place: Place) -> tuple[Visit, ...]:
    return _visits_taking(facts, place.source, place.source.branch_at(place.offset))


@remembered
def _visits_taking(facts: Facts, source: Source, branch: Branch) -> tuple[Visit, ...]:
    return tuple(
        each for each in facts.program.visits(source.path) if ever(each.reach_of(branch)) & buildsets.CUDA
    )


def _units_of(facts: Facts, source: Source, visits: tuple[Visit, ...]) -> list[Walked]:
    units = facts.program.visits(source.path)
    return [each for visit in visits for each in units[visit] if each.visits[0].toolkit_headers]


def _has_unread_header(program: Program, walked: Walked, source: Source) -> bool:
    """One that is not in the tree. A unit's own code cannot count on one that takes an option."""
    if walked.unit.path != source.path:
        return any(ever(each) & buildsets.CUDA for each in walked.visits[0].unread)
    other_options = negated(program.unit_builder.switched_on(walked.unit))
    return any(always(either(it, other_options)) & buildsets.CUDA for it in walked.visits[0].unread)


@cache
def _hiding(headers: frozenset[str], name: str, releases: tuple[Release, ...]) -> int:
    """Headers gain and lose includes, but not both, so the ends of the range tell whether to look between."""

    def is_hidden(release: Release) -> bool:
        return declared_by(headers, name, release) is False

    read = [release for release in releases if _was_read(release)]
    if not any(map(is_hidden, read[:1] + read[-1:])):
        return 0
    # The release that the code was written for may be older than the range.
    answers = {each: declared_by(headers, name, each) for each in RELEASES if _was_read(each)}
    hidden = (release for release, answer in answers.items() if answer is False)
    has_built = any(answer for release, answer in answers.items() if release <= read[-1])
    return buildsets.of_releases(hidden) if has_built else 0


def with_hidden(gaps: list[Gap], entry: Entry, hidden: int, newest: Release) -> list[Gap]:
    """A name that a release keeps in private headers only is as good as missing there."""
    header = lookup(entry.header)
    private = hidden & lacking(header) if header else 0
    too_new = next((gap for gap in gaps if gap.rule == TOO_NEW), Gap(TOO_NEW, 0, 0))
    parts = [
        *(gap for gap in gaps if gap is not too_new),
        Gap(TOO_NEW, too_new.fails | private, too_new.builds | private),
    ]
    if public := hidden & ~private:
        parts.append(Gap(NOT_INCLUDED, public, needing_include(public, newest) & ~parts[-1].builds))
    return [gap for gap in parts if gap.fails]


def needing_include(hidden: int, newest: Release) -> int:
    """Where it is the older releases that hide a name, those of which nothing is known do so too."""
    last = buildsets.releases_in(hidden)[-1]
    return buildsets.between(None, last) if last < newest else hidden


def _was_read(release: Release) -> bool:
    return is_read("cub/version.cuh", release)

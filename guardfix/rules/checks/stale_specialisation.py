"""A specialisation that a release no longer takes."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import Gap
from guardfix.catalog.entries import ALIAS
from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.facts.candidates import Hits
from guardfix.facts.services import Facts
from guardfix.facts.specialisations import POINTER, TRAITS, pointer_traits_in, specialised_by
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import both
from guardfix.rules.checks import Check
from guardfix.rules.copies import builds_with_toolkit_copy
from guardfix.rules.reference import Reference
from guardfix.rules.registry import STALE_SPECIALISATION


def _of_alias(reference: Reference) -> Iterator[Use]:
    present = reference.entry.present
    aliased = [release for release, declared in present.items() if declared.type == ALIAS]
    if 0 < len(aliased) < len(present) and specialised_by(reference.node, reference.mention.name.end):
        builds = buildsets.of_releases(aliased)
        yield from reference.uses(Gap(STALE_SPECIALISATION, builds, builds))


def _for_pointer(facts: Facts, source: Source, hits: Hits) -> Iterator[Use]:
    """Thrust 2 kept traits of its own for thrust::pointer. Thrust 3 reads std's, and needs its own there."""
    program, entry = facts.program, lookup(POINTER)
    for name in pointer_traits_in(facts, source) if "thrust" in hits.namespaces else ():
        reach, builds = program.reach_at(source, name.at), buildsets.between(Release(13, 0), None)
        failing = both(reach, builds & program.selected & builds_with_toolkit_copy(program, "thrust"))
        if entry and failing:
            yield Use(source, name.word_span, entry, STALE_SPECIALISATION, builds, reach, failing)


def _message(use: Use) -> str:
    if use.entry.name == POINTER:
        return f"from CUDA {use.gap_start} on, Thrust needs its own std::{TRAITS} for {POINTER}"
    return f"{use.symbol} is an alias from CUDA {use.gap_start} on, and cannot be specialised"


CHECK = Check(_message, _of_alias, _for_pointer)

"""A name whose header the unit gets, through another, on some releases only."""

from collections.abc import Iterator

from guardfix.catalog.availability import Gap, usable
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import Source
from guardfix.facts.borrowed import builds_read, header_of
from guardfix.facts.candidates import Hits
from guardfix.facts.services import Facts
from guardfix.facts.signatures import builds_by_signature, overloads_with
from guardfix.facts.use import Use
from guardfix.rules.checks import Check
from guardfix.rules.reference import Reference
from guardfix.rules.registry import NOT_INCLUDED
from guardfix.rules.standard_names import standard_names
from guardfix.rules.transitive import doubt_about_includes, needing_include, without_header


def _not_included(reference: Reference) -> Iterator[Use]:
    for use in (*reference.uses_in_gap(NOT_INCLUDED), *_without_basic_header(reference)):
        yield use._replace(caveat=doubt_about_includes(reference.program, use.source) or use.caveat)


def _without_basic_header(reference: Reference) -> Iterator[Use]:
    """Of a function or type of the runtime, the driver or half precision."""
    facts, place, entry = reference.facts, reference.mention.place, reference.entry
    if not (header := _header_needed(reference)) or reference.declaration:
        return
    if (hidden := without_header(facts, place, header)) == builds_read() or reference.mention.is_member:
        return
    if (
        not hidden
        and entry.library == "runtime"
        and any(it.cpp_only for it in builds_by_signature(entry.name))
    ):
        header = entry.header
        hidden = without_header(facts, place, header)
        hidden = hidden and hidden & reference.needing_overloads()
    if hidden := hidden & usable(entry):
        for use in reference.uses(Gap(NOT_INCLUDED, hidden, needing_include(hidden, RELEASES[-1]))):
            yield use._replace(entry=entry._replace(header=header))


def _header_needed(reference: Reference) -> str | None:
    """None for a function that half and bfloat16 both have: its arguments' type brings the overload."""
    entry = reference.entry
    is_shared = entry.library == "half" and all(
        any(overloads_with(entry, name + lanes) for lanes in ("", "2"))
        for name in ("__half", "__nv_bfloat16")
    )
    return None if is_shared else header_of(entry)


def _of_standard_library(facts: Facts, source: Source, hits: Hits) -> Iterator[Use]:
    for use in standard_names(facts, source, hits.standard) if hits.standard else ():
        yield use._replace(caveat=doubt_about_includes(facts.program, source))


def _message(use: Use) -> str:
    gap = use.gap_releases
    when = f"up to CUDA {gap[-1]}" if gap[0] <= min(use.entry.present) else f"from CUDA {gap[0]} on"
    return f"{use.symbol} needs #include <{use.entry.header}> {when}"


CHECK = Check(_message, _not_included, _of_standard_library)

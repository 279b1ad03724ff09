"""A call that fits the signatures of some releases only."""

from collections.abc import Iterator

from guardfix.cpp.text import Source
from guardfix.facts.candidates import Hits
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.rules.allocators import debug_flags
from guardfix.rules.checks import Check
from guardfix.rules.kernel_nodes import old_parameters_passed
from guardfix.rules.reference import Reference
from guardfix.rules.registry import SIGNATURE_CHANGED


def _misfits(reference: Reference) -> Iterator[Use]:
    for use in reference.uses_in_gap(SIGNATURE_CHANGED):
        fit = reference.fit
        yield use._replace(passed=fit.passed, doubt=use.doubt or fit.doubt)
    yield from debug_flags(reference)


def _with_old_struct(facts: Facts, source: Source, hits: Hits) -> Iterator[Use]:
    return old_parameters_passed(facts, source) if hits.old_nodes else iter(())


def _message(use: Use) -> str:
    fits_later = use.next_working and use.next_working not in use.entry.absent
    when = f"before CUDA {use.next_working}" if fits_later else f"from CUDA {use.gap_start} on"
    return f"{use.symbol} takes other arguments {when}"


CHECK = Check(_message, _misfits, _with_old_struct)

"""A name that an older release lacks."""

from guardfix.catalog import buildsets
from guardfix.catalog.releases import RELEASES
from guardfix.facts.use import Use
from guardfix.model.wording import spans
from guardfix.rules.checks import Check
from guardfix.rules.registry import TOO_NEW


def _message(use: Use) -> str:
    """A name that went and came back needs no newer release."""
    earlier = buildsets.of_releases(release for release in use.entry.present if release < use.gap_start)
    declared = use.entry.present.get(use.gap_start)
    if earlier & ~buildsets.whole_releases(use.gap) and (not declared or declared.from_update):
        missing = spans((release for release in use.gap_releases if release >= use.gap_start), RELEASES)
        return f"{use.symbol} is missing from CUDA {missing}" + ", until an update" * bool(declared)
    return f"{use.symbol} needs CUDA {use.next_working or use.gap_releases[-1]}"


CHECK = Check(_message, lambda reference: reference.uses_in_gap(TOO_NEW))

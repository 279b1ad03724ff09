"""The debug flag of cub::CachingDeviceAllocator's constructors, which CUB 3 dropped."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import SIGNATURE_CHANGED, Gap
from guardfix.facts.allocators import ALLOCATOR, debug_argument
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.rules.reference import Reference


def debug_flags(reference: Reference) -> Iterator[Use]:
    """`allocator(true, false)` still compiles there, but as bins that grow by a factor of 1."""
    if reference.entry.name == ALLOCATOR and debug_argument(reference.facts, reference.node):
        builds = buildsets.between(Release(13, 0), None)
        yield from reference.uses(Gap(SIGNATURE_CHANGED, builds, builds))

"""One bit for each build: every known release in each compiler pass, and the other back ends."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count

from guardfix.catalog.releases import RELEASES, architectures
from guardfix.model import Release

_bits = (1 << index for index in count())
HIP = next(_bits)
MUSA = next(_bits)
OTHER_BACKENDS = HIP | MUSA

_plain = {release: next(_bits) for release in RELEASES}
_host = {release: next(_bits) for release in RELEASES}
_device = {release: {arch: next(_bits) for arch in architectures(release)} for release in RELEASES}

PLAIN = sum(_plain.values())  # A C or C++ compiler, without nvcc.
HOST = sum(_host.values())  # nvcc's host pass.
OF_RELEASE = {
    release: _plain[release] | _host[release] | sum(_device[release].values()) for release in RELEASES
}
CUDA = sum(OF_RELEASE.values())
NVCC = CUDA & ~PLAIN
DEVICE = NVCC & ~HOST
ARCHITECTURES = sorted({arch for targets in _device.values() for arch in targets})
OF_ARCH = {arch: sum(targets.get(arch, 0) for targets in _device.values()) for arch in ARCHITECTURES}


def of_releases(releases: Iterable[Release]) -> int:
    return sum(OF_RELEASE[release] for release in set(releases))


@cache
def between(since: Release | None, until: Release | None) -> int:
    """Those of the releases from one up to and including another. None is an open end."""
    return of_releases(at for at in RELEASES if (since or at) <= at <= (until or at))


def parted(whole: int, masks: Iterable[int]) -> list[int]:
    """The parts into which the masks cut a set of builds."""
    parts = [whole]
    for mask in masks:
        parts = [part for old in parts for part in (old & mask, old & ~mask) if part]
    return parts


@cache
def releases_in(builds: int) -> tuple[Release, ...]:
    return tuple(release for release, mask in OF_RELEASE.items() if builds & mask)


@cache
def whole_releases(builds: int) -> int:
    return of_releases(releases_in(builds))


@cache
def below_arch(least: int) -> int:
    return sum(mask for arch, mask in OF_ARCH.items() if arch < least)


def selected(releases: Sequence[Release], wanted: Sequence[int]) -> int:
    """The CUDA builds of a run. A release that can target none of `wanted` takes its nearest."""
    builds = 0
    for release in releases:
        targets = _device[release]
        chosen = [arch for arch in targets if not wanted or arch in wanted]
        chosen = chosen or [min(targets, key=lambda arch: abs(arch - wanted[0]))]
        builds |= _plain[release] | _host[release] | sum(targets[arch] for arch in chosen)
    return builds

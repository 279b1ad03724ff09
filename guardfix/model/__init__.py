"""The frozen values that flow from the engine to its consumers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

Progress = Callable[[str, int, int], None]  # The stage, the steps done and the steps in all (0: unknown).
LANGUAGES = ("c", "c++", "cuda")  # Poorest first.


class Release(NamedTuple):
    major: int
    minor: int

    @property
    def number(self) -> int:
        """The value of CUDART_VERSION and CUDA_VERSION: 11.1 is 11010."""
        return self.major * 1000 + self.minor * 10

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class Safety(IntEnum):
    """What a fallback gives up, best first."""

    EXACT = 0
    DEGRADED = 1
    UNSUPPORTED = 2
    FATAL = 3

    def __str__(self) -> str:
        return self.name.lower()


class Edit(NamedTuple):
    """New text for a byte range. Equal edits merge, so fixes can share a polyfill or an include.

    Edits sort into the order in which they apply: `order` ranks insertions at one offset.
    """

    path: str
    start: int
    end: int
    order: int
    text: bytes


class Finding(NamedTuple):
    path: str  # Relative to the plan's root, with forward slashes.
    line: int
    column: int
    symbol: str
    rule: str
    message: str
    source_line: str
    fails_on: tuple[Release, ...] = ()
    condition: str | None = None  # The build option or architecture that the failure depends on.
    note: bool = False  # A note does not fail the run.
    fingerprint: str = ""  # Survives moved lines. The engine sets it.
    expression: str | None = None  # The condition as an #if would have it, where that is worded otherwise.
    # Of a list of architectures: each that is rejected, with the releases. `symbol` is only the first.
    rejected: tuple[tuple[str, tuple[Release, ...]], ...] = ()

    @property
    def site(self) -> tuple[str, int, int, str, str]:
        return self.path, self.line, self.column, self.rule, self.symbol

    def at_fault(self, releases: Collection[Release] = ()) -> list[str]:
        """The names that fail, on these releases or on any."""
        names = [name for name, its in self.rejected if not releases or not set(its).isdisjoint(releases)]
        return names or [self.symbol]


@dataclass(frozen=True)
class Fix:
    """Edits that apply together or not at all. Any subset of a plan's fixes is consistent."""

    findings: tuple[Finding, ...]
    edits: tuple[Edit, ...]
    safety: Safety
    reason: str  # What the fallback does, in one sentence.
    repair: bool = False  # It changes a working build on purpose.
    prune: bool = False  # It takes out what the range makes dead.
    unguarded: frozenset[Edit] = (
        frozenset()
    )  # Its respellings and plain includes, which working builds get too.

    @property
    def guarded(self) -> bool:
        return not self.unguarded

    @property
    def symbol(self) -> str:
        return self.findings[0].symbol

    @property
    def paths(self) -> list[str]:
        return sorted({edit.path for edit in self.edits})


class Skipped(NamedTuple):
    """A file that could not be analysed."""

    path: str
    reason: str


class Unchecked(NamedTuple):
    """A kind of code that may fail on some release, and that only a compiler can judge."""

    what: str
    paths: tuple[str, ...]


class Taken(NamedTuple):
    """What the analysis of some files took from the build files."""

    what: str
    scripts: tuple[str, ...]
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    root: Path
    releases: tuple[Release, ...]
    findings: tuple[Finding, ...]  # Sorted by place.
    fixes: tuple[Fix, ...]  # Sorted by their first finding.
    unfixed: Mapping[Finding, str]  # Each finding that is in no fix, with the reason.
    originals: Mapping[str, bytes]  # Each edited file as it was read. A file to create has no entry.
    skipped: tuple[Skipped, ...] = ()
    uncovered_libraries: tuple[str, ...] = ()
    files_scanned: int = 0
    unchecked: tuple[Unchecked, ...] = ()
    taken: tuple[Taken, ...] = ()

    @property
    def complete(self) -> bool:
        """Nothing is left to do once the fixes are applied."""
        return not self.skipped and all(finding.note for finding in self.unfixed)

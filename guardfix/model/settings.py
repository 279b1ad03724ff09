"""What one run analyses, after the command line and the configuration file are merged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from guardfix.model import Release, Safety

DATABASE_NAME = "compile_commands.json"


class Define(NamedTuple):
    """A macro that the build system sets. Outside its releases, or with no value, it is undefined."""

    name: str
    value: str | None = "1"
    since: Release | None = None
    until: Release | None = None  # The last release that has it.


@dataclass(frozen=True)
class Settings:
    root: Path  # Absolute: the repository's root, or PATH outside a repository.
    paths: tuple[Path, ...]  # Absolute files and folders to report on.
    releases: tuple[Release, ...]  # The range, oldest first.
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[Define, ...] = ()
    architectures: tuple[int, ...] = ()  # As __CUDA_ARCH__ has them. Empty means all of each release.
    build_dir: Path | None = None  # Holds compile_commands.json.
    excludes: tuple[str, ...] = ()  # gitignore patterns, relative to the root.
    safety: Safety = Safety.UNSUPPORTED
    repair: bool = False
    guards_only: bool = False  # No respellings, and no plain includes.
    min_driver: str | None = None
    # A function's return type, and the statement by which it reports an unsupported feature.
    errors: Mapping[str, str] = field(default_factory=dict)
    template_dirs: tuple[Path, ...] = ()
    compat_header: str | None = None  # Where shared polyfills go, relative to the root.
    ignored: frozenset[str] = frozenset()  # Fingerprints of findings to leave out.

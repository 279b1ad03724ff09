"""The edits of build files: one module for each language, whose text is in templates/builds/."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from guardfix.builds.commands import Objection
from guardfix.builds.targets import is_too_old
from guardfix.catalog.releases import RELEASES
from guardfix.fallbacks.render import expand
from guardfix.model import Edit, Release
from guardfix.rules.builds.faults import BuildFault
from guardfix.rules.registry import REJECTED_ARCHITECTURE


class Mend(NamedTuple):
    """Edits that stand alone. Mends may share an equal edit, such as the test of nvcc's version."""

    faults: tuple[BuildFault, ...]
    edits: tuple[Edit, ...]
    reason: str = ""  # Without edits: why not, and the line to write. With them, it has a default.


class Run(NamedTuple):
    """Neighbouring releases. None is an open end."""

    since: Release | None
    before: Release | None


def runs(releases: Sequence[Release], among: Sequence[Release]) -> list[Run]:
    """The bounds for a guard. One that reaches an end of the range `among` stays open there."""
    found: list[Run] = []
    for index, release in enumerate(among):
        if release in releases:
            before = RELEASES[RELEASES.index(release) + 1] if release != among[-1] else None
            is_joined = index and among[index - 1] in releases
            found.append(Run(found.pop().since if is_joined else release if index else None, before))
    return found


def is_retired(objection: Objection) -> bool:
    """An architecture that its release and all later ones lack. No guard keeps it below the range."""
    return objection.rule == REJECTED_ARCHITECTURE and is_too_old(objection.symbol, objection.release)


def build_text(language: str, template: str, /, **values: Any) -> str:
    """A template of templates/builds/LANGUAGE.toml, filled in."""
    return expand(_texts(language)[template], values)


@cache
def _texts(language: str) -> dict[str, str]:
    return tomllib.loads((files("guardfix.templates") / "builds" / f"{language}.toml").read_text("utf-8"))

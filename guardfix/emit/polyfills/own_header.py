"""The header in which a project keeps its own stand-ins for what some releases lack."""

import posixpath
from collections.abc import Sequence

from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.emit.polyfills.visibility import sees
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.guards.habits import tests_version
from guardfix.preprocess.program import Program
from guardfix.remedies.remedy import Supply

_VENDORED = frozenset("3rd 3rdparty deps extern external third-party third_party thirdparty vendor".split())


def own_header(program: Program, supplies: Sequence[Supply]) -> Source | None:
    """The likeliest that every use has included. The choice is one of taste: its guard is proved anyway."""
    users = {supply.use.source.path for supply in supplies}
    headers = (each for each in program.companions(min(users)) if each.derived(_likelihood)[0])
    for header in sorted(headers, key=lambda each: each.derived(_likelihood), reverse=True):
        if _is_ours(program, header.path, users) and all(sees(program, it, header.path) for it in supplies):
            return header
    return None


def _likelihood(source: Source) -> tuple[int, bool]:
    """How much speaks for it: its name, and the toolkit's names that it defines for some releases."""
    name = posixpath.basename(source.path).lower()
    is_named = "compat" in name and ("cuda" in name or any(map(tests_version, source.branches)))
    under_test = (branch for branch in source.branches if any(map(tests_version, branch.group)))
    lines = (line for branch in under_test for line in source.directives_in(branch.start, branch.end))
    has_stand_ins = any(line in source.defines and lookup(source.defines[line].name) for line in lines)
    return is_named + has_stand_ins, is_named


def _is_ours(program: Program, path: str, users: set[str]) -> bool:
    """Not part of another project's code, and no header that its own users may be read in the middle of."""
    tree = program.tree
    if path.endswith(UNIT_SUFFIXES) or tree.why_read_only(path) or tree.is_toolkit_copy(path):
        return False
    if path not in tree.targets:  # A run on some files leaves the others alone.
        return False
    below = path.removeprefix(posixpath.commonpath([posixpath.dirname(each) for each in (path, *users)]))
    includes_user = any(visit.holds(user) for visit in program.visits(path) for user in users)
    return _VENDORED.isdisjoint(below.lower().split("/")) and not includes_user

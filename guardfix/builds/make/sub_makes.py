"""The variables that a Makefile hands to the makes that its recipes run."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from guardfix.builds.make.evaluate import Evaluation, Handed
from guardfix.builds.make.files import STARTS
from guardfix.builds.make.marks import UNKNOWN, plain, unquoted
from guardfix.builds.make.programs import simple_commands
from guardfix.builds.make.variables import Event

RUNS_MAKE = re.compile(r"\$[({]MAKE[)}]|(?<![\w./-])g?make\s")
_EXPORT = re.compile(r"(?m)^[ \t]*(?:export\b|\.EXPORT_ALL_VARIABLES:)([^=#\n]*)")
_ASSIGNMENT = re.compile(r"""(?s)["']?(\w+)=(.*)""")
_MAY_FAIL = re.compile(r"(?:sm|compute)_\d|-arch\b|\+\+\d\d|nvToolsExt|\A\s*(?:\d\d?\.?\d[af]?\b\s*)+\Z")


class SubMake(NamedTuple):
    script: str
    handed: Handed


def sub_makes(make: Evaluation) -> Iterator[SubMake]:
    """Those that get something that a release may reject. The others are read on their own."""
    exported = None
    for target, recipes in make.rules:
        for recipe in (each for each in recipes if make.files.remembered(RUNS_MAKE.search, each.raw)):
            exported = _exported(make) if exported is None else exported
            for name in target.names if "$@" in recipe.raw else target.names[:1]:
                line = make.bound({"@": name}, partial(make.expand, recipe))
                yield from _in_line(make, line, exported)


def _exported(make: Evaluation) -> dict[str, str]:
    text = "\n".join(map(make.files.text, make.paths))
    assigned = [name for name, _ in make.events(Event.ASSIGNED)]
    lines = make.files.remembered(_EXPORT.findall, text)
    names = {name for line in lines for name in re.findall(r"\w+", line) or assigned}
    names.update(make.handed.environment if make.handed else ())
    return {name: make.value(name) for name in sorted(names) if make.variables.get(name)}


def _in_line(make: Evaluation, line: str, exported: dict[str, str]) -> Iterator[SubMake]:
    folder = make.folder
    for words in simple_commands(line):
        texts = [unquoted(plain(word)).lstrip("@+(").rstrip(")") for word in words]
        if texts[:1] == ["cd"]:
            folder = posixpath.join(folder, *texts[1:2])
        if (at := next((i for i, text in enumerate(texts) if text in ("make", "gmake")), None)) is None:
            continue
        given = {**(make.handed.given if make.handed else {}), **_assignments(words[at:])}
        environment = exported | _assignments(words[:at])
        if any(_MAY_FAIL.search(plain(value)) for value in (*given.values(), *environment.values())):
            options = " ".join(texts[at:])
            folders = re.findall(r" (?:-C ?|--directory[= ])(\S+)", options)
            names = re.findall(r" (?:-f ?|--(?:make)?file[= ])(\S+)", options) or STARTS
            for script in _scripts(make, posixpath.join(folder, *folders), names):
                yield SubMake(script, Handed(make, given, environment))


def _assignments(words: list[str]) -> dict[str, str]:
    found = (_ASSIGNMENT.fullmatch(word.lstrip("@+")) for word in words)
    return {each[1]: unquoted(each[2]) for each in found if each}


def _scripts(make: Evaluation, folder: str, names: list[str] | tuple[str, ...]) -> list[str]:
    """A folder that only a run would give may be any."""
    folder = re.sub(rf"{UNKNOWN}|\$\{{?\w+\}}?", "*", folder)
    found = (make.files.matching(posixpath.normpath(posixpath.join(folder, name))) for name in names)
    return next(filter(None, found), [])

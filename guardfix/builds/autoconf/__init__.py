"""The reader of configure.ac and its m4 files. What it substitutes into Makefiles counts as given to nvcc."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from guardfix.builds.commands import Command, Tool
from guardfix.builds.nvcc_options import named_architectures
from guardfix.builds.scripts import calls
from guardfix.builds.scripts.calls import Call, script_text
from guardfix.builds.scripts.toolkit import AskedToolkit, for_each_release
from guardfix.builds.scripts.values import fields, joined
from guardfix.builds.shell import GENERATED
from guardfix.files.tree import Tree

MAIN_FILES = ("configure.ac", "configure.in")
_GUARD = re.compile(r"\{nvcc_release:-\d+\}\" -ge \d+")  # Of templates/builds/shell.toml.
_TEMPLATE = re.compile(r"(?i)(?:\.am|(?:make[^/]*|\.mk)\.in)\Z")
_BARE_NUMBER = re.compile(r"""[=,] ?["[]?[1-9]\d\b""")
_AFTER_SM = re.compile(r"\b(?:sm|compute)_[@$][({]?(\w+)")
_LOOP = re.compile(r"\$\(foreach\s+(\w+)\s*,\s*[@$][({]?(\w+)")
_COPY = re.compile(r"(?m)^(\w+)\s*[:?]?=\s*@(\w+)@\s*$")
_NOT_THE_PROJECTS = re.compile(r"(?:\A|/)(?:aclocal|libtool|lt\w+|lt~obsolete)\.m4\Z")


def read(tree: Tree, paths: list[str]) -> list[Command]:
    """A macro file may speak of CUDA where its configure.ac does not."""
    suspects = [it for it in paths if not _NOT_THE_PROJECTS.search(it) and _may_fail(script_text(tree, it))]
    mains = (
        (path for path in tree.listing.files if posixpath.basename(path) in MAIN_FILES) if suspects else ()
    )
    wanted = [main for main in mains if any(_is_beside(main, path) for path in suspects)]
    return calls.read_each(tree, wanted, partial(_read, tree))


def _may_fail(text: str) -> bool:
    return calls.may_fail(text) or ("NVCC" in text and bool(_BARE_NUMBER.search(text)))


def _is_beside(main: str, path: str) -> bool:
    return path == main or (path.endswith(".m4") and path.startswith(main[: main.rfind("/") + 1]))


def _read(tree: Tree, main: str) -> Iterable[Command]:
    from guardfix.builds.autoconf.m4 import Expansion
    from guardfix.builds.shell.interpreter import ShellRun
    from guardfix.builds.shell.source import ShellScript

    own = (it for it in tree.listing.files if _is_beside(main, it) and not _NOT_THE_PROJECTS.search(it))
    files = {path: script_text(tree, path) for path in sorted(own)}
    calls.require_small(files[main])
    _note_if_stale(tree, main, "\n".join(files.values()))
    expansion = Expansion(files, main)
    script = ShellScript(main, expansion.text, expansion.segments)
    script.require_readable()

    numbers = _put_after_sm(tree, expansion.substituted)

    def follow(toolkit: AskedToolkit) -> list[Call]:
        run = ShellRun(script, toolkit, only_tries=True)
        run.calls()
        return toolkit.decide(
            lambda: [
                it
                for name in expansion.substituted
                for it in _calls(name, run.words.variable(name), name in numbers)
            ]
        )

    return calls.commands_of(
        tree, main, for_each_release(tree.settings.releases, follow), script.locate, script
    )


def generated_from(tree: Tree, main: str) -> str | None:
    folder = posixpath.dirname(main)
    paths = (posixpath.join(each, "configure") for each in (folder, posixpath.dirname(folder)))
    return next((path for path in paths if GENERATED in script_text(tree, path)[:1000]), None)


def _note_if_stale(tree: Tree, main: str, sources: str) -> None:
    """A shipped `configure` that lacks a guard of its sources, or has an architecture that they have lost."""
    if generated := generated_from(tree, main):
        text, releases = script_text(tree, generated), set(tree.settings.releases)
        rejected = (flag.text for flag in named_architectures(text) if not releases.issubset(flag.accepted))
        is_lost = any(name.partition("_")[2] not in sources for name in rejected)
        if is_lost or set(_GUARD.findall(sources)) - set(_GUARD.findall(text)):
            tree.problems[generated] = (
                f"it lacks changes of {main}, from which it is generated: run `autoreconf`"
            )


def _put_after_sm(tree: Tree, substituted: Iterable[str]) -> set[str]:
    """The variables of which a Makefile makes architectures, as in `-arch=sm_@N@`."""
    texts = (script_text(tree, path) for path in tree.listing.files if _TEMPLATE.search(path))
    text = "\n".join(each for each in texts if "sm_" in each or "compute_" in each)
    names = set(_AFTER_SM.findall(text))
    for pattern in (_LOOP, _COPY):
        names.update(source for name, source in pattern.findall(text) if name in names)
    return names.intersection(substituted)


def _calls(name: str, values: Sequence[str], holds_numbers: bool) -> Iterator[Call]:
    for value in values:
        if holds_numbers:
            yield Call(Tool.ARCHITECTURES, tuple(fields(value)), None)
        elif re.fullmatch(r"sm_\d+[af]?", value):
            yield Call(Tool.NVCC, (joined(["-arch=", value]),), None)
        else:
            yield from list(calls.calls_with_variable(name, value)) or calls.calls_in(fields(value))

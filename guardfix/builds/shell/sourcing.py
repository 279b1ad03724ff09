"""A shell script's text with the files of the tree that it sources written in."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from guardfix.builds.scripts.calls import require_small, script_text
from guardfix.builds.scripts.values import TooLong
from guardfix.builds.shell.source import Segment, ShellScript
from guardfix.files.tree import Tree

MOST_FILES = 200
_EXPANSION = re.compile(r"\$\{[^}]*\}|\$\(.*\)|`.*`|\$\w+")


def with_sourced(tree: Tree, path: str) -> ShellScript:
    text, segments = "", list[Segment]()
    for count, (piece, file, offset) in enumerate(_pieces(tree, (path,))):
        segments.append(Segment(len(text), file, offset))
        require_small(text := text + piece)
        if count > 5 * MOST_FILES:
            raise TooLong
    return ShellScript(path, text, segments)


def _pieces(tree: Tree, paths: tuple[str, ...]) -> Iterator[tuple[str, str, int]]:
    """Each file becomes a function, so that `return` leaves it. Of several, any one may be chosen."""
    path, done = paths[-1], 0
    require_small(text := script_text(tree, path))
    script = ShellScript(path, text)
    if len(paths) > 1 and script.root.has_error:  # It must not garble the script around it.
        script.require_readable()
        text = ""
    for command in script.nodes if text else ():
        words = command.named_children if command.type == "command" and command.start_byte >= done else []
        if len(words) < 2 or script.plain(words[0]) not in ("source", "."):
            continue
        if not (files := [it for it in _meant_by(tree, paths, script.plain(words[1])) if it not in paths]):
            continue
        yield text[done : command.start_byte], path, done
        yield "{ case $guardfix_file in", "", 0
        for index, file in enumerate(files, 1):
            name = f"guardfix_sourced_{len(paths)}"
            yield f"\n{'*' if index == len(files) else index}) {name}() {{ :\n", "", 0
            yield from _pieces(tree, (*paths, file))
            yield f"\n}}\n{name} {text[words[1].end_byte : command.end_byte] or '$@'};;", "", 0
        yield "\nesac; }", "", 0
        done = command.end_byte
    yield text[done:], path, done


def _meant_by(tree: Tree, paths: tuple[str, ...], word: str) -> list[str]:
    """A leading variable may be any folder around the script, and a later one any part of a name."""
    pattern = re.sub(r"\A\*[/*]*/", "", re.sub("[\"']", "", _EXPANSION.sub("*", word)))
    if pattern.startswith(("/", "~")) or not pattern.strip("*/") or word.strip('"${').startswith("HOME"):
        return []
    for path in (paths[-1], paths[0]):
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            full = posixpath.normpath(posixpath.join(*parts[:depth], pattern))
            if "*" not in full and not full.startswith("../") and tree.exists(full):
                return [full]
            files = tree.listing.files if "*" in full else ()
            if found := sorted(
                it for it in files if it.count("/") == full.count("/") and fnmatchcase(it, full)
            ):
                return found
    return []

"""Lays out the inserted lines as the project's `.clang-format` says. The project's own lines stay."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from os.path import commonprefix, join

from guardfix.cpp.style import style_of
from guardfix.cpp.text import Source, Unreadable
from guardfix.cpp.tokens import tokens_in
from guardfix.emit.changes import Changes
from guardfix.files.tree import Tree
from guardfix.model import Edit
from guardfix.model.edits import apply_edits

_CONFIGURATIONS = (".clang-format", "_clang-format")
_LONGEST_WAIT = 20  # Seconds.


class Formatter:
    """An edit always gets the same text, since fixes that share it must agree."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._done: dict[Edit, Edit] = {}
        self._is_configured = cache(self._has_configuration)

    def formatted(self, edits: Iterable[Edit]) -> dict[Edit, Edit]:
        """For all the edits of a plan, those that change."""
        by_file = defaultdict(list)
        for edit in sorted(set(edits)):
            by_file[edit.path].append(edit)
        for path, its in by_file.items():
            fresh = {each for each in its if each.text.endswith(b"\n") and each not in self._done}
            is_clear = all(earlier.end <= later.start for earlier, later in pairwise(its))
            if fresh and is_clear and self._is_configured(posixpath.dirname(path)):
                self._done |= self._laid_out(path, its, fresh)
        return self._done

    def _has_configuration(self, folder: str) -> bool:
        is_here = any(self._tree.exists(posixpath.join(folder, name)) for name in _CONFIGURATIONS)
        return is_here or (bool(folder) and self._is_configured(posixpath.dirname(folder)))

    def _laid_out(self, path: str, edits: Sequence[Edit], fresh: set[Edit]) -> dict[Edit, Edit]:
        data, source = apply_edits(self._tree.data(path) or b"", edits), self._tree.source(path)
        spans = {edit: span for edit, span in Changes({each: [] for each in edits}).placed() if edit in fresh}
        ranges = [it for at, end in spans.values() for it in (f"--offset={at}", f"--length={end - at - 1}")]
        changes = list(_replacements(join(self._tree.root, path), data, ranges))
        newline = style_of(source or Source(path, data)).newline.encode()
        done = {}
        for edit, (start, end) in spans.items():
            inside = (each for each in changes if start <= each.start and each.end < end)
            lines = apply_edits(data[:end], inside)[start:].splitlines()
            text = _with_gaps_of(edit.text, newline.join(lines))
            done[edit] = edit._replace(text=text) if _is_same(edit.text, text) else edit
        return done


def _replacements(path: str, data: bytes, ranges: Sequence[str]) -> Iterator[Edit]:
    """None where clang-format cannot read the configuration."""
    import subprocess
    from xml.etree import ElementTree

    from clang_format import get_executable

    options = "--style=file --sort-includes=0 --Wno-error=unknown --output-replacements-xml".split()
    command = [get_executable("clang-format"), f"--assume-filename={path}", *options, *ranges]
    try:
        done = subprocess.run(command, input=data, capture_output=True, check=True, timeout=_LONGEST_WAIT)
        found = ElementTree.fromstring(done.stdout).findall("replacement")
    except (OSError, subprocess.SubprocessError, ElementTree.ParseError):
        return
    for each in found:
        start, text = int(each.attrib["offset"]), (each.text or "").encode()
        end = start + int(each.attrib["length"])
        # A line's indentation comes with the line end before it, which may be the project's.
        kept = len(commonprefix([data[start:end], text]))  # noqa: RUF071
        yield Edit(path, start + kept, end, 0, text[kept:])


def _with_gaps_of(old: bytes, new: bytes) -> bytes:
    """The blank lines around a block are chosen so that it can be taken out again."""
    first, last = len(old) - len(old.lstrip(b"\r\n")), len(old.rstrip(b"\r\n"))
    return old[:first] + new.strip(b"\r\n") + old[max(first, last) :]


def _is_same(old: bytes, new: bytes) -> bool:
    """Some options add braces, move a `const` or split a string."""
    try:
        return _code(old) == _code(new)
    except Unreadable:
        return False


def _code(text: bytes) -> list[str]:
    return tokens_in(Source("", text.replace(b"#", b"@")).code)  # A piece of a guard is not balanced.

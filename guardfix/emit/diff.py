"""Unified diffs that `git apply` and `patch -p1` both accept, byte for byte."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from io import BytesIO
from typing import NamedTuple

from guardfix.model import Edit, Fix, Plan
from guardfix.model.edits import apply_edits, edits_by_path, in_order

CONTEXT = 3
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')


class _Change(NamedTuple):
    """Old lines `start` to `end`, counted from 0, become `lines`."""

    start: int
    end: int
    lines: list[bytes]


def unified_diff(plan: Plan, fixes: Iterable[Fix]) -> bytes:
    """The diff of some of a plan's fixes, with paths relative to its root."""
    return b"".join(
        file_diff(path, plan.originals.get(path), edits) for path, edits in edits_by_path(fixes).items()
    )


def file_diff(path: str, original: bytes | None, edits: Sequence[Edit]) -> bytes:
    """One file's diff. Without an original the file is new, and with nothing left it is deleted."""
    body = b"".join(hunks(original or b"", edits))
    source = b"/dev/null" if original is None else _label(f"a/{path}")
    target = _label(f"b/{path}") if apply_edits(original or b"", edits) else b"/dev/null"
    return b"--- %b\n+++ %b\n%b" % (source, target, body) if body else b""


def hunks(original: bytes, edits: Iterable[Edit], context: int = CONTEXT) -> Iterator[bytes]:
    """The lines of one file's hunks."""
    old = split_lines(original)
    growth = 0
    for changes in _neighbours(_changes(original, in_order(edits)), 2 * context):
        start, end = max(changes[0].start - context, 0), min(changes[-1].end + context, len(old))
        added = sum(len(change.lines) - (change.end - change.start) for change in changes)
        yield b"@@ -%b +%b @@\n" % (_range(start, end - start), _range(start + growth, end - start + added))
        growth += added
        for change in changes:
            yield from _marked(b" ", old[start : change.start])
            yield from _marked(b"-", old[change.start : change.end])
            yield from _marked(b"+", change.lines)
            start = change.end
        yield from _marked(b" ", old[start:end])


def split_lines(data: bytes) -> list[bytes]:
    """Lines as diff tools see them: `splitlines` would also break at a lone carriage return."""
    return BytesIO(data).readlines()


def _changes(original: bytes, edits: Sequence[Edit]) -> Iterator[_Change]:
    # difflib is quadratic at worst, so it sees only the lines that an edit touches.
    line = position = 0
    for start, end, text in _touched_lines(original, edits):
        line += original.count(b"\n", position, start)
        position = start
        new = split_lines(text)
        for tag, i, j, k, m in SequenceMatcher(None, split_lines(original[start:end]), new).get_opcodes():
            if tag != "equal":
                yield _Change(line + i, line + j, new[k:m])


def _touched_lines(original: bytes, edits: Sequence[Edit]) -> Iterator[tuple[int, int, bytes]]:
    """The edits widened to byte ranges that are whole lines before and after, with their new text."""
    index = 0
    while index < len(edits):
        start = position = original.rfind(b"\n", 0, edits[index].start) + 1
        end = edits[index].start + 1
        text = bytearray()
        while index < len(edits) and edits[index].start < end:
            edit = edits[index]
            text += original[position : edit.start] + edit.text
            position, index = edit.end, index + 1
            if original[position - 1 : position] in (b"", b"\n") and bytes(text[-1:]) in (b"", b"\n"):
                end = position
            else:  # With no line end left, the range reaches past any insertion at the end of the file.
                end = original.find(b"\n", position) + 1 or len(original) + 1
        yield start, end, bytes(text) + original[position:end]


def _neighbours(changes: Iterable[_Change], widest_gap: int) -> list[list[_Change]]:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= widest_gap:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _marked(mark: bytes, lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        if line.endswith(b"\n"):
            yield mark + line
        else:
            yield mark + line + b"\n"
            yield b"\\ No newline at end of file\n"


def _range(start: int, length: int) -> bytes:
    """An empty range is named by the line before it."""
    return b"%d" % (start + 1) if length == 1 else b"%d,%d" % (start + bool(length), length)


def _label(path: str) -> bytes:
    """A path as git writes it: C quotes for odd bytes, and a tab to end one that holds a space."""
    name = os.fsencode(path)
    if _NEEDS_ESCAPE.search(name) or name.endswith(b" "):
        return b'"%b"' % _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name

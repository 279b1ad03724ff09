"""From edits to the bytes of the patched files."""

from collections.abc import Iterable
from itertools import groupby, pairwise

from guardfix.model import Edit, Fix, Plan
from guardfix.model.errors import GuardfixError


class OverlapError(GuardfixError):
    """Two different edits claim the same bytes."""


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """The edits as they apply, with equal ones merged."""
    ordered = sorted(set(edits))
    for first, second in pairwise(ordered):
        if first.path == second.path and second.start < first.end:
            raise OverlapError(f"{first.path}: two edits overlap at byte {second.start}")
    return ordered


def apply_edits(data: bytes, edits: Iterable[Edit]) -> bytes:
    """One file's bytes after its edits."""
    pieces: list[bytes] = []
    position = 0
    for edit in in_order(edits):
        if not 0 <= edit.start <= edit.end <= len(data):
            raise ValueError(f"{edit.path}: an edit of bytes {edit.start} to {edit.end} is outside the file")
        pieces += data[position : edit.start], edit.text
        position = edit.end
    return b"".join([*pieces, data[position:]])


def edits_by_path(fixes: Iterable[Fix]) -> dict[str, list[Edit]]:
    """Each file's edits in order, with the files in order of their paths."""
    edits = in_order(edit for fix in fixes for edit in fix.edits)
    return {path: list(group) for path, group in groupby(edits, lambda edit: edit.path)}


def patched_files(plan: Plan, fixes: Iterable[Fix]) -> dict[str, bytes]:
    """The new content of each file that the fixes edit or create. One that they leave empty is deleted."""
    return {
        path: apply_edits(plan.originals.get(path, b""), edits)
        for path, edits in edits_by_path(fixes).items()
    }

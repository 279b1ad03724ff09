"""Adds `--prune`'s fixes to the others.

The tree is pruned as the other fixes leave it, so that a second run finds nothing. The edits are then
carried back to the files as they are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from guardfix.cpp.syntax import Span
from guardfix.cpp.text import readable
from guardfix.emit.changes import Changes, changes_of
from guardfix.engine import suppression
from guardfix.model import Edit, Finding, Fix, Safety
from guardfix.model.edits import apply_edits, edits_by_path
from guardfix.preprocess.program import Program
from guardfix.prune.builds import build_prunings
from guardfix.prune.pruning import Pruning
from guardfix.prune.selfcheck import CHANGES_CODE
from guardfix.prune.sources import Pruner
from guardfix.rules.registry import DEAD_GUARD

MESSAGE = "it serves only releases outside the range"
VENDORED = "dead code in vendored folders (name the folder to prune it)"


class Prunings:
    def __init__(self, program: Program, backend_macros: Iterable[str]) -> None:
        self._program, self._tree, self._backend_macros = program, program.tree, backend_macros
        self._planned: set[Fix] = set()

    def added_to(
        self, fixes: Sequence[Fix], unfixed: Mapping[Finding, str]
    ) -> tuple[list[Fix], dict[Finding, str]]:
        tree, changes = self._tree, changes_of(fixes)
        files = {path: apply_edits(tree.data(path) or b"", its.edits) for path, its in changes.items()}
        program = self._program.with_files(files)
        created = [path for path in files if not tree.exists(path)]
        pruner = Pruner(program, self._backend_macros, created)
        prunings = (*pruner.prunings(), *build_prunings(program.tree))
        tree.unchecked[VENDORED] |= pruner.passed_over
        findings = {each: self._finding(each, changes) for each in prunings}
        wanted = suppression.wanted(tree, findings.values())
        left, added, joining = dict(unfixed), [], []
        for pruning, finding in findings.items():
            edits = tuple(_carried_back([edit], changes, files) for edit in pruning.edits)
            covered = [each for each in unfixed if self._covers(edits, each)]
            # A guard that is reported as wrong must not be made to look right.
            if finding not in wanted or not all(each.note for each in covered):
                continue
            if pruning.fault:
                left[wanted[finding]] = f"its pruning was withheld: {pruning.fault}"
            elif owners := _owners(pruning, changes, fixes):
                joining.append((owners, list(pruning.edits)))
            else:
                added.append(Fix((wanted[finding],), edits, Safety.EXACT, pruning.reason, prune=True))
            for note in () if pruning.fault else covered:
                left.pop(note, None)
        self._planned = set(added)
        return [*_joined(fixes, joining, changes, files), *added], left

    def faults(self, fixes: Iterable[Fix]) -> dict[Fix, str]:
        """Of prunings that were edited in a review."""
        return {
            fix: CHANGES_CODE
            for fix in fixes
            if fix not in self._planned
            and not all(self._pruner.keeps_code(*each) for each in edits_by_path([fix]).items())
        }

    @cached_property
    def _pruner(self) -> Pruner:
        return Pruner(self._program, self._backend_macros, ())

    def _finding(self, pruning: Pruning, changes: Mapping[str, Changes]) -> Finding:
        offset, data = pruning.offset, self._tree.data(pruning.path) or b""
        if its := changes.get(pruning.path):
            origin = its.origin(offset)
            offset = its.edit_at(offset).start if origin is None else origin
        line = readable(data[offset : offset + 2000].partition(b"\n")[0].rstrip(b"\r").decode("latin-1"))
        return Finding(
            pruning.path, self._line(pruning.path, offset), 1, pruning.symbol, DEAD_GUARD, MESSAGE, line
        )

    def _line(self, path: str, offset: int) -> int:
        return (self._tree.data(path) or b"").count(b"\n", 0, offset) + 1

    def _covers(self, edits: Iterable[Edit], finding: Finding) -> bool:
        return any(
            self._line(edit.path, edit.start) <= finding.line <= self._line(edit.path, edit.end - 1)
            for edit in edits
            if edit.path == finding.path and edit.start < edit.end
        )


def _met(edit: Edit, changes: Mapping[str, Changes]) -> list[tuple[Edit, Span]]:
    """The other fixes' edits that one of the patched text cuts into, with their places there."""
    placed = changes[edit.path].placed() if edit.path in changes else ()
    return [(other, span) for other, span in placed if span.start < edit.end and edit.start < span.end]


def _owners(pruning: Pruning, changes: Mapping[str, Changes], fixes: Sequence[Fix]) -> set[int]:
    """The fixes without which it cannot be made. A repair can change what a later condition tests."""
    met = (other for edit in pruning.edits for other, _ in _met(edit, changes))
    near = (
        index for edit in pruning.edits if edit.path in changes for index in changes[edit.path].all_owners
    )
    owners = {index for other in met for index in changes[other.path].owners[other]}
    return owners | {index for index in near if fixes[index].repair}


def _carried_back(edits: Sequence[Edit], changes: Mapping[str, Changes], files: Mapping[str, bytes]) -> Edit:
    """Edits of a patched file as one of the original, which takes in the edits that they cut into."""
    path, start, end = edits[0].path, edits[0].start, edits[-1].end
    if not (met := _met(edits[0]._replace(end=end), changes)):
        shift = (changes[path].origin(start) or 0) - start if path in changes else 0
        return edits[0]._replace(start=start + shift, end=end + shift)
    (first, first_span), (last, last_span) = met[0], met[-1]
    start, end = min(start, first_span.start), max(end, last_span.end)
    moved = (edit._replace(start=edit.start - start, end=edit.end - start) for edit in edits)
    text = apply_edits(files[path][start:end], moved)
    return Edit(
        path, first.start - (first_span.start - start), last.end + end - last_span.end, first.order, text
    )


def _joined(
    fixes: Sequence[Fix],
    joining: Sequence[tuple[set[int], list[Edit]]],
    changes: Mapping[str, Changes],
    files: Mapping[str, bytes],
) -> list[Fix]:
    """Fixes whose text is pruned become one fix with those prunings."""
    groups: list[tuple[set[int], list[Edit]]] = []
    for owners, edits in joining:
        for other in [each for each in groups if each[0] & owners]:
            groups.remove(other)
            owners, edits = owners | other[0], edits + other[1]
        groups.append((owners, edits))
    result = [fix for index, fix in enumerate(fixes) if not any(index in owners for owners, _ in groups)]
    for owners, edits in groups:
        runs: list[list[Edit]] = []
        for edit in sorted(edits):
            shares = runs and not set(_met(runs[-1][-1], changes)).isdisjoint(_met(edit, changes))
            runs = [*runs[:-1], [*runs[-1], edit]] if shares else [*runs, [edit]]
        own = [fixes[index] for index in sorted(owners)]
        kept = {edit for fix in own for edit in fix.edits}
        kept -= {other for edit in edits for other, _ in _met(edit, changes)}
        result.append(
            replace(
                max(own, key=lambda fix: (fix.safety, fix.repair)),
                findings=tuple(finding for fix in own for finding in fix.findings),
                edits=tuple(sorted({*kept, *(_carried_back(run, changes, files) for run in runs)})),
                repair=any(fix.repair for fix in own),
            )
        )
    return result

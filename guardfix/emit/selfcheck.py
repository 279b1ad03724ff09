"""Analyses the patched text again, before anything is printed or written."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.availability import lacking, unknown
from guardfix.catalog.names import lookup
from guardfix.emit.changes import Changes, changes_of
from guardfix.emit.doubts import edits_in_doubt
from guardfix.emit.same_tokens import Version, edits_changing
from guardfix.facts.candidates import Scanner
from guardfix.facts.expansions import macro_at
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model import Edit, Fix
from guardfix.model.edits import apply_edits
from guardfix.model.reach import Reach, both, either, ever, options_for, union, without
from guardfix.preprocess.program import Program
from guardfix.rules.search import Operator, locate, operators_reached

_WRITTEN = -1  # The offset in the original of a use that an edit wrote.
_MOST_RELEASES_NAMED = 3

Claim = tuple[Fix, Sequence[Use]]  # A fix with the uses that it is for.
Fault = tuple[Iterable[int], str]  # The positions of the claims to blame, and the reason.


class _Key(NamedTuple):
    """A use, by its place in the original text."""

    path: str
    offset: int
    name: str
    rule: str
    has_header: bool  # Releases that lack even the header make a use of their own.


class _Patched(NamedTuple):
    program: Program
    changes: Mapping[str, Changes]


class SelfCheck:
    def __init__(
        self, facts: Facts, scanner: Scanner, uses: Sequence[Use], backends: Callable[[str], int]
    ) -> None:
        """`backends` gives the other back ends that may build a file."""
        self._before, self._oracle = facts.program, facts.oracle
        self._scanner, self._backends = scanner, backends
        self._uses, self._known = uses, set(map(_key, uses))
        self._last = facts.program, dict[str, bytes]()  # The latest patched program, with its changed files.

    def faults(self, claims: Sequence[Claim]) -> dict[Fix, str]:
        """The fixes that do not hold, each with the first reason."""
        reasons: dict[int, str] = {}
        for positions, reason in self._faults(claims):
            reasons.update((position, reason) for position in positions if position not in reasons)
        return {claims[position][0]: reason for position, reason in reasons.items()}

    def mended_by(self, fix: Fix) -> list[Use]:
        """The uses that no longer fail once the fix is applied."""
        paths = dict.fromkeys(near for path in fix.paths for near in self._files_near.get(path, ()))
        near = [use for path in sorted(paths) for use in self._by_file[path]]
        if not near:
            return []
        left = {key for key, _ in self._failing(self._patched(changes_of([fix])), paths, None)}
        return [use for use in near if _key(use) not in left]

    @cached_property
    def _by_file(self) -> dict[str, list[Use]]:
        by_file = defaultdict(list)
        for use in self._uses:
            by_file[use.source.path].append(use)
        return by_file

    @cached_property
    def _files_near(self) -> dict[str, list[str]]:
        """For each file, those with uses that share a unit with it."""
        near = defaultdict(list)
        for path in self._by_file:
            for companion in self._before.companions(path):
                near[companion.path].append(path)
        return near

    def _faults(self, claims: Sequence[Claim]) -> Iterator[Fault]:
        changes = changes_of(fix for fix, _ in claims)
        if clashes := [its.owners[edit] for its in changes.values() for edit in its.overlapping()]:
            yield from ((owners, "it overlaps another fix; run again after that one") for owners in clashes)
            return
        for path, its in changes.items():
            for edit, reason in edits_in_doubt(self._before, path, its.edits):
                yield its.owners[edit], reason
        after = self._patched(changes)
        yield from self._failures(after, claims)
        problems = after.program.tree.problems
        for path in changes.keys() & (problems.keys() - self._before.tree.problems.keys()):
            yield changes[path].all_owners, f"after it, {problems[path]}"
        repaired = {path for fix, _ in claims if fix.repair for path in fix.paths}
        for path, its in changes.items():
            if not repaired or repaired.isdisjoint(other.path for other in after.program.companions(path)):
                for edit in self._changing_builds(after, path, claims):
                    yield its.owners[edit], "it would change the code of a build that works"

    def _patched(self, changes: Mapping[str, Changes]) -> _Patched:
        data = self._before.tree.data
        files = {path: apply_edits(data(path) or b"", its.edits) for path, its in changes.items()}
        base, known = self._last
        has_stale_file = any(data(path) is None for path in known.keys() - files.keys())
        if has_stale_file or base.tree.problems != self._before.tree.problems:
            base, known = self._before, {}
        # Most files are the same from one check to the next, and keep what has been read of them.
        wanted = {path: data(path) or b"" for path in known} | files
        program = base.with_files({path: text for path, text in wanted.items() if text != known.get(path)})
        self._last = program, files
        return _Patched(program, changes)

    def _failing(
        self, after: _Patched, watched: Iterable[str], operators: Sequence[Use] | None
    ) -> Iterator[tuple[_Key, Use]]:
        """The uses that fail after the changes, in the changed files and the watched ones.

        Of the known `operators`, only those are judged again. Without them, all are looked for anew.
        """
        program, changes = after
        paths = sorted({*changes, *watched})
        scanned = ((path, self._scanner.scan(program.tree, path)) for path in paths)
        hits = {path: found for path, found in scanned if found}
        # Following the half types again is slow, and only tells something where a fix may be about them.
        written = {path: b"".join(edit.text for edit in its.edits) for path, its in changes.items()}
        with_halves = {path for path, text in written.items() if b"half" in text or b"bfloat16" in text}
        if operators is None:  # After a repair, the type may get elsewhere, or not get there.
            known = (use for path in paths for use in self._by_file.get(path, ()))
            with_halves |= {use.source.path for use in known if use.operands}
        kept = filter(None, (_operator_in(after, use) for use in operators or ()))
        facts = Facts(program, self._scanner, self._oracle)
        reached = operators_reached(facts, hits, sorted(with_halves & hits.keys()))
        for use in locate(facts, hits, lambda _: None, lambda: (*reached, *kept)).uses:
            key = _key(use)
            origin = changes[key.path].origin(key.offset) if key.path in changes else key.offset
            yield key._replace(offset=_WRITTEN if origin is None else origin), use

    def _failures(self, after: _Patched, claims: Sequence[Claim]) -> Iterator[Fault]:
        """Uses that a fix should have mended and did not, and uses that it brought."""
        mending = {_key(use): position for position, (_, uses) in enumerate(claims) for use in uses}
        # A fallback repeats the lines around it, and with them any use that has no fix.
        left = {(key.path, key.name) for key in self._known - mending.keys()}
        has_repair = any(fix.repair for fix, _ in claims)
        operators = None if has_repair else [use for _, uses in claims for use in uses if use.operands]
        for key, use in self._failing(after, (key.path for key in mending), operators):
            if key in mending:
                yield [mending[key]], _failure(use)
            elif key.offset == _WRITTEN and (key.path, key.name) not in left:
                yield _to_blame(after, use), f"in its fallback, {_failure(use)}"
            elif key.offset != _WRITTEN and key not in self._known:
                yield _to_blame(after, use), _failure(use)

    def _changing_builds(self, after: _Patched, path: str, claims: Sequence[Claim]) -> set[Edit]:
        """The file's edits that change the code of a release which built, or of another back end."""
        old, new, changes = (
            self._before.tree.source(path),
            after.program.tree.source(path),
            after.changes[path],
        )
        if not old or not new:
            return set()
        backends = self._backends(path)

        @cache
        def working_but_for(*positions: int) -> Reach:
            broken = union({_broken_by(use) for position in positions for use in claims[position][1]})
            return either(without(self._before.selected, broken), backends)

        versions = Version(self._before, old), Version(after.program, new)
        planned = {edit for position in changes.all_owners for edit in claims[position][0].unguarded}
        return set(edits_changing(*versions, changes, working_but_for, planned))


def _key(use: Use) -> _Key:
    header = lookup(use.entry.header)
    has_header = not (header and lacking(header) & ever(use.failing))
    return _Key(use.source.path, use.name.start, use.entry.name, use.rule, has_header)


def _operator_in(after: _Patched, use: Use) -> Operator | None:
    """One that the type was already followed to, at its place in the patched text."""
    path = use.source.path
    name = after.changes[path].moved(use.name) if path in after.changes else use.name
    return name and use.operands and Operator(path, name, use.entry.name, use.reach, use.operands, None)


def _failure(use: Use) -> str:
    releases = buildsets.releases_in(ever(use.failing))[:_MOST_RELEASES_NAMED]
    return f"{use.entry.name} would fail on {', '.join(map(str, releases))}"


def _to_blame(after: _Patched, use: Use) -> list[int]:
    """The owners of the edit nearest to a use: in its own file, or else in one of its units."""
    program, changes = after
    sources = (use.source, *program.companions(use.source.path))
    nearest = next((changes[source.path] for source in sources if source.path in changes), None)
    return nearest.owners[nearest.edit_at(use.name.start)] if nearest else []


def _broken_by(use: Use) -> Reach:
    """One failing pass breaks its release, under the options that lead to it."""
    releases = buildsets.whole_releases(ever(use.failing) | unknown(use.entry))
    is_exact = use.has_option or not macro_at(*use.place)
    return both(options_for(use.failing), releases) if is_exact else releases

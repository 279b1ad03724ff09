"""What the range leaves of each condition of a file."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from guardfix.catalog.macros import version_macros
from guardfix.cpp.scans import condition_tokens
from guardfix.cpp.text import Branch, Source, occurrences
from guardfix.cpp.tokens import tokens_in
from guardfix.model.reach import EVERY, both, ever
from guardfix.preprocess.macros import Macro
from guardfix.preprocess.predefined import as_option
from guardfix.prune.outcomes import PARTS, Outcomes
from guardfix.prune.terms import Term, folded, parse, presence_tested
from guardfix.prune.views import View, Views, condition_of


class Shorter(NamedTuple):
    """A condition with fewer tests."""

    start: int
    end: int
    text: str  # As it is written, with its comments and line splices.
    code: str


Verdict = bool | Shorter  # Always or never taken, or taken on a shorter condition.
_Settled = dict[Term, bool]


class Conditions:
    def __init__(
        self, views: Views, outcomes: Outcomes, names: Collection[str], flags: Collection[str]
    ) -> None:
        """`names` are the version macros, and the project's macros that are written with them.

        `flags` are the project's macros that only dead branches define.
        """
        self._flags = flags
        self._views, self._source, self._outcomes, self._names = views, views.source, outcomes, names

    def verdicts(self, group: Sequence[Branch]) -> dict[Branch, Verdict]:
        """For the branches that change. Those after one that is always taken are never taken."""
        verdicts: dict[Branch, Verdict] = {}
        is_over = is_over_for_cuda = False
        for branch in group:
            if is_over:
                verdicts[branch] = False
            elif tests_any(branch, self._names, self._flags):
                verdict, for_cuda = self._verdict(branch, is_over_for_cuda)
                is_over, is_over_for_cuda = verdict is True, is_over_for_cuda or for_cuda
                verdicts |= {} if verdict is None else {branch: verdict}
        return _sparing_refusals(self._source, group, verdicts) if verdicts else {}

    def _verdict(self, branch: Branch, is_over_for_cuda: bool) -> tuple[Verdict | None, bool]:
        """Also whether every build that has the version takes the branch."""
        views, code = self._views, condition_of(self._source, branch)
        if is_over_for_cuda and self._is_same(views.all, branch, False):
            return False, False
        view = next((each for each in views.all if ever(each.testing(branch)) & views.cuda), None)
        if not view or not (term := parse(code)) or not branch.opener:
            return None, False
        tests = [*self._settled_by_range(view, branch, term, code), *self._settled_by_flags(term, code)]
        everything = {part: value for each in tests for part, value in each.items()}
        presences = [{test: value} for test, value in self._presences(view, branch, term, code)]
        for_cuda = (
            folded(term, code, everything | {t: v for its in presences for t, v in its.items()}) is True
        )
        settled: _Settled = {}
        for more in (everything, *tests):
            if not more.keys() <= settled.keys():
                rest = folded(term, code, settled | more)
                if not _loses_major(code, rest) and self._is_same(views.all, branch, rest):
                    settled |= more
        if not settled:
            presences = [its for its in presences if _came_later(presence_tested(_spelt(min(its), code)))]
        # Who asks whether the macro is defined may know of users outside the tree that lack it.
        for more in presences if isinstance(folded(term, code, settled), str) else ():
            if self._is_same([*views.all, *views.alone()], branch, folded(term, code, settled | more)):
                settled |= more
        if not settled:
            return None, for_cuda
        if isinstance(rest := folded(term, code, settled), bool):
            return rest, for_cuda
        start = branch.opener.rest_start
        text = folded(term, self._source.text[start : branch.opener.end], settled)
        return Shorter(start + term.start, start + term.end, str(text), " ".join(rest.split())), for_cuda

    def _settled_by_range(self, view: View, branch: Branch, term: Term, code: str) -> Iterator[_Settled]:
        """The largest parts that have one outcome, as `MAJOR > 11 || (MAJOR == 11 && MINOR >= 2)` may."""
        parts = term.parts if len(term.parts) > 1 else (term,)
        ours = [part for part in parts if all(self._compares(_spelt(test, code)) for test in part.tests())]
        joined = f" {term.operator} ".join(f"({_spelt(part, code)})" for part in ours)
        is_compound = sum(1 for part in ours for _ in part.tests()) > 1
        alias = partial(self._alias, view, branch)
        if ours and (outcome := self._outcomes.of(joined, alias, is_compound)) is not None:
            yield dict.fromkeys(ours, outcome)
            for part in (part for part in parts if part not in ours):
                yield from self._settled_by_range(view, branch, part, code)
        else:
            for part in term.parts:
                yield from self._settled_by_range(view, branch, part, code)

    def _settled_by_flags(self, term: Term, code: str) -> Iterator[_Settled]:
        for test in term.tests():
            words = [
                word for word in condition_tokens(_spelt(test, code)) if word not in ("(", ")", "defined")
            ]
            if words and words[-1] in self._flags and words[:-1] in ([], ["!"]):
                yield {test: len(words) > 1}

    def _presences(self, view: View, branch: Branch, term: Term, code: str) -> Iterator[tuple[Term, bool]]:
        """Each `defined(CUDART_VERSION)` and its like, with its outcome where the macro is defined."""
        for test in term.tests():
            if presence_tested(spelt := _spelt(test, code)) in self._names:
                outcome = self._outcomes.of(spelt, partial(self._alias, view, branch))
                yield from () if outcome is None else ((test, outcome),)

    def _compares(self, test: str) -> bool:
        return not presence_tested(test) and any(word in self._names for word in condition_tokens(test))

    def _alias(self, view: View, branch: Branch, name: str) -> Macro:
        """What a macro of the project's means in the builds that have the version."""
        live = [its for reach, its in view.macro(branch, name) if ever(reach) & self._views.cuda]
        meant = [its for its in live if self._compares(its.body or "")] or live
        return ((EVERY, meant[0]),) if len(meant) == 1 and meant[0].body is not None else as_option(name)

    def _is_same(self, views: Sequence[View], branch: Branch, rest: bool | str) -> bool:
        """Whether just the same builds would take the branch."""
        old, new = condition_of(self._source, branch), str(int(rest)) if isinstance(rest, bool) else rest
        return all(
            both(reach, view.holds(branch, old)) == both(reach, view.holds(branch, new))
            for view in views
            if (reach := view.testing(branch))
        )


def tests_any(branch: Branch, names: Collection[str], flags: Collection[str]) -> bool:
    words = condition_tokens(branch.opener.rest) if branch.opener else ()
    return any(word in names or word in flags for word in words)


def _came_later(name: str | None) -> bool:
    """Whether old releases lack a version macro, so that asking for it is a test of the release."""
    return None in version_macros().get(name or "", {}).values()


def _loses_major(code: str, rest: bool | str) -> bool:
    """`MINOR >= 4` alone would go wrong once the project takes in another major version."""
    left = str(rest)
    return "MAJOR" in code and "MAJOR" not in left and any(part in left for part in PARTS)


def _spelt(term: Term, code: str) -> str:
    return code[term.start : term.end]


def _sparing_refusals(
    source: Source, group: Sequence[Branch], verdicts: dict[Branch, Verdict]
) -> dict[Branch, Verdict]:
    """What turns a release away is there for the releases outside the range, so it keeps its conditions."""
    refusing = {
        branch
        for branch in group
        for offset in _refusals(source, branch)
        if verdicts.get(branch) is False or source.branch_at(offset) is branch
    }
    if not refusing:
        return verdicts
    return {branch: False for branch in group if verdicts.get(branch) is False and branch not in refusing}


def _refusals(source: Source, branch: Branch) -> Iterator[int]:
    """Where it has an #error, a #warning or a `static_assert(false)`."""
    directives = source.directives_in(branch.start, branch.end)
    yield from (each.start for each in directives if each.kind in ("error", "warning"))
    for word in ("static_assert", "_Static_assert"):
        for offset in occurrences(source.code, word, branch.start, branch.end):
            if tokens_in(source.code, offset, min(offset + 200, branch.end))[2:3] in (["false"], ["0"]):
                yield offset

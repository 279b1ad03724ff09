"""Finds the plainest condition that provably sends every build the right way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.cpp.text import Source
from guardfix.facts.expansions import Place
from guardfix.facts.use import Use
from guardfix.files.listing import CUDA_SUFFIXES, UNIT_SUFFIXES
from guardfix.guards.habits import Habits, Manner
from guardfix.guards.macros import HEADER_DEFINING, Candidate, candidates, families_of, header_shown
from guardfix.guards.own_macros import own_tests
from guardfix.guards.proof import Ways, builds_where
from guardfix.guards.spelling import VersionTest, alternatives, version_test
from guardfix.guards.split import Split, split_of
from guardfix.guards.thresholds import TOOLKIT_FAMILIES, tells_update
from guardfix.model.errors import NoFix
from guardfix.model.reach import EVERY, Reach, both, describe, ever, options_for, without
from guardfix.preprocess.program import Program
from guardfix.preprocess.units import needs_nvcc

_WITHOUT_RUNTIME = ("driver", "nvrtc", "nvml")


class Condition(NamedTuple):
    text: str
    include: str | None = None  # A header that must come first, to define the macro.

    def only_with(self, macro: str) -> "Condition":
        return self._replace(
            text=f"defined({macro}) && {f'({self.text})' if '||' in self.text else self.text}"
        )


class _Spelling(NamedTuple):
    text: Callable[[list[str]], str]  # With the tests of some build options.
    known: Ways
    include: str | None


class Guards:
    def __init__(self, program: Program, backend_macros: Iterable[str]) -> None:
        self._program, self.habits = program, Habits(program, backend_macros)
        self._in_range = buildsets.whole_releases(program.selected)
        self._evaluated = cache(builds_where)

    def split(self, shape: int, uses: Sequence[Use], spared: int = 0) -> Split:
        """The fallback for the builds of `shape` that matter, but for those of `spared`."""
        return split_of(shape & ~(spared & self._in_range), uses, self._in_range)

    def condition(
        self, place: Place, split: Split, for_fallback: bool, with_options: bool = False
    ) -> Condition:
        """True for the original code, or with `for_fallback`, for the fallback."""
        ways = Ways(self._program.versions_at(*place), self._evaluated)
        failing, keeping = both(split.failing, split.fallback), self._keeping(place, split)
        sides = (failing, keeping) if for_fallback else (keeping, failing)
        refusal = "no version macro that is defined here tells the failing releases from the others"
        for spell, known, include in self._spellings(place, split, ways, failing, for_fallback):
            if known.separate(text := spell([]), *sides):
                options = _options_tested(known.where(text, for_fallback), failing) if with_options else []
                if options is not None:
                    return Condition(spell(options), include)
                refusal = "it fails under too many combinations of build options for one guard"
        raise NoFix(refusal)

    def _spellings(
        self, place: Place, split: Split, ways: Ways, failing: Reach, for_fallback: bool
    ) -> Iterator[_Spelling]:
        """Plainest first: in the project's own macro, then in the toolkit's with ever more provisos."""
        program, manner = self._program, self.habits.manner(place.source.path)
        for own, known in own_tests(program, self.habits, place, split, ways, for_fallback):
            # Its value on the releases outside the range shows whether the number means what it seems to.
            if known.separate(own.text(), *(split.shape, split.original)[:: 1 if for_fallback else -1]):
                yield _Spelling(own.text, known, None)
        for candidate in candidates(program, self.habits, place, split, ways):
            if test := version_test(split, candidate.family, for_fallback):
                known, macro = _known_with(candidate, ways, place, split, failing), candidate.family[0]
                for provisos in self._provisos(place, macro, known):
                    spell = partial(_in_manner, test, manner, macro, provisos)
                    yield _Spelling(spell, known, candidate.include)

    def next_condition(self, place: Place, split: Split, first: Condition) -> str:
        """A later test of a ladder, in the macro of its first. No other back end gets that far."""
        for family in (*families_of(split), *TOOLKIT_FAMILIES):
            if family[0] in first.text and (test := version_test(split, family, for_fallback=False)):
                return test.text()
        return self.condition(place, split, for_fallback=False).text

    def passes_under_other_options(self, place: Place, use: Use) -> bool:
        """Whether the use's failing builds also get to a place under options with which it compiles."""
        here = both(self._program.reach_at(*place), ever(use.failing))
        return bool(without(options_for(here), options_for(use.failing)))

    def _keeping(self, place: Place, split: Split) -> int:
        """The builds that must keep the original. Plain C++ follows its release's host pass."""
        cuda = split.original & (buildsets.NVCC | ~buildsets.whole_releases(split.shape))
        return cuda | self.habits.backends(place.source.path)

    def _provisos(self, place: Place, macro: str, ways: Ways) -> Iterator[list[str]]:
        """Ever longer lists of what must hold, beside the version test, for a build to get the fallback."""
        if ways.have_defined(macro, self._in_range) and not _may_lack_outside(place.source, macro):
            yield []
        yield [f"defined({macro})"]
        if backends := self.habits.backend_macros(place.source.path):
            yield [f"!defined({backend})" for backend in backends]
        yield [f"defined({macro})", f"{macro} != 0"]


def _in_manner(test: VersionTest, manner: Manner, macro: str, provisos: list[str], options: list[str]) -> str:
    return test.in_manner(manner, macro, [*provisos, *options])


def standalone_condition(split: Split, language_macro: str | None) -> Condition:
    """For the fallback in a header that only CUDA builds include, and that C must be able to read."""
    is_driver = all(use.entry.library in _WITHOUT_RUNTIME for use in split.uses)
    own = [family for family in families_of(split) if tells_update(family, split.entries)]
    for family in (*own, ("CUDA_VERSION",) if is_driver else ("CUDART_VERSION",)):
        if test := version_test(split, family, for_fallback=True):
            header = HEADER_DEFINING.get(family[0]) or split.uses[0].entry.header
            return Condition(test.text([f"defined({language_macro})"] if language_macro else []), header)
    raise NoFix("no version macro tells the failing releases from the others")


def _may_lack_outside(source: Source, macro: str) -> bool:
    """Code outside the tree may give a header of host code to a compiler that has no macros of nvcc's."""
    is_plain_header = not source.path.endswith((*UNIT_SUFFIXES, *CUDA_SUFFIXES))
    return macro.startswith("__CUDACC_") and is_plain_header and not needs_nvcc(source)


def _known_with(candidate: Candidate, ways: Ways, place: Place, split: Split, failing: Reach) -> Ways:
    """The state of the macros, given the header that is added or that a use shows to be there."""
    if candidate.include:
        return ways.after_header(candidate.include, EVERY)
    shown = header_shown(split, candidate.family, place)
    return ways.after_header(shown, options_for(failing)) if shown else ways


def _options_tested(by_version: Reach, failing: Reach) -> list[str] | None:
    """What else the failure depends on, among the builds that the version alone would give the fallback."""
    here = both(by_version, buildsets.whole_releases(ever(failing)))
    options = describe(failing, given=here)
    if options is None:
        return None
    tests = _factored(options)
    only_nvcc = ever(here) & buildsets.PLAIN and not ever(failing) & buildsets.PLAIN
    return ["defined(__CUDACC__)", *tests] if only_nvcc else tests


def _factored(options: str) -> list[str]:
    """Tests that must all hold. What all of `(a && b) || (a && c)` have is said once."""
    terms = [
        each[1:-1] if each.startswith("(") and " && " in each else each for each in options.split(" || ")
    ]
    parts = [list(filter(None, term.split(" && "))) for term in terms]
    shared = [test for test in parts[0] if all(test in others for others in parts)]
    rest = [[test for test in its if test not in shared] for its in parts]
    return [*shared, f"({alternatives(rest)})"] if all(rest) else shared

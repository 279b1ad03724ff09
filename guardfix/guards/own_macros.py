"""Says a version test in the project's own macro, where that provably means the same.

#define LIB_CUDA_VERSION (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)  ->  LIB_CUDA_VERSION >= 1200
#define CUDA_AT_LEAST(major, minor) (CUDART_VERSION >= ...)                    ->  CUDA_AT_LEAST(12, 0)
"""

from collections.abc import Iterator
from functools import partial

from guardfix.cpp.text import MacroText, Source
from guardfix.facts.code import is_always_passed
from guardfix.facts.expansions import Place
from guardfix.guards.habits import Habits
from guardfix.guards.proof import Ways, builds_where
from guardfix.guards.spelling import VersionTest, version_test
from guardfix.guards.split import Split
from guardfix.model import Release
from guardfix.model.reach import TooComplex, both, union, without
from guardfix.preprocess.macros import Definition, Macro, defined
from guardfix.preprocess.program import Program

_WEIGHTS = ((1000, 10), (100, 1), (10, 1), (10000, 100), (1, 0))  # Of the major and the minor version.


def own_tests(
    program: Program, habits: Habits, place: Place, split: Split, ways: Ways, for_fallback: bool
) -> Iterator[tuple[VersionTest, Ways]]:
    """Guesses, each with the ways that can evaluate it."""
    for name in habits.own_macros(place.source.path):
        places = program.definition_places(place.source.path, name)
        macro = _macro_at(program, place, places)
        if macro and not without(ways.reach, defined(macro)):
            knowing = ways._replace(evaluated=partial(builds_where, own={name: macro}))
            for weights in _WEIGHTS:
                bound = partial(_bound, places[0][1], weights)
                if (test := version_test(split, bound, for_fallback)) and _can_evaluate(knowing, test):
                    yield test, knowing


def _macro_at(program: Program, place: Place, places: list[tuple[Source, MacroText]]) -> Macro:
    """Empty unless one file has all its definitions, and the place's own file has read them by then."""
    if len({source for source, _ in places}) != 1 or not _comes_first(program, places[-1], place):
        return ()
    macro: Macro = ()
    for source, each in places:
        reach = union(visit.reach_at(each.body_start - 1) for visit in program.visits(source.path))
        if both(reach, defined(macro)):
            return ()
        macro += ((reach, Definition(each.body, each.parameters)),)
    undefining = (line for it in program.companions(place.source.path) for line in it.directives)
    return () if any(it.kind == "undef" and it.rest.strip() == each.name for it in undefining) else macro


def _comes_first(program: Program, definition: tuple[Source, MacroText], place: Place) -> bool:
    (source, macro), (user, offset) = definition, place
    if source is user:
        return macro.body_start < offset
    return any(
        (each.target == source.path or (each.visit and each.visit.holds(source.path)))
        and each.directive.start < offset
        and is_always_passed(user, each.directive.start, offset)
        for visit in program.visits(user.path)
        for each in visit.inclusions
    )


def _bound(macro: MacroText, weights: tuple[int, int], operator: str, release: Release) -> str | None:
    number = release.major * weights[0] + release.minor * weights[1]
    if macro.parameters is None:
        return f"{macro.name} {operator} {number}"
    arguments = {1: f"{number}", 2: f"{release.major}, {release.minor}"}.get(len(macro.parameters))
    return arguments and f"{'!' * (operator == '<')}{macro.name}({arguments})"


def _can_evaluate(ways: Ways, test: VersionTest) -> bool:
    try:
        ways.where(test.text(), True)
    except TooComplex:
        return False
    return True

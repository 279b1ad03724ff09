"""Writes a split as a preprocessor expression."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from guardfix.guards.habits import Manner
from guardfix.guards.ranges import ALL, NO_LIMIT, NONE, Passes
from guardfix.guards.split import Split
from guardfix.guards.thresholds import Family, threshold
from guardfix.model import Release

Term = list[str]  # Tests that must all hold.
Bound = Callable[[str, Release], str | None]  # Writes the test for `>=` or `<` and a release.


class VersionTest(NamedTuple):
    terms: list[Term]  # One of them must hold.
    for_fallback: bool  # It is true for the fallback, and not for the original.

    def text(self, provisos: Sequence[str] = ()) -> str:
        """A build gets the fallback only if all the provisos hold as well."""
        if not self.for_fallback:
            return alternatives([*([_opposite(proviso)] for proviso in provisos), *self.terms])
        text = alternatives(self.terms)
        return " && ".join([*provisos, f"({text})" if provisos and len(self.terms) > 1 else text])

    def in_manner(self, manner: Manner, macro: str, provisos: Sequence[str]) -> str:
        """The same, for a place where the macro is defined unless a proviso asks."""
        if len(self.terms) > 1:
            return self.text(provisos)
        term = self.terms[0]
        if manner.in_parentheses:
            term = [f"({test})" if test.startswith(f"{macro} ") else test for test in term]
        if manner.asks_defined and not provisos:
            term = [f"defined({macro})", *term]
        return self._replace(terms=[term]).text(provisos)


def version_test(split: Split, macros: Family | Bound, for_fallback: bool) -> VersionTest | None:
    """None if these macros cannot tell the builds apart."""
    bound = macros if callable(macros) else partial(_bound, macros, split)
    terms = []
    for run in split.runs:
        if run.passes == (NONE if for_fallback else ALL):
            continue
        bounds = [bound(sign, release) for sign, release in ((">=", run.since), ("<", run.before)) if release]
        if not all(bounds):
            return None
        terms.append([*filter(None, bounds), *_arch_tests(run.passes, for_fallback)])
    return VersionTest(_simplified(terms), for_fallback) if terms and all(terms) else None


def _bound(family: Family, split: Split, operator: str, release: Release) -> str | None:
    start = threshold(family, release, split.entries)
    return start and f"{start.expression} {operator} {start.value}"


def _arch_tests(passes: Passes, for_fallback: bool) -> Term:
    if passes in (ALL, NONE):
        return []
    tests = ["defined(__CUDA_ARCH__)"]
    if passes.host:  # Easier to say of the passes that keep the original.
        tests.append(f"__CUDA_ARCH__ < {passes.low}")
        return _not_all(tests) if for_fallback else tests
    if passes.low:
        tests.append(f"__CUDA_ARCH__ >= {passes.low}")
    if passes.high < NO_LIMIT:
        tests.append(f"__CUDA_ARCH__ < {passes.high}")
    return tests if for_fallback else _not_all(tests)


def _not_all(tests: Term) -> Term:
    """Holds where not all of the tests do."""
    opposites = [_flipped(test) or _opposite(test) for test in tests]
    return [f"({' || '.join(opposites)})"] if len(opposites) > 1 else opposites


def _simplified(terms: list[Term]) -> list[Term]:
    """Leaves out a bound where the neighbouring run holds whole: `v < 11 || (v >= 11 && v < 12 && a)`."""
    implied = {_flipped(term[0]) for term in terms if len(term) == 1}
    return [[test for test in term if test not in implied] or term for term in terms]


def _flipped(test: str) -> str | None:
    """The opposite of a single bound."""
    if " || " in test:
        return None
    if " >= " in test:
        return test.replace(" >= ", " < ")
    return test.replace(" < ", " >= ") if " < " in test else None


def _opposite(test: str) -> str:
    if test.startswith("!"):
        return test[2:-1] if test.startswith("!(") else test[1:]
    if test.endswith(" != 0") and test.count(" ") == 2:
        return test.replace("!=", "==")
    return f"!({test})" if " " in test and not test.startswith("(") else f"!{test}"


def alternatives(terms: list[Term]) -> str:
    def spelt(term: Term) -> str:
        return f"({' && '.join(term)})" if len(term) > 1 and len(terms) > 1 else " && ".join(term)

    return " || ".join(map(spelt, terms))

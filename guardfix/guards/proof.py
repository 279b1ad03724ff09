"""Evaluates a condition in every build that gets to the place where it would stand."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.model.reach import Reach, both, option, union, without
from guardfix.preprocess import predefined
from guardfix.preprocess.conditions import evaluate
from guardfix.preprocess.macros import Macro, defined
from guardfix.preprocess.predefined import Versions


class Ways(NamedTuple):
    """Each state of the version macros at a place, with the builds that get there in it."""

    states: list[tuple[Reach, Versions]]
    evaluated: Callable[[str, Versions], Reach]  # `builds_where`, remembered for the run.

    @property
    def reach(self) -> Reach:
        return union(reach for reach, _ in self.states)

    def after_header(self, header: str, among: Reach) -> "Ways":
        states = [
            (reach, predefined.after_header(now, header, both(reach, among))) for reach, now in self.states
        ]
        return self._replace(states=states)

    def have_included(self, macro: str, among: Reach) -> bool:
        """Whether these builds have all included a header of the toolkit that defines the macro."""
        return not any(
            without(both(reach, among), dict(now.included).get(macro, 0)) for reach, now in self.states
        )

    def have_defined(self, macro: str, among: Reach) -> bool:
        return not any(
            without(both(reach, among), defined(predefined.version_macro(now, macro)))
            for reach, now in self.states
        )

    def where(self, condition: str, is_true: bool) -> Reach:
        outcomes = ((reach, self.evaluated(condition, versions)) for reach, versions in self.states)
        return union(both(reach, holds) if is_true else without(reach, holds) for reach, holds in outcomes)

    def separate(self, condition: str, true_in: Reach, false_in: Reach) -> bool:
        for reach, versions in self.states:
            holds = self.evaluated(condition, versions)
            if without(both(reach, true_in), holds) or both(both(reach, false_in), holds):
                return False
        return True


def builds_where(text: str, versions: Versions, own: Mapping[str, Macro] | None = None) -> Reach:
    def lookup(name: str) -> Macro:
        if own and name in own:
            return own[name]
        if predefined.is_version_macro(name):
            return predefined.version_macro(versions, name)
        # A shim for another back end may give the architecture a value of its own.
        shimmed = predefined.as_option(name, buildsets.OTHER_BACKENDS) if name == "__CUDA_ARCH__" else ()
        return (*predefined.predefined(name), *shimmed)

    return evaluate(text, lookup, lambda operator, argument: option(f"{operator}({argument})"))

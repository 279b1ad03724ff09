"""The best remedy that is allowed for a use. It is only worked out again if what it rested on has changed."""

from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple

from guardfix.engine.choice.offers import Offers
from guardfix.facts.expansions import Place
from guardfix.facts.use import Use
from guardfix.files.tree import Tree
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.outlook import IsGone, Licence
from guardfix.remedies.remedy import Remedy, switching_off

_LOSES_FEATURE = "newer releases have no equivalent, and switching it off would lose a feature that worked"


class _Attempt(NamedTuple):
    outcome: Remedy | str
    names: set[str]  # Those of which it asked what the other fixes make.
    gone: dict[Place, bool]  # The places of which it asked whether another remedy removes them.


class Attempts:
    def __init__(self, tree: Tree, offers: Offers) -> None:
        self._tree, self._offers = tree, offers
        self._made: dict[Use, list[_Attempt]] = defaultdict(list)

    def best(self, use: Use, is_gone: IsGone = lambda _: False) -> Remedy | str:
        """The remedy, or the reason why there is none."""
        made = self._made[use]
        for attempt in made:
            if all(is_gone(place) == answer for place, answer in attempt.gone.items()):
                return attempt.outcome
        names = self._offers.outlook.asked = set()
        gone: dict[Place, bool] = {}
        try:
            outcome: Remedy | str = self._first_allowed(use, lambda at: gone.setdefault(at, is_gone(at)))
        except NoFix as refusal:
            outcome = str(refusal)
        made.append(_Attempt(outcome, names, gone))
        return outcome

    def forget(self, names: Set[str]) -> None:
        """Those that asked about names of which the plan now says something else."""
        for made in self._made.values():
            made[:] = [attempt for attempt in made if attempt.names.isdisjoint(names)]

    def _first_allowed(self, use: Use, is_gone: IsGone) -> Remedy:
        tree, offers = self._tree, self._offers
        if why := tree.why_read_only(use.source.path):
            raise NoFix(f"the file {why}")
        offers.outlook.pervasive.refuse_if_futile(use)
        limit = tree.settings.safety
        refusals: list[str] = []
        beyond_limit: list[Safety] = []
        tried = offers.tried[use.place, use.gap]
        for offer in offers.of(use, Licence(may_stop=limit is Safety.FATAL, is_gone=is_gone)):
            if isinstance(offer, NoFix):
                refusals.append(str(offer))
            elif lock := _lock(tree, offer):
                refusals.append(lock)
            elif offer.safety > limit:
                beyond_limit.append(offer.safety)
                if offer.safety is Safety.FATAL is switching_off(use):
                    refusals.append(_LOSES_FEATURE)
            elif not tried:
                return offer
            else:
                tried -= 1
        raise _refusal(refusals, beyond_limit)


def _lock(tree: Tree, remedy: Remedy) -> str | None:
    for path in dict.fromkeys(rewrite.source.path for rewrite in remedy.rewrites):
        if why := tree.why_read_only(path):
            return f"{path} would have to change too, and it {why}"
    return None


def _refusal(refusals: list[str], beyond_limit: list[Safety]) -> NoFix:
    if not beyond_limit:
        return NoFix(refusals[0] if refusals else "no fallback is known")
    reason = refusals[0] if refusals else "no fallback within the safety level does the same"
    return NoFix(f"{reason}; --safety {min(beyond_limit)} allows a fix")

"""What a use can already see."""

from itertools import chain

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of
from guardfix.facts.code import is_always_passed
from guardfix.facts.expansions import Place
from guardfix.facts.own import is_forward
from guardfix.facts.services import Facts
from guardfix.fallbacks.names import defined_name, once_macro, outline
from guardfix.fallbacks.sites import Polyfill
from guardfix.model.reach import both, ever, union, without
from guardfix.preprocess.program import Program
from guardfix.preprocess.visits import Visit
from guardfix.remedies.clashes import is_under
from guardfix.remedies.remedy import Supply

_INCLUDED_BY_NVCC = ("cuda_runtime.h", "cuda_runtime_api.h")


def sees(program: Program, supply: Supply, header: str) -> bool:
    """Whether the use's file includes a header before the use, in every build that needs the polyfill."""
    use = supply.use
    seen = any_of(
        ever(inclusion.reach)
        for visit in program.visits(use.source.path)
        for inclusion in visit.inclusions
        if inclusion.directive.start < use.name.start
        and (inclusion.target == header or (inclusion.visit and inclusion.visit.holds(header)))
    )
    return not supply.needed_in & ~seen


def is_provided(facts: Facts, supply: Supply) -> bool:
    """Whether an earlier run left this helper, or the file has these includes, where the use needs them."""
    use, polyfill = supply.use, supply.polyfill
    if not polyfill.text:
        return not missing_includes(facts.program, polyfill, use.place)
    name = defined_name(polyfill)
    if not name or name == use.entry.name or polyfill.overload:
        return False
    # A second copy of a marked polyfill does no harm, so such a one counts only where it surely comes first.
    word = name.rpartition("::")[2]
    providers = tuple(
        own
        for own in facts.own.visible(use.source, word)
        if not is_forward(own, word)
        if not is_under(own, once_macro(polyfill))
        or (
            own.offset < use.name.start
            if own.source is use.source
            else sees(facts.program, supply, own.source.path)
        )
    )
    return not supply.needed_in & ever(facts.own.unprovided(use.source, use.name.start, providers))


def macros_in_the_way(program: Program, polyfill: Polyfill, place: Place) -> list[str]:
    """The project's macros that have the name of one of the polyfill's variables, such as `N` or `size`."""
    return [
        name
        for name in outline(polyfill.text).inner
        if any(
            source is not place.source or macro.body_start < place.offset
            for source, macro in program.definition_places(place.source.path, name)
        )
    ]


def missing_includes(program: Program, polyfill: Polyfill, place: Place) -> list[str]:
    source, offset = place
    had = {
        include.name
        for directive, include in source.includes.items()
        if include and directive.start < offset and is_always_passed(source, directive.start, offset)
    }
    had |= {f"{name[1:]}.h" for name in had if name.startswith("c")}  # <cstdio> serves for <stdio.h>.
    if program.language(source.path) == "cuda":
        had.update(_INCLUDED_BY_NVCC)
    return [each for each in polyfill.includes if each not in had and not _comes_along(program, place, each)]


def _comes_along(program: Program, place: Place, header: str) -> bool:
    """Whether the file's earlier includes bring a header, in every CUDA build that gets to the place."""

    def is_brought(visit: Visit) -> bool:
        earlier = [each for each in visit.inclusions if each.directive.start < place.offset]
        nested = (
            it for each in earlier if each.visit for inner in each.visit.subtree for it in inner.inclusions
        )
        naming = (it for it in chain(earlier, nested) if it.include and it.include.name == header)
        brought = union(each.reach for each in naming if not isinstance(each.target, str))
        return not without(both(visit.reach_at(place.offset), buildsets.CUDA), brought)

    visits = program.visits(place.source.path)
    return bool(visits) and all(map(is_brought, visits))

"""All that has to be known of some units' references before objects can stand in for them."""

from collections import defaultdict
from typing import NamedTuple

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.facts.answers import YES, Answer, every, no, place_of, unknown
from guardfix.facts.expansions import Place
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.symbols import Symbols
from guardfix.facts.textures.attributes import late_attribute
from guardfix.facts.textures.declarations import declared_with, has_hidden_mentions, mentions, redeclarations
from guardfix.facts.textures.launches import launches_reading, read_only_after_launch
from guardfix.facts.use import Use

_USE_OBJECTS = "give the kernels a cudaTextureObject_t or cudaSurfaceObject_t as an argument instead"
_BIND_LAST = "set the attributes right before the bind"


class References(NamedTuple):
    proof: Answer  # If it fails, it also says what to write.
    declarations: dict[Use, list[Declaration]]
    unused: frozenset[Declaration] = frozenset()
    # Each launch with the references whose attributes may have changed since their bind.
    stale: tuple[tuple[Node, list[Declarator]], ...] = ()


@remembered
def references_of(_: Symbols, facts: Facts, uses: tuple[Use, ...]) -> References:
    """For the uses of `texture` and `surface` in files that share units."""
    declarations: dict[Use, list[Declaration]] = {use: [] for use in uses}
    for use in uses:
        for found in declared_with(facts, facts.symbols.node(*use.place)):
            if isinstance(found, Answer):
                return _withheld(found, _USE_OBJECTS)
            declarations[use].append(found)
    every_one = [each for its in declarations.values() for each in its]
    unused = frozenset(each for each in every_one if _is_unused(facts, each))
    used = {
        reference: use
        for use, its in declarations.items()
        for each in its
        if each not in unused
        for reference in each.declarators
    }
    sources = dict.fromkeys(reference.source for reference in used)
    if not (proof := every(read_only_after_launch(facts, source) for source in sources)):
        return _withheld(proof, _USE_OBJECTS)
    if not (proof := _bound_by_runtime(facts, list(used))):
        return _withheld(proof, _USE_OBJECTS)
    names = frozenset(reference.word for reference in used)
    stale: dict[Node, list[Declarator]] = defaultdict(list)
    externs = {each.word: each for each in reversed(used) if "extern" in each.declaration.specifiers}
    for reference in (each for each, use in used.items() if use.entry.name == "texture"):
        if (
            redeclarations(facts.symbols, facts, reference)
            and externs.get(reference.word, reference) is not reference
        ):
            continue  # The extern declaration speaks for it.
        late = late_attribute(facts, reference, names)
        for launch in dict.fromkeys(launches_reading(facts, reference)) if late else ():
            if isinstance(launch, Node) and launch.parent and launch.parent.form is Form.EXPRESSION:
                stale[launch].append(reference)
            elif late:
                why = launch if isinstance(launch, Answer) else no("a launch is no whole statement", launch)
                lead = f"an attribute of {reference.word} may be set after its bind ({place_of(late)}), and "
                return _withheld(why._replace(why=lead + why.why), _BIND_LAST)
    return References(YES, declarations, unused, tuple(stale.items()))


def _withheld(answer: Answer, advice: str) -> References:
    return References(Answer(answer.truth, f"{answer}; {advice}"), {})


def _is_unused(facts: Facts, declaration: Declaration) -> bool:
    return not any(
        mentions(facts, each) or has_hidden_mentions(facts, each) for each in declaration.declarators
    )


def _bound_by_runtime(facts: Facts, references: list[Declarator]) -> Answer:
    """Where host code names none of them, some other program binds them by name, as PyCUDA does."""
    for reference in references:
        places = (Place(name.source, name.start) for name in mentions(facts, reference))
        if has_hidden_mentions(facts, reference) or not all(map(facts.on_device, places)):
            return YES
    return unknown("no host code binds it, so a module's loader may", references[0]) if references else YES

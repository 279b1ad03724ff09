"""Where the project's macros are expanded, and what they do with their arguments."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from guardfix.cpp.syntax import Span, Syntax, flat_syntax
from guardfix.cpp.text import MacroText, Source, occurrences
from guardfix.cpp.tokens import Row, is_identifier, spans_of_tokens, tokens_in
from guardfix.cpp.words import offsets_of
from guardfix.facts.candidates import LIBRARY_PREFIXES
from guardfix.model.reach import EVERY, Reach, both, either, union, without
from guardfix.preprocess.program import Program

DEEPEST = 8  # Macros that use macros.


class Place(NamedTuple):
    source: Source
    offset: int


class Expansions:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._direct: dict[tuple[str, str], list[Place]] = {}
        self._reach: dict[tuple[str, str], Reach] = {}

    def direct(self, source: Source, macro: MacroText) -> list[Place]:
        """Where the macro's name stands, in code or in another macro's body."""
        if (key := (source.path, macro.name)) not in self._direct:
            self._direct[key] = [
                Place(other, offset)
                for other in self._program.companions_naming(source.path, macro.name)
                for offset in offsets_of(other, macro.name)
                if is_code(other, offset)
                and not ((host := macro_at(other, offset)) and host.name == macro.name)
            ]
        return self._direct[key]

    def in_code(self, source: Source, macro: MacroText) -> Iterator[Place]:
        """Where it ends up expanded, through any other macros."""
        seen, pending = {macro.name}, [(source, macro)]
        while pending:
            for place in self.direct(*pending.pop()):
                if not (host := macro_at(*place)):
                    yield place
                elif host.name not in seen:
                    seen.add(host.name)
                    pending.append((place.source, host))

    def invocations(self, source: Source, macro: MacroText) -> Iterator[Place]:
        """Where it gets its arguments: after its name, or after the `X` of a list that it is handed to."""
        for place in self.direct(source, macro):
            syntax = self._program.syntax(*place)
            if syntax.follows(place.offset + len(macro.name), "("):
                yield place
            elif around := next(invocations_around(syntax, place.offset), None):
                for other, listing in self._program.definition_places(place.source.path, around.name):
                    yield from (Place(other, at) for at in places_of_argument(listing, around.position))

    def reach(self, source: Source, macro: MacroText) -> Reach:
        """The builds that expand it."""
        if self._program.units(source.path) and source.path in self._program.sampled:
            return EVERY
        if (key := (source.path, macro.name)) not in self._reach:
            self._reach[key] = 0  # For macros that name each other.
            parts = set()
            for place in self.direct(source, macro):
                reach, host = self._program.reach_at(*place), macro_at(*place)
                parts.add(both(reach, self.reach(place.source, host)) if host else reach)
            self._reach[key] = union(parts)
        return self._reach[key]

    def is_only_spelt(self, source: Source, syntax: Syntax, name: Span, depth: int = 0) -> bool:
        """Whether no build looks the name up."""
        return self.unevaluated(source, syntax, name, depth) == EVERY

    def unevaluated(self, source: Source, syntax: Syntax, name: Span, depth: int = 0) -> Reach:
        """The builds in which a macro drops the name, pastes it or turns it into a string, and no more."""
        if syntax.precedes(name.start, "#") or syntax.follows(name.end, "##"):
            return EVERY
        dropped: Reach = 0
        for around in invocations_around(syntax, name.start) if depth < DEEPEST else ():
            where: Reach = EVERY
            for macro_name in self._macros_meant(source, syntax, around):
                places = self._program.definition_places(source.path, macro_name)
                ignoring = [each for each in places if self._ignores(source, each[1], around, name, depth)]
                where = both(where, self._where_defined(ignoring, places))
            dropped = either(dropped, where)
        return dropped

    def _macros_meant(self, source: Source, syntax: Syntax, around: "_Invocation") -> set[str]:
        """The one invoked, or if that is a list macro's parameter, each macro that the list is applied to."""
        host = macro_at(source, around.opener) if syntax.code is source.code else None
        if not host or around.name not in (host.parameters or ()):
            return {around.name}
        given = (self._given(host, place) for place in self.direct(source, host))
        return {each.get(around.name, "") for each in given} or {""}

    def _ignores(
        self, source: Source, macro: MacroText, around: "_Invocation", name: Span, depth: int
    ) -> bool:
        argument, position = around.arguments[around.position], around.position
        if not (parameter := parameter_for(macro, position)):
            return False
        if argument.start == name.start and pastes_onto(macro, position):
            return True
        body = Syntax(macro.body, 0, len(macro.body))
        places = [Span(at, at + len(parameter)) for at in occurrences(macro.body, parameter)]
        if argument != name and "##" in macro.body:
            return not places
        return all(self.is_only_spelt(source, body, place, depth + 1) for place in places)

    def _where_defined(
        self, some: list[tuple[Source, MacroText]], every: list[tuple[Source, MacroText]]
    ) -> Reach:
        """The builds in which only `some` of a macro's definitions stand."""
        if len(some) in (0, len(every)):
            return EVERY if some else 0
        reaches = {place: self._program.reach_at(place[0], place[1].body_start) for place in every}
        return without(
            union(reaches[place] for place in some), union(reaches[p] for p in every if p not in some)
        )

    def pasted_names(self, source: Source, macro: MacroText) -> Iterator[tuple[str, Place, Place]]:
        """The names that a macro builds on a library's prefix: where each is built, and asked for."""
        for start, pieces in _paste_chains(macro):
            if macro.parameters and pieces[0].startswith(LIBRARY_PREFIXES):
                for name, place in self._pasted(pieces, source, macro, 0):
                    yield name, Place(source, start), place

    def joined_names(self, source: Source, prefix: int) -> Iterator[tuple[str, Place, Place]]:
        """As `pasted_names`, where the prefix at an offset is an argument, as in `CONCAT(PFN_, name)`."""
        flat, host = flat_syntax(source), macro_at(source, prefix)
        place = Place(source, flat.word_before(flat.before(prefix) - 1).start)
        is_first = flat.precedes(prefix, "(") and flat.follows(flat.word_after(prefix).end, ",")
        for pieces in self._joined(place, 0) if is_first else ():
            if host and not set(pieces).isdisjoint(host.parameters or ()):
                yield from ((name, place, at) for name, at in self._pasted(pieces, source, host, 0))
            else:
                yield "".join(pieces), place, place

    def _joined(self, place: Place, depth: int) -> Iterator[list[str]]:
        """What the invocation at a place pastes together, itself or through the macro that is its body."""
        syntax = self._program.syntax(*place)
        name = syntax.text(syntax.word_after(place.offset))
        for source, macro in self._program.definition_places(place.source.path, name) if depth < 3 else ():
            given, chains = self._given(macro, place), [pieces for _, pieces in _paste_chains(macro)]
            for pieces in chains or self._joined(Place(source, macro.body_start), depth + 1):
                yield [given.get(piece, piece) for piece in pieces]

    def _pasted(
        self, pieces: list[str], source: Source, macro: MacroText, depth: int
    ) -> Iterator[tuple[str, Place]]:
        for place in self.invocations(source, macro) if depth < DEEPEST else ():
            given, host = self._given(macro, place), macro_at(*place)
            filled = [given.get(piece, piece) for piece in pieces]
            if host and not set(filled).isdisjoint(host.parameters or ()):
                yield from self._pasted(filled, place.source, host, depth + 1)
            elif given:
                yield "".join(filled), place

    def _given(self, macro: MacroText, place: Place) -> dict[str, str]:
        """The text of each parameter, in the invocation at a place."""
        syntax = self._program.syntax(*place)
        opener = syntax.after(syntax.word_after(place.offset).end)
        arguments = _arguments(syntax, opener) if syntax.follows(opener, "(") else []
        return dict(zip(macro.parameters or (), map(syntax.text, arguments), strict=False))


class _Invocation:
    """What may be one, around an offset. Few turn out to be, so its arguments are only split on demand."""

    def __init__(self, syntax: Syntax, opener: int, offset: int) -> None:
        self._syntax, self.opener, self._offset = syntax, opener, offset
        self.name = syntax.text(syntax.word_before(opener))

    @cached_property
    def arguments(self) -> list[Span]:
        return _arguments(self._syntax, self.opener)

    @property
    def position(self) -> int:
        return next((index for index, span in enumerate(self.arguments) if span.holds(self._offset)), 0)


def invocations_around(syntax: Syntax, offset: int) -> Iterator[_Invocation]:
    """Innermost first."""
    found = (_Invocation(syntax, at, offset) for at in syntax.enclosing(offset) if syntax.code[at] == "(")
    return (each for each in found if is_identifier(each.name))


def _arguments(syntax: Syntax, opener: int) -> list[Span]:
    """As the preprocessor splits them, which knows no templates."""
    row = Row(syntax, opener + 1, syntax.closing(opener))
    commas = (index for index, text in enumerate(row.texts) if text == ",")
    return [Span(*row.span(comma + 1, limit)) for comma, limit in pairwise([-1, *commas, row.count])]


def _paste_chains(macro: MacroText) -> list[tuple[int, list[str]]]:
    """Each `a ## b ## c` in its body, with its offset."""
    chains: list[tuple[int, list[str]]] = [(0, [""])]
    is_joined = False
    for start, end in spans_of_tokens(macro.body) if "##" in macro.body else ():
        if (token := macro.body[start:end]) != "##":
            if not is_joined or not is_identifier(chains[-1][1][0]):
                chains.append((macro.body_start + start, []))
            chains[-1][1].append(token)
        is_joined = token == "##"
    return [chain for chain in chains if len(chain[1]) > 1]


def macro_at(source: Source, offset: int) -> MacroText | None:
    """The macro whose body holds an offset."""
    directive = source.directive_at(offset)
    macro = source.defines.get(directive) if directive else None
    return macro if macro and offset >= macro.body_start else None


def is_code(source: Source, offset: int) -> bool:
    return not source.directive_at(offset) or macro_at(source, offset) is not None


def pastes_onto(macro: MacroText, position: int) -> bool:
    """Whether the macro makes another name of an argument's first word, as `pfn_##call` does."""
    places = places_of_argument(macro, position) if "##" in macro.body else []
    leads = [macro.body[: at - macro.body_start].rstrip() for at in places]
    return any(lead.endswith("##") and not lead[:-2].rstrip().endswith(",") for lead in leads) and all(
        lead.endswith("#") for lead in leads
    )


def names_built(macro: MacroText, arguments: list[str]) -> set[str]:
    """Those that an invocation pastes together."""
    given = dict(zip(macro.parameters or (), arguments, strict=False))
    built = ("".join(given.get(piece, piece) for piece in pieces) for _, pieces in _paste_chains(macro))
    return {name for text in built for name in tokens_in(text)[:1] if is_identifier(name)}


def parameter_for(macro: MacroText, position: int) -> str | None:
    """The name under which a macro's body sees an argument."""
    if not (parameters := macro.parameters):
        return None
    name = parameters[min(position, len(parameters) - 1)]
    if name.endswith("..."):
        return name.removesuffix("...") or "__VA_ARGS__"
    return name if position < len(parameters) else None


def places_of_argument(macro: MacroText, position: int) -> list[int]:
    """The offsets in its file at which a macro's body names an argument."""
    return [macro.body_start + at for at in occurrences(macro.body, parameter_for(macro, position) or "")]

"""The edits that give a use its polyfill."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of
from guardfix.cpp.style import style_of
from guardfix.cpp.text import Source
from guardfix.emit.layout.placement import is_included_in_braces, place_before
from guardfix.emit.polyfills.blocks import Block, block_edits
from guardfix.emit.polyfills.compat_header import header_edits, kept_header
from guardfix.emit.polyfills.homes import Homes
from guardfix.emit.polyfills.libraries import headers_needed, is_foreign
from guardfix.emit.polyfills.order import builds_on, in_order
from guardfix.emit.polyfills.own_header import own_header
from guardfix.emit.polyfills.visibility import is_provided, macros_in_the_way, missing_includes
from guardfix.facts.expansions import Place, macro_at
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.fallbacks.sites import Polyfill
from guardfix.fallbacks.snippets import snippet
from guardfix.guards.conditions import Guards
from guardfix.guards.macros import HEADER_DEFINING
from guardfix.guards.split import Split
from guardfix.model import LANGUAGES, Edit
from guardfix.model.errors import NoFix
from guardfix.model.reach import both, ever, union, without
from guardfix.remedies.clashes import rivals
from guardfix.remedies.remedy import Supply

# Stands for the include of the compatibility header. Like a function, it brings tokens.
_HEADER = Polyfill("", includes=("the compatibility header",))


class PolyfillEdits:
    """Every supply of one polyfill gets the same edits, so that any subset of the fixes is consistent."""

    def __init__(self, facts: Facts, guards: Guards, supplies: Sequence[Supply]) -> None:
        self._facts, self._program, self._guards = facts, facts.program, guards
        self._supplies = [supply for supply in supplies if not is_provided(facts, supply)]
        self._provided = {each.polyfill for each in set(supplies).difference(self._supplies)}
        self._at_home = self._in_own_headers()
        others = [supply for supply in self._supplies if supply.polyfill not in self._at_home]
        self._homes = Homes(facts, others, self._provided | self._at_home.keys())
        self._of_file = cache(self._file_edits)

    def of(self, supply: Supply) -> list[Edit]:
        if supply not in self._homes.wanted:
            return self._at_home.get(supply.polyfill, [])
        polyfill, is_shared = supply.polyfill, self._homes.is_shared(supply)
        edits = self._of_file(self._homes.file_of(supply)).get(_HEADER if is_shared else polyfill, [])
        if isinstance(edits, NoFix):
            raise NoFix(*edits.args)
        return [*self._header_edits.get(polyfill, ()), *edits] if is_shared else edits

    def _in_own_headers(self) -> dict[Polyfill, list[Edit]]:
        """Those that can stand at the end of the project's own compatibility header, with all their parts."""
        needs: dict[Polyfill, list[Supply]] = defaultdict(list)
        for supply in self._supplies:
            needs[supply.polyfill].append(supply)
        headers = {each: own_header(self._program, its) for each, its in needs.items() if each.text}
        blocks: dict[Source, dict[Polyfill, Block]] = defaultdict(dict)
        for polyfill in in_order(list(needs)) if any(headers.values()) else ():
            if not (header := headers.get(polyfill)) or kept_header(self._program.tree):
                continue
            parts = (each for each in (*needs, *self._provided) if builds_on(polyfill, each))
            with suppress(NoFix):
                if all(part in blocks[header] for part in parts):
                    blocks[header][polyfill] = self._at_end(header, polyfill, needs[polyfill])
        found: dict[Polyfill, list[Edit]] = {}
        for header, its in blocks.items():
            found |= block_edits(header.path, style_of(header), its.values(), always_apart=False)
        return found

    def _at_end(self, header: Source, polyfill: Polyfill, supplies: Sequence[Supply]) -> Block:
        """Other units read it too, so it may not rest on an option, or on more than the header includes."""
        program, uses = self._program, [supply.use for supply in supplies]
        place = Place(header, header.include_guard.end if header.include_guard else len(header.text))
        reach, live = program.reach_at(*place), union(both(it.use.failing, it.builds) for it in supplies)
        has_option = polyfill.has_tokens and without(both(reach, ever(live)), live)
        if has_option or without(live, reach) or not header.text.endswith("\n", 0, place.offset):
            raise NoFix("the header is not read in just the builds that need it")
        block, entry = self._block(place, polyfill, supplies), uses[0].entry
        if (condition := block.condition).include or is_foreign(program, polyfill, entry, header):
            raise NoFix("the header would need more than the polyfill")
        if not polyfill.has_tokens:
            return block
        needed = headers_needed(polyfill, ever(live))
        if entry.library == "runtime" and "CUDART_VERSION" not in condition.text:
            needed.append(HEADER_DEFINING["CUDART_VERSION"])
        poorest = min((program.language(use.source.path) for use in uses), key=LANGUAGES.index)
        if poorest != program.language(header.path):
            macro = "__CUDACC__" if poorest == "cuda" else "__cplusplus"
            condition = condition if macro in condition.text else condition.only_with(macro)
        includes = missing_includes(program, polyfill._replace(includes=tuple(dict.fromkeys(needed))), place)
        return block._replace(condition=condition, includes=includes)

    @cached_property
    def _header_edits(self) -> dict[Polyfill, list[Edit]]:
        needs = self._homes.new_in_header()
        return header_edits(self._program, self._guards, self._homes.header, needs) if needs else {}

    def _file_edits(self, source: Source) -> dict[Polyfill, list[Edit] | NoFix]:
        own, shared = self._homes.standing_in(source), self._homes.including_header(source)
        blocks: list[Block] = []
        refusals: dict[Polyfill, NoFix] = {}
        for polyfill, supplies in ({_HEADER: shared, **own} if shared else own).items():
            later = (its for other, its in own.items() if polyfill is _HEADER or builds_on(other, polyfill))
            try:
                blocks.append(self._placed(source, polyfill, supplies, [*supplies, *chain(*later)]))
            except NoFix as refusal:
                refusals[polyfill] = refusal
        blocks.sort(key=lambda block: block.offset)
        return {**block_edits(source.path, style_of(source), blocks, always_apart=False), **refusals}

    def _placed(
        self, source: Source, polyfill: Polyfill, supplies: Sequence[Supply], following: Sequence[Supply]
    ) -> Block:
        """Before all that follow it, or else in the branch of the first, if the others pass that too."""
        offsets = [supply.use.name.start for supply in following]
        try:
            return self._block(
                Place(source, place_before(self._program, source, offsets)), polyfill, supplies
            )
        except NoFix:
            place = Place(source, place_before(self._program, source, [min(offsets)]))
            if any(without(supply.use.failing, self._program.reach_at(*place)) for supply in following):
                raise
            return self._block(place, polyfill, supplies)

    def _block(self, place: Place, polyfill: Polyfill, supplies: Sequence[Supply]) -> Block:
        if polyfill.has_tokens and is_included_in_braces(self._program, place.source):
            raise NoFix("its fallback needs a definition, and the file is included where none can stand")
        live = union(both(supply.use.failing, supply.builds) for supply in supplies)
        if rival := next(rivals(self._facts, place.source, polyfill, live), None):
            where = f"{rival.source.path}:{rival.source.line_of(rival.offset)}"
            raise NoFix(f"its fallback would clash with the project's own declaration at {where}")
        split = self._split(supplies, polyfill.has_tokens)
        beside = any_of(supply.builds for supply in supplies if _fails_wherever_passed(supply.use, place))
        with_options = polyfill.has_tokens and bool(split.shape & ~beside)
        condition = self._guards.condition(place, split, for_fallback=True, with_options=with_options)
        includes = [] if polyfill is _HEADER else missing_includes(self._program, polyfill, place)
        return Block(polyfill, place.offset, condition, includes, self._text(place, polyfill))

    def _text(self, place: Place, polyfill: Polyfill) -> str:
        path, text = place.source.path, polyfill.text
        if polyfill is _HEADER:
            return snippet(
                "include_own", path=posixpath.relpath(self._homes.header, posixpath.dirname(path) or ".")
            )
        for macro in macros_in_the_way(self._program, polyfill, place):
            text = snippet("without_macro", macro=macro, text=text)
        # There nvcc warns of a static function that is not called.
        return text.replace("static inline ", "inline ") if path.endswith(".cu") else text

    def _split(self, supplies: Sequence[Supply], has_tokens: bool) -> Split:
        """A polyfill that adds tokens is live only in the passes, or else the releases, that reach a use."""
        uses, shape = [supply.use for supply in supplies], any_of(supply.builds for supply in supplies)
        if not has_tokens:
            return self._guards.split(shape, uses)
        reached = any_of(supply.builds & ever(supply.use.reach) for supply in supplies)
        releases = buildsets.whole_releases(reached)
        by_pass = self._guards.split(shape, uses, spared=~reached & ~(buildsets.PLAIN & releases))
        with suppress(NoFix):
            if reached & buildsets.NVCC and by_pass.runs:
                return by_pass
        return self._guards.split(shape, uses, spared=~releases)


def _fails_wherever_passed(use: Use, place: Place) -> bool:
    """Whether no option lets a build get to the place and yet avoid the use."""
    is_beside = use.source.branch_at(use.name.start) is place.source.branch_at(place.offset)
    return is_beside and not use.has_option and not macro_at(*use.place)

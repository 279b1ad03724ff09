"""The edits that need no guard: respellings, and includes that every build can take."""

from collections.abc import Iterable, Sequence

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of
from guardfix.catalog.names import lookup
from guardfix.cpp.style import as_source_text, insertion, style_of
from guardfix.cpp.text import Directive, Source
from guardfix.emit.layout import order
from guardfix.emit.layout.hosts import Host
from guardfix.emit.layout.placement import is_included_in_braces, place_before
from guardfix.facts.code import is_always_passed
from guardfix.facts.expansions import macro_at
from guardfix.facts.respelling import exists_in, is_known_to, translated_for
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.fallbacks.snippets import directive
from guardfix.guards.conditions import Guards
from guardfix.model import Edit
from guardfix.model.reach import ever
from guardfix.remedies.remedy import Rewrite


def respelt(rewrite: Rewrite) -> Edit:
    return Edit(rewrite.source.path, *rewrite.span, 0, as_source_text(rewrite.text).encode("latin-1"))


def respell_copies(host: Host, respellings: Iterable[Rewrite]) -> None:
    """So that a guard's fallbacks, which are copies of its lines, have the new spellings too."""
    builds, use = any_of(rewrite.builds for rewrite in host.rewrites), host.rewrites[0].use
    host.rewrites += [each._replace(builds=builds, use=use) for each in respellings]


def plain_include(facts: Facts, guards: Guards, header: str, uses: Sequence[Use]) -> Edit | None:
    """For uses in one file. None unless every build that gets to the #include has the header."""
    program, source = facts.program, uses[0].source
    offset = place_before(program, source, [use.name.start for use in uses])
    reach, entry = ever(program.reach_at(source, offset)), lookup(header)
    if not exists_in(header, reach & program.selected) or is_included_in_braces(program, source):
        return None
    backends = reach & (guards.habits.backends(source.path) | translated_for(facts))
    if entry and not is_known_to(facts, backends, header):
        return None
    if any(use.has_option or facts.own.visible(source, use.entry.name) for use in uses):
        return None
    kin = _includes_of_library(source, header, offset)
    # A build without CUDA may get here too, unless it would fail anyway: at a use, or at such an include.
    is_needed = any(
        is_always_passed(source, use.name.start, offset) and not macro_at(*use.place) for use in uses
    )
    if not is_needed and not (kin and not reach & buildsets.PLAIN & ~any_of(ever(use.reach) for use in uses)):
        return None
    if beside := [each for each in kin if source.branch_at(each.start) is source.branch_at(offset)]:
        offset = _among(source, beside, header)
    style = style_of(source)
    line = directive(style, "include", offset, header=header).lstrip()
    is_first = (
        style.precedes_text(offset) and not any(each.end <= offset for each in source.includes) and not beside
    )
    return insertion(source.path, offset, order.INCLUDING, line + style.newline * is_first)


def _includes_of_library(source: Source, header: str, offset: int) -> list[Directive]:
    """Those that every build passes on its way to an offset."""
    entry = lookup(header)
    return [
        each
        for each, include in source.includes.items()
        if entry and include and each.end <= offset and is_always_passed(source, each.start, offset)
        if (other := lookup(include.name)) and other.library == entry.library
    ]


def _among(source: Source, includes: list[Directive], header: str) -> int:
    """In its place if they are sorted, and otherwise after them."""
    names = [include.name for each in includes if (include := source.includes[each])]
    later = (each.start for each, name in zip(includes, names, strict=True) if name > header)
    return next(later, includes[-1].end) if names == sorted(names) and len(names) > 1 else includes[-1].end

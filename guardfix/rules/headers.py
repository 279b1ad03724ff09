"""The #includes of a toolkit header, also where a macro names it."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from guardfix.cpp.syntax import Span, flat_syntax
from guardfix.cpp.text import Directive, Include, Source, occurrences
from guardfix.facts.expansions import macro_at
from guardfix.model.reach import EVERY, Reach
from guardfix.preprocess.program import Program


class Included(NamedTuple):
    source: Source
    name: Span
    within: Reach = EVERY  # The builds in which the macro stands for the header.
    doubt: str | None = None


def inclusions_of(program: Program, source: Source, header: str) -> Iterator[Included]:
    """Those that a file has, or that use its macros."""
    is_beside = program.tree.exists(posixpath.join(posixpath.dirname(source.path), header))
    for directive, include in source.includes.items():
        is_named = include and include.name == header and not (include.quoted and is_beside)
        if include and is_named and program.is_toolkit_include(source, directive):
            yield Included(source, header_span(directive, include))
    namesakes = program.tree.by_name.get(header.rpartition("/")[2], ())
    is_own = any(f"/{path}".endswith(f"/{header}") for path in namesakes)
    for at in () if is_own else occurrences(source.text, header):
        if (line := source.directive_at(at)) and source.includes.get(line, header) is None:
            yield _through_macro(source, line, EVERY)
        elif (macro := macro_at(source, at)) and source.text[macro.body_start : at].strip() in ("<", '"'):
            for other in program.companions_naming(source.path, macro.name):
                lines = (each for each in other.includes if each.rest.strip() == macro.name)
                yield from (_through_macro(other, each, program.reach_at(source, at)) for each in lines)


def _through_macro(source: Source, line: Directive, within: Reach) -> Included:
    return Included(
        source, flat_syntax(source).word_after(line.rest_start), within, "a macro names the header"
    )


def header_span(directive: Directive, include: Include) -> Span:
    """The name in an #include, with its quotes or angle brackets."""
    start = directive.rest_start + len(directive.rest) - len(directive.rest.lstrip())
    return Span(start, start + len(include.name) + len("<>"))

"""Small questions about code that many parts of the planner ask."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from guardfix.catalog.availability import lacking
from guardfix.catalog.entries import Entry
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Node
from guardfix.cpp.syntax import Span, Syntax, flat_syntax
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import is_word, tokens_in


def code_after(source: Source, offset: int) -> int:
    """The first code or directive at or after an offset."""
    return flat_syntax(source).after(offset)


def code_before(source: Source, offset: int) -> int:
    """Where the code or directive before an offset ends."""
    return flat_syntax(source).before(offset)


def starts_line(source: Source, offset: int) -> bool:
    return code_before(source, offset) <= source.line_start(offset)


def lines_of(source: Source, span: Span) -> Span:
    return Span(source.line_start(span.start), source.line_end(max(span.start, span.end - 1)))


def line_count(source: Source, span: Span) -> int:
    """The number of line ends in a span."""
    return source.code.count("\n", *span)


def where(source: Source, offset: int) -> str:
    return f"{source.path}:{source.line_of(offset)}"


def is_always_passed(source: Source, offset: int, on_way_to: int) -> bool:
    """Whether an offset's conditional branch is that of the other offset, or one around it."""
    return source.branch_at(offset) in source.branch_at(on_way_to).chain()


def with_mark_after(syntax: Syntax, span: Span, mark: str) -> Span:
    """With the comma or semicolon after it, if there is one."""
    return Span(span.start, syntax.after(span.end) + 1) if syntax.follows(span.end, mark) else span


def word_before(syntax: Syntax, offset: int) -> str:
    return syntax.text(syntax.word_before(offset))


def span_of(statements: Sequence[Node]) -> Span:
    return Span(statements[0].span.start, statements[-1].span.end)


def entries_in(code: str) -> Iterator[Entry]:
    """The catalogued names among its words."""
    return filter(None, map(lookup, tokens_in(code)))


def names_missing(code: str, builds: int) -> bool:
    """Whether it names something that one of these builds lacks."""
    return any(lacking(entry) & builds for entry in entries_in(code))


def fails_wherever(builds: int, code: str) -> bool:
    """Whether the code names something that all these builds lack."""
    return any(not builds & ~lacking(entry) for entry in entries_in(code))


def qualified_names(code: str) -> set[str]:
    """Each name in it with its qualifiers, but for those of members."""
    names, tokens = [""], ["", *tokens_in(code)]
    for before, token in pairwise(tokens):
        if is_word(token) and before == "::":
            names[-1] += f"::{token}" if names[-1] else token
        elif token != "::":
            names.append(token if is_word(token) and before not in (".", "->") else "")
    return set(filter(None, names))

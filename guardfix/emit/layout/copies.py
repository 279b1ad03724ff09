"""The copy of a host's lines in which its rewrites have been made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from guardfix.cpp.style import style_of
from guardfix.cpp.syntax import BLANK
from guardfix.cpp.text import Source, occurrences
from guardfix.cpp.tokens import is_identifier, spans_of_tokens, tokens_in
from guardfix.emit.layout.hosts import Host
from guardfix.facts.code import starts_line
from guardfix.model.errors import NoFix
from guardfix.remedies.remedy import Extent, Rewrite

LONGEST_COPY = 40  # Lines.


def fallback_text(host: Host, rewrites: Sequence[Rewrite]) -> str:
    directive = host.source.directive_at(host.span.start)
    in_macro = directive is not None and directive.kind == "define"
    lines = _tidy_lines(host, "".join(_pieces(host, rewrites, in_macro)), in_macro)
    is_long = min(len(lines), host.longest_copy) > LONGEST_COPY
    if is_long and not in_macro and any(rewrite.is_expression for rewrite in rewrites):
        raise NoFix(f"it stands inside a macro's arguments of {len(lines)} lines, where no directive may go")
    return "".join(line + style_of(host.source).newline for line in lines)


def _pieces(host: Host, rewrites: Sequence[Rewrite], in_macro: bool) -> Iterator[str]:
    source, offset = host.source, host.span.start
    for rewrite in _outermost(rewrites):
        start, end = max(offset, rewrite.span.start), rewrite.span.end
        is_own_line = not in_macro and starts_line(source, start)
        yield _without_comments(source, offset, start)
        yield _laid_out(rewrite, start, is_own_line, in_macro)
        leaves_two_blanks = source.text.endswith(" ", 0, start) and source.text.startswith(" ", end)
        if not rewrite.text and not is_own_line and leaves_two_blanks:
            end += 1
        offset = max(start, end)
    yield _without_comments(source, offset, host.span.end)


def _laid_out(rewrite: Rewrite, start: int, is_own_line: bool, in_macro: bool) -> str:
    """Statements get a line each where they start one. The line ends of an argument are the author's."""
    is_in_statement = rewrite.is_expression or (
        rewrite.extent is Extent.FRAGMENT and start != rewrite.span.end
    )
    if is_in_statement:
        return _on_one_line(rewrite.text) if in_macro else _with_line_breaks(rewrite)
    style = style_of(rewrite.source)
    return rewrite.text.replace("\n", style.newline + style.indent_at(start) if is_own_line else " ")


def _with_line_breaks(rewrite: Rewrite) -> str:
    """An argument that starts a line in the original starts one in the copy."""
    source, text = rewrite.source, rewrite.text
    if "\n" not in source.code[slice(*rewrite.span)] or source.directives_in(*rewrite.span):
        return text
    old, new = (
        list(spans_of_tokens(source.code, *rewrite.span)),
        list(spans_of_tokens(Source("", text.encode("latin-1")).code)),
    )
    words = [source.text[slice(*each)] for each in old], [text[slice(*each)] for each in new]
    style, blocks = style_of(source), SequenceMatcher(None, *words, autojunk=False).get_matching_blocks()
    for was, now in reversed([(at + step, to + step) for at, to, size in blocks for step in range(size)]):
        if was and now and starts_line(source, old[was].start) and words[1][now - 1] in (",", "("):
            end, start = new[now - 1].end, new[now].start
            if not text[end:start].strip(" "):
                text = text[:end] + style.newline + style.indent_at(old[was].start) + text[start:]
    return text


def _on_one_line(text: str) -> str:
    """The lines that a backslash joins stay as they are."""
    joined, *lines = text.split("\n")
    for line in lines:
        is_spliced = joined.endswith(("\\", "\\\r"))
        joined = f"{joined}\n{line}" if is_spliced else f"{joined.rstrip(BLANK)} {line.lstrip(BLANK)}"
    return joined


def _outermost(rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """Those that lie in no other. An argument that an expression keeps may be rewritten too."""
    unique = {(rewrite.span, rewrite.text): rewrite for rewrite in rewrites}.values()
    found: list[Rewrite] = []
    for rewrite in sorted(unique, key=_reading_order):
        outer = found[-1] if found else None
        if not outer or outer.is_insertion or not outer.span.covers(rewrite.span):
            found.append(rewrite)
        elif outer.is_expression and not rewrite.is_insertion:
            original = rewrite.source.text[rewrite.span.start : rewrite.span.end]
            if (at := next(occurrences(outer.text, original), None)) is not None:
                found[-1] = outer._replace(
                    text=outer.text[:at] + rewrite.text + outer.text[at + len(original) :]
                )
    return found


def _reading_order(rewrite: Rewrite) -> tuple[int, bool, int, int]:
    return rewrite.span.start, not rewrite.is_insertion, -rewrite.span.end, -len(rewrite.text)


def _without_comments(source: Source, start: int, end: int) -> str:
    """Comments speak of the original. Those that end a line are left out of the copy."""
    pieces = []
    while start < end:
        line = slice(start, start := source.code.find("\n", start, end) + 1 or end)
        text, length = source.text[line], len(source.code[line].rstrip(BLANK))
        is_whole = source.code[start - 1] == "\n" or start == len(source.code)
        pieces.append(text[:length] + "\n" if is_whole and "\\" not in text[length:] else text)
    return "".join(pieces)


def _tidy_lines(host: Host, text: str, in_macro: bool) -> list[str]:
    lines = text.replace("\r\n", "\n").split("\n")
    if not in_macro and host.source.code.find('R"', *host.span) >= 0:  # In a raw string, blanks count.
        return lines if lines[-1] else lines[:-1]
    lines = [line.rstrip(BLANK) for line in lines]
    if in_macro:
        return _aligned(host, _without_empty_splices(lines))
    return _without_repeated_marks(list(filter(None, lines)))


def _without_repeated_marks(lines: list[str]) -> list[str]:
    """Within one block, a variable needs to be marked as unused only once."""
    kept: list[str] = []
    marks: set[str] = set()
    for line in lines:
        if line not in marks:
            kept.append(line)
        *cast, name, end = "", "", *tokens_in(line)
        if "".join(cast) in ("(void)", "(void)&") and is_identifier(name) and end == ";":
            marks.add(line)
        elif not line.endswith((";", ",")) or "{" in line or "}" in line:
            marks.clear()
    return kept


def _without_empty_splices(lines: list[str]) -> list[str]:
    """The last line must not end in a backslash, or the macro would swallow the next directive."""
    kept = [line for line in lines if line.strip(" \t\\")]
    return [*kept[:-1], *(last.removesuffix("\\").rstrip(BLANK) for last in kept[-1:])]


def _aligned(host: Host, lines: list[str]) -> list[str]:
    """Keeps a macro's backslashes in the column where the original has them."""
    original = host.source.text[host.span.start : host.span.end]
    spliced = (line for line in map(str.rstrip, original.split("\n")) if line.endswith("\\"))
    widths = Counter(map(len, spliced))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    if count < 2 or "\t" in original:
        return lines
    return [
        line[:-1].rstrip(BLANK).ljust(width - 2) + " \\" if line.endswith(" \\") else line for line in lines
    ]

"""A Makefile as statements, and a text as literals and references.

Make has no grammar apart from its evaluation: `$(eval)` and `$(call)` give new text to read. tree-sitter's
grammar fails on a quarter of real CUDA Makefiles, so lines are split here as GNU Make's manual has it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from guardfix.cpp.text import BOM, Unreadable

_LINE = re.compile(r"(?m)^(?!#[^\n\\]*$)(?:[^\n\\]+|\\\r?\n|\\.?)+")
_COMMENT = re.compile(r"(?<!\\)#")
_CONTINUATION = re.compile(r"\\\r?\n")
_KEYWORD = re.compile(
    r"\s*(?:(?:override|export)\s+(?=define))?(ifn?eq|ifn?def|if|else|endif|define|endef|[-s]?include)"
    r"(?![^\s(])(?!\s*[:?+!]*=)\s*"
)
_ASSIGNMENT = re.compile(
    r"\s*((?:(?:export|override|private)\s+)*)((?:[^\s:=$]|\$\([^=]*?\)|\$\{[^=]*?\})+?)"
    r"\s*(:{0,3}=|[?+!]=)[ \t]*"
)
_BRACKETS = {"(": re.compile(r"[(),]"), "{": re.compile(r"[{},]")}
_FUNCTION = re.compile(r"([a-z-]+)[ \t]+")
_MOST_ALIKE = 16  # Blocks kept for one first line, so that a look-up stays cheap.


@dataclass(eq=False)
class MakeBlock:
    """One line, conditional or define at the top of a file. Makefiles that have the same one share it."""

    path: str  # Empty in the file at which the build starts.
    text: str = ""
    statements: list["Statement"] = field(default_factory=list)
    in_rule: bool = False  # After it.


class Text(NamedTuple):
    """Unexpanded, with each backslash-newline as blanks. Its positions count from the start of its block."""

    raw: str
    block: MakeBlock | None  # None for the text of an $(eval), which has its marks already.
    start: int
    statement: int

    def part(self, start: int, end: int | None = None) -> "Text":
        return Text(self.raw[start:end], self.block, self.start + start, self.statement)


class Reference(NamedTuple):
    function: str  # Empty for a variable.
    arguments: tuple[Text, ...]  # Split at each comma.
    whole: Text  # After the function's name.


class Assignment(NamedTuple):
    name: Text
    operator: str
    value: Text
    overrides: bool = False


class Rule(NamedTuple):
    targets: Text
    prerequisites: Text
    assignment: Assignment | None  # For these targets alone.


class Recipe(NamedTuple):
    text: Text


class Include(NamedTuple):
    names: Text


class Expansion(NamedTuple):
    text: Text


@dataclass(eq=False)
class Arm:
    keyword: str  # Empty for a plain else; `if` is Automake's.
    test: Text
    body: list["Statement"] = field(default_factory=list)
    written: str = ""


class Conditional(NamedTuple):
    arms: list[Arm]


Statement = Assignment | Rule | Recipe | Include | Expansion | Conditional


Known = dict[tuple[str, bool, str], list[MakeBlock]]  # By their path, whether a rule is open, and first line.


def blocks(text: str, path: str, known: Known | None) -> dict[MakeBlock, int]:
    """Each with its start. Without `known`, the text is that of an $(eval)."""
    text = " " * len(BOM) + text[len(BOM) :] if text.startswith(BOM) else text
    found, position, in_rule = dict[MakeBlock, int](), 0, False
    while line := _LINE.search(text, position):
        start, alike = line.start(), [] if known is None else known.setdefault((path, in_rule, line[0]), [])
        for block in alike:
            if text.startswith(block.text, start) and block not in found:
                break
        else:
            _read(block := MakeBlock(path, in_rule=in_rule), text, start, known is not None)
            if block.text.endswith("\n") and len(alike) < _MOST_ALIKE:
                alike.append(block)
        found[block], position, in_rule = start, start + len(block.text), block.in_rule
    return found


def _read(block: MakeBlock, text: str, first: int, is_written: bool) -> None:
    body, owner = block.statements, block if is_written else None
    opened: list[tuple[Conditional, list[Statement]]] = []
    lines, end = _LINE.finditer(text, first), first
    while (end == first or opened) and (match := next(lines, None)):
        raw, start, end = _joined(match[0]), match.start() - first, match.end()
        if block.in_rule and raw.startswith("\t"):
            body.append(Recipe(Text(raw, owner, start, start)))
            continue
        if "#" in raw and (comment := _COMMENT.search(raw)):
            raw = raw[: comment.start()]
        if not raw or raw.isspace():
            continue
        line, keyword = Text(raw, owner, start, start), _KEYWORD.match(raw)
        if not keyword:
            simple = list(_simple(line))
            body += simple
            block.in_rule = isinstance(simple[0], Rule) or (block.in_rule and bool(opened))
        elif keyword[1] == "define":
            definition, end = _define(line.part(keyword.end()), lines, text, first)
            body.append(definition)
        elif keyword[1].endswith("include"):
            body.append(Include(line.part(keyword.end())))
        elif keyword[1].startswith("if"):
            body.append(conditional := Conditional([Arm(keyword[1], line.part(keyword.end()))]))
            opened.append((conditional, body))
            body = conditional.arms[0].body
        elif not opened or keyword[1] == "endef":
            number = text.count("\n", 0, match.start()) + 1
            raise Unreadable(f"its {keyword[1]} on line {number} closes nothing")
        else:
            arms = opened[-1][0].arms
            arms[-1].written = text[first + arms[-1].test.start + len(arms[-1].test.raw) : first + start]
            if keyword[1] == "endif":
                body = opened.pop()[1]
            else:
                inner = _KEYWORD.match(raw, keyword.end())
                arms.append(Arm(inner[1] if inner else "", line.part((inner or keyword).end())))
                body = arms[-1].body
    if opened:
        raise Unreadable("a conditional has no endif")
    block.text = text[first : end + 1]


def pieces(text: Text) -> Iterator[Text | Reference]:
    raw, position = text.raw, 0
    while (dollar := raw.find("$", position)) >= 0 and dollar + 1 < len(raw):
        is_escape = raw[dollar + 1] == "$"
        yield text.part(position, dollar + is_escape)
        position = dollar + 2
        if raw[dollar + 1] in _BRACKETS:
            *commas, end = _separators(raw, dollar + 1)
            function = _FUNCTION.match(raw, position, end)
            start = function.end() if function else position
            bounds = zip((start, *(comma + 1 for comma in commas)), (*commas, end), strict=True)
            arguments = tuple(text.part(*each) for each in bounds)
            yield Reference(function[1] if function else "", arguments, text.part(start, end))
            position = end + 1
        elif not is_escape:
            yield Reference("", (), text.part(dollar + 1, position))
    yield text.part(position)


def outside_references(raw: str) -> str:
    """The text with each reference filled with dollar signs."""
    position = 0
    while match := re.search(r"\$[({]", raw[position:]):
        start = position + match.start()
        position = _separators(raw, start + 1)[-1] + 1
        raw = raw[:start] + "$" * (position - start) + raw[position:]
    return raw


def written_words(text: Text) -> list[Text]:
    return [text.part(*word.span()) for word in re.finditer(r"\S+", outside_references(text.raw))]


def compared(test: Text) -> tuple[Text, Text]:
    """The two sides of an ifeq."""
    if test.raw.startswith("("):
        filled = outside_references(test.raw)
        comma, end = filled.find(","), filled.rfind(")")
        if 0 < comma < end:
            return test.part(1, len(filled[:comma].rstrip())), test.part(
                end - len(filled[comma + 1 : end].lstrip()), end
            )
    elif quoted := re.match(r"""(["'])(.*?)\1\s*(["'])(.*?)\3""", test.raw):
        return test.part(*quoted.span(2)), test.part(*quoted.span(4))
    raise Unreadable("one of its conditionals is malformed")


def _separators(raw: str, opener: int) -> list[int]:
    """The commas of a reference, and its end. An open one ends with the text."""
    found, depth = list[int](), 0
    for match in _BRACKETS[raw[opener]].finditer(raw, opener):
        depth += (match[0] in "({") - (match[0] in ")}")
        if not depth:
            return [*found, match.start()]
        if depth == 1 and match[0] == ",":
            found.append(match.start())
    return [*found, len(raw)]


def _joined(raw: str) -> str:
    if "\n" in raw:
        raw = _CONTINUATION.sub(lambda match: " " * len(match[0]), raw)
    return raw.removesuffix("\r")


def _assignment(line: Text) -> Assignment | None:
    if not (match := "=" in line.raw and _ASSIGNMENT.match(line.raw)):
        return None
    return Assignment(line.part(*match.span(2)), match[3], line.part(match.end()), "override" in match[1])


def _simple(line: Text) -> Iterator[Statement]:
    if assignment := _assignment(line):
        yield assignment
    elif (colon := (filled := outside_references(line.raw)).find(":")) < 0:
        yield Expansion(line)
    else:
        after = colon + 1 + filled.startswith("::", colon)
        end = filled.find(";") if ";" in filled[colon:] else None
        yield Rule(line.part(0, colon), line.part(after, end), _assignment(line.part(after)))
        if end:
            yield Recipe(line.part(end + 1))


def _define(head: Text, lines: Iterator[re.Match[str]], text: str, first: int) -> tuple[Assignment, int]:
    """With the end of its endef. `first` is where its block starts."""
    start, depth = text.find("\n", first + head.start) + 1, 1
    for line in lines:
        if keyword := _KEYWORD.match(line[0]):
            depth += (keyword[1] == "define") - (keyword[1] == "endef")
        if not depth:
            raw = _joined(text[start : max(line.start() - 1, start)])
            value = Text(raw, head.block, start - first, head.statement)
            named = _assignment(head) or Assignment(head.part(0, len(head.raw.rstrip())), "=", value)
            return named._replace(value=value), line.end()
    raise Unreadable("a define has no endef")

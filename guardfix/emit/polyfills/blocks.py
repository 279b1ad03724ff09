"""Guarded blocks at file scope. Neighbours with the same condition share one #if."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from guardfix.cpp.style import Style, as_source_text, insertion
from guardfix.emit.layout import order
from guardfix.fallbacks.names import once_macro
from guardfix.fallbacks.sites import Polyfill
from guardfix.fallbacks.snippets import directive, snippet
from guardfix.guards.conditions import Condition
from guardfix.model import Edit


class Block(NamedTuple):
    polyfill: Polyfill
    offset: int
    condition: Condition
    includes: Sequence[str]
    text: str  # As a template has it.


def block_edits(
    path: str, style: Style, blocks: Iterable[Block], always_apart: bool
) -> dict[Polyfill, list[Edit]]:
    """Each block's edits, for blocks in order. With `always_apart`, a blank line precedes each #if.

    Otherwise blocks get a blank line on one side only if the file has one on the other, so that taking them
    out again leaves the file as it was.
    """
    edits: dict[Polyfill, list[Edit]] = {}
    ranks = count(order.ADDING)
    for offset, here in groupby(blocks, key=lambda block: block.offset):
        above, below = style.follows_text(offset), style.precedes_text(offset)
        for index, (_, run) in enumerate(groupby(here, key=lambda block: block.condition)):
            gaps = always_apart or (not below and (above or index > 0)), below and (always_apart or not above)
            edits |= _run_edits(path, style, list(run), ranks, gaps)
    return edits


def _include_line(style: Style, header: str) -> str:
    return snippet("include", header=header) + style.newline


def _run_edits(
    path: str, style: Style, run: list[Block], ranks: Iterator[int], gaps: tuple[bool, bool]
) -> dict[Polyfill, list[Edit]]:
    """Every block's edits hold the #if and the #endif, so that any subset of them is whole."""
    offset, condition = run[0].offset, run[0].condition

    def edit(text: str, gap_before: bool = False, gap_after: bool = False) -> Edit:
        before, after = (style.newline if gap else "" for gap in (gap_before, gap_after))
        return insertion(path, offset, next(ranks), before + text + after)

    if condition.include and all(
        not block.text and list(block.includes) == [condition.include] for block in run
    ):
        line = insertion(path, offset, order.INCLUDING, _include_line(style, condition.include))
        return {
            block.polyfill: [line] for block in run
        }  # The guard would need the very header that it guards.
    test, is_alone = condition.text, len(run) == 1 and "||" not in condition.text
    if is_alone and (macro := once_macro(run[0].polyfill)):
        test = snippet("and_not_defined", condition=test, macro=macro)
    frame = [edit(directive(style, "if", offset, test).lstrip(), gap_before=gaps[0])]
    headers = dict.fromkeys(header for block in run for header in block.includes)
    includes = {header: edit(_include_line(style, header)) for header in headers}
    own = {block.polyfill: [includes[header] for header in block.includes] for block in run}
    for block in (block for block in run if block.text):
        is_apart = block is not run[0] and "\n" in block.text.strip("\n")
        text = block.text
        if macro := once_macro(block.polyfill):
            text = snippet("marked" if is_alone else "once", macro=macro, text=text)
        own[block.polyfill].append(edit(as_source_text(style.block(text)), gap_before=is_apart))
    endif = directive(style, "endif", offset, condition.text).lstrip()
    frame.append(edit(endif, gap_after=gaps[1]))
    if condition.include:
        frame.append(insertion(path, offset, order.INCLUDING, _include_line(style, condition.include)))
    return {polyfill: [*frame, *edits] for polyfill, edits in own.items()}

"""PTX instructions in inline assembly."""

import re
from collections.abc import Collection, Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import lacking
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import entries_for
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import BLANK_STRING, Source, occurrences
from guardfix.cpp.tokens import is_word, tokens_in
from guardfix.facts.candidates import ASM
from guardfix.preprocess.program import Program

_INSTRUCTION = re.compile(r"(?<![\w.%])[a-z]\w*(?:\.\w+(?:::\w+)*)*", re.A)
_GONE_WITHOUT_SYNC = ("shfl", "vote")
_UNSYNCED = re.compile(rf"({'|'.join(_GONE_WITHOUT_SYNC)})\.(?!(?:\w+\.)*sync\b)")
_WHOLE_UNSYNCED = re.compile(rf'{_UNSYNCED.pattern}([^;"/]*);')
_ESCAPED_BLANK = re.compile(r"\\[nt]")


def failing_instructions(
    program: Program, source: Source, opcodes: Collection[str]
) -> Iterator[tuple[Span, Entry]]:
    """Each `asm(...)`, with each instruction in it that some build of the run lacks."""
    for start in sorted(start for keyword in ASM if opcodes for start in occurrences(source.code, keyword)):
        end = source.code.find(";", start) % (len(source.code) + 1)
        opener = source.code.find("(", start, end)
        if opener < 0 or not all(map(is_word, tokens_in(source.code, start, opener))):
            continue
        words = set(_INSTRUCTION.findall(assembly_text(source, Span(start, end))))
        written = (word for word in words if word.partition(".")[0] in opcodes)
        entries = {entry.name: entry for word in written for entry in instruction_entries(word)}
        for _, entry in sorted(entries.items()):
            if lacking(entry) & buildsets.DEVICE & program.selected:
                yield Span(start, program.syntax(source, start).closing(opener) + 1), entry


def assembly_text(source: Source, call: Span) -> str:
    """The instructions of an `asm(...)`, without its operands."""
    end = colon if (colon := source.code.find(":", *call)) >= 0 else call.end
    strings = BLANK_STRING.finditer(source.code, call.start, end)
    return _ESCAPED_BLANK.sub(
        " ", "".join(source.text[each.start() + 1 : each.end() - 1] for each in strings)
    )


def with_sync(statement: str, form: str) -> str:
    """An `asm(...)` with each shuffle and vote in another form. Empty unless each lies within one string.

    In the form, `OPCODE` and `REST` stand for what is before and after the instruction's first dot.
    """
    text = _WHOLE_UNSYNCED.sub(lambda it: form.replace("OPCODE", it[1]).replace("REST", it[2]), statement)
    return "" if _UNSYNCED.search(text) else text


def instruction_entries(instruction: str) -> Iterator[Entry]:
    """The entries whose opcode and modifiers the instruction has."""
    opcode, *modifiers = instruction.split(".")
    for entry in () if opcode in _GONE_WITHOUT_SYNC and "sync" in modifiers else entries_for(opcode):
        if entry.kind is Kind.PTX and set(entry.name.split(".")[1:]) <= set(modifiers):
            yield entry

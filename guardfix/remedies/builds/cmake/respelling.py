"""A CMake statement as a release should have it."""

import re
from collections.abc import Collection, Sequence

from guardfix.builds.cmake.conditions import compared
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.toolkit import NAMES_NVTX
from guardfix.builds.commands import Objection, Word
from guardfix.builds.nvcc_options import named_architectures
from guardfix.builds.targets import nearest, number_of
from guardfix.remedies.builds import build_text
from guardfix.rules import registry

_ELEMENT = re.compile(r"""[^\s;"()]+(?:\(\d\.?\d\))?""")
_NUMBER = re.compile(r"(\d{1,2})(\.?)\d[af]?(?:\(\d\.?\d\))?")
_DOES_NOTHING = re.compile(
    r"""(?ix) (?:list|string) \s*\(\s* APPEND \s+ \S+ [\s"]* \) | set \s*\(\s* (\w+) [\s"]+ \$\{\1\} [\s"]* \)
    | add_\w+ \s*\(\s*\) | target_\w+ \s*\(\s* \S+ (?:\s+ (?:PRIVATE|PUBLIC|INTERFACE))? \s* \)"""
)
_Span = tuple[int, int]  # Within the statement.


class NotWritten(Exception):
    """What is rejected is put together in a way that no edit of one statement undoes."""


def respelled(statement: CMakeStatement, objections: Sequence[Objection]) -> str:
    """Empty if nothing is left for it to do."""
    if statement.name == "find_library":
        return build_text("cmake", "set", name=statement.arguments[0].text, value=build_text("cmake", "dl"))
    if statement.name == "find_path":
        return _with_cccl_suffix(statement)
    changes: dict[_Span, str] = {}
    # A word that one command loses and another needs a stand-in for gets the stand-in.
    for objection in sorted(objections, key=lambda each: bool(each.instead)):
        changes |= _changes(statement, objection, objections)
    text, end = statement.text, len(statement.text)
    standing_in = [span for span, new in changes.items() if new]
    for (start, stop), new in sorted(changes.items(), reverse=True):
        if not new and any(start <= other < stop for other, _ in standing_in):
            continue
        if stop <= end:
            text, end = (text[:start] + new + text[stop:], start) if new else _without(text, start, stop)
    return "" if _DOES_NOTHING.fullmatch(text) else text


def _with_cccl_suffix(statement: CMakeStatement) -> str:
    text, arguments = statement.text, statement.arguments
    starts = [each.start - statement.start - (each.kind == "QUOTED") for each in arguments]
    end = starts[-1] + len(arguments[-1].text) + 2 * (arguments[-1].kind == "QUOTED")
    text = f"{text[:end]} {build_text('cmake', 'cccl_suffix')}{text[end:]}"
    # Once there is a keyword, CMake takes folders without one for more names.
    is_short = arguments[2:] and not any(re.fullmatch("[A-Z_]+", each.text) for each in arguments[1:])
    return f"{text[: starts[2]]}PATHS {text[starts[2] :]}" if is_short else text


def _changes(
    statement: CMakeStatement, objection: Objection, others: Collection[Objection]
) -> dict[_Span, str]:
    def span(word: Word) -> _Span:
        return word.start - statement.start, word.end - statement.start

    def is_written(word: Word) -> bool:
        is_here = (word.path, word.statement) == (statement.path, statement.start)
        return is_here and word.text in (
            written := statement.text[slice(*span(word))],
            re.sub(r"\\(.)", r"\1", written),
        )

    words, instead, text = objection.words, objection.instead or (), statement.text
    start, end = span(objection.word)
    if objection.rule == registry.REMOVED_LIBRARY:
        return _library(statement, objection, start)
    if all(map(is_written, words)):
        if instead:
            return {span(words[-1]): _one_value(instead)}
        between = text[span(words[0])[1] : span(words[-1])[0]]
        is_one = len(words) == 1 or re.fullmatch(r"[ \t;]+", between)
        return (
            {(span(words[0])[0], span(words[-1])[1]): ""} if is_one else dict.fromkeys(map(span, words), "")
        )
    if objection.rule == registry.OLD_STANDARD and (old := re.search(r"\d[\dxy]", text[start:end])):
        return {(start + old.start(), start + old.end()): "17"}
    element = next((each for each in _ELEMENT.finditer(text) if each.start() <= start < each.end()), None)
    if objection.rule != registry.REJECTED_ARCHITECTURE or not element:
        raise NotWritten
    # A number, or a name such as Pascal, that the build puts into the flag.
    written = [
        each
        for each in _NUMBER.finditer(text, start, element.end())
        if number_of(each[0][:4]) == number_of(objection.symbol)
    ]
    is_family = element[0][0].isupper() and element[0].replace("+", "").isalpha()
    if not written and not is_family:
        raise NotWritten
    is_entry = is_family or re.match(r"(?:sm_|compute_)?\d|-gencode=|arch=", element[0])
    is_all = "$" not in element[0] and not any(
        map(is_written, words[:-1])
    )  # Or a -gencode would stay behind.
    if is_entry and is_all and not instead and _can_lose(statement, objection, others):
        return {element.span(): ""}
    new = nearest(number_of(objection.symbol), objection.release)
    if is_family:
        return {element.span(): f"{new / 10}+PTX"}
    return {each.span(): f"{new // 10}{each[2]}{new % 10}" for each in written}


def _can_lose(statement: CMakeStatement, lost: Objection, objections: Collection[Objection]) -> bool:
    """Whether it is a list that stays one. An empty variable would leave `sm_` in the flag."""
    if statement.name not in ("set", "list", "foreach", "cuda_select_nvcc_arch_flags"):
        return False
    values = statement.text.partition("CACHE")[0]
    entries = re.findall(r"""(?:sm_|compute_|[\s;"])\d\d?\.?\d|\b(?:Turing|Ampere)""", values)
    rejected = {number_of(each.symbol) for each in objections if each.rule == registry.REJECTED_ARCHITECTURE}
    is_appended = statement.name == "list" or f"${{{statement.arguments[0].text}}}" in values
    # Of several that are all rejected, the newest stands in for the others.
    has_heir = any(each.instead for each in objections) or number_of(lost.symbol) < max(rejected)
    return (
        is_appended or has_heir or any(each.isalpha() or number_of(each) not in rejected for each in entries)
    )


def _one_value(instead: Sequence[str]) -> str:
    """Several -gencode options as one, since CMake drops a repeated word and lists differ in separator."""
    values = [each for each in instead if "code=" in each and "arch=" in each]
    if len(values) < 2:
        return instead[-1]
    codes = ",".join([*named_architectures(each)][-1].text for each in values)
    return f"{values[0].rpartition('code=')[0]}code=[{codes}]"


def _library(statement: CMakeStatement, objection: Objection, start: int) -> dict[_Span, str]:
    elements = re.finditer(r"""(?:\$\{\w+\}|::|[^\s;"()<>:,])+""", statement.text)
    element = next((each for each in elements if each.start() <= start < each.end()), None)
    if not element or not NAMES_NVTX.search(element[0]):
        raise NotWritten
    linked, dl = objection.word.text, build_text("cmake", "dl")
    has_target = compared("VERSION_GREATER_EQUAL", objection.command.detail.minimum, "3.25")
    target = build_text("cmake", "nvtx3" if has_target else "toolkit")
    if element[0] == linked == "CUDA::nvToolsExt":
        # A second library would break up a string or a generator expression.
        is_alone = any(each.text == linked and each.kind == "RAW" for each in statement.arguments)
        return {element.span(): f"{target} {dl}" if is_alone and not has_target else target}
    if element[0] == "nvToolsExt":  # The build may put a prefix before it.
        new = {"nvToolsExt": dl, "-lnvToolsExt": "dl", "CUDA::nvToolsExt": target.removeprefix("CUDA::")}
        if linked not in new:
            raise NotWritten
        return {element.span(): new[linked]}
    return {element.span(): "-ldl" if objection.instead else dl}


def _without(text: str, start: int, end: int) -> tuple[str, int]:
    """The text without that stretch and one separator, and where the gap is."""
    if text[start - 6 : start] == "SHELL:" and text[end] in '">':
        start -= 6
    if text[start - 1] == text[end] == '"' and text.count('"', 0, start) % 2:
        start, end = start - 1, end + 1
    before, after = text[:start], text[end:]
    line_start, rest = before.rstrip(" \t"), re.match(r"[ \t]*(?:#(?!\[).*|\\)?\r?\n", after)
    if line_start.endswith("\n") and rest:
        return line_start + after[rest.end() :], len(line_start)
    if line_start.endswith("\n") and after[0] == ")" and "#" not in before.rstrip().rpartition("\n")[2]:
        return before.rstrip() + after, len(before.rstrip())
    if before[-1] in '":' or line_start.endswith("\n"):
        return before + after.lstrip("; \t"), start
    # The blank that opens a string parts it from what it is added to.
    if line_start.endswith('"') and line_start.count('"') % 2:
        return before + after.lstrip(" "), start
    kept = before[:-1] if before[-1] == ";" else line_start
    return kept + after, len(kept)

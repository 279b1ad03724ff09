"""What the remedies of scripts have in common: how the written text changes, and on which releases."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, TypeVar

from guardfix.builds.commands import Objection, Tool, Word
from guardfix.builds.targets import nearest, number_of
from guardfix.catalog.releases import RELEASES
from guardfix.model import Edit, Release
from guardfix.model.settings import Settings
from guardfix.remedies.builds import Mend, is_retired
from guardfix.rules.builds.faults import BuildFault
from guardfix.rules.registry import REJECTED_ARCHITECTURE, REJECTED_OPTION

T = TypeVar("T", bound=Hashable)
_QUOTING = re.compile(r"""["'\\]""")
_NVCC_ONLY = re.compile(
    r"--?(?:gencode|arch=|Xcompiler|Xptxas|compiler-options|expt-|use_fast_math|lineinfo)"
)
_AFTER_NVCC = re.compile(r"""(?i)(?:\bnvcc['"}]*(?:\s*:\s*\[|,)?|nvcc_?flags\s*=\s*[\[(]?)\s*['"]?\Z""")
_GAP = r"(?:[ \t]*\\\r?\n[ \t]*|[ \t]+|[;,])"
_GAP_AFTER = re.compile(rf"{_GAP}(?=[^\s;)])")
_GAP_BEFORE = re.compile(rf"{_GAP}\Z")
_LINES = r"(?:\s|#[^\n]*\n)+"  # Between the items of a shell's array.
_NUMBER_AFTER = re.compile(rf"(?:{_GAP}|{_LINES})['\"]?\d")
_NUMBER_BEFORE = re.compile(rf"\d(?:[af]|\+PTX|-real|-virtual)?['\"]?(?:{_GAP}|{_LINES})\Z")


class NoGuard(Exception):
    """Why the guard cannot be written."""


class Splice(NamedTuple):
    start: int
    end: int
    words: tuple[str, ...]  # To write there.
    spare: str = ""  # For a number: what stands in for it where it cannot be left out.


def splices(text: str, faults: Iterable[BuildFault]) -> dict[Release, list[Splice]]:
    """A number that several flags are made from stays if one of them needs an heir."""
    found: dict[Release, dict[int, Splice]] = defaultdict(dict)
    objections = [each for fault in faults for each in fault.objections]
    for objection in (each for each in objections if each.words):
        for splice in _splices(text, objection):
            if splice.words or splice.start not in found[objection.release]:
                found[objection.release][splice.start] = splice
    for objection in (each for each in objections if not each.words):
        if not (anchor := _anchor(text, objection)):
            raise NoGuard("no list of flags is certain to be for nvcc alone")
        own = found[objection.release]
        old = own.get(anchor.start, Splice(anchor.start, anchor.end, (anchor.text,)))
        added = (each for each in objection.instead or () if each not in old.words)
        own[anchor.start] = old._replace(words=(*added, *old.words))
    return {release: sorted(its.values()) for release, its in found.items()}


def spliced(text: str, start: int, end: int, changes: Iterable[Splice]) -> str:
    """That part of the text with the changes that lie in it. What is left out takes a separator along."""
    result = text[start:end]
    for change in sorted((each for each in changes if start <= each.start < end), reverse=True):
        before, after = result[: change.start - start], result[change.end - start :]
        new = " ".join(change.words)
        if not new and change.spare and not (_NUMBER_BEFORE.search(before) or _NUMBER_AFTER.match(after)):
            new = change.spare
        elif not new and (gap := _GAP_AFTER.match(after)):
            after = after[gap.end() :]
        elif not new:
            before = _GAP_BEFORE.sub("", before)
        result = before + new + after
    return result


def ladder(releases: Sequence[Release], variant: Callable[[Release], T]) -> list[tuple[Release, T]]:
    """Each variant with its first release, oldest first."""
    return [(next(its), each) for each, its in groupby(releases, variant)]


def guarded_releases(settings: Settings, faults: Iterable[BuildFault]) -> Sequence[Release]:
    """The range, and the release beyond each end that may take a flag which that end rejects."""
    objections = [each for fault in faults for each in fault.objections]
    objections = [each for each in objections if settings.guards_only or not is_retired(each)]
    releases = settings.releases
    first, last = RELEASES.index(releases[0]), RELEASES.index(releases[-1])
    first -= any(each.release == releases[0] and not is_too_new(each) for each in objections)
    last += any(each.release == releases[-1] and is_too_new(each) for each in objections)
    return RELEASES[max(first, 0) : last + 1]


def is_too_new(objection: Objection) -> bool:
    return objection.rule in (REJECTED_ARCHITECTURE, REJECTED_OPTION) and not is_retired(objection)


def assumed_release(releases: Sequence[Release], changes: Mapping[Release, object]) -> Release:
    """What a guard takes a missing nvcc for: a release on which the script stays as it is."""
    unchanged = [release for release in releases if release not in changes]
    return unchanged[0] if unchanged and unchanged[0] != releases[0] else Release(0, 0)


def mends(
    faults: Iterable[BuildFault],
    edits: Callable[[Sequence[BuildFault]], Iterable[Edit]],
    test: Callable[[Release, bool], str],
) -> Iterator[Mend]:
    """One for each file, since its guards share statements, and a reason for each fault without one."""
    for _, its in groupby(sorted(faults, key=lambda it: it.finding[:3]), lambda it: it.finding.path):
        guarded = []
        for fault in its:
            try:
                tuple(edits([fault]))
                guarded.append(fault)
            except NoGuard as problem:
                failing, is_new = fault.finding.fails_on, is_too_new(fault.objections[0])
                bound = (
                    RELEASES[min(RELEASES.index(failing[-1]) + 1, len(RELEASES) - 1)]
                    if is_new
                    else failing[0]
                )
                yield Mend((fault,), (), f"{problem}; {test(bound, is_new)}: {fault.advice}")
        if guarded:
            with suppress(NoGuard):  # They may be for different compilers. Each then keeps its advice.
                yield Mend(tuple(guarded), tuple(edits(guarded)))


def line_end(text: str) -> str:
    match = re.search(r"\r\n?|\n", text)
    return match[0] if match else "\n"


def indent_at(text: str, offset: int) -> str | None:
    """None if something stands before the offset on its line."""
    before = text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
    return None if before.strip() else before


def _anchor(text: str, objection: Objection) -> Word | None:
    """The word before which a missing option goes: one of the first statement, and for nvcc alone."""
    words, path = objection.command.words, objection.word.path
    written = [it for it in words if it.path == path and text[it.start : it.end] == it.text]
    for word in written if objection.command.tool is Tool.NVCC else ():
        is_first = word.statement == written[0].statement
        is_nvccs = _NVCC_ONLY.match(word.text) or _AFTER_NVCC.search(
            text, max(word.start - 60, 0), word.start
        )
        if is_first and is_nvccs and word.text.startswith("-"):
            return word
    return None


def _splices(text: str, objection: Objection) -> Iterator[Splice]:
    words, instead = objection.words, objection.instead or ()
    written = [text[word.start : word.end] * (word.path == objection.word.path) for word in words]
    spare = ""
    number = re.fullmatch(r"(\d[\d.]*)[af]?(?:\+PTX|-real|-virtual)?", written[-1])
    if number and objection.rule == REJECTED_ARCHITECTURE:
        if number[1].replace(".", "") not in re.findall(r"\d+", words[-1].text.replace(".", "")):
            raise NoGuard("the architecture's digits are written apart")
        spare = _spelled_like(number[1], nearest(number_of(number[1]), objection.release))
    if [_QUOTING.sub("", each) for each in written] == [_QUOTING.sub("", word.text) for word in words]:
        yield from (Splice(word.start, word.end, ()) for word in words[:-1])
        yield Splice(words[-1].start, words[-1].end, instead, spare)
    elif number and (spare or instead):
        heirs = re.findall(r"(?:sm_|compute_|\+\+|\A)(\d[\d.]*)", " ".join(instead))[:1]
        spelled = tuple(_spelled_like(number[1], number_of(heir)) for heir in heirs)
        yield Splice(words[-1].start, words[-1].end, spelled, spare)
    else:
        raise NoGuard("the flag is put together from parts that guardfix cannot change")


def _spelled_like(written: str, number: int) -> str:
    return f"{number // 10}.{number % 10}" if "." in written else str(number)

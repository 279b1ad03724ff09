"""From the objections of each release to findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from guardfix.builds.commands import Objection
from guardfix.builds.nvcc_options import listed_architectures, named_architectures
from guardfix.builds.targets import lost_gpus
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import BOM, readable
from guardfix.files.tree import Tree
from guardfix.model import Finding, Release, Safety
from guardfix.model.wording import spans
from guardfix.rules import registry

_MESSAGES = {
    registry.OLD_STANDARD: "{symbol} is too old for Thrust, CUB and libcu++ on CUDA {releases}: {why}",
    registry.CCCL_FOLDER: "the host compiler needs {symbol} on CUDA {releases}: {why}",
    registry.THRUST_IN_CPP: "nvcc cannot compile Thrust as plain C++ on CUDA {releases}: {why}",
    registry.REMOVED_LIBRARY: "the library {symbol} is gone from CUDA {releases}",
    registry.REFUSED_RELEASE: "the build's own test of the version stops it on CUDA {releases}",
    registry.DEPRECATED_VECTOR: "warnings are errors, and CUDA {releases} deprecates {symbol}: {why}",
    registry.KERNEL_LINKAGE: "the link needs {symbol}=false on CUDA {releases}: {why}",
}


class BuildFault(NamedTuple):
    """A finding in a build file, with what each release and command should get."""

    finding: Finding
    objections: tuple[Objection, ...]
    advice: str  # What the failing releases should get, and which GPUs they lose.

    @property
    def safety(self) -> Safety:
        is_lossy = self.finding.rule in (registry.REJECTED_ARCHITECTURE, registry.REJECTED_OPTION)
        return Safety.DEGRADED if is_lossy else Safety.EXACT


def build_faults(tree: Tree, objections: Iterable[Objection]) -> list[BuildFault]:
    groups: dict[tuple[str, int, str, str], list[Objection]] = defaultdict(list)
    for each in objections:
        word, is_target = each.word, each.rule == registry.REJECTED_ARCHITECTURE
        key = (word.statement, each.rule, "") if is_target else (word.start, each.rule, each.symbol)
        groups[word.path, *key].append(each)
    return [BuildFault(_finding(tree, its), tuple(its), _advice(its)) for _, its in sorted(groups.items())]


def _advice(objections: Sequence[Objection]) -> str:
    by_release: dict[Release, list[Objection]] = defaultdict(list)
    for objection in objections:
        by_release[objection.release].append(objection)
    texts: dict[str, list[Release]] = defaultdict(list)
    for release in sorted(by_release):
        texts[_advice_for_one(by_release[release])].append(release)
    return "; ".join(f"on CUDA {spans(its, RELEASES)}, {text}" for text, its in texts.items())


def _advice_for_one(objections: Sequence[Objection]) -> str:
    first, symbols = objections[0], list(dict.fromkeys(each.symbol for each in objections))
    added = " ".join(next((each.instead for each in objections if each.instead), ()))
    if not first.words:
        return f"add {added}"
    text = f"use {added} for {', '.join(symbols)}" if added else f"leave out {', '.join(symbols)}"
    lost = lost_gpus(symbols, first.release) if first.rule == registry.REJECTED_ARCHITECTURE else []
    return f"{text}, which loses {', '.join(lost)} GPUs" if lost else text


def _finding(tree: Tree, objections: Sequence[Objection]) -> Finding:
    first = min(objections, key=lambda each: (each.word.start, each.release))
    word, symbol = first.word, first.symbol
    text = (tree.data(word.path) or b"").decode("latin-1")
    written, offset = text[word.start : word.end], word.start
    if first.rule == registry.REJECTED_ARCHITECTURE:  # It goes by the name that is written.
        names = (*named_architectures(written), *listed_architectures(written))
        if name := next((each for each in names if first.release not in each.accepted), None):
            offset, symbol = offset + name.offset, name.text
    elif first.words:
        offset = min(
            each.start for each in first.words if (each.path, each.statement) == (word.path, word.statement)
        )
        offset += max(written.find(symbol), 0) if offset == word.start else 0
    start = text.rfind("\n", 0, offset) + 1 or len(BOM) * text.startswith(BOM)
    releases = tuple(sorted({each.release for each in objections}))
    conditions = [each.command.condition for each in objections]
    # Whoever names the architectures to guardfix also names them to the build.
    is_overridden = first.rule == registry.REJECTED_ARCHITECTURE and bool(tree.settings.architectures)
    return Finding(
        word.path,
        text.count("\n", 0, offset) + 1,
        offset - start + 1,
        _named(symbol),
        first.rule,
        readable(_message(objections, releases)),
        readable(text[start : start + 2000].partition("\n")[0]).rstrip("\r"),
        releases,
        readable(min(filter(None, conditions), key=len)) if all(conditions) else None,
        note=is_overridden and all(each.command.is_default for each in objections),
        rejected=tuple((_named(name), tuple(sorted(its))) for name, its in _failing(objections).items())
        if first.rule == registry.REJECTED_ARCHITECTURE
        else (),
    )


def _named(symbol: str) -> str:
    return f"sm_{symbol}" if symbol.isdigit() else symbol


def _failing(objections: Sequence[Objection]) -> dict[str, set[Release]]:
    failing: dict[str, set[Release]] = defaultdict(set)
    for each in sorted(objections, key=lambda each: each.word.start):
        failing[each.symbol].add(each.release)
    return failing


def _message(objections: Sequence[Objection], releases: Sequence[Release]) -> str:
    first = objections[0]
    if first.rule == registry.REFUSED_RELEASE and first.symbol in ("sm_", "compute_"):
        span = spans(releases, RELEASES)
        return f"the build's version tests give {first.symbol} no number on CUDA {span}"
    if first.rule in _MESSAGES:
        return _MESSAGES[first.rule].format(
            symbol=first.symbol, releases=spans(releases, RELEASES), why=first.why
        )
    names: dict[str, list[str]] = defaultdict(list)
    for symbol, its in _failing(objections).items():
        names[spans(its, RELEASES)].append(symbol)
    noun = "architecture " * first.symbol[0].isdigit()
    return "nvcc rejects " + "; ".join(
        f"{noun}{', '.join(its)} on CUDA {span}" for span, its in names.items()
    )

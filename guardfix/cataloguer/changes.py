"""The index of the words that the scan looks for."""

import re
from collections import defaultdict
from collections.abc import Mapping

from guardfix.catalog.entries import Declaration, Entry, Kind, Signature
from guardfix.catalog.names import word_of
from guardfix.catalog.releases import RELEASES, architectures
from guardfix.cataloguer.public import is_internal
from guardfix.model import Release


def index_lines(entries: Mapping[str, Entry]) -> list[str]:
    troubles: dict[tuple[str, str], set[Release]] = defaultdict(set)
    for entry in entries.values():
        word = word_of(entry.name, entry.kind)
        # An internal name is found by its qualifiers, and its words are common ones.
        if entry.kind is not Kind.HEADER and word.isidentifier() and not is_internal(entry.name):
            troubles[_scope(entry), word] |= _can_fail_on(entry, entries)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (scope, word), releases in sorted(troubles.items()):
        if releases:
            groups["".join(str(int(release in releases)) for release in reversed(RELEASES)), scope].append(
                word
            )
    return [f"{digits}\t{scope}\t{' '.join(words)}" for (digits, scope), words in sorted(groups.items())]


def _scope(entry: Entry) -> str:
    if entry.kind in (Kind.FIELD, Kind.PTX):
        return str(entry.kind)
    return "qualified" if "::" in entry.name else "global"


def _can_fail_on(entry: Entry, entries: Mapping[str, Entry]) -> set[Release]:
    updates = {release for release, declaration in entry.present.items() if declaration.from_update}
    releases = entry.absent | updates
    # Where a whole struct is missing, its own name is the finding: `size` need not be scanned for.
    owner = entries.get(entry.name.rpartition("." if entry.kind is Kind.FIELD else "::")[0])
    if owner and owner.kind is not Kind.NAMESPACE:
        releases -= owner.absent
    forms = {
        release: (declaration, architectures(release)[0]) for release, declaration in entry.present.items()
    }
    distinct = set(forms.values())
    narrow = {form for form in distinct if not all(_accepts(form[0], *other) for other in distinct)}
    return set(releases) | {release for release, form in forms.items() if form in narrow}


def _accepts(declaration: Declaration, other: Declaration, other_floor: int) -> bool:
    """Whether every use that the other declaration allows, from its lowest architecture on, fits this one."""
    if declaration.least_arch > max(other.least_arch, other_floor) or declaration.nvcc_only > other.nvcc_only:
        return False
    return not declaration.signatures or all(
        any(_fits(signature, wanted, other_floor) for signature in declaration.signatures)
        for wanted in other.signatures
    )


def _fits(signature: Signature, wanted: Signature, floor: int) -> bool:
    return (
        _types(signature) == _types(wanted)
        and all(
            a.optional >= b.optional for a, b in zip(signature.parameters, wanted.parameters, strict=True)
        )
        and signature.least_arch <= max(wanted.least_arch, floor)
        and signature.cpp_only <= wanted.cpp_only
    )


def _types(signature: Signature) -> list[str]:
    """Without what no call can tell: a tag's keyword, and const on a value or a deduced type."""
    spelled = (signature.result, *(parameter.type for parameter in signature.parameters))
    if signature.template:
        return [re.sub(r"\b(struct|enum|union|const) ", "", text) for text in spelled]
    return [re.sub(r"\b(struct|enum|union) |^const (?=[\w ]+$)|const$", "", text) for text in spelled]

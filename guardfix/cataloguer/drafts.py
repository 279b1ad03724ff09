"""Each name's history, as far as headers show it, and the rule that fills the gaps in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from guardfix.catalog.entries import Declaration, Entry, Kind, Signature
from guardfix.catalog.libraries import LIBRARIES
from guardfix.catalog.releases import RELEASES
from guardfix.cataloguer import layout, public
from guardfix.cataloguer.snapshot import Found, Snapshot
from guardfix.model import Release

_TAG_ENDING = re.compile(r"(_st|_enum|_union|_v\d+)$")


@dataclass
class Draft:
    kind: Kind
    library: str
    header: str
    file: str = ""  # Where the newest release that has it declares it.
    declared: dict[Release, Declaration] = field(default_factory=dict)  # As read in a header.
    # Known from other sources, which give no declaration: the update it came in, if it did.
    attested: dict[Release, tuple[int, ...] | None] = field(default_factory=dict)
    absent: set[Release] = field(default_factory=set)
    device_passes_only: bool = False

    def has(self, release: Release) -> bool | None:
        if release in self.declared or release in self.attested:
            return True
        return False if release in self.absent else None


def struct_owners(snapshots: Iterable[Snapshot]) -> dict[str, str]:
    """For each name of a struct, union or enum, the one that users write. Later snapshots decide."""
    owners: dict[str, str] = {}
    chosen: set[str] = set()
    for snapshot in snapshots:
        best = _best_names(snapshot)
        owners |= {name: best[tag] for name, tag in snapshot.tags.items() if tag in best}
        chosen |= set(best.values())
    return owners | {name: name for name in chosen}


def _best_names(snapshot: Snapshot) -> dict[str, str]:
    aliases: dict[str, list[str]] = defaultdict(list)
    for name, tag in snapshot.tags.items():
        if "." not in name:
            aliases[tag].append(name)
    return {
        tag: min(names, key=lambda name: (bool(_TAG_ENDING.search(name)), name != tag, len(name), name))
        for tag, names in aliases.items()
    }


def from_headers(first: Mapping[Release, Snapshot], last: Mapping[Release, Snapshot]) -> dict[str, Draft]:
    """`first` holds each release as it came out, `last` as in its last update."""
    owners = set(struct_owners([*last.values(), *first.values()]).values())
    drafts: dict[str, Draft] = {}
    for release in sorted(first):
        original = dict(_names(first[release], owners))
        updated = dict(_names(last[release], owners)) if release in last else {}
        for name, found in (updated | original).items():
            declaration = found.declaration
            if name not in original and first[release].has_component(found.files[0]):
                version = _library_version(layout.library_of(found.files[0]), last[release]) or tuple(release)
                declaration = declaration._replace(from_update=version)
            _note(drafts, name, found).declared[release] = declaration
    for release, snapshot in first.items():
        doubtful = set(snapshot.unlisted)
        for name, draft in drafts.items():
            is_lacking = release not in draft.declared and name not in doubtful
            if is_lacking and snapshot.has_component(draft.file) and not _is_unseen(name, draft, snapshot):
                draft.absent.add(release)
    return drafts


def _is_unseen(name: str, draft: Draft, snapshot: Snapshot) -> bool:
    """An internal header may be there though no public one includes it, and projects open such namespaces."""
    return public.is_internal(name) and (
        draft.kind is Kind.NAMESPACE or (draft.file not in snapshot.includes and draft.file in snapshot.files)
    )


def _note(drafts: dict[str, Draft], name: str, found: Found) -> Draft:
    draft = drafts.setdefault(name, Draft(found.kind or Kind.TYPE, "", ""))
    # A name that became a macro or a using-declaration is still what it was.
    if found.kind not in (None, Kind.MACRO):
        draft.kind = found.kind or draft.kind
    draft.file, draft.header = found.files[0], found.header
    draft.library = layout.library_of(draft.file)
    return draft


def _names(snapshot: Snapshot, owners: set[str]) -> Iterator[tuple[str, Found]]:
    """With each field under the names that users write for its struct, and with the headers themselves."""
    best = _best_names(snapshot)
    aliases: dict[str, list[str]] = defaultdict(list)
    for owner in sorted(owners & set(snapshot.tags)):
        aliases[snapshot.tags[owner]].append(owner)
    for name, found in snapshot.names.items():
        if found.kind is Kind.FIELD:
            tag, _, path = name.partition(".")
            yield from ((f"{owner}.{path}", found) for owner in aliases[tag])
        elif found.kind is Kind.ENUMERATOR and found.declaration.type in best:
            yield (
                name,
                found._replace(declaration=found.declaration._replace(type=best[found.declaration.type])),
            )
        else:
            yield name, found
    for file in snapshot.files:
        if public.is_includable(file):
            yield file, Found(Kind.HEADER, (file,), file, Declaration())


def _library_version(library: str, snapshot: Snapshot) -> tuple[int, ...] | None:
    parts = next((macros for macros in LIBRARIES[library].version_macros if len(macros) == 3), None)
    return parts and tuple(snapshot.values[macro] for macro in parts)


def finish(name: str, draft: Draft) -> Entry:
    """Fill the gaps. A name is absent only between two releases that lack it, or beyond the last."""
    present, absent = {}, set()
    for index, release in enumerate(RELEASES):
        before = next((has for r in RELEASES[index::-1] if (has := draft.has(r)) is not None), None)
        after = next((has for r in RELEASES[index:] if (has := draft.has(r)) is not None), None)
        if before and after:
            present[release] = draft.declared.get(release) or _undeclared(draft, release)
        elif {before, after} - {None} == {False}:
            absent.add(release)
    return Entry(
        name, draft.kind, draft.library, draft.header, present, frozenset(absent), draft.device_passes_only
    )


def _undeclared(draft: Draft, release: Release) -> Declaration:
    """Where no header was read, the name accepts whatever either of its neighbours does."""
    earlier = [declaration for r, declaration in sorted(draft.declared.items()) if r < release]
    later = [declaration for r, declaration in sorted(draft.declared.items()) if r > release]
    nearest = [*earlier[-1:], *later[:1]] or [Declaration(is_macro=draft.kind is Kind.MACRO)]
    signatures: dict[tuple[str, ...], Signature] = {}
    for signature in (signature for declaration in nearest for signature in declaration.signatures):
        types = tuple(parameter.type for parameter in signature.parameters)
        signatures[types] = min(signatures.get(types, signature), signature, key=lambda s: s.least_arch)
    return nearest[0]._replace(
        signatures=tuple(signatures.values()),
        least_arch=min(declaration.least_arch for declaration in nearest),
        is_macro=all(declaration.is_macro for declaration in nearest),
        from_update=draft.attested.get(release),
    )

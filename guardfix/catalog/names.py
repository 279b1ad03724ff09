"""Look up what the catalog knows of a name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from guardfix.catalog.entries import Declaration, Entry, Kind, Parameter, Signature
from guardfix.catalog.releases import DATA, RELEASES
from guardfix.catalog.storage import Table, read_spans
from guardfix.model import Release

_NAMES = Table("names.tsv")
_STRUCTS = Table("structs.tsv")


def word_of(name: str, kind: Kind) -> str:
    """The identifier by which a name shows in source: its last component, or a PTX opcode's first word."""
    if kind is Kind.HEADER:
        return name
    if kind is Kind.PTX:
        return name.removeprefix("ptx:").partition(".")[0]
    return name.rpartition("::")[2].rpartition(".")[2]


def changing_names(releases: Iterable[Release]) -> frozenset[bytes]:
    """The words of the names that one of the releases lacks, or where a use written for another may fail.

    Headers and operators are not among them, since no identifier shows their use.
    """
    return frozenset[bytes]().union(*_changes(frozenset(releases)).values())


def scoped_words(releases: Iterable[Release]) -> Mapping[bytes, str]:
    """The changing words that are no changing global name, as "field", "qualified" or "ptx".

    A word of several scopes has them all, joined by spaces: test with `"field" in scope`.
    """
    changes = _changes(frozenset(releases))
    scopes: dict[bytes, str] = {}
    for scope in ("field", "ptx", "qualified"):
        words = changes[scope] - changes["global"]
        scopes |= dict.fromkeys(words, scope) | {w: f"{scopes[w]} {scope}" for w in words & scopes.keys()}
    return scopes


@cache
def _changes(releases: frozenset[Release]) -> Mapping[str, set[bytes]]:
    wanted = sum(1 << RELEASES.index(release) for release in releases)
    found: dict[str, set[bytes]] = defaultdict(set)
    for line in (DATA / "changes.tsv").read_bytes().splitlines():
        # One digit for each release, newest first: 1 where these words can fail.
        digits, scope, words = line.split(b"\t")
        if int(digits, 2) & wanted:
            found[scope.decode()].update(words.split())
    return found


@cache
def lookup(name: str) -> Entry | None:
    kind = Kind.PTX if name.startswith("ptx:") else Kind.FUNCTION
    candidates = (*entries_for(word_of(name, kind)), *entries_for(name))
    return next((entry for entry in candidates if entry.name == name), None)


@cache
def entries_for(word: str) -> tuple[Entry, ...]:
    """All entries whose last component is that word."""
    return tuple(map(_entry, _NAMES.get(word)))


@cache
def struct_of(name: str) -> str | None:
    """The name under which the fields of a struct or union are catalogued, from any typedef or tag of it."""
    return next((str(row["owner"]) for row in _STRUCTS.get(name)), None)


@cache
def struct_names() -> frozenset[bytes]:
    """Every name that `struct_of` knows."""
    return frozenset(_STRUCTS.keys())


@cache
def fields_of(type_name: str) -> tuple[Entry, ...]:
    """The fields that any release has. Those of an unnamed inner struct are under "Outer.field"."""
    owner = struct_of(type_name) or ""
    found = (lookup(f"{owner}.{field}") for row in _STRUCTS.get(owner) for field in row["fields"])
    return tuple(entry for entry in found if entry)


def all_entries() -> Iterator[Entry]:
    return (_entry(row) for _, row in _NAMES.items())


def removed_in(release: Release) -> Iterator[Entry]:
    """Those that it lacks, and that the last release before it of which anything is known has."""
    for entry in map(_entry, _NAMES.holding(rf'{release.major}\.{release.minor}-[-. 0-9]*",{{')):
        earlier = [each for each in (*entry.present, *entry.absent) if each < release]
        if release in entry.absent and earlier and max(earlier) in entry.present:
            yield entry


def all_names() -> Iterator[str]:
    return (row[0] for _, row in _NAMES.items())


def _entry(row: list[Any]) -> Entry:
    name, kind, library, header, absent, declarations, *flags = row
    present: dict[Release, Declaration] = {}
    for spans, fields in declarations.items():
        present |= dict.fromkeys(read_spans(spans), read_declaration(fields))
    return Entry(name, Kind(kind), library, header, dict(sorted(present.items())), read_spans(absent), *flags)


def read_declaration(fields: Mapping[str, Any]) -> Declaration:
    """The stored form holds only the fields that differ from their defaults."""
    return Declaration(**fields)._replace(
        signatures=tuple(
            Signature(result, tuple(Parameter(*parameter) for parameter in parameters), **flags)
            for result, parameters, flags in fields.get("signatures", ())
        ),
        from_update=tuple(fields["from_update"]) if "from_update" in fields else None,
        members=tuple(map(tuple, fields["members"])) if "members" in fields else None,
    )

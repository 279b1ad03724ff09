"""Add the facts under facts/ to what the headers show."""

import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from guardfix.catalog.entries import Declaration, Kind, Parameter, Signature
from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.cataloguer import layout
from guardfix.cataloguer.drafts import Draft
from guardfix.model import Release

FACTS = Path(__file__).parent / "facts"


def add_all(drafts: dict[str, Draft]) -> None:
    add_older_names(drafts)
    add_updates(drafts)
    add_overlay(drafts)
    add_members(drafts)
    add_missing_headers(drafts)
    for name, since, *_ in read_table("ptx.tsv")[1:]:
        drafts[f"ptx:{name}"] = _overlay_only({"kind": Kind.PTX}, parse_release(since))


def read_table(name: str) -> list[list[str]]:
    lines = (FACTS / name).read_text("ascii").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def libraries_before_headers() -> set[str]:
    """Those of which something is known on the releases that cannot be downloaded."""
    return {layout.library_of(file) for file, *_ in read_table("older-names.tsv")[1:]}


def library_versions() -> dict[str, dict[Release, list[tuple[int, ...]]]]:
    """By the prefix of the library's macros."""
    tables = tomllib.loads((FACTS / "older-versions.toml").read_text("ascii"))
    return {
        prefix: {
            parse_release(release): [tuple(map(int, version.split("."))) for version in versions]
            for release, versions in table.items()
        }
        for prefix, table in tables.items()
    }


def add_older_names(drafts: dict[str, Draft]) -> None:
    columns, *rows = read_table("older-names.tsv")
    releases = [parse_release(text) for text in columns[2].split()]
    versions = library_versions()
    public_header = {draft.file: draft.header for draft in drafts.values() if draft.kind is not Kind.HEADER}
    for file, kind, marks, names in rows:
        library = layout.library_of(file)
        for name in names.split():
            draft = drafts.setdefault(name, Draft(Kind(kind), library, public_header.get(file, file), file))
            for release, mark in zip(releases, marks, strict=True):
                if draft.has(release) is None:
                    updates = versions.get(library.upper(), {}).get(release, [])[1:]
                    _apply_mark(draft, release, mark, updates[0] if updates else tuple(release))


def _apply_mark(draft: Draft, release: Release, mark: str, update: tuple[int, ...]) -> None:
    if mark in "Yyu":
        draft.attested[release] = update if mark == "u" else None
    elif mark in "Nn":
        draft.absent.add(release)
    elif mark == "<":
        draft.declared[release] = draft.declared[max(other for other in draft.declared if other < release)]
    elif mark == ">":
        draft.declared[release] = draft.declared[min(other for other in draft.declared if other > release)]


def add_missing_headers(drafts: Mapping[str, Draft]) -> None:
    """A name is missing before the header that brought it."""
    for draft in drafts.values():
        header, first = drafts.get(draft.header), min([*draft.declared, *draft.attested], default=None)
        if header and first and first <= min(header.declared, default=first):
            draft.absent |= {r for r in header.absent if r < first and draft.has(r) is None}


def add_updates(drafts: Mapping[str, Draft]) -> None:
    for text, version, names in read_table("updates.tsv")[1:]:
        release, update = parse_release(text), tuple(map(int, version.split(".")))
        for name in names.split():
            declared = drafts[name].declared
            declared[release] = declared[release]._replace(from_update=update)


def add_overlay(drafts: dict[str, Draft]) -> None:
    facts = tomllib.loads((FACTS / "overlay.toml").read_text("ascii"))["fact"]
    for name, fact in [(name, each) for each in facts for name in each["names"]]:
        since = parse_release(fact["since"])
        if "kind" in fact:
            drafts[name] = _overlay_only(fact, since)
        draft = drafts[name]
        draft.attested.setdefault(since, None)
        for other in drafts.values() if fact.get("whole_library") else [draft]:
            if other.library == draft.library:
                other.absent |= {r for r in RELEASES if r < since and other.has(r) is None}
        for release, declaration in list(draft.declared.items()):
            if "removed" in fact and release >= parse_release(fact["removed"]):
                del draft.declared[release]
                draft.device_passes_only = True  # Since the headers still declare it.
            elif "least_arch" in fact:
                draft.declared[release] = declaration._replace(least_arch=fact["least_arch"])
        if "removed" in fact:
            draft.absent |= {release for release in RELEASES if release >= parse_release(fact["removed"])}


def add_members(drafts: dict[str, Draft]) -> None:
    """Those that a class has had from its start, and then lost."""
    for fact in tomllib.loads((FACTS / "overlay.toml").read_text("ascii"))["lost"]:
        gone = {release for release in RELEASES if release >= parse_release(fact["removed"])}
        for name, member in product(fact["classes"], fact["members"]):
            owner = drafts[name]
            declared = {each: Declaration() for each in RELEASES if owner.has(each) and each not in gone}
            drafts[f"{name}::{member}"] = Draft(
                Kind(fact["kind"]), owner.library, owner.header, declared=declared, absent=gone | owner.absent
            )


def _overlay_only(row: Mapping[str, Any], since: Release) -> Draft:
    kind = Kind(row["kind"])
    signatures: tuple[Signature, ...] = ()
    if "result" in row:
        parameters = tuple(Parameter(*parameter) for parameter in row["parameters"])
        signatures = (Signature(row["result"], parameters, nvcc_only=True),)
    declared = {release: Declaration(signatures, nvcc_only=True) for release in RELEASES if release >= since}
    absent = set(RELEASES) - set(declared)
    return Draft(kind, "ptx" if kind is Kind.PTX else "compiler", "", declared=declared, absent=absent)

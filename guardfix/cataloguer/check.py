"""Hold the catalog against real nvcc: `python -m guardfix.cataloguer.check RELEASE...`."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

import click

from guardfix.catalog.entries import ALIAS, Entry, Kind
from guardfix.catalog.names import all_entries, lookup
from guardfix.catalog.releases import architectures, parse_release
from guardfix.cataloguer import layout
from guardfix.cataloguer.parsing import OPT_INS
from guardfix.model import Release
from guardfix.toolkits import store
from guardfix.toolkits.toolkit import Toolkit

Compile = Callable[..., CompletedProcess[str]]

_ERROR = re.compile(r"^probe-(\d+)(?:\(\d+\)|:\d+(?::\d+)?): error", re.MULTILINE)
_UNPROBED = (Kind.HEADER, Kind.PTX, Kind.BUILTIN)


def undeclared(entries: Sequence[Entry], headers: Iterable[str], compile: Compile, *flags: str) -> set[str]:
    """The names that a compiler does not know after those includes."""
    includes = "".join(f"#include <{header}>\n" for header in headers)
    probes = "".join(f'#line 1 "probe-{i}"\n{_probe(entry, f"p{i}")}\n' for i, entry in enumerate(entries))
    with TemporaryDirectory() as folder:
        path = Path(folder, "probes.cu")
        path.write_text(includes + probes)
        done = compile(path, "-w", "-Xcudafe", "--error_limit=1000000", *OPT_INS, *flags)
    failed = {entries[int(index)].name for index in _ERROR.findall(done.stderr)}
    if done.returncode and not failed:
        raise click.ClickException(f"the headers do not compile:\n{done.stderr[:2000]}")
    return failed


def _probe(entry: Entry, unique: str) -> str:
    scope = entry.name.rpartition("::")[0]
    if entry.kind is Kind.FIELD:
        owner, _, path = entry.name.partition(".")
        return f"typedef decltype(static_cast<{owner} *>(0)->{path}) {unique};"
    if entry.kind is Kind.NAMESPACE:
        return f"namespace {unique} = {entry.name};"
    if (parent := lookup(scope)) and parent.kind is Kind.TYPE:
        return f"struct {unique} : {scope} {{ using {entry.name}; }};"
    using = f"namespace {unique} {{ using ::{entry.name}; }}"
    return f"#ifndef {entry.name}\n{using}\n#endif" if entry.name.isidentifier() else using


def disagreements(release: Release, files: Iterable[str], compile: Compile) -> tuple[int, list[str]]:
    """How many names were compared, and those on which the catalog and the compiler differ."""
    files = list(files)
    headers = [
        header for header in (*layout.c_roots(files), *layout.template_roots(files)) if _needs_no_sdk(header)
    ]
    entries = [
        entry
        for entry in all_entries()
        if entry.kind not in _UNPROBED
        and not entry.device_passes_only
        and not _is_of_template(entry)
        and _needs_no_sdk(entry.header)
        and (release in entry.absent or (release in entry.present and entry.header in headers))
        and not (release in entry.present and entry.present[release].from_update)
    ]
    target = f"-arch=compute_{architectures(release)[-1] // 10}"
    standard = "-std=c++20" if release >= Release(12, 0) else "-std=c++17"
    missing = undeclared(entries, headers, compile, "-cuda", "-std=c++17", target, "-extended-lambda")
    missing &= undeclared(entries, headers, compile, "-ptx", standard, target, "-extended-lambda")
    return len(entries), [
        f"{entry.name} is {'missing' if entry.name in missing else 'declared'}"
        for entry in entries
        if (entry.name in missing) != (release in entry.absent)
    ]


def _is_of_template(entry: Entry) -> bool:
    """Its class cannot be named without arguments."""
    owner = lookup(entry.name.rpartition("::")[0])
    return owner is not None and any(each.type in ("template", ALIAS) for each in owner.present.values())


def _needs_no_sdk(header: str) -> bool:
    return header not in ("cudaGL.h", "cuda_gl_interop.h")


@click.command()
@click.argument("releases", nargs=-1, required=True)
def check(releases: tuple[str, ...]) -> None:
    """Ask nvcc for every name that the catalog holds to be in, or missing from, each release.

    Fails if nvcc has a name that the catalog holds to be missing, since that would be a false finding.
    """
    false_absences = 0
    for release in map(parse_release, releases):
        files = layout.list_files(store.headers(release))
        count, found = disagreements(release, files, Toolkit(release, store.Store()).compile)
        click.echo("\n  ".join((f"{release}: {len(found)} of {count} names differ", *found)))
        false_absences += sum(line.endswith("declared") for line in found)
    sys.exit(bool(false_absences))


if __name__ == "__main__":
    check()

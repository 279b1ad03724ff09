"""Run stand-ins beside the real thing on a GPU.

    python -m bench.gpu_pairs build FOLDER [--nvcc '/usr/local/cuda-{release}/bin/nvcc'] [PROGRAM...]
    python -m bench.gpu_pairs run FOLDER

`build` needs no GPU. It compiles each program as it is on the release that its first lines call `real`,
and as guardfix patches it on each of `patched`. Where the releases that lack a name have no compiler,
`forced` lists the name, and its polyfill takes the place of the real one. `real-flags` gives the real side
another target. `run` exits 1 if a line of
output differs, other than one that starts with `~`: that is the detail which a degraded stand-in loses.
"""

import argparse
import difflib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.fallbacks.family import Fallback
from guardfix.fallbacks.library import built_in_families
from guardfix.fallbacks.render import expand, own_variables, polyfills
from guardfix.model import Release, Safety

HERE = Path(__file__).parent
CLAIMS = {
    f"{Path(family.source).stem} {number} ({next(iter(fallback.names))})": fallback
    for family in built_in_families()
    for number, fallback in enumerate(family.fallbacks, 1)
    if fallback.safety <= Safety.DEGRADED
}


def heading(program: Path, key: str) -> list[str]:
    lines = program.read_text().splitlines()
    return [word for line in lines if line.startswith(f"// {key}:") for word in line.split()[2:]]


def architecture(release: Release) -> int:
    return 90 if release >= Release(11, 8) else 80


def reason(fallback: Fallback, name: str) -> str:
    return expand(fallback.reason, own_variables(fallback, name))


def patch(source: Path, real: Release, other: Release) -> list[str]:
    """Patches the file in place, with nothing switched off. Gives the fallbacks that it took."""
    from guardfix.engine import Engine
    from guardfix.model.edits import patched_files
    from guardfix.model.settings import Settings

    root, releases = (
        source.parent,
        tuple(each for each in RELEASES if min(real, other) <= each <= max(real, other)),
    )
    arch = 10 * architecture(min(real, other))
    plan = Engine(
        Settings(root, (root,), releases, architectures=(arch,), safety=Safety.DEGRADED, guards_only=True)
    ).plan()
    if left := [
        f"{each.line}: {each.symbol}: {why}" for each, why in plan.unfixed.items() if other in each.fails_on
    ]:
        sys.exit("\n".join([f"{source} is not fixed:", *left]))
    source.write_bytes(patched_files(plan, plan.fixes)[source.name])
    uses = [
        (each.symbol, fix.reason) for fix in plan.fixes for each in fix.findings if other in each.fails_on
    ]
    return [
        claim
        for claim, fallback in CLAIMS.items()
        if (fallback.since or other) <= other <= (fallback.until or other)
        and any(
            symbol == name.removeprefix("ptx:") and reason(fallback, name) in reasons
            for name in fallback.names
            for symbol, reasons in uses
        )
    ]


def force(source: Path, names: list[str]) -> list[str]:
    """Puts the polyfills of these names after the includes, under other names. Gives their fallbacks."""
    taken = {claim: each for claim, each in CLAIMS.items() if not each.names.keys().isdisjoint(names)}
    found = (
        polyfills(fallback, name) for fallback in taken.values() for name in names if name in fallback.names
    )
    lines = [
        *(f"#define {name} forced_{name}" for name in names),
        *dict.fromkeys(p.text for its in found for p in its),
    ]
    source.write_text(
        source.read_text().replace('#include "show.h"', "\n".join([*lines, '#include "show.h"']))
    )
    return list(taken)


def build(program: Path, folder: Path, nvcc: str) -> None:
    real, forced = parse_release(*heading(program, "real")), heading(program, "forced")
    for side in ("real", *heading(program, "patched"), *["forced"] * bool(forced)):
        place = folder / program.stem / side
        place.mkdir(parents=True, exist_ok=True)
        source = Path(shutil.copy(program, place))
        for header in HERE.glob("*.h"):
            shutil.copy(header, place)
        release = real if side.isalpha() else parse_release(side)
        claims = (
            []
            if side == "real"
            else force(source, forced)
            if side == "forced"
            else patch(source, real, release)
        )
        (place / "claims").write_text("".join(f"{claim}\n" for claim in claims))
        target = (side == "real" and heading(program, "real-flags")) or [f"-arch=sm_{architecture(release)}"]
        flags = ["-std=c++17", "-w", *target, *heading(program, "flags")]
        subprocess.run(
            [*shlex.split(nvcc.format(release=release)), source, *flags, "-o", place / "program"], check=True
        )


def output(place: Path) -> list[str]:
    done = subprocess.run(
        ["timeout", "60", place / "program"], capture_output=True, text=True, errors="replace"
    )
    (place / "output").write_text(done.stdout + done.stderr)
    return [*done.stdout.splitlines(), *done.stderr.splitlines(), f"exit {done.returncode}"]


def compare(folder: Path) -> Iterator[bool]:
    for real in sorted(folder.glob("*/real")):
        wanted = output(real)
        for side in sorted(set(real.parent.iterdir()) - {real}):
            changes = [line for line in difflib.ndiff(wanted, output(side)) if line[0] in "+-"]
            wrong = [line for line in changes if line[2:3] != "~"]
            verdict = "DIFFERS" if wrong else "the same" if wanted[-1] == "exit 0" else "FAILS on both sides"
            print(
                f"{real.parent.name} on {side.name}, {len(wanted) - 1} lines: {verdict}",
                *changes,
                sep="\n    ",
            )
            yield verdict == "the same"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--nvcc", default="/usr/local/cuda-{release}/bin/nvcc")
    given = parser.parse_intermixed_args()
    if given.step == "build":
        for program in [HERE / f"{name}.cu" for name in given.programs] or sorted(HERE.glob("*.cu")):
            build(program, given.folder.resolve(), given.nvcc)
        return
    verdicts = list(compare(given.folder))
    ran = {claim for path in given.folder.glob("*/*/claims") for claim in path.read_text().splitlines()}
    print(
        f"{len(ran)} of {len(CLAIMS)} fallbacks ran. Not run here:",
        *(c for c in CLAIMS if c not in ran),
        sep="\n    ",
    )
    sys.exit(0 if verdicts and all(verdicts) else 1)


if __name__ == "__main__":
    main()

"""Every template's example is patched by the real engine, and compiled on both sides of its boundary."""

import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import pytest

from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.engine import Engine
from guardfix.fallbacks.family import Fallback
from guardfix.fallbacks.library import built_in_families
from guardfix.fallbacks.render import expand, own_variables
from guardfix.model import Safety
from guardfix.model.edits import patched_files
from guardfix.model.settings import Settings

# Each costs a download, so an example is compiled on the nearest of these that is on the right side.
COMPILERS = tuple(map(parse_release, ("11.8", "12.0", "12.9", "13.0")))
SUFFIXES = {"c": ".c", "c++": ".cpp", "cuda": ".cu"}
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-deprecated-declarations"]
FAMILIES = {family.source.rpartition("/")[2].removesuffix(".toml"): family for family in built_in_families()}


class Example(NamedTuple):
    name: str
    fallback: Fallback
    includes: tuple[str, ...]
    code: str


def examples_of(family):
    for fallback in family.fallbacks:
        for name in fallback.names:
            lines = (
                f"{family.preamble}\n{expand(fallback.example, own_variables(fallback, name))}".splitlines()
            )
            includes = tuple(line for line in lines if line.startswith(("#include", "#define")))
            yield Example(name, fallback, includes, "\n".join(line for line in lines if line not in includes))


def write_unit(folder, examples):
    """One file with all the examples. Returns it, and the lines that belong to each."""
    lines = list(dict.fromkeys(include for example in examples for include in example.includes))
    owned = []
    for number, example in enumerate(examples):
        own = {lines.index(include) + 1 for include in example.includes}
        code = re.sub(r"\bexample\b", f"example_{number}", example.code).splitlines()
        owned.append(own | set(range(len(lines) + 2, len(lines) + 2 + len(code))))
        lines += ["", *code]
    folder.mkdir()
    path = folder / f"examples{SUFFIXES[examples[0].fallback.language]}"
    path.write_text("\n".join(lines) + "\n")
    return path, owned


def plan_for(path, releases, last_resorts=False, respells=False):
    architecture = 800 if re.search(r"__CUDA_ARCH__ >= 800|__reduce_", path.read_text()) else 750
    architecture = 900 if "__CUDA_ARCH__ >= 900" in path.read_text() else architecture
    settings = Settings(
        path.parent,
        (path.parent,),
        releases,
        architectures=tuple({750, architecture}),
        guards_only=not respells,
    )
    if last_resorts:  # So that nothing may be switched off.
        settings = replace(settings, safety=Safety.DEGRADED)
    return Engine(settings).plan(), architecture


def sides(example, findings):
    """A release that needs this very fallback, and one on which the example builds as it is."""
    fallback = example.fallback
    own = [finding for finding in findings if finding.symbol == example.name.removeprefix("ptx:")] or findings
    failing = {
        release for finding in own if fallback.rule in (None, finding.rule) for release in finding.fails_on
    }
    needing = {r for r in failing if (fallback.since or r) <= r <= (fallback.until or r)}
    building = set(RELEASES).difference(*(finding.fails_on for finding in findings))
    return min(
        ((bad, good) for bad in needing for good in building),
        key=lambda pair: (
            len({finding.symbol for finding in findings if pair[0] in finding.fails_on}),
            *(release not in COMPILERS for release in pair),
            abs(RELEASES.index(pair[0]) - RELEASES.index(pair[1])),
            pair,
        ),
        default=None,
    )


def is_rival(earlier, example):
    is_alike = earlier.name == example.name and earlier.fallback.safety == example.fallback.safety
    return is_alike and not earlier.fallback.replacement and bool(example.fallback.replacement)


def batches(examples, folder):
    by_language = defaultdict(list)
    for example in examples:
        by_language[example.fallback.language].append(example)
    found = defaultdict(list)
    for language, alike in by_language.items():
        path, owned = write_unit(folder / f"survey-{language}", alike)
        plan, _ = plan_for(path, RELEASES)
        for example, lines in zip(alike, owned, strict=True):
            findings = [finding for finding in plan.findings if finding.line in lines]
            pair = sides(example, findings)
            # A definition would serve the name's other example too.
            is_apart = any(is_rival(each, example) for each in found[language, False, pair])
            found[language, is_apart, pair].append(example)
    return found


def errors_of(toolkit, path, architecture, phase):
    for header in re.findall(r"#include <(.*)>", path.read_text()):
        toolkit.supply(header)
    system = [f"-isystem{folder}" for folder in toolkit.include_dirs()]  # Some have warnings of their own.
    if path.suffix == ".cu":
        flags = [phase, "-std=c++17", f"-arch=sm_{architecture // 10}", "-DCCCL_IGNORE_DEPRECATED_API"]
        flags += ["-Werror", "all-warnings", WARNINGS[-1], "-Xcompiler", ",".join([*WARNINGS, *system])]
        done = toolkit.compile(path, *flags)
        return done.stderr if done.returncode else ""
    command = ["g++", "-fsyntax-only", *WARNINGS, *system]
    languages = ("c", "c++") if path.suffix == ".c" else ("c++",)
    runs = (
        subprocess.run([*command, f"-x{lang}", path], capture_output=True, text=True) for lang in languages
    )
    return "".join(done.stderr for done in runs if done.returncode)


def patch(examples, bad, good, folder, respells=False):
    path, owned = write_unit(folder, examples)
    releases = tuple(r for r in RELEASES if min(bad, good) <= r <= max(bad, good))
    last_resorts = any(each.fallback.is_last_resort for each in examples)
    plan, architecture = plan_for(path, releases, last_resorts, respells)
    for name, content in patched_files(plan, plan.fixes).items():
        (folder / name).write_bytes(content)
    return path, owned, plan, architecture


def faults(examples, bad, good, folder, toolkit):
    path, owned, plan, architecture = patch(examples, bad, good, folder)
    yield from (f"{path}: {finding.symbol} is not fixed: {why}" for finding, why in plan.unfixed.items())
    for example, lines in zip(examples, owned, strict=True):
        reasons = " ".join(fix.reason for fix in plan.fixes if lines & {f.line for f in fix.findings})
        if expand(example.fallback.reason, own_variables(example.fallback, example.name)) not in reasons:
            yield f"{path}: {example.name} does not get its fallback, but: {reasons}"
    for release in {bad, good}.intersection(COMPILERS):
        phase = "-c" if release == bad else "-ptx"  # Where nothing changed, one pass is enough.
        if errors := errors_of(toolkit(str(release)), path, architecture, phase):
            yield f"{path} does not compile on {release}:\n{errors}"
    if respelt := [each for each in examples if each.fallback.respelling]:
        yield from respelling_faults(respelt, bad, good, folder / "respelt", toolkit)


def respelling_faults(examples, bad, good, folder, toolkit):
    """What is new in a respelling is that the release which worked gets it too."""
    path, _, plan, architecture = patch(examples, bad, good, folder, respells=True)
    yield from (f"{path}: {finding.symbol} is not fixed: {why}" for finding, why in plan.unfixed.items())
    is_respelt = good in COMPILERS and not all(fix.guarded for fix in plan.fixes)
    if is_respelt and (errors := errors_of(toolkit(str(good)), path, architecture, "-ptx")):
        yield f"{path} does not compile on {good}:\n{errors}"


@pytest.mark.parametrize("family", FAMILIES)
def test_examples_are_fixed_and_compile(family, tmp_path, toolkit):
    found = []
    for number, ((*_, pair), examples) in enumerate(batches(examples_of(FAMILIES[family]), tmp_path).items()):
        if pair:
            found += faults(examples, *pair, tmp_path / f"{number}-from-{pair[1]}-to-{pair[0]}", toolkit)
        else:
            found += [
                f"the example of {example.name} has no boundary for its fallback" for example in examples
            ]
    if found:
        pytest.fail("\n".join(found), pytrace=False)

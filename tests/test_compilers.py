"""Real nvcc on each side of each fixture's boundaries, before and after its patch."""

import json
import tomllib

import pytest

from tests.fixtures import NAMES, copy, guardfix
from tests.support import COMPILERS, errors, tokens, tokens_without_cuda

FLAGS = {"hidden-branches": ["-DWITH_GRAPHS"], "look-alikes": ["-Xcompiler", "-Wno-comment"]}


def sides(tree):
    """One compiler for each set of findings that fail together, and whether any does."""
    report = json.loads(guardfix("check", tree, "--format", "json").stdout)
    failing = {
        tuple(release in finding["fails_on"] for finding in report["findings"]): release
        for release in COMPILERS
        if release in report["releases"]
    }
    return {release: any(fails) for fails, release in failing.items()}


@pytest.mark.parametrize("name", NAMES)
def test_findings_are_true_fixes_build_and_working_builds_stay(name, tmp_path, toolkit):
    before, after = copy(name, tmp_path / "before"), copy(name, tmp_path / "after")
    guarded = copy(name, tmp_path / "guarded")
    assert guardfix("apply", after).exit_code == 0
    assert guardfix("apply", guarded, "--guards-only").exit_code == 0
    config = tomllib.loads((before / "guardfix.toml").read_text())
    flags = [f"-arch={config.get('arch', ['sm_80'])[0]}", *FLAGS.get(name, [])]
    for release, was_broken in sides(before).items():
        nvcc = toolkit(release)
        assert errors(nvcc, after, *flags) == "", release
        if was_broken:
            assert errors(nvcc, before, *flags), release
        else:
            assert tokens(nvcc, guarded, *flags) == tokens(nvcc, before, *flags), release


def test_the_hip_build_keeps_its_tokens(tmp_path, toolkit):
    before, after = (copy("host-register-flag", tmp_path / name) for name in ("before", "after"))
    assert guardfix("apply", after).exit_code == 0
    flags = ("-DUSE_HIP", "-D__HIPCC__", "-D__HIP_PLATFORM_AMD__")
    was, now = (tokens_without_cuda(toolkit("12.0"), tree, *flags) for tree in (before, after))
    assert "hipHostRegisterPortable | hipHostRegisterReadOnly" in was
    assert now == was

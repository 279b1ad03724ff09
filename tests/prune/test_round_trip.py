"""Guarding a tree, and pruning it for the release that it was written for, gives back its bytes."""

import json
from random import Random

import pytest

from tests.fixtures import NAMES, copy, expected_patch, guardfix
from tests.programs import program, saved
from tests.support import contents, write


def prune(root, release):
    guardfix("apply", root, "--prune", "--guards-only", "--min-cuda", release, "--max-cuda", release)
    return contents(root)


def assert_round_trip(make, tmp_path, release, *options):
    """Handwritten guards go too, so a tree that has some is compared with its own pruning."""
    plain, guarded = make(tmp_path / "plain"), make(tmp_path / "guarded")
    was = contents(plain)
    expected = prune(plain, release) if any(b"_VERSION" in data for data in was.values()) else was
    guardfix("apply", guarded, "--guards-only", *options)
    assert contents(guarded) != was
    assert prune(guarded, release) == expected


@pytest.mark.parametrize("name", [name for name in NAMES if expected_patch(name)])
def test_a_fixture(tmp_path, name):
    report = json.loads(guardfix("check", copy(name, tmp_path / "checked"), "--format", "json").stdout)
    failing = {release for finding in report["findings"] for release in finding["fails_on"]}
    release = [each for each in report["releases"] if each not in failing][-1]
    assert_round_trip(lambda folder: copy(name, folder), tmp_path, release)


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_program(tmp_path, seed):
    random = Random(seed)
    files = {random.choice(["a.c", "a.cpp"]): saved(random, program(random))}
    assert_round_trip(
        lambda folder: write(folder, files), tmp_path, "13.0", "--min-cuda", "11.8", "--max-cuda", "13.0"
    )

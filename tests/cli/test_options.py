import shutil
import subprocess
from pathlib import Path

import click
import pytest

from guardfix.catalog.releases import RELEASES
from guardfix.cli.options import analysis_options, settings_for
from guardfix.model import Release, Safety
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import Define


def parse(*arguments, then=lambda settings: settings):
    results = []
    command = click.command()(analysis_options(lambda settings: results.append(then(settings))))
    command.main(list(map(str, arguments)), standalone_mode=False)
    return results[0]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    root = tmp_path / "repo"
    (root / "src/deep").mkdir(parents=True)
    (root / "src/a.cu").write_text("")
    subprocess.run(["git", "init", "-q", root], check=True)
    monkeypatch.chdir(root)
    return root


def test_defaults(repo):
    settings = parse("--min-cuda", "11.2")
    assert (settings.root, settings.paths, settings.safety) == (repo, (repo,), Safety.UNSUPPORTED)
    assert (settings.releases[0], settings.releases[-1]) == (Release(11, 2), RELEASES[-1])


def test_guards_only_comes_from_the_option_or_the_key(repo):
    assert not parse("--min-cuda", "12.0").guards_only
    assert parse("--min-cuda", "12.0", "--guards-only").guards_only
    (repo / "guardfix.toml").write_text("guards-only = true")
    assert parse("--min-cuda", "12.0").guards_only
    (repo / "guardfix.toml").write_text('guards-only = "no"')
    with pytest.raises(GuardfixError, match="guards-only: expected true or false"):
        parse("--min-cuda", "12.0")


def test_compiler_style_options(repo):
    settings = parse("--min-cuda=12.0", "-Isrc", "-DA", "-D", "B=x=1", "-DC=", "-UD", "--safety", "exact")
    assert settings.include_dirs == (repo / "src",)
    assert settings.defines == (Define("A"), Define("B", "x=1"), Define("C", ""), Define("D", None))
    assert settings.safety is Safety.EXACT


def test_architectures_in_every_common_spelling(repo):
    arguments = ["--arch", "sm_80,compute_90a", "--arch", "75-real;8.6+PTX 120f 80"]
    assert parse("--min-cuda", "12.0", *arguments).architectures == (750, 800, 860, 900, 1200)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no oldest release"),
        (["--min-cuda", "11.9"], "--min-cuda: unknown CUDA release"),
        (["--min-cuda", "12.2", "--max-cuda", "12.0"], "reversed"),
        (["--min-cuda", "12.0", "gone"], "gone: no such file"),
        (["--arch", "native"], "--arch: 'native' is not an architecture"),
        (["--safety", "fatl"], "did you mean 'fatal'"),
        (["-D", "1X"], "not a macro name"),
        (["--min-driver", "new"], "not a driver version"),
        (["--min-cuda", "12.0", "-p", "src"], "no compile_commands.json in src"),
        (["--min-cuda", "12.0", "src", ".."], "one project at a time"),
    ],
)
def test_wrong_calls(repo, arguments, message):
    with pytest.raises(GuardfixError, match=message):
        parse(*arguments)


def test_the_command_line_overrides_values_and_adds_to_lists(repo):
    (repo / "guardfix.toml").write_text(
        'min-cuda = "11.2"\narch = [70]\nexclude = ["a"]\nsafety = "fatal"\n[defines]\nA = 1\nB = 2\n'
    )
    settings = parse("--min-cuda", "12.0", "--arch", "80", "--exclude", "./b", "-UA", "--safety", "exact")
    assert (settings.releases[0], settings.architectures) == (Release(12, 0), (800,))
    assert (settings.excludes, settings.safety) == (("a", "/b"), Safety.EXACT)
    assert settings.defines == (Define("A", None), Define("B", "2"))


def test_the_root_and_its_configuration_are_found_from_below(repo, monkeypatch):
    (repo / "guardfix.toml").write_text("min-cuda = 12.4")
    (repo / "src/pyproject.toml").write_text("[broken")
    monkeypatch.chdir(repo / "src/deep")
    settings = parse("../a.cu")
    assert (settings.root, settings.paths) == (repo, (repo / "src/a.cu",))
    assert settings.releases[0] == Release(12, 4)


def test_a_folder_that_the_repository_ignores_is_its_own_root(repo):
    (repo / "guardfix.toml").write_text('safety = "fatal"')
    (repo / ".gitignore").write_text("src/\n")
    settings = parse("src/deep", "--min-cuda", "12.0")
    assert (settings.root, settings.safety) == (repo / "src/deep", Safety.UNSUPPORTED)


def test_an_ignored_folder_with_tracked_files_is_part_of_the_repository(repo):
    (repo / ".gitignore").write_text("src/\n")
    subprocess.run(["git", "add", "-f", "src/a.cu"], check=True)
    assert parse("src/a.cu", "--min-cuda", "12.0").root == repo


def test_outside_a_repository_the_root_is_the_path_or_the_configured_folder(repo):
    shutil.rmtree(repo / ".git")
    assert parse("src/a.cu", "--min-cuda", "12.0").root == repo / "src"
    (repo / "guardfix.toml").write_text("min-cuda = 12.0")
    assert parse("src/a.cu").root == repo


def test_a_link_to_a_file_does_not_move_the_root(repo, tmp_path):
    (tmp_path / "outside.cu").write_text("")
    (repo / "link.cu").symlink_to(tmp_path / "outside.cu")
    assert parse("link.cu", "--min-cuda", "12.0").root == repo


@pytest.mark.parametrize("committed", [True, False])
def test_settings_for_another_checkout(repo, tmp_path, committed):
    other = Path(shutil.copytree(repo, tmp_path / "other"))
    (repo / "generated").mkdir()
    config = 'include-dirs = ["src/deep", "generated"]\ncompat-header = "src/compat.h"\nmin-cuda = '
    (repo / "guardfix.toml").write_text(config + "11.2")
    if committed:
        (other / "guardfix.toml").write_text(config + "11.8")
    (other / ".guardfix-baseline").write_text("f00d\ta.cu\ttoo-new\tx\n")
    settings = parse("src", "-Isrc", "-DA", then=lambda _: settings_for(other))
    assert (settings.root, settings.paths, settings.defines) == (other, (other / "src",), (Define("A"),))
    assert settings.include_dirs == (other / "src", other / "src/deep", repo / "generated")
    assert (settings.compat_header, settings.ignored) == ("src/compat.h", {"f00d"})
    assert settings.releases[0] == Release(11, 8 if committed else 2)


def test_a_major_release_alone_takes_in_all_of_it(repo):
    twelve = tuple(release for release in RELEASES if release.major == 12)
    assert parse("--min-cuda", "12", "--max-cuda", "12").releases == twelve
    (repo / "guardfix.toml").write_text("min-cuda = 12\nmax-cuda = 12\ndefines.A = {since = 12, until = 12}")
    settings = parse()
    assert settings.releases == twelve
    assert (settings.defines[0].since, settings.defines[0].until) == (twelve[0], twelve[-1])


@pytest.mark.parametrize("pattern", ["ROOT/src/deep/", "./src/deep/", ".\\src\\deep\\"])
def test_a_path_is_a_pattern_however_it_is_written(repo, pattern):
    settings = parse("--min-cuda", "12.0", "--exclude", pattern.replace("ROOT", str(repo)))
    assert settings.excludes == ("/src/deep/",)


@pytest.mark.parametrize("pattern", ["!", "[z-a]"])
def test_a_broken_pattern_is_named(repo, pattern):
    with pytest.raises(GuardfixError, match="is not a pattern"):
        parse("--min-cuda", "12.0", "--exclude", pattern)

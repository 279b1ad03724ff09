import re
from pathlib import Path

import pytest

from guardfix.model import Release, Safety
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import Define
from guardfix.options.config import KEYS, Config, config_in, load_config

MANUAL = Path(__file__).parents[1] / "docs/configuration.md"


def load(folder, text, name="guardfix.toml", root=None):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(config_in(folder), root or folder)


def test_the_example_in_the_manual_uses_every_key(tmp_path):
    (tmp_path / "tools/guardfix").mkdir(parents=True)
    example = re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.S)[1]
    assert load(tmp_path, example) == Config(
        min_cuda=Release(11, 2),
        max_cuda=Release(13, 0),
        exclude=("third_party/", "*.gen.cu"),
        include_dirs=(tmp_path / "include",),
        arch=(700, 800, 900),
        build_dir=tmp_path / "build",
        safety=Safety.DEGRADED,
        guards_only=True,
        min_driver="470",
        defines=(
            Define("USE_CUDA"),
            Define("USE_NCCL", None),
            Define("BLOCK_SIZE", "256"),
            Define("HAVE_FP8", "1", since=Release(11, 8)),
            Define("TEXTURE_API", "legacy", until=Release(11, 8)),
        ),
        errors={
            "result_t": "return RESULT_UNSUPPORTED;",
            "void": 'throw std::runtime_error("not supported");',
        },
        templates=(tmp_path / "tools/guardfix",),
        compat_header=tmp_path / "src/cuda_compat.h",
        baseline=tmp_path / "ci/guardfix-baseline",
    )
    assert [key for key in KEYS if f"| `{key}` |" not in MANUAL.read_text()] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("guardfix.toml", "min-cuda = 11.2"),
        ("guardfix.toml", b'\xef\xbb\xbfmin-cuda = "11.2"\r\n'),
        ("guardfix.toml", '[tool.guardfix]\nmin-cuda = "11.2"'),
        ("pyproject.toml", '[project]\nname = "x"\n[tool.guardfix]\nmin-cuda = "11.2"'),
        ("pyproject.toml", '[tool]\nguardfix.min-cuda = "11.2"'),
    ],
)
def test_forms_of_the_file(tmp_path, name, text):
    assert load(tmp_path, text, name) == Config(min_cuda=Release(11, 2))


def test_a_pyproject_that_only_depends_on_guardfix_is_no_configuration(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\ndependencies = ["guardfix"]\n')
    assert config_in(tmp_path) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_cuda = 11.2", "unknown key 'min_cuda'; did you mean 'min-cuda'?"),
        ("zzz = 1", "unknown key 'zzz'; choose from min-cuda, "),
        ("min-cuda = 11.10", "min-cuda: unknown CUDA release '11.10'"),
        ("min-cuda = true", "min-cuda: expected a string, found true or false"),
        ("exclude = [1]", "exclude: expected a string, found a number"),
        ("errors = 3", "errors: expected a table, found a number"),
        ("[defines]\nA = { sinse = 12.0 }", "defines: A: unknown key 'sinse'; did you mean 'since'?"),
        ("[defines]\nA = { since = 12.0, until = 11.8 }", "since 12.0 is later than until 11.8"),
        ('[defines]\nA = 1\nsafety = "exact"', "'safety' is a setting; move it above this table"),
        ('templates = "gone"', "templates: 'gone' is not a folder"),
        ('compat-header = "../x.h"', "compat-header: '../x.h' is outside the source tree"),
        ('baseline = ".git/config"', "is outside the source tree"),
        ('baseline = "link/x"', "is reached through a symbolic link"),
        ("min-cuda = ", "not valid TOML"),
        ("min-cuda = 11.2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_file_gets_one_line_that_names_it(tmp_path, text, message):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(GuardfixError, match=r"guardfix\.toml: .*" + re.escape(message)):
        load(tmp_path, text)


def test_a_pasted_statement_becomes_one_that_compiles(tmp_path):
    assert load(tmp_path, 'errors.int = "return\xa0-1"').errors == {"int": "return -1;"}


def test_patterns_in_a_subfolder_mean_what_they_would_in_its_gitignore(tmp_path):
    (tmp_path / "gpu").mkdir()
    config = load(tmp_path / "gpu", 'exclude = ["old/", "/a.cu", "!x/y.cu", "./z"]', root=tmp_path)
    assert config.exclude == ("/gpu/**/old/", "/gpu/a.cu", "!/gpu/x/y.cu", "/gpu/z")

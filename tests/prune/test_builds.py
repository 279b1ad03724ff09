"""Guards in build files go again, once the range settles them."""

import pytest

from tests.fixtures import guardfix
from tests.support import contents, write

FLAGS = "".join(f"-gencode=arch=compute_{n},code=sm_{n} " for n in (35, 50, 80)).split()
CMAKE = "cmake_minimum_required(VERSION 3.18)\n{}project(p CUDA)\n{}add_library(a a.cu)\n"
PYTHON = 'import subprocess\n\n\n{}\nsubprocess.call(["nvcc", *flags])\n'
# Each lists the flags that are put in for {}, with that separator.
FORMS = [
    ("Makefile", "NVCC = nvcc\n\nF = {}\na.o: a.cu\n\t$(NVCC) $(F) -c $<\n", " \\\n    "),
    ("Makefile", "F = {}\r\na.o: a.cu\r\n\tnvcc $(F) -c $<\r\n", " "),
    ("CMakeLists.txt", CMAKE.format('# Flags\nset(CMAKE_CUDA_FLAGS "{}")\n', ""), " "),
    ("CMakeLists.txt", CMAKE.format("", "IF(GPU)\n\tADD_COMPILE_OPTIONS(\n\t\t{})\nENDIF()\n"), "\n\t\t"),
    ("build.sh", "if true; then\n  nvcc {} -c a.cu\nfi\n", " \\\n    "),
    ("setup.py", PYTHON.format('flags = [\n    "{}",\n]'), '",\n    "'),
    ("setup.py", PYTHON.format('flags = [\n    "-O2",\n    "{}",\n]'), '",\n    "'),
    ("setup.py", PYTHON.format('flags = []\nflags.append("{}")'), '")\nflags.append("'),
]


def apply(root, least, most, *options):
    result = guardfix("apply", root, "--min-cuda", least, "--max-cuda", most, *options)
    assert result.exit_code == 0, result.output
    return contents(root)


@pytest.mark.parametrize(("name", "form", "gap"), FORMS)
def test_what_is_left_is_what_the_range_needs(tmp_path, name, form, gap):
    def tree(folder, flags):
        return write(tmp_path / folder, {"a.cu": "", name: form.format(gap.join(flags))})

    for release, flags in (("11.8", FLAGS), ("13.0", FLAGS[2:])):
        root = tree(release, FLAGS)
        apply(root, "11.8", "13.0")
        assert apply(root, release, release, "--prune") == contents(tree(f"expected{release}", flags))

    apply(root := tree("raised", FLAGS), "11.8", "13.0")
    raised = apply(root, "12.0", "13.0", "--prune")[name]
    assert b"_35" not in raised and b"_50" in raised
    assert apply(root, "12.0", "13.0", "--prune")[name] == raised
    assert apply(root, "12.0", "12.9", "--prune") == contents(tree("expected", FLAGS[1:]))


@pytest.mark.parametrize(
    "block",
    [
        "if(CUDA_VERSION VERSION_GREATER_EQUAL 13.0)\n  set(CMAKE_CXX_STANDARD 17)\nendif()\n",
        'if(CUDA_VERSION VERSION_LESS 11.0)\n  message(FATAL_ERROR "sm_80 needs 11.0")\nendif()\n',
        "if(CUDA_VERSION VERSION_LESS 11.0)\n  set(USE_GRAPHS OFF)\nendif()\n",
        "if(CUDA_VERSION VERSION_GREATER_EQUAL 99.0)\n  set(CMAKE_CUDA_ARCHITECTURES 90)\nendif()\n",
    ],
)
def test_what_other_builds_need_stays(tmp_path, block):
    root = write(tmp_path, {"a.cu": "", "CMakeLists.txt": CMAKE.format("", f"find_package(CUDA)\n{block}")})
    was = contents(root)
    assert apply(root, "13.0", "13.0", "--prune") == was


def test_a_test_that_means_something_else_is_withheld(tmp_path):
    block = "if(CUDA_VERSION VERSION_LESS 11.0)\n  set(CMAKE_CUDA_ARCHITECTURES 80)\nendif()\n"
    was = contents(write(tmp_path, {"a.cu": "", "CMakeLists.txt": CMAKE.format("", block)}))
    result = guardfix("apply", tmp_path, "--min-cuda", "13.0", "--prune")
    assert "would change the commands" in result.output and contents(tmp_path) == was


def test_only_the_parameter_that_a_guard_needed_goes(tmp_path):
    text = (
        f"import os\nimport subprocess\n\n\ndef flags():\n    return {FLAGS}\n\n\n"
        'def build(nvcc_path=None):\n    nvcc = os.path.join(nvcc_path, "nvcc")\n'
        '    subprocess.call([nvcc, *flags()])\n\n\nbuild(nvcc_path=os.environ["CUDA_BIN"])\n'
    )
    was = contents(write(tmp_path, {"a.cu": "", "setup.py": text}))
    assert b"def flags(nvcc_path=None)" in apply(tmp_path, "11.8", "13.0")["setup.py"]
    assert apply(tmp_path, "11.8", "11.8", "--prune") == was

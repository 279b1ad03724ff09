"""`--prune` on handwritten guards."""

import subprocess
from dataclasses import replace

import pytest

from guardfix.engine import Engine
from guardfix.model import Edit
from guardfix.model.settings import Settings
from guardfix.prune import sources
from guardfix.prune.cuts import Cutter
from tests.fixtures import guardfix
from tests.support import between, contents, write

RUNTIME = "#include <cuda_runtime.h>\n"
V = "CUDART_VERSION"
SHIM = f"#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#else\n{RUNTIME}#endif\n"
CPU = f"#ifdef USE_GPU\n{RUNTIME}#endif\n"
NVCC = "__CUDACC_VER_MAJOR__ > 11 || (__CUDACC_VER_MAJOR__ == 11 && __CUDACC_VER_MINOR__ >= 4)"


def pruned(root, files, *options):
    """The tree after a run, which leaves nothing for a second."""
    arguments = (
        "--prune",
        "--min-cuda",
        "12.0",
        *options,
        write(root, {p: t.encode() for p, t in files.items()}),
    )
    done = guardfix("apply", *arguments)
    assert "withheld" not in done.stderr
    assert guardfix("patch", *arguments).stdout == ""
    return {path: data.decode() for path, data in contents(root).items()}


def guard(condition):
    return f"#if {condition}\nint a;\n#else\nint b;\n#endif\n"


@pytest.mark.parametrize(
    ("head", "before", "after"),
    [
        (RUNTIME, f"defined(X) && {V} >= 11020", "defined(X)"),
        (RUNTIME, f"({V} < 11020) || X /* why */ || Y", "X /* why */ || Y"),
        (RUNTIME, f"X && (Y || {V} < 11000) && \\\n    Z", "X && Y && \\\n    Z"),
        (RUNTIME, f"{V} >= 11000 && (X || Y)", "X || Y"),
        (RUNTIME, f"Z && (X || Y || {V} < 11000)", "Z && (X || Y)"),
        (RUNTIME, f"!(defined(X) && {V} > 11000)", "!defined(X)"),
        (RUNTIME, f"!(X == 1 && {V} > 11000)", "!(X == 1)"),
        (RUNTIME, f"Z && ((X ? Y : 0) && {V} > 11000)", "Z && (X ? Y : 0)"),
        (RUNTIME, f"{V} >= 11000 and {V} < 12040", f"{V} < 12040"),
        (SHIM, f"!defined(USE_HIP) && {V} >= 11070", "!defined(USE_HIP)"),
        (SHIM, f"defined(USE_HIP) || {V} < 11070", "defined(USE_HIP)"),
        (CPU, f"defined({V}) && {V} >= 11020", f"defined({V})"),
    ],
)
def test_a_mixed_condition_keeps_its_other_tests(tmp_path, head, before, after):
    assert pruned(tmp_path, {"a.cpp": head + guard(before)}) == {"a.cpp": head + guard(after)}


@pytest.mark.parametrize(
    ("head", "condition", "left"),
    [
        (RUNTIME, f"{V} >= 12000", "a"),
        (RUNTIME, f"{V} == 11080", "b"),
        (RUNTIME, f"defined({V}) && {V} >= 9000", "a"),
        (RUNTIME, NVCC, "a"),
        ("#include <cublas_v2.h>\n", "CUBLAS_VERSION < 110601", "b"),
        (SHIM, f"!defined({V}) || {V} >= 11010", "a"),
        (SHIM.replace("ifdef", "if"), f"USE_HIP || {V} >= 11010", "a"),
        ("#include <cusparse.h>\n", "!defined(CUSPARSE_VERSION)", "b"),
        (f"{RUNTIME}#define AT_LEAST(a, b) ({V} >= a * 1000 + b * 10)\n", "AT_LEAST(11, 4)", "a"),
    ],
)
def test_a_settled_guard_leaves_its_live_branch(tmp_path, head, condition, left):
    assert pruned(tmp_path, {"a.cu": head + guard(condition)}) == {"a.cu": f"{head}int {left};\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            f"#if {V} >= 12040\nint a;\n#elif {V} >= 11020 // pools\nint b;\n#else\nint c;\n#endif\n",
            f"#if {V} >= 12040\nint a;\n#else\nint b;\n#endif\n",
        ),
        (
            f"#if {V} < 11000\nint a;\n#  elif X\nint b;\n#endif /* {V} < 11000 */\n",
            "#  if X\nint b;\n#endif /* X */\n",
        ),
        (
            f"#if X && {V} > 11000\nint a;\n#else // X && {V} > 11000\nint b;\n#endif // speed\n",
            "#if X\nint a;\n#else // X\nint b;\n#endif // speed\n",
        ),
        (
            f"#if {V} >= 12000\nint a;\n#elif {V} >= 11000\nint b;\n#else\n#error old\n#endif\n",
            f"#if {V} >= 12000\nint a;\n#else\n#error old\n#endif\n",
        ),
        (f"\n// For 10.\n#if {V} < 11000\nint a;\n#endif\n\nint b;\n", "\nint b;\n"),
        (f"\n// About b.\n#if {V} < 11000\nint a;\n#endif\nint b;\n", "\n// About b.\nint b;\n"),
        (f"#ifdef X\n#if {V} < 11000\nint a;\n#endif\n#endif\nint b;\n", "int b;\n"),
        (f"#if {V} >= 11000\r\nint a;\r\n#endif", "int a;"),
        (
            f"#if {V} < 11000\n#define OLD_WAY\n#endif\n#ifdef OLD_WAY\nint a;\n#else\nint b;\n#endif\n",
            "int b;\n",
        ),
    ],
)
def test_ladders_comments_and_blank_lines(tmp_path, before, after):
    assert pruned(tmp_path, {"a.cpp": RUNTIME + before}) == {"a.cpp": RUNTIME + after}


OLD = guard(f"{V} >= 11020")


@pytest.mark.parametrize(
    "files",
    [
        {"a.cpp": f"{RUNTIME}#if !defined({V}) || {V} < 11000\n#error too old\n#endif\n"},
        {"a.cpp": f'{RUNTIME}#if {V} >= 11000\nint a;\n#else\nstatic_assert(false, "old");\n#endif\n'},
        {"a.cpp": RUNTIME + guard(f"{V} >= 14000")},
        {"a.cpp": RUNTIME + guard(f"{V} == 14020")},
        {"a.cpp": OLD + RUNTIME},
        {"a.cpp": RUNTIME + guard(f"defined({V})")},
        {"a.cpp": "#include <torch/all.h>\n" + OLD},
        {"a.cpp": SHIM + OLD},
        {"a.cu": SHIM + guard(f"{V} >= 9000 && __CUDA_ARCH__ >= 700")},
        {"a.cpp": CPU + OLD},
        {
            "a.cpp": f"#ifdef USE_HIP\n#define {V} 0\n#else\n{RUNTIME}#endif\n"
            + guard(f"!defined({V}) || {V} > 11000")
        },
        {"a.h": OLD, "a.cu": '#include "a.h"\n', "b.cpp": '#include "a.h"\n'},
        {"a.cu": guard("__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_BUILD__ >= 100")},
        {"a.cpp": "#include <cusparse.h>\n" + guard("CUSPARSE_VERSION == 12402")},
        {"a.cpp": "#include <cusparse.h>\n" + guard("CUSPARSE_VERSION > 12600")},
        {"a.cu": "#include <cub/cub.cuh>\n" + guard("CUB_VERSION > 101000"), "lib/cub/cub.cuh": "\n"},
        {"a.cu": "// guardfix: ignore\n" + OLD},
        {"a.cu": "// Generated by a tool. DO NOT EDIT.\n" + OLD},
        {"third_party/a.cu": OLD, "external_libs/b.cu": OLD},
    ],
)
def test_what_stays(tmp_path, files):
    assert pruned(tmp_path, files, "--max-cuda", "12.9") == files


def test_a_switch_that_a_build_may_set_keeps_its_tests(tmp_path):
    tested = "#ifdef OLD_WAY\nint a;\n#endif\n"
    files = {"a.cu": f"#if {V} < 11000\n#define OLD_WAY\n#endif\n{tested}", "README": "Try -DOLD_WAY.\n"}
    assert pruned(tmp_path, files)["a.cu"] == tested


def test_a_header_keeps_its_test_for_users_without_cuda(tmp_path):
    files = {"a.h": guard(f"defined({V}) && {V} >= 11020"), "a.cu": '#include "a.h"\n'}
    assert pruned(tmp_path, files)["a.h"] == guard(f"defined({V})")


def test_a_lower_maximum_prunes_newer_code(tmp_path):
    assert pruned(tmp_path, {"a.cu": guard(f"{V} >= 13000")}, "--max-cuda", "12.9") == {"a.cu": "int b;\n"}


def test_a_vendored_folder_is_pruned_when_it_is_named(tmp_path):
    root, options = write(tmp_path, {"vendor/a.cu": OLD}), ("patch", "--prune", "--min-cuda", "12.0")
    assert "vendored folders (name the folder to prune it), in vendor/a.cu" in guardfix(*options, root).stderr
    assert "-int b;" in guardfix(*options, root / "vendor").stdout


def test_a_unit_is_never_deleted(tmp_path):
    assert pruned(tmp_path, {"a.cu": f"#if {V} < 11000\nint a;\n#endif\n"}) == {"a.cu": "\n"}


HEADERS = {
    "compat/old.h": f"// Old.\n#ifndef OLD_H\n#define OLD_H\n#if {V} < 11000\nint a;\n#endif\n#endif\n",
    "ten.h": "int ten;\n",
    "a.cu": f'#include "compat/old.h"\n#if {V} < 11000\n#include "ten.h"\n#endif\nint b;\n',
}


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1"]])
def test_dead_headers_are_deleted_by_the_diff_and_by_apply(tmp_path, tool):
    root = write(tmp_path / "diff", HEADERS)
    diff = guardfix("patch", "--prune", "--min-cuda", "12.0", root).stdout_bytes
    subprocess.run(tool, cwd=root, input=diff, check=True, capture_output=True)
    assert contents(root) == {"a.cu": b"int b;\n"}
    assert pruned(tmp_path / "applied", HEADERS) == {"a.cu": "int b;\n"}
    assert not (tmp_path / "applied/compat").exists()


def test_a_header_that_is_installed_stays(tmp_path):
    after = pruned(tmp_path, HEADERS | {"MANIFEST.in": "include compat/old.h ten.h\n"})
    assert after["a.cu"] == '#include "compat/old.h"\nint b;\n'
    assert (after["ten.h"], after["compat/old.h"]) == (
        "int ten;\n",
        "// Old.\n#ifndef OLD_H\n#define OLD_H\n#endif\n",
    )


def test_it_goes_together_with_fixes_and_prunes_their_text_too(tmp_path):
    use = f"#if {V} >= 11000\nvoid f(cudaLaunchConfig_t *c) {{ c->attrs[0].val.priority = 1; }}\n#endif\n"
    text = pruned(tmp_path, {"a.cpp": RUNTIME + use}, "--min-cuda", "11.4")["a.cpp"]
    assert "union cudaLaunchAttributeValue" in text and "accessPolicyWindow" in text
    assert "11000" not in text


def test_a_weak_guard_is_raised_and_not_removed(tmp_path):
    body = f"#if {V} >= 12000\n    cudaFuncGetName(name, 0);\n#else\n    (void)name;\n#endif\n"
    text = f"void f(const char **name) {{\n{body}}}\n"
    assert pruned(tmp_path, {"a.cu": text}) == {"a.cu": text.replace("12000", "12030")}


def test_a_wrong_guard_stays_until_it_is_repaired(tmp_path):
    files = {"a.cu": guard("__CUDACC_VER_MAJOR__ >= 11 && __CUDACC_VER_MINOR__ >= 4")}
    assert pruned(tmp_path, files) == files
    assert pruned(tmp_path, files, "--repair") == {"a.cu": "int a;\n"}


def test_the_self_check_withholds_a_cut_of_live_code(tmp_path, monkeypatch):
    def swapping(source, verdicts, includes):
        return Cutter(source, {branch: not verdict for branch, verdict in verdicts.items()}, includes)

    monkeypatch.setattr(sources, "Cutter", swapping)
    done = guardfix("patch", "--prune", "--min-cuda", "12.0", write(tmp_path, {"a.cu": OLD}))
    assert (done.exit_code, done.stdout) == (1, "")
    assert "its pruning was withheld" in done.stderr


def test_a_pruning_edited_in_a_review_is_checked(tmp_path):
    root = write(tmp_path, {"a.cu": OLD})
    engine = Engine(Settings(root, (root,), between("12.0", "13.0")), prune=True)
    (fix,) = engine.plan().fixes
    good, bad = (
        replace(fix, edits=(Edit("a.cu", 0, len(OLD), 0, text),))
        for text in (b"// A.\nint a;\n", b"int b;\n")
    )
    assert list(engine.faults([fix, good, bad])) == [bad]

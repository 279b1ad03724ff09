"""One style for each name, in the project's own manner."""

import pytest

from guardfix.engine import Engine
from guardfix.model.settings import Settings
from tests.support import Project

RUNTIME = "#include <cuda_runtime.h>\n\n"


def asking(*names):
    body = "(cudaStream_t s, unsigned long long *id) {\n    return cudaStreamGetId(s, id);\n}\n"
    return "\n".join(f"cudaError_t {name}{body}" for name in names)


def added(project):
    return "".join(
        edit.text.decode() for edit in sorted({e for fix in project.plan.fixes for e in fix.edits})
    )


def test_a_definition_that_pays_serves_the_file_with_one_use_too(tmp_path):
    project = Project(tmp_path, {"a.cpp": RUNTIME + asking("a"), "b.cpp": RUNTIME + asking(*"bcde")})
    project.assert_settled()
    assert "#else" not in added(project)
    assert added(project).count("inline cudaError_t cudaStreamGetId") == 1


def test_guards_stay_where_a_shared_definition_would_be_longer(tmp_path):
    project = Project(tmp_path, {"a.cpp": RUNTIME + asking("a"), "b.cpp": RUNTIME + asking("b")})
    project.assert_settled()
    assert added(project).count("#else") == 2
    assert "inline" not in added(project)


def test_a_long_macro_is_not_repeated(tmp_path):
    steps = "".join(f"    work({step}); \\\n" for step in range(8))
    macro = f"#define ID(s, id) do {{ \\\n{steps}    if (cudaStreamGetId(s, id)) return 1; \\\n}} while (0)\n"
    user = "void work(int);\nint f(cudaStream_t s, unsigned long long *id) { ID(s, id); return 0; }\n"
    project = Project(tmp_path, RUNTIME + macro + user)
    project.assert_settled()
    assert "work" not in added(project)


def test_a_wrapped_call_stays_wrapped(tmp_path):
    head = "#include <cuda.h>\n\nCUresult f(CUcontext *context, CUdevice device) {\n"
    project = Project(
        tmp_path, head + "    return cuCtxCreate(context, 0,\n        device);\n}\n", "12.0", "13.0"
    )
    assert ", 0,\n        device);" in added(project)


COMPAT = """\
#pragma once
#include <cuda_runtime.h>

#if CUDART_VERSION < 11020
#define cudaMallocAsync(pointer, size, stream) cudaMalloc(pointer, size)
#endif
"""
SHIMMED = '#include "shims.h"\n\n'


def test_the_projects_own_header_takes_the_definition(fixed):
    users = {"a.cpp": SHIMMED + asking("a"), "b.cu": SHIMMED + asking("b", "c"), "c.c": SHIMMED + "int c;\n"}
    project = fixed({"shims.h": COMPAT, **users})
    assert list(project.patched) == ["shims.h"]


def test_a_run_on_one_file_leaves_the_projects_header_alone(tmp_path):
    project = Project(tmp_path, {"shims.h": COMPAT, "a.cpp": SHIMMED + asking(*"abc")})
    plan = Engine(Settings(project.before, (project.before / "a.cpp",), project.releases)).plan()
    assert {path for fix in plan.fixes for path in fix.paths} == {"a.cpp"}


@pytest.mark.parametrize(
    ("header", "second"), [("shims.h", RUNTIME), ("third_party/shims.h", '#include "third_party/shims.h"\n')]
)
def test_a_header_that_one_user_lacks_or_that_is_vendored_stays(tmp_path, header, second):
    files = {
        header: COMPAT,
        "a.cpp": f'#include "{header}"\n' + asking(*"abc"),
        "b.cpp": second + asking(*"def"),
    }
    project = Project(tmp_path, files)
    project.assert_settled()
    assert sorted(project.patched) == ["a.cpp", "b.cpp", "cuda_compat.h"]


@pytest.mark.parametrize(
    ("setup", "habit", "guard"),
    [
        ("#define LIB_CUDA CUDART_VERSION", "LIB_CUDA >= 11000", "LIB_CUDA >= 12000"),
        (
            "#define LIB_CUDA (CUDART_VERSION / 1000 * 10 + CUDART_VERSION / 10 % 10)",
            "LIB_CUDA > 110",
            "LIB_CUDA >= 120",
        ),
        ("#define HAS(a, b) (CUDART_VERSION >= (a) * 1000 + (b) * 10)", "HAS(11, 0)", "HAS(12, 0)"),
        (
            "#define BELOW(a, b) (CUDART_VERSION < (a) * 1000 + (b) * 10)",
            "!BELOW(11, 0)",
            "CUDART_VERSION >= 12000",
        ),
        (
            "#ifndef LIB_CUDA\n#define LIB_CUDA CUDART_VERSION\n#endif",
            "LIB_CUDA > 1",
            "CUDART_VERSION >= 12000",
        ),
        ("", "(CUDART_VERSION >= 11000)", "(CUDART_VERSION >= 12000)"),
        (
            "",
            "defined(CUDART_VERSION) && CUDART_VERSION > 9000",
            "defined(CUDART_VERSION) && CUDART_VERSION >= 12000",
        ),
    ],
)
def test_a_guard_is_written_as_the_projects_are(tmp_path, setup, habit, guard):
    tests = "".join(f"#if {habit}\nint {name};\n#endif\n" for name in "xy")
    project = Project(
        tmp_path, {"version.h": f"{RUNTIME}{setup}\n", "a.cpp": f'#include "version.h"\n{tests}{asking("a")}'}
    )
    project.assert_settled()
    assert added(project).startswith(f"#if {guard}\n")


def test_the_projects_macro_is_not_tested_above_its_definition(tmp_path):
    later = "#define LIB_CUDA CUDART_VERSION\n#if LIB_CUDA >= 11000\nint x;\n#endif\n"
    assert added(Project(tmp_path, RUNTIME + asking("a") + later)).startswith("#if CUDART_VERSION")


FORMAT = "IndentWidth: 3\nColumnLimit: 60\nBreakBeforeBraces: Allman\nPointerAlignment: Left\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_clang_format_lays_out_what_is_added_and_nothing_else(tmp_path, newline):
    code = (RUNTIME + asking(*"abcd")).replace("\n", newline).encode()
    project = Project(
        tmp_path, {".clang-format": FORMAT + "IndentPPDirectives: AfterHash\n", "src/a.cpp": code}
    )
    project.assert_settled()
    lines = added(project).split(newline)
    assert {"{", "   return cudaErrorNotSupported;", "#   define GUARDFIX_HAS_cudaStreamGetId"} <= set(lines)
    assert "long long*" in added(project)
    assert max(map(len, lines)) <= 60
    assert project.text("src/a.cpp").replace(added(project), "").encode() == code


@pytest.mark.parametrize("configuration", ["DisableFormat: true\n", "{ not: [yaml\n", "IndentWidth: wide\n"])
def test_a_configuration_that_gives_no_layout_changes_nothing(tmp_path, configuration):
    code = RUNTIME + asking(*"abc")
    project = Project(tmp_path / "with", {".clang-format": configuration, "a.cpp": code})
    assert added(project) == added(Project(tmp_path / "without", code))


def test_a_definition_for_another_overload_is_no_fix(tmp_path):
    code = "#include <cuda_fp16.h>\n__device__ __half f(__half a) { return hexp2(a); }\n"
    project = Project(tmp_path, {"a.cu": code}, "12.1", "12.2")
    assert project.symbols == ["hexp2"]
    assert not project.plan.fixes


def test_shuffles_under_many_options_are_guarded_in_place(tmp_path):
    branches = "".join(
        f"#if defined(A{at}) && defined(B{at}) && !defined(C{at})\n    v += __shfl_down(v, 1);\n#endif\n"
        for at in range(3)
    )
    project = Project(
        tmp_path, {"a.cu": f"__device__ int f(int v) {{\n{branches}    return v;\n}}\n"}, "12.9", "13.0"
    )
    project.assert_settled()
    assert added(project).count("#else") == 3

"""Names and includes that need no guard, and those that only seem so."""

import json

import pytest

from guardfix.forge import body
from guardfix.report import json as json_report
from tests.support import Project

RUNTIME = "#include <cuda_runtime.h>\n"
WAIT = "int wait() { return cudaThreadSynchronize(); }\n"
MAPS_OLD = "#define cudaThreadSynchronize hipDeviceSynchronize\n"
MAPS_NEW = "#define cudaDeviceSynchronize hipDeviceSynchronize\n"
SWAP = "void trade(int *a, int *b) { thrust::swap_ranges(a, a + 4, b); }\n"
THRUST = "#include <thrust/device_vector.h>\n#include <thrust/transform.h>\n"


def shimmed(shim):
    return {"gpu.h": f"#ifdef USE_HIP\n{shim}#else\n{RUNTIME}#endif\n", "a.cpp": f'#include "gpu.h"\n{WAIT}'}


def settled(folder, files, low="12.9", high="13.0", **settings):
    project = Project(folder, files, low, high, **settings)
    project.assert_settled()
    return project


def is_guarded(project):
    return all(fix.guarded for fix in project.plan.fixes)


@pytest.mark.parametrize(
    "code",
    [
        "// cudaThreadExit waits\nint wait() { return ::cudaThreadSynchronize(); }",
        "#define WAIT() do { \\\n    cudaThreadSynchronize(); \\\n} while (0)\nvoid wait() { WAIT(); }",
        "#define CHECK(call) report(call, #call)\nvoid wait() { CHECK(cudaThreadSynchronize()); }",
        "void wait() { OUTSIDE_CHECK(cudaThreadSynchronize()); }",
        "void later(cudaError_t (*)());\nvoid wait() { later(cudaThreadSynchronize); }",
        "#ifdef USE_HIP\n#define gpuWait hipDeviceSynchronize\n#else\n"
        "#define gpuWait cudaThreadSynchronize\n#endif\nint x = gpuWait();",
        "#if CUDART_VERSION < 4000\n#define cudaDeviceSynchronize old_wait\n#endif\n" + WAIT,
    ],
)
def test_one_word_changes(tmp_path, code):
    project = settled(tmp_path, f"{RUNTIME}{code}\n")
    assert project.text() == f"{RUNTIME}{code}\n".replace("cudaThreadSync", "cudaDeviceSync")


@pytest.mark.parametrize(
    "files",
    [
        shimmed(MAPS_OLD),
        shimmed(MAPS_OLD + "#define cudaDeviceSynchronize() hipSuccess\n"),
        shimmed("#include <outside_shim.h>\n"),
        {"a.cpp": RUNTIME + WAIT, "forced/cpu.h": "inline int cudaThreadSynchronize() { return 0; }\n"},
        {"a.cpp": RUNTIME + WAIT, "build.sh": "hipify-perl a.cpp > a.hip\n"},
        {"a.cpp": RUNTIME + WAIT, "Makefile": "LDFLAGS = -Wl,--wrap=cudaThreadSynchronize\n"},
        RUNTIME + "#define ENTRY(f) {#f, f}\nEntry entry = ENTRY(cudaThreadExit);\n",
        RUNTIME + "#define IN(f) decltype(&f) f##_ptr\n#define SLOT(f) IN(f)\nSLOT(cudaThreadExit);\n",
        RUNTIME + "auto entry = OUTSIDE_ENTRY(cudaThreadExit);\n",
        RUNTIME + "#define cudaDeviceSynchronize() (trace(), cudaThreadSynchronize())\n"
        "int x = cudaDeviceSynchronize();\n",
    ],
)
def test_guard_stays_where_a_build_could_tell_the_two_apart(tmp_path, files):
    assert is_guarded(settled(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        shimmed(MAPS_OLD + MAPS_NEW),
        {
            "a.cpp": RUNTIME + WAIT,
            "b.cpp": RUNTIME + "int x = cudaDeviceSynchronize();\n",
            "build.sh": "hipify-perl\n",
        },
    ],
)
def test_another_back_end_that_has_the_new_name_gets_it(tmp_path, files):
    assert settled(tmp_path, files).text() == files["a.cpp"].replace("cudaThreadSync", "cudaDeviceSync")


@pytest.mark.parametrize("guards_only", [False, True])
def test_wrapper_with_the_new_name_does_not_call_itself(tmp_path, guards_only):
    code = "namespace mine {\nint cudaDeviceSynchronize() {\n    return cudaThreadSynchronize();\n}\n}\n"
    project = settled(tmp_path, RUNTIME + code, guards_only=guards_only)
    assert "return ::cudaDeviceSynchronize();" in project.text()
    assert is_guarded(project) == guards_only


@pytest.mark.parametrize(
    ("header", "name", "low", "high", "new"),
    [
        ("cusparse.h", "CUSPARSE_CSRMV_ALG1", "11.8", "12.0", "CUSPARSE_SPMV_CSR_ALG1"),
        ("cusparse.h", "CUSPARSE_CSRMV_ALG1", "11.0", "12.0", None),
        ("cusparse.h", "CUSPARSE_SPMV_CSR_ALG1", "11.0", "11.8", None),
        ("cuda.h", "CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1", "11.8", "12.0", None),
        ("cuda_runtime.h", "cudaEventElapsedTime_v2", "12.9", "13.0", None),
        ("cuda_runtime.h", "cudaEventElapsedTime_v2", "13.0", "13.1", "cudaEventElapsedTime"),
    ],
)
def test_new_name_must_be_there_and_the_same_on_the_whole_range(tmp_path, header, name, low, high, new):
    project = settled(tmp_path, f"#include <{header}>\nauto value = {name};\n", low, high)
    assert project.text().endswith(f"value = {new};\n") if new else is_guarded(project)


def test_name_that_the_project_brings_into_its_namespace_builds_on_both_sides(fixed):
    code = "namespace gpu {\nusing ::cudaThreadExit;\n}\nint leave() { return gpu::cudaThreadExit(); }\n"
    assert is_guarded(fixed(RUNTIME + code, "12.0", "13.0"))


def test_names_of_cub_bring_their_header(tmp_path):
    code = (
        "#include <cub/cub.cuh>\nstruct Add:cub::Sum {};\n__device__ int lane() { return cub::LaneId(); }\n"
    )
    text = settled(tmp_path / "recent", {"a.cu": code}, "12.6").text("a.cu")
    assert "struct Add: ::cuda::std::plus<> {};" in text
    assert "return ::cuda::ptx::get_sreg_laneid();" in text
    assert "#if" not in text
    assert is_guarded(settled(tmp_path / "old", {"a.cu": code}, "12.0"))


def test_guard_around_the_line_has_the_new_name_in_both_branches(fixed):
    code = "int f(int *x) {\n    return cudaThreadSynchronize() || cudaMemPrefetchAsync(x, 4, 0, 0);\n}\n"
    project = fixed(RUNTIME + code, "12.0", "13.0")
    assert "cudaThreadSynchronize" not in project.text()


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.cpp", "#include <cuda_texture_types.h>\n", RUNTIME),
        ("a.cpp", RUNTIME + "#include <cuda_texture_types.h>\n", RUNTIME),
        (
            "a.cpp",
            "#include <cuda_texture_types.h>\n#include <stdio.h>\n" + RUNTIME,
            "#include <stdio.h>\n" + RUNTIME,
        ),
        ("a.cpp", "#include <cuda_texture_types.h>\n#include <cuda_surface_types.h>\n", RUNTIME),
        (
            "a.cpp",
            f"#ifdef A\n{RUNTIME}#endif\n#include <cuda_texture_types.h>\n",
            f"#ifdef A\n{RUNTIME}#endif\n{RUNTIME}",
        ),
        ("a.cu", "#include <texture_fetch_functions.h>\n", ""),
    ],
)
def test_successor_of_a_header_is_included_once(tmp_path, path, before, after):
    assert settled(tmp_path, {path: before + "int x;\n"}).text(path) == after + "int x;\n"


def test_guard_around_a_header_does_not_include_its_successor_again(tmp_path):
    project = settled(tmp_path, RUNTIME + "#include <cuda_texture_types.h>\n", guards_only=True)
    assert project.text() == RUNTIME + "#if CUDART_VERSION < 13000\n#include <cuda_texture_types.h>\n#endif\n"


def test_header_that_no_release_of_the_range_has_gives_way_to_its_successor(tmp_path):
    code = RUNTIME + "#include <nvToolsExt.h>\n"
    assert settled(tmp_path / "gone", code).text() == RUNTIME + "#include <nvtx3/nvToolsExt.h>\n"
    assert is_guarded(settled(tmp_path / "still", code, "12.0"))


def test_quoted_header_beside_the_file_is_never_missing(tmp_path):
    files = {"nvtx3/nvToolsExt.h": "// NVIDIA\n", "nvtx3/more.h": RUNTIME + '#include "nvToolsExt.h"\n'}
    assert not Project(tmp_path, files, "12.8", "12.9").findings


def test_missing_include_joins_those_of_its_library(tmp_path):
    project = settled(tmp_path, {"a.cu": f"{THRUST}#include <vector>\n{SWAP}"}, "13.1", "13.2")
    assert project.text("a.cu").startswith(THRUST.replace("\n", "\n#include <thrust/swap.h>\n", 1))
    assert not is_guarded(project)


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"a.cu": THRUST + SWAP}, {"guards_only": True}),
        ({"a.cu": f"#ifdef USE_HIP\n#endif\n{THRUST}{SWAP}"}, {}),
        ({"a.cu": f"#ifdef GPU\n{THRUST}#endif\nstruct S {{\n#ifdef GPU\n{SWAP}#endif\n}};\n"}, {}),
    ],
)
def test_include_is_guarded_where_a_build_may_lack_the_header(tmp_path, files, settings):
    assert is_guarded(settled(tmp_path, files, "13.1", "13.2", **settings))


def test_template_of_the_project_replaces_the_respelling_too(tmp_path):
    own = '[[fallback]]\nnames = ["cudaThreadSynchronize"]\nsafety = "exact"\nreason = "Ours."\n'
    own += 'replacement = "ours()"\n'
    files = {"a.cpp": RUNTIME + WAIT, "own/wait.toml": own}
    assert "return ours();" in settled(tmp_path, files, template_dirs=(tmp_path / "before/own",)).text()


@pytest.mark.parametrize("guards_only", [False, True])
def test_reports_tell_a_respelling_from_a_guard(tmp_path, guards_only):
    plan = Project(tmp_path, RUNTIME + WAIT, "12.9", "13.0", guards_only=guards_only).plan
    assert json.loads(json_report.render(plan))["findings"][0]["fix"]["guarded"] is guards_only
    assert body.title(plan, plan.fixes).startswith("Guard " if guards_only else "Fix ")
    text = body.describe(plan, plan.fixes, None, [], body.LONGEST_BODY)
    assert ("compile the same code as before." in text) == guards_only


def test_a_new_release_does_not_take_the_path_that_was_written_for_old_ones(tmp_path):
    source = "void g();\nvoid f() {\n#if CUDART_VERSION >= 11020\n  CALL();\n#else\n  g();\n#endif\n}\n"
    project = settled(tmp_path, {"a.cpp": RUNTIME + source.replace("CALL", "cudaThreadSynchronize")})
    assert project.text("a.cpp") == RUNTIME + source.replace("CALL", "cudaDeviceSynchronize")

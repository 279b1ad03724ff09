"""A guard that lets in releases which lack what it encloses."""

import pytest

from tests.support import Project

CALL = "    return cuFuncGetParamInfo(kernel, 0, size, size);\n"
OTHER = "    (void)kernel, (void)size;\n    return CUDA_ERROR_UNKNOWN;\n"


def function(body):
    return (
        "#include <cuda.h>\n#define AT_LEAST(major, minor) (CUDA_VERSION >= (major) * 1000 + (minor) * 10)\n"
        f"CUresult f(CUfunction kernel, size_t *size) {{\n{body}}}\n"
    )


@pytest.mark.parametrize(
    ("weak", "right"),
    [
        ("CUDA_VERSION >= 12000", "CUDA_VERSION >= 12040"),
        (
            "defined(CUDA_VERSION) && (CUDA_VERSION >= 12000)",
            "defined(CUDA_VERSION) && (CUDA_VERSION >= 12040)",
        ),
        ("CUDA_VERSION >= 12000 && !defined(PLAIN)", "CUDA_VERSION >= 12040 && !defined(PLAIN)"),
    ],
)
def test_only_the_number_changes(tmp_path, weak, right):
    before, after = (function(f"#if {test}\n{CALL}#else\n{OTHER}#endif\n") for test in (weak, right))
    assert Project(tmp_path, before, "11.8", "13.0").text() == after


def test_a_guard_the_other_way_round(tmp_path):
    before, after = (
        function(f"#if CUDA_VERSION < {n}\n{OTHER}#else\n{CALL}#endif\n") for n in (12000, 12040)
    )
    assert Project(tmp_path, before, "11.8", "13.0").text() == after


GUARDS = {"greater": "CUDA_VERSION > 11080", "macro": "AT_LEAST(12, 0)", "major": "CUDA_VERSION / 1000 >= 12"}


@pytest.mark.parametrize("guard", GUARDS)
def test_older_releases_take_the_path_that_the_project_wrote(fixed, guard):
    project = fixed(function(f"#if {GUARDS[guard]}\n{CALL}#else\n{OTHER}#endif\n"), "11.8", "13.0")
    assert "return CUDA_ERROR_UNKNOWN" in project.code_on("12.0")


def test_a_guard_that_ends_too_late(fixed):
    source = """
        #include <cuda_runtime_api.h>
        int khz(const cudaDeviceProp &properties) {
        #if CUDART_VERSION <= 13000
            return properties.clockRate;
        #else
            return properties.major;
        #endif
        }
    """
    assert "return properties . major" in fixed(source, "12.0", "13.0").code_on("13.0")


def test_a_guard_over_other_working_code_is_left_as_it_is(fixed):
    body = (
        "#if CUDA_VERSION >= 12000\n    unsigned long long id;\n"
        f"    if (!kernel) return cuStreamGetId(0, &id);\n{CALL}#else\n{OTHER}#endif\n"
    )
    assert "cuStreamGetId ( 0 ," in fixed(function(body), "11.8", "13.0").code_on("12.0")


def test_an_exported_function_is_not_guarded_away(fixed):
    source = (
        f"#include <cuda.h>\n#if CUDA_VERSION >= 12000\n"
        f"CUresult f(CUfunction kernel, size_t *size) {{\n{CALL}}}\n#endif\n"
    )
    assert "CUresult f (" in fixed(source, "11.8", "13.0").code_on("12.0")


def test_a_lower_bound_does_not_let_new_releases_skip_a_removed_call(tmp_path):
    source = """
        #include <cuda_runtime.h>
        void run() {
        #if CUDART_VERSION >= 11000
            cudaLaunchCooperativeKernelMultiDevice(nullptr, 0);
        #endif
        }
    """
    plan = Project(tmp_path, source, "12.0", "13.0").plan
    assert not plan.fixes
    assert [each.symbol for each in plan.unfixed if not each.note] == [
        "cudaLaunchCooperativeKernelMultiDevice"
    ]

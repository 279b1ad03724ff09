"""What one fix does is a fact for the others."""

import pytest

from tests.support import Project

TYPE_TEST = """
    #include <type_traits>
    #include <cuda_fp8.h>
    template <class T> float largest() { return std::is_same<T, __nv_fp8_e4m3>::value ? 448.f : 57344.f; }
"""


def test_a_test_for_a_type_is_settled_if_nothing_supplies_it(tmp_path):
    assert "false" in Project(tmp_path, TYPE_TEST, low="11.7").text()


def test_it_is_not_settled_if_another_fix_supplies_the_type(tmp_path):
    user = "    int main() { __nv_fp8_e4m3 x(1.f); return largest<__nv_fp8_e4m3>() > float(x); }\n"
    project = Project(tmp_path, TYPE_TEST + user, low="11.7")
    assert project.plan.complete
    assert project.text().count("float largest()") == 1


def test_a_field_that_is_written_is_not_read_from_the_device(tmp_path):
    text = """
        #include <cuda_runtime.h>
        int main() {
            cudaDeviceProp properties;
            cudaGetDeviceProperties(&properties, 0);
            int &rate = properties.clockRate;
            rate /= 2;
            return properties.clockRate;
        }
    """
    project = Project(tmp_path, text, low="12.9", high="13.0")
    assert not project.plan.fixes
    assert len(project.findings) == 2


def test_a_call_that_a_macro_puts_together_gets_no_stub(tmp_path):
    text = """
        #include <cuda_runtime.h>
        #define APPLY(f, arguments) f arguments
        int main() {
            unsigned long long id;
            while (APPLY(cudaStreamGetId, (0, &id))) {}
        }
    """
    assert "cudaErrorNotSupported" not in Project(tmp_path, text).text()


def test_statements_inside_a_region_that_goes_get_no_guard_of_their_own(tmp_path):
    text = """
        #include <cuda_runtime.h>
        #define CHECK(call) do { if (call) exit(1); } while (0)
        void set() { CHECK(cudaStreamSetAttribute(0, cudaStreamAttributeSynchronizationPolicy, 0)); }
        struct Launch {
            cudaLaunchAttribute attribute;
            cudaLaunchConfig_t config;
            Launch(int blocks) {
                attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
                config = {};
                config.gridDim = blocks;
                config.attrs = &attribute;
            }
        };
    """
    patched = Project(tmp_path, text, low="11.7").text()
    assert patched[patched.index("Launch(int") :].count("#if") == 1


def test_an_operator_that_two_half_types_reach_is_supplied_for_both(tmp_path):
    text = """
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        template <class T> __global__ void add(T *p) { p[0] += p[1]; }
        template __global__ void add<__half>(__half *);
        template __global__ void add<__nv_bfloat16>(__nv_bfloat16 *);
    """
    project = Project(tmp_path, {"a.cu": text})
    project.assert_settled()
    assert project.text("a.cu").count("&operator+=(") == 2


def test_the_shared_header_needs_no_library_that_only_some_of_its_users_have(tmp_path):
    image = "#include <npp.h>\nint add(float *p) { return nppsAddC_32f_I(1.f, p, 4); }\n"
    plain = "#include <cuda_runtime.h>\nint rate(cudaDeviceProp p) { return p.clockRate; }\n"
    files = {"a.cpp": image, "b.cpp": image, "c.cpp": plain, "d.cpp": plain}
    project = Project(tmp_path, files, low="12.9", high="13.5")
    assert project.plan.complete
    assert "Npp" not in project.text("cuda_compat.h")
    assert "NppStreamContext" in project.text("a.cpp")


@pytest.mark.parametrize(
    ("header", "code", "low", "high"),
    [
        ("npp.h", "int f(float *p) { return nppsAddC_32f_I(1.f, p, 4); }", "12.9", "13.0"),
        (
            "cusparse.h",
            "int f(csrsv2Info_t *info) { return cusparseCreateCsrsv2Info(info); }",
            "11.8",
            "12.0",
        ),
    ],
)
def test_the_shared_header_brings_the_library_that_all_its_users_have(tmp_path, header, code, low, high):
    text = f"#include <{header}>\n{code}\n"
    project = Project(tmp_path, {"a.cpp": text, "b.cpp": text}, low, high)
    assert f"#include <{header.removesuffix('.h')}" in project.text("cuda_compat.h")

"""Asking a device about a feature that the release does not know."""

import pytest

from tests.support import Project

QUERY = "cudaDeviceGetAttribute(&supported, cudaDevAttrIpcEventSupport, devices++)"


@pytest.mark.parametrize(
    "statement", [f"{QUERY};", f"CHECK({QUERY});", f"if ({QUERY} != cudaSuccess) return 2;"]
)
def test_the_answer_is_no_and_the_program_goes_on(fixed, statement):
    project = fixed(f"""
        #include <cstdio>
        #include <cuda_runtime.h>
        #define CHECK(call) do {{ if ((call) != cudaSuccess) return 1; }} while (0)
        int main() {{
            int supported = 1, devices = 0;
            {statement}
            printf("%d %d", supported, devices);
            return 0;
        }}
    """)
    run = project.run_on("11.8")
    assert (run.returncode, run.stdout) == (0, "0 1")


@pytest.mark.parametrize("attribute", ["MEM_SYNC_DOMAIN_COUNT", "ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED"])
def test_other_attributes_get_no_made_up_value(tmp_path, attribute):
    call = f"cuDeviceGetAttribute(value, CU_DEVICE_ATTRIBUTE_{attribute}, 0)"
    project = Project(tmp_path, f"#include <cuda.h>\nCUresult f(int *value) {{\n    return {call};\n}}\n")
    assert "return CUDA_ERROR_NOT_SUPPORTED;" in project.text()


def test_no_device_launches_across_devices_once_that_is_gone(tmp_path):
    call = "cudaDeviceGetAttribute(value, cudaDevAttrCooperativeMultiDeviceLaunch, 0)"
    text = f"#include <cuda_runtime.h>\nvoid f(int *value) {{\n    {call};\n}}\n"
    assert "*value = 0;" in Project(tmp_path, text, "12.9", "13.0").text()

"""What the sources are proved not to need of their build."""

import pytest

from tests.support import Project

LISTS = "project(p CXX CUDA)\nadd_library(k SHARED k.cu)\nadd_library(m SHARED m.cu)\n"
LAUNCH = "void f() { k<<<1, 1>>>(); }\n"
THRUST = "#include <thrust/complex.h>\n"


def rules(tmp_path, files):
    return {finding.rule for finding in Project(tmp_path, files, "12.9", "13.0").findings}


@pytest.mark.parametrize(
    ("definer", "launcher", "expected"),
    [
        ("__global__ void k() {}", f"__global__ void k();\n{LAUNCH}", {"kernel-linkage"}),
        ("static __global__ void k() {}", f"__global__ void k();\n{LAUNCH}", set()),
        ("namespace { __global__ void k() {} }", f"__global__ void k();\n{LAUNCH}", set()),
        ("__global__ void k() {}", "__global__ void k();\nint f(int k) { return k; }", set()),
        ("__global__ void k();\n__global__ void k() {}", "int k;\nint f() { return k; }", set()),
    ],
)
def test_only_a_kernel_that_another_library_can_launch_is_exported(tmp_path, definer, launcher, expected):
    assert rules(tmp_path, {"CMakeLists.txt": LISTS, "k.cu": definer, "m.cu": launcher}) == expected


@pytest.mark.parametrize(("test", "expected"), [("ifdef", set()), ("ifndef", {"cccl-folder"})])
def test_a_header_counts_for_the_units_that_get_to_it(tmp_path, test, expected):
    files = {
        "Makefile": "CXXFLAGS = -I$(CUDA_HOME)/include\nall: a.o\n",
        "a.cpp": f'#{test} __CUDACC__\n#include "t.h"\n#endif\n',
        "b.cpp": '#include "t.h"\n',
        "t.h": THRUST,
    }
    assert rules(tmp_path, files) == expected


def test_what_cmake_left_of_its_compiler_check_is_no_source(tmp_path):
    left = "out/CMakeFiles/3.25.1/CompilerIdCUDA/tmp/a.cpp"
    code = "#include <cuda_runtime.h>\nvoid f() { cudaThreadSynchronize(); }\n"
    project = Project(tmp_path, {left: code, "a.cpp": code}, "12.9", "13.0")
    assert [finding.path for finding in project.findings] == ["a.cpp"]


@pytest.mark.parametrize(
    ("recipe", "header", "failing"),
    [
        ("nvcc -c $<", "host_vector", ["12.8", "12.9", "13.0", "13.1", "13.2"]),
        ("nvcc -c $<", "complex", ["13.0", "13.2"]),
        ("nvcc -c $<", "tuple", []),
        ("nvcc -x cu -c $<", "host_vector", []),
        ("nvcc -U__NVCC__ -c $<", "host_vector", []),
    ],
)
def test_nvcc_cannot_take_thrust_in_a_cpp_file(tmp_path, recipe, header, failing):
    files = {"Makefile": f"all: a.o\n%.o: %.cpp\n\t{recipe}\n", "a.cpp": f"#include <thrust/{header}.h>\n"}
    found = Project(tmp_path, files, "12.6", "13.3").findings
    assert [str(release) for each in found for release in each.fails_on] == failing

"""What device code lost, and what it gets through the toolkit's headers."""

import pytest

from tests.support import Project

SHUFFLE = "v += __shfl_down(v, 1);"


def kernel(body, before=""):
    return f"{before}\n__global__ void k(int *p, int n) {{\nint v = p[threadIdx.x];\n{body}\n*p = v;\n}}\n"


def patched(tmp_path, source, low="12.9", high="13.0"):
    project = Project(tmp_path, {"a.cu": source}, low, high)
    project.assert_settled()
    return project.text("a.cu")


@pytest.mark.parametrize(
    "source",
    [
        kernel(SHUFFLE),
        kernel(f"if (threadIdx.x >= n) return;\n{SHUFFLE}"),
        kernel(f"if (v < 0) v = 0;\nfor (int i = warpSize / 2; i > 0; i >>= 1) {{\n{SHUFFLE}\n}}"),
        kernel(f"for (int i = 0; i < n * STEPS; ++i) {{\n{SHUFFLE}\n}}", "#define STEPS (2 + 2)"),
        kernel(f"if (blockIdx.x == LAST) {{\n{SHUFFLE}\n}}", "const int LAST = 3;"),
        kernel("v = sum(v);", f"__device__ int sum(int v) {{\n{SHUFFLE}\nreturn v;\n}}"),
    ],
)
def test_a_shuffle_that_all_lanes_get_to_names_them_all(tmp_path, source):
    assert "__shfl_down_sync(0xffffffffu, v, 1)" in patched(tmp_path, source)


@pytest.mark.parametrize(
    "source",
    [
        kernel(f"if (threadIdx.x < 16) {{\n{SHUFFLE}\n}}"),
        kernel(f"if (v) v = 1; else {{\n{SHUFFLE}\n}}"),
        kernel("v = v && __shfl_down(v, 1);"),
        kernel(f"for (int i = threadIdx.x; i < n; i += 32) {{\n{SHUFFLE}\n}}"),
        kernel(f"for (int i = 0; i < n; ++i) {{\nif (v) continue;\n{SHUFFLE}\n}}"),
        kernel(f"for (int i = 0; i < n; ++i) {{\nif (v) ++i;\n{SHUFFLE}\n}}"),
        kernel(f"for (int i = 0; i < n; ++i) {{\nSKIP(v);\n{SHUFFLE}\n}}", "#define SKIP(x) if (x) break"),
        kernel(f"n -= v;\nif (n) {{\n{SHUFFLE}\n}}"),
        kernel(f"int &m = n;\nm = v;\nif (n) {{\n{SHUFFLE}\n}}"),
        kernel(f"if (LANE) {{\n{SHUFFLE}\n}}", "#define LANE threadIdx.x"),
        kernel("if (v) v = sum(v);", f"__device__ int sum(int v) {{\n{SHUFFLE}\nreturn v;\n}}"),
        kernel("v = sum(v);", f"__device__ int sum(int v) {{\nif (v) return 0;\n{SHUFFLE}\nreturn v;\n}}"),
        kernel("v = sum(v);", f"__device__ int sum(int v) {{\nif (v) {{\n{SHUFFLE}\n}}\nreturn v;\n}}"),
    ],
)
def test_a_shuffle_that_some_lanes_may_miss_takes_the_active_ones(tmp_path, source):
    text = patched(tmp_path, source)
    assert "__activemask()" in text
    assert "0xffffffff" not in text


def test_each_instruction_without_sync_gets_the_active_lanes(tmp_path):
    text = patched(tmp_path, kernel('asm("vote.ballot.b32 %0, 1;" "shfl.up.b32 %0, %0, 1, 0;" : "+r"(v));'))
    assert "vote.sync.ballot.b32 %0, 1, compat_lanes;" in text
    assert "shfl.sync.up.b32 %0, %0, 1, 0, compat_lanes;" in text


def test_an_instruction_with_sync_after_its_mode_is_left_alone(tmp_path):
    synced = "vote.ballot.sync.b32 %0, 1, 0xffffffff;"
    assert (
        patched(tmp_path, kernel(f'asm("{synced}" "vote.ballot.b32 %0, 1;" : "+r"(v));')).count(synced) == 2
    )


@pytest.mark.parametrize("form", ["@p shfl.up.b32 %0,", '@!p " "shfl.up.b32 %0,', 'shfl.up.b32 " "%0,'])
def test_an_instruction_under_a_predicate_or_in_two_strings_is_left_with_advice(tmp_path, form):
    old = kernel(f'asm("{form} %0, 1, 0;" : "+r"(v));')
    new = kernel('asm("shfl.sync.up.b32 %0, %0, 1, 0, -1;" : "+r"(v));')
    project = Project(tmp_path, {"old.cu": old, "new.cu": new}, "12.9", "13.0")
    ((finding, reason),) = project.plan.unfixed.items()
    assert finding.path == "old.cu"
    assert "needs .sync" in reason


def test_a_wait_is_reported_in_device_code_alone(tmp_path):
    source = """
        __global__ void parent() { if (true) { } cudaDeviceSynchronize(); }
        __host__ __device__ void both() {
        #ifdef __CUDA_ARCH__
            cudaDeviceSynchronize();
        #else
            cudaDeviceSynchronize();
        #endif
        }
        __device__ void guarded() {
        #if CUDART_VERSION < 12000
            cudaDeviceSynchronize();
        #endif
        }
        void host() { cudaDeviceSynchronize(); }
    """
    plan = Project(tmp_path, {"a.cu": source}).plan
    assert [finding.line for finding in plan.unfixed] == [1, 4]
    assert all("cudaStreamTailLaunch" in reason for reason in plan.unfixed.values())


def test_only_the_first_version_of_node_parameters_is_copied(tmp_path):
    source = """
        #include <cuda.h>
        struct Nodes { CUDA_KERNEL_NODE_PARAMS_v1 old[2]; CUDA_KERNEL_NODE_PARAMS current; };
        int a(CUgraphNode node, Nodes *nodes) { return cuGraphKernelNodeSetParams(node, &nodes->old[1]); }
        int b(CUgraphNode node, Nodes *nodes) { return cuGraphKernelNodeSetParams(node, &nodes->current); }
        int c(CUgraphNode node) { return cuGraphKernelNodeSetParams(node, elsewhere()); }
    """
    plan = Project(tmp_path, source).plan
    assert [finding.line for fix in plan.fixes for finding in fix.findings] == [3]
    assert [finding.line for finding in plan.unfixed] == [5]


LARGEST = "__device__ float largest() { return FLT_MAX; }\n"
CUB = "#include <cub/warp/warp_reduce.cuh>\n"


@pytest.mark.parametrize(
    "files",
    [
        {"a.cu": CUB + LARGEST},
        {"a.cu": f'{CUB}#include "b.cuh"\n', "b.cuh": LARGEST},
        {"a.cu": f"#include <torch/extension.h>\n{CUB}{LARGEST}"},
    ],
)
@pytest.mark.parametrize("low", ["12.4", "12.6"])
def test_a_standard_header_that_cub_no_longer_brings_is_included(tmp_path, files, low):
    project = Project(tmp_path, files, low, "12.6")
    project.assert_settled()
    assert b"#include <cfloat>" in b"".join(project.patched.values())


@pytest.mark.parametrize(
    "source",
    [
        f"#include <float.h>\n{CUB}{LARGEST}",
        f"{CUB}#define FLT_MAX 3e38f\n{LARGEST}",
        f"#include <cuda_runtime.h>\n{LARGEST}",
        f"#include <torch/extension.h>\n{CUB}void show() {{ std::cout << 1; }}\n",
        f"{CUB}void show(int cout) {{ mine::cerr << cout; }}\n",
    ],
)
def test_a_standard_name_that_comes_from_elsewhere_is_no_finding(tmp_path, source):
    assert Project(tmp_path, {"a.cu": source}, "12.4", "12.6").symbols == []


def test_an_included_standard_header_is_what_the_compiler_needs(tmp_path, toolkit):
    project = Project(tmp_path, {"a.cu": CUB + "void show() { std::cout << 1; }\n"}, "12.0", "13.0")
    assert "cout" in toolkit("13.0").compile(project.before / "a.cu", "-ptx").stderr
    assert toolkit("13.0").compile(project.after / "a.cu", "-ptx").returncode == 0


@pytest.mark.parametrize("low", ["11.8", "12.0"])
def test_a_header_that_no_unit_includes_gets_the_thrust_header_that_it_lacks(tmp_path, low):
    source = "#include <thrust/execution_policy.h>\nvoid f(int *p) { thrust::sort(thrust::seq, p, p + 2); }\n"
    project = Project(tmp_path, {"a.cuh": source}, low, "12.0")
    assert "#include <thrust/sort.h>" in project.text("a.cuh")


@pytest.mark.parametrize(
    ("options", "stops"),
    [
        ("-Werror=all-warnings", True),
        ("-Xcompiler=-Wall,-Werror", True),
        ("--compiler-options -Werror=deprecated-declarations", True),
        ("-Werror cross-execution-space-call", False),
        ("-Werror=all-warnings -Wno-deprecated-declarations", False),
        ("-Xcompiler=-Werror,-Wno-error=deprecated-declarations", False),
    ],
)
def test_a_deprecated_vector_only_matters_where_its_warning_is_an_error(tmp_path, options, stops):
    lists = f"project(a CUDA)\nadd_library(a a.cu)\ntarget_compile_options(a PRIVATE {options})\n"
    project = Project(tmp_path, {"CMakeLists.txt": lists, "a.cu": "double4 position;\n"}, "12.9", "13.0")
    assert project.symbols == ["double4"] * stops
    assert ("-D__NV_NO_VECTOR_DEPRECATION_DIAG" in project.text("CMakeLists.txt")) == stops

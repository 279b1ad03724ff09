"""Planning starts cheaply, and its work grows no faster than the input."""

import cProfile
import pstats
import subprocess
import sys

import pytest

from tests.support import Project

HEAD = "#include <cuda.h>\n#include <cuda_runtime.h>\nstatic int shared(int n) { return n; }\n"
# A stub, a template, a polyfill, a label, a list, and code that is switched off with its helpers.
MIX = """
cudaError_t stub@(unsigned long long *id) { return cudaStreamGetId(0, id); }
cudaError_t name@(const char **name, const void *kernel) {
    return cudaFuncGetName(name, kernel);
}
cudaError_t allocate@(void **p) { return cudaMallocAsync(p, 4, 0); }
int label@(int status) {
    switch (status) {
    case cudaErrorMpsClientTerminated: return 1;
    }
    const int list[] = {1, CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    return sizeof list;
}
static int helper@(int n) { return n + 1; }
static int inner@(int n) { return helper@(shared(n)) + CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT; }
CUresult outer@(int n) {
    return cuInit(inner@(n));
}
"""


def one_file(count):
    return {"a.cpp": HEAD + "".join(MIX.replace("@", str(index)) for index in range(count))}


def many_files(count):
    return {f"{index}.cpp": HEAD + MIX.replace("@", str(index)) for index in range(count)}


def calls_to_plan(folder, files):
    """Unlike a time, the number of calls does not depend on the machine's load."""
    project = Project(folder, files, low="11.0", high="12.4")
    with cProfile.Profile() as profile:
        assert project.plan.complete
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("tree", [one_file, many_files])
def test_work_grows_with_the_input(tmp_path, tree):
    _, small, large = (calls_to_plan(tmp_path / str(count), tree(count)) for count in (3, 25, 200))
    assert large < 8.4 * small


# The text before, the part that is repeated, and the text after.
SHAPES = {
    "list": (
        "struct Row { int key, value; };\nstatic const Row rows[] = {\n",
        "    {cudaDevAttrMemoryPoolsSupported, @},\n",
        "    {0, 0}};\n"
        "int f(int k) { for (auto &row : rows) if (row.key == k) return row.value; return 0; }\n",
    ),
    "list macro": (
        "#define ALL(X) \\\n",
        "    X(cudaErrorStubLibrary, @) \\\n",
        "    X(cudaSuccess, 0)\n#define TEST(a, b) if (k == a) return b;\n"
        "int f(int k) { ALL(TEST) return 0; }\n",
    ),
    "arms": (
        "#include <stdexcept>\nstatic void use(int) {}\n"
        'void f(int k) {\n    if (k < 0) throw std::runtime_error("k");\n',
        "    if (k == @) {\n        use(cudaDevAttrMemoryPoolsSupported);\n    }\n",
        "}\n",
    ),
    "fields": (
        "int f() {\n    cudaDeviceProp p;\n    int sum = 0;\n    cudaGetDeviceProperties(&p, 0);\n",
        "    sum += p.memoryPoolsSupported * @;\n",
        "    return sum;\n}\n",
    ),
    "options": (
        "",
        "#ifdef OPTION@\ncudaError_t f@(void *p) {\n    return cudaFreeAsync(p, 0);\n}\n#endif\n",
        "",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_with_the_length_of_a_list_or_function(tmp_path, shape):
    before, part, after = SHAPES[shape]

    def calls(count):
        parts = "".join(part.replace("@", str(index)) for index in range(count))
        return calls_to_plan(tmp_path / str(count), {"a.cpp": HEAD + before + parts + after})

    _, small, large = map(calls, (3, 50, 300))
    assert large < 6.6 * small


@pytest.mark.parametrize(("oldest", "writes"), [("11.8", True), ("12.0", False)])
def test_only_a_run_that_writes_a_fix_imports_jinja(tmp_path, oldest, writes):
    project = Project(
        tmp_path, "#include <cuda.h>\nint f(unsigned long long *id) { return cuCtxGetId(0, id); }\n"
    )
    command = [sys.executable, "-X", "importtime", "-m", "guardfix", "patch", "--min-cuda", oldest]
    done = subprocess.run(command, cwd=project.before, capture_output=True, text=True, check=True)
    assert bool(done.stdout) == ("jinja2" in done.stderr) == writes

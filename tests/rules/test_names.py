"""Whether a name is CUDA's, and whether it is used."""

import pytest

from tests.support import Project, between

HEADERS = "#include <cuda.h>\n#include <cuda_runtime.h>\n"
NOT_USES = {
    "comments": "// cudaStreamGetId(0, 0); \\\n   cuStreamGetId(0, 0);\n/* CUtensorMap map; */",
    "strings": 'auto a = "\\" cudaStreamGetId(0, 0)"; auto b = R"x(")" CUtensorMap )x";',
    "longer names": "int my_cudaStreamGetId, cudaStreamGetId2;",
    "method": "struct A { int cudaStreamGetId(int); int f() { return cudaStreamGetId(1); } };",
    "member": "struct A { int (*cuStreamGetId)(); };\nint f(A *a) { return a->cuStreamGetId(); }",
    "namespace": (
        "namespace own { int cuCtxGetId(int); }\nnamespace own { int f() { return cuCtxGetId(1); } }"
    ),
    "parameter": "int f(int cudaThreadExit) { return cudaThreadExit; }",
    "inherited method": "struct A { int cuCtxGetId(); };\nstruct B : A { int f() { return cuCtxGetId(); } };",
    "template parameter": "template <class CUtensorMap> int f(CUtensorMap map) { return sizeof map; }",
    "scoped enumerator": (
        "enum class Kind { cudaGraphNodeTypeMemAlloc };\nKind kind = Kind::cudaGraphNodeTypeMemAlloc;"
    ),
    "made a string": "#define NAME(x) #x\nconst char *name = NAME(cudaStreamGetId);",
    "macro that is never expanded": "#define ID(p) cudaStreamGetId(0, p)",
    "argument that a macro drops": (
        "#if CUDART_VERSION >= 12000\n#define SINCE_12(x) x\n#else\n#define SINCE_12(x)\n#endif\n"
        "void f() { SINCE_12(cudaStreamGetId(0, 0);) }"
    ),
    "list that is only pasted": (
        "#define FUNCTIONS(X) X(cuStreamGetId) X(cuCtxGetId)\n#define POINTER(name) void *name##_pointer;\n"
        "FUNCTIONS(POINTER)"
    ),
    "weak declaration": (
        'extern "C" CUresult cuStreamGetId(CUstream, unsigned long long *) __attribute__((weak));\n'
        "int f() { return cuStreamGetId(0, 0); }"
    ),
    "own function for old releases": (
        "#if CUDA_VERSION < 12000\n"
        "static CUresult cuCtxGetId(CUcontext, void *) { return CUDA_SUCCESS; }\n#endif\n"
        "int f() { return cuCtxGetId(0, 0); }"
    ),
    "own type for old releases": (
        "#ifndef CU_TENSOR_MAP_NUM_QWORDS\nstruct CUtensorMap {};\n#endif\nCUtensorMap map;"
    ),
    "own macro for new releases": (
        "#if CUDART_VERSION >= 13000\n#define cudaThreadExit cudaDeviceReset\n#endif\n"
        "int f() { return cudaThreadExit(); }"
    ),
    "field of another struct": (
        "struct Cpu { int clockRate; };\nint f(Cpu *all) { auto &prop = all[1]; return prop.clockRate; }"
    ),
    "field in a template for another struct": (
        "struct Cpu { int clockRate; };\ntemplate <class T> int khz(T t) { return t.clockRate; }\n"
        "int f() { return khz(Cpu{}); }"
    ),
    "overload that every release has": (
        "int f(cudaGraphExec_t *e, cudaGraph_t g) { return cudaGraphInstantiate(e, g, 0, 0, 0); }"
    ),
    "field that a template only looks for": (
        "template <class T> auto khz(T &t, int) -> decltype(t.clockRate) { return t.clockRate; }\n"
        "template <class T> int khz(T &, long) { return 0; }\nint f(cudaDeviceProp p) { return khz(p, 0); }"
    ),
    "builtin in host code": "int f(int n) { if (n) return 1; __builtin_unreachable(); }",
    "suppressed": (
        "int f() { return cuCtxGetId(0, 0); } // guardfix: ignore\n/* guardfix: ignore */\nCUtensorMap map;"
    ),
}
# With the symbol and the rule of the one finding.
USES = {
    "after tricky literals": (
        "char c = '\"'; int n = 0x1'ff; int f() { return cuCtxGetId(0, 0); }",
        "cuCtxGetId",
        "too-new",
    ),
    "address": ("auto pointer = &cuCtxGetId;", "cuCtxGetId", "too-new"),
    "decltype": ("using Pointer = decltype(&cuCtxGetId);", "cuCtxGetId", "too-new"),
    "template argument": ("template <class> struct Box;\nBox<CUtensorMap> *box;", "CUtensorMap", "too-new"),
    "beside a look-alike": (
        "namespace own { int cuCtxGetId(); }\nint f() { return own::cuCtxGetId() + cuCtxGetId(0, 0); }",
        "cuCtxGetId",
        "too-new",
    ),
    "inside a wrapper of the same name": (
        "namespace own { int cuCtxGetId() { return ::cuCtxGetId(0, 0); } }",
        "cuCtxGetId",
        "too-new",
    ),
    "own function for too few releases": (
        "#if CUDA_VERSION < 11080\nstatic int cuCtxGetId(int, int) { return 0; }\n#endif\n"
        "int f() { return cuCtxGetId(0, 0); }",
        "cuCtxGetId",
        "too-new",
    ),
    "pasted": (
        "#define GPU(name) cu##name\nint f() { return GPU(CtxGetId)(0, 0); }",
        "cuCtxGetId",
        "too-new",
    ),
    "with a header missing": (
        "#include <torch/extension.h>\nvoid f(at::Tensor t) { AT_CHECK(cuCtxGetId(t.ctx(), 0)); }",
        "cuCtxGetId",
        "too-new",
    ),
    "below a suppressed line": ("int a; // guardfix: ignore\nCUtensorMap map;", "CUtensorMap", "too-new"),
    "own macro that comes too late": (
        "int f() { return cuCtxGetId(0, 0); }\n#define cuCtxGetId(a, b) 0",
        "cuCtxGetId",
        "too-new",
    ),
    "header": ("#include <cuda_fp8.h>", "cuda_fp8.h", "too-new"),
    "removed function": ("int f() { return cudaThreadExit(); }", "cudaThreadExit", "removed"),
    "older signature": (
        "int f(CUcontext *c) { return cuCtxCreate(c, 0, 0); }",
        "cuCtxCreate",
        "signature-changed",
    ),
    "newer signature": (
        "int f(CUcontext *c) { return cuCtxCreate(c, 0, 0, 0); }",
        "cuCtxCreate",
        "signature-changed",
    ),
}
FIELDS = {
    "local": "int f() { cudaDeviceProp p; return p.clockRate; }",
    "pointer to an alias": "using Props = cudaDeviceProp;\nint f(const Props *p) { return p->clockRate; }",
    "member of a member": (
        "struct Gpu { cudaDeviceProp p; int clockRate; };\n"
        "int f(Gpu g) { return g.clockRate + g.p.clockRate; }"
    ),
    "auto": "const cudaDeviceProp &get();\nint f() { auto &p = get(); return p.clockRate; }",
    "vector": "#include <vector>\nint f(std::vector<cudaDeviceProp> &all) { return all[0].clockRate; }",
    "template": (
        "template <class T> int khz(T &t) { return t.clockRate; }\nint f(cudaDeviceProp p) { return khz(p); }"
    ),
    "derived struct": "struct Info : cudaDeviceProp {};\nint f(Info info) { return info.clockRate; }",
    "map": (
        "#include <map>\nint f(std::map<int, cudaDeviceProp> all) { return all.begin()->second.clockRate; }"
    ),
    "macro body": "#define KHZ(p) (p).clockRate\nint f(cudaDeviceProp p) { return KHZ(p); }",
    "macro argument": "#define GET(field) p.field\nint f(cudaDeviceProp p) { return GET(clockRate); }",
}


@pytest.mark.parametrize("kind", NOT_USES)
def test_no_finding(tmp_path, kind):
    project = Project(tmp_path, f"{HEADERS}{NOT_USES[kind]}\n", "11.2", "13.0")
    assert project.symbols == []
    assert not project.plan.skipped


@pytest.mark.parametrize("kind", USES)
def test_one_finding(tmp_path, kind):
    source, symbol, rule = USES[kind]
    findings = Project(tmp_path, f"{HEADERS}{source}\n", "11.2", "13.0").findings
    assert [(finding.symbol, finding.rule) for finding in findings] == [(symbol, rule)]


@pytest.mark.parametrize("kind", FIELDS)
def test_a_field_is_traced_to_its_struct(tmp_path, kind):
    (finding,) = Project(tmp_path, f"{HEADERS}{FIELDS[kind]}\n", "12.9", "13.0").findings
    assert (finding.symbol, finding.fails_on) == ("cudaDeviceProp.clockRate", between("13.0", "13.0"))


def test_a_file_that_declares_the_driver_api_itself_needs_no_toolkit(tmp_path):
    source = """
        typedef struct { char bytes[128]; } CUtensorMap;
        static int (*cuStreamGetId)(void *, unsigned long long *);
        int f(void) { return cuStreamGetId(0, 0) + sizeof(CUtensorMap); }
    """
    assert Project(tmp_path, {"a.c": source}).symbols == []


@pytest.mark.parametrize(("path", "symbols"), [("a.c", ["cudaGraphInstantiate"]), ("a.cpp", [])])
def test_c_does_not_see_an_overload(tmp_path, path, symbols):
    source = HEADERS + NOT_USES["overload that every release has"]
    assert Project(tmp_path, {path: source}).symbols == symbols


def test_a_name_from_an_update_fails_on_the_release_as_first_shipped(tmp_path):
    source = "#include <cublas_v2.h>\nauto text = cublasGetStatusString(CUBLAS_STATUS_SUCCESS);\n"
    (finding,) = Project(tmp_path, source, "11.3", "11.8").findings
    assert finding.fails_on == between("11.3", "11.4")


@pytest.mark.parametrize("argument", ["current_device()", "gpu_location()"])
def test_a_call_of_unknown_type_is_reported_whatever_its_name(tmp_path, argument):
    call = f"cudaMemAdvise(p, 4, cudaMemAdviseSetReadMostly, {argument})"
    source = f'#include <cuda_runtime.h>\n#include "absent.h"\nint f(void *p) {{ return {call}; }}\n'
    plan = Project(tmp_path, source, "13.0", "13.0").plan
    assert list(plan.unfixed.values()) == [f"the type of its argument {argument} is unknown"]


def test_an_old_call_is_found_where_no_release_of_the_range_takes_it(tmp_path):
    source = "#include <cuda_runtime.h>\nint f(void *p) { return cudaMemPrefetchAsync(p, 4, 0, 0); }\n"
    advice = source.replace("PrefetchAsync(p, 4, 0, 0)", "Advise(p, 4, cudaMemAdviseSetReadMostly, 0)")
    project = Project(tmp_path, {"a.cpp": source, "b.cpp": advice}, "13.0", "13.1")
    assert project.symbols == ["cudaMemPrefetchAsync", "cudaMemAdvise"]


@pytest.mark.parametrize(
    ("arguments", "fails_on", "is_fixed"),
    [
        ("nodes, 1, n", "13.0", True),
        ("nodes, 0, cudaStreamSetCaptureDependencies", "13.0", True),
        ("nodes, size_t(0), n", "13.0", True),
        ("nullptr, 0, n", "13.0", True),
        ("nodes, NULL, n", "12.9", True),
        ("nodes, NO_EDGES, n", "12.9", True),
        *((f"nodes, {zero}, n", "13.0", False) for zero in ("0", "0u", "(0)", "{}", "NONE")),
        ("nodes, 0, 1", "13.0", False),
        ("nodes, 0, 0", "", False),
    ],
)
def test_a_count_is_told_from_the_edges_that_took_its_place(tmp_path, arguments, fails_on, is_fixed):
    source = f"""
        #include <cuda_runtime.h>
        #define NONE 0
        #define NO_EDGES NULL
        int f(cudaGraphNode_t *nodes, int n) {{ return cudaStreamUpdateCaptureDependencies(0, {arguments}); }}
    """
    project = Project(tmp_path, source, "12.9", "13.0")
    assert "".join(str(release) for each in project.findings for release in each.fails_on) == fails_on
    assert bool(project.plan.fixes) == is_fixed


def test_a_class_that_may_convert_to_a_number_or_a_location_is_reported(tmp_path):
    source = """
        #include <cuda_runtime.h>
        struct Device { operator int() const; };
        cudaMemLocation unrelated;
        int f(void *p, Device device) { return cudaMemAdvise(p, 4, cudaMemAdviseSetReadMostly, device); }
    """
    reasons = Project(tmp_path, source, "12.9", "13.0").plan.unfixed.values()
    assert list(reasons) == ["the type of its argument device may convert to that of either form"]


def test_a_class_that_converts_to_a_stream_does_not_hide_an_old_call(tmp_path):
    source = """
        #include <cuda_runtime.h>
        struct View { operator cudaStream_t() const; };
        int f(void *p, int device, View stream) { return cudaMemPrefetchAsync(p, 4, device, stream); }
    """
    assert Project(tmp_path, source, "12.9", "13.0").symbols == ["cudaMemPrefetchAsync"]


@pytest.mark.parametrize("device", ["cudaCpuDeviceId", "First", "chosen", "(chosen)"])
def test_an_enumeration_is_no_location(tmp_path, device):
    source = f"""
        #include <cuda_runtime.h>
        enum Device {{ First }};
        #if CUDART_VERSION >= 12020
        cudaMemLocation unrelated;
        #endif
        int f(void *p, Device chosen) {{ return cudaMemAdvise(p, 4, cudaMemAdviseSetReadMostly, {device}); }}
    """
    assert Project(tmp_path, source, "12.9", "13.0").symbols == ["cudaMemAdvise"]

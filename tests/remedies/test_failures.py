"""What a switched-off function returns, and which of its paths go on working."""

import pytest

from guardfix.model import Safety
from tests.support import Project

MAP = "    CUtensorMap map;\n"
CALL = "cuTensorMapReplaceAddress(&map, p)"
CODES = {
    "macros": "#define LIB_OK 0\n#define LIB_INVALID 1\n#define LIB_UNSUPPORTED 2\n",
    "enumerators": "enum { LIB_OK, LIB_INVALID, LIB_UNSUPPORTED };\n",
}


def fallback(project):
    return project.text().partition("#else\n")[2].partition("#endif")[0]


@pytest.mark.parametrize("codes", CODES)
def test_a_number_takes_the_projects_code_for_unsupported(fixed, codes):
    body = f"{MAP}    if ({CALL}) return LIB_INVALID;\n    return LIB_OK;\n"
    project = fixed(f"#include <cuda.h>\n{CODES[codes]}int f(void *p) {{\n{body}}}\n")
    assert "return LIB_UNSUPPORTED;" in fallback(project)


@pytest.mark.parametrize(
    ("result", "ending", "value"),
    [
        ("std::optional<int>", f"if ({CALL}) return std::nullopt;\n    return 1;", "std::nullopt"),
        ("int", f"return {CALL} ? 7 : 0;", "7"),
        ("int", f"return {CALL};", "CUDA_ERROR_NOT_SUPPORTED"),
    ],
)
def test_a_function_fails_as_it_does_when_a_call_fails(tmp_path, result, ending, value):
    project = Project(tmp_path, f"#include <cuda.h>\n{result} f(void *p) {{\n{MAP}    {ending}\n}}\n")
    assert f"return {value};" in fallback(project)


@pytest.mark.parametrize(
    "function",
    [
        "int compare(char *a, char *b) { if (a < b) return -1; return a > b + sizeof(CUtensorMap); }",
        "int find(int n) { for (int i = 0; i < n; i++) if (i == sizeof(CUtensorMap)) return i; return -1; }",
        "char *find(char *p) { for (; *p; p++) if (*p == sizeof(CUtensorMap)) return p; return NULL; }",
    ],
)
def test_an_answer_is_not_taken_for_a_failure(tmp_path, function):
    project = Project(tmp_path, f"#include <cuda.h>\n{function}\n")
    assert [fix.reason for fix in project.plan.fixes] == ["Declares the type."]


def test_a_path_between_a_declaration_and_its_use_goes_on_working(fixed):
    body = f"{MAP}    if (!p)\n        return cuInit(0);\n    return {CALL};\n"
    assert "cuInit" in fixed(f"#include <cuda.h>\nCUresult f(void *p) {{\n{body}}}\n").code_on("11.8")


def test_a_class_keeps_its_operators_and_heirs(fixed):
    project = fixed(
        "#include <cuda.h>\n#include <utility>\nstruct Base {\n"
        "    Base &operator=(Base &&o) { std::swap(lib, o.lib); std::swap(n, o.n); return *this; }\n"
        "    CUlibrary lib;\n    int n;\n};\nstruct Heir : Base {\n    int size() { return n; }\n};\n"
    )
    assert "swap ( n , o . n )" in project.code_on("11.8")
    assert "Heir" in project.code_on("11.8")


def test_a_member_goes_once_its_only_user_has_a_fallback(fixed):
    fixed(
        f"#include <cuda.h>\nstruct Map {{\n    Map(void *p) {{ ok = {CALL} == CUDA_SUCCESS; }}\n"
        f"{MAP}    bool ok;\n}};\nbool f() {{ return Map(0).ok; }}\n"
    )


def test_a_newer_signature_fails_only_where_no_template_stands(tmp_path):
    head = "template <class Data> CUresult f(CUgraph g, Data data)"
    text = f"#include <cuda.h>\n{head} {{\n    return cuGraphAddDependencies(g, 0, 0, data, 1);\n}}\n"
    project = Project(tmp_path, text, low="12.0", high="13.0")
    project.assert_settled()
    assert "#elif CUDA_VERSION >= 12030\n    return cuGraphAddDependencies_v2(" in project.text()
    assert "CUDA_ERROR_NOT_SUPPORTED" in fallback(project)


def test_an_arm_behind_a_test_of_the_version_is_dropped(fixed):
    body = "    if (CUDA_VERSION >= 12000) cuCtxGetId(0, id);\n"
    (fix,) = fixed(f"#include <cuda.h>\nvoid f(unsigned long long *id) {{\n{body}}}\n").plan.fixes
    assert fix.safety is Safety.EXACT


@pytest.mark.parametrize(
    ("statement", "is_hoisted"),
    [
        ("int a = *p ? NEW : 0;", True),
        ("int a = p && (*p ? NEW : 0);", False),
        ("int n = *p, a = n ? NEW : 0;", False),
    ],
)
def test_a_choice_is_tested_early_only_where_that_means_the_same(tmp_path, statement, is_hoisted):
    body = f"    {statement}\n    return cuInit(a);\n".replace(
        "NEW", "CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT"
    )
    project = Project(tmp_path, f"#include <cuda.h>\nCUresult f(int *p) {{\n{body}}}\n")
    project.assert_settled()
    assert ("if (" in project.text()) == is_hoisted


def test_a_macro_that_opens_a_namespace_is_not_dropped(tmp_path):
    text = "#include <thrust/version.h>\nTHRUST_NAMESPACE_BEGIN\n\nstruct S {};\n\nTHRUST_NAMESPACE_END\n"
    project = Project(tmp_path, {"a.cu": text}, low="11.2")
    assert project.findings
    assert all("Switches off" not in fix.reason for fix in project.plan.fixes)


def test_only_the_arm_of_a_returned_choice_fails(fixed):
    project = fixed(
        "#include <cuda.h>\ntemplate <class T> CUresult run(void *) { return cuInit(sizeof(T)); }\n"
        "CUresult f(int type, void *p) {\n"
        "    return type == 0 ? run<int>(p) : type == 1 ? run<CUtensorMap>(p) : CUDA_ERROR_UNKNOWN;\n}\n"
    )
    assert "type == 0 ? run<int>(p) : type == 1 ? CUDA_ERROR_NOT_SUPPORTED :" in fallback(project)


def test_a_release_without_the_header_costs_no_other_its_polyfill(tmp_path):
    kernel = "__global__ void k(float2 *out, void *in) { *out = __bfloat1622float2(*(Pair *)in); }\n"
    project = Project(tmp_path, {"a.cu": f'#include "pair.h"\n{kernel}'}, low="10.2", high="12.4")
    assert "float2 __bfloat1622float2(" in project.text("a.cu")


def test_a_choice_between_two_missing_values_fails_whole(fixed):
    values = "CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT : CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED"
    body = f"    int a = first ? {values};\n    return cuInit(a);\n"
    project = fixed(f"#include <cuda.h>\nCUresult f(bool first) {{\n{body}}}\n")
    assert "if (" not in fallback(project)


def test_a_macro_that_wraps_a_function_of_its_own_name_reads_the_status(tmp_path):
    check = "void check(CUresult, int);\n#define check(status) { check((status), __LINE__); }\n"
    body = "    check(cuCtxGetId(0, id));\n"
    project = Project(tmp_path, f"#include <cuda.h>\n{check}void f(unsigned long long *id) {{\n{body}}}\n")
    assert "check(CUDA_ERROR_NOT_SUPPORTED);" in fallback(project)


def test_an_overload_whose_header_is_missing_costs_the_others_nothing(tmp_path):
    kernel = "#include <cuda_fp16.h>\n__global__ void k(half *p) { p[0] = __hmax(p[0], p[1]); }\n"
    Project(tmp_path, {"a.cu": kernel}, low="10.2", high="12.4").assert_settled()


def test_a_check_keeps_its_namespace(fixed):
    source = """
        #include <cuda.h>
        namespace gpu { inline void must(CUresult status) { if (status) throw status; } }
        void f(void *p) {
            CUtensorMap map{};
            gpu::must(cuMemFree(CUdeviceptr(p) + map.opaque[0]));
        }
    """
    assert "gpu::must(CUDA_ERROR_NOT_SUPPORTED);" in fixed(source).text()


@pytest.mark.parametrize(
    ("result", "leave", "ending"),
    [("Handle", "throw 1", "return Handle(1);"), ("int", "{ info = 1; goto done; }", "done: return info;")],
)
def test_one_arm_fails_through_a_check_that_no_return_can_follow(fixed, result, leave, ending):
    source = f"""
        #include <cuda.h>
        #define MUST(call) do {{ if ((call) != CUDA_SUCCESS) {leave}; }} while (0)
        struct Handle {{ explicit Handle(int) {{}} }};
        {result} f(int info) {{
            MUST(cuInit(0));
            if (info) {{
                info = CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT + 1;
            }}
            {ending}
        }}
    """
    assert "MUST(CUDA_ERROR_NOT_SUPPORTED);" in fixed(source).text()


def test_an_unlock_between_a_call_and_the_test_of_its_status_is_not_skipped(tmp_path):
    source = """
        #include <cuda_runtime.h>
        #include <mutex>
        std::mutex mutex;
        int add(cudaGraph_t graph, cudaGraphNode_t *node, bool as_node) {
            mutex.lock();
            if (as_node) {
                cudaGraphNodeParams params = {};
                const cudaError_t status = cudaGraphAddNode(node, graph, nullptr, 0, &params);
                mutex.unlock();
                if (status != cudaSuccess) return -1;
                return 0;
            }
            mutex.unlock();
            return 0;
        }
    """
    plan = Project(tmp_path, source, "12.1", "12.2").plan
    assert not plan.fixes
    assert any("skip the clean-up" in reason for reason in plan.unfixed.values())


def in_loop(statements):
    loop = f"for (int i = 0; i < n; ++i) {{\nif (p[i]) {{\n{statements}\n}}\nwork(i);\n}}"
    return (
        f"#include <cuda.h>\nvoid work(int);\nCUresult f(void **p, int n) {{\n{loop}\nreturn cuInit(0);\n}}\n"
    )


def test_an_error_path_that_goes_on_with_the_loop_still_does(fixed):
    failing = "if (cuTensorMapReplaceAddress(&map, p[i])) {\nwork(-1);\ncontinue;\n}"
    assert fallback(fixed(in_loop(MAP + failing))).split() == ["work(-1);", "continue;"]


def test_a_round_that_is_skipped_before_the_use_is_still_skipped(fixed):
    using = "if (CUresult e = cuTensorMapReplaceAddress(&map, p[i])) return e;"
    assert (
        "continue" in fixed(in_loop(f"if (i) continue;\n{MAP}{using}")).code_on("11.8").rpartition(" f (")[2]
    )


@pytest.mark.parametrize(("user", "throws"), [("Map all(0);", False), ("void g() { Map one(0); }", True)])
def test_a_constructor_does_not_throw_before_main(tmp_path, user, throws):
    body = f'{MAP}    if ({CALL}) throw std::runtime_error("no map");\n'
    project = Project(tmp_path, f"#include <cuda.h>\nstruct Map {{\nMap(void *p) {{\n{body}}}\n}};\n{user}\n")
    assert ("throw" in fallback(project)) is throws

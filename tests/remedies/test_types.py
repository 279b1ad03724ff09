"""A type that a release lacks, with all that depends on it."""

import pytest

from guardfix.model import Safety
from tests.support import Project, errors

USE = "    CUtensorMap map{};\n    out[0] = (int)map.opaque[0];\n"
UNDECLARABLE = "CUgraphNodeParams"  # From 12.2. The catalog has no layout of a union in a struct.
# A function, and a test that it has reported failure.
CONVENTIONS = {
    "library status": (
        f"CUresult f(int *out) {{\n{USE}    return CUDA_SUCCESS;\n}}",
        "f(&n) == CUDA_ERROR_NOT_SUPPORTED",
    ),
    "own enumeration": (
        "enum class Status { kOk, kInvalid, kUnimplemented };\n"
        f"Status f(int *out) {{\n{USE}    return Status::kOk;\n}}",
        "f(&n) == Status::kUnimplemented",
    ),
    "own macros": (
        "#define LIB_OK 0\n#define LIB_ERR_INVALID (-1)\n#define LIB_ERR_UNSUPPORTED (-2)\n"
        f"int f(int *out) {{\n    if (!out) return LIB_ERR_INVALID;\n{USE}    return LIB_OK;\n}}",
        "f(&n) == LIB_ERR_UNSUPPORTED",
    ),
    "false": (f"bool f(int *out) {{\n    if (!out) return false;\n{USE}    return true;\n}}", "!f(&n)"),
    "minus one": (f"int f(int *out) {{\n    if (!out) return -1;\n{USE}    return 0;\n}}", "f(&n) == -1"),
    "null": (f"int *f(int *out) {{\n    if (!out) return nullptr;\n{USE}    return out;\n}}", "!f(&n)"),
    "exception": (
        f'void f(int *out) {{\n    if (!out) throw std::runtime_error("no room");\n{USE}}}',
        "[&] { try { f(&n); } catch (const std::runtime_error &) { return true; } return false; }()",
    ),
    "check macro": (
        "#define CHECK(x) do { if ((x) != CUDA_SUCCESS) exit(7); } while (0)\n"
        f"int f(int *out) {{\n{USE}    CHECK(cuTensorMapReplaceAddress(&map, out));\n    return out[0];\n}}",
        "f(&n) && false",
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_function_stays_and_fails_in_its_own_way(fixed, convention):
    function, failed = CONVENTIONS[convention]
    project = fixed(
        "#include <cstdlib>\n#include <stdexcept>\n#include <cuda.h>\n"
        f"{function}\nint main() {{ int n = 0; return {failed} ? 7 : 0; }}\n"
    )
    assert project.run_on("11.8").returncode == 7


def test_the_configured_error_is_used(fixed):
    source = f"#include <cuda.h>\nlong f(int *out) {{\n{USE}    return 0;\n}}\n"
    assert "return 42" in fixed(source, errors={"long": "return 42;"}).code_on("11.8")


def test_no_exception_leaves_a_noexcept_function(tmp_path):
    source = f"#include <cuda.h>\nvoid f(int *out) noexcept {{\n{USE}}}\n"
    assert "throw" not in Project(tmp_path, source, errors={"void": "throw 1;"}).text()


@pytest.mark.parametrize("result", ["float", "int", "bool", "const char *"])
def test_a_value_is_never_made_up(tmp_path, result):
    plan = Project(
        tmp_path, f"#include <cuda.h>\n{result} f() {{ return ({result})sizeof({UNDECLARABLE}); }}\n"
    ).plan
    assert not plan.fixes
    (reason,) = plan.unfixed.values()
    assert "cannot tell how it reports a failure" in reason


def test_fatal_leaves_no_parameter_unused(fixed):
    source = """
        #include <cuda.h>
        float scale(int index) {
            CUgraphNodeParams nodes[2]{};
            return int(nodes[index].type) * .5f;
        }
    """
    assert "abort" in fixed(source, "12.0", "13.0", safety=Safety.FATAL).code_on("12.0")


def test_helpers_that_only_the_feature_used_go_with_it(fixed):
    project = fixed("""
        #include <cuda.h>
        static int calls;
        static size_t pitch(size_t width) { return width * 4; }
        static size_t shared(size_t width) { return width + 1; }
        CUresult encode(void *base, size_t width) {
            CUtensorMap map;
            map.opaque[0] = pitch(width) + shared(width) + calls++;
            return cuTensorMapReplaceAddress(&map, base);
        }
        size_t other() { return shared(1); }
    """)
    assert "return shared ( 1 )" in project.code_on("11.8")


def test_names_that_only_look_dependent_stay(fixed):
    files = {
        "a.cpp": """
            #include <cuda.h>
            static size_t helper(const CUtensorMap &map) { return map.opaque[0]; }
            CUresult f(bool tiled, int *out) {
                int map = 3;
                if (tiled) {
                    CUtensorMap map{};
                    return helper(map) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
                }
                *out = map;
                return CUDA_SUCCESS;
            }
        """,
        "b.cpp": """
            #include <cuda.h>
            CUresult f(bool, int *);
            static int helper(int value) { return value * 2; }
            int main() { int value = 0; return f(false, &value) == CUDA_SUCCESS ? helper(value) : 0; }
        """,
    }
    project = fixed(files)
    assert set(project.patched) == {"a.cpp"}
    assert project.run_on("11.8").returncode == 6


def test_what_follows_a_switched_off_block_is_not_skipped(fixed):
    source = """
        #include <cuda.h>
        static int locks;
        static CUresult encode(void *base) {
            CUresult status = CUDA_SUCCESS;
            ++locks;
            if (base) {
                CUtensorMap map;
                status = cuTensorMapReplaceAddress(&map, base);
            }
            --locks;
            return status;
        }
        int main(void) { return encode(&locks) == CUDA_ERROR_NOT_SUPPORTED ? 7 + locks : 0; }
    """
    assert fixed({"a.c": source}).run_on("11.8").returncode == 7


def test_a_member_takes_its_initializer_and_its_accessor_along(fixed):
    files = {
        "a.h": """
            #pragma once
            #include <cuda.h>
            class Copier {
             public:
              explicit Copier(int count);
              CUresult Init(void* base);
              int count() const { return count_; }
              const CUtensorMap& map() const { return map_; }
             private:
              CUtensorMap map_;
              int count_;
            };
        """,
        "a.cpp": """
            #include "a.h"
            Copier::Copier(int count)
                : map_(),
                  count_(count) {}
            CUresult Copier::Init(void* base) {
              return cuTensorMapReplaceAddress(&map_, base);
            }
            int main() { Copier copier(7); return copier.Init(nullptr) ? copier.count() : 0; }
        """,
    }
    assert fixed(files).run_on("11.8").returncode == 7


def test_a_handle_that_is_never_made_need_not_be_released(fixed):
    project = fixed("""
        #include <cuda.h>
        class Library {
        public:
            ~Library() { if (handle_) cuLibraryUnload(handle_); }
            CUresult load(const char *code) { return cuLibraryLoadData(&handle_, code, 0, 0, 0, 0, 0, 0); }
        private:
            CUlibrary handle_ = nullptr;
        };
        int main() { return Library().load("a") == CUDA_ERROR_NOT_SUPPORTED ? 7 : 0; }
    """)
    assert project.run_on("11.8").returncode == 7


def test_a_signature_goes_from_a_header_that_c_and_cpp_share(fixed):
    files = {
        "a.h": """
            #pragma once
            #include <cuda.h>
            #ifdef __cplusplus
            extern "C" {
            #endif
            CUresult load(CUlibrary *library);
            CUresult try_load(void);
            #ifdef __cplusplus
            }
            #endif
        """,
        "a.c": """
            #include "a.h"
            CUresult load(CUlibrary *library) { return cuLibraryLoadData(library, 0, 0, 0, 0, 0, 0, 0); }
        """,
        "b.cpp": """
            #include "a.h"
            CUresult try_load() {
                CUlibrary library;
                return load(&library);
            }
        """,
    }
    assert "try_load ( ) { return CUDA_ERROR_NOT_SUPPORTED" in fixed(files).code_on("11.8")


def test_an_override_stays(fixed):
    project = fixed("""
        #include <cuda.h>
        struct Step { virtual CUresult run(void *base) = 0; };
        struct Tiled final : Step {
            CUresult run(void *base) override {
                return cuTensorMapReplaceAddress(&map, base);
            }
            CUtensorMap map;
        };
        int main() { return Tiled().run(nullptr) == CUDA_ERROR_NOT_SUPPORTED ? 7 : 0; }
    """)
    assert project.run_on("11.8").returncode == 7


def test_a_member_under_an_option_leaves_the_other_option_alone(fixed):
    project = fixed("""
        #include <cuda.h>
        struct State {
        #ifndef PLAIN
            CUtensorMap map;
        #else
            int map;
        #endif
        };
        CUresult f(State *state, void **out) {
            *out = &state->map;
            return CUDA_SUCCESS;
        }
    """)
    assert "!defined(PLAIN)" in project.text() or "defined(PLAIN) ||" in project.text()


def test_a_newer_field_that_is_only_zeroed_is_left_out(fixed):
    source = """
        #include <cuda.h>
        CUresult add(CUgraph graph, CUgraphNode *node, CUfunction kernel) {
            CUDA_KERNEL_NODE_PARAMS params = {0};
            params.func = kernel;
            params.kern = NULL;
            return cuGraphAddKernelNode(node, graph, NULL, 0, &params);
        }
    """
    assert "( node , graph ," in fixed({"a.c": source}).code_on("11.8")


def test_an_old_style_definition_is_not_cut_in_two(tmp_path, toolkit):
    source = """
        #include <cuda.h>
        CUresult encode(base)
            void *base;
        {
            CUtensorMap map;
            return cuTensorMapReplaceAddress(&map, base);
        }
    """
    project = Project(tmp_path, {"a.c": source})
    assert not project.plan.complete or errors(toolkit("11.8"), project.after) == ""


FP8 = "#include <cuda_runtime_api.h>\n#include <cuda_fp8.h>\n"
NEIGHBOURS = {
    "specialization": (
        "template <class T> struct Bits { enum { value = 32 }; };\n"
        "template <> struct Bits<__nv_fp8_e4m3> { enum { value = 8 }; };\n"
        "int main() { return Bits<float>::value; }\n"
    ),
    "instantiation": (
        "template <class T> int bits() { return 8 * sizeof(T); }\n"
        "template int bits<__nv_fp8_e4m3>();\n"
        "int main() { return bits<float>(); }\n"
    ),
    "instantiation by macro": (
        "template <class T> int bits() { return 8 * sizeof(T); }\n"
        "#define INSTANTIATE(T) template int bits<T>();\nINSTANTIATE(__nv_fp8_e4m3)\n"
        "int main() { return bits<float>(); }\n"
    ),
    "overload": (
        "inline int bits(float) { return 32; }\n"
        "inline int bits(__nv_fp8_e4m3) { return 8; }\n"
        "int main() { return bits(1.f); }\n"
    ),
    "type test": (
        "#include <type_traits>\ntemplate <class T> int bits() {\n"
        "    if (std::is_same<T, __nv_fp8_e4m3>::value) {\n        return 8;\n    }\n    return 32;\n}\n"
        "int main() { return bits<float>(); }\n"
    ),
    "what the header included": "int main() { return 16 * sizeof(__half); }\n",
}


@pytest.mark.parametrize("kind", NEIGHBOURS)
def test_other_types_still_work_beside_a_missing_one(fixed, kind):
    assert fixed(FP8 + NEIGHBOURS[kind], "11.7", "11.8").run_on("11.7").returncode == 32


def test_a_type_that_runs_through_the_project_names_the_real_minimum(tmp_path):
    files = {"state.h": "#pragma once\n#include <cuda.h>\nstruct State { CUtensorMap map; };\n"}
    for number in range(12):
        files[f"part{number}.cpp"] = (
            f'#include "state.h"\nCUresult f{number}(State *state) {{\n'
            "    state->map = CUtensorMap();\n    return CUDA_SUCCESS;\n}\n"
        )
    plan = Project(tmp_path, files).plan
    assert not plan.fixes
    assert any("12.0" in reason for reason in plan.unfixed.values())


ANSWERS = {
    "less": "if (a < b) return -1;\n    return ((const CUtensorMap *)a)->opaque[0] > 0;",
    "not found": "if (a != b && ((const CUtensorMap *)a)->opaque[0]) return b - a;\n    return -1;",
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_minus_one_is_no_failure_where_it_is_an_answer(tmp_path, answer):
    source = f"#include <cuda.h>\nint f(const char *a, const char *b) {{\n    {ANSWERS[answer]}\n}}\n"
    plan = Project(tmp_path, source).plan
    assert [fix.reason for fix in plan.fixes] == ["Declares the type."]


def test_a_declaration_at_the_top_does_not_take_the_whole_body(fixed):
    source = """
        #include <cuda.h>
        static CUresult f(void *base) {
            CUtensorMap map;
            if (!base)
                return CUDA_SUCCESS;
            return cuTensorMapReplaceAddress(&map, base);
        }
        int main(void) { char base; return f(0) == CUDA_SUCCESS && f(&base) != CUDA_SUCCESS ? 7 : 0; }
    """
    assert fixed({"a.c": source}).run_on("11.8").returncode == 7


def test_a_prototype_of_two_functions_keeps_the_one_that_is_used(fixed):
    fixed("""
        #include <cuda.h>
        static int twice(int), thrice(int);
        CUresult f(int *out) {
            *out = twice(sizeof(CUtensorMap));
            return CUDA_SUCCESS;
        }
        int g(int value) { return thrice(value); }
        static int twice(int value) { return 2 * value; }
        static int thrice(int value) { return 3 * value; }
    """)


def test_an_assignment_operator_outlives_a_member(fixed):
    project = fixed("""
        #include <utility>
        #include <cuda.h>
        struct Library {
            Library &operator=(Library &&other) noexcept {
                std::swap(handle, other.handle);
                std::swap(uses, other.uses);
                return *this;
            }
            CUlibrary handle;
            int uses;
        };
    """)
    assert "swap ( uses , other . uses )" in project.code_on("11.8")

"""Operators on half types, which releases before 12.2 lack on old architectures."""

import pytest

from tests.support import Project

HALF = "#include <cuda_fp16.h>\n"
ADD = "template <class T> __device__ T add(T a, T b) { return a + b; }\n"
OWN = "__device__ inline __half operator+(const __half &a, const __half &b) { return a; }\n"
TO = (
    "template <class To, class From> __device__ To to(From a) { return a; }\n"
    "template <> __device__ half to(float a) { return __float2half(a); }\n"
    "template <> __device__ float to(half a) { return __half2float(a); }\n"
)
USES = {
    "explicit instance": f"{ADD}template __device__ half add<half>(half, half);",
    "deduced": f"{ADD}__global__ void k(half *p) {{ *p = add(p[0], p[1]); }}",
    "through two templates": (
        f"{ADD}template <class U> __global__ void k(U *p) {{ *p = add(*p, *p); }}\n"
        "void run(half *p) { k<<<1, 1>>>(p); }"
    ),
    "class template": "template <class T> struct S { T v; __device__ T f() { return v + v; } };\nS<half> s;",
    "instance by a macro": (
        f"{ADD}#define MAKE(T) template __device__ T add<T>(T, T);\nMAKE(float)\nMAKE(half)"
    ),
    "instance by its parameters": f"{ADD}template __device__ half add(half, half);",
    "instance by a macro and its parameters": (
        "template <class T> __global__ void k(T *p) { *p = p[0] + p[1]; }\n"
        "#define MAKE(T) template __global__ void k(T * p);\nMAKE(half)"
    ),
    "result of a specialisation": f"{TO}__device__ half f(float a) {{ return to<half>(a) + to<half>(a); }}",
    "method outside its class": (
        "template <class T> struct S { __device__ T f(T); };\n"
        "template <class U> __device__ U S<U>::f(U a) { return a + a; }\ntemplate struct S<half>;"
    ),
    "macro": "#define SUM(a, b) ((a) + (b))\n__device__ half f(half *p) { return SUM(p[0], p[1]); }",
    "lanes": "__device__ half f(half2 p) { return p.x + p.y; }",
    "brought into a namespace": (
        "namespace my { using ::half; }\n__device__ my::half f(my::half a) { return a + a; }"
    ),
    "alias": "using real = half;\n__device__ real f(real a, real b) { return a + b; }",
    "macro for the type": "#define REAL half\n__device__ REAL f(REAL a, REAL b) { return a + b; }",
    "member": "struct P { half x, y; };\n__device__ half f(P p) { return p.x + p.y; }",
    "auto": "__device__ half f(half *p) { auto a = p[0]; auto b = p[1]; return (a) + b; }",
    "cast": "__device__ half f(float a, float b) { return (half)a + half(b); }",
    "intrinsic on the left": "__device__ half f(half a) { return __float2half(1) + a; }",
}
OTHERS = {
    "only float": f"{ADD}__global__ void k(half *h, float *p) {{ *p = add(*p, __half2float(*h)); }}",
    "alias that is float in this branch": (
        "struct B { half d; };\n#ifdef F16\nusing real = half;\n#else\nusing real = float;\n#endif\n"
        "#ifndef F16\n__device__ real f(real d) { return d * d; }\n#endif"
    ),
    "another library's type": "__device__ sycl::half f(sycl::half a, half) { return a + a; }",
    "pointers": "__device__ half f(half *p, half *q, int n) { return *(p + n + (q - p)); }",
    "converted by a template": f"{TO}__device__ float f(half a) {{ return to<float>(a) + to<float>(a); }}",
    "pointer parameter of an instance in a macro": (
        "template <class T> void run(T *p) {}\n#define MAKE(T) template void run<T>(T * p);\nMAKE(half)"
    ),
    "specialised": (
        f"{ADD}template <> __device__ half add<half>(half a, half) {{ return a; }}\n"
        "__device__ half f(half a) { return add(a, a); }"
    ),
    "overloaded": (
        f"{ADD}__device__ half add(half a, half) {{ return a; }}\n"
        f"__device__ half f(half a) {{ return add(a, a); }}"
    ),
    "discarded": (
        "template <class T> __device__ T add(T a) {\n"
        " if constexpr (sizeof(T) > 2) return a + a; else return a; }\n"
        "__device__ half f(half a) { return add(a); }"
    ),
    "instance under a guard": (
        f"{ADD}#if __CUDA_ARCH__ >= 530\n__device__ half f(half a) {{ return add(a, a); }}\n#endif"
    ),
    "own operator for those builds": (
        f"#if __CUDA_ARCH__ < 530 && defined(__CUDA_ARCH__) && CUDART_VERSION < 12020\n{OWN}#endif\n"
        "__device__ half f(half a) { return a + a; }"
    ),
    "own operator for builds that turn the toolkit's off": OWN,
}


def project(tmp_path, code):
    return Project(tmp_path, {"a.cu": f"{HALF}{code}\n"}, "12.1", "12.2", architectures=(520,))


@pytest.mark.parametrize("kind", USES)
def test_an_operator_is_found_where_the_type_gets_to(tmp_path, kind):
    found = project(tmp_path, USES[kind])
    assert found.symbols == ["operator+"]
    found.assert_settled()


@pytest.mark.parametrize("kind", OTHERS)
def test_no_finding(tmp_path, kind):
    assert project(tmp_path, OTHERS[kind]).symbols == []


def test_an_own_operator_is_kept_to_the_releases_that_lack_it(tmp_path):
    found = project(tmp_path, f"#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 530\n{OWN}#endif")
    assert [(each.symbol, each.rule) for each in found.findings] == [("operator+", "redeclared")]
    found.assert_settled()


def test_an_own_declaration_counts_after_a_condition_that_ends_like_template_arguments(tmp_path):
    code = "#if CUDART_VERSION<12020\ntypedef half real;\n#else\ntypedef float real;\n#endif\n"
    assert project(tmp_path, f"{code}__device__ real f(real a) {{ return a + a; }}").symbols == ["operator+"]


def test_a_fix_that_leaves_an_operator_failing_is_withheld(tmp_path, monkeypatch):
    files = {
        "twice.cuh": f"{HALF}template <class T> __device__ T twice(T a) {{ return a + a; }}\n",
        "a.cu": '#include "twice.cuh"\n__global__ void k(__half *p) { *p = twice(*p); }\n',
    }
    assert Project(tmp_path, files, "11.8", "12.4").plan.fixes
    monkeypatch.setattr("guardfix.rules.reference.own_operators", lambda *_: [])
    assert not Project(tmp_path, files, "11.8", "12.4").plan.fixes


def test_a_type_that_is_not_followed_to_the_end_is_named(tmp_path, monkeypatch):
    files = {
        "twice.cuh": "template <class T> __device__ T twice(T a) { return a + a; }\n",
        "a.cu": '#include <cuda_fp16.h>\n#include "twice.cuh"\n'
        "__global__ void k(__half *p) { *p = twice(*p); }\n",
    }
    assert Project(tmp_path, files, "11.8", "12.4").symbols == ["operator+"]
    monkeypatch.setattr("guardfix.facts.operators._MOST_FOLLOWED", 0)
    plan = Project(tmp_path, files, "11.8", "12.4").plan
    assert [(paths, "half-precision" in what) for what, paths in plan.unchecked] == [(("a.cu",), True)]


def test_libclang_is_not_asked_for_a_type_that_a_local_or_a_cast_shows(tmp_path, monkeypatch):
    monkeypatch.setattr("guardfix.facts.oracle.Oracle._parse", None)
    code = "__device__ half f(half *p, int i) { return __hmax(p[i], reinterpret_cast<half &>(i)); }"
    assert Project(tmp_path, {"a.cu": f"{HALF}{code}\n"}, "10.2", "12.2").symbols == ["__hmax"]

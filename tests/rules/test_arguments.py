"""Calls whose arguments do not simply stand after the name, from 12.9 to 13.0."""

import pytest

from tests.support import Project

HEADERS = "#include <cuda.h>\n#include <cuda_runtime.h>\n#include <utility>\n"
F = "int f(void *p, int d, cudaStream_t s, CUcontext *c, size_t n)"
PACK = "template <class... A> int pre(A &&...a) { return cudaMemPrefetchAsync(std::forward<A>(a)...); }\n"
VARIADIC = "#define PRE(...) cudaMemPrefetchAsync(__VA_ARGS__)\n"
CHECKED = "template <class G, class... A> int checked(G g, A... a) { return g(a...); }\n"

IN_PLACE = {
    "after a bare macro": f"#define BEGIN {{\n{F} {{ BEGIN\ncuCtxCreate(c, 0, d);\n}} return 0; }}",
    "after &&": f"{F} {{ d && cuCtxCreate(c, 0, d); return 0; }}",
    "with comparisons": f"{F} {{ return cudaMemPrefetchAsync(p, n < 4 ? n : 4, d > 0 ? d : 0, s); }}",
    "with NULL for the stream": f"#define NULL 0L\n{F} {{ return cudaMemPrefetchAsync(p, n, 1, NULL); }}",
    "with a macro for the stream": f"{F} {{ return cudaMemPrefetchAsync(p, n, 1, cudaStreamPerThread); }}",
    "using": f"namespace gpu {{ using ::cuCtxCreate;\n{F} {{ return cuCtxCreate(c, 0, d); }} }}",
    "using, qualified": (
        f"namespace gpu {{ using ::cuCtxCreate; }}\n{F} {{ return gpu::cuCtxCreate(c, 0, d); }}"
    ),
    "macro, in a file that names the struct": (
        "cudaMemLocation *other;\n#define SHARE(at) cudaMemAdvise(p, 4, cudaMemAdviseSetAccessedBy, at)\n"
        f"{F} {{ return SHARE(d); }}"
    ),
}
FORWARDED = {
    "pack": f"{PACK}{F} {{ return pre(p, n, d, s); }}",
    "pack, with and without a default": f"{PACK}{F} {{ return pre(p, n, d, s) + pre(p, n, 0); }}",
    "pack through a second pack": (
        f"{PACK}template <class... B> int outer(B... b) {{ return pre(b...); }}\n"
        f"{F} {{ return outer(p, n, d, s); }}"
    ),
    "variadic macro": f"{VARIADIC}{F} {{ return PRE(p, n, d, s); }}",
    "named variadic macro": (
        f"#define NEW(c, rest...) cuCtxCreate(c, ##rest)\n{F} {{ return NEW(c, 0, d); }}"
    ),
    "macro for several": f"#define span p, n\n{F} {{ return cudaMemPrefetchAsync(span, d, s); }}",
    "macro with parameters for several": (
        f"#define ON(x) x, s\n#define TO(x) ON(x)\n{F} {{ return cudaMemPrefetchAsync(p, n, TO(d)); }}"
    ),
    "wrapper": f"{CHECKED}{F} {{ return checked(&cuCtxCreate, c, 0, d); }}",
    "wrapper that adds an argument": (
        "template <class G, class... A> int first(G g, A... a) { return (*g)(a..., 0); }\n"
        f"{F} {{ return first(cuCtxCreate, c, 0); }}"
    ),
    "wrapping macro": f"#define CALL(g, ...) g(__VA_ARGS__)\n{F} {{ return CALL(cuCtxCreate, c, 0, d); }}",
    "name and list": f"#define CALL(g, list) g list\n{F} {{ return CALL(cuCtxCreate, (c, 0, d)); }}",
    "pack of a lambda": (
        f"{F} {{\nauto go = [](auto... a) {{ return cuCtxCreate(a...); }};\nreturn go(c, 0, d);\n}}"
    ),
    "template argument": (
        "template <auto G, class... A> int with(A... a) { return G(a...); }\n"
        f"{F} {{ return with<cuCtxCreate>(c, 0, d); }}"
    ),
    "macro for the name": f"#define DRIVER(g) (g)\n{F} {{ return DRIVER(cuCtxCreate)(c, 0, d); }}",
    "alias of an alias": f"#define make cuCtxCreate\n#define create make\n{F} {{ return create(c, 0, d); }}",
    "typed pointer": (
        f"{F} {{\nCUresult (*g)(CUcontext *, unsigned, int) = cuCtxCreate;\nreturn g(c, 0, d);\n}}"
    ),
    "auto pointer": f"{F} {{\nauto g = cuCtxCreate;\nreturn g(c, 0, d);\n}}",
    "argument under an option": (
        f"{F} {{\nreturn cuCtxCreate(c,\n#ifdef SPIN\n1,\n#else\n0,\n#endif\nd);\n}}"
    ),
}
# With the start of the reason.
DOUBTFUL = {
    "pack that nothing fills": (PACK, "a pack or a macro hides"),
    "macro from outside": (f"{F} {{ return cuCtxCreate(ARGUMENTS); }}", "a pack or a macro hides"),
    "wrapper from outside": (
        f"{F} {{ return std::invoke(cuCtxCreate, c, 0, d); }}",
        "it is handed to std::invoke",
    ),
    "wrapper that gives a function": (f"{F} {{ return traced(cuCtxCreate)(c, 0, d); }}", "it is handed to"),
    "tuple": (f"{F} {{ return std::apply(cuCtxCreate, std::tuple(c, 0, d)); }}", "it is handed to"),
    "macros without end": (
        "#define M0(g) (void)g\n"
        + "".join(f"#define M{n + 1}(g) {f'M{n}(g); ' * 20}\n" for n in range(7))
        + "void f() { M7(cuCtxCreate) }",
        "a pack or a macro hides",
    ),
    "callers that disagree": (
        f"{PACK}{F} {{ cudaMemLocation to{{}}; return pre(p, n, d, s) + pre(p, n, to, 0, s); }}",
        "some of its callers",
    ),
    "pasted": (f"#define GPU(name) cu##name\n{F} {{ return GPU(CtxCreate)(c, 0, d); }}", "a macro builds"),
    "pasted and called": (
        f"#define GPU(name, ...) cu##name(__VA_ARGS__)\n{F} {{ return GPU(CtxCreate, c, 0, d); }}",
        "a macro builds",
    ),
    "split by a backslash": (f"{F} {{ return cuCtx\\\nCreate(c, 0, d); }}", "a backslash splits"),
    "type of a template's parameter": (
        "cudaMemLocation *other;\ntemplate <class T> int f(void *p, T at) {\n"
        "return cudaMemAdvise(p, 4, cudaMemAdviseSetAccessedBy, at); }",
        "the type of its argument at",
    ),
}
PORTABLE = {
    "guarded argument": f"{F} {{ return cuCtxCreate(c,\n#if CUDA_VERSION >= 13000\n0,\n#endif\n0, d); }}",
    "guarded callers": (
        f"{PACK}{F} {{\n#if CUDART_VERSION >= 13000\nreturn pre(p, n, cudaMemLocation{{}}, 0, s);\n"
        "#else\nreturn pre(p, n, d, s);\n#endif\n}"
    ),
    "guarded macro": (
        "#if CUDA_VERSION >= 13000\n#define FLAGS 0, 0\n#else\n#define FLAGS 0\n#endif\n"
        f"{F} {{ return cuCtxCreate(c, FLAGS, d); }}"
    ),
    "guarded variable": (
        "int f(void *p) {\n#if CUDART_VERSION >= 13000\ncudaMemLocation at{};\n#else\nint at = 0;\n#endif\n"
        "return cudaMemAdvise(p, 4, cudaMemAdviseSetAccessedBy, at); }"
    ),
    "entry of a list": "#define ALL(X) X(cuCtxCreate, 1, 2, 3)\n#define T(g, a, b, c) int g##_;\nALL(T)",
    "member that a macro calls": (
        "struct { int (*cuCtxCreate)(CUcontext *, int, int); } table;\n"
        f"#define CALL(g, ...) table.g(__VA_ARGS__)\n{F} {{ return CALL(cuCtxCreate, c, 0, d); }}"
    ),
    "address beside a name": 'void note(void *, const char *);\nvoid f() { note((void *)cuCtxCreate, "x"); }',
}


def project_of(folder, code):
    return Project(folder, f"{HEADERS}{code}\n", "12.9", "13.0")


@pytest.mark.parametrize("kind", IN_PLACE | FORWARDED)
def test_an_old_call_is_fixed(tmp_path, kind):
    project = project_of(tmp_path, (IN_PLACE | FORWARDED)[kind])
    (finding,) = project.findings
    assert (finding.rule, list(map(str, finding.fails_on))) == ("signature-changed", ["13.0"])
    project.assert_settled()
    assert (f"cuda_compat_{finding.symbol}" in project.text()) == (kind in FORWARDED)


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_a_call_that_cannot_be_read_is_reported_and_left(tmp_path, kind):
    code, reason = DOUBTFUL[kind]
    plan = project_of(tmp_path, code).plan
    assert [why[: len(reason)] for why in plan.unfixed.values()] == [reason]
    assert not plan.fixes


@pytest.mark.parametrize("kind", PORTABLE)
def test_a_call_that_fits_every_release_is_no_finding(tmp_path, kind):
    assert project_of(tmp_path, PORTABLE[kind]).symbols == []


def test_arguments_are_counted_for_each_build(tmp_path):
    call = "cudaGraphAddDependencies(g, a, a,\n#if CUDART_VERSION >= 12030\nnullptr,\n#endif\n1)"
    code = f"{HEADERS}int f(cudaGraph_t g, cudaGraphNode_t *a) {{\nreturn {call};\n}}\n"
    project = Project(tmp_path, code, "12.2", "13.0")
    (finding,) = project.findings
    assert (str(finding.fails_on[0]), str(finding.fails_on[-1])) == ("12.3", "12.9")
    project.assert_settled()


def test_a_pack_for_a_removed_function_is_forwarded(tmp_path):
    project = project_of(
        tmp_path, f"#define NEW(...) cuCtxCreate_v2(__VA_ARGS__)\n{F} {{ return NEW(c, 0, d); }}"
    )
    project.assert_settled()
    assert "cuda_compat_cuCtxCreate_v2(__VA_ARGS__)" in project.text()


@pytest.mark.parametrize(
    ("header", "rules"), [("cuda_runtime.h", []), ("cuda_runtime_api.h", ["not-included"])]
)
def test_an_overload_for_the_new_type_needs_the_cpp_header(tmp_path, header, rules):
    call = "cudaMemAdvise(p, 4, cudaMemAdviseSetAccessedBy, to)"
    code = f"#include <{header}>\nint f(void *p, cudaMemLocation to) {{ return {call}; }}\n"
    project = Project(tmp_path, code, "12.9", "13.0")
    assert [finding.rule for finding in project.findings] == rules
    assert project.plan.complete


@pytest.mark.parametrize("oldest", ["11.0", "12.2"])
@pytest.mark.parametrize("braces", ["{}", "{0}"])
def test_braces_that_suit_a_number_and_a_struct_are_a_finding_without_a_fix(tmp_path, oldest, braces):
    source = (
        f"#include <cuda_runtime.h>\nint f(void *p) {{ return cudaMemPrefetchAsync(p, 4, {braces}, 0); }}\n"
    )
    project = Project(tmp_path, source, oldest, "13.0")
    assert [[str(each) for each in finding.fails_on] for finding in project.findings] == [["13.0"]]
    assert not project.plan.fixes

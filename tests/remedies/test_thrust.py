"""Thrust's and CUB's internals, lost members, and specialisations that newer releases refuse."""

import pytest

from tests.support import Project

FLAGS = ("-std=c++17", "-Wno-deprecated-declarations")
POINTER = """
    #include <thrust/memory.h>
    template <typename T> using Pointer = thrust::pointer<T, thrust::host_system_tag>;
    namespace std {
    template <typename T> struct iterator_traits<Pointer<T>> : iterator_traits<T *> {};
    }
"""


def project_of(tmp_path, code):
    return Project(
        tmp_path,
        {"a.cu": f"#include <thrust/device_vector.h>\n#include <cub/cub.cuh>\n{code}\n"},
        "11.8",
        "13.2",
    )


@pytest.mark.parametrize(
    ("code", "symbol", "first"),
    [
        ("thrust::cuda_cub::counting_iterator_t<int> *a;", "thrust::cuda_cub::counting_iterator_t", "13.0"),
        ("using namespace thrust::detail;\nis_pod<int> a;", "thrust::detail::is_pod", "12.6"),
        ("namespace thrust { detail::is_pod<int> a; }", "thrust::detail::is_pod", "12.6"),
        (
            "namespace thrust { namespace detail { template <> struct is_pod<A> {}; } }",
            "thrust::detail::is_pod",
            "12.6",
        ),
        (
            "namespace thrust { namespace detail { template <> struct is_const<A> {}; } }",
            "thrust::detail::is_const",
            "12.6",
        ),
        ("namespace thrust { template <> struct less<A> {}; }", "thrust::less", "13.0"),
        ("template <> struct thrust::iterator_traits<A> {};", "thrust::iterator_traits", "13.0"),
        ("template <> struct THRUST_NS_QUALIFIER::less<A> {};", "thrust::less", "13.0"),
        (
            "THRUST_NAMESPACE_BEGIN\ntemplate <> struct less<A> {};\nTHRUST_NAMESPACE_END",
            "thrust::less",
            "13.0",
        ),
        (
            "THRUST_NAMESPACE_BEGIN\nnamespace detail { is_pod<A> a; }\nTHRUST_NAMESPACE_END",
            "thrust::detail::is_pod",
            "12.6",
        ),
        ("thrust::plus<int>::result_type a;", "thrust::plus::result_type", "13.0"),
        ("bool a = cub::Traits<float>::PRIMITIVE;", "cub::Traits::PRIMITIVE", "13.0"),
    ],
)
def test_what_has_no_stand_in_is_reported(tmp_path, code, symbol, first):
    project = project_of(tmp_path, code)
    assert [(each.symbol, str(each.fails_on[0])) for each in project.findings] == [(symbol, first)]
    assert not project.plan.complete


@pytest.mark.parametrize(
    "code",
    [
        "thrust::detail::normal_iterator<int *> a;",
        "struct Less : thrust::less<int> {};",
        "THRUST_NAMESPACE_BEGIN\nstruct B;\nTHRUST_NAMESPACE_END\ntemplate <> struct less<A> {};",
        "namespace mine { template <> struct less<A> {}; }",
        "namespace thrust { namespace detail { struct mine {}; } }\nthrust::detail::mine a;",
        "struct Op { using result_type = int; };\nOp::result_type a;",
        "int f(Json json, thrust::tuple<int> one) { return json.get<int>() + thrust::get<0>(one); }",
        "namespace std { template <> struct iterator_traits<thrust::device_ptr<A>> {}; }",
        "#if defined(THRUST_DEVICE_COMPILER) && THRUST_DEVICE_COMPILER == 4\nint a;\n#endif",
        "cub::CachingDeviceAllocator a(true), b(8, 3);\ncub::CachingDeviceAllocator c(8, 3);",
    ],
)
def test_what_every_release_takes_is_left_alone(tmp_path, code):
    assert project_of(tmp_path, code).symbols == []


def test_a_trait_that_became_a_variable_is_specialised_as_one(tmp_path):
    special = "template <typename T> struct is_proxy_reference<Proxy<T>> : public true_type {};"
    project = project_of(tmp_path, f"namespace thrust::detail {{\n{special}\n}}")
    project.assert_settled()
    assert "#if THRUST_VERSION < 300100\n" in project.text("a.cu")
    assert "inline constexpr bool is_proxy_reference_v<Proxy<T>> = true_type::value;" in project.text("a.cu")


def test_the_traits_of_thrusts_pointer_are_left_to_thrust(fixed):
    project = fixed(
        {"a.cu": POINTER + "std::iterator_traits<Pointer<int>>::value_type a;\n"}, "12.9", "13.0", flags=FLAGS
    )
    assert "#if THRUST_VERSION < 300000\n" in project.text("a.cu")


def test_traits_whose_reference_is_read_are_kept(tmp_path):
    project = Project(
        tmp_path, POINTER + "std::iterator_traits<Pointer<int>>::reference f();\n", "12.9", "13.0"
    )
    assert (project.symbols, list(project.plan.fixes)) == (["thrust::pointer"], [])


def test_a_test_of_the_compiler_keeps_its_outcome(fixed):
    test = "#if THRUST_DEVICE_COMPILER == THRUST_DEVICE_COMPILER_NVCC\nint a = threadIdx.x;\n#endif\n"
    project = fixed(
        f"#include <thrust/version.h>\n#include <thrust/pair.h>\n{test}", "12.9", "13.0", flags=FLAGS
    )
    assert project.symbols == ["THRUST_DEVICE_COMPILER", "THRUST_DEVICE_COMPILER_NVCC"]


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("cub::CachingDeviceAllocator a(true, false);", "a(true);"),
        ("cub::CachingDeviceAllocator a{true, true};", "a{true};"),
        ("auto *a = new cub::CachingDeviceAllocator(8, 3, 7, 64, true, false);", "64, true);"),
        ("auto a = std::make_unique<cub::CachingDeviceAllocator>(8, 3, 7, 64, true, false);", "64, true);"),
    ],
)
def test_the_allocator_loses_its_debug_flag(tmp_path, code, kept):
    assert kept in project_of(tmp_path, f"#include <memory>\n{code}").text("a.cu")


def test_a_forward_declaration_gives_way_to_the_header(fixed):
    files = {
        "a.h": "namespace thrust {\ntemplate <typename T> struct complex;\n}\n",
        "a.cu": '#include "a.h"\n#include <thrust/complex.h>\nvoid f(thrust::complex<float> &) {}\n',
    }
    assert "#include <thrust/complex.h>" in fixed(files, "12.0", "12.9", flags=FLAGS).text("a.h")


def reducing(tmp_path, function):
    call = f"auto op = {function};\nreturn thrust::reduce(p, p + 8, 0, op);"
    return project_of(tmp_path, f"#include <thrust/reduce.h>\nint f(int *p, int n) {{\n{call}\n}}")


@pytest.mark.parametrize(
    ("function", "written"),
    [
        ("[=] __device__(int a, const int &b) { return a + b * n; }", "[=] __host__ __device__(int a"),
        ("[] __device__(int a, int b) -> int { return a + b; }", "|| THRUST_VERSION >= 200500"),
    ],
)
def test_the_host_gets_to_see_the_result_type_of_a_device_lambda(tmp_path, function, written):
    project = reducing(tmp_path, function)
    project.assert_settled()
    assert written in project.text("a.cu")


@pytest.mark.parametrize(
    "body",
    ["(int a, int b) { return g(a); }", "(A a, A b) { return a + b; }", "(int a, int) { return a + K; }"],
)
def test_a_lambda_that_may_need_the_device_is_only_reported(tmp_path, body):
    project = reducing(tmp_path, f"[] __device__{body}")
    assert (project.symbols, list(project.plan.fixes)) == (["thrust::reduce"], [])


def test_a_lambda_for_both_sides_is_left_alone(tmp_path):
    assert reducing(tmp_path, "[] __host__ __device__(int a, int b) { return a + b; }").symbols == []

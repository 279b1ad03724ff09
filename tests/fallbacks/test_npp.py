"""NPP's fallbacks serve thousands of functions, of which the templates' examples name few."""

import pytest

from tests.support import Project

HEAD = "#include <nppi.h>\n#include <stddef.h>\n"


def rules(project):
    return {(each.rule, str(each.fails_on[0])) for each in project.findings}


def test_any_function_gets_its_twin_also_by_address(tmp_path):
    project = Project(tmp_path, HEAD + "auto *mirror = &nppiMirror_16u_C4IR;\n", "12.9", "13.5")
    assert b"return nppiMirror_16u_C4IR_Ctx(" in project.patched["a.cpp"]
    project.assert_settled()


SETTER = HEAD + "void use(cudaStream_t s) { nppSetStream(s); }\n"


@pytest.mark.parametrize("newest", ["12.9", "13.5"])
def test_a_function_that_outlived_the_stream_calls_its_twin_with_the_stream(tmp_path, newest):
    files = {"a.cpp": SETTER, "b.cpp": "#include <npp.h>\nauto *f = &nppiCopy_8u_C1R;\n"}
    project = Project(tmp_path, files, "12.8", newest)
    project.assert_settled()
    guard, _, twin = project.text("b.cpp").partition("return nppiCopy_8u_C1R_Ctx(")
    assert twin
    assert {line for line in guard.splitlines() if line.startswith("#if CUDART")} == {
        "#if CUDART_VERSION >= 12090"
    }


@pytest.mark.parametrize(
    "other",
    [
        "#define COPY(type) nppiCopy_##type##_C1R\nauto *f = &COPY(8u);\n",
        "// This file is generated. Do not edit.\nauto *f = &nppiCopy_8u_C1R;\n",
    ],
)
def test_the_stream_is_only_kept_if_every_call_gets_it(tmp_path, other):
    files = {"a.cpp": SETTER, "b.cpp": other + HEAD}
    assert [each.symbol for each in Project(tmp_path, files, "12.8", "12.9").plan.unfixed] == ["nppSetStream"]


@pytest.mark.parametrize(
    ("size", "wanted"),
    [("int", ("signature-changed", "12.4")), ("size_t", ("signature-changed", "11.8"))],
)
@pytest.mark.parametrize("form", ["{} n; {}(area, &n);", "{} *n = 0; {}(area, n);"])
def test_the_width_of_a_buffer_size_tells_the_release(tmp_path, size, wanted, form):
    body = form.format(size, "nppiMaxGetBufferHostSize_32f_C1R")
    project = Project(tmp_path, f"{HEAD}void f(NppiSize area) {{ {body} }}\n", "11.8", "13.0")
    assert wanted in rules(project)
    assert {first for _, first in rules(project)} == {wanted[1], "13.0"}
    assert not project.plan.unfixed


def test_files_share_a_function_that_left_twice(tmp_path):
    code = HEAD + "int f(NppiSize area, Npp8u *p) { return nppiCopy_8u_C1R(p, 1, p, 1, area); }\n"
    Project(tmp_path, {"a.c": code, "b.cpp": code}, "12.9", "13.5").assert_settled()

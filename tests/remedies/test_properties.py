"""The forms that the read of a removed field of cudaDeviceProp takes."""

import pytest

from tests.support import Project

HEAD = """\
#include <cuda_runtime.h>
#define CHECK(call) do { if ((call) != cudaSuccess) return -1; } while (0)
int next();
int f(int d) {
    cudaDeviceProp p;
    CHECK(cudaGetDeviceProperties(&p, d));
"""


def patched(folder, body, name="a.cpp"):
    return Project(folder, {name: f"{HEAD}{body}\n    return 0;\n}}\n"}, "12.9", "13.0")


def test_a_few_reads_are_asked_for_in_place_and_checked_as_the_query_is(fixed):
    body = (
        "    if (p.major > 3 && p.computeMode == 1) {\n        return 1;\n    }\n    return p.clockRate;\n}\n"
    )
    text = fixed(HEAD + body, "12.9", "13.0").text()
    assert "compat" not in text
    assert (
        "#else\n    int computeMode = 0;\n"
        "    CHECK(cudaDeviceGetAttribute(&computeMode, cudaDevAttrComputeMode, d));\n"
        "    if (p.major > 3 && computeMode == 1) {\n#endif\n"
    ) in text


@pytest.mark.parametrize(
    "body",
    [
        "    int clockRate = p.clockRate;",
        "    next();\n    if (d)\n        return p.clockRate;",
        "    if (d >= 0 && p.clockRate) return 1;",
        "    while (next() < p.clockRate) {}",
        "    int a = next(), b = p.clockRate;",
        "    if (next()) goto end;\n    d += 0 * p.clockRate;\nend:",
        "    switch (next()) { case 0:\n        next();\n        return p.clockRate;\n    case 1:;\n    }",
        "    if (p.clockRate > 5) return 1;\n    if (p.clockRate > 4) return 2;",
    ],
)
def test_a_helper_asks_where_no_variable_can_stand_before_the_statement(tmp_path, body):
    project = patched(tmp_path, body)
    project.assert_settled()
    assert "cuda_compat_device_" in project.text()
    assert "int clockRate = 0" not in project.text()


def test_overlap_is_the_number_of_copy_engines_only_in_a_test(tmp_path):
    text = patched(tmp_path, "    if (!p.deviceOverlap) return 1;\n    d = p.deviceOverlap;").text()
    assert "if (!p.asyncEngineCount) return 1;" in text
    assert "d = (int)(p.asyncEngineCount > 0);" in text


def test_a_write_is_told_what_to_do(tmp_path):
    project = patched(tmp_path, "    p.clockRate = 1000;")
    (why,) = project.plan.unfixed.values()
    assert "keep the value in a variable" in why

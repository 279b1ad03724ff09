"""A project's own old copy of CUB."""

import pytest

from tests.support import Project

TEXTURES = "iterator/tex_ref_input_iterator.cuh"
COPY = {
    "extern/cub/cub.cuh": f'#pragma once\n#include "util_namespace.cuh"\n#include "{TEXTURES}"\n',
    "extern/cub/util_namespace.cuh": "#pragma once\n#ifndef CUB_NS_PREFIX\n#define CUB_NS_PREFIX\n#endif\n",
    f"extern/cub/{TEXTURES}": "namespace cub { struct Sum {}; typedef texture<int> Reference; }\n",
}
OWN, THRUST = '#include "extern/cub/cub.cuh"\n', "#include <thrust/sort.h>\n"
FLAGS = ("-std=c++17", "-Wno-deprecated-declarations", "-DCCCL_IGNORE_DEPRECATED_API")


def test_newer_releases_take_the_toolkits_and_have_its_names_checked(fixed):
    project = fixed({**COPY, "a.cu": f"{OWN}cub::Sum sum;\n"}, "11.8", "13.0", flags=FLAGS)
    assert [(each.rule, str(each.fails_on[0])) for each in project.findings] == [
        ("outdated-copy", "12.0"),
        ("removed", "13.0"),
    ]


@pytest.mark.parametrize(("includes", "first"), [(OWN + THRUST, "11.5"), (THRUST + OWN, "12.0")])
def test_thrust_refuses_to_follow_it(tmp_path, includes, first):
    (finding,) = Project(tmp_path, {**COPY, "a.cu": includes}, "11.2", "12.0").findings
    assert str(finding.fails_on[0]) == first


def test_a_newer_copy_is_left_alone(tmp_path):
    files = {**COPY, "extern/cub/util_namespace.cuh": "#define CUB_NS_QUALIFIER ::cub\n"}
    assert not Project(tmp_path, {**files, "a.cu": f"{OWN}{THRUST}cub::Sum sum;\n"}, "11.2", "13.0").findings


PARTS = {
    **COPY,
    "extern/cub/util_debug.cuh": '#pragma once\n#include "util_namespace.cuh"\n',
    "extern/cub/scan.cuh": '#include "util_debug.cuh"\n#include <thrust/iterator/iterator_facade.h>\n',
    "extern/cub/sort.cuh": '#include "util_debug.cuh"\n',
}
BOTH = '#include "extern/cub/sort.cuh"\n#include "extern/cub/scan.cuh"\n'


def test_the_parts_of_a_copy_give_way_together(tmp_path):
    findings = Project(tmp_path, {**PARTS, "a.cu": f"{BOTH}cub::Sum sum;\n"}, "11.2", "13.0").findings
    assert [(each.line, str(each.fails_on[0])) for each in findings] == [
        (1, "11.5"),
        (2, "11.5"),
        (3, "13.0"),
    ]


def test_a_namespace_macro_for_the_copy_withholds_the_fix(tmp_path):
    files = {**PARTS, "ns.h": "#define CUB_NS_QUALIFIER ::cub\n", "a.cu": f'#include "ns.h"\n{BOTH}'}
    plan = Project(tmp_path, files, "11.8", "13.0").plan
    assert [(str(f.fails_on[0]), "ns.h defines" in why) for f, why in plan.unfixed.items()] == [
        ("12.0", True)
    ] * 2


def test_a_part_that_compiles_everywhere_keeps_its_names(tmp_path):
    files = {**PARTS, "a.cu": '#include "extern/cub/sort.cuh"\ncub::Sum sum;\n'}
    assert not Project(tmp_path, files, "11.8", "13.0").findings


def test_a_qualifier_beside_the_includes_goes_with_them(fixed):
    files = {**PARTS, "a.cu": f"#define CUB_NS_QUALIFIER ::cub # no comment\n{BOTH}"}
    assert len(fixed(files, "13.0", "13.0", flags=FLAGS).findings) == 2


def test_the_toolkits_under_its_guard_does_not_count_on_older_releases(tmp_path):
    files = {**PARTS, "a.cu": f"#include <cuda_runtime.h>\n#define CUB_NS_QUALIFIER ::cub\n{BOTH}"}
    assert Project(tmp_path, files, "11.8", "13.0").plan.complete


def test_several_parts_give_way_to_one_include(tmp_path):
    code = '#include "extern/cub/scan.cuh"\n#include "extern/cub/sort.cuh"\n'
    project = Project(tmp_path, {**PARTS, "a.cu": code}, "11.2", "12.0")
    project.assert_settled()
    assert project.text("a.cu").count("<cub/cub.cuh>") == 1


def test_a_header_that_only_an_old_copy_of_cub_has_is_passed_over(tmp_path):
    files = {"lib/cub/agent/old.cuh": "#include <cub/cub.cuh>\nint f() { return cub::Sum()(1, 2); }\n"}
    assert Project(tmp_path / "own", files, "12.9", "13.0").symbols == ["cub::Sum"]
    assert Project(tmp_path / "copy", files | {"lib/cub/cub.cuh": ""}, "12.9", "13.0").symbols == []


def test_a_copy_of_nvtx3_includes_its_own_header(tmp_path):
    files = {"nvtx3/nvToolsExt.h": "/* NVIDIA */\n", "nvtx3/extra.h": '#include "nvToolsExt.h"\n'}
    assert Project(tmp_path, files, "12.8", "13.0").symbols == []


def test_old_nvtx_gives_way_where_the_toolkits_cub_would_refuse_it(tmp_path):
    project = Project(tmp_path, {**COPY, "a.cu": f"#include <nvToolsExt.h>\n{OWN}"}, "11.8", "13.0")
    project.assert_settled()
    assert "header-clash" in {each.rule for each in project.findings}

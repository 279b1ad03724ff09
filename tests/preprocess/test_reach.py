"""In which builds a use is compiled."""

import json

import pytest

from guardfix.files.tree import Tree
from guardfix.model import Release
from guardfix.model.settings import Define, Settings
from guardfix.preprocess.program import Program
from tests.support import Project, between

USE = "int f() { return cudaStreamGetId(0, 0); }\n"  # From 12.0.
RUNTIME = "#include <cuda_runtime.h>\n"
# What stands above the use. An #endif follows it.
SAFE = {
    "plain": "#if CUDART_VERSION >= 12000",
    "else": "#if CUDART_VERSION < 12000\n#else",
    "elif": "#if CUDART_VERSION < 12000\n#elif defined FAST",
    "never": "#if 0",
    "arithmetic": "#if CUDART_VERSION / 1000 > 11",
    "choice": "#if (CUDART_VERSION - 12000) >= 0 ? 1 : 0",
    "spliced": "#if CUDART_VERSION /* a\n b */ \\\n  >= 12000",
    "named number": "#define SINCE 12000\n#if CUDART_VERSION >= SINCE",
    "function macro": "#define AT_LEAST(a, b) (CUDART_VERSION >= (a) * 1000 + (b) * 10)\n#if AT_LEAST(12, 0)",
    "feature macro": "#if CUDART_VERSION >= 12000\n#define HAVE_IDS\n#endif\n#ifdef HAVE_IDS",
    "undefined again": (
        "#define HAVE_IDS\n#if CUDART_VERSION < 12000\n#undef HAVE_IDS\n#endif\n#ifdef HAVE_IDS"
    ),
    "pasted feature macro": (
        "#define CAT(a, b) a##b\n#define HAS(x) CAT(HAS_, x)\n"
        "#define HAS_IDS (CUDART_VERSION >= 12000)\n#if HAS(IDS)"
    ),
    "pushed and popped": (
        '#define IDS (CUDART_VERSION >= 12000)\n#pragma push_macro("IDS")\n#undef IDS\n#define IDS 1\n'
        '#pragma pop_macro("IDS")\n#if IDS'
    ),
    "macro of the same age": "#include <cuda.h>\n#ifdef CU_TENSOR_MAP_NUM_QWORDS",
    "driver's version": "#include <cuda.h>\n#if CUDA_VERSION >= 12000",
    "version that no header here defines": "#if CUDA_VERSION >= 11000",
    "API version": "#if defined(__CUDART_API_VERSION) && __CUDART_API_VERSION >= 12000",
    "newer header": "#if __has_include(<cuda_fp4.h>)",
    "HIP": "#if defined(__HIP_PLATFORM_AMD__) || defined(USE_ROCM)",
    "contradiction": "#if defined(FAST) && !defined(FAST)",
    "error under an option": "#ifdef WITH_IDS\n#if CUDART_VERSION < 12000\n#error needs 12\n#endif",
}
# With the releases from 11.7 to 12.0 that fail, and the option that it takes.
UNSAFE = {
    "always": ("#if 1", "11.7", None),
    "too weak": ("#if CUDART_VERSION >= 11080", "11.8", None),
    "option": ("#ifdef WITH_IDS", "11.7", "WITH_IDS"),
    "version or option": ("#if CUDART_VERSION >= 12000 || defined(FORCE)", "11.7", "FORCE"),
    "either side of an option": ("#if defined(FAST) || !defined(FAST)", "11.7", None),
    "not HIP": ("#ifndef __HIP_PLATFORM_AMD__", "11.7", None),
    "older header": ("#if __has_include(<cuda_fp8.h>)", "11.8", None),
    "guard in a comment": ("/*\n#if CUDART_VERSION >= 12000\n*/\n#if 1", "11.7", None),
}


@pytest.mark.parametrize("guard", SAFE)
def test_a_guard_that_holds_gives_no_finding(tmp_path, guard):
    project = Project(tmp_path, f"{RUNTIME}{SAFE[guard]}\n{USE}#endif\n", "11.2", "13.0")
    assert "cudaStreamGetId" not in project.symbols
    assert not project.plan.skipped


@pytest.mark.parametrize("guard", UNSAFE)
def test_a_finding_names_its_releases_and_its_condition(tmp_path, guard):
    text, first, option = UNSAFE[guard]
    (finding,) = Project(tmp_path, f"{RUNTIME}{text}\n{USE}#endif\n", "11.7", "12.0").findings
    assert finding.fails_on == between(first, "11.8")
    assert option in finding.condition if option else finding.condition is None


def test_the_types_macro_of_a_newer_header_guards_its_types(tmp_path):
    source = f"{RUNTIME}#ifdef __CUDA_FP8_TYPES_EXIST__\n__nv_fp8_e4m3 value;\n#endif\n"
    assert Project(tmp_path, source, "11.2", "12.0").symbols == []


@pytest.mark.parametrize(("path", "is_live"), [("a.cu", True), ("a.cpp", False)])
def test_only_nvcc_defines_its_macros(tmp_path, path, is_live):
    source = f"{RUNTIME}#if __CUDACC_VER_MAJOR__ >= 11\n{USE}#endif\n"
    assert ("cudaStreamGetId" in Project(tmp_path, {path: source}).symbols) == is_live


@pytest.mark.parametrize(("least", "symbols"), [(1200, []), (800, ["__viaddmax_u32"])])
def test_code_for_an_architecture_is_dead_on_releases_that_cannot_target_it(tmp_path, least, symbols):
    source = (
        f"__global__ void k(unsigned *p) {{\n#if __CUDA_ARCH__ >= {least}\n"
        f"*p = __viaddmax_u32(1, 2, 3);\n#endif\n}}\n"
    )
    assert Project(tmp_path, {"a.cu": source}).symbols == symbols


@pytest.mark.parametrize(("architecture", "symbols"), [(700, ["__hmax"]), (800, [])])
def test_a_declaration_can_depend_on_the_architecture(tmp_path, architecture, symbols):
    source = "#include <cuda_fp16.h>\n__global__ void k(__half *p) { *p = __hmax(p[0], p[1]); }\n"
    assert (
        Project(tmp_path, {"a.cu": source}, "11.2", "12.0", architectures=(architecture,)).symbols == symbols
    )


def test_a_header_takes_the_reach_of_its_includers(tmp_path):
    guarded = f'{RUNTIME}#if CUDART_VERSION >= 12000\n#include "outer.h"\n#endif\n'
    files = {"a.cpp": guarded, "outer.h": '#include "deep/ids.h"\n', "deep/ids.h": USE}
    assert Project(tmp_path / "guarded", files).symbols == []
    (finding,) = Project(tmp_path / "open", files | {"b.cpp": f'{RUNTIME}#include "outer.h"\n'}).findings
    assert (finding.path, finding.line, finding.column) == ("deep/ids.h", 1, 18)


def test_a_header_that_nobody_includes_is_checked_on_its_own(tmp_path):
    assert Project(tmp_path, {"ids.h": f"#pragma once\n{RUNTIME}{USE}"}).symbols == ["cudaStreamGetId"]


def test_a_feature_macro_is_followed_into_a_header_found_in_the_tree(tmp_path):
    files = {
        "include/lib/config.h": f"{RUNTIME}#if CUDART_VERSION >= 12000\n#define HAVE_IDS\n#endif\n",
        "src/a.cpp": f"#include <lib/config.h>\n#ifdef HAVE_IDS\n{USE}#endif\n",
    }
    assert Project(tmp_path, files).symbols == []


@pytest.mark.parametrize(
    ("define", "fails_on"),
    [
        (Define("HAVE_IDS", since=Release(12, 0)), []),
        (Define("HAVE_IDS", None), []),
        (Define("HAVE_IDS", since=Release(11, 8)), [between("11.8", "11.8")]),
        (Define("HAVE_IDS"), [between("11.7", "11.8")]),
    ],
)
def test_the_configuration_settles_an_option(tmp_path, define, fails_on):
    project = Project(tmp_path, f"{RUNTIME}#ifdef HAVE_IDS\n{USE}#endif\n", "11.7", "12.0", defines=(define,))
    assert [finding.fails_on for finding in project.findings] == fails_on
    assert not any(finding.condition for finding in project.findings)


@pytest.mark.parametrize(
    ("flags", "found"), [("-Ion -DMODE=2", 1), ("-Ioff -DMODE=2", 0), ("-Ion -DMODE=1", 0)]
)
def test_a_compilation_database_gives_include_folders_and_macros(tmp_path, flags, found):
    root = tmp_path / "before"
    files = {
        "compile_commands.json": json.dumps(
            [{"directory": str(root), "file": "a.cpp", "command": f"c++ {flags} -c a.cpp"}]
        ),
        "on/config.h": "#define IDS 1\n",
        "off/config.h": "#define IDS 0\n",
        "a.cpp": f'{RUNTIME}#include "config.h"\n#if IDS && MODE == 2\n{USE}#endif\n',
    }
    assert len(Project(tmp_path, files, build_dir=root).findings) == found


@pytest.mark.parametrize(("levels", "found"), [("23", 1), ("32", 1), ("33", 1), ("12", 0)])
def test_every_command_of_a_file_is_read(tmp_path, levels, found):
    root = tmp_path / "before"
    entries = [{"directory": str(root), "file": "a.cpp", "command": f"c++ -DLEVEL={n}"} for n in levels]
    files = {"compile_commands.json": json.dumps(entries), "a.cpp": f"{RUNTIME}#if LEVEL == 3\n{USE}#endif\n"}
    project = Project(tmp_path, files, build_dir=root)
    assert len(project.findings) == len(project.plan.fixes) == found


def test_an_error_that_no_option_avoids_is_the_only_finding(tmp_path):
    project = Project(tmp_path, f"{RUNTIME}#if CUDART_VERSION < 12000\n#error needs 12\n#endif\n{USE}")
    (finding,) = project.findings
    assert (finding.rule, finding.line, finding.fails_on) == ("version-error", 3, between("11.8", "11.8"))
    assert not project.plan.complete


def test_a_build_number_in_a_version_formula_does_not_hide_the_release(tmp_path):
    version = "__CUDACC_VER_MAJOR__ * 10000 + __CUDACC_VER_MINOR__ * 100 + __CUDACC_VER_BUILD__"
    assert Project(tmp_path, {"a.cu": f"#if {version} >= 120000\n{USE}#endif\n"}).symbols == []


@pytest.mark.parametrize(
    ("above", "is_option"),
    [
        ("#ifndef SEEN\n#define SEEN\n", False),
        ("#if !defined(SEEN)\n#define SEEN\n", False),
        ("#ifndef SEEN_H\n", True),
        ("#ifndef SEEN_HPP\n", True),
        ("#ifndef LEVEL_H\n#define LEVEL_H 2\n", True),
    ],
)
def test_an_include_guard_is_known_by_its_shape_and_not_its_name(tmp_path, above, is_option):
    (finding,) = Project(tmp_path, f"{RUNTIME}int first;\n{above}{USE}#endif\nint last;\n").findings
    assert bool(finding.condition) == is_option


@pytest.mark.parametrize(
    ("path", "language"), [("A.CPP", "c++"), ("A.CU", "cuda"), ("A.C", "c++"), ("A.H", "c++"), ("a.c", "c")]
)
def test_an_upper_case_suffix_is_an_ordinary_file(tmp_path, path, language):
    project = Project(tmp_path, {path: RUNTIME + USE})
    assert project.symbols == ["cudaStreamGetId"]
    assert Program(Tree(Settings(project.before, (), project.releases))).language(path) == language


@pytest.mark.parametrize(
    ("struct", "field"), [("cudaDeviceProp", "clusterLaunch"), ("cudaFuncAttributes", "requiredClusterWidth")]
)
def test_a_field_that_a_header_reads_is_found_through_any_of_its_units(tmp_path, struct, field):
    user = f'{RUNTIME}#include "get.h"\nint f({struct} &it) {{ return GET(it); }}\n'
    files = {"get.h": f"#define GET(it) (it).{field}\n", "a.cpp": '#include "get.h"\n', "b.cpp": user}
    assert Project(tmp_path, files, low="11.7").symbols == [f"{struct}.{field}"]


@pytest.mark.parametrize(("code", "count"), [("p->priority", 2), ("p.priority()", 1), ("priority", 1)])
def test_an_everyday_word_keeps_all_units_only_as_a_field(tmp_path, code, count):
    files = {
        "get.h": f"#define GET(p) {code}\n",
        "a.cpp": '#include "get.h"\n',
        "b.cpp": '#include "get.h"\n',
    }
    project = Project(tmp_path, files, low="10.2")
    assert len(Program(Tree(Settings(project.before, (), project.releases))).units("get.h")) == count

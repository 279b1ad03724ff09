"""What the analysis takes from build files, and what it must not."""

import pytest

from guardfix.engine import Engine
from guardfix.model.edits import patched_files
from guardfix.model.settings import Define, Settings
from guardfix.report import summary
from tests.support import between, write

# Before 12.2 it needs sm_80.
KERNEL = "#include <cuda_bf16.h>\n__global__ void k(__nv_bfloat16 *p) { p[0] = __hmax(p[0], p[1]); }\n"
# The first is gone from 12.0.
OLD_OR_NEW = """\
#include <cuda_runtime.h>
void f(cudaGraphExec_t exec, cudaGraph_t graph) {
#ifndef HAVE_NEW
    cudaUnbindTexture(0);
#else
    cudaGraphExecGetFlags(exec, 0);
#endif
}
"""
RULE = "a.o: a.cu\n\t$(NVCC) $(FLAGS) -c a.cu\n"
MAKEFILE = f"NVCC ?= nvcc\nFLAGS = -arch=sm_80\n{RULE}"
PROJECT = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\n"
TARGET = "add_library(p a.cu)\n"
FOR_80 = "set(CMAKE_CUDA_ARCHITECTURES 80)\n"
FROM_12 = "if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.0)\n{}\nendif()\n"
MAJOR = "MAJOR := $(shell nvcc --version | sed -n 's/.*release \\([0-9]*\\).*/\\1/p')\n"
MAKE_FROM_12 = MAJOR + "ifeq ($(shell test $(MAJOR) -ge 12 && echo yes),yes)\nFLAGS += -DHAVE_NEW\nendif\n"


def plan_of(root, files, low="11.8", high="12.2", only=".", **settings):
    write(root, {"a.cu": KERNEL} | files)
    return Engine(Settings(root, (root / only,), between(low, high), **settings)).plan()


def symbols(plan):
    return [finding.symbol for finding in plan.findings]


def make(text):
    return {"Makefile": text + RULE}


def cmake(text, after=""):
    return {"CMakeLists.txt": PROJECT + text + TARGET + after}


@pytest.mark.parametrize("only", [".", "a.cu"])
@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": MAKEFILE},
        make("FLAGS = $(foreach n,80 86,-gencode arch=compute_$(n),code=sm_$(n))\n"),
        make("FLAGS = -arch=sm_80\nifdef DEBUG\nFLAGS += -G\nendif\n-include a.d\n"),
        {"Makefile": f"ifdef GPU\nFLAGS = -arch=sm_80\n{RULE}endif\n"},
        cmake(FOR_80),
        {"CMakeLists.txt": f"project(p CXX)\nif(USE_CUDA)\nenable_language(CUDA)\n{FOR_80}endif()\n{TARGET}"},
        cmake("", "set_target_properties(p PROPERTIES CUDA_ARCHITECTURES 80-real)\n"),
        cmake('set(CMAKE_CUDA_ARCHITECTURES OFF)\nset(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -arch=sm_86")\n'),
    ],
)
def test_only_the_architectures_that_are_built(tmp_path, files, only):
    plan = plan_of(tmp_path, files, only=only)
    assert symbols(plan) == []
    assert [(each.scripts, each.paths) for each in plan.taken] == [(tuple(files), ("a.cu",))]


@pytest.mark.parametrize(
    "files",
    [
        make(""),
        make("FLAGS = -arch=sm_70\n"),
        make("FLAGS = -gencode arch=compute_70,code=sm_80\n"),
        make("FLAGS = -arch=native\n"),
        make("FLAGS ?= -arch=sm_80\n"),
        make("SM ?= 80\nFLAGS = -arch=sm_$(SM)\n"),
        make("ifndef FLAGS\nFLAGS = -arch=sm_80\nendif\n"),
        make("FLAGS = -arch=sm_80\nifdef PLAIN\nFLAGS = -O2\nendif\n"),
        make("OLD = -arch=sm_60\nFLAGS = -arch=sm_80\nifdef ALL\nFLAGS += $(OLD)\nendif\n"),
        make("FLAGS = $(if $(OLD),-arch=sm_60,-arch=sm_80)\n"),
        make("GPU ?= new\nFOR_new = -arch=sm_80\nFOR_old = -arch=sm_60\nFLAGS = $(FOR_$(GPU))\n"),
        make("FLAGS = -arch=sm_80 $(shell ./more-flags)\n"),
        make("FLAGS = -arch=sm_80 `./more-flags`\n"),
        make("FLAGS = -arch=sm_80\n-include local.mk\n"),
        make("FLAGS = -arch=sm_80\nifeq ($(CUDA_VERSION),11.8)\nFLAGS = -O2\nendif\n"),
        {"Makefile": "SM ?= 80\nall:\n\t$(MAKE) -f a.mk FLAGS=-arch=sm_$(SM)\n", "a.mk": MAKEFILE},
        {"Makefile": MAKEFILE + "a.ptx: a.cu\n\tnvcc -ptx a.cu\n"},
        {"Makefile": MAKEFILE.replace("a.cu", "b.cu"), "b.cu": ""},
        {"Makefile": MAKEFILE, "build.sh": "make FLAGS=-arch=sm_60\n"},
        {"Makefile": MAKEFILE, "run.py": "load(sources=['a.cu'])\n"},
        {"Makefile": MAKEFILE, "meson.build": "library('p', 'a.cu')\n"},
        {"Makefile": MAKEFILE, "jit.cpp": "#include <nvrtc.h>\n"},
        {"Makefile": MAKEFILE} | cmake(""),
        cmake(""),
        cmake("set(CMAKE_CUDA_ARCHITECTURES native)\n"),
        cmake("set(CMAKE_CUDA_FLAGS -arch=sm_80)\n"),
        cmake(f"if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n{FOR_80}endif()\n"),
        cmake('set(GPUS 80 CACHE STRING "")\nset(CMAKE_CUDA_ARCHITECTURES ${GPUS})\n'),
        cmake(f"{FOR_80}if(WITH_SM60)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 60)\nendif()\n"),
        cmake(FOR_80, "target_compile_options(p PRIVATE ${FROM_A_MODULE})\n"),
        cmake(FOR_80, "rapids_cuda_set_architectures(RAPIDS)\n"),
        cmake(FOR_80, "add_library(q a.cu)\nset_target_properties(q PROPERTIES CUDA_ARCHITECTURES 60)\n"),
        cmake(FOR_80, "set_source_files_properties(a.cu PROPERTIES COMPILE_OPTIONS -arch=sm_60)\n"),
        cmake(FOR_80, "add_custom_command(OUTPUT a.ptx COMMAND ${CMAKE_CUDA_COMPILER} -ptx a.cu)\n"),
    ],
)
def test_an_older_architecture_may_be_built(tmp_path, files):
    assert symbols(plan_of(tmp_path, files)) == ["__hmax"]


@pytest.mark.parametrize(
    ("header", "more", "found"),
    [
        ("k.cuh", {}, []),
        ("k.cuh", {"b.cu": '#include "k.cuh"\n'}, ["__hmax"]),
        ("k.cuh", {"Makefile": MAKEFILE + "install:\n\tcp *.cuh $(PREFIX)\n"}, ["__hmax"]),
        ("include/k.cuh", {}, ["__hmax"]),
    ],
)
def test_a_header_is_narrowed_only_if_nobody_else_compiles_it(tmp_path, header, more, found):
    files = {"Makefile": MAKEFILE, "a.cu": f'#include "{header}"\n', header: KERNEL}
    assert symbols(plan_of(tmp_path, files | more)) == found


def test_the_command_line_and_a_database_win(tmp_path):
    assert symbols(plan_of(tmp_path, {"Makefile": MAKEFILE}, architectures=(700,))) == ["__hmax"]
    database = f'[{{"directory": "{tmp_path}", "file": "a.cu", "command": "nvcc -arch=sm_70 -c a.cu"}}]'
    assert symbols(plan_of(tmp_path, {"compile_commands.json": database})) == ["__hmax"]


@pytest.mark.parametrize("files", [make("FLAGS = -arch=sm_35\n"), cmake(FOR_80.replace("80", "35"))])
def test_architectures_are_those_after_the_fix_and_a_second_run_agrees(tmp_path, files):
    code = (
        KERNEL
        + "#if __CUDA_ARCH__ >= 900\n__device__ void f() { cudaGridDependencySynchronize(); }\n#endif\n"
    )
    plan = plan_of(tmp_path, files | {"a.cu": code}, "11.7", "13.0")
    assert sorted(symbols(plan)) == ["__hmax", "sm_35"]
    targets = "sm_35 on CUDA 11.7, 11.8; sm_50 on CUDA 12.0 to 12.9; sm_75 on CUDA 13.0"
    assert list(summary.gaps(plan)) == [f"Taken from {next(iter(files))} for a.cu: only {targets}."]
    assert symbols(plan_of(tmp_path, patched_files(plan, plan.fixes), "11.7", "13.0")) == []


@pytest.mark.parametrize("others", [{}, {"b.cu": KERNEL}])
def test_a_fix_serves_the_architectures_that_are_not_built_too(tmp_path, others):
    wide = plan_of(tmp_path, others)
    narrow = plan_of(tmp_path, make("FLAGS = -arch=sm_70\n"))
    assert narrow.taken
    assert patched_files(narrow, narrow.fixes) == patched_files(wide, wide.fixes) != {}


def test_a_finding_keeps_its_fingerprint(tmp_path):
    [wide] = plan_of(tmp_path, {}).findings
    [narrow] = plan_of(tmp_path, make("FLAGS = -arch=sm_70\n")).findings
    assert (narrow.fingerprint, narrow.condition) == (wide.fingerprint, None)


@pytest.mark.parametrize("only", [".", "a.cu"])
@pytest.mark.parametrize(
    "files",
    [
        make(MAKE_FROM_12),
        cmake(FROM_12.format("add_definitions(-DHAVE_NEW)")),
        cmake("", FROM_12.format("target_compile_definitions(p PRIVATE HAVE_NEW=1)")),
        cmake(FROM_12.format("list(APPEND ALL HAVE_NEW)"), "target_compile_definitions(p PUBLIC ${ALL})\n"),
        cmake(FROM_12.format('string(APPEND CMAKE_CUDA_FLAGS " -DHAVE_NEW")')),
    ],
)
def test_a_macro_under_a_version_test(tmp_path, files, only):
    plan = plan_of(tmp_path, files | {"a.cu": OLD_OR_NEW}, only=only)
    assert symbols(plan) == []
    assert [each.what for each in plan.taken] == ["-DHAVE_NEW on CUDA 12.0 to 12.2"]


@pytest.mark.parametrize(
    "files",
    [
        make(f"ifndef OLD\n{MAKE_FROM_12}endif\n"),
        make(f"{MAKE_FROM_12}ifdef FORCE\nFLAGS += -DHAVE_NEW\nendif\n"),
        cmake(f"if(WANTED)\n{FROM_12.format('add_definitions(-DHAVE_NEW)')}endif()\n"),
        cmake("", "add_library(q a.cu)\n" + FROM_12.format("target_compile_definitions(q PRIVATE HAVE_NEW)")),
        cmake("", FROM_12.format("target_compile_definitions(p INTERFACE HAVE_NEW)")),
        cmake("", FROM_12.format("target_compile_definitions(p PRIVATE $<$<CONFIG:Debug>:HAVE_NEW>)")),
        cmake(FROM_12.format("add_definitions(-DHAVE_NEW)") + "remove_definitions(-DHAVE_NEW)\n"),
    ],
)
def test_a_macro_that_more_than_the_release_decides(tmp_path, files):
    plan = plan_of(tmp_path, files | {"a.cu": OLD_OR_NEW})
    assert symbols(plan) == ["cudaUnbindTexture", "cudaGraphExecGetFlags"]


def test_a_wrong_version_test_is_a_plain_finding_and_the_configuration_wins(tmp_path):
    files = cmake(FROM_12.replace("12.0", "12.1").format("add_definitions(-DHAVE_NEW)")) | {
        "a.cu": OLD_OR_NEW
    }
    [finding] = plan_of(tmp_path, files).findings
    assert (finding.symbol, finding.fails_on, finding.condition) == ("cudaUnbindTexture", ((12, 0),), None)
    assert symbols(plan_of(tmp_path, files, defines=(Define("HAVE_NEW"),))) == ["cudaGraphExecGetFlags"]

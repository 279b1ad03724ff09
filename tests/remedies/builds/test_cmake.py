"""CMake projects, with the real CMake as the judge of the guards. Its toolkit is played by a few macros."""

import os
import shutil
import subprocess

import pytest

from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.engine import Engine
from guardfix.model.edits import patched_files
from guardfix.model.settings import Settings

LISTS = "CMakeLists.txt"
LANGUAGE = "project(p CUDA)\n"
FIND_CUDA = "project(p)\nfind_package(CUDA)\n"
TARGET = "\nadd_library(a a.cu)\n"
THRUST = "#include <thrust/complex.h>\n"
SOURCES = {"a.cu": "", "t.cu": THRUST, "t.cpp": THRUST}
PLAYER = """
cmake_minimum_required(VERSION 3.18)
macro(enable_language)
  if("${ARGN}" MATCHES CUDA)
    set(CMAKE_CUDA_COMPILER_ID ${ID})
    set(CMAKE_CUDA_COMPILER_VERSION ${RELEASE}.1)
    set(CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES /kit)
  endif()
endmacro()
macro(project)
  enable_language(${ARGN})
endmacro()
macro(find_package name)
  set(${name}_VERSION ${RELEASE})
  set(CUDA_nvToolsExt_LIBRARY libnvToolsExt.so)
  set(CMAKE_DL_LIBS dl)
  include(FindCUDA/select_compute_arch)
endmacro()
foreach(name add_library cuda_add_library add_compile_options target_compile_options target_link_libraries
    target_include_directories set_target_properties set_property find_path add_custom_command)
  function(${name})
    string(APPEND LOG ";${ARGN}")
    set(LOG "${LOG}" PARENT_SCOPE)
  endfunction()
endforeach()
include(CMakeLists.txt)
file(WRITE out
  "${CMAKE_CUDA_ARCHITECTURES};${CMAKE_CUDA_FLAGS};${CUDA_NVCC_FLAGS};${CMAKE_CXX_STANDARD};${LOG}")
"""


class Project:
    def __init__(self, root, files, least="11.2"):
        self.root = root
        self.releases = tuple(r for r in RELEASES if parse_release(least) <= r <= parse_release("13.0"))
        files = {LISTS: files} if isinstance(files, str) else files
        self.write({path: text.encode() for path, text in (SOURCES | files).items()})

    def write(self, files):
        for path, data in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data)

    def plan(self, **options):
        return Engine(Settings(self.root, (self.root,), self.releases, **options)).plan()

    def apply(self):
        plan = self.plan()
        assert plan.fixes and plan.complete, plan
        self.write(patched_files(plan, plan.fixes))
        assert not self.plan().findings
        return (self.root / LISTS).read_bytes().decode()

    def configured(self, release, *options):
        """The architectures, flags and standard at the end, and the arguments of what makes targets."""
        if not shutil.which("cmake"):
            pytest.skip("needs CMake")
        self.write(
            {"play": PLAYER.encode(), "bin/nvcc": f"#!/bin/sh\necho tools, release {release}, V".encode()}
        )
        (self.root / "bin/nvcc").chmod(0o755)
        command = ["cmake", f"-DRELEASE={release}", "-DID=NVIDIA", *options, "-P", "play"]
        environment = {"PATH": f"{self.root}/bin:{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=self.root, env=environment, text=True, capture_output=True)
        assert not done.returncode, done.stderr
        return " ".join((self.root / "out").read_text().replace(";", " ").split())


def gencode(number, code="sm"):
    return f"-gencode arch=compute_{number},code={code}_{number}"


@pytest.mark.parametrize(
    ("text", "on_13"),
    [
        (LANGUAGE + "set(CMAKE_CUDA_ARCHITECTURES 60-real 75-real 86)", "75-real 86"),
        ('set(CMAKE_CUDA_ARCHITECTURES "52;61;75") # Early.\n' + LANGUAGE, "75"),
        (LANGUAGE + "set(CMAKE_CUDA_ARCHITECTURES 52-real)", "75"),
        (
            LANGUAGE + 'foreach(n 50 75)\nstring(APPEND CMAKE_CUDA_FLAGS " -arch=sm_${n}")\nendforeach()',
            "-arch=sm_75",
        ),
        (LANGUAGE + 'set(N 61 CACHE STRING "")\nset(CMAKE_CUDA_FLAGS -arch=sm_${N})', "-arch=sm_75"),
        (
            LANGUAGE
            + f'set(CMAKE_CUDA_FLAGS "-O2")\nstring(APPEND CMAKE_CUDA_FLAGS " {gencode(50)} {gencode(80)}")',
            f"-O2 {gencode(80)}",
        ),
        (
            LANGUAGE + "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_60,code=sm_60>)",
            "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_75,code=[sm_75,compute_75]>",
        ),
        (
            LANGUAGE + 'function(flags out)\nforeach(n IN LISTS ARGN)\nstring(REPLACE "." "" n ${n})\n'
            "list(APPEND all -arch=sm_${n})\nendforeach()\nset(${out} ${all} PARENT_SCOPE)\nendfunction()\n"
            "set(GPUS 6.0 7.5)\nflags(CMAKE_CUDA_FLAGS ${GPUS})",
            "-arch=sm_75",
        ),
        (
            LANGUAGE
            + "if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)\nset(L 35)\nelse()\nset(L 50 75)\nendif()\n"
            'list(TRANSFORM L APPEND "-real" OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)',
            "75-real",
        ),
        (
            LANGUAGE + r'set(CMAKE_CUDA_FLAGS "-gencode arch=compute_50,code=\"sm_50,compute_50\" -O2")',
            "-gencode arch=compute_75,code=[sm_75,compute_75] -O2",
        ),
        (  # The test comes before CMake knows the version.
            "if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nendif()\n"
            + LANGUAGE,
            "75",
        ),
    ],
)
def test_architectures_of_the_language(tmp_path, text, on_13):
    project = Project(tmp_path, text + TARGET)
    before = project.configured("12.9")
    project.apply()
    assert project.configured("12.9") == before
    assert project.configured("13.0") == f"{on_13} a a.cu"


@pytest.mark.parametrize(
    ("text", "on_13"),
    [
        (
            FIND_CUDA + f"set(CUDA_NVCC_FLAGS\n  {gencode(50)} # Old.\n  {gencode(80)}\n  {gencode(61)})",
            gencode(80),
        ),
        (f"set(CUDA_NVCC_FLAGS --gpu-architecture compute_50)\n{FIND_CUDA}", "--gpu-architecture compute_75"),
        (
            FIND_CUDA + "".join(f"list(APPEND CUDA_NVCC_FLAGS {gencode(n)})\n" for n in (50, 60, 80)),
            gencode(80),
        ),
        (FIND_CUDA + "cuda_select_nvcc_arch_flags(CUDA_NVCC_FLAGS 6.1 Volta 8.0)", gencode(80)),
        (
            FIND_CUDA + "cuda_select_nvcc_arch_flags(CUDA_NVCC_FLAGS Common)",
            " ".join([*map(gencode, (75, 80, 86)), gencode(86, "compute")]),
        ),
    ],
)
def test_architectures_of_findcuda(tmp_path, text, on_13):
    project = Project(tmp_path, text + "\ncuda_add_library(a a.cu)\n")
    before = project.configured("12.9")
    project.apply()
    assert project.configured("12.9") == before
    assert project.configured("13.0") == f"{on_13} a a.cu"


def test_each_release_gets_its_own_list_and_the_user_and_clang_keep_theirs(tmp_path):
    text = "if(NOT L)\n  set(L 35 50 75 90)\nendif()\nset(CMAKE_CUDA_ARCHITECTURES ${L})"
    project = Project(tmp_path, LANGUAGE + text + TARGET)
    project.apply()
    lists = [
        project.configured(release).removesuffix(" a a.cu") for release in ("11.2", "11.8", "12.0", "13.0")
    ]
    assert lists == ["35 50 75", "35 50 75 90", "50 75 90", "75 90"]
    assert project.configured("13.0", "-DL=52") == "52 a a.cu"
    assert project.configured("17.0", "-DID=Clang") == "35 50 75 90 a a.cu"


def test_an_option_that_is_too_new(tmp_path):
    project = Project(tmp_path, LANGUAGE + 'set(CMAKE_CUDA_FLAGS "-O2 --split-compile 4 -g")' + TARGET)
    project.apply()
    assert project.configured("11.8") == "-O2 -g a a.cu"
    assert project.configured("12.0") == "-O2 --split-compile 4 -g a a.cu"


def test_thrust_gets_its_standard_and_folder_only_in_a_build_with_cuda(tmp_path):
    text = "project(p)\nset(CMAKE_CXX_STANDARD 14)\nif(USE_CUDA)\nenable_language(CUDA)\nendif()\n"
    project = Project(tmp_path, text + "add_library(a t.cu t.cpp)\n")
    project.apply()
    assert (
        project.configured("13.0", "-DUSE_CUDA=1")
        == "17 a t.cu t.cpp TARGET a APPEND PROPERTY INCLUDE_DIRECTORIES /kit/cccl"
    )
    assert project.configured("12.9", "-DUSE_CUDA=1") == project.configured("13.0") == "14 a t.cu t.cpp"


@pytest.mark.parametrize(
    ("package", "library", "instead"),
    [
        ("CUDAToolkit", "CUDA::nvToolsExt", "CUDA::toolkit dl"),
        ("CUDA", "${CUDA_nvToolsExt_LIBRARY}", "dl"),
        ("CUDA", "-lnvToolsExt", "-ldl"),
    ],
)
def test_nvtoolsext(tmp_path, package, library, instead):
    project = Project(
        tmp_path, f"project(p)\nfind_package({package}){TARGET}target_link_libraries(a {library} m)"
    )
    before = project.configured("12.8")
    project.apply()
    assert (project.configured("12.8"), project.configured("12.9")) == (before, f"a a.cu a {instead} m")


def test_nvtoolsext_in_a_loop_keeps_its_prefix(tmp_path):
    loop = "foreach(name cudart nvToolsExt)\ntarget_link_libraries(a CUDA::${name})\nendforeach()"
    project = Project(tmp_path, f"project(p)\nfind_package(CUDAToolkit){TARGET}{loop}")
    project.apply()
    assert project.configured("12.9") == "a a.cu a CUDA::cudart a CUDA::toolkit"


def test_a_search_that_serves_several_libraries_is_not_edited(tmp_path):
    search = "find_library(${name}_LIB ${name})\n"
    text = f"macro(find name)\n{search}endmacro()\nfind(cufft)\nfind(nvToolsExt){TARGET}"
    patched = Project(
        tmp_path, FIND_CUDA + text + "target_link_libraries(a ${cufft_LIB} ${nvToolsExt_LIB})"
    ).apply()
    assert text in patched and "(a ${cufft_LIB} ${CMAKE_DL_LIBS})" in patched


def test_a_target_that_another_package_makes_is_fixed_too(tmp_path):
    text = f"{LANGUAGE}make_module(m){TARGET}target_compile_options(m PRIVATE -arch=sm_60)"
    assert "(m PRIVATE -arch=sm_75)" in Project(tmp_path, text).apply()


def test_the_readable_list_of_findcuda_is_followed(tmp_path):
    text = "find_package(CUDA)\ncuda_select_nvcc_arch_flags(F Common)\n"
    text += 'string(REGEX MATCHALL "[0-9]+" CMAKE_CUDA_ARCHITECTURES "${F_readable}")'
    project = Project(tmp_path, LANGUAGE + text + TARGET)
    project.apply()
    assert project.configured("13.0") == "75 80 86 86 a a.cu"


def test_a_search_for_thrust_looks_in_its_new_folder(tmp_path):
    project = Project(tmp_path, FIND_CUDA + "find_path(THRUST thrust/version.h /kit)")
    project.apply()
    assert project.configured("12.9") == "THRUST thrust/version.h /kit"
    assert project.configured("13.0") == "THRUST thrust/version.h PATHS /kit PATH_SUFFIXES cccl include/cccl"


def test_a_find_module_can_still_read_thrusts_version(tmp_path):
    text = "find_path(T thrust/version.h)\nfile(STRINGS thrust/version.h V)\n"
    text += 'string(REPLACE "#define THRUST_VERSION" "" V ${V})\nmath(EXPR CMAKE_CUDA_FLAGS "${V} / 100000")'
    project = Project(tmp_path, FIND_CUDA + text)
    project.apply()
    project.write({"thrust/version.h": b"#define THRUST_VERSION 300200 // A single value.\n"})
    assert project.configured("13.0").startswith("3 ")


def test_each_configuration_is_judged_alone(tmp_path):
    flags = "set(CUDA_NVCC_FLAGS_RELEASE -std=c++14)\nset(CUDA_NVCC_FLAGS_DEBUG -std=c++11 -G)\n"
    assert Project(tmp_path, f"{FIND_CUDA}{flags}cuda_add_library(a t.cu)").apply().count("c++17") == 2


def test_kernels_of_another_library_are_exported(tmp_path):
    files = {
        LISTS: LANGUAGE + "add_library(k SHARED k.cu)\nadd_library(m SHARED m.cu)\n",
        "k.cu": "__global__ void k() {}\n",
        "m.cu": "__global__ void k();\nvoid f() { k<<<1, 1>>>(); }\n",
    }
    project = Project(tmp_path, files)
    project.apply()
    assert project.configured("13.0").count("-device-entity-has-hidden-visibility=false") == 2
    assert project.configured("12.9") == "k SHARED k.cu m SHARED m.cu"


def test_includes_macros_and_subdirectories_are_followed(tmp_path):
    files = {
        LISTS: LANGUAGE + "include(Gpus)\nadd_subdirectory(src)\n",
        "cmake/Gpus.cmake": "set(GPUS 70 75)\nmacro(for_gpus name)\n"
        'set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES "${GPUS}")\nendmacro()\n',
        "src/CMakeLists.txt": "file(GLOB units *.cu)\nadd_library(a ${units})\nfor_gpus(a)\n",
        "src/b.cu": "",
    }
    project = Project(tmp_path, files)
    assert [(each.path, each.line) for each in project.plan().findings] == [("cmake/Gpus.cmake", 1)]
    assert project.apply() == files[LISTS]


def test_the_guard_has_the_style_of_the_file(tmp_path):
    head = "\ufeffPROJECT(p)\r\nIF (USE_CUDA)\r\n\tFIND_PACKAGE(CUDA)\r\n"
    tail = "\tCUDA_ADD_LIBRARY(a a.cu)\r\nENDIF ()"
    project = Project(tmp_path, f"{head}\tSET(CUDA_NVCC_FLAGS -arch=sm_70) # Why.\r\n{tail}")
    (finding,) = project.plan().findings
    assert (finding.line, finding.column, finding.condition) == (4, 28, "USE_CUDA")
    assert project.apply() == (
        f"{head}\tIF (NOT CUDA_VERSION VERSION_LESS 13.0)\r\n\t\tSET(CUDA_NVCC_FLAGS -arch=sm_75)\r\n"
        f"\tELSE ()\r\n\t\tSET(CUDA_NVCC_FLAGS -arch=sm_70) # Why.\r\n\tENDIF ()\r\n{tail}"
    )


@pytest.mark.parametrize(
    "text",
    [
        "set(CMAKE_CUDA_ARCHITECTURES native)\n#[[\nset(CMAKE_CUDA_ARCHITECTURES 35)\n]]\n#[ plain",
        'set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "such as sm_35")\nset(UNUSED -arch=sm_35)',
        "check_compiler_flag(CUDA -arch=sm_90 OK)\nif(OK)\nset(CMAKE_CUDA_FLAGS -arch=sm_90)\nendif()",
        "if(CMAKE_CUDA_COMPILER_VERSION LESS 12)\nreturn()\nendif()\nset(CMAKE_CUDA_ARCHITECTURES 90)",
        "if(CMAKE_CUDA_COMPILER_VERSION LESS 12)\nmessage(FATAL_ERROR x)\nendif()\n"
        "set(CMAKE_CUDA_ARCHITECTURES 90)",
        "set(CMAKE_CUDA_ARCHITECTURES 52 75)\nif(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)\n"
        "list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 52)\nendif()",
        'option(ARCH_KEPLER "" OFF)\nif(ARCH_KEPLER)\nset(CMAKE_CUDA_ARCHITECTURES 35)\nendif()',
        "add_compile_options($<$<VERSION_LESS:$<CUDA_COMPILER_VERSION>,12>:-arch=sm_35>)",
        "set(CMAKE_CUDA_STANDARD 20)",
        "file(READ gpu GPU)\nif(GPU STREQUAL Kepler)\nset(CMAKE_CUDA_ARCHITECTURES 35)\nendif()",
        "add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-std=c++20>)",
        # From CMake 3.18 on, project() has given it a value.
        "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nendif()",
        "find_package(CUDAToolkit)\nif(TARGET CUDA::nvToolsExt)\nlink_libraries(CUDA::nvToolsExt)\nendif()",
    ],
)
def test_what_no_release_gets_is_left_alone(tmp_path, text):
    plan = Project(tmp_path, f"cmake_minimum_required(VERSION 3.18)\n{LANGUAGE}{text}{TARGET}").plan()
    assert not plan.findings and not plan.skipped


@pytest.mark.parametrize(
    "text",
    [
        "set(CMAKE_CUDA_ARCHITECTURES 52 75)",
        f"set(CMAKE_CUDA_ARCHITECTURES 52 75)\nset(CMAKE_CUDA_COMPILER /opt/nvcc)\n{LANGUAGE}{TARGET}",
    ],
)
def test_without_a_way_to_ask_the_compiler_the_line_to_write_is_given(tmp_path, text):
    plan = Project(tmp_path, text).plan()
    assert not plan.fixes
    (reason,) = plan.unfixed.values()
    assert "VERSION_GREATER_EQUAL 13.0) set(CMAKE_CUDA_ARCHITECTURES 75) else()" in reason


@pytest.mark.parametrize(
    "text",
    [
        "file(STRINGS gpus CMAKE_CUDA_ARCHITECTURES)",
        "execute_process(COMMAND python gpus.py OUTPUT_VARIABLE N)\nset(CMAKE_CUDA_FLAGS -arch=sm_${N})",
        "execute_process(COMMAND python flags.py OUTPUT_VARIABLE CMAKE_CUDA_FLAGS)",
    ],
)
def test_architectures_that_are_not_followed_are_named(tmp_path, text):
    plan = Project(tmp_path, f"{LANGUAGE}{text}{TARGET}").plan()
    assert [each.paths for each in plan.unchecked] == [(LISTS,)]


def test_a_file_that_nothing_is_seen_to_include_is_named(tmp_path):
    files = {LISTS: LANGUAGE + "include(${SITE}.cmake)", "lab.cmake": "set(CMAKE_CUDA_FLAGS -arch=sm_60)"}
    assert [each.paths for each in Project(tmp_path, files).plan().unchecked] == [("lab.cmake",)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('set(CUDA "open)', "not valid CMake"),
        ("if(CUDA)\n", "the if() on line 1 is never closed"),
        ("set(CUDA " + "(" * 5000, "nest too deep"),
        ("# CUDA\n" * 200_000, "larger than 1 MiB"),
    ],
    ids=range(4),
)
def test_a_broken_or_huge_file_is_named_and_the_others_are_fixed(tmp_path, text, why):
    good = f"{LANGUAGE}set(CMAKE_CUDA_ARCHITECTURES 52){TARGET}include(bad.cmake)"
    plan = Project(tmp_path, {LISTS: good, "bad.cmake": text}).plan()
    assert [(each.path, why in each.reason) for each in plan.skipped] == [("bad.cmake", True)]
    assert len(plan.fixes) == 1


def symbols(root, files):
    plan = Project(root, files).plan()
    assert not plan.skipped
    return [(each.path, each.symbol) for each in plan.findings]


@pytest.mark.parametrize(
    "text",
    [
        "function(f)\nset(GPUS 52 PARENT_SCOPE)\nendfunction()\nf()",
        'function(f)\nif(X)\nelse()\nset(GPUS 52 CACHE STRING "")\nendif()\nendfunction()\nf()',
        "function(f)\nset(GPUS 52 ${ARGN})\nendfunction()\nf(PARENT_SCOPE)",
        'function(f)\nset(GPUS 52 ${HOW})\nendfunction()\nset(HOW "CACHE;STRING;doc")\nf()',
        "macro(m)\nset(GPUS 52 PARENT_SCOPE)\nendmacro()\nfunction(f)\nm()\nendfunction()\nf()",
        "macro(m)\nset(GPUS 52)\nendmacro()\nm()",
        "function(f)\nif(COMMAND m)\nm()\nendif()\nendfunction()\nf()\n"
        "macro(m)\nset(GPUS 52 PARENT_SCOPE)\nendmacro()\nf()",
    ],
)
def test_a_call_that_sets_a_variable_outside_is_followed(tmp_path, text):
    text = f"{LANGUAGE}{text}\nset(CMAKE_CUDA_ARCHITECTURES ${{GPUS}}){TARGET}"
    assert symbols(tmp_path, text) == [(LISTS, "sm_52")]


def test_a_call_that_stops_some_releases_is_followed(tmp_path):
    stop = "if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)\nmessage(FATAL_ERROR no)\nendif()"
    text = f"{LANGUAGE}function(f)\n{stop}\nendfunction()\nf()\nset(CMAKE_CUDA_ARCHITECTURES 52){TARGET}"
    assert symbols(tmp_path, text) == [(LISTS, "message")]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("if(CUDA_VERSION LESS 12)\nelseif(CUDA_VERSION LESS 13)\nelse()\nSTOP\nendif()", "13.0"),
        ("if(UNIX)\nif(CUDA_VERSION_MAJOR MATCHES 2)\nSTOP\nendif()\nendif()", "12.0"),
        ("exec_program(nvcc ARGS -V OUTPUT_VARIABLE V)\nif(V MATCHES V13)\nSTOP\nendif()", "13.0"),
        ("macro(no)\nSTOP\nendmacro()\nif(CUDA_VERSION_MAJOR EQUAL 13)\nno()\nendif()", "13.0"),
        ("if(CUDA_VERSION LESS 12)\nSTOP\nendif()", None),
        ("if(CUDA_VERSION GREATER 12)\nif(NOT LIBRARY)\nSTOP\nendif()\nendif()", None),
        ('option(OLD "" OFF)\nif(OLD)\nif(CUDA_VERSION GREATER 12)\nSTOP\nendif()\nendif()', None),
    ],
)
def test_an_error_that_only_newer_releases_meet_is_a_finding(tmp_path, text, first):
    plan = Project(tmp_path, FIND_CUDA + text.replace("STOP", "message(FATAL_ERROR no)")).plan()
    assert [(f.rule, str(f.fails_on[0])) for f in plan.unfixed] == [("refused-release", first)] * bool(first)


def test_calls_that_nest_too_deep_are_named(tmp_path):
    calls = "".join(f"macro(m{n})\nm{n + 1}()\nendmacro()\n" for n in range(50))
    plan = Project(tmp_path, f"{LANGUAGE}{calls}m0(){TARGET}").plan()
    assert [(each.path, "nest more than" in each.reason) for each in plan.skipped] == [(LISTS, True)]


def test_deep_loops_over_generated_sources_leave_the_architectures_followed(tmp_path):
    loops = "".join(f"foreach({name} 1 2 4 8 16 64 128)\n" for name in "abcdefg") + "foreach(n 52 80)\n"
    body = "set(SOURCE k${g}.cu)\nset(FLAG_${n} -arch=sm_${n})" + "\nendforeach()" * 8
    text = f"{LANGUAGE}{loops}{body}\nset(CMAKE_CUDA_FLAGS ${{FLAG_52}})\nadd_library(a ${{SOURCE}})"
    assert (LISTS, "sm_52") in symbols(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "execute_process(COMMAND nvcc --run ask.cu RESULT_VARIABLE R OUTPUT_VARIABLE GPUS)\n"
        "if(NOT R EQUAL 0)\nset(GPUS 52 80)\nendif()",
        "set(GPUS 52 80)\ntry_compile(WORKS out cuda.cu)\nif(NOT WORKS)\nset(GPUS OFF)\nendif()",
        "find_package(Threads)\nif(CUDA_VERSION VERSION_LESS 12)\nset(GPUS 52 80)\nendif()",
    ],
)
def test_a_branch_that_the_build_may_well_take_is_fixed(tmp_path, text):
    project = Project(tmp_path, f"{LANGUAGE}{text}\nset(CMAKE_CUDA_ARCHITECTURES ${{GPUS}}){TARGET}")
    assert "set(GPUS 75 80)" in project.apply()


@pytest.mark.parametrize(
    "text",
    [
        "if(NOT BLAS)\nset(CUDA_FOUND 0)\nendif()\nif(CUDA_FOUND)\nset(CUDA_NVCC_FLAGS -arch=sm_52)\nendif()",
        "set(CUDA_NVCC_FLAGS -arch=sm_52)\ncuda_wrap_srcs(b OBJ out ${UNSEEN})\nunset(CUDA_NVCC_FLAGS)",
    ],
)
def test_flags_count_if_some_build_gives_them_to_nvcc(tmp_path, text):
    assert (LISTS, "sm_52") in symbols(tmp_path, f"{FIND_CUDA}{text}\ncuda_add_library(a a.cu)")


def test_each_place_of_a_flag_is_fixed_however_many_options_there_are(tmp_path):
    flags = [f"-arch=sm_{n} -O{o}" for n in (50, 52, 60) for o in ("2", "0 -g")]
    ladder = "else".join(f"if(O{at})\nset(CUDA_NVCC_FLAGS {each})\n" for at, each in enumerate(flags))
    text = f"{FIND_CUDA}{ladder}endif()\nset(CUDA_NVCC_FLAGS_DEBUG -G)\ncuda_add_library(a a.cu)"
    assert Project(tmp_path, text).apply().count("-arch=sm_75") == len(flags)


def test_a_binary_with_older_ptx_leaves_a_list_whole(tmp_path):
    loop = r"""foreach(n IN LISTS GPUS)
      if(n MATCHES "([0-9]+)\\(([0-9]+)\\)")
        list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_${CMAKE_MATCH_2},code=sm_${CMAKE_MATCH_1})
      endif()
    endforeach()"""
    project = Project(tmp_path, f'{FIND_CUDA}set(GPUS "52(50);86(80)")\n{loop}\ncuda_add_library(a a.cu)')
    assert 'set(GPUS "86(80)")' in project.apply()


@pytest.mark.parametrize(
    "text",
    [
        "set(GPUS 5.2 8.0)\nlist(APPEND GPUS 5.2)\nlist(REMOVE_DUPLICATES GPUS)",
        "set(GPUS 5.2 8.0)\nif(ONLY_MINE)\nset(GPUS Auto)\nendif()",
    ],
)
def test_lists_that_meet_in_one_call_are_all_fixed(tmp_path, text):
    call = "cuda_select_nvcc_arch_flags(CUDA_NVCC_FLAGS ${GPUS})\ncuda_add_library(a a.cu)"
    project = Project(tmp_path, f"{FIND_CUDA}{text}\n{call}")
    project.apply()
    assert "sm_52" not in project.configured("13.0")


@pytest.mark.parametrize(
    "text",
    [
        "set(ENV{CUDAARCHS} 52)\nenable_language(CUDA)",
        "set(CMAKE_CUDA_FLAGS_INIT -arch=sm_52)\nenable_language(CUDA)",
        LANGUAGE + "set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE 52)",
        LANGUAGE
        + "set_property(GLOBAL PROPERTY G 52)\nget_property(CMAKE_CUDA_ARCHITECTURES GLOBAL PROPERTY G)",
        LANGUAGE + "set_property(DIRECTORY APPEND PROPERTY COMPILE_OPTIONS -arch=sm_52)",
        LANGUAGE + "add_link_options($<DEVICE_LINK:-arch=sm_52>)",
        LANGUAGE
        + "set(RUN ${CMAKE_CUDA_COMPILER} -arch=sm_52)\nadd_custom_command(OUTPUT o COMMAND ${RUN} a.cu)",
        LANGUAGE
        + "check_compiler_flag(CUDA -lineinfo OK)\nif(OK)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nendif()",
        LANGUAGE + "macro(m n)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES ${n})\nm(${ARGN})\nendmacro()\nm(75 52)",
    ],
)
def test_rarer_ways_to_the_compiler_are_followed(tmp_path, text):
    project = Project(tmp_path, f"project(p)\n{text}{TARGET}")
    assert [each.symbol for each in project.plan().findings] == ["sm_52"]
    project.apply()


def test_the_detected_gpus_of_a_machine_without_one_lose_what_is_rejected(tmp_path):
    detect = 'cuda_detect_installed_gpus(G)\nstring(REPLACE "." "" CMAKE_CUDA_ARCHITECTURES "${G}")'
    project = Project(tmp_path, f"{LANGUAGE}find_package(CUDA)\nmacro(try_run)\nendmacro()\n{detect}{TARGET}")
    project.apply()
    assert "75 80" in (on_13 := project.configured("13.0"))
    assert "61" not in on_13 and "61" in project.configured("12.0")


def test_the_nvcc_that_a_project_finds_itself_is_asked(tmp_path):
    text = "project(p)\nfind_program(NVCC nvcc)\nset(CUDA_NVCC_FLAGS -arch=sm_52)\n"
    project = Project(tmp_path, text + "add_custom_command(OUTPUT o COMMAND ${NVCC} ${CUDA_NVCC_FLAGS} a.cu)")
    project.apply()
    assert [project.configured(each).split()[0] for each in ("12.0", "13.0")] == [
        "-arch=sm_52",
        "-arch=sm_75",
    ]


def test_a_guard_reads_no_version_that_only_another_option_finds(tmp_path):
    text = (
        f"{LANGUAGE}if(BLAS)\nfind_package(CUDAToolkit)\nendif(){TARGET}target_link_libraries(a nvToolsExt)"
    )
    project = Project(tmp_path, text)
    project.apply()
    assert "nvToolsExt" not in project.configured("13.0")


def test_a_call_that_leaves_no_trace_takes_no_steps(tmp_path):
    busy = "foreach(n RANGE 30)\n" * 4 + "set(V_${n} ${ARGN})\n" + "endforeach()\n" * 4
    text = f"{LANGUAGE}function(f)\n{busy}endfunction()\nf()\nset(CMAKE_CUDA_ARCHITECTURES 52){TARGET}"
    assert symbols(tmp_path, text) == [(LISTS, "sm_52")]


@pytest.mark.parametrize("step", ["list(APPEND ALL {})", "set(ALL ${{ALL}} {})"])
def test_a_list_of_sources_too_long_to_follow_may_have_any_unit(tmp_path, step):
    append = step.format("generated/kernel_for_each_shape_${a}_${b}_${c}.cpp")
    loops = "".join(f"foreach({name} RANGE 12)\n" for name in "abc") + append + "\nendforeach()" * 3
    text = f"{LANGUAGE}set(CMAKE_CUDA_ARCHITECTURES 52)\nset(ALL a.cu)\n{loops}\nadd_library(a ${{ALL}})\n"
    assert symbols(tmp_path, text) == [(LISTS, "sm_52"), (LISTS, "include/cccl")]  # For t.cpp.


def test_sources_that_pass_through_a_long_loop_may_be_any_unit(tmp_path):
    loop = f"foreach(s {'x.cpp ' * 1000}t.cpp)\nlist(APPEND ALL ${{s}})\nendforeach()"
    assert symbols(tmp_path, f"{FIND_CUDA}{loop}\nadd_library(a ${{ALL}})") == [(LISTS, "include/cccl")]


def test_the_nearest_module_of_a_name_is_included(tmp_path):
    files = {
        f"{folder}/cmake/gpus.cmake": f"set(CMAKE_CUDA_ARCHITECTURES {number})"
        for folder, number in (("a", 50), ("b", 52))
    }
    files |= {LISTS: f"{LANGUAGE}add_subdirectory(b/src)", "b/src/a.cu": ""}
    files[f"b/src/{LISTS}"] = f"include(gpus){TARGET}"
    assert symbols(tmp_path, files) == [("b/cmake/gpus.cmake", "sm_52")]


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        ("project(p)\nfind_package(CUDA 12.9 EXACT REQUIRED)", "find_package"),
        ("project(p)\nset(V 12)\nfind_package(CUDAToolkit ${V} EXACT)", "find_package"),
        *(
            (
                f"{FIND_CUDA}{first}if(CUDA_VERSION VERSION_LESS 13)\nset(X 80)\nendif()\n"
                "set(CUDA_NVCC_FLAGS -arch=sm_${X})\ncuda_add_library(a a.cu)",
                "sm_",
            )
            for first in ("", 'set(X "")\n')
        ),
    ],
)
def test_version_tests_that_leave_out_the_newest_release(tmp_path, text, symbol):
    plan = Project(tmp_path, text).plan()
    assert [(it.symbol, it.fails_on) for it in plan.findings] == [(symbol, (parse_release("13.0"),))]
    assert not plan.complete


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("set(CMAKE_CUDA_ARCHITECTURES 30-real 75)\n", "set(CMAKE_CUDA_ARCHITECTURES 75)\n"),
        (
            "set(CMAKE_CUDA_ARCHITECTURES 75)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 30-real)\n",
            "set(CMAKE_CUDA_ARCHITECTURES 75)\n",
        ),
    ],
)
def test_what_no_release_of_the_range_takes_needs_no_guard(tmp_path, before, after):
    assert Project(tmp_path, before + LANGUAGE + TARGET).apply() == after + LANGUAGE + TARGET


def test_one_probe_serves_the_guards_after_it(tmp_path):
    text = "# Defaults\nset(A 60 75)\nset(B 61 80)\nset(CMAKE_CUDA_ARCHITECTURES ${A} ${B})\n"
    project = Project(tmp_path, text + LANGUAGE + TARGET)
    patched = project.apply()
    assert patched.count("execute_process") == 1 and "\n\n# Defaults\nif(" in patched
    assert project.configured("13.0") == "75 80 a a.cu"


def test_no_branch_is_empty_and_no_stand_in_is_repeated(tmp_path):
    text = "set(A 60 61)\nlist(APPEND B 35 50)\nset(CMAKE_CUDA_ARCHITECTURES ${A} ${B} 75)"
    project = Project(tmp_path, f'{LANGUAGE}set(B "")\n{text}{TARGET}')
    assert "#" not in project.apply()
    lists = [project.configured(it).removesuffix(" a a.cu") for it in ("11.8", "12.0", "13.0")]
    assert lists == ["60 61 35 50 75", "60 61 50 75", "75"]


def test_a_guard_is_not_bounded_by_releases_that_never_run_it(tmp_path):
    text = "if(CUDA_VERSION_MINOR LESS 1)\nset(CMAKE_CUDA_ARCHITECTURES 35 50 75)\nendif()"
    patched = Project(
        tmp_path, f"cmake_minimum_required(VERSION 3.18)\n{LANGUAGE}find_package(CUDA)\n{text}{TARGET}"
    ).apply()
    tests = [line for line in patched.splitlines() if "VERSION_GREATER" in line]
    assert tests == [
        "if(CUDA_VERSION VERSION_GREATER_EQUAL 13.0)",
        "elseif(CUDA_VERSION VERSION_GREATER_EQUAL 12.0)",
    ]

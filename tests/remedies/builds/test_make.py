"""GNU Make prints the commands before and after the patch, with an nvcc that only knows its release."""

import os
import subprocess

import pytest

from guardfix.builds.make.evaluate import Evaluation
from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.engine import Engine
from guardfix.model import Safety
from guardfix.model.edits import patched_files
from guardfix.model.settings import Settings

RULE = "\na.o: a.cu\n\t$(NVCC) $(F) -c $<\n"
THRUST = "#include <thrust/complex.h>\n"
MAJOR = "MAJOR := $(shell nvcc --version | sed -n 's/.*release \\([0-9]*\\).*/\\1/p')\n"


def gencode(number, code="sm"):
    return f"-gencode arch=compute_{number},code={code}_{number}"


class Project:
    def __init__(self, folder, files, least, **options):
        self.root, self.toolkits = folder / "tree", folder
        self.write({"a.cu": "", **({"Makefile": files} if isinstance(files, str) else files)})
        releases = tuple(r for r in RELEASES if parse_release(least) <= r <= parse_release("13.0"))
        self.settings = Settings(self.root, (self.root,), releases, **options)

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def plan(self):
        return Engine(self.settings).plan()

    def fix(self):
        plan = self.plan()
        assert plan.fixes and plan.complete, plan.unfixed
        self.write(patched_files(plan, plan.fixes))
        assert not self.plan().findings
        return plan

    def commands(self, release, *arguments, **environment):
        home = self.toolkits / release
        (home / ("include/cccl" if release >= "13" else "include")).mkdir(parents=True, exist_ok=True)
        (home / "bin").mkdir(exist_ok=True)
        (nvcc := home / "bin/nvcc").write_text(
            f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V0'"
        )
        nvcc.chmod(0o755)
        environment |= {"PATH": f"{home}/bin:{os.defpath}", "CUDA_HOME": str(home)}
        made = subprocess.run(
            ["make", "-n", *arguments], cwd=self.root, env=environment, capture_output=True, text=True
        )
        assert (made.returncode, made.stderr) == (0, "")
        return " ".join(made.stdout.replace("\\\n", "").replace(str(home), "HOME").split())


@pytest.fixture
def project(tmp_path):
    return lambda files, least="11.8", **options: Project(tmp_path, files, least, **options)


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        (f"F = {gencode(52)} \\\n\t{gencode(80)}", gencode(80)),
        (f"F = {gencode(52)} \\\r\n {gencode(80)}\r", gencode(80)),
        ("F := -O2 -arch sm_60 # old", "-O2 -arch sm_75"),
        (f"F = {gencode(50)} {gencode(70)}", f"{gencode(75)} {gencode(75, 'compute')}"),
        (
            f"F = {gencode(50, 'compute')} {gencode(86)}",
            f"{gencode(75)} {gencode(75, 'compute')} {gencode(86)}",
        ),
        ('F = -gencode arch=compute_50,code=\\"sm_50,sm_80\\"', "-gencode arch=compute_75,code=sm_80"),
        (
            f"F = {gencode(70, 'compute')} {gencode(90, 'compute')}",
            f"{gencode(75)} {gencode(75, 'compute')} {gencode(90, 'compute')}",
        ),
        ("N = 61\nF = -arch=sm_$(N)", "-arch=sm_75"),
        ("A ?= sm_61\nF = --gpu-architecture=${A}", "--gpu-architecture=sm_75"),
        ("N = 6.1\nF = -arch=sm_$(subst .,,$(N))", "-arch=sm_75"),
        (f"SMS = 50 80\n$(foreach n,$(SMS),$(eval F += {gencode('$(n)')}))", gencode(80)),
        (f"SMS = 50 60\nF = $(foreach n,$(SMS),{gencode('$(n)')})", gencode(75)),
        (f"G = {gencode('$1')}\nF = $(call G,70) $(call G,80)", f"{gencode(75)} {gencode(80)}"),
        (
            "A = sm_52 sm_80\nF = $(foreach n,$(A:sm_%=%),-gencode=arch=compute_$n,code=sm_$n)",
            "-gencode=arch=compute_80,code=sm_80",
        ),
        ("define F\n-arch=sm_70\nendef", "-arch=sm_75"),
        ("a.o: F += -arch=sm_70", "-arch=sm_75"),
        ("all: F = -arch=sm_70\nall: a.o", "-arch=sm_75"),
        ("old: N = 70\nold: app\napp: F = -arch=sm_$(N)\napp: a.o", "-arch=sm_75"),
        (
            f"{MAJOR}ifeq ($(shell test $(MAJOR) -ge 12; echo $$?),0)\n"
            "F = -arch=sm_52\nelse\nF = -arch=sm_35\nendif",
            "-arch=sm_75",
        ),
    ],
)
def test_the_newest_release_gets_what_it_accepts_and_the_others_stay(project, lines, flags):
    tree = project(f"NVCC ?= nvcc\n{lines}{RULE}")
    before = [tree.commands(release) for release in ("11.8", "12.9")]
    tree.fix()
    assert tree.commands("13.0") == f"nvcc {flags} -c a.cu"
    assert [tree.commands(release) for release in ("11.8", "12.9")] == before


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        ("F = -O3 -arch=native", "-O3"),
        ("N = 4\nF = --split-compile $(N) -O3", "-O3"),
        (f"F = {gencode(80)} {gencode(90)}", gencode(80)),
        ("F = -arch=sm_90", "-arch=sm_86"),
    ],
)
def test_an_old_release_does_without_what_came_later(project, lines, flags):
    tree = project(f"NVCC = nvcc\n{lines}{RULE}", "11.2")
    before = tree.commands("12.9")
    tree.fix()
    assert (tree.commands("11.2"), tree.commands("12.9")) == (f"nvcc {flags} -c a.cu", before)


@pytest.mark.parametrize(
    "files",
    [
        f"F := -arch=sm_52\nROOT = $(CUDA_HOME)\nNVCC := $(ROOT)/bin/nvcc{RULE}",
        f"CACHE := $(shell which no-cache)\nNVCC = $(CACHE) $(CUDA_HOME)/bin/nvcc\nF = -arch=sm_52{RULE}",
        f"NVCC = $(CUDA_HOME)/bin/nvcc -arch=sm_52{RULE}",
        "Q ?= @\na.o: a.cu\n\t$(Q)$(CUDA_HOME)/bin/nvcc -arch=sm_52 -c $<\n",
        f"NVCC = @$(CUDA_HOME)/bin/nvcc\nF = -arch=sm_52{RULE}",
        "a.o: a.cu\n\tcd . && $(CUDA_HOME)/bin/nvcc -arch=sm_52 -c $<\n",
        "define RUN\n\t$(CUDA_HOME)/bin/nvcc -arch=sm_52 -c $<\nendef\na.o: a.cu\n\t$(RUN)\n",
        {
            "Makefile": "include mk/config.mk\na.o: a.cu\n\t$(C) $(F) -c $<\n",
            "mk/config.mk": "C = $(CUDA_HOME)/bin/nvcc\nF := -arch=sm_52\n",
        },
    ],
)
def test_the_guard_asks_the_nvcc_that_the_build_uses(project, files):
    tree = project(files)
    tree.fix()
    tree.commands("13.0")
    assert "sm_75" in tree.commands("12.9", f"CUDA_HOME={tree.toolkits}/13.0")
    assert "sm_52" in tree.commands("13.0", f"CUDA_HOME={tree.toolkits}/12.9")


def test_the_users_setting_wins_and_another_compiler_gets_the_old_flags(project):
    tree = project(f"NVCC = nvcc\nF ?= -arch=sm_52{RULE}")
    tree.fix()
    assert (
        tree.commands("13.0", F="-arch=sm_60")
        == tree.commands("13.0", "F=-arch=sm_60")
        == "nvcc -arch=sm_60 -c a.cu"
    )
    assert tree.commands("13.0", "NVCC=true") == "true -arch=sm_52 -c a.cu"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("F = -arch=sm_52", "F = -arch=sm_75"),
        (f"F = {gencode(50)} \\\n  {gencode(52)} \\\n  {gencode(80)}", f"F = {gencode(80)}"),
        (f"F = {gencode(80)} \\\n  {gencode(52)} # old", f"F = {gencode(80)} # old"),
    ],
)
def test_what_no_release_of_the_range_takes_needs_no_guard(project, before, after):
    tree = project(f"NVCC = nvcc\n{before}{RULE}", "13.0")
    assert "loses Maxwell GPUs" in tree.fix().fixes[0].reason
    assert (tree.root / "Makefile").read_text() == f"NVCC = nvcc\n{after}{RULE}"


def test_neighbours_share_a_guard_and_kepler_gets_no_rung(project):
    tree = project(f"NVCC = nvcc\nF = {gencode(30)} {gencode(50)} \\\n  {gencode(60)} {gencode(80)}{RULE}")
    tree.fix()
    assert (tree.root / "Makefile").read_text().count("$(call") == 1
    assert tree.commands("11.8") == f"nvcc {gencode(50)} {gencode(60)} {gencode(80)} -c a.cu"


def test_the_toolkits_folder_need_not_be_called_cuda(project):
    recipe = "a.o: a.cpp ; $(CXX) -I$(CUDA_HOME)/include -c a.cpp\n"
    tree = project({"Makefile": f"CUDA_HOME ?= /opt/kit\n{recipe}", "a.cpp": THRUST})
    tree.fix()
    assert tree.commands("13.0") == "g++ -IHOME/include -IHOME/include/cccl -c a.cpp"


@pytest.mark.parametrize("source", [THRUST, f"#ifdef __CUDACC__\n{THRUST}#endif\n"])
def test_a_c_file_that_is_compiled_as_cuda(project, source):
    tree = project({"Makefile": "b.o: b.c\n\tnvcc -x cu -std=c++11 -c b.c\n", "b.c": source})
    tree.fix()
    assert [tree.commands(it) for it in ("12.9", "13.0")] == [
        f"nvcc -x cu -std=c++{n} -c b.c" for n in (11, 17)
    ]


def test_flags_behind_options_are_found_with_their_condition(project):
    chosen = "ifeq ($(CARD),old)\nF = -arch=sm_52\nelse\nF = -arch=sm_80\nendif\n"
    tree = project(f"GPU = 0\n{chosen}ifeq ($(GPU),1)\nNVCC = nvcc{RULE}endif\n")
    assert [finding.condition for finding in tree.fix().findings] in (
        ["GPU=1 and CARD=old"],
        ["CARD=old and GPU=1"],
    )
    assert tree.commands("13.0", "GPU=1", "CARD=old") == "nvcc -arch=sm_75 -c a.cu"


@pytest.mark.parametrize(
    ("files", "newest"),
    [
        (
            {"Makefile": f"NVCC = nvcc\nSTD = 14\nF = -std=c++$(STD){RULE}", "a.cu": THRUST},
            "nvcc -std=c++17 -c a.cu",
        ),
        (
            {
                "Makefile": "CXXFLAGS = -isystem $(CUDA_HOME)/include -std=gnu++14\nall: b.o\n",
                "b.cpp": THRUST,
            },
            "g++ -isystem HOME/include -isystemHOME/include/cccl -std=gnu++17 -c -o b.o b.cpp",
        ),
        (
            {
                "Makefile": "CXXFLAGS = -I$(CUDA_HOME)/include\nall: b.o\n",
                "b.cpp": '#include "b.h"\n',
                "b.h": THRUST,
            },
            "g++ -IHOME/include -IHOME/include/cccl -c -o b.o b.cpp",
        ),
        (
            {"Makefile": "b.o: b.cpp ; $(CXX) -I$(CUDA_HOME)/include -c b.cpp\n", "b.cpp": THRUST},
            "g++ -IHOME/include -IHOME/include/cccl -c b.cpp",
        ),
        ("app:\n\tg++ a.o -L$(CUDA_HOME)/lib64 -lnvToolsExt\n", "g++ a.o -LHOME/lib64 -ldl"),
        (
            {
                "Makefile": "all: a.o b.o\n%.o: %.cu\n\tnvcc -c $<\n",
                "a.cu": "template <class T> __global__ void k(T);\nvoid f() { k<<<1, 1>>>(1); }\n",
                "b.cu": "template <class T> __global__ void k(T) {}\ntemplate __global__ void k(int);\n",
            },
            "nvcc -static-global-template-stub=false -c a.cu nvcc -static-global-template-stub=false -c b.cu",
        ),
        (
            {
                "Makefile": "all: a.o k.so\nk.so: b.o\n\tg++ -shared $<\n%.o: %.cu\n\tnvcc -c $<\n",
                "a.cu": "__global__ void k();\nvoid f() { k<<<1, 1>>>(); }\n",
                "b.cu": "__global__ void k() {}\n",
            },
            " ".join(f"nvcc -device-entity-has-hidden-visibility=false -c {n}.cu" for n in "ab")
            + " g++ -shared b.o",
        ),
    ],
)
def test_what_the_sources_need_on_the_newest_release(project, files, newest):
    tree = project(files)
    before = tree.commands("12.8")
    tree.fix()
    assert (tree.commands("12.8"), tree.commands("13.0")) == (before, newest)


@pytest.mark.parametrize(
    "files",
    [
        "# nvcc -arch=sm_35\nall:\n\t@echo try nvcc -arch=sm_35",
        "ifeq ($(CUDA_MAJOR),11)\nNVCCFLAGS = -arch=sm_35\nelse\nNVCCFLAGS = -arch=sm_90\nendif",
        f"F = $(V_$(V))\nV_ = $(V_$(AM_DEFAULT_VERBOSITY)){RULE}",
        {
            "Makefile": "CXXFLAGS = -I$(CUDA_HOME)/include\nall: b.o\n",
            "b.cpp": '#ifdef __CUDACC__\n#include "device.h"\n#endif\n',
            "device.h": THRUST,
        },
        f"NVCC = nvcc\nOLD := -arch=sm_35\nF := -arch=sm_75{RULE}",
        f"NVCC = nvcc\nF = -Xcompiler -std=c++20 -std=c++14{RULE}",
        f"NVCC = nvcc\n{MAJOR}ifeq ($(MAJOR),11)\nF = -arch=sm_35\nendif{RULE}",
        f"NVCC = nvcc\nF = $(filter-out -arch=sm_35,-O2 -arch=sm_35){RULE}",
        {
            "Makefile": f"NVCC = nvcc\nF = -std=c++14{RULE}",
            "a.cu": f"#if __CUDACC_VER_MAJOR__ < 13\n{THRUST}#endif\n",
        },
        {
            "Makefile": "k.so: a.o b.o\n\tg++ -shared $^\n%.o: %.cu\n\tnvcc -c $<\n",
            "a.cu": "__global__ void k();\nvoid f() { k<<<1, 1>>>(); }\n",
            "b.cu": "__global__ void k() {}\n",
        },
    ],
)
def test_a_build_that_works_has_no_finding(project, files):
    plan = project(files).plan()
    assert plan.complete and not plan.fixes


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (f"NVCC = nvcc\nF = -std=c++20{RULE}", {}, "depends on this option"),
        (f"NVCC = nvcc\nF = -arch=sm_52{RULE}", {"safety": Safety.EXACT}, "--safety degraded"),
        (
            {"Makefile.am": f"F = -arch=sm_52{RULE}", "configure.ac": "AM_INIT_AUTOMAKE([-Wall\n-Werror])"},
            {},
            "write $(if $(call nvcc_is,>= 13.0),-arch=sm_75,-arch=sm_52)",
        ),
        (
            f"F := -arch=sm_52\nifdef A\nNVCC = /a/nvcc\nelse\nNVCC = nvcc\nendif{RULE}",
            {},
            "before NVCC is set",
        ),
    ],
)
def test_what_cannot_be_guarded_says_what_to_do(project, files, options, words):
    plan = project(files, **options).plan()
    assert [words in reason for reason in plan.unfixed.values()] == [True]
    assert not plan.fixes


@pytest.mark.parametrize(
    "lines",
    [
        "ifeq ($(shell nvcc --version | perl x.pl),1)\nF = -arch=sm_35\nendif",
        "F = -arch=sm_$(shell ./pick 35)",
    ],
)
def test_what_cannot_be_followed_is_named(project, lines):
    plan = project(lines + RULE).plan()
    assert [each.paths for each in plan.unchecked] == [("Makefile",)]


@pytest.mark.parametrize(
    "text",
    [
        "ifdef CUDA\n",
        f"F = $(F) x{RULE}",
        "# cuda\n" * 400_000,
        "F := cuda\n" + "F := $(F) $(F)\n" * 40,
        "G = $(call G) cuda\nF := $(call G)\n",
    ],
    ids=["open", "circular", "huge", "doubling", "endless"],
)
def test_a_broken_file_is_named_and_costs_only_itself(project, text):
    plan = project({"bad/Makefile": text, "Makefile": f"NVCC = nvcc\nF = -arch=sm_52{RULE}"}).plan()
    assert [each.path for each in plan.skipped] == ["bad/Makefile"]
    assert [fix.paths for fix in plan.fixes] == [["Makefile"]]


def test_a_finding_keeps_the_fingerprint_that_baselines_have(project):
    (finding,) = project(f"NVCC = nvcc\nF = {gencode(80)} \\\n {gencode(52)}{RULE}").plan().findings
    assert (finding.line, finding.symbol, finding.fingerprint) == (3, "compute_52", "2c6380fb817e6f1d")


def test_a_command_that_a_variable_may_switch_off_is_fixed(project):
    switch = "ifneq ($(shell echo 1 | cat),1)\nEXEC = @echo\nendif\n"
    tree = project(f"{switch}a.o: a.cu\n\t$(EXEC) nvcc -arch=sm_52 -c $<\n")
    tree.fix()
    assert tree.commands("13.0") == "nvcc -arch=sm_75 -c a.cu"


def test_a_fragment_that_nothing_includes_is_fixed_too(project):
    assert project({"cuda.mk": "SMS ?= 52 75 # for nvcc\n"}).fix().findings[0].symbol == "sm_52"


def test_a_default_is_a_note_once_the_run_names_its_architectures(project):
    plan = project(f"SMS ?= 35\nF = -arch=sm_$(SMS){RULE}", architectures=(800,)).plan()
    assert [finding.note for finding in plan.unfixed] == [True]


def failing(plan):
    return {(f.path, f.line, f.symbol): " ".join(map(str, f.fails_on)) for f in plan.findings}


def test_makefiles_with_the_same_lines_keep_their_own_places_values_and_folders(project):
    shared = "ifdef N\nF = -arch=sm_$(N)\nendif\n-include local.mk\n" + RULE
    tree = project(
        {
            "a/Makefile": f"N = 52\n{shared}",
            "b/Makefile": f"N = 80\n{shared}",
            "c/Makefile": f"# Older.\nN = 52\n{shared}",
            "d/Makefile": f"N = 52\n{shared}",
            "d/local.mk": "N = 60\n",
        }
    )
    places = ("a/Makefile", 1, "sm_52"), ("c/Makefile", 2, "sm_52"), ("d/local.mk", 1, "sm_60")
    assert failing(tree.plan()) == dict.fromkeys(places, "13.0")


def test_a_repeated_line_is_reported_where_it_counts(project):
    tree = project("F = -arch=sm_52\nF = -arch=sm_80\nF = -arch=sm_52\n" + RULE)
    assert failing(tree.plan()) == {("Makefile", 3, "sm_52"): "13.0"}


@pytest.mark.parametrize(
    "lines",
    [
        "F := $(if $(filter 12,$(MAJOR)),-arch=sm_35,-arch=sm_80)",
        "F = -arch=sm_80\nifeq ($(MAJOR),12)\nF = -arch=sm_35\nendif",
        "F11 = -arch=sm_80\nF12 = -arch=sm_35\n$(eval F = $(F$(MAJOR)))",
        "G = $(if $(filter $1,$(MAJOR)),$2)\nF = $(call G,12,-arch=sm_35) $(call G,11,-arch=sm_37)",
        "ifdef MAJOR\nifeq ($(MAJOR),12)\nb.o: a.cu\n\tnvcc -arch=sm_35 -c $<\nendif\nendif",
        "b$(MAJOR).o: a.cu\n\tnvcc $(B) -c $<\nb12.o: B = -arch=sm_35",
    ],
)
def test_each_release_gets_its_own_values_and_rules(project, lines):
    (finding,) = project(MAJOR + lines + "\n" + RULE).plan().findings
    assert (finding.symbol, finding.fails_on) == ("sm_35", tuple(r for r in RELEASES if r.major == 12))


def test_a_function_is_expanded_once_for_the_same_arguments(project, monkeypatch):
    expanded, expand = [], Evaluation.expand
    monkeypatch.setattr(Evaluation, "expand", lambda *given: expanded.append(given[1].raw) or expand(*given))
    text = MAJOR + "G = -arch=sm_$10\nA := $(call G,8)\nF := $(call G,8) -DV=$(MAJOR)\n" + RULE
    assert not project({"a/Makefile": text, "b/Makefile": text}).plan().findings
    assert expanded.count("-arch=sm_$10") == 1


def test_a_recipe_that_only_runs_nvcc_on_some_releases_is_read_on_those(project):
    tree = project(
        MAJOR + "a.o: a.cu\n\techo $(MAJOR)\n\t$(if $(filter 13,$(MAJOR)),nvcc -arch=sm_52 -c $<)\n"
    )
    assert failing(tree.plan()) == {("Makefile", 4, "sm_52"): "13.0"}


@pytest.mark.parametrize("major", [12, 13])
def test_an_option_under_a_version_test_is_only_read_on_its_releases(project, major):
    tree = project(f"{MAJOR}ifndef A\nelse ifeq ($(MAJOR),{major})\nF = -arch=sm_35\nendif{RULE}")
    (finding,) = tree.plan().findings
    assert (finding.condition, {release.major for release in finding.fails_on}) == ("A=1", {major})


@pytest.mark.parametrize(
    "files",
    [
        "a.o: a.cu\n\t./libtool --tag=CC --mode=compile nvcc -arch=sm_52 -c $<\n",
        f"NVCC = distcc nvcc\nF = -arch=sm_52{RULE}",
        f"NVCC = nvcc\nN = 5.2\nF = -arch=sm_$(shell echo $(N) | tr -d .){RULE}",
        f"NVCC = nvcc\nF := $(shell for n in 52; do echo -arch=sm_$$n; done){RULE}",
        f"NVCC = nvcc\nF := -arch=sm_$(shell ./query-gpu 2>/dev/null || echo 52){RULE}",
        f"NVCC = nvcc\nSM := $(shell ./pick 2>&-)\nifeq ($(SM),)\nSM = 52\nendif\nF = -arch=sm_$(SM){RULE}",
        "NVCC = nvcc\nifeq ($(shell nvcc --version | wc -l),4)\nF = -arch=sm_50\n"
        f"else\nF = -arch=sm_52\nendif{RULE}",
    ],
)
def test_flags_behind_a_launcher_or_a_shell_command_are_fixed(project, files):
    tree = project(files)
    before = tree.commands("12.9")
    tree.fix()
    assert "sm_52" in before
    assert (tree.commands("12.9"), tree.commands("13.0")) == (before, before.replace("sm_52", "sm_75"))


def test_a_loop_of_a_recipe_is_followed(project):
    tree = project("CCS = 50 80\na:\n\t@ for n in $(CCS); do nvcc -arch=compute_$$n -code=sm_$${n}; done\n")
    tree.fix()
    assert ("in 50 80;" in tree.commands("12.9"), "in 75 80;" in tree.commands("13.0")) == (True, True)


@pytest.mark.parametrize(
    "top",
    [
        "all:\n\t$(MAKE) -C src SM=52\n",
        'ARCH = 52\nall: src\n.PHONY: src\ndoc src:\n\t$(MAKE) -C $@ F="-arch=sm_$(ARCH)"\n',
        "export SM := 52\nall:\n\tcd src && $(MAKE)\n",
        "all:\n\tfor d in src; do SM=52 $(MAKE) -C $$d; done\n",
        "all:\n\t$(MAKE) inner SM=52\ninner:\n\t$(MAKE) -C src\n",
    ],
)
def test_what_a_sub_make_is_handed_is_fixed_where_it_is_written(project, top):
    inner = f"NVCC = $(CUDA_HOME)/bin/nvcc\nSM ?= 80\nF = -arch=sm_$(SM){RULE}"
    tree = project({"Makefile": top, "src/Makefile": inner, "src/a.cu": ""})
    assert [fix.paths for fix in tree.fix().fixes] == [["Makefile"]]
    assert "nvcc -arch=sm_75 -c" in tree.commands("13.0")
    assert "nvcc -arch=sm_52 -c" in tree.commands("12.9")
    assert "nvcc -arch=sm_75 -c" in tree.commands("12.9", f"CUDA_HOME={tree.toolkits}/13.0")


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        ("a.o: a.cu\n\t./compile.sh -arch=sm_52 $<\n", ("Makefile", 2), "./compile.sh gets the flags"),
        (
            {"Makefile": "all:\n\t$(MAKE) -C b NVCC=/x/nvcc F=-arch=sm_52\n", "b/Makefile": RULE},
            ("Makefile", 2),
            "only b/Makefile knows which nvcc",
        ),
        (
            {"Makefile": f"F = $(shell sh flags){RULE}", "flags": "# sm_20\necho -arch=sm_52\n"},
            ("flags", 2),
            "--list-gpu-code",
        ),
        ({"Makefile": f"F = -arch=sm_$(shell cat sm){RULE}", "sm": "52\n"}, ("sm", 1), "--list-gpu-code"),
        (
            f"{MAJOR}ifeq ($(filter 11 12,$(MAJOR)),)\n$(error no)\nendif{RULE}",
            ("Makefile", 3),
            "pass the",
        ),
        (f"{MAJOR}F11 = a\nF12 = b\n$(if $(F$(MAJOR)),,$(error no)){RULE}", ("Makefile", 4), "pass the"),
        (
            f"{MAJOR}ifneq ($(MAJOR),13)\nF = -O2\nendif\nifndef F\n$(error no)\nendif{RULE}",
            ("Makefile", 6),
            "pass the",
        ),
    ],
)
def test_a_build_that_fails_out_of_reach_is_a_finding(project, files, place, words):
    ((finding, reason),) = project(files).plan().unfixed.items()
    assert ((finding.path, finding.line), list(map(str, finding.fails_on))) == (place, ["13.0"])
    assert words in reason


@pytest.mark.parametrize(
    "lines",
    [
        "ifndef ROOT\n$(error set ROOT)\nendif",
        "ifeq ($(MAJOR),11)\n$(error too old)\nendif",
        "ifeq ($(MAJOR),13)\nifndef ROOT\n$(error set ROOT)\nendif\nendif",
    ],
)
def test_an_error_that_is_not_about_a_newer_release_is_no_finding(project, lines):
    assert not project(MAJOR + lines + RULE).plan().findings


def test_an_automake_file_is_guarded_and_its_stale_output_named_on_each_run(project):
    tree = project({"Makefile.am": f"F = -arch=sm_52{RULE}", "Makefile.in": f"F = -arch=sm_52{RULE}"})
    first = tree.plan()
    tree.write(patched_files(first, first.fixes))
    assert [[each.path for each in plan.skipped] for plan in (first, tree.plan())] == [["Makefile.in"]] * 2
    assert tree.commands("13.0", "-f", "Makefile.am", "NVCC=nvcc") == "nvcc -arch=sm_75 -c a.cu"


def test_the_files_own_major_release_is_tested(project):
    tree = project(
        f"NVCC = nvcc\n{MAJOR.replace('MAJOR', 'CUDA_MAJOR')}F = {gencode(60)} {gencode(80)}{RULE}"
    )
    tree.fix()
    assert "nvcc_is" not in (tree.root / "Makefile").read_text()
    assert tree.commands("12.9") == f"nvcc {gencode(60)} {gencode(80)} -c a.cu"
    assert tree.commands("13.0") == f"nvcc {gencode(80)} -c a.cu"

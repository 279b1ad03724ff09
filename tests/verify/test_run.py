"""Verdicts of real compilers on plans that are right, and on plans that are wrong in each way."""

import json
from dataclasses import replace

import pytest

from guardfix.model import Edit, Fix, Release, Safety
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import Define
from guardfix.toolkits.components import Unobtainable
from guardfix.toolkits.store import Store
from guardfix.verify import compiler

HOST = """\
#include <cuda_runtime.h>
const char* name_of(const void* kernel) {
    const char* name = "kernel";
    cudaFuncGetName(&name, kernel);
    return name;
}
int line = __LINE__;
"""
DEVICE = """\
int on_host(int x);
__global__ void kernel(int* out) {
    *out = __nv_atomic_load_n(out, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
}
"""
SINCE_12_8 = "__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208"


def outcomes(verification):
    return {str(row.release): [str(unit.outcome) for unit in row.units] for row in verification.releases}


def first(verification):
    return verification.releases[0].units[0]


def guarded(project, path="a.cpp", text=HOST, fallback="(void)kernel;", **guard):
    project.write(path, text)
    return project.guard(project.find(path, "cudaFuncGetName"), fallback, **guard)


@pytest.mark.parametrize("path", ["a.cpp", "a.c", "src/a.cu"])
def test_a_good_fix_is_verified_and_the_tree_is_left_alone(project, path):
    guarded(
        project,
        path,
        HOST.replace("cudaFuncGetName(&name, kernel);", "(void)&cudaFuncGetName;") if path == "a.c" else HOST,
    )
    before = {file: file.read_bytes() for file in project.root.rglob("*") if file.is_file()}
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["fixed"], "13.0": ["unchanged"]}
    assert verification.passed
    assert str(verification).endswith("Verified on 12.0, 13.0.")
    assert {file: file.read_bytes() for file in project.root.rglob("*") if file.is_file()} == before


def test_a_fallback_that_does_not_compile_is_blamed_on_the_patch(project):
    guarded(project, fallback="name = no_such_name;")
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["broken"], "13.0": ["unchanged"]}
    assert first(verification).caused_by_patch
    assert "no_such_name" in first(verification).detail
    assert not verification.passed


def test_a_guard_that_is_too_weak_is_blamed_on_the_patch(project):
    guarded(project, test="CUDART_VERSION >= 12000")
    result = first(project.verify("12.0"))
    assert result.caused_by_patch
    assert result.detail.startswith("a.cpp:4: 'cudaFuncGetName' was not declared")


@pytest.mark.parametrize(("repair", "outcome"), [(False, "altered"), (True, "changed")])
def test_only_a_repair_may_change_a_working_build(project, repair, outcome):
    guarded(project, test="CUDART_VERSION >= 14000", repair=repair)
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["fixed"], "13.0": [outcome]}
    assert verification.passed == repair


def test_a_respelling_is_a_planned_change(project):
    guarded(project, test="CUDART_VERSION >= 14000")
    project.fixes = [replace(fix, unguarded=frozenset(fix.edits)) for fix in project.fixes]
    assert outcomes(project.verify("13.0")) == {"13.0": ["changed"]}


def test_a_changed_number_is_not_taken_for_a_moved_line(project):
    project.write("a.cpp", "int limit = 1;\n")
    project.guard(project.find("a.cpp", "limit"), "int limit = 2;", test="0")
    assert outcomes(project.verify("12.0")) == {"12.0": ["altered"]}


def test_errors_are_told_apart_by_whether_the_catalog_predicted_them(project):
    project.write("known.cpp", HOST)
    project.find("known.cpp", "cudaFuncGetName")
    guarded(project, "surprise.cpp", HOST + "int x = cudaNoSuchThing;\n")
    verification = project.verify("12.0")
    known, surprise = verification.releases[0].units
    assert (known.predicted, surprise.predicted) == (True, False)
    assert not surprise.caused_by_patch
    assert surprise.detail.startswith("surprise.cpp:8: ")  # The line in the user's file.
    assert str(verification).count("(not predicted by the catalog)") == 1


def test_a_unit_without_its_dependencies_is_never_a_pass(project):
    guarded(project, text="#include <no_such_library.h>\n" + HOST)
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["not-verified"], "13.0": ["not-verified"]}
    assert "no_such_library.h" in first(verification).detail
    assert not verification.passed
    assert "Verified" not in str(verification)


def test_a_launch_from_the_device_needs_the_build_s_own_flags(project):
    guarded(
        project,
        "a.cu",
        HOST + "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }\n",
    )
    assert "-rdc=true" in first(project.verify("12.0")).detail
    project.database("a.cu", "nvcc", "-rdc=true")
    assert outcomes(project.verify("12.0")) == {"12.0": ["fixed"]}


def test_a_header_that_only_some_releases_have_is_a_broken_build(project):
    guarded(project, text="#include <cuda_fp4.h>\n" + HOST)
    result = first(project.verify())
    assert (result.outcome, result.predicted) == ("broken", False)


def test_library_headers_are_fetched_when_a_unit_needs_them(project):
    guarded(project, text="#include <nvrtc.h>\n" + HOST)
    assert outcomes(project.verify("12.0")) == {"12.0": ["fixed"]}


def test_a_release_with_no_toolkit_is_not_verified(project):
    project.releases = (Release(11, 0), *project.releases)
    guarded(project)
    verification = project.verify("11.0", "12.0")
    assert verification.rows()[0][2].startswith("not verified: no toolkit older than CUDA 11.7")
    assert verification.conclusion() == "Verified on 12.0. Not verified on 11.0."
    assert verification.passed
    assert not project.verify("11.0").passed


def test_a_download_that_fails_is_never_a_pass(project, monkeypatch):
    fetch = Store.fetch_headers

    def flaky(store, release, *components):
        if release == (12, 0):
            raise GuardfixError("cannot download it")
        return fetch(store, release, *components)

    monkeypatch.setattr(Store, "fetch_headers", flaky)
    guarded(project)
    verification = project.verify()
    assert verification.rows()[0] == ("12.0", "nothing", "not verified: cannot download it")
    assert not verification.passed


def test_a_release_with_no_compiler_is_checked_against_its_headers_and_says_so(project):
    project.releases = (Release(11, 8), *project.releases)
    guarded(
        project, "a.cu", 'static_assert(__CUDACC_VER_MAJOR__ == 11 && CUDART_VERSION == 11080, "");\n' + HOST
    )
    verification = project.verify("11.8")
    assert verification.rows()[0][1] == "its headers only, under nvcc 12.0"
    assert verification.conclusion() == "Checked against the headers of 11.8."


@pytest.mark.parametrize(
    ("fallback", "outcome"),
    [
        ("*out = *(volatile int*)out;", "fixed"),
        ("*out = on_host(*out);", "broken"),
        ('asm("no_such_instruction %0;" : "=r"(*out));', "broken"),
    ],
)
def test_device_code_is_checked_as_device_code(project, fallback, outcome):
    project.write("a.cu", DEVICE)
    project.guard(project.find("a.cu", "__nv_atomic_load_n", since="12.8"), fallback, SINCE_12_8)
    assert outcomes(project.verify("12.0")) == {"12.0": [outcome]}


def test_the_lowest_architecture_that_compiles_a_finding_is_among_those_tried(project):
    project.options = {}
    project.write("a.cu", f"#if __CUDA_ARCH__ >= 700\n{DEVICE}#endif\n")
    project.guard(project.find("a.cu", "__nv_atomic_load_n", since="12.8"), "*out = 0;", SINCE_12_8)
    assert first(project.verify("12.0")).architectures == ("sm_52", "sm_70", "sm_90")


def test_a_guessed_architecture_that_the_code_never_built_for_is_left_out(project):
    project.options = {}
    guarded(project, "a.cu", HOST + "__global__ void k(double* x) { atomicAdd(x, 1.0); }\n")
    result = first(project.verify("12.0"))
    assert (result.outcome, result.architectures) == ("fixed", ("sm_90",))


def test_a_fix_under_an_option_that_is_off_is_not_called_verified(project):
    guarded(project, text=f"#ifdef NAMES\n{HOST}#endif\n", fallback="no_such_name;")
    assert "cudaFuncGetName was not compiled on a release where it fails" in str(project.verify("12.0"))
    project.options["defines"] = (Define("NAMES", until=Release(12, 9)),)
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["broken"], "13.0": ["unchanged"]}
    assert not verification.uncompiled


def test_the_option_that_a_finding_depends_on_is_switched_on_as_well(project):
    project.write("a.cpp", f"#if defined(NAMES) && !defined(OTHER)\n{HOST}#endif\n")
    finding = project.find("a.cpp", "cudaFuncGetName", condition="defined(NAMES) && !defined(OTHER)")
    project.guard(finding, "no_such_name;")
    units = project.verify("12.0").releases[0].units
    assert [(unit.label, unit.outcome) for unit in units] == [
        ("a.cpp", "unchanged"),
        ("a.cpp -DNAMES", "broken"),
    ]
    assert not project.withhold("12.0")[0].fixes
    project.options["defines"] = (Define("NAMES", None),)
    assert outcomes(project.verify("12.0")) == {"12.0": ["unchanged"]}


def test_a_finding_below_a_missing_header_counts_as_compiled(project):
    guarded(project, text="#include <cuda_fp4.h>\n" + HOST)
    header = project.find("a.cpp", "cuda_fp4.h", since="12.8")
    project.guard(header, "", test="__has_include(<cuda_fp4.h>)")
    verification = project.verify()
    assert outcomes(verification) == {"12.0": ["fixed"], "13.0": ["unchanged"]}
    assert not verification.uncompiled


def test_only_the_units_that_a_header_s_fix_reaches_are_compiled(project):
    guarded(project, "include/names.h", f"#ifdef NAMES\n{HOST}#endif\n")
    project.write("src/uses.cpp", '#define NAMES\n#include "../include/names.h"\n')
    project.write("src/other.cpp", '#include "../include/names.h"\nnot C++\n')
    verification = project.verify("12.0")
    assert outcomes(verification) == {"12.0": ["fixed"]}
    assert verification.unaffected == ("src/other.cpp",)
    assert outcomes(project.verify("12.0", units=("src/other.cpp",))) == {"12.0": ["broken", "fixed"]}


def test_a_unit_is_compiled_if_a_fix_changes_a_macro_that_it_uses(project):
    project.write("limit.h", "#ifndef LIMIT\n#define LIMIT 1\n#endif\n#define NAME cudaFuncGetName\n")
    project.write("a.cpp", '#include "limit.h"\nint limit = LIMIT;\n')
    finding = project.find("limit.h", "cudaFuncGetName")
    fix = project.guard(finding._replace(line=2), "#define LIMIT 2")
    project.fixes = [replace(fix, findings=(finding,))]
    # CUDART_VERSION is not defined there, so every release gets the fallback.
    assert outcomes(project.verify("12.4")) == {"12.4": ["altered"]}


def test_a_finding_in_a_build_file_is_not_compiled(project):
    project.write("Makefile", "SMS = sm_120\n")
    project.find("Makefile", "sm_120")
    verification = project.verify()
    assert (verification.releases, verification.passed) == ((), False)
    assert verification.conclusion() == "The build files still have 1 finding."


def test_a_mistaken_guard_that_is_not_being_repaired_is_not_compiled(project):
    project.write("a.cpp", "#if CUDART_VERSION >= 12100\n#endif\n")
    project.findings = [project.find("a.cpp", "12100")._replace(rule="wrong-version-number")]
    assert str(project.verify()).startswith("Nothing to verify")


def test_a_header_included_by_its_absolute_path_is_not_mistaken_for_the_patched_one(project):
    guarded(project, "names.h")
    project.write("a.cpp", f'#include "{project.root}/names.h"\n')
    assert outcomes(project.verify("13.0")) == {"13.0": ["not-verified"]}


def test_results_are_cached_by_content(project, monkeypatch):
    guarded(project)
    project.verify("12.0")
    compiled = []
    original = compiler._compile
    monkeypatch.setattr(compiler, "_compile", lambda job, copy: compiled.append(job) or original(job, copy))
    assert outcomes(project.verify("12.0")) == {"12.0": ["fixed"]}
    assert not compiled
    project.write("a.cpp", HOST + "not C++\n")
    assert outcomes(project.verify("12.0")) == {"12.0": ["broken"]}


def test_json_holds_the_table(project):
    guarded(project, fallback="no_such_name;")
    report = json.loads(json.dumps(project.verify().as_json()))
    assert report["passed"] is False
    assert [(row["release"], row["verified"]) for row in report["releases"]] == [
        ("12.0", False),
        ("13.0", True),
    ]
    assert report["releases"][0]["units"][0]["outcome"] == "broken"


TWO_USES = HOST + "int other() {\n    return cudaGetKernel(nullptr, (const void*)0);\n}\n"


@pytest.mark.parametrize(
    ("fallback", "test"),
    [
        ("return no_such_name;", "CUDART_VERSION >= 12010"),  # An error in its own lines.
        ("return 1; {", "CUDART_VERSION >= 12010"),  # An error further down.
        ("return 1;", "CUDART_VERSION >= 12000"),  # The error stays.
        ("return 1;", "CUDART_VERSION >= 14000"),  # A working build changes.
    ],
)
def test_only_the_fix_that_does_not_hold_up_is_withheld(project, fallback, test):
    good = guarded(project, text=TWO_USES + "int last;\n")
    bad = project.guard(project.find("a.cpp", "cudaGetKernel", since="12.1"), fallback, test)
    plan, verification = project.withhold()
    assert plan.fixes == (good,)
    assert plan.unfixed[bad.findings[0]].startswith("its fix does not hold up on CUDA")
    assert (first(verification).predicted, first(verification).caused_by_patch) == (True, False)


def test_a_fix_is_kept_when_its_unit_is_broken_for_other_reasons(project):
    good = guarded(project, text=TWO_USES + "not C++\n")
    project.find("a.cpp", "cudaGetKernel", since="12.1")
    plan, verification = project.withhold()
    assert plan.fixes == (good,)
    assert verification.broken


@pytest.mark.parametrize("body", ["return 0;", "return no_such_name;"])
def test_fixes_that_share_a_new_header_answer_only_for_their_own_parts(project, body):
    def polyfill(order, path, name, since, body):
        project.write(path, f"#include <cuda_runtime_api.h>\nint use = {name}();\n")
        number = int(since[:2]) * 1000 + int(since[3]) * 10
        text = f"#if CUDART_VERSION < {number}\nstatic int {name}() {{ {body} }}\n#endif\n"
        start = project.files[path].index(b"int use")
        edits = (
            Edit(path, start, start, 0, b'#include "compat.h"\n'),
            Edit("compat.h", 0, 0, order, text.encode()),
        )
        project.fixes.append(
            Fix((project.find(path, name, since=since),), edits, Safety.EXACT, "A polyfill.")
        )

    polyfill(0, "a.cpp", "early", "12.3", "return 0;")
    polyfill(1, "b.cpp", "late", "12.8", body)
    plan, verification = project.withhold("12.0")
    assert plan.fixes == tuple(project.fixes[: 2 if body == "return 0;" else 1])
    assert first(verification).outcome == "fixed"


def test_a_fix_is_not_blamed_for_an_ignored_use_of_the_same_name(project):
    good = guarded(project, text=HOST + "void ignored() { cudaFuncGetName(0, 0); }\n")
    assert project.withhold("12.0")[0].fixes == (good,)


def test_the_database_s_flags_are_used_and_those_a_release_lacks_are_dropped(project, toolkit):
    text = '#include "config.h"\nstatic_assert(sizeof(TEXT) == 4 && FORCED && __cplusplus > 201703, "");\n'
    guarded(project, "a.cu", text + HOST)
    project.write("inc/config.h", "")
    project.write("forced.h", "#define FORCED 1\n")
    project.options = {}
    project.database(
        "a.cu",
        *("nvcc", "-Iinc", '-DTEXT="a b"', "-include", "forced.h", "-std=c++20", "-arch=sm_120"),
        *("--static-global-template-stub=false", "-Xcompiler=-Wno-such-warning,-Wsuch-warning"),
        f"-I{toolkit('13.0').include_dirs()[0]}",  # It would hide the headers under test.
    )
    result = first(project.verify("12.0"))
    assert (result.outcome, result.architectures) == ("fixed", ("sm_90",))


@pytest.mark.parametrize(("path", "command"), [("a.cpp", ["g++"]), ("a.cu", ["nvcc", "-Xcompiler"])])
def test_a_new_warning_breaks_a_build_that_makes_warnings_errors(project, path, command):
    kernel = "__global__ void k(int*) {}\nvoid launch() { k<<<1, 1>>>(0); }\n" if path == "a.cu" else ""
    guarded(project, path, HOST + kernel, fallback="")
    project.database(
        path, *command, *(["-Wextra,-Wall,-Werror"] if kernel else ["-Wextra", "-Wall", "-Werror"])
    )
    assert "unused parameter" in first(project.verify("12.0")).detail
    project.fixes.clear()
    project.guard(project.findings[0], "(void)kernel;")
    assert first(project.verify("12.0")).outcome == "fixed"


@pytest.mark.parametrize("suffix", [".cu", ".cpp"])
def test_nothing_from_the_tree_or_its_database_is_run(project, tmp_path, suffix):
    mark, script = tmp_path / "ran", tmp_path / "bin/g++"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\ntouch {mark}\n")
    script.chmod(0o755)
    (script.parent / "nvcc").symlink_to(script)
    (script.parent / "cc1plus").symlink_to(script)
    path = f"-a $(exit 1) `b`{suffix}"
    guarded(project, path)
    project.write("more", f"-wrapper {script} -fplugin={script}")
    project.database(
        path,
        str(script.parent / "nvcc" if suffix == ".cu" else script),
        *(f"-DX=$(touch {mark})", f"-I$(touch {mark})", f"-ccbin={script}", f"-B{script.parent}", "-D@more"),
        *(
            f"-Xcompiler=-wrapper,{script}",
            f"-fplugin={script}",
            "@more",
            f"-Wp,-MD,{mark}",
            f"-specs={script}",
        ),
        *(f"-std=c++17;touch {mark}", f"-arch=sm_80;touch {mark}", "-o", str(mark), "-MF", str(mark), "-MD"),
    )
    assert outcomes(project.verify("12.0")) == {"12.0": ["fixed"]}
    assert not mark.exists()


@pytest.mark.parametrize(
    ("outside", "use", "shown"),
    [
        ("#error the plan is SECRET", "", "other.h:1: an error in a file outside the tree"),
        ("#define KEY SECRET", "int i = KEY;", 'identifier "..." is undefined'),
        ('#define KEY "SECRET"', "static_assert(false, KEY);", "static assertion failed"),
        ('#define KEY "SECRET"', "#include KEY", "which was not found"),
    ],
)
def test_no_message_quotes_a_file_outside_the_tree(project, outside, use, shown):
    (project.root.parent / "other.h").write_text(outside)
    (project.root / "link.h").symlink_to("../other.h")
    guarded(project, "a.cu", f'#include "link.h"\n{use}\n{HOST}')
    verification = project.verify("13.0")
    said = str(verification) + json.dumps(verification.as_json())
    assert shown in said and "SECRET" not in said


@pytest.mark.parametrize("failure", [GuardfixError, Unobtainable])
def test_code_that_only_a_lacking_release_compiles_is_no_pass(project, monkeypatch, failure):
    fetch = Store.fetch_headers

    def only_the_newest(store, release, *components):
        if release != (13, 0):
            raise failure("cannot download it")
        return fetch(store, release, *components)

    monkeypatch.setattr(Store, "fetch_headers", only_the_newest)
    guarded(project, "a.h", f"#include <cuda_runtime.h>\n#if CUDART_VERSION < 13000\n{HOST}#endif\n")
    project.write("a.cpp", '#include "a.h"\n')
    verification = project.verify()
    assert not verification.passed
    assert verification.conclusion() == "Not verified on 12.0. No compiler has checked 1 finding."


def test_each_command_of_a_unit_is_compiled(project):
    guarded(project, text=f"#if LEVEL == 3\n{HOST}#endif\n")
    entries = [
        {"directory": str(project.root), "file": "a.cpp", "command": f"c++ -DLEVEL={n}"} for n in "233"
    ]
    (project.root / "compile_commands.json").write_text(json.dumps(entries))
    assert outcomes(project.verify("12.0")) == {"12.0": ["unchanged", "fixed"]}


def test_a_finding_of_any_rule_that_breaks_the_build_is_compiled(project):
    project.write("a.cpp", HOST)
    project.findings = [project.find("a.cpp", "cudaFuncGetName")._replace(rule="not-included")]
    assert outcomes(project.verify("12.0")) == {"12.0": ["broken"]}

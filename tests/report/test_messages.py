import json

import pytest

from guardfix.engine import Engine
from guardfix.forge.body import describe
from guardfix.model import Finding, Release
from guardfix.model.settings import Settings
from guardfix.report import github, sarif, summary, survey, text
from guardfix.report import json as json_report
from guardfix.report.by_hand import by_hand
from guardfix.report.twins import listed_once
from guardfix.rules.registry import RULES
from guardfix.verify.result import Outcome, ReleaseResult, UnitResult, Verification
from tests.support import between, write

OLD_CALL = "inline void f() { cudaThreadExit(); }"
TWINS = "#include <cuda_bf16.h>\n__device__ float2 f(__nv_bfloat162 a) { return __bfloat1622float2(a); }\n"


@pytest.fixture
def planned(tmp_path):
    def plan(files, low="11.8", high="13.0", **settings):
        root = write(tmp_path, files)
        return Engine(Settings(root=root, paths=(root,), releases=between(low, high), **settings)).plan()

    return plan


@pytest.mark.parametrize(
    ("opening", "condition"),
    [
        ("#ifndef A_H\n#include <stdio.h>\n#define A_H", None),
        ("#ifndef A_H\n#define A_H 1", None),
        ("#ifndef NO_GPU", "!defined(NO_GPU)"),
        ("#ifdef OTHER_H", "other.h is included"),
        ("#ifdef _CUFFT_H_", "cufft.h is included"),
        ("#if FAST", "config.h is configured with FAST"),
        ("#if defined(GPU) && !defined(HOST)", "config.h is configured with GPU and without HOST"),
        ("#if LEVEL > 1 || defined(OWN)", "(config.h is configured with LEVEL > 1) || defined(OWN)"),
        ("#if !FAST", "config.h is configured without FAST"),
        ("#ifdef AUTO", "auto.h is configured with AUTO"),
    ],
)
def test_only_a_build_option_is_shown_as_one(planned, opening, condition):
    plan = planned(
        {
            "a.cu": f"int first;\n{opening}\n{OLD_CALL}\n#endif\n",
            "other.h": "#ifndef OTHER_H\n#define OTHER_H\nint other;\n#endif\n",
            "config.h.in": "#cmakedefine GPU\n#cmakedefine HOST 1\n"
            "#cmakedefine01 FAST\n#define LEVEL @LEVEL@\n",
            "auto.h.in": "#undef AUTO\n",
        }
    )
    assert [finding.condition for finding in plan.findings] == [condition]


@pytest.mark.parametrize(
    ("guard", "condition"), [("1", "__CUDA_ARCH__ < 530"), ("__CUDA_ARCH__ >= 520", "__CUDA_ARCH__ == 520")]
)
def test_an_intrinsic_blames_the_architectures_that_lack_it(planned, guard, condition):
    use = "__device__ __half f(__half a) { return __hmul(a, a); }"
    code = f"#include <cuda_fp16.h>\n#if {guard}\n{use}\n#endif\n"
    [finding] = planned({"a.cu": code}).findings
    assert finding.message == "__hmul needs CUDA 12.2 for architectures below sm_53"
    assert finding.condition == condition


def test_each_release_is_stopped_by_its_own_architecture(planned):
    flags = "-gencode arch=compute_52,code=sm_52 -gencode arch=compute_90,code=sm_90"
    plan = planned({"Makefile": f"a: a.cu\n\tnvcc {flags} a.cu\n", "a.cu": "int a;\n"}, "11.7")
    stops = [line.partition(": ")[2] for line in survey.render(plan).splitlines() if "Makefile:" in line]
    assert stops == ["nvcc rejects compute_90", "nvcc rejects compute_52"]
    assert "compute_52, compute_90 (degraded)" in summary.render(plan, plan.fixes, {})
    [finding] = json.loads(json_report.render(plan))["findings"]
    assert finding["rejected"] == {"compute_52": ["13.0"], "compute_90": ["11.7"]}


def test_a_name_that_came_back_is_not_said_to_need_a_newer_release(planned):
    code = "#include <npp.h>\nauto f = &nppiLUT_Linear_8u_C1R;\n"
    assert [each.message for each in planned({"a.cpp": code}).findings] == [
        "nppiLUT_Linear_8u_C1R is missing from CUDA 13.0, until an update"
    ]


def test_a_use_with_two_fallbacks_is_listed_once_and_ignored_as_one(planned):
    plan = planned({"a.cu": TWINS}, "10.2")
    twins = [each for each in plan.findings if each.symbol == "__bfloat1622float2"]
    shown = listed_once(plan)
    [joined] = [each for each in shown.findings if each.symbol == "__bfloat1622float2"]
    assert len(twins) == 2
    assert joined.fingerprint == twins[0].fingerprint
    assert set(joined.fails_on) == {*twins[0].fails_on, *twins[1].fails_on}
    assert {edit for fix in shown.fixes for edit in fix.edits} == {e for fix in plan.fixes for e in fix.edits}
    assert sorted(each for fix in shown.fixes for each in fix.findings) == sorted(shown.findings)
    left = planned({}, "10.2", ignored=frozenset([joined.fingerprint])).findings
    assert "__bfloat1622float2" not in [each.symbol for each in left]


def test_every_format_says_what_to_write(planned):
    plan = planned({"a.cu": "void f(unsigned long long *id) { cudaStreamGetId(0, id); }\n"})
    reports = [each.render(plan) for each in (text, json_report, sarif, github)]
    reports += [summary.render(plan, [], plan.unfixed), describe(plan, [], None, [], 9000)]
    for report in reports:
        assert "under `#if CUDART_VERSION >= 12000`" in report


@pytest.mark.parametrize(
    ("rule", "symbol", "release", "words"),
    [
        ("removed", "cudaThreadExit", "13.0", "`cudaDeviceReset()` for `cudaThreadExit()`"),
        ("removed", "texture", "12.0", "cudaTextureObject_t"),
        ("removed", "__shfl", "13.0", "the mask of the lanes that get there"),
        ("removed", "cudaThreadExit", "13.0", "--max-cuda 12.9"),
        ("too-new", "cudaStreamGetId", "11.8", "--min-cuda 12.0"),
        (
            "signature-changed",
            "cuCtxCreate",
            "13.0",
            "`#if CUDA_VERSION >= 13000` call it as `cuCtxCreate(pctx, ctx",
        ),
    ],
)
def test_the_advice_is_that_of_the_name(rule, symbol, release, words):
    assert words in by_hand(Finding("a.cu", 1, 1, symbol, rule, "", "", between(release, release)))


def test_every_rule_has_advice_of_its_own():
    assert len({by_hand(Finding("a.cu", 1, 1, "x", rule, "", "")) for rule in RULES}) == len(RULES)


@pytest.mark.parametrize(
    ("outcomes", "untried", "options"),
    [
        ([], 5, ["--all-units", "--build"]),
        ([], 0, ["--build"]),
        ([Outcome.FIXED], 5, ["--all-units", "--build"]),
        ([Outcome.FIXED, Outcome.NOT_VERIFIED], 0, ["--build"]),
        ([Outcome.FIXED, Outcome.UNCHANGED], 1, []),
    ],
)
def test_verify_points_further_when_it_compiled_little(outcomes, untried, options):
    units = tuple(UnitResult(f"{index}.cu", outcome) for index, outcome in enumerate(outcomes))
    rows = (ReleaseResult(Release(12, 0), "nvcc 12.0", units),) if units else ()
    report = str(Verification(rows, untried=untried))
    assert [option for option in ("--all-units", "--build") if option in report] == options

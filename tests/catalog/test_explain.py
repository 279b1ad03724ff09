import subprocess

import pytest
from click.testing import CliRunner

from guardfix.catalog import guards
from guardfix.catalog.entries import Kind
from guardfix.catalog.macros import version_macros
from guardfix.catalog.names import all_entries
from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.cli.explain import explain
from guardfix.model.errors import GuardfixError


def explained(subject):
    return CliRunner().invoke(explain, subject.split(" "), catch_exceptions=False).output


@pytest.mark.parametrize(
    ("subject", "lines"),
    [
        (
            "cudaFuncGetName()",
            ["<cuda_runtime.h>", "Missing        10.0 to 12.2", "#if CUDART_VERSION >= 12030"],
        ),
        ("cuCtxCreate", ["CUdevice dev)\n                   on 10.0 to 12.9: #if CUDA_VERSION < 13000"]),
        ("clockRate", ["cudaDeviceProp.clockRate: field", "#if CUDART_VERSION < 13000"]),
        ("CUmemPoolProps_st.maxSize", ["CUmemPoolProps.maxSize", "#if CUDA_VERSION >= 12020"]),
        ("<cuda_fp8.h>", ["#if CUDART_VERSION >= 11080"]),
        ("cub::Max", ["CUB_VERSION < 300000"]),
        ("cublasGetStatusString", ["known from cuBLAS 11.6.1", "+ CUBLAS_VER_PATCH >= 110601"]),
        ("__hmax", ["(CUDART_VERSION >= 11000 && __CUDA_ARCH__ >= 800)"]),
        ("cudaMalloc", ["none needed"]),
        ("cp.async.cg.shared.global.L2::128B", ["ptx:cp.async:", "__CUDACC_VER_MINOR__ >= 1104"]),
        ("12.3", ["12030", "Linux 545.23.06", "Linux 525.60.13", "sm_50", "cuBLAS         12.3.2"]),
        ("cudaThreadExit", ["Before         cudaThreadExit()", "After          cudaDeviceReset()"]),
        ("cuCtxCreate", ["After          cuCtxCreate(pctx, nullptr, flags, dev)"]),
        ("clockRate", ["cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, device);"]),
        ("cudaBindTexture", ["cudaBindTexture(NULL, tex", "cudaCreateTextureObject(&tex"]),
        ("__shfl_xor", ["__shfl_xor_sync(mask, value, 1)", "only if the whole warp does"]),
        ("cusparseSgtsv", ["Instead        call the function with gtsv2"]),
        ("13.0", ["Architectures: sm_50 ", " cudaThreadSynchronize", " cub::Max", "which --all lists"]),
        ("12.0", ["Architectures: sm_35 sm_37", " cudaBindTexture"]),
        (
            "sm_35",
            ["Accepted       10.0 to 11.8", "on 12.0 to 12.9: compute_50, which does not run on Kepler"],
        ),
        ("compute_90a", ["Accepted       12.0 to 13.5", "on 11.8: compute_90"]),
        ("8.6", ["__CUDA_ARCH__ is 860", "Rejected       10.0 to 11.0"]),
        ("sm_20", ["by no release"]),
        ("--threads 4", ["at least 11.2", "leave it out"]),
        ("-std", ["-std=c++17: option", "-std=c++20: option", "does not leave it out"]),
        ("-gencode arch=compute_50,code=sm_89", ["compute_50: architecture", "sm_89: architecture"]),
        ("13.4", ["Own driver     Linux unknown"]),
    ],
)
def test_explain_says(subject, lines):
    output = explained(subject)
    assert [line for line in lines if line not in output] == []


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ("cudaMalocAsync", "did you mean cudaMallocAsync"),
        ("cudafuncgetname", r"did you mean cudaFuncGetName\?"),
        ("size", "give one in full"),
        ("cudnn.h", "cuDNN"),
        ("sm_99", "can target 'sm_99'"),
        ("--fast", "not among the options"),
        ("12.7", "unknown CUDA release"),
        ("", "the catalog has no ''$"),
    ],
)
def test_an_unknown_subject_gets_a_hint(subject, message):
    with pytest.raises(GuardfixError, match=message):
        explained(subject)


def test_a_release_lists_exactly_what_it_removed():
    before, release = parse_release("12.9"), parse_release("13.0")
    gone = {entry.name for entry in all_entries() if before in entry.present and release in entry.absent}
    listed = set(explained("13.0 --all").split())
    assert {name for name in gone if " " not in name} <= listed
    assert listed.isdisjoint({"cudaMalloc", "cudaBindTexture"})


@pytest.mark.parametrize("release", RELEASES[3::4], ids=str)
def test_the_guard_holds_where_the_name_is_present_and_not_where_it_is_absent(release):
    values = {macro: known.get(release, "unknown") for macro, known in version_macros().items()}
    source = [f"#define {macro} {value}" for macro, value in values.items() if isinstance(value, int)]
    source.append("#define __CUDA_ARCH__ 9000")
    for entry in list(all_entries())[::5]:
        test = guards.condition(entry) if entry.absent and entry.kind is not Kind.HEADER else ""
        if not test or any(values.get(word.strip("()")) == "unknown" for word in test.split()):
            continue
        if release in entry.absent:
            source.append(f"#if {test}\n#error {entry.name} is absent\n#endif")
        elif release in entry.present and not entry.present[release].from_update:
            source.append(f"#if !({test})\n#error {entry.name} is present\n#endif")
    done = subprocess.run(["cpp", "-"], input="\n".join(source), text=True, capture_output=True)
    assert len(source) > 1000
    assert done.stderr == ""

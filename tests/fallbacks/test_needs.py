"""A template stands in only where the facts that it needs hold."""

import pytest

from guardfix.model import Safety
from tests.support import Project

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("cublas_v2", "cuda_runtime", "cufft", "cusparse", "string")
)
LAUNCH = """
    void kernel();
    int f(cudaLaunchAttribute *one) {
        cudaLaunchConfig_t config = {1, 1, 0, 0, one, 1};
        one->id = cudaLaunchAttribute%s;
        %s cudaLaunchKernelExC(&config, (void *)kernel, 0);
        return 0;
    }
"""
NAME = "int f(void *k) { const char *name = 0; cudaFuncGetName(&name, k); return %s; }"
KERNEL = "__global__ void __maxnreg__(168) f() { %s }"
OVERLOADS = "int f(cusparseConstDnVecDescr_t) { return 1; }\nint f(%s) { return 2; }"
FLAG = "int f(void *p, bool is) { unsigned all = is ? cudaHostRegisterReadOnly : 0; return %s; }"
PRODUCT = "int f(int (*product)(int, int)) { return product(%s, CUBLAS_COMPUTE_32F); }"
MASK = "#include <cuda_fp16.h>\n%s unsigned f(__half2 a) { return __hgt2_mask(a, a); }"
RESULT = "int f(cufftResult r) { switch (r) { %s default: return r == CUFFT_PARSE_ERROR; } }"

# Code that the template suits, code that differs only so that it does not, and the range.
PAIRS = {
    "status-handled": (
        LAUNCH % ("ClusterDimension", "return"),
        LAUNCH % ("ClusterDimension", ""),
        "11.7",
        "11.8",
    ),
    "absent": (LAUNCH % ("Priority", ""), LAUNCH % ("ProgrammaticEvent", ""), "11.7", "11.8"),
    "absent in a string": (
        KERNEL % "",
        KERNEL % 'asm("setmaxnreg.inc.sync.aligned.u32 232;");',
        "12.2",
        "12.4",
    ),
    "absent by a pattern": (PRODUCT % "CUDA_R_32F", PRODUCT % "CUDA_C_32F", "10.2", "11.0"),
    "name-only-shown": (NAME % "puts(name)", NAME % 'strcmp(name, "copy")', "12.2", "12.4"),
    "not-told-apart": (FLAG % "cudaHostRegister(p, 8, all)", FLAG % "all == 0", "11.0", "11.2"),
    "made-by-the-code": (RESULT % "", RESULT % "case CUFFT_PARSE_ERROR: return 2;", "12.9", "13.0"),
    "device code": (MASK % "__device__", MASK % "__host__ __device__", "11.8", "12.4"),
    "device code by a macro": (MASK % "ON_THE_GPU", MASK % "static", "11.8", "12.4"),
    "not-overloaded": (OVERLOADS % "cusparseHandle_t", OVERLOADS % "cusparseDnVecDescr_t", "11.8", "12.0"),
    "not-overloaded through an alias": (
        "struct Own;\n" + OVERLOADS % "Own *",
        "typedef cusparseDnVecDescr_t Own;\n" + OVERLOADS % "Own",
        "11.8",
        "12.0",
    ),
}


@pytest.mark.parametrize("fact", PAIRS)
def test_a_template_is_taken_only_where_its_fact_holds(fact, tmp_path):
    suited, unsuited, *releases = PAIRS[fact]
    plans = [
        Project(tmp_path / name, {"a.cu": HEADERS + code}, *releases, safety=Safety.DEGRADED).plan
        for name, code in (("suited", suited), ("unsuited", unsuited))
    ]
    assert plans[0].fixes
    assert plans[0].complete, plans[0].unfixed
    reasons = [{fix.reason for fix in plan.fixes} for plan in plans]
    assert reasons[0] - reasons[1]

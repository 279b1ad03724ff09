"""One overload keeps every call of a function whose parameters changed."""

import pytest

RANGE = ("12.9", "13.0")
INCLUDE = "#include <cuda_runtime_api.h>\n"
CALL = (
    "int f(void *data, int device) { return cudaMemAdvise(data, 4, cudaMemAdviseSetAccessedBy, device); }\n"
)


def test_the_calls_stay_as_they_are(fixed):
    text = fixed(f'extern "C" {{\n{INCLUDE}}}\n{CALL}{CALL.replace("int f", "int g")}', *RANGE).text()
    assert text.count("cudaMemAdviseSetAccessedBy") == 2


@pytest.mark.parametrize(
    "files",
    [
        {"a.c": INCLUDE + CALL},
        {"a.cpp": '#include "a.h"\n', "a.h": INCLUDE + CALL},
        {"a.hpp": INCLUDE + CALL},
        {"a.cpp": f'extern "C" {{\n{INCLUDE}{CALL}}}\n'},
        {"a.cpp": INCLUDE + CALL + "auto address = &cudaMemAdvise;\n"},
    ],
    ids=["C", "header", "lone header", "C linkage", "address"],
)
def test_where_a_second_function_would_clash_the_call_is_guarded(fixed, files):
    assert b"cuda_compat_mem_location(device)" in b"".join(fixed(files, *RANGE).patched.values())

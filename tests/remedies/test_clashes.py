"""A polyfill clashes with nothing: the project's names, a later header, another patched library."""

import shutil

import pytest

from tests.support import Project, contents, errors, write

RANGE = ("12.9", "13.0")
HELPER = "cuda_compat_mem_location"


def prefetch(function, device="device", before=""):
    return (
        f"inline cudaError_t {function}(const void *data, int device) {{\n{before}"
        f"    return cudaMemPrefetchAsync(data, 64, {device}, nullptr);\n}}\n"
    )


def header(*parts):
    return "#pragma once\n#include <cuda_runtime.h>\n" + "".join(parts)


def unit(*parts):
    """A mention that is no call rules out an overload, so that the call needs the helper."""
    return "#include <cuda_runtime.h>\nnamespace api { using ::cudaMemPrefetchAsync; }\n" + "".join(parts)


@pytest.mark.parametrize(
    "files",
    [
        {"a.cpp": unit(f"inline int {HELPER}(int a) {{ return a; }}\n", prefetch("f", f"{HELPER}(device)"))},
        {"a.cpp": unit(prefetch("f"), f"int {HELPER};\n")},
        {"a.cpp": unit(f"#define {HELPER} 0\n", prefetch("f", f"device + {HELPER}"))},
        {"a.cpp": unit(prefetch("f", HELPER, f"    const int {HELPER} = device;\n"))},
        {
            "a.h": header(prefetch("f")),
            "b.h": f"struct {HELPER} {{}};\nint {HELPER}(int);\n",
            "a.cpp": '#include "a.h"\n#include "b.h"\n',
        },
    ],
    ids=["function", "later variable", "macro", "local", "later header"],
)
def test_a_helper_leaves_the_project_its_name(fixed, files):
    text = b"".join(fixed(files, *RANGE).patched.values()).decode()
    assert text.count(f"{HELPER}_2(") == 2


@pytest.mark.parametrize(
    "code",
    [prefetch("NAME"), "inline double4_32a NAME() { return make_double4_32a(1, 2, 3, 4); }\n"],
    ids=["helper", "definition"],
)
def test_two_libraries_that_were_patched_apart_meet_in_one_unit(tmp_path, toolkit, code):
    files = {}
    for name in ("one.h", "two.h", "main.cpp"):
        text = (unit if name == "main.cpp" else header)(code.replace("NAME", name.replace(".", "_")))
        files |= Project(tmp_path / name, {name: text}, *RANGE).patched
    files["main.cpp"] = b'#include "one.h"\n' + files["main.cpp"] + b'#include "two.h"\n'
    for release in RANGE:
        assert errors(toolkit(release), write(tmp_path / "together", files)) == ""


def test_each_header_builds_when_it_is_installed_alone(tmp_path, fixed, toolkit):
    files = {f"include/{name}.h": header(prefetch(name)) for name in ("one", "two")}
    files |= {f"src/{name}.cpp": unit(prefetch(name)) for name in ("three", "four")}
    project = fixed(files, *RANGE)
    assert set(project.patched) == {*files, "src/cuda_compat.h"}
    installed = write(tmp_path / "installed", {"user.cpp": '#include "two.h"\n'})
    shutil.copy(project.after / "include/two.h", installed)
    assert errors(toolkit("13.0"), installed) == ""


def test_a_file_that_includes_a_header_with_the_polyfill_gets_no_copy(fixed):
    files = {"a.h": header(prefetch("a")), "b.h": header('#include "a.h"\n', prefetch("b"))}
    project = fixed(files | {"c.cpp": '#include "b.h"\n' + unit(prefetch("c"))}, *RANGE)
    assert [path for path, data in contents(project.after).items() if b"#define" in data] == ["a.h"]


def test_headers_that_include_each_other_both_hold_it(fixed):
    files = {f"{own}.h": header(f'#include "{other}.h"\n', prefetch(own)) for own, other in ("ab", "ba")}
    fixed(files | {"a.cpp": '#include "a.h"\n', "b.cpp": '#include "b.h"\n'}, *RANGE)


def test_the_shared_header_hides_none_of_the_projects(fixed):
    files = {f"src/{name}.cpp": unit(prefetch(name)) for name in "ab"}
    files |= {
        "include/cuda_compat.h": "typedef int own;\n",
        "src/c.cpp": '#include "cuda_compat.h"\nown c;\n',
    }
    assert "src/guardfix_compat.h" in fixed(files, *RANGE, flags=["-Iinclude"]).patched


def with_own_copy(use, copy, user="uses.h"):
    """One unit has the project's copy after the use, and one has none."""
    files = {user: f"#pragma once\n#include <cublas_v2.h>\n#include <cuda_runtime.h>\n{use}\n", "own.h": copy}
    return files | {"a.cpp": f'#include "{user}"\n#include "own.h"\n', "b.cpp": f'#include "{user}"\n'}


def test_a_function_that_a_later_header_defines_gets_another_name(fixed):
    use = "inline void *f(void *p) { return cudaStreamGetId(0, (unsigned long long *)p) ? nullptr : p; }\n"
    copy = "inline cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long *) { return cudaSuccess; }"
    copy = f"#if CUDART_VERSION < 12000\n{copy}\n#endif\n"
    uses = "".join(use.replace("f(", f"f{number}(") for number in range(3))
    assert "cuda_compat_cudaStreamGetId(0" in fixed(with_own_copy(uses, copy)).text("uses.h")


def test_a_type_that_a_later_header_defines_is_not_defined_twice(tmp_path):
    copy = "#if CUDART_VERSION < 13000\nstruct double4_32a { double x, y, z, w; };\n#endif\n"
    project = Project(tmp_path, with_own_copy("extern double4_32a origin;", copy), *RANGE)
    assert not any(b"struct" in data for data in project.patched.values())


def test_a_declaration_without_a_body_is_no_rival(fixed):
    fixed(with_own_copy("extern double4_32a origin;", "struct double4_32a;\n"), *RANGE)


def test_the_shared_header_brings_no_unit_a_type_that_it_defines_itself(fixed):
    copy = "#if CUDART_VERSION < 13000\nstruct long4_32a { long x, y, z, w; };\n#endif\n"
    files = {f"{name}.cpp": unit(f"long4_32a {name}_long;\ndouble4_32a {name}_double;\n") for name in "ab"}
    fixed(files | {"c.cpp": unit(copy, "long4_32a c_long;\ndouble4_32a c_double;\n")}, *RANGE)


def test_the_projects_macros_do_not_reach_into_a_polyfill(fixed):
    files = {
        f"{name}.cpp": unit('#include "names.h"\n', prefetch(name), f"int {name}_id = id;\n") for name in "ab"
    }
    fixed(files | {"names.h": '#define location "here"\n#define id 7\n'}, *RANGE)


def test_the_shared_header_has_all_that_its_polyfills_are_written_with(fixed):
    """Two units get the type from a header of the project, and two others include only the shared one."""
    files = {f"{name}.cpp": f'#include "v.h"\nauto {name} = make_long4_32a(1, 2, 3, 4);\n' for name in "ab"}
    files |= {f"{name}.cpp": unit(f"double4_32a {name};\n") for name in "cd"}
    fixed(files | {"v.h": header("extern long4_32a origin;\n")}, *RANGE)

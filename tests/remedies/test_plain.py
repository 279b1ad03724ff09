"""A fallback reads as a person would write it, and does what the odd form did."""

import re

import pytest

from tests.fixtures import NAMES, expected_patch
from tests.support import Project

ODD = re.compile(
    r"""\(\s*\(void\)(?!\(0\ &&)  # a comma expression
    | (&&|\|\||\bif|\bconstexpr|!)\s*\(*(false|true|0)\)*\s*($|&&|\|\||[);?])
    | \b(false|true)\)*\s*(&&|\|\||\?)
    | (Success|SUCCESS|NotSupported|NOT_SUPPORTED)\)?\s*[!=]=\s*\w*(Success|SUCCESS)""",
    re.X | re.M,
)
NEW, OLD = "cudaErrorInvalidClusterSize", "cudaErrorInvalidValue"  # The first came with 11.8.
HEAD = f"""#include <cstdio>
#include <string>
#include <cuda_runtime.h>
#define CHECK(x) do {{ cudaError_t e = (x); if (e != cudaSuccess) return say(9); }} while (0)
inline int say(int n) {{ printf("%d ", n); return n; }}
inline cudaError_t next(int n) {{ say(n); return {OLD}; }}
"""

# The body of `int f(cudaError_t s, int n)`, and what `say(f(OLD, 2))` prints.
PLAIN = {
    "and": ("if (n && s == NEW) return 1;\nreturn 0;", "0"),
    "or": ("return (s == NEW) || (s == NEW) ||\n       (s == OLD && n);", "1"),
    "a number as a truth value": ("return n && s != NEW;", "1"),
    "not": ("if (!(s == NEW)) return n;\nsay(5);\nreturn 0;", "2"),
    "first arm": ("if (s == NEW) {\n    say(1);\n} else if (n) {\n    say(2);\n}\nreturn 0;", "2 0"),
    "middle arm": (
        "if (!n) {\n    say(1);\n} else if (s == NEW) {\n    say(2);\n} else {\n    say(3);\n}\nreturn 0;",
        "3 0",
    ),
    "certain arm": ("if (!n) say(1);\nelse if (s != NEW) say(2);\nelse say(3);\nreturn 0;", "2 0"),
    "block with a variable": ("if (s != NEW) {\n    int n = 4;\n    say(n);\n}\nreturn n;", "4 2"),
    "body of another": ("if (!n)\n    if (s == NEW) say(1);\nsay(2);\nreturn 0;", "2 0"),
    "loop": ("while (s == NEW) s = next(n);\nreturn 0;", "0"),
    "choice": ("return say(s == NEW ? 3 : 4) + n;", "4 6"),
    "call on the left": ("if (say(1) && s == NEW) say(2);\nreturn n;", "1 2"),
    "call never made": ("if (s == NEW && say(1)) say(2);\nreturn n;", "2"),
    "call compared": ("if (next(1) == NEW || say(2)) say(3);\nreturn s + n;", "1 2 3 3"),
    "arguments": ("CHECK(cudaStreamGetId(0, (unsigned long long *)0 + say(n++)));\nreturn s;", "2 9 9"),
    "equal arguments": (
        "CHECK(cudaStreamGetId((cudaStream_t)(size_t)say(1), (unsigned long long *)(size_t)say(1)));\n"
        "return s + n;",
        "1 1 9 9",
    ),
    "no braces": ("if (!n)\n    CHECK(cudaStreamGetId((cudaStream_t)(size_t)say(1), 0));\nreturn s;", "1"),
    "macro": ("#define IS(x) ((x) == NEW || (x) == OLD)\nreturn IS(s) + n;", "3"),
}
# Here the plain form would do something else, or draw a warning.
KEPT = {
    "type of a choice": ("return (s == NEW ? 1.0 : 1) / n * 4;", "2"),
    "label in a dead arm": ("if (n) goto in;\nif (s == NEW) {\nin:\n    say(1);\n}\nreturn 0;", "1 0"),
    "only jump to a label": ("if (s == NEW) goto out;\nsay(n);\nout:\nreturn 0;", "2 0"),
    "call after a test": ("if (!n && next(1) == NEW) say(2);\nreturn s;", "1"),
    "call in a loop's test": ("while (next(n) == NEW || n) --n;\nreturn s;", "2 1 0 1"),
    "call in a later arm": ("if (n) say(1);\nelse if (next(2) == NEW) say(3);\nreturn s;", "1 1"),
    "macro that repeats": ("#define TWICE(x) ((x) + (x))\nreturn TWICE(next(n) == NEW) + s;", "2 2 1"),
    "call for a parameter": ("#define ONLY(x) ((x) == NEW)\nreturn ONLY(next(n)) + s;", "2 1"),
}


def function(name, body):
    lines = re.sub(r"\bOLD\b", OLD, re.sub(r"\bNEW\b", NEW, body)).split("\n")
    return f"int {name}(cudaError_t s, int n) {{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def added(project):
    """The code that is no copy of a line."""
    before = set(project.before.joinpath("a.cpp").read_text().splitlines())
    return "\n".join(line for line in project.text().splitlines() if line not in before and "#if" not in line)


def test_each_form_builds_and_does_what_it_did(fixed):
    forms = [*PLAIN.values(), *KEPT.values()]
    functions = "".join(function(f"f{at}", body) for at, (body, _) in enumerate(forms))
    calls = "".join(f'    say(f{at}({OLD}, 2)), puts("");\n' for at in range(len(forms)))
    project = fixed(f"{HEAD}{functions}int main() {{\n{calls}}}\n", "11.7", "12.0")
    assert list(map(str.strip, project.run_on("11.7").stdout.splitlines())) == [its for _, its in forms]


@pytest.mark.parametrize("form", PLAIN)
def test_no_odd_form_is_left(tmp_path, form):
    project = Project(tmp_path, HEAD + function("f", PLAIN[form][0]), "11.7", "12.0")
    assert project.plan.fixes
    assert not ODD.search(added(project)), project.text()


@pytest.mark.parametrize("name", NAMES)
def test_no_fixture_has_an_odd_form(name):
    lines = expected_patch(name).decode("latin-1").splitlines()
    assert [line for line in lines if line.startswith("+") and "#if" not in line and ODD.search(line)] == []


@pytest.mark.parametrize(
    "line", ["f(((void)x, 1));", "if (a && false) b;", "if (false) {", "true ? a : b", "(0) || (0);"]
)
def test_the_scan_knows_odd_forms(line):
    assert ODD.search(line)


def test_a_variable_is_marked_once_and_only_if_it_would_be_unused(tmp_path):
    body = "if (s == NEW) say(1);\nsay(2);\nif (s == NEW) say(n);\nreturn n;"
    text = Project(tmp_path, HEAD + function("f", body), "11.7", "12.0").text()
    assert re.findall(r"\(void\)\w+", text) == ["(void)s"]


def test_nvcc_finds_nothing_unused_or_unreachable(fixed):
    bodies = (
        "int set;\nset = n;\nif (s == NEW && helper(set)) return 1;\nreturn 0;",
        "if (s == NEW) {\n    say(other(n));\n} else {\n    return 2;\n}\nreturn 3;",
        "typedef long Wide;\nif (s == NEW) return (Wide)n;\nreturn 0;",
    )
    statics = "static bool helper(int n) { return n; }\nstatic int other(int n) { return n; }\n"
    functions = "".join(function(f"f{at}", body) for at, body in enumerate(bodies))
    fixed({"a.cu": f"int say(int);\n{statics}{functions}"}, "11.7", "11.8")


def test_a_respelling_in_the_branch_that_stays_is_kept(tmp_path):
    body = "if (s != NEW) {\n    cudaThreadSynchronize();\n}\nreturn n;"
    project = Project(tmp_path, HEAD + function("f", body), "11.7", "13.0")
    project.assert_settled()
    assert "cudaThreadSynchronize" not in project.text()


def test_a_macro_with_a_label_goes_whole(fixed):
    project = fixed(
        "#include <cuda_runtime.h>\n#define CASE(a, b) case a: *out = b; break;\n"
        "cudaError_t f(int n, int *out) {\n    switch (n) {\n"
        f"    CASE(1, {OLD})\n    CASE(2, {NEW})\n    default: return {OLD};\n"
        "    }\n    return cudaSuccess;\n}\n",
        "11.7",
    )
    assert f"CASE(2, {NEW})\n#endif\n" in project.text()


def test_a_removed_status_can_be_a_label_and_a_value(tmp_path):
    source = (
        "#include <cufft.h>\ncufftResult bad() { return CUFFT_PARSE_ERROR; }\nint f(cufftResult r) {\n"
        "    switch (r) {\n    case CUFFT_PARSE_ERROR: return 1;\n    case CUFFT_LICENSE_ERROR: return 2;\n"
        "    default: return r == CUFFT_PARSE_ERROR;\n    }\n}\n"
    )
    project = Project(tmp_path, source, "12.9", "13.0")
    project.assert_settled()
    assert "switch ((int)r)" in project.text()
    assert project.text().count("(cufftResult)0xC") == 3
    assert "0xF" not in project.text()

"""One style for each name, in the project's own manner."""

from tests.support import Project

RUNTIME = "#include <cuda_runtime.h>\n\n"


def asking(*names):
    body = "(cudaStream_t s, unsigned long long *id) {\n    return cudaStreamGetId(s, id);\n}\n"
    return "\n".join(f"cudaError_t {name}{body}" for name in names)


def added(project):
    return "".join(
        edit.text.decode() for edit in sorted({e for fix in project.plan.fixes for e in fix.edits})
    )


def test_a_definition_that_pays_serves_the_file_with_one_use_too(tmp_path):
    project = Project(tmp_path, {"a.cpp": RUNTIME + asking("a"), "b.cpp": RUNTIME + asking(*"bcde")})
    project.assert_settled()
    assert "#else" not in added(project)
    assert added(project).count("inline cudaError_t cudaStreamGetId") == 1


def test_guards_stay_where_a_shared_definition_would_be_longer(tmp_path):
    project = Project(tmp_path, {"a.cpp": RUNTIME + asking("a"), "b.cpp": RUNTIME + asking("b")})
    project.assert_settled()
    assert added(project).count("#else") == 2
    assert "inline" not in added(project)


def test_a_long_macro_is_not_repeated(tmp_path):
    steps = "".join(f"    work({step}); \\\n" for step in range(8))
    macro = f"#define ID(s, id) do {{ \\\n{steps}    if (cudaStreamGetId(s, id)) return 1; \\\n}} while (0)\n"
    user = "void work(int);\nint f(cudaStream_t s, unsigned long long *id) { ID(s, id); return 0; }\n"
    project = Project(tmp_path, RUNTIME + macro + user)
    project.assert_settled()
    assert "work" not in added(project)

from guardfix.report import summary
from tests.support import Project


def test_many_findings_of_one_kind_do_not_bury_another(tmp_path):
    calls = "    cuCtxGetId(0, 0);\n" * (summary.MOST_OF_A_KIND + 1)
    plan = Project(tmp_path, f"#include <cuda.h>\nvoid f() {{\n{calls}    cuStreamGetId(0, 0);\n}}\n").plan
    many, other, *steps, totals = summary.render(plan, [], plan.unfixed).splitlines()
    assert many.startswith("a.cpp:3:5: not fixed: cuCtxGetId: ")
    assert many.endswith(f"(and {summary.MOST_OF_A_KIND} more, which `guardfix check` lists)")
    assert "not fixed: cuStreamGetId" in other
    assert [step.partition(":")[0] for step in steps] == [
        "By hand, for cuCtxGetId",
        "By hand, for cuStreamGetId",
    ]
    assert f"{summary.MOST_OF_A_KIND + 2} findings left" in totals

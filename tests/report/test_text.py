import json
import os
from pathlib import Path

import click
import pytest

from guardfix.catalog.releases import RELEASES
from guardfix.fallbacks.snippets import advice_for_rule
from guardfix.model import Edit, Finding, Fix, Plan, Release, Safety, Skipped
from guardfix.model.wording import printable, spans
from guardfix.report import json as json_report
from guardfix.report import summary, text
from guardfix.report.diff import diff_lines

RANGE = tuple(release for release in RELEASES if (12, 0) <= release <= (12, 4))
FIXED = Finding(
    "a.cu", 7, 4, "newCall", "too-new", "newCall is too new", "\tf(newCall());", RANGE[:3], "USE_X"
)
UNFIXED = Finding("b.cu", 1, 1, "Old", "removed", "Old is gone", "Old x;", RANGE[4:])
ADVICE = advice_for_rule("removed")
FIX = Fix((FIXED,), (Edit("a.cu", 0, 0, 0, b"x\n"),), Safety.DEGRADED, "Does less.")
PLAN = Plan(
    Path(),
    RANGE,
    (FIXED, UNFIXED),
    (FIX,),
    {UNFIXED: "no twin"},
    {},
    (Skipped("c.cu", "binary"),),
    ("cuDNN",),
    3,
)


def test_check_report():
    assert click.unstyle(text.render(PLAN)).splitlines() == [
        "a.cu:7:4: error: newCall is too new [too-new]",
        "    7 |     f(newCall());",
        "      |       ^~~~~~~",
        "  fails on: CUDA 12.0 to 12.2",
        "  only with: USE_X",
        "  fix (degraded): Does less.",
        "",
        "b.cu:1:1: error: Old is gone [removed]",
        "    1 | Old x;",
        "      | ^~~",
        "  fails on: CUDA 12.4",
        "  no fix: no twin",
        f"  by hand: {ADVICE}",
        "",
        "c.cu: skipped: binary",
        "Not checked, since the catalog does not cover them: cuDNN.",
        "Checked 3 files for CUDA 12.0 to 12.4: 2 findings, 1 file skipped.",
        "`guardfix patch`, `apply` or `review` can fix 1 of them.",
    ]


def test_summary():
    assert summary.render(PLAN, PLAN.fixes, PLAN.unfixed).splitlines() == [
        "guarded newCall (degraded): Does less.",
        "b.cu:1:1: not fixed: Old: no twin",
        f"By hand, for Old: {ADVICE}",
        "c.cu: skipped: binary",
        "Not checked, since the catalog does not cover them: cuDNN.",
        "1 finding guarded for CUDA 12.0 to 12.4, 1 file written; 1 finding left; 1 file skipped.",
    ]


def test_json_report():
    document = json.loads(json_report.render(PLAN))
    first, second = document["findings"]
    assert (first["path"], first["line"], first["column"], first["condition"]) == ("a.cu", 7, 4, "USE_X")
    assert (first["fails_on"], first["fix"]["safety"]) == (["12.0", "12.1", "12.2"], "degraded")
    assert (second["fix"], second["condition"], second["no_fix_reason"]) == (None, None, "no twin")
    assert document["skipped"] == [{"path": "c.cu", "reason": "binary"}]


def test_no_report_lets_a_control_character_through():
    odd = os.fsdecode(b"\x1b]0;x\x07\r\xc2\x9b\xff\xe2\x80\xae")
    fixed = Finding(odd, 1, 1, odd, "too-new", odd, odd, RANGE, odd)
    unfixed = fixed._replace(line=2)
    fix = Fix((fixed,), (Edit(odd, 0, 0, 0, os.fsencode(odd)),), Safety.EXACT, odd)
    plan = Plan(Path(), RANGE, (fixed, unfixed), (fix,), {unfixed: odd}, {}, (Skipped(odd, odd),))
    for report in (
        click.unstyle(text.render(plan)),
        summary.render(plan, plan.fixes, plan.unfixed, odd),
        "".join(line.text for line in diff_lines(plan, plan.fixes)),
        json_report.render(plan),
    ):
        assert report.replace("\n", "").isprintable()
    json.dumps(json.loads(json_report.render(plan)), ensure_ascii=False).encode()


def test_printable_spells_out_only_what_a_terminal_would_act_on():
    assert printable(b"caf\xc3\xa9\t\xe9\x1b\n\x7f") == "café\t\\xe9\\x1b\\n\\x7f"


@pytest.mark.parametrize(
    ("before", "cells"), [("/* é */ ", 8), ("/* 漢 */ ", 9), ("\x0c", 4), ("x" * 500, 123)]
)
def test_the_marks_stand_under_the_name(before, cells):
    finding = FIXED._replace(source_line=f"{before}newCall();", column=len(before.encode()) + 1)
    assert text.excerpt(finding)[1] == " " * cells + "^~~~~~~"


def test_spans_join_only_neighbours():
    releases = [Release(11, 7), Release(11, 8), Release(12, 0), Release(12, 2), Release(12, 3)]
    assert spans(releases, RELEASES) == "11.7 to 12.0, 12.2, 12.3"

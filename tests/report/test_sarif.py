import base64
import json
from urllib.parse import unquote_to_bytes

import jsonschema
import pytest

from guardfix.model import Edit, Skipped
from guardfix.model.edits import patched_files
from guardfix.report import sarif
from tests.forge.downloads import sarif_schema
from tests.forge.plans import finding, fix, plan


def run_of(whole):
    log = json.loads(sarif.render(whole))
    jsonschema.validate(log, sarif_schema(), format_checker=jsonschema.FormatChecker())
    return log["runs"][0]


def applied(data, replacements):
    """As an editor would apply them."""
    if "byteOffset" in replacements[0]["deletedRegion"]:
        for each in reversed(replacements):
            start, length = each["deletedRegion"]["byteOffset"], each["deletedRegion"]["byteLength"]
            data = data[:start] + base64.b64decode(each["insertedContent"]["binary"]) + data[start + length :]
        return data
    text = data.decode("utf-8-sig")
    bom, lines = data.removesuffix(text.encode()), text.split("\n")
    for each in reversed(replacements):
        region = each["deletedRegion"]
        start, end = (
            sum(len(line) + 1 for line in lines[: region[f"{edge}Line"] - 1]) + region[f"{edge}Column"] - 1
            for edge in ("start", "end")
        )
        text = text[:start] + each["insertedContent"]["text"] + text[end:]
    return bom + text.encode()


def test_a_clean_tree_gives_an_empty_run():
    assert run_of(plan())["results"] == []


def test_a_result_has_its_place_rule_fingerprint_and_outcome():
    found = finding(path="my dir/é#\udcff.cu", line=7, column=10, source_line="/* é */ cudaFuncGetName();")
    note = finding("other", "z.cu", rule="removed", note=True, message="see [this](there) {0}", fails_on=())
    run = run_of(plan(unfixed={found: "no fallback", note: ""}, skipped=(Skipped("b.cu", "binary"),)))
    first, second = run["results"]
    location = first["locations"][0]["physicalLocation"]
    assert unquote_to_bytes(location["artifactLocation"]["uri"]) == "my dir/é#".encode() + b"\xff.cu"
    assert location["region"] == {"startLine": 7, "startColumn": 9, "endColumn": 24}
    assert first["partialFingerprints"] == {"guardfix/v1": found.fingerprint}
    _, *outcome, step = first["message"]["text"].splitlines()
    assert outcome == ["Fails on CUDA 12.0 to 12.2.", "No fix: no fallback"]
    assert step.startswith("By hand: keep the code that needs it under `#if CUDART_VERSION >= 12030`")
    assert (first["level"], second["level"]) == ("error", "note")
    assert second["message"]["text"] == r"see \[this\](there) {{0}}"
    assert [run["tool"]["driver"]["rules"][r["ruleIndex"]]["id"] for r in run["results"]] == [
        "too-new",
        "removed",
    ]
    assert (
        "b.cu was not analysed" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    )


@pytest.mark.parametrize(
    "head", [b"", b"\xef\xbb\xbf", "/* é😀 */".encode(), b"/* \xe9 */", b"a\r\n\x0c\r\n"]
)
def test_a_fix_gives_the_same_bytes_as_the_patch(head):
    data, at = head + b"old(); old();\r\nlast", len(head)
    edits = [
        Edit("a.cu", at, at, 0, b"first\r\n"),
        Edit("a.cu", at, at, 1, b"second\r\n"),
        Edit("a.cu", at + 7, at + 15, 0, b"new();\r\n"),
        Edit("a.cu", len(data), len(data), 0, b"\r\n#endif"),
        Edit("new.h", 0, 0, 0, b"polyfill\n"),
    ]
    whole = plan(fix(finding(), finding(line=2), edits=edits), originals={"a.cu": data})
    first, second = run_of(whole)["results"]
    changes = {c["artifactLocation"]["uri"]: c["replacements"] for c in first["fixes"][0]["artifactChanges"]}
    results = {path: applied(whole.originals.get(path, b""), changes[path]) for path in changes}
    assert results == patched_files(whole, whole.fixes)
    assert "fixes" not in second


def test_a_run_stays_within_githubs_limit_and_drops_notes_first(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    run = run_of(plan(unfixed={finding(line=line, note=line == 1): "" for line in (1, 2, 3)}))
    assert [result["level"] for result in run["results"]] == ["error", "error"]
    assert "without 1 finding" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_no_more_results_than_github_keeps_and_every_file_among_them():
    many = [finding(line=line) for line in range(1, 5002)]
    log = json.loads(sarif.render(plan(unfixed=dict.fromkeys([*many, many[0]._replace(path="z.cu")], ""))))
    places = [result["locations"][0]["physicalLocation"] for result in log["runs"][0]["results"]]
    assert len(places) == 5000
    assert "z.cu" in {place["artifactLocation"]["uri"] for place in places}

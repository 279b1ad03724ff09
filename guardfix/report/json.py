"""`check --format json`. Keys may be added within a version, and none is removed or changed."""

import json

from guardfix.model import Finding, Fix, Plan
from guardfix.report.by_hand import by_hand

VERSION = 1


def render(plan: Plan) -> str:
    fixes = {finding: fix for fix in plan.fixes for finding in fix.findings}
    described = {id(fix): _fix(fix) for fix in plan.fixes}
    document = {
        "version": VERSION,
        "releases": list(map(str, plan.releases)),
        "findings": [
            _finding(finding)
            | {
                "fix": described.get(id(fixes.get(finding))),
                "no_fix_reason": _text(plan.unfixed.get(finding)),
                "by_hand": by_hand(finding) if finding in plan.unfixed else None,
            }
            for finding in plan.findings
        ],
        "skipped": [{"path": _text(file.path), "reason": _text(file.reason)} for file in plan.skipped],
        "uncovered_libraries": plan.uncovered_libraries,
        "unchecked": [{"what": what, "paths": list(map(_text, paths))} for what, paths in plan.unchecked],
        "taken": [
            {"what": what, "from": list(map(_text, scripts)), "paths": list(map(_text, paths))}
            for what, scripts, paths in plan.taken
        ],
        "files_scanned": plan.files_scanned,
    }
    return json.dumps(document, indent=2)


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "path": _text(finding.path),
        "line": finding.line,
        "column": finding.column,
        "symbol": _text(finding.symbol),
        "rule": finding.rule,
        "level": "note" if finding.note else "error",
        "message": _text(finding.message),
        "fails_on": list(map(str, finding.fails_on)),
        "rejected": {_text(name): list(map(str, releases)) for name, releases in finding.rejected},
        "condition": _text(finding.condition),
        "fingerprint": finding.fingerprint,
    }


def _fix(fix: Fix) -> dict[str, object]:
    return {
        "safety": str(fix.safety),
        "reason": _text(fix.reason),
        "repair": fix.repair,
        "guarded": fix.guarded,
    }


def _text(text: str | None) -> str | None:
    """Strict parsers refuse the lone surrogates that stand for bytes outside UTF-8."""
    return text and text.encode(errors="surrogateescape").decode(errors="backslashreplace")

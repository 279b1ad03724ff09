"""One use can need two fallbacks, each for some releases. A report lists it once."""

from dataclasses import replace

from guardfix.model import Finding, Fix, Plan
from guardfix.rules.registry import subject_of


def listed_once(plan: Plan) -> Plan:
    """Twins of which only one has a fix stay apart. The first lends its fingerprint."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in plan.findings:
        groups.setdefault((*subject_of(finding), finding.note, finding in plan.unfixed), []).append(finding)
    if len(groups) == len(plan.findings):
        return plan
    shown = {finding: _joined(group) for group in groups.values() for finding in group}
    fixes: dict[Finding, Fix] = {}
    for fix in plan.fixes:
        findings = tuple(dict.fromkeys(shown[finding] for finding in fix.findings))
        parts = [
            *{id(it): it for it in map(fixes.get, findings) if it}.values(),
            replace(fix, findings=findings),
        ]
        whole = replace(
            max(parts, key=lambda part: part.safety),
            findings=tuple(dict.fromkeys(finding for part in parts for finding in part.findings)),
            edits=tuple(sorted({edit for part in parts for edit in part.edits})),
            unguarded=frozenset(edit for part in parts for edit in part.unguarded),
        )
        fixes |= dict.fromkeys(whole.findings, whole)
    return replace(
        plan,
        findings=tuple(dict.fromkeys(shown[finding] for finding in plan.findings)),
        fixes=tuple({id(fix): fix for fix in fixes.values()}.values()),
        unfixed={shown[finding]: reason for finding, reason in reversed([*plan.unfixed.items()])},
    )


def _joined(twins: list[Finding]) -> Finding:
    """The one that fails latest says what the use needs in the end."""
    if len(twins) == 1:
        return twins[0]
    *others, last = sorted(twins, key=lambda twin: twin.fails_on[-1:])
    conditions = [
        twin.condition
        if all(other.condition == twin.condition for other in twins)
        else f"{twin.condition or 'any build'} on {_span(twin)}"
        for twin in (*others, last)
    ]
    return last._replace(
        fails_on=tuple(sorted({release for twin in twins for release in twin.fails_on})),
        condition="; or ".join(filter(None, dict.fromkeys(conditions))) or None,
        fingerprint=twins[0].fingerprint,
    )


def _span(finding: Finding) -> str:
    return " to ".join(dict.fromkeys(map(str, (*finding.fails_on[:1], *finding.fails_on[-1:]))))

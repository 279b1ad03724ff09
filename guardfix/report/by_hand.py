"""What to write by hand for a finding that has no fix."""

from functools import cache

from guardfix.catalog import guards
from guardfix.catalog.availability import REMOVED, SIGNATURE_CHANGED, TOO_NEW
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.catalog.releases import RELEASES
from guardfix.model import Finding, Release

_LONGEST_QUOTE = 120


def by_hand(finding: Finding, shown_reason: str = "") -> str:
    """Built from the catalog and the templates alone, so it quotes nothing of the tree."""
    text = _by_hand(finding.rule, finding.symbol, finding.fails_on)
    return text.replace(f"; for the #else: {shown_reason} (", ", and write that in the #else (")


@cache
def _by_hand(rule: str, symbol: str, fails_on: tuple[Release, ...]) -> str:
    from guardfix.fallbacks.snippets import advice_for_rule

    entry = lookup(symbol) or lookup(f"ptx:{symbol}")
    if not entry or not fails_on or rule not in (TOO_NEW, REMOVED, SIGNATURE_CHANGED):
        return advice_for_rule(rule)
    step = _other_arguments(entry, fails_on) if rule == SIGNATURE_CHANGED else _guarded(entry, rule)
    if not step:
        return advice_for_rule(rule)
    shown = (
        f" (`guardfix explain {symbol}`)" if symbol.replace("::", "").replace(".", "").isidentifier() else ""
    )
    return f"{step}{shown}{_narrower_range(entry, rule, fails_on)}"


def _guarded(entry: Entry, rule: str) -> str:
    """A fallback that rests on facts is not quoted: here they may be what could not be proved."""
    from guardfix.fallbacks.examples import example_of

    if not (test := guards.condition(entry)):
        return ""
    start, example = f"keep the code that needs it under `#if {test}`", example_of(entry, rule)
    if not example:
        return f"{start}, and leave that feature out in the #else"
    if example.safety is None:
        return f"{start}; for the #else: {example.what}"
    is_short = 0 < len(example.after) <= _LONGEST_QUOTE and "\n" not in example.after
    if is_short and not example.definitions and not example.needs:
        return f"{start}, and write `{example.after}` for `{example.before}` in the #else"
    return f"{start}, and adapt its usual fallback for the #else"


def _other_arguments(entry: Entry, fails_on: tuple[Release, ...]) -> str:
    there = [release for release in fails_on if release in entry.present]
    signatures = entry.present[there[0]].signatures if there and entry.kind is not Kind.FIELD else ()
    alike = [release for release, its in entry.present.items() if its.signatures == signatures]
    if not signatures or not (test := guards.condition(entry, sorted({*alike, *there}))):
        return ""
    names = ", ".join(each.name or each.type for each in signatures[0].parameters)
    return f"under `#if {test}` call it as `{entry.name}({names})`, and keep this call in the #else"


def _narrower_range(entry: Entry, rule: str, fails_on: tuple[Release, ...]) -> str:
    updated = {release for release, declared in entry.present.items() if declared.from_update}
    later = [each for each in RELEASES if each > fails_on[-1] and each not in entry.absent | updated]
    if rule == TOO_NEW and later:
        return f"; or require CUDA {later[0]}, and pass --min-cuda {later[0]}"
    earlier = [release for release in entry.present if release < fails_on[0]]
    return f"; or pass --max-cuda {earlier[-1]}" if rule == REMOVED and earlier else ""

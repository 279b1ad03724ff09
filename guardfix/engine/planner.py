"""From uses to fixes that have passed the self-check."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice

from guardfix.emit.formatting import Formatter
from guardfix.emit.layout.assemble import Assembled, assemble
from guardfix.emit.selfcheck import SelfCheck
from guardfix.engine.choice.chooser import choose
from guardfix.engine.choice.offers import Offers
from guardfix.facts.candidates import Scanner
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.fallbacks.library import Library
from guardfix.guards.conditions import Guards
from guardfix.model import Edit, Finding, Fix
from guardfix.remedies.outlook import Licence
from guardfix.remedies.remedy import Remedy

MOST_ALTERNATIVES = 6
MOST_SECOND_CHOICES = 3  # Rounds in which a use whose remedy failed gets another.
MOST_RETRIALS = 8  # Each analyses its files again.


class Planner:
    def __init__(self, facts: Facts, scanner: Scanner, all_uses: Sequence[Use]) -> None:
        self._facts, self._tree = facts, facts.program.tree
        self._library = Library(self._tree.settings.template_dirs)
        self._guards = Guards(facts.program, scanner.backend_macros)
        self._check = SelfCheck(facts, scanner, all_uses, self._guards.habits.backends)
        self._formatter = Formatter(self._tree)
        self._offers = Offers(facts, self._library, self._guards, [])
        self._findings: Mapping[Use, Finding] = {}
        self._uses: dict[Finding, Use] = {}
        self._remedies: list[Remedy] = []

    def plan(
        self, findings: Mapping[Use, Finding], repairs: Sequence[Fix], progress: Callable[[int], None]
    ) -> tuple[list[Fix], dict[Finding, str]]:
        """The fixes, and each finding that has none, with the reason."""
        self._findings, self._uses = findings, {finding: use for use, finding in findings.items()}
        faults = self.faults(repairs)
        repairs, left = self._credited([repair for repair in repairs if repair not in faults])
        self._offers = Offers(self._facts, self._library, self._guards, left)
        self._remedies, unfixed = choose(self._facts, self._offers, left, progress)
        return self._checked(repairs, _withheld(faults) | self._by_finding(unfixed))

    def faults(self, fixes: Sequence[Fix]) -> dict[Fix, str]:
        return self._check.faults([(fix, self._uses_of(fix)) for fix in fixes]) if fixes else {}

    def alternatives(self, fix: Fix) -> tuple[Fix, ...]:
        uses = dict.fromkeys(self._uses_of(fix))
        if not uses or any(self._tree.why_read_only(use.source.path) for use in uses):
            return ()
        found: dict[tuple[Edit, ...], Fix] = {}
        for remedies in self._other_choices(uses):
            other = self._fix_among_others(remedies, uses)
            if other and other.edits != fix.edits and other.edits not in found and self._is_sound(other):
                found[other.edits] = other
        return tuple(sorted(found.values(), key=lambda other: other.safety))

    def _credited(self, repairs: Sequence[Fix]) -> tuple[list[Fix], list[Use]]:
        """Each repair with the findings that it mends on the way, and the uses that none mends."""
        credited, left = [], dict(self._findings)
        for repair in repairs:
            mended = [left.pop(use) for use in self._check.mended_by(repair) if use in left]
            credited.append(replace(repair, findings=(*repair.findings, *mended)))
        return credited, list(left)

    def _checked(
        self, repairs: list[Fix], unfixed: dict[Finding, str]
    ) -> tuple[list[Fix], dict[Finding, str]]:
        """Fixes share edits, so when one is withheld the rest are assembled and checked again."""
        for attempt in count():
            assembled, refused = self._assembled(self._remedies)
            may_retry = attempt < MOST_SECOND_CHOICES
            fixes = [*map(self._fix, assembled), *repairs]
            faults = {} if refused and may_retry else self._own_faults(self.faults(fixes))
            failed = self._by_finding(refused) | _withheld(faults)
            unfixed |= failed
            lost = [each for each in self._remedies if self._findings[each.uses[0]] in failed]
            self._remedies = [each for each in self._remedies if self._findings[each.uses[0]] not in failed]
            if not faults and not (refused and may_retry):
                break
            repairs = [repair for repair in repairs if repair not in faults]
            if may_retry:
                unfixed |= self._choose_again(lost, faults, unfixed)
        fixed = {finding for fix in fixes for finding in fix.findings}
        return fixes, {finding: why for finding, why in unfixed.items() if finding not in fixed}

    def _choose_again(
        self, lost: list[Remedy], faults: Iterable[Fix], known: Mapping[Finding, str]
    ) -> dict[Finding, str]:
        """Takes the next best remedies. Where one that needs an option shared a fix, only it is blamed."""
        shared = [self._uses_of(fix) for fix in faults]
        blameless = {
            use for its in shared if any(each.has_option for each in its) for use in its if not use.has_option
        }
        leaders = (remedy.uses[0] for remedy in lost)
        self._offers.tried.update((use.place, use.gap) for use in leaders if use not in blameless)
        uses = [use for remedy in lost for use in remedy.uses]
        self._remedies, unfixed = choose(self._facts, self._offers, uses, lambda _: None, self._remedies)
        return {finding: why for finding, why in self._by_finding(unfixed).items() if finding not in known}

    def _own_faults(self, faults: dict[Fix, str]) -> dict[Fix, str]:
        """One bad fix can get its neighbours blamed. Those that pass alone get another round."""
        if not 1 < len(faults) <= MOST_RETRIALS:
            return faults
        return {fix: why for fix, why in faults.items() if self.faults([fix])} or faults

    def _other_choices(self, uses: Mapping[Use, None]) -> Iterator[list[Remedy]]:
        """The uses take their first remedies, then their second, and so on."""
        groups = [remedy.uses for remedy in self._remedies if remedy.uses[0] in uses]
        choices = [self._remedies_for(group) for group in groups or [(use,) for use in uses]]
        if all(choices):
            for rank in range(max(map(len, choices))):
                yield [own[min(rank, len(own) - 1)] for own in choices]

    def _remedies_for(self, group: tuple[Use, ...]) -> list[Remedy]:
        remedies = (
            offer for offer in self._offers.of(group[0], Licence(may_stop=True)) if isinstance(offer, Remedy)
        )
        return [remedy._replace(uses=group) for remedy in islice(remedies, MOST_ALTERNATIVES)]

    def _fix_among_others(self, remedies: list[Remedy], uses: Mapping[Use, None]) -> Fix | None:
        """None unless the remedies make a fix of their own beside the rest of the plan."""
        sources = {rewrite.source for remedy in remedies for rewrite in remedy.rewrites}
        sources.update(use.source for use in uses)
        others = (remedy for remedy in self._remedies if remedy.uses[0] not in uses)
        near = [each for each in others if each.supplies or any(r.source in sources for r in each.rewrites)]
        assembled, _ = self._assembled([*near, *remedies])
        parts = [part for part in assembled if part.uses[0] in uses]
        is_own = {use for part in parts for use in part.uses} == uses.keys()
        return self._fix(_together(parts)) if is_own else None

    def _assembled(self, remedies: Sequence[Remedy]) -> tuple[list[Assembled], dict[Use, str]]:
        parts, refused = assemble(self._facts, self._guards, remedies)
        if new := self._formatter.formatted(edit for part in parts for edit in part.edits):
            parts = [
                part._replace(
                    edits=tuple(new.get(edit, edit) for edit in part.edits),
                    unguarded=frozenset(new.get(edit, edit) for edit in part.unguarded),
                )
                for part in parts
            ]
        return parts, refused

    def _is_sound(self, fix: Fix) -> bool:
        return not any(map(self._tree.why_read_only, fix.paths)) and not self.faults([fix])

    def _uses_of(self, fix: Fix) -> list[Use]:
        return [self._uses[finding] for finding in fix.findings if finding in self._uses]

    def _by_finding(self, reasons: Mapping[Use, str]) -> dict[Finding, str]:
        """A reason need not repeat its finding's own line."""
        pairs = ((self._findings[use], reason) for use, reason in reasons.items())
        return {each: reason.replace(f" ({each.path}:{each.line})", "") for each, reason in pairs}

    def _fix(self, assembled: Assembled) -> Fix:
        """The use that chose the fallback comes first, since a fix goes by its name."""
        leader, *rest = (self._findings[use] for use in assembled.uses)
        rest.sort(key=lambda finding: (finding.path, finding.line, finding.column))
        return Fix(
            (leader, *rest),
            assembled.edits,
            assembled.safety,
            assembled.reason,
            unguarded=assembled.unguarded,
        )


def _withheld(faults: Mapping[Fix, str]) -> dict[Finding, str]:
    return {
        finding: f"its fix was withheld: {why}" for fix, why in faults.items() for finding in fix.findings
    }


def _together(parts: Sequence[Assembled]) -> Assembled:
    worst = max(parts, key=lambda part: part.safety)
    edits = tuple(sorted({edit for part in parts for edit in part.edits}))
    uses = tuple(use for part in parts for use in part.uses)
    unguarded = frozenset(edit for part in parts for edit in part.unguarded)
    return worst._replace(uses=uses, edits=edits, unguarded=unguarded)

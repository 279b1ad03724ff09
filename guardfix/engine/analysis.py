"""Takes the files that the scan picked out through locating, the audit and planning."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from guardfix.cpp.text import Unreadable
from guardfix.engine import second_core, suppression
from guardfix.engine.redaction import Redaction
from guardfix.engine.second_core import Errand
from guardfix.facts.candidates import Hits, Scanner
from guardfix.facts.oracle import Oracle
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model import Edit, Finding, Fix, Progress, Safety, Taken
from guardfix.model.reach import EVERY, TooComplex, both
from guardfix.preprocess.program import Program
from guardfix.rules.audit.run import Audit
from guardfix.rules.findings import depends_on_architecture, finding_of
from guardfix.rules.registry import Reads
from guardfix.rules.search import locate, operators_reached
from guardfix.rules.switches import Switches

if TYPE_CHECKING:
    from guardfix.engine.narrowing import Narrower
    from guardfix.engine.planner import Planner

_TROUBLE = (Unreadable, TooComplex, RecursionError)


class Found(NamedTuple):
    uses: dict[Use, Finding]
    others: dict[Finding, str]  # Findings that no guard mends, each with the reason.

    @property
    def fails(self) -> bool:
        return bool(self.uses) or not all(finding.note for finding in self.others)


class Analysis:
    def __init__(
        self,
        program: Program,
        scanner: Scanner,
        suspects: Mapping[Reads, Sequence[str]],
        defaults: Callable[[], "Narrower"],
    ) -> None:
        """The `defaults` are only asked for if a finding depends on an architecture or an option."""
        self._suspects, self._defaults = suspects, cache(defaults)
        self.taken: tuple[Taken, ...] = ()
        self.program, self._tree, self._scanner = program, program.tree, scanner
        self._facts = Facts(program, scanner, Oracle())
        self._all_uses: list[Use] = []
        self._repairs: dict[Finding, Fix] = {}

    def find(self, hits: Mapping[str, Hits], report: Progress) -> Found:
        with closing(self._facts.oracle):
            uses, unfixable = self._locate(hits, report)
            verdicts = Audit(self._facts, self._all_uses, self._suspects).verdicts()
            if not self.program.alone:
                uses, unfixable = self._with_macros(uses, unfixable, partial(self._locate, hits, report))
                uses = self._with_architectures(uses)
        targets = set(self._tree.targets)
        uses = {use: finding for use, finding in uses.items() if use.source.path in targets}
        wanted = suppression.wanted(
            self._tree, [*uses.values(), *unfixable, *(each.finding for each in verdicts)]
        )
        redaction = Redaction(self._tree)
        wanted = redaction.findings(Switches(self._tree, wanted).worded())
        others = {
            wanted[finding]: redaction.text(why) for finding, why in unfixable.items() if finding in wanted
        }
        for finding, edits, reason in verdicts:
            if finding in wanted:
                others[wanted[finding]] = redaction.text(self._offer_repair(wanted[finding], edits, reason))
        return Found({use: wanted[finding] for use, finding in uses.items() if finding in wanted}, others)

    def _locate(self, hits: Mapping[str, Hits], report: Progress) -> Found:
        is_shared = any(its.half_types for its in hits.values()) and second_core.pays_for(self._tree)
        following = partial(operators_reached, self._facts, hits, hits)
        with Errand(self._tree, following, is_shared) as operators:
            self._all_uses, unfixable = locate(
                self._facts, hits, lambda done: report("Locating", done, len(hits)), operators.result
            )
        return Found({use: finding_of(self.program, use) for use in self._all_uses}, unfixable)

    def _with_macros(
        self, uses: dict[Use, Finding], unfixable: dict[Finding, str], locate_again: Callable[[], Found]
    ) -> Found:
        """Only files with a conditional finding of their own change, as in a run on one of them."""
        paths = {finding.path for finding in (*uses.values(), *unfixable) if finding.condition}
        defines, taken = self._defaults().macros(self.program, paths) if paths else ({}, ())
        if not taken:
            return Found(uses, unfixable)
        self.program, self.taken = self.program.with_macros(defines), tuple(taken)
        self._facts = Facts(self.program, self._scanner, self._facts.oracle)
        paths, again = {path for each in taken for path in each.paths}, locate_again()
        uses = {use: finding for use, finding in uses.items() if finding.path not in paths}
        uses |= {use: finding for use, finding in again.uses.items() if finding.path in paths}
        unfixable = {finding: why for finding, why in unfixable.items() if finding.path not in paths}
        self._all_uses = list(uses)
        return Found(uses, unfixable | {f: why for f, why in again.others.items() if f.path in paths})

    def _with_architectures(self, uses: dict[Use, Finding]) -> dict[Use, Finding]:
        """Only the findings are narrowed. A fix that is needed serves every architecture."""
        paths = {finding.path for finding in uses.values() if depends_on_architecture(finding)}
        builds, taken = self._defaults().builds(self.program, paths) if paths else ({}, ())
        self.taken += tuple(taken)
        return {
            use: finding_of(self.program, use, builds[finding.path]) if finding.path in builds else finding
            for use, finding in uses.items()
            if both(use.failing, builds.get(finding.path, EVERY))
        }

    def fix(self, found: Found, report: Progress) -> tuple[list[Fix], dict[Finding, str]]:
        """The fixes, and each finding that has none, with the reason."""
        settings = self._tree.settings
        repairs = list(self._repairs.values()) if settings.repair else []
        # A broken template is an error even where nothing needs it.
        if not found.uses and not repairs and not settings.template_dirs:
            return [], found.others
        with closing(self._facts.oracle):
            fixes, refused = self._plan(
                found.uses, repairs, lambda done: report("Planning", done, len(found.uses))
            )
        fixed = {finding for fix in fixes for finding in fix.findings}
        left = {finding: why for finding, why in (found.others | refused).items() if finding not in fixed}
        redaction = Redaction(self._tree)
        fixes, copying = redaction.fixes(fixes)
        return fixes, {finding: redaction.text(why) for finding, why in (left | copying).items()}

    def _plan(
        self, uses: dict[Use, Finding], repairs: list[Fix], progress: Callable[[int], None]
    ) -> tuple[list[Fix], dict[Finding, str]]:
        """Where the whole cannot be followed, the files that are to blame keep their findings."""
        with suppress(*_TROUBLE):
            return self._planner.plan(uses, repairs, progress)
        by_file: dict[str, dict[Use, Finding]] = defaultdict(dict)
        for use, finding in uses.items():
            by_file[finding.path][use] = finding
        failing = [its for its in by_file.values() if not self._can_plan(its)]
        lost = {use for its in failing or [uses] for use in its}
        self._planner = self._new_planner()
        rest = {use: finding for use, finding in uses.items() if use not in lost}
        fixes, refused = self._plan(rest, repairs, progress) if lost else ([], {})
        return fixes, refused | {uses[use]: "its file is too complex to fix" for use in lost}

    def _can_plan(self, uses: dict[Use, Finding]) -> bool:
        with suppress(*_TROUBLE):
            self._new_planner().plan(uses, [], lambda _: None)
            return True
        return False

    def alternatives(self, fix: Fix) -> tuple[Fix, ...]:
        with closing(self._facts.oracle):
            repairs = filter(None, map(self._repairs.get, fix.findings))
            sound = [each for each in repairs if each.edits != fix.edits and not self._planner.faults([each])]
            fixes = (*sound, *self._planner.alternatives(fix))
        return tuple(Redaction(self._tree).fixes(fixes)[0])

    def faults(self, fixes: Sequence[Fix]) -> dict[Fix, str]:
        with closing(self._facts.oracle):
            return self._planner.faults(fixes)

    def _offer_repair(self, finding: Finding, edits: tuple[Edit, ...], reason: str) -> str:
        """Notes the repair, if it can be made, and says why the finding stays without it."""
        if not edits:
            return reason
        if locked := next((edit.path for edit in edits if self._tree.why_read_only(edit.path)), None):
            return f"{locked} {self._tree.why_read_only(locked)}"
        self._repairs[finding] = Fix((finding,), tuple(sorted(edits)), Safety.EXACT, reason, repair=True)
        return f"a repair changes builds that work, so it needs --repair: {reason}"

    @cached_property
    def _planner(self) -> "Planner":
        return self._new_planner()

    def _new_planner(self) -> "Planner":
        from guardfix.engine.planner import Planner

        return Planner(self._facts, self._scanner, self._all_uses)

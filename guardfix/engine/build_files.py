"""Takes build files from their readers to fixes that have passed the self-check."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from guardfix.builds.commands import Command, Objection
from guardfix.builds.languages import LANGUAGES
from guardfix.engine import suppression
from guardfix.engine.redaction import Redaction
from guardfix.facts.build_needs import SourceNeeds
from guardfix.files.tree import Tree
from guardfix.model import Finding, Fix, Release
from guardfix.model.edits import OverlapError, apply_edits, edits_by_path
from guardfix.rules import registry
from guardfix.rules.audit.screen import build_scripts
from guardfix.rules.builds.faults import BuildFault, build_faults
from guardfix.rules.builds.objections import objections

if TYPE_CHECKING:
    from guardfix.engine.build_defaults import BuildDefaults
    from guardfix.preprocess.program import Program

_Build = tuple[str, Release]  # A script on one release.


class BuildFiles:
    def __init__(
        self, tree: Tree, scripts: Mapping[str, list[str]], program: Callable[[], "Program"]
    ) -> None:
        self._tree, self._scripts, self._needs = tree, scripts, SourceNeeds(tree, program)
        self.commands = {language: _read(language, tree, paths) for language, paths in scripts.items()}
        self._faults: dict[Finding, tuple[str, BuildFault]] = {}
        self._objections: dict[str, list[Objection]] = {}

    def outcome(self) -> tuple[list[Fix], dict[Finding, str]]:
        """The fixes, and each finding that has none, with the reason."""
        fixes: list[Fix] = []
        left: dict[Finding, str] = {}
        for language in self._scripts:
            faults = self._find(language)
            left |= {fault.finding: _by_hand(fault) for fault in faults}
            fixes += self._offers(language, faults, left)
        while faulty := self.faults(fixes):
            left |= {
                f: f"its fix was withheld: {why}; {left[f]}" for x, why in faulty.items() for f in x.findings
            }
            fixes = [fix for fix in fixes if fix not in faulty]
        redaction = Redaction(self._tree)
        fixes, copying = redaction.fixes(fixes)
        fixed = {finding for fix in fixes for finding in fix.findings}
        return fixes, {f: redaction.text(why) for f, why in (left | copying).items() if f not in fixed}

    def faults(self, fixes: Sequence[Fix]) -> dict[Fix, str]:
        """The self-check: the patched files are read again."""
        found: dict[Fix, str] = {}
        for language in self._scripts:
            if own := [fix for fix in fixes if self._faults[fix.findings[0]][0] == language]:
                found |= self._check(language, own)
        return found

    def _find(self, language: str) -> list[BuildFault]:
        tree = self._tree
        self._objections[language] = objections(self.commands[language], self._needs)
        faults = build_faults(tree, self._objections[language])
        selected = set(tree.selected(tuple({fault.finding.path for fault in faults}))) if faults else set()
        named = suppression.wanted(
            tree, (fault.finding for fault in faults if fault.finding.path in selected)
        )
        named = Redaction(tree).findings(named)
        faults = [fault._replace(finding=named[fault.finding]) for fault in faults if fault.finding in named]
        self._faults |= {fault.finding: (language, fault) for fault in faults}
        return faults

    def _offers(self, language: str, faults: list[BuildFault], left: dict[Finding, str]) -> Iterable[Fix]:
        tree = self._tree
        faults = [fault for fault in faults if not fault.finding.note and _has_fallback(fault)]
        for fault in (fault for fault in faults if fault.safety > tree.settings.safety):
            left[fault.finding] = f"its fix needs --safety {fault.safety}: {fault.advice}"
        faults = [fault for fault in faults if fault.safety <= tree.settings.safety]
        for mend in (
            import_module(f"guardfix.remedies.builds.{language}").mend(tree, faults) if faults else ()
        ):
            findings = tuple(fault.finding for fault in mend.faults)
            if locked := next((edit.path for edit in mend.edits if tree.why_read_only(edit.path)), None):
                left |= {f: f"{locked} {tree.why_read_only(locked)}; {left[f]}" for f in findings}
            elif mend.edits:
                reason = mend.reason or "; ".join(dict.fromkeys(fault.advice for fault in mend.faults))
                safety = max(fault.safety for fault in mend.faults)
                yield Fix(findings, tuple(sorted(set(mend.edits))), safety, reason)
            elif mend.reason:
                left |= dict.fromkeys(findings, mend.reason)

    def _check(self, language: str, fixes: Sequence[Fix]) -> dict[Fix, str]:
        tree = self._tree
        try:
            files = {p: apply_edits(tree.data(p) or b"", edits) for p, edits in edits_by_path(fixes).items()}
        except OverlapError:
            return {_overlapping(fixes): "it overlaps another fix; run again after that one"}
        patched = tree.with_files(files)
        claims = {fix: [o for f in fix.findings for o in self._faults[f][1].objections] for fix in fixes}
        touched = {each.command.script for its in claims.values() for each in its}
        is_joint = any(each.name == language and each.is_joint for each in LANGUAGES)
        paths = self._scripts[language] if is_joint else sorted(touched)
        commands = [each for each in _read(language, patched, paths) if each.script in touched]
        others = [each for each in self.commands[language] if each.script not in touched]
        claimed = {id(objection) for its in claims.values() for objection in its}
        allowed = {_key(each) for each in self._objections[language] if id(each) not in claimed}
        wrong: dict[str, list[Objection]] = defaultdict(list)
        for each in objections(commands, self._needs, others):
            if _key(each) not in allowed:
                wrong[each.command.script].append(each)
        broken = {(each.command.script, each.release) for each in self._objections[language]}
        before, after = (
            _arguments(self.commands[language], touched, broken),
            _arguments(commands, touched, broken),
        )
        changed = {build[0]: build[1] for build in before if before[build] != after[build]}
        found, suspected = dict[Fix, str](), dict[Fix, str]()
        for fix, its in claims.items():
            scripts, keys = sorted({each.command.script for each in its}), set(map(_key, its))
            for path in set(fix.paths) & (patched.problems.keys() - tree.problems.keys()):
                found[fix] = f"after it, {patched.problems[path]}"
            for each in (each for script in scripts for each in wrong[script]):
                blamed = found if _key(each) in keys else suspected
                blamed[fix] = f"{each.symbol} would fail on {each.release}"
            for script in changed.keys() & scripts:
                suspected[fix] = f"it would change the commands on {changed[script]}, where the build works"
        return found or suspected


def defaults_of(tree: Tree, whole: BuildFiles | None = None) -> "BuildDefaults":
    """From all build files of the tree, whichever files the run reports on. `whole` has read them already."""
    from guardfix.engine.build_defaults import BuildDefaults

    tree = tree.whole()
    if whole:
        return BuildDefaults(tree, whole.commands)
    return BuildDefaults(tree, {name: _read(name, tree, its) for name, its in build_scripts(tree).items()})


def _read(language: str, tree: Tree, paths: list[str]) -> list[Command]:
    return list(import_module(f"guardfix.builds.{language}").read(tree, paths))


def _has_fallback(fault: BuildFault) -> bool:
    return all(each.instead is not None for each in fault.objections)


def _by_hand(fault: BuildFault) -> str:
    if fault.finding.rule == registry.REFUSED_RELEASE:
        return "the project may have a reason: let these releases pass the test, and run guardfix again"
    if fault.finding.rule == registry.THRUST_IN_CPP:
        return "compile the C++ files with the host compiler, or give nvcc -U__NVCC__ for them alone"
    if _has_fallback(fault):
        return f"under a test of nvcc's version: {fault.advice}"
    return "the build depends on this option: raise the oldest release, or leave it out under a version test"


def _key(objection: Objection) -> tuple[str, Release, str, str]:
    return objection.command.script, objection.release, objection.rule, objection.symbol


def _arguments(
    commands: Sequence[Command], scripts: set[str], broken: set[_Build]
) -> dict[_Build, set[tuple[object, ...]]]:
    """Of the builds that work."""
    found: dict[_Build, set[tuple[object, ...]]] = defaultdict(set)
    texts: dict[int, str] = {}  # Commands share their tuples of words.
    for command in commands:
        for release in command.releases if command.words and command.script in scripts else ():
            if (build := (command.script, release)) not in broken:
                if (key := id(command.words)) not in texts:
                    texts[key] = "\n".join([word.text for word in command.words])
                found[build].add((command.tool, texts[key]))
    return found


def _overlapping(fixes: Sequence[Fix]) -> Fix:
    """The first that clashes with an earlier one."""
    for count, fix in enumerate(fixes, 1):
        try:
            edits_by_path(fixes[:count])
        except OverlapError:
            return fix
    return fixes[-1]

"""Keeps the text of files outside the tree, which the analysis does read, out of findings and fixes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from guardfix.catalog.names import lookup
from guardfix.files.outside import WORD, is_outside, masked, outside_words
from guardfix.files.tree import Tree
from guardfix.model import Finding, Fix

_TOOLKIT_TERMS = ("CUDA", "__CUDA", "sm_")


class Redaction:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        read = tree.parsed()
        self._outside = {path for path in read if is_outside(tree.real_path(path))}
        own = [data for path, data in read.items() if path not in self._outside]
        own += (statement.encode() for statement in tree.settings.errors.values())
        self._words = outside_words((read[path] for path in self._outside), own)

    def findings(self, wanted: Mapping[Finding, Finding]) -> dict[Finding, Finding]:
        """With the values fit to show. A file outside the tree that has a finding counts as skipped."""
        shown = {}
        for key, finding in wanted.items():
            if not is_outside(self._tree.real_path(finding.path)):
                condition = finding.condition and self.text(finding.condition)
                expression = finding.expression and self.text(finding.expression)
                message = self.text(finding.message)
                shown[key] = finding._replace(message=message, condition=condition, expression=expression)
            elif not finding.note:
                self._tree.problems[finding.path] = "it has findings, but links to a file outside the tree"
        return shown

    def fixes(self, fixes: Iterable[Fix]) -> tuple[list[Fix], dict[Finding, str]]:
        """Those that copy no such name into the tree, and why the others' findings stay."""
        kept, refused = [], dict[Finding, str]()
        for fix in fixes:
            names = self._names(fix.reason)
            if any(name.encode() in edit.text for name in names for edit in fix.edits):
                reason = "the fix would copy a name from a file outside the tree; give it under [errors]"
                refused |= dict.fromkeys(fix.findings, reason)
            else:
                kept.append(replace(fix, reason=self.text(fix.reason)) if names else fix)
        return kept, refused

    def text(self, text: str) -> str:
        return masked(text, self._names(text))

    def _names(self, text: str) -> set[str]:
        """Plain words and the toolkit's names are guardfix's own, wherever else they stand."""
        words = self._words and self._words.intersection(WORD.findall(text))
        return {
            word
            for word in words
            if not (word.isalpha() and word[1:] == word[1:].lower())
            and not (word.startswith(_TOOLKIT_TERMS) or lookup(word))
        }

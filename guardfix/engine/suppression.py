"""The findings that a user has put aside: by a comment, or by their fingerprint."""

from collections.abc import Iterable

from guardfix.cpp.scans import silenced_lines
from guardfix.engine.fingerprints import fingerprinted
from guardfix.files.tree import Tree
from guardfix.model import Finding
from guardfix.rules.registry import subject_of


def wanted(tree: Tree, findings: Iterable[Finding]) -> dict[Finding, Finding]:
    """Each finding that is not put aside, and the same with its fingerprint."""
    named = fingerprinted(tree, findings)
    silent = {path: silenced_lines(tree.data(path) or b"") for path in {finding.path for finding in named}}
    # A report lists twins as one, under the first's fingerprint.
    ignored = {subject_of(each) for each in named.values() if each.fingerprint in tree.settings.ignored}
    return {
        old: new
        for old, new in named.items()
        if subject_of(new) not in ignored and new.line not in silent[new.path]
    }

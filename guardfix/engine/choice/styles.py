"""One style for each name in a tree: a guard at each use, or a definition, whichever adds fewer lines."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

from guardfix.emit.layout.assemble import assemble
from guardfix.emit.layout.lines import lines_around
from guardfix.engine.choice.attempts import Attempts
from guardfix.facts.services import Facts
from guardfix.remedies.outlook import Outlook
from guardfix.remedies.remedy import Remedy

LONGEST_LONE_COPY = 3  # Lines. A single guard around no more than these is plainer than any definition.


def settle_styles(facts: Facts, outlook: Outlook, attempts: Attempts, remedies: Sequence[Remedy]) -> bool:
    """Adds the names that are better defined to the outlook. Whether there are any."""
    by_name = defaultdict(list)
    for remedy in remedies:
        by_name[remedy.uses[0].entry.name].append(remedy)
    count = len(outlook.defined)
    for name, its in by_name.items():
        if name not in outlook.defined and _is_worth_weighing(facts, its):
            outlook.defined.add(name)
            attempts.forget({name})
            if not _is_better_defined(facts, outlook, attempts, its):
                outlook.defined.remove(name)
                attempts.forget({name})
    return len(outlook.defined) > count


def _is_definition(remedy: Remedy) -> bool:
    return bool(remedy.supplies) and not remedy.rewrites


def _is_worth_weighing(facts: Facts, remedies: Sequence[Remedy]) -> bool:
    rewrites = [rewrite for remedy in remedies for rewrite in remedy.rewrites]
    if not rewrites or len(remedies) > 1:
        return bool(rewrites)
    return any(it.source.text.count("\n", *lines_around(facts, it)) > LONGEST_LONE_COPY for it in rewrites)


def _is_better_defined(facts: Facts, outlook: Outlook, attempts: Attempts, remedies: list[Remedy]) -> bool:
    """A definition that some use needs anyway serves the others too."""
    is_needed, others = any(map(_is_definition, remedies)), []
    for remedy in (each for each in remedies if each.rewrites):
        other = attempts.best(remedy.uses[0])
        if isinstance(other, str) or other.safety > remedy.safety:
            return False
        if not is_needed and not _is_definition(other):
            return False
        others.append(other)
    guarded = [each for each in remedies if each.rewrites]
    return is_needed or _lines_added(facts, outlook, others) < _lines_added(facts, outlook, guarded)


def _lines_added(facts: Facts, outlook: Outlook, remedies: Sequence[Remedy]) -> float:
    fixes, refused = assemble(facts, outlook.guards, remedies)
    edits = {edit for fix in fixes for edit in fix.edits}
    return inf if refused else sum(edit.text.count(b"\n") for edit in edits)

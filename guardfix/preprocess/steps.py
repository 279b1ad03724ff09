"""The directives of a file that the preprocessor acts on, sorted out once for all passes over it."""

from typing import TypeAlias

from guardfix.cpp.text import ALTERNATIVES, OPENERS, Branch, Directive, Include, MacroText, Source

# A directive's kind, itself, the index of the branch around it, and what it opens, defines or includes.
Step: TypeAlias = tuple[str, Directive, int, Branch | MacroText | Include | None]


def steps_of(source: Source) -> list[Step]:
    """For `Source.derived`."""
    steps: list[Step] = []
    branch, later = source.branches[0], iter(source.branches[1:])
    for directive in source.directives:
        kind = directive.kind
        if kind in ("include", "include_next"):
            steps.append((kind, directive, branch.index, source.includes[directive]))
        elif kind in OPENERS or kind in ALTERNATIVES:
            branch = next(later)
            steps.append((kind, directive, branch.parent.index if branch.parent else 0, branch))
        elif kind == "endif":
            branch = branch.parent or branch
        elif kind == "define" and (macro := source.defines.get(directive)):
            steps.append((kind, directive, branch.index, macro))
        elif kind in ("undef", "error") or (kind == "pragma" and "_macro" in directive.rest):
            steps.append((kind, directive, branch.index, None))
    return steps

"""What `patch`, `apply` and `review` say of their work, and of what they leave."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from guardfix.model import Finding, Fix, Plan, Safety
from guardfix.model.wording import counted, first_of, place, printable
from guardfix.report.by_hand import by_hand

MOST_OF_A_KIND = 20
MOST_TAKEN = 5
VERIFY_BUILD = 'guardfix verify --build "COMMAND"'
NOTHING_COMPILED = f"Nothing was compiled: `{VERIFY_BUILD}` with this range tries your own build."


def render(
    plan: Plan, done: Sequence[Fix], left: Mapping[Finding, str], destination: str = "", passed_over: int = 0
) -> str:
    """`done` went to the tree, or else to `destination`. What a user passed over is only counted."""
    errors = {finding.site for finding in left if not finding.note}
    lines = [
        *_by_fallback(done),
        *not_fixed(left),
        *gaps(plan),
        _totals(plan, done, len(errors) + passed_over, destination),
    ]
    if notes := sum(finding.note for finding in left):
        lines.append(f"`guardfix check` shows {counted(notes, 'note')}.")
    return "\n".join(lines)


def gaps(plan: Plan) -> Iterator[str]:
    """What the run says nothing about."""
    for file in plan.skipped:
        yield f"{printable(file.path)}: skipped: {printable(file.reason)}"
    if plan.uncovered_libraries:
        yield f"Not checked, since the catalog does not cover them: {', '.join(plan.uncovered_libraries)}."
    yield from unchecked(plan)
    for what, scripts, paths in plan.taken[:MOST_TAKEN]:
        origins, files = (first_of(list(map(printable, its)), 2) for its in (scripts, paths))
        yield f"Taken from {origins} for {files}: {what}."
    if more := len(plan.taken[MOST_TAKEN:]):
        yield f"Taken from the build files: {more:,} more, which `check --format json` lists."


def unchecked(plan: Plan) -> Iterator[str]:
    for what, paths in plan.unchecked:
        yield f"Not checked: {what}, in {first_of(list(map(printable, paths)), 2)}."


def release_range(plan: Plan) -> str:
    oldest, newest = plan.releases[0], plan.releases[-1]
    return f"CUDA {oldest}" if oldest == newest else f"CUDA {oldest} to {newest}"


def _by_fallback(done: Sequence[Fix]) -> Iterator[str]:
    """The worst first, since a feature that is switched off matters most."""
    groups: dict[tuple[Safety, str, str], list[Finding]] = {}
    for fix in sorted(done, key=lambda fix: -fix.safety):
        verb = "repaired" if fix.repair else _verb([fix])
        groups.setdefault((fix.safety, verb, fix.reason), []).extend(fix.findings)
    for (safety, verb, reason), findings in groups.items():
        names = first_of([*dict.fromkeys(printable(name) for f in findings for name in f.at_fault())], 2)
        uses = len({finding.site for finding in findings})
        times = f", {counted(uses, 'use')}" if uses > 1 else ""
        yield f"{verb} {names}{times} ({safety}): {printable(reason)}"


def _verb(fixes: Sequence[Fix]) -> str:
    if all(fix.prune for fix in fixes):
        return "pruned"
    return "guarded" if all(fix.guarded and not fix.prune for fix in fixes) else "patched"


def not_fixed(left: Mapping[Finding, str]) -> Iterator[str]:
    """Hundreds of one kind, as from generated Makefiles, must not bury the others."""
    errors = sorted((finding for finding in left if not finding.note), key=lambda finding: finding.site)
    kinds = {(place(each), printable(", ".join(each.at_fault())), left[each]): each for each in errors}
    totals, shown = Counter(kind[1:] for kind in kinds), Counter[tuple[str, str]]()
    for where, name, reason in kinds:
        shown[name, reason] += 1
        if (total := totals[name, reason]) <= MOST_OF_A_KIND or shown[name, reason] == 1:
            more = f" (and {total - 1:,} more, which `guardfix check` lists)" * (total > MOST_OF_A_KIND)
            yield f"{where}: not fixed: {name}: {printable(reason)}{more}"
    steps: dict[str, dict[str, None]] = {}
    for (_, name, reason), finding in kinds.items():
        steps.setdefault(by_hand(finding, reason), {})[name] = None
    for step, names in list(steps.items())[:MOST_OF_A_KIND]:
        yield f"By hand, for {first_of(list(names), 2)}: {step}"
    if len(steps) > MOST_OF_A_KIND:
        yield "`guardfix check` says what to write for the others."


def _totals(plan: Plan, done: Sequence[Fix], left: int, destination: str) -> str:
    remains = [f"{counted(left, 'finding')} left"] if left else []
    remains += [f"{counted(len(plan.skipped), 'file')} skipped"] if plan.skipped else []
    if done:
        fixed = counted(len({finding.site for fix in done for finding in fix.findings}), "finding")
        files = counted(len({edit.path for fix in done for edit in fix.edits}), "file")
        work = f"{fixed} {_verb(done)} for {release_range(plan)}, "
        work += f"in a diff of {files} ({printable(destination)})" if destination else f"{files} written"
    elif remains:
        work = f"Nothing changed for {release_range(plan)}"
    else:
        work = f"Found nothing to fix for {release_range(plan)} in {counted(plan.files_scanned, 'file')}"
    return "; ".join([work, *remains]) + "."

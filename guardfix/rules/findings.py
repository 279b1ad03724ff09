"""Puts a use into words."""

from guardfix.catalog import buildsets
from guardfix.cpp.text import Source, readable
from guardfix.facts.use import Use
from guardfix.model import Finding, Release
from guardfix.model.reach import EVERY, Reach, always, both, describe, either, ever, negated
from guardfix.preprocess.program import Program
from guardfix.rules.checks import checks
from guardfix.rules.registry import REMOVED, TOO_NEW
from guardfix.rules.switches import first_inclusion


def finding_of(program: Program, use: Use, built: int = EVERY) -> Finding:
    """`built` leaves out the architectures for which its file is not compiled."""
    use = use._replace(failing=both(use.failing, built))
    line, column, text = use.source.place(use.name.start)
    condition = condition_of(program, use.source, use.failing, built, use.gap & ever(use.reach))
    conditions = "; ".join(filter(None, [condition, use.caveat]))
    message = requirement(use) + _architectures_without(use)
    place, fails_on = (use.source.path, line, column), buildsets.releases_in(ever(use.failing))
    return Finding(*place, use.symbol, use.rule, message, text, fails_on, conditions or None)


def requirement(use: Use) -> str:
    return checks()[use.rule].message(use)


def _architectures_without(use: Use) -> str:
    """Where a failing release has the name for other architectures, the message must not blame it whole."""
    failing = ever(use.failing)
    if use.rule not in (TOO_NEW, REMOVED) or not failing:
        return ""
    last = buildsets.OF_RELEASE[buildsets.releases_in(failing)[-1]]
    working = [arch for arch, mask in buildsets.OF_ARCH.items() if mask & last & ~use.gap]
    hit = [arch for arch, mask in buildsets.OF_ARCH.items() if mask & last & failing]
    if not working or not hit or failing & last & ~buildsets.DEVICE:
        return ""
    return f" for architectures below sm_{working[0] // 10}" if hit[-1] < working[0] else ""


def first_working(use: Use) -> str:
    later = use.next_working
    return (
        f"whose real minimum is CUDA {later}" if later else f"which builds only before CUDA {use.gap_start}"
    )


def condition_of(
    program: Program, source: Source, failing: Reach, built: int = EVERY, gap: int = 0
) -> str | None:
    """What the failure depends on beside the release. None if every build of those releases fails.

    `gap` holds the builds that compile the use and lack its name.
    """
    known = both(program.options_of_database(source.path), first_inclusion(program, source, failing))
    releases, built = buildsets.releases_in(ever(failing)), program.selected & built
    sure = always(either(failing, negated(known)))
    certain = [release for release in releases if _is_total(built, sure & ever(failing), release)]
    if len(certain) == len(releases):
        return None
    rest = both(failing, ~buildsets.of_releases(certain))
    options = describe(rest, known)
    parts = [
        _architectures(built, ever(rest), gap),
        "a combination of build options" if options is None else readable(options),
    ]
    text = (
        " && ".join(f"({part})" if "||" in part and all(parts) else part for part in parts if part)
        or "build options"
    )
    return f"{text} (always on {_span(certain)})" if certain else text


def depends_on_architecture(finding: Finding) -> bool:
    return any(word in (finding.condition or "") for word in ("__CUDA_ARCH__", "the architecture"))


def _is_total(built: int, failing: int, release: Release) -> bool:
    mask = buildsets.OF_RELEASE[release] & built
    return bool(failing & mask & ~buildsets.DEVICE) or not mask & buildsets.DEVICE & ~failing


def _architectures(built: int, failing: int, gap: int) -> str:
    if all(_is_total(built, failing, release) for release in buildsets.releases_in(failing)):
        return ""
    possible = [
        arch for arch, mask in buildsets.OF_ARCH.items() if mask & built & buildsets.whole_releases(failing)
    ]
    hit = [arch for arch in possible if buildsets.OF_ARCH[arch] & failing]
    # Those below fail too if no release has the name for them, though that is no finding.
    working = buildsets.whole_releases(failing) & ~gap
    is_lowest = not any(buildsets.OF_ARCH[arch] & working for arch in possible if arch < hit[0])
    if hit[0] == hit[-1] and not (is_lowest and possible[0] < hit[0] < possible[-1]):
        return f"__CUDA_ARCH__ == {hit[0]}"
    tests = [f"__CUDA_ARCH__ >= {hit[0]}"] * (
        hit[0] > possible[0] and not (is_lowest and hit[-1] < possible[-1])
    )
    tests += [f"__CUDA_ARCH__ < {possible[possible.index(hit[-1]) + 1]}"] if hit[-1] < possible[-1] else []
    return " && ".join(tests) or "the architecture"


def _span(releases: list[Release]) -> str:
    return str(releases[0]) if len(releases) == 1 else f"{releases[0]} to {releases[-1]}"

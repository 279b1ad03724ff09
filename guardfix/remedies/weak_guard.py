"""Raises the number of a guard that lets in releases on which its contents fail."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import unknown
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.nodes import Form
from guardfix.cpp.reader import read_fragment
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Branch, Directive, Source
from guardfix.facts.code import code_after, code_before
from guardfix.facts.expansions import Place
from guardfix.guards.conditions import Guards
from guardfix.guards.ranges import ALL
from guardfix.guards.split import Split
from guardfix.model import Edit, Safety
from guardfix.model.errors import NoFix
from guardfix.model.reach import both, either, ever, without
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy, Silence
from guardfix.remedies.weak_branch import can_skip_branch

_VERSIONS = ("CUDART_VERSION", "CUDA_VERSION")


@remedy(Stage.OWN_PATH)
def take_other_path(context: UseContext) -> Iterator[Remedy]:
    """Where the author has written a path for other releases, it is theirs to take."""
    if _has_other_path(context) and _may_do_without(context):
        yield from raised_guard(context)


@remedy(Stage.RAISED_GUARD)
def skip_branch(context: UseContext) -> Iterator[Remedy]:
    if not _has_other_path(context) and _may_do_without(context):
        yield from raised_guard(context)


def raised_guard(context: UseContext) -> Iterator[Remedy]:
    """The caller knows that the failing releases can do without the use's branch."""
    use, source, guards = context.use, context.source, context.outlook.guards
    branch = source.branch_at(use.name.start)
    opener, silenced = branch.group[0].opener, buildsets.whole_releases(use.gap)
    if context.macro or not opener or not _is_if_else(branch):
        return
    if not _tests_release(context, branch.group[0], opener) or not _fails_whole(context, silenced):
        return
    split = guards.split(silenced, [use])
    edits = _new_number(source, branch, opener, split) or _added_test(guards, source, branch, split)
    if edits:
        reason = "Tightens the guard, so the releases that fail take its other path."
        silence = Silence(source, Span(branch.start, branch.end), silenced)
        yield Remedy((use,), Safety.DEGRADED, reason, edits=edits, silence=silence)


def _has_other_path(context: UseContext) -> bool:
    return len(context.source.branch_at(context.use.name.start).group) > 1


def _may_do_without(context: UseContext) -> bool:
    return not _fails_on_newest(context) and can_skip_branch(context)


def _fails_on_newest(context: UseContext) -> bool:
    """Then the guard was written for older releases, and says nothing of what the failing ones can skip."""
    return bool(ever(context.use.reach) & context.use.gap & buildsets.OF_RELEASE[RELEASES[-1]])


def _is_if_else(branch: Branch) -> bool:
    return [other.opener.kind for other in branch.group if other.opener] in (["if"], ["if", "else"])


def _tests_release(context: UseContext, first: Branch, opener: Directive) -> bool:
    """Whether the guard is about the toolkit's version, and not about an option or an architecture."""
    around = first.parent.index if first.parent else 0
    return "__CUDA_ARCH__" not in opener.rest and any(
        buildsets.releases_in(ever(visit.reaches[first.index]))
        != buildsets.releases_in(ever(visit.reaches[around]))
        for visit in context.program.visits(context.source.path)
    )


def _fails_whole(context: UseContext, silenced: int) -> bool:
    """Whether the branch fails in every build that the guard takes from it, but where nothing is known."""
    use = context.use
    entering = both(use.reach, silenced & context.program.selected)
    return not ever(without(entering, either(use.failing, unknown(use.entry))))


def _new_number(source: Source, branch: Branch, opener: Directive, split: Split) -> tuple[Edit, ...]:
    """Where the guard has one comparison that faces the right way. Comments that repeat it follow."""
    nodes = list(read_fragment(opener.rest).walk())
    orders = (each for each in nodes if each.is_a(Form.BINARY, "<", "<=", ">", ">="))
    tests = [
        each for each in orders if each.children[0].bare.op in _VERSIONS and each.children[1].op.isdigit()
    ]
    is_negated = any(each.op == "!" and not each.children[0].text.startswith("defined") for each in nodes)
    if len(tests) != 1 or len(split.runs) != 2 or is_negated:
        return ()
    (test,), (earlier, later) = tests, split.runs
    holds_later = (earlier.passes == ALL) == (branch is branch.group[0])
    if not later.since or test.op.startswith(">") != holds_later:
        return ()
    sign, number = opener.rest_start + test.at, opener.rest_start + test.children[1].start
    old, gap = source.text[sign : opener.rest_start + test.end], source.text[sign + len(test.op) : number]
    new = f"{'>=' if holds_later else '<'}{gap}{later.since.number}".encode("latin-1")
    echoes = (source.text.find(old, other.end, source.line_end(other.end)) for other in branch.group)
    starts = [sign, *(start for start in echoes if start >= 0)]
    return tuple(Edit(source.path, start, start + len(old), 0, new) for start in starts)


def _added_test(guards: Guards, source: Source, branch: Branch, split: Split) -> tuple[Edit, ...]:
    """Where the version is tested in another way, such as through a macro."""
    if not (opener := branch.opener) or branch is not branch.group[0]:
        return ()
    try:
        condition = guards.condition(Place(source, opener.start), split, for_fallback=False)
    except NoFix:
        return ()
    start, end = code_after(source, opener.rest_start), code_before(source, opener.end)
    both_hold = " && ".join(map(_as_operand, (source.text[start:end], condition.text)))
    return () if condition.include else (Edit(source.path, start, end, 0, both_hold.encode("latin-1")),)


def _as_operand(test: str) -> str:
    return f"({test})" if "||" in test or "?" in test else test

"""What code takes and gives back: locks, memory, handles, counters and the current device."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from guardfix.catalog.names import lookup
from guardfix.cpp.effects import NOT_RUN
from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.facts import conventions
from guardfix.facts.effects import effects_in, effects_with_macros
from guardfix.facts.flow.state import Frame, is_local
from guardfix.facts.memory import Remembering, remembered
from guardfix.facts.symbols import Symbols, call_by
from guardfix.facts.values import is_toolkit_call
from guardfix.facts.waiting import ends_a_wait

_DEEPEST = 3
_CURRENT = {"cudaSetDevice": "the device", "cuCtxSetCurrent": "the context"}
_STACKED = ("cuCtxPushCurrent", "cuCtxPopCurrent")

Things = frozenset[Declarator | str]  # Local variables, and the names of all others.


class Deed(Enum):
    TAKE = auto()
    GIVE = auto()
    SET = auto()  # As `busy = true`, or a call that cannot be seen into. A second one may undo the first.


class Act(NamedTuple):
    deed: Deed
    things: Things
    at: Node

    def concerns(self, other: "Act") -> bool:
        return not self.things.isdisjoint(other.things) or not (self.things or other.things)


Alike = dict[object, list[Act]]  # Acts in order: by each thing, by None if they have none, and by `(text,)`.


class Holding(Remembering):
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._acts, self._lasting = cache(self._acts_in), cache(self._lasting_in)

    def skipped_release(self, function: Node, start: Node, end: int | None = None) -> Node | None:
        """What a `return` in place of a statement would skip, though it undoes something from before that."""
        alike, undoing = self._ledger(function)
        for position in range(bisect_left(undoing, start.start, key=_start), len(undoing)):
            act = undoing[position]
            if _start(act) < (end or function.end) and _may_follow(act.at, start):
                is_skipped = _gives_back if act.deed is Deed.GIVE else _sets_back
                if is_skipped(act, start, alike):
                    return act.at
        return None

    @remembered
    def _ledger(self, function: Node) -> tuple[Alike, list[Act]]:
        """Its acts, and those of them that may undo an earlier one or something from outside."""
        alike: Alike = defaultdict(list)
        undoing = []
        for act in (act for body in function.parts("body") for act in self._acts(body, 0)):
            keys = [(act.at.text,), *(act.things or [None])]
            if act.deed is Deed.GIVE or (act.deed is Deed.SET and any(key in alike for key in keys)):
                undoing.append(act)
            for key in keys:
                alike[key].append(act)
        return alike, undoing

    def undoes(self, statement: Node, earlier: Sequence[Node]) -> bool:
        """Whether a statement gives back, or sets back, what earlier ones took or set."""
        acts = [act for each in earlier for act in self._acts(each, 0)]
        return any(
            _is_taken(act, acts)
            if act.deed is Deed.GIVE
            else any(each.deed is Deed.SET and _may_undo(act, each) for each in acts)
            for act in self._acts(statement, 0)
            if act.deed is not Deed.TAKE
        )

    def releases(self, node: Node) -> bool:
        return any(act.deed is Deed.GIVE for act in self._acts(node, 0))

    def cleans_up(self, check: Node) -> bool:
        """Whether a checking macro does more, when it fails, than report and leave."""
        bodies = self._symbols.macros_at(check)
        acts = (act for body in bodies for act in self._acts(body.root, 1) if act.deed is not Deed.TAKE)
        return any(
            act.deed is Deed.GIVE or not all(local_named(str(it), check, check.start) for it in act.things)
            for act in acts
        )

    def _acts_in(self, code: Node, depth: int) -> list[Act]:
        effects = effects_with_macros(self._symbols, [code])
        return [act for effect in effects for act in self._acts_of(effect, depth)]

    def _acts_of(self, effect: Node, depth: int) -> Iterator[Act]:
        target = effect.children[0] if effect.children else effect
        if depth <= 1 and ends_a_wait(self._symbols, effect):
            yield Act(Deed.GIVE, frozenset({target.text}), effect)
        if effect.form is Form.CALL:
            yield from self._acts_of_call(effect, depth)
        elif effect.form is Form.NAME:
            yield from self._acts_inside(effect, effect.word, depth)
        elif effect.is_a(Form.UNARY, "delete"):
            yield Act(Deed.GIVE, _things(target), effect)
        elif effect.is_a(Form.ASSIGN, "=") and any(effects_in(effect.children[1:])):
            yield Act(Deed.TAKE, _things(target), effect)
        elif target.form is Form.NAME and not local_of(target) and not self._is_parameter(target):
            deed = {"++": Deed.TAKE, "--": Deed.GIVE, "=": Deed.SET}.get(effect.op)
            yield from [Act(deed, _things(target), effect)] if deed else []
        elif effect.op in ("++", "--", "=", "+=", "-=") and target.form is not Form.NAME and not depth:
            path = Frame(effect.source).path(target)
            yield from (
                [Act(Deed.SET, frozenset({target.text}), effect)] if path and not is_local(path) else []
            )

    def _is_parameter(self, name: Node) -> bool:
        macro = (
            name.source.defines.get(directive)
            if (directive := name.source.directive_at(name.start))
            else None
        )
        return macro is not None and name.op in (macro.parameters or ())

    def _acts_of_call(self, call: Node, depth: int) -> Iterator[Act]:
        word = call.callee.word if call.callee else ""
        if word in _CURRENT:
            yield Act(Deed.SET, frozenset({_CURRENT[word]}), call)
        elif word in conventions.RELEASING or (is_toolkit_call(call) and conventions.undoes(word)):
            yield Act(Deed.GIVE, _released(call, word), call)
        elif word in conventions.LOCKING or (is_toolkit_call(call) and conventions.begins(word)):
            yield Act(Deed.TAKE, _concerned(call), call)
        else:
            yield from (
                Act(Deed.TAKE, _things(each), call) for each in call.arguments if each.is_a(Form.UNARY, "&")
            )
            if (
                not lookup(word)
                and call.parent
                and call.parent.form in (Form.EXPRESSION, Form.MACRO, Form.CALL)
            ):
                yield from self._acts_inside(call, word, depth)

    def _acts_inside(self, call: Node, word: str, depth: int) -> Iterator[Act]:
        if depth >= _DEEPEST:
            return
        bodies = [each.root for each in self._symbols.macros_at(call)]
        bodies = bodies or [each.body for each in self._symbols.functions(call) if each.body]
        is_known = conventions.is_output(word) or conventions.is_check(word) or conventions.is_stop(word)
        if not bodies and not is_known and call.parent and call.parent.form is not Form.CALL and not depth:
            yield Act(Deed.SET, _concerned(call), call)
        acts = [act for body in bodies for act in self._lasting(body, depth + 1)]
        things = _concerned(call) if acts else frozenset()
        for act in acts:
            outer = _outer(act)
            is_through_parameter = outer != act.things or act.at.syntax.is_macro
            yield Act(
                act.deed, outer | (_passed(call, act) or things) if is_through_parameter else outer, call
            )

    def _lasting_in(self, body: Node, depth: int) -> list[Act]:
        """What a function or macro takes and gives back by itself does not count."""
        acts = [act for act in self._acts(body, depth) if act.deed is not Deed.SET]
        given = [
            act
            for index, act in enumerate(acts)
            if act.deed is Deed.GIVE
            and not any(isinstance(each, Declarator) and each.declaration.is_statement for each in act.things)
            and not _is_taken(act, acts[:index])
        ]
        released = [act.things for act in acts if act.deed is Deed.GIVE]
        freed, has_unnamed = frozenset().union(*released), not all(released)
        taken = (act for act in acts if act.deed is Deed.TAKE)
        kept = (act for act in taken if (freed.isdisjoint(act.things) if act.things else not has_unnamed))
        # Its callers cannot tell its own variables apart.
        return list(
            {(act.deed, _outer(act), _outer(act) == act.things): act for act in (*given, *kept)}.values()
        )


def _start(act: Act) -> int:
    return act.at.start


def _gives_back(release: Act, start: Node, alike: Alike) -> bool:
    """Something from before the start."""
    if any(isinstance(each, Declarator) and each.start >= start.start for each in release.things):
        return False
    between: dict[int, Act] = {}
    for acts in (alike[key] for key in release.things or [None]):
        later = (acts[at] for at in range(bisect_left(acts, start.start, key=_start), len(acts)))
        between |= {id(each): each for each in takewhile(lambda each: each is not release, later)}
    return not _is_taken(release, [each for each in between.values() if _may_follow(each.at, start)])


def _sets_back(setting: Act, start: Node, alike: Alike) -> bool:
    """What was set before the start. Or else only an earlier way out does it too."""

    def before(key: object) -> Iterator[Act]:
        acts = takewhile(lambda each: _start(each) < start.start, alike[key])
        return (each for each in acts if each.at.end <= start.start)

    settings = (each for each in before(next(iter(setting.things), None)) if each.deed is Deed.SET)
    if any(_may_undo(setting, each) and not _is_on_way_out(each.at, start) for each in settings):
        return True
    text = (setting.at.text,)
    return any(before(text)) and all(_is_on_way_out(each.at, start) for each in before(text))


def _outer(act: Act) -> Things:
    return frozenset(each for each in act.things if isinstance(each, str))


def _concerned(call: Node) -> Things:
    """What a call, or a macro without arguments, may take or give back."""
    if call.form is not Form.CALL:
        return frozenset()
    return frozenset({"the context stack"}) if call.callee and call.callee.word in _STACKED else _things(call)


def _released(call: Node, word: str) -> Things:
    """Its object, or else its first argument that names something. Sizes, indexes and outputs are not."""
    if word in _STACKED:
        return _concerned(call)
    parts = call.arguments if word == "free" or is_toolkit_call(call) else call.children
    subject = next(filter(_things, parts), call)
    indexes = (its for each in subject.walk() if each.form is Form.INDEX for its in each.children[1:])
    return _things(subject).difference(*map(_things, indexes))


def _passed(call: Node, act: Act) -> Things:
    """What a call gives for the parameters that an act in its function concerns."""
    declared = (each.declaration for each in act.things if isinstance(each, Declarator))
    positions = [it.outer.parameters.index(it) for it in declared if it.outer and it in it.outer.parameters]
    return frozenset().union(*(_things(each) for at in positions for each in call.arguments[at : at + 1]))


def _things(node: Node) -> Things:
    """The variables that it names."""
    names = (each for each in node.walk(*NOT_RUN) if each.form is Form.NAME)
    return frozenset(local_of(name) or name.op for name in names if not call_by(name) and not lookup(name.op))


def _is_taken(release: Act, earlier: Sequence[Act]) -> bool:
    """A counter that went up once is only good for going down once."""
    text, related = release.at.text, [each for each in earlier if each.concerns(release)]
    again = (
        it for it in related if it.deed is Deed.GIVE and it.at.text == text and _is_always_before(it, release)
    )
    given = sum(not _is_on_way_out(each.at, release.at) for each in again)
    taken = (each for each in related if each.deed is Deed.TAKE and not _is_on_way_out(each.at, release.at))
    return any(islice(taken, given, None))


def _is_always_before(earlier: Act, later: Act) -> bool:
    statement = earlier.at.statement
    block = statement.parent if statement else None
    return block is not None and block.form is Form.BLOCK and block.holds(later.at)


def _may_undo(later: Act, earlier: Act) -> bool:
    """`leave(x)` may undo `enter(x, y)`, but `set(x, y)` does not undo `set(x, z)`."""
    return later.things <= earlier.things and (bool(later.things) or not earlier.things)


def _is_on_way_out(effect: Node, later: Node) -> bool:
    """Whether it stands in a block that ends in a `return`, before the later node."""
    blocks = (each for each in effect.ancestors() if each.is_a(Form.BLOCK, "{") and not each.holds(later))
    return any(block.children[-1].is_a(Form.JUMP, "return") for block in blocks)


def _may_follow(effect: Node, start: Node) -> bool:
    """Not in another arm of an `if` that holds the start."""
    return (
        start.holds(effect)
        or next(each for each in effect.ancestors() if each.holds(start)).form is not Form.IF
    )

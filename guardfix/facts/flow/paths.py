"""One search: from the start of a function, to the call that fails, and on to the function's exits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from guardfix.cpp.nodes import LOOPS, Declaration, Declarator, Form, Node
from guardfix.cpp.text import Directive
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.answers import no, unknown
from guardfix.facts.flow.aliases import with_aliases
from guardfix.facts.flow.calls import Outcome, Values
from guardfix.facts.flow.constants import constant_at
from guardfix.facts.flow.expressions import Results
from guardfix.facts.flow.state import Exit, Frame, Origin, Path, Refuted, State, Value, is_local
from guardfix.facts.flow.statements import Runner
from guardfix.facts.symbols import Symbols, labels_in
from guardfix.model.reach import Reach, both, without
from guardfix.preprocess.program import Program

_NO_RETURN = frozenset(("noreturn", "_Noreturn", "__noreturn__"))
# For each argument of a call, how it is written: "*" through a pointer, "&" as a reference, or "" not at all.
Outputs = Callable[[Node], Sequence[str]]
DEEPEST_CALLS = 3

_WAITS = "a loop repeats the call, and may wait for it to succeed"


class Summaries:
    """What is known of whole functions. Each answer is for one depth, so none depends on who asked first."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.never_returns, self.outcomes = cache(self._never_returns), cache(self._outcomes)

    def _never_returns(self, function: Declaration, depth: int) -> bool:
        declared = self.symbols.declarations(function.source, function.name)
        if any(map(self._is_marked, (function, *declared))):
            return True
        if (
            not function.body
            or depth > DEEPEST_CALLS
            or any(each.is_a(Form.JUMP, "return") for each in function.body.children)
        ):
            return False
        with suppress(Refuted):
            exits = Body(self, depth + 1).ways_out([function.body], State(has_failed=True, is_noticed=True))
            return bool(exits) and all(each.how in ("throw", "stop") for each in exits or ())
        return False

    def _outcomes(self, function: Declaration, values: Values, depth: int) -> list[Outcome] | None:
        is_variadic = any("..." in each.text for each in function.parameters[-1:])
        if not function.body or depth > DEEPEST_CALLS or is_variadic:
            return None
        given = [
            ((its,), value)
            for each, value in zip(function.parameters, values, strict=False)
            for its in each.declarators
        ]
        start, body = State(True, (*given, (("",), Value(Origin.UNSET)))), Body(self, depth + 1)
        try:
            ends = body.run(function.body, [start], Frame(function.source))
        except Refuted:
            return None
        exits = [*body.exits, *(Exit("return", end, function) for end in ends)]
        return list(
            dict.fromkeys(Outcome(each.how, _with_kept_status(each.state), each.value) for each in exits)
        )

    def _is_marked(self, function: Declaration) -> bool:
        macros = (
            body.macro.body
            for word in function.specifiers
            for body in self.symbols.macros(function.source, word)
        )
        texts = (function.syntax.text(function.head), *macros)
        return any(not _NO_RETURN.isdisjoint(tokens_in(text)) for text in texts)


def _with_kept_status(state: State) -> State:
    """A status that a function stores outside itself has been dealt with."""
    is_kept = any(value.origin is Origin.STATUS and not is_local(path) for path, value in state.variables)
    return state._replace(is_noticed=state.is_noticed or is_kept)


class Body(Runner):
    def __init__(self, summaries: Summaries, depth: int = 0) -> None:
        super().__init__(summaries.symbols)
        self._summaries, self._depth = summaries, depth

    def at_call(self, node: Node, state: State, frame: Frame) -> Results | None:
        return None

    def never_returns(self, function: Declaration) -> bool:
        return self._summaries.never_returns(function, self._depth)

    def outcomes(self, function: Declaration, values: Values) -> list[Outcome] | None:
        return self._summaries.outcomes(function, values, self._depth)

    def ways_out(self, statements: Sequence[Node], start: State) -> list[Exit] | None:
        """None if a path gets past their end."""
        states = [start]
        for statement in statements:
            states = self.run(statement, states, Frame(statement.source))
        return (
            None
            if any(each.has_failed for each in states)
            else [each for each in self.exits if each.state.has_failed]
        )


class Search(Body):
    def __init__(self, summaries: Summaries, program: Program, builds: Reach) -> None:
        """`builds` are those in which the call fails."""
        super().__init__(summaries)
        self._program, self._builds = program, builds

    def aim(self, call: Node, site: Node, start: State, status: Value, outputs: Outputs) -> None:
        """`site` is the call, or the invocation in a function of the macro that holds it."""
        self._failing, self._site, self._start, self._status, self._outputs = (
            call,
            site,
            start,
            status,
            outputs,
        )
        self._name, self._has_run, self._may_settle = "", False, False

    def exits_of(self, call: Node, site: Node, start: State, status: Value, outputs: Outputs) -> list[Exit]:
        self.aim(call, site, start, status, outputs)
        owner = site.around(Form.FUNCTION, Form.LAMBDA)
        body = owner.part("body") if owner else None
        assert owner and body
        self._name = owner.name if isinstance(owner, Declaration) else ""
        labels = labels_in(self.symbols, body)
        follows_label = bool(labels) and labels[0].position < self.begins_at(body, [])
        self._may_settle = not site.around(*LOOPS) and not follows_label
        ends = self.run(body, [State()], Frame(site.source, entered=(body,)))
        exits = [
            each
            for each in (*self.exits, *(Exit("return", end, body) for end in ends))
            if each.state.has_failed
        ]
        if not self._has_run:
            raise Refuted(unknown("no path to the call was found", site))
        if stray := next((each for each in exits if each.how in ("goto", "break", "continue")), None):
            raise Refuted(unknown("a jump after the call could not be followed", stray.at))
        return exits

    def at_call(self, node: Node, state: State, frame: Frame) -> Results | None:
        if (
            node.span != self._failing.span
            or node.source is not self._failing.source
            or node.form is not self._failing.form
        ):
            is_recursion = node.form is Form.CALL and node.children[0].is_a(Form.NAME, self._name)
            if is_recursion and state.is_noticed and not state.is_counted:
                raise Refuted(no(_WAITS, node))
            return None
        if not any(each is self._site for each in _invocations(frame, node)):
            return None
        if state.has_failed and not state.is_counted:
            raise Refuted(no(_WAITS, self._site))
        self._has_run = True
        state = (
            state._replace(is_counted=False) if state.has_failed else self._start._replace(has_failed=True)
        )
        for (output, at), how in zip(frame.arguments_of(node), self._outputs(node), strict=False):
            written = at.pointee(output) if how == "*" else at.path(output) if how else None
            for path in with_aliases(written, Frame(frame.home)) if written else ():
                state = state.assigning(path, self._initial(path))
                state = self._with_marks(state, path, Frame(frame.home))
        return [(state, self._status)]

    def _initial(self, path: Path) -> Value:
        """A variable that starts with a value keeps it, and the code may test for that."""
        given = path[0].value if len(path) == 1 and isinstance(path[0], Declarator) else None
        return (constant_at(self.symbols, given, given.source) if given else Value())._replace(
            origin=Origin.UNSET
        )

    def _with_marks(self, state: State, output: Path, frame: Frame) -> State:
        """The same for what the statement before the call sets."""
        before = self._site.statement.previous if self._site.statement else None
        mark = before.children[0] if before and before.form is Form.EXPRESSION else None
        if mark and mark.callee and mark.callee.word == "memset" and len(mark.arguments) == 3:
            is_cleared = frame.pointee(mark.arguments[0]) == output and mark.arguments[1].text == "0"
            return state.assigning(output, Value(Origin.UNSET, "0", False)) if is_cleared else state
        if mark and mark.is_a(Form.ASSIGN, "="):
            path = frame.path(mark.children[0])
            if path and path[: len(output)] == output:
                return state.assigning(
                    path,
                    constant_at(self.symbols, mark.children[1], frame.home)._replace(origin=Origin.UNSET),
                )
        return state

    def begins_at(self, block: Node, states: list[State]) -> int:
        if any(state.has_failed for state in states) or not block.holds(self._site):
            return 0
        child = block.child_at(self._site.start)
        return child.position if child else 0

    def run(self, statement: Node, states: list[State], frame: Frame) -> list[State]:
        """Before the call, only the way to it matters."""
        if (
            frame.invocation
            or statement.holds(self._site)
            or self._site.holds(statement)
            or not statement.is_statement
        ):
            return super().run(statement, states, frame)
        before = (
            [state for state in states if not state.has_failed] if statement.end <= self._site.start else []
        )
        return [*before, *super().run(statement, [state for state in states if state.has_failed], frame)]

    def unsettled(self, statement: Node, states: list[State]) -> list[State]:
        """Once a failure has been reported and the code goes on, only an unset output can do harm."""
        if not self._may_settle or not (statement.parent and statement.parent.holds(self._site)):
            return states
        return [
            state
            for state in states
            if not state.is_told or state.has(Origin.UNSET) or self._is_returned(statement)
        ]

    def _is_returned(self, statement: Node) -> bool:
        return (after := statement.next) is not None and after.is_a(Form.JUMP, "return")

    def may_take(self, directive: Directive, block: Node) -> tuple[bool, bool]:
        if block.source is not self._site.source:
            return super().may_take(directive, block)
        around, inside = (self._program.reach_at(block.source, at) for at in (directive.start, directive.end))
        failing = both(self._builds, both(around, self._program.reach_at(block.source, self._site.start)))
        return bool(both(failing, inside)) or not failing, directive.kind == "else" or not without(
            failing, inside
        )


def _invocations(frame: Frame, node: Node) -> list[Node]:
    """The node, and the invocations that it is expanded by."""
    found = [node]
    while frame.invocation and frame.caller:
        found.append(frame.invocation)
        frame = frame.caller
    return found

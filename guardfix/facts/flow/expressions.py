"""Evaluates expressions with what is known of the failure. Each gives every state that it can end in."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from guardfix.cpp.effects import NOT_RUN
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.facts.answers import no, unknown
from guardfix.facts.flow.constants import combined, constant_at
from guardfix.facts.flow.parts import bundled, member_of, part_at
from guardfix.facts.flow.state import (
    READS_UNSET,
    UNREAD,
    UNRELATED,
    Exit,
    Frame,
    Origin,
    Path,
    Refuted,
    State,
    Value,
    highest,
    is_local,
)
from guardfix.facts.symbols import MacroBody, Symbols

MOST_STEPS = 30_000
Results: TypeAlias = list[tuple[State, Value]]

_BOUNDS = ("<", "<=", ">", ">=", "!=")


class Evaluator:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.exits, self._steps = symbols, list[Exit](), 0

    def at_call(self, node: Node, state: State, frame: Frame) -> Results | None:
        """The outcome, if this is the call that fails."""
        raise NotImplementedError

    def run(self, statement: Node, states: list[State], frame: Frame) -> list[State]:
        raise NotImplementedError

    def call(self, node: Node, state: State, frame: Frame) -> Results:
        raise NotImplementedError

    def step(self, node: Node) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise Refuted(unknown("the paths after the call are too many to follow", node))

    def evaluate(self, node: Node, state: State, frame: Frame) -> Results:
        self.step(node)
        if (failed := self.at_call(node, state, frame)) is not None:
            return failed
        return list(dict.fromkeys(self._evaluate(node, state, frame)))

    def in_all(self, node: Node, states: Iterable[State], frame: Frame) -> Results:
        return [result for state in states for result in self.evaluate(node, state, frame)]

    def each(
        self, nodes: Sequence[Node], state: State, frame: Frame
    ) -> list[tuple[State, tuple[Value, ...]]]:
        results: list[tuple[State, tuple[Value, ...]]] = [(state, ())]
        for node in nodes:
            pairs = (
                (after, (*values, value))
                for at, values in results
                for after, value in self.evaluate(node, at, frame)
            )
            results = list(dict.fromkeys(pairs))
        return results

    def branches(self, test: Node, states: Iterable[State], frame: Frame) -> tuple[list[State], list[State]]:
        """The states in which a test holds, and those in which it does not."""
        holding, failing = dict[State, None](), dict[State, None]()
        for state, value in self.in_all(test, states, frame):
            state = self.tested(test, state, value)
            holding.update({state: None} if value.truth is not False else {})
            failing.update({state: None} if value.truth is not True else {})
        return list(holding), list(failing)

    def tested(self, test: Node, state: State, value: Value) -> State:
        if value.origin is Origin.STATUS:
            # Where the outcome is not known, one side is the path of success, which may read what it likes.
            return (state.without(Origin.UNSET) if value.truth is None else state)._replace(is_noticed=True)
        return self.read(test, state, value) if value.truth is None else state

    def read(self, node: Node, state: State, value: Value) -> State:
        if value.origin is Origin.UNSET:
            self.read_unset(node, state)
        return state

    def read_unset(self, node: Node, state: State) -> None:
        raise Refuted(no(READS_UNSET if state.is_noticed else UNREAD, node))

    def _evaluate(self, node: Node, state: State, frame: Frame) -> Results:
        form, children = node.form, node.children
        if given := frame.argument(node):
            return [
                (after, values[-1] if values else UNRELATED)
                for after, values in self.each(given[0], state, given[1])
            ]
        if form in NOT_RUN or node.is_a(Form.UNARY, "#"):
            return [(state, UNRELATED)]
        if form in (Form.NAME, Form.LITERAL):
            return self._leaf(node, state, frame)
        if form is Form.BLOCK:
            return [(after, UNRELATED) for after in self.run(node, [state], frame)]
        if isinstance(node, Declaration):
            return [
                (after, after.value_of(tuple(node.declarators[:1])))
                for after in self.run(node, [state], frame)
            ]
        if form is Form.CALL:
            return self.call(node, state, frame)
        if form is Form.ASSIGN:
            return self._assignment(node, state, frame)
        if form is Form.CHOICE:
            sides = zip(self.branches(children[0], [state], frame), children[1:], strict=True)
            return [
                self._chosen(state, *result)
                for states, arm in sides
                for at in states
                for result in self.evaluate(arm, at, frame)
            ]
        if node.is_a(Form.BINARY, "&&", "||"):
            return self._logic(node, state, frame)
        if form is Form.CAST and children[0].op == "void" and frame.path(children[1]):
            return [(state, UNRELATED)]
        if node.is_a(Form.UNARY, "&") and frame.path(children[0]):
            return [(state, UNRELATED)]
        if (path := frame.path(node)) and (value := state.value_of(path)).origin:
            return [(state, value)]
        return [
            result
            for after, values in self.each(children, state, frame)
            for result in self._operated(node, after, values)
        ]

    def _chosen(self, before: State, state: State, value: Value) -> tuple[State, Value]:
        """In `status ? -1 : 0` the number carries the failure on."""
        return state, value._replace(origin=Origin.STATUS) if state.is_noticed > before.is_noticed else value

    def _leaf(self, node: Node, state: State, frame: Frame) -> Results:
        if (path := frame.path(node)) and (value := state.value_of(path)).origin:
            return [(state, value)]
        if node.op == '"':
            return [(state, Value(truth=True))]
        value = constant_at(self.symbols, node, frame.home)
        bodies = (
            self.symbols.macros_at(node, frame.home) if not value.constant and node.form is Form.NAME else []
        )
        return self.expanded(node, bodies, state, frame) if bodies else [(state, value)]

    def _operated(self, node: Node, state: State, values: tuple[Value, ...]) -> Results:
        origin = highest(values).origin
        if node.is_a(Form.UNARY, "throw"):
            self.exits.append(Exit("throw", state, node))
            return []
        if node.is_a(Form.UNARY, "!"):
            return [(state, combined("==", values[0], Value(Origin.OTHER, "0", False)))]
        if node.form is Form.CAST:
            return [(state, UNRELATED if node.children[0].op == "void" else values[-1])]
        if values and (
            node.form is Form.GROUP
            or node.is_a(Form.BINARY, ",")
            or (node.form is Form.LIST and len(values) == 1)
        ):
            return [(state, values[-1])]
        if node.form is Form.LIST:
            return [(state, bundled(values))]
        if node.form is Form.MEMBER and values[0].parts:
            return [(state, member_of(self.symbols, values[0], node.children[-1]))]
        if node.is_a(Form.BINARY, "<<") and not values[0].origin and not values[0].constant:
            return [(self.shown(node, state, values), UNRELATED)]
        if node.op in ("++", "--") or (node.op in _BOUNDS and not origin):
            state = state._replace(is_counted=state.has_failed)
        if node.is_a(Form.UNARY, "-") and values[0].constant:
            return [(state, values[0]._replace(constant=f"-{values[0].constant}"))]
        return [(state, combined(node.op, *values) if node.form is Form.BINARY else Value(origin))]

    def _logic(self, node: Node, state: State, frame: Frame) -> Results:
        deciding, results = node.op == "||", list[tuple[State, Value]]()
        for after, left in self.evaluate(node.children[0], state, frame):
            if left.truth is None:
                after = self.tested(node, after, left)
            if left.truth is not (not deciding):
                results.append((after, Value(left.origin, str(int(deciding)), deciding)))
            for last, right in (
                self.evaluate(node.children[1], after, frame) if left.truth is not deciding else ()
            ):
                # In `status && verbose` either outcome is open, and neither is that of success.
                is_open = left.origin is Origin.STATUS and left.truth is not None and not right.origin
                for truth in (True, False) if is_open and right.truth is None else (right.truth,):
                    results.append((last, Value(max(left.origin, right.origin), None, truth)))
        return results

    def _assignment(self, node: Node, state: State, frame: Frame) -> Results:
        target, results = node.children[0], list[tuple[State, Value]]()
        path = frame.path(target)
        for after, value in self.evaluate(node.children[1], state, frame):
            if path and node.op != "=":
                value = combined(node.op[:-1], after.value_of(path), value)
            if value.parts and target.callee and target.callee.word == "tie":
                for position, each in enumerate(target.arguments):
                    after = self.stored(node, after, frame.path(each), part_at(value, position))
            results.append((self.stored(node, after, path, value), value))
        return results

    def stored(self, node: Node, state: State, path: Path | None, value: Value) -> State:
        if not path or path == ("std::ignore",):
            return state
        if value.origin is Origin.UNSET and state.is_noticed and not is_local(path):
            self.read_unset(node, state)
        if not value.origin and value.constant and state.is_noticed:
            value = value._replace(origin=Origin.STATUS)  # As `failed = true` is.
        return state.assigning(path, value)

    def expanded(self, node: Node, bodies: list[MacroBody], state: State, frame: Frame) -> Results:
        results: Results = []
        for body in bodies:
            if body.root in frame.entered:
                return [(state, UNRELATED)]
            inner = Frame(frame.home, body.bound(node), node, frame, (*frame.entered, body.root))
            statements = body.root.children
            if len(statements) == 1 and statements[0].is_a(Form.EXPRESSION, ""):
                results += self.evaluate(statements[0].children[0], state, inner)
            else:
                results += ((after, UNRELATED) for after in self.run(body.root, [state], inner))
        return results

    def shown(self, node: Node, state: State, values: tuple[Value, ...]) -> State:
        """The values leave the tree."""
        origins = {value.origin for value in values}
        self.read(node, state, highest(values))
        is_noticed = state.is_noticed or Origin.STATUS in origins
        has_text = any(child.is_a(Form.LITERAL, '"') for child in node.children)
        return state._replace(
            is_noticed=is_noticed,
            is_told=state.is_told or (is_noticed and (has_text or Origin.STATUS in origins)),
        )

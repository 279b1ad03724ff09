"""Follows a failure into the project's macros and functions, and judges the calls that leave the tree."""

from typing import NamedTuple

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.facts import conventions
from guardfix.facts.flow.constants import number_of
from guardfix.facts.flow.expressions import Evaluator, Results
from guardfix.facts.flow.parts import bundled, part_at
from guardfix.facts.flow.state import UNRELATED, Exit, Frame, Origin, State, Value, highest

Values = tuple[Value, ...]


class Outcome(NamedTuple):
    """One way in which a function ends."""

    how: str
    state: State  # Only its flags count.
    value: Value


class Caller(Evaluator):
    def never_returns(self, function: Declaration) -> bool:
        raise NotImplementedError

    def outcomes(self, function: Declaration, values: Values) -> list[Outcome] | None:
        """With these arguments. None if it cannot be followed."""
        raise NotImplementedError

    def call(self, node: Node, state: State, frame: Frame) -> Results:
        if state.has_failed and node.text.startswith(conventions.FATAL_LOG):
            return self._leave("throw", node, state._replace(is_told=state.is_noticed))
        if bodies := [
            each for each in self.symbols.macros_at(node, frame.home) if each.root not in frame.entered
        ]:
            return self.expanded(node, bodies, state, frame)
        called, at = frame.resolved(node.children[0])
        objects = (
            []
            if called.form is Form.NAME
            else called.children[:1]
            if called.form is Form.MEMBER
            else [called]
        )
        word = called.word if called.form is Form.NAME else node.callee.word if node.callee else ""
        return [
            result
            for before, its in self.each(objects, state, at)
            for after, values in self.each(node.arguments, before, frame)
            for result in self._called(
                node, word, self._passed(node, word, after, frame), (*values, *its), frame
            )
        ]

    def _passed(self, call: Node, word: str, state: State, frame: Frame) -> State:
        """A call that gets the address of an output is taken to write it, unless it only shows things."""
        for argument, at in frame.arguments_of(call) if state.has(Origin.UNSET) else ():
            if path := at.pointee(argument):
                if conventions.is_output(word) and state.value_of(path).origin is Origin.UNSET:
                    self.read_unset(call, state)
                state = state.assigning(path, UNRELATED)
        return state

    def _called(self, call: Node, word: str, state: State, values: Values, frame: Frame) -> Results:
        first, entry = highest(values), lookup(word)
        if not state.has_failed:
            return [(state, UNRELATED)]
        functions = (
            self.symbols.functions(call, frame.home)
            if not entry and (first.origin or state.is_noticed)
            else []
        )
        if word in conventions.BUNDLING or (call.op == "{" and len(values) > 1):
            return [(state, bundled(values))]
        if word == "get" and first.parts:
            index = call.children[0].children[:1]
            return [(state, part_at(first, number_of(index[0].text if index else None)))]
        is_converted = (entry and entry.kind is Kind.TYPE) or word in conventions.CONVERTING or call.op == "{"
        if is_converted or not word or any(each.is_structor for each in functions):
            return [(state, first if len(values) == 1 or word == "__builtin_expect" else Value(first.origin))]
        if entry:
            return [(self.read(call, state, first), Value(first.origin))]
        # A variable only keeps a value that has to do with the failure, so calls differ in no others.
        given = tuple(each if each.origin else UNRELATED for each in values)
        followed = [self.outcomes(each, given) for each in functions if first.origin is Origin.STATUS]
        if followed and None not in followed:
            return [
                result for its in followed for each in its or () for result in self._ended(call, state, each)
            ]
        if functions and all(map(self.never_returns, functions)):
            return self._leave(
                "throw", call, state._replace(is_noticed=state.is_noticed or bool(first.origin))
            )
        # Nothing shows that the status in a pair is what gets read.
        values = tuple(part_at(each, None) if each.parts else each for each in values)
        return self._outside(call, "" if any(each.body for each in functions) else word, state, values)

    def _ended(self, call: Node, state: State, outcome: Outcome) -> Results:
        after = state._replace(
            is_noticed=state.is_noticed or outcome.state.is_noticed,
            is_told=state.is_told or outcome.state.is_told,
        )
        if outcome.how != "return":
            return self._leave(outcome.how, call, after)
        # With its marker gone, the function could not tell this path from that of success.
        after = after if outcome.state.has(Origin.UNSET) else after.without(Origin.UNSET)
        return [
            (
                after,
                outcome.value._replace(origin=Origin.STATUS) if outcome.state.is_noticed else outcome.value,
            )
        ]

    def _outside(self, call: Node, word: str, state: State, values: Values) -> Results:
        """A call that cannot be followed. Only the table of conventions says what it does."""
        first = highest(values)
        if word == "assert":  # A release build leaves it out.
            return [(state, UNRELATED)]
        fails = first.truth is False or (first.origin is Origin.STATUS and first.constant != "1")
        if conventions.is_stop(word) or (fails and conventions.is_check(word)):
            how = "stop" if word in conventions.STOPPING else "throw"
            return self._leave(
                how,
                call,
                self.shown(call, state, tuple(each for each in values if each.origin is not Origin.UNSET)),
            )
        return [(self.shown(call, state, values), Value(first.origin))]

    def _leave(self, how: str, call: Node, state: State) -> Results:
        self.exits.append(Exit(how, state, call))
        return []

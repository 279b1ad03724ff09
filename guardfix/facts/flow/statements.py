"""Runs statements on sets of states. Loops and jumps repeat until no new state comes of them."""

from collections.abc import Iterable

from guardfix.cpp.nodes import LOOPS, Declaration, Form, Node
from guardfix.cpp.text import ALTERNATIVES, OPENERS, Directive
from guardfix.facts.answers import unknown
from guardfix.facts.exceptions import swallows
from guardfix.facts.flow.calls import Caller
from guardfix.facts.flow.constants import combined, constant_at
from guardfix.facts.flow.state import UNRELATED, Exit, Frame, Refuted, State, Value, highest


class Runner(Caller):
    def begins_at(self, block: Node, states: list[State]) -> int:
        """The first statement of a block that matters to these states."""
        return 0

    def unsettled(self, statement: Node, states: list[State]) -> list[State]:
        """Those of the states after a statement that have to be followed further."""
        return states

    def may_take(self, directive: Directive, block: Node) -> tuple[bool, bool]:
        """Whether a build that fails can take the branch which a directive opens, and whether it must."""
        return True, directive.kind == "else"

    def run(self, statement: Node, states: list[State], frame: Frame) -> list[State]:
        """The states that go on to the next statement. The others are added to `exits`."""
        self.step(statement)
        return list(dict.fromkeys(self._run(statement, states, frame))) if states else []

    def _run(self, node: Node, states: list[State], frame: Frame) -> Iterable[State]:
        form = node.form
        if form is Form.BLOCK:
            return self._block(node, states, frame, self.begins_at(node, states))
        if form is Form.IF:
            return self._if(node, states, frame)
        if form in LOOPS:
            return self._loop(node, states, frame)
        if form is Form.SWITCH:
            return self._switch(node, states, frame)
        if form is Form.TRY:
            return self._try(node, states, frame)
        if node.is_a(Form.JUMP, "goto") and node.children:
            label = Value(constant=frame.resolved(node.children[0])[0].op)
            self.exits += (Exit("goto", state, node, label) for state in states)
            return []
        if form is Form.JUMP:
            for state, values in (each for at in states for each in self.each(node.children, at, frame)):
                self.exits.append(Exit(node.op, state, node, values[0] if values else UNRELATED))
            return []
        if form is Form.DECLARATION and isinstance(node, Declaration):
            return self._declaration(node, states, frame)
        if form is Form.HEADED:  # The macro may run its block, or not.
            return [*states, *self._catching(("break", "continue"), node.children[1], states, frame)]
        if form is Form.UNKNOWN and any(state.has_failed for state in states):
            raise Refuted(unknown("the code after the call could not be read", node))
        parts = (
            node.children if form in (Form.EXPRESSION, Form.MACRO) else [] if node.is_statement else [node]
        )
        return [after for state in states for after, _ in self.each(parts, state, frame)]

    def _declaration(self, node: Declaration, states: list[State], frame: Frame) -> list[State]:
        for declarator in node.declarators:
            given = declarator.parts("value") or declarator.parts("argument")
            states = [
                self.stored(
                    node,
                    after,
                    (declarator,),
                    values[0] if len(values) == 1 else Value(highest(values).origin),
                )
                for state in states
                for after, values in self.each(given, state, frame)
            ]
        return states

    def _block(self, block: Node, states: list[State], frame: Frame, first: int) -> list[State]:
        ends: list[State] = []
        seen, pending = set[tuple[int, State]](), [(first, states)]
        while pending:
            first, states = pending.pop()
            mark = len(self.exits)
            ends += self._sequence(block, first, states, frame)
            for jump in self._taken(mark, ("goto",)):
                labels = (each for each in block.children if each.is_a(Form.LABEL, jump.value.constant or ""))
                if (position := next((label.position for label in labels), None)) is None:
                    self.exits.append(jump)
                elif (position, jump.state) not in seen:
                    seen.add((position, jump.state))
                    pending.append((position, [jump.state]))
        return ends

    def _sequence(self, block: Node, first: int, states: list[State], frame: Frame) -> list[State]:
        """The branches of an #if are paths side by side, though their statements stand in a row."""
        children = block.children
        groups: list[
            tuple[list[State], list[State]]
        ] = []  # What has taken no branch yet, and what has left one.
        offset = children[first].start if first < len(children) else block.end
        for position in range(first, len(children) + 1):
            statement = children[position] if position < len(children) else None
            start = statement.start if statement else block.end
            for directive in () if block.syntax.is_macro else block.source.directives_in(offset, start):
                states = self._past(directive, block, states, groups)
            if statement:
                states, offset = self.unsettled(statement, self.run(statement, states, frame)), statement.end
            if not states and not groups:
                break
        return states

    def _past(
        self,
        directive: Directive,
        block: Node,
        states: list[State],
        groups: list[tuple[list[State], list[State]]],
    ) -> list[State]:
        if directive.kind == "endif":
            waiting, left = groups.pop() if groups else ([], [])
            return [*left, *states, *waiting]
        if directive.kind in OPENERS:
            waiting, left = states, []
        elif directive.kind in ALTERNATIVES:
            waiting, left = groups.pop() if groups else ([], [])
            left = [*left, *states]
        else:
            return states
        may, must = self.may_take(directive, block) if waiting else (False, False)
        groups.append(([] if must else waiting, left))
        return waiting if may else []

    def _if(self, node: Node, states: list[State], frame: Frame) -> list[State]:
        ends: list[State] = []
        taking = None
        for child in node.children:
            if child.role == "init":
                states = self.run(child, states, frame)
            elif child.role == "test":
                taking, states = self.branches(child, states, frame)
            else:
                ends += self.run(child, states if taking is None else taking, frame)
                states, taking = [] if taking is None else states, None
        return [*ends, *states]

    def _loop(self, node: Node, states: list[State], frame: Frame) -> list[State]:
        test, step, body, walked = map(node.part, ("test", "step", "body", "range"))
        for part in filter(None, (node.part("init"), walked)):
            states = self.run(part, states, frame)
        ends: list[State] = []
        seen, is_first = set[State](), node.form is Form.DO
        while body and (states := [state for state in states if state not in seen]):
            seen.update(() if is_first else states)
            if walked:
                ends += states
                states = [state._replace(is_counted=state.has_failed) for state in states]
            elif test and not is_first:
                states, leaving = self.branches(test, states, frame)
                ends += leaving
            mark, is_first = len(self.exits), False
            states = self._catching(("continue",), body, states, frame)
            ends += (jump.state for jump in self._taken(mark, ("break",)))
            states = self.run(step, states, frame) if step else states
        return ends

    def _switch(self, node: Node, states: list[State], frame: Frame) -> list[State]:
        init, test, body = map(node.part, ("init", "test", "body"))
        if not test or not body or body.form is not Form.BLOCK:
            raise Refuted(unknown("the switch could not be read", node))
        states, ends, mark = self.run(init, states, frame) if init else states, list[State](), len(self.exits)
        labels = [child for child in body.children if child.form is Form.CASE]
        for state, value in self.in_all(test, states, frame):
            if first := self.begins_at(body, [state]):
                state = self.tested(test, state, value)
                ends += self._block(body, [state], frame, first)
                continue
            keys = {it: constant_at(self.symbols, it.children[0], frame.home) for it in labels if it.children}
            matches = {label: combined("==", value, key).truth for label, key in keys.items()}
            # Past labels for other errors alone, the failure goes the way of success.
            if not value.truth or any(matches[it] or not key.truth for it, key in keys.items()):
                state = self.tested(test, state, value)
            taken = [label for label, truth in matches.items() if truth]
            if not taken:
                taken = [label for label in labels if matches.get(label) is None]
                ends += [] if any(label.op == "default" for label in labels) else [state]
            for position in [label.position for label in taken] if labels else [0]:
                ends += self._block(body, [state], frame, position)
        return [*ends, *(jump.state for jump in self._taken(mark, ("break",)))]

    def _try(self, node: Node, states: list[State], frame: Frame) -> list[State]:
        mark = len(self.exits)
        ends = self.run(node.children[0], states, frame)
        thrown = [jump.state for jump in self._taken(mark, ("throw",))]
        thrown += (state for state in states if not state.has_failed)  # The call may stand in a handler.
        unnoticed = [state._replace(is_noticed=False, is_told=False) for state in thrown]
        for handler in node.parts("handler"):
            ends += self.run(handler, unnoticed if swallows(self.symbols, handler) else thrown, frame)
        return ends

    def _catching(self, ways: tuple[str, ...], body: Node, states: list[State], frame: Frame) -> list[State]:
        mark = len(self.exits)
        return [*self.run(body, states, frame), *(jump.state for jump in self._taken(mark, ways))]

    def _taken(self, mark: int, ways: tuple[str, ...]) -> list[Exit]:
        """Takes these exits out of those that came since a mark."""
        recent, self.exits[mark:] = (
            self.exits[mark:],
            [each for each in self.exits[mark:] if each.how not in ways],
        )
        return [each for each in recent if each.how in ways]

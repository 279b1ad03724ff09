"""Follows a shell script for a release and all that it treats alike, and notes the flags that it hands on.

Nothing of the script is run. Where a test cannot be decided both branches are followed.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from math import prod
from typing import NamedTuple, TypeVar

from tree_sitter import Node

from guardfix.builds.scripts.calls import (
    MOST_STEPS,
    Call,
    calls_in,
    calls_with_variable,
    refusal,
    without_launcher,
)
from guardfix.builds.scripts.toolkit import AskedToolkit, is_trial
from guardfix.builds.scripts.values import (
    TooLong,
    changed_names,
    fields,
    is_nvcc,
    is_unknown,
    joined,
    label_of,
    unknown,
)
from guardfix.builds.shell.filters import filtered, holds
from guardfix.builds.shell.source import ShellScript
from guardfix.builds.shell.words import BETWEEN_ITEMS, MOST_CHOICES, UNKNOWN, Expander, concatenated, merged
from guardfix.model import Release

T = TypeVar("T")
_ASSIGNS = re.compile(r"\$\{\w+:?=")
_OPERATORS = frozenset(("binary_expression", "unary_expression", "parenthesized_expression"))
_NOT_STATEMENTS = frozenset(("comment", "file_redirect", "heredoc_redirect", "herestring_redirect"))


class Outcome(NamedTuple):
    succeeds: bool | None = True  # None if only a run could tell.
    output: Sequence[str] = ("",)


class Ends(Exception):
    """An exit, return, break or continue."""

    def __init__(self, word: str) -> None:
        self.word = word


_OPEN = Outcome(None, UNKNOWN)


class ShellRun:
    def __init__(self, script: ShellScript, toolkit: AskedToolkit, only_tries: bool = False) -> None:
        """`only_tries` is for a configure script, which runs nvcc to test it and builds nothing."""
        self._script, self._toolkit, self._only_tries = script, toolkit, only_tries
        self.words = Expander(script, toolkit, self._output_of)
        self._calls: list[Call] = []
        self._functions: dict[str, Node] = {}
        self._running: list[str] = []
        self._exported: dict[str, None] = {}
        self._steps = 0
        self._is_muted = self._is_captured = False
        self._is_decided = False  # Whether the innermost test around the statement is.

    def calls(self) -> list[Call]:
        for statement in self._script.root.named_children:
            with suppress(Ends):
                self._sequence([statement])
        return self._calls + self._toolkit.decide(lambda: list(self._left_in_variables()))

    def _left_in_variables(self) -> Iterator[Call]:
        for name in self._exported:
            for value in self.words.variable(name):
                yield from calls_with_variable(name, value)
        for name in self.words.variables:  # One that is never read is for a script that sources this one.
            if name.isidentifier() and name not in self._exported and name not in self._script.names_read:
                yield from (
                    it for value in self.words.variable(name) for it in calls_in(["", *fields(value)])
                )

    def _on_each_release(self, node: Node, expand: Callable[[], T]) -> dict[Release, T]:
        """A version sets no release apart until a test or a tool's flags differ."""
        if _ASSIGNS.search(self._script.text, node.start_byte, node.end_byte):
            value = expand()
            return self._toolkit.answers(lambda: value)

        def attempt(steps: int = self._steps) -> tuple[T, list[Call]]:
            before, self._calls, self._steps = self._calls, [], steps
            try:
                return expand(), self._calls
            finally:
                self._calls = before

        found = self._toolkit.answers(attempt)
        self._calls += self._toolkit.pick({release: it[1] for release, it in found.items()})
        return {release: it[0] for release, it in found.items()}

    def _output_of(self, node: Node) -> list[str]:
        return list(self._captured(partial(self._in_subshell, self._sequence, node.named_children)).output)

    def _in_subshell(self, run: Callable[..., Outcome], *given: object) -> Outcome:
        before = self.words.variables
        self.words.variables = dict(before)
        try:
            return run(*given)
        except Ends:
            return _OPEN
        finally:
            self.words.variables = before

    def _status(self, node: Node, run: Callable[[], Outcome]) -> Outcome:
        """For a statement that sets no variable. Output that nothing reads may differ between releases."""
        if self._is_captured:
            return run()
        return Outcome(self._toolkit.pick(self._on_each_release(node, lambda: run().succeeds)))

    def _runs_a_program(self, node: Node) -> bool:
        return node.type == "command" and self._functions.keys().isdisjoint(
            map(self._script.plain, node.children)
        )

    def _pipeline(self, parts: Sequence[Node], piped: Sequence[str]) -> Outcome:
        outcome = Outcome(True, piped)
        for each in parts:
            outcome = self._captured(partial(self._run, each, outcome.output))
        return outcome

    def _captured(self, action: Callable[[], Outcome]) -> Outcome:
        was_captured, self._is_captured = self._is_captured, True
        try:
            return action()
        finally:
            self._is_captured = was_captured

    def _sequence(self, nodes: Sequence[Node]) -> Outcome:
        outcomes = [Outcome()]
        for node in (each for each in nodes if each.type not in _NOT_STATEMENTS):
            outcomes.append(outcome := self._run(node))
            self.words.variables["?"] = (
                UNKNOWN if outcome.succeeds is None else [str(int(not outcome.succeeds))]
            )
        printed = [list(each.output) for each in outcomes if any(each.output)] if self._is_captured else []
        return Outcome(outcomes[-1].succeeds, concatenated(printed[-4:]))

    def _run(self, node: Node, piped: Sequence[str] = UNKNOWN) -> Outcome:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise TooLong
        inner = node.named_children
        match node.type:
            case "variable_assignment":
                self._assign(node)
                return Outcome(None if "`" in (text := self._script.plain(node)) or "$(" in text else True)
            case "declaration_command" | "variable_assignments":
                self._sequence([each for each in inner if each.type == "variable_assignment"])
                if node.children[0].type == "export":
                    self._exported |= dict.fromkeys(self._script.plain(it).partition("=")[0] for it in inner)
            case "unset_command":
                self.words.variables |= {self._script.plain(each): [""] for each in inner}
            case "command" if self._script.plain(inner[0]) in ("test", "echo", "printf"):
                return self._status(node, partial(self._command, node, piped))
            case "command":
                return self._command(node, piped)
            case "redirected_statement":
                return self._redirected(node, piped)
            case "pipeline" if all(map(self._runs_a_program, inner)):
                return self._status(node, partial(self._in_subshell, self._pipeline, inner, piped))
            case "pipeline":
                return self._pipeline(inner, piped)
            case "negated_command":
                succeeds = self._run(inner[0]).succeeds
                return Outcome(None if succeeds is None else not succeeds)
            case "list":
                return self._list(node)
            case "test_command" | "compound_statement" if node.children[0].type != "{":
                return self._status(node, lambda: Outcome(self._test(node)))
            case "if_statement" | "elif_clause":
                return self._if(node.children)
            case "case_statement":
                return self._case(node)
            case "for_statement":
                lines = self.words.lines(node.children_by_field_name("value"))
                return self._any_of(*(partial(self._loop, inner[0], line, inner[-1]) for line in lines))
            case "while_statement" | "c_style_for_statement":
                return self._any_of(partial(self._loop, None, UNKNOWN, inner[-1]), Outcome)
            case "function_definition":
                self._functions[self._script.plain(inner[0])] = node.child_by_field_name("body") or inner[-1]
            case "compound_statement" | "subshell" | "do_group" | "else_clause" | "ERROR":
                return self._sequence(inner)
        return Outcome()

    def _assign(self, node: Node) -> None:
        name = self._script.plain(node.children[0])
        self.words.store(name, self._on_each_release(node, partial(self._assigned, name, node)))

    def _assigned(self, name: str, node: Node) -> list[str]:
        source = node.child_by_field_name("value")
        value = self.words.value(source)
        if node.children[1].type == "+=":
            is_array = source is not None and source.type == "array"
            value = concatenated([self.words.variable(name), value], BETWEEN_ITEMS * is_array)
        elif len(value) == 1 and label_of(value[0]) is not None and not is_nvcc(value[0]):
            value = [unknown(name)]
        self._script.note_compiler(f"${name}", value)
        if any("$" in each for each in value):
            self._script.for_make.add(name)
        return value

    def _any_of(self, *branches: Callable[[], Outcome]) -> Outcome:
        if len(branches) == 1:
            return branches[0]()
        before, ends, outcomes, exits = self.words.variables, [], [], []
        for branch in branches:
            self.words.variables = dict(before)
            try:
                outcomes.append(self._branch(branch, is_decided=False))
            except Ends as ending:
                exits.append(ending)
                if ending.word == "exit":
                    continue
            ends.append(self.words.variables)
        self.words.variables = dict(before)
        for name in changed_names(before, ends):
            self.words.merge(name, ends)
        if not outcomes:
            raise exits[0]
        verdicts = {each.succeeds for each in outcomes}
        return Outcome(
            verdicts.pop() if len(verdicts) == 1 else None,
            merged(it for each in outcomes for it in each.output),
        )

    def _choose(
        self, test: bool | None, then: Callable[[], Outcome], otherwise: Callable[[], Outcome]
    ) -> Outcome:
        return self._any_of(then, otherwise) if test is None else self._branch(then if test else otherwise)

    def _branch(self, run: Callable[[], Outcome], is_decided: bool = True) -> Outcome:
        outer, self._is_decided = self._is_decided, is_decided
        try:
            return run()
        finally:
            self._is_decided = outer

    def _list(self, node: Node) -> Outcome:
        first, is_and = self._run(node.children[0]), node.children[1].type == "&&"
        rest, stop = partial(self._run, node.children[-1]), partial(Outcome, not is_and, first.output)
        return self._choose(first.succeeds, *((rest, stop) if is_and else (stop, rest)))

    def _if(self, parts: Sequence[Node]) -> Outcome:
        kinds = [each.type for each in parts]
        if "then" not in kinds:
            return self._sequence(parts)
        then = kinds.index("then")
        end = next(
            (at for at in range(then, len(kinds)) if kinds[at] in ("elif_clause", "else_clause")), len(kinds)
        )
        test = self._sequence([each for each in parts[:then] if each.is_named]).succeeds
        rest = [*parts[end].children, *parts[end + 1 :]] if "elif_clause" in kinds else None
        otherwise = partial(self._if, rest) if rest else partial(self._sequence, parts[end : end + 1])
        return self._choose(
            test, partial(self._sequence, [it for it in parts[then:end] if it.is_named]), otherwise
        )

    def _case(self, node: Node) -> Outcome:
        subjects = self.words.value(node.child_by_field_name("value"))
        branches: list[Callable[[], Outcome]] = []
        for item in (each for each in node.named_children if each.type == "case_item"):
            labels = item.children_by_field_name("value")
            patterns = [each for label in labels for each in self.words.value(label)]
            matching = [it for it in subjects if any(fnmatchcase(it, pattern) for pattern in patterns)]
            if matching or any(map(is_unknown, (*subjects, *patterns))):
                branches.append(
                    partial(self._sequence, [it for it in item.named_children if it not in labels])
                )
            if not (subjects := [each for each in subjects if each not in matching]):
                return self._branch(partial(self._any_of, *branches))
        return self._any_of(*branches, Outcome)

    def _loop(self, name: Node | None, items: Sequence[str], body: Node) -> Outcome:
        for item in items:
            if name:
                self.words.variables[self._script.plain(name)] = [item]
            try:
                self._run(body)
            except Ends as ending:
                if ending.word == "break":
                    break
                if ending.word != "continue":
                    raise
        return Outcome(None)

    def _test(self, node: Node) -> bool | None:
        is_arithmetic = node.children[0].type == "(("
        words = [
            self.words.variable(self._script.plain(leaf))
            if leaf.type == "variable_name"
            else self.words.value(leaf)
            for leaf in _leaves(node.children[1:-1])
        ]
        if prod(map(len, words)) > MOST_CHOICES**2:
            return None
        verdicts = {holds(line, self._toolkit, is_arithmetic) for line in product(*words)}
        return verdicts.pop() if len(verdicts) == 1 else None

    def _redirected(self, node: Node, piped: Sequence[str]) -> Outcome:
        body, *redirects = node.named_children
        texts = ["".join(self._script.plain(each).split()) for each in redirects]
        if redirects and redirects[0].type == "herestring_redirect":
            piped = self.words.value(redirects[0].named_children[-1])
        was_muted = self._is_muted
        self._is_muted = any(each in ("2>/dev/null", "&>/dev/null") for each in texts) or {
            ">/dev/null",
            "2>&1",
        } <= {*texts}
        try:
            outcome = self._run(body, piped)
        finally:
            self._is_muted = was_muted
        return Outcome(outcome.succeeds) if any(each.startswith((">", "&>")) for each in texts) else outcome

    def _command(self, node: Node, piped: Sequence[str]) -> Outcome:
        parts = [each for each in node.named_children if each.type not in _NOT_STATEMENTS]
        for each in parts:
            if each.type == "variable_assignment":
                for value in self.words.value(each.child_by_field_name("value")):
                    self._calls += calls_with_variable(self._script.plain(each.children[0]), value)
        words = [
            it.children[0] if it.type == "command_name" else it
            for it in parts
            if it.type != "variable_assignment"
        ]
        lines = self.words.lines(words)
        # Where the program may be nvcc it is, since its other values stand for a machine without CUDA.
        lines = [line for line in lines if line and is_nvcc(line[0])] or lines
        return self._any_of(*(partial(self._program, line, piped) for line in lines))

    def _program(self, line: Sequence[str], piped: Sequence[str]) -> Outcome:
        match line:
            case [] | [":" | "true" | "false", *_]:
                return Outcome(list(line[:1]) != ["false"])
            case ["exit", status] if status != "0" and self._is_decided and self._toolkit.questions:
                self._calls += [refusal(line[0])] * (not self._is_captured and not is_unknown(status))
                raise Ends("exit")
            case ["exit" | "return" | "break" | "continue" as word, *_]:
                raise Ends(word)
            case ["echo", *rest]:
                return Outcome(True, [joined([joined(rest, " "), "\n"])])
            case ["test", *rest]:
                return Outcome(holds(rest, self._toolkit))
            case ["which", name] | ["command", "-v", name] if is_nvcc(name):
                return Outcome(True, [unknown("which(nvcc)")])
            case ["eval", *rest]:
                return self._program(fields(joined(rest, " ")), piped)
            case ["read", *names]:
                self.words.variables |= {name: [unknown(name)] for name in names}
                return _OPEN
            case ["printf" | "cat", *_]:
                return _OPEN
            case [name, *rest] if name in self._functions:
                return self._function(name, rest)
        if (line := without_launcher(line)) and is_nvcc(line[0]):
            if None not in (told := self._toolkit.answers(partial(self._toolkit.output, line[1:]))).values():
                return Outcome(True, [self._toolkit.pick(told) or ""]) if self._is_captured else Outcome()
            if self._only_tries or self._is_muted or is_trial(line):
                return Outcome(self._toolkit.accepts(line[1:]), UNKNOWN)
        elif line and None not in (outputs := [filtered(line, each) for each in piped]):
            found = {bool(each) for each in outputs} if "grep" in line[0] else {True}
            return Outcome(found.pop() if len(found) == 1 else None, [each or "" for each in outputs])
        if not self._only_tries:
            self._calls += calls_in(line)
        return _OPEN

    def _function(self, name: str, arguments: Sequence[str]) -> Outcome:
        if name in self._running:
            return _OPEN
        given = {str(index): [each] for index, each in enumerate([*arguments, *[""] * 9], 1)}
        given |= {key: [joined(arguments, BETWEEN_ITEMS)] for key in "@*"}
        outer = {key: self.words.variable(key) for key in given}
        self.words.variables |= given
        self._running.append(name)
        try:
            return self._run(self._functions[name])
        except Ends as ending:
            if ending.word != "return":
                raise
            return _OPEN
        finally:
            self._running.pop()
            self.words.variables |= outer


def _leaves(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield from _leaves(node.children) if node.type in _OPERATORS else [node]

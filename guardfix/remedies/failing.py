"""Chooses the statements with which code that is switched off fails, and proves that they lose nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import LOOPS, Declaration, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.cpp.style import as_source_text
from guardfix.cpp.tokens import TYPE_WORDS, tokens_in
from guardfix.facts import failures
from guardfix.facts.answers import no, require
from guardfix.facts.checks import Check, checks_in, status_checks_in
from guardfix.facts.code import names_missing
from guardfix.facts.effects import effects_in, effects_with_macros
from guardfix.facts.exceptions import reaches_a_reader
from guardfix.facts.expansions import Place
from guardfix.facts.statuses import library_of_status, library_with_status, not_supported_status
from guardfix.fallbacks.snippets import snippet
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.rules.findings import requirement

_WITH_EMPTY_VALUE = ("Tensor", "vector", "string", "unique_ptr", "shared_ptr", "optional")


class Failure(NamedTuple):
    statements: tuple[str, ...]
    how: str  # Completes "The function ...".
    returned: str | None = None  # The value of its last statement, if that says that the function failed.


class Failing:
    """For one function, lambda or macro's body."""

    def __init__(self, context: UseContext, owner: Node) -> None:
        self._facts, self._use, self._owner = context.facts, context.use, owner
        self._function = owner if isinstance(owner, Declaration) else None
        self._result = failures.result_type(context.facts, owner) if isinstance(owner, Declaration) else ""
        self._body = owner.part("body") or owner

    def before(self, statement: Node) -> Failure | None:
        return self.in_place_of([statement], is_passed_through=False)

    def in_place_of(
        self, region: Sequence[Node], is_passed_through: bool, borrows: bool = False
    ) -> Failure | None:
        """`is_passed_through`: code follows the region, so no `return` has to follow a check.

        With `borrows`, a check that only the rest of the file uses will do.
        """
        function = self._function
        if (function and function.is_destructor) or self._facts.on_device(
            Place(region[0].source, region[0].start)
        ):
            return None
        plain = self._borrowed(region) if borrows else self._plain(region, is_passed_through)
        if not function and self._owner.form is not Form.LAMBDA:
            return plain
        if kept := self._kept_for_later(region, plain):
            return kept
        jumps_out = any(
            each.is_a(Form.JUMP, "goto") and not _has_label(region, each.children[0].op)
            for it in region
            for each in it.walk(Form.EXPRESSION)
        )
        release = self._facts.holding.skipped_release(self._owner, region[0]) if plain else None
        goes_on = self._goes_on(region) if plain else None
        failure = self._own_path(region, plain) if jumps_out or release or goes_on or not plain else plain
        if not failure and goes_on:
            require(no("the function goes on after a call fails there, and would now be left", goes_on))
        if not failure and plain:
            require(no("failing there would skip the clean-up", release or region[0]))
        if failure and failure.returned:
            value = failures.value_of(self._facts, self._owner, failure.returned)
            require(self._facts.handling.of_result(self._owner, value, self._use.failing))
        return failure

    def _goes_on(self, region: Sequence[Node]) -> Node | None:
        """The `continue` or `break` with which the region answers a failed call in a loop."""
        loop = region[0].around(*LOOPS)
        for call, _, status in failures.status_calls(self._facts, region, self._use) if loop else ():
            ways = ("continue", "break") if region[0].around(Form.SWITCH, *LOOPS) is loop else ("continue",)
            if exits := self._facts.handling.ways_out(region, call, status):
                return next((each.at for each in exits if each.how in ways), None)
        return None

    @property
    def configured(self) -> str | None:
        return self._facts.program.tree.settings.errors.get(self._result)

    def _plain(self, region: Sequence[Node], is_passed_through: bool) -> Failure | None:
        """As the configuration, the result type or the function's own code has it."""
        use, function = self._use, self._function
        may_throw = not function or {"noexcept", "throw"}.isdisjoint(function.qualifiers)
        if (statement := self.configured) and (may_throw or "throw" not in tokens_in(statement)):
            if "throw" in tokens_in(statement):
                require(reaches_a_reader(self._facts.symbols, self._owner))
            return Failure((as_source_text(statement).rstrip("; ") + ";",), f"fails with `{statement}`")
        if value := self._error_value(region):
            return _returning(value)
        for check in self._checks(region):
            is_plain = not self._facts.holding.cleans_up(check.call)
            if is_plain and (failure := self._through(check, region, is_passed_through or not function)):
                return failure
        if function and (value := failures.value_on_bad_argument(self._facts, function, region)):
            return _returning(value)
        if may_throw and (exception := failures.exception_thrown(self._facts, self._body)):
            require(reaches_a_reader(self._facts.symbols, self._owner))
            return Failure(
                (snippet("throw", exception=exception, message=requirement(use)),), f"throws {exception}"
            )
        return None

    def _error_value(self, region: Sequence[Node]) -> str | None:
        facts, use, function = self._facts, self._use, self._function
        if not function:  # Its result type is not written, but what it returns shows it.
            libraries = (library_of_status(each.op) for each in failures.returns_in(self._facts, self._body))
            return not_supported_status(next(filter(None, libraries), None), use)
        return (
            not_supported_status(library_with_status(self._result), use)
            or failures.unsupported_value(facts, function, self._result)
            or failures.value_on_cuda_error(facts, function, region, use)
        )

    def _checks(self, region: Sequence[Node]) -> Iterator[Check]:
        yield from checks_in(self._facts, region, self._use)
        yield from checks_in(self._facts, [self._body], self._use)

    def _borrowed(self, region: Sequence[Node]) -> Failure | None:
        """Only one that leaves without a `return`, and that is declared before the function."""
        root = [*self._owner.ancestors()][-1:]
        for check in status_checks_in(self._facts, root, self._use):
            macros = self._facts.symbols.macros_at(check.call)
            places = [
                *(each.root for each in macros),
                *self._facts.symbols.declarations(self._owner.source, check.name),
            ]
            is_late = places and all(
                each.source is self._owner.source and each.start > self._owner.start for each in places
            )
            is_plain = not self._facts.holding.cleans_up(check.call)
            if is_plain and not is_late and not check.leaves_by("return", "goto", "break", "continue"):
                return self._through(check, region, is_passed_through=False)
        return None

    def _through(self, check: Check, region: Sequence[Node], is_passed_through: bool) -> Failure | None:
        """A compiler cannot always tell that the check leaves, so a `return` follows if it can."""
        callee, others = check.call.children[0].written, check.call.arguments[1:]
        if check.leaves_by("break", "continue") or (
            check.status and not all(self._can_stay(each, region) for each in others)
        ):
            return None
        if any(way.how == "goto" and _has_label(region, way.value.constant) for way in check.exits):
            return None
        if check.status:
            statement = snippet(
                "check", macro=callee, status=", ".join([check.status, *(each.written for each in others)])
            )
        else:
            template = "refuse" if others else "throw_through"
            statement = snippet(template, macro=callee, message=requirement(self._use))
        for way in check.exits if self._owner.form in (Form.FUNCTION, Form.LAMBDA) else ():
            require(self._facts.handling.of_exit(self._owner, way))
            if way.how == "return" and way.value.truth is not None and not way.state.is_told:
                require(self._facts.handling.of_result(self._owner, way.value, self._use.failing))
        ending = None if check.leaves_by("goto") or not self._function else self._empty_return()
        if ending or is_passed_through:
            return Failure((statement, *filter(None, [ending])), f"fails through {check.name}")
        return None

    def _empty_return(self) -> str | None:
        result = self._result
        if result == "void":
            return snippet("return_nothing")
        is_plain = (
            result.endswith(("*", "_t"))
            or lookup(result)
            or (result and TYPE_WORDS.issuperset(result.split()))
        )
        has_empty = (is_plain and result != "auto") or result.rpartition("::")[2] in _WITH_EMPTY_VALUE
        return (
            snippet("return_empty", self._facts.program.language(self._owner.source.path))
            if has_empty
            else None
        )

    def _can_stay(self, node: Node, region: Sequence[Node]) -> bool:
        """Whether it still compiles in the region's place."""
        named = filter(None, map(local_of, node.walk()))
        is_in_scope = all(
            local_named(local.op, region[0].parent or region[0], region[0].start - 1) is local
            for local in named
        )
        return is_in_scope and not names_missing(node.text, ever(self._use.failing))

    def _kept_for_later(self, region: Sequence[Node], plain: Failure | None) -> Failure | None:
        """The region leaves its outcome in a variable, which the code after it deals with."""
        if any(
            each.form is Form.JUMP
            for statement in region
            for each in statement.walk(Form.EXPRESSION, Form.DECLARATION)
        ):
            return None
        returns = failures.returns_in(self._facts, self._body)
        statuses = {call: status for call, _, status in failures.status_calls(self._facts, region, self._use)}
        for assignment in reversed([each for each in effects_in(region) if each.is_a(Form.ASSIGN, "=")]):
            variable, call = assignment.children
            returned = (each.op for each in returns if each.start >= region[-1].end)
            value = statuses.get(call) or (plain.returned if plain and variable.op in returned else None)
            if value and call.form is Form.CALL and local_of(variable) and self._can_stay(variable, region):
                handled = self._facts.handling.of_value(
                    call, failures.value_of(self._facts, self._owner, value), self._use.failing
                )
                release = self._facts.holding.skipped_release(self._owner, region[0], region[-1].end)
                if handled and not release:
                    return Failure(
                        (snippet("assign", variable=variable.op, value=value),), f"fails with {value}"
                    )
        return None

    def _own_path(self, region: Sequence[Node], plain: Failure | None) -> Failure | None:
        """What the region does when its first CUDA call fails, with the clean-up that it does then."""
        call, _, status = next(failures.status_calls(self._facts, region, self._use), (None, None, ""))
        exits = self._facts.handling.ways_out(region, call, status) if call else None
        if not call or not exits or self._facts.holding.skipped_release(self._owner, region[0], call.start):
            return None
        jumps = list(dict.fromkeys(each.at for each in exits))
        if not self._owner.holds(jumps[0]) or jumps[0].form is not Form.JUMP:  # It fails inside a check.
            check = next(checks_in(self._facts, region, self._use), None)
            if (
                not check
                or not check.call.holds(call)
                or self._facts.holding.undoes(check.call, self._before(call, region))
            ):
                return None
            return self._through(check, region, check.leaves_by("goto"))
        if len(jumps) > 1 or not (block := jumps[0].parent):
            return None
        jump, arm = (
            jumps[0],
            block.children[: jumps[0].position] if block.form is Form.BLOCK and not block.holds(call) else [],
        )
        if self._facts.holding.skipped_release(self._owner, region[0], [*arm, jump][0].start):
            return None  # Between the call and the test of its status.
        is_in_loop = jump is self._goes_on(region)
        steps = [each for each in region if each.end <= call.start and _sets_constant(each)]
        statements = [each.written for each in steps if self._can_stay(each, region)]
        if (
            (holder := call.parent)
            and holder.is_a(Form.ASSIGN, "=")
            and self._can_stay(holder.children[0], region)
        ):
            statements.append(snippet("assign", variable=holder.children[0].written, value=status))
        for statement in arm:
            if self._can_stay(statement, region) and not self._facts.holding.undoes(
                statement, self._before(call, region)
            ):
                statements.append(statement.written)
            elif any(each.form is Form.ASSIGN for each in effects_in([statement])) or (
                is_in_loop and not self._facts.holding.releases(statement)  # It may be the only message.
            ):
                return None
        if jump.op == "goto" and _has_label(region, jump.children[0].op):
            return None  # Its label goes with the region.
        if self._can_stay(jump, region) and (jump.op == "goto" or is_in_loop):
            require(
                self._facts.handling.of_value(
                    call, failures.value_of(self._facts, self._owner, status), self._use.failing
                )
            )
            return Failure((*statements, jump.written), "takes the path of a failed call")
        return (
            plain._replace(statements=(*statements, *plain.statements))
            if plain and jump.op == "return"
            else None
        )

    def _before(self, call: Node, region: Sequence[Node]) -> list[Node]:
        """What the region does on its way to the call."""
        return [each for each in effects_with_macros(self._facts.symbols, region) if each.end <= call.start]


def _returning(value: str) -> Failure:
    return Failure((snippet("return", value=value),), f"returns {value}", value)


def _has_label(region: Sequence[Node], label: str | None) -> bool:
    return any(
        each.is_a(Form.LABEL, label or "") for statement in region for each in statement.walk(Form.EXPRESSION)
    )


def _sets_constant(statement: Node) -> bool:
    """`result = -1;`, which a later jump counts on."""
    node = statement.children[0] if statement.is_a(Form.EXPRESSION, ";") else statement
    return (
        node.is_a(Form.ASSIGN, "=")
        and local_of(node.children[0]) is not None
        and not any(effects_in(node.children))
    )

"""Follows a missing name outwards, until each place that needs it has gone or reports a failure."""

from contextlib import suppress

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.scopes import names_of
from guardfix.facts.answers import place_of
from guardfix.facts.conditions import missing_in_term, required_terms
from guardfix.facts.effects import effects_in
from guardfix.facts.expansions import Place
from guardfix.facts.failures import result_type
from guardfix.facts.statements import stands_alone
from guardfix.facts.statuses import library_with_status
from guardfix.facts.switches import is_label
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.failing import Failing, Failure
from guardfix.remedies.remedy import Extent, Remedy
from guardfix.remedies.stopping import STOPPING_HEADERS, stop_expressions
from guardfix.remedies.switch_off import regions
from guardfix.remedies.switch_off.dropping import drop_declaration, drop_for_signature, is_internal
from guardfix.remedies.switch_off.regions import Region
from guardfix.remedies.switch_off.removal import Removal
from guardfix.remedies.switch_off.writes import needless_write
from guardfix.rules.findings import requirement


class Walker:
    def __init__(self, context: UseContext, may_stop: bool, may_spare: bool) -> None:
        self._context, self._facts, self._use, self._removal = (
            context,
            context.facts,
            context.use,
            Removal(context),
        )
        self._may_stop, self._may_spare, self.has_spared = may_stop, may_spare, False

    def remedy(self) -> Remedy:
        facts, removal = self._facts, self._removal
        for node, is_variable in removal.needs():
            declaration = declaration_at(node.syntax, node.start)
            if (arm := regions.optional_arm(facts, node)) or regions.case_macro_body(facts, node):
                self._drop_arm(node, arm)
            elif node.syntax.is_macro:
                removal.follow(facts.symbols.expansions(node))
            elif declaration and declaration.body and declaration.body.holds(node):
                self._in_function(node, declaration, is_variable)
            else:
                drop_for_signature(removal, node, declaration, is_variable)
        return removal.remedy()

    def _drop_arm(self, node: Node, arm: tuple[Region, Node] | None) -> None:
        """One arm of a macro or lambda, which has no result type. The other arms must go on working."""
        if self._drop_case(node) or not arm:
            return
        region, owner = arm
        failure = None
        if not self._is_never_taken(region):
            if not (
                failure := Failing(self._context, owner).in_place_of(
                    region.statements, is_passed_through=True
                )
            ):
                raise NoFix(f"only one branch at {place_of(node)} needs it, and that cannot report a failure")
            self._removal.tell(f"its branch {failure.how}")
        self._removal.add(
            node.source, region.span, " ".join(failure.statements if failure else ()), Extent.STATEMENTS
        )

    def _in_function(self, node: Node, function: Declaration, is_variable: bool) -> None:
        if is_variable and (statement := needless_write(self._facts, node)):
            self._removal.add(node.source, statement.span, "", Extent.STATEMENTS)
            return
        if node.statement and is_label(self._facts, node.statement) and self._drop_case(node):
            return  # A macro such as `CASE(a, b)` has its label in it, so nothing can take its place.
        *inner, last = regions.regions_around(self._facts, node, function)
        for region in inner:
            with suppress(NoFix):
                self._in_region(node, function, region)
                return
        self._in_region(node, function, last)

    def _in_region(self, node: Node, function: Declaration, region: Region) -> None:
        removal, failing = self._removal, Failing(self._context, function)
        if self._is_never_taken(region):
            self._replace(region, [])
        elif failure := failing.in_place_of(region.statements, region.is_passed_through):
            if not self._spare(node) and not self._fail_arm(node, function, failure):
                self._report(function, region, failure)
        elif self._drop_case(node):
            return
        elif region.is_whole and removal.fails_in_every_pass and is_internal(self._facts, function):
            drop_declaration(removal, function, for_signature=False)
        elif failure := failing.in_place_of(region.statements, is_passed_through=False, borrows=True):
            self._report(function, region, failure)
        elif self._may_stop:
            self._stop(function, region)
        else:
            raise NoFix(
                f"no fallback fits, and {function.name or 'the function'} at {place_of(node)} cannot be "
                f"switched off: {self._why_silent(node, function)}"
            )

    def _why_silent(self, node: Node, function: Declaration) -> str:
        if self._facts.on_device(Place(node.source, node.start)):
            return "device code cannot report a failure"
        if function.is_destructor:
            return "a destructor cannot report a failure"
        if function.is_structor:
            return "guardfix sees no check or exception with which it could report a failure"
        result = result_type(self._facts, function)
        return f"guardfix cannot tell how it reports a failure (say so for `{result}` under [errors])"

    def _is_never_taken(self, region: Region) -> bool:
        names = (missing_in_term(term, ever(self._use.failing)) for term in required_terms(region.test))
        absent = [name for name in names if name and self._context.never_produced(name)]
        self._removal.absent += absent[:1]
        return bool(absent)

    def _spare(self, node: Node) -> bool:
        """Drops a bare declaration alone, so that the paths which never use its variables go on working."""
        statement = node.statement
        if (
            not self._may_spare
            or not isinstance(statement, Declaration)
            or not statement.type
            or node.around(Form.LAMBDA)
        ):
            return False
        is_bare = (
            statement.type.holds(node) and not any(effects_in([statement])) and "(" not in statement.text
        )
        if not is_bare or not stands_alone(self._facts, statement) or not (users := _users([statement])):
            return False
        self.has_spared = True
        self._removal.add(node.source, statement.span, "", Extent.STATEMENTS)
        self._removal.follow(users)
        return True

    def _fail_arm(self, node: Node, function: Declaration, failure: Failure) -> bool:
        """Of a returned choice, only the value that needs the name fails. The others have its type."""
        arm = regions.returned_arm(node)
        if not failure.returned or not arm or not library_with_status(function.result):
            return False
        self._removal.tell(f"{function.name} {failure.how}")
        self._removal.add(node.source, arm.span, failure.returned, Extent.EXPRESSION)
        return True

    def _drop_case(self, node: Node) -> bool:
        if arm := regions.case_macro_body(self._facts, node) or regions.case_with_failing_default(
            self._facts, node
        ):
            self._removal.tell("its case takes the default's error")
            self._removal.add(node.source, arm, "", Extent.FRAGMENT)
        return arm is not None

    def _report(self, function: Declaration, region: Region, failure: Failure) -> None:
        self._removal.tell(f"{function.name} {failure.how}")
        statements = list(failure.statements)
        if failure.returned and function.name == "main":  # Nobody is there to say what the status means.
            statements.insert(0, snippet("report", message=requirement(self._use)) + ";")
            self._removal.supply(STOPPING_HEADERS, function.source, region.span)
        self._replace(region, statements)

    def _stop(self, function: Declaration, region: Region) -> None:
        on_device = self._facts.on_device(Place(function.source, region.span.start))
        statements = [f"{expression};" for expression in stop_expressions(self._use, on_device)]
        if not on_device:
            self._removal.supply(STOPPING_HEADERS, function.source, region.span)
        elif function.result != "void":
            statements.append(snippet("return_empty"))
        self._removal.tell(f"{function.name} {'traps' if on_device else 'stops the program'}", Safety.FATAL)
        self._replace(region, statements)

    def _replace(self, region: Region, statements: list[str]) -> None:
        """Later code that needs the region's variables goes next."""
        if region.is_whole and statements[-1:] == [snippet("return_nothing")]:
            statements = statements[:-1]
        self._removal.add(region.statements[0].source, region.span, "\n".join(statements), Extent.STATEMENTS)
        self._removal.follow(_users(region.statements))


def _users(statements: list[Node]) -> list[Node]:
    """Where later code names the variables that the statements declare."""
    declared = (its for each in statements if isinstance(each, Declaration) for its in each.declarators)
    return [name for local in declared for name in names_of(local) if name.start >= statements[-1].end]

"""Whether the code copes when a call fails."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest

from guardfix.catalog.entries import Entry
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import names_of
from guardfix.facts import conventions
from guardfix.facts.answers import YES, Answer, Truth, every, no, unknown
from guardfix.facts.exceptions import awaited, reaches_a_reader
from guardfix.facts.flow.constants import constant
from guardfix.facts.flow.paths import DEEPEST_CALLS, Body, Outputs, Search, Summaries
from guardfix.facts.flow.state import (
    READS_UNSET,
    UNREAD,
    UNRELATED,
    Exit,
    Origin,
    Path,
    Refuted,
    State,
    Value,
    is_local,
)
from guardfix.facts.memory import Remembering, remembered
from guardfix.facts.statuses import signature_of
from guardfix.facts.symbols import Symbols, argument_of, call_by, is_file_local
from guardfix.facts.values import consumers
from guardfix.model.reach import EVERY, Reach
from guardfix.preprocess.program import Program

DEEPEST_CALLERS = 6


class Handling(Remembering):
    def __init__(self, program: Program, symbols: Symbols) -> None:
        self._program, self._symbols, self.summaries = program, symbols, Summaries(symbols)
        self._callers_cope, self.exits_after = cache(self._ask_callers), cache(self._exits_after)

    def of_status(
        self, call: Node, function: Entry, status: str, builds: Reach, site: Node | None = None
    ) -> Answer:
        """Whether, on every path, the status decides a branch or leaves the tree, no loop waits for
        success, and nothing reads what the call should have written.

        A call in a macro's body is asked about at one `site`, or else at each.
        """
        return self._of_status(call, _outputs_of(function), status, builds, site)

    @remembered
    def _of_status(
        self, call: Node, outputs: tuple[str, ...], status: str, builds: Reach, site: Node | None
    ) -> Answer:
        value = constant(status)._replace(origin=Origin.STATUS)
        return self._copes(call, [site] if site else None, State(), value, lambda _: outputs, builds, 0)

    def of_value(self, call: Node, value: Value, builds: Reach) -> Answer:
        """The same, for any call that gives a value which says that it has failed."""
        return self._copes(call, None, State(), value._replace(origin=Origin.STATUS), _addresses, builds, 0)

    def ways_out(
        self, statements: Sequence[Node], call: Node | None = None, status: str = "1"
    ) -> list[Exit] | None:
        """How the statements are left, always or if a call in them fails. None if they may not be."""
        try:
            if not call:
                return Body(self.summaries).ways_out(statements, State(has_failed=True, is_noticed=True))
            search = Search(self.summaries, self._program, EVERY)
            search.aim(call, call, State(), constant(status)._replace(origin=Origin.STATUS), lambda _: ())
            return search.ways_out(statements, State())
        except Refuted:
            return None

    def of_result(self, function: Node, value: Value, builds: Reach) -> Answer:
        """The same, where a function or lambda returns a value to say that it has failed."""
        return self._callers_cope(
            function, value._replace(origin=Origin.STATUS), State(is_noticed=True), (), builds, 0
        )

    def of_exit(self, function: Node, way: Exit) -> Answer:
        """The same, where it fails by throwing or stopping."""
        is_thrown = way.how == "throw" and self._throws(way.at, DEEPEST_CALLS)
        return reaches_a_reader(self._symbols, function) if is_thrown else YES

    def _exits_after(self, call: Node, status: str, builds: Reach) -> list[Exit]:
        """How its function ends if a call fails. Empty if that cannot be told."""
        value = constant(status)._replace(origin=Origin.STATUS)
        try:
            return Search(self.summaries, self._program, builds).exits_of(
                call, call, State(), value, lambda _: ()
            )
        except Refuted:
            return []

    def _copes(
        self,
        call: Node,
        sites: list[Node] | None,
        start: State,
        value: Value,
        outputs: Outputs,
        builds: Reach,
        depth: int,
    ) -> Answer:
        try:
            for site in self._in_code(sites or [call], ()):
                if not (answer := self._at_site(call, site, start, value, outputs, builds, depth)):
                    return answer
        except Refuted as refuted:
            return refuted.answer
        return YES

    def _in_code(self, nodes: Sequence[Node], above: tuple[Node, ...]) -> Iterator[Node]:
        """Each, or where a macro's body holds it and no function in that body does, the expansions."""
        for node in nodes:
            if not node.syntax.is_macro or node.around(Form.FUNCTION, Form.LAMBDA):
                yield node
            elif node not in above:
                yield from self._in_code(self._symbols.expansions(node), (*above, node))

    def _at_site(
        self, call: Node, site: Node, start: State, value: Value, outputs: Outputs, builds: Reach, depth: int
    ) -> Answer:
        owner = site.around(Form.FUNCTION, Form.LAMBDA)
        if not owner or not any(body.holds(site) for body in owner.parts("body")):
            return self._outside_body(site)
        exits = Search(self.summaries, self._program, builds).exits_of(call, site, start, value, outputs)
        return every(self._at_exit(owner, site, each, builds, depth) for each in exits)

    def _outside_body(self, site: Node) -> Answer:
        """It initialises a member or a global variable."""
        holder = next((each for each in site.ancestors() if each.role in ("initialiser", "declarator")), None)
        word = (
            holder.children[0].op if holder and holder.role == "initialiser" else holder.op if holder else ""
        )
        return YES if word and self._is_read_elsewhere((word,), site) else no(UNREAD, site)

    def _at_exit(self, owner: Node, site: Node, way: Exit, builds: Reach, depth: int) -> Answer:
        state, value = way.state, way.value
        if way.how != "return":
            return self.of_exit(owner, way)
        if value.origin is Origin.UNSET and (value.truth is not False or not state.is_noticed):
            return no(READS_UNSET, way.at) if state.is_noticed else no(UNREAD, site)
        so_far, unset = (
            State(is_noticed=state.is_noticed, is_told=state.is_told),
            _unset_parameters(owner, state),
        )
        if value.origin is Origin.STATUS or (state.is_noticed and value.truth is not None):
            return self._callers_cope(
                owner, value._replace(origin=Origin.STATUS), so_far, unset, builds, depth
            )
        if any(self._is_read_elsewhere(path, site) for path in _outliving(owner, state, Origin.STATUS)):
            return YES
        if not state.is_noticed:
            return no(UNREAD, site)
        shared = (path for path in _outliving(owner, state, Origin.UNSET) if not _is_in(owner, path))
        if any(self._is_read_elsewhere(path[:1], site) for path in shared):
            return no(READS_UNSET, site)
        return self._callers_cope(owner, UNRELATED, so_far, unset, builds, depth) if any(unset) else YES

    @remembered
    def _throws(self, node: Node, depth: int) -> bool:
        """Whether the tree shows it to throw. A check from outside the tree may as well exit."""
        functions = self._symbols.functions(node) if depth and node.form is Form.CALL else []
        inside = (each for function in functions for each in function.walk())
        return node.is_a(Form.UNARY, "throw") or any(self._throws(each, depth - 1) for each in inside)

    def _is_read_elsewhere(self, path: Path, site: Node) -> bool:
        """What goes through a pointer or a reference is the caller's to read."""
        if isinstance(word := path[-1], Declarator) and not word.marks:  # A lambda has captured it.
            return any(not (site.around(Form.LAMBDA) or site).holds(name) for name in names_of(word))
        if not isinstance(word, str) or word == "*":
            return True
        names = (name for name in self._symbols.names_near(site.source, word.rpartition("::")[2]))
        wholes = (name.parent if name.parent and name.parent.form is Form.MEMBER else name for name in names)
        return any(
            whole.position
            or not whole.parent
            or not (whole.parent.is_a(Form.ASSIGN, "=") or whole.parent.role == "initialiser")
            for whole in wholes
            if not (site.around(Form.FUNCTION) or site).holds(whole)
        )

    def _ask_callers(
        self, function: Node, value: Value, so_far: State, unset: tuple[str, ...], builds: Reach, depth: int
    ) -> Answer:
        """A function that has tested the status has taken its own error path, so only a caller that is shown
        to go wrong counts against it. After a message, that is one which waits or reads on.
        """
        is_public = isinstance(function, Declaration) and not is_file_local(function)
        if depth > (0 if so_far.is_told else 2 if so_far.is_noticed and is_public else DEEPEST_CALLERS):
            return (
                YES
                if so_far.is_noticed
                else unknown("the status passes through too many functions", function)
            )
        start = so_far._replace(is_noticed=so_far.is_told or not value.origin)
        parameters = function.parameters if isinstance(function, Declaration) else ()
        # Any argument of a pack may be an output.
        fixed = next((at for at, each in enumerate(parameters) if "..." in each.text), sys.maxsize)

        def outputs(call: Node) -> list[str]:
            others = [*_addresses(call)[:fixed], *["*"] * len(call.arguments[fixed:])] if value.origin else []
            return [own or other for own, other in zip_longest(unset, others, fillvalue="")]

        handed = self._as_value(function)
        losing = (each for each in handed if _loses_result(each) or awaited(self._symbols, each) == [])
        if not so_far.is_noticed and (lost := next(losing, None)):
            return no(UNREAD, lost)
        calls = (call for call in self._calls_of(function, handed) if not function.holds(call))
        answers = (self._copes(call, None, start, value, outputs, builds, depth + 1) for call in calls)
        return every(each for each in answers if each.truth is not Truth.UNKNOWN or not so_far.is_noticed)

    def _calls_of(self, function: Node, handed: Sequence[Node]) -> list[Node]:
        """With those through a variable or parameter that is given the function."""
        indirect = [
            it.parent for it in handed if it.parent and it.parent.form is Form.CALL and not it.position
        ]
        indirect += (get for each in handed for get in awaited(self._symbols, each) or ())
        if isinstance(function, Declaration):
            return [] if function.name == "main" else [*self._symbols.callers(function), *indirect]
        macro = argument_of(function.grouped)
        return [macro] if macro and self._symbols.macros_at(macro) else indirect

    def _as_value(self, function: Node) -> list[Node]:
        """Where a lambda, or a function's address, ends up."""
        starts = [function]
        if isinstance(function, Declaration):
            own = None if function.is_member else function.function
            starts = [
                name.parent if name.parent and name.parent.is_a(Form.UNARY, "&") else name
                for name in (self._symbols.names_of(own) if own else ())
                if (not call_by(name) and not isinstance(name.parent, Declarator))
                or name.role in ("value", "argument")
            ]
        return [*filter(_loses_result, starts), *consumers(self._symbols, starts)]


def _loses_result(function: Node) -> bool:
    """As in `std::for_each(first, last, function)` or `std::thread worker(function)`."""
    parent = function.parent
    if isinstance(parent, Declarator):
        taker = parent.declaration.type
    else:
        taker = call.callee if (call := argument_of(function)) else None
    return taker is not None and taker.op in conventions.DISCARDING


def _is_in(function: Node, path: Path) -> bool:
    return isinstance(path[0], Declarator) and function.holds(path[0])


def _outliving(function: Node, state: State, origin: Origin) -> list[Path]:
    """The variables of that origin which others can read once the function has returned."""
    paths = (path for path, value in state.variables if value.origin is origin)
    return [path for path in paths if not is_local(path) or not _is_in(function, path)]


def _outputs_of(function: Entry) -> tuple[str, ...]:
    signature = signature_of(function)
    types = [parameter.type for parameter in signature.parameters] if signature else []
    return tuple(
        "*" if "*" in each and (not each.startswith("const") or "**" in each) and each != "void *" else ""
        for each in types
    )


def _addresses(call: Node) -> list[str]:
    return ["*" if each.is_a(Form.UNARY, "&") else "" for each in call.arguments]


def _unset_parameters(function: Node, state: State) -> tuple[str, ...]:
    """For each, how the caller's variable is left unwritten."""
    ways = {
        path[0].declaration: "*" if path[1:2] == ("*",) else "&"
        for path in _outliving(function, state, Origin.UNSET)
        if isinstance(path[0], Declarator)
    }
    return (
        tuple(ways.get(each, "") for each in function.parameters) if isinstance(function, Declaration) else ()
    )

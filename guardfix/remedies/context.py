"""One use, with the code around it."""

from functools import cached_property

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.effects import is_pure
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import function_at, node_spanning
from guardfix.cpp.syntax import Span
from guardfix.facts.answers import YES, Answer, no
from guardfix.facts.expansions import macro_at
from guardfix.facts.memory import Remembering
from guardfix.facts.services import Facts
from guardfix.facts.statuses import failing_status
from guardfix.facts.symbols import argument_of, call_by
from guardfix.facts.use import Use
from guardfix.remedies.outlook import Licence, Outlook
from guardfix.remedies.remedy import Extent, Rewrite


class UseContext(Remembering):
    def __init__(self, facts: Facts, outlook: Outlook, use: Use, licence: Licence = Licence()) -> None:  # noqa: B008
        self.facts, self.outlook, self.use, self.licence = facts, outlook, use, licence
        self.program, self.symbols, self.source, self.kind = (
            facts.program,
            facts.symbols,
            use.source,
            use.entry.kind,
        )
        self.syntax, self.macro = facts.program.syntax(*use.place), macro_at(*use.place)

    def of(self, use: Use) -> "UseContext":
        return UseContext(self.facts, self.outlook, use, self.licence)

    @cached_property
    def language(self) -> str:
        return self.program.language(self.source.path)

    @cached_property
    def on_device(self) -> bool:
        return self.facts.on_device(self.use.place)

    @cached_property
    def name(self) -> Node:
        """The node of the name; for inline PTX that of the `asm`, and for an operator its operation."""
        return node_spanning(self.syntax, self.use.name)

    @cached_property
    def access(self) -> Node | None:
        """The `object.name` of a field or method."""
        parent = self.name.parent
        return parent if parent and parent.is_a(Form.MEMBER, ".", "->") and not self.name.next else None

    @cached_property
    def call(self) -> Node | None:
        if self.kind in (Kind.FIELD, Kind.ENUMERATOR, Kind.HEADER) or self.use.pasted or not self._ends_name:
            return None
        call = call_by(self.name)
        return call if call and call.op == "(" and self.use.passed is None else None

    @property
    def node(self) -> Node:
        """All that the use spans: the name with its object and its arguments."""
        parent = self.name.parent
        return self.call or (
            parent if parent and parent.form is Form.MEMBER and not self.name.next else self.name
        )

    @property
    def _ends_name(self) -> bool:
        """Not so `cub::Sum` in `cub::Sum::Type`."""
        return self.name.form is Form.NAME and self.name.word_span.end == self.use.name.end

    @cached_property
    def template_arguments(self) -> list[Node]:
        arguments: list[Node] = []
        for child in self.name.children if self.name.form is Form.NAME else ():
            start = arguments[-1].end if arguments else self.use.name.end
            if child.start > start and self.syntax.code[start : child.start].strip() == "<,"[bool(arguments)]:
                arguments.append(child)
        return arguments

    @cached_property
    def wrapper(self) -> Span | None:
        """The macro in `NAMESPACE(mine)::cub::Sum`, where a project keeps CUB in a namespace of its own."""
        colons = self.name.start - len("::") * (not self.name.op.startswith("::"))
        if self.name.form is not Form.NAME or not self.syntax.code.startswith(")::", colons - 1):
            return None
        macro = self.syntax.word_before(self.syntax.pairs.get(colons - 1, colons))
        return Span(macro.start, colons) if self.syntax.text(macro) != "decltype" else None

    @cached_property
    def spelt(self) -> Span:
        """The name with its qualifiers, and for a method with its object."""
        if self.name.form is not Form.NAME or self.kind in (Kind.FIELD, Kind.HEADER):
            return self.use.name
        return Span(self.wrapper.start if self.wrapper else self.node.start, self.use.name.end)

    @cached_property
    def span(self) -> Span:
        """What a template's text replaces."""
        if self.name.form is not Form.NAME or self.kind is Kind.HEADER:
            return self.use.name
        if self.call or self.kind is Kind.FIELD or (self._ends_name and "::" in self.use.entry.name):
            return Span(min(self.spelt.start, self.node.start), self.node.end)
        closer = self.syntax.after(self.template_arguments[-1].end) + 1 if self.template_arguments else 0
        return Span(self.spelt.start, max(self.spelt.end, closer if "::" in self.use.entry.name else 0))

    @cached_property
    def arguments(self) -> list[Node] | None:
        if self.use.operands or self.kind is Kind.PTX:
            return [each.children[0] if each.role and each.children else each for each in self.name.children]
        return self.call.arguments if self.call else None

    @cached_property
    def outer_call(self) -> Node | None:
        """The innermost call in whose arguments it stands."""
        for node in (self.node, *self.node.ancestors()) if self.kind is not Kind.HEADER else ():
            if node.is_statement or node.form is Form.LIST:
                break
            if (call := argument_of(node)) and call.callee:
                return call
        return None

    @cached_property
    def statement(self) -> Node | None:
        return self.name.statement if self.kind is not Kind.HEADER else None

    @property
    def is_statement(self) -> bool:
        """Whether the use is all of an expression statement."""
        return self.node.parent is not None and self.node.parent.is_a(Form.EXPRESSION, ";")

    @cached_property
    def function(self) -> Declaration | None:
        return function_at(self.syntax, self.use.name.start)

    @cached_property
    def status_call(self) -> "UseContext | None":
        """The call that can fail in the use's stead: the use itself, or the one that it is an argument of."""
        use, call = self.use, self.outer_call
        if self.call and self.kind is Kind.FUNCTION:
            return self if failing_status(use.entry, use) else None
        name = call.callee if call else None
        if not name or not (callee := lookup(name.op.removeprefix("::"))) or not failing_status(callee, use):
            return None
        # Where a macro makes another name of it, nothing else can stand in its place.
        if self.facts.expansions.unevaluated(self.source, self.syntax, name.word_span):
            return None
        return self.of(use._replace(name=name.word_span, entry=callee, pasted=None))

    def is_pure(self, node: Node) -> bool:
        """A macro's parameter may stand for anything, so it counts as having side effects."""
        parameters = {*(self.macro.parameters or ()), "__VA_ARGS__"} if self.macro else set()
        names = [each for each in node.walk() if each.form is Form.NAME]
        bodies = (body.root for name in names for body in self.symbols.macros_at(name))
        expanded = (part for root in bodies for statement in root.children for part in statement.children)
        return (
            is_pure(node) and parameters.isdisjoint(name.op for name in names) and all(map(is_pure, expanded))
        )

    def never_produced(self, name: str | None = None) -> Answer:
        """Whether a missing value or type stays out of the code's reach, after all the other fixes too."""
        name = name or self.use.entry.name
        return (
            no(f"another fix supplies {name}, so a test for it can succeed", self.name)
            if self.outlook.is_produced(name)
            else YES
        )

    def rewrite(self, span: Span, text: str, extent: Extent = Extent.EXPRESSION) -> Rewrite:
        """Other text for a span, wherever the name is missing."""
        return Rewrite(self.source, span, text, self.use.gap, self.use, extent)

    def cut(self, span: Span) -> Rewrite:
        return self.rewrite(span, "", Extent.FRAGMENT)

    def cut_operand(self, operand: Node) -> Rewrite:
        """One side of a binary operator, with the operator."""
        before, after = operand.previous, operand.next
        return self.cut(
            Span(before.end, operand.end)
            if before
            else Span(operand.start, after.start if after else operand.end)
        )

    def cut_statement(self, statement: Node) -> Rewrite:
        return self.rewrite(statement.span, "", Extent.STATEMENTS)

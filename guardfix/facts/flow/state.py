"""What is known on one path after the call has failed."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.cpp.text import Source
from guardfix.facts.answers import Answer

UNREAD = "nothing reads the call's status on some path, so a failure would go unnoticed"
READS_UNSET = "what the call should have written is read after it fails"


class Origin(IntEnum):
    """What a value has to do with the failure. Of several operands, the highest counts."""

    OTHER = 0
    UNSET = 1  # The call would have written it.
    STATUS = 2


class Value(NamedTuple):
    origin: Origin = Origin.OTHER
    constant: str | None = None  # As it is spelt.
    truth: bool | None = None
    parts: "tuple[Value, ...]" = ()  # Of a pair, tuple or struct that holds the status.


UNRELATED = Value()
# A variable, or the name of one that is not local, and then the members and stars that lead to a part of it.
Path: TypeAlias = tuple[Declarator | str, ...]


class State(NamedTuple):
    has_failed: bool = False
    variables: tuple[tuple[Path, Value], ...] = ()
    is_noticed: bool = False  # The status has decided a branch, or has left the tree.
    is_told: bool = False  # A message has been shown since.
    is_counted: bool = False  # A test that bounds a loop has been passed since.

    def value_of(self, path: Path) -> Value:
        for known, value in reversed(self.variables):
            if known == path:
                return value
            if path[: len(known)] == known and value.origin is Origin.UNSET:
                return value if value.constant == "0" else Value(Origin.UNSET)  # Cleared as a whole.
        return UNRELATED

    def assigning(self, path: Path, value: Value) -> "State":
        kept = tuple(item for item in self.variables if item[0][: len(path)] != path)
        is_part = any(path[: len(known)] == known for known, _ in kept)
        return self._replace(variables=(*kept, (path, value)) if value.origin or is_part else kept)

    def has(self, origin: Origin) -> bool:
        return any(value.origin is origin for _, value in self.variables)

    def without(self, origin: Origin) -> "State":
        return self._replace(variables=tuple(item for item in self.variables if item[1].origin is not origin))


class Exit(NamedTuple):
    """A way out of a statement, other than on to the next."""

    how: str  # return, break, continue, goto, throw, or stop.
    state: State
    at: Node
    value: Value = UNRELATED


class Frame(NamedTuple):
    """The function or macro whose body is being followed."""

    home: Source  # The file whose includes say what names mean.
    bound: Mapping[str, list[Node]] | None = None  # Of a macro: the arguments of each parameter.
    invocation: Node | None = None
    caller: "Frame | None" = None
    entered: tuple[Node, ...] = ()  # The bodies that are open.

    def argument(self, node: Node) -> "tuple[list[Node], Frame] | None":
        """What a macro's parameter stands for. `pfn_##call` calls through a pointer, and gives the same."""
        if self.bound and self.caller and node.form is Form.NAME:
            arguments = self.bound.get(node.op.rpartition("##")[2])
            return None if arguments is None else (arguments, self.caller)
        return None

    def resolved(self, node: Node) -> "tuple[Node, Frame]":
        """Past parentheses, casts and a macro's parameters."""
        node, given = node.bare, self.argument(node.bare)
        if given and len(given[0]) == 1:
            return given[1].resolved(given[0][0])
        return self.resolved(node.children[-1]) if node.form is Form.CAST else (node, self)

    def arguments_of(self, call: Node) -> "list[tuple[Node, Frame]]":
        """With those that `__VA_ARGS__` stands for."""
        found, pending = [], [(each, self) for each in reversed(call.arguments)]
        while pending:
            node, frame = pending.pop()
            given = frame.argument(node)
            pending += [(each, given[1]) for each in reversed(given[0])] if given else []
            found += [] if given else [(node, frame)]
        return found

    def pointee(self, pointer: Node) -> Path | None:
        node, frame = self.resolved(pointer)
        if node.is_a(Form.UNARY, "&"):
            return frame.path(node.children[0])
        if node.is_a(Form.BINARY, "+", "-"):
            return frame.pointee(node.children[0])
        method = node.children[0] if node.form is Form.CALL and node.children[0].form is Form.MEMBER else None
        whole = frame.path(
            method.children[0] if method and method.children[-1].op in ("data", "get") else node
        )
        return (*whole, "*") if whole else None

    def path(self, node: Node) -> Path | None:
        node, frame = self.resolved(node)
        if isinstance(node, Declarator):
            return (node,)
        if node.form is Form.NAME:
            local = local_of(node)
            while not local and frame.bound is not None and frame.invocation and frame.caller:
                local, frame = local_named(node.op, frame.invocation, frame.invocation.start), frame.caller
            return (local or node.op,)
        is_member = node.is_a(Form.MEMBER, ".", "->") and len(node.children) == 2
        if is_member and node.children[0].text == "this":
            return (node.children[1].op,)
        if not (is_member or node.is_a(Form.UNARY, "*") or node.form is Form.INDEX) or not node.children:
            return None
        steps = ("*",) * (node.op != ".") + (node.children[-1].op,) * is_member
        return (*whole, *steps) if (whole := frame.path(node.children[0])) else None


class Refuted(Exception):
    """One path is enough to end the search."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def highest(values: Sequence[Value]) -> Value:
    """The first of those that have most to do with the failure."""
    return max(values, key=lambda value: value.origin, default=UNRELATED)


def is_local(path: Path) -> bool:
    """Whether it ends with its function, so that nobody else can read it."""
    first = path[0]
    if not isinstance(first, Declarator) or "*" in path:
        return False
    holds_temporary = first.value and ("const" in first.declaration.specifiers or "&&" in first.marks)
    if "&" in first.marks and not holds_temporary:
        return False
    return "static" not in first.declaration.specifiers

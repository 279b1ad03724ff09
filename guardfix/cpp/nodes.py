"""The tree of declarations, statements and expressions. A node's children are read when first asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from guardfix.cpp.forms import Form as Form
from guardfix.cpp.syntax import Span, Syntax
from guardfix.cpp.text import Source

LOOPS = (Form.WHILE, Form.DO, Form.FOR)
SCOPES = (Form.FILE, Form.NAMESPACE, Form.CLASS)
SIMPLE_STATEMENTS = (Form.EXPRESSION, Form.DECLARATION, Form.JUMP, Form.MACRO, Form.USING)
_CALLING = frozenset((Form.CALL, Form.MEMBER, Form.LAUNCH))
_START = attrgetter("start")
_BODIES = ("body", "handler")
_NONE: "list[Node]" = []  # The children of every leaf.

Children: TypeAlias = list["Node"] | Callable[["Node"], list["Node"]]


class Arm(NamedTuple):
    test: "Node | None"  # None for `else`.
    body: "Node"


class Node:
    __slots__ = (
        "_children",
        "at",
        "declared",
        "declaring",
        "end",
        "form",
        "op",
        "parent",
        "position",
        "role",
        "start",
        "syntax",
        "unread",
    )

    def __init__(
        self,
        syntax: Syntax,
        form: Form,
        span: tuple[int, int],
        op: str = "",
        children: Children | None = None,
    ) -> None:
        self.syntax, self.form, self.op, self.role = syntax, form, op, ""
        self.start, self.end = span
        self.at = span[0]  # Where its operator stands, or the last word of its name.
        self.parent: Node | None = None
        self.position = 0  # Among its parent's children.
        self.declaring: Node | None = None  # The nearest scope around it. Kept by `scopes`.
        self.declared: dict[str, list[Declarator]] | None = None  # Kept by `scopes`.
        self.unread: dict[str, list[Declaration]] | None = None  # Kept by `scopes`.
        self._children: Children | None = children or _NONE
        if type(children) is list:
            self._adopt(children)

    def _adopt(self, children: "list[Node]") -> "list[Node]":
        for position, child in enumerate(children):
            child.parent, child.position = self, position
        return children

    @property
    def children(self) -> "list[Node]":
        """In the order of the text. Empty while they are being read."""
        if isinstance(read := self._children, list):
            return read
        if read is None:
            return []
        self._children = None
        self._children = children = self._adopt(read(self))
        return children

    @property
    def is_being_read(self) -> bool:
        return self._children is None

    @property
    def source(self) -> Source:
        assert self.syntax.source
        return self.syntax.source

    @property
    def written(self) -> str:
        """With its comments and literals."""
        return self.source.text[self.start : self.end]

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def text(self) -> str:
        """Without comments, and with the insides of literals blank."""
        return self.syntax.code[self.start : self.end]

    @property
    def word(self) -> str:
        """The last word of a name."""
        return self.op.rpartition("::")[2]

    @property
    def word_span(self) -> Span:
        return Span(self.at, self.at + len(self.word))

    def as_a(self, role: str) -> "Node":
        self.role = role
        return self

    def is_a(self, form: Form, *ops: str) -> bool:
        return self.form is form and (not ops or self.op in ops)

    def holds(self, other: "Node") -> bool:
        return self.syntax is other.syntax and self.start <= other.start and other.end <= self.end

    def part(self, role: str) -> "Node | None":
        for child in self.children:
            if child.role == role:
                return child
        return None

    def parts(self, role: str) -> "list[Node]":
        return [child for child in self.children if child.role == role]

    def ancestors(self) -> "Iterator[Node]":
        """Innermost first."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def around(self, *forms: Form) -> "Node | None":
        """The innermost ancestor of one of the forms."""
        node = self.parent
        while node and node.form not in forms:
            node = node.parent
        return node

    def walk(self, *closed: Form) -> "Iterator[Node]":
        """Itself and all in it, in the order of the text. Nodes of the `closed` forms are not entered."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if node._children and node.form not in closed:
                pending += node.children[::-1]

    def innermost(self, offset: int) -> "Node":
        """The smallest node in it that holds an offset."""
        node = self
        while child := node.child_at(offset):
            node = child
        return node

    def child_at(self, offset: int) -> "Node | None":
        children = read if isinstance(read := self._children, list) else self.children
        index = bisect_right(children, offset, key=_START)
        return children[index - 1] if index and offset < children[index - 1].end else None

    @property
    def previous(self) -> "Node | None":
        return self.parent.children[self.position - 1] if self.parent and self.position else None

    @property
    def next(self) -> "Node | None":
        later = self.parent.children[self.position + 1 : self.position + 2] if self.parent else []
        return later[0] if later else None

    @property
    def is_statement(self) -> bool:
        """One of a block, or the body of a control statement."""
        if not self.parent or self.parent.form in (Form.FUNCTION, Form.LAMBDA):
            return False
        return self.parent.form is Form.BLOCK or self.role in _BODIES

    @property
    def statement(self) -> "Node | None":
        """The innermost statement that it is, or is part of."""
        node: Node | None = self
        while node and not node.is_statement:
            node = node.parent
        return node

    @property
    def statements(self) -> "list[Node]":
        """Those of a block. A body without braces is its own only statement."""
        return self.children if self.form is Form.BLOCK else [self]

    @property
    def arms(self) -> list[Arm]:
        """Of an `if`."""
        bodies = self.parts("body")
        return [
            Arm(test if (test := body.previous) and test.role == "test" else None, body) for body in bodies
        ]

    @property
    def arguments(self) -> "list[Node]":
        """Of a call."""
        return self.children[1:]

    @property
    def callee(self) -> "Node | None":
        """The name that a call calls: of a function, a macro, a method or a kernel."""
        if self.form not in _CALLING:
            return None
        called = self.children[0].bare if self.form is Form.CALL else self
        if called.form in (Form.MEMBER, Form.LAUNCH):
            called = called.children[-1 if called.form is Form.MEMBER else 0]
        return called if called is not self and called.form is Form.NAME else None

    @property
    def bare(self) -> "Node":
        """Without the parentheses that it consists of."""
        node = self
        while node.form is Form.GROUP and len(node.children) == 1:
            node = node.children[0]
        return node

    @property
    def grouped(self) -> "Node":
        """With the parentheses around it."""
        node = self
        while node.parent and node.parent.form is Form.GROUP and len(node.parent.children) == 1:
            node = node.parent
        return node

    def __repr__(self) -> str:
        return f"<{self.form.name} {' '.join(self.text.split())[:60]}>"


class Declarator(Node):
    """One declared name, with what stands around it: `*p[3] = {}`."""

    __slots__ = ("marks",)
    marks: str  # Of `*`, `&`, `...`, `[]` and `()`, those that it has. A function's pointer has `(*)`.

    @property
    def declaration(self) -> "Declaration":
        assert isinstance(self.parent, Declaration)
        return self.parent

    @property
    def is_function(self) -> bool:
        return self.marks.endswith("()")

    @property
    def value(self) -> Node | None:
        return self.part("value")


class Declaration(Node):
    """A namespace, class, enumeration or function, or any other declaration."""

    __slots__ = ("_declarators", "_inner_scope", "_names", "braces", "is_template", "only_name", "specifiers")
    _declarators: list[Declarator] | None
    _inner_scope: tuple[str, ...] | None
    _names: list[Node] | None
    specifiers: frozenset[str]  # The words before its name, those of its type among them.
    braces: Span | None  # What its body's braces hold.
    is_template: bool
    only_name: str  # Where its tokens show, unread, that it declares this name and no other.

    def __init__(self, syntax: Syntax, form: Form, span: tuple[int, int], children: Children) -> None:
        Node.__init__(self, syntax, form, span, "", children)
        self._declarators = self._inner_scope = self._names = None
        self.only_name = ""

    @property
    def head(self) -> Span:
        """All before its body."""
        return Span(self.start, self.braces.start - 1 if self.braces else self.end)

    @property
    def type(self) -> Node | None:
        return self.part("type")

    @property
    def body(self) -> Node | None:
        """A function's block."""
        return self.part("body")

    @property
    def declarators(self) -> list[Declarator]:
        if self._declarators is None and self.children:
            self._declarators = self._in_role("declarator")
        return self._declarators or []

    @property
    def enumerators(self) -> list[Declarator]:
        return self._in_role("enumerator") if self.form is Form.ENUM else []

    def _in_role(self, role: str) -> list[Declarator]:
        return [child for child in self.children if child.role == role and isinstance(child, Declarator)]

    @property
    def members(self) -> "list[Declaration]":
        return [each for each in self.children if isinstance(each, Declaration) and each.role == "member"]

    @property
    def names(self) -> list[Node]:
        """Each name that it declares, but for enumerators."""
        if self._names is None and self.children:  # Each member of a class asks for its name.
            self._names = [
                child for child in self.children if child.role in ("name", "declarator") and child.op
            ]
        return self._names or []

    @property
    def name(self) -> str:
        """The first, without qualifiers. That of a namespace may have several parts."""
        if self.form is Form.NAMESPACE:
            return self.op
        return names[0].word if (names := self.names) else ""

    @property
    def function(self) -> Declarator | None:
        """Its declarator, if it is a function or a prototype."""
        return each[0] if (each := self.declarators) and each[0].is_function else None

    @property
    def parameters(self) -> "list[Declaration]":
        listed = self.function.parts("parameter") if self.function else []
        return [each for each in listed if isinstance(each, Declaration) and each.text != "void"]

    @property
    def parameter_types(self) -> list[list[str]]:
        """The tokens of each, without its name and its default."""
        marks = ([each.marks for each in parameter.declarators] for parameter in self.parameters)
        return [
            [*(its.type.text.split() if its.type else ()), *filter(None, more)]
            for its, more in zip(self.parameters, marks, strict=True)
        ]

    @property
    def result(self) -> str:
        """A function's result type, without template arguments, and with any macros among its words."""
        if not (function := self.function) or self.is_structor:
            return "void"
        if trailing := function.part("result"):
            return trailing.op
        return f"{self.type.op if self.type else ''} {function.marks.removesuffix('()')}".strip()

    @property
    def qualifiers(self) -> list[str]:
        """The words after a function's parameters: `const`, `noexcept`, `override`."""
        return [each.op for each in self.function.parts("qualifier")] if self.function else []

    @property
    def outer(self) -> "Declaration | None":
        node = self.parent
        while node is not None and not isinstance(node, Declaration):
            node = node.parent
        return node

    @property
    def in_class(self) -> bool:
        return self.role == "member" and self.parent is not None and self.parent.form is Form.CLASS

    @property
    def scope(self) -> tuple[str, ...]:
        """The namespaces and classes around it, outermost first, with those that qualify its name."""
        around = outer.inner_scope if (outer := self.outer) else ()
        if self.form is Form.NAMESPACE or not (names := self.names) or "::" not in names[0].op:
            return around
        return (*around, *filter(None, names[0].op.split("::")[:-1]))

    @property
    def inner_scope(self) -> tuple[str, ...]:
        """The scope in which a name inside it is looked up."""
        if self._inner_scope is None:
            own = self.name.split("::") if self.form in SCOPES else ()
            self._inner_scope = (*self.scope, *filter(None, own))
        return self._inner_scope

    @property
    def is_member(self) -> bool:
        """In a class, or defined outside one under a qualified name."""
        return self.in_class or (
            self.form is not Form.NAMESPACE and any("::" in n.op for n in self.names[:1])
        )

    @property
    def is_structor(self) -> bool:
        """A constructor or destructor."""
        return self.function is not None and self.scope[-1:] == (self.name.removeprefix("~"),)

    @property
    def is_destructor(self) -> bool:
        return self.name.startswith("~")

    @property
    def is_alias(self) -> bool:
        return not self.specifiers.isdisjoint(("typedef", "using"))

"""Whether all lanes of a warp get to a place together."""

from guardfix.cpp.nodes import LOOPS, Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_of, names_of
from guardfix.facts.answers import YES, Answer, every, unknown
from guardfix.facts.symbols import Symbols, call_by
from guardfix.facts.values import only_read
from guardfix.files.listing import UNIT_SUFFIXES

_SAME_IN_A_BLOCK = ("blockIdx", "blockDim", "gridDim", "warpSize")
_UNFOLLOWED = (Form.UNKNOWN, Form.HEADED, Form.MACRO, Form.LABEL, Form.LAMBDA, Form.SWITCH)
_ARITHMETIC = (Form.BINARY, Form.CHOICE, Form.GROUP)
_DEEPEST = 4  # Calls, or macros, inside each other.


def whole_warp_reaches(symbols: Symbols, node: Node, depth: int = 0) -> Answer:
    """Lanes that have left the kernel do not count, since no `_sync` function waits for them."""
    function = node.around(Form.FUNCTION)
    if not isinstance(function, Declaration) or depth > _DEEPEST or not _Lanes(symbols, function).stay(node):
        return unknown("some lanes of a warp may not get there", node)
    if "__global__" in function.specifiers:
        return YES
    names = symbols.names_of(function.function) if function.function else []
    if not names or function.is_member or not function.source.path.endswith(UNIT_SUFFIXES):
        return unknown("its function may have callers outside the tree", function)
    return every(
        whole_warp_reaches(symbols, name, depth + 1)
        if call_by(name)
        else unknown("its function is passed on", name)
        for name in names
    )


class _Lanes:
    """The lanes of a warp that entered a function together."""

    def __init__(self, symbols: Symbols, function: Declaration) -> None:
        self._symbols, self._function = symbols, function
        self._is_kernel = "__global__" in function.specifiers
        self._assumed: set[Declarator] = set()  # A loop's counter depends on itself.

    def stay(self, node: Node) -> bool:
        """Whether none of them leaves the others on the way to a node."""
        for part in self._function.walk():
            is_jump = part.form is Form.JUMP and not (
                part.op == "return" and (self._is_kernel or part.parent is self._function.body)
            )
            if is_jump or part.form in _UNFOLLOWED or self._hides_control(part):
                return False
        return self._all_take(node)

    def _hides_control(self, node: Node, depth: int = 0) -> bool:
        """Whether it is a macro that does more than give a value."""
        macros = self._symbols.macros_at(node, self._function.source)
        return any(
            depth > _DEEPEST
            or (part.is_statement and part.form is not Form.EXPRESSION)
            or part.form is Form.ASSIGN
            or part.op in ("++", "--")
            or self._hides_control(part, depth + 1)
            for macro in macros
            for part in macro.root.walk()
        )

    def _all_take(self, node: Node) -> bool:
        for outer in node.ancestors():
            if outer is self._function:
                break
            if outer.form is Form.IF or outer.form in LOOPS:
                tests = [*outer.parts("test"), *outer.parts("range")]
            elif outer.form is Form.CHOICE or outer.is_a(Form.BINARY, "&&", "||"):
                tests = outer.children[:1]
            else:
                tests = []
            is_argument = outer.form is Form.CALL and self._symbols.macros_at(outer)
            deciding = (each for each in tests if outer.form in LOOPS or each.end <= node.start)
            if is_argument or not all(map(self._is_same, deciding)):
                return False
        return True

    def _is_same(self, value: Node, depth: int = 0) -> bool:
        """Whether every lane has the same value for it."""
        if value.form is Form.NAME:
            return self._names_the_same(value, depth)
        if value.is_a(Form.MEMBER, "."):
            return value.children[0].op in _SAME_IN_A_BLOCK and not local_of(value.children[0])
        is_arithmetic = value.form in _ARITHMETIC or value.is_a(Form.UNARY, "-", "+", "!", "~")
        if is_arithmetic or value.form in (Form.BLOCK, Form.EXPRESSION):
            return all(self._is_same(each, depth) for each in value.children)
        return value.form is Form.LITERAL

    def _names_the_same(self, name: Node, depth: int) -> bool:
        if macros := self._symbols.macros_at(name, self._function.source):
            return depth < _DEEPEST and all(self._is_same(each.root, depth + 1) for each in macros)
        if depth:  # In a macro's body, a name means whatever is declared where it is expanded.
            return False
        if local := local_of(name):
            return self._holds_the_same(local)
        declared = self._symbols.declarations(name.source, name.word)
        if self._function.is_member or not declared:
            return name.op == "warpSize"
        return all(not each.specifiers.isdisjoint(("const", "constexpr")) for each in declared)

    def _holds_the_same(self, local: Declarator) -> bool:
        if local in self._assumed or local.declaration.role == "template":
            return True
        self._assumed.add(local)
        if local.declaration.role == "parameter":
            starts_the_same = self._is_kernel
        else:
            starts_the_same = local.value is not None and self._is_same(local.value)
        return starts_the_same and not local.marks and all(map(self._keeps_the_same, names_of(local)))

    def _keeps_the_same(self, name: Node) -> bool:
        parent = name.parent
        if parent and not name.position and (parent.form is Form.ASSIGN or parent.op in ("++", "--")):
            return all(map(self._is_same, parent.children[1:])) and self._all_take(parent)
        return bool(only_read(self._symbols, name))

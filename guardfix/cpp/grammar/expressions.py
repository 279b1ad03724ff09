"""Expressions, by precedence climbing. What brackets hold is read when it is asked for."""

from typing import Self

from guardfix.catalog.entries import Kind
from guardfix.cpp.grammar.names import Names
from guardfix.cpp.nodes import Children, Form, Node
from guardfix.cpp.tokens import (
    CLASS_WORDS,
    OPENERS,
    SPECIFIERS,
    STATEMENT_WORDS,
    TYPE_OF_WORDS,
    UNEVALUATED_WORDS,
    Row,
    is_identifier,
    is_literal,
    is_word,
)

DEEPEST = 100
_LEVELS = (
    ",",
    "=",
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >=",
    "<=>",
    "<< >>",
    "+ -",
    "* / %",
    ".* ->*",
)
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_ASSIGNING, _TIGHTEST = _PRECEDENCE["="], len(_LEVELS) + 1
_PRECEDENCE |= dict.fromkeys("? += -= *= /= %= &= |= ^= <<= >>=".split(), _ASSIGNING)
_SPELT = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitor": "|", "bitand": "&", "xor": "^"}
_POSTFIXES = frozenset("( [ { . -> :: ++ -- ... <<< <<".split())
_PREFIXES = frozenset("! ~ + - * & ++ -- # not delete co_await __extension__".split())


class Stuck(Exception):
    """The tokens are no expression."""


class Expressions(Names):
    _index = _limit = _depth = 0

    def statements(self) -> list[Node]:
        raise NotImplementedError

    def parameters(self, first: int, limit: int, role: str) -> list[Node]:
        raise NotImplementedError

    def _primary(self) -> Node:
        raise NotImplementedError

    def inside(self, index: int, owner: Node) -> Self:
        return self.__class__(self.row.inside(index), owner)

    def beside(self, owner: Node) -> Self:
        """The same tokens, for another node's children."""
        return self.__class__(self.row, owner)

    def expression(self, first: int, limit: int) -> Node:
        """All of the tokens as one: an expression, or else a type, or else UNKNOWN."""
        self._index, self._limit, self._depth = first, limit, 0
        try:
            node = self._binary(1)
            if self._index == limit:
                return node
        except Stuck:
            pass
        return self.type(first, limit) if self.type_likeness(first, limit) else self.unknown(first, limit)

    def items(self, first: int = 0, limit: int | None = None) -> list[Node]:
        """The arguments of a call, or the entries of a list. A macro's argument may be statements."""
        limit = self.row.count if limit is None else limit
        return [self._item(*item) for item in self.commas(first, limit)]

    def _item(self, first: int, limit: int) -> Node:
        if first < limit and (";" in self.texts[first:limit] or self.texts[first] in STATEMENT_WORDS):
            return self._block(first, limit, "")
        return self.expression(first, limit)

    def block(self, index: int) -> Node:
        return self._block(index, index + 1, "{")

    def _block(self, first: int, limit: int, op: str) -> Node:
        def read(node: Node) -> list[Node]:
            row = self.row.inside(first) if op else Row(self.row.syntax, node.start, node.end)
            return self.__class__(row, node).statements()

        return self.node(Form.BLOCK, first, limit, op, read)

    def unknown(self, first: int, limit: int) -> Node:
        return self.node(
            Form.UNKNOWN, first, limit, children=lambda node: self.beside(node)._loose(first, limit)
        )

    def type(self, first: int, limit: int) -> Node:
        words, index = [], first
        while index < limit:
            text, end = self.texts[index], index + 1
            if text == "::" or is_identifier(text):
                end = self.name_end(index, limit, in_type=True)
                words += [self.spelling(index, end)[0]] if self.texts[end] != "(" or end == limit else []
            elif (
                text not in SPECIFIERS and text not in CLASS_WORDS and text not in OPENERS and '"' not in text
            ):
                words.append(text)
            index = end

        def read(node: Node) -> list[Node]:
            return self.beside(node)._loose(first, limit, in_type=True)

        return self.node(Form.TYPE, first, limit, " ".join(words), read)

    def _loose(self, index: int, limit: int, in_type: bool = False) -> list[Node]:
        """The names and brackets among some tokens, with the calls and members that they form."""
        found, self._limit, self._depth = [], limit, 0
        while index < limit:
            text, self._index = self.texts[index], index
            try:
                if in_type and (text == "::" or is_identifier(text)):
                    self._index = self.name_end(index, limit, in_type=True)
                    found.append(self.name(index, self._index))
                elif in_type and text == "(" and not self.texts[index - 1].startswith("__"):
                    found.append(self._parameter_group(index))
                elif is_identifier(text) or text in OPENERS or text in UNEVALUATED_WORDS or text == "::":
                    found.append(self._postfixes(index, self._primary(), is_loose=True))
                elif text in (".", "->") and is_identifier(self.texts[index + 1]) and index + 1 < limit:
                    found.append(self._member(index, []))
            except Stuck:
                self._index = index
            index = max(self._index, index + 1)
        return found

    def _parameter_group(self, index: int) -> Node:
        """The parentheses of a function's type."""

        def read(node: Node) -> list[Node]:
            inner = self.inside(index, node)
            return inner.parameters(0, inner.row.count, "parameter")

        return self.node(Form.GROUP, index, index + 1, "(", read)

    def spelling(self, first: int, limit: int) -> tuple[str, int, list[tuple[int, int]]]:
        """Of a name: its text without template arguments, its last word's index, and those arguments."""
        if limit == first + 1:
            return self.texts[first], first, []
        text, last, lists, index = "", first, [], first
        while index < limit:
            token, end = self.texts[index], index + 1
            if token == "<" and "operator" not in text:
                end = self.arguments_end(index, limit, in_type=True) or limit
                lists.append((index + 1, end - 1))
            elif token != "template":
                last = index if not text or text.endswith("::") else last
                text += token
            index = end
        return text, last, lists

    def name(self, first: int, limit: int) -> Node:
        text, last, lists = self.spelling(first, limit)
        node = self.node(Form.NAME, first, limit, text, self._template_arguments(lists) if lists else None)
        node.at = self.row.starts[last]
        return node

    def _template_arguments(self, lists: list[tuple[int, int]]) -> Children:
        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            items = (item for bounds in lists for item in reader.commas(*bounds, in_type=True))
            return [
                reader.type(*it) if reader.type_likeness(*it) == 2 else reader.expression(*it) for it in items
            ]

        return read

    def _peek(self, ahead: int = 0) -> str:
        return self.texts[index] if (index := self._index + ahead) < self._limit else ""

    def _made(self, form: Form, first: int, op: str, children: Children, at: int) -> Node:
        node = self.node(form, first, self._index, op, children)
        node.at = self.row.starts[at]
        return node

    def _operator(self) -> tuple[str, int]:
        """The next binary operator, and how many tokens it takes."""
        text, length = self.texts[self._index] if self._index < self._limit else "", 1
        while text in (">", ">>") and self._peek(length) in (">", "="):
            if not self.row.touches_next(self._index + length - 1):
                break
            text, length = text + self._peek(length), length + 1
        return _SPELT.get(text, text), length

    def _binary(self, least: int) -> Node:
        first, left = self._index, self._unary()
        while self._index < self._limit:
            (symbol, length), at = self._operator(), self._index
            if (level := _PRECEDENCE.get(symbol, 0)) < least:
                return left
            self._index += length
            if symbol == "?":
                left = self._choice(first, left, at)
            elif level == _ASSIGNING:
                left = self._made(Form.ASSIGN, first, symbol, [left, self._deeper(level)], at)
            else:
                left = self._made(Form.BINARY, first, symbol, [left, self._binary(level + 1)], at)
        return left

    def _deeper(self, least: int) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise Stuck
        node = self._binary(least)
        self._depth -= 1
        return node

    def _choice(self, first: int, test: Node, at: int) -> Node:
        chosen = self._deeper(1)
        if self._peek() != ":":
            raise Stuck
        self._index += 1
        return self._made(Form.CHOICE, first, "?", [test, chosen, self._deeper(_ASSIGNING)], at)

    def _unary(self) -> Node:
        first, text = self._index, self._peek()
        if text in _PREFIXES or text == "throw" or (text == "sizeof" and self._peek(1) not in ("(", "...")):
            self._index += 1 + (text == "delete" and self._peek(1) == "[")
            operand = [self._deeper(_ASSIGNING if text == "throw" else _TIGHTEST)] if self._peek() else []
            if not operand and text != "throw":
                raise Stuck
            form = Form.UNEVALUATED if text == "sizeof" else Form.UNARY
            return self._made(form, first, _SPELT.get(text, text), operand, first)
        if text == "(" and self._is_cast():
            self._index += 1
            inner = self.inside(first, self.owner)
            return self._made(
                Form.CAST, first, "(", [inner.type(0, inner.row.count), self._deeper(_TIGHTEST)], first
            )
        return self._postfixes(first, self._primary())

    def _is_cast(self) -> bool:
        after = self._peek(1)
        is_operand = (is_word(after) and after not in _SPELT) or is_literal(after) or after in ("{", "~", "!")
        if not is_operand and after not in ("(", "::", "&", "*", "-", "+", "++", "--"):
            return False
        inner = self.inside(self._index, self.owner)
        likeness = inner.type_likeness(0, inner.row.count)
        if likeness != 1 or is_operand:
            return likeness > 0
        operand = self.inside(self._index + 1, self.owner) if after == "(" else None
        if operand and len(operand.commas(0, operand.row.count)) != 1:
            return False  # `(std::max)(a, b)`
        # `(name)(x)` and `(name)&x`: a macro puts its parameters in parentheses, and other code its types.
        is_value = self.row.syntax.is_macro or inner.is_variable(0) or inner.is_catalogued(0, Kind.FUNCTION)
        return not is_value and (
            after == "(" or (bool(self._peek(2)) and self.row.touches_next(self._index + 1))
        )

    def _postfixes(self, first: int, node: Node, is_loose: bool = False) -> Node:
        while (at := self._index) < self._limit and (text := self.texts[at]) in _POSTFIXES:
            is_constructed = (
                text == "{" and (node.form is Form.NAME or node.op in TYPE_OF_WORDS) and not is_loose
            )
            if text in ("(", "[") or is_constructed:
                self._index += 1
                node = self._bracketed(Form.INDEX if text == "[" else Form.CALL, first, at, node)
            elif text in (".", "->", "::") and (is_word(self._peek(1)) or self._peek(1) == "~"):
                node = self._member(first, [node])
            elif text in ("++", "--", "..."):
                self._index += 1
                node = self._made(Form.POSTFIX, first, text, [node], at)
            elif text == "<<<" or (text == "<<" and self._peek(1) == "<"):
                node = self._launch(first, node)
            else:
                break
        return node

    def _launch(self, first: int, kernel: Node) -> Node:
        at = self._index
        self._index = end = self.launch_end(at, self._limit)
        if self.texts[end - 1] != ">":
            raise Stuck
        start = at + 1 + (self.texts[at] == "<<")
        return self._made(
            Form.LAUNCH, first, "<<<", lambda node: [kernel, *self.beside(node).items(start, end - 3)], at
        )

    def _bracketed(self, form: Form, first: int, opener: int, *leading: Node) -> Node:
        def read(node: Node) -> list[Node]:
            return [*leading, *self.inside(opener, node).items()]

        node = self.node(form, first, opener + 1, self.texts[opener], read)
        node.at = self.row.starts[opener]
        return node

    def _member(self, first: int, leading: list[Node]) -> Node:
        at = self._index
        self._index = self.name_end(at + 1, self._limit, in_type=False)
        return self._made(Form.MEMBER, first, self.texts[at], [*leading, self.name(at + 1, self._index)], at)

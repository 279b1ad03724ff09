"""The operands that expressions are built from: names, literals, brackets, lambdas and the like."""

from guardfix.cpp.grammar.expressions import Expressions, Stuck
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.tokens import (
    CLASS_WORDS,
    OPENERS,
    SPECIFIERS,
    STATEMENT_WORDS,
    UNEVALUATED_WORDS,
    VALUE_WORDS,
    is_identifier,
    is_literal,
    is_word,
)

_CASTS = frozenset(("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"))
ASM_WORDS = ("asm", "__asm", "__asm__")
_SPECIAL_NAMES = _CASTS.union(ASM_WORDS)
_NO_NAMES = STATEMENT_WORDS | SPECIFIERS - {"typename", "template"} | CLASS_WORDS


class Primaries(Expressions):
    def captures(self) -> list[Node]:
        raise NotImplementedError

    def _primary(self) -> Node:
        first, text = self._index, self._peek()
        self._index += 1
        if is_identifier(text) and text not in _SPECIAL_NAMES and not self._peek().startswith('"'):
            return self._name(first)
        if text == "(":
            return self._group(first)
        if text == "{":
            return (
                self.block(first)
                if self.holds_statements(first)
                else self._bracketed(Form.LIST, first, first)
            )
        if text == "[":
            return self._lambda(first)
        if text == "." and is_word(self._peek()):
            self._index = first
            return self._member(first, [])
        if is_literal(text) or text in VALUE_WORDS or (is_identifier(text) and self._peek().startswith('"')):
            return self._literal(first)
        if text in UNEVALUATED_WORDS:
            return self._unevaluated(first)
        if (
            text in _CASTS
            and (end := self.arguments_end(first + 1, self._limit, True))
            and self.texts[end] == "("
        ):
            self._index = end
            return self._made(Form.CAST, first, text, [self.type(first + 2, end - 1), self._primary()], first)
        if text == "new" or (text == "::" and self._peek() == "new"):
            self._index += text == "::"
            return self._new(first)
        if text in ASM_WORDS:
            return self._asm(first)
        if not (is_word(text) or text == "::") or text in _NO_NAMES:
            raise Stuck
        return self._name(first + (text == "typename" and bool(self._peek())))

    def _name(self, first: int) -> Node:
        self._index = self.name_end(first, self._limit, in_type=False)
        return self.name(first, self._index)

    def _group(self, at: int) -> Node:
        return self.node(Form.GROUP, at, at + 1, "(", lambda node: self.inside(at, node)._grouped())

    def _grouped(self) -> list[Node]:
        return [self._item(0, self.row.count)] if self.row.count else []

    def holds_statements(self, brace: int) -> bool:
        """Whether the braces are a block's, and not a list's."""
        row = self.row
        if row.syntax.code.find(";", row.starts[brace], row.ends[brace]) < 0:
            return False
        texts = row.inside(brace).texts
        is_headed = texts[1:3] == ["(", "{"] and is_identifier(texts[0])
        return is_headed or ";" in texts or not STATEMENT_WORDS.isdisjoint(texts)

    def _literal(self, first: int) -> Node:
        """Strings side by side are one, with the macros between them."""
        text = self.texts[first]
        if '"' not in text and not is_identifier(text):
            return self.node(Form.LITERAL, first, first + 1, "'" if text[-1] == "'" else text)
        while '"' in (more := self._peek()) or is_identifier(more) or more == "#":
            self._index += 1 + (is_identifier(more) and self._peek(1) == "(")
        limit = self._index
        return self.node(
            Form.LITERAL, first, limit, '"', lambda node: self.beside(node)._in_string(first, limit)
        )

    def _in_string(self, first: int, limit: int) -> list[Node]:
        found = []
        for index in (index for index in range(first, limit) if is_identifier(self.texts[index])):
            start, end = index - (self.texts[index - 1] == "#"), index + 1 + (self.texts[index + 1] == "(")
            found.append(self.expression(max(start, first), min(end, limit)))
        return found

    def _unevaluated(self, first: int) -> Node:
        self._index += self._peek() == "..."
        start = self._index
        self._index += self._peek() == "("
        self._index += self.texts[first] == "requires" and self._peek() == "{"
        if start == self._index:
            raise Stuck
        reader = self.beside(self.owner)
        operands = [reader.expression(index, index + 1) for index in range(start, self._index)]
        return self._made(Form.UNEVALUATED, first, self.texts[first], operands, first)

    def _new(self, first: int) -> Node:
        while (text := self._peek()) and (is_word(text) or text in OPENERS or text in ("::", "*")):
            is_name = is_word(text) or text == "::"
            self._index = self.name_end(self._index, self._limit, True) if is_name else self._index + 1
        return self._made(Form.UNARY, first, "new", [self.unknown(first + 1, self._index)], first)

    def _asm(self, first: int) -> Node:
        limit = min(self._limit, first + 5)  # After `volatile inline goto`.
        if (opener := self.row.find("(", first, limit)) == limit:
            raise Stuck
        self._index = opener + 1

        def read(node: Node) -> list[Node]:
            inner, colons, operands = self.inside(opener, node), 0, []
            for index, text in enumerate(inner.texts):
                colons += text.count(":")
                if text == "(" and colons:
                    operands.append(
                        inner.expression(index, index + 1).as_a("input" if colons > 1 else "output")
                    )
            return operands

        return self.node(Form.ASM, first, opener + 1, "asm", read)

    def _lambda(self, first: int) -> Node:
        """Or the designator in `[index] = value`."""
        if self._peek() == "=":
            return self._bracketed(Form.INDEX, first, first)
        body = self.row.find("{", first, self._limit)
        if body == self._limit:
            raise Stuck
        self._index = body + 1

        def read(node: Node) -> list[Node]:
            captures, arrow = self.inside(first, node), self.row.find("->", first, body)
            children = [item.as_a("capture") for item in captures.captures()]
            if (opener := self.row.find("(", first, arrow)) < arrow:
                inner = self.inside(opener, node)
                children += inner.parameters(0, inner.row.count, "parameter")
            result = [self.type(arrow + 1, body).as_a("result")] if arrow < body else []
            return [*children, *result, self.block(body).as_a("body")]

        return self.node(Form.LAMBDA, first, body + 1, children=read)

"""The statements of a block, and the members of a file, a namespace or a class."""

from guardfix.catalog.entries import Kind
from guardfix.cpp.grammar.declarations import ATTRIBUTES, TRAILING, Declarations, Head
from guardfix.cpp.grammar.expressions import DEEPEST
from guardfix.cpp.grammar.primaries import ASM_WORDS
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.tokens import CLASS_WORDS, SPECIFIERS, STATEMENT_WORDS, TYPE_WORDS, is_identifier, is_word

Read = tuple[Node, int]  # A node, and the index after it.

_JUMPS = ("return", "co_return", "break", "continue", "goto")
_LOOPS = {"while": Form.WHILE, "for": Form.FOR, "switch": Form.SWITCH}
_ACCESS = ("public", "protected", "private")
_AFTER_NAME = frozenset(("", ";", ",", "=", "(", "[", "{", ":"))
_STARTS_MEMBER = frozenset(("", "template", "namespace", "using", "typedef", "extern", "class", *_ACCESS))
_DECLARATIVE = (SPECIFIERS | CLASS_WORDS | ATTRIBUTES) - {"__extension__", "typename"}
_AFTER_PARAMETERS = TRAILING - {"const"}
_MOST_MACROS = 16  # Before one declaration.


class Statements(Declarations):
    def statements(self) -> list[Node]:
        found, index = [], 0
        while index < self.row.count:
            node, end = self._statement(index, 0)
            found.append(node)
            index = max(end, index + 1)
        return found

    def members(self) -> list[Node]:
        found, index = [], 0
        while index < self.row.count:
            if self.texts[index] == ";":
                index += 1
                continue
            node, end = self._member_at(index)
            found.append(node.as_a("member"))
            index = max(end, index + 1)
        return found

    def _member_at(self, index: int) -> Read:
        texts, count, text = self.texts, self.row.count, self.texts[index]
        if text in _ACCESS and ":" in texts[index + 1 : index + 3]:
            end = texts.index(":", index) + 1
            return self.node(Form.LABEL, index, end, text), end
        if text in ("namespace", "inline", "extern") and (namespace := self._namespace(index)):
            return namespace
        if text == "extern" and '"' in texts[index + 1] and texts[index + 2] == "template":
            return self._macro(index, index + 2)
        if text == "static_assert" or text in ASM_WORDS:
            return self._expression_statement(index, count)
        if is_identifier(text) and text not in ATTRIBUTES and (after := self._member_macro_end(index)):
            return self._macro(index, after)
        head = self.head(index, count)
        if using := self._using(head):
            return using
        if head.stop == index:
            return self.unknown(index, index + 1), index + 1
        node, end = self.declaration(head, count)
        is_invocation = head.name == index and node.form is Form.DECLARATION and texts[index + 1] == "("
        if is_invocation and not self._names_own_class(index) and is_identifier(text):
            return self._expression_statement(index, count)
        return node, end

    def _member_macro_end(self, index: int) -> int | None:
        """After an invocation that is no part of the declaration which follows it."""
        texts, row = self.texts, self.row
        if texts[index + 1] != "(":
            end = index
            while texts[end].isupper() and is_identifier(texts[end]) and end < index + _MOST_MACROS:
                end += 1
            gap = row.line_ends_before(index + 1) if end > index else 0
            is_apart = gap > 1 or (gap and texts[end] in _STARTS_MEMBER) or not texts[index + 1]
            return index + 1 if is_apart or texts[max(end, index + 1)] in ("template", "namespace") else None
        after = texts[index + 2]
        if after in _AFTER_PARAMETERS or not (is_word(after) or not after) or self._names_own_class(index):
            return None
        return (
            index + 2 if not after or row.line_ends_before(index + 2) or not texts[index].isupper() else None
        )

    def _names_own_class(self, index: int) -> bool:
        owner = self.owner
        return owner.form is Form.CLASS and owner.op == self.texts[index]

    def _namespace(self, first: int) -> Read | None:
        texts, index = self.texts, first + (self.texts[first] == "inline")
        is_linkage = texts[index] == "extern" and '"' in texts[index + 1] and texts[index + 2] == "{"
        if texts[index] != "namespace" and not is_linkage:
            return None
        end = min(self.row.find(";", index, self.row.count) + 1, self.row.count)
        if texts[index + 2] == "=" and index + 2 < end:
            parts = [
                self.name(index + 1, index + 2).as_a("name"),
                self.name(index + 3, max(end - 1, index + 3)),
            ]
            return self.node(Form.USING, first, end, "alias", parts), end
        if (brace := self.row.find("{", index, end)) == end:
            return self.unknown(first, end), end
        head = Head(first, first, index + 1, index + 1, brace, None, False)
        node = self.declared(
            Form.NAMESPACE, head, brace + 1, lambda it: self.inside(brace, it).members(), brace
        )
        if is_identifier(texts[index + 1]):
            node.op, last, _ = self.spelling(index + 1, self.name_end(index + 1, brace, in_type=True))
            node.at = self.row.starts[last]
        return node, brace + 1

    def _using(self, head: Head) -> Read | None:
        texts, index = self.texts, head.start
        if texts[index] != "using":
            return None
        semicolon = self.row.find(";", index, self.row.count)
        end = min(semicolon + 1, self.row.count)
        if self.row.find("=", index, semicolon) < semicolon and texts[semicolon - 2] != "operator":
            return self.alias(head, end), end
        start = index + 1 + (texts[index + 1] in ("namespace", "typename", "enum"))
        names = [self.name(*item) for item in self.commas(start, semicolon, in_type=True)]
        return self.node(Form.USING, index, end, "namespace" * (texts[index + 1] == "namespace"), names), end

    def _statement(self, index: int, depth: int) -> Read:
        texts, count, first = self.texts, self.row.count, index
        while texts[index] == "[" and self.row.is_attribute(index):
            index += 1
        text, after = texts[index], texts[index + 1]
        if text in (";", ""):
            end = min(index + 1, count)
            falls = "fallthrough" in self.row.syntax.text(self.row.span(first, index))
            return self.node(Form.EMPTY, first, end, "fallthrough" * falls), end
        if text == "{":
            return self.block(index), index + 1
        if text in STATEMENT_WORDS and depth < DEEPEST:
            return self._keyword_statement(index, depth + 1)
        if text in STATEMENT_WORDS or text in (")", "]", "}"):
            return self.unknown(index, index + 1), index + 1
        if is_identifier(text) and after == ":":
            return self.node(Form.LABEL, index, index + 2, text), index + 2
        if (
            is_identifier(text)
            and text not in ATTRIBUTES
            and text not in ASM_WORDS
            and (macro := self._macro_statement(index))
        ):
            return macro
        return self._simple(first, index)

    def _simple(self, first: int, after_attributes: int) -> Read:
        head = self.head(first, limit := self.row.count, in_block=True)
        if using := self._using(head):
            return using
        return (
            self.declaration(head, limit)
            if self._declares(head, limit)
            else self._expression_statement(after_attributes, limit)
        )

    def _declares(self, head: Head, limit: int) -> bool:
        texts, start = self.texts, head.start
        after = texts[head.stop] if head.stop < limit else ""
        if texts[start] in _DECLARATIVE or head.start > head.first:
            return after in _AFTER_NAME
        if texts[start] in ASM_WORDS:
            return False
        if head.name == head.stop:
            is_binding = texts[start] == "auto" and after == "["
            is_pointer = texts[start] in TYPE_WORDS or texts[head.stop + 2] == "="
            return is_binding or (head.is_typed and is_pointer and bool(self.pointer_name(head.stop)))
        if not head.is_typed or after not in _AFTER_NAME or start == head.marks:
            return False
        if texts[start] in TYPE_WORDS:
            return True
        if head.marks == head.name:  # `a < b && c > d` is no variable of a template's type.
            return after != "" or texts[head.name - 1] != ">"
        # `flag && call(x);` and `a & b;` declare nothing, since a reference needs a value.
        is_reference = texts[head.name - 1] in ("&", "&&")
        if after == "(":
            return self.row.find("{", head.stop, head.stop + 3) < head.stop + 3
        return after in ("=", "{", ":") or (not is_reference and after != "")

    def _expression_statement(self, first: int, limit: int) -> Read:
        semicolon = self.row.find(";", first, limit)
        end, op = min(semicolon + 1, limit), ";" * (semicolon < limit)
        return self.node(
            Form.EXPRESSION, first, end, op, lambda it: [self.beside(it).expression(first, semicolon)]
        ), end

    def _macro(self, first: int, end: int) -> Read:
        return self.node(
            Form.MACRO, first, end, self.texts[first], lambda it: [self.beside(it).expression(first, end)]
        ), end

    def _ends_statement(self, word: str) -> bool:
        """Whether this file defines it as a macro with its own semicolon."""
        source = self.row.syntax.source
        macros = source.defines_by_name.get(word, ()) if source else ()
        return any(macro.body.rstrip().endswith(";") for _, macro in macros)

    def _macro_statement(self, index: int) -> Read | None:
        texts, word = self.texts, self.texts[index]
        end = index + 1 + (texts[index + 1] == "(")
        after, has_arguments = texts[end], end > index + 1
        if after == "{" and (has_arguments or word.isupper() or self.holds_statements(end)):
            parts = [self._macro(index, end)[0].as_a("head"), self.block(end).as_a("body")]
            return self.node(Form.HEADED, index, end + 1, word, parts), end + 1
        if not after:
            is_macro = self.owner.op == "{"
        elif after in STATEMENT_WORDS or after == "}":
            is_macro = True
        elif not is_word(after) or after in ("and", "or"):
            is_macro = (
                after in ("*", "(", "::", "++", "--")
                and word.isupper()
                and self.row.line_ends_before(end) > 0
            )
        elif has_arguments or (
            word.isupper() and (self.row.line_ends_before(end) or self._ends_statement(word))
        ):
            is_macro = True
        else:  # `BEGIN call(x);`, which by its tokens alone would declare a variable.
            is_call = (
                texts[end + 1] == "(" and self.is_catalogued(end, Kind.FUNCTION) and texts[end + 2] != "{"
            )
            is_macro = (is_call and not self.is_catalogued(index, Kind.TYPE)) or texts[end + 1] in (
                ".",
                "->",
                "<<<",
            )
        return self._macro(index, end) if is_macro else None

    def _keyword_statement(self, index: int, depth: int) -> Read:
        texts, count, text = self.texts, self.row.count, self.texts[index]
        if text in _JUMPS:
            semicolon = self.row.find(";", index, count)

            def read(node: Node) -> list[Node]:
                return [self.beside(node).expression(index + 1, semicolon)] if semicolon > index + 1 else []

            return self.node(
                Form.JUMP, index, end := min(semicolon + 1, count), text.removeprefix("co_"), read
            ), end
        if text in ("case", "default"):
            return self._case(index)
        if text == "using":
            return self._simple(index, index)
        if text == "namespace" and (alias := self._namespace(index)):
            return alias
        if text in ("if", "try", "do") or (text in _LOOPS and texts[index + 1] == "("):
            return self._control(index, depth)
        return self.unknown(index, index + 1), index + 1

    def _case(self, first: int) -> Read:
        colon, open_questions = first, 0
        while colon < self.row.count and open_questions >= 0 and self.texts[colon] != ";":
            colon += 1
            open_questions += (self.texts[colon] == "?") - (self.texts[colon] == ":")

        def read(node: Node) -> list[Node]:
            return [self.beside(node).expression(first + 1, colon)] if colon > first + 1 else []

        return self.node(
            Form.CASE, first, end := min(colon + 1, self.row.count), self.texts[first], read
        ), end

    def _control(self, first: int, depth: int) -> Read:
        """Read in a loop, since a chain of `else if` can be longer than recursion allows."""
        texts, keyword = self.texts, self.texts[first]
        form = _LOOPS.get(keyword) or Form[keyword.upper()]
        pieces: list[Node | int] = []  # A body, or the index of a header.
        index = first
        while True:
            index += texts[index] == "else" and texts[index + 1] == "if"
            word, index = texts[index], index + 1
            index += word == "if" and texts[index] != "(" and texts[index + 1] == "("  # Past `constexpr`.
            index += word == "if" and texts[index] == "consteval"
            if word not in ("else", "try", "do") and texts[index] == "(":
                pieces.append(index)
                index += 1
            if form is Form.DO and word == "while":
                index += texts[index] == ";"
                break
            body, index = self._body_at(min(index, self.row.count), depth)
            pieces.append(body.as_a("handler" if word == "catch" else "body"))
            if word == "else" or texts[index] != {"if": "else", "try": "catch", "do": "while"}.get(keyword):
                break

        def read(node: Node) -> list[Node]:
            parts = ([it] if isinstance(it, Node) else self.inside(it, node)._header(form) for it in pieces)
            return [part for some in parts for part in some]

        is_constexpr = keyword == "if" and texts[first + 1] != "("
        return self.node(form, first, index, "constexpr" * is_constexpr, read), index

    def _body_at(self, index: int, depth: int) -> Read:
        """A pragma is part of the statement that it precedes."""
        while self.texts[index] in ("_Pragma", "__pragma") and self.texts[index + 1] == "(":
            index += 2
        return self._statement(index, depth)

    def _header(self, form: Form) -> list[Node]:
        """What the parentheses of a control statement hold."""
        count, row = self.row.count, self.row
        if form is Form.TRY:
            return self.parameters(0, count, "parameter")
        cuts = [-1, *(index for index, text in enumerate(self.texts) if text == ";"), count]
        if form is Form.FOR and len(cuts) < 4 and (colon := row.find(":", cuts[-2] + 1, count)) < count:
            variable = self.parameters(cuts[-2] + 1, colon, "init")
            return [*variable, self.expression(colon + 1, count).as_a("range")]
        roles = ("init", "test", "step") if form is Form.FOR else ("init", "test")[3 - min(len(cuts), 3) :]
        parts = []
        for role, cut, end in zip(roles, cuts, cuts[1:], strict=False):
            if cut + 1 < end:
                head = self.head(cut + 1, end, in_block=True)
                declares = self._declares(head, end) and (
                    role == "init" or self.texts[head.stop] in ("=", "{")
                )
                parts.append(
                    (self.declaration(head, end)[0] if declares else self.expression(cut + 1, end)).as_a(role)
                )
        return parts

"""Declarations. A head is scanned once, to tell what it declares; its parts are read when asked for."""

from itertools import pairwise
from typing import NamedTuple

from guardfix.cpp.grammar.primaries import Primaries
from guardfix.cpp.nodes import Children, Declaration, Declarator, Form, Node
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import (
    CLASS_WORDS,
    SPECIFIERS,
    STATEMENT_WORDS,
    TYPE_OF_WORDS,
    TYPE_WORDS,
    is_identifier,
    is_literal,
    is_word,
)

ATTRIBUTES = frozenset(
    """__attribute__ __declspec alignas _Alignas __align__ __builtin_align__ __launch_bounds__ __maxnreg__
    __cluster_dims__ explicit requires""".split()
)
TRAILING = frozenset(
    "const volatile noexcept throw override final try requires __attribute__ asm __asm__".split()
)
_MARKS = frozenset(("*", "&", "&&", "..."))
_STARTS_DECLARATION = (TYPE_WORDS | SPECIFIERS | CLASS_WORDS) - TRAILING
_LONGEST_OLD_STYLE = 120  # Tokens between the parameters of a K&R definition and its body.


class Head(NamedTuple):
    """Token indices in `template <...> static const T *name(`."""

    first: int
    start: int  # After the template's parameters.
    marks: int  # After the type.
    name: int  # Equal to `stop` if it has none.
    stop: int
    key: int | None  # Of `struct`, `enum` and the like.
    is_typed: bool


class Declarations(Primaries):
    def members(self) -> list[Node]:
        raise NotImplementedError

    def head(self, first: int, limit: int, in_block: bool = False, is_typed: bool = False) -> Head:
        """With `is_typed`, the type came before, as for the `b` of `int a, b`."""
        texts = self.texts
        start = self._after_template(first, limit) if texts[first] == "template" else min(first, limit)
        index, marks, name, key, was_typed = start, limit, None, None, is_typed
        while index < limit:
            text, end = texts[index], index + 1
            if text in _MARKS:
                marks, name = min(marks, index), None
            elif (text in ATTRIBUTES or text in TYPE_OF_WORDS) and texts[end] == "(":
                end, is_typed = end + 1, is_typed or text in TYPE_OF_WORDS
            elif text in TYPE_WORDS:
                is_typed, name = True, None
            elif text in CLASS_WORDS:
                key, is_typed, name = index if key is None else key, False, None
            elif is_identifier(text) or text in ("::", "~", "operator"):
                end = self.name_end(index, limit, in_type=True)
                if not in_block and texts[end] == "(" and self._is_macro_with_arguments(index, end):
                    end += 1
                elif text != "final":
                    name, was_typed, is_typed = index, is_typed, True
            elif not (text in SPECIFIERS or self.row.is_attribute(index) or texts[index - 1] == "extern"):
                break
            index = end
        index = min(index, limit)
        is_function = texts[index] == "(" and not in_block and not self.pointer_name(index)
        if name is None or (not was_typed and not is_function):
            return Head(first, start, min(marks, index), index, index, key, is_typed)
        return Head(first, start, min(marks, name), name, index, key, was_typed)

    def _after_template(self, index: int, limit: int) -> int:
        """After `template <...>`, with any `requires` clause, and any macro between two such heads."""
        texts, first = self.texts, index
        while index < limit:
            is_later = index > first
            if texts[index : index + 2] == ["template", "<"]:
                index = self.arguments_end(index + 1, limit, in_type=True) or index + 2
            elif is_later and texts[index] in ("requires", "&&", "||"):
                index += 1 + (texts[index + 1] == "requires")
                index = self.name_end(index, limit, in_type=True) if is_word(texts[index]) else index + 1
                index += texts[index] == "{"
            elif is_later and is_identifier(texts[index]) and texts[index + 1] == "template":
                index += 1
            else:
                break
        return min(index, limit)

    def _is_macro_with_arguments(self, first: int, end: int) -> bool:
        """`EXPORT(int) f()` and `struct ALIGNED(16) S`, and not `f() override` or `__f() NO_THROW {`."""
        word, after = self.texts[first], self.texts[end + 1]
        if not is_word(after) or after in TRAILING or after in STATEMENT_WORDS:
            return False
        return word.isupper() or (word.startswith("__") and not after.isupper())

    def pointer_name(self, index: int) -> "Declarations | None":
        """The inside of the first parentheses of `(*name)(int)` or `(&name)[3]`."""
        if self.texts[index] != "(" or self.texts[index + 1] not in ("(", "["):
            return None
        inner = self.inside(index, self.owner)
        return inner if inner.texts[0] in ("*", "&") or "*" in inner.texts[1:3] else None

    def declaration(self, head: Head, limit: int) -> tuple[Declaration, int]:
        """With the index after it."""
        texts, stop = self.texts, head.stop
        limit = self._macro_body_end(stop, limit) if texts[stop] == "(" else limit
        end = self.row.find(";", stop, limit)
        if head.key is not None and texts[stop] in ("{", ":") and self._opens_class(head, end):
            return self._class(head, self.row.find("{", stop, end), min(end + 1, limit))
        if texts[stop] == "(" and (body := self._body(stop, limit)) is not None:
            return self._function(head, body, limit)

        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            return [*reader._leading(head), *reader._declarators(head, end)]

        node = self.declared(Form.DECLARATION, head, after := min(end + 1, limit), read)
        node.only_name = "" if "," in texts[stop:end] else self._only_name(head)
        return node, after

    def _only_name(self, head: Head) -> str:
        """Parentheses may hold another: `T x (*name)(int)`."""
        return self.texts[head.name] if head.stop == head.name + 1 and self.texts[head.stop] != "(" else ""

    def _macro_body_end(self, parameters: int, limit: int) -> int:
        """In `f() RETURNS(x) int g()`, a macro stands for the body, and the next declaration follows it."""
        texts, end = self.texts, limit
        for index in range(parameters + 1, limit):
            if texts[index] in _STARTS_DECLARATION:
                return end
            if is_identifier(texts[index]) and texts[index].isupper():
                end = min(end, index + 1 + (texts[index + 1] == "("))
            elif not is_word(texts[index]) and texts[index] != "(":
                break
        return limit

    def declared(
        self, form: Form, head: Head, limit: int, children: Children, brace: int = -1
    ) -> Declaration:
        row = self.row
        node = Declaration(row.syntax, form, row.span(head.first, limit), children)
        node.specifiers = frozenset(filter(is_word, self.texts[head.start : head.name]))
        node.is_template = head.start > head.first
        node.braces = Span(row.starts[brace] + 1, row.ends[brace] - 1) if brace >= 0 else None
        return node

    def parameters(self, first: int, limit: int, role: str) -> list[Node]:
        return [self._parameter(*item, role).as_a(role) for item in self.commas(first, limit, in_type=True)]

    def _parameter(self, first: int, limit: int, role: str) -> Node:
        head = self.head(first, limit, in_block=True)
        last, function = head.stop - 1, self.owner.parent
        body = function.braces if isinstance(function, Declaration) else None
        is_old_style = body and self.row.syntax.precedes(body.start - 1, ";")  # K&R lists only names.
        is_type = role == "template" and self.texts[last - 1] in ("class", "typename", "...")
        if last >= first and (is_old_style or (is_type and head.name == head.stop)):
            head = head._replace(marks=min(head.marks, last), name=last)

        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            declared = [reader._declarator(head, head.marks, limit)] if head.marks < limit else []
            return [*reader._leading(head), *declared]

        node = self.declared(Form.DECLARATION, head, limit, read)
        node.only_name = self._only_name(head)
        return node

    def captures(self) -> list[Node]:
        """Of a lambda. One with a value declares a variable."""
        items = (item for item in self._top_commas(0, self.row.count) if self.texts[item[1] - 1] not in "&=")
        return [self._capture(*item) for item in items]

    def _capture(self, first: int, limit: int) -> Node:
        head = self.head(first, limit, in_block=True, is_typed=True)
        if head.stop == limit or head.name == head.stop:
            return self.expression(first, limit)
        return self.declared(
            Form.DECLARATION, head, limit, lambda node: [self.beside(node)._declarator(head, first, limit)]
        )

    def alias(self, head: Head, limit: int) -> Declaration:
        """`using name = type;`"""
        name, end = head.start + 1, self.row.find(";", head.start, limit)
        head = head._replace(name=name)

        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            value = reader.type(self.row.find("=", name, end) + 1, end).as_a("type")
            return [*reader._template(head), reader._named(name, name, name + 1, name + 1, "", []), value]

        return self.declared(Form.DECLARATION, head, limit, read)

    def _template(self, head: Head) -> list[Node]:
        end = (
            self.arguments_end(head.first + 1, head.start, in_type=True) if head.start > head.first else None
        )
        return self.parameters(head.first + 2, end - 1, "template") if end else []

    def _leading(self, head: Head) -> list[Node]:
        typed = [self.type(head.start, head.marks).as_a("type")] if head.marks > head.start else []
        return [*self._template(head), *typed]

    def _declarators(self, head: Head, limit: int) -> list[Node]:
        has_commas = "," in self.texts[head.stop : limit]
        ends = [end for _, end in self._top_commas(head.stop, limit)] if has_commas else [limit]
        found = [self._declarator(head, head.marks, ends[0])] if head.marks < ends[0] else []
        for comma, end in pairwise(ends):
            found.append(self._declarator(self.head(comma + 1, end, True, is_typed=True), comma + 1, end))
        return found

    def _top_commas(self, first: int, limit: int) -> list[tuple[int, int]]:
        """No variable is looked up for this, since these are among the variables."""
        return self.beside(Node(self.row.syntax, Form.UNKNOWN, (0, 0))).commas(first, limit)

    def _declarator(self, head: Head, first: int, limit: int) -> Node:
        texts, index = self.texts, head.stop
        marks = "".join(filter(_MARKS.__contains__, texts[first : head.name]))
        pointer = self.pointer_name(index) if index < limit else None
        index += pointer is not None
        has_parameters = index < limit and texts[index] == "(" and (bool(pointer) or self._takes(index, head))
        marks += "(*)" if pointer else "()" if has_parameters else "[]" if texts[index] == "[" else ""
        end = self.name_end(head.name, head.stop, in_type=True) if head.name < head.stop else head.name

        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            arguments = reader.name(head.name, end).children if end > head.name + 1 else ()
            return [*arguments, *reader._suffixes(index, limit, has_parameters)]

        node = self._named(first, head.name, end, limit, marks, read)
        named = [at for at, text in enumerate(pointer.texts) if is_identifier(text)] if pointer else []
        if pointer and named and "*" not in pointer.texts[named[-1] :]:
            node.op, node.at = pointer.texts[named[-1]], pointer.row.starts[named[-1]]
        return node

    def _named(self, first: int, name: int, end: int, limit: int, marks: str, children: Children) -> Node:
        text, last, _ = self.spelling(name, end)
        node = Declarator(self.row.syntax, Form.DECLARATOR, self.row.span(first, limit), text, children)
        node.marks, node.at = marks, self.row.starts[last]
        return node.as_a("declarator")

    def _takes(self, opener: int, head: Head) -> bool:
        """Whether the parentheses hold parameters, and not a variable's initial values."""
        inner = self.inside(opener, self.owner)
        if (
            self.owner.form is Form.FUNCTION
            or not inner.row.count
            or not {"typedef", "template"}.isdisjoint(self.texts[head.start : head.name])
        ):
            return True
        if self.owner.role == "member":
            return not is_literal(inner.texts[0]) and inner.texts[0] not in ("&", "{", "-")
        first = inner.head(0, inner.row.count, in_block=True)
        return first.marks == first.name < first.stop or (
            inner.type_likeness(0, first.stop) == 2 and inner.texts[first.stop] in ("", ",")
        )

    def _suffixes(self, index: int, limit: int, has_parameters: bool) -> list[Node]:
        found: list[Node] = []
        while index < limit:
            text, end = self.texts[index], index + 1
            if text == self.texts[end] == "(" and has_parameters and self.texts[index - 1].isupper():
                found += self.inside(index, self.owner).items()  # `int VERSIONED(name)(int a)`
            elif text == "(" and has_parameters:
                inner, has_parameters = self.inside(index, self.owner), False
                found += inner.parameters(0, inner.row.count, "parameter")
            elif text in ("(", "[") and not self.row.is_attribute(index):
                role = "size" if text == "[" else "" if found else "argument"
                found += (item.as_a(role) for item in self.inside(index, self.owner).items())
            elif text == "=" and self.texts[end] in ("default", "delete"):
                return [*found, self.node(Form.NAME, end, end + 1, self.texts[end]).as_a("qualifier")]
            elif text in ("=", "{", ":"):
                value = self.expression(index + (text != "{"), limit)
                return [*found, value.as_a("size" if text == ":" else "value")]
            elif text == "->":
                end = self.row.find("=", index, limit)
                found.append(self.type(index + 1, end).as_a("result"))
            elif is_word(text):
                found.append(self.name(index, end).as_a("qualifier"))
            index = end
        return found

    def _body(self, parameters: int, limit: int) -> int | None:
        """The brace that opens a function's body."""
        texts, in_initialisers = self.texts, False
        for index in range(parameters + 1, limit):
            text = texts[index]
            if text == "{" and not (in_initialisers and texts[index - 1] not in ("(", "{", "...")):
                return index
            if text == ";":
                return self._old_style_body(parameters, limit) if index > parameters + 2 else None
            if text == "=" and texts[index - 1] not in (">", "<"):
                break
            in_initialisers |= text == ":"
        return None

    def _old_style_body(self, parameters: int, limit: int) -> int | None:
        brace = self.row.find("{", parameters, min(limit, parameters + _LONGEST_OLD_STYLE))
        between = self.texts[parameters + 1 : brace]
        is_plain = all(is_word(text) or text in ("*", ",", ";", "[") for text in between)
        return brace if is_plain and self.texts[brace - 1 : brace + 1] == [";", "{"] else None

    def _function(self, head: Head, body: int, limit: int) -> tuple[Declaration, int]:
        end, colon = body + 1, self.row.find(":", head.stop, body)
        while self.texts[end] == "catch" and end + 3 <= limit:
            end += 3

        def read(node: Node) -> list[Node]:
            reader = self.beside(node)
            initialisers = [each.as_a("initialiser") for each in reader.items(colon + 1, body)]
            handlers = [reader.unknown(body + 1, end)] if end > body + 1 else []
            declarator = reader._declarator(head, head.marks, colon)
            return [
                *reader._leading(head),
                declarator,
                *initialisers,
                reader.block(body).as_a("body"),
                *handlers,
            ]

        return self.declared(Form.FUNCTION, head, end, read, body), end

    def _opens_class(self, head: Head, end: int) -> bool:
        """Not the variable in `struct S s{...}`, nor the bit-field in `enum E e : 2`."""
        brace = self.row.find("{", head.stop, end)
        if brace == end or head.marks < head.name:
            return False
        is_named_twice = head.name < head.stop and self.texts[head.stop] == "{"
        is_exported = self.texts[head.name - 1].isupper() and "_" in self.texts[head.name - 1]
        return not is_named_twice or is_exported or self.holds_statements(brace)

    def _class(self, head: Head, brace: int, limit: int) -> tuple[Declaration, int]:
        assert head.key is not None
        texts, key = self.texts, head.key
        is_enum, end = texts[key] == "enum", limit - (texts[limit - 1] == ";")
        tags, index = [], key + 1
        while index < head.stop:
            after = (
                self.name_end(index, head.stop, in_type=True) if is_identifier(texts[index]) else index + 1
            )
            tags += [(index, after)] * (
                is_identifier(texts[index]) and texts[index] != "final" and texts[after] != "("
            )
            index = after

        def read(node: Node) -> list[Node]:
            reader, inner = self.beside(node), self.inside(brace, node)
            bases = (reader._base(*item) for item in reader.commas(head.stop + 1, brace, in_type=True))
            trailing = reader.head(brace + 1, end, in_block=True, is_typed=True)
            return [
                *reader._template(head),
                *(reader.name(*tag).as_a("name") for tag in tags[-1:]),
                *bases,
                *(inner._enumerators() if is_enum else inner.members()),
                *reader._declarators(trailing._replace(marks=brace + 1), end),
            ]

        named = head._replace(name=tags[-1][0] if tags else head.stop)
        node = self.declared(Form.ENUM if is_enum else Form.CLASS, named, limit, read, brace)
        node.op = self.spelling(*tags[-1])[0].rpartition("::")[2] if tags else ""
        return node, limit

    def _base(self, first: int, limit: int) -> Node:
        while self.texts[first] in ("public", "protected", "private", "virtual") and first < limit:
            first += 1
        return self.type(first, limit).as_a("base")

    def _enumerators(self) -> list[Node]:
        def enumerator(first: int, limit: int) -> Node:
            if not is_identifier(self.texts[first]) or self.texts[first + 1] == "(":
                return self.unknown(first, limit)
            head = Head(first, first, first, first, first + 1, None, True)
            return self._declarator(head, first, limit).as_a("enumerator")

        return [enumerator(*item) for item in self._top_commas(0, self.row.count)]

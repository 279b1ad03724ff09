"""Where a name ends, which turns on whether a `<` opens template arguments or compares."""

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Children, Form, Node
from guardfix.cpp.scopes import local_named
from guardfix.cpp.tokens import (
    CLASS_WORDS,
    KEYWORDS,
    SPECIFIERS,
    TYPE_OF_WORDS,
    TYPE_WORDS,
    Row,
    is_identifier,
    is_word,
)

_LONGEST_ARGUMENTS = 600  # Tokens.
_DEEPEST_ANGLES = 24
_ENDS_SEARCH = frozenset(("", ";", "<<<"))
_FOLLOWS_TEMPLATE = frozenset(("", *"( :: { , ; ? : && || == != ... > <<< << . = [ / | < <= ^ %".split()))
_LEADS, _CONTINUES = frozenset(("::", "template", "~", "operator")), frozenset(("##", "<", "::"))
_MAY_START_OPERAND = frozenset("+-*&")
_DECLARATIVE = TYPE_WORDS | CLASS_WORDS | SPECIFIERS


class Names:
    def __init__(self, row: Row, owner: Node) -> None:
        """`owner` is the node whose children are read."""
        self.row, self.texts, self.owner = row, row.texts, owner

    def node(
        self, form: Form, first: int, limit: int, op: str = "", children: Children | None = None
    ) -> Node:
        row = self.row
        return Node(row.syntax, form, row.span(first, limit), op, children)

    def is_variable(self, index: int) -> bool:
        is_member = self.texts[index - 1] in (".", "->", "::")
        if is_member or not (local := local_named(self.texts[index], self.owner, self.row.starts[index])):
            return False
        return not local.declaration.is_alias and local.declaration.specifiers.isdisjoint(
            ("class", "typename")
        )

    def is_catalogued(self, index: int, kind: Kind) -> bool:
        entry = lookup(self.texts[index]) if is_identifier(self.texts[index]) else None
        return entry is not None and entry.kind is kind

    def name_end(self, index: int, limit: int, in_type: bool) -> int:
        """After `a::b<c>::d`. In a type, anything may follow a template's arguments."""
        texts = self.texts
        if index < limit and texts[index + 1] not in _CONTINUES and texts[index] not in _LEADS:
            return index + 1
        index += texts[index] == "::"
        while index < limit:
            index += texts[index] in ("template", "~")
            if texts[index] == "operator":
                return min(self._operator_end(index + 1), limit)
            index += 1
            while texts[index] == "##" and index + 1 < limit:
                index += 2
            if texts[index] == "<" and texts[index - 1] not in KEYWORDS:
                index = self.arguments_end(index, limit, in_type) or index
            is_followed = is_word(texts[index + 1]) or texts[index + 1] == "~"
            if texts[index] != "::" or not is_followed or texts[index - 1] in KEYWORDS:
                break
            index += 1
        return min(index, limit)

    def _operator_end(self, index: int) -> int:
        opener = self.row.find("(", index + 1, min(index + 12, self.row.count))
        return opener if self.texts[opener] == "(" else index + 1

    def arguments_end(self, opener: int, limit: int, in_type: bool) -> int | None:
        """After the `>` that closes template arguments. None if this `<` compares."""
        texts, depth, has_logic = self.texts, 0, False
        for index in range(opener, min(limit, opener + _LONGEST_ARGUMENTS)):
            text = texts[index]
            if text == "<":
                depth += is_word(texts[index - 1]) or not depth
            elif text == ">":
                if not (depth := depth - 1):
                    return index + 1 if in_type or self._is_template(opener, index, has_logic) else None
            elif text in _ENDS_SEARCH or depth > _DEEPEST_ANGLES:
                break
            elif text in ("||", "?", "&&", "and", "or") and texts[index + 1] not in (">", ",", "..."):
                has_logic = True
        return None

    def _is_template(self, opener: int, closer: int, has_logic: bool) -> bool:
        after = self.texts[closer + 1]
        is_scope = after == "::" and (self.row.touches_next(closer) or self.row.line_ends_before(closer + 1))
        if is_scope or self.texts[opener - 2] == "template":
            return True
        if has_logic or (after == "=" and self.row.touches_next(closer)):
            return False
        if after in _MAY_START_OPERAND:
            fits = "," not in self.texts[opener:closer] or self.texts[closer + 2] in ("", ">", ",")
        else:
            fits = after in _FOLLOWS_TEMPLATE or after in SPECIFIERS
        return fits and not self.is_variable(opener - 1)

    def commas(self, first: int, limit: int, in_type: bool = False) -> list[tuple[int, int]]:
        """The items between the commas that lie in no template's arguments."""
        texts, items, index = self.texts, [], first
        while index < limit:
            if (text := texts[index]) == ",":
                items.append((first, index))
                first = index + 1
            elif text == "<<<":
                index = self.launch_end(index, limit) - 1
            elif text == "<" and index > first and is_word(texts[index - 1]):
                index = (self.arguments_end(index, limit, in_type) or index + 1) - 1
            index += 1
        return [*items, (first, limit)] if first < limit else items

    def launch_end(self, opener: int, limit: int) -> int:
        """After `>>>`."""
        limit = min(limit, opener + _LONGEST_ARGUMENTS)
        ends = (at for at in range(opener + 4, limit + 1) if self.texts[at - 3 : at] == [">", ">", ">"])
        return next((at for at in ends if self.texts[at] != ">"), limit)

    def type_likeness(self, first: int, limit: int) -> int:
        """2 if the tokens can only be a type, 1 if they are a lone name, and else 0."""
        texts, index, names, is_sure = self.texts, first, 0, False
        while index < limit:
            text = texts[index]
            if text in _DECLARATIVE or (text in ("*", "&", "&&", "...") and index > first):
                index, is_sure = index + 1, True
            elif text in TYPE_OF_WORDS and texts[index + 1] == "(":
                index, is_sure = index + 2, True
            elif (is_identifier(text) or text == "::") and texts[index - 1] not in ("*", "&", "&&"):
                is_sure |= self.is_catalogued(index, Kind.TYPE)
                index, names = self.name_end(index, limit, in_type=True), names + 1
            elif text in ("(", "[") and index > first and self._is_abstract(index, first, is_sure):
                index, is_sure = index + 1, True
            else:
                return 0
        return 2 if is_sure and names < 3 else int(names == 1)

    def _is_abstract(self, index: int, first: int, is_sure: bool) -> bool:
        """The brackets of `void (*)(int)` and `int[]`, and not those of `int(x)` or `a * (b)`."""
        if self.texts[index] == "[":
            return self.texts[first] in _DECLARATIVE or not self.row.inside(index).count
        inner = self.row.inside(index)
        return inner.texts[inner.count - 1] in ("*", "&") or (is_sure and self.texts[index - 1] == "(")

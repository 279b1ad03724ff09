"""Turns `CHECK(((void)(next()), status));` into `(void)next(); CHECK(status);`."""

from collections.abc import Iterable, Sequence

from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.reader import read_fragment
from guardfix.cpp.syntax import Span
from guardfix.emit.plain.rewriting import Rewriting
from guardfix.facts.evaluation import only_reads, outlives_in_macro, statement_opened_by
from guardfix.facts.statements import can_be_several
from guardfix.fallbacks.snippets import sequence, snippet
from guardfix.remedies.remedy import Extent, Rewrite

_POSTFIX = (Form.NAME, Form.CALL, Form.INDEX, Form.MEMBER)


def part_commas(rewriting: Rewriting, rewrites: Iterable[Rewrite]) -> None:
    for rewrite in rewrites:
        parts = _parts(rewrite.text) if rewrite.is_expression else []
        node = rewriting.node_of(rewrite) if len(parts) > 1 else None
        if node and all(each.span == node.span for each in rewriting.inside(node)):
            rewriting.replace(rewrite, _parted(rewriting, rewrite, node, parts))


def _parts(text: str) -> list[Node]:
    """The operands of `(a, b, c)`."""
    is_plain = text.startswith("(") and "," in text and "/*" not in text  # A comment would be lost.
    statements = read_fragment(text).children if is_plain else []
    pending, parts = statements[0].children[:] if len(statements) == 1 else [], []
    while pending:
        if (node := pending.pop()).bare.is_a(Form.BINARY, ","):
            pending += reversed(node.bare.children)
        else:
            parts.append(node)
    return parts


def _parted(rewriting: Rewriting, rewrite: Rewrite, node: Node, parts: list[Node]) -> list[Rewrite]:
    facts = rewriting.facts
    *before, value = parts
    effects = [each for each in before if not _is_idle(rewriting, node, each)]
    whole = rewrite._replace(text=sequence([each.written for each in (*effects, value)]))
    statement = statement_opened_by(facts.symbols, node) if effects else None
    if not statement or any("\n" in each.written for each in effects):
        return [whole]
    lines, plain = [_as_statement(each) for each in effects], rewrite._replace(text=value.written)
    if can_be_several(facts, statement):
        return [inserted(rewrite, statement, lines), plain]
    is_alone = rewriting.inside(statement) == [rewrite] and statement.role == "body"
    return [(sharing_braces(plain, statement, lines) if is_alone else None) or whole]


def inserted(rewrite: Rewrite, statement: Node, lines: Sequence[str]) -> Rewrite:
    """Statements before another. Of equal lines a guard keeps one, so those share a line."""
    text = ("\n" if len(set(lines)) == len(lines) else " ").join(lines) + "\n"
    return rewrite._replace(span=Span(statement.start, statement.start), text=text, extent=Extent.FRAGMENT)


def sharing_braces(rewrite: Rewrite, statement: Node, lines: Sequence[str]) -> Rewrite | None:
    """The rewrite of an expression as one of its whole statement, with other statements before that."""
    text = rewrite.source.text
    head, tail = text[statement.start : rewrite.span.start], text[rewrite.span.end : statement.end]
    is_own_body = statement.role == "body" and statement.op in (";", "return") and "\n" not in head + tail
    if not is_own_body and (head, tail.strip()) != ("", ";"):
        return None
    whole = "\n".join([*lines, head + rewrite.text + (tail if is_own_body else ";")])
    return rewrite._replace(span=statement.span, text=whole, extent=Extent.STATEMENTS)


def _discarded(part: Node) -> Node | None:
    """The `x` of `(void)x`."""
    return part.children[1].bare if part.form is Form.CAST and part.children[0].text == "void" else None


def _is_idle(rewriting: Rewriting, replaced: Node, part: Node) -> bool:
    """Whether it does nothing. In a function, a variable that loses its last use gets a mark later."""
    symbols, operand = rewriting.facts.symbols, _discarded(part)
    own = (each for each in replaced.walk() if operand and each.written == operand.written)
    if not (original := next(own, None)) or not only_reads(symbols, original):
        return False
    if not replaced.syntax.is_macro:
        return replaced.around(Form.FUNCTION) is not None

    def is_rewritten(name: Node) -> bool:
        return any(rewriting.touching(name.source, name.span))

    names = (
        each
        for each in original.walk()
        if each.form is Form.NAME and not (each.parent or each).is_a(Form.UNARY, "#")
    )
    return all(outlives_in_macro(symbols, replaced, name.op, is_rewritten) for name in names)


def _as_statement(part: Node) -> str:
    operand = _discarded(part)
    if operand and (operand.form is Form.ASSIGN or operand.op in ("++", "--")):
        return f"{operand.written};"
    is_tight = operand and (operand.form in _POSTFIX or operand.form is Form.UNARY)
    if operand and is_tight and not (operand.form is Form.NAME and operand is not part.children[1]):
        return snippet("unused", name=operand.written) + ";"
    return f"{part.written};"

"""Whether code that a constant has made dead can be left out."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.scopes import local_of, names_in
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import free_names
from guardfix.emit.plain.rewriting import Rewriting
from guardfix.facts.evaluation import names_through_macros, outlives_in_macro
from guardfix.remedies.remedy import Extent, Rewrite

_AT_COMPILE_TIME = (Form.NAME, Form.TYPE, Form.UNEVALUATED)


class Change(NamedTuple):
    span: Span
    text: str = ""
    extent: Extent = Extent.FRAGMENT


def keeping(whole: Node, kept: Node) -> Iterator[Change]:
    """Cuts off all but one part of a node. Other rewrites in that part still fit."""
    spans = Span(whole.start, kept.start), Span(kept.end, whole.end)
    return (Change(span) for span in spans if span.start < span.end)


class Dropping:
    def __init__(self, rewriting: Rewriting, constants: Collection[Rewrite]) -> None:
        self.rewriting, self._symbols = rewriting, rewriting.facts.symbols
        self.is_uniform = len({each.builds for each in constants}) == 1

    def allows(self, node: Node) -> bool:
        """A variable or a static function that loses its last use is dealt with later."""
        parent = node.parent or node
        if not self.is_in_one_branch(node if node.is_statement else parent) or _must_stay_dependent(node):
            return False
        if node.source.uneven_groups and node.source.directives_in(*node.span):
            return False
        if any(each.kind in ("define", "undef", "include") for each in node.source.directives_in(*node.span)):
            return False
        if any(_is_way_in(each, node) for each in node.walk(Form.EXPRESSION, Form.DECLARATION)):
            return False
        words = names_through_macros(self._symbols, node.source, dict(free_names(node.text)))
        if node.syntax.is_macro:
            return all(outlives_in_macro(self._symbols, node, it, self._may_go) for it in words)
        if not (function := node.around(Form.FUNCTION)):
            return False
        aliases = (it for it in map(local_of, node.walk()) if it and it.declaration.is_alias)
        labels = (it for it in function.walk(Form.EXPRESSION, Form.DECLARATION) if it.form is Form.LABEL)
        unmarkable = words.intersection(each.op for each in (*aliases, *labels) if not node.holds(each))
        return all(any(not self._may_go(it) for it in names_in(function, word)) for word in unmarkable)

    def _may_go(self, name: Node) -> bool:
        """Whether it is rewritten itself, or stands under a condition that is."""
        touching, around = self.rewriting.touching, list(name.ancestors())
        terms = [
            each for each in around if each.is_a(Form.BINARY, "&&", "||", "&") or each.form is Form.CHOICE
        ]
        tests = [test for each in around for test in each.parts("test")]
        return any(any(touching(name.source, each.span)) for each in (name, *terms, *tests))

    @staticmethod
    def is_in_one_branch(node: Node) -> bool:
        """With its parts, as to `#if`."""
        edges = (edge for each in (node, *node.children) for edge in (each.start, each.end - 1))
        return len(set(map(node.source.branch_at, edges))) == 1

    def take_along(self, cut: Rewrite) -> None:
        """Rewrites in code that goes need no guard of their own."""
        if cut.depends_on_options(cut.span.start):
            return
        for inner in list(self.rewriting.touching(cut.source, cut.span)):
            is_inside = cut.span.start < inner.span.start and inner.span.end <= cut.span.end
            is_same_statement = inner.span.end == cut.span.end and inner.is_insertion
            if is_inside and not is_same_statement and not inner.builds & ~cut.builds:
                self.rewriting.replace(inner, [cut])


def _is_way_in(label: Node, dropped: Node) -> bool:
    switch = label.around(Form.SWITCH) if label.form is Form.CASE else None
    return label.form in (Form.LABEL, Form.CASE) and not (switch and dropped.holds(switch))


def _must_stay_dependent(node: Node) -> bool:
    """`static_assert(false && is_ok<T>)` only fails in an instance, and `static_assert(false)` always."""
    around = (each for each in node.ancestors() if not node.statement or node.statement.holds(each))
    return any(
        each.form in _AT_COMPILE_TIME or (each.callee and each.callee.op == "static_assert")
        for each in around
    )

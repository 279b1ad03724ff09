"""The rewrites of all remedies, while some give way to plainer ones."""

from collections.abc import Iterable, Iterator, Sequence

from guardfix.cpp.nodes import Node
from guardfix.cpp.reader import node_spanning
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.facts.indexes import SpanIndex
from guardfix.facts.services import Facts
from guardfix.remedies.remedy import Rewrite


class Rewriting:
    def __init__(self, facts: Facts, rewrites: Iterable[Rewrite]) -> None:
        self.facts = facts
        self._index = SpanIndex[Rewrite]()
        self._successors: dict[Rewrite, Sequence[Rewrite] | None] = {}
        self._add(rewrites)

    def _add(self, rewrites: Iterable[Rewrite]) -> None:
        for rewrite in rewrites:
            if rewrite not in self._successors:
                self._successors[rewrite] = None
                self._index.add(rewrite.source, rewrite.span, rewrite)

    @property
    def standing(self) -> list[Rewrite]:
        return [rewrite for rewrite, successors in self._successors.items() if successors is None]

    def replace(self, old: Rewrite, new: Sequence[Rewrite]) -> None:
        if old not in new:
            self._successors[old] = new
            self._add(new)

    def outcome(self, rewrite: Rewrite) -> list[Rewrite]:
        successors = self._successors[rewrite]
        return [rewrite] if successors is None else [last for it in successors for last in self.outcome(it)]

    def touching(self, source: Source, span: Span) -> Iterator[Rewrite]:
        return (each for each in self._index.touching(source, span) if self._successors[each] is None)

    def inside(self, node: Node) -> list[Rewrite]:
        return [each for each in self.touching(node.source, node.span) if node.span.covers(each.span)]

    def node_of(self, rewrite: Rewrite) -> Node | None:
        """The expression that it replaces, unless the text of a rewrite around it repeats that."""
        source, span = rewrite.source, rewrite.span
        around = (
            each for each in self.touching(source, span) if each.span.covers(span) and each.span != span
        )
        if any(each.is_expression for each in around):
            return None
        node = node_spanning(self.facts.program.syntax(source, span.start), span)
        return node if node.span == span else None

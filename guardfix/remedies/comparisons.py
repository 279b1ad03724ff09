"""Settles a test for a value or type that a release does not have."""

from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form, Node
from guardfix.facts.answers import require
from guardfix.facts.conditions import type_test_around
from guardfix.fallbacks.snippets import boolean, sequence, snippet
from guardfix.model import Safety
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite


@remedy(Stage.LEFT_OUT, kinds=[Kind.ENUMERATOR])
def settle_comparison(context: UseContext) -> Iterator[Remedy]:
    value = context.node.grouped
    if (test := value.parent) and test.is_a(Form.BINARY, "==", "!="):
        require(context.never_produced())
        reason = "Settles a comparison with a value that the release cannot produce."
        rewrite = _settled(context, test, test.children[1 - value.position])
        yield Remedy((context.use,), Safety.EXACT, reason, (rewrite,), absent=(context.use.entry.name,))


def _settled(context: UseContext, test: Node, other: Node) -> Rewrite:
    effects = [] if context.is_pure(other) else [snippet("evaluate", expression=other.bare.written)]
    return context.rewrite(test.span, sequence([*effects, boolean(test.op == "!=", context.language)]))


@remedy(Stage.LEFT_OUT, kinds=[Kind.TYPE])
def settle_type_test(context: UseContext) -> Iterator[Remedy]:
    if test := type_test_around(context.name):
        require(context.never_produced())
        reason = "Settles a test for a type that the release does not have."
        rewrite = context.rewrite(test.span, snippet("false"), Extent.FRAGMENT)
        yield Remedy((context.use,), Safety.EXACT, reason, (rewrite,), absent=(context.use.entry.name,))

"""Answers "no" where code asks a device about a feature that the release does not know."""

import re
from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form
from guardfix.facts.statuses import success_of
from guardfix.facts.symbols import argument_of
from guardfix.fallbacks.sites import Rendering
from guardfix.fallbacks.snippets import sequence, snippet
from guardfix.model import Safety
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy
from guardfix.remedies.templated import remedy_of
from guardfix.rules.registry import REMOVED, TOO_NEW

_QUERIES = ("cudaDeviceGetAttribute", "cuDeviceGetAttribute")
# NVIDIA's attributes whose value is 1 for a feature that may be used. ONLY_PARTIAL_... is a restriction.
_CAPABILITY = re.compile(r"(?i)(?!.*only_?partial).*(?:support(?:ed)?|cluster_?launch|_CAN_USE_\w+)")
_ENDED = "cudaDevAttrCooperativeMultiDeviceLaunch"  # The others that are gone were only renamed.
_REASON = "Reads as 0, since the release cannot use the feature."


@remedy(Stage.ANSWERED, [TOO_NEW, REMOVED], [Kind.ENUMERATOR])
def answer_no(context: UseContext) -> Iterator[Remedy]:
    """Such code has a path for a device that says no. A failing query would stop it before that."""
    use, query = context.use, argument_of(context.node)
    if not query or query.children[0].word not in _QUERIES or context.node.position != 2:
        return
    if not (_CAPABILITY.fullmatch(use.entry.name) if use.rule == TOO_NEW else use.entry.name == _ENDED):
        return
    from guardfix.fallbacks.dialect import pointee

    cleared, check = snippet("clear_scalar", name=pointee(query.arguments[0].written)), argument_of(query)
    if call := context.status_call:
        text = cleared if call.is_statement else sequence([cleared, success_of(call.use.entry) or "0"])
        yield remedy_of(call, {Rendering(Safety.UNSUPPORTED, _REASON, text): use.gap}).credited_to(use)
    elif (
        check
        and check.parent
        and check.parent.is_a(Form.EXPRESSION, ";")
        and all(map(context.is_pure, query.arguments))
    ):
        # The macro of `CHECK(query)` takes nothing but a call.
        yield Remedy((use,), Safety.UNSUPPORTED, _REASON, (context.rewrite(check.span, cleared),))

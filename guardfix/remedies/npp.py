"""Keeps nppSetStream working where it went before the functions that ran on its stream."""

from collections.abc import Iterator

from guardfix.catalog.entries import Kind
from guardfix.facts.answers import Answer, require
from guardfix.facts.npp import left_on_own_stream
from guardfix.remedies.context import UseContext
from guardfix.remedies.describe import site_of
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy, Supply
from guardfix.remedies.templated import remedy_of
from guardfix.rules.registry import REMOVED


@remedy(Stage.ADAPTED, [REMOVED], [Kind.FUNCTION])
def keep_npp_stream(context: UseContext) -> Iterator[Remedy]:
    """Every function without _Ctx calls its twin wherever the stream is the fallback's."""
    use, library = context.use, context.outlook.library
    if use.entry.library != "npp" or use.is_member:
        return
    for rendering in (it for it in library.renderings(site_of(context)) if "no-own-npp-stream" in it.needs):
        kept = remedy_of(context, {rendering: use.gap})
        supplies = list(kept.supplies)
        for call in left_on_own_stream(context.facts, use):
            if isinstance(call, Answer):
                return require(call)
            twins = [it for it in library.renderings(site_of(context.of(call))) if it.replacement is None]
            if not twins:
                return
            supplies += (Supply(polyfill, use.gap, call) for polyfill in twins[0].polyfills)
        yield kept._replace(supplies=tuple(supplies))

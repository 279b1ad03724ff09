"""Where the call that fills a struct changed together with a field, a helper takes that call's place."""

from guardfix.catalog.buildsets import CUDA
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.symbols import call_by
from guardfix.model.errors import NoFix
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.remedy import Rewrite

_FILLED_BY = {
    "cudaPointerAttributes": "cudaPointerGetAttributes",
    "cudaDeviceProp": "cudaGetDeviceProperties",
}


def with_query(context: UseContext, helper: str, builds: int) -> list[Rewrite]:
    """The calls in the function that fill the struct, or else all of the file, if its units have no other."""
    query = _FILLED_BY.get(context.use.entry.name.partition(".")[0])
    names = context.symbols.names_near(context.source, query) if query else ()
    reach = {name: ever(context.program.reach_at(name.source, name.start)) & CUDA for name in names}
    live = [name for name in reach if reach[name] & builds]
    body = context.function or [context.name, *context.name.ancestors()][-1]
    fills = [name for name in live if body.holds(name) and _fills(name, context.access)]
    # A call that only the newer releases compile, as in the helper itself, was written for what they do.
    if not fills and all(name.source is context.source and reach[name] & ~context.use.gap for name in live):
        fills = live
    if not fills:
        raise NoFix("the call that fills the struct changed too, and cannot be told")
    return [context.rewrite(name.word_span, helper)._replace(builds=builds) for name in fills]


def _fills(name: Node, access: Node | None) -> bool:
    if not access or not (call := call_by(name)) or not call.arguments:
        return False
    given = call.arguments[0].bare
    struct = given.children[0].bare if given.is_a(Form.UNARY, "&") else given
    return tokens_in(struct.text) == tokens_in(access.children[0].bare.text)

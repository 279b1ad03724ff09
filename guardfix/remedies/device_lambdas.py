"""Lets the host see the result type of a `__device__` lambda."""

from collections.abc import Iterator

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import TYPE_WORDS
from guardfix.fallbacks.snippets import snippet
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy
from guardfix.rules.registry import DEVICE_LAMBDA

_PLAIN_WORDS = (frozenset(TYPE_WORDS) | {"const", "size_t"}) - {"auto"}


@remedy(Stage.SAME, [DEVICE_LAMBDA])
def show_result_type(context: UseContext) -> Iterator[Remedy]:
    """Not with cuda::proclaim_return_type, whose wrapper 12.0 cannot copy."""
    use = context.use
    function = next((it for it in (context.name, *context.name.ancestors()) if it.form is Form.LAMBDA), None)
    if not function or not _is_plain_arithmetic(function):
        raise NoFix("make it a struct with a __device__ operator(), or a __host__ __device__ lambda")
    head = Span(function.start, context.syntax.pairs.get(function.start, function.start) + 1)
    text = snippet("for_host_too", captures=context.source.text[head.start : head.end])
    rewrite = context.rewrite(head, text, Extent.FRAGMENT)
    yield Remedy((use,), Safety.EXACT, "Makes the lambda __host__ __device__.", (rewrite,))


def _is_plain_arithmetic(function: Node) -> bool:
    """Whether it names only local variables of built-in types, so that the host can compile it too."""
    declarations = [each for each in function.walk() if isinstance(each, Declaration)]
    for node in function.children[-1].walk(Form.TYPE):
        if node.form is Form.NAME and (local := local_of(node)):
            declarations.append(local.declaration)
        elif node.form in (Form.NAME, Form.CALL, Form.MEMBER, Form.UNKNOWN, Form.MACRO, Form.LAMBDA):
            return False
    return all(each.specifiers and each.specifiers <= _PLAIN_WORDS for each in declarations)

"""Describes a use to the fallback templates."""

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import readable
from guardfix.facts.assembly import assembly_text
from guardfix.facts.symbols import argument_of
from guardfix.facts.values import only_read
from guardfix.fallbacks.sites import Argument, Site
from guardfix.remedies.context import UseContext


def site_of(context: UseContext) -> Site:
    use, node, source = context.use, context.node, context.source
    if use.pasted:
        return Site(use.entry.name, use.entry.name, use.rule, context.language)

    def written(span: Span) -> str:
        return readable(source.text[span.start : span.end])

    if context.kind is Kind.HEADER:
        return Site(use.entry.name, written(use.name), use.rule, context.language)
    callee = context.outer_call.callee if context.outer_call else None
    parent = node.parent or node
    around = context.function or (context.name.around(Form.BLOCK) and [*context.name.ancestors()][-1])
    site = Site(
        name=use.entry.name,
        spelling=written(context.spelt),
        rule=use.rule,
        language=context.language,
        template_args=written(Span(use.name.end, min(context.name.end, context.span.end))).strip(),
        args=None
        if context.arguments is None
        else tuple(_argument(context, each) for each in context.arguments),
        object=_object(context),
        member=written(Span(node.start, context.name.start)) if context.access else "",
        tested=_is_tested(node),
        written=context.kind is Kind.FIELD and not only_read(context.symbols, node),
        statement=context.is_statement,
        on_device=context.on_device,
        in_flags=parent.op in ("|", "|=") or argument_of(node) is not None,
        callee=callee.word if callee else None,
        instruction=readable(assembly_text(source, context.span)) if context.kind is Kind.PTX else "",
        function=(around or node).text,
    )
    if not use.entry.name.startswith("cudaDeviceProp."):
        return site
    from guardfix.remedies.properties import with_device  # Few runs need it.

    return with_device(context, site)


def _argument(context: UseContext, node: Node) -> Argument:
    return Argument(readable(node.written), context.is_pure(node))


def _object(context: UseContext) -> Argument | None:
    if not (access := context.access) or len(access.children) < 2:
        return None
    text, pure = _argument(context, access.children[0])
    return Argument(f"(*{text})" if access.op == "->" else text, pure)


def _is_tested(node: Node) -> bool:
    whole = node.grouped
    parent = whole.parent or whole
    is_condition = whole.role == "test" and parent.form is not Form.SWITCH
    return (
        is_condition or parent.op in ("!", "&&", "||") or (parent.form is Form.CHOICE and not whole.position)
    )

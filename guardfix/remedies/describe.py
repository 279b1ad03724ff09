"""Describes a use to the fallback templates."""

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of, names_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import readable
from guardfix.facts.assembly import assembly_text
from guardfix.facts.memory import remembered
from guardfix.facts.symbols import Symbols, argument_of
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
    return Site(
        name=use.entry.name,
        spelling=written(context.spelt),
        rule=use.rule,
        language=context.language,
        template_args=written(Span(use.name.end, min(context.name.end, context.span.end))).strip(),
        args=None
        if context.arguments is None
        else tuple(_argument(context, each) for each in context.arguments),
        object=_object(context),
        device_index=_device_index(context.symbols, context.access) if context.kind is Kind.FIELD else None,
        written=context.kind is Kind.FIELD and not only_read(context.symbols, node),
        statement=context.is_statement,
        on_device=context.on_device,
        in_flags=parent.op in ("|", "|=") or argument_of(node) is not None,
        callee=callee.word if callee else None,
        instruction=readable(assembly_text(source, context.span)) if context.kind is Kind.PTX else "",
        function=(around or node).text,
    )


def _argument(context: UseContext, node: Node) -> Argument:
    return Argument(readable(node.written), context.is_pure(node))


def _object(context: UseContext) -> Argument | None:
    if not (access := context.access) or len(access.children) < 2:
        return None
    text, pure = _argument(context, access.children[0])
    return Argument(f"(*{text})" if access.op == "->" else text, pure)


def _device_index(symbols: Symbols, access: Node | None) -> str | None:
    """Only where one query fills a local struct, for a constant device or a variable that stays put."""
    struct = local_of(access.children[0]) if access and access.op == "." else None
    if (
        not access
        or not struct
        or struct.marks
        or struct.declaration.role
        or "static" in struct.declaration.specifiers
    ):
        return None
    query = _only_query(symbols, struct)
    if not query or query.children[0].op != "cudaGetDeviceProperties" or not (statement := query.statement):
        return None
    reader = statement.parent.child_at(access.start) if statement.parent else None
    if not reader or query.end > access.start or access.around(Form.LAMBDA) is not query.around(Form.LAMBDA):
        return None
    device = query.arguments[-1]
    variable = local_of(device)
    is_fixed = device.op.isdigit() or (
        variable and _stays_put(symbols, variable, Span(query.end, reader.end), access)
    )
    return device.text if is_fixed else None


@remembered
def _only_query(_: Symbols, struct: Declarator) -> Node | None:
    """The call that gets its address, if nothing else takes it whole."""
    wholes = [name for name in names_of(struct) if not (name.parent and name.parent.is_a(Form.MEMBER, "."))]
    return argument_of(wholes[0].parent) if len(wholes) == 1 and wholes[0].parent else None


def _stays_put(symbols: Symbols, variable: Declarator, between: Span, at: Node) -> bool:
    is_shared = "&" in variable.marks or "static" in variable.declaration.specifiers
    if is_shared or local_named(variable.op, at, at.start) is not variable:
        return False
    return not any(
        between.holds(name.start) or name.around(Form.LAMBDA) for name in _writes(symbols, variable)
    )


@remembered
def _writes(symbols: Symbols, variable: Declarator) -> list[Node]:
    return [name for name in names_of(variable) if not only_read(symbols, name)]

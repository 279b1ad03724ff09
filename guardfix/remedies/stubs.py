"""Supplies a missing function as one of the same name that only fails."""

from collections.abc import Iterator
from functools import cache

from guardfix.catalog.availability import TOO_NEW
from guardfix.catalog.entries import Entry, Kind, Parameter
from guardfix.facts.statuses import all_signatures, failing_status, parameter_names, signature_of
from guardfix.fallbacks.sites import Polyfill, Rendering
from guardfix.fallbacks.snippets import declarator, snippet
from guardfix.model import Safety
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext
from guardfix.remedies.declared import types_declared
from guardfix.remedies.needs import for_all_uses, status_is_handled
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Remedy
from guardfix.remedies.templated import remedy_of


def fails_with(status: str) -> str:
    return f"The call fails with {status}, which the caller reads."


@remedy(Stage.SUPPLIED)
def stub_beside_its_types(context: UseContext) -> Iterator[Remedy]:
    if context.outlook.is_resorted(context.use):
        yield from failing_stub(context, with_types=True)


@remedy(Stage.LAST_RESORT)
def stub_with_its_types(context: UseContext) -> Iterator[Remedy]:
    return failing_stub(context, with_types=True)


def failing_stub(context: UseContext, with_types: bool) -> Iterator[Remedy]:
    """With `with_types`, only for a function whose parameters have missing types, which it declares too."""
    use = context.use
    signature, status = signature_of(use.entry), failing_status(use.entry, use)
    if context.kind is not Kind.FUNCTION or use.rule != TOO_NEW or not signature or not status:
        return
    if not _has_one_plain_signature(use.entry):
        return
    types = types_declared(" ".join(each.type for each in signature.parameters), use.gap & ever(use.failing))
    # It would also let through the calls whose status nobody reads.
    if (
        types is not None
        and bool(types) == with_types
        and for_all_uses(context, "status-handled", status_is_handled)
    ):
        stub = _stub(use.entry.name, signature.result, signature.parameters, status, _is_for_c(context))
        rendering = Rendering(Safety.UNSUPPORTED, fails_with(status), None, (*types, stub))
        yield remedy_of(context, {rendering: use.gap})._replace(is_last_resort=with_types)


def _is_for_c(context: UseContext) -> bool:
    """A C file may include the compatibility header for the sake of another polyfill."""
    if context.language == "c" or not context.outlook.is_shared(context.use.entry.name):
        return context.language == "c"
    return any(path.endswith(".c") for path in context.program.tree.source_files)


def _has_one_plain_signature(entry: Entry) -> bool:
    signatures = all_signatures(entry)
    if "::" in entry.name or any(signature.template or signature.variadic for signature in signatures):
        return False
    shapes = {tuple(parameter.type for parameter in signature.parameters) for signature in signatures}
    parameters = (parameter for signature in signatures for parameter in signature.parameters)
    return len(shapes) == 1 and all(map(_is_plain, parameters))


def _is_plain(parameter: Parameter) -> bool:
    """Its name can follow its type, and it has no default that would have to be repeated."""
    return not parameter.optional and "(" not in parameter.type and "[" not in parameter.type


@cache
def _stub(name: str, result: str, parameters: tuple[Parameter, ...], status: str, for_c: bool) -> Polyfill:
    """C wants a name for each parameter, and then a use."""
    names = parameter_names(parameters)
    types = [parameter.type for parameter in parameters]
    text = snippet(
        "status_function",
        result=result,
        name=name,
        parameters=list(map(declarator, types, names)) if for_c else types,
        unused=names if for_c else [],
        status=status,
    )
    return Polyfill(text, supplies=name)

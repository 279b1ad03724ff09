"""Calls that pass the first version of a kernel node's parameters, which 12.0 keeps and no function takes."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.text import Source
from guardfix.facts.candidates import OLD_NODE_PARAMETERS
from guardfix.facts.services import Facts
from guardfix.facts.symbols import Symbols, call_by
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import both
from guardfix.rules.registry import SIGNATURE_CHANGED

_TAKERS = (
    "cuGraphAddKernelNode",
    "cuGraphExecKernelNodeSetParams",
    "cuGraphKernelNodeGetParams",
    "cuGraphKernelNodeSetParams",
)
_CURRENT = ("CUDA_KERNEL_NODE_PARAMS", "CUDA_KERNEL_NODE_PARAMS_v2")
_GAP = buildsets.between(Release(12, 0), None)
_DOUBT = f"its last argument may be a {OLD_NODE_PARAMETERS[0]}; declare that as {_CURRENT[0]}"


def old_parameters_passed(facts: Facts, source: Source) -> Iterator[Use]:
    """In the files that share a unit with one that names the type."""
    program = facts.program
    for entry in filter(None, map(lookup, _TAKERS)):
        for name in facts.symbols.names_near(source, entry.name):
            reach = program.reach_at(name.source, name.start)
            call, failing = call_by(name), both(reach, _GAP & program.selected)
            if call and call.arguments and failing:
                words = _words_of_type(facts.symbols, call.arguments[-1])
                is_old, is_current = (not words.isdisjoint(each) for each in (OLD_NODE_PARAMETERS, _CURRENT))
                if is_old or not is_current:
                    use = Use(name.source, name.word_span, entry, SIGNATURE_CHANGED, _GAP, reach, failing)
                    yield use._replace(doubt=_DOUBT if is_old == is_current else None)


def _words_of_type(symbols: Symbols, argument: Node) -> set[str]:
    """Those in the declaration of the variable or field that it points to, and in the aliases there."""
    node = argument.bare
    while node.is_a(Form.UNARY, "&") or node.form in (Form.INDEX, Form.MEMBER):
        node = node.children[-1 if node.form is Form.MEMBER else 0].bare
    if node.form is not Form.NAME:
        return set()
    local = local_of(node)
    declared = [local.declaration] if local else symbols.declarations(node.source, node.word)
    words = {word for each in declared for word in each.specifiers}
    aliases = (each for word in words for each in symbols.declarations(node.source, word) if each.is_alias)
    return words.union(*(each.specifiers for each in aliases))

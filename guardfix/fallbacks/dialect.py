"""The Jinja that templates are written in. Importing this module imports Jinja."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from jinja2 import StrictUndefined, Template, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from guardfix.catalog.entries import Parameter, Signature
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.reader import read_fragment
from guardfix.facts.assembly import with_sync
from guardfix.facts.signatures import widened
from guardfix.facts.statuses import parameter_names
from guardfix.fallbacks.family import Variables
from guardfix.fallbacks.snippets import declarator
from guardfix.model.errors import GuardfixError

_WIDTH = 110
_TIGHT = (Form.NAME, Form.LITERAL, Form.GROUP, Form.CALL, Form.INDEX, Form.MEMBER)


def _expression_in(value: object) -> Node | None:
    statements = read_fragment(str(value)).children
    return (
        statements[0].children[0] if len(statements) == 1 and statements[0].form is Form.EXPRESSION else None
    )


def _operand(value: object) -> str:
    """The expression, in parentheses unless it binds tighter than any operator."""
    node = _expression_in(value)
    return str(value) if node and node.form in _TIGHT else f"({value})"


def pointee(value: object) -> str:
    """What a pointer points to: `name` for `&name`, `*out` for `out`."""
    node = _expression_in(value)
    if node and node.is_a(Form.UNARY, "&") and node.children[0].form in _TIGHT:
        return str(value)[node.children[0].start :]
    return f"*{_operand(value)}"


def _flattened(parts: tuple[object, ...]) -> Iterator[str]:
    for part in parts:
        yield from map(str, part) if isinstance(part, list) else [str(part)]


def _call(function: str, *parts: object) -> str:
    return f"{function}({', '.join(_flattened(parts))})"


def _is_zero(value: object) -> bool:
    text = str(value)
    return text in ("NULL", "nullptr") or (text[:1] == "0" and text.rstrip("uUlL").rstrip("0") in ("", "0x"))


def _is_matching(value: object, pattern: str) -> bool:
    return _holds_match(str(value), pattern)


@lru_cache(maxsize=64)
def _holds_match(text: str, pattern: str) -> bool:
    """Each use in a function asks the same of it."""
    return bool(re.search(pattern, text))


def _parameters_of(name: str) -> list[Parameter]:
    """As the last release that has the function declares them."""
    entry = lookup(name)
    if not entry or not (signatures := entry.present[max(entry.present)].signatures):
        raise GuardfixError(f"the catalog has no signature of {name}")
    found = signatures[0].parameters
    return [each._replace(name=its) for each, its in zip(found, parameter_names(found), strict=True)]


def _has_twin(name: str, ending: str) -> bool:
    """Whether a function with that ending takes the same arguments and one more, once the name is gone."""
    entry, twin = lookup(name), lookup(name + ending)
    if not entry or not twin:
        return False
    last = max(entry.present)
    own = [_types(each) for each in entry.present[last].signatures]
    later = [twin.present.get(release) for release in entry.absent if release > min(entry.present)]
    return len(own) == 1 and all(
        its and [_types(each)[:-1] for each in its.signatures] == own for its in later
    )


def _types(signature: Signature) -> list[str]:
    return [signature.result, *(parameter.type for parameter in signature.parameters)]


def _declared(parameters: Iterable[Parameter]) -> str:
    return ", ".join(declarator(each.type, each.name) for each in parameters)


def _passed(parameters: Iterable[Parameter]) -> str:
    return ", ".join(each.name for each in parameters)


def _wrapped(text: str, levels: int = 1) -> str:
    """A list that starts at that indentation, broken after commas."""
    indent, *lines = "    " * levels, ""
    for item in text.split(", "):
        if lines[-1] and len(f"{indent}{lines[-1]}, {item}") > _WIDTH:
            lines.append(item)
        else:
            lines[-1] += f", {item}" if lines[-1] else item
    return f",\n{indent}".join(lines)


_environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_environment.globals.update(
    call=_call, parameters_of=_parameters_of, has_twin=_has_twin, widened=lambda name: sorted(widened(name))
)
_environment.filters.update(
    operand=_operand,
    pointee=pointee,
    declared=_declared,
    passed=_passed,
    wrapped=_wrapped,
    with_sync=with_sync,
)
_environment.tests.update(zero=_is_zero, matching=_is_matching)


@cache
def _template(text: str) -> Template:
    return _environment.from_string(text)


@cache
def _expression(text: str) -> Callable[..., object]:
    return _environment.compile_expression(text, undefined_to_none=False)


def expand(text: str, variables: Variables) -> str:
    return _template(text).render(variables)


def holds(condition: str, variables: Variables) -> bool:
    return bool(_expression(condition)(variables))


def free_variables(text: str) -> set[str]:
    """The variables that the text reads. Raises where it does not compile."""
    _template(text)
    return meta.find_undeclared_variables(_environment.parse(text))

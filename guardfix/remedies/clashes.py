"""Keeps the names of a fallback apart from the project's own."""

import re
from collections.abc import Iterator
from itertools import count

from guardfix.catalog.entries import Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.reader import declaration_at
from guardfix.cpp.scopes import local_named
from guardfix.cpp.text import Source, readable
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.own import Own, is_forward
from guardfix.facts.services import Facts
from guardfix.fallbacks.names import helper_names, once_macro, outline, renamed
from guardfix.fallbacks.sites import Polyfill, Rendering
from guardfix.model.reach import Reach, both
from guardfix.remedies.context import UseContext


def rivals(facts: Facts, source: Source, polyfill: Polyfill, live: Reach) -> Iterator[Own]:
    """The project's declarations that cannot stand in one of the file's units together with the polyfill."""
    for name in outline(polyfill.text).declared:
        *scope, word = name.split("::")
        for own in facts.own.visible(source, word):
            is_live = own.scope in (None, tuple(scope)) and both(facts.program.reach_at(*own[:2]), live)
            if (
                is_live
                and not facts.program.tree.is_toolkit_copy(own.source.path)  # It gives way to the toolkit's.
                and not is_under(own, once_macro(polyfill) or word)
                and _collides(facts, own, word, polyfill)
            ):
                yield own


def is_under(own: Own, macro: str | None) -> bool:
    """Whether a declaration stands in an #if that tests the macro."""
    openers = filter(None, (branch.opener for branch in own.source.branch_at(own.offset).chain()))
    return any(macro in tokens_in(opener.rest) for opener in openers)


def _collides(facts: Facts, own: Own, word: str, polyfill: Polyfill) -> bool:
    """`struct name;` does not, nor an overload for another type, nor a macro with the same body."""
    if directive := own.source.directive_at(own.offset):
        return " ".join(directive.rest.split()) not in polyfill.text
    if polyfill.overload:
        declaration = declaration_at(facts.program.syntax(*own[:2]), own.offset)
        words = tokens_in(declaration.syntax.text(declaration.head)) if declaration else []
        return any(word.strip("_") == polyfill.overload.strip("_") for word in words)
    return not is_forward(own, word)


def apart(context: UseContext, rendering: Rendering, builds: int) -> Rendering:
    """A helper whose name is taken gets a number. A function that the project has too becomes a helper."""
    live = both(context.use.failing, builds)
    for polyfill in rendering.polyfills:
        if _is_plain_function(polyfill) and any(rivals(context.facts, context.source, polyfill, live)):
            rendering = _as_helper(context, rendering, polyfill.supplies or "")
    for index in range(len(rendering.polyfills)):
        for name in helper_names(polyfill := rendering.polyfills[index]):
            names = (f"{name}_{number}" if number > 1 else name for number in count(1))
            free = next(other for other in names if _is_free(context, polyfill, name, other))
            rendering = _with_name(context, rendering, name, free) if free != name else rendering
    return rendering


def _is_plain_function(polyfill: Polyfill) -> bool:
    entry = lookup(polyfill.supplies) if polyfill.supplies and not polyfill.overload else None
    return bool(entry and entry.kind is Kind.FUNCTION and entry.name.isidentifier())


def _as_helper(context: UseContext, rendering: Rendering, name: str) -> Rendering:
    if rendering.replacement is None and name == context.use.entry.name and not context.use.pasted:
        rest = context.source.text[context.spelt.end : context.span.end]
        rendering = rendering._replace(replacement=name + readable(rest))
    return _with_name(context, rendering, name, f"cuda_compat_{name.strip('_')}")


def _is_free(context: UseContext, polyfill: Polyfill, name: str, other: str) -> bool:
    """Or taken only by an earlier copy of the same helper."""
    if context.function and local_named(other, context.name, context.name.start):
        return False
    holders = context.facts.own.visible(context.source, other)
    mark = once_macro(polyfill._replace(text=renamed(polyfill.text, name, other))) if holders else None
    return all(is_under(own, mark) for own in holders)


def _with_name(context: UseContext, rendering: Rendering, old: str, new: str) -> Rendering:
    polyfills = tuple(
        each._replace(
            text=renamed(each.text, old, new), supplies=None if each.supplies == old else each.supplies
        )
        for each in rendering.polyfills
    )
    arguments = (readable(each.written) for each in context.arguments or ())
    # The arguments are the project's code, where the old name keeps its meaning.
    kept = "|".join(re.escape(each) for each in arguments if old in each)
    pieces = re.split(f"({kept or '(?!)'})(?=[,)])", rendering.replacement or "")
    pieces[::2] = (renamed(piece, old, new) for piece in pieces[::2])
    replacement = rendering.replacement and "".join(pieces)
    query = new if rendering.query == old else rendering.query
    return rendering._replace(replacement=replacement, polyfills=polyfills, query=query)

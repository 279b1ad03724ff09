"""Whether every build that reads a line takes one spelling for the same as another."""

import fnmatch
import os
from collections.abc import Iterator

from guardfix.builds.languages import LANGUAGES
from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of, usable
from guardfix.catalog.macros import is_system_header
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Node
from guardfix.cpp.scopes import local_named
from guardfix.cpp.syntax import Span, Syntax
from guardfix.cpp.text import Source
from guardfix.cpp.tokens import KEYWORDS, is_identifier, tokens_in
from guardfix.cpp.words import offsets_of
from guardfix.facts.expansions import DEEPEST, invocations_around, macro_at, places_of_argument
from guardfix.facts.memory import remembered
from guardfix.facts.own import Own
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model.reach import both, ever

_IN_EVERY_TOOLKIT = ("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h")  # Also in those that were not read.
_TRANSLATORS = {b"hipify": buildsets.HIP, b"hipcc": buildsets.HIP, b"musify": buildsets.MUSA}


def exists_in(name: str, builds: int) -> bool:
    """Whether all these CUDA builds are known to have a name or a header."""
    if name in _IN_EVERY_TOOLKIT or not (entry := lookup(name)):
        return name in _IN_EVERY_TOOLKIT or is_system_header(name)
    having = usable(entry)
    # What only nvcc takes is device code, and so no plain compiler's concern.
    return not builds & ~having & (buildsets.CUDA if having & buildsets.PLAIN else buildsets.NVCC)


@remembered
def translated_for(facts: Facts) -> int:
    """The other back ends for which the build rewrites CUDA's names, so that no source need mention them."""
    text = _scripts(facts).lower()
    return any_of(backend for word, backend in _TRANSLATORS.items() if word in text)


@remembered
def is_known_to(facts: Facts, backends: int, name: str) -> bool:
    """Whether those back ends already compile a name or a header somewhere, or have a macro for it."""
    for source in _sources_naming(facts, name) if backends else ():
        offsets = [
            each.start for each, include in source.includes.items() if include and include.name == name
        ]
        named = ((at, source.directive_at(at)) for at in offsets_of(source, name))
        offsets += [at for at, directive in named if not directive or directive in source.defines]
        if not (backends := backends & ~any_of(ever(facts.program.reach_at(source, at)) for at in offsets)):
            break
    return not backends


@remembered
def is_mapped_alike(facts: Facts, old: str, new: str) -> bool:
    """Whether all that the project has for the old name is a macro with its like for the new one.

    A shim may come in through a compiler's option, so the whole tree counts, and so do its build files.
    """
    places = (own for source in _sources_naming(facts, old) for own in facts.own.in_file(source, old))
    is_scripted = old.encode() in _scripts(facts)
    return not is_scripted and all(_has_twin(own, old, new) for own in places if not own.scope)


def means_toolkits(facts: Facts, use: Use, old: str, new: str, is_method: bool) -> bool:
    """Whether the project has no old name in a scope of its own, and no new one but in a shim or a scope."""
    own, live = facts.own, both(use.reach, facts.program.selected)
    if any(each.scope for each in own.visible(use.source, old)):
        return False
    if (macro := macro_at(*use.place)) and new in (macro.name, *(macro.parameters or ())):
        return False
    rivals = (it for it in own.visible(use.source, new) if it.scope is None or not (it.scope or is_method))
    return not any(both(facts.program.reach_at(each.source, each.offset), live) for each in rivals)


def is_hidden(facts: Facts, node: Node, word: str) -> bool:
    """Whether a local, a member or a name in one of the project's namespaces may hide a global name there."""
    if not is_identifier(word):
        return False
    is_scoped = any(each.scope for each in facts.own.visible(node.source, word))
    return is_scoped or local_named(word, node, node.start) is not None


def is_only_looked_up(facts: Facts, source: Source, syntax: Syntax, name: Span, depth: int = 0) -> bool:
    """Whether no macro pastes onto the name or makes a string of it alone. A quoted call is a message."""
    if syntax.precedes(name.start, "#") or syntax.follows(name.end, "##"):
        return False
    for around in invocations_around(syntax, name.start):
        argument = around.arguments[around.position]
        macros = facts.program.definition_places(source.path, around.name)
        if argument == name and not macros and not _is_function(facts, source, syntax, around.opener):
            return False
        for other, macro in macros if argument.start == name.start or argument.end == name.end else ():
            for at in places_of_argument(macro, around.position):
                body = facts.program.syntax(other, at)
                if argument != name:
                    if _is_pasted(body, body.word_after(at), argument.start == name.start):
                        return False
                elif depth == DEEPEST or not is_only_looked_up(
                    facts, other, body, body.word_after(at), depth + 1
                ):
                    return False
    return True


def _is_pasted(body: Syntax, parameter: Span, at_start: bool) -> bool:
    if not at_start:
        return body.follows(parameter.end, "##")
    is_joined = body.precedes(parameter.start, "##")
    return is_joined and not body.precedes(body.before(parameter.start) - len("##"), ",")


def _is_function(facts: Facts, source: Source, syntax: Syntax, opener: int) -> bool:
    """Of the word before a parenthesis. One from outside the tree may be a macro."""
    word = syntax.word_before(opener)
    text = syntax.text(word)
    if text in KEYWORDS or syntax.precedes(word.start, (".", "->", "::")) or lookup(text):
        return True
    return bool(facts.own.declarations(source, text))


def _has_twin(own: Own, old: str, new: str) -> bool:
    source = own.source
    if not (directive := source.directive_at(own.offset)):
        return False
    macro = source.defines[directive]
    return macro.body.strip() == new or any(
        source.branch_at(other.start) is source.branch_at(own.offset)
        and (twin.parameters, tokens_in(twin.body))
        in ((macro.parameters, tokens_in(macro.body)), (None, [old]))
        for other, twin in source.defines_by_name.get(new, ())
    )


@remembered
def _scripts(facts: Facts) -> bytes:
    """The names of all files, and the text of the build files."""
    tree, patterns = facts.program.tree, [each for language in LANGUAGES for each in language.patterns]
    names = dict.fromkeys(name for pattern in patterns for name in fnmatch.filter(tree.by_name, pattern))
    texts = (tree.data(path) or b"" for name in names for path in tree.by_name[name])
    return b"\n".join([*map(os.fsencode, tree.by_name), *texts])


def _sources_naming(facts: Facts, word: str) -> Iterator[Source]:
    tree, needle = facts.program.tree, word.encode()
    paths = (path for path in tree.source_files if needle in (tree.data(path) or b""))
    return filter(None, (tree.source(path) for path in paths if not tree.is_toolkit_copy(path)))

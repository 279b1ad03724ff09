"""Names in NVIDIA's namespaces, however the code spells their qualifiers."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Form
from guardfix.cpp.reader import declaration_at, node_at
from guardfix.cpp.scans import words_of
from guardfix.cpp.scopes import local_of
from guardfix.cpp.syntax import Span, Syntax, flat_syntax
from guardfix.cpp.text import Source, occurrences
from guardfix.cpp.tokens import is_identifier, tokens_in
from guardfix.facts.candidates import NAMESPACES, OPENERS, QUALIFIERS, Hits, Scanner
from guardfix.facts.expansions import is_code
from guardfix.preprocess.program import Program

_LONGEST_OPENING = 200
_UNCATALOGUED = "methods of Thrust's and libcu++'s classes"


class Opening(NamedTuple):
    """What shortens a name: a namespace's alias, `using namespace cub`, `using cub::X`, `namespace cub {`."""

    path: str
    offset: int
    word: str  # What stands for the target. Empty where all in the target can be named bare.
    target: str
    is_block: bool = False
    end: int = 0  # Of a block that a macro opens, and which the reader does not see.


class Namespaces:
    def __init__(self, program: Program, scanner: Scanner) -> None:
        self._program, self._scanner = program, scanner
        self._openings = cache(self._openings_for)
        self._includers = cache(program.unit_builder.includers.ancestors)

    def names_in(self, source: Source, hits: Hits) -> Iterator[tuple[Span, Entry]]:
        """The longest catalogued name that each `a::b::c` begins with."""
        flat, openings = (
            flat_syntax(source),
            self._openings(source) if hits.namespaces or hits.members else [],
        )
        words = {*hits.namespaces, *(each.word for each in openings if _is_namespace(each.target))}
        words |= {macro for macro, name in QUALIFIERS.items() if name in hits.namespaces}
        words |= {word for word in hits.members if not lookup(word)} if "" in words else set()
        for target in {each.target for each in openings if _shows_unscanned(each)}:
            named = map(bytes.decode, filter(bytes.isascii, source.derived(words_of)))
            words |= {word for word in named if lookup(f"{target}::{word}") and not lookup(word)}
        found = (at for word in words for at in occurrences(source.code, word) if is_code(source, at))
        for parts in sorted({_parts(flat, at) for at in found}):
            for count in range(len(parts), 0, -1):
                name = Span(parts[0].start, parts[count - 1].end)
                entry = self.meaning(source, name.start, "::".join(map(flat.text, parts[:count])))
                if entry and (count > 1 or self._is_use_when_bare(source, name, entry)):
                    if entry.kind is Kind.TYPE and entry.library in ("thrust", "libcu++"):
                        self._program.tree.unchecked[_UNCATALOGUED].add(source.path)
                    yield name, entry
                    break

    def meaning(self, source: Source, offset: int, written: str) -> Entry | None:
        """The catalogued name that one written so at an offset is."""
        first, colons, rest = written.removeprefix("::").partition("::")
        first = QUALIFIERS.get(first, first) if colons else first
        if first in NAMESPACES and (entry := lookup(first + colons + rest)):
            return entry
        for opening in reversed(self._openings(source)):
            name = opening.target + (colons + rest if opening.word else f"::{written}")
            if opening.word in ("", first) and lookup(name) and self._applies(opening, source, offset):
                return lookup(name)
        return None

    def may_be_named_in(self, path: str, hits: Hits) -> bool:
        """A quick test, before the file is read."""
        return bool(hits.namespaces or self._program.alone or self._from_other_files(path))

    def _is_use_when_bare(self, source: Source, name: Span, entry: Entry) -> bool:
        """Not where the standard library's function of that name is found, as through its arguments."""
        if entry.name in NAMESPACES or (
            flat_syntax(source).follows(name.end, "::") and _is_namespace(entry.name)
        ):
            return False
        node = node_at(self._program.syntax(source, name.start), name.start)
        if node.form is not Form.NAME or (node.parent and node.parent.form is Form.USING):
            return False
        if entry.kind is not Kind.FUNCTION or not lookup(f"cuda::std::{node.word}"):
            return True
        given = filter(None, map(local_of, (node.parent or node).walk()))
        is_standard = any("std" in each.declaration.specifiers for each in given)
        return not is_standard and "using namespace std" not in source.code

    def _applies(self, opening: Opening, source: Source, offset: int) -> bool:
        around = declaration_at(self._program.syntax(source, offset), offset)
        scope, root = around.inner_scope if around else (), opening.target.partition("::")[0]
        if (opening.is_block or (opening.path != source.path and not opening.word)) and not any(
            header.startswith((f"{root}/", f"{root}.h") if root != "cuda" else "cuda/")
            for walked in self._program.units(source.path)
            for header in walked.toolkit_headers
        ):
            return False  # A project may have a `namespace cuda` of its own.
        if opening.is_block:
            opened = (each for each in self._openings(source) if each.offset < offset < each.end)
            scope = (*(each.target for each in opened), *scope)
            return f"{'::'.join(scope)}::".startswith(f"{opening.target}::")
        if opening.path != source.path or source.directive_at(offset) or source.directive_at(opening.offset):
            return True
        holder = node_at(self._program.syntax(source, opening.offset), opening.offset).around(
            Form.BLOCK, Form.CLASS, Form.NAMESPACE
        )
        is_reopened = holder and holder.form is Form.NAMESPACE and holder.word in ("", *scope)
        return opening.offset < offset and bool(not holder or offset < holder.end or is_reopened)

    def _openings_for(self, source: Source) -> list[Opening]:
        return _read(source.path, source.code, self._from_other_files(source.path))

    def _from_other_files(self, path: str) -> list[Opening]:
        """The using-directives of its headers, and the aliases in its units that it spells."""
        program, data = self._program, self._program.tree.data(path) or b""
        if program.alone:
            return self._in_files([other.path for other in program.companions(path) if other.path != path])
        spelt = {word for word in {each.word for each in self._in_tree} if f"{word}::".encode() in data}
        return [
            each
            for each in self._in_tree
            if each.path != path and (each.word in spelt if each.word else path in self._includers(each.path))
        ]

    @cached_property
    def _in_tree(self) -> list[Opening]:
        return self._in_files(self._program.tree.source_files)

    def _in_files(self, paths: list[str]) -> list[Opening]:
        """Comments are only blanked in the few files that seem to have one."""
        tree = self._program.tree
        naming = (path for path in paths if self._scanner.names_namespace(tree, path))
        likely = (path for path in naming if _lasting(path, (tree.data(path) or b"").decode("latin-1")))
        return [each for it in map(tree.source, likely) if it for each in _lasting(it.path, it.code)]


def _shows_unscanned(opening: Opening) -> bool:
    """Whether it may stand before names that the scan does not look for: internal or specialised ones."""
    is_inside = opening.is_block or "::" in opening.target
    return is_inside and not opening.word and opening.target.partition("::")[0] in ("cub", "thrust")


def _lasting(path: str, code: str) -> list[Opening]:
    """Those that shorten a namespace's names in other files too."""
    return [each for each in _read(path, code, []) if not each.is_block and _is_namespace(each.target)]


def _read(path: str, code: str, earlier: list[Opening]) -> list[Opening]:
    """The earlier ones, and those in some code."""
    found = list(earlier)
    for macro, target in OPENERS.items():
        ends = ((at, code.find(macro.replace("BEGIN", "END"), at)) for at in occurrences(code, macro))
        found += [Opening(path, at, "", target, True, end) for at, end in ends if end > at]
    for at in sorted((*occurrences(code, "namespace"), *occurrences(code, "using"))):
        head, brace, _ = code[at : at + _LONGEST_OPENING].partition(";")[0].partition("{")
        match tokens_in(head) if brace or any(name in head for name in NAMESPACES) or found else []:
            case ["namespace", *names] if brace:
                outer = [f"{each.target}::" for each in found if each.is_block]
                targets = (lead + "".join(names) for lead in ("", *outer))
                found += [
                    Opening(path, at, "", it, True) for it in dict.fromkeys(targets) if _is_namespace(it)
                ]
                continue
            case ["namespace", word, "=", *names]:
                pass
            case ["using", "namespace", *names]:
                word = ""
            case ["using", *names] if "::" in names:
                word = names[-1]
            case _:
                continue
        first, colons, rest = "".join(names).removeprefix("::").partition("::")
        first = next((each.target for each in found if each.word == first), first)
        if first.partition("::")[0] in NAMESPACES:
            found.append(Opening(path, at, word, first + colons + rest))
    return found


def _is_namespace(name: str) -> bool:
    return name.partition("::")[0] in NAMESPACES and bool(
        (entry := lookup(name)) and entry.kind is Kind.NAMESPACE
    )


def _parts(flat: Syntax, start: int) -> tuple[Span, ...]:
    """The words of the `a::b::c` that holds a word. None after a `.`, a `->` or a template's arguments."""
    while flat.precedes(start, "::") and is_identifier(
        flat.text(word := flat.word_before(flat.before(start) - 2))
    ):
        start = word.start
    if flat.precedes(start, (".", "->", ">::")) and not flat.precedes(start, "..."):
        return ()
    parts = [flat.word_after(start)]
    while flat.follows(parts[-1].end, "::"):
        parts.append(flat.word_after(flat.after(parts[-1].end) + 2))
    return tuple(parts)

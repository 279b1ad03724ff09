"""Guards in shell scripts: an `if` on nvcc's release, with the statement as each release needs it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tree_sitter import Node

from guardfix.builds.scripts.calls import CMAKE, TORCH, script_text
from guardfix.builds.shell.source import ShellScript, descendants
from guardfix.files.tree import Tree
from guardfix.model import Edit, Release
from guardfix.remedies.builds import Mend, build_text
from guardfix.remedies.builds.splices import (
    NoGuard,
    Splice,
    assumed_release,
    guarded_releases,
    indent_at,
    ladder,
    line_end,
    mends,
    spliced,
    splices,
)
from guardfix.rules.builds.faults import BuildFault

_SIMPLE = frozenset(
    "variable_assignment declaration_command command list redirected_statement pipeline".split()
)
_VARIABLE = re.compile(r"\$\{?(\w+)")


def mend(tree: Tree, faults: Sequence[BuildFault]) -> Iterator[Mend]:
    return mends(faults, partial(_edits, tree), _test_to_write)


def _edits(tree: Tree, faults: Sequence[BuildFault]) -> Sequence[Edit]:
    """A file that is sourced gets the guard that suits each script which sources it."""
    compilers: dict[ShellScript, set[Any]] = defaultdict(set)
    for script, compiler in (each.command.detail for fault in faults for each in fault.objections):
        compilers[script].add(compiler)
    outer = [script for script in compilers if script.path != faults[0].finding.path] or list(compilers)
    first, *others = (tuple(_ShellGuards(tree, faults, it, compilers[it]).edits()) for it in outer)
    if any(each != first for each in others):
        raise NoGuard("the scripts that source this file name their nvcc differently")
    return first


def _test_to_write(release: Release, is_before: bool) -> str:
    test = build_text("shell", "since", release=_number(release), assumed=0)
    return f"write {build_text('shell', 'probe', nvcc='nvcc')} and `if {'! ' * is_before}{test}; then`"


class _ShellGuards:
    def __init__(
        self, tree: Tree, faults: Sequence[BuildFault], script: ShellScript, compilers: set[Any]
    ) -> None:
        path = faults[0].finding.path
        self._script, self._compilers = script, compilers
        self._path, self._text = path, script_text(tree, path)
        self._releases = guarded_releases(tree.settings, faults)
        self._splices = splices(self._text, faults)
        indented = re.search(r"(?m)^(?:if|for)\b.*\n([ \t]+)\S", self._text)
        self._step = indented[1] if indented else "    "

    def edits(self) -> Iterator[Edit]:
        offsets = {
            self._script.offset_of(self._path, it.start) for its in self._splices.values() for it in its
        }
        statements = {(node := self._script.statement_at(each)).start_byte: node for each in sorted(offsets)}
        previous = None
        for statement in statements.values():
            if plain := self._on_every_release(statement):
                yield plain
                continue
            nvcc = self._compiler_at(statement)
            is_asked = previous == (statement.parent, nvcc)
            yield self._guard(statement, None if is_asked else nvcc)
            previous = statement.parent, nvcc

    def _span(self, first: Node, last: Node) -> tuple[int, int]:
        """In the file, where the text must be the same: a macro may have put it together."""
        (path, start), text = (
            self._script.place(first.start_byte),
            self._script.text[first.start_byte : last.end_byte],
        )
        if path != self._path or not self._text.startswith(text, start):
            raise NoGuard("a macro puts the statement together")
        return start, start + len(text)

    def _on_every_release(self, statement: Node) -> Edit | None:
        """The statement as all releases need it, if they agree."""
        is_loop = statement.type == "for_statement"
        nodes = statement.children_by_field_name("value") if is_loop else [statement]
        start, end = self._span(nodes[0], nodes[-1])
        (_, text), *others = self._variants(start, end, nodes)
        return None if others else Edit(self._path, start, end, 0, text.encode("latin-1"))

    def _guard(self, statement: Node, nvcc: str | None) -> Edit:
        start, end = self._span(
            statement, statement.children[0] if statement.type == "for_statement" else statement
        )
        if statement.type == "for_statement":  # Its list goes into a variable.
            items = statement.children_by_field_name("value")
            first, end = self._span(items[0], items[-1])
            variants = self._variants(first, end, items)
            if re.search(r"[`\\*]|\$\(|\[@\]", self._text[first:end]):
                raise NoGuard("the loop's list is not plain words")
            lists = ((release, re.sub("[\"']", "", text)) for release, text in variants)
            variants = [(release, f'nvcc_targets="{text}"') for release, text in lists]
            rest = [f"{self._text[start:first]}$nvcc_targets"]
        elif statement.type in _SIMPLE and not _is_condition(statement) and "<<" not in self._text[start:end]:
            variants, rest = self._variants(start, end, [statement]), []
        else:
            raise NoGuard("the flag is in a statement that cannot be repeated")
        indent = indent_at(self._text, start)
        probe = (
            build_text("shell", "probe", nvcc=nvcc) + " || true" * ("pipefail" in self._script.text)
            if nvcc
            else None
        )
        lines = [*filter(None, [probe]), *self._ladder(variants, indent is None), *rest]
        text = "; ".join(lines) if indent is None else f"{line_end(self._text)}{indent}".join(lines)
        return Edit(self._path, start, end, 0, text.encode("latin-1"))

    def _ladder(self, variants: Sequence[tuple[Release, str]], in_one_line: bool) -> Iterator[str]:
        assumed = int(_number(assumed_release(self._releases, self._splices)))
        for index, (release, text) in enumerate(reversed(variants)):
            test = build_text("shell", "since", release=_number(release), assumed=assumed)
            head = "else" if index == len(variants) - 1 else f"{'el' * bool(index)}if {test}; then"
            yield from [f"{head} {text}"] if in_one_line else [head, self._step + text]
        yield "fi"

    def _variants(self, start: int, end: int, nodes: Sequence[Node]) -> list[tuple[Release, str]]:
        shift = start - nodes[0].start_byte
        quoted = {
            (it.start_byte + shift + 1, it.end_byte + shift - 1)
            for node in nodes
            for it in descendants(node)
            if it.type in ("string", "raw_string")
            and it.parent
            and it.parent.type in ("array", "command", "for_statement")
        }

        def with_quotes(splice: Splice) -> Splice:
            """A word that is left out takes its quotes along, and several words get a pair each."""
            if splice[:2] not in quoted:
                return splice
            quote = self._text[splice.end]
            words = tuple(f"{quote}{word}{quote}" for word in splice.words)
            return Splice(splice.start - 1, splice.end + 1, words, splice.spare)

        changes = {release: list(map(with_quotes, its)) for release, its in self._splices.items()}
        return ladder(self._releases, lambda it: spliced(self._text, start, end, changes.get(it, ())))

    def _compiler_at(self, statement: Node) -> str:
        """A word of the script that gives this build's nvcc before that statement."""
        known = self._script.compilers
        if self._compilers in ({TORCH}, {CMAKE}):
            words = [build_text("shell", min(self._compilers))]
        else:
            named = self._compilers - {None} or set(known) - {"nvcc"} or set(known)
            words = [
                it for it in known.get(min(named, default=""), ()) if all(it in known[each] for each in named)
            ]
            words = words or ["nvcc"] * (named == {"nvcc"})  # It stands inside a string, as for `eval`.
        if any(name in self._script.for_make for word in words for name in _VARIABLE.findall(word)):
            words = []
        for word in sorted(words, key=len):
            names = [*_VARIABLE.findall(word), "PATH"]
            assignments = (each for name in names for each in self._script.assignments.get(name, ()))
            is_own = not any(name.isdigit() for name in names) and "`" not in word
            if is_own and all(each.end_byte <= statement.start_byte for each in assignments):
                return word
        raise NoGuard("guardfix cannot tell there which nvcc the build uses")


def _is_condition(statement: Node) -> bool:
    later = statement.parent.children if statement.parent else []
    return any(each.type == "then" and each.start_byte > statement.start_byte for each in later)


def _number(release: Release) -> str:
    return f"{release.major}{release.minor}"

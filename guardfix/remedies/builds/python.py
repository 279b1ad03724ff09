"""Guards in Python build scripts: a test of nvcc's release around the items or strings that it rejects."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from operator import is_not
from typing import NamedTuple

from guardfix.builds.python.order import has_value_after, may_reach, may_run_after
from guardfix.builds.python.source import PythonScript
from guardfix.builds.scripts.calls import CMAKE, TORCH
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

HELPER = "nvcc_release"
_LINE_REST = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?:\r\n?|\n)")
_Part = ast.expr | ast.stmt


class _Item(NamedTuple):
    """What is guarded as a whole for a literal: an item of a list, an `append`, or the literal alone."""

    node: _Part
    siblings: Sequence[_Part]  # Empty for a literal alone, which cannot be left out.


def mend(tree: Tree, faults: Sequence[BuildFault]) -> Iterator[Mend]:
    return mends(faults, lambda its: _PythonGuards(tree.settings.releases, its).edits(), _test_to_write)


def _test_to_write(release: Release) -> str:
    return f"ask `nvcc --version`, and write `if {HELPER}(nvcc) >= {release.major, release.minor}:`"


class _PythonGuards:
    def __init__(self, releases: Sequence[Release], faults: Sequence[BuildFault]) -> None:
        details = [each.command.detail for fault in faults for each in fault.objections]
        self._path = faults[0].finding.path
        # A module that is read alone does not show which nvcc its importer runs.
        modules = min((modules for modules, _ in details), key=lambda it: it.main is it.files[self._path])
        self._script: PythonScript = modules.files[self._path]
        self._is_for_torch = "cpp_extension" in self._script.text + modules.main.text
        self._compilers = {compiler for _, compiler in details}
        self._releases, self._text = guarded_releases(releases, faults), self._script.text
        self._splices = splices(self._text, faults)
        indented = re.search(r":[\r\n]+([ \t]+)\S", self._text)
        self._step = indented[1] if indented else "    "
        self._helper = HELPER
        while self._helper in self._script.names:
            self._helper = f"_{self._helper}"
        self._finder = self._found_by()

    def edits(self) -> Iterator[Edit]:
        script = self._script
        items = {(it := self._item(each)).node: it for its in self._splices.values() for each in its}
        ordered = sorted(items.values(), key=lambda item: script.span(item.node))
        runs = [[item for _, item in run] for _, run in groupby(enumerate(ordered), _neighbourhood)]
        for top, its in groupby(runs, lambda run: self._top(run[0].node)):
            yield from self._statement_edits(top, list(its))
        first = self._top(ordered[0].node)
        decorators = getattr(first, "decorator_list", [])
        start = script.span(decorators[0])[0] - 1 if decorators else script.span(first)[0]
        if indent_at(self._text[script.span(script.module.body[0])[0] : start], start) != "":
            raise NoGuard("several statements share its line")
        start = self._with_comment(start)
        assumed = str(tuple(assumed_release(self._releases, self._splices)))
        body = build_text("python", "body", assumed=assumed)
        helper = build_text("python", self._finder or "given", name=self._helper, assumed=assumed, body=body)
        helper = helper.replace("    ", self._step)
        blank = len(re.findall(r"\r\n?|\n", self._text[len(self._text[:start].rstrip()) : start]))
        yield self._edit(start, start, "\n" * max(3 - blank, 0) * bool(blank) + helper + "\n\n\n")

    def _with_comment(self, start: int) -> int:
        comment = re.search(r"(?m)(?<=[\r\n]{2})(?:^#[^\r\n]*(?:\r\n?|\n))+\Z", self._text[:start])
        return comment.start() if comment else start

    def _statement_edits(self, top: ast.stmt, runs: Sequence[Sequence[_Item]]) -> list[Edit]:
        """Flags that are written before the script has found nvcc move down to where it has."""
        span, body = self._script.span, self._script.module.body

        def edits(place: ast.stmt | None) -> list[Edit]:
            guards = ((it, self._guarded(it, self._compiler_at(place or it[0].node))) for it in runs)
            return [self._edit(span(it[0].node)[0], span(it[-1].node)[1], text) for it, text in guards]

        try:
            return edits(None)
        except NoGuard:
            later = body[body.index(top) + 1 :] if isinstance(top, ast.Assign | ast.AnnAssign) else []
            count = next((at for at, each in enumerate(later) if self._compiler_for(each)), 0)
            if not count or not may_run_after(top, later[:count], self._script.module):
                raise
        rest, target = (_LINE_REST.match(self._text, span(each)[1]) for each in (top, later[count - 1]))
        if not rest or not target or indent_at(self._text, span(top)[0]) != "":
            raise NoGuard("several statements share its line")
        start, moved = self._with_comment(span(top)[0]), self._text[: rest.end()]
        for edit in reversed(edits(later[count])):
            moved = moved[: edit.start] + edit.text.decode("latin-1") + moved[edit.end :]
        return [
            self._edit(start, rest.end(), ""),
            self._edit(target.end(), target.end(), f"\n{moved[start:]}"),
        ]

    def _edit(self, start: int, end: int, text: str) -> Edit:
        text = re.sub(r"\r\n?|\n", line_end(self._text), text)
        return Edit(self._path, start, end, 0, text.encode("latin-1"))

    def _found_by(self) -> str | None:
        """The tool that finds nvcc, where the script does not run it itself."""
        if self._compilers <= {None, TORCH} and (TORCH in self._compilers or self._is_for_torch):
            return TORCH
        return CMAKE if self._compilers == {CMAKE} else None

    def _item(self, splice: Splice) -> _Item:
        parents = self._script.parents
        if not (literal := self._script.literal_at(splice.start)):
            raise NoGuard("guardfix cannot tell where the flag is written")
        if not self._fills(literal, splice):
            is_pair = re.fullmatch(r"""['"]-gencode \S+['"]""", self._script.source(literal))
            return _Item(literal, getattr(parents[literal], "elts", ()) if is_pair else ())
        node, parent = literal, parents[literal]
        if (
            splice.spare
            and isinstance(parent, ast.Tuple)
            and isinstance(parents[parent], ast.List | ast.Tuple)
        ):
            node, parent = parent, parents[parent]  # ("compute_50", "sm_50")
        elif splice.spare and isinstance(parent, ast.Tuple) and "_" in self._script.source(literal):
            raise NoGuard("the architecture is one of a pair")
        if isinstance(parent, ast.List | ast.Tuple | ast.Set):
            return _Item(node, parent.elts)
        is_append = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") in ("append", "add")
        if is_append and isinstance(statement := parents[parent], ast.Expr):
            return _Item(statement, self._block_of(statement))
        if len(splice.words) > 1 or not (splice.words or splice.spare):
            raise NoGuard("the flag is a value of its own, which cannot be left out or made several")
        return _Item(literal, ())

    def _fills(self, literal: ast.expr, splice: Splice) -> bool:
        """Whether the literal holds no other flag or architecture."""
        start, end = self._script.span(literal)
        rest = self._text[start : splice.start] + self._text[splice.end : end]
        return bool(re.fullmatch(r"(?:\w?['\"]+(?:sm_|compute_)?(?:\+PTX)?['\"]+)?", rest))

    def _variant(self, item: _Item, release: Release) -> tuple[str, ...]:
        """The item as this release needs it: none, one or several."""
        start, end = self._script.span(item.node)
        own = [each for each in self._splices.get(release, ()) if start <= each.start < end]
        if not own or not item.siblings:
            return (spliced(self._text, start, end, own),)
        last = max(own, key=lambda each: len(each.words))
        if self._text.startswith("-gencode ", start + 1) and isinstance(item.node, ast.Constant):
            pairs = zip(last.words[::2], last.words[1::2], strict=False)
            return tuple(f"{self._text[start]}{' '.join(pair)}{self._text[start]}" for pair in pairs)
        if isinstance(item.node, ast.Tuple):
            pair = self._text[start:end]
            return tuple(pair.replace(self._text[last.start : last.end], each) for each in last.words)
        return tuple(spliced(self._text, start, end, [last._replace(words=(each,))]) for each in last.words)

    def _guarded(self, run: Sequence[_Item], nvcc: str) -> str:
        first, script = run[0], self._script
        start, end = script.span(first.node)[0], script.span(run[-1].node)[1]
        rungs = ladder(self._releases, lambda it: tuple(x for item in run for x in self._variant(item, it)))
        original = tuple(script.source(item.node) for item in run)
        asked = f"{self._helper}({nvcc})"
        if len(rungs) == 1:  # The range has no release that takes it, but an older one may.
            rungs = [(rungs[0][0], original), rungs[0]]
        tests = [f"{asked} < {release.major, release.minor}" for release, _ in rungs[1:]]
        variants, indent = [variant for _, variant in rungs], indent_at(self._text, start)
        if isinstance(first.node, ast.stmt):
            if indent is None or re.match(r"[ \t]*;", self._text[end:]):
                raise NoGuard("several statements share its line")
            return self._if_statement(tests, variants, indent)
        is_spread = any(len(variant) != 1 for variant in variants)
        texts = []
        for variant in variants:
            text = self._text[start:end] if variant == original else ", ".join(variant)
            if is_spread and indent is not None and "\n" in text and '"""' not in text:
                text = f"\n{indent}{text},".replace("\n", f"\n{self._step}") + f"\n{indent}"
            texts.append(f"[{text}]" if is_spread else text)
        choice = "".join(f"{text} if {test} else " for text, test in zip(texts, tests, strict=False))
        return "*" * is_spread + f"({choice}{texts[-1]})"

    def _if_statement(self, tests: list[str], variants: list[tuple[str, ...]], indent: str) -> str:
        if len(variants) == 2 and not variants[0]:
            tests, variants = [tests[0].replace(") < (", ") >= (")], variants[::-1]
        heads = [f"{'el' * bool(index)}if {test}:" for index, test in enumerate(tests)]
        heads += ["else:"] * bool(variants[-1])
        lines = []
        for head, variant in zip(heads, variants, strict=False):
            lines += [head, *(self._step + line for line in variant or ["pass"])]
        return f"\n{indent}".join(lines)

    def _compiler_at(self, place: _Part) -> str:
        if (found := self._compiler_for(place)) is None:
            raise NoGuard("guardfix cannot tell there which nvcc the build uses")
        return found

    def _compiler_for(self, place: _Part) -> str | None:
        """An expression of the script that gives this build's nvcc at that place."""
        if self._finder:
            return ""
        known = self._script.compilers
        named = self._compilers - {None} or {
            name for name, nodes in known.items() if not all(map(self._is_key, nodes))
        }
        if None in self._compilers:  # Beside a path, a plain "nvcc" is only its last part, or a key.
            named = {name for name in named if "/" in name} or named - {"nvcc"} or named
        nodes = [
            node for node in known.get(min(named, default=""), ()) if all(node in known[it] for it in named)
        ]
        for node in sorted(nodes, key=lambda node: len(ast.unparse(node))):
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            if all(self._is_settled(each, place) for each in names) and (text := self._safe(node, place)):
                return text
        return '"nvcc"' if self._compilers - {None} == {"nvcc"} else None  # Another module runs it.

    def _is_key(self, node: ast.expr) -> bool:
        """Or the last part of a path."""
        parent = self._script.parents[node]
        is_part = isinstance(parent, ast.BinOp) or node in getattr(parent, "args", [])[1:]
        return isinstance(parent, ast.Dict | ast.Subscript | ast.Compare) or (
            is_part and type(node) is ast.Constant
        )

    def _is_settled(self, name: ast.Name, place: _Part) -> bool:
        """Whether the name means at that place what it means where it is written, and has its last value."""
        script, scope = self._script, self._scope_of(name.id, name)
        if scope is not self._scope_of(name.id, place):
            return False
        if not (bindings := self._bindings(name.id, scope)):
            return hasattr(builtins, name.id)
        stores = [self._statement(each) for each in bindings if not isinstance(each, ast.arg)]
        body, top = script.module.body, self._top(place)
        if (
            scope is script.module
            and isinstance(top, ast.FunctionDef | ast.ClassDef)
            and not top.decorator_list
        ):
            # A function may stand before the name's value, if nothing calls it until then.
            earlier = body[: max(body.index(self._top(each)) for each in stores) + 1]
            if (
                top in earlier[:-1]
                and not may_reach(earlier, {top.name}, earlier)
                and self._is_in_function(place)
            ):
                return has_value_after(name.id, earlier) or any(each in earlier for each in stores)
        is_bound = len(stores) < len(bindings) or any(self._runs_with(each, place) for each in stores)
        is_bound = is_bound or has_value_after(name.id, list(self._before(place, scope)))
        return is_bound and all(script.span(each)[1] <= script.span(place)[0] for each in stores)

    def _safe(self, node: ast.expr, place: _Part) -> str | None:
        """A build without CUDA may never get to the expression, and must not fail on its copy."""
        script = self._script
        if isinstance(node, ast.Name | ast.Constant) or self._runs_with(self._statement(node), place):
            return script.source(node)
        match node:
            case ast.Subscript(ast.Name(name) as holder, ast.Constant() as key):
                if any(f"{name}[" in it for it, nodes in script.compilers.items() if node in nodes):
                    return None  # It comes from outside the tree, and may be no dictionary.
                holder_text = f"({name} or {{}})" if node in script.doubtful else script.source(holder)
                return f"{holder_text}.get({script.source(key)})"
        return None

    def _runs_with(self, statement: ast.stmt, place: ast.AST) -> bool:
        """Whether the statement is in a block around the place."""
        parents = self._script.parents
        while place in parents and place not in self._block_of(statement):
            place = parents[place]
        return place in parents

    def _before(self, place: ast.AST, scope: ast.AST) -> Iterator[ast.stmt]:
        """The statements of the scope that run before the place on every way to it."""
        while place is not scope:
            if isinstance(place, ast.stmt):
                yield from takewhile(partial(is_not, place), self._block_of(place))
            place = self._script.parents[place]

    def _is_in_function(self, place: ast.AST) -> bool:
        statement = self._statement(place)
        while not isinstance(parent := self._script.parents[statement], ast.FunctionDef | ast.Module):
            statement = self._statement(parent)
        return isinstance(parent, ast.FunctionDef)

    def _block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = ast.iter_fields(self._script.parents[statement])
        return next(block for _, block in fields if isinstance(block, list) and statement in block)

    def _scope_of(self, name: str, node: ast.AST) -> ast.AST:
        while node in self._script.parents:
            node = self._script.parents[node]
            if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef) and self._bindings(name, node):
                break
        return node

    def _bindings(self, name: str, scope: ast.AST) -> list[ast.AST]:
        found: list[ast.AST] = []
        for node in ast.iter_child_nodes(scope):
            match node:
                case ast.Name(bound, ast.Store()) | ast.arg(bound) | ast.FunctionDef(bound) if bound == name:
                    found.append(node)
                case ast.alias(imported, alias) if (alias or imported.partition(".")[0]) == name:
                    found.append(node)
                case ast.FunctionDef() | ast.Lambda() | ast.ClassDef():
                    pass
                case _:
                    found += self._bindings(name, node)
        return found

    def _statement(self, node: ast.AST) -> ast.stmt:
        return node if isinstance(node, ast.stmt) else self._statement(self._script.parents[node])

    def _top(self, node: ast.AST) -> ast.stmt:
        parent = self._script.parents[node]
        return self._statement(node) if parent is self._script.module else self._top(parent)


def _neighbourhood(numbered: tuple[int, _Item]) -> object:
    """Equal for items that follow each other in one list or block."""
    count, item = numbered
    return (id(item.siblings), item.siblings.index(item.node) - count) if item.siblings else item.node

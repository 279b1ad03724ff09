"""Guards in Python build scripts: a test of nvcc's release around the items or strings that it rejects."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from typing import Any, NamedTuple

from guardfix.builds.python.names import PythonNames
from guardfix.builds.python.order import may_run_after
from guardfix.builds.python.source import PythonScript
from guardfix.builds.scripts.calls import CMAKE, TORCH
from guardfix.files.tree import Tree
from guardfix.model import Edit, Release
from guardfix.model.settings import Settings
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

HELPER, PARAMETER = "nvcc_release", "nvcc_path"
_UNKNOWN_NVCC = "guardfix cannot tell there which nvcc the build uses"
_LINE_REST = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?:\r\n?|\n)")
_WIDTH = 100  # Past this column, a guard takes several lines.
_Part = ast.expr | ast.stmt


class _Item(NamedTuple):
    """What is guarded as a whole for a literal: an item of a list, an `append`, or the literal alone."""

    node: _Part
    siblings: Sequence[_Part]  # Empty for a literal alone, which cannot be left out.


def mend(tree: Tree, faults: Sequence[BuildFault]) -> Iterator[Mend]:
    return mends(faults, lambda its: _PythonGuards(tree.settings, its).edits(), _test_to_write)


def _test_to_write(release: Release, is_before: bool) -> str:
    sign = "<" if is_before else ">="
    return f"ask `nvcc --version`, and write `if {HELPER}(nvcc) {sign} {release.major, release.minor}:`"


class _PythonGuards:
    def __init__(self, settings: Settings, faults: Sequence[BuildFault]) -> None:
        details = [each.command.detail for fault in faults for each in fault.objections]
        self._path = faults[0].finding.path
        # A module that is read alone does not show which nvcc its importer runs.
        modules = min((modules for modules, _ in details), key=lambda it: it.main is it.files[self._path])
        self._script: PythonScript = modules.files[self._path]
        self._is_for_torch = "cpp_extension" in self._script.text + modules.main.text
        self._compilers = {compiler for _, compiler in details}
        self._releases, self._text = guarded_releases(settings, faults), self._script.text
        self._splices = splices(self._text, faults)
        indented = re.search(r":[\r\n]+([ \t]+)\S", self._text)
        self._step = indented[1] if indented else "    "
        self._helper = HELPER
        while self._helper in self._script.names:
            self._helper = f"_{self._helper}"
        self._finder, self._names = self._found_by(), PythonNames(self._script, self._compilers)

    def edits(self) -> Iterator[Edit]:
        script = self._script
        items = {(it := self._item(each)).node: it for its in self._splices.values() for each in its}
        ordered = sorted(items.values(), key=lambda item: script.span(item.node))
        runs = [[item for _, item in run] for _, run in groupby(enumerate(ordered), _neighbourhood)]
        asking = [run for run in runs if len(self._rungs(run)) > 1]
        for top, its in groupby(runs, lambda run: self._names.top(run[0].node)):
            yield from self._statement_edits(top, list(its))
        if asking:
            yield self._helper_before(self._names.top(asking[0][0].node))

    def _helper_before(self, first: ast.stmt) -> Edit:
        """Where the script parts its statements best, after the imports that open it."""
        script = self._script
        earlier = script.module.body[: script.module.body.index(first) + 1]
        is_opening = (ast.Import, ast.ImportFrom, ast.Expr)
        places = [*dropwhile(lambda it: isinstance(it, is_opening), earlier[:-1]), first]
        starts = {each: start for each in reversed(places) if (start := self._start_of(each)) is not None}
        if not starts:
            raise NoGuard("several statements share its line")
        first = max(starts, key=lambda it: min(self._line_ends_before(starts[it]), 3))
        start = starts[first]
        assumed = str(tuple(assumed_release(self._releases, self._splices)))
        above = script.module.body[: script.module.body.index(first)]
        imported = {
            it.name for each in above if isinstance(each, ast.Import) for it in each.names if not it.asname
        }
        lacking = [name for name in ("re", "subprocess") if name not in imported]
        body = build_text("python", "body", assumed=assumed, modules=lacking).strip()
        helper = build_text("python", self._finder or "given", name=self._helper, assumed=assumed, body=body)
        helper = helper.replace("    ", self._step)
        return self._edit(start, start, helper + "\n\n\n")

    def _start_of(self, statement: ast.stmt) -> int | None:
        """With its decorators and comment. None if another stands before it on its line."""
        script, decorators = self._script, getattr(statement, "decorator_list", [])
        start = script.span(decorators[0])[0] - 1 if decorators else script.span(statement)[0]
        is_first = indent_at(self._text[script.span(script.module.body[0])[0] : start], start) == ""
        return self._with_comment(start) if is_first else None

    def _line_ends_before(self, start: int) -> int:
        return len(re.findall(r"\r\n?|\n", self._text[len(self._text[:start].rstrip()) : start]))

    def _with_comment(self, start: int) -> int:
        comment = re.search(r"(?m)(?<=[\r\n]{2})(?:^#[^\r\n]*(?:\r\n?|\n))+\Z", self._text[:start])
        return comment.start() if comment else start

    def _statement_edits(self, top: ast.stmt, runs: Sequence[Sequence[_Item]]) -> list[Edit]:
        """Flags that are written before the script has found nvcc move down to where it has."""
        span, body = self._script.span, self._script.module.body

        def edits(nvcc: str | None) -> list[Edit]:
            return [self._guarded(run, nvcc) for run in runs]

        try:
            return edits(None)
        except NoGuard:
            if isinstance(top, ast.FunctionDef) and all(
                self._names.is_in_function(it[0].node) for it in runs
            ):
                return [*self._handed_to(top), *edits(PARAMETER)]
            later = body[body.index(top) + 1 :] if isinstance(top, ast.Assign | ast.AnnAssign) else []
            count = next((at for at, each in enumerate(later) if self._names.nvcc_at(each)), 0)
            if not count or not may_run_after(top, later[:count], self._script.module):
                raise
        rest, target = (_LINE_REST.match(self._text, span(each)[1]) for each in (top, later[count - 1]))
        if not rest or not target or indent_at(self._text, span(top)[0]) != "":
            raise NoGuard("several statements share its line")
        start, moved = self._with_comment(span(top)[0]), self._text[: rest.end()]
        for edit in reversed(edits(self._compiler_at(later[count]))):
            moved = moved[: edit.start] + edit.text.decode("latin-1") + moved[edit.end :]
        return [
            self._edit(start, rest.end(), ""),
            self._edit(target.end(), target.end(), f"\n{moved[start:]}"),
        ]

    def _handed_to(self, function: ast.FunctionDef) -> Iterator[Edit]:
        """A function that cannot name nvcc gets it from its callers."""
        script, declared = self._script, function.args
        calls = [script.parents[it] for it in script.parents if getattr(it, "id", None) == function.name]
        is_plain = not (function.decorator_list or declared.vararg or declared.kwarg or declared.posonlyargs)
        if not calls or not is_plain or PARAMETER in script.source(function):
            raise NoGuard(_UNKNOWN_NVCC)
        for call in calls:
            if not isinstance(call, ast.Call) or getattr(call.func, "id", None) != function.name:
                raise NoGuard(_UNKNOWN_NVCC)
            yield self._last_argument(call, [*call.args, *call.keywords], self._compiler_at(call))
        yield self._last_argument(function, list(ast.iter_child_nodes(declared)), "None")

    def _last_argument(self, node: _Part, others: Sequence[Any], value: str) -> Edit:
        after = max((self._script.span(each)[1] for each in others), default=0)
        after = after or self._text.index("(", self._script.span(node)[0]) + 1
        if self._text[after:].lstrip(", \t\r\n")[:1] != ")" or ast.GeneratorExp in map(type, others):
            raise NoGuard(_UNKNOWN_NVCC)
        return self._edit(after, after, ", " * bool(others) + f"{PARAMETER}={value}")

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
            return _Item(statement, self._names.block_of(statement))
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

    def _rungs(self, run: Sequence[_Item]) -> list[tuple[Release, tuple[str, ...]]]:
        return ladder(self._releases, lambda it: tuple(x for item in run for x in self._variant(item, it)))

    def _guarded(self, run: Sequence[_Item], nvcc: str | None) -> Edit:
        first, script, rungs = run[0], self._script, self._rungs(run)
        start, end = script.span(first.node)[0], script.span(run[-1].node)[1]
        nvcc = self._compiler_at(first.node) if nvcc is None and rungs[1:] else nvcc
        tests = [f"{self._helper}({nvcc}) < {release.major, release.minor}" for release, _ in rungs[1:]]
        variants, indent = [variant for _, variant in rungs], indent_at(self._text, start)
        if isinstance(first.node, ast.stmt):
            if indent is None or re.match(r"[ \t]*;", self._text[end:]):
                raise NoGuard("several statements share its line")
            if tests:
                return self._edit(start, end, self._if_statement(tests, variants, indent))
            if variants[0] or len(run) == len(first.siblings):
                return self._edit(start, end, f"\n{indent}".join(variants[0] or ["pass"]))
            rest = _LINE_REST.match(self._text, end)
            return self._edit(start - len(indent), rest.end() if rest else end, "")
        original, written = tuple(script.source(item.node) for item in run), self._text[start:end]
        column = re.sub(r"[^\t]", " ", re.split(r"[\r\n]", self._text[:start])[-1])
        is_tall = "\n" in written and '"""' not in written
        texts = [
            written if it == original else _listed(it, f"\n{column}" if is_tall else " ") for it in variants
        ]
        if not tests:
            nodes = [item.node for item in run]
            cut = (
                (start, end, texts[0])
                if texts[0]
                else without_items(script, script.parents[first.node], nodes)
            )
            return self._edit(*cut)
        is_spread = any(len(variant) != 1 for variant in variants)
        holder = script.parents[first.node]
        if (
            is_spread
            and len(run) == len(first.siblings)
            and isinstance(holder, ast.List)
            and isinstance(script.parents[holder], ast.Assign | ast.AugAssign | ast.keyword | ast.Return)
        ):  # One whole list or another.
            low, high = script.span(holder)
            head, tail = self._text[low:start], self._text[end:high]
            bare = re.sub(r"[ \t]*#[^\r\n]*", "", f"{head}\0{tail}")
            lists = [head + texts[0] + tail, *(bare.replace("\0", it) if it else "[]" for it in texts[1:])]
            return self._edit(low, high, _conditional(lists, tests, " "))
        if is_spread and is_tall and indent is not None:
            inner = f"\n{indent}{self._step}"
            texts = [it and inner + it.replace("\n", f"\n{self._step}") + f",\n{indent}" for it in texts]
        elif is_spread and is_tall:  # Each new list is aligned with its own bracket.
            texts[1:] = [text.replace("\n", "\n" + " " * len("  else [")) for text in texts[1:]]
        texts = [f"[{text}]" for text in texts] if is_spread else texts
        lines = (column + _conditional(texts, tests, " ")).splitlines()
        gap = f"\n{column} {' ' * is_spread}" if max(map(len, lines)) > _WIDTH else " "
        return self._edit(start, end, "*" * is_spread + f"({_conditional(texts, tests, gap)})")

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
        if (found := "" if self._finder else self._names.nvcc_at(place)) is None:
            raise NoGuard(_UNKNOWN_NVCC)
        return found


def without_items(script: PythonScript, holder: ast.AST, items: Sequence[_Part]) -> tuple[int, int, str]:
    """The span to replace, and its text, for neighbours that leave a list, tuple or set."""
    assert isinstance(holder, ast.List | ast.Tuple | ast.Set)
    text, left = script.text, [each for each in holder.elts if each not in items]
    if not isinstance(holder, ast.List) and len(left) < 2:
        rest = "".join(f"{script.source(each)}," for each in left)
        return *script.span(holder), f"{{{rest}}}" if rest and isinstance(holder, ast.Set) else f"({rest})"
    start, end = script.span(items[0])[0], script.span(items[-1])[1]
    if comma := re.compile(r"\s*,(?:\s*(?=[^\s\])}]))?").match(text, end):
        end = comma.end()
    if items[-1] is holder.elts[-1] and "#" not in text[:start].rstrip().rpartition("\n")[2]:
        start = len(text[:start].rstrip().removesuffix("" if comma else ","))
    return start, end, ""


def _listed(items: Sequence[str], gap: str) -> str:
    """An option stays on one line with its value."""
    is_option = re.compile(r"""['"]--?(?:gencode|generate-code|arch|code)['"]""").fullmatch
    return "".join(f"{item},{' ' if is_option(item) else gap}" for item in items[:-1]) + "".join(items[-1:])


def _conditional(texts: Sequence[str], tests: Sequence[str], gap: str) -> str:
    return (
        "".join(f"{text} if {test}{gap}else " for text, test in zip(texts, tests, strict=False)) + texts[-1]
    )


def _neighbourhood(numbered: tuple[int, _Item]) -> object:
    """Equal for items that follow each other in one list or block."""
    count, item = numbered
    return (id(item.siblings), item.siblings.index(item.node) - count) if item.siblings else item.node

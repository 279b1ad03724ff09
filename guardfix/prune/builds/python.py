"""Takes the settled tests of nvcc_release() out of a Python build script, and then the function."""

import ast
import re
from collections.abc import Sequence

from guardfix.builds.python.source import PythonScript
from guardfix.model import Release
from guardfix.prune.builds.ladders import Cut, Rung, settled, shortened, to_the_end, without_lines
from guardfix.remedies.builds.python import HELPER, PARAMETER, without_items
from guardfix.remedies.builds.splices import indent_at, line_end

_ASSUMED = re.compile(r"The CUDA release .* or \((\d+), (\d+)\) without nvcc\.")


def pruned(text: str, releases: Sequence[Release]) -> str:
    return to_the_end(text, lambda it: _PythonPruner(it, releases).first_cut()) if HELPER in text else text


class _PythonPruner:
    def __init__(self, text: str, releases: Sequence[Release]) -> None:
        self._text, self._releases, self._script = text, releases, PythonScript(text, "", 0)
        functions = (each for each in self._script.module.body if isinstance(each, ast.FunctionDef))
        self._helpers = {
            each.name: (each, Release(int(told[1]), int(told[2])))
            for each in functions
            if each.name.lstrip("_") == HELPER and (told := _ASSUMED.fullmatch(ast.get_docstring(each) or ""))
        }

    def first_cut(self) -> Cut | None:
        nodes = self._script.parents if self._helpers else ()
        for node in nodes:
            if isinstance(node, ast.IfExp) and (holds := self._holds(node)) is not None:
                return self._expression(node, node.body if holds else node.orelse)
            if isinstance(node, ast.If) and (cut := self._statement(node)):
                return cut
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        for name, (helper, _) in self._helpers.items():
            if name not in used:
                start, end = self._script.span(helper)
                rest = re.match(r"(?:\r\n?|\n){,3}", self._text[end : end + 6])
                return self._parameter() or Cut(start, end + len(rest[0] if rest else ""))
        return None

    def _holds(self, node: ast.If | ast.IfExp) -> bool | None:
        match node.test:
            case ast.Compare(
                ast.Call(ast.Name(name)),
                [ast.Lt() | ast.GtE() as sign],
                [ast.Tuple([ast.Constant(int(major)), ast.Constant(int(minor))])],
            ) if name in self._helpers:

                def holds(release: Release) -> bool:
                    return (release < Release(major, minor)) == isinstance(sign, ast.Lt)

                text = self._script.source(node).replace(self._script.source(node.test), "")
                return settled(holds, self._releases, holds(self._helpers[name][1]), text)
        return None

    def _expression(self, node: ast.IfExp, kept: ast.expr) -> Cut:
        script, (start, end) = self._script, self._script.span(node)
        parent, text = script.parents[node], script.source(kept)
        if isinstance(kept, ast.IfExp):
            return Cut(start, script.span(kept)[0])
        if isinstance(parent, ast.Starred) and isinstance(kept, ast.List):
            holder = script.parents[parent]
            if not kept.elts and isinstance(holder, ast.List | ast.Tuple | ast.Set):
                return Cut(*without_items(script, holder, [parent]))
            start, end = script.span(parent)
            text = text[1:-1]
            if own := re.match(r"\r?\n([ \t]*)", text):  # The guard has indented them.
                text = (
                    text.strip()
                    .removesuffix(",")
                    .replace(f"\n{own[1]}", f"\n{indent_at(self._text, start) or own[1]}")
                )
            is_alone = isinstance(holder, ast.Tuple) and len(holder.elts) == len(kept.elts) == 1
            return Cut(
                start, end, f"*[{text}]" if not text or (is_alone and self._text[end] != ",") else text
            )
        # A call's only argument has two pairs.
        is_call = isinstance(parent, ast.Call) and script.span(parent)[1] == end + 1
        is_own = self._text[start - 1] + self._text[end : end + 1] == "()" and not is_call
        is_own &= isinstance(kept, ast.Constant | ast.JoinedStr) and "\n" not in text
        return Cut(start - is_own, end + is_own, text)

    def _statement(self, node: ast.If) -> Cut | None:
        script, (start, end) = self._script, self._script.span(node)
        if (holds := self._holds(node)) is None or (indent := indent_at(self._text, start)) is None:
            return None
        if any(hasattr(each, "body") for each in node.body) or "#" in script.source(node):
            return None

        def body(block: Sequence[ast.stmt]) -> str:
            own = (script.source(each) for each in block if not isinstance(each, ast.Pass))
            return (line_end(self._text) + indent).join(own)

        following = node.orelse[0] if node.orelse else None
        is_chained = following is not None and script.source(following).startswith("elif")
        if self._text.startswith("elif", start):
            if holds:
                return Cut(
                    start, end, "else" + self._text[script.span(node.test)[1] : script.span(node.body[-1])[1]]
                )
            return without_lines(self._text, start, script.span(node.body[-1])[1])
        rungs = [Rung(start, script.span(node.test)[0], body(node.body), holds)]
        if isinstance(following, ast.If) and is_chained:
            rungs.append(Rung(0, script.span(following.test)[0], ""))
        elif any(hasattr(each, "body") for each in node.orelse):
            return None
        else:
            rungs.append(Rung(0, None, body(node.orelse)))
        cut = shortened(self._text, rungs, end, end, "else:")
        is_alone = any(block == [node] for _, block in ast.iter_fields(script.parents[node]))
        return Cut(start, end, "pass") if cut and is_alone and cut.start < start else cut

    def _parameter(self) -> Cut | None:
        """What handed nvcc to a function that no longer reads it: first the arguments, then the parameter."""
        script = self._script
        for function in (each for each in script.module.body if isinstance(each, ast.FunctionDef)):
            declared = [*function.args.args, *function.args.kwonlyargs][-1:]
            if not declared or not self._text.startswith(f"{PARAMETER}=None", script.span(declared[0])[0]):
                continue
            if any(isinstance(it, ast.Name) and it.id == PARAMETER for it in ast.walk(function)):
                continue
            users = (script.parents[it] for it in script.parents if getattr(it, "id", None) == function.name)
            given = (it for call in users for it in getattr(call, "keywords", ()) if it.arg == PARAMETER)
            start, end = script.span(node := next(given, declared[0]))
            end += len("=None") * isinstance(node, ast.arg)
            return Cut(start - 2 * self._text.endswith(", ", 0, start), end)
        return None

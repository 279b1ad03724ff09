"""What the names of a Python script mean at a place, and which expression gives its nvcc there."""

import ast
import builtins
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from operator import is_not
from typing import Any

from guardfix.builds.python.order import has_value_after, may_reach
from guardfix.builds.python.source import PythonScript


class PythonNames:
    def __init__(self, script: PythonScript, compilers: set[Any]) -> None:
        """`compilers` are the values that the build runs as nvcc. None: the flags leave the script."""
        self._script, self._compilers = script, compilers

    def nvcc_at(self, place: ast.expr | ast.stmt) -> str | None:
        """An expression of the script that gives this build's nvcc at that place."""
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

    def _is_settled(self, name: ast.Name, place: ast.expr | ast.stmt) -> bool:
        """Whether the name means at that place what it means where it is written, and has its last value."""
        script, scope = self._script, self._scope_of(name.id, name)
        if scope is not self._scope_of(name.id, place):
            return False
        if not (bindings := self._bindings(name.id, scope)):
            return hasattr(builtins, name.id)
        stores = [self._statement(each) for each in bindings if not isinstance(each, ast.arg)]
        body, top = script.module.body, self.top(place)
        if (
            scope is script.module
            and isinstance(top, ast.FunctionDef | ast.ClassDef)
            and not top.decorator_list
        ):
            # A function may stand before the name's value, if nothing calls it until then.
            earlier = body[: max(body.index(self.top(each)) for each in stores) + 1]
            if (
                top in earlier[:-1]
                and not may_reach(earlier, {top.name}, earlier)
                and self.is_in_function(place)
            ):
                return has_value_after(name.id, earlier) or any(each in earlier for each in stores)
        is_bound = len(stores) < len(bindings) or any(self._runs_with(each, place) for each in stores)
        is_bound = is_bound or has_value_after(name.id, list(self._before(place, scope)))
        return is_bound and all(script.span(each)[1] <= script.span(place)[0] for each in stores)

    def _safe(self, node: ast.expr, place: ast.expr | ast.stmt) -> str | None:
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
        while place in parents and place not in self.block_of(statement):
            place = parents[place]
        return place in parents

    def _before(self, place: ast.AST, scope: ast.AST) -> Iterator[ast.stmt]:
        """The statements of the scope that run before the place on every way to it."""
        while place is not scope:
            if isinstance(place, ast.stmt):
                yield from takewhile(partial(is_not, place), self.block_of(place))
            place = self._script.parents[place]

    def is_in_function(self, place: ast.AST) -> bool:
        statement = self._statement(place)
        while not isinstance(parent := self._script.parents[statement], ast.FunctionDef | ast.Module):
            statement = self._statement(parent)
        return isinstance(parent, ast.FunctionDef)

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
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

    def top(self, node: ast.AST) -> ast.stmt:
        parent = self._script.parents[node]
        return self._statement(node) if parent is self._script.module else self.top(parent)

"""What has certainly run, or certainly not, at a place of a Python script."""

import ast
from collections.abc import Iterable, Iterator, Sequence

_MAY_SKIP = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)
_REFLECTION = frozenset(("globals", "locals", "vars", "eval", "exec", "__main__", "modules"))


def may_run_after(statement: ast.stmt, passed: Sequence[ast.stmt], module: ast.Module) -> bool:
    """It only assigns, and nothing that those statements run mentions one of its names."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    if any(isinstance(node, ast.Call) for node in ast.walk(statement)):
        return False
    earlier = [*module.body[: module.body.index(statement)], *passed]
    return not may_reach(passed, _names([statement]), earlier)


def may_reach(statements: Sequence[ast.stmt], names: set[str], earlier: Sequence[ast.stmt]) -> bool:
    """Whether running the statements may use one of the names, also through what `earlier` defines."""
    reached, count = _names(part for each in statements for part in _run_at_once(each)), 0
    holders = [(_bound_by(each), _names([each])) for each in earlier]
    while count < (count := len(reached)):
        reached = reached.union(*(its for bound, its in holders if bound & reached))
    return not reached.isdisjoint(_REFLECTION | names)


def has_value_after(name: str, block: Sequence[ast.stmt]) -> bool:
    """Whether every way through the block assigns the name, has read it, or does not get to the end."""
    for each in block:
        match each:
            case ast.If(_, body, otherwise) if has_value_after(name, body) and has_value_after(
                name, otherwise
            ):
                return True
            case ast.Return() | ast.Raise():
                return True
            case ast.Assign() | ast.Expr() if name in _names([each]):
                if not any(isinstance(node, _MAY_SKIP) for node in ast.walk(each)):
                    return True
    return False


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Without the bodies of functions and methods, which run only if something names them."""
    if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.decorator_list:
        yield node
    elif isinstance(node, ast.FunctionDef):
        yield node.args
    else:
        yield from (each for each in (*node.bases, *node.keywords) if not isinstance(each, ast.Name))
        yield from (part for each in node.body for part in _run_at_once(each))


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    inner = [each for node in nodes for each in ast.walk(node)]
    attributes = {each.attr for each in inner if isinstance(each, ast.Attribute)}
    return {each.id for each in inner if isinstance(each, ast.Name)} | (attributes & _REFLECTION)


def _bound_by(statement: ast.stmt) -> set[str]:
    """The names through which its code may be reached."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    definitions = (each for each in ast.walk(statement) if isinstance(each, ast.FunctionDef | ast.ClassDef))
    return _names([statement]) | {each.name for each in definitions}

"""Follows a Python build script, for a release and all that it treats alike.

Nothing of the script is run. Where a test cannot be decided both branches are followed: a name then has
either value, and a list has what both branches add.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from guardfix.builds.python import operations
from guardfix.builds.python.choices import (
    UNKNOWN,
    Either,
    Varying,
    choices_of,
    either,
    lifted,
    on_each,
    settled,
    truth,
    varying,
)
from guardfix.builds.python.imports import submodule
from guardfix.builds.python.modules import PythonModules
from guardfix.builds.python.operations import as_text, items_of
from guardfix.builds.python.programs import (
    TORCH_ARCHITECTURES,
    NvccFails,
    calls_with,
    nvcc_answer,
    with_nvcc_key,
)
from guardfix.builds.python.source import PythonScript
from guardfix.builds.scripts.calls import MOST_STEPS, TORCH_LIST, Call, refusal
from guardfix.builds.scripts.toolkit import AskedToolkit
from guardfix.builds.scripts.values import (
    TooLong,
    changed_names,
    is_all_unknown,
    is_nvcc,
    is_unknown,
    joined,
    label_of,
    unknown,
    written_at,
)

_PRINTS = re.compile(r"(?i)\w*print\w*|warn\w*|info|debug|error|\w*(?:Error|Exception)|exit")
_STOPS = re.compile(r"raise\b(?! SystemExit\(0?\))|(?:sys\.)?exit(?=\([^0)])")
_CHANGING = frozenset(("append", "add", "insert", "extend", "remove", "discard"))
_ENVIRONMENT = "os.environ"


class Scope(NamedTuple):
    names: dict[str, Any]
    outer: "Scope | None"
    returned: list[Any]
    script: PythonScript
    passed_over: dict[str, Any]  # Names that a decided test left unset, with what undecided ones gave them.

    def inner(self, names: dict[str, Any]) -> "Scope":
        return Scope(names, self, [], self.script, {})


class Closure(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    scope: Scope


class Leaves(Exception):
    """A return, raise, break or continue."""

    def __init__(self, statement: type) -> None:
        self.statement = statement


class PythonRun:
    def __init__(self, modules: PythonModules, toolkit: AskedToolkit) -> None:
        self._modules, self._toolkit = modules, toolkit
        self._scope = self._globals = Scope({"__name__": "__main__"}, None, [], modules.main, {})
        self._loaded = {modules.main: self._globals}
        self._imported: dict[str | None, Scope] = {}  # By the names that imports have given them.
        self._calls: list[Call] = []
        self._uncalled: dict[ast.AST, Closure] = {}
        self._called: set[ast.AST] = set()
        self._running: list[ast.AST] = []
        self._members: dict[str, Any] = {}  # Of all classes: the last with a name stands for the others.
        self._classes = {"self", "cls"}
        self._constants: dict[ast.AST, Any] = {}  # What functions return for unknown arguments.
        self._read: set[str] = set()
        self._steps = self._doubts = self._tries = 0

    def calls(self) -> list[Call]:
        self._top_level()
        # setuptools, or another module, calls the remaining functions and reads the remaining names.
        while self._uncalled:
            _, closure = self._uncalled.popitem()
            self._note(self._exported, self._enter(closure, [], {}))
        for name, value in self._globals.names.items():
            if name not in self._read:
                self._note(self._exported, value)
        return self._calls

    def _top_level(self) -> None:
        for statement in self._scope.script.module.body:
            with suppress(Leaves):
                self._execute(statement)

    def _import(self, name: str) -> dict[str, Any]:
        """The module's names, if it is one of the tree."""
        if not (script := self._modules.imported(self._scope.script, name)):
            return {}
        if script not in self._loaded:
            self._loaded[script] = Scope({"__name__": name}, None, [], script, {})
            doubts, self._doubts = self._doubts, 0
            self._inside(self._loaded[script], self._top_level)
            self._doubts = doubts
        self._imported[name] = self._loaded[script]
        return self._loaded[script].names

    def _import_from(self, module: str, names: Sequence[ast.alias]) -> None:
        known, own = self._import(module), self._scope.names
        for each in names:
            if each.name == "*":
                own |= {name: value for name, value in known.items() if not name.startswith("_")}
            elif each.name in known:
                own[each.asname or each.name] = known[each.name]
            else:
                self._import(name := submodule(module, each.name))
                own[each.asname or each.name] = unknown(name)

    def _attribute(self, holder: Any, name: str) -> Any:
        if (module := self._imported.get(label_of(holder))) and name in module.names:
            return module.names[name]
        if name in self._members and label_of(holder) in self._classes:
            return self._members[name]
        return operations.attribute_of(holder, name)

    def _exported(self, value: Any) -> Iterator[Call]:
        for each in choices_of(value):
            is_list = isinstance(each, str) and TORCH_ARCHITECTURES.fullmatch(each)
            yield from calls_with(
                each, TORCH_LIST if is_list and TORCH_LIST in self._scope.script.text else ""
            )

    def _note(self, calls: Callable[..., Iterator[Call]], *given: Any) -> None:
        """A version in a value sets no release apart, unless it reaches a tool."""
        self._calls += settled(varying(self._toolkit, lambda: tuple(calls(*given))))

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self._execute(statement)

    def _execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                result = self._result(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._result(value))
            case ast.AugAssign(target, operation, value):
                old, added = self._value(target), self._result(value)
                if isinstance(operation, ast.Add) and all(isinstance(it, list) for it in choices_of(old)):
                    self._change(old, "extend", [added])
                else:
                    self._assign(target, on_each(partial(operations.combined, operation), old, added))
            case ast.Expr(value) if type(value) is not ast.Constant:
                self._result(value)
            case ast.If(test, body, otherwise):
                if (holds := truth(self._result(test))) is None:
                    self._any_of(body, otherwise)
                else:
                    self._decided(*((body, otherwise) if holds else (otherwise, body)))
            case ast.Assert(test):
                if truth(self._result(test)) is False:
                    self._refuse(node, "assert")
            case ast.For(target, items, body):
                self._loop(target, items_of(self._value(items)), body)
            case ast.While(_, body):
                self._loop(None, [UNKNOWN], body)
            case ast.With(items, body):
                for item in items:
                    self._assign(item.optional_vars, self._value(item.context_expr))
                self._block(body)
            case ast.Try():
                self._try(node)
            case ast.Match(_, cases):
                self._any_of(*(case.body for case in cases), [])
            case ast.FunctionDef(name):
                self._scope.names[name] = closure = Closure(node, self._scope)
                script = self._scope.script
                is_read_alone = script is not self._modules.main and script.path in self._modules.scripts
                if node not in self._called and not is_read_alone:
                    self._uncalled[node] = closure
            case ast.ClassDef(name, _, _, body):
                self._classes.add(name)
                self._inside(members := self._scope.inner({}), partial(self._block, body))
                self._members |= members.names
            case ast.Import(names):
                for each in names:
                    self._import(each.name)
                self._scope.names.update({each.asname: unknown(each.name) for each in names if each.asname})
            case ast.ImportFrom(module, names, level):
                self._import_from("." * level + (module or ""), names)
            case ast.Return(value):
                self._scope.returned.append(self._result(value))
                raise Leaves(ast.Return)
            case ast.Raise() | ast.Break() | ast.Continue():
                raise Leaves(type(node))

    def _decided(self, taken: Sequence[ast.stmt], skipped: Sequence[ast.stmt]) -> None:
        targets = (it for each in skipped if isinstance(each, ast.Assign) for it in each.targets)
        self._scope.passed_over.update((it.id, None) for it in targets if isinstance(it, ast.Name))
        if taken and (stop := _STOPS.match(self._scope.script.source(taken[-1]))):
            self._refuse(taken[-1], stop[0])
        self._block(taken)

    def _refuse(self, node: ast.expr | ast.stmt, word: str) -> None:
        if self._toolkit.questions and not self._tries:
            script = self._scope.script
            self._calls.append(refusal(written_at(word, script.base + script.span(node)[0])))

    def _any_of(self, *branches: Sequence[ast.stmt]) -> None:
        names, ends, exits = self._scope.names, [], []
        before, passed_over, unset = dict(names), self._scope.passed_over, set()
        self._doubts += 1
        for branch in branches:
            try:
                known = set(passed_over)
                self._block(branch)
                unset |= passed_over.keys() - known - names.keys()
                ends.append(dict(names))
            except Leaves as leaving:
                exits.append(leaving)
                if leaving.statement in (ast.Break, ast.Continue):
                    ends.append(dict(names))
            names.clear()
            names.update(before)
        self._doubts -= 1
        for name in changed_names(before, ends):
            values = [end[name] for end in ends if name in end]
            names[name] = values[0] if all(each is values[0] for each in values) else either(values)
        passed_over.update((name, names.get(name)) for name in unset)
        if len(exits) == len(branches):
            raise exits[0]

    def _try(self, node: ast.Try) -> None:
        """The handlers are for a machine without CUDA, if the body asks nvcc or imports cpp_extension."""
        asked = self._toolkit.questions
        try:
            self._tries += bool(node.handlers)
            try:
                self._block(node.body)
            finally:
                self._tries -= bool(node.handlers)
            self._block(node.orelse)
        except Leaves as leaving:
            if leaving.statement is not ast.Raise or not node.handlers:
                raise
            self._any_of(*(handler.body for handler in node.handlers))
        else:
            is_import = all(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body)
            if asked == self._toolkit.questions and not (
                is_import and "cpp_extension" in ast.dump(node.body[0])
            ):
                self._any_of([], *(handler.body for handler in node.handlers))
        self._block(node.finalbody)

    def _loop(self, target: ast.expr | None, items: list[Any], body: Sequence[ast.stmt]) -> None:
        for item in items:
            self._assign(target, item)
            try:
                self._any_of(body, []) if label_of(item) is not None else self._block(body)
            except Leaves as leaving:
                if leaving.statement is ast.Break:
                    return
                if leaving.statement is not ast.Continue:
                    raise

    def _assign(self, target: ast.expr | None, value: Any) -> None:
        match target:
            case ast.Name(name):
                # An unknown result goes by its variable's name; `env = os.environ` stays what it is.
                is_result = is_all_unknown(value) and (
                    "(" in (label := label_of(value) or "") or "." not in label
                )
                self._scope.names[name] = unknown(name) if is_result and not is_nvcc(value) else value
            case ast.Tuple(parts) | ast.List(parts):
                for index, each in enumerate(parts):
                    self._assign(each, on_each(operations.subscripted, value, index))
            case ast.Attribute(ast.Name(holder_name), name):
                self._globals.names[f"{holder_name}.{name}"] = value
            case ast.Subscript(holder, key):
                self._store(self._value(holder), self._value(key), value)

    def _store(self, holder: Any, key: Any, value: Any) -> None:
        is_key = all(isinstance(each, str | int) for each in (key if isinstance(key, tuple) else [key]))
        for each in choices_of(holder):
            if isinstance(each, dict) and is_key:
                each[key] = either([each[key], value]) if self._doubts and key in each else value
            elif isinstance(key, str):
                self._note(calls_with, value, key)

    def _value(self, node: ast.expr | None) -> Any:
        return settled(self._result(node))

    def _result(self, node: ast.expr | None) -> Any:
        """It may vary with the release."""
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise TooLong
        if node is None:
            return None
        value = self._evaluate(node)
        for each in value.choices if type(value) is Either else (value,):
            if isinstance(each, str) and is_nvcc(each):
                self._scope.script.compilers[str(each)][node] = None
        return value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:  # The most frequent come first.
            case ast.Name():
                value, (names, *_, unset) = self._look_up(node.id), self._scope
                if node.id in unset and unset[node.id] is names.get(node.id) and is_unknown(value):
                    self._refuse(node, node.id)
                return value
            case ast.Constant():
                return self._constant(node)
            case ast.Call():
                return self._call(node)
            case ast.Attribute():
                if (dotted := f"{getattr(node.value, 'id', '')}.{node.attr}") in self._globals.names:
                    return self._look_up(dotted)
                value = on_each(self._attribute, self._result(node.value), node.attr)
                if label_of(value) == "torch.version.cuda":
                    return varying(self._toolkit, lambda: str(self._toolkit.release))
                return value
            case ast.Compare(first, tests, others):
                sides = [self._result(each) for each in (first, *others)]
                return self._toolkit.decide(partial(self._compare, tests, sides))
            case ast.List(items) | ast.Set(items):
                return list(map(settled, self._spread(items)))
            case ast.Subscript(holder, key):
                if type(held := self._result(holder)) is not dict:
                    self._scope.script.doubtful.add(node)
                return on_each(operations.subscripted, held, self._result(key))
            case ast.JoinedStr(parts):
                pieces = zip(parts, self._scope.script.pieces(node), strict=True)
                values = [
                    self._result(it.value) if isinstance(it, ast.FormattedValue) else text
                    for it, text in pieces
                ]
                return on_each(lambda *chosen: joined(list(map(as_text, chosen))), *values)
            case ast.UnaryOp(ast.Not(), operand):
                return UNKNOWN if (holds := truth(self._result(operand))) is None else not holds
            case ast.BoolOp(operation, operands):
                return self._logical(operands, stops_at=isinstance(operation, ast.Or))
            case ast.BinOp(left, operation, right):
                return on_each(partial(operations.combined, operation), *map(self._result, (left, right)))
            case ast.Tuple(items):
                return lifted(tuple, self._spread(items))
            case ast.Dict(keys, values):
                table: dict[Any, Any] = {}
                for key, value in zip(map(self._value, keys), map(self._result, values), strict=True):
                    if key is None:
                        on_each(table.update, settled(value))
                    else:
                        self._store(table, key, value)
                return table
            case ast.Slice(lower, upper, None):
                return slice(self._value(lower), self._value(upper))
            case ast.UnaryOp(ast.USub(), operand):
                return on_each(lambda number: -number, self._result(operand))
            case ast.IfExp(test, body, otherwise):
                if (holds := truth(self._result(test))) is None:
                    return either([self._result(body), self._result(otherwise)])
                return self._result(body if holds else otherwise)
            case ast.NamedExpr(target, named):
                self._assign(target, value := self._result(named))
                return value
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops):
                return self._inside(self._scope.inner({}), lambda: list(self._collect(item, loops)))
            case ast.Lambda():
                return Closure(node, self._scope)
        return UNKNOWN

    def _constant(self, node: ast.Constant) -> Any:
        script = self._scope.script
        if isinstance(value := node.value, str):
            return script.pieces(node)[0]
        if isinstance(value, int) and value > 1 and script.source(node) == str(value):
            return operations.numeral(written_at(str(value), script.base + script.span(node)[0]))
        return value.decode("latin-1") if isinstance(value, bytes) else value

    def _compare(self, tests: Sequence[ast.cmpop], sides: list[Any]) -> Any:
        steps = zip(tests, sides, sides[1:], strict=False)
        found = {truth(on_each(operations.compared, self._toolkit, *it)) for it in steps}
        return False if False in found else UNKNOWN if None in found else True

    def _look_up(self, name: str) -> Any:
        self._read.add(name)
        scope: Scope | None = self._scope
        while scope and name not in scope.names:
            scope = scope.outer
        return scope.names[name] if scope else unknown(name)

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            items += (
                items_of(self._value(node.value)) if isinstance(node, ast.Starred) else [self._result(node)]
            )
        return operations.bounded(items)

    def _logical(self, operands: Sequence[ast.expr], stops_at: bool) -> Any:
        possible: list[Any] = []
        for operand in operands[:-1]:
            if (holds := truth(value := self._result(operand))) is not (not stops_at):
                possible += [each for each in choices_of(value) if truth(each) in (stops_at, None)]
            if holds is stops_at:
                break
        else:
            possible.append(value := self._result(operands[-1]))
        return value if truth(value) is False and not stops_at else either(possible)

    def _collect(self, item: ast.expr, loops: Sequence[ast.comprehension]) -> Iterator[Any]:
        if not loops:
            yield self._value(item)
            return
        for each in items_of(self._value(loops[0].iter)):
            self._assign(loops[0].target, each)
            if all(truth(self._value(test)) is not False for test in loops[0].ifs):
                yield from self._collect(item, loops[1:])

    def _inside(self, scope: Scope, action: Callable[[], Any]) -> Any:
        outer, self._scope = self._scope, scope
        try:
            return action()
        finally:
            self._scope = outer

    def _call(self, node: ast.Call) -> Any:
        given = self._spread(node.args)
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self._result(keyword.value) if keyword.arg else self._value(keyword.value)
            named |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {}
        if not isinstance(node.func, ast.Attribute):
            return on_each(self._apply, self._value(node.func), given, named)
        holder, name = self._result(node.func.value), node.func.attr
        if name in _CHANGING or name in ("setdefault", "update"):
            holder, given = settled(holder), list(map(settled, given))
            if name in _CHANGING and self._change(holder, name, given):
                return None
        if type(holder) is Varying and not self._toolkit.decide(lambda: _may_be_unknown(holder)):
            return self._pure_method(holder, name, given, named)
        return on_each(self._method, settled(holder), name, given, named)

    def _change(self, holder: Any, method: str, given: list[Any]) -> bool:
        """Whether there is a list to change."""
        lists = [each for each in choices_of(holder) if isinstance(each, list)] if given else []
        for each in lists:
            if method not in ("remove", "discard"):
                each += items_of(given[0]) if method == "extend" else given[-1:]
                operations.bounded(each)
            elif not self._doubts and given[0] in each:
                each.remove(given[0])
        return bool(lists)

    def _method(self, holder: Any, name: str, given: list[Any], named: dict[str, Any]) -> Any:
        label = label_of(holder)
        if name == "setdefault" and (label == _ENVIRONMENT or isinstance(holder, dict)):
            if label or given[0] not in holder:
                self._store(holder, given[0], given[1])
            return UNKNOWN if label else holder[given[0]]
        if name == "update" and isinstance(holder, dict):
            tables = [each for value in (*given, named) for each in choices_of(value)]
            for key, value in (pair for each in tables if isinstance(each, dict) for pair in each.items()):
                self._store(holder, key, value)
            return None
        if label in self._classes and isinstance(method := self._members.get(name), Closure):
            decorators = [getattr(it, "id", "") for it in getattr(method.node, "decorator_list", ())]
            is_bound = "classmethod" in decorators or (label == "self" and "staticmethod" not in decorators)
            return self._enter(method, [holder] * is_bound + given, named)
        if label is None or name in ("strip", "decode"):
            return self._pure_method(holder, name, given, named)
        return on_each(self._apply, self._attribute(holder, name), given, named)

    def _pure_method(self, holder: Any, name: str, given: list[Any], named: dict[str, Any]) -> Any:
        return varying(self._toolkit, partial(on_each, operations.method_call, name, named, holder, *given))

    def _apply(self, callee: Any, given: list[Any], named: dict[str, Any]) -> Any:
        if isinstance(callee, Closure):
            return self._enter(callee, given, named)
        name = label_of(callee) or ""
        if name in ("map", "filter"):
            mapped = partial(self._map, name, settled(given[0]), given[1])
            return (
                varying(self._toolkit, mapped) if operations.is_pure(label_of(given[0]) or "") else mapped()
            )
        if name in ("os.getenv", f"{_ENVIRONMENT}.get"):
            return either([unknown(as_text(settled(given[0]))), *given[1:], *named.values()])
        if name.endswith("which") and is_nvcc(given[0]):
            return unknown("which(nvcc)")
        if operations.is_pure(name):
            return on_each(operations.library_call, name, named, *given)
        if _PRINTS.fullmatch(name.rpartition(".")[2]):
            return UNKNOWN
        try:
            if given and (answer := nvcc_answer(self._toolkit, name, given[0])) is not None:
                return answer
        except NvccFails:
            raise Leaves(ast.Raise) from None
        if given or named:
            named = with_nvcc_key(name, given, named)
            self._note(lambda: (call for value in (*given, named) for call in calls_with(value)))
        return unknown(f"{name}({'nvcc' * ('nvcc' in filter(is_nvcc, given))})")

    def _map(self, name: str, function: Any, items: Any) -> list[Any]:
        results = [(each, settled(self._apply(function, [each], {}))) for each in items_of(items)]
        return [b if name == "map" else a for a, b in results if name == "map" or truth(b) is not False]

    def _enter(self, closure: Closure, given: list[Any], named: dict[str, Any]) -> Any:
        node, declared = closure.node, closure.node.args
        if node in self._running:
            return UNKNOWN
        is_plain = not named and all(label_of(each) is not None and not is_nvcc(each) for each in given)
        if is_plain and node in self._constants:
            self._toolkit.questions += 1  # It may have asked nvcc.
            return self._constants[node]
        self._called.add(node)
        self._uncalled.pop(node, None)
        positional = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        names: dict[str, Any] = {
            name: unknown(name) for name in (*positional, *(each.arg for each in declared.kwonlyargs))
        }
        defaults = self._inside(closure.scope, lambda: list(map(self._value, declared.defaults)))
        names |= zip(reversed(positional), reversed(defaults), strict=False)
        names |= dict(zip(positional, given, strict=False)) | named
        if declared.vararg:
            names[declared.vararg.arg] = list(map(settled, given[len(positional) :]))
        if declared.kwarg:
            names[declared.kwarg.arg] = named
        scope = closure.scope.inner(names)
        self._running.append(node)
        try:
            if isinstance(node, ast.Lambda):
                return self._inside(scope, partial(self._value, node.body))
            with suppress(Leaves):
                self._inside(scope, partial(self._block, node.body))
                scope.returned.append(None)
        finally:
            self._running.pop()
        result = either(scope.returned)
        if is_plain and not self._toolkit.decide(lambda: _may_change(result)):
            self._constants[node] = result
        return result


def _may_be_unknown(value: Any) -> bool:
    return any(label_of(each) is not None for each in choices_of(value))


def _may_change(value: Any) -> bool:
    return any(isinstance(each, (list, dict)) for each in choices_of(value))

"""Preprocesses a translation unit for all builds at once.

An #if is only noted, with the macros that it may read. It is evaluated when an #include or an #error stands
under it, when someone asks which builds compile its code, or when such an #if needs a macro that it defines.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

from guardfix.catalog import buildsets
from guardfix.catalog.macros import version_macros
from guardfix.cpp.scans import condition_tokens, with_strings
from guardfix.cpp.text import OPENERS, Branch, Directive, Include, MacroText, Source
from guardfix.files.tree import Tree
from guardfix.model.reach import (
    EVERY,
    LARGEST,
    Reach,
    TooComplex,
    always,
    both,
    bounded,
    either,
    negated,
    option,
    options_for,
    size,
    union,
    without,
)
from guardfix.preprocess import bindings, predefined
from guardfix.preprocess.bindings import Binding
from guardfix.preprocess.conditions import evaluate
from guardfix.preprocess.includes import Includes, Outside
from guardfix.preprocess.macros import Macro, defined
from guardfix.preprocess.predefined import Versions
from guardfix.preprocess.steps import steps_of
from guardfix.preprocess.units import Unit
from guardfix.preprocess.visits import (
    Effect,
    Inclusion,
    LazyReach,
    Memory,
    Parted,
    State,
    Value,
    Visit,
    Walked,
    settled,
)

DEEPEST_INCLUDE = 150
MOST_VISITS = 50_000  # In one unit. Headers without guards can include each other without end.
_VERSIONS = "#versions"
_UNSEEN: tuple[Reach, int] = (0, 0)
# A pasted name is not known before it is made, and `__has_include` depends on the file that asks.
_UNFORESEEABLE = frozenset(("##", "__has_include"))


class Walk:
    """The preprocessor's state in one unit."""

    def __init__(self, unit: Unit, tree: Tree, includes: Includes | None, memory: Memory) -> None:
        """Without `includes`, no other file is read."""
        self._unit, self._tree, self._includes, self._memory = unit, tree, includes, memory
        self._later, self._now = memory.calls.later, memory.calls.now
        self._is_version_macro = version_macros().__contains__
        self._state = self._at_start()
        self._open: list[Effect] = []
        self._visits_left = MOST_VISITS

    def run(self) -> Walked:
        unit = self._unit
        sources = filter(None, map(self._tree.source, (*unit.forced, unit.path)))
        tops = [visit for source in sources if (visit := self._enter(source, unit.universe))]
        running = negated(union(top.stopped for top in tops))
        alive = both(running, either(self._versions().visible, buildsets.OTHER_BACKENDS))
        visits: dict[Visit, None] = {}
        for top in reversed(tops):
            visits |= top.with_descendants()
        by_path: dict[str, tuple[Visit, ...]] = {}
        for visit in visits:
            path = visit.source.path
            by_path[path] = (*by_path[path], visit) if path in by_path else (visit,)
        return Walked(unit, list(visits), by_path, running, alive)

    def _at_start(self) -> State:
        versions, state = predefined.at_start(self._unit.is_header), State()
        for name, macro in self._unit.defines.items():
            state[name] = self._later(bindings.given, macro)
            if self._is_version_macro(name):
                versions = predefined.after_define(versions, name, EVERY, macro)
        if self._unit.language == "c":
            state["__cplusplus"] = self._later(bindings.given, ())
        return state | {_VERSIONS: versions}

    def _read(self, name: str) -> Value:
        value = self._state.get(name)
        if self._open and name not in (effect := self._open[-1]).writes:
            effect.reads[name] = value
        return value

    def _write(self, name: str, value: Value) -> None:
        self._state[name] = self._open[-1].writes[name] = value

    def _versions(self) -> Versions:
        return cast(Versions, self._read(_VERSIONS))

    def _set_versions(self, versions: Versions, directive: Directive) -> None:
        self._write(_VERSIONS, versions)
        self._open[-1].visit.versions.append((directive.end, versions))

    def _binding(self, name: str) -> Binding | None:
        if self._is_version_macro(name):
            return self._later(bindings.of_version_macro, self._versions(), name)
        return self._read(name)  # type: ignore[return-value]

    def _enter(self, source: Source, reach: Reach) -> Visit | None:
        path = source.path
        seen, times_open = passes = self._passes(source)
        # A header may include itself once, as those that stamp out variants do.
        if (
            seen == reach
            or times_open > 1
            or not (reach := bounded(without(reach, seen), f"#include {path}"))
        ):
            return None
        key = (path, reach, self._unit.universe, self._unit.folders)
        if self._open and (effect := self._memory.recall(key, self._state)):
            self._state.update(effect.writes)
        else:
            effect = self._visit(source, reach, *passes)
            if self._open:
                self._memory.remember(key, effect)
        if self._open:
            self._absorb(effect)
        return effect.visit

    def _passes(self, source: Source) -> tuple[Reach, int]:
        """The builds that will not read the file again, and how many of the open includes are this file."""
        return self._read(_passes_key(source)) or _UNSEEN  # type: ignore[return-value]

    def _visit(self, source: Source, reach: Reach, seen: Reach, times_open: int) -> Effect:
        self._visits_left -= 1
        if self._visits_left < 0 or len(self._open) > DEEPEST_INCLUDE:
            raise TooComplex
        self._open.append(Effect(visit := Visit(source, reach), {}, {}))
        self._read(key := _passes_key(source))
        self._write(key, (bounded(either(seen, reach), key) if source.once_key else 0, times_open + 1))
        visit.versions.append((0, self._versions()))
        self._process(visit)
        self._write(key, (self._passes(source)[0], times_open) if source.once_key or times_open else None)
        return self._open.pop()

    def _absorb(self, child: Effect) -> None:
        parent = self._open[-1]
        if child.visit.stopped:
            parent.visit.stopped = _either_stops(parent.visit.stopped, child.visit.stopped)
        if len(self._open) > 1:  # A unit's own file is never reused.
            fresh = dict(child.reads)
            for name in fresh.keys() & parent.writes.keys():
                del fresh[name]
            parent.reads.update(fresh)
            parent.writes.update(child.writes)

    def _process(self, visit: Visit) -> None:
        source, taking = visit.source, visit.taking
        untaken: dict[int, LazyReach] = {}  # By parent branch: the builds that its open group has left.
        for kind, directive, around, detail in source.derived(steps_of):
            reach = taking[around]
            if type(detail) is Branch:
                reach = reach if kind in OPENERS else untaken[around]
                rest: LazyReach = 0
                if reach and kind != "else" and not self._is_fresh_guard(source, detail):
                    visit.testing[detail.index] = reach
                    reach, rest, visit.read[detail.index] = self._parted(reach, source, directive)
                taking[detail.index], untaken[around] = reach, rest
            elif type(detail) is MacroText:
                self._define(detail.name, reach, detail.body, detail.parameters, directive)
            elif kind == "undef":
                self._define(directive.rest.strip(), reach, None, None, directive)
            elif not (reach := settled(reach)):
                continue
            elif kind == "pragma":
                self._save_or_restore(condition_tokens(with_strings(source, directive)))
            elif kind != "error":
                self._include(visit, directive, cast("Include | None", detail), reach)
            elif self._depends_on_build(reach):
                visit.errors.append((directive, reach))
                visit.stopped = _either_stops(visit.stopped, reach)

    def _save_or_restore(self, pragma: list[str]) -> None:
        """`push_macro` and `pop_macro`, one deep, which is how they are used."""
        if len(pragma) > 2 and not self._is_version_macro(name := pragma[2].strip('"')):
            if pragma[0] == "push_macro":
                self._write(f"#pushed {name}", self._read(name))
            elif pragma[0] == "pop_macro":
                self._write(name, self._read(f"#pushed {name}"))

    def _depends_on_build(self, reach: Reach) -> bool:
        """An #error that only rejects a mix of options says nothing about releases."""
        in_cuda = both(reach, buildsets.CUDA)
        return in_cuda != both(options_for(in_cuda), self._unit.universe & buildsets.CUDA)

    def _define(
        self, name: str, reach: LazyReach, body: str | None, parameters: tuple[str, ...] | None, at: Directive
    ) -> None:
        """With no body, it is an #undef."""
        if self._is_version_macro(name):
            new = bindings.written(body, parameters)
            self._set_versions(predefined.after_define(self._versions(), name, settled(reach), new), at)
        elif reach == self._unit.universe:
            self._write(name, self._later(bindings.written, body, parameters))
        else:
            old, universe = self._read(name), self._unit.universe
            self._write(
                name, self._later(bindings.under_condition, body, parameters, old, name, reach, universe)
            )

    def _include(self, visit: Visit, directive: Directive, include: Include | None, reach: Reach) -> None:
        target, child = self._resolve(visit.source, include), None
        if not (header := self._tree.source(target) if isinstance(target, str) else None) and isinstance(
            target, str
        ):
            target = Outside.MISSING
        if header:
            if child := self._enter(header, reach):
                visit.versions.append((directive.end, self._versions()))
        elif target is Outside.TOOLKIT and include:
            self._set_versions(
                self._now(predefined.after_header, self._versions(), include.name, reach), directive
            )
            if guard := predefined.GUARD_OF_HEADER.get(include.name):
                self._define(guard, reach, "", None, directive)
        elif target is Outside.MISSING:
            self._set_versions(self._now(predefined.after_missing_header, self._versions(), reach), directive)
        visit.inclusions.append(Inclusion(directive, include, target, reach, child))

    def _is_fresh_guard(self, source: Source, branch: Branch) -> bool:
        """An include guard is no build option, even in headers that were joined into one file."""
        if branch is source.include_guard:
            return True
        return branch in source.guards and self._read(source.guards[branch]) is None

    def _parted(
        self, reach: LazyReach, source: Source, directive: Directive
    ) -> tuple[LazyReach, LazyReach, dict[str, Binding | None]]:
        """The builds that take a branch, and those that go on. The same #if mostly meets the same macros."""
        key = (directive.kind, directive.rest, reach, self._unit.universe)
        last = self._memory.last_parted.get(key)
        if not last or list(map(self._state.get, last.names)) != last.values:
            read = self._may_read(directive)
            holds = self._test(source, directive, read)
            taken, left = (self._later(_taking, reach, holds, directive.rest, it) for it in (True, False))
            if not _UNFORESEEABLE.isdisjoint(read):
                return taken, left, read
            names = [_VERSIONS if self._is_version_macro(name) else name for name in read]
            self._memory.last_parted[key] = Parted(
                names, list(map(self._state.get, names)), taken, left, read
            )
            return taken, left, read
        _, reads, writes = self._open[-1]
        for name, value in zip(last.names, last.values, strict=True):
            if name not in writes:
                reads[name] = value
        return last.taken, last.left, last.read

    def _test(self, source: Source, directive: Directive, read: dict[str, Binding | None]) -> LazyReach:
        if directive.kind.endswith("def"):
            return self._later(_is_defined, *read, *read.values(), directive.kind.endswith("ndef"))
        if _UNFORESEEABLE.isdisjoint(read):
            return self._later(_holds, directive.rest, self._unit.universe, tuple(read), *read.values())

        def lookup(name: str) -> Macro:
            return self._now(bindings.as_tested, name, self._binding(name))

        probe = partial(_probe, has_header=partial(self._has_header, source))
        return evaluate(with_strings(source, directive), lookup, probe, self._unit.universe)

    def _may_read(self, directive: Directive) -> dict[str, Binding | None]:
        """The names in a condition, and those in their definitions, with what each stands for here."""
        if directive.kind.endswith("def"):
            return {(name := next(iter(directive.rest.split()), "")): self._binding(name)}
        read: dict[str, Binding | None] = {}
        pending = list(self._memory.names.in_text(directive.rest))
        for name in pending:
            if name not in read:
                read[name] = binding = self._binding(name)
                if binding:
                    pending += self._memory.names.in_binding(binding)
        return read

    def _has_header(self, source: Source, include: Include) -> bool:
        return isinstance(self._resolve(source, include), str)

    def _resolve(self, source: Source, include: Include | None) -> str | Outside:
        return (
            self._includes.resolve(source.path, include, self._unit.folders)
            if self._includes
            else Outside.MISSING
        )


def _passes_key(source: Source) -> str:
    return source.once_key or f"#open {source.path}"


def _is_defined(name: str, macro: Macro | None, negate: bool) -> Reach:
    holds = defined(bindings.as_tested(name, macro))
    return negated(holds) if negate else holds


def _holds(condition: str, universe: int, names: tuple[str, ...], *macros: Macro | None) -> Reach:
    tested = {name: bindings.as_tested(name, macro) for name, macro in zip(names, macros, strict=True)}
    return evaluate(condition, lambda name: tested.get(name, ()), _probe, universe)


def _probe(operator: str, argument: str, has_header: Callable[[Include], bool] = lambda _: False) -> Reach:
    name, unknown = argument.strip('<>"'), option(f"{operator}({argument})")
    if operator in ("__has_include", "__has_builtin") and (having := predefined.catalogued(name)) is not None:
        return either(having, both(buildsets.OTHER_BACKENDS, unknown))
    is_there = operator == "__has_include" and has_header(Include(name, argument.startswith('"')))
    return EVERY if is_there else unknown


def _taking(reach: Reach, holds: Reach, condition: str, is_true: bool) -> Reach:
    """The builds that take a branch, or those that go on to the next."""
    text = f"#if {' '.join(condition.split())}"
    holds = bounded(holds, text)
    return bounded(both(reach, holds if is_true else negated(holds)), f"{text}, {str(is_true).lower()}")


def _either_stops(earlier: Reach, later: Reach) -> Reach:
    """Past the size limit, only what stops whatever the options is added."""
    stopped = either(earlier, later)
    return stopped if size(stopped) <= LARGEST else either(earlier, always(later))

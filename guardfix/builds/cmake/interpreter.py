"""Follows a project's control flow for all releases at once. Nothing is run."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from guardfix.builds.cmake import toolkit
from guardfix.builds.cmake.alternatives import union
from guardfix.builds.cmake.assignments import Assignments
from guardfix.builds.cmake.effects import CallEffects
from guardfix.builds.cmake.files import ROOT
from guardfix.builds.cmake.project import CMakeProject
from guardfix.builds.cmake.state import CMakeState
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.targets import Known
from guardfix.builds.cmake.text import UNKNOWN, UNSET, Traced, is_opaque, joined, made
from guardfix.builds.cmake.variables import Scope, Writes
from guardfix.builds.nvcc_options import listed_architectures
from guardfix.cpp.text import Unreadable

MOST_STEPS = 200_000
_DEEPEST_CALL = 40
_MOST_TURNS = 40  # Of a while or a RANGE.
_MOST_ITEMS = 1000  # Of a loop over anything but architectures.
_MOST_NESTED_TURNS = 200  # Of loops inside each other, which mostly name generated sources.
_NAMES_GPU = re.compile(r"(?i)cuda|gpu|cublas|nvcc|nvidia")
_NAMES_FLAG = re.compile(r"(?:sm|compute)_\d|std=|nvToolsExt")
_OWN_MODULES = ("FindCUDA.cmake", "FindCUDAToolkit.cmake")

Handler = Callable[[CMakeStatement], object]


class Interpreter:
    def __init__(self, state: CMakeState, folders: Collection[str]) -> None:
        """Only subdirectories among `folders` are entered."""
        self._state, self._variables, self._folders = state, state.variables, folders
        self.project = CMakeProject(state)
        self.known: dict[CMakeStatement, Known] = {}
        self.visited: set[str] = set()
        self._assignments = Assignments(state, self.project)
        self._handler = cache(self._find_handler)
        self._effects = CallEffects(state.commands, self._handler)
        self._running: list[str | CMakeStatement] = []  # Files and calls.
        self._conditions: list[str] = []  # Those that options decide.
        self._left = {"return": 0, "break": 0, "continue": 0}  # The releases that left the block each way.
        self._parted = 0, 0  # At the innermost test of the version: its releases, and the options before it.
        self._steps = 0
        self._turns = 1  # Of the directory's running loops, multiplied.

    def run_directory(self, path: str) -> None:
        project, folder = self.project, posixpath.dirname(path)
        around, first = (project.folder, project.directory), len(project.targets)
        turns, self._turns = self._turns, 1
        with self._in_scope():
            project.folder, project.directory = folder, self._state.scope
            names = ["CMAKE_CURRENT_SOURCE_DIR"] + ["CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"] * (
                not self._running
            )
            self._bind(self._state.scope, dict.fromkeys(names, made(f"{ROOT}/{folder}")))
            is_top = not self._running
            self._run_file(path)
            project.close_directory(first)
            if is_top:
                self._judge_leftovers(path)
        (project.folder, project.directory), self._turns = around, turns

    def _judge_leftovers(self, path: str) -> None:
        """With no target in sight, what the variables hold at the end is taken to get to the compiler."""
        project, file = self.project, self._state.files.get(path)
        has_target = any(source.endswith(".cu") for target in project.targets for source in target.sources)
        if file and file.body and not has_target and self._variables.live:
            first = len(project.targets)
            self._note(file.body[-1])
            for is_find_cuda in (False, True):
                project.stand_in(file.body[-1], is_find_cuda)
            project.close_directory(first)

    def _bind(self, scope: Scope, values: dict[str, Traced]) -> None:
        self._variables.store(
            [(self._variables.live, {(scope, name): value for name, value in values.items()})]
        )

    @contextmanager
    def _in_scope(self) -> Iterator[None]:
        state = self._state
        around = state.scope, state.macro
        state.scope, state.macro = self._variables.scope(state.scope), None
        yield
        state.scope, state.macro = around

    @contextmanager
    def _until(self, *exits: str) -> Iterator[None]:
        """The releases that leave by these go on after the block."""
        around = {name: self._left[name] for name in exits}
        self._left |= dict.fromkeys(exits, 0)
        yield
        self._variables.live |= union(self._left[name] for name in exits)
        self._left |= around

    def _run_file(self, path: str | None) -> None:
        if not path or path in self._running:
            return
        if (file := self._state.files.get(path)) and path not in self.visited:
            self._effects.note_file(file.statements)
        self.visited.add(path)
        if file:
            slot = self._state.scope, "CMAKE_CURRENT_LIST_DIR"
            around = self._variables.alternatives(slot)
            self._bind(slot[0], {slot[1]: made(f"{ROOT}/{posixpath.dirname(path)}")})
            with self._until("return"):
                self._run_inside(path, file.body)
            self._variables.put(slot, around)

    def _run_inside(self, holder: str | CMakeStatement, body: Sequence[CMakeStatement]) -> None:
        if len(self._running) >= _DEEPEST_CALL:
            raise Unreadable(f"its calls, includes and subdirectories nest more than {_DEEPEST_CALL} deep")
        self._running.append(holder)
        self._run(body)
        self._running.pop()

    def _run(self, body: Sequence[CMakeStatement]) -> None:
        for statement in body:
            if not self._variables.live:
                return
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise Unreadable(f"following it takes more than {MOST_STEPS:,} steps")
            definition = self._state.commands.get(statement.name)
            if definition and (definition not in self._running or self._recurs_on_flags(statement)):
                self._note(statement)
                self._call(definition, statement)
            elif handler := self._handler(statement.name):
                self._note(statement)
                handler(statement)

    def _recurs_on_flags(self, statement: CMakeStatement) -> bool:
        """Other recursion is not followed, since what ends it is mostly unknown."""
        ways = self._variables.each_way(lambda: self._state.arguments(statement))
        return not self._handler(statement.name) and all(its and _may_be_rejected(its) for _, its in ways)

    def _note(self, statement: CMakeStatement) -> None:
        live = self._variables.live
        if not (before := self.known.get(statement)):
            self.known[statement] = Known(self.project.versions(), " and ".join(self._conditions), live)
        elif live & ~before.releases or (before.versions and self.project.versions() != before.versions):
            lasting = tuple(each for each in before.versions if each in self.project.versions())
            self.known[statement] = Known(lasting, before.condition, before.releases | live)

    def _find_handler(self, name: str) -> Handler | None:
        own: dict[str, Handler] = {
            "if": lambda statement: self._branch([statement, *statement.others]),
            "foreach": self._loop,
            "while": self._repeat,
            "block": lambda statement: self._run(statement.body),
            "function": self._define,
            "macro": self._define,
            "include": self._include,
            "find_package": self._find_package,
            "add_subdirectory": self._subdirectory,
            "project": self._project,
            **dict.fromkeys(self._left, self._leave),
        }
        if name not in own and (assignment := self._assignments.handler(name.removeprefix("_"))):
            return partial(self._assign, assignment)
        return own.get(name) or self.project.handler(name.removeprefix("_"))

    def _assign(
        self, assignment: Callable[[CMakeStatement, list[Traced]], Writes], statement: CMakeStatement
    ) -> None:
        def writes() -> Writes:
            try:
                return assignment(statement, self._state.arguments(statement))
            except (LookupError, ValueError):  # CMake itself would stop at these arguments.
                return {}

        self._variables.update(writes)

    def _first_words(self, statement: CMakeStatement) -> list[str]:
        ways = self._variables.each_way(lambda: self._state.arguments(statement))
        return list(dict.fromkeys(arguments[0].text for _, arguments in ways if arguments))

    def _define(self, statement: CMakeStatement) -> None:
        for name in self._first_words(statement):
            self._effects.define(name.lower(), statement)

    def _leave(self, statement: CMakeStatement) -> None:
        self._left[statement.name] |= self._variables.live
        self._variables.live = 0

    def _project(self, statement: CMakeStatement) -> None:
        for name in self._first_words(statement):
            folder = made(f"{ROOT}/{self.project.folder}")
            values = {"PROJECT_NAME": made(name), "PROJECT_SOURCE_DIR": folder, f"{name}_SOURCE_DIR": folder}
            self._bind(self._state.scope, values)
        self.project.enable_language(statement)

    def _include(self, statement: CMakeStatement) -> None:
        files, folder = self._state.files, self.project.folder
        for name in self._first_words(statement):
            path, base = files.resolved(name, folder), posixpath.basename(name)
            if f"{base.removesuffix('.cmake')}.cmake" in _OWN_MODULES:
                self.project.find_toolkit(toolkit.PACKAGES[base[4:].removesuffix(".cmake")][0], statement)
            elif path and files.tree.exists(path):
                self._run_file(path)
            elif "/" not in name or is_opaque(name):
                self._run_file(files.nearest(f"{base.removesuffix('.cmake')}.cmake", folder))

    def _find_package(self, statement: CMakeStatement) -> None:
        for name in self._first_words(statement):
            for version in toolkit.PACKAGES.get(name, ()):
                self.project.find_toolkit(version, statement)
            if name in ("CUDA", "CUDAToolkit"):
                self._note_exact_version(statement)
            self._state.has_other_package |= not toolkit.FINDS_NO_OTHER.fullmatch(name)
            files, folder = self._state.files, self.project.folder
            if name == "CUDA" and files.nearest(
                "FindCUDA.cmake", folder
            ):  # A copy has its own lists of GPUs.
                self._run_file(files.nearest("select_compute_arch.cmake", folder))
            if name not in toolkit.PACKAGES and re.search("(?i)cu|nv|thrust|cccl", name):
                self._run_file(files.nearest(f"Find{name}.cmake", folder))

    def _note_exact_version(self, statement: CMakeStatement) -> None:
        """Releases after the version are not found. What follows is still judged on them."""
        state = self._state
        for releases, arguments in self._variables.each_way(lambda: state.arguments(statement)):
            wanted = re.fullmatch(
                r"(\d{1,3})(?:\.(\d{1,3})[.\d]*)? (?:.* )?EXACT\b.*", " ".join(a.text for a in arguments[1:])
            )
            if wanted:
                last = int(wanted[1]), int(wanted[2] or 99)
                later = union(1 << at for at, it in enumerate(state.releases) if (it.major, it.minor) > last)
                self.project.refuse(statement, releases & later)

    def _subdirectory(self, statement: CMakeStatement) -> None:
        for name in self._first_words(statement):
            folder = self._state.files.resolved(name, self.project.folder)
            if folder is not None and folder in self._folders:
                self.run_directory(posixpath.join(folder, "CMakeLists.txt"))

    def _call(self, definition: CMakeStatement, statement: CMakeStatement) -> None:
        state, variables = self._state, self._variables
        if definition.name == "function" and self._effects.is_inert(definition):
            return
        names = [each.text for each in definition.arguments[1:]]
        ways = variables.each_way(lambda: state.arguments(statement))

        def run(scope: Scope) -> None:
            variables.store([(releases, _parameters(scope, names, given)) for releases, given in ways])
            self._run_inside(definition, definition.body)

        if definition.name == "macro":
            around = state.macro
            state.macro = variables.scope(around)
            run(state.macro)
            state.macro = around
        else:
            with self._in_scope(), self._until("return"):
                run(state.scope)

    def _branch(self, clauses: Sequence[CMakeStatement], is_open: bool = False) -> bool:
        """False if the build stops in it. It is open if options or the release led here."""
        if not clauses:
            return True
        (clause, *others), variables = clauses, self._variables
        if clause.name == "else":
            return self._clause(clause, is_open)
        tested = variables.each_way(lambda: (self._state.test(clause), variables.choices()))
        ways = [(releases, result) for releases, (result, _) in tested]
        variables.store([(releases, captured) for releases, (_, _, captured) in ways])
        holds = union(releases for releases, (result, _, _) in ways if result is not False)
        fails = union(releases for releases, (result, _, _) in ways if result is not True)
        if not holds or not fails:
            return self._clause(clause, is_open) if holds else self._branch(others, is_open)
        is_tried, words = any(tried for _, (_, tried, _) in ways), " ".join(a.text for a in clause.arguments)
        was_tried, had_toolkit = self.project.is_tried, bool(self.project.finders)

        def case(outcome: bool) -> bool:
            if not outcome and self._is_cuda_switch(clause, had_toolkit) and not others:
                return False
            if holds & fails and not is_tried and any(result is not None for _, (result, _, _) in ways):
                variables.narrow(
                    [(its, chosen) for its, (test, chosen) in tested if test[0] in (None, outcome)]
                )
            self._conditions += [words if outcome else f"NOT ({words})"] if holds & fails else []
            goes_on = self._clause(clause, True) if outcome else self._branch(others, True)
            del self._conditions[len(self._conditions) - bool(holds & fails) :]
            return goes_on

        self.project.is_tried |= is_tried
        parted = self._parted
        self._parted = parted if holds & fails else (variables.live, len(self._conditions))
        variables.fork([(holds, partial(case, True)), (fails, partial(case, False))], is_tried)
        self.project.is_tried, self._parted = was_tried, parted
        return bool(variables.live) or any(self._left.values())

    def _is_cuda_switch(self, clause: CMakeStatement, had_toolkit: bool) -> bool:
        """Whether the build only finds the toolkit under it. From then on it is taken to hold."""
        words = [each.text for each in clause.arguments]
        if had_toolkit or not self.project.finders or not _NAMES_GPU.search("".join(words)):
            return False
        if {"OR", "("}.isdisjoint(words):
            for *negation, name in (term.split() or [""] for term in " ".join(words).split(" AND ")):
                self._state.assumed |= {name: not negation} if negation in ([], ["NOT"]) else {}
        return True

    def _clause(self, clause: CMakeStatement, is_open: bool) -> bool:
        # An error that every build would meet shows that something was not followed.
        if is_open and (error := next(filter(self._effects.only_fails, clause.body), None)):
            self._note_refusal(error)
            self._variables.live = 0
            return False
        self._run(clause.body)
        return True

    def _note_refusal(self, error: CMakeStatement) -> None:
        """An error that the version alone leads to, and that older releases get past."""
        stopped, (parted, depth), finders = self._variables.live, self._parted, self.project.finders
        if depth != len(self._conditions) or not parted & ((stopped & -stopped) - 1) or self.project.is_tried:
            return
        needed = self.known[finders[0].statement].condition.split() if finders else []
        options = {word for each in self._conditions for word in each.split()}.difference(needed)
        if all(self._state.switches.get(name, True) for name in options):
            self._note(error)
            self.project.refuse(error, stopped)

    def _loop(self, statement: CMakeStatement) -> None:
        def turns(name: str, items: list[Traced]) -> bool:
            with self._until("break"):
                for item in items:
                    if self._variables.live:
                        self._bind(self._state.scope, {name: item})
                        with self._until("continue"):
                            self._run(statement.body)
            return True

        ways, around = self._variables.each_way(lambda: self._items(statement)), self._turns
        is_costly = around > 1 and around * sum(len(items) - 1 for _, items in ways) > _MOST_NESTED_TURNS
        lists: dict[tuple[Traced, ...], int] = {}
        for releases, (name, *items) in ways:
            if (is_costly or len(items) > _MOST_ITEMS) and items and not _may_be_rejected(items):
                items = [made(UNKNOWN)]
            lists[name, *items] = lists.get((name, *items), 0) | releases
        self._turns *= sum(len(items) - 1 for items in lists)
        self._variables.fork(
            [(its, partial(turns, name.text, items)) for (name, *items), its in lists.items()]
        )
        self._turns = around

    def _items(self, statement: CMakeStatement) -> tuple[Traced, ...]:
        """The loop's variable, and its values."""
        name, *rest = self._state.arguments(statement) or [made("")]
        words = [each.text for each in rest]
        if "ZIP_LISTS" in words:
            return name, made(UNKNOWN)
        if words[:1] == ["RANGE"]:
            numbers = [int(word) for word in words[1:] if re.fullmatch(r"-?\d{1,9}", word)]
            if not numbers or len(numbers) != len(words) - 1:
                return name, made(UNSET)
            start, stop, step = (*([0] if len(numbers) == 1 else []), *numbers, 1)[:3]
            values = range(start, stop + 1, step or 1)
            return name, *(
                made(str(number)) for number in (values if len(values) <= _MOST_TURNS else [UNSET])
            )
        if words[:1] != ["IN"]:
            return name, *rest
        at = words.index("ITEMS") if "ITEMS" in words else len(words)
        lists = (self._state.value(word) or made(UNSET) for word in words[2:at])
        return name, *(item for each in lists for item in each.items()), *rest[at + 1 :]

    def _repeat(self, statement: CMakeStatement) -> None:
        """A condition that is unknown gets one turn."""
        variables = self._variables
        with self._until("break"):
            for turn in range(_MOST_TURNS):
                results = [
                    (its, result)
                    for its, (result, _, _) in variables.each_way(lambda: self._state.test(statement))
                ]
                holds = union(its for its, result in results if result or (result is None and not turn))
                self._left["break"] |= variables.live & ~holds
                variables.live = holds
                with self._until("continue"):
                    self._run(statement.body)
                if not variables.live:
                    break


def _may_be_rejected(items: list[Traced]) -> bool:
    texts = [each.text for each in items]
    is_list = all(any(listed_architectures(text)) for text in texts)
    return is_list or any(map(_NAMES_FLAG.search, texts))


def _parameters(scope: Scope, names: list[str], given: list[Traced]) -> Writes:
    values = {f"ARGV{at}": each for at, each in enumerate(given[:10])} | dict(zip(names, given, strict=False))
    values |= {
        "ARGC": made(str(len(given))),
        "ARGV": joined(given, ";"),
        "ARGN": joined(given[len(names) :], ";"),
    }
    return {(scope, name): value for name, value in values.items()}

"""One pass of Make over a Makefile, for one choice of settings and the releases that get the same rules."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from guardfix.builds.commands import Word
from guardfix.builds.make import syntax
from guardfix.builds.make.files import EVERYONE, Makefiles
from guardfix.builds.make.functions import FUNCTIONS, patsubst
from guardfix.builds.make.marks import LISTED, UNKNOWN, carried_over, plain
from guardfix.builds.make.syntax import Arm, Assignment, Reference, Statement, Text
from guardfix.builds.make.variables import Event, MakeVariables, Variable
from guardfix.cpp.text import Unreadable

MOST_STEPS = 300_000
LONGEST_VALUE = 1 << 20
ASKED, LOST = 1, 2  # A value depends on the release; and on it in a way that cannot be followed.
_INDIRECT = 4  # Under a version test, but the innermost test is another.
GUARD = "nvcc_is"  # The function that the guards of templates/builds/make.toml call.
OWN_GUARD = r'test "0\$\(\w+\)" -ge (\d+) && echo yes'  # Their test of the file's own variable.
_DEFAULTS = {"CC": "cc", "CXX": "g++", "MAKE": "make", "CURDIR": ".", "PWD": ".", "SHELL": "sh"}
_NO_ARGUMENTS = dict.fromkeys("123456789", "")
_FOLDER = " folder"  # No Makefile can name it. What depends on the script's folder reads it.
_GIVEN_VERSION = re.compile(r"(?i)(?:cuda|nvcc)\w*(?:ver(?!b)|major|minor|release)")
_HAS_NUMBER = re.compile(r"\d\.?\d")
_NAME = re.compile(r"\$[({]([\w.-]+)[)}]")

Settings = Mapping[
    str | Arm, str
]  # Variables of the command line, and arms that are taken whatever they test.


class MakeTarget(NamedTuple):
    names: tuple[str, ...]
    prerequisites: tuple[str, ...]


class Handed(NamedTuple):
    """What a sub-make gets from the Makefile that runs it."""

    caller: "Evaluation"
    given: Mapping[str, str]  # On its command line.
    environment: Mapping[str, str]


class Evaluation:
    def __init__(
        self,
        files: Makefiles,
        script: str,
        releases: int,
        settings: Settings,
        wanted: Callable[[Arm], bool],
        handed: Handed | None,
    ) -> None:
        """`wanted` picks the arms to which a way is noted."""
        self.files, self.script, self.folder = files, script, posixpath.dirname(script)
        self._wanted, self._forced = wanted, frozenset(each for each in settings if isinstance(each, Arm))
        given = {name: value for name, value in settings.items() if isinstance(name, str)}
        self.handed = handed
        given |= handed.given if handed else {}
        values = {**_DEFAULTS, **(handed.environment if handed else {}), _FOLDER: self.folder, **given}
        start = {name: files.variable(value, False, 0, None, name in given) for name, value in values.items()}
        self.variables = MakeVariables(start, releases, files.effects[wanted, self._forced])
        self._note = self.variables.log.append
        self._taint = self._around = 0
        self._expanding: list[str] = []
        self.variables.set("MAKEFILE_LIST", files.variable(posixpath.basename(script), True))
        self._read(script, is_script=True)

    def events(self, kind: Event) -> list[Any]:
        return [each for its, each in self.variables.log if its is kind]

    @cached_property
    def rules(self) -> list[tuple[MakeTarget, list[Text]]]:
        found: list[tuple[MakeTarget, list[Text]]] = []
        for kind, each in self.variables.log:
            if kind is Event.TARGET:
                found.append((each, []))
            elif kind is Event.RECIPE and found:
                found[-1][1].append(each)
        return found

    def placed(self, text: Text) -> Word:
        """With its place in its file."""
        path = text.block.path if text.block else ""
        blocks = self.files.blocks(path or self.script, not path)
        if self.handed and text.block and text.block not in blocks:
            return self.handed.caller.placed(text)
        shift = blocks[text.block] if text.block else 0
        start = shift + text.start
        return Word(text.raw, path or self.script, start, start + len(text.raw), shift + text.statement)

    @property
    def paths(self) -> list[str]:
        return [self.script, *self.events(Event.INCLUDED)]

    def consulted(self) -> list[str]:
        """The files of the tree that are named in a $(shell) whose output is not known."""
        names = (name for command in self.events(Event.OPAQUE) for name in plain(command).split())
        return sorted({path for name in names if "*" not in name for path in self._found(name)})

    def origins(self, value: str) -> list[Word]:
        return list(map(self.placed, self.files.marks.origins(value)))

    def expand(self, text: Text) -> str:
        self.variables.steps += 1
        pieces = self.files.pieces(text)
        if len(pieces) == 1 and isinstance(pieces[0], str):
            return pieces[0]
        parts = [p if isinstance(p, str) else self._reference(p) for p in pieces]
        if len(value := "".join(parts)) > LONGEST_VALUE or self.variables.steps > MOST_STEPS:
            raise Unreadable("its variables are too large to expand")
        return value

    def value(self, name: str) -> str:
        if not (variable := self.variables.get(name)):
            self._taint |= LOST if _GIVEN_VERSION.search(name) else 0
            return ""
        self._taint |= variable.taint
        if name in self._expanding:
            raise Unreadable(f"its variable {name} refers to itself")
        self._expanding.append(name)
        try:
            return self._reused(variable) if variable.earlier else self._joined(variable)
        finally:
            self._expanding.pop()

    def bound(self, values: Mapping[str, str], action: Callable[[], str]) -> str:
        return self.variables.bound({k: self.files.variable(v, True) for k, v in values.items()}, action)

    def assign(self, statement: Assignment) -> None:
        name, operator = statement.name.raw, statement.operator
        name = plain(self.expand(statement.name)).strip() if "$" in name else plain(name)
        old = self.variables.get(name)
        if old and ((old.is_given and not statement.overrides) or operator == "?="):
            return
        kept = old if operator == "+=" else None
        is_simple = kept.is_simple if kept else operator[0] in ":!"
        self._taint = self._around | (kept.taint if kept else 0)
        part: str | Text = statement.value
        if is_simple:
            self._note((Event.EXPANDED, part := self.expand(statement.value)))
            part = self._shell(part) if operator == "!=" else part
        kept = kept if kept and (kept.earlier or kept.part != "") else None
        is_given = bool(old and old.is_given)
        self.variables.set(name, self.files.variable(part, is_simple, self._taint, kept, is_given))
        self._note((Event.ASSIGNED, (name, statement)))

    def _joined(self, variable: Variable | None) -> str:
        parts = variable.parts() if variable else ()
        return " ".join([part if isinstance(part, str) else self.expand(part) for part in parts])

    def _reused(self, variable: Variable | None) -> str:
        key = variable, self._taint, self._around, *self._expanding
        value, self._taint = self.variables.reused(key, lambda: (self._joined(variable), self._taint))
        return value

    def _include(self, path: str) -> None:
        name, earlier = self._relative(path), self.variables.get("MAKEFILE_LIST")
        if not earlier or earlier.parts().count(name) < 8:
            self._note((Event.INCLUDED, path))
            self.variables.set("MAKEFILE_LIST", self.files.variable(name, True, 0, earlier))
            self._read(path, is_script=False)

    def _read(self, path: str, is_script: bool) -> None:
        for block in self.files.blocks(path, is_script):
            self.variables.reused((block, self._around), self._run, block.statements)

    def _relative(self, path: str) -> str:
        return self.files.applied(posixpath.relpath, f"/{path}", f"/{self.folder}")

    def _names(self, text: Text) -> list[str]:
        return plain(self.expand(text)).split()

    def _run(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            self.variables.agreed(self._execute, statement)

    def _execute(self, statement: Statement) -> None:
        if isinstance(statement, Assignment):
            self.assign(statement)
        elif isinstance(statement, syntax.Conditional):
            self._choose(statement.arms)
        elif isinstance(statement, syntax.Recipe):
            self._note((Event.RECIPE, statement.text))
        elif isinstance(statement, syntax.Rule):
            self._rule(statement)
        elif isinstance(statement, syntax.Include):
            for name in self._names(statement.names):
                if not (paths := self._found(name)):
                    self._note((Event.MISSING, name))
                for path in paths:
                    self._include(path)
        else:
            self.expand(statement.text)

    def _rule(self, rule: syntax.Rule) -> None:
        names = tuple(self._names(rule.targets))
        if rule.assignment:
            self._note((Event.OWN_VARIABLE, (names, rule.assignment)))
        else:
            before, colon, after = plain(self.expand(rule.prerequisites)).partition(":")
            needed = patsubst(before, "%", " ".join(names)).split() if colon else []
            listed = [each.replace("%", stem) for stem in needed for each in after.split()]
            self._note((Event.TARGET, MakeTarget(names, tuple(listed if colon else before.split()))))

    def _choose(self, arms: Sequence[Arm]) -> None:
        around, (chosen, taint) = self._around, self.variables.agreed(self._chosen, arms)
        if taint & LOST:
            self._note((Event.LOST, tuple(arms)))
            return
        if not taint:
            self._note((Event.OPTIONAL, tuple(arms)))
        for arm in arms if not taint else ():
            if arm is not chosen and self.files.remembered(self._wanted, arm):
                self._note((Event.UNTAKEN, (arm, self._leading_to(arm, arms))))
        if chosen:
            self._note((Event.TAKEN, chosen))
            self._around = (around | taint) & ~_INDIRECT | _INDIRECT * bool(around & ~taint & ASKED)
            self._run(chosen.body)
            self._around = around

    def _chosen(self, arms: Sequence[Arm]) -> tuple[Arm | None, int]:
        self._taint = 0
        forced = next(filter(self._forced.__contains__, arms), None)
        return forced or next(filter(self._holds, arms), None), self._taint

    def _holds(self, arm: Arm) -> bool:
        if arm.keyword.endswith("eq"):
            left, right = map(self.expand, self.files.remembered(syntax.compared, arm.test))
            self._note((Event.EXPANDED, left + right))
            return (plain(left) == plain(right)) == (arm.keyword == "ifeq")
        if arm.keyword.endswith("def"):
            variable = self.variables.get("".join(self._names(arm.test)))
            self._taint |= variable.taint if variable else 0
            parts = variable.parts() if variable else ()
            is_defined = any(part if isinstance(part, str) else part.raw for part in parts)
            return is_defined == (arm.keyword == "ifdef")
        return not arm.keyword

    def _leading_to(self, arm: Arm, arms: Sequence[Arm]) -> tuple[str | Arm, str]:
        """One variable that a user could set to get there, or else the arm itself."""
        tests = arms[: arms.index(arm) + 1]
        assigned = {each.name.raw for each in arm.body if isinstance(each, Assignment)}
        for test in reversed([each for each in tests if each.keyword not in ("", "if")]):
            raw = test.test.raw
            names = raw.split()[:1] if test.keyword.endswith("def") else _NAME.findall(raw)
            literals = re.findall(r"(?<![\w.$-])(?<!\$[({])[\w.-]+", raw) if "eq" in test.keyword else []
            for name in (
                names[:1] if len(set(names)) == 1 and self._origin(names[0]) != "command line" else ()
            ):
                # On the command line it would override the default that the arm gives it.
                for value in () if name in assigned else (*literals, "1", ""):
                    if self.bound(
                        {name: value}, lambda: "y" * (next(filter(self._holds, tests), None) is arm)
                    ):
                        return name, value
        return arm, ""

    def _origin(self, name: str) -> str:
        variable = self.variables.get(name)
        return "undefined" if not variable else "command line" if variable.is_given else "file"

    def _found(self, name: str) -> list[str]:
        """The tree's files for a name or a pattern."""
        self.variables.get(_FOLDER)
        name = re.sub(r"^(?:@(?:abs_)?srcdir@)", ".", name)
        top = re.match(r"@(?:abs_)?top_\w+@/", name)
        path = posixpath.normpath(name[top.end() :] if top else posixpath.join(self.folder, name))
        if "*" not in path:
            return [path] if path in self.files.paths else []
        return self.files.matching(path)

    def _wildcard(self, name: str) -> str:
        if name.endswith("include/cccl"):
            return name if self._shell(f"test -d {name} && echo y") else ""
        found = " ".join(map(self._relative, self._found(name)))
        return found or (name if name.startswith(("/", UNKNOWN)) and "cuda" in name.lower() else "")

    def _shell(self, command: str) -> str:
        oldest = self.variables.releases & -self.variables.releases
        output, alike = next(each for each in self.files.output(plain(command)).items() if each[1] & oldest)
        if alike != EVERYONE:
            self.variables.narrow(alike)
            self._taint |= ASKED
        if output is None and self._taint & ASKED:
            self._taint |= LOST
        if output is None:
            self.variables.log += [(Event.OPAQUE, command)] * (alike == EVERYONE)
            return UNKNOWN
        output = " ".join(output.rstrip("\n").split("\n"))
        return carried_over(command, output) if alike == EVERYONE and _HAS_NUMBER.search(output) else output

    def _reference(self, reference: Reference) -> str:
        function, arguments, whole = reference
        if not function and self.variables.get(whole.raw):
            return self.value(whole.raw)
        if not function:
            name = plain(self.expand(whole)) if "$" in whole.raw else plain(whole.raw)
            if "$" in whole.raw and name in self._expanding:
                return ""  # As in Automake's $(V_cc_$(V)), whose inner variable comes from configure.
            if ":" not in name or "=" not in name:
                return self.value(name)
            name, _, change = name.partition(":")
            old, _, new = change.partition("=")
            return self.files.applied(
                patsubst, *((old, new) if "%" in old else (f"%{old}", f"%{new}")), self.value(name)
            )
        if function in FUNCTIONS:
            count, apply = FUNCTIONS[function]
            values = map(self.expand, _split(reference, count))
            return self.files.applied(apply, *values) if len(arguments) >= count else ""
        return self._control(reference)

    def _control(self, reference: Reference) -> str:
        """The functions that look at more than the text of their arguments."""
        function, arguments, whole = reference
        match function, _split(reference, 3):
            case "if", (test, *branches):
                chosen = branches[:1] if self.expand(_stripped(test)) else branches[1:]
                return "".join(map(self.expand, chosen))
            case "or", _:
                return next(filter(None, (self.expand(_stripped(each)) for each in arguments)), "")
            case "and", _:
                *tests, last = map(_stripped, arguments)
                return self.expand(last) if all(map(self.expand, tests)) else ""
            case "foreach", (name, items, body):
                bindings = ({name.raw.strip(): word + LISTED} for word in self.expand(items).split())
                return " ".join([self.bound(each, lambda: self.expand(body)) for each in bindings])
            case "call", _:
                values = {str(index): self.expand(each) for index, each in enumerate(arguments)}
                called = self.variables.get(plain(values["0"]).strip())
                taint = self._taint
                result = self.bound(_NO_ARGUMENTS | values, lambda: self._reused(called))
                # A guard around a flag does not make version tests of the conditionals that read the flags.
                self._taint = taint if plain(values["0"]) == GUARD else self._taint
                return result
            case "eval", _:
                self._note((Event.EXPANDED, text := self.expand(whole)))
                taint = self._taint
                self._run(self.files.remembered(_evaluated, text))
                self._taint = taint
            case "shell", _:
                taint = self._taint
                result = self._shell(self.expand(whole))
                self._taint = taint if re.fullmatch(OWN_GUARD, whole.raw) else self._taint
                return result
            case "wildcard", _:
                return " ".join(filter(None, map(self._wildcard, self._names(whole))))
            case "origin", _:
                return self._origin("".join(self._names(whole)))
            case "error", _ if whole.block and not self._around & _INDIRECT:
                self._note((Event.STOP, (whole, bool(self._around & ASKED))))
            case "info" | "warning" | "error", _:
                pass
            case _:
                return UNKNOWN
        return ""


def _evaluated(text: str) -> list[Statement]:
    return [statement for block in syntax.blocks(text, "", None) for statement in block.statements]


def _split(reference: Reference, count: int) -> tuple[Text, ...]:
    """The last of `count` arguments takes the rest."""
    _, arguments, whole = reference
    if len(arguments) <= count:
        return arguments
    return (*arguments[: count - 1], whole.part(arguments[count - 1].start - whole.start))


def _stripped(text: Text) -> Text:
    return text.part(len(text.raw) - len(text.raw.lstrip()), len(text.raw.rstrip()))

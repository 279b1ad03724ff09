"""The compilers' commands in the recipes of an evaluated Makefile."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice, takewhile
from typing import NamedTuple

from guardfix.builds.commands import Command, Tool, Word
from guardfix.builds.make.evaluate import Evaluation, MakeTarget
from guardfix.builds.make.marks import LISTED, UNKNOWN, plain
from guardfix.builds.make.programs import RecipeCall, RecipeSplitter, is_nvcc, toolkit_folders
from guardfix.builds.make.shell import LAUNCHER
from guardfix.builds.make.syntax import Assignment, Text, written_words
from guardfix.builds.make.variables import Event
from guardfix.builds.nvcc_options import listed_architectures, named_architectures
from guardfix.files.listing import UNIT_SUFFIXES

PRINTED = "$(shell)"  # The wrapper of architectures that are written outside the Makefiles.
_MATTERS = ("nvcc", "NVCC", "nvToolsExt", "-shared", "sm_", "compute_")
_INCLUDES = re.compile(r"(?a)(?:(?i:cuda)\S*|-I\W*|[ \x00])/include")
_CARRIES_FLAGS = re.compile(r"-gencode|-arch[= ]|--gpu-arch|--generate-code")
_HOST_UNIT = re.compile(r"\.(?:cpp|cc|cxx)\b")
_FLAGS = re.compile(r"(?i)(?:nvcc|cuda|cu)_?(?:flags|opt)")
_VARIES = re.compile(r"\$[@<]\)|\$\([\w-]+ ")  # By target.
_ONLY_NUMBERS = re.compile(r"[\d\s.]+")
_MINDS_RELEASE = re.compile(r"(?i)version|release|list-gpu|-ls\b")
_PREFIX = re.compile(r"(?!@\w+@)[@+-]")  # But not what configure substitutes.
_MAY_MATTER = re.compile(r"(?i)\d\.?\d|arch|gencode|nvcc")
_MOST_WAYS_DOWN = 10_000
_BUILT_IN = Text("$(CXX) $(CXXFLAGS) $(CPPFLAGS) -c", None, 0, 0)

_Bindings = tuple[tuple[str, str], ...]


class MakeSite(NamedTuple):
    """What an edit of a command needs to know."""

    evaluation: Evaluation
    words: tuple[Word, ...]
    texts: list[str]  # The same with their marks.
    recipe: Text | None
    headers: Word | None = None  # The -I or -isystem for the toolkit's include folder.
    wrapper: str = ""

    def marked(self, word: Word) -> str:
        return self.texts[~self.words[::-1].index(word)]

    def is_listed(self, word: Word) -> bool:
        return LISTED in self.marked(word)


class Recipes:
    """The caller gives its commands their releases: those left in the evaluation's variables afterwards."""

    def __init__(self, evaluation: Evaluation, splitter: RecipeSplitter, condition: str | None) -> None:
        self._make, self._files, self._splitter, self._condition = (
            evaluation,
            evaluation.files,
            splitter,
            condition,
        )
        self._assigned: list[tuple[str, Assignment]] = evaluation.events(Event.ASSIGNED)
        self._rules = [rule for rule in evaluation.rules if rule[1]]
        self._idle: set[str] = set()  # Recipes that run no compiler of interest.

    def commands(self) -> list[Command]:
        make, self._idle = self._make, set()
        unset = () if make.variables.get("NVCC") else (("NVCC", "nvcc"),)  # The user's own file may set it.
        found = [
            (target, recipe, call)
            for target, recipes in self._rules
            for own in self._assignments_for(target)
            for recipe, line in self._lines(target, recipes, own, unset)
            for call in self._splitter.of_line(line, recipe)
        ]
        if objects := self._sources_of_objects:
            call = self._splitter.of_words(make.expand(_BUILT_IN).split(), _BUILT_IN)
            found.append((MakeTarget((), objects), _BUILT_IN, call))
        libraries = {
            _stem(name): posixpath.join(make.folder, target.names[0])
            for target, _, call in found
            if target.names and call.linked is not None
            for name in (*target.prerequisites, *call.linked)
            if name.endswith((".o", ".lo", *UNIT_SUFFIXES))
        }
        commands = []
        for target, recipe, call in found:
            groups: dict[str | None, list[str]] = {}
            for source in () if call.units is None else self._sources(target, call.units):
                groups.setdefault(libraries.get(_stem(source)), []).append(source)
            for library, sources in (groups or {None: []}).items() if call.tool else ():
                commands.append(self._command(call, recipe, tuple(sources), library))
        if any(
            call.has_computed_target or UNKNOWN in call.texts
            for _, _, call in found
            if call.tool is Tool.NVCC
        ):
            for path in make.consulted():
                commands += self._printed(path)
        return commands

    def _printed(self, path: str) -> Iterator[Command]:
        """The architectures in a file that a $(shell) runs or reads, unless it minds the release itself."""
        text = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self._files.text(path))
        flags = listed_architectures(text) if _ONLY_NUMBERS.fullmatch(text) else named_architectures(text)
        words = tuple(
            Word(each.text.rpartition("_")[2], path, each.offset, each.offset + len(each.text), 0)
            for each in flags
        )
        if words and not _MINDS_RELEASE.search(text):
            call = RecipeCall(Tool.ARCHITECTURES, words, words[0], [], None, None, None, set())
            yield self._command(call._replace(wrapper=PRINTED), None, (), None)

    def exported(self) -> Iterator[Command]:
        """The flags of a file that runs no nvcc itself, and so keeps them for another."""
        make = self._make
        for name, is_flags in self._unused:
            value = make.value(name)
            if value.strip() and (is_flags or name == "SMS" or _CARRIES_FLAGS.search(plain(value))):
                _, path, start, _, statement = make.placed(self._assigned[-1][1].value)
                tool = Tool.ARCHITECTURES if name == "SMS" else Tool.NVCC
                words = [each + LISTED * (name == "SMS") for each in value.split()]
                call = self._splitter.of_flags(tool, words, Word("", path, start + 1, start + 1, statement))
                yield self._command(call._replace(place=call.words[0]), None, None if is_flags else (), None)

    @cached_property
    def _unused(self) -> list[tuple[str, bool]]:
        """The variables that are kept for another file, and whether they are named like nvcc's flags."""
        make = self._make
        text = "".join(map(self._files.text, make.paths))
        is_shared = not make.script.lower().endswith("makefile") or re.search(r"(?m)^\s*export\b", text)
        used = set(re.findall(r"\$[({]([^$:)}]*)[:)}]", text))
        names = {name: bool(_FLAGS.search(name)) for name, _ in self._assigned if name not in used}
        return [(name, is_flags) for name, is_flags in names.items() if is_shared or is_flags]

    def _assignments_for(self, target: MakeTarget) -> list[tuple[Assignment, ...]]:
        """None, and each set of variables that some of the rule's targets have."""
        if not (own := self._own_variables):
            return [()]
        # Any target may need a pattern rule.
        names = self._inherited if "%" in "".join(target.names) else (*target.names, *self._patterns)
        is_covered = bool(target.names) and all(name in own for name in target.names)
        groups = {id(its): its for name in names for its in self._inherited.get(name, ())}
        return [*([] if is_covered else [()]), *groups.values()]

    def _lines(
        self, target: MakeTarget, recipes: list[Text], own: tuple[Assignment, ...], unset: _Bindings
    ) -> list[tuple[Text, str]]:
        automatic = (("@", "".join(target.names[:1])), ("<", "".join(target.prerequisites[:1])), *unset)

        def expanded() -> list[tuple[Text, str]]:
            for assignment in own:
                self._make.assign(assignment)
            found = []
            for recipe in (each for each in recipes if each.raw not in self._idle):
                # A pattern's names are not known, and a recipe that picks a variable by them may never end.
                with suppress(RecursionError):
                    if line := self._make.variables.reused(
                        (recipe, automatic), self._line, recipe, automatic
                    ):
                        found.append((recipe, line))
                    elif not own and not _VARIES.search(recipe.raw):
                        self._idle.add(recipe.raw)
            return found

        return self._make.variables.tried(expanded) if own else expanded()

    def _line(self, recipe: Text, automatic: _Bindings) -> str:
        """Empty if it cannot matter. Such a line, as one that prints the release, tells no releases apart."""
        make, everyone = self._make, self._make.variables.releases
        expanded = partial(make.bound, dict(automatic), partial(make.expand, recipe))
        if _matters(make, line := expanded()):
            return line
        if make.variables.releases != everyone:
            make.variables.releases = everyone
            make.variables.agreed(lambda _: _matters(make, expanded()), None)
        return ""

    def _command(
        self, call: RecipeCall, recipe: Text | None, sources: tuple[str, ...] | None, library: str | None
    ) -> Command:
        make, is_default = self._make, not call.architectures or call.architectures <= self._defaults
        site = MakeSite(make, call.words, call.texts, recipe, call.headers, call.wrapper)
        if recipe and call.has_computed_target:
            self._files.tree.unchecked["architectures that a program computes"].add(make.script)
        assert call.tool
        told = sources, library, self._condition, is_default, (), site
        return Command(
            make.script, self._files.tree.settings.releases[0], call.tool, call.words, call.place, *told
        )

    def _sources(self, target: MakeTarget, units: list[str]) -> list[str]:
        names = [*self._files.remembered(_units, target.prerequisites), *units]
        if suffixes := re.fullmatch(r"(\.\w+)\.\w+", "".join(target.names)):
            names.append(f"%{suffixes[1]}")
        found: list[str] = []
        for name in dict.fromkeys(name for name in names if name.endswith(UNIT_SUFFIXES)):
            path = posixpath.normpath(posixpath.join(self._make.folder, name))
            if "%" in name:  # VPATH may lead anywhere below.
                matching = self._files.units_like(path)
                matching = matching or [
                    each for each in self._below if each.endswith(name.rpartition("%")[2])
                ]
                found += [each for each in matching if _stem(each) in self._wanted] or matching
            else:
                found += (
                    [path]
                    if path in self._files.paths
                    else self._files.tree.by_name.get(posixpath.basename(name), [])
                )
        return list(dict.fromkeys(found))

    @cached_property
    def _defaults(self) -> set[int]:
        return {self._make.placed(its.value).statement for _, its in self._assigned if its.operator == "?="}

    @cached_property
    def _own_variables(self) -> dict[str, tuple[Assignment, ...]]:
        """The assignments for each target alone. Equal tuples are one object."""
        found: dict[str, list[Assignment]] = {}
        for names, assignment in self._make.events(Event.OWN_VARIABLE):
            for name in names:
                found.setdefault(name, []).append(assignment)
        shared: dict[tuple[Assignment, ...], tuple[Assignment, ...]] = {}
        return {name: shared.setdefault(tuple(its), tuple(its)) for name, its in found.items()}

    @cached_property
    def _inherited(self) -> dict[str, list[tuple[Assignment, ...]]]:
        """Each target's assignments, for each way down to it from a goal that has some."""
        own, needs = self._own_variables, dict[str, list[str]]()
        for target, _ in self._make.rules:
            for name in target.names:
                needs.setdefault(name, []).extend(target.prerequisites)
        found = {name: [its] for name, its in own.items()}
        shared = {its: its for its in own.values()}
        worth = {
            id(its)
            for its in shared
            if any(_MAY_MATTER.search(f"{it.name.raw} {it.value.raw}") for it in its)
        }
        pending = [(name, its) for name, its in own.items() if id(its) in worth]
        for name, assignments in islice(pending, _MOST_WAYS_DOWN):
            for needed in needs.get(name, ()):
                if added := tuple(each for each in own.get(needed, ()) if each not in assignments):
                    added = shared.setdefault(assignments + added, assignments + added)
                if (its := added or assignments) not in found.setdefault(needed, []):
                    found[needed].append(its)
                    pending += [(needed, its)] * (needed in needs)
        return found

    @cached_property
    def _patterns(self) -> list[str]:
        return [name for name in self._own_variables if "%" in name]

    @cached_property
    def _below(self) -> list[str]:
        return [each for each in self._files.units if each.startswith(posixpath.join(self._make.folder, ""))]

    @cached_property
    def _wanted(self) -> set[str]:
        return set(map(_stem, self._prerequisites))

    @cached_property
    def _prerequisites(self) -> dict[str, None]:
        return dict.fromkeys(chain.from_iterable(target.prerequisites for target, _ in self._make.rules))

    @cached_property
    def _sources_of_objects(self) -> tuple[str, ...]:
        """Those that Make's built-in rule compiles, in a file that has no rule of its own for them."""
        if any(_HOST_UNIT.search(" ".join(target.names + target.prerequisites)) for target, _ in self._rules):
            return ()
        objects = (name for name in self._prerequisites if name.endswith(".o"))
        names = (name[:-1] + suffix for name in objects for suffix in ("cpp", "cc"))
        return tuple(name for name in names if posixpath.join(self._make.folder, name) in self._files.paths)


def nvcc_as_written(make: Evaluation, text: Text) -> Text | None:
    """The word that names nvcc, followed into a variable that also holds flags."""
    for word in written_words(text):
        word = _without_prefix(make, word)
        values = plain(make.expand(word)).split()
        if word.raw in ("$(NVCC)", "${NVCC}") and not values:
            return word
        if any(map(is_nvcc, values)):
            name = re.fullmatch(r"\$[({](?:call +)?([\w.-]+)(?:,.*)?[)}]", word.raw)
            launchers = takewhile(lambda each: not is_nvcc(each), values)
            is_bare = all(each == "-ccbin" or not each.startswith("-") for each in values)
            is_bare &= not _PREFIX.match(values[0])
            if not name or (is_bare and all(map(LAUNCHER.match, launchers))):
                return word
            texts = (
                its.value for assigned, its in reversed(make.events(Event.ASSIGNED)) if assigned == name[1]
            )
            return next(
                filter(None, (nvcc_as_written(make, each) for each in texts if word.raw not in each.raw)),
                None,
            )
    return None


def _without_prefix(make: Evaluation, word: Text) -> Text:
    """Only a recipe may start with an @, or with a variable that holds one unless the build is verbose."""
    if prefix := _PREFIX.match(word.raw):
        return _without_prefix(make, word.part(prefix.end()))
    if first := re.match(r"\$[({](\w+)[)}](?=\S)", word.raw):
        silences = re.compile(rf"(?m)^[ \t]*(?:export +)?{first[1]}\s*[:?]?=\s*{_PREFIX.pattern}")
        is_quiet = first[1].startswith("AM_V_") or _PREFIX.match(plain(make.value(first[1])))
        if is_quiet or any(silences.search(make.files.text(path)) for path in make.paths):
            return _without_prefix(make, word.part(first.end()))
    return word


def _matters(make: Evaluation, line: str) -> bool:
    if any(map(line.__contains__, _MATTERS)):
        return True
    return "/include" in line and bool(
        _INCLUDES.search(line) or any(folder in plain(line) for folder in toolkit_folders(make))
    )


def _units(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.endswith(UNIT_SUFFIXES)]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]

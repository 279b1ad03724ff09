"""The translation units of a tree, and the builds that reach each position."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from guardfix.catalog import buildsets
from guardfix.cpp.syntax import Syntax, file_syntax, hidden_branches
from guardfix.cpp.text import Branch, Directive, MacroText, Source
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import LANGUAGES
from guardfix.model.reach import EVERY, Reach, TooComplex, both, bounded, either, ever, loose_union
from guardfix.preprocess.includes import Includes, Outside, folder_for
from guardfix.preprocess.predefined import Versions
from guardfix.preprocess.units import Tied, Unit, Units, compile_commands, one_per_language
from guardfix.preprocess.visits import Memory, Visit, Walked
from guardfix.preprocess.walk import Walk

if TYPE_CHECKING:
    from guardfix.builds.compile_db import Command

# Where hundreds of units each read hundreds of headers, the first units of a header stand for the rest.
MOST_READS = 60_000  # Files, counted once for each unit that includes the header.


class Program:
    """Units are walked when a file that they hold is first asked about. No answer depends on earlier ones."""

    def __init__(
        self,
        tree: Tree,
        alone: bool = False,
        commands: "Mapping[str, list[Command]] | None" = None,
        tied: Tied | None = None,
    ) -> None:
        """With `alone`, each file is taken for a unit, which spares the search for who includes it."""
        self.tree, self.alone = tree, alone
        self.selected = buildsets.selected(tree.settings.releases, tree.settings.architectures)
        self.sampled: set[str] = set()  # Headers of which only some units were walked.
        self.includes = Includes(tree)
        self.unit_builder = Units(
            tree, self.includes, compile_commands(tree) if commands is None else commands, tied or {}
        )
        self._memory = Memory()
        self._walked: dict[tuple[str, int, int], Walked | None] = {}
        self._units: dict[str, list[Walked]] = {}
        self._visits: dict[str, dict[Visit, list[Walked]]] = {}
        self._reaches: dict[Branch, Reach] = {}
        self._alive: dict[Source, list[tuple[Visit, Reach]]] = {}
        self._companions: dict[str, list[Source]] = {}
        self._definitions: dict[tuple[str, str], list[tuple[Source, MacroText]]] = {}
        self._views: dict[tuple[Source, object], Syntax] = {}
        self._dead: dict[Source, frozenset[int]] = {}
        self._hidden: dict[Branch, frozenset[int]] = {}

    def with_files(self, files: Mapping[str, bytes]) -> "Program":
        """The program with other contents for some files. It reuses all that they are no part of."""
        builder = self.unit_builder
        other = Program(self.tree.with_files(files), False, builder.commands, builder.tied)
        other._memory, other._views = self._memory.without(set(files)), self._views
        other._walked = {
            key: walked
            for key, walked in self._walked.items()
            if walked and walked.by_path.keys().isdisjoint(files)
        }
        if all(self._includes_the_same(other.tree, path) for path in files):
            other.includes, other.unit_builder.includers = self.includes, self.unit_builder.includers
        return other

    def with_macros(self, tied: Tied) -> "Program":
        other = Program(self.tree, self.alone, self.unit_builder.commands, tied)
        other.includes, other.unit_builder.includers = self.includes, self.unit_builder.includers
        other._memory, other._views = self._memory, self._views
        other._walked = {key: its for key, its in self._walked.items() if key[0] not in tied}
        return other

    def _includes_the_same(self, patched: Tree, path: str) -> bool:
        """Of the project's own files."""
        return self.tree.exists(path) and set(self.tree.may_include(path)) == set(patched.may_include(path))

    def visits(self, path: str) -> Mapping[Visit, list[Walked]]:
        """Each pass over the file, with the units that it is part of."""
        if path not in self._visits:
            found = self._visits[path] = {}
            for walked in self.units(path):
                for visit in walked.by_path[path]:
                    found.setdefault(visit, []).append(walked)
        return self._visits[path]

    def units(self, path: str) -> list[Walked]:
        if path not in self._units:
            source = self.tree.source(path)
            walked = (
                self._within_budget(path, self.unit_builder.holding(source, self.alone)) if source else ()
            )
            self._units[path] = [each for each in walked if path in each.by_path]
        return self._units[path]

    def companions(self, path: str) -> list[Source]:
        """Every file that shares a unit with this one, itself among them."""
        if path not in self._companions:
            paths = set[str]().union(*(walked.by_path for walked in self.units(path)))
            self._companions[path] = list(filter(None, map(self.tree.source, sorted(paths))))
        return self._companions[path]

    def companions_naming(self, path: str, word: str) -> list[Source]:
        """Its companions, and of the units that were not walked, the files that have the word."""
        companions = self.companions(path)
        if path not in self.sampled:
            return companions
        tree, needle, above = self.tree, word.encode("latin-1"), self.unit_builder.includers.ancestors
        naming = (other for other in tree.source_files if needle in (tree.data(other) or b""))
        holders = above(path)
        others = (tree.source(other) for other in naming if not holders.isdisjoint(above(other)))
        return sorted({*companions, *filter(None, others)}, key=lambda source: source.path)

    def language(self, path: str) -> str:
        """The poorest language in which the file is compiled: c, c++ or cuda."""
        return min({walked.unit.language for walked in self.units(path)}, key=LANGUAGES.index, default="c")

    def may_meet_nvcc(self, path: str) -> bool:
        """A quick test, which errs towards yes."""
        if self.unit_builder.commands or self.tree.is_cuda(path):
            return True
        return not self.alone and self.unit_builder.includers.may_meet_nvcc(path)

    def include_folders(self, unit: str) -> list[str]:
        """The -I folders that would let a compiler find the headers that were found for a unit."""
        folders = (
            folder_for(visit.source.path, include, target)
            for walked in self.units(unit)
            for visit in walked.visits
            for _, include, target, reach, _ in visit.inclusions
            if include and isinstance(target, str) and ever(reach) & buildsets.CUDA
        )
        return [folder for folder in dict.fromkeys(folders) if folder is not None]

    def is_toolkit_include(self, source: Source, directive: Directive) -> bool:
        inclusions = (inclusion for visit in self.visits(source.path) for inclusion in visit.inclusions)
        return any(each.directive == directive and each.target is Outside.TOOLKIT for each in inclusions)

    def options_of_database(self, path: str) -> Reach:
        """The options that compile_commands.json switches on for the file."""
        given: Reach = EVERY
        for walked in self.units(path) if self.unit_builder.commands else ():
            given = both(given, self.unit_builder.switched_on(walked.unit))
        return given

    def reach_of(self, source: Source, branch: Branch) -> Reach:
        """The builds, of any release and back end, that compile a branch of the file."""
        if branch not in self._reaches:
            total: Reach = 0
            for reach, alive in dict.fromkeys(
                (v.reach_of(branch), alive) for v, alive in self._alive_in(source)
            ):
                total = bounded(either(total, both(reach, alive)), f"#include {source.path}")
            self._reaches[branch] = total
        return self._reaches[branch]

    def reach_at(self, source: Source, offset: int) -> Reach:
        return self._reaches.get(branch := source.branch_at(offset)) or self.reach_of(source, branch)

    def _alive_in(self, source: Source) -> list[tuple[Visit, Reach]]:
        if source not in self._alive:
            visits = self.visits(source.path).items()
            self._alive[source] = [
                (visit, loose_union(each.alive for each in units)) for visit, units in visits
            ]
        return self._alive[source]

    def versions_at(self, source: Source, offset: int) -> list[tuple[Reach, Versions]]:
        """The state of the version macros at an offset, for each way there, in builds without CUDA too."""
        states: dict[tuple[Reach, Versions], None] = {}
        for visit, units in self.visits(source.path).items():
            if reach := both(visit.reach_at(offset), loose_union(walked.running for walked in units)):
                states[reach, visit.versions_at(offset)] = None
        return list(states)

    def syntax(self, source: Source, offset: int) -> Syntax:
        """The code around an offset: a macro's body, or the file with brackets that pair up there."""
        view: MacroText | frozenset[int] | None
        view = source.defines.get(directive) if (directive := source.directive_at(offset)) else None
        if view is None:
            branch = source.branch_at(offset)
            if (view := self._hidden.get(branch)) is None:
                view = self._hidden_for(source, branch)
        if (found := self._views.get((source, view))) is None:
            found = self._views[source, view] = (
                file_syntax(source, view)
                if isinstance(view, frozenset)
                else Syntax(source.code, view.body_start, view.body_start + len(view.body), source=source)
            )
        return found

    def definitions(self, path: str, name: str) -> list[MacroText]:
        return [macro for _, macro in self.definition_places(path, name)]

    def definition_places(self, path: str, name: str) -> list[tuple[Source, MacroText]]:
        """The project's definitions of a macro, in CUDA builds, that a file may see."""
        if (key := (path, name)) not in self._definitions:
            self._definitions[key] = [
                (source, macro)
                for source in self.companions(path)
                if name in source.defines_by_name
                for directive, macro in source.defines_by_name[name]
                if _is_live(self._visits_beside(path, source), source.branch_at(directive.start))
            ]
        return self._definitions[key]

    def _visits_beside(self, path: str, source: Source) -> Iterator[Visit]:
        """The passes over a file in the units of another."""
        return (visit for walked in self.units(path) for visit in walked.by_path.get(source.path, ()))

    def _hidden_for(self, source: Source, branch: Branch) -> frozenset[int]:
        hidden, whole, dead = self._hidden, source.branches[0], self.dead_branches(source)
        if whole not in hidden:
            hidden[whole] = hidden_branches(source, dead, whole)
        is_shown = not any(outer.index in hidden[whole] for outer in branch.chain())
        hidden[branch] = hidden[whole] if is_shown else hidden_branches(source, dead, branch)
        return hidden[branch]

    def dead_branches(self, source: Source) -> frozenset[int]:
        """Those with code that no CUDA build compiles, by index."""
        if source not in self._dead:
            branches = [each for each in source.branches[1:] if source.has_code(each.start, each.end)]
            visits: Collection[Visit]
            if branches and (source.path.endswith(UNIT_SUFFIXES) or source.uneven_groups):
                visits = self.visits(source.path)
            else:  # What a header shows by itself, which spares walking all that include it.
                unit = self.unit_builder.on_its_own(source.path)
                visits = Walk(unit, self.tree, None, self._memory).run().visits if branches else ()
            self._dead[source] = frozenset(each.index for each in branches if not _is_live(visits, each))
        return self._dead[source]

    def _within_budget(self, path: str, units: list[Unit]) -> Iterator[Walked]:
        needed, reads = {id(unit) for unit in one_per_language(units)}, 0
        for unit in units:
            if reads > MOST_READS and id(unit) not in needed:
                self.sampled.add(path)
            elif walked := self._walk(unit):
                reads += len(walked.visits)
                yield walked

    def _walk(self, unit: Unit) -> Walked | None:
        if (key := (unit.path, unit.universe, unit.entry)) not in self._walked:
            try:
                self._walked[key] = Walk(unit, self.tree, self.includes, self._memory).run()
            except TooComplex:
                self._walked[key] = None
                self.tree.problems[unit.path] = "its conditions or includes are too complex to follow"
        return self._walked[key]


def _is_live(visits: Iterable[Visit], branch: Branch) -> bool:
    return any(ever(visit.reach_of(branch)) & buildsets.CUDA for visit in visits)

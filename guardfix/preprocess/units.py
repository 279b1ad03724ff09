"""How each translation unit is compiled: its language, its builds, its folders and its macros."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.names import scoped_words
from guardfix.cpp.scans import has_device_code, may_use_host_api, words_of
from guardfix.cpp.syntax import flat_syntax
from guardfix.cpp.text import Include, Source, occurrences, parse_define
from guardfix.files.listing import CUDA_SUFFIXES, TEMPLATE_SUFFIXES, UNIT_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model.reach import EVERY, Reach, both, option
from guardfix.model.settings import DATABASE_NAME, Define, Settings
from guardfix.preprocess import predefined
from guardfix.preprocess.includers import Includers
from guardfix.preprocess.includes import Includes
from guardfix.preprocess.macros import Definition, Macro

if TYPE_CHECKING:
    from guardfix.builds.compile_db import Command

_CPP_CODE = ("::", "template", "class ", "namespace ")


class Unit(NamedTuple):
    path: str
    universe: int  # The builds that compile it.
    language: str
    folders: tuple[str, ...]
    defines: Mapping[str, Macro]
    forced: tuple[str, ...] = ()  # Headers that the command line includes first.
    is_header: bool = False  # Nobody includes it, so what comes before it is unknown.
    entry: int = 0  # Which of the file's commands in compile_commands.json.


Tied = Mapping[str, tuple[Define, ...]]  # For a unit, the macros that its build ties to the release.


class Units:
    def __init__(
        self, tree: Tree, includes: Includes, commands: Mapping[str, list["Command"]], tied: Tied
    ) -> None:
        self._tree, self._includes, self.commands, self.tied = tree, includes, commands, tied
        self._folders = tuple(tree.real_path(str(folder)) for folder in tree.settings.include_dirs)
        self._configured = predefined.configured(tree.settings.defines)
        self._by_root: dict[str, list[Unit]] = {}

    @cached_property
    def includers(self) -> Includers:
        commands = chain.from_iterable(self.commands.values())
        listed = dict.fromkeys(str(folder) for command in commands for folder in command.include_dirs)
        return Includers(self._tree, self._includes, (*self._folders, *map(self._tree.path_of, listed)))

    def holding(self, source: Source, alone: bool = False) -> list[Unit]:
        """The units that compile a file. With `alone`, it is taken to be one itself."""
        roots = [source.path] if alone or source.path in self.commands else self.includers.roots(source.path)
        units = [unit for root in roots for unit in self._units(root)]
        for_nvcc = [unit for unit in units if unit.language == "cuda"]
        if not for_nvcc and not self.commands and needs_nvcc(source):
            # Device code that no .cu file includes is compiled as CUDA by other means.
            return [unit._replace(universe=EVERY, language="cuda") for unit in units]
        if len(units) > len(for_nvcc) + 1 and not self._may_need_toolkit(source):
            # Only nvcc can miss anything here. One unit in each other language shows how the rest see it.
            return [*for_nvcc, *(unit for unit in one_per_language(units) if unit.language != "cuda")]
        return units

    def _may_need_toolkit(self, source: Source) -> bool:
        """Without nvcc. A macro or template can read a field without naming its struct."""
        if may_use_host_api(source.code):
            return True
        # An everyday word, such as `count`, is in most headers, so it has to be read as a member.
        fields = (word.decode() for word in self._changed_fields & source.derived(words_of))
        return any(not (word.isalpha() and word.islower()) or _is_member(source, word) for word in fields)

    @cached_property
    def _changed_fields(self) -> frozenset[bytes]:
        scopes = scoped_words(self._tree.settings.releases)
        return frozenset(word for word, scope in scopes.items() if "field" in scope)

    def on_its_own(self, path: str) -> Unit:
        """A header as any compiler may read it, after anything."""
        return Unit(path, EVERY, "cuda", (), self._configured, is_header=True)

    def switched_on(self, unit: Unit) -> Reach:
        """The options that compile_commands.json sets for a unit."""
        given: Reach = EVERY
        for name in self.commands[unit.path][unit.entry].defines if unit.path in self.commands else ():
            given = both(given, option(f"defined({name})"))
        return given

    def _units(self, path: str) -> list[Unit]:
        """One for each way in which the file is compiled."""
        if path not in self._by_root:
            units = [self._unit(path, each) for each in self.commands.get(path, ())] or [self._unit(path)]
            self._by_root[path] = [
                unit._replace(entry=entry) for entry, unit in enumerate(units) if unit not in units[:entry]
            ]
        return self._by_root[path]

    def _unit(self, path: str, command: "Command | None" = None) -> Unit:
        language = self._language(path, command)
        universe = ~buildsets.PLAIN if language == "cuda" else ~buildsets.NVCC
        is_header = not path.endswith(UNIT_SUFFIXES)
        unit = Unit(path, universe, language, self._folders, self._configured, is_header=is_header)
        if tied := predefined.configured(self.tied.get(path, ())):
            # The build files were not read for other back ends.
            tied = {name: its + predefined.as_option(name, ~buildsets.CUDA) for name, its in tied.items()}
            unit = unit._replace(defines=tied | self._configured)
        return self._as_commanded(unit, command) if command else unit

    def _language(self, path: str, command: "Command | None") -> str:
        name = path.rpartition(".")[0] if path.endswith(TEMPLATE_SUFFIXES) else path
        if command.is_cuda if command else name.endswith(CUDA_SUFFIXES):
            return "cuda"
        if name.endswith(".h") and (source := self._tree.source(path)):
            return "c++" if any(mark in source.code for mark in _CPP_CODE) else "c"
        return "c" if name.endswith(".c") else "c++"

    def _as_commanded(self, unit: Unit, command: "Command") -> Unit:
        folders = (*unit.folders, *(self._tree.path_of(str(folder)) for folder in command.include_dirs))
        forced = [
            self._includes.resolve(unit.path, Include(str(name), True), folders)
            for name in command.forced_includes
        ]
        return unit._replace(
            folders=folders,
            defines=_macros_of(command) | self._configured,
            forced=tuple(path for path in forced if isinstance(path, str)),
            is_header=bool(forced),
        )


def _is_member(source: Source, word: str) -> bool:
    """`x.word` or `x->word`, and no method's call."""
    flat = flat_syntax(source)
    return any(
        flat.precedes(at, (".", "->")) and not flat.follows(at + len(word), "(")
        for at in occurrences(source.code, word)
    )


def one_per_language(units: list[Unit]) -> list[Unit]:
    return list({unit.language: unit for unit in reversed(units)}.values())


def database_folder(settings: Settings) -> Path | None:
    """The given build folder, or else the root or build/, if that has a compilation database."""
    usual = (settings.root, settings.root / "build")
    return settings.build_dir or next((each for each in usual if (each / DATABASE_NAME).is_file()), None)


def compile_commands(tree: Tree) -> dict[str, list["Command"]]:
    if not (folder := database_folder(tree.settings)):
        return {}
    from guardfix.builds.compile_db import commands_for

    listed = commands_for(tree.settings.root, folder)
    return {tree.path_of(str(path)): commands for path, commands in listed.items()}


def _macros_of(command: "Command") -> dict[str, Macro]:
    macros: dict[str, Macro] = {}
    for head, value in command.defines.items():
        if macro := parse_define(head):
            # A switch may be off in another user's build, so both of its branches stay in reach.
            where = option(f"defined({head})") if value == "1" else EVERY
            macros[macro.name] = ((where, Definition(value, macro.parameters)),)
    return macros


def needs_nvcc(source: Source) -> bool:
    """A plain compiler takes `__host__ __device__` too, so that alone does not make a .cpp CUDA."""
    is_unit = source.path.endswith(UNIT_SUFFIXES)
    return has_device_code(source.code.replace("__host__ __device__", "") if is_unit else source.code)

"""The statements that find the toolkit, make targets and give them flags."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import pairwise

from guardfix.builds.cmake import toolkit
from guardfix.builds.cmake.conditions import compared, truth
from guardfix.builds.cmake.files import ROOT
from guardfix.builds.cmake.state import CONFIGURATIONS, CMakeState
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.targets import MACROS, CMakeTarget, Finder, matters
from guardfix.builds.cmake.text import EMPTY, UNKNOWN, Traced, is_opaque, joined, made
from guardfix.builds.cmake.variables import Scope, Slot, Writes
from guardfix.files.listing import UNIT_SUFFIXES

_INITIALISED = (
    "CUDA_STANDARD_REQUIRED",
    "CXX_STANDARD_REQUIRED",
    "CUDA_ARCHITECTURES",
    "CUDA_STANDARD",
    "CXX_STANDARD",
    "CUDA_SEPARABLE_COMPILATION",
)
_PROPERTIES = (*_INITIALISED, "COMPILE_OPTIONS", "COMPILE_FLAGS", "INTERFACE_COMPILE_OPTIONS")
_USAGE_PROPERTIES = ("INCLUDE_DIRECTORIES", "LINK_LIBRARIES", "LINK_FLAGS", "LINK_OPTIONS")
_FORMAT = "CUDA_SOURCE_PROPERTY_FORMAT"  # FindCUDA gives such a source to nvcc.
_FIND_CUDA = re.compile(r"cuda_(?:add_library|add_executable|wrap_srcs|compile(?:_ptx|_fatbin|_cubin)?)")
_OLD_STANDARD = re.compile(r"(?:^|\+\+)(?:98|03|0x|11|1y|14)\b")
_MAKES_TARGET = re.compile(r"add_(?:\w+_)?(?:library|executable|module)")
_FOR_CCCL = re.compile("(?i)cccl|thrust|IGNORE")
_USAGE = {
    "link_libraries": "links",
    "link_options": "links",
    "include_directories": "folders",
    "compile_definitions": "definitions",
    "definitions": "definitions",
    "compile_features": "features",
}
# The directory's properties, which subdirectories inherit as they do variables.
_OPTIONS, _DIRECTORY_USAGE = "<COMPILE_OPTIONS>", "<USAGE>"


class CMakeProject:
    def __init__(self, state: CMakeState) -> None:
        self._state, self._variables = state, state.variables
        self.targets: list[CMakeTarget] = []
        self.finders: list[Finder] = []
        self.marked_cuda: set[str] = set()
        self.minimum = "0"
        self.folder, self.directory = "", state.scope
        self.is_tried = False  # Under a trial of the compiler, flags are taken to be right.
        self.named: dict[str, list[CMakeTarget]] = {}
        self._has_new_policy = False
        self._in_folder: dict[str, list[CMakeTarget]] = {}
        self._found_by = cache(lambda version: toolkit.found_by(version, state.releases))
        self._exists = cache(state.files.tree.exists)

    def handler(self, name: str) -> Callable[[CMakeStatement], None] | None:
        if _FIND_CUDA.fullmatch(name) or _MAKES_TARGET.search(name):
            return self._add_target
        if kind := _USAGE.get(name.removeprefix("target_").removeprefix("add_").removeprefix("cuda_")):
            return partial(self._add_usage, kind)
        return {
            "cmake_minimum_required": self._set_policies,
            "cmake_policy": self._set_policies,
            "enable_language": self.enable_language,
            "target_sources": self._add_sources,
            "target_compile_options": self._add_options,
            "add_compile_options": self._add_options,
            "set_target_properties": self._set_properties,
            "set_source_files_properties": self._set_properties,
            "set_property": self._set_properties,
            "add_custom_command": self._add_custom_command,
            "add_custom_target": self._add_custom_command,
        }.get(name)

    def versions(self) -> tuple[str, ...]:
        return tuple(filter(self._state.may_have, toolkit.INCLUDE_FOLDERS))

    def find_toolkit(self, version: str, statement: CMakeStatement) -> None:
        state = self._state
        if version == toolkit.LANGUAGE and version not in self.versions():
            self._variables.update(self._initial_values)
            # CMake tries the compiler with the flags that are set by now.
            self._take_flags(self.stand_in(statement), "CMAKE_CUDA_FLAGS")
        for name, values in self._found_by(version).items():
            self._variables.put((state.cache if name == toolkit.FIND_CUDA else state.scope, name), values)
        # Later defaults for these come too late.
        entries = {
            toolkit.FIND_CUDA: {"CUDA_NVCC_FLAGS": ""},
            toolkit.LANGUAGE: {"CMAKE_CUDA_FLAGS": ""},
        }.get(version, {})
        if (
            version == toolkit.LANGUAGE
            and self._has_new_policy
            and not state.scope.find("CMAKE_CUDA_ARCHITECTURES")
        ):
            entries["CMAKE_CUDA_ARCHITECTURES"] = "default"
        for name, text in entries.items():
            if not state.cache.find(name):
                self._variables.put((state.cache, name), ((self._variables.everything, made(text)),))
        if any(each.version == version for each in self.finders):
            return
        scopes = (state.scope, state.cache)
        held = ((name, value) for its in scopes for name in its.names() for _, value in its.find(name) or ())
        standards = [(name, value) for name, value in held if value and _OLD_STANDARD.search(value.text)]
        self.finders.append(Finder(version, statement, standards))

    def _initial_values(self) -> Writes:
        state = self._state
        sources = {"CMAKE_CUDA_FLAGS": "CMAKE_CUDA_FLAGS_INIT", "CMAKE_CUDA_ARCHITECTURES": "ENV{CUDAARCHS}"}
        given = {name: state.value(source) for name, source in sources.items() if not state.may_have(name)}
        return {(state.cache, name): value for name, value in given.items() if value}

    def stand_in(self, statement: CMakeStatement, is_find_cuda: bool = False) -> CMakeTarget:
        """A target without sources, which has the flags that are set by now."""
        target = self._new_target("", statement, is_find_cuda)
        target.is_stand_in = target.has_language = True
        return target

    def close_directory(self, first: int) -> None:
        """The flag variables count as they are at its end. Its targets start at `first`."""
        live = self._variables.live
        for target in self.targets[first:]:
            if target.folder == self.folder and not target.properties.find("FLAGS"):
                self._variables.live = target.releases
                target.has_language |= toolkit.LANGUAGE in self.versions()
                self._take_flags(target, "CMAKE_CUDA_FLAGS")
        self._variables.live = live
        for kind in ("EXE", "SHARED", "MODULE") if self.targets[first:] else ():
            flags = self._variables.alternatives((self._state.scope, f"CMAKE_{kind}_LINKER_FLAGS"))
            self.targets[-1].usage += [("links", its, value, False) for its, value in flags if value]

    def require_library(self, statement: CMakeStatement, library: Traced, releases: int) -> None:
        self._holder(statement).usage.append(("links", releases, library, False))

    def refuse(self, error: CMakeStatement, releases: int) -> None:
        if releases:
            holder = self._holder(error)
            holder.is_refusal, holder.releases = True, releases

    def search_for_cccl(self, statement: CMakeStatement, arguments: list[Traced]) -> None:
        """A search for one of its headers stands for the host compiler of every unit."""
        target = self._holder(statement)
        target.sources = dict.fromkeys(self._state.files.units_from(""))
        target.is_search, target.releases = True, self._variables.releases
        target.usage += [
            ("folders", target.releases, each, False) for each in arguments if "cccl" in each.text
        ]

    def globbed(self, patterns: list[Traced], is_recursive: bool) -> Traced:
        files, found = self._state.files, []
        for pattern in (each.text for each in patterns if "*" in each.text or "." in each.text):
            if (path := files.resolved(pattern, self.folder)) is None:
                return made(UNKNOWN)
            folder, _, name = path.rpartition("/")
            wanted, prefix = f"{folder}/*{name}".lstrip("/") if is_recursive else path, path.partition("*")[0]
            found += [
                u
                for u in files.units_from(prefix)
                if fnmatchcase(u, wanted) and (is_recursive or u.count("/") == path.count("/"))
            ]
        return joined((made(f"{ROOT}/{path}") for path in found), ";")

    def _ways(self, statement: CMakeStatement) -> list[tuple[int, list[Traced]]]:
        ways = self._variables.each_way(lambda: self._state.arguments(statement))
        return [(releases, arguments) for releases, arguments in ways if arguments]

    def _set_policies(self, statement: CMakeStatement) -> None:
        words = [each.text for each in statement.arguments]
        if words[:1] == ["VERSION"] and words[1:]:
            self.minimum = words[1].partition("...")[0] if self.minimum == "0" else self.minimum
            self._has_new_policy = bool(
                compared("VERSION_GREATER_EQUAL", words[1].rpartition("...")[2], "3.18")
            )
        elif words[:2] == ["SET", "CMP0104"]:
            self._has_new_policy = "NEW" in words

    def enable_language(self, statement: CMakeStatement) -> None:
        skipped = statement.name == "project"
        if any(each.text == "CUDA" for _, arguments in self._ways(statement) for each in arguments[skipped:]):
            self.find_toolkit(toolkit.LANGUAGE, statement)

    def _new_target(self, name: str, statement: CMakeStatement, is_find_cuda: bool) -> CMakeTarget:
        state, variables = self._state, self._variables
        target = CMakeTarget(name, statement, self.folder, variables.live, variables.scope(), is_find_cuda)
        target.has_language = state.is_fragment
        if not self.is_tried:
            self.targets.append(target)
            self._in_folder.setdefault(self.folder, []).append(target)
        if is_find_cuda:
            self._take_flags(target, "CUDA_NVCC_FLAGS")
        for property_name, variable in (
            *((n, f"CMAKE_{n}") for n in _INITIALISED),
            ("COMPILE_OPTIONS", _OPTIONS),
            *[(MACROS, MACROS)] * state.may_have(MACROS),
        ):
            if not (is_find_cuda and property_name.startswith("CUDA")):
                variables.update(partial(self._copied, (target.properties, property_name), variable))
        for releases, value in variables.alternatives((state.scope, _DIRECTORY_USAGE)):
            target.usage += [("folders", releases, value, False)] if value else []
        return target

    def _copied(self, slot: Slot, *names: str) -> Writes:
        return {slot: joined(filter(None, map(self._state.value, names)), ";")}

    def _take_flags(self, target: CMakeTarget, variable: str) -> None:
        def writes(name: str, source: str) -> Writes:
            state = self._state
            passes_on = (state.value("CUDA_PROPAGATE_HOST_FLAGS") or made(UNKNOWN)).text
            if name == "PASSED_ON" and truth(passes_on) is False:
                return {}
            has_own = any(state.may_have(f"{source}_{each}") for each in CONFIGURATIONS)
            own = [f"{source}_{state.configuration()}"] if has_own else []
            return self._copied((target.properties, name), source, *own)

        sources = {"FLAGS": variable, "HOST_FLAGS": "CMAKE_CXX_FLAGS"}
        for name, source in (
            sources | {"PASSED_ON": "CMAKE_CXX_FLAGS"} if target.is_find_cuda else sources
        ).items():
            self._variables.update(partial(writes, name, source))

    def _add_target(self, statement: CMakeStatement) -> None:
        ways = self._ways(statement)
        if not ways:
            return
        name, words = ways[0][1][0].text, {each.text for _, arguments in ways for each in arguments}
        if "ALIAS" in words:
            self.named[name] = self.named.get(ways[0][1][-1].text, [])
            return
        target = self._new_target(name, statement, is_find_cuda=bool(_FIND_CUDA.fullmatch(statement.name)))
        self.named[name] = [target] if is_opaque(name) else [*self.named.get(name, ()), target]
        is_default = "library" in statement.name and not words & {"STATIC", "OBJECT", "INTERFACE", "IMPORTED"}
        shares = (its.find("BUILD_SHARED_LIBS") or () for its in (self._state.scope, self._state.cache))
        may_share = any(value and truth(value.text) is not False for its in shares for _, value in its)
        target.is_shared = bool(words & {"SHARED", "MODULE"}) or (is_default and may_share)
        target.is_interface = "INTERFACE" in words
        self._note_sources([target], [each for _, arguments in ways for each in arguments[1:]])
        if target.is_find_cuda:
            target.has_other_sources |= not target.sources
            self._variables.update(partial(self._with_cuda_options, target, statement))

    def _with_cuda_options(self, target: CMakeTarget, statement: CMakeStatement) -> Writes:
        arguments = self._state.arguments(statement) if "OPTIONS" in statement.text else []
        start = next((at for at, each in enumerate(arguments) if each.text == "OPTIONS"), len(arguments))
        is_separable = truth((self._state.value("CUDA_SEPARABLE_COMPILATION") or EMPTY).text)
        added = arguments[start + 1 :] + [made("-rdc=true")] * bool(is_separable)
        return self._appended(target.properties, "FLAGS", added)

    def _appended(self, scope: Scope, name: str, added: list[Traced]) -> Writes:
        return (
            {(scope, name): joined([self._variables.read(scope, name) or EMPTY, *added], ";")}
            if added
            else {}
        )

    def _paths(self, arguments: list[Traced]) -> list[str | None]:
        """The units among them. None for what may be one."""
        files = self._state.files
        names = dict.fromkeys(name for each in arguments for name in each.text.rstrip(">").split(";"))
        units = (n.rpartition(">:")[2] for n in names if n.endswith(UNIT_SUFFIXES) or is_opaque(n[-1:]))
        paths = ((name, files.resolved(name, self.folder)) for name in units)
        return [path for name, path in paths if path is not None or name.endswith(".cu") or UNKNOWN in name]

    def _note_sources(self, targets: list[CMakeTarget], arguments: list[Traced]) -> None:
        paths = self._paths(arguments)
        sources = dict.fromkeys(path for path in paths if path and self._exists(path))
        has_others = any(not path or (path.endswith(".cu") and path not in sources) for path in paths)
        for target in targets:
            target.sources |= sources
            target.has_other_sources |= has_others

    def _add_sources(self, statement: CMakeStatement) -> None:
        for _, (name, *arguments) in self._ways(statement):
            self._note_sources(self.named.get(name.text, []), arguments)

    def _add_usage(self, kind: str, statement: CMakeStatement) -> None:
        ways = self._ways(statement)
        for releases, arguments in () if self.is_tried else ways:
            if statement.name.startswith("target_"):
                # One that a module outside the tree makes is not known.
                targets = self.named.get(arguments[0].text) or [self._holder(statement)]
            else:
                targets = (kind != "links" and self._in_folder.get(self.folder)) or [self._holder(statement)]
            is_inherited = True
            for value in (item for each in arguments for item in each.items()):
                if value.text in ("PRIVATE", "PUBLIC", "INTERFACE"):
                    is_inherited = value.text != "PRIVATE"
                for target in targets if kind == "links" or matters(kind, value) else ():
                    target.usage.append((kind, releases, value, is_inherited))
        is_for_directory = kind != "links" and not statement.name.startswith("target_")
        if is_for_directory and any(_FOR_CCCL.search(each.text) for _, its in ways for each in its):
            self._variables.update(partial(self._for_directory, _DIRECTORY_USAGE, statement))
        if kind == "definitions" and any(releases != self._variables.everything for releases, _ in ways):
            self._variables.update(partial(self._with_macros, statement))
        takes_any_flag = statement.name == "add_definitions" or statement.name.endswith("link_options")
        if takes_any_flag and re.search("std=|arch", statement.text):
            self._add_options(statement)

    def _with_macros(self, statement: CMakeStatement) -> Writes:
        arguments = self._state.arguments(statement)
        if not arguments or any(each.text == "INTERFACE" or "$<" in each.text for each in arguments):
            return {}
        scopes = [self.directory, *(each.properties for each in self._in_folder.get(self.folder, ()))]
        if statement.name.startswith("target_"):
            scopes = [each.properties for each in self.named.get(arguments.pop(0).text, ())]
        macros = (each for each in arguments if each.text not in ("PRIVATE", "PUBLIC"))
        added = [each if each.text.startswith("-") else joined([made("-D"), each]) for each in macros]
        return {slot: value for it in scopes for slot, value in self._appended(it, MACROS, added).items()}

    def _holder(self, statement: CMakeStatement, is_judged: bool = False) -> CMakeTarget:
        """A target that compiles nothing, for what a statement links, or for flags that are to be judged."""
        variables = self._variables
        self.targets.append(CMakeTarget("", statement, "/", variables.live, variables.scope()))
        self.targets[-1].is_stand_in = self.targets[-1].has_language = is_judged
        return self.targets[-1]

    def _for_directory(self, name: str, statement: CMakeStatement) -> Writes:
        arguments = self._state.arguments(statement)
        added = [each for each in arguments if name == _OPTIONS or _FOR_CCCL.search(each.text)]
        return self._appended(self.directory, name, added)

    def _add_options(self, statement: CMakeStatement) -> None:
        def writes() -> Writes:
            name, *arguments = self._state.arguments(statement) or [EMPTY]
            added: dict[str, list[Traced]] = {"COMPILE_OPTIONS": [], "INTERFACE_COMPILE_OPTIONS": []}
            receivers = list(added.values())
            for each in arguments:
                if each.text in ("PRIVATE", "PUBLIC", "INTERFACE"):
                    receivers = list(added.values())[
                        each.text == "INTERFACE" : 1 if each.text == "PRIVATE" else 2
                    ]
                for receiver in receivers if each.text not in ("PRIVATE", "PUBLIC", "INTERFACE") else ():
                    receiver.append(each)
            found: Writes = {}
            for target in self.named.get(name.text, others):
                for property_name, values in added.items():
                    found |= self._appended(target.properties, property_name, values)
            return found

        is_for_target = statement.name.startswith("target_")
        names_cuda = re.search(r"(?i)cuda|nvcc|gencode|sm_", statement.text) and not self.is_tried
        ways = self._ways(statement) if is_for_target and names_cuda else []
        is_unknown = any(each[0].text not in self.named for _, each in ways)
        others = [self._holder(statement, is_judged=True)] if is_unknown else []
        self._variables.update(writes if is_for_target else partial(self._for_directory, _OPTIONS, statement))

    def _set_properties(self, statement: CMakeStatement) -> None:
        def writes() -> Writes:
            arguments = self._state.arguments(statement)
            words = [each.text for each in arguments]
            at = next((at for at, word in enumerate(words) if word in ("PROPERTY", "PROPERTIES")), len(words))
            rest = arguments[at + 1 :]
            if statement.name == "set_property":
                rest = [*rest[:1], joined(rest[1:], ";")]
            values = dict(zip((each.text for each in rest[::2]), rest[1::2], strict=False))
            if "source" in statement.name or words[:1] == ["SOURCE"]:
                paths = self._paths(arguments[:at])
                if values.get("LANGUAGE", EMPTY).text == "CUDA" or _FORMAT in values:
                    self.marked_cuda.update(filter(None, paths))
                has_cuda = any(not path or path.endswith(".cu") or path in self.marked_cuda for path in paths)
                flags = [value for name, value in values.items() if name.startswith("COMPILE_") and has_cuda]
                own.is_stand_in &= bool(flags)
                return {(own.properties, "FLAGS"): joined(flags, ";")}
            found: Writes = {}
            targets = [target for word in words[:at] for target in self.named.get(word, ())]
            own.is_stand_in &= not targets and "CUDA_ARCHITECTURES" in values
            for target in targets or [own]:
                properties = target.properties
                for name, value in values.items():
                    if name.endswith(_USAGE_PROPERTIES):
                        kind, releases = "links" if "LINK" in name else "folders", self._variables.releases
                        target.usage += [
                            (kind, releases, each, "INTERFACE" in name) for each in value.items()
                        ]
                    elif name in _PROPERTIES and "APPEND" in "".join(words[1:at]):
                        found |= self._appended(properties, name, [value])
                    elif name in _PROPERTIES and (targets or name == "CUDA_ARCHITECTURES"):
                        found[properties, name] = value
            return found

        first = statement.arguments[0].text if statement.arguments else ""
        if first in ("GLOBAL", "CACHE", "DIRECTORY"):
            self._variables.update(partial(self._wider_property, statement))
        elif any(name in statement.text for name in (*_PROPERTIES, *_USAGE_PROPERTIES, "LANGUAGE", _FORMAT)):
            # For the flags of single sources, and of targets that are not known.
            own = self._holder(statement, is_judged=not self.is_tried)
            self._variables.update(writes)

    def _wider_property(self, statement: CMakeStatement) -> Writes:
        """A global one is kept as a variable, named by the words that get_property() reads it with."""
        arguments, cache = self._state.arguments(statement), self._state.cache
        words = [each.text for each in arguments]
        if "PROPERTY" not in words[:-1]:
            return {}
        at = words.index("PROPERTY") + 1
        slot = {
            ("GLOBAL", words[at]): (cache, f"GLOBAL PROPERTY {words[at]}"),
            ("CACHE", "VALUE"): (cache, words[1]),
            ("DIRECTORY", "COMPILE_OPTIONS"): (self.directory, _OPTIONS),
        }.get((words[0], words[at]))
        if slot and "APPEND" in "".join(words[:at]):
            return self._appended(*slot, arguments[at + 1 :])
        return {slot: joined(arguments[at + 1 :], ";")} if slot else {}

    def _add_custom_command(self, statement: CMakeStatement) -> None:
        def writes() -> Writes:
            found: list[Traced] = []
            is_nvcc = False
            for argument, value in self._state.expanded(statement):
                if argument.text in ("COMMAND", "DEPENDS", "COMMENT", "OUTPUT", "WORKING_DIRECTORY"):
                    is_nvcc = False
                found += [value] if is_nvcc else []
                start = next(
                    (at for at, each in enumerate(value.items()) if toolkit.NAMES_NVCC.search(each.text)),
                    None,
                )
                found += value.items()[start + 1 :] if start is not None and not is_nvcc else []
                is_nvcc |= start is not None or bool(toolkit.NAMES_NVCC.search(argument.text))
            return {(own.properties, "FLAGS"): joined(found, ";")}

        if not self.is_tried and self._runs_nvcc(statement):
            own = self._holder(statement, is_judged=True)
            self._variables.update(writes)

    def _runs_nvcc(self, statement: CMakeStatement) -> bool:
        """By its own words, or by a variable that holds the whole command."""
        words = [each.text for each in statement.arguments]
        programs = (word[2:-1] for before, word in pairwise(words) if before == "COMMAND")
        held = (value for name in programs for _, value in self._state.scope.find(name) or () if value)
        return any(
            map(toolkit.NAMES_NVCC.search, [*words, *(each.text for it in held for each in it.items())])
        )

"""The statements that set variables. Each gives its writes for one choice among the alternatives."""

import posixpath
import re
from collections.abc import Callable
from itertools import pairwise

from guardfix.builds.cmake import strings, toolkit
from guardfix.builds.cmake.conditions import truth
from guardfix.builds.cmake.project import CMakeProject
from guardfix.builds.cmake.state import CLEARED, CMakeState
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.text import EMPTY, NOWHERE, TRIED, UNKNOWN, UNSET, Traced, joined, made
from guardfix.builds.cmake.variables import Writes
from guardfix.builds.nvcc_options import options_in

_COMPUTED = {"list": strings.list_command, "string": strings.string_command, "math": strings.math_command}
_TRIES_NVCC = re.compile(r"(?i)cuda|nvcc|gencode|sm_|compute_")
_TRIES_FLAG = re.compile(r"(?i)arch|gencode|sm_|compute_|CUDA_STANDARD|CUDA_FLAGS")
_ASKS_GPU = re.compile(r" --?run\b|nvidia-smi|__nvcc_device_query")
_OUTPUTS = ("OUTPUT_VARIABLE", "ERROR_VARIABLE", "RESULT_VARIABLE", "RUN_OUTPUT_VARIABLE")

Assignment = Callable[[CMakeStatement, list[Traced]], Writes]


class Assignments:
    def __init__(self, state: CMakeState, project: CMakeProject) -> None:
        self._state, self._project = state, project

    def handler(self, name: str) -> Assignment | None:
        if name in _COMPUTED:
            return self._computed
        if name.startswith(("check_", "try_")) and name != "check_language":
            return self._trial
        own: dict[str, Assignment] = {
            "set": self._set,
            "unset": self._set,
            "option": self._option,
            "cmake_dependent_option": self._option,
            "execute_process": self._process,
            "exec_program": self._process,
            "separate_arguments": self._separated,
            "cmake_parse_arguments": self._parsed,
            "cuda_select_nvcc_arch_flags": self._selected,
            "cuda_detect_installed_gpus": self._detected,
            "get_property": self._property,
            "find_library": self._library,
            "find_path": self._header,
            "file": self._file,
            "aux_source_directory": self._file,
            "get_filename_component": self._component,
        }
        return own.get(name) or (
            self._first if name.startswith(("get_", "find_program", "find_file")) else None
        )

    def _local(self, results: dict[str, Traced]) -> Writes:
        return {(self._state.scope, name): value for name, value in results.items()}

    def _computed(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        return self._local(_COMPUTED[statement.name](arguments, self._state.value))

    def _first(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        return self._local({arguments[0].text: made(UNSET)})

    def _set(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        state, name, words = self._state, arguments[0].text, [each.text for each in arguments]
        scope, read = state.scope, state.variables.read
        if words[-1] == "PARENT_SCOPE":
            value = joined(arguments[1:-1], ";") if arguments[2:] else CLEARED
            # This scope keeps what it had.
            return {(scope, name): read(scope, name), (scope.parent, name): value} if scope.parent else {}
        if "CACHE" not in words[1:][-4:]:
            return {(scope, name): joined(arguments[1:], ";") if arguments[1:] else CLEARED}
        if statement.name == "unset":
            return {(state.cache, name): None}
        at = words.index("CACHE", 1)
        value = joined(arguments[1:at], ";")
        if "FORCE" in words[at:] or "INTERNAL" in words[at:]:
            return {(state.cache, name): value, (scope, name): None}
        if words[at + 1] == "BOOL":
            return self._option(statement, [arguments[0], EMPTY, value])
        return {} if read(state.cache, name) else {(state.cache, name): value, (scope, name): None}

    def _option(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        state, name = self._state, arguments[0].text
        state.switches.setdefault(name, bool(arguments[2:] and truth(arguments[2].text)))
        return {} if state.variables.read(state.cache, name) else {(state.cache, name): made(UNSET)}

    def _trial(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        words = [each.text for each in arguments]
        # One that names nothing that a release rejects only shows that there is a compiler.
        text = " ".join([statement.text, *words, (self._state.value("CMAKE_REQUIRED_FLAGS") or EMPTY).text])
        names_flag = _TRIES_FLAG.search(text) or any(options_in(text))
        is_telling = toolkit.NAMES_NVTX.search(text) or (_TRIES_NVCC.search(text) and names_flag)
        result = made(TRIED if is_telling else UNSET)
        if statement.name == "try_run":  # It asks the GPU, and may find none.
            return self._local(dict.fromkeys((*words[:2], *_after(words, _OUTPUTS)), made(UNSET)))
        return self._local({words[0 if statement.name == "try_compile" else -1]: result})

    def _process(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        words, written = [each.text for each in arguments], [each.text for each in statement.arguments]
        results = dict.fromkeys(_after(words, _OUTPUTS), made(UNSET))
        if _ASKS_GPU.search(" ".join(words)):  # As in try_run, it may find none.
            return self._local(results)
        results |= dict.fromkeys(_after(words, _OUTPUTS[:1]), made(UNKNOWN))
        if any(toolkit.NAMES_NVCC.search(word) or "nvcc " in word for word in (*words, *written)):
            results = dict.fromkeys(results, made(TRIED))
            if {"--version", "-V"} & {*words} and words.count("COMMAND") <= 1:
                results |= dict.fromkeys(
                    _after(words, _OUTPUTS[:1]), made(toolkit.banner(self._state.release()))
                )
                results |= dict.fromkeys(_after(words, ("RESULT_VARIABLE",)), made("0"))
        return self._local(results)

    def _separated(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        value = arguments[-1] if arguments[2:] else self._state.value(arguments[0].text) or EMPTY
        return self._local({arguments[0].text: joined(value.matches(re.compile(r"\S+")), ";")})

    def _parsed(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        if arguments[0].text == "PARSE_ARGV":
            given = (self._state.value("ARGV") or EMPTY).items()[int(arguments[1].text) :]
            arguments = arguments[2:] + given
        switches, single, multiple = (each.text.split(";") for each in arguments[1:4])
        values: dict[str, list[Traced]] = {name: [] for name in (*single, *multiple, "UNPARSED_ARGUMENTS")}
        values |= {name: [made("FALSE")] for name in switches}
        current = "UNPARSED_ARGUMENTS"
        for each in (item for argument in arguments[4:] for item in argument.items()):
            if each.text in switches:
                values[each.text], current = [made("TRUE")], "UNPARSED_ARGUMENTS"
            elif each.text in values:
                current = each.text
            else:
                values[current].append(each)
                current = "UNPARSED_ARGUMENTS" if current in single else current
        prefix = arguments[0].text
        return self._local(
            {f"{prefix}_{name}": joined(its, ";") if its else CLEARED for name, its in values.items()}
        )

    def _selected(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        state = self._state
        flags = toolkit.selected_flags(
            joined(arguments[1:], ";"), state.release(), state.files.origin(statement)
        )
        readable = joined(flags.matches(re.compile(r"(?<=code=)\w+")), " ")
        return self._local({arguments[0].text: flags, f"{arguments[0].text}_readable": readable})

    def _detected(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        common = toolkit.common_architectures(self._state.release(), self._state.files.origin(statement))
        return self._local({arguments[0].text: joined(common, ";")})

    def _property(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        name, *which = (each.text for each in arguments)
        return self._local({name: self._state.value(" ".join(which)) or made(UNSET)})

    def _library(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        if not any(
            each.text in ("nvToolsExt", "libnvToolsExt", "libnvToolsExt.so") for each in arguments[1:]
        ):
            return self._first(statement, arguments)
        # A search that also serves other libraries must not be edited.
        origin = self._state.files.origin(statement) if "nvToolsExt" in statement.text else NOWHERE
        found = made(toolkit.FOUND_NVTOOLSEXT, origin)
        if any(each.text == "REQUIRED" for each in arguments):
            self._project.require_library(statement, found, self._state.variables.releases)
        return self._local({arguments[0].text: found})

    def _header(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        if any(each.text.startswith(("thrust/", "cub/", "cuda/std/")) for each in arguments):
            self._project.search_for_cccl(statement, arguments)
        return self._first(statement, arguments)

    def _file(self, statement: CMakeStatement, arguments: list[Traced]) -> Writes:
        verb = arguments[0].text
        if statement.name == "aux_source_directory":
            return self._local({arguments[1].text: self._project.globbed([made(f"{verb}/*")], False)})
        if verb.startswith("GLOB"):
            return self._local({arguments[1].text: self._project.globbed(arguments[2:], verb != "GLOB")})
        return self._local({arguments[2].text: made(UNKNOWN)}) if verb in ("READ", "STRINGS") else {}

    def _component(self, _: CMakeStatement, arguments: list[Traced]) -> Writes:
        name, path, part = (each.text for each in arguments[:3])
        folder, base = posixpath.split(path)
        parts = {"DIRECTORY": folder, "PATH": folder, "NAME": base, "NAME_WE": base.partition(".")[0]}
        return self._local({name: made({**parts, "ABSOLUTE": path, "REALPATH": path}.get(part, UNSET))})


def _after(words: list[str], keywords: tuple[str, ...]) -> list[str]:
    return [word for before, word in pairwise(words) if before in keywords]

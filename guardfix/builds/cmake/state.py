"""Where the reading of a project stands: its scopes, and the arguments that they give a statement."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from guardfix.builds.cmake import toolkit
from guardfix.builds.cmake.conditions import GPU_FAMILIES, CMakeCondition, Operand, truth
from guardfix.builds.cmake.expansion import Expansion, VariableReference, expansion
from guardfix.builds.cmake.files import CMakeFiles
from guardfix.builds.cmake.syntax import Argument, CMakeStatement
from guardfix.builds.cmake.text import EMPTY, NOWHERE, TRIED, UNSET, Traced, joined, made
from guardfix.builds.cmake.variables import Scope, Variables, Writes
from guardfix.builds.nvcc_options import WITHOUT_NVTOOLSEXT
from guardfix.model import Release

CLEARED = Traced("", made(" ").packed)  # After unset(), the cache shows through.
NVTOOLSEXT_VARIABLE = "CUDA_nvToolsExt_LIBRARY"
# An option that is named after a GPU is the user's choice of architecture, so only its default counts.
CHOOSES_GPU = re.compile(rf"(?i){GPU_FAMILIES}|(?:arch|sm|cc|compute)\w*(?:\d\d|native)")
_CMAKES = ("3.18.0", "3.25.0", "4.1.0")  # They stand for the CMakes that build with these toolkits.
CONFIGURATIONS = ("RELEASE", "RELWITHDEBINFO", "MINSIZEREL", "DEBUG")


class CMakeState:
    def __init__(self, files: CMakeFiles, releases: Sequence[Release], is_fragment: bool) -> None:
        """A fragment has no project(), so whatever includes it is taken to have found the toolkit."""
        self.files, self.releases, self.is_fragment = files, releases, is_fragment
        self.variables = variables = Variables((1 << len(releases)) - 1, toolkit.TOOLKIT_VARIABLES)
        self.cache, self.scope, self._facts = variables.scope(), variables.scope(), variables.scope()
        self.macro: Scope | None = None  # The arguments of the macros that are running.
        self.switches: dict[str, bool] = {}  # The defaults of options.
        self.assumed: dict[str, bool] = {}  # The options without which the build has no CUDA.
        self.has_other_package = False  # Which may have found the toolkit.
        self.commands: dict[str, CMakeStatement] = {}  # The functions and macros.
        self._items = lru_cache(maxsize=64)(Traced.items)  # Each way of a statement splits the same lists.
        self._expansions = cache(
            lambda statement: [expansion(each, files.bases[statement.path]) for each in statement.arguments]
        )
        self.cache.values["CMAKE_VERSION"] = tuple((variables.everything, made(v)) for v in _CMAKES)
        self._facts.values["configuration"] = tuple(
            (variables.everything, made(each)) for each in CONFIGURATIONS
        )
        self._facts.values["release"] = tuple((1 << at, made(str(at))) for at in range(len(releases)))

    def release(self) -> Release:
        """Like all that reads a variable, only within `each_way`."""
        return self.releases[int((self.variables.read(self._facts, "release") or EMPTY).text)]

    def configuration(self) -> str:
        return (self.variables.read(self._facts, "configuration") or EMPTY).text

    def may_have(self, name: str) -> bool:
        return bool(self.scope.find(name) or self.cache.find(name))

    def value(self, name: str) -> Traced | None:
        own = self.variables.read(self.scope, name)
        if own and own != CLEARED:
            return own
        return self.variables.read(self.cache, name) or (EMPTY if own else self._from_outside(name))

    def _from_outside(self, name: str) -> Traced | None:
        if name == NVTOOLSEXT_VARIABLE:
            return made(toolkit.FOUND_NVTOOLSEXT)
        if not (version := toolkit.TOOLKIT_VARIABLES.get(name)):
            return None
        if self.is_fragment:
            return made(toolkit.variables_of(version, self.release())[name])
        if "VERSION" not in name:
            return None
        return made(TRIED) if self.has_other_package and version != toolkit.LANGUAGE else EMPTY

    def is_true(self, name: str) -> bool | None:
        value = self.value(name)
        if value and value.text == toolkit.FOUND_NVTOOLSEXT:
            return self.release() < WITHOUT_NVTOOLSEXT
        known = truth(value.text) if value else None
        if known is None and (not value or value.text == UNSET) and CHOOSES_GPU.search(name):
            return self.switches.get(name, False)
        return self.assumed.get(name) if known is None else known

    def has(self, test: str, name: str) -> bool | None:
        if test == "TARGET" and name == "CUDA::nvToolsExt":
            return self.release() < WITHOUT_NVTOOLSEXT
        if test == "DEFINED":
            value = self.variables.read(self.scope, name)
            value = self.variables.read(self.cache, name) if value in (None, CLEARED) else value
            if name in toolkit.TOOLKIT_VARIABLES and not value:
                return True if self.is_fragment else None
            return True if value else None
        return True if test == "COMMAND" and name.lower() in self.commands else None

    def arguments(self, statement: CMakeStatement) -> list[Traced]:
        found: list[Traced] = []
        for argument, value in self.expanded(statement):
            if argument.kind != "RAW" or ";" not in value.text:
                found += (value,) if value.text or argument.kind != "RAW" else ()
            elif found and statement.name == "set" and _is_plain_list(value.text):
                found.append(value)  # It would only be joined again, each time that it grows.
            else:
                found += self._items(value)
        return found

    def test(self, statement: CMakeStatement) -> tuple[bool | None, bool, Writes]:
        """An if's result, whether it depends on a trial of the compiler, and what MATCHES captured."""
        operands: list[Operand] = []
        for argument, value in self.expanded(statement):
            is_raw = argument.kind == "RAW"
            is_quoted, is_bare = argument.kind in ("QUOTED", "BRACKETED"), is_raw and "$" not in argument.text
            for each in value.items() if is_raw else (value,):
                operands.append((each, is_quoted, is_bare))
        condition = CMakeCondition(operands, self)
        result = condition.result()
        captured: Writes = {(self.scope, name): value for name, value in condition.captured.items()}
        return result, result is None and condition.is_tried, captured

    def expanded(self, statement: CMakeStatement) -> Iterator[tuple[Argument, Traced]]:
        for argument, its in zip(statement.arguments, self._expansions(statement), strict=True):
            yield argument, self._filled(its, statement) if isinstance(its, list) else its

    def _filled(self, parts: Expansion, statement: CMakeStatement) -> Traced:
        if not isinstance(parts, list):
            return parts
        return joined([p if isinstance(p, Traced) else self._reference(p, statement) for p in parts])

    def _reference(self, reference: VariableReference, statement: CMakeStatement) -> Traced:
        name = self._filled(reference.name, statement).text
        if reference.is_environment:
            return made(UNSET)
        value = (self.macro and self.variables.read(self.macro, name)) or self.value(name)
        is_found = value and value.text == toolkit.FOUND_NVTOOLSEXT and value.origins[0] == NOWHERE
        if is_found and toolkit.NAMES_NVTX.search(name) and f"${{{name}}}" in statement.text:
            return made(toolkit.FOUND_NVTOOLSEXT, reference.origin)
        is_own = statement.name == "set" and statement.arguments[0].text == name  # set(X ${X} more)
        if not value and not is_own and toolkit.NAMES_NVCC.search(name):
            return made(f"{UNSET}/nvcc")
        return value or (EMPTY if is_own else made(UNSET))


def _is_plain_list(text: str) -> bool:
    """Whether it is too long to be a keyword's own arguments, and has no keyword or empty element."""
    return len(text) > 200 and not any(each in f";{text};" for each in (";;", ";CACHE;", ";PARENT_SCOPE;"))

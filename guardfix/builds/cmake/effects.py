"""Which calls leave a trace. A function that only sets its own variables need not be followed."""

import re
from collections.abc import Callable, Iterable

from guardfix.builds.cmake.syntax import CMakeStatement

_DEEPEST = 8  # Calls that nest deeper are followed.
_FLOW = ("if", "elseif", "else", "foreach", "while", "block", "return", "break", "continue")
_SETS_ITS_OWN = re.compile(r"list|string|math|get_\w+|separate_arguments|cmake_parse_arguments")
_SCOPE_WORD = re.compile(r"\b(?:PARENT_SCOPE|CACHE)\b(?!\{)")
_KEEPS_NO_WORD = ("message", "option", "set_property", "get_property")


class CallEffects:
    def __init__(self, commands: dict[str, CMakeStatement], is_followed: Callable[[str], object]) -> None:
        """`commands` are the project's functions and macros. Of the others, only some are followed."""
        self._commands, self._is_followed = commands, is_followed
        self._is_inert: dict[CMakeStatement, bool] = {}
        self._met: set[str] = set()  # The commands that those answers rest on.
        self._passes_scope = False  # A variable may hold PARENT_SCOPE or CACHE, and so give it to a set().

    def define(self, name: str, definition: CMakeStatement) -> None:
        self._commands[name] = definition
        if name in self._met:
            self._is_inert.clear()

    def note_file(self, statements: Iterable[CMakeStatement]) -> None:
        for each in statements:
            if ("CACHE" in each.text or "PARENT_SCOPE" in each.text) and each.name not in _KEEPS_NO_WORD:
                words = (argument for argument in each.arguments if _SCOPE_WORD.search(argument.text))
                if sum(1 for _ in words) > _sets_beyond(each):
                    self._passes_scope = True
                    self._is_inert.clear()

    def only_fails(self, statement: CMakeStatement) -> bool:
        """Whether it is a fatal error, or calls a command that prints one and does nothing else."""
        body = self._commands[statement.name].body if statement.name in self._commands else [statement]
        return all(each.name == "message" for each in body) and any(map(_is_fatal, body))

    def is_inert(self, definition: CMakeStatement, depth: int = 0) -> bool:
        """Whether its body changes nothing beyond the scope that it runs in."""

        def stays_local(statement: CMakeStatement) -> bool:
            self._met.add(name := statement.name)
            if _is_fatal(statement):
                return False
            if name in self._commands:
                return depth < _DEEPEST and self.is_inert(self._commands[name], depth + 1)
            if name in _FLOW:
                return all(map(stays_local, (*statement.body, *statement.others)))
            if name in ("set", "unset"):
                return not _sets_beyond(statement) and not self._passes_scope
            return bool(_SETS_ITS_OWN.fullmatch(name)) or not self._is_followed(name)

        if definition not in self._is_inert:
            self._is_inert[definition] = False  # One that calls itself is followed.
            self._is_inert[definition] = all(map(stays_local, definition.body))
        return self._is_inert[definition]


def _is_fatal(statement: CMakeStatement) -> bool:
    return statement.name == "message" and any(
        a.text in ("FATAL_ERROR", "SEND_ERROR") for a in statement.arguments[:1]
    )


def _sets_beyond(statement: CMakeStatement) -> bool:
    """Whether it is written to set a variable of the parent or the cache."""
    words = [each.text for each in statement.arguments[1:][-4:]]
    return statement.name in ("set", "unset") and ("CACHE" in words or words[-1:] == ["PARENT_SCOPE"])

"""An argument as text and variable references, so that it is taken apart only once."""

import re
from typing import NamedTuple

from guardfix.builds.cmake.syntax import Argument
from guardfix.builds.cmake.text import Traced, joined, made, written

_SPECIAL = re.compile(r"\\\r?\n|\\.|\$(?:ENV|CACHE)?\{|\}", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", ";": "\\;"}


class VariableReference(NamedTuple):
    name: "Expansion"
    origin: int
    is_environment: bool


_Parts = list[Traced | VariableReference]
Expansion = Traced | _Parts  # The first if it refers to no variable.


def expansion(argument: Argument, file_base: int) -> Expansion:
    text, base = argument.text, file_base + argument.start
    if argument.kind == "BRACKETED" or ("$" not in text and "\\" not in text):
        return written(text, base)
    parts: _Parts = []
    opened: list[tuple[_Parts, int, bool]] = []  # Each open `${`, with the parts before it.
    position = 0
    for match in _SPECIAL.finditer(text):
        mark, start = match[0], match.start()
        if mark == "}" and not opened:
            continue
        if start > position:
            parts.append(written(text[position:start], base + position))
        position = match.end()
        if mark[0] == "$":
            opened.append((parts, base + start, mark == "$ENV{"))
            parts = []
        elif mark == "}":
            name, (parts, origin, is_environment) = _settled(parts), opened.pop()
            parts.append(VariableReference(name, origin, is_environment))
        elif mark[-1] != "\n":
            parts.append(made(_ESCAPES.get(mark[1], mark[1]), base + start + 1))
    rest = [written(text[position:], base + position)] if position < len(text) else []
    return _settled([*(opened[0][0] if opened else parts), *rest])


def _settled(parts: _Parts) -> Expansion:
    plain = [part for part in parts if isinstance(part, Traced)]
    return joined(plain) if len(plain) == len(parts) else parts

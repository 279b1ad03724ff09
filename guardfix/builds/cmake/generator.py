"""Generator expressions, `$<...>`. One that depends on the user's choices is taken to hold."""

import re

from guardfix.builds.cmake.conditions import compared
from guardfix.builds.cmake.text import EMPTY, UNSET, Traced, joined, made
from guardfix.model import Release

_MARK = re.compile(r"\$<|[>:,]")


def generated(value: Traced, language: str, release: Release) -> Traced:
    if "$<" not in value.text:
        return value
    opened: list[list[list[Traced]]] = [
        [[]]
    ]  # For each open expression, the parts of its name and arguments.
    position = 0
    for match in _MARK.finditer(value.text):
        fields = opened[-1]
        if match[0] != "$<" and (len(opened) == 1 or match[0] == (":" if len(fields) > 1 else ",")):
            continue
        fields[-1].append(value.part(position, match.start()))
        position = match.end()
        if match[0] == "$<":
            opened.append([[]])
        elif match[0] == ">":
            name, *arguments = map(joined, opened.pop())
            opened[-1][-1].append(_result(name.text, arguments, language, release))
        else:
            if len(fields) > 1 and joined(fields[0]).text in ("1", UNSET, "BUILD_INTERFACE", "DEVICE_LINK"):
                position = match.start()  # Their text may hold commas.
            else:
                fields.append([])
    return joined([*opened[0][0], value.part(position)])


def _result(name: str, arguments: list[Traced], language: str, release: Release) -> Traced:
    words = [each.text for each in arguments]
    result: bool | None = None
    match name, *words:
        case "1" | "BUILD_INTERFACE" | "DEVICE_LINK", _:
            return arguments[0]
        case _, _ if name == UNSET:
            return arguments[0]
        case "0" | "INSTALL_INTERFACE" | "TARGET_OBJECTS", *_:
            return EMPTY
        case "IF", condition, _, _:
            return arguments[2 if condition == "0" else 1]
        case ("COMMA",):
            return made(",")
        case ("CUDA_COMPILER_VERSION",):
            return made(f"{release}.0")
        case ("COMPILE_LANGUAGE",):
            return made(language)
        case "TARGET_NAME_IF_EXISTS", _:
            return EMPTY if "nvToolsExt" in words[0] else arguments[0]
        case "COMPILE_LANGUAGE", *languages:
            result = language in languages
        case "COMPILE_LANG_AND_ID", wanted, *compilers:
            result = wanted == language and (language != "CUDA" or "NVIDIA" in compilers)
        case "CUDA_COMPILER_ID", _, *_:
            result = "NVIDIA" in words
        case "AND" | "OR", *_:
            deciding = "1" if name == "OR" else "0"
            return made(
                deciding if deciding in words else UNSET if UNSET in words else str(1 - int(deciding))
            )
        case "NOT", "0" | "1":
            result = words == ["0"]
        case "BOOL", text if text.upper() in ("", "0", "OFF", "NO", "FALSE", "N"):
            result = False
        case _, left, right:
            result = compared(name, left, right)
    return made(UNSET if result is None else str(int(result)))

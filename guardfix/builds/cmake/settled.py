"""The statements of a CMake project that lead to a command, and which of them are a user's to choose."""

import re

from guardfix.builds.cmake.state import CHOOSES_GPU
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.commands import Command
from guardfix.builds.settled import ARCHITECTURE, BuildStep

# A default in the cache, and a generator expression that tests more than the language and the release.
_CHOOSES = re.compile(
    r"\bCACHE\b(?![^)]*\bFORCE\b)|\$<(?!\$<|COMPILE_LANGUAGE:CUDA>|VERSION_|CUDA_COMPILER_VERSION|IF:|NOT:|AND:)"
)


def files(command: Command) -> set[str]:
    return {statement.path for statement in command.detail.known}


def steps(command: Command) -> list[BuildStep] | None:
    """None if some are not in the tree, or were not followed."""
    detail, found = command.detail, []
    finders = [each.statement for each in detail.finders]

    def needs(statement: CMakeStatement, condition: str) -> bool:
        around = detail.known.get(statement)
        return bool(around and f"{around.condition} and ".startswith(f"{condition} and "))

    for statement in (each for path in files(command) for each in detail.files.get(path).statements):
        if known := detail.known.get(statement):
            # An option is no choice if the target or the toolkit is only there with it.
            is_shared = not known.condition or needs(detail.statement, known.condition)
            is_shared |= bool(finders) and all(needs(each, known.condition) for each in finders)
            is_optional = not is_shared or bool(_CHOOSES.search(statement.text))
            found.append(_step(statement)._replace(is_optional=is_optional))
        if _hides_architectures(statement, is_followed=bool(known)):
            return None
    return found


def _hides_architectures(statement: CMakeStatement, is_followed: bool) -> bool:
    """Only the default of an option that names a GPU is followed, and no module outside the tree."""
    if statement.name in ("if", "elseif"):
        return bool(CHOOSES_GPU.search(statement.text))
    if statement.name == "find_package":
        return any(each.text == "Torch" for each in statement.arguments)
    return not is_followed and bool(ARCHITECTURE.search(statement.name))


def _step(statement: CMakeStatement) -> BuildStep:
    words = [each.text for each in statement.arguments] or [""]
    text = " ".join(words)
    if statement.name in ("set", "unset", "foreach"):
        return BuildStep(text, words[0], f"${{{words[0]}}}" not in text)
    if words[1:] and (statement.name == "list" or words[0] in ("APPEND", "PREPEND")):
        return BuildStep(text, words[1], words[0] not in ("APPEND", "PREPEND"))
    return BuildStep(text)

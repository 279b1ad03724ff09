"""The architectures, the standard and the macros that a command's arguments give."""

import re
from collections.abc import Iterator, Sequence

from guardfix.builds.commands import Command, Tool, Word
from guardfix.builds.nvcc_options import listed_architectures
from guardfix.builds.targets import TARGET_OPTION, retargeted
from guardfix.model import Release

# What a reader could not follow, what the shell expands, and a file with more arguments.
_MAY_BE_ANYTHING = re.compile(r"[^ -~]|[`$@]|--?opt(?:f|ions-file)\b")
_COMPILED_FOR = re.compile(r"(?:\A|arch=)(?:sm|compute)_(\d{2,3}[af]?)(?:,|\Z)")
_STANDARD = re.compile(r"(?:\A| )(?:--?std[= ]|)((?:c|gnu)\+\+\d[\da-z])(?= |\Z)")
_MACRO = re.compile(r"-([DU])([A-Za-z_]\w*)(?:=(.*))?", re.ASCII)


def is_followed(command: Command) -> bool:
    return not command.is_partial and not any(_MAY_BE_ANYTHING.match(word.text) for word in command.words)


def architectures_of(command: Command, release: Release) -> frozenset[str] | None:
    """Such as "80" and "90a", once those that the release rejects are mended. None if one is no number."""
    texts, is_list = [word.text for word in command.words], command.tool is Tool.ARCHITECTURES
    for change in reversed(retargeted(texts, release, is_list)):
        texts[change.at] = change.instead
    names = list(_listed(texts) if is_list else _named(texts))
    return None if "" in names else frozenset(names)


def standard_of(command: Command) -> str | None:
    names = _STANDARD.findall(" ".join(word.text for word in command.words))
    return names[-1] if names else None


def macros_of(command: Command) -> dict[str, tuple[str | None, Word]]:
    """Each with its value, or None if it is undefined, and where it is written."""
    found = ((_MACRO.fullmatch(word.text), word) for word in command.words if word.text[:2] in ("-D", "-U"))
    return {
        match[2]: (None if match[1] == "U" else "1" if match[3] is None else match[3], word)
        for match, word in found
        if match
    }


def _listed(texts: Sequence[str]) -> Iterator[str]:
    for text in texts:
        if any(flag.text == text for flag in listed_architectures(text)):
            yield re.sub(r"\.|[-+].*", "", text)
        elif text.upper() not in ("OFF", "FALSE"):
            yield ""


def _named(texts: Sequence[str]) -> Iterator[str]:
    """The virtual architecture is the one for which the source is compiled."""
    for text, following in zip(texts, [*texts[1:], ""], strict=False):
        if (option := TARGET_OPTION.match(text)) and option[1] not in ("code", "gpu-code"):
            match = _COMPILED_FOR.search(text[option.end() :] or following)
            yield match[1] if match else ""

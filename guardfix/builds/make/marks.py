"""Values that remember where their words are written.

Files are read as Latin-1, so higher code points are free. One of them follows each written word that may
matter, and travels with it through every assignment and function.
"""

import re
from collections.abc import Callable

from guardfix.builds.make.syntax import Text
from guardfix.cpp.text import Unreadable

UNKNOWN = "\x00"  # Text that only running the build would give.
LISTED = "\u0100"  # The word was one of a list, which can do without it.
_FIRST, _LAST = 0x10000, 0x10FFFF  # No blank is among these.
_MARK = re.compile("[^\x00-\xff]")
_QUOTE = re.compile(r"""\\?["']""")
_MATTERS = re.compile(r"(?<!\S)(?:-|\S*?(?:\d\d|\d\.\d|nv|NV))\S*")


class Marks:
    def __init__(self) -> None:
        self._origins: list[Text] = []

    def marked(self, text: Text) -> str:
        def mark(word: re.Match[str]) -> str:
            self._origins.append(text.part(*word.span()))
            if (code := _FIRST + len(self._origins) - 1) > _LAST:
                raise Unreadable("the Makefiles have too many words")
            return word[0] + chr(code)

        return _MATTERS.sub(mark, text.raw) if text.block else text.raw

    def origins(self, value: str) -> list[Text]:
        return [self._origins[ord(mark) - _FIRST] for mark in _MARK.findall(value) if mark != LISTED]


def plain(value: str) -> str:
    return value if value.isascii() else value.encode("latin-1", "ignore").decode("latin-1")


def changed(word: str, change: Callable[[str], str]) -> str:
    """The word with another text and the same marks."""
    text = change(plain(word))
    return text + "".join(_MARK.findall(word)) if text else ""


def carried_over(command: str, output: str) -> str:
    """What a command prints, each word with the marks of the one that has the same text or number."""
    marks: dict[str, str] = {}
    for word in command.split():
        its = "".join(_MARK.findall(word))
        marks |= dict.fromkeys((unquoted(plain(word)), *_numbers(plain(word))), its) if its else {}
    return re.sub(
        r"\S+",
        lambda word: word[0] + next(filter(None, map(marks.get, (word[0], *_numbers(word[0])))), ""),
        output,
    )


def _numbers(word: str) -> list[str]:
    return re.findall(r"\d\d+", word.replace(".", ""))


def unquoted(text: str) -> str:
    return _QUOTE.sub("", text)

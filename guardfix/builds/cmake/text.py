"""CMake's strings, in which each character remembers where it is written."""

import re
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# A file is read as Latin-1, so it cannot hold these.
UNSET = "\ue000"  # What the user or a module outside the tree may set.
UNKNOWN = "\ue001"  # What the build computes in a way that is not followed.
TRIED = "\ue002"  # What the build learns by trying the compiler, and is taken to get right.
NOWHERE = -1

_OPAQUE = re.compile(f"[{UNSET}{UNKNOWN}{TRIED}]")
_ITEM = re.compile(r"(?:\\;|[^;])+")
_LONGEST = 1 << 16
_WIDTH = 4  # Of an origin, in bytes.
_NOWHERE = array("i", [NOWHERE]).tobytes()


class Traced(NamedTuple):
    text: str
    packed: bytes  # The origins. Bytes are quick to join and cut, and keep their hash.

    @property
    def origins(self) -> Sequence[int]:
        """For each character, its file's base plus its offset there."""
        return memoryview(self.packed).cast("i")

    def part(self, start: int, end: int | None = None) -> "Traced":
        return Traced(self.text[start:end], self.packed[start * _WIDTH : end and end * _WIDTH])

    def matches(self, pattern: re.Pattern[str]) -> list["Traced"]:
        return [self.part(*match.span()) for match in pattern.finditer(self.text)]

    def items(self) -> list["Traced"]:
        """The elements of a list, without the empty ones."""
        return self.matches(_ITEM) if ";" in self.text else [self] if self.text else []


def made(text: str, origin: int = NOWHERE) -> Traced:
    """Text that is written nowhere, or that all stands for one place."""
    return Traced(text, (_NOWHERE if origin == NOWHERE else array("i", [origin]).tobytes()) * len(text))


def written(text: str, origin: int) -> Traced:
    return Traced(text, array("i", range(origin, origin + len(text))).tobytes())


def joined(parts: Iterable[Traced], separator: str = "") -> Traced:
    pieces = list(parts)
    if len(pieces) < 2:
        return pieces[0] if pieces else EMPTY
    texts, packed = zip(*pieces, strict=True)
    if sum(map(len, texts)) > _LONGEST:
        return OVERLONG
    return Traced(separator.join(texts), (_NOWHERE * len(separator)).join(packed))


def is_opaque(text: str) -> bool:
    return not text.isascii() and bool(_OPAQUE.search(text))


def opaque_like(text: str) -> Traced:
    """The result of a computation on it that is not followed."""
    return made(TRIED if TRIED in text else UNSET if UNSET in text and UNKNOWN not in text else UNKNOWN)


EMPTY = made("")
OVERLONG = made(UNKNOWN)  # A value too long to follow.

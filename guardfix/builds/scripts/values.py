"""The strings of a script that is followed without being run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, compress, repeat
from operator import is_not

NOWHERE = -1
LONGEST_VALUE = 100_000
_OPEN, _CLOSE = "\x01", "\x02"
_NOT_IN_LABELS = re.compile(rf"[\s{_OPEN}{_CLOSE},;'\"]")
_UNKNOWNS = re.compile(f"(?:{_OPEN}[^{_CLOSE}]*{_CLOSE})+")
_NVCC = re.compile(
    rf"(?i)(?:(?:\A|[/\\{_CLOSE}])nvcc(?:\.exe)?|{_OPEN}[^{_CLOSE}]*(?:nvcc|cudacxx)(?:_?(?:path|bin|exe))?"
    rf"[\])]*{_CLOSE})\Z"
)


class TooLong(Exception):
    """Following the script takes more steps, or longer strings, than any build needs."""


class Traced(str):
    """A string that knows at which offset of the script each of its characters is written."""

    origins: tuple[int, ...]


def traced(text: str, origins: Iterable[int]) -> Traced:
    made = Traced(text)
    made.origins = tuple(origins)
    return made


def origins_of(text: str) -> tuple[int, ...]:
    return text.origins if isinstance(text, Traced) else (NOWHERE,) * len(text)


def written_at(text: str, start: int) -> Traced:
    return traced(text, range(start, start + len(text)))


def part(text: str, start: int, end: int | None = None) -> str:
    return traced(text[start:end], text.origins[start:end]) if isinstance(text, Traced) else text[start:end]


def joined(pieces: Sequence[str], between: str = "") -> str:
    if len(pieces) == 1:
        return pieces[0]
    if len(text := between.join(pieces)) > LONGEST_VALUE:
        raise TooLong
    if type(between) is not Traced and Traced not in map(type, pieces):
        return text
    origins: list[int] = []
    gap = origins_of(between)
    for piece in pieces:
        origins += origins_of(piece) + gap
    return traced(text, origins[: len(text)])


def cut_from(text: str, pieces: Iterable[str]) -> list[str]:
    """Parts of the text, in their order, with their origins given back."""
    if not isinstance(text, Traced):
        return list(pieces)
    found: list[str] = []
    position = 0
    for piece in pieces:
        if (start := text.find(piece, position)) >= 0:
            position = start + len(piece)
        found.append(part(text, start, position) if start >= 0 else piece)
    return found


def replaced(text: str, old: str, new: str, most: int = -1) -> str:
    return joined(cut_from(text, text.split(old, most)), new) if old else text


def fields(text: str, separators: str = r"\s") -> list[str]:
    return [part(text, *match.span()) for match in re.finditer(f"[^{separators}]+", text)]


def changed_names(before: Mapping[str, object], ends: Iterable[Mapping[str, object]]) -> Iterable[str]:
    """The variables that some branch set. Each end is a copy of `before`, so its names start alike."""
    olds = partial(chain, before.values(), repeat(before))
    return dict.fromkeys(name for end in ends for name in compress(end, map(is_not, end.values(), olds())))


def unknown(label: str) -> str:
    """Stands for what only a run could tell, such as an environment variable. It may be part of a string."""
    return _OPEN + _NOT_IN_LABELS.sub("", label)[-200:] + _CLOSE


def is_unknown(value: object) -> bool:
    return isinstance(value, str) and _OPEN in value


def is_all_unknown(value: object) -> bool:
    return isinstance(value, str) and bool(_UNKNOWNS.fullmatch(value))


def label_of(value: object) -> str | None:
    """What stands behind a value of which nothing is known."""
    if isinstance(value, str) and _CLOSE in value and value.rfind(_OPEN) == 0 and value[-1] == _CLOSE:
        return value[1:-1]
    return None


def may_name_nvcc(text: str) -> bool:
    return "nvcc" in (lower := text.lower()) or "cudacxx" in lower


def is_nvcc(value: object) -> bool:
    return isinstance(value, str) and " " not in value and may_name_nvcc(value) and bool(_NVCC.search(value))

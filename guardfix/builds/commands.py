"""What the reader of any build language gives: the arguments that each release's tools get."""

from enum import IntEnum, auto
from typing import Any, NamedTuple

from guardfix.model import Release


class Tool(IntEnum):
    NVCC = auto()
    HOST = auto()  # The C or C++ compiler.
    LINKER = auto()
    ARCHITECTURES = auto()  # No program, but a list such as CUDA_ARCHITECTURES: 80, 86-real, 8.6+PTX.
    REFUSAL = auto()  # No program either: the build's own test of the version ends it with an error.
    MACROS = auto()  # No program, but the -D that a CMake target gets under a test of the release.


class Word(NamedTuple):
    """One argument with its variables expanded, and the bytes that it comes from.

    For `sm_$(n)` these are the bytes of the number, where the list of numbers is written.
    """

    text: str
    path: str
    start: int
    end: int
    statement: int  # Where the statement around those bytes starts. Its architectures make one finding.


class Command(NamedTuple):
    """All that one tool gets on one release, in order. Its architectures are judged together."""

    script: str  # The file at which the build starts.
    release: Release
    tool: Tool
    words: tuple[Word, ...]
    place: Word  # Where a missing argument is reported.
    sources: tuple[str, ...] | None = (
        None  # What it compiles. None: any unit in the script's folder or below.
    )
    library: str | None = None  # The shared library that these sources go into.
    condition: str | None = None  # The build options under which it runs, in the file's own words.
    is_default: bool = False  # The user can name other architectures.
    alike: tuple[Release, ...] = ()  # The later releases that get the same.
    detail: Any = None  # The reader's own, for its language's remedy. Never compared or hashed.

    @property
    def releases(self) -> tuple[Release, ...]:
        return self.release, *self.alike

    @property
    def is_partial(self) -> bool:
        """The reader has left out arguments or sources that it could not follow."""
        return getattr(self.detail, "is_partial", False)


class Objection(NamedTuple):
    """Why a release fails with a command, and what it should get."""

    rule: str
    command: Command  # On that release alone.
    words: tuple[Word, ...]  # To take out, such as `-gencode` with its value. Empty if something is missing.
    instead: tuple[str, ...] | None  # To put in their place. None if nothing is safe.
    symbol: str
    why: str = ""  # What shows it, such as the file that includes Thrust.

    @property
    def release(self) -> Release:
        return self.command.release

    @property
    def word(self) -> Word:
        """Where it is reported."""
        for word in self.words:
            if self.symbol in word.text:
                return word
        return self.words[-1] if self.words else self.command.place

"""The programs that an expanded recipe runs, with the place of each argument."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import dropwhile, groupby, islice, product
from typing import NamedTuple

from guardfix.builds.commands import Tool, Word
from guardfix.builds.make.evaluate import Evaluation
from guardfix.builds.make.marks import LISTED, UNKNOWN, plain, unquoted
from guardfix.builds.make.shell import with_variable
from guardfix.builds.make.syntax import Text
from guardfix.builds.scripts.calls import names_a_target
from guardfix.files.listing import UNIT_SUFFIXES

NVCC = re.compile(r"(?:\S*/)?nvcc(?:\.exe|_wrapper)?|@NVCC@")  # Kokkos' wrapper hands on --version.
_HOST = re.compile(r"(?:\S*[/-])?(?:[gc]\+\+|clang\+\+|mpi(?:cxx|c\+\+)|g?cc)(?:-[\d.]+)?")
_TOKEN = re.compile(r"""(?:[^\s;&|"'\\]+|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+|[;&|\n]""")
_TOOLKIT_HEADERS = re.compile(r"(?i)(?:cuda.*|^|\x00)/include/?$")
TOOLKIT_ROOTS = tuple(f"CUDA{gap}{name}" for gap in ("_", "") for name in ("HOME", "PATH", "ROOT", "DIR"))
_KEYWORDS = ("@", "do", "then", "else", "(", "{")
_MOST_TURNS = 500
_NUMBER = re.compile(r"\d\.?\d")
_COMPUTED_TARGET = re.compile(f"{UNKNOWN}(?:(?<=sm_.)|(?<=compute_.)|(?<=-arch=.))")


def is_nvcc(word: str) -> bool:
    return bool(NVCC.fullmatch(unquoted(plain(word)).lstrip("@+-") if "nvcc" in word else plain(word)))


class RecipeCall(NamedTuple):
    """One program of a recipe, whichever pass and target it is run for."""

    tool: Tool | None  # None for one of no interest.
    words: tuple[Word, ...]
    place: Word
    texts: list[str]
    headers: Word | None
    units: list[str] | None  # Those that it names. None if it compiles nothing.
    linked: list[str] | None  # What it names to make a shared library of.
    architectures: set[int]  # The statements that name them.
    has_computed_target: bool = False
    wrapper: str = ""  # The program that gets nvcc's flags in its place.


class RecipeSplitter:
    """Splits the expanded recipes of one Makefile. Its passes mostly give the same lines."""

    def __init__(self, make: Evaluation) -> None:
        self._make = make
        self.of_line, self._word = cache(self._of_line), cache(self._placed)

    def _of_line(self, line: str, recipe: Text) -> list[RecipeCall]:
        found = (self.of_words(words, recipe) for words in simple_commands(line))
        return [call for call in found if call.tool or call.linked is not None]

    def of_words(self, words: list[str], recipe: Text) -> RecipeCall:
        texts = plain(" ".join(words)).split(" ")
        is_shared = "-shared" in texts or "--shared" in texts
        linked = (
            [each for each in texts if each.endswith((".o", ".lo", *UNIT_SUFFIXES))] if is_shared else None
        )
        texts, start = [plain(word).lstrip("@") for word in words[:4]], self._make.placed(recipe)
        place = Word("", start.path, start.start + 1, start.start + 1, start.statement)
        # An echo that a variable puts in front switches the command off for some users only.
        if {"printf", "which", "test", "[", *["echo"] * ("echo" in recipe.raw)} & set(texts[:2]):
            return RecipeCall(None, (), place, [], None, None, linked, set())
        if after := next((index for index, word in enumerate(words[:12], 1) if is_nvcc(word)), None):
            return self.of_flags(Tool.NVCC, words[after:], place, linked)
        if {"echo", "make", "gmake"}.isdisjoint(texts) and names_a_target(list(map(plain, words))):
            call = self.of_flags(Tool.NVCC, words, place, linked)
            is_named = texts[0][:1] not in ("-", UNKNOWN)
            return call._replace(wrapper=texts[0] if is_named else "the program of the recipe")
        tool = Tool.HOST if any(map(_HOST.fullmatch, texts)) else Tool.LINKER
        call = self.of_flags(tool, words, place, linked)
        if tool is Tool.HOST and (
            headers := next(_toolkit_headers(call.words, toolkit_folders(self._make)), None)
        ):
            return call._replace(headers=headers, place=headers)
        return call._replace(units=None, tool=tool if "nvToolsExt" in " ".join(words) else None)

    def of_flags(
        self, tool: Tool, words: list[str], place: Word, linked: list[str] | None = None
    ) -> RecipeCall:
        own = tuple([self._word(word) or Word(plain(word), *place[1:]) for word in words])
        is_computed = bool(_COMPUTED_TARGET.search(" ".join([word.text for word in own])))
        units = [word.text for word in own if word.text.endswith(UNIT_SUFFIXES)]
        targets = {word.statement for word in own if "sm_" in word.text or tool is Tool.ARCHITECTURES}
        return RecipeCall(tool, own, place, words, None, units, linked, targets, is_computed)

    def _placed(self, marked: str) -> Word | None:
        """A word comes from its number if that is written apart, and otherwise from its first part."""
        if not (origins := self._make.files.marks.origins(marked)):
            return None
        numbers = (each for each in origins if _NUMBER.search(each.raw))
        origin = origins[0] if marked.startswith("-I") else next(numbers, origins[0])
        return Word(unquoted(plain(marked)), *self._make.placed(origin)[1:])


def toolkit_folders(make: Evaluation) -> list[str]:
    """The include folders below the variables that name the toolkit, whatever their values are."""
    roots = (plain(make.value(name)).strip() for name in TOOLKIT_ROOTS if make.variables.get(name))
    return [f"{root.rstrip('/')}/include" for root in roots]


def _toolkit_headers(words: Sequence[Word], folders: Sequence[str]) -> Iterator[Word]:
    for word, after in zip(words, (*words[1:], *words[-1:]), strict=True):
        option = word.text.startswith(("-I", "-isystem")) and re.match(r"-I|-isystem=?", word.text)
        folder = (word.text[option.end() :] or after.text) if option else ""
        if _TOOLKIT_HEADERS.search(folder) or folder.rstrip("/") in folders:
            yield word


def simple_commands(line: str) -> Iterator[list[str]]:
    """One in a `for` loop comes once for each item."""
    loops: dict[str, list[str]] = {}
    for is_separator, tokens in groupby(_TOKEN.findall(line), ";&|\n".__contains__):
        words = [] if is_separator else list(dropwhile(_KEYWORDS.__contains__, tokens))
        if words[2:3] == ["in"] and words[0].lstrip("@+-(") == "for" and words[1].isidentifier():
            loops[words[1]] = words[3:]
        elif words:
            variants = [words]
            for name, items in loops.items():
                if any(with_variable(word, name, "") != word for word in words):
                    pairs = islice(product(variants, items), _MOST_TURNS)
                    variants = [[with_variable(w, name, item + LISTED) for w in its] for its, item in pairs]
            yield from variants

"""Which macros a project's own conditions test, and how they are written."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from guardfix.cpp.text import Branch, Source
from guardfix.cpp.tokens import tokens_in
from guardfix.preprocess import predefined
from guardfix.preprocess.program import Program


class Manner(NamedTuple):
    """How most of a project's version tests are written."""

    asks_defined: bool = False  # `defined(CUDA_VERSION) && CUDA_VERSION >= 12000`
    in_parentheses: bool = False  # `(CUDA_VERSION >= 12000)`


class Habits:
    def __init__(self, program: Program, backend_macros: Iterable[str]) -> None:
        self._program = program
        self._backends_in_tree = _backends_of(backend_macros)
        self.tested = cache(self._count_tests)
        self.manner, self.own_macros = cache(self._find_manner), cache(self._find_own_macros)

    def backends(self, path: str) -> int:
        """The other back ends that may really build the file."""
        return self._backends_in_tree | _backends_of(self.tested(path))

    def backend_macros(self, path: str) -> list[str]:
        """For each other back end, the macro by which the file's units most often tell it."""
        rarest_first = (name for name, _ in reversed(self.tested(path).most_common()))
        usual = {predefined.backend_of(name): name for name in rarest_first if predefined.names_backend(name)}
        return list(usual.values())

    def _count_tests(self, path: str) -> Counter[str]:
        """How often the conditions in the file's units name each macro of a version or a back end."""
        total = Counter[str]()
        for source in self._program.companions(path):
            total.update(source.derived(_tested_in))
        return total

    def _find_manner(self, path: str) -> Manner:
        """A single test shows no habit."""
        shown = [each for source in self._project_files(path) for each in source.derived(_manners_in)]
        return Manner(*(2 * sum(votes) > max(len(shown), 2) for votes in zip(*shown, strict=True)))

    def _find_own_macros(self, path: str) -> list[str]:
        """Those made of a version macro that are tested no less than any such macro is, commonest first."""
        sources, counts = self._project_files(path), Counter[str]()
        if names := sorted({name for source in sources for name in source.derived(_made_of_versions)}):
            for source in sources:
                counts.update(source.derived(_words_tested))
        least = max([1, *(count for word, count in counts.items() if predefined.is_version_macro(word))])
        return sorted((name for name in names if counts[name] >= least), key=lambda name: -counts[name])

    def _project_files(self, path: str) -> list[Source]:
        is_copy = self._program.tree.is_toolkit_copy
        return [source for source in self._program.companions(path) if not is_copy(source.path)]


def tests_version(branch: Branch) -> bool:
    return bool(branch.opener and any(map(predefined.is_version_macro, tokens_in(branch.opener.rest))))


def _manners_in(source: Source) -> list[Manner]:
    found = []
    for branch in source.branches if source.derived(_tested_in) else ():
        words = ["", *tokens_in(branch.opener.rest), "", "", ""] if branch.opener else []
        for at, word in enumerate(words):
            if predefined.is_version_macro(word) and words[at + 1][:1] in ("<", ">"):
                is_asked = word in words[:at] and "defined" in words[: words.index(word)]
                found.append(Manner(is_asked, words[at - 1] == "(" and ")" in words[at + 3 : at + 5]))
                break
    return found


def _made_of_versions(source: Source) -> list[str]:
    likely = (macro for macro in source.defines.values() if "VER" in macro.body)
    return [each.name for each in likely if any(map(predefined.is_version_macro, tokens_in(each.body)))]


def _words_tested(source: Source) -> Counter[str]:
    """Each once for a condition."""
    return Counter(
        word for branch in source.branches if branch.opener for word in set(tokens_in(branch.opener.rest))
    )


def _backends_of(macros: Iterable[str]) -> int:
    return sum(set(map(predefined.backend_of, macros)))


def _tested_in(source: Source) -> dict[str, int]:
    words = Counter(tokens_in(" ".join(branch.opener.rest for branch in source.branches if branch.opener)))
    is_version, backend_of = predefined.is_version_macro, predefined.backend_of
    return {word: count for word, count in words.items() if is_version(word) or backend_of(word)}

"""What a release's nvcc answers when a script asks it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from guardfix.builds.nvcc_options import named_architectures, options_in
from guardfix.catalog.releases import architectures
from guardfix.model import Release

T = TypeVar("T")
_VERSION_NAME = re.compile(
    r"(?i)(?:cuda|nvcc|ctk|bare_metal)_?(?:version|ver|release|(?:version_|ver_)?(major|minor))(?:\(\))?\Z"
)
_TRIAL = frozenset(("/dev/null", "-dryrun", "--dryrun"))


class AskedToolkit:
    """The first of some releases. The others stay `alike` for as long as they give the script its answers."""

    def __init__(self, releases: Sequence[Release]) -> None:
        self.alike = releases
        self.questions = 0
        self._tried: Release | None = None
        self._was_read = False

    @property
    def release(self) -> Release:
        self.questions += 1
        if self._tried:
            self._was_read = True
            return self._tried
        self.alike = self.alike[:1]
        return self.alike[0]

    def answers(self, ask: Callable[[], T]) -> dict[Release, T]:
        """Each release's answer to a question without side effects. One if the release plays no part."""
        if self._tried:
            return {self._tried: ask()}
        found, self._was_read = {}, False
        try:
            for release in self.alike:
                self._tried = release
                found[release] = ask()
                if not self._was_read:
                    break
        finally:
            self._tried = None
        return found

    def pick(self, answers: Mapping[Release, T], key: Callable[[T], object] = lambda it: it) -> T:
        """The answer of the release that is followed. Those with another answer are no longer alike."""
        if len(answers) == 1:
            return next(iter(answers.values()))
        if self._tried:
            self._was_read = True
            return answers[self._tried]
        own = key(answers[self.alike[0]])
        self.alike = [each for each in self.alike if key(answers[each]) == own]
        return answers[self.alike[0]]

    def decide(self, ask: Callable[[], T]) -> T:
        return self.pick(self.answers(ask))

    def accepts(self, arguments: Sequence[str]) -> bool:
        line = " ".join(arguments)
        flags = [*named_architectures(line), *options_in(line)]
        self.questions += 1
        return self.decide(lambda: all(self.release in flag.accepted for flag in flags))

    def output(self, arguments: Sequence[str]) -> str | None:
        """None unless the arguments only ask nvcc about itself."""
        if "--version" in arguments or "-V" in arguments:
            release = str(self.release)
            return (
                "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) 2005-2025 NVIDIA Corporation\n"
                f"Built on Mon\nCuda compilation tools, release {release}, V{release}.0\n"
                f"Build cuda_{release}.r{release}/compiler.0_0\n"
            )
        for option, prefix in (("--list-gpu-arch", "compute"), ("--list-gpu-code", "sm")):
            if option in arguments:
                return "".join(f"{prefix}_{arch // 10}\n" for arch in architectures(self.release))
        return None

    def version_named(self, label: str | None, other: object) -> object:
        """An unknown value called `cuda_version` or the like, in the form of what it is compared with."""
        if not (match := _VERSION_NAME.search(label or "")):
            return None
        major, minor = self.release
        if match[1]:
            number = major if match[1].lower() == "major" else minor
            return str(number) if isinstance(other, str) else number
        if isinstance(other, int):
            forms = {2: major, 3: major * 10 + minor, 4: major * 100 + minor, 5: self.release.number}
            if 30 <= other < 100:  # 92 is 9.2.
                return forms[3]
            # 9020 is 9.2 as CUDA_VERSION has it, and 1102 is 11.2.
            return self.release.number if 2000 <= other < 10_000 else forms.get(len(str(other)), major)
        if isinstance(other, tuple | list):
            return type(other)((major, minor, 0)[: len(other)])
        return float(f"{major}.{minor}") if isinstance(other, float) else f"{major}.{minor}"


def is_trial(arguments: Sequence[str]) -> bool:
    """Whether nvcc is only run to see if it takes the arguments."""
    return not _TRIAL.isdisjoint(arguments)


def for_each_release(
    releases: Sequence[Release], follow: Callable[[AskedToolkit], T]
) -> Iterator[tuple[Sequence[Release], T]]:
    """Releases that give a script the same answers share one result."""
    while releases:
        result = follow(toolkit := AskedToolkit(releases))
        yield toolkit.alike, result
        releases = [each for each in releases if each not in toolkit.alike]

"""The architectures that a command names, and those to give a release that rejects some of them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardfix.builds.nvcc_options import Flag, listed_architectures, named_architectures
from guardfix.catalog.releases import architectures
from guardfix.model import Release

TARGET_OPTION = re.compile(r"--?(gencode|generate-code|arch|gpu-architecture|code|gpu-code)(=|\Z)")
_GENERATIONS = {1: "Tesla", 2: "Fermi", 3: "Kepler", 5: "Maxwell", 6: "Pascal", 7: "Volta"}


class Retargeted(NamedTuple):
    at: slice  # Of the words.
    instead: tuple[str, ...]
    symbol: str  # The first name in them that the release rejects.


class _Target(NamedTuple):
    """One `-gencode`, `-arch` or `-code` with its value, or one entry of a list."""

    at: int
    words: tuple[str, ...]
    option: str  # gencode, arch or code; empty in a list.
    names: tuple[Flag, ...]

    def rejected(self, release: Release) -> list[Flag]:
        return [name for name in self.names if release not in name.accepted]

    @property
    def has_ptx(self) -> bool:
        text = self.words[-1]
        if not self.option:
            return text.endswith("+PTX") if "." in text else not text.endswith("-real")
        return self.option == "arch" or "compute_" in text.rpartition("code=")[2]

    def spelled(self, value: str) -> tuple[str, ...]:
        """The same option with another value."""
        first = self.words[0]
        return (first, value) if len(self.words) > 1 else (f"{first.partition('=')[0]}={value}",)


def number_of(name: str) -> int:
    """86 for sm_86, 8.6+PTX and 86-real."""
    return int(re.sub(r"\D", "", name))


def nearest(number: int, release: Release) -> int:
    """The release's newest architecture whose PTX runs on that GPU, or else its lowest."""
    known = [arch // 10 for arch in architectures(release)]
    return max((each for each in known if each <= number and each not in (72, 87, 88)), default=known[0])


def is_too_old(name: str, release: Release) -> bool:
    return number_of(name) * 10 < architectures(release)[0]


def lost_gpus(symbols: Sequence[str], release: Release) -> list[str]:
    """The generations among the rejected names that the release cannot serve at all."""
    numbers = sorted(number_of(name) for name in symbols if is_too_old(name, release))
    return list(dict.fromkeys(_GENERATIONS[number // 10] for number in numbers))


def retargeted(words: Sequence[str], release: Release, is_list: bool = False) -> list[Retargeted]:
    """The release keeps all that it can target. Left with no target or no PTX, it gets the nearest PTX."""
    targets = list(_listed(words) if is_list else _named(words))
    failing = [target for target in targets if target.rejected(release)]
    kept = [target for target in targets if not target.rejected(release)]
    instead = {target: _remainder(target, release) for target in failing}
    has_code = any(target.option == "code" for target in targets)
    gone = [target for target in failing if not instead[target]]
    with_ptx = [target for target in gone if target.has_ptx]
    # Beside -code, -arch only names the virtual architecture, and neither can go.
    heirs = gone if has_code else []
    if not has_code and gone and not kept and len(gone) == len(failing):
        heirs = [max(gone, key=lambda target: number_of(target.names[0].text))]
    elif not has_code and with_ptx and not any(target.has_ptx for target in kept):
        heirs = with_ptx[-1:]
    elif not has_code and kept:  # The oldest GPUs that are left may have run the PTX that goes.
        lowest = nearest(0, release)
        older = [target for target in with_ptx if number_of(target.names[0].text) < lowest]
        heirs = older[-1:] if all(number_of(target.names[-1].text) > lowest for target in kept) else []
    for heir in heirs:
        number = nearest(number_of(heir.rejected(release)[0].text), release)
        has_binary = any(number_of(target.names[-1].text) == number for target in kept)
        instead[heir] = _with_ptx(heir, number, has_binary)
    return [
        Retargeted(slice(t.at, t.at + len(t.words)), instead[t], t.rejected(release)[0].text) for t in failing
    ]


def _listed(words: Sequence[str]) -> Iterator[_Target]:
    return (
        _Target(index, (word,), "", names)
        for index, word in enumerate(words)
        if (names := tuple(listed_architectures(word)))
    )


def _named(words: Sequence[str]) -> Iterator[_Target]:
    for index, word in enumerate(words):
        if match := TARGET_OPTION.match(word):
            own = tuple(words[index : index + (1 if match[2] else 2)])
            option = "gencode" if match[1][:3] == "gen" else "arch" if "arch" in match[1] else "code"
            if names := tuple(named_architectures(own[-1])):
                yield _Target(index, own, option, names)


def _remainder(target: _Target, release: Release) -> tuple[str, ...]:
    """What is left of a target with several codes, or with a binary newer than its PTX."""
    codes = target.names[1:] if target.option == "gencode" else target.names
    left = [code.text for code in codes if release in code.accepted]
    if not left or target.option == "code":
        return target.spelled(",".join(left)) if left else ()
    virtual = target.names[0].text
    if release not in target.names[0].accepted:
        virtual = f"compute_{nearest(number_of(virtual), release)}"
    left += [virtual] * (target.has_ptx and virtual not in left)
    return tuple(word for code in left for word in target.spelled(f"arch={virtual},code={code}"))


def _with_ptx(target: _Target, number: int, has_binary: bool) -> tuple[str, ...]:
    text, virtual, real = target.words[-1], f"compute_{number}", f"sm_{number}"
    if not target.option:
        dotted = f"{number // 10}.{number % 10}+PTX"
        return (dotted if "." in text else f"{number}-virtual" if has_binary else str(number),)
    if target.option == "gencode":
        codes = [virtual] if has_binary else [real, virtual]
        return tuple(word for code in codes for word in target.spelled(f"arch={virtual},code={code}"))
    if target.option == "code":
        return target.spelled(f"{real},{virtual}")
    return target.spelled(virtual if "compute_" in text else real)

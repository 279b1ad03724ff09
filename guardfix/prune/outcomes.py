"""Whether a test of the version has one outcome on the whole range, its updates included."""

from collections.abc import Callable, Sequence
from functools import cache

from guardfix.catalog.macros import version_macros
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.scans import condition_tokens
from guardfix.model import Release
from guardfix.model.reach import EVERY, both, option
from guardfix.preprocess.conditions import evaluate
from guardfix.preprocess.macros import Definition, Lookup, Macro
from guardfix.preprocess.predefined import as_option, is_version_macro

# An update leaves these as they are, and their values in later releases are known.
_OF_TOOLKIT: dict[str, Callable[[Release], int]] = {
    "CUDART_VERSION": lambda release: release.number,
    "CUDA_VERSION": lambda release: release.number,
    "__CUDACC_VER_MAJOR__": lambda release: release.major,
    "__CUDACC_VER_MINOR__": lambda release: release.minor,
}
PARTS = ("MINOR", "PATCH", "BUILD")
_LARGEST_PART = 99
_NUMBERED = (Release(major, minor) for major in (*range(10, 30), 9999) for minor in range(10))
_FUTURE = tuple(release for release in _NUMBERED if release > RELEASES[-1])
# Here a bit is a known release, then the last update of the range's newest, then each future release.
_UPDATE = 1 << len(RELEASES)
_LATER = (_UPDATE << len(_FUTURE) + 1) - (_UPDATE << 1)
_FROM_NEWEST = _UPDATE >> 1 | _LATER


class Outcomes:
    def __init__(self, releases: Sequence[Release], foreign: tuple[str, ...]) -> None:
        """Macros that start with one of `foreign` may come from the project's own copy of a library."""
        self._newest, self._foreign = releases[-1], foreign
        self._range = sum(1 << RELEASES.index(release) for release in releases)
        self._range |= _LATER if self._newest == RELEASES[-1] else _UPDATE
        self._values = cache(self._sampled)

    def of(self, code: str, alias: Lookup, is_compound: bool = False) -> bool | None:
        """None if it varies, tests more than the version, or tests for a release that nobody knows yet."""
        read: set[str] = set()
        words = set(condition_tokens(code))

        def lookup(name: str) -> Macro:
            if is_version_macro(name):
                read.add(name)
                return self._values(name)
            macro = alias(name)
            words.update(word for _, its in macro for word in condition_tokens(its.body or ""))
            return macro

        holds = evaluate(code, lookup, lambda operator, argument: option(f"{operator}({argument})"))
        libraries = read - _OF_TOOLKIT.keys()
        if not read or (libraries and (is_compound or not _only_grows(libraries, words))):
            return None
        if both(holds, _FROM_NEWEST) not in (0, _FROM_NEWEST):
            return None
        return {0: False, self._range: True}.get(both(holds, self._range))  # type: ignore[arg-type]

    def _sampled(self, name: str) -> Macro:
        if name.startswith(self._foreign):
            return as_option(name)
        known = version_macros()[name]
        masks: dict[int | None, int] = {}
        if of_release := _OF_TOOLKIT.get(name):
            values: list[int | None] = [*map(of_release, (*RELEASES, self._newest, *_FUTURE))]
        else:
            values = [known.get(release, EVERY) for release in RELEASES]
            values += [_after_updates(name, self._newest), *[1 << 40] * len(_FUTURE)]
        for bit, value in enumerate(values):
            masks[value] = masks.get(value, 0) | 1 << bit
        masks.pop(None, None)
        return tuple((mask, Definition(None if its == EVERY else str(its))) for its, mask in masks.items())


def _only_grows(macros: set[str], words: set[str]) -> bool:
    """A library's updates lie between the values that are known, so only an ordering is settled by those."""
    if all("MAJOR" in name for name in macros):
        return True
    has_parts = any(part in name for name in macros for part in PARTS)
    is_whole = not has_parts or any("MAJOR" in name for name in macros)
    return is_whole and words.isdisjoint(("==", "!=", "not_eq", "%", "&", "&&", "||", "?"))


def _after_updates(name: str, release: Release) -> int | None:
    """No update of a release has a larger value. EVERY is unknown."""
    if release == RELEASES[-1]:
        return EVERY
    following, macros = RELEASES[RELEASES.index(release) + 1], version_macros()
    now, then = (macros[name].get(each, EVERY) for each in (release, following))
    if "MAJOR" in name or now is None or now == EVERY:
        return now
    if not any(part in name for part in PARTS):
        return EVERY if then is None or then == EVERY else max(now, then - 1)
    major = macros.get(name.replace("MINOR", "MAJOR"), {})
    is_bounded = "MINOR" in name and then not in (None, EVERY) and major.get(release) == major.get(following)
    return then if is_bounded else max(now, _LARGEST_PART)

"""What `guardfix explain` says of a release, an architecture or an option of nvcc."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from guardfix.builds.nvcc_options import (
    OPTIONS,
    WITHOUT_NVTOOLSEXT,
    Flag,
    listed_architectures,
    named_architectures,
    options_in,
)
from guardfix.catalog import names
from guardfix.catalog.macros import LIBRARIES, version_macros
from guardfix.catalog.releases import RELEASES, architectures, facts
from guardfix.model import Release
from guardfix.model.errors import GuardfixError
from guardfix.model.wording import spans

Rows = Iterator[tuple[str, str]]
MOST_REMOVED = 100  # Names shown of each library.
_WIDTH = 90
_ARCHITECTURE = re.compile(
    r"(?:sm|compute)_?\d+[a-z]?|\d{2,3}[af]?(?:-real|-virtual)?|\d\.\d[af]?|\d+\.\d[af]?\+PTX"
)


def release_rows(release: Release, lists_all: bool) -> Rows:
    known = facts(release)
    yield "Number", f"CUDART_VERSION and CUDA_VERSION are {known.cudart_version}"
    yield "Own driver", _drivers(known.toolkit_driver_linux, known.toolkit_driver_windows)
    if release.major >= 11:
        yield (
            "Least driver",
            f"{_drivers(known.mvc_min_linux, known.mvc_min_windows)}, by minor version compatibility",
        )
    yield "Architectures", " ".join(f"sm_{arch // 10}" for arch in architectures(release))
    yield "PTX ISA", known.ptx_isa or "unknown"
    yield "Newest gcc", str(known.max_gcc or "unknown")
    for library in (
        *(name for name in LIBRARIES if f"{name.upper()}_VER_PATCH" in version_macros()),
        "thrust",
    ):
        yield LIBRARIES[library].title, _library_version(library, release) or "unknown"
    if release > RELEASES[0]:
        yield "Removed", "\n".join(_removed(release, lists_all)) or "nothing that the catalog knows"


def _drivers(linux: str | None, windows: str | None) -> str:
    return f"Linux {linux or 'unknown'}, Windows {windows or 'unknown'}"


def _library_version(library: str, release: Release) -> str | None:
    if library == "thrust":
        macros = [f"THRUST_{part}_VERSION" for part in ("MAJOR", "MINOR", "SUBMINOR")]
    else:
        macros = [f"{library.upper()}_VER_{part}" for part in ("MAJOR", "MINOR", "PATCH")]
    parts = [version_macros()[macro].get(release) for macro in macros]
    return None if None in parts else ".".join(map(str, parts))


def _removed(release: Release, lists_all: bool) -> Iterator[str]:
    """Of a long list, the names that have a fallback come first: those are the ones that projects use."""
    from guardfix.fallbacks.library import built_in_words

    before = RELEASES[RELEASES.index(release) - 1]
    if dropped := [arch for arch in architectures(before) if arch not in architectures(release)]:
        yield "Architectures: " + " ".join(f"sm_{arch // 10}" for arch in dropped)
    if release == WITHOUT_NVTOOLSEXT:
        yield "Libraries: nvToolsExt"
    gone = defaultdict(list)
    for entry in names.removed_in(release):
        gone[entry.library].append(entry.name)
    used = built_in_words()
    for library in (library for library in LIBRARIES if library in gone):
        ranked = sorted(gone[library], key=lambda name: (name not in used, len(name), name))
        shown = sorted(ranked if lists_all else ranked[:MOST_REMOVED])
        more = f" and {len(ranked) - len(shown):,} more, which --all lists" * (len(ranked) > len(shown))
        text = f"{LIBRARIES[library].title}: {' '.join(shown)}{more}"
        yield textwrap.fill(
            text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )


def is_architecture(subject: str) -> bool:
    """12 and 12.0 are releases. 86 and 8.6 are not."""
    return bool(_ARCHITECTURE.fullmatch(subject)) and not (subject.isdigit() and int(subject) < 20)


def flag_sections(subject: str) -> list[tuple[str, Rows]]:
    """Of an architecture, or of an option with the architectures in its value."""
    text = re.sub(r"\b(sm|compute)(?=\d)", r"\1_", subject)
    targets = [*named_architectures(text), *(listed_architectures(text) if text[0].isdigit() else ())]
    sections = [(f"{flag.text}: architecture", _architecture_rows(flag)) for flag in targets]
    sections += [(f"{flag.text}: option of nvcc", _option_rows(flag)) for flag in _options(text)]
    if sections:
        return sections
    if is_architecture(subject) or "sm_" in text or "compute_" in text:
        raise GuardfixError(
            f"no release from {RELEASES[0]} to {RELEASES[-1]} can target '{subject}'; "
            "`guardfix explain RELEASE` lists a release's architectures"
        )
    known = " ".join(option.example for option in OPTIONS)
    raise GuardfixError(f"'{subject}' is not among the options that guardfix knows to be new: {known}")


def _options(text: str) -> list[Flag]:
    """An option of which only some values are new, such as -std, stands for each of those."""
    name = text.lstrip("-")
    valued = (each.example for each in OPTIONS if each.example.lstrip("-").startswith(f"{name}="))
    return [*options_in(text)] or [flag for example in valued for flag in options_in(example)]


def _acceptance(flag: Flag) -> Rows:
    yield "Accepted", spans(flag.accepted, RELEASES) or f"by no release from {RELEASES[0]} on"
    yield "Rejected", spans(set(RELEASES) - set(flag.accepted), RELEASES)
    yield "Guard", _test(flag.accepted)


def _test(accepted: Sequence[Release]) -> str:
    if not accepted:
        return ""
    terms = [f"at least {accepted[0]}"] * (accepted[0] > RELEASES[0])
    terms += [f"below {later}" for later in RELEASES if later > accepted[-1]][:1]
    return f"pass it only where nvcc's version is {' and '.join(terms)}" if terms else "none needed"


def _architecture_rows(flag: Flag) -> Rows:
    from guardfix.builds.targets import lost_gpus, nearest, number_of

    number = number_of(flag.text)
    yield "Number", f"compute capability {number // 10}.{number % 10}; __CUDA_ARCH__ is {number * 10}"
    yield from _acceptance(flag)
    instead: dict[str, list[Release]] = defaultdict(list)
    for release in (release for release in RELEASES if release not in flag.accepted):
        other, lost = nearest(number, release), lost_gpus([flag.text], release)
        effect = (
            f"which does not run on {lost[0]} GPUs" if lost else "whose PTX the driver compiles for this GPU"
        )
        instead[f"compute_{other}, {effect}"].append(release)
    yield "Instead", "\n".join(f"on {spans(its, RELEASES)}: {text}" for text, its in instead.items())


def _option_rows(flag: Flag) -> Rows:
    yield from _acceptance(flag)
    if len(flag.accepted) < len(RELEASES):
        yield (
            "Instead",
            (
                "leave it out there, as `guardfix patch` does"
                if flag.is_dispensable
                else "nothing: nvcc would build something else without it, so guardfix does not leave it out"
            ),
        )

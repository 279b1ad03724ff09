"""What CMake's own modules set and compute for a release."""

import re
from collections.abc import Iterator, Sequence

from guardfix.builds.cmake.alternatives import Alternatives
from guardfix.builds.cmake.text import UNKNOWN, UNSET, Traced, is_opaque, joined, made
from guardfix.model import Release

LANGUAGE, TOOLKIT, FIND_CUDA = "CMAKE_CUDA_COMPILER_VERSION", "CUDAToolkit_VERSION", "CUDA_VERSION"
INCLUDE_FOLDERS = {
    TOOLKIT: "CUDAToolkit_INCLUDE_DIRS",
    FIND_CUDA: "CUDA_INCLUDE_DIRS",
    LANGUAGE: "CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES",
}
PACKAGES = {"CUDA": (FIND_CUDA,), "CUDAToolkit": (TOOLKIT,), "Torch": (LANGUAGE, TOOLKIT, FIND_CUDA)}
# Packages that set no version variable of the toolkit but their own.
FINDS_NO_OTHER = re.compile(
    r"CUDA|CUDAToolkit|Threads|OpenMP|MPI|Python\w*|pybind11|Git|PkgConfig|Doxygen|BLAS|LAPACK|ZLIB|Boost|OpenGL"
)
NAMES_NVCC = re.compile(r"(?i)(?:nvcc(?:_executable|_path|_bin|\.exe)?|CUDA_COMPILER)\}?$")
NAMES_NVTX = re.compile("(?i)nv_?tools|nvtx")
FOUND_NVTOOLSEXT = "/<toolkit>/libnvToolsExt.so"  # The result of a search, which fails from 12.9 on.

_FAMILIES = {
    "Fermi": "20 21",
    "Kepler": "30 35",
    "Kepler+Tegra": "32",
    "Kepler+Tesla": "37",
    "Maxwell": "50 52",
    "Maxwell+Tegra": "53",
    "Pascal": "60 61",
    "Volta": "70",
    "Turing": "75",
    "Ampere": "80",
}


def variables_of(version: str, release: Release) -> dict[str, str]:
    """Those that are set together with that version variable."""
    found = {
        version: str(release) + ".0" * (version != FIND_CUDA),
        INCLUDE_FOLDERS[version]: "/<toolkit>/include",
    }
    if version == LANGUAGE:
        found |= {"CMAKE_CUDA_COMPILER_ID": "NVIDIA", "CMAKE_CUDA_COMPILER_LOADED": "1"}
        return found | {"CMAKE_CUDA_COMPILER_TOOLKIT_VERSION": found[version]}
    found |= {f"{version}_MAJOR": str(release.major), f"{version}_MINOR": str(release.minor)}
    found |= {"CUDA_VERSION_STRING": str(release)} if version == FIND_CUDA else {}
    return found | {version.replace("VERSION", "FOUND"): "TRUE"}


def found_by(version: str, releases: Sequence[Release]) -> dict[str, Alternatives]:
    """The same for all releases."""
    masks: dict[str, dict[str, int]] = {}
    for index, release in enumerate(releases):
        for name, text in variables_of(version, release).items():
            its = masks.setdefault(name, {})
            its[text] = its.get(text, 0) | 1 << index
    return {name: tuple((mask, made(text)) for text, mask in its.items()) for name, its in masks.items()}


TOOLKIT_VARIABLES = {
    name: version for version in INCLUDE_FOLDERS for name in variables_of(version, Release(0, 0))
}


def banner(release: Release) -> str:
    """What `nvcc --version` prints."""
    return (
        "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) NVIDIA Corporation\nBuilt on\n"
        f"Cuda compilation tools, release {release}, V{release}.0\nBuild cuda_{release}.r{release}/compiler\n"
    )


def common_architectures(release: Release, call: int) -> list[Traced]:
    """What CMake detects on a machine without a GPU."""
    newest = "8.6+PTX" if release >= Release(11, 1) else "8.0+PTX" if release.major >= 11 else "7.5+PTX"
    common = "5.3 6.0 6.1 7.0 7.5" + (" 8.0" if release.major >= 11 else " 3.5 5.0")
    return [made(name, call) for name in (*common.split(), newest)]


def selected_flags(wanted: Traced, release: Release, call: int) -> Traced:
    """The result of cuda_select_nvcc_arch_flags(). On a machine without a GPU, Auto is Common."""
    names = wanted.matches(re.compile(r"[^;\s]+"))
    if wanted.text in ("", UNSET, "Auto", "Common"):
        names = common_architectures(release, call)
    elif wanted.text == "All":
        names = [made(name, call) for name in _FAMILIES if name != "Fermi"]
    return joined((flag for name in names for flag in _flags(name)), ";")


def _flags(name: Traced) -> Iterator[Traced]:
    if is_opaque(name.text):
        yield name
        return
    plain = name.text.removesuffix("+PTX")
    numbers = _FAMILIES.get(plain, re.sub(r"\(.*|\.", "", plain)).split()
    codes = [(number, "sm") for number in numbers] + [
        (each, "compute") for each in numbers[-1:] if plain != name.text
    ]
    for number, kind in codes:
        digits = made(number if number.isalnum() else UNKNOWN, name.origins[0])
        yield joined([made("-gencode;arch=compute_"), digits, made(f",code={kind}_"), digits])

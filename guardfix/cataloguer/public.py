"""Which of the names in the headers are meant for users. The rest could be mistaken for a project's own."""

import re

from guardfix.catalog.entries import Kind
from guardfix.catalog.libraries import PACKAGES
from guardfix.cataloguer import layout
from guardfix.cataloguer.cursors import Seen

_INTERNAL = re.compile(
    r"__(internal|cuda|cufft|curand|nvvm_|nv_(tex|itex|isurf|surf))|_[a-zA-Z]|.*_(impl|helper|internal)$"
    r"|.*\.(_|reserved|pad)"
)
_PACKAGED = "|".join(PACKAGES)
_MACRO_PREFIX = re.compile(
    rf"(cu|cuda|{_PACKAGED})[A-Z]|(CU|CUDA|CUDART|CUBLASLT|CUB|THRUST|{_PACKAGED.upper()})_|__thrust_"
)
_HELPER_MACRO = re.compile(
    r".*(_H_*|_CUH_*|API|_IMPL\d*|_DETAIL_.*|_INTERNAL.*|_DEPRECATED.*|_CPP_VERSION)$|(CUB|THRUST)_(PP|COMP)_"
)
# nvcc's annotations, without the words that host_defines.h takes over from host compilers or keeps to itself.
_ANNOTATION = re.compile(
    r"__(?!(annotate|location|inline|noinline|restrict|volatile|thread|import|export)__)[a-z_]+__"
)
_NAMESPACES = ("cooperative_groups", "cub", "cuda", "nvcuda", "thrust")
_PRIVATE_PART = re.compile(r"_.*|.*(details?|internal|impl)(_\w+)?|cuda_cub")
_REACHED_INTO = ("cub", "thrust")  # Projects use and specialise their internals too.


def is_public_global(seen: Seen) -> bool:
    library = layout.library_of(seen.file)
    if seen.name.startswith("operator"):
        return library == "half"
    if library == "curand" and not seen.name.lower().startswith(("curand", "skipahead", "mtgp32")):
        return False
    return (
        seen.kind is not Kind.NAMESPACE
        and library not in layout.TEMPLATE_LIBRARIES
        and not _INTERNAL.match(seen.name)
    )


def is_public_macro(macro: Seen) -> bool:
    """A macro with no body is an include guard or a switch."""
    if macro.file == "crt/host_defines.h":
        return bool(_ANNOTATION.fullmatch(macro.name))
    return bool(macro.target and _MACRO_PREFIX.match(macro.name)) and not _HELPER_MACRO.match(macro.name)


def is_public_scoped(name: str) -> bool:
    root = name.partition("::")[0]
    is_hidden = "::_" in name or "::cub::" in name or (root not in _REACHED_INTO and is_internal(name))
    return root in _NAMESPACES and not is_hidden


def is_internal(name: str) -> bool:
    """Whether a namespaced name is one that its library does not document."""
    return "::" in name and any(_PRIVATE_PART.fullmatch(part) for part in name.split("::"))


def is_includable(file: str) -> bool:
    """Projects also include private headers of the template libraries, though never the deepest."""
    if layout.library_of(file) in layout.TEMPLATE_LIBRARIES:
        return "/__" not in file and "/libcxx/" not in file
    return file.endswith(".h")

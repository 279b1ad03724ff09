"""What the catalog knows of one name."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from guardfix.model import Release

# The `type` of an alias template, or of a name that a using-declaration brings into a namespace.
ALIAS = "alias"


class Kind(StrEnum):
    FUNCTION = "function"
    TYPE = "type"
    FIELD = "field"
    ENUMERATOR = "enumerator"
    MACRO = "macro"
    VARIABLE = "variable"
    NAMESPACE = "namespace"
    HEADER = "header"
    BUILTIN = "builtin"
    PTX = "ptx"


class Parameter(NamedTuple):
    type: str
    name: str
    optional: bool = False


class Signature(NamedTuple):
    result: str
    parameters: tuple[Parameter, ...]
    variadic: bool = False
    cpp_only: bool = False  # An overload that C does not see.
    template: bool = False
    least_arch: int = 0  # Device passes below this __CUDA_ARCH__ do not see it.
    nvcc_only: bool = False  # A plain host compiler does not see it.
    device_only: bool = False  # Host code cannot call it.


Members = tuple[tuple[str, str], ...]  # Each enumerator with its value, or each field with its type.


class Declaration(NamedTuple):
    """A name as one release declares it."""

    signatures: tuple[Signature, ...] = ()  # Of a function, or of the function that a macro stands for.
    type: str = ""  # Of a field or variable; an enumerator's enum; what a typedef names; "struct", "enum"...
    least_arch: int = 0
    nvcc_only: bool = False
    is_macro: bool = False  # `#ifdef` sees it.
    # Set where only an update of the release has it: the library's (major, minor, patch) from then on.
    from_update: tuple[int, ...] | None = None
    # Of a type that can be declared where it is missing, in its first release. An opaque struct has none.
    members: Members | None = None


class Entry(NamedTuple):
    """A release that is in neither `present` nor `absent` is unknown."""

    name: str  # cudaMalloc, cudaDeviceProp.clockRate, cub::Max, cuda_fp8.h, ptx:movmatrix
    kind: Kind
    library: str
    header: str  # The public header to include.
    present: Mapping[Release, Declaration]
    absent: frozenset[Release]
    device_passes_only: bool = False  # Where it is absent, nvcc's host pass still takes it.

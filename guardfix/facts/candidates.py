"""A byte scan for the words that may fail in the range. Most files end here."""

import os
from functools import cache, lru_cache
from typing import NamedTuple

from guardfix.catalog.libraries import PACKAGES
from guardfix.catalog.macros import is_toolkit_header, uncovered_library
from guardfix.catalog.names import changing_names, lookup, scoped_words, struct_names, struct_of
from guardfix.cpp import scans
from guardfix.cpp.text import Source
from guardfix.facts.borrowed import Borrowing
from guardfix.facts.standard import Lending, standard_words
from guardfix.files.listing import CUDA_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Release

NAMESPACES = ("cub", "thrust", "cuda", "cooperative_groups")
# The libraries' own macros for their namespaces, which projects use too.
QUALIFIERS = {"CUB_NS_QUALIFIER": "cub", "THRUST_NS_QUALIFIER": "thrust"}
OPENERS = {"CUB_NAMESPACE_BEGIN": "cub", "THRUST_NAMESPACE_BEGIN": "thrust"}
ASM = ("asm", "__asm", "__asm__")
DEVICE_WAIT = "cudaDeviceSynchronize"
OLD_NODE_PARAMETERS = ("CUDA_KERNEL_NODE_PARAMS_v1", "CUDA_KERNEL_NODE_PARAMS_st")
LIBRARY_PREFIXES = ("cu", "CU", "__nv", "PFN_", *PACKAGES, *map(str.upper, PACKAGES))
# As a macro that joins its arguments gets them: `CONCAT(PFN_, name)`.
LONE_PREFIXES = (
    "cu",
    "cuda",
    "PFN_",
    "PFN_cu",
    "cublas",
    "cusparse",
    "cusolver",
    "cufft",
    "curand",
    "nvrtc",
    "nvml",
)
HALF_TYPES = (
    "half",
    "half2",
    "__half",
    "__half2",
    "nv_bfloat16",
    "nv_bfloat162",
    "__nv_bfloat16",
    "__nv_bfloat162",
)
_BACKEND_MACROS = (
    "__HIPCC__",
    "__HIP_PLATFORM_AMD__",
    "__HIP_PLATFORM_HCC__",
    "USE_ROCM",
    "USE_HIP",
    "__MUSACC__",
)
_MOST_SEARCHES = 30  # Listing all the words of a file costs about as much.
_HALF_TYPES = frozenset(name.encode() for name in HALF_TYPES)
_HALF_MARKS = (b"__device__", b"__global__", b"cuda_fp16.h", b"cuda_bf16.h")
_OLD_NODES = frozenset(name.encode() for name in OLD_NODE_PARAMETERS)
_NAMESPACES = frozenset(name.encode() for name in NAMESPACES)
_LONE_PREFIXES = frozenset(prefix.encode() for prefix in LONE_PREFIXES)
_PREFIXES = tuple(prefix.encode() for prefix in LIBRARY_PREFIXES)


class Hits(NamedTuple):
    names: frozenset[str]  # Global names.
    fields: frozenset[str]
    members: frozenset[str]  # Of NVIDIA's namespaces.
    instructions: frozenset[str]
    namespaces: frozenset[str]
    headers: frozenset[str]
    half_types: frozenset[str]  # Their operators came late for old architectures.
    pastes: bool  # A macro pastes onto a library's prefix.
    stops: bool  # It has an #error that may follow a test of a version.
    copies: bool  # It includes CUB by a path of its own.
    clashes: bool  # It includes the older header of cuBLAS or NVTX, or has stubs of NVTX.
    borrowed: frozenset[str]  # Basic headers that it seems to get on some releases only.
    standard: frozenset[str]  # Standard headers that it seems to get only through the toolkit's.
    old_nodes: bool  # It names the first version of a kernel node's parameters.
    waits: bool  # It seems to call cudaDeviceSynchronize in device code.


class Learnt(NamedTuple):
    """What scanning the targets leaves in a scanner."""

    words: list[set[bytes]]
    backend_macros: set[str]
    uncovered: set[str]


class Scanner:
    def __init__(self, releases: tuple[Release, ...]) -> None:
        self._releases = frozenset(releases)
        self._scopes = scoped_words(releases)
        markers = (*NAMESPACES, *ASM, *_BACKEND_MACROS, "error", DEVICE_WAIT, *OLD_NODE_PARAMETERS)
        self._markers = frozenset(word.encode() for word in (*markers, *QUALIFIERS, *OPENERS))
        self._changing, self._structs = changing_names(releases), struct_names()
        self._wanted = self._changing | self._markers | self._structs | _HALF_TYPES | _LONE_PREFIXES
        self._wanted |= standard_words()
        self._found: dict[bytes, set[bytes]] = {}  # By a file's contents.
        self._searches = 0
        self._borrowing = lru_cache(maxsize=1)(Borrowing)
        self._lending = lru_cache(maxsize=1)(Lending)
        self._missing_header = cache(self._judge_header)
        self.backend_macros: set[str] = set()  # Those of other back ends that the scanned files name.
        self.uncovered: set[str] = set()

    def scan(self, tree: Tree, path: str) -> Hits | None:
        """None if nothing in the file can fail."""
        if not (data := tree.data(path)):
            return None
        found = self._words(data)
        markers = {word.decode() for word in found & self._markers}
        self.backend_macros.update(markers.intersection(_BACKEND_MACROS))
        by_scope: dict[str, set[str]] = {"global": set(), "field": set(), "qualified": set(), "ptx": set()}
        for word in (found & self._changing) - (self._markers - _OLD_NODES):
            for scope in self._scopes.get(word, "global").split():
                by_scope[scope].add(word.decode())
        namespaces = frozenset(name for name in markers.intersection(NAMESPACES) if _is_namespace(name, data))
        namespaces |= {name for macro, name in (QUALIFIERS | OPENERS).items() if macro in markers}
        has_members = namespaces or (path.endswith(CUDA_SUFFIXES) and b"::" in data)
        included = (*tree.included_names(path), *scans.headers_in_macros(data))
        if b"cudaDeviceProp" in found and b"##" in data and scans.pastes_member(data):
            tree.unchecked["fields whose names a macro pastes together"].add(path)
        standard = found & standard_words()
        hits = Hits(
            names=frozenset(by_scope["global"]),
            fields=frozenset(by_scope["field"]),
            members=frozenset(by_scope["qualified"] if has_members else ()),
            instructions=frozenset(() if markers.isdisjoint(ASM) else by_scope["ptx"]),
            namespaces=namespaces,
            headers=frozenset(filter(None, map(self._missing_header, included))),
            half_types=frozenset(
                word.decode()
                for word in found & _HALF_TYPES
                if path.endswith(CUDA_SUFFIXES) or any(mark in data for mark in _HALF_MARKS)
            ),
            pastes=any(b"(%b," % prefix in data for prefix in found & _LONE_PREFIXES)
            or (b"##" in data and any(it.startswith(_PREFIXES) for it in scans.words_before_pastes(data))),
            stops="error" in markers and scans.has_error_after_version_test(data),
            copies=any(b"/cub/" in name for name in tree.included_names(path)),
            clashes=any(name == b"cublas.h" or name.startswith(b"nvToolsExt") for name in included)
            or _has_nvtx_macros(data),
            borrowed=self._borrowing(tree).headers_borrowed_by(path),
            standard=self._lending(tree).headers_lent_to(path, standard) if standard else frozenset(),
            old_nodes=not markers.isdisjoint(OLD_NODE_PARAMETERS),
            waits=DEVICE_WAIT in markers and scans.names_in_device_code(data, DEVICE_WAIT.encode()),
        )
        return hits if any(hits) else None

    def learnt(self, tree: Tree) -> Learnt:
        words = [self._words(tree.data(path) or b"") for path in tree.targets]
        return Learnt(words, self.backend_macros, self.uncovered)

    def adopt(self, tree: Tree, learnt: Learnt) -> None:
        """Takes over what a scanner in another process has learnt of the same tree."""
        self._found.update(zip((tree.data(path) or b"" for path in tree.targets), learnt.words, strict=True))
        self.backend_macros |= learnt.backend_macros
        self.uncovered |= learnt.uncovered

    def structs_in(self, tree: Tree, path: str) -> frozenset[str]:
        """The catalogued structs that a file names."""
        named = self._words(tree.data(path) or b"") & self._structs
        return frozenset(filter(None, (struct_of(word.decode()) for word in named)))

    def maybe_naming(self, tree: Tree, sources: list[Source], word: str) -> list[Source]:
        """Without most of those that lack the word."""
        if (wanted := word.encode("latin-1")) in self._wanted:
            return [source for source in sources if wanted in self._words(tree.data(source.path) or b"")]
        self._searches += 1
        if self._searches < _MOST_SEARCHES or not word.isascii() or not word.isidentifier():
            return [source for source in sources if word in source.code]
        return [source for source in sources if wanted in source.derived(scans.words_of)]

    def names_namespace(self, tree: Tree, path: str) -> bool:
        return not _NAMESPACES.isdisjoint(self._words(tree.data(path) or b""))

    def _words(self, data: bytes) -> set[bytes]:
        if data not in self._found:
            self._found[data] = scans.words_among(data, self._wanted)
        return self._found[data]

    def _judge_header(self, included: bytes) -> str | None:
        """Its name, if a release of the range lacks it."""
        name = os.fsdecode(included)
        if library := uncovered_library(name):
            self.uncovered.add(library)
        entry = lookup(name) if is_toolkit_header(name) else None
        return name if entry and not entry.absent.isdisjoint(self._releases) else None


def _has_nvtx_macros(data: bytes) -> bool:
    defined = scans.defined_macros(data.decode("latin-1")) if b"nvtx" in data else ()
    return any(name.startswith("nvtx") for name in defined)


def _is_namespace(name: str, data: bytes) -> bool:
    return any(f"{name}{after}".encode() in data for after in ("::", " ::", ";")) or (
        f"namespace {name}".encode() in data and (name != "cuda" or b"<cuda/" in data)
    )

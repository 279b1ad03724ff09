"""What one release's headers declare, put together from several compiler passes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from statistics import mode
from typing import NamedTuple

from guardfix.catalog.entries import Declaration, Kind, Signature
from guardfix.cataloguer import layout, public
from guardfix.cataloguer.cursors import Seen
from guardfix.cataloguer.parsing import Parsed, Pass

Parse = Callable[[Pass], Parsed]
Graph = Mapping[str, Collection[str]]

# `#define cuMemAlloc cuMemAlloc_v2`, or the same inside the macro that picks the per-thread variant.
_ALIAS = re.compile(r"([A-Za-z_]\w*)|__CUDA\w*_API_PT\w+ \( (\w+) \)")
# `#define PFN_cuMemcpy __API_TYPEDEF_PTDS(PFN_cuMemcpy, 4000, 7000)` stands for PFN_cuMemcpy_v4000.
_VERSIONED = re.compile(r"__API_TYPEDEF_PT\w+ \( (\w+) , (\d+) , \d+ \)")
# Below sm_70 these end in an #error on every release, and what is parsed after that means nothing.
_STOPS_EARLY = ("cuda_awbarrier", "cuda_pipeline")


class Found(NamedTuple):
    kind: Kind | None
    files: tuple[str, ...]  # Those that declare it.
    header: str
    declaration: Declaration


@dataclass
class Snapshot:
    files: list[str]
    names: dict[str, Found] = field(default_factory=dict)  # Fields are named by their struct's tag.
    tags: dict[str, str] = field(default_factory=dict)  # The struct or enum that a type's name resolves to.
    values: dict[str, int] = field(default_factory=dict)  # Of the version macros.
    includes: dict[str, list[str]] = field(default_factory=dict)
    defines: dict[str, list[str]] = field(default_factory=dict)  # The version macros of each header.
    # Not among the names, yet perhaps there: macros with no body, or for other platforms and options.
    unlisted: list[str] = field(default_factory=list)

    def has_component(self, file: str) -> bool:
        """Whether the package that would hold the file was read. If not, its names are unknown."""
        component = layout.component_of(file)
        return component is not None and component.roots[0] in self.files


def take(files: Sequence[str], architectures: Sequence[int], parse: Parse) -> Snapshot:
    """With no architectures, only what host passes see."""
    roots = tuple(layout.c_roots(files))
    templates = ("cuda_runtime.h", *layout.template_roots(files))
    device_roots = tuple(root for root in roots if layout.library_of(root) in ("device", "half"))
    host, plain = parse(Pass(roots)), parse(Pass(roots, nvcc=False))
    c = parse(Pass(roots, "c11", nvcc=False, preprocessor=False))
    devices = {
        arch: parse(Pass(("cuda_runtime.h", *device_roots), arch=arch, preprocessor=False))
        for arch in architectures
    }
    for parsed in devices.values():
        parsed.declarations = [seen for seen in parsed.declarations if not seen.file.startswith(_STOPS_EARLY)]
    # A name that either dialect or either side has is present.
    scoped = [parse(Pass(templates))]
    scoped += [parse(Pass(templates, "c++20", arch=arch)) for arch in architectures[-1:]]

    snapshot = Snapshot(list(files), values=scoped[0].values | host.values)
    snapshot.includes = _merged_graph([host, plain, *scoped])
    headers = _Headers(snapshot.includes, roots)
    _add_globals(snapshot, _Visibility(host, plain, c, devices), headers)
    _add_macros(snapshot, scoped[0].macros | plain.macros | host.macros, plain, headers)
    _add_scoped(snapshot, [host, *devices.values(), *scoped], headers)
    snapshot.defines = _version_macros_by_header(snapshot.values, plain, scoped[0])
    return snapshot


def distances(graph: Graph, start: str) -> dict[str, int]:
    """The files that `start` leads to, each with its number of steps."""
    found, queue = {start: 0}, [start]
    for file in queue:
        for included in sorted(graph.get(file, ())):
            if included not in found:
                found[included] = found[file] + 1
                queue.append(included)
    return found


def _merged_graph(passes: Iterable[Parsed]) -> dict[str, list[str]]:
    graph: dict[str, set[str]] = defaultdict(set)
    for parsed in passes:
        for file, included in parsed.includes.items():
            graph[file] |= included
    return {file: sorted(included) for file, included in sorted(graph.items())}


class _Headers:
    """Picks the public header through which users get a file's names."""

    def __init__(self, graph: Graph, roots: Sequence[str]) -> None:
        self._roots = {root: distances(graph, root) for root in roots}
        self._public = {file: distances(graph, file) for file in layout.template_roots(graph)}
        self._includers = Counter(file for reached in self._public.values() for file in reached)

    def of(self, file: str) -> str:
        library = layout.library_of(file)
        if library not in layout.TEMPLATE_LIBRARIES:
            if file in self._roots and file not in self._roots["cuda_runtime.h"]:
                return file
            return next((root for root, reached in self._roots.items() if file in reached), file)
        if file in self._public:
            return file
        # cuda/std/__utility/move.h belongs to cuda/std/utility, whatever else includes it.
        words = {part.strip("_").partition(".")[0] for part in file.split("/")}
        ranked = [
            (PurePosixPath(header).stem not in words, reached[file], -self._includers[header], header)
            for header, reached in self._public.items()
            if file in reached and layout.library_of(header) == library
        ]
        return min(ranked)[-1] if ranked else file


def _key(seen: Seen) -> tuple[str, ...]:
    parameters = seen.signature.parameters if seen.signature else ()
    return (seen.name, *(parameter.type for parameter in parameters))


class _Visibility:
    """Which compilers and architectures see each declaration."""

    def __init__(self, host: Parsed, plain: Parsed, c: Parsed, devices: Mapping[int, Parsed]) -> None:
        self.passes = [host, plain, *devices.values()]
        # A plain compiler drops `__device__`, so its declarations count only where nvcc has none.
        by_nvcc = [seen for parsed in (host, *devices.values()) for seen in parsed.declarations]
        keys = set(map(_key, by_nvcc))
        self.declarations = by_nvcc + [seen for seen in plain.declarations if _key(seen) not in keys]
        self._plain = set(map(_key, plain.declarations))
        self._c = {seen.name: seen.signature for seen in c.declarations}
        self._devices = {arch: set(map(_key, parsed.declarations)) for arch, parsed in devices.items()}

    def least_arch(self, seen: Seen) -> int:
        least = next((arch for arch, keys in self._devices.items() if _key(seen) in keys), 0)
        return least if least > min(self._devices, default=0) else 0

    def declaration(self, group: Sequence[Seen]) -> Declaration:
        overloads: dict[tuple[str, ...], list[Seen]] = defaultdict(list)
        for seen in group:
            overloads[_key(seen)].append(seen)
        signatures = [
            self._signature(same[0], _combined([seen.signature for seen in same if seen.signature]))
            for same in overloads.values()
            if same[0].signature
        ]
        return Declaration(
            signatures=tuple(sorted(signatures, key=lambda s: (s.cpp_only, s.template, s.parameters))),
            type=group[0].type,
            least_arch=min(map(self.least_arch, group)),
            nvcc_only=self._plain.isdisjoint(overloads),
            members=next((seen.members for seen in group if seen.members is not None), None),
        )

    def _signature(self, seen: Seen, signature: Signature) -> Signature:
        in_c = self._c.get(seen.name)
        return signature._replace(
            cpp_only=signature.template or in_c is None or _c_types(in_c) != _c_types(signature),
            least_arch=self.least_arch(seen),
            nvcc_only=_key(seen) not in self._plain,
        )


def _combined(declarations: Sequence[Signature]) -> Signature:
    """The device runtime declares many host functions too, for device code and without their defaults."""
    fullest = max(declarations, key=lambda s: (sum(p.optional for p in s.parameters), not s.device_only))
    return fullest._replace(device_only=all(signature.device_only for signature in declarations))


def _c_types(signature: Signature) -> list[str]:
    return [re.sub(r"\b(struct|enum|union) |(__)?restrict", "", p.type) for p in signature.parameters]


def _add_globals(snapshot: Snapshot, visibility: _Visibility, headers: _Headers) -> None:
    system = set[str]().union(*(parsed.system_names for parsed in visibility.passes))
    groups: dict[str, list[Seen]] = defaultdict(list)
    for seen in visibility.declarations:
        if "::" not in seen.name and seen.name not in system and public.is_public_global(seen):
            groups[seen.name].append(seen)
    for name, group in groups.items():
        # A function may share its name with a struct, which then needs its keyword.
        group = [seen for seen in group if seen.signature] or group
        first = group[0]
        files = tuple(dict.fromkeys(seen.file for seen in group))
        # Another header may declare a type ahead, but only its own declares it and defines it too.
        header = mode(headers.of(seen.file) for seen in (group if first.kind is Kind.TYPE else [first]))
        snapshot.names[name] = Found(first.kind, files, header, visibility.declaration(group))
        if first.target:
            snapshot.tags[name] = first.target


def _add_macros(snapshot: Snapshot, macros: Mapping[str, Seen], plain: Parsed, headers: _Headers) -> None:
    declared = dict(snapshot.names)
    for name, macro in macros.items():
        target = _resolve(name, macros)
        in_c_library = layout.library_of(macro.file) not in layout.TEMPLATE_LIBRARIES
        if target in declared and in_c_library:
            found = declared[target]
            if target in snapshot.tags:
                snapshot.tags[name] = snapshot.tags[target]
            if found.kind is Kind.TYPE and target != name:
                found = found._replace(declaration=found.declaration._replace(type=target, members=None))
            declaration = found.declaration._replace(is_macro=True)
            snapshot.names[name] = Found(found.kind, (macro.file,), headers.of(macro.file), declaration)
        elif name in snapshot.values or public.is_public_macro(macro):
            declaration = Declaration(
                signatures=(macro.signature,) if macro.signature and in_c_library else (),
                nvcc_only=in_c_library and name not in plain.macros,
                is_macro=True,
            )
            snapshot.names[name] = Found(Kind.MACRO, (macro.file,), headers.of(macro.file), declaration)


def _resolve(name: str, macros: Mapping[str, Seen]) -> str:
    expanded = set()
    while name in macros and name not in expanded and not macros[name].signature:
        expanded.add(name)
        alias = _ALIAS.fullmatch(_VERSIONED.sub(r"\1_v\2", macros[name].target))
        name = (alias[1] or alias[2]) if alias else name
    return name


def _add_scoped(snapshot: Snapshot, passes: Sequence[Parsed], headers: _Headers) -> None:
    members: dict[str, dict[str, list[Seen]]] = defaultdict(lambda: defaultdict(list))
    for seen in dict.fromkeys(seen for parsed in passes for seen in parsed.declarations):
        if "::" in seen.name or seen.kind is Kind.NAMESPACE:
            namespace, _, word = seen.name.rpartition("::")
            members[namespace][word].append(seen)
    borrowed: dict[str, set[str]] = defaultdict(set)
    for namespace, lender in set[tuple[str, str]]().union(*(parsed.borrowed for parsed in passes)):
        borrowed[namespace].add(lender)
    for namespace in list(borrowed):  # A class comes along with its methods.
        for lender in distances(borrowed, namespace):
            for word, group in members.get(lender, {}).items():
                if group[0].kind is Kind.TYPE and lender != namespace:
                    borrowed[f"{namespace}::{word}"].add(f"{lender}::{word}")
    for namespace in sorted({*members, *borrowed}):
        owner = snapshot.names.get(namespace)
        if public.is_internal(namespace) and not (owner and owner.kind is Kind.NAMESPACE):
            continue  # An internal class is catalogued without its methods.
        for lender in distances(borrowed, namespace) if namespace else [""]:
            for word, group in members.get(lender, {}).items():
                name = f"{namespace}::{word}".removeprefix("::")
                if public.is_public_scoped(name) and name not in snapshot.names:
                    snapshot.names[name] = _scoped(word, group, headers)


def _scoped(word: str, group: Sequence[Seen], headers: _Headers) -> Found:
    """Of the files that declare a name, its home is the one named after it, and no forward header."""
    kind = next((seen.kind for seen in group if seen.kind), None)
    files = list(dict.fromkeys(seen.file for seen in group))
    plain = word.replace("_", "").lower()
    files.sort(
        key=lambda file: (
            file.rpartition("/")[2].partition(".")[0].replace("_", "") != plain,
            "fwd" in file,
            not layout.is_public(file),
        )
    )
    home = files[:1] if kind is Kind.NAMESPACE else files
    signatures = tuple(sorted({seen.signature for seen in group if seen.signature}))
    # Of tiled_partition's overloads, the last is the template that most code calls.
    declaration = Declaration(signatures, group[-1 if kind is Kind.FUNCTION else 0].type)
    return Found(kind, tuple(home), headers.of(files[0]), declaration)


def _version_macros_by_header(
    values: Collection[str], plain: Parsed, templates: Parsed
) -> dict[str, list[str]]:
    """A C header's are those that it defines for any compiler. A template header's are its libraries' own."""
    defines = {}
    for parsed, wanted in ((plain, False), (templates, True)):
        homes = {name: macro.file for name, macro in parsed.macros.items() if name in values}
        for header in parsed.includes:
            if (layout.library_of(header) in layout.TEMPLATE_LIBRARIES) == wanted:
                reached = distances(parsed.includes, header)
                defines[header] = sorted(
                    name
                    for name, home in homes.items()
                    if home in reached and (layout.library_of(home) in layout.TEMPLATE_LIBRARIES) == wanted
                )
    return defines

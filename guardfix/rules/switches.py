"""The macros in a finding's condition that no `-D` sets: include guards, and those of a config.h.in."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from guardfix.cpp.text import Source, Unreadable
from guardfix.files.listing import HEADER_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.model import Finding
from guardfix.model.reach import EVERY, Reach, both, negated, option, options_in
from guardfix.preprocess.program import Program

_TOOLKIT_GUARDS = {
    "_COOPERATIVE_GROUPS_H_": "cooperative_groups.h",
    "CUBLAS_API_H_": "cublas_api.h",
    "CUBLAS_V2_H_": "cublas_v2.h",
    "__cuda_cuda_h__": "cuda.h",
    "__CUDA_BF16_H__": "cuda_bf16.h",
    "__CUDA_FP16_H__": "cuda_fp16.h",
    "__CUDA_FP8_H__": "cuda_fp8.h",
    "__CUDA_RUNTIME_H__": "cuda_runtime.h",
    "__CUDA_RUNTIME_API_H__": "cuda_runtime_api.h",
    "_CUFFT_H_": "cufft.h",
    "CURAND_H_": "curand.h",
    "CUSOLVERDN_H_": "cusolverDn.h",
    "CUSOLVER_COMMON_H_": "cusolver_common.h",
    "CUSPARSE_H_": "cusparse.h",
    "__DRIVER_TYPES_H__": "driver_types.h",
    "NV_NPPIDEFS_H": "nppdefs.h",
    "__NVRTC_H__": "nvrtc.h",
    "__VECTOR_TYPES_H__": "vector_types.h",
}
_TEMPLATE = re.compile(r"([^/]+\.(?:h|hh|hpp|hxx|cuh))(?:\.cmake|\.meson|\.in|\.cmake\.in|\.in\.cmake)\Z")
_SETTING = ("cmakedefine", "cmakedefine01", "mesondefine", "undef", "define")
_GUARD_WITHIN = 8192  # Bytes, which leaves room for a licence.
# These read the text that `describe` writes.
_DEFINED = re.compile(r"defined\((\w+)\)")
_TERM = re.compile(
    r"(?<![^( ])(!?)(?:defined\((\w+)\)|(\w+)( [<>=]+ \d+)?)(?=\)*(?:$|;| &&| \|\|| \(always))"
)
_REPEATED = re.compile(r"(\S+ is configured without \w+) \|\| \1\b(?! &&)")
_SAME_HEADER = re.compile(r"((\S+) is configured with[^&|()]*) && \2 is configured")


def first_inclusion(program: Program, source: Source, failing: Reach) -> Reach:
    """The options that hold by themselves, since they only ask that an include guard be undefined."""
    given: Reach = EVERY
    for text in sorted(set(options_in(failing))):
        if (match := _DEFINED.fullmatch(text)) and not both(failing, option(text)):
            naming = program.companions_naming(source.path, match[1])
            if any(_guards_code(each, match[1]) for each in (source, *naming)):
                given = both(given, negated(option(text)))
    return given


def _guards_code(source: Source, name: str) -> bool:
    """`#ifndef X` around code, with `#define X` anywhere in it."""
    for directive, macro in source.defines_by_name.get(name, ()):
        branch = source.branch_at(directive.start)
        if (opener := branch.opener) and len(branch.group) == 1 and macro.body.strip() in ("", "1"):
            test = "".join(f"{opener.kind} {opener.rest}".split())
            is_guard = test in (f"ifndef{name}", f"if!defined({name})", f"if!defined{name}")
            if is_guard and source.has_code(branch.start, branch.end):
                return True
    return False


class Switches:
    """Words such macros as what they stand for."""

    def __init__(self, tree: Tree, findings: Mapping[Finding, Finding]) -> None:
        self._tree, self._findings = tree, findings

    def worded(self) -> dict[Finding, Finding]:
        return {key: self._worded(finding) for key, finding in self._findings.items()}

    def _worded(self, finding: Finding) -> Finding:
        if not (text := finding.condition) or "defined(" not in text:
            return finding
        for name in self._configured.keys() & _DEFINED.findall(text):
            if re.search(rf"(?<![^( ]){name}\b(?!\))", text):  # A test of its value says it all.
                text = re.sub(rf"(?<!!)defined\({name}\) && ", "", text)
        text = _TERM.sub(self._term, text)
        text = _REPEATED.sub(r"\1", text)  # Undefined and 0 are both "without".
        while (shorter := _SAME_HEADER.sub(r"\1 and", text)) != text:
            text = shorter
        return finding._replace(condition=text, expression=finding.condition)

    def _term(self, term: re.Match[str]) -> str:
        negation, tested, name, comparison = term.groups("")
        if header := self._guarded.get(tested):
            return f"{header} is {'not ' * bool(negation)}included"
        if header := self._configured.get(tested or name):
            return f"{header} is configured with{'out' * bool(negation)} {tested or name}{comparison}"
        return term[0]

    @cached_property
    def _guarded(self) -> dict[str, str]:
        """The header of each include guard that a condition tests."""
        tested = {name for each in self._findings.values() for name in _DEFINED.findall(each.condition or "")}
        defining = re.compile(rf"define[ \t]+(?:{'|'.join(sorted(tested))})\s".encode())
        found = dict(_TOOLKIT_GUARDS)
        for path in (path for path in self._tree.source_files if path.endswith(HEADER_SUFFIXES)):
            if defining.search(self._tree.data(path) or b"", 0, _GUARD_WITHIN):
                found |= {
                    source.guards[source.include_guard]: path.rpartition("/")[2]
                    for source in self._read(path)
                    if source.include_guard
                }
        return found

    @cached_property
    def _configured(self) -> dict[str, str]:
        """The generated header that sets each macro."""
        return {
            name: header[1]
            for path in sorted(self._tree.listing.files, reverse=True)
            if path.endswith((".in", ".cmake", ".meson")) and (header := _TEMPLATE.search(path))
            for source in self._read(path)
            for directive in source.directives
            if directive.kind in _SETTING and (directive.kind != "define" or {"@", "$"} & set(directive.rest))
            for name in directive.rest.split()[:1]
        }

    def _read(self, path: str) -> Iterator[Source]:
        """Apart from the tree's own sources, so that a file which cannot be read is no fault of the run."""
        with suppress(Unreadable):
            yield Source(path, self._tree.data(path) or b"")

"""Names in Cython and Go files, which are reported and never edited."""

import re
from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import DEVICE_LIBRARIES, REMOVED, SIGNATURE_CHANGED, gaps, usable
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import readable
from guardfix.model import Finding
from guardfix.model.wording import spans
from guardfix.preprocess.program import Program

# Comments, strings, and blocks that only declare what C provides.
_HIDDEN = re.compile(
    r"""\#.* | "{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} | "[^"\n]*" | '[^'\n]*'
    | ^cdef\ extern.*(?:\n(?:[ \t\r].*|))*""",
    re.M | re.X,
)
_CALL = re.compile(r"(?<![\w.])(\w+)\s*\(")
_DEFINITION = re.compile(r"^[ \t]*c?p?def\b.*", re.M)
_GO_HIDDEN = re.compile(
    r"""//.* | /\*(?s:.*?)\*/ | `[^`]*` | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' """, re.X
)
_IN_C = re.compile(r"(?<![\w.])C\.(\w+)")
_PUNCTUATION = re.compile(r"[][(){},]")
_VERBS = {REMOVED: "was removed in", SIGNATURE_CHANGED: "takes other arguments on"}

_Mention = tuple[Entry, int, int]  # With its offset, and the builds in which it works.


def binding_findings(program: Program, path: str, names: frozenset[str]) -> Iterator[Finding]:
    if not names:
        return
    text = (program.tree.data(path) or b"").decode("latin-1")
    language, mentions = ("cgo", _in_go) if path.endswith(".go") else ("Cython", _in_cython)
    for entry, offset, works in mentions(text, names):
        line, start = text.count("\n", 0, offset) + 1, text.rfind("\n", 0, offset) + 1
        source_line = readable(text[start:].partition("\n")[0].rstrip("\r"))
        for gap in gaps(entry, works):
            if fails_on := buildsets.releases_in(gap.fails & program.selected):
                when = fails_on[0] if gap.rule == REMOVED else spans(fails_on, RELEASES)
                message = f"{entry.name} {_VERBS.get(gap.rule, 'is missing from')} CUDA {when}"
                place, condition = (path, line, offset - start + 1), f"{language} compiles this call"
                yield Finding(*place, entry.name, gap.rule, message, source_line, fails_on, condition)


def _in_cython(text: str, names: frozenset[str]) -> Iterator[_Mention]:
    """The first call of each function that the file does not define."""
    code = _HIDDEN.sub(_blank, text)
    defined = set(_CALL.findall("\n".join(_DEFINITION.findall(code))))
    calls = {call[1]: call for call in reversed(list(_CALL.finditer(code)))}
    for entry in filter(None, map(lookup, sorted((names - defined).intersection(calls)))):
        if entry.kind is Kind.FUNCTION and entry.library not in DEVICE_LIBRARIES:
            yield entry, calls[entry.name].start(), usable(entry)


def _in_go(text: str, names: frozenset[str]) -> Iterator[_Mention]:
    """Each `C.name`, unless the C code in the file's comments may define that name."""
    code = _GO_HIDDEN.sub(_blank, text)
    preamble = set(re.findall(r"\w+", text.partition('import "C"')[0]))
    for match in _IN_C.finditer(code):
        if match[1] in names and match[1] not in preamble and (entry := lookup(match[1])):
            works = usable(entry)
            if entry.kind is Kind.FUNCTION and code.startswith("(", match.end()):
                count = _argument_count(code, match.end())
                works &= buildsets.of_releases(
                    release
                    for release, declared in entry.present.items()
                    if any(len(its.parameters) == count for its in declared.signatures if not its.cpp_only)
                )
            yield entry, match.start(1), works


def _argument_count(code: str, opener: int) -> int:
    depth, count, start = 0, 0, opener + 1
    for sign in _PUNCTUATION.finditer(code, opener):
        depth += (sign[0] in "([{") - (sign[0] in ")]}")
        if not depth or (depth == 1 and sign[0] == ","):
            count, start = count + bool(code[start : sign.start()].strip()), sign.end()
        if not depth:
            break
    return count


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])

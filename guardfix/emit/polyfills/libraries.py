"""The toolkit's libraries that a polyfill is written with. In the shared header no #include precedes it."""

from collections.abc import Iterator

from guardfix.catalog.availability import lacking
from guardfix.catalog.entries import Entry
from guardfix.catalog.libraries import LIBRARIES
from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.fallbacks.names import outline
from guardfix.fallbacks.sites import Polyfill
from guardfix.guards.thresholds import tells_update
from guardfix.preprocess.program import Program


def headers_needed(polyfill: Polyfill, builds: int) -> list[str]:
    """Those that it lists, and those that declare the names in it. A macro needs none until it is used."""
    named = (entry.header for entry in _names_in(polyfill))
    present = {header for header in named if (entry := lookup(header)) and not lacking(entry) & builds}
    return [*polyfill.includes, *sorted(present.difference(polyfill.includes))]


def is_foreign(program: Program, polyfill: Polyfill, used: Entry, source: Source) -> bool:
    """Whether it takes a library that is installed by itself, and that the file's unit does not include."""
    libraries = {entry.library for entry in _names_in(polyfill)}
    if any(tells_update(family, [used]) for family in LIBRARIES[used.library].version_macros):
        libraries.add(used.library)  # Its guard tests the library's own macro.
    missing = {name for name in libraries if LIBRARIES[name].package}
    for other in program.companions(source.path) if missing else ():
        headers = (lookup(name.decode("latin-1")) for name in program.tree.included_names(other.path))
        missing -= {header.library for header in headers if header}
    return bool(missing)


def _names_in(polyfill: Polyfill) -> Iterator[Entry]:
    """Those of the driver and of the separate libraries. A template lists its other headers itself."""
    code = outline(polyfill.text)
    words = code.tokens.difference(code.declared, code.inner) if polyfill.has_tokens else ()
    entries = filter(None, map(lookup, words))
    return (each for each in entries if each.library == "driver" or LIBRARIES[each.library].package)

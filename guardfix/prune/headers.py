"""Which headers go altogether: those that pruning empties, and those that only dead branches included."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence

from guardfix.cpp.text import Directive, Source
from guardfix.fallbacks.snippets import snippet
from guardfix.files.listing import HEADER_SUFFIXES
from guardfix.model import Edit
from guardfix.model.edits import apply_edits
from guardfix.preprocess.program import Program

Inclusions = dict[Source, list[Directive]]


def is_cut(directive: Directive, edits: Sequence[Edit]) -> bool:
    return any(edit.start <= directive.start and directive.end <= edit.end for edit in edits)


class Headers:
    def __init__(self, program: Program) -> None:
        self._program, self._tree = program, program.tree

    def losing_includes(self, source: Source, edits: Sequence[Edit]) -> Iterator[str]:
        """The project's files of which the edits take out an #include."""
        found = (self._target(source, each) for each in source.includes if is_cut(each, edits))
        return filter(None, found)

    def inclusions_if_dead(self, header: Source, edits: Mapping[str, Sequence[Edit]]) -> Inclusions | None:
        """All that includes the header, if nothing needs it once the edits are made."""
        if not header.path.endswith(HEADER_SUFFIXES):
            return None
        own = edits.get(header.path, ())
        rest = Source(header.path, apply_edits(header.text.encode("latin-1"), own))
        is_empty = bool(own) and _is_empty(rest)
        if not (is_empty or self._is_private(rest)) or (inclusions := self._inclusions(header)) is None:
            return None
        cut = [is_cut(each, edits.get(source.path, ())) for source, its in inclusions.items() for each in its]
        return inclusions if cut and (is_empty or all(cut)) else None

    def _is_private(self, header: Source) -> bool:
        """Code outside the tree may include a header that is installed, and this one's own includes."""
        if header.text.startswith(snippet("header").partition("\n")[0], header.first):
            return True
        includes_others = any(self._target(header, each) for each in header.includes)
        return "include" not in header.path.split("/") and not includes_others

    def _inclusions(self, header: Source) -> Inclusions | None:
        """None if anything else names it or its include guard, as a list of files to install does."""
        tree, name = self._tree, os.fsencode(posixpath.basename(header.path))
        guard = header.guards[header.include_guard].encode("latin-1") if header.include_guard else None
        is_configured = header.path == tree.settings.compat_header
        found: Inclusions = {}
        for path in tree.listing.files:
            data = b"" if path == header.path else tree.data(path) or b""
            if guard and guard in data:
                return None
            if name not in data or (is_configured and path.endswith(".toml")):
                continue
            if path not in tree.source_files or not (source := tree.source(path)):
                return None
            found[source] = [each for each in source.includes if self._target(source, each) == header.path]
            if len(found[source]) < data.count(name):
                return None
        return found

    def _target(self, source: Source, directive: Directive) -> str | None:
        folders = tuple(self._tree.real_path(str(folder)) for folder in self._tree.settings.include_dirs)
        found = self._program.includes.resolve(source.path, source.includes[directive], folders)
        return found if isinstance(found, str) else None


def _is_empty(header: Source) -> bool:
    """Comments, `#pragma once` and an include guard give a build nothing."""
    others = [each for each in header.directives if (each.kind, each.rest.strip()) != ("pragma", "once")]
    return not header.has_code(0, len(header.code)) and len(others) == (3 if header.include_guard else 0)

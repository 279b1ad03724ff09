"""A byte scan for the files that the audit has anything to say about."""

import re
from fnmatch import translate

from guardfix.builds.languages import LANGUAGES
from guardfix.cpp.scans import may_name_version_macro, release_rows
from guardfix.files.listing import BINDING_SUFFIXES
from guardfix.files.tree import Tree
from guardfix.rules.registry import Reads

_SPEAKS_OF_NVCC = (b"cuda", b"nvcc", b"gencode", b"nvtoolsext", b"=sm_", b" sm_")


def build_scripts(tree: Tree) -> dict[str, list[str]]:
    """For each language, its files that speak of CUDA."""
    groups = (f"(?P<{each.name}>{'|'.join(map(translate, each.patterns))})" for each in LANGUAGES)
    claim = re.compile("|".join(groups) or "(?!)").match
    found: dict[str, list[str]] = {}
    for path in tree.selected(("",)):
        if (match := claim(path.rpartition("/")[2])) and match.lastgroup:
            text = (tree.data(path) or b"").lower()
            if any(word in text for word in _SPEAKS_OF_NVCC):
                found.setdefault(match.lastgroup, []).append(path)
    return found


def suspects(tree: Tree) -> dict[Reads, list[str]]:
    """Empty if the audit would find nothing."""
    sources = {path: tree.data(path) or b"" for path in tree.targets if not path.endswith(BINDING_SUFFIXES)}
    found = {
        Reads.GUARDS: [path for path, data in sources.items() if may_name_version_macro(data)],
        Reads.TABLES: [path for path, data in sources.items() if release_rows(data)],
    }
    if tree.settings.min_driver:
        found |= {Reads.DRIVER_CALLS: list(sources), Reads.LEAST_DRIVER: [next(iter(tree.targets), "")]}
    return {reads: paths for reads, paths in found.items() if paths}

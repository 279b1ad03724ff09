"""Which file of the tree an import means, found without parsing."""

import posixpath
import re
from collections.abc import Iterator

from guardfix.builds.scripts.calls import script_text
from guardfix.files.tree import Tree

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from ([\w.]+) +)?import +(\([^)]*\)|.*)")
# Any other module would lead into the product itself, which takes long to follow and builds nothing.
_FOR_THE_BUILD = re.compile(r"nvcc|NVCC|gencode|=(?:sm|compute)_|-std=|nvToolsExt")
_SETTINGS = re.compile(
    r"(?m)^\s*\w+ *= *[\[(]?\s*[\"']?[2-9]\.?\d\b[\"']?\s*[,; ]\s*[\"']?\d|sm_\d|c\+\+\d"
    r"|^\s*\w*(?i:arch|sm|capabilit|cc|std|standard)\w* *= *[\[(]?\s*[\"']?\d"
)
_LARGEST_SETTINGS = 10_000


def module_path(tree: Tree, script: str, importer: str, name: str) -> str | None:
    """`name` has a leading dot for each level of a relative import."""
    # What PyTorch does with the flags is known, also in its own tree.
    if name.endswith("cpp_extension") or not _starts_a_build(tree, script):
        return None
    level, folder = len(name) - len(name.lstrip(".")), posixpath.dirname(script)
    stem = name[level:].replace(".", "/")
    folders = [posixpath.join(posixpath.dirname(importer), *[".."] * (level - 1))] if level else [folder, ""]
    ends = (f"{stem}.py", posixpath.join(stem, "__init__.py"))
    paths = [posixpath.normpath(posixpath.join(each, end)) for each in folders for end in ends]
    found = [path for path in paths if not path.startswith("../") and tree.exists(path)][:1]
    if not found and not level and "sys.path" in (text := script_text(tree, script)):
        # A folder that the script adds to the search path is one that it names.
        namesakes = (path for path in tree.listing.files if path.endswith(f"/{ends[0]}"))
        found = [it for it in namesakes if posixpath.basename(it[: -len(ends[0]) - 1]) in text]
    text = script_text(tree, found[0]) if len(found) == 1 else ""
    is_wanted = _FOR_THE_BUILD.search(text) or (len(text) < _LARGEST_SETTINGS and _SETTINGS.search(text))
    return found[0] if is_wanted else None


def imported_paths(tree: Tree, script: str) -> Iterator[str]:
    for module, listed in _IMPORT.findall(script_text(tree, script)) if _starts_a_build(tree, script) else ():
        names = re.findall(r"(?:\A\(?|,)\s*([\w.]+)", listed)
        for name in [module, *(submodule(module, it) for it in names)] if module else names:
            if path := module_path(tree, script, script, name):
                yield path


def submodule(package: str, name: str) -> str:
    return package + "." * (not package.endswith(".")) + name


def _starts_a_build(tree: Tree, script: str) -> bool:
    """A package's other modules are followed from their importer, and tests import the product."""
    folder, name = posixpath.split(script)
    if re.search(r"(?:\A|/)test(?:s?/|_)", script):
        return False
    return name in ("setup.py", "build.py") or not tree.exists(posixpath.join(folder, "__init__.py"))

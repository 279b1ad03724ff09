"""The project's own switches, such as USE_OLD_API, that only dead branches define."""

from collections.abc import Collection, Mapping, Sequence

from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.files.tree import Tree
from guardfix.model import Edit
from guardfix.prune.headers import is_cut


def flags_gone(
    tree: Tree, edits: Mapping[Source, Sequence[Edit]], known: Collection[str]
) -> dict[str, list[Source]]:
    """Each with the files that name it. One that a build file or a manual names may be set by hand."""
    cut = {
        macro.name
        for source, its in edits.items()
        for directive, macro in source.defines.items()
        if macro.parameters is None and macro.body.strip() in ("", "1") and is_cut(directive, its)
    }
    sources, gone = set(tree.source_files), {}
    for name in sorted(cut.difference(known)):
        if name.startswith("_") or lookup(name):
            continue
        paths = [path for path in tree.listing.files if name.encode("latin-1") in (tree.data(path) or b"")]
        naming = [source for path in paths if path in sources and (source := tree.source(path))]
        defines = ((source, each) for source in naming for each, _ in source.defines_by_name.get(name, ()))
        if len(naming) == len(paths) and all(is_cut(each, edits.get(source, ())) for source, each in defines):
            gone[name] = naming
    return gone

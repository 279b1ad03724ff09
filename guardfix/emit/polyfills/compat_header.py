"""The one header that holds the polyfills which several files need. A later run extends it."""

import posixpath
from collections.abc import Mapping, Sequence

from guardfix.catalog.availability import any_of
from guardfix.cpp.style import Style, insertion, style_of
from guardfix.cpp.text import Source
from guardfix.emit.layout import order
from guardfix.emit.polyfills.blocks import Block, block_edits
from guardfix.emit.polyfills.libraries import headers_needed
from guardfix.fallbacks.names import outline
from guardfix.fallbacks.sites import Polyfill
from guardfix.fallbacks.snippets import snippet
from guardfix.files.tree import Tree
from guardfix.guards.conditions import Condition, Guards, standalone_condition
from guardfix.model import Edit
from guardfix.model.errors import NoFix
from guardfix.preprocess.program import Program
from guardfix.remedies.remedy import Supply

NAMES = ("cuda_compat.h", "guardfix_compat.h", "cuda_fallbacks.h")
_ONLY_IN_CPP = frozenset(":: bool namespace nullptr reinterpret_cast static_cast template using".split())


def kept_header(tree: Tree) -> str | None:
    """The configured header, or one that an earlier run made."""
    marker = snippet("header").partition("\n")[0].encode()
    ours = (path for path in tree.source_files if path.endswith(NAMES) and marker in (tree.data(path) or b""))
    return tree.settings.compat_header or next((path for path in ours if not tree.why_read_only(path)), None)


def header_path(tree: Tree, needing: Sequence[str]) -> str:
    """A new header goes into the folder that the files share. It must hide no other of its name."""
    folder = posixpath.commonpath([posixpath.dirname(path) for path in needing])
    included = {name.rpartition(b"/")[2] for path in tree.source_files for name in tree.included_names(path)}
    for name in NAMES:
        if name.encode() not in included and not tree.exists(path := posixpath.join(folder, name)):
            return path
    raise NoFix("the usual names for a compatibility header are taken; set `compat-header`")


def header_edits(
    program: Program, guards: Guards, path: str, needs: Mapping[Polyfill, Sequence[Supply]]
) -> dict[Polyfill, list[Edit]]:
    """The edits of the header for each polyfill."""
    existing = program.tree.source(path)
    a_user = next(iter(needs.values()))[0].use.source
    style = style_of(existing) if existing else style_of(a_user).for_new_file()
    end, lead = _end_of(existing, style)
    blocks = []
    for polyfill, supplies in needs.items():
        condition = _condition(program, guards, supplies, existing)
        needed = headers_needed(polyfill, any_of(supply.needed_in for supply in supplies))
        includes = [header for header in needed if header != condition.include]
        blocks.append(Block(polyfill, end, condition, includes, polyfill.text))
    heading = [insertion(path, end, order.HEADING, lead)] if lead else []
    edits = block_edits(path, style, blocks, always_apart=True)
    return {polyfill: heading + its for polyfill, its in edits.items()}


def _end_of(existing: Source | None, style: Style) -> tuple[int, str]:
    """Where new blocks go, and what has to be written before them."""
    if not existing:
        return 0, style.block(snippet("header")) + style.newline
    end = existing.include_guard.end if existing.include_guard else len(existing.text)
    return end, "" if existing.text.endswith("\n", 0, end) else style.newline


def _condition(
    program: Program, guards: Guards, supplies: Sequence[Supply], existing: Source | None
) -> Condition:
    split = guards.split(any_of(supply.builds for supply in supplies), [supply.use for supply in supplies])
    condition = standalone_condition(split, _language_macro(program, supplies))
    is_included = existing and snippet("include", header=condition.include) in existing.text
    return condition._replace(include=None) if is_included else condition


def _language_macro(program: Program, supplies: Sequence[Supply]) -> str | None:
    """A unit in a poorer language may include the header for the sake of another polyfill."""
    code = outline(supplies[0].polyfill.text)
    languages = set(map(program.language, {supply.use.source.path for supply in supplies}))
    if languages == {"cuda"} and code.tokens & {"__device__", "::"}:
        return "__CUDACC__"
    is_cpp = (
        "c" not in languages
        and "__cplusplus" not in code.tokens
        and (code.tokens & _ONLY_IN_CPP or code.has_references)
    )
    return "__cplusplus" if is_cpp else None

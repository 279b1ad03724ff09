"""Guards in configure.ac and its macros. They are shell code, and go into a shipped `configure` too."""

import re
from collections.abc import Iterator, Sequence

from guardfix.builds.autoconf import generated_from
from guardfix.builds.scripts.calls import script_text
from guardfix.files.tree import Tree
from guardfix.model import Edit
from guardfix.remedies.builds import Mend, shell
from guardfix.rules.builds.faults import BuildFault

# Automake's rule that runs the autotools again. AM_MAINTAINER_MODE puts a switch before its prerequisites.
_REGENERATES = re.compile(r"(?m)^\$\(top_srcdir\)/configure:(?! *@MAINTAINER_MODE_TRUE@)")


def mend(tree: Tree, faults: Sequence[BuildFault]) -> Iterator[Mend]:
    for each in shell.mend(tree, faults):
        main = each.faults[0].objections[0].command.script
        if not each.edits or not (generated := generated_from(tree, main)):
            yield each
            continue
        copies = [_copy(tree, edit, generated) for edit in each.edits]
        is_copied = (
            None not in copies and generated in tree.listing.files and not tree.why_read_only(generated)
        )
        if not is_copied or _REGENERATES.search(
            script_text(tree, generated.removesuffix("configure") + "Makefile.in")
        ):
            tree.problems[generated] = (
                f"it is generated from {main}, which the patch changes: run `autoreconf` after it"
            )
        yield each._replace(edits=(*each.edits, *filter(None, copies if is_copied else ())))


def _copy(tree: Tree, edit: Edit, generated: str) -> Edit | None:
    """The same edit, if the statement stands once in each file. m4 passes shell code on as it is."""
    source, text = script_text(tree, edit.path), script_text(tree, generated)
    statement = re.compile(rf"(?<![\w$-]){re.escape(source[edit.start : edit.end])}(?![\w.-])")
    if len(found := list(statement.finditer(text))) != 1 or len(statement.findall(source)) != 1:
        return None
    return edit._replace(path=generated, start=found[0].start(), end=found[0].end())

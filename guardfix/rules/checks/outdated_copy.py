"""The project's own copy of a CUB from before 1.13.1, which newer toolkits cannot compile."""

from collections.abc import Iterator
from functools import cache, partial

from guardfix.catalog import buildsets
from guardfix.catalog.names import lookup
from guardfix.cpp.text import Source
from guardfix.facts.candidates import Hits
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model.reach import both, ever
from guardfix.rules.checks import Check
from guardfix.rules.copies import UMBRELLA, failing_builds, folder_of, is_outdated
from guardfix.rules.headers import header_span
from guardfix.rules.registry import OUTDATED_COPY


def _outdated_includes(facts: Facts, source: Source, hits: Hits) -> Iterator[Use]:
    entry, program, tree = lookup(UMBRELLA), facts.program, facts.program.tree
    if not hits.copies or not entry or tree.is_toolkit_copy(source.path):
        return
    # Parts of two CUBs do not mix, so all includes of a copy give way on the same releases.
    broken = cache(partial(failing_builds, program))
    for visit in program.visits(source.path):
        for directive, include, target, reach, _ in visit.inclusions:
            folder = (
                folder_of(target) if include and "/cub/" in include.name and isinstance(target, str) else ""
            )
            if include and folder and is_outdated(tree, folder):
                failing = both(reach, broken(folder))
                if selected := both(failing, program.selected):
                    gap = buildsets.whole_releases(ever(failing))
                    name = header_span(directive, include)
                    yield Use(
                        source, name, entry._replace(library="runtime"), OUTDATED_COPY, gap, reach, selected
                    )


CHECK = Check(
    lambda use: f"this copy of CUB does not compile from CUDA {use.gap_releases[0]} on",
    of_file=_outdated_includes,
)

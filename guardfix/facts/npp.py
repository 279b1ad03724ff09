"""The calls that NPP runs on the stream that it keeps itself."""

from collections.abc import Iterator

from guardfix.catalog.availability import usable
from guardfix.catalog.names import lookup
from guardfix.cpp.scans import words_before_pastes, words_of
from guardfix.facts.answers import Answer, no, unknown
from guardfix.facts.memory import remembered
from guardfix.facts.services import Facts
from guardfix.facts.symbols import Symbols
from guardfix.facts.use import Use
from guardfix.model.reach import both, ever


def left_on_own_stream(facts: Facts, stream_use: Use) -> list[Use | Answer]:
    """Each function without _Ctx that is still there where nppSetStream is not, or why they are not known.

    It builds, but runs on the default stream. So it counts as failing wherever the stream's own use does.
    """
    return _left_in(facts.symbols, facts, stream_use.rule, stream_use.gap, ever(stream_use.failing))


@remembered
def _left_in(symbols: Symbols, facts: Facts, rule: str, gap: int, failing: int) -> list[Use | Answer]:
    def found() -> Iterator[Use | Answer]:
        program = facts.program
        for source in symbols.files_naming("npp"):
            if any(
                word.startswith(b"npp") for word in words_before_pastes(program.tree.data(source.path) or b"")
            ):
                yield unknown(f"{source.path} pastes the names of NPP's functions together", None)
            words = sorted(word.decode() for word in source.derived(words_of) if word.startswith(b"npp"))
            for entry in filter(None, map(lookup, words)):
                builds = usable(entry) & failing if lookup(f"{entry.name}_Ctx") else 0
                for name in symbols.names_in(source, entry.name) if builds else ():
                    reach = program.reach_at(source, name.start)
                    if why := program.tree.why_read_only(source.path):
                        yield no(f"{entry.name} would stay on the default stream: its file {why}", name)
                    elif both(reach, builds):
                        yield Use(source, name.word_span, entry, rule, gap, reach, both(reach, failing))

    return list(found()) if symbols.files_naming("nppSetStream") else []

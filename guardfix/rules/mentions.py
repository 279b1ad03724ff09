"""The places in a file that look like uses of catalogued names."""

from collections.abc import Iterator
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.availability import DEVICE_LIBRARIES, lacking
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.nodes import Form
from guardfix.cpp.reader import node_at
from guardfix.cpp.syntax import Span, Syntax, flat_syntax
from guardfix.cpp.text import Source, occurrences
from guardfix.cpp.words import offsets_of, split_words
from guardfix.facts.assembly import failing_instructions
from guardfix.facts.borrowed import first_calls
from guardfix.facts.candidates import LONE_PREFIXES, Hits
from guardfix.facts.expansions import Place, is_code, macro_at
from guardfix.facts.fields import Fields
from guardfix.facts.methods import methods_in
from guardfix.facts.services import Facts
from guardfix.facts.signatures import builds_by_signature, may_fail
from guardfix.model.reach import EVERY, Reach, both
from guardfix.rules.copies import builds_with_toolkit_copy
from guardfix.rules.headers import inclusions_of

_ALIASED_KINDS = (Kind.FUNCTION, Kind.ENUMERATOR, Kind.TYPE)
# Other code has these too. They are only CUDA's with template or call arguments, and under nvcc.
COMMON_WORDS = frozenset(
    """all cub hceil hcos hexp hfloor hlog hrcp hrint hrsqrt hsin hsqrt htanh htrunc max min mulhi norm
    saturate skipahead surface texture""".split()
)
_CCCL = ("cub", "thrust")
_LONGEST_LEAD = 20


class Mention(NamedTuple):
    source: Source
    name: Span  # As written, with its qualifiers.
    entries: tuple[Entry, ...]  # Several only for a field that several structs have.
    within: Reach = EVERY  # The builds that define the macro which stands for the name here.
    operands: tuple[str, tuple[Span, ...]] | None = None  # Of an operator, with the type that they may have.
    pasted: Place | None = None  # Where a macro builds the use. Then `name` is in an invocation of it.
    doubt: str | None = None
    is_member: bool = False  # Of the project's table of functions, which some builds declare without it.

    @property
    def place(self) -> Place:
        return Place(self.source, self.name.start)


class Mentions:
    def __init__(self, facts: Facts, fields: Fields) -> None:
        self._facts, self._fields = facts, fields
        self._program, self._expansions, self._own = facts.program, facts.expansions, facts.own

    def in_file(self, source: Source, hits: Hits) -> Iterator[Mention]:
        program = self._program
        for word in sorted(hits.names):
            yield from self._global_name(source, word)
        for call, entry in first_calls(source.code, hits.borrowed):
            if entry.name not in hits.names and is_code(source, call.start()):
                yield Mention(source, Span(*call.span()), (entry,))
        for word in sorted(hits.fields | hits.names):
            yield from (Mention(source, *each) for each in self._fields.named_in(source, word))
        named = (Mention(source, name, (it,)) for name, it in self._facts.namespaces.names_in(source, hits))
        included = (
            Mention(other, name, (entry,), within, doubt=doubt)
            for entry in filter(None, map(lookup, sorted(hits.headers)))
            for other, name, within, doubt in inclusions_of(program, source, entry.name)
        )
        for mention in (*named, *included):
            if within := builds_with_toolkit_copy(program, mention.entries[0].library):
                yield mention._replace(within=both(mention.within, within | buildsets.OTHER_BACKENDS))
        for method in methods_in(self._facts, source, hits):
            if within := method.with_class & builds_with_toolkit_copy(program, method.entry.library):
                within |= buildsets.OTHER_BACKENDS
                yield Mention(source, method.name, (method.entry,), within, doubt=method.doubt)
        for asm, entry in failing_instructions(program, source, hits.instructions):
            yield Mention(source, asm, (entry,))
        if hits.pastes:
            yield from self._pasted(source)
        for name, word in split_words(source):
            if is_code(source, name.start) and word in hits.names and (whole := lookup(word)):
                yield Mention(source, name, (whole,), doubt="a backslash splits its name")

    def _global_name(self, source: Source, word: str) -> Iterator[Mention]:
        if not (entry := lookup(word)) or self._program.tree.vendored(entry.library):
            return
        flat, is_safe = flat_syntax(source), not may_fail(entry, self._program.selected, source.code)
        starts = list(occurrences(source.code, word))
        if not starts and word not in COMMON_WORDS:
            self._note_strings(source, entry)
        for start in starts:
            mention = Mention(source, name := Span(start, start + len(word)), (entry,))
            # Even where no call of it can fail, the project's own definition of it can.
            if is_safe and flat.text(flat.word_before(start)) in ("", "return", "else"):
                continue
            is_plain_word = word in COMMON_WORDS and not flat.follows(name.end, ("<", "("))
            if is_code(source, start) and not is_plain_word:
                yield from self._as_written(mention, flat)
            elif entry.library in _CCCL and entry.kind is Kind.MACRO:
                yield from _in_condition(mention)

    def _as_written(self, mention: Mention, flat: Syntax) -> Iterator[Mention]:
        """By what stands before the name: nothing, an object, its enumeration or a namespace."""
        source, (start, end), entry = mention.source, mention.name, mention.entries[0]
        qualifier = flat.word_before(colons := flat.before(start) - len("::"))
        is_qualified = flat.code[colons - 1] == ">" or qualifier.start < qualifier.end == colons
        if flat.precedes(start, (".", "->")) and not flat.precedes(start, "..."):
            if self._is_in_table(source, entry):
                yield mention._replace(is_member=True)
        elif not flat.precedes(start, "::") or not is_qualified:
            yield from self._through_alias(mention)
        elif (enum := lookup(flat.text(qualifier))) and (enum.kind, entry.kind) == (
            Kind.TYPE,
            Kind.ENUMERATOR,
        ):
            yield mention._replace(name=Span(qualifier.start, end))
        elif self._is_brought_into(flat.text(qualifier), source, entry.name):
            yield mention

    def _note_strings(self, source: Source, entry: Entry) -> None:
        """`dlsym` may look up a string that is only the name, and NVRTC may compile one with device code."""
        flat, text = flat_syntax(source), source.text

        def in_strings(word: str) -> bool:
            return any(flat.precedes(at, '"') and flat.follows(at, '"') for at in occurrences(text, word))

        is_looked_up = entry.kind is Kind.FUNCTION and f'"{entry.name}"' in text
        may_matter = is_looked_up or in_strings("__global__") or in_strings("__device__")
        if may_matter and lacking(entry) & self._program.selected and in_strings(entry.name):
            self._program.tree.unchecked["names in strings"].add(source.path)

    def _is_in_table(self, source: Source, entry: Entry) -> bool:
        if entry.kind is not Kind.FUNCTION or entry.library in DEVICE_LIBRARIES:
            return False
        members = (own for own in self._own.visible(source, entry.name) if own.is_member)
        return bool(lacking(entry) & self._program.selected) and any(members)

    def _is_brought_into(self, namespace: str, source: Source, word: str) -> bool:
        """By `namespace gpu { using ::cudaMalloc; }`, which makes `gpu::cudaMalloc` the toolkit's."""
        for other in self._program.companions(source.path):
            flat = flat_syntax(other)
            for at in (at for at in offsets_of(other, word) if flat.follows(at + len(word), (";", ","))):
                name = node_at(self._program.syntax(other, at), at)
                using = name.around(Form.USING) if name.op == f"::{word}" else None
                if using and using.parent and using.parent.word == namespace:
                    return True
        return False

    def _through_alias(self, mention: Mention) -> Iterator[Mention]:
        """`#define gpuFree cudaFree` makes each `gpuFree` a use, where its arguments can be seen."""
        entry, macro = mention.entries[0], macro_at(*mention.place)
        is_alias = macro and macro.parameters is None and macro.body.strip() == entry.name
        if not macro or not is_alias or entry.kind not in _ALIASED_KINDS:
            yield mention
            return
        defined = self._program.reach_at(*mention.place)
        for other, offset in self._expansions.direct(mention.source, macro):
            yield Mention(other, Span(offset, offset + len(macro.name)), mention.entries, defined)

    def _pasted(self, source: Source) -> Iterator[Mention]:
        expansions = self._expansions
        built = [each for macro in source.defines.values() for each in expansions.pasted_names(source, macro)]
        lone = (at for prefix in LONE_PREFIXES for at in offsets_of(source, prefix) if is_code(source, at))
        built += (each for at in lone for each in expansions.joined_names(source, at))
        for name, chain, (other, offset) in built:
            if (entry := lookup(name)) and self._may_fail_pasted(entry):
                invocation = flat_syntax(other).word_after(offset)
                yield Mention(other, invocation, (entry,), self._program.reach_at(*chain), pasted=chain)

    def _may_fail_pasted(self, entry: Entry) -> bool:
        forms = builds_by_signature(entry.name).values() if entry.library not in DEVICE_LIBRARIES else ()
        return bool(lacking(entry) & buildsets.HOST & self._program.selected) or len(set(forms)) > 1


def _in_condition(mention: Mention) -> Iterator[Mention]:
    """`#if THRUST_DEVICE_COMPILER == THRUST_DEVICE_COMPILER_NVCC` quietly holds once both are gone."""
    source, entry = mention.source, mention.entries[0]
    line = source.directive_at(mention.name.start)
    if not line or line.kind not in ("if", "elif") or (last := max(entry.present)) == RELEASES[-1]:
        return
    flat = flat_syntax(source)
    leads = (flat.code[max(at - _LONGEST_LEAD, 0) : at] for at in offsets_of(source, entry.name))
    if not any(
        lead.rstrip("( \t").endswith("defined") for lead in leads
    ):  # Else the file allows for its absence.
        later = buildsets.between(last, None) & ~buildsets.OF_RELEASE[last]
        yield mention._replace(within=later, doubt="an #if reads it as 0 there")

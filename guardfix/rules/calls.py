"""The builds in which a name can be used with the arguments that it gets."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from guardfix.catalog import buildsets
from guardfix.catalog.availability import DEVICE_LIBRARIES, any_of, usable
from guardfix.catalog.entries import Entry, Kind
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.reader import declaration_at, node_at
from guardfix.cpp.syntax import Syntax
from guardfix.facts.arguments import HIDDEN, Argument, Calls, Passing, call_of, pack_in
from guardfix.facts.kinds import is_flag, kinds_of
from guardfix.facts.services import Facts
from guardfix.facts.signatures import (
    Shape,
    builds_by_signature,
    builds_counting,
    builds_like,
    forms_taking,
    matching,
    newer_types,
    overloads_with,
    shapes,
    structs_in,
    template_arguments,
)
from guardfix.model.reach import EVERY, Reach, both, ever, union
from guardfix.rules.mentions import Mention
from guardfix.rules.pointers import builds_with_address

_POINTERS = "calls through a pointer to a function whose parameters changed"
_TEMPLATES = "the types of arguments to templates whose parameters changed"


class Fit(NamedTuple):
    works: int
    doubt: str | None = None
    within: Reach = EVERY  # The builds that pass the arguments which do not fit.
    passed: int | None = None  # As in `Use`.


class Fitting:
    def __init__(
        self, facts: Facts, mention: Mention, entry: Entry, reach: Reach, with_overloads: bool
    ) -> None:
        """Without overloads, only the C functions count, as in a unit that has only cuda_runtime_api.h."""
        self._with_overloads = with_overloads
        self._facts, self._program, self._mention, self._entry = facts, facts.program, mention, entry
        self._reach, self._live = reach, both(reach, facts.program.selected)

    @cached_property
    def _syntax(self) -> Syntax:
        return self._program.syntax(*self._mention.place)

    def fit(self) -> Fit:
        mention, entry = self._mention, self._entry
        if mention.operands:
            return Fit(overloads_with(entry, mention.operands[0]))
        if mention.is_member or set(builds_by_signature(entry.name).values()) <= {usable(entry)}:
            return Fit(usable(entry))
        if mention.doubt:
            return Fit(self._as_oldest_takes())
        name = node_at(self._syntax, mention.name.end - 1)
        if entry.kind is Kind.TYPE:
            count = len(template_arguments(self._syntax, mention.name))
            return Fit(
                self._counting(count) if count and not any(map(pack_in, name.children)) else usable(entry)
            )
        fit = self._of_calls(name, for_types=False)
        return self._of_calls(name, for_types=True) if fit.doubt else fit

    def _of_calls(self, name: Node, for_types: bool) -> Fit:
        calls = Calls(self._program, self._facts.expansions, self._facts.own, for_types)
        pasted = self._mention.pasted
        passings = calls.of(name, pasted)
        if not (fits := [(each, fit) for each in passings if (fit := self._taking(each))]):
            return self._uncalled(name)
        within = union(both(each.builds, ~fit.works) for each, fit in fits)
        failing = both(within, self._live)
        # One other form of the call can only serve if all that get there need it.
        there = [(each, fit) for each, fit in fits if both(each.builds, ever(failing) & usable(self._entry))]
        doubt = next((fit.doubt for _, fit in there if fit.doubt), None)
        if any(both(each.builds, ever(failing) & fit.works) for each, fit in there):
            doubt = doubt or "some of its callers pass the old arguments, and some the new"
        counts = {len(each.arguments or ()) for each, _ in there}
        passed = None if not counts or _has_written(name, counts) else max(counts)
        doubt = doubt or ("a macro builds the name" if pasted and there else None)
        works = any_of(fit.works for _, fit in fits) & ~ever(within)
        return Fit(works or fits[0][1].works, doubt, within, passed)

    def _uncalled(self, name: Node) -> Fit:
        """Only its address or type is taken, or else the code around it was not understood."""
        works = self._as_oldest_takes()
        if name.form is not Form.NAME or (name.parent and name.parent.form is Form.UNKNOWN):
            return Fit(works, "the code around it was not understood")
        if ever(self._live) & usable(self._entry) & ~works and not name.around(Form.USING):
            self._program.tree.unchecked[_POINTERS].add(name.source.path)
        if "::" in self._entry.name or self._mention.pasted:
            return Fit(usable(self._entry))
        return Fit(builds_with_address(self._facts.types, name, self._entry))

    def _taking(self, passing: Passing) -> Fit | None:
        """None where a wrapper gets the function with arguments that cannot be meant for it."""
        entry, arguments = self._entry, passing.arguments
        is_c = self._program.language(self._mention.source.path) == "c"
        known = {} if arguments is None else shapes(entry.name, len(arguments), is_c, self._with_overloads)
        if arguments is not None and passing.doubt and not known:
            return None
        if "::" in entry.name:
            count = len(arguments) if arguments is not None and not passing.doubt else -1
            takes_flag = builds_counting(entry, count, True) != builds_counting(entry, count, False)
            ends_in_flag = takes_flag and any(is_flag(self._facts, last) for last in (arguments or ())[-1:])
            return Fit(self._counting(count, ends_in_flag))
        if arguments is None or not known:
            return Fit(self._as_oldest_takes(), passing.doubt or HIDDEN)
        live, by_count = both(self._live, passing.builds), any_of(known.values())
        doubtful = {shape: mask for shape, mask in known.items() if ever(live) & by_count & ~mask}
        if doubtful and entry.library in DEVICE_LIBRARIES:
            return Fit(self._overload(arguments, live, known, doubtful))
        # Beside a signature that every build has, a newer overload shows by the types that only it takes.
        are_newer = len(doubtful) < len(known) and not any_of(doubtful.values()) & _oldest(by_count)
        code = self._mention.source.code
        if not doubtful or (are_newer and not any(word in code for word in newer_types(entry.name))):
            return Fit(by_count, passing.doubt)
        fit = self._by_types(arguments, passing.builds, known)
        return fit._replace(doubt=passing.doubt or fit.doubt)

    def _by_types(self, arguments: Sequence[Argument], builds: Reach, known: Mapping[Shape, int]) -> Fit:
        """An argument's type can depend on the release, so each set of signatures is asked about apart."""
        works = by_count = any_of(known.values())
        live, compiled = both(self._live, builds), ever(both(self._reach, builds)) & by_count
        for mask in buildsets.parted(by_count, known.values()):
            if asked := both(live, mask):
                kinds, doubt = kinds_of(self._facts, arguments, asked, known, ever(live))
                fitting = matching(known, kinds)
                if doubt and len(fitting) > 1 and all(compiled & ~each for each in fitting):
                    oldest = any_of(each for each in fitting if each & _oldest(compiled))
                    return Fit(oldest or fitting[0], doubt)
                works &= any_of(fitting) | ~mask
        return Fit(works)

    def _overload(
        self,
        arguments: Sequence[Argument],
        live: Reach,
        known: Mapping[Shape, int],
        doubtful: Mapping[Shape, int],
    ) -> int:
        """Intrinsics are everywhere, so libclang is only asked where the function names a telling type."""
        declaration = declaration_at(self._syntax, self._mention.name.start)
        around, by_count = declaration.text if declaration else "", any_of(known.values())
        suspect = any_of(
            by_count & ~mask
            for shape, mask in doubtful.items()
            if any(name.strip("_*") in around for name in structs_in([shape]))
        )
        asked = both(live, suspect)
        kinds = kinds_of(self._facts, arguments, asked, known)[0] if asked else ()
        return any_of(matching(known, kinds)) if structs_in([kinds]) else by_count

    def _counting(self, count: int, ends_in_flag: bool = False) -> int:
        """A template's arguments can only be counted."""
        works = builds_counting(self._entry, count, ends_in_flag) or usable(self._entry)
        masks = (forms_taking(self._entry, count) or builds_by_signature(self._entry.name)).values()
        if any(ever(self._live) & works & ~mask for mask in masks):
            self._program.tree.unchecked[_TEMPLATES].add(self._mention.source.path)
        return works

    def _as_oldest_takes(self) -> int:
        """Arguments that cannot be seen are taken to be written for the oldest release that compiles them."""
        entry, works = self._entry, usable(self._entry)
        if "::" in entry.name or entry.library in DEVICE_LIBRARIES or not ever(self._reach) & works:
            return works
        oldest = _oldest(ever(self._live) & works or works)
        for form, mask in builds_by_signature(entry.name).items():
            if mask & oldest and not form.cpp_only:
                works &= builds_like(entry, form, self._program.language(self._mention.source.path) == "c")
        return works


def _oldest(builds: int) -> int:
    return buildsets.OF_RELEASE[buildsets.releases_in(builds)[0]]


def _has_written(name: Node, counts: Iterable[int]) -> bool:
    """Whether each argument stands by itself after the name, where a fallback can move it."""
    if not (call := call_of(name)) or call.source.directives_in(call.at, call.end):
        return False
    return not any(map(pack_in, call.arguments)) and all(count == len(call.arguments) for count in counts)

"""A mention that some build of the run compiles: what it names, and in which builds that fails."""

from functools import cached_property

from guardfix.catalog import buildsets
from guardfix.catalog.availability import DEVICE_LIBRARIES, Gap, any_of, gaps, lacking, split_at_header
from guardfix.catalog.entries import Entry, Kind
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.cpp.reader import declaration_at, function_at, node_at
from guardfix.cpp.syntax import Syntax
from guardfix.cpp.text import Source
from guardfix.facts import device
from guardfix.facts.expansions import macro_at
from guardfix.facts.fields import without_holder, without_owner
from guardfix.facts.memory import remembered
from guardfix.facts.operators import own_operators
from guardfix.facts.own import Own, is_forward, provides
from guardfix.facts.reachable import Reachable
from guardfix.facts.services import Facts
from guardfix.facts.use import Use
from guardfix.model.reach import Reach, always, both, ever, options_for, without
from guardfix.rules.calls import Fit, Fitting
from guardfix.rules.mentions import Mention
from guardfix.rules.registry import NOT_INCLUDED, SIGNATURE_CHANGED
from guardfix.rules.transitive import builds_declaring, with_hidden

_NOT_LOOKED_UP = (Kind.HEADER, Kind.PTX, Kind.FIELD)  # No declaration of the project's can stand for these.


class Reference:
    def __init__(
        self, facts: Facts, reachable: Reachable, mention: Mention, entry: Entry, reach: Reach
    ) -> None:
        self.facts, self.program, self.reachable = facts, facts.program, reachable
        self.mention, self.entry, self.reach = mention, entry, reach

    @property
    def _syntax(self) -> Syntax:
        return self.program.syntax(*self.mention.place)

    @cached_property
    def node(self) -> Node:
        return node_at(self._syntax, self.mention.name.end - 1)

    @cached_property
    def declaration(self) -> Own | None:
        """Set if the project declares the name here, and so does not use it."""
        source, name = self.mention.source, self.mention.name
        if self.entry.kind in _NOT_LOOKED_UP or self.mention.operands:
            return None
        found = self.facts.own.declared_at(source, name)
        return found if found and not function_at(self._syntax, name.start) else None

    @cached_property
    def fit(self) -> Fit:
        return Fitting(self.facts, self.mention, self.entry, self.reach, with_overloads=True).fit()

    def needing_overloads(self) -> int:
        """The builds in which only a C++ overload takes its arguments, if in others the C function does."""
        plain = Fitting(self.facts, self.mention, self.entry, self.reach, with_overloads=False).fit()
        return 0 if plain.doubt else self.fit.works & ~plain.works

    def uses_in_gap(self, rule: str) -> list[Use]:
        return [use for gap in self._gaps if gap.rule == rule for use in self.uses(gap)]

    def uses(self, gap: Gap) -> list[Use]:
        """One, or none if no build of the gap needs the toolkit's name here."""
        mention, entry, reachable = self.mention, self.entry, self.reachable
        missing = both(self.reach, self.program.selected & gap.fails)
        if gap.rule == SIGNATURE_CHANGED:
            missing = both(missing, self.fit.within)
        is_intrinsic = entry.library in DEVICE_LIBRARIES
        if is_intrinsic and ever(missing) & buildsets.PLAIN and self.facts.on_device(mention.place):
            missing = both(missing, buildsets.NVCC)  # Device code is no plain compiler's concern.
        if missing and gap.rule != NOT_INCLUDED:
            missing = reachable.with_library(mention.place, entry, missing)
        unsupplied = self._unsupplied(missing) if missing else 0
        if not (failing := reachable.as_project_defines(unsupplied)) or self._is_only_asked_for():
            return []
        is_optional = not always(failing) and gap.rule != NOT_INCLUDED
        if is_optional and reachable.lacks_only_library(mention.place, entry, failing):
            return []
        needing = gap.builds & ~_spared(gap, ever(missing), ever(failing))
        use = Use(mention.source, mention.name, entry, gap.rule, needing, self.reach, failing)._replace(
            pasted=mention.pasted,
            operands=mention.operands,
            caveat=device.caveat(self.program, mention.place, entry),
            has_option=options_for(unsupplied) != options_for(missing),
            doubt=mention.doubt,
            is_member=mention.is_member,
        )
        return [use]

    @cached_property
    def _gaps(self) -> list[Gap]:
        """A field or operator of a type that is missing too is no finding of its own."""
        if self.declaration:
            return []
        entry, works = self.entry, self.fit.works
        found = list(gaps(entry, works))
        if entry.kind is Kind.FIELD:
            covered = without_owner(entry) | without_holder(self.facts.types, self.node)
            return [gap._replace(fails=gap.fails & ~covered) for gap in found]
        if self.mention.operands:
            limit = buildsets.DEVICE & buildsets.whole_releases(works)
            return [gap._replace(fails=gap.fails & limit) for gap in found]
        if "::" in entry.name and (
            hidden := works & ~builds_declaring(self.facts, self.mention.place, entry)
        ):
            found = with_hidden(
                found, entry, hidden, buildsets.releases_in(works & self.program.selected)[-1]
            )
        return [part for gap in found for part in split_at_header(entry, gap)]

    def _is_only_asked_for(self) -> bool:
        is_askable = self.entry.kind in (Kind.FIELD, Kind.FUNCTION) and "::" not in self.entry.name
        return is_askable and self.node.form is Form.NAME and self.facts.detection.covers(self.node)

    def _unsupplied(self, missing: Reach) -> Reach:
        """The builds in which the name is really looked up, and the project does not supply it."""
        mention, entry, own = self.mention, self.entry, self.facts.own
        source, name = mention.source, mention.name
        if entry.kind in _NOT_LOOKED_UP:
            return missing
        if mention.operands:
            defined = _operators_near(
                self.facts, source, mention.operands[0], entry.name.removeprefix("operator")
            )
            return both(missing, own.unprovided(source, name.start, defined))
        if mention.is_member:
            places = (it for it in own.visible(source, entry.name) if it.is_member or it.scope is None)
            return both(missing, ~any_of(ever(self.program.reach_at(it.source, it.offset)) for it in places))
        # GCC and Clang have builtins of their own, which host code gets whatever the toolkit.
        if entry.name.startswith("__builtin_") and not self.facts.on_device(mention.place):
            return 0
        if not mention.pasted:
            missing = without(missing, self.facts.expansions.unevaluated(source, self._syntax, name))
        return missing and self._not_the_projects(missing)

    def _needs_definition(self) -> bool:
        """A pointer can do without, unless the file asks for the header that only some releases have."""
        source, name, header = self.mention.source, self.mention.name, lookup(self.entry.header)
        if is_forward(Own(source, name.start, ()), self._syntax.text(name)):
            return False
        is_asked = self.entry.header.encode() in self.program.tree.included_names(source.path)
        return not self._syntax.follows(name.end, ("*", "&")) or bool(is_asked and header and lacking(header))

    def _not_the_projects(self, missing: Reach) -> Reach:
        source, name, syntax, own = self.mention.source, self.mention.name, self._syntax, self.facts.own
        *namespace, word = self.entry.name.split("::")
        is_bare, is_global = syntax.text(name) == word, syntax.precedes(name.start, "::")
        if is_bare and namespace and syntax.precedes(name.start, (".", "->")):
            return missing  # A method, whose object is known to be the toolkit's.
        # Where a copy of a library is checked at all, it gives way to the toolkit's.
        is_copy = self.program.tree.is_toolkit_copy
        declared = [
            each for each in own.visible(source, word) if not (namespace and is_copy(each.source.path))
        ]
        declared = [each for each in declared if not (is_forward(each, word) and self._needs_definition())]
        is_scoped = not is_global and any(each.scope for each in declared)
        around = declaration_at(syntax, name.start) if is_scoped else None
        here = around.inner_scope if around else ()
        spellings = {tuple(namespace), ()} if is_bare else {tuple(namespace)}
        providers = tuple(
            each for each in declared if any(provides(each, self.mention.place, here, it) for it in spellings)
        )
        missing = self._unprovided(missing, providers) if declared else missing
        if not missing or not is_bare or is_global:
            return missing
        if own.is_local(source, name):  # Last of what the tree can tell, since it reads the whole function.
            return 0
        has_look_alike = any(it.scope and it not in providers for it in declared)
        return (
            missing
            if not has_look_alike or self.facts.oracle.means_cuda(source, missing, word, name.start)
            else 0
        )

    def _unprovided(self, missing: Reach, providers: tuple[Own, ...]) -> Reach:
        """A macro's body, a class and a template's call also see what is declared after them."""
        place, own = self.mention.place, self.facts.own
        if not macro_at(*place) and not any(each.is_member for each in providers):
            missing = both(missing, own.unprovided(*place, providers, in_order=True))
            if not missing or self.entry.kind is not Kind.FUNCTION:
                return missing
            if not any(isinstance(it, Declaration) and it.is_template for it in self.node.ancestors()):
                return missing
        return both(missing, own.unprovided(*place, providers))


@remembered
def _operators_near(facts: Facts, source: Source, struct: str, symbol: str) -> tuple[Own, ...]:
    others = facts.own.maybe_naming(facts.program.companions(source.path), "operator")
    return tuple(
        Own(it.source, it.start, ()) for other in others for it in own_operators(facts, other, struct, symbol)
    )


def _spared(gap: Gap, missing: int, failing: int) -> int:
    """The builds of a gap that need no fallback, because the project supplies the name there."""
    provided = missing & ~failing
    spared = provided | buildsets.whole_releases(provided) & ~buildsets.whole_releases(failing)
    if not failing & buildsets.PLAIN:  # That plain C++ lacks it too is then no concern.
        spared |= buildsets.CUDA & ~buildsets.whole_releases(gap.builds & buildsets.NVCC)
    return spared

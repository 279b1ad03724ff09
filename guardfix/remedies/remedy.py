"""What is to change for a use, before guards and places are chosen."""

from enum import Enum
from typing import NamedTuple

from guardfix.catalog.availability import SIGNATURE_CHANGED, TOO_NEW
from guardfix.catalog.buildsets import OF_RELEASE
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.facts.use import Use
from guardfix.fallbacks.sites import Polyfill
from guardfix.model import Edit, Safety
from guardfix.model.reach import ever

NEVER_TAKEN = "Leaves out a branch that the release never takes."


class Extent(Enum):
    EXPRESSION = "expression"
    FRAGMENT = "fragment"  # A label, a list entry, an operand with its operator.
    STATEMENTS = "statements"
    DECLARATION = "declaration"


class Rewrite(NamedTuple):
    """Other text for a span, in some builds. The original stays for all others."""

    source: Source
    span: Span
    text: str  # Statements are one a line, without indentation.
    builds: int
    use: Use  # What makes it necessary.
    extent: Extent = Extent.EXPRESSION

    @property
    def is_expression(self) -> bool:
        return self.extent is Extent.EXPRESSION

    @property
    def is_insertion(self) -> bool:
        return self.span.start == self.span.end

    def depends_on_options(self, guard: int) -> bool:
        """Whether it may be needed under fewer build options than get to its guard, at an offset."""
        use, source = self.use, self.source
        is_beside = use.source is source and source.branch_at(use.name.start) is source.branch_at(guard)
        return use.has_option or not is_beside


class Supply(NamedTuple):
    """A polyfill that a use needs in some builds."""

    polyfill: Polyfill
    builds: int
    use: Use
    is_plain: bool = False  # An include that needs no guard where every build can take it.

    @property
    def needed_in(self) -> int:
        """The builds of this run that fail without it."""
        return self.builds & ever(self.use.failing)


class Silence(NamedTuple):
    """Code that some builds no longer compile, because a guard around it was raised."""

    source: Source
    span: Span
    builds: int


class Remedy(NamedTuple):
    uses: tuple[Use, ...]
    safety: Safety
    reason: str
    rewrites: tuple[Rewrite, ...] = ()
    supplies: tuple[Supply, ...] = ()
    edits: tuple[Edit, ...] = ()
    silence: Silence | None = None
    is_last_resort: bool = False
    produced: tuple[str, ...] = ()  # Missing values and types that it gives the code.
    absent: tuple[str, ...] = ()  # Those that no other remedy may give, since it counts on that.
    respellings: tuple[Rewrite, ...] = ()  # These replace the original, in every build.

    def credited_to(self, use: Use) -> "Remedy":
        """For a remedy that was worked out for the call around a use."""
        return self._replace(
            uses=(use,),
            produced=(),
            rewrites=tuple(rewrite._replace(use=use) for rewrite in self.rewrites),
            supplies=tuple(supply._replace(use=use) for supply in self.supplies),
        )


def switching_off(use: Use) -> Safety:
    """A feature that old releases never had may be off there. One that worked must not vanish unasked."""
    return Safety.UNSUPPORTED if use.rule == TOO_NEW or _is_in_newer_form(use) else Safety.FATAL


def _is_in_newer_form(use: Use) -> bool:
    """Whether the call is written for the signature that the name has last."""
    fails = [bool(use.gap & OF_RELEASE[release]) for release in use.entry.present]
    return use.rule == SIGNATURE_CHANGED and not fails[-1] and fails == sorted(fails, reverse=True)

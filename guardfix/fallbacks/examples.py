"""What to write in a name's place, with no project at hand: a typical use before and after."""

from collections.abc import Iterator
from typing import NamedTuple

from guardfix.catalog.availability import REMOVED, SIGNATURE_CHANGED, TOO_NEW
from guardfix.catalog.entries import Entry, Kind
from guardfix.fallbacks.library import Library
from guardfix.fallbacks.sites import Argument, Site
from guardfix.fallbacks.snippets import advice_on, example_for
from guardfix.model import Safety


class Example(NamedTuple):
    what: str
    before: str = ""
    after: str = ""  # Empty where the use stays as it is.
    definitions: str = ""  # What `after`, or the use itself, needs.
    safety: Safety | None = None  # Of a built-in fallback.
    needs: tuple[str, ...] = ()  # The facts that make that right.


def example_of(entry: Entry, rule: str) -> Example | None:
    """What a maintainer would write, if that is recorded, or else the safest built-in fallback."""
    advice = advice_on(entry.name)
    if written := example_for(entry.name):
        return Example(written.get("text") or advice or "", written["before"], written["after"])
    library = Library()
    for site, before in _typical_uses(entry, rule) if library.knows(entry.name) else ():
        for rendering in library.renderings(site):
            texts = (
                [f"#include <{it}>" for it in each.includes] + [each.text] for each in rendering.polyfills
            )
            definitions = "\n".join(dict.fromkeys(text for its in texts for text in its if text))
            after = "" if rendering.replacement == before else rendering.replacement or ""
            return Example(rendering.reason, before, after, definitions, rendering.safety, rendering.needs)
    return Example(advice) if advice else None


def rule_for(entry: Entry) -> str:
    """The way in which a use of the name is most likely to fail."""
    if not entry.absent:
        return SIGNATURE_CHANGED
    return REMOVED if max(entry.absent) > max(entry.present) else TOO_NEW


def _typical_uses(entry: Entry, rule: str) -> Iterator[tuple[Site, str]]:
    """Calls with the parameters' names as arguments, the oldest form first."""
    site = Site(entry.name, entry.name, rule, "cuda")
    if entry.kind is Kind.FIELD:
        spelling = f"value.{entry.name.rpartition('.')[2]}"
        yield site._replace(spelling=spelling, object=Argument("value", True)), spelling
    elif entry.kind is not Kind.PTX:
        forms = (
            tuple(
                each.name or f"arg{n}" for n, each in enumerate(signature.parameters, 1) if not each.optional
            )
            for declared in entry.present.values()
            for signature in declared.signatures
        )
        # The catalog has no signature of some C++ functions, and the templates know how many arguments fit.
        guessed = ("abcd"[:count] for count in (1, 0, 2, 3, 4) if entry.kind is Kind.FUNCTION)
        known = list(dict.fromkeys(forms))
        if not known:
            yield site, f"<{entry.name}>" if entry.kind is Kind.HEADER else entry.name
        for names in known or map(tuple, guessed):
            call = site._replace(args=tuple(Argument(name, True) for name in names))
            yield call, f"{entry.name}({', '.join(names)})"

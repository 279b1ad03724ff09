"""One template file, read and validated. docs/templates.md describes the format."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from guardfix.catalog.availability import REMOVED, SIGNATURE_CHANGED, TOO_NEW
from guardfix.catalog.libraries import LIBRARIES
from guardfix.model import LANGUAGES, Release, Safety
from guardfix.model.errors import GuardfixError

FORMAT = 1
OWN_NAME = "{{ name }}"
RULES = (TOO_NEW, REMOVED, SIGNATURE_CHANGED)
NEEDS = (  # remedies/needs.py proves them.
    "absent",
    "name-only-shown",
    "no-own-npp-stream",
    "no-second-label",
    "made-by-the-code",
    "not-a-label",
    "not-specialised",
    "not-overloaded",
    "not-told-apart",
    "never-written",
    "only-prefetched",
    "overloadable",
    "status-handled",
    "whole-warp",
)

Variables = Mapping[str, Any]
T = TypeVar("T")


class PolyfillTemplate(NamedTuple):
    text: str
    includes: tuple[str, ...]
    supplies: str | None  # OWN_NAME stands for each name of the fallback.
    overloads: Mapping[str, Variables]  # One polyfill is rendered for each of these parameter types.


class Fallback(NamedTuple):
    names: Mapping[str, Variables]
    safety: Safety
    reason: str
    rule: str | None
    arguments: tuple[int, ...]  # If any, the use must be a call with so many.
    when: str | None
    since: Release | None
    until: Release | None
    replacement: str | None
    polyfills: tuple[PolyfillTemplate, ...]
    example: str
    language: str  # Of the example.
    is_last_resort: bool
    query: str | None
    needs: tuple[str, ...]
    library: str | None  # It serves all of that library's names for which `when` holds; `names` are samples.
    respelling: str
    before: str


class Family(NamedTuple):
    source: str
    title: str
    about: str
    preamble: str  # What every example starts with.
    fallbacks: tuple[Fallback, ...]


class _Table:
    """A TOML table whose keys are taken one by one, so that a misspelt one is left over."""

    _KINDS: Mapping[type, str] = {
        str: "a string",
        int: "a number",
        bool: "true or false",
        list: "a list",
        dict: "a table",
    }

    def __init__(self, values: object, place: str) -> None:
        self.place = place
        if not isinstance(values, dict):
            raise self.error("must be a table")
        self._values = dict(values)

    def error(self, problem: str) -> GuardfixError:
        return GuardfixError(f"{self.place}: {problem}")

    def take(self, key: str) -> Any:
        return self._values.pop(key, None)

    def optional(self, key: str, kind: type[T]) -> T | None:
        value = self.take(key)
        if value is not None and not isinstance(value, kind):
            raise self.error(f"`{key}` must be {self._KINDS[kind]}")
        return value

    def text(self, key: str) -> str:
        if not (value := self.optional(key, str)):
            raise self.error(f"`{key}` is missing")
        return value

    def several(self, key: str, kind: type[T]) -> tuple[T, ...]:
        value = self.take(key)
        values = () if value is None else tuple(value) if isinstance(value, list) else (value,)
        if not all(isinstance(item, kind) for item in values):
            raise self.error(f"`{key}` must be {self._KINDS[kind]} or a list of them")
        return values

    def choice(self, key: str, choices: Iterable[str]) -> str | None:
        value = self.optional(key, str)
        if value is not None and value not in choices:
            raise self.error(f"`{key}` must be one of {', '.join(choices)}")
        return value

    def release(self, key: str) -> Release | None:
        if (value := self.take(key)) is None:
            return None
        if not isinstance(value, str) or not (match := re.fullmatch(r"(\d{1,3})\.(\d{1,2})", value)):
            raise self.error(f'`{key}` must be a release in quotes, such as "12.0"')
        return Release(int(match[1]), int(match[2]))

    def shared(self, key: str, defined: Mapping[str, T], section: str) -> dict[str, T]:
        """The entries of the file's [section] that this key refers to."""
        wanted = self.several(key, str)
        if missing := [name for name in wanted if name not in defined]:
            raise self.error(f"there is no [{section}.{missing[0]}] in this file")
        return {name: defined[name] for name in wanted}

    def finish(self) -> None:
        if self._values:
            raise self.error(f"unknown key `{next(iter(self._values))}`")


def parse(text: str, source: str) -> Family:
    try:
        table = _Table(tomllib.loads(text), source)
    except tomllib.TOMLDecodeError as error:
        raise GuardfixError(f"{source}: {error}") from error
    if table.optional("format", int) not in (None, FORMAT):
        raise table.error(f"this guardfix reads templates of format {FORMAT} only")
    language = table.choice("language", LANGUAGES) or "cuda"
    overloads = _variables(table.optional("overload", dict) or {})
    tables = table.optional("names", dict) or {}
    polyfills = {
        name: _polyfill(_Table(values, f"{source}: polyfill.{name}"), overloads)
        for name, values in (table.optional("polyfill", dict) or {}).items()
    }
    fallbacks = tuple(
        _fallback(_Table(values, f"{source}: fallback {number}"), tables, polyfills, language)
        for number, values in enumerate(table.several("fallback", dict), 1)
    )
    title, about, preamble = (table.optional(key, str) or "" for key in ("title", "about", "preamble"))
    table.finish()
    if not fallbacks:
        raise table.error("has no [[fallback]]")
    return Family(source, title, about.strip(), preamble.strip(), fallbacks)


def _variables(entries: Mapping[str, object]) -> dict[str, Variables]:
    """A bare value is short for { to = value }."""
    return {name: value if isinstance(value, dict) else {"to": value} for name, value in entries.items()}


def _polyfill(table: _Table, overloads: Mapping[str, Variables]) -> PolyfillTemplate:
    polyfill = PolyfillTemplate(
        text=table.optional("text", str) or "",
        includes=table.several("includes", str),
        supplies=table.optional("supplies", str),
        overloads=table.shared("overloads", overloads, "overload"),
    )
    table.finish()
    if not polyfill.text and not polyfill.includes:
        raise table.error("needs `text` or `includes`")
    return polyfill


def _names(table: _Table, tables: Mapping[str, object]) -> Mapping[str, Variables]:
    names = table.take("names")
    merged: dict[str, Variables] = {}
    for part in [*table.shared("table", tables, "names").values(), {} if names is None else names]:
        if isinstance(part, list) and all(isinstance(name, str) for name in part):
            merged |= {name: {} for name in part}
        elif isinstance(part, dict):
            merged |= _variables(part)
        else:
            raise table.error("`names` must be a list of strings or a table")
    if not merged:
        raise table.error("`names` is missing")
    return merged


def _fallback(
    table: _Table, tables: Mapping[str, object], shared: Mapping[str, PolyfillTemplate], language: str
) -> Fallback:
    polyfills = tuple(table.shared("polyfills", shared, "polyfill").values())
    if definition := table.optional("definition", str):
        polyfills += (PolyfillTemplate(definition, table.several("includes", str), OWN_NAME, {}),)
    if helper := table.optional("helper", str):
        polyfills += (PolyfillTemplate(helper, table.several("includes", str), None, {}),)
    if not (safety := table.choice("safety", [str(level) for level in Safety])):
        raise table.error("`safety` is missing")
    fallback = Fallback(
        names=_names(table, tables),
        safety=Safety[safety.upper()],
        reason=table.text("reason"),
        rule=table.choice("rule", RULES),
        arguments=table.several("arguments", int),
        when=table.optional("when", str),
        since=table.release("since"),
        until=table.release("until"),
        replacement=table.optional("replacement", str),
        polyfills=polyfills,
        example=table.optional("example", str) or "",
        language=table.choice("language", LANGUAGES) or language,
        is_last_resort=bool(table.optional("last-resort", bool)),
        query=table.optional("query", str),
        needs=table.several("needs", str),
        library=table.choice("library", LIBRARIES),
        before=table.optional("before", str) or "",
        respelling=table.optional("respelling", str) or "",
    )
    table.finish()
    if unknown := [
        each for need in fallback.needs for each in need.split("|") if each.partition(":")[0] not in NEEDS
    ]:
        raise table.error(f"`needs` has no fact `{unknown[0]}`; choose from {', '.join(NEEDS)}")
    if fallback.replacement is None and not polyfills:
        raise table.error("needs a `replacement`, a `definition` or `polyfills`")
    if fallback.respelling and fallback.safety is not Safety.EXACT:
        raise table.error("only an `exact` fallback can have a `respelling`")
    if fallback.since and fallback.until and fallback.since > fallback.until:
        raise table.error("`since` is later than `until`")
    return fallback

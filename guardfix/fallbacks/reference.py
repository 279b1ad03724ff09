"""Print the reference page of the built-in fallbacks, docs/fallbacks.md."""

import re
from collections.abc import Iterator

from guardfix.fallbacks.family import Fallback, Family
from guardfix.fallbacks.library import built_in_families
from guardfix.fallbacks.render import expand, own_variables

_INTRODUCTION = """\
# Fallbacks

<!-- Generated from templates/fallbacks: python -m guardfix.fallbacks.reference > docs/fallbacks.md -->

These names have a fallback of their own. For each failing release guardfix takes the safest one that fits
the use. Any other catalogued name gets a generic one: a "not supported" status where the caller reads it, or
an abort under `--safety fatal`. [Templates](templates.md) tells how to add a fallback, and how these are
checked. A name that is "respelt" needs [no guard](how-it-works.md#without-a-guard)
where the whole range has the other.

| Safety | Meaning |
|---|---|
| `exact` | The same behaviour. |
| `degraded` | The same results, with less speed or detail. |
| `unsupported` | The feature is off, and the code is told so. |
"""


def page() -> str:
    families = sorted(built_in_families(), key=lambda family: family.title.lower())
    contents = "".join(f"- [{family.title}](#{_anchor(family.title)})\n" for family in families)
    return "\n".join([_INTRODUCTION, contents, *(part for family in families for part in _section(family))])


def _anchor(title: str) -> str:
    return re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


def _section(family: Family) -> Iterator[str]:
    yield f"## {family.title}\n"
    if family.about:
        yield f"{_prose(family.about)}\n"
    rows = "".join(row for fallback in family.fallbacks for row in _rows(fallback))
    yield f"| Names | On releases | Safety | Fallback |\n|---|---|---|---|\n{rows}"
    examples = dict.fromkeys(_example(fallback) for fallback in family.fallbacks)
    code = "\n\n".join(examples)
    yield f"<details><summary>Examples</summary>\n\n```cpp\n{code}\n```\n\n</details>\n"


def _rows(fallback: Fallback) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name in fallback.names:
        reason, other = (
            expand(text, own_variables(fallback, name)) for text in (fallback.reason, fallback.respelling)
        )
        reason += f" Respelt as {other.removeprefix('::')}." if other else ""
        by_reason.setdefault(reason, []).append(f"`{name}`")
    for reason, names in by_reason.items():
        names += ["and their like"] if fallback.library else []
        yield f"| {', '.join(names)} | {_releases(fallback)} | {fallback.safety} | {_prose(reason)} |\n"


def _releases(fallback: Fallback) -> str:
    if fallback.since and fallback.until:
        return f"{fallback.since} to {fallback.until}"
    if fallback.since:
        return f"from {fallback.since}"
    return f"up to {fallback.until}" if fallback.until else "any"


def _example(fallback: Fallback) -> str:
    return expand(fallback.example, own_variables(fallback, next(iter(fallback.names))))


def _prose(text: str) -> str:
    """Markdown would read the underscores and angle brackets of bare C++ names as markup."""
    return re.sub(r"[\w:-]*(?:_|::)[\w:]*(?:<>)?", r"`\g<0>`", text)


if __name__ == "__main__":
    print(page(), end="")

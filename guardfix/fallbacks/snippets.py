"""The small pieces of C++ that the planner writes for any name."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from guardfix.cpp.style import Style
from guardfix.fallbacks.render import expand


def snippet(template: str, /, language: str = "c++", **values: Any) -> str:
    return expand(_texts().get(language, {}).get(template) or _texts()[template], values)


def directive(style: Style, template: str, offset: int, condition: str = "", header: str = "") -> str:
    """One line of a guard, as the file would write it before or after the line at an offset."""
    line = snippet(template, condition=condition, header=header, comment=style.endif_comment(condition))
    return style.directive(line, offset)


def boolean(value: bool, language: str) -> str:
    return snippet("true" if value else "false", language)


def sequence(expressions: Sequence[str]) -> str:
    """One expression that evaluates them all, and has the value of the last."""
    return expressions[0] if len(expressions) == 1 else snippet("sequence", parts=", ".join(expressions))


def one_statement(statements: Sequence[str]) -> str:
    """Fit to be the body of an `if` that has no braces."""
    if len(statements) == 1:
        return statements[0]
    return snippet("block", statements=" ".join(statements)) if statements else snippet("empty_block")


def declarator(type_text: str, name: str) -> str:
    """The name in its place in a type: after it, before an array's size, or inside `(*)`."""
    if "(*)" in type_text:
        return type_text.replace("(*)", f"(*{name})", 1)
    base, bracket, size = type_text.partition("[")
    return f"{base}{'' if base.endswith(('*', ' ')) else ' '}{name}{bracket}{size}"


def empty_statement() -> str:
    return snippet("nothing") + ";"


def advice_on(name: str) -> str | None:
    """What to write by hand in a name's place."""
    return next((each["text"] for each in _texts("advice.toml")["advice"] if name in each["names"]), None)


def example_for(name: str) -> dict[str, str] | None:
    """A use of the name `before` and `after` a maintainer has replaced it, and a `text` that says how."""
    examples = _texts("advice.toml")["example"]
    if not (found := next((each for each in examples if name in each["names"]), None)):
        return None
    values = {"name": name, "word": name.rpartition(".")[2], "to": found.get("to", {}).get(name)}
    return {key: expand(found[key], values) for key in ("text", "before", "after") if key in found}


def advice_for_rule(rule: str) -> str:
    return str(_texts("advice.toml")["rules"][rule])


@cache
def _texts(file: str = "generic.toml") -> dict[str, Any]:
    return tomllib.loads((files("guardfix.templates") / file).read_text("utf-8"))

"""What list(), string() and math() compute. Inside, ValueError and LookupError mean "not followed"."""

import ast
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from guardfix.builds.cmake.text import (
    EMPTY,
    NOWHERE,
    OVERLONG,
    TRIED,
    UNSET,
    Traced,
    is_opaque,
    joined,
    made,
    opaque_like,
)

Results = dict[str, Traced]

_ARCHITECTURE = re.compile(r"sm_\d|compute_\d|^\d\d?\.?\d(?![\d.])")
_REFERENCE = re.compile(r"\\(.)", re.S)
_NESTED_REPEAT = re.compile(r"\([^()]*[*+]\)[*+]")
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}
_LIST_QUERIES = ("LENGTH", "GET", "JOIN", "SUBLIST", "FIND")


def regex(pattern: str) -> re.Pattern[str]:
    """CMake's has no counted repeats, and a backslash only quotes."""
    if is_opaque(pattern) or _NESTED_REPEAT.search(pattern):  # Python may take for ever over the second.
        raise ValueError(pattern)
    quoted = re.sub(r"\\(.)|[{}]", lambda match: re.escape(match[1] or match[0]), pattern, flags=re.S)
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(quoted, re.S)
    except re.error:
        raise ValueError(pattern) from None


def captures(match: re.Match[str] | None, subject: Traced) -> Results:
    spans = [match.span(group) for group in range(match.re.groups + 1)] if match else [(0, 0)] * 4
    return {f"CMAKE_MATCH_{group}": subject.part(*span) for group, span in enumerate(spans)}


def substituted(
    pattern: re.Pattern[str], replacement: Traced, subject: Traced, refers: bool = True
) -> Traced:
    parts, position = [], 0
    for match in pattern.finditer(subject.text):
        parts.append(subject.part(position, match.start()))
        position, done = match.end(), 0
        for reference in _REFERENCE.finditer(replacement.text) if refers else ():
            group = (
                subject.part(*match.span(int(reference[1]))) if reference[1].isdigit() else made(reference[1])
            )
            parts += replacement.part(done, reference.start()), group
            done = reference.end()
        parts.append(replacement.part(done))
    return joined([*parts, subject.part(position)])


def list_command(arguments: list[Traced], read: Callable[[str], Traced | None]) -> Results:
    verb, name, *words = (each.text for each in arguments)
    rest, value = arguments[2:], read(name)
    if verb in ("APPEND", "PREPEND"):
        if value is OVERLONG:
            return {name: OVERLONG}
        old = [value] if value and value.text else []
        return {name: joined([*old, *rest] if verb == "APPEND" else [*rest, *old], ";")} if rest else {}
    target = words[-1] if verb in _LIST_QUERIES or "OUTPUT_VARIABLE" in words else name
    if value is None:
        return {target: made(UNSET)} if target != name else {}
    items = value.items()
    try:
        if verb in _LIST_QUERIES and is_opaque(value.text) and verb != "JOIN":
            raise ValueError(verb)
        if verb.startswith("POP_"):
            ordered, count = items if verb == "POP_FRONT" else items[::-1], max(len(words), 1)
            left = items[count:] if verb == "POP_FRONT" else items[:-count]
            return {name: joined(left, ";"), **dict(zip(words, ordered, strict=False))}
        return {target: joined(_list_result(verb, items, rest), ";")}
    except (ValueError, LookupError):
        return {target: opaque_like(value.text + "".join(words)) if items else made(UNSET)}


def _list_result(verb: str, items: list[Traced], rest: list[Traced]) -> list[Traced]:
    texts, words = [each.text for each in items], [each.text for each in rest]
    match verb, *words:
        case "LENGTH", _:
            return [made(str(len(items)))]
        case "GET", *indices, _:
            return [items[int(index)] for index in indices]
        case "JOIN", glue, _:
            return [joined(items, glue)]
        case "SUBLIST", start, length, _:
            return items[int(start) :][: None if length == "-1" else int(length)]
        case "FIND", wanted, _ if not is_opaque(wanted):
            return [made(str(texts.index(wanted) if wanted in texts else -1))]
        case "INSERT", index, *_:
            return [*items[: int(index)], *rest[1:], *items[int(index) :]]
        case "REMOVE_ITEM", *_ if TRIED not in "".join(words):
            gone = ";".join(words).split(";")
            return [each for each in items if each.text not in gone]
        case "REMOVE_AT", *indices:
            return [each for at, each in enumerate(items) if not {str(at), str(at - len(items))} & {*indices}]
        case ("REMOVE_DUPLICATES",):
            # An architecture that is written twice comes back if only its first place is edited.
            firsts = {
                each if _ARCHITECTURE.search(each.text) else items[texts.index(each.text)]: None
                for each in items
            }
            return list(firsts)
        case ("REVERSE",):
            return items[::-1]
        case "SORT", *options:
            width = 9 if "NATURAL" in options else 0
            order = {text: re.sub(r"\d+", lambda number: number[0].zfill(width), text) for text in texts}
            return sorted(items, key=lambda each: order[each.text], reverse="DESCENDING" in options)
        case "FILTER", mode, "REGEX", pattern:
            return [each for each in items if bool(regex(pattern).search(each.text)) == (mode == "INCLUDE")]
        case "TRANSFORM", action, *_:
            return _transformed(action, items, rest[1:])
    raise ValueError(verb)


def _transformed(action: str, items: list[Traced], rest: list[Traced]) -> list[Traced]:
    count = {"APPEND": 1, "PREPEND": 1, "REPLACE": 2}.get(action, 0)
    selector = [each.text for each in rest[count:]]
    selector = selector[:-2] if "OUTPUT_VARIABLE" in selector else selector
    if selector[:1] == ["AT"]:
        chosen = [range(len(items))[int(index)] for index in selector[1:]]
    elif selector[:1] == ["FOR"]:
        raise ValueError(action)
    else:
        chosen = [at for at, each in enumerate(items) if not selector or regex(selector[1]).search(each.text)]

    def change(item: Traced) -> Traced:
        if action == "REPLACE":
            return substituted(regex(rest[0].text), rest[1], item)
        return (
            joined([item, rest[0]] if action == "APPEND" else [rest[0], item])
            if count
            else _simple(action, item)
        )

    return [change(each) if at in chosen else each for at, each in enumerate(items)]


def _simple(verb: str, value: Traced) -> Traced:
    text = value.text
    if verb == "STRIP":
        return value.part(len(text) - len(text.lstrip()), len(text.rstrip()))
    changed = {"TOLOWER": text.lower(), "TOUPPER": text.upper()}[verb]
    return value._replace(text=changed) if len(changed) == len(text) else made(changed)


def string_command(arguments: list[Traced], read: Callable[[str], Traced | None]) -> Results:
    words = [each.text for each in arguments]
    verb = " ".join(words[: 2 if words[0] == "REGEX" else 1])
    places = {"APPEND": 1, "PREPEND": 1, "CONCAT": 1, "JOIN": 2, "FIND": 3, "REPLACE": 3, "REGEX REPLACE": 4}
    place = places.get(verb, 3 if words[0] == "REGEX" else len(words) - 1)
    name, subject = words[place], joined(arguments[place + 1 :])
    try:
        match verb:
            case "APPEND" | "PREPEND":
                parts = [read(name) or EMPTY, subject]
                return {name: joined(parts if verb == "APPEND" else parts[::-1])}
            case "CONCAT" | "JOIN":
                return {name: joined(arguments[place + 1 :], words[1] if verb == "JOIN" else "")}
            case "REPLACE" if words[1]:
                return {
                    name: substituted(re.compile(re.escape(words[1])), arguments[2], subject, refers=False)
                }
            case "REGEX REPLACE":
                return {name: substituted(regex(words[2]), arguments[3], subject)}
            case "TOLOWER" | "TOUPPER" | "STRIP":
                return {name: _simple(verb, arguments[1])}
            case _ if is_opaque("".join(words)):
                pass
            case "REGEX MATCH":
                found = captures(regex(words[2]).search(subject.text), subject)
                return {**found, name: found["CMAKE_MATCH_0"]}
            case "REGEX MATCHALL":
                return {name: joined(subject.matches(regex(words[2])), ";")}
            case "SUBSTRING":
                return {
                    name: arguments[1]
                    .part(int(words[2]))
                    .part(0, None if words[3] == "-1" else int(words[3]))
                }
            case "LENGTH":
                return {name: made(str(len(words[1])))}
            case "FIND":
                return {name: made(str((words[1].rfind if "REVERSE" in words else words[1].find)(words[2])))}
    except (ValueError, LookupError):
        pass
    result = opaque_like("".join(words))
    groups = dict.fromkeys(captures(None, EMPTY), result) if verb == "REGEX MATCH" else {}
    return {**groups, name: result}


def math_command(arguments: list[Traced], _read: Callable[[str], Traced | None]) -> Results:
    def value(node: Any) -> int:
        if isinstance(node, ast.BinOp):
            return _ARITHMETIC[type(node.op)](value(node.left), value(node.right))
        return int(ast.literal_eval(node))

    name, expression = arguments[1].text, arguments[2]
    try:
        with warnings.catch_warnings(action="ignore"):
            result = value(ast.parse(expression.text.strip(), mode="eval").body)
        return {name: made(str(result), next(iter(expression.origins), NOWHERE))}
    except (ValueError, LookupError, SyntaxError, TypeError, ArithmeticError):
        return {name: opaque_like(expression.text)}

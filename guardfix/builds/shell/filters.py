"""What `test`, and the filters that scripts pipe nvcc's version through, make of known text."""

import operator
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from getopt import GetoptError, gnu_getopt

from guardfix.builds.scripts.toolkit import AskedToolkit
from guardfix.builds.scripts.values import cut_from, is_unknown, joined, label_of, replaced

_NUMERIC: dict[str, Callable[[int, int], bool]] = {
    f"-{name}": getattr(operator, name) for name in "eq ne lt le gt ge".split()
}
_CLASSES = {"[:digit:]": "0-9", "[:space:]": r"\s", "[:blank:]": r" \t", "[:alpha:]": "A-Za-z"}
_ARITHMETIC = {"==": "-eq", "!=": "-ne", "<": "-lt", "<=": "-le", ">": "-gt", ">=": "-ge"}


def holds(words: Sequence[str], toolkit: AskedToolkit, is_arithmetic: bool = False) -> bool | None:
    """The verdict of `test`, `[[ ]]` or `(( ))`. None if only a run could tell."""
    for joiners, deciding in ((("-o", "||"), True), (("-a", "&&"), False)):
        if at := next((index for index, word in enumerate(words) if word in joiners), 0):
            sides = [holds(side, toolkit, is_arithmetic) for side in (words[:at], words[at + 1 :])]
            return deciding if deciding in sides else None if None in sides else not deciding
    match words:
        case ["!", *rest]:
            return None if (inner := holds(rest, toolkit, is_arithmetic)) is None else not inner
        case ["-z" | "-n" as sign, word]:
            return None if label_of(word) is not None else bool(word) == (sign == "-n")
        case [left, sign, right]:
            sign = _ARITHMETIC.get(sign, sign) if is_arithmetic else sign
            return toolkit.decide(lambda: _compared(left, sign, right, toolkit))
        case [word] if not is_unknown(word):
            return word != "0" if is_arithmetic else bool(word)
    return None


def _compared(left: str, sign: str, right: str, toolkit: AskedToolkit) -> bool | None:
    if sign in _NUMERIC and right.isdecimal():
        number = int(left) if left.isdecimal() else toolkit.version_named(label_of(left), int(right))
        return _NUMERIC[sign](number, int(right)) if isinstance(number, int) else None
    if is_unknown(left) or is_unknown(right):
        return None
    if sign in ("=", "==", "!="):
        return fnmatchcase(left, right) == (sign != "!=")
    return {"<": left < right, ">": left > right}.get(sign)


def filtered(arguments: Sequence[str], text: str) -> str | None:
    """A filter's output. None for a program or an option that is not known."""
    if any(map(is_unknown, (*arguments, text))):
        return None
    program = arguments[0].rpartition("/")[2]
    try:
        lines = _FILTERS[program](arguments[1:], cut_from(text, text.splitlines()))
    except (LookupError, ValueError, re.error):
        return None
    return joined([joined([line, "\n"]) for line in lines])


def _options(
    arguments: Sequence[str], allowed: str, with_value: str = ""
) -> tuple[dict[str, str], list[str]]:
    try:
        given, rest = gnu_getopt(list(arguments), allowed + "".join(f"{each}:" for each in with_value))
    except GetoptError as error:
        raise ValueError from error
    return dict(given), rest


def _pattern(text: str, options: dict[str, str]) -> re.Pattern[str]:
    if options.keys().isdisjoint(("-E", "-r", "-P")):  # A basic expression escapes what is special.
        text = re.sub(r"(\\?)([(){}+?|])", lambda match: "\\" * (not match[1]) + match[2], text)
    for name, members in _CLASSES.items():
        text = text.replace(name, members)
    return re.compile(text.replace(r"\K", "(?P<kept>)"), re.I * ("-i" in options))


def _grep(arguments: Sequence[str], lines: list[str]) -> list[str]:
    options, (text,) = _options(arguments, "oEPiqvw")
    pattern = _pattern(rf"\b{text}\b" if "-w" in options else text, options)
    if "-o" not in options:
        return [line for line in lines if bool(pattern.search(line)) != ("-v" in options)]
    start = pattern.groupindex.get("kept", 0)
    return [line[match.start(start) : match.end()] for line in lines for match in pattern.finditer(line)]


def _sed(arguments: Sequence[str], lines: list[str]) -> list[str]:
    options, rest = _options(arguments, "nEre")
    for script in (each.strip() for text in rest for each in re.split(r";(?=\s*s\W)", text)):
        command, old, new, flags = script.split(script[1])
        if command != "s":
            raise ValueError
        pattern, new = _pattern(old, options), new.replace("&", r"\g<0>")
        lines = [line for line in lines if not ("-n" in options and "p" in flags) or pattern.search(line)]
        if old in (r"\.", ",", ";") and "\\" not in new:
            lines = [replaced(line, old[-1], new, -1 if "g" in flags else 1) for line in lines]
        else:
            lines = [cut_from(it, [pattern.sub(new, it, count=int("g" not in flags))])[0] for it in lines]
    return lines


def _cut(arguments: Sequence[str], lines: list[str]) -> list[str]:
    options, () = _options(arguments, "", "dfc")
    wanted = options.get("-c") or options["-f"]
    first, last = int(re.split("[-,]", wanted)[0] or 1), int(re.split("[-,]", wanted)[-1] or 999)
    if "-c" in options:
        return [line[first - 1 : last] for line in lines]
    between = options["-d"]
    return [
        between.join(line.split(between)[first - 1 : last]) if between in line else line for line in lines
    ]


def _awk(arguments: Sequence[str], lines: list[str]) -> list[str]:
    options, (program,) = _options(arguments, "", "F")
    ((wanted, column),) = re.findall(r"\A\s*(?:/([^/]*)/)?\s*\{\s*print \$(\d|NF)\s*;?\s*\}\s*\Z", program)
    between = options.get("-F", r"\s+")
    rows = (
        re.split(between if len(between) > 1 else re.escape(between), line)
        for line in lines
        if re.search(wanted, line)
    )
    return [row[-1] if column == "NF" else "".join(row[int(column) - 1 : int(column)]) for row in rows]


def _tr(arguments: Sequence[str], lines: list[str]) -> list[str]:
    options, rest = _options(arguments, "d")
    old, new = (rest[0], "") if options else rest
    if "-" in old or "[" in old or len(new) > 1:
        raise ValueError
    for each in old:
        lines = [replaced(line, each, new) for line in lines]
    return lines


def _count(arguments: Sequence[str]) -> int:
    return int("".join(arguments).lstrip("-n"))


_FILTERS: dict[str, Callable[[Sequence[str], list[str]], list[str]]] = {
    "grep": _grep,
    "egrep": lambda arguments, lines: _grep(["-E", *arguments], lines),
    "sed": _sed,
    "cut": _cut,
    "awk": _awk,
    "tr": _tr,
    "head": lambda arguments, lines: lines[: _count(arguments)],
    "tail": lambda arguments, lines: lines[-_count(arguments) :],
}

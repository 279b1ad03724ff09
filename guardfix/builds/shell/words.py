"""The expansion of a shell's words. A value is a list of what it may be, since some tests stay undecided."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice, product

from tree_sitter import Node

from guardfix.builds.nvcc_options import options_in
from guardfix.builds.scripts.toolkit import AskedToolkit
from guardfix.builds.scripts.values import (
    fields,
    is_unknown,
    joined,
    label_of,
    origins_of,
    part,
    replaced,
    unknown,
    written_at,
)
from guardfix.builds.shell.source import ShellScript
from guardfix.model import Release

Value = list[str] | dict[Release, list[str]]  # Such as nvcc's version, it may differ between releases.

MOST_CHOICES = 12
BETWEEN_ITEMS = "\x1f"  # Of an array. Python counts it as white space.
UNKNOWN = [unknown("")]
_MATTERS = re.compile(r"(?:sm_|compute_|std=)[\w+]+|nvToolsExt|nvcc")
_OPERATION = re.compile(r"\$\{(\w+|[@*])(?:\[([^]]*)\])?(:?[-=+?]|##?|%%?|//?|:|(?=\}))")
_SPLIT = frozenset(("simple_expansion", "expansion", "command_substitution"))


def merged(values: Iterable[str]) -> list[str]:
    choices = list({(each, getattr(each, "origins", None)): each for each in values}.values())
    if len(choices) <= MOST_CHOICES:
        return choices or [""]
    by_flags = {(*_MATTERS.findall(it), *(flag.text for flag in options_in(it))): it for it in choices}
    return [*list(by_flags.values())[-MOST_CHOICES + 2 :], *UNKNOWN]


def concatenated(parts: Sequence[list[str]], between: str = "") -> list[str]:
    result = parts[0] if parts else [""]
    for choices in parts[1:]:
        result = merged(joined([left, right], between) for left in result for right in choices)
    return result


class Expander:
    def __init__(
        self, script: ShellScript, toolkit: AskedToolkit, output_of: Callable[[Node], list[str]]
    ) -> None:
        self._script, self._toolkit, self._output_of = script, toolkit, output_of
        self.variables: dict[str, Value] = {}

    def variable(self, name: str) -> list[str]:
        return self._settled(self.variables.get(name) or [unknown(name)])

    def merge(self, name: str, ends: Sequence[dict[str, Value]]) -> None:
        """The variable has any of the values that some branches leave it with."""
        values = [end.get(name) or [unknown(name)] for end in ends]
        self.store(name, self._toolkit.answers(lambda: merged(chain(*map(self._settled, values)))))

    def store(self, name: str, values: dict[Release, list[str]]) -> None:
        self.variables[name] = values if len(values) > 1 else values.popitem()[1]

    def _settled(self, value: Value) -> list[str]:
        if isinstance(value, list):
            return value
        return self._toolkit.pick(value, lambda choices: [(each, origins_of(each)) for each in choices])

    def lines(self, nodes: Sequence[Node]) -> list[list[str]]:
        """The arguments that these words may give."""
        separators = r"\s" + "".join(re.escape(it) for it in self.variable("IFS") if it in (",", ";"))
        words = []
        for node in nodes:
            is_split = not _SPLIT.isdisjoint(
                it.type for it in (node.children if node.type == "concatenation" else [node])
            )
            choices = self.value(node)
            words.append(
                [
                    fields(it, separators if is_split else BETWEEN_ITEMS) or [it] * (not is_split)
                    for it in choices
                ]
            )
        chosen: Iterable[Sequence[list[str]]] = list(islice(product(*words), MOST_CHOICES + 1))
        if len(list(chosen)) > MOST_CHOICES:  # Each choice of each word at least once.
            chosen = (
                [word[min(index, len(word) - 1)] for word in words] for index in range(max(map(len, words)))
            )
        return [[each for word in line for each in word] for line in chosen]

    def value(self, node: Node | None) -> list[str]:
        if node is None:
            return [""]
        choices = self._expand(node)
        self._script.note_compiler(self._script.plain(node), choices)
        return choices

    def _expand(self, node: Node) -> list[str]:
        match node.type:
            case "raw_string":
                return [part(self._script.source(node), 1, -1)]
            case "string":
                return self._between(node, node.start_byte + 1, node.end_byte - 1)
            case "concatenation" | "command_name":
                return concatenated([self.value(child) for child in node.children])
            case "array":
                items = [self.value(child) for child in node.named_children if child.type != "comment"]
                return concatenated(items, BETWEEN_ITEMS)
            case "simple_expansion":
                return self.variable(self._script.plain(node).strip()[1:])
            case "expansion" | "command_substitution":
                commands = self._script.backquoted(node) if node.type == "expansion" else node
                if commands is None:
                    return self._operation(node)
                return [part(each, 0, len(each.rstrip("\n"))) for each in self._output_of(commands)]
            case "arithmetic_expansion":
                return [self._sum(self._script.plain(node).strip()[3:-2])]
            case "brace_expression" | "process_substitution":
                return UNKNOWN
        return [_unescaped(self._script.source(node), ".")]

    def _between(self, node: Node, start: int, end: int) -> list[str]:
        """The text of a node from start to end, with what stands in it expanded."""
        text, parts = self._script.text, []
        for child in node.named_children:
            if child.start_byte >= start and child.type != "string_content":
                first = child.end_byte - len(text[child.start_byte : child.end_byte].lstrip())
                first = first if child.type in _SPLIT else child.start_byte
                parts += [[_unescaped(written_at(text[start:first], start), r'["$`\\]')], self.value(child)]
                start = child.end_byte
        return concatenated([*parts, [_unescaped(written_at(text[start:end], start), r'["$`\\]')]])

    def _operation(self, node: Node) -> list[str]:
        text = self._script.text
        if not (match := _OPERATION.search(text, node.start_byte, node.end_byte)):
            return UNKNOWN
        name, index, sign = match.groups()
        values, operand = self.variable(name), text[match.end() : node.end_byte - 1]
        if index not in (None, "@", "*"):
            return merged(item for each in values for item in fields(each, BETWEEN_ITEMS))
        if sign.lstrip(":") not in ("-", "=", "+"):
            return (
                values if sign in ("", "?", ":?") else merged(_edited(each, sign, operand) for each in values)
            )
        other = self._between(node, match.end(), node.end_byte - 1)
        may_be_empty = any(not each or label_of(each) is not None for each in values)
        if "+" in sign:
            return merged(other * any(values) + [""] * may_be_empty)
        values = merged([*filter(None, values), *other * may_be_empty])
        if "=" in sign:
            self.variables[name] = values
        return values

    def _sum(self, expression: str) -> str:
        """Only sums of products, such as `major * 1000 + minor * 10`."""
        total = 0
        for term in expression.split("+"):
            result = 1
            for factor in (each.strip(" ${}") for each in term.split("*")):
                values = [factor] if factor.isdecimal() else self.variable(factor)
                if len(values) > 1 or not values[0].isdecimal() or len(values[0]) > 9:
                    return UNKNOWN[0]
                result *= int(values[0])
            total += result
        return str(total)


def _unescaped(text: str, escapable: str) -> str:
    if "\\" not in text:
        return text
    cuts = [
        0,
        *(at for it in re.finditer(rf"(\\\r?\n)|(\\){escapable}", text) for at in it.span(it.lastindex or 0)),
    ]
    return joined(
        [part(text, start, end) for start, end in zip(cuts[::2], [*cuts[1::2], len(text)], strict=True)]
    )


def _edited(value: str, sign: str, operand: str) -> str:
    """${name#pattern} and its kin."""
    if is_unknown(value) or "$" in operand:
        return UNKNOWN[0]
    operand = operand.replace("\\", "")
    if sign[0] == "/":
        old, _, new = operand.partition("/")
        return (
            UNKNOWN[0] if "*" in old or "[" in old else replaced(value, old, new, -1 if sign == "//" else 1)
        )
    if sign == ":":
        span = re.fullmatch(r"(\d+):(\d+)", operand)
        return part(value, int(span[1]), int(span[1]) + int(span[2])) if span else UNKNOWN[0]
    cuts = range(len(value) + 1)
    for cut in reversed(cuts) if sign in ("##", "%") else cuts:
        if fnmatchcase(value[:cut] if sign[0] == "#" else value[cut:], operand):
            return part(value, cut) if sign[0] == "#" else part(value, 0, cut)
    return value

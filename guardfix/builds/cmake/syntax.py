"""A CMake file as statements, with its blocks nested. Offsets count bytes."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cmake_parser import ast
from cmake_parser.error import CMakeParseError
from cmake_parser.lexer import Token
from cmake_parser.parser import parse_raw

from guardfix.cpp.text import BOM, Unreadable

_LARGEST = 1 << 20
_DEEPEST = 50
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
# The lexer takes every `#[` for the start of a bracket comment, and CMake does not.
_PLAIN_COMMENT = re.compile(r"#\[(?!=*\[)")


class Argument(NamedTuple):
    start: int  # Inside its quotes or brackets.
    text: str
    kind: str  # RAW, QUOTED, BRACKETED, LPAREN or RPAREN.


@dataclass(eq=False, slots=True)
class CMakeStatement:
    path: str
    name: str  # In lower case.
    start: int
    end: int
    text: str
    arguments: list[Argument]
    body: list["CMakeStatement"] = field(default_factory=list)
    others: list["CMakeStatement"] = field(default_factory=list)  # The elseif and else of an if.


class CMakeFile(NamedTuple):
    body: list[CMakeStatement]
    statements: list[CMakeStatement]  # Those in blocks too, in order.


def parse(path: str, data: bytes) -> CMakeFile:
    if len(data) > _LARGEST:
        raise Unreadable(f"it is larger than {_LARGEST >> 20} MiB, which is the most for a CMake file")
    text = data.decode("latin-1")
    text = " " * len(BOM) + text[len(BOM) :] if text.startswith(BOM) else text
    plain = _PLAIN_COMMENT.sub("# ", re.sub("\r(?!\n)", "\n", text))
    try:
        statements = [
            CMakeStatement(
                path, node.identifier.lower(), node.span.start, node.span.stop, text[node.span],
                _arguments(node.args, text),
            )
            for node in parse_raw(plain, skip_comments=True)
            if isinstance(node, ast.Command)
        ]  # fmt: skip
    except CMakeParseError as error:
        raise Unreadable(f"it is not valid CMake: {str(error).partition(':')[0]}") from None
    except RecursionError:
        raise Unreadable("its parentheses nest too deep") from None
    return CMakeFile(_nested(statements, text), statements)


def _arguments(tokens: list[Token], text: str) -> list[Argument]:
    found: list[Argument] = []
    for token in tokens:
        start, end, kind = token.span.start, token.span.stop, token.kind
        last = found[-1] if found else None
        if kind == "COMMENT":
            continue
        if last and last.kind == "RAW" and kind in ("RAW", "QUOTED") and last.start + len(last.text) == start:
            found[-1] = last._replace(text=text[last.start : end])  # -DNAME="a b" is one argument.
        else:
            edge = (
                1
                if kind == "QUOTED"
                else text.index("[", start + 1) - start + 1
                if kind == "BRACKETED"
                else 0
            )
            found.append(Argument(start + edge, text[start + edge : end - edge], kind))
    return found


def _nested(statements: list[CMakeStatement], text: str) -> list[CMakeStatement]:
    def fault(statement: CMakeStatement, what: str) -> Unreadable:
        line = text.count("\n", 0, statement.start) + 1
        return Unreadable(f"it is not valid CMake: the {statement.name}() on line {line} {what}")

    top: list[CMakeStatement] = []
    blocks: list[CMakeStatement] = []
    for statement in statements:
        name, block = statement.name, blocks[-1] if blocks else None
        if name in ("elseif", "else") or (name.startswith("end") and name[3:] in _BLOCKS):
            if not block or block.name != (name[3:] if name.startswith("end") else "if"):
                raise fault(statement, "belongs to no block")
            if name.startswith("end"):
                blocks.pop()
            else:
                block.others.append(statement)
            continue
        ((block.others or [block])[-1].body if block else top).append(statement)
        if name in _BLOCKS:
            blocks.append(statement)
            if len(blocks) > _DEEPEST:
                raise fault(statement, f"is nested more than {_DEEPEST} deep")
    if blocks:
        raise fault(blocks[-1], "is never closed")
    return top

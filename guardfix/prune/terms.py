"""An #if's condition as tests joined by `&&`, `||` and `!`, and its text once some of them are settled."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from guardfix.cpp.scans import condition_tokens

DEEPEST = 40  # Parentheses. What is deeper counts as one test.

_Token = tuple[str, int]  # With its offset.
_SPELT = {"or": "||", "and": "&&", "not": "!"}


class Term(NamedTuple):
    start: int
    end: int
    operator: str = ""  # `||`, `&&`, `!` or `(`. A single test has none.
    parts: "tuple[Term, ...]" = ()

    def tests(self) -> "Iterator[Term]":
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.tests()


def parse(code: str) -> Term | None:
    """None for an empty condition."""
    tokens, end = [], 0
    for token in condition_tokens(code):
        end = code.index(token, end) + len(token)
        tokens.append((token, end - len(token)))
    return _term(tokens, DEEPEST) if tokens else None


def _term(tokens: Sequence[_Token], depth_left: int) -> Term:
    test = Term(tokens[0][1], tokens[-1][1] + len(tokens[-1][0]))
    outer, depth = {}, 0
    for index, (token, _) in enumerate(tokens):
        depth -= token == ")"
        if not depth:
            outer[index] = _SPELT.get(token, token)
        depth += token == "("
    words = list(outer.values())
    if depth or not depth_left or "?" in words:
        return test
    for operator in ("||", "&&"):
        if joints := [index for index, word in outer.items() if word == operator]:
            parts = [tokens[left + 1 : right] for left, right in pairwise([-1, *joints, len(tokens)])]
            whole = tuple(_term(part, depth_left) for part in parts if part)
            return test._replace(operator=operator, parts=whole) if all(parts) else test
    if words == ["!", "(", ")"]:
        return test._replace(operator="!", parts=(_term(tokens[1:], depth_left),))
    if words == ["(", ")"] and len(tokens) > 2:
        return test._replace(operator="(", parts=(_term(tokens[1:-1], depth_left - 1),))
    return test


def presence_tested(code: str) -> str | None:
    """X, if the test is `defined(X)` or its negation."""
    words = [word for word in condition_tokens(code) if word not in ("(", ")", "!", "not")]
    return words[1] if len(words) == 2 and words[0] == "defined" else None


class _Rest(NamedTuple):
    """What is left of a term."""

    text: str
    bare: str  # The same where no operator stands beside it, so without outer parentheses.
    is_single: bool  # It needs no parentheses beside `&&` or `||`.


def folded(term: Term, text: str, settled: Mapping[Term, bool]) -> bool | str:
    """The condition's outcome, or else the tests that are left, spelt as `text` has them."""
    rest = _fold(term, text, settled)
    return rest if isinstance(rest, bool) else rest.text if term.operator == "(" else rest.bare


def _fold(term: Term, text: str, settled: Mapping[Term, bool]) -> bool | _Rest:
    if term in settled:
        return settled[term]
    if not term.parts:
        written = text[term.start : term.end]
        return _Rest(written, written, "?" not in written)
    rests = [_fold(part, text, settled) for part in term.parts]
    if term.operator in ("!", "("):
        return _wrapped(term, text, rests[0])
    if any(rest is (term.operator == "||") for rest in rests):
        return term.operator == "||"
    joints = ["", *(text[left.end : right.start] for left, right in pairwise(term.parts))]
    left = [(joint, rest) for joint, rest in zip(joints, rests, strict=True) if isinstance(rest, _Rest)]
    if len(left) < 2:
        return left[0][1] if left else term.operator == "&&"
    joined = left[0][1].text + "".join(joint + rest.text for joint, rest in left[1:])
    return _Rest(joined, joined, False)


def _wrapped(term: Term, text: str, rest: bool | _Rest) -> bool | _Rest:
    """Parentheses that only held several tests together go when one is left."""
    inner = term.parts[0]
    before, after = text[term.start : inner.start], text[inner.end : term.end]
    if isinstance(rest, bool):
        return rest != (term.operator == "!")
    if term.operator == "(":
        if rest.is_single and len(inner.parts) > 1:
            return rest
        return _Rest(before + rest.text + after, rest.bare, True)
    operand = rest.text
    if operand.startswith("!") and presence_tested(operand):
        return _Rest(operand[1:], operand[1:], True)
    if not (rest.bare != operand or operand.isidentifier() or presence_tested(operand)):
        operand = f"({operand})"
    negation = before + (operand if operand[0] == "(" or before.endswith(("!", " ")) else f" {operand}")
    return _Rest(negation, negation, True)

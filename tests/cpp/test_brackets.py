"""Brackets are paired as a stack would pair them."""

from itertools import product

import pytest

from guardfix.cpp.brackets import DEEPEST_BRACKETS, Pairs
from guardfix.cpp.text import Unreadable


def test_every_short_row_of_brackets_is_paired_as_by_a_stack():
    for marks in product("(){}\n", repeat=5):
        code = f"[{''.join(marks)}]"
        pairs, stack, partners, is_balanced = Pairs(code, 1, 6), [], {}, True
        for offset in range(1, 7):
            assert list(pairs.around(offset)) == stack[::-1], code
            if code[offset] in "({":
                stack.append(offset)
            elif stack and code[stack[-1]] + code[offset] in ("()", "{}"):
                partners |= {offset: stack[-1], stack.pop(): offset}
            elif code[offset] in ")}":
                is_balanced = False
        assert [pairs.get(at, -1) for at in range(7)] == [partners.get(at, -1) for at in range(7)], code
        assert pairs.are_balanced == (is_balanced and not stack), code


def test_nesting_is_refused_just_past_the_limit():
    code = "(" * DEEPEST_BRACKETS + ")" * DEEPEST_BRACKETS
    assert Pairs(code, 0, len(code)).get(0, -1) == len(code) - 1
    with pytest.raises(Unreadable, match="nest more than"):
        Pairs(f"({code})", 0, len(code) + 2)

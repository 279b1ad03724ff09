"""The project's own declarations of a word."""

import pytest

# Each with whether its declarations of `word` are members.
DECLARING = {
    "int other(int), word(int);": [False],
    "int (*word(int))(int);": [False],
    "void (CALL *word)(int);": [False],
    "void other(void (*)(int)), word(int);": [False],
    "namespace n { enum E { other = f(1), word }; }": [False],
    "namespace n { int other; word::word() {} }": [True],
    "struct S { using word = int; };\nint word;": [True, False],
    "struct S {\n#define word 1\n};": [False],
    "void f(int other, int word = 1);": [],
    "void f() { g(); n::word(a); p->word(a); }": [],
    "template <typename word, int> struct S;": [],
    "#define word word": [],
}


@pytest.mark.parametrize("code", DECLARING)
def test_the_declarations_of_a_word(marked, code):
    facts, node = marked(f"{code}\nint @last;")
    assert [own.is_member for own in facts.own.visible(node.source, "word")] == DECLARING[code]
    outside = facts.own.visible(node.source, "word", in_classes=False)
    assert sum(not own.is_member for own in outside) == DECLARING[code].count(False)


def test_no_class_is_read_for_a_name_outside_classes(marked, monkeypatch):
    facts, node = marked('#include "s.h"\nint @last;', s="struct S { using word = int; };")
    monkeypatch.setattr("guardfix.facts.own.declaration_at", None)
    assert facts.own.visible(node.source, "word", in_classes=False) == []

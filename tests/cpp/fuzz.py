"""Feeds the reader broken code. `python -m tests.cpp.fuzz COUNT` makes a long run."""

import gc
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from guardfix.cpp.effects import is_pure
from guardfix.cpp.nodes import Declaration, Form
from guardfix.cpp.reader import tree_of
from guardfix.cpp.scopes import local_of
from guardfix.cpp.syntax import Syntax, file_syntax
from guardfix.cpp.text import Source, Unreadable
from guardfix.cpp.tokens import KEYWORDS, spans_of_tokens

WORDS = [
    *sorted(KEYWORDS),
    *"a b T MACRO cudaFree cudaError_t 1 'c' \"s\"".split() * 4,
    *"asm _Pragma __attribute__ static_cast final public".split() * 4,
    *"( ) [ ] { } ; , < > :: : = * & . () {}".split() * 8,
    *'<<< >>> ... -> ? ## # ~ && || ++ - ! [[ ]] \\ " \' // /**/ R"( )" \x94\\ \xe9'.split(),
    *("\n", "\n", "\r\n", "\\\n", "\n#define M(a) ", "\n#pragma unroll\n", "\n#if A\n{\n#else\n(\n#endif\n"),
]
PLACES = ("@", "void f(int a) { @ }", "struct T { @ };", "void f() { g(@); }", "void f(@) {}", "#define M @")
SAMPLES = sorted(
    path for path in (Path(__file__).parents[2] / "fixtures").rglob("*") if path.suffix in (".cu", ".cpp")
)


def broken(random):
    """Words in a random order, or a real file with some stretches cut, doubled or replaced."""
    if random.random() < 0.8:
        words = random.choices(random.sample(WORDS, random.randint(3, 40)), k=random.randint(1, 30))
        return random.choice(PLACES).replace("@", " ".join(words))
    text = random.choice(SAMPLES).read_text("latin-1")
    for _ in range(random.randint(1, 6)):
        end = (start := random.randrange(len(text) + 1)) + random.randrange(12)
        text = (
            text[:start] + random.choice(["", text[start:end] * 2, f" {random.choice(WORDS)} "]) + text[end:]
        )
    return text


def check(text):
    """Reads all of it. A refusal is an answer; any other exception is a fault."""
    with suppress(Unreadable):
        source = Source("a.cu", text.encode("latin-1"))
        _check_tokens(source)
        _check_tree(file_syntax(source, frozenset()))
        for macro in source.defines.values():
            _check_tree(
                Syntax(source.code, macro.body_start, macro.body_start + len(macro.body), source=source)
            )


def _check_tokens(source):
    pieces, done = [], 0
    for start, end in spans_of_tokens(source.code):
        token = source.code[start:end]
        assert not source.code[done:start].strip(" \t\r\n\f\v")
        is_blanked = any(mark in token for mark in "\"'\xff")
        pieces += (source.text[done:start], source.text[start:end] if is_blanked else token)
        done = end
    assert len(source.code) == len(source.text)
    assert not source.code[done:].strip(" \t\r\n\f\v")
    assert "".join(pieces) + source.text[done:] == source.text


def _check_tree(syntax):
    for node in tree_of(syntax).walk():
        edges = [node.start, *(edge for child in node.children for edge in child.span), node.end]
        assert edges == sorted(edges), (node, node.children)
        assert all(child.parent is node for child in node.children), node
        if isinstance(node, Declaration):
            _ = node.name, node.scope, node.result, node.parameters, node.is_member
        elif node.form is Form.NAME:
            local_of(node)
        elif node.form is Form.EXPRESSION and len(node.text) < 200:
            is_pure(node)


def seconds_for(text):
    gc.disable()  # A full collection costs what the whole process holds, and not what this text does.
    try:
        start = time.process_time()
        check(text)
        return time.process_time() - start
    finally:
        gc.enable()


def repeated(random, count):
    """A few words, many times over."""
    words = " ".join(random.choices(WORDS, k=random.randint(1, 4)))
    return random.choice(PLACES).replace("@", f"{words} " * count)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        try:
            check(text := broken(Random(seed)))
            if seed % 100 == 0 and (short := seconds_for(text := repeated(Random(seed), 1000))) > 0.02:
                assert seconds_for(repeated(Random(seed), 4000)) < 9 * short, "quadratic"
        except Exception as fault:
            print(f"seed {seed}: {fault!r:.200} in {text[:200]!r}")

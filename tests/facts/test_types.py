"""The declared types of expressions."""

import pytest

from guardfix.cpp.reader import node_at
from guardfix.facts.candidates import Scanner
from guardfix.facts.oracle import Oracle
from guardfix.facts.services import Facts
from guardfix.files.tree import Tree
from guardfix.model.settings import Settings
from guardfix.preprocess.program import Program
from tests.support import between, write

# Each with the types of the argument of ASK.
CASES = {
    "void f(const unsigned long *p[3]) { ASK(p[0]); }": ["const unsigned long*"],
    "typedef half2 Pair; void f(Pair *p) { ASK(*(p + 1)); }": ["__half2"],
    "void f(half2 p) { ASK(&p.x); }": ["__half*"],
    "void f(nv_bfloat162 a) { ASK(__hmul2(a, a)); }": ["__nv_bfloat162"],
    "void f(cudaLaunchAttribute a) { decltype(a.val) v; ASK(v); }": ["cudaLaunchAttributeValue"],
    "void f(std::map<int, float2> m) { ASK(m.find(1)->second); }": ["float2"],
    "struct S { union { int a; float b; }; }; void f(S s) { ASK(s.b); }": ["float"],
    "template <class T> T same(T); void f(int i, float x) { same(i); ASK(same(x)); }": ["float"],
    "template <class T> void g(T *p) { ASK(*p); } void f(int *i, float *x) { g(i); g(x); }": ["int", "float"],
    "template <class T> void g(T t) { g(t); ASK(t); }": ["?"],
    "#ifdef WIDE\nusing R = double;\n#else\nusing R = float;\n#endif\nvoid f(R r) { ASK(r); }": [
        "double",
        "float",
    ],
    "struct Call { int operator()(); }; void f(Call c) { ASK(c()); }": ["?"],
    "#define FIRST(p) ((p)[0])\nvoid f(int *i, float *x) { FIRST(i); ASK(FIRST(x)); }": ["float"],
    "using A = B; using B = A; void f(A a) { ASK(a); }": ["?"],
    "struct S { int v; }; namespace n { struct S { float v; }; void f(S s) { ASK(s.v); } }": ["float"],
    "#ifdef OWN\nstruct S { int v; };\n#else\nstruct S { float v; };\n#endif\nvoid f(S s) { ASK(s.v); }": [
        "int",
        "float",
    ],
    "void f(int a, float b) { ASK(a * b); }": ["?"],
}


@pytest.mark.parametrize("code", CASES)
def test_the_type_of_an_expression(tmp_path, code):
    releases = between("12.0", "12.9")
    program = Program(Tree(Settings(write(tmp_path, {"a.cu": code}), (tmp_path,), releases)))
    source = program.tree.source("a.cu")
    at = source.code.index("ASK")
    (argument,) = node_at(program.syntax(source, at), at).parent.arguments
    found = Facts(program, Scanner(releases), Oracle()).types.of(argument)
    assert [f"{'const ' * it.is_const}{it.name or '?'}{'*' * it.levels}" for it in found] == CASES[code]

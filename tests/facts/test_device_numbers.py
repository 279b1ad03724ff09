"""Which device a cudaDeviceProp describes. A comment after each read gives the number, or ? for none."""

import re

import pytest

from tests.support import Project

HEAD = """\
#include <algorithm>
#include <cstdio>
#include <vector>
#include <cuda_runtime.h>
void use(int), keep(int *), adjust(cudaDeviceProp *);
int ready();
static void check(cudaError_t status) { if (status) puts("failed"); }
#define CHECK(call) check(call)
#define GET cudaGetDeviceProperties
"""
ARRAY = "static cudaDeviceProp all[8];\n"
LOAD = ARRAY + "void load(int n) { for (int i = 0; i < n; ++i) CHECK(GET(&all[i], i)); }\n"
GPU = (
    "class Gpu {{\npublic:\n{}\nint clock() const {{ return p.clockRate; }} // {}\n"
    "private:\nint id; cudaDeviceProp p;\n}};"
)
SHOW = (
    "{} void show({}, int n) {{\nuse({}clockRate); // {}\n"
    "}}\nvoid f(int d) {{ cudaDeviceProp p; GET(&p, d); {} }}"
)


def local(code):
    return f"void f(int d, int e) {{ cudaDeviceProp p;\n{code}\n}}"


CASES = {
    "filled twice": local("GET(&p, d);\nuse(p.clockRate); // d\nGET(&p, e);\nuse(p.clockRate); // e"),
    "current device": local("cudaGetDevice(&d); CHECK(GET(&p, d)); ready();\nuse(p.clockRate); // d"),
    "advanced later": local("while (d < e) { GET(&p, d);\nif (p.clockRate) { // d\nreturn; } else ++d; }"),
    "in a test": local("if (GET(&p, d + 1) == cudaSuccess)\nuse(p.clockRate); // d + 1"),
    "only query": local("if (e) { GET(&p, d); } else return;\nuse(p.clockRate); // d"),
    "advanced": local("GET(&p, d); ++d;\nuse(p.clockRate); // ?"),
    "advanced in a loop": local("GET(&p, d); for (; e; --e) {\nuse(p.clockRate); // ?\n++d; }"),
    "advanced by a step": local("for (GET(&p, d); e; ++d)\nuse(p.clockRate); // ?"),
    "advanced before a jump": local("GET(&p, d); again:\nuse(p.clockRate); // ?\nif (++d < e) goto again;"),
    "advanced by a macro": "#define NEXT ++d\n" + local("GET(&p, d); NEXT;\nuse(p.clockRate); // ?"),
    "advanced by a lambda": local("auto next = [&] { ++d; }; GET(&p, d); next();\nuse(p.clockRate); // ?"),
    "advanced by a pointer": local("int *q = &d; GET(&p, d); *q = e;\nuse(p.clockRate); // ?"),
    "advanced by a reference": local("int &r = d; GET(&p, d); r = e;\nuse(p.clockRate); // ?"),
    "number handed out": local("keep(&d); GET(&p, d); ready();\nuse(p.clockRate); // ?"),
    "number hidden": local("GET(&p, d); { int d = e; use(d);\nuse(p.clockRate); // ?\n}"),
    "number out of scope": local("{ int n = e; GET(&p, n); }\nuse(p.clockRate); // ?"),
    "filled once in a loop": local(
        "for (d = 0; d < e; ++d) { if (!d) GET(&p, d);\nuse(p.clockRate); // ?\n}"
    ),
    "filled again on one path": local("GET(&p, d); if (e) GET(&p, e);\nuse(p.clockRate); // ?"),
    "filled again in a loop": local("GET(&p, d); while (ready()) {\nuse(p.clockRate); // ?\nGET(&p, e); }"),
    "filled by an alias": local("cudaDeviceProp *q = &p; GET(&p, d); GET(q, e);\nuse(p.clockRate); // e"),
    "filled in another case": local(
        "GET(&p, d); switch (e) { case 0: GET(&p, e); case 1:\nuse(p.clockRate); // ?\n}"
    ),
    "struct handed out": local("GET(&p, d); adjust(&p);\nuse(p.clockRate); // ?"),
    "not captured": local("GET(&p, d); [p] {\nuse(p.clockRate); // ?\n}();"),
    "copy": local("GET(&p, d); cudaDeviceProp q = p; GET(&p, e);\nuse(q.clockRate); // d"),
    "pointer parameter": "void f(cudaDeviceProp *p, int d) { CHECK(GET(p, d));\nuse(p->clockRate); // d\n}",
    "pointer moved": "void f(cudaDeviceProp *p, int d) { GET(p, d); ++p;\nuse(p->clockRate); // ?\n}",
    "two pointers": "void f(cudaDeviceProp *p, cudaDeviceProp *q) { GET(p, 0); "
    "GET(q, 1);\nuse(p->clockRate); // ?\n}",
    "filling function": "void get(int n, cudaDeviceProp &out) { CHECK(GET(&out, n)); }\n"
    + local("get(e, p);\nuse(p.clockRate); // e"),
    "filling function that maps": "void get(int n, cudaDeviceProp *out) { n /= 2; GET(out, n); }\n"
    + local("get(e, &p);\nuse(p.clockRate); // ?"),
    "returned": "cudaDeviceProp get(int n) { cudaDeviceProp p; GET(&p, n); return p; }\n"
    + local("p = get(e);\nuse(p.clockRate); // e"),
    "element": LOAD + "int f(int d) {\nreturn all[d].clockRate; // d\n}",
    "element by reference": LOAD + "int f(int d) { const auto &p = all[d];\nreturn p.clockRate; // d\n}",
    "element by pointer": LOAD + "int f(int d) { cudaDeviceProp *p = &all[d];\nreturn p->clockRate; // d\n}",
    "index advanced": LOAD + "int f(int d) { auto &p = all[d]; ++d;\nreturn p.clockRate; // ?\n}",
    "elements sorted": LOAD + "int f(int d) { std::reverse(all, all + 8);\nreturn all[d].clockRate; // ?\n}",
    "elements swapped": LOAD + "int f(int d) { std::swap(all[0], all[1]);\nreturn all[d].clockRate; // ?\n}",
    "element copied": LOAD
    + "void g() { all[0] = all[1]; }\nint f(int d) {\nreturn all[d].clockRate; // ?\n}",
    "elements refilled": LOAD + "void g() { for (auto &p : all) GET(&p, 0); }\n"
    "int f(int d) {\nreturn all[d].clockRate; // ?\n}",
    "elements of a list": ARRAY + "void g(int *ids) { for (int i = 0; i < 8; ++i) GET(&all[i], ids[i]); }\n"
    "int f(int d) {\nreturn all[d].clockRate; // ?\n}",
    "elements passed over": ARRAY + "void g() { for (int i = 0; i < 8; ++i) if (ready()) GET(all + i, i); }\n"
    "int f(int d) {\nreturn all[d].clockRate; // ?\n}",
    "element filled on demand": ARRAY + "int f(int d) {\nif (!all[d].clockRate) // ?\nGET(&all[d], d);\n"
    "return all[d].clockRate; // d\n}",
    **{
        f"element returned as {result}": LOAD
        + f"{result} *get(int d) {{ return &all[d]; }}\n"
        + f"int f(int d) {{\nreturn all[d].clockRate; // {number}\n}}"
        for result, number in (("const cudaDeviceProp", "d"), ("cudaDeviceProp", "?"))
    },
    "vector": "void f(int n) { std::vector<cudaDeviceProp> v(n); for (int i = 0; i < n; ++i) GET(&v[i], i);\n"
    "for (size_t k = 0; k < v.size(); ++k)\nuse(v[k].clockRate); // k\n}",
    "new array": "void f(int n) { cudaDeviceProp *v = new cudaDeviceProp[n]; for (int i = 0; i < n; "
    "++i) GET(v + i, i);\n"
    "use(v[n - 1].clockRate); // n - 1\ndelete[] v; }",
    **{
        f"appended from {first}": f"void f(int n) {{ std::vector<cudaDeviceProp> v; "
        f"for (int i = {first}; i < n; ++i) "
        f"{{ cudaDeviceProp p; GET(&p, i); v.push_back(p); }}\nuse(v[0].clockRate); // {number}\n}}"
        for first, number in ((0, "0"), (1, "?"))
    },
    "constructor": GPU.format("Gpu(int d) : id(d) { GET(&p, id); }", "id"),
    "constructor's parameter": GPU.format("Gpu(int id) : id(id) { CHECK(GET(&p, id)); }", "id"),
    "init method": GPU.format(
        "void init(int d) { id = d; CHECK(cudaSetDevice(d)); CHECK(GET(&p, d)); }", "id"
    ),
    "number kept afterwards": GPU.format("void init(int d) { GET(&p, d); this->id = d; }", "id"),
    "filled later": GPU.format("Gpu(int d) { id = d; } void init() { GET(&p, id); }", "id"),
    "current device kept": GPU.format("Gpu() { CHECK(cudaGetDevice(&id)); GET(&p, id); }", "id"),
    "setter": GPU.format("Gpu(int d) : id(d) { GET(&p, id); } void set(int d) { id = d; }", "?"),
    "number given out": GPU.format("Gpu(int d) : id(d) { GET(&p, id); } int &number() { return id; }", "?"),
    "another number": GPU.format("Gpu(int d) : id(d + 1) { GET(&p, d); }", "?"),
    "struct given": GPU.format(
        "Gpu(int d) : id(d) { GET(&p, id); } Gpu(cudaDeviceProp p) : id(0), p(p) {}", "?"
    ),
    "query passed over": GPU.format("void init(int d) { id = d; if (ready()) return; GET(&p, id); }", "?"),
    "query before the number": GPU.format("void init(int d) { GET(&p, id); id = d; }", "?"),
    "read before the query": GPU.format("void init(int d) { id = d; use(clock()); GET(&p, id); }", "?"),
    "delegated": GPU.format("Gpu() : id(0) { GET(&p, id); } Gpu(int d) : Gpu() { id = d; }", "?"),
    "private number": "class G { int id; public: cudaDeviceProp p; G(int d) : id(d) { GET(&p, id); } };\n"
    "int f(G &g) {\nreturn g.p.clockRate; // ?\n}",
    "C struct": "struct G { int id; cudaDeviceProp p; };\n"
    "void open(G *g, int d) { g->id = d; cudaGetDeviceProperties(&g->p, d); }\n"
    "int f(G *g) {\nreturn g->p.clockRate; // g->id\n}",
    "C struct in braces": "struct G { int id; cudaDeviceProp p; };\nvoid open(G *g) { GET(&g->p, g->id); }\n"
    "G other() { cudaDeviceProp p; GET(&p, 1); return {0, p}; "
    "}\nint f(G *g) {\nreturn g->p.clockRate; // ?\n}",
    "two objects": "struct G { int id; cudaDeviceProp p; };\n"
    "int f(G &a, G &b) { GET(&a.p, 0);\nreturn b.p.clockRate; // ?\n}",
    "globals": "int id; cudaDeviceProp p;\nvoid open(int d) { id = d; GET(&p, id); }\n"
    "int f() {\nreturn p.clockRate; // id\n}\nint g(int id) { use(id);\nreturn p.clockRate; // ?\n}",
    "global moved on": "int id; cudaDeviceProp p;\nvoid next() { ++id; }\n"
    "int f() { GET(&p, id); next();\nreturn p.clockRate; // ?\n}",
    "global refilled": "cudaDeviceProp p;\nvoid g() { GET(&p, 1); }\n"
    "int f(int d) { GET(&p, d);\nuse(p.clockRate); // d\ng();\nreturn p.clockRate; // ?\n}",
    "global of one device": "cudaDeviceProp p;\nvoid g() { GET(&p, 0); "
    "}\nint f() {\nreturn p.clockRate; // 0\n}",
    "printed": SHOW.format("static", "const cudaDeviceProp &p", "p.", "n", "show(p, d);"),
    "printed by pointer": SHOW.format("static", "cudaDeviceProp *p", "p->", "n", "show(&p, d);"),
    "printed with a rank": SHOW.format(
        "static", "cudaDeviceProp p", "p.", "?", "show(p, d); show(p, d + 1);"
    ),
    "printed by anyone": SHOW.format("", "cudaDeviceProp p", "p.", "?", "show(p, d);"),
    "printed through a pointer": SHOW.format(
        "static", "cudaDeviceProp p", "p.", "?", "show(p, d); auto s = show;"
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_number_is_written_only_where_it_is_proved(name, tmp_path):
    project = Project(tmp_path, HEAD + CASES[name] + "\n", "12.9", "13.0")
    asked = re.findall(r"(_property|Attribute|_attribute)\(.*?cudaDevAttrClockRate, (.+?)\)", project.text())
    found = ["?" if helper == "_property" else number for helper, number in asked]
    assert found == re.findall(r"// (.+)", CASES[name])

"""Whether code copes with a call that fails."""

import pytest

from guardfix.catalog.names import lookup
from guardfix.facts.symbols import call_by
from guardfix.model.reach import EVERY

HEAD = """
#define STOP(x) do { if ((x) != cudaSuccess) exit(1); } while (0)
#define CHECK_QUIETLY(x) (void)(x)
void must(cudaError_t e) { if (e) abort(); }
void check(cudaError_t e) { (void)e; }
"""
CALL = "@cudaStreamGetId(s, &id)"
PAIRED = f"auto ask = [&] {{ return std::make_pair({CALL}, 1); }};"
COPES = [
    f"auto f = std::async([&] {{ return {CALL}; }}); STOP(f.get()); use(id);",
    f"{PAIRED} auto r = ask(); STOP(r.first); use(r.second);",
    f"{PAIRED} auto r = ask(); STOP(std::get<0>(r)); use(r.second);",
    f"{PAIRED} cudaError_t e; std::tie(e, id) = ask(); STOP(e); use(id);",
    f"if ({CALL} >= 1) return; use(id);",
    f"bool ok = work(); ok &= {CALL} == cudaSuccess; if (!ok) return; use(id);",
    f'try {{ if ({CALL}) throw 1; use(id); }} catch (...) {{ puts("no id"); }}',
    f"if ({CALL} > 0) return; use(id);",
    f"STOP({CALL}); use(id);",
    f"must({CALL}); use(id);",
    f"CUDA_CHECK({CALL}); use(id);",
    f"if ({CALL} == cudaSuccess) use(id);",
    f"cudaError_t e = {CALL}; if (e) return; use(id);",
    f"cudaError_t e = {CALL}; bool ok = e == cudaSuccess; if (!ok) throw 1; use(id);",
    f"if ({CALL}) goto out; use(id); out: return;",
    f"memset(&id, 0, 8); if ({CALL} == cudaSuccess && id) work(); use(id ? 1 : 2);",
    f"if ({CALL}) id = 7; use(id);",
    f"switch ({CALL}) {{ case cudaSuccess: use(id); break; default: return; }}",
    f"for (int i = 0; i < 3; ++i) if (!{CALL}) {{ use(id); break; }}",
]
DOES_NOT = [
    f"std::async(std::launch::async, [&] {{ return {CALL}; }});",
    f"auto f = std::async([&] {{ return {CALL}; }}); f.wait();",
    f"auto f = std::async([&] {{ return {CALL}; }}); f.get();",
    f"auto f = std::async([&] {{ if ({CALL}) throw 1; }}); f.wait();",
    f"{PAIRED} use(ask().second);",
    f"{PAIRED} const auto &r = ask(); use(std::get<1>(r));",
    f"{PAIRED} auto &&[e, value] = ask(); use(value);",
    f"{PAIRED} std::tie(std::ignore, id) = ask(); use(id);",
    f"if ({CALL} == -1) return; work();",
    f"if ({CALL} == 2) return; work();",
    f"if ({CALL} <= -1) return; work();",
    f"if ({CALL} > 900) return; work();",
    f"switch ({CALL}) {{ case -1: return; }} work();",
    f"if ({CALL} & mask) return; work();",
    f"if ({CALL} % 2) return; work();",
    f"try {{ if ({CALL}) throw 1; }} catch (...) {{ /* fine */ }} work();",
    f"if ({CALL} && verbose) return; use(id);",
    f"switch ({CALL}) {{ case cudaErrorInvalidValue: return; default: break; }} work();",
    f"if ({CALL} < 0) return; work();",
    f"std::for_each(a, b, [&](int) {{ return {CALL}; }}); use(id);",
    f"auto ask = [&] {{ return {CALL}; }}; std::call_once(once, ask); use(id);",
    f"std::thread worker([&] {{ return {CALL}; }}); worker.join(); use(id);",
    f"{CALL}; use(id);",
    f"CHECK_QUIETLY({CALL}); use(id);",
    f"check({CALL}); use(id);",
    f"assert({CALL} == cudaSuccess); use(id);",
    f"cudaError_t e = {CALL}; e = cudaDeviceSynchronize(); STOP(e); use(id);",
    f"cudaError_t e = {CALL}; use(id); STOP(e);",
    f"cudaError_t e = {CALL}; if (s) STOP(e); use(id);",
    f'if ({CALL}) puts("warning"); use(id);',
    f"if ({CALL} == cudaErrorInvalidValue) return; use(id);",
    f'memset(&id, 0, 8); if ({CALL}) puts("warning"); use(id);',
    f"while ({CALL} != cudaSuccess) {{}}",
    f'auto ask = [&] {{ if ({CALL}) puts("warning"); }}; ask(); use(id);',
    f"again: if ({CALL}) goto again;",
    f"try {{ if ({CALL}) throw 1; }} catch (...) {{}} use(id);",
    f"auto *alias = &id; cudaError_t e = {CALL}; use(*alias); STOP(e);",
    f"auto &alias = id; cudaError_t e = {CALL}; use(alias); STOP(e);",
    "auto *alias = &id; cudaError_t e = @cudaStreamGetId(s, alias); use(id); STOP(e);",
]


@pytest.fixture
def copes(marked):
    def answer(text):
        facts, name = marked(HEAD + text)
        return facts.handling.of_status(call_by(name), lookup(name.op), "cudaErrorNotSupported", EVERY)

    return answer


def in_function(statements):
    return f"void f(cudaStream_t s) {{\nunsigned long long id;\n{statements}\n}}"


@pytest.mark.parametrize("statements", COPES)
def test_a_status_that_guards_the_output_is_handled(copes, statements):
    assert copes(in_function(statements))


@pytest.mark.parametrize("statements", DOES_NOT)
def test_any_path_that_goes_wrong_refutes_it_and_is_shown(copes, statements):
    answer = copes(in_function(statements))
    assert not answer
    assert "a.cpp:9" in str(answer)


RETURNS = "cudaError_t ask(unsigned long long *out) { return @cudaStreamGetId(0, out); }"
WARNS = 'void ask(unsigned long long *out) { if (@cudaStreamGetId(0, out)) puts("warning"); }'
KEEPS = "unsigned long long kept; void ask() { if (@cudaStreamGetId(0, &kept)) return; }"
BINDS = 'void ask(unsigned long long &out) { if (@cudaStreamGetId(0, &out)) puts("warning"); }'

OWN_CODE = "int ask(unsigned long long *out) { return @cudaStreamGetId(0, out) ? 35 : 0; }"
THROWS = "void ask(unsigned long long *out) { if (@cudaStreamGetId(0, out)) throw 1; }"
MADE = "struct Id { unsigned long long id; Id(int) { if (@cudaStreamGetId(0, &id)) throw 1; } };"
RESULT = f"struct R {{ cudaError_t code; int n; }}; R ask() {{ auto e = {CALL}; return {{e, 1}}; }}"
ZEROED = (
    f"long ask() {{ unsigned long long id = 0; try {{ if ({CALL}) throw 1; }} catch (...) {{}} return id; }}"
)


@pytest.mark.parametrize(
    ("wrapper", "caller", "expected"),
    [
        (RETURNS, "STOP(ask(&id)); use(id);", True),
        (RETURNS, "ask(&id); use(id);", False),
        (RETURNS, 'auto *p = &id; if (ask(p)) puts("warning"); use(id);', False),
        (RETURNS, "auto pointer = ask; pointer(&id); use(id);", False),
        (RETURNS, "auto pointer = &ask; STOP(pointer(&id)); use(id);", True),
        (KEEPS, "ask(); use(kept);", False),
        (KEEPS, "ask();", True),
        (RETURNS, "std::async(ask, &id).wait();", False),
        (RETURNS, "STOP(std::async(ask, &id).get());", True),
        (RESULT, "R r = ask(); use(r.n);", False),
        (RESULT, "R r = ask(); STOP(r.code); use(r.n);", True),
        (ZEROED, "", False),
        (OWN_CODE, "int e = ask(&id); if (!e || e == cudaErrorNotReady) use(id);", True),
        (OWN_CODE, "if (ask(&id) == -1) return; use(id);", False),
        (THROWS, "ask(&id); use(id);", True),
        (THROWS, "try { ask(&id); } catch (...) {} use(id);", False),
        (THROWS, "std::async(ask, &id);", False),
        (THROWS + "void g() noexcept { ask(0); }", "", False),
        (MADE, "static Id one(1); Id *two = new Id(2);", True),
        (MADE + "extern Id far; Id *none; void g(Id it) noexcept;", "", True),
        (MADE + "static Id one(1);", "", False),
        (MADE + "struct Outer { Id id{1}; }; Outer all;", "", False),
        (MADE + "void g() noexcept { auto it = std::make_unique<Id>(1); }", "", False),
        (MADE + "void g() noexcept { try { Id it(1); } catch (...) { report(); } }", "", True),
        ("struct S { ~S() { if (@cudaStreamGetId(0, &kept)) throw 1; } };", "S s;", False),
        (WARNS, "ask(&id);", True),
        (WARNS, "ask(&id); use(id);", False),
        (BINDS, "ask(id); use(id);", False),
    ],
)
def test_the_question_goes_on_to_the_callers(copes, wrapper, caller, expected):
    assert bool(copes(f"{wrapper}\n{in_function(caller)}")) is expected


@pytest.mark.parametrize(("leaving", "is_coped_with"), [("throw 1", False), ("exit(1)", True)])
def test_a_helper_must_not_throw_out_of_a_destructor(copes, leaving, is_coped_with):
    helper = f"void need(cudaError_t e) {{ if (e) {leaving}; }}\n"
    text = f"struct Job {{ cudaStream_t s; ~Job() {{ unsigned long long id; need({CALL}); use(id); }} }};"
    assert bool(copes(helper + text)) == is_coped_with


@pytest.mark.parametrize(("running", "is_coped_with"), [("work()", False), ("must(work())", True)])
def test_a_lambda_is_followed_into_the_function_that_runs_it(copes, running, is_coped_with):
    runner = f"template <class F> void run(F work) {{ {running}; }}\n"
    assert bool(copes(runner + in_function(f"run([&] {{ return {CALL}; }}); use(id);"))) == is_coped_with

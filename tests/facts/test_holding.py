"""What a `return` in place of a statement would leave held."""

import pytest

from guardfix.cpp.nodes import Form

HEAD = """
#include "far.h"
#define ENTER ++depth;
#define LEAVE --depth;
#define UNLOCK() pthread_mutex_unlock(&m)
void done(void *p) { free(p); }
void finish(cudaStream_t s, cudaGraph_t *out) { cudaStreamEndCapture(s, out); }
void waits() { while (!finished) {} while (running.load()) {} for (;;) { if (left == 0) break; } }
void counts() { int i = 0; while (i < total) ++i; }
void balanced() { m.lock(); m.unlock(); }
"""


@pytest.mark.parametrize(
    ("before", "after", "skipped"),
    [
        ("m.lock();", "m.unlock();", "m.unlock()"),
        ("pthread_mutex_lock(&m);", "UNLOCK();", "UNLOCK()"),
        ("void *p = malloc(4);", "done(p);", "done(p)"),
        ("int *p = new int;", "delete p;", "delete p"),
        ("cudaSetDevice(1);", "cudaSetDevice(0);", "cudaSetDevice(0)"),
        ("busy = true;", "busy = false;", "busy = false"),
        ("ENTER\n", "LEAVE\n", "LEAVE"),
        ("ENTER\n", "LEAVE work();", "LEAVE"),
        ("ENTER\n", "FAR_LEAVE work(1, 2);", "FAR_LEAVE"),
        ("c->depth++;", "c->depth--;", "c->depth--"),
        ("this->users += 1;", "this->users -= 1;", "this->users -= 1"),
        ("c->size = 1;", "c->count = 2;", None),
        ("std::thread t(work);", "t.join();", "t.join()"),
        ("while (b.exchange(1)) {} if (x) { b.store(0); return; }", "b.store(0);", "b.store(0)"),
        ("", "pthread_barrier_wait(&all);", "pthread_barrier_wait(&all)"),
        ("", "latch.count_down();", "latch.count_down()"),
        ("", "cudaGraph_t g; cudaStreamEndCapture(s, &g);", "cudaStreamEndCapture(s, &g)"),
        ("", "cudaGraph_t g; finish(s, &g);", "finish(s, &g)"),
        ("", "for (int i = 0; i < 2; ++i) cudaFree(all[i]);", "cudaFree(all[i])"),
        ("", "void *p; cudaMalloc(&p, 4); cudaFreeAsync(p, s);", None),
        ("", "finished = true;", "finished = true"),
        ("", "running.store(false);", "running.store(false)"),
        ("", "--left;", "--left"),
        ("", "running = true; total = 4; ready = true;", None),
        ("enter(x);", "leave(x);", "leave(x)"),
        ("", "m.lock(); m.unlock();", None),
        ("", "void *p = malloc(4); free(p);", None),
        ("", "balanced();", None),
        ("std::lock_guard<std::mutex> hold(m);", "int n = 1;", None),
    ],
)
def test_a_release_is_skipped_if_it_undoes_something_earlier(marked, before, after, skipped):
    facts, name = marked(
        f"{HEAD}void f() {{\n{before} @it = 1 + g();\n{after}\n}}", far="#define FAR_LEAVE --depth;\n"
    )
    release = facts.holding.skipped_release(name.around(Form.FUNCTION), name.statement)
    assert (release and release.text) == skipped

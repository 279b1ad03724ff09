"""A second process changes nothing but the time."""

import multiprocessing
import os
import time

import pytest

from guardfix.engine import Engine, second_core
from guardfix.engine.second_core import Errand
from guardfix.files.tree import Tree
from guardfix.model.settings import Settings
from tests.support import between, write

FILES = {
    "a.cpp": "#include <cuda.h>\nCUresult f(unsigned long long *id) {\n    return cuStreamGetId(0, id);\n}\n",
    "b.cu": "#include <cufile.h>\n#define LIMIT(p, axis) p.maxGrid##axis\ncudaDeviceProp p;\n",
    "half.cu": "#include <cuda_fp16.h>\n#ifdef WIDE\n__global__ void k(half *a) { a[0] += a[1]; }\n#endif\n",
    "wide.cu": "cudaMallocAsync cuStreamGetId\n".encode("utf-16"),
    "Makefile": "b.o: b.cu\n\tnvcc -gencode arch=compute_35,code=sm_35 -c b.cu\n",
}

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@pytest.fixture
def settings(tmp_path):
    return Settings(write(tmp_path, FILES), (tmp_path,), between("11.8", "12.0"))


def test_the_plan_is_the_same_and_can_be_checked_again(settings, monkeypatch):
    alone = Engine(settings).plan()
    assert {path for fix in alone.fixes for path in fix.paths} == {"a.cpp", "half.cu", "Makefile"}
    assert alone.skipped
    assert alone.unchecked
    assert alone.uncovered_libraries
    monkeypatch.setattr(second_core, "pays_for", lambda _: True)
    engine = Engine(settings)
    assert engine.plan() == alone
    assert engine.faults(alone.fixes) == {}


def test_the_work_is_done_in_another_process(settings):
    with Errand(Tree(settings), os.getpid, in_copy=True) as errand:
        assert errand.result() != os.getpid()


def test_work_whose_process_dies_is_done_here(settings):
    here = os.getpid()
    with Errand(Tree(settings), lambda: os.getpid() == here or os._exit(9), in_copy=True) as errand:
        assert errand.result() is True


def test_an_error_is_raised_once_and_here(settings, capfd):
    with Errand(Tree(settings), lambda: 1 // 0, in_copy=True) as errand, pytest.raises(ZeroDivisionError):
        errand.result()
    assert not capfd.readouterr().err


def test_leaving_early_ends_the_process(settings):
    with Errand(Tree(settings), lambda: time.sleep(600), in_copy=True) as errand:
        assert errand.is_running()
    assert not multiprocessing.active_children()

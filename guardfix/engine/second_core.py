"""Work on a tree that goes on in a copy of this process, while this one does something else."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Generic, TypeVar

from guardfix.files.tree import Tree

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

LEAST_SOURCE = 2 << 20  # Bytes below which a second process costs more than it saves.

T = TypeVar("T")


def pays_for(tree: Tree) -> bool:
    """Forking is only safe on Linux, and with no other thread that could hold a lock."""
    return (
        sys.platform == "linux"
        and threading.active_count() == 1
        and len(os.sched_getaffinity(0)) > 1
        and sum(len(tree.data(path) or b"") for path in tree.targets) >= LEAST_SOURCE
    )


class Errand(ExitStack, Generic[T]):
    """Only the work's result comes back from the copy, with what it noted in the tree.

    Without a copy, or if it failed there, the work is done here, so any error is raised as usual.
    """

    def __init__(self, tree: Tree, work: Callable[[], T], in_copy: bool) -> None:
        super().__init__()
        self._tree, self._work = tree, work
        self._results: Connection | None = None
        if in_copy:
            with suppress(OSError):  # No room for another process.
                self._start()

    def is_running(self) -> bool:
        return bool(self._results and not self._results.poll())

    def result(self) -> T:
        if self._results:
            with suppress(EOFError, OSError):
                value: T
                value, problems, unchecked = self._results.recv()
                self._tree.note(problems, unchecked)
                return value
        return self._work()

    def _start(self) -> None:
        from multiprocessing import get_context

        context = get_context("fork")
        results, sink = context.Pipe(duplex=False)
        process = context.Process(target=self._send, args=(sink, self.enter_context(results)))
        with sink:
            process.start()
        self.callback(process.join)
        self.callback(process.kill)
        self._results = results

    def _send(self, sink: "Connection", results: "Connection") -> None:
        results.close()  # Or sending would wait for ever once the first process is gone.
        with suppress(BaseException):
            sink.send((self._work(), self._tree.problems, self._tree.unchecked))

"""Runs work with a deep stack and without needless garbage collection, and leaves the process as it was."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Generic, TypeVar

_Result = TypeVar("_Result")
# The tree of a long chain of `else if` is as deep as the chain is long, and analyses recurse over it.
_RECURSION_LIMIT = 100_000
_STACK_BYTES = 255 << 20  # the most that every platform allows; only what is used is committed
# Trees and tokens live until their file is done, so a collection before then mostly walks them in vain.
# These are the numbers of new objects at which one is made all the same.
_COLLECT_BETWEEN_FILES = 100_000
_COLLECT_WITHIN_A_FILE = 1_000_000
_SECONDS_TO_STOP = 5
_one_at_a_time = threading.RLock()  # the limits belong to the whole process


def with_room(work: Callable[[], _Result]) -> _Result:
    """Return or raise what `work` does on a thread with a deep stack.

    An exception from a signal handler of the caller stops the work, and is raised here.
    """
    if isinstance(threading.current_thread(), _DeepThread):
        _collect_if_it_pays()
        return work()
    thread = _DeepThread(work)
    with _one_at_a_time, _wide_limits():
        usual_size = threading.stack_size(_STACK_BYTES)
        try:
            try:
                thread.start()
            finally:
                threading.stack_size(usual_size)
            thread.is_done.wait()
        except BaseException:
            thread.stop()
            raise
    if thread.error:
        raise thread.error
    return thread.result


class _Stopped(BaseException):
    """Ends the work from outside. It is no `Exception`, so that it is not taken for a rule's failure."""


class _DeepThread(threading.Thread, Generic[_Result]):
    result: _Result

    def __init__(self, work: Callable[[], _Result]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._variables = copy_context()  # such as the unsaved files
        self._is_wanted = True
        self._is_working = False
        self.error: BaseException | None = None
        self.is_done = threading.Event()  # `join` misjudges a thread once it has been interrupted

    def run(self) -> None:
        try:
            try:
                self._is_working = True
                if self._is_wanted:
                    _collect_if_it_pays()
                    self.result = self._variables.run(self._work)
            finally:
                self._is_working = False
        except BaseException as error:
            self.error = error
        self.is_done.set()

    def stop(self) -> None:
        """Abandon the work, and wait until its stack has unwound: the limits must not shrink under it."""
        import ctypes

        self._is_wanted = False
        if self._is_working and self.ident:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident), ctypes.py_object(_Stopped))
            self.is_done.wait(_SECONDS_TO_STOP)


@contextmanager
def _wide_limits() -> Iterator[None]:
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    try:
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        gc.set_threshold(_COLLECT_WITHIN_A_FILE)
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)


def _collect_if_it_pays() -> None:
    new_objects, collections, _ = gc.get_count()
    if new_objects > _COLLECT_BETWEEN_FILES or collections:
        gc.collect(1)

"""Room for the work on one file: a deep stack, and no needless garbage collection."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Result = TypeVar("_Result")
# The tree of a long chain of `else if` is as deep as the chain is long, and analyses recurse over it.
_RECURSION_LIMIT = 100_000
_STACK_BYTES = 255 << 20  # the most that every platform allows; only what is used is committed
# Trees and tokens live until their file is done, so a collection before then mostly walks them in vain.
# These are the numbers of new objects at which one is made all the same.
_COLLECT_BETWEEN_FILES = 100_000
_COLLECT_WITHIN_A_FILE = 1_000_000
_one_at_a_time = threading.Lock()  # the limits belong to the whole process


def with_room(work: Callable[[], _Result]) -> _Result:
    """Return or raise what `work` does. The interpreter's limits are put back afterwards."""
    results: list[_Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            with _one_at_a_time, _wide_limits():
                results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    usual_size = threading.stack_size(_STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(usual_size)
    thread.join()
    if errors:
        raise errors[0]
    return results[0]


@contextmanager
def _wide_limits() -> Iterator[None]:
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.set_threshold(_COLLECT_WITHIN_A_FILE)
    new_objects, collections, _ = gc.get_count()
    if new_objects > _COLLECT_BETWEEN_FILES or collections:
        gc.collect(1)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)

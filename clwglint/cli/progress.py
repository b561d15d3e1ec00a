"""A progress bar on standard error, for a run on a terminal that has already lasted a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from clwglint.cli.output import is_terminal
from clwglint.driver.run import Progress

_QUIET_SECONDS = 0.7
_CELLS = 20
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """The bar is wiped at the end, however the run ends."""
    if not is_terminal(sys.stderr):
        yield None
        return
    due, is_drawn = time.monotonic() + _QUIET_SECONDS, False

    def draw(done: int, total: int) -> None:
        nonlocal is_drawn
        if done < total and time.monotonic() >= due:
            is_drawn = True
            bar = "#" * (_CELLS * done // total)
            print(f"{_CLEAR_LINE}[{bar:{_CELLS}}] {done}/{total} files", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if is_drawn:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

"""The width of the terminal, and text wrapped to fit it. Widths are in cells, so wide characters count."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TextIO
from unicodedata import combining, east_asian_width

_NARROWEST = 40  # below this, nothing is gained by wrapping further
_PIPED_WIDTH = 120


def terminal_width(stream: TextIO | None) -> int | None:
    """The width that COLUMNS gives, or else that of the stream's terminal; None for a file or a pipe."""
    width = 0
    with suppress(ValueError):
        width = int(os.environ.get("COLUMNS", ""))
    if width <= 0 and stream is not None:
        with suppress(OSError, ValueError):
            width = os.get_terminal_size(stream.fileno()).columns
    return max(width, _NARROWEST) if width > 0 else None


def page_width() -> int:
    """The width for a table on standard output, which needs one even in a pipe."""
    return terminal_width(sys.stdout) or _PIPED_WIDTH


def cell_width(text: str) -> int:
    """The cells that printable text takes up."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def characters_within(text: str, cells: int) -> int:
    """How many of the first characters of printable text fit in `cells`; at least one."""
    for index, char in enumerate(text):
        cells -= cell_width(char)
        if cells < 0:
            return max(index, 1)
    return len(text)


def wrap(text: str, width: int | None, first: str = "", rest: str = "") -> list[str]:
    """Printable text as lines of at most `width` cells, or as one line if that is None.

    The first line starts with `first`, and the others with `rest`. Lines break at spaces, and inside a
    word only if it is longer than a line. Add colour afterwards.
    """
    lines, prefix = [], first
    while width and (fits := characters_within(text, width - cell_width(prefix))) < len(text):
        space = text.rfind(" ", 0, fits + 1)
        end = space if space > 0 else fits
        lines.append(prefix + text[:end].rstrip())
        text, prefix = text[end:].lstrip(), rest
    return [*lines, prefix + text] if text or not lines else lines

"""Source text, and stretches of it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from clwglint.findings import Location

_EXCERPT_LINES = 3


class Source:
    """The text of one file, with newlines as LF.

    A kernel embedded in a host program is a `Source` too. Then `host` is the file that holds it, and
    `host_offsets[i]` is where character `i` was written there, with one more entry for the end.
    """

    def __init__(
        self, path: str, text: str, host: Source | None = None, host_offsets: Sequence[int] = ()
    ) -> None:
        self.path = path
        self.text = text
        self.host = host
        self.host_offsets = host_offsets

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): form feeds and U+2028 do not end a line of C.
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


class Span(NamedTuple):
    """Characters `start` to `end` of a source.

    Code from a macro's body spans the outermost use of the macro, and `macro` names that macro.
    Code from a macro's argument spans the place where the argument was written.
    """

    source: Source
    start: int
    end: int
    macro: str | None = None

    @property
    def text(self) -> str:
        """The code as written, on one line."""
        return " ".join(self.source.text[self.start : self.end].split())

    @property
    def line(self) -> int:
        """The line as the user sees it: for an embedded kernel, in the host file."""
        return self.at().line

    def at(self, label: str = "") -> Location:
        """This place, as a finding shows it."""
        source, start, end = self.source, self.start, self.end
        if source.host is not None:
            offsets = source.host_offsets
            last = offsets[end - 1] + 1 if end > start else offsets[start]
            return Span(source.host, offsets[start], max(last, offsets[start])).at(label)
        line, column = source.position(start)
        end_line, end_column = source.position(end)
        return Location(
            path=source.path,
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            label=label,
            excerpt=tuple(source.lines[line - 1 : min(end_line, line + _EXCERPT_LINES - 1)]),
        )

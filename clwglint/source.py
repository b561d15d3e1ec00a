"""Source text, and stretches of it."""

from __future__ import annotations

import io
import os
import stat
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from clwglint.findings import Location

MAX_FILE_BYTES = 8 << 20
_EXCERPT_LINES = 3


class SourceError(Exception):
    """A file cannot be read as source text. The message names the file and the cause."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"cannot read {self.path}: {self.reason}"


class Source:
    """The text of one file, with newlines as LF.

    A kernel embedded in a host program is a `Source` too. Then `host` is the file that holds it, and
    `host_offsets[i]` is where character `i` was written there, with one more entry for the end.
    If the kernel is joined from several files, `host_files[i]` is the one that the offset is in.
    """

    def __init__(
        self,
        path: str,
        text: str,
        host: Source | None = None,
        host_offsets: Sequence[int] = (),
        host_files: Sequence[Source] = (),
    ) -> None:
        self.path = path
        self.text = text
        self.host = host
        self.host_offsets = host_offsets
        self.host_files = host_files

    @property
    def is_python(self) -> bool:
        return self.host is None and self.path.lower().endswith(".py")

    def file_at(self, offset: int) -> Source:
        """The file in which the character at this offset was written."""
        return self.host_files[offset] if self.host_files else self.host or self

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
            offsets, file = source.host_offsets, source.file_at(start)
            while end > start and source.file_at(end - 1) is not file:
                end -= 1
            last = offsets[end - 1] + 1 if end > start else offsets[start]
            return Span(file, offsets[start], max(last, offsets[start])).at(label)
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


def relative_path(path: str, folder: str = os.curdir) -> str:
    """`path` as seen from `folder`; absolute if nothing leads there, as across the drives of Windows."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return os.path.abspath(path)


def load_source(path: str) -> Source:
    """Read a file, or raise `SourceError`."""
    try:
        # Checked before opening: opening a pipe would wait for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise SourceError(path, "it is not a regular file")
        with open(path, "rb") as file:
            return decode_source(path, file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise SourceError(path, (error.strerror or str(error)).lower()) from error
    except ValueError as error:
        raise SourceError(path, "that is not a valid path") from error


def decode_source(path: str, data: bytes) -> Source:
    """Turn a file's bytes into a source, or raise `SourceError`."""
    if len(data) > MAX_FILE_BYTES:
        raise SourceError(path, f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SourceError(path, "it is saved as UTF-16; save it as UTF-8")
    if b"\0" in data:
        raise SourceError(path, "it holds NUL bytes, so it is a binary file or UTF-16; sources must be UTF-8")
    return Source(path, io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read())

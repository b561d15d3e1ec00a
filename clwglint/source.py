"""Source text, and stretches of it."""

from __future__ import annotations

import io
import os
import stat
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from clwglint.findings import Location

MAX_FILE_BYTES = 8 << 20
MAX_NOTEBOOK_BYTES = 100 << 20
MAX_RECORDING_BYTES = 32 << 20
NOTEBOOK_SUFFIX = ".ipynb"
HOLE = "host_value_"  # starts a name that stands for text which a host program computes
_EXCERPT_LINES = 3
_unsaved: ContextVar[Mapping[str, bytes]] = ContextVar("unsaved")  # by real path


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
        self.choices: Mapping[str, bool] = {}  # for a template, the outcomes that its conditions are given
        self.carried: dict[str, Source] = {}  # by absolute path, headers that are not read from disk
        self.is_python = host is None and path.lower().endswith(".py")

    def under(self, choices: Mapping[str, bool]) -> Source:
        """The same template, to be read with these outcomes of its conditions."""
        other = copy(self)
        other.choices = choices
        return other

    def file_at(self, offset: int) -> Source:
        """The file in which the character at this offset was written."""
        return self.host_files[offset] if self.host_files else self.host or self

    def excerpt(self, first: int, last: int) -> tuple[str, ...]:
        """The lines to show for a place that runs between these two."""
        return tuple(self.lines[first - 1 : min(last, first + _EXCERPT_LINES - 1)])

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
            excerpt=source.excerpt(line, end_line),
        )


def relative_path(path: str, folder: str = os.curdir) -> str:
    """`path` as seen from `folder`; absolute if nothing leads there, as across the drives of Windows."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return os.path.abspath(path)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(NOTEBOOK_SUFFIX)


def size_limit(path: str) -> int:
    """The most bytes that are read of a file. A notebook is mostly output, which costs little."""
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES


@contextmanager
def unsaved_files(contents: Mapping[str, bytes]) -> Iterator[None]:
    """Within the block, have these contents read in place of the files that they are named for."""
    by_real_path = {os.path.realpath(path): data for path, data in contents.items()}
    token = _unsaved.set({**_unsaved.get({}), **by_real_path})
    try:
        yield
    finally:
        _unsaved.reset(token)


def unsaved_content(path: str) -> bytes | None:
    """What `unsaved_files` has put in place of a file, if anything."""
    contents = _unsaved.get(None)
    return contents.get(os.path.realpath(path)) if contents and "\0" not in path else None


def load_source(path: str, most_bytes: int = 0) -> Source:
    """Read a file, or raise `SourceError`."""
    if (data := unsaved_content(path)) is not None:
        return decode_source(path, data)
    try:
        # Checked before opening: opening a pipe would wait for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise SourceError(path, "it is not a regular file")
        with open(path, "rb") as file:
            return decode_source(path, file.read((most_bytes or size_limit(path)) + 1), most_bytes)
    except OSError as error:
        raise SourceError(path, (error.strerror or str(error)).lower()) from error
    except ValueError as error:
        raise SourceError(path, "that is not a valid path") from error


def decode_source(path: str, data: bytes, most_bytes: int = 0) -> Source:
    """Turn a file's bytes into a source, or raise `SourceError`."""
    if len(data) > (limit := most_bytes or size_limit(path)):
        raise SourceError(path, f"it is larger than the limit of {limit >> 20} MiB")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SourceError(path, "it is saved as UTF-16; save it as UTF-8")
    if b"\0" in data:
        raise SourceError(path, "it holds NUL bytes, so it is a binary file or UTF-16; sources must be UTF-8")
    return Source(path, io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read())

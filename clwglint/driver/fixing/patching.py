"""Makes edits in the bytes of a file, so that every byte which they do not cover stays as it is."""

from __future__ import annotations

from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from clwglint.findings import Edit, Location

Point: TypeAlias = tuple[str, int, int]  # path, line and column


class EditError(Exception):
    """Edits do not fit the text: they overlap, or were made for another version of it."""


def patched(data: bytes, edits: Iterable[Edit]) -> bytes:
    """The contents of one file after these edits. New lines end as the line that is edited does."""
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    lines = [*data[len(mark) :].splitlines(keepends=True), b""]
    parts, done = [mark], len(mark)
    for edit in _in_order(edits):
        at = edit.location
        start = len(mark) + _offset(lines, at.line, at.column)
        end = len(mark) + _offset(lines, at.end_line, at.end_column)
        if not done <= start <= end or (at.excerpt[:1] or ("",))[0] not in ("", _decoded(lines[at.line - 1])):
            raise EditError
        if not edit.text.isascii() and ("\ufffd" in edit.text or not _is_utf8(data)):
            raise EditError  # the file's own encoding is not known
        parts += [data[done:start], edit.text.replace("\n", line_end_at(data, at.line)).encode()]
        done = end
    return b"".join([*parts, data[done:]])


def line_end_at(data: bytes, line: int) -> str:
    """How a line ends, or if it does not, the one before it."""
    ends = (text[len(text.rstrip(b"\r\n")) :] for text in reversed(data.splitlines(keepends=True)[:line]))
    return next(filter(None, ends), b"\n").decode()


def by_path(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    found: dict[str, list[Edit]] = {}
    for edit in edits:
        found.setdefault(edit.location.path, []).append(edit)
    return found


def moved(at: Location, edits: Sequence[Edit] = ()) -> Point:
    """Where the code that starts at a location starts after these edits."""
    line, column = at.line, at.column
    for edit in reversed(_in_order(edits)):
        old = edit.location
        if old.path != at.path or (line, column) < (old.line, old.column):
            continue
        if (line, column) < (old.end_line, old.end_column):
            line, column = old.line, old.column
            continue
        *whole_lines, rest = edit.text.split("\n")
        if line == old.end_line:
            column += (1 if whole_lines else old.column) + len(rest) - old.end_column
        line += old.line + len(whole_lines) - old.end_line
    return at.path, line, column


def _in_order(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(edits, key=lambda edit: edit.location.place)


def _offset(lines: Sequence[bytes], line: int, column: int) -> int:
    """The bytes before a column. A byte that is not UTF-8 has counted as a character."""
    if not (1 <= line <= len(lines) and 1 <= column <= len(_decoded(lines[line - 1])) + 1):
        raise EditError
    text = lines[line - 1].rstrip(b"\r\n")
    within = bisect_right(range(len(text) + 1), column - 1, key=lambda size: len(_decoded(text[:size]))) - 1
    return sum(map(len, lines[: line - 1])) + within


def _decoded(line: bytes) -> str:
    return line.rstrip(b"\r\n").decode(errors="replace")


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data

"""Reads the code cells of a Jupyter notebook, with the place in the file of each of their characters."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from clwglint.findings import Location
from clwglint.source import Source, SourceError

_MOST_PARTS = 8_000_000  # lines, lists and objects; each takes far more memory than text
_MOST_CODE = 8 << 20  # characters
_LONGEST_SHOWN = 10_000
_BLANKS = re.compile(r"\s*")
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Cell(NamedTuple):
    """A code cell."""

    number: int  # from 1, among cells of all kinds
    code: str
    offsets: list[int]  # in the file, of each character of the code, and then of its end


class Notebook(Source):
    """The file, whose text is JSON. Raises `SourceError` if it is no notebook."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        if sum(map(text.count, "\n[{")) > _MOST_PARTS:
            raise SourceError(path, f"it has more than {_MOST_PARTS:,} lines and lists; clear its outputs")
        try:
            self.cells = _Scanner(path, text).notebook()
        except json.JSONDecodeError as error:
            raise SourceError(path, f"it is not valid JSON: {error.msg} on line {error.lineno}") from error
        except (RecursionError, ValueError) as error:
            raise SourceError(path, "its JSON is nested too deeply, or holds a huge number") from error

    def excerpt(self, first: int, last: int) -> tuple[str, ...]:
        """Nothing of a very long line, since some programs save a whole notebook as one."""
        return tuple(line if len(line) <= _LONGEST_SHOWN else "" for line in super().excerpt(first, last))

    @cached_property
    def _extents(self) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        return [(self.position(cell.offsets[0]), self.position(cell.offsets[-1])) for cell in self.cells]

    def cell_and_line(self, at: Location) -> tuple[int, int] | None:
        """The number of the cell that holds a place in this file, and the line within that cell."""
        for cell, (first, last) in zip(self.cells, self._extents, strict=True):
            if first <= (at.line, at.column) <= last:
                offset = self._line_starts[at.line - 1] + at.column - 1
                before = sum(place < offset for place in cell.offsets)
                return cell.number, cell.code.count("\n", 0, before) + 1
        return None


class _Scanner:
    """Walks the JSON down to the cells' code, since `json` gives no positions. It decodes all the rest."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text
        self._at = 0
        self._decode = json.JSONDecoder().raw_decode
        self._cells: list[Cell] = []
        self._count: int | None = None  # of the cells so far; None until a list of them is met
        self._room = _MOST_CODE

    def notebook(self) -> list[Cell]:
        self._holder()
        if self._next():
            raise json.JSONDecodeError("Extra data", self._text, self._at)
        if self._count is None:
            raise SourceError(self._path, "it is not a Jupyter notebook: it has no list of cells")
        return self._cells

    def _holder(self) -> None:
        """The notebook, or in format 3, one of its worksheets."""
        for key in self._keys():
            if key == "cells":
                self._count = self._count or 0
                self._each(self._cell)
            elif key == "worksheets":
                self._each(self._holder)
            else:
                self._value()

    def _cell(self) -> None:
        kind, strings = None, list[int]()
        for key in self._keys():
            if key in ("source", "input"):
                self._each(lambda: strings.extend(self._string_start()))
            elif key == "cell_type":
                kind = self._value()
            else:
                self._value()
        self._count = (self._count or 0) + 1
        if kind == "code" and strings:
            self._cells.append(self._joined(self._count, strings))

    def _string_start(self) -> list[int]:
        self._next()
        start = self._at
        return [start] if isinstance(self._value(), str) else []

    def _joined(self, number: int, starts: list[int]) -> Cell:
        parts, offsets = [], list[int]()
        for start in starts:
            value, end = self._decode(self._text, start)
            self._room -= len(value)
            if self._room < 0:
                raise SourceError(self._path, f"its code is larger than the limit of {_MOST_CODE >> 20} MiB")
            done = start + 1
            for escape in _ESCAPE.finditer(self._text, done, end - 1):
                offsets += range(done, escape.start() + 1)
                done = escape.end()
            offsets += range(done, end - 1)
            parts.append(value)
        code = _SURROGATE.sub("\ufffd", "".join(parts)).replace("\0", " ")
        return Cell(number, code.replace("\r\n", " \n").replace("\r", "\n"), [*offsets, end - 1])

    def _next(self) -> str:
        """The next character that is not blank."""
        blanks = _BLANKS.match(self._text, self._at)
        self._at = blanks.end() if blanks else self._at
        return self._text[self._at : self._at + 1]

    def _value(self) -> object:
        self._next()
        value, self._at = self._decode(self._text, self._at)
        return value

    def _expect(self, mark: str) -> None:
        if self._next() != mark:
            raise json.JSONDecodeError(f"Expecting '{mark}'", self._text, self._at)
        self._at += 1

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each member of the list or the object here. The caller reads it."""
        self._expect(opening)
        is_first = True
        while self._next() != closing:
            if not is_first:
                self._expect(",")
            is_first = False
            yield
        self._at += 1

    def _keys(self) -> Iterator[object]:
        for _ in self._members("{", "}"):
            key = self._value()
            self._expect(":")
            yield key

    def _each(self, read: Callable[[], None]) -> None:
        """Read each item of the list here, or else the one value."""
        for _ in self._members("[", "]") if self._next() == "[" else [None]:
            read()

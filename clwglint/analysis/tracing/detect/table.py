"""The log of one storage as columns, with a row for each cell that each lane touched."""

from __future__ import annotations

from functools import cached_property, reduce
from operator import or_
from typing import TypeAlias

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.numbering import Numbering, number
from clwglint.analysis.tracing.execute.machine import Access, Machine
from clwglint.analysis.tracing.execute.values import INT64, UINT64, DType, Value, as_word, has_any
from clwglint.ir.builtins import Kind, Scope

Rows: TypeAlias = Value  # the positions of some rows, in ascending order, or `EVERY_ROW`
EVERY_ROW: Rows = slice(None)

_MOST_CELLS_AN_ACCESS = 1 << 13
_MOST_ROWS = 1 << 21
_NO_WORD = np.uint64(0)
_ODD = np.uint64(0x9E3779B97F4A7C15)

# glibc hands large arrays back to the system, whose pages the next table then faults in anew, unless it has
# seen a larger block freed. This one is never touched, so it takes no memory.
np.empty(30 << 20, np.uint8)


def surely_fits(accesses: list[Access], lane_count: int) -> bool:
    """True if a table of these accesses would hold them all, whichever lanes made them."""
    size = max(access.size for access in accesses)
    return size <= _MOST_CELLS_AN_ACCESS and len(accesses) * lane_count * (1 + size // 8) <= _MOST_ROWS


def _active_lanes(accesses: list[Access], lane_count: int) -> list[Value]:
    """For each access, its active lanes below a count. The list ends early if they are too many."""
    lanes, rows = [], 0
    by_mask: dict[int, Value] = {}
    for access in accesses:
        if rows > _MOST_ROWS:
            break
        members = by_mask.get(id(access.mask))
        if members is None:
            members = by_mask[id(access.mask)] = access.mask[:lane_count].nonzero()[0]
        lanes.append(members)
        rows += len(members) * (1 + access.size // 8)
    return lanes


class Table:
    """The accesses to one storage. A cell is the largest unit that all their offsets and sizes share."""

    def __init__(self, machine: Machine, storage: Storage, positions: list[int], lane_count: int) -> None:
        """Only the first `lane_count` lanes get rows."""
        self.machine = machine
        self.storage = storage
        self.lane_count = lane_count
        accesses = [machine.log[position] for position in positions]
        self._lanes = lanes = _active_lanes(accesses, lane_count)
        self.is_complete = len(lanes) == len(accesses) and storage not in machine.partly_logged
        del accesses[len(lanes) :]

        # Columns with an entry for each access.
        self.accesses = accesses
        sites = [access.site for access in accesses]
        self.position = np.array(positions[: len(accesses)])
        self.site = np.array([site.number for site in sites])
        self.writes = np.array([site.writes for site in sites])
        self.atomic = np.array([site.atomic for site in sites])
        self.is_copy = np.zeros(len(sites), bool)
        if machine.copies:
            self.is_copy[:] = [site.kind is Kind.ASYNC_COPY for site in sites]
        self.syncs = np.array([access.syncs for access in accesses])
        self._row_counts = self._lane_counts = np.array(list(map(len, lanes)))

        # Columns with an entry for each row.
        self.lane, offset = (
            np.concatenate(lanes),
            self._by_lane([access.offset for access in accesses], INT64),
        )
        sizes = {min(size, 1 << 40) for size in {access.size for access in accesses}}
        bits = reduce(or_, sizes, int(np.bitwise_or.reduce(offset)) | 1 << 20)
        self.cell_size = bits & -bits
        self.cell = offset >> self.cell_size.bit_length() - 1
        self.is_complete &= max(sizes) // self.cell_size <= _MOST_CELLS_AN_ACCESS
        self.within: Value | None = None  # for each row, the cells of its access before it, if any has some
        if max(sizes) > self.cell_size:
            self._spread()
        self.access = self.by_row(np.arange(len(accesses)))

    def _by_lane(self, values: list[Value], dtype: DType) -> Value:
        """A value for each access, as a column with an entry for each of its active lanes."""
        most = self.lane_count
        varying = [
            value[:most] if len(lanes) == most else value[lanes]
            for value, lanes in zip(values, self._lanes, strict=True)
            if value.ndim
        ]
        if len(varying) == len(values):
            return np.concatenate(varying)
        column = np.array([0 if value.ndim else value for value in values], dtype).repeat(self._lane_counts)
        if varying:
            varies = np.array([value.ndim for value in values], bool)
            column[varies.repeat(self._lane_counts)] = np.concatenate(varying)
        return column

    def _spread(self) -> None:
        """Gives an access that covers several cells a row for each."""
        most = _MOST_CELLS_AN_ACCESS
        cells = np.array([min(access.size // self.cell_size, most) or 1 for access in self.accesses], INT64)
        self._spans = spans = self.by_row(cells)
        self._row_counts = self._row_counts * cells
        self.lane = self.lane.repeat(spans)
        self.within = np.arange(len(self.lane)) - (spans.cumsum() - spans).repeat(spans)
        self.cell = self.cell.repeat(spans) + self.within

    def by_row(self, column: Value) -> Value:
        """A column with an entry for each access, as one with an entry for each row."""
        return column.repeat(self._row_counts)

    @cached_property
    def cells(self) -> Numbering:
        """The cells of the rows, as small numbers."""
        return number(self.cell)

    @cached_property
    def group(self) -> Value:
        """For each row, the number of its group."""
        return self.machine.lanes.group[self.lane]

    @cached_property
    def _atomic_scope(self) -> Value:
        return np.array([access.site.atomic_scope for access in self.accesses])

    def atomic_across(self, scope: Scope) -> Value:
        """For each access, whether it is atomic to all the work-items of a scope."""
        return self._atomic_scope >= scope if has_any(self.atomic) else self.atomic

    @cached_property
    def is_write(self) -> Value:
        """For each row, whether it writes."""
        return self.by_row(self.writes)

    @cached_property
    def stored(self) -> Value | None:
        """A digest of what each row stored and where it began; None unless every store was computed."""
        words = []
        for access in self.accesses:
            site = access.site
            if access.value is not None:
                words.append(as_word(access.value))
            elif site.writes and not site.atomic and site.kind is not Kind.ASYNC_COPY:
                return None
            else:
                words.append(_NO_WORD)
        stored = self._by_lane(words, UINT64)
        if self.within is not None:
            stored = stored.repeat(self._spans) * _ODD + self.within.view(UINT64)
        is_unknown = self.writes & np.array([word is _NO_WORD for word in words])
        if has_any(is_unknown):  # what an atomic or a copy stores is like nothing else
            stored = np.where(self.by_row(is_unknown), np.arange(len(stored), dtype=UINT64) + _ODD, stored)
        return stored

"""The log of one storage as columns, with a row for each cell that each lane touched."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.values import INT64, UINT64, Value, digest
from clwglint.ir.builtins import Kind, Scope

_MOST_CELLS_AN_ACCESS = 1 << 13
_MOST_ROWS = 1 << 21


class Table:
    """The accesses to one storage. A cell is the largest unit that all their offsets and sizes share."""

    def __init__(self, machine: Machine, storage: Storage, positions: list[int], lane_count: int) -> None:
        self.machine = machine
        self.storage = storage
        self.is_complete = storage not in machine.partly_logged
        lanes, offsets = [], []
        active: dict[int, Value] = {}
        rows = 0
        for kept, position in enumerate(positions):
            access = machine.log[position]
            if rows > _MOST_ROWS:
                positions, self.is_complete = positions[:kept], False
                break
            members = active.get(id(access.mask))
            if members is None:
                members = active[id(access.mask)] = access.mask[:lane_count].nonzero()[0]
            offset = access.offset
            lanes.append(members)
            offsets.append(offset[members] if offset.ndim else offset.repeat(len(members)))
            rows += len(members) * (1 + access.size // 8)

        # Columns with an entry for each access.
        self.accesses = accesses = [machine.log[position] for position in positions]
        self.position = np.array(positions)
        self.site = np.array([access.site.number for access in accesses])
        self.writes = np.array([access.site.writes for access in accesses])
        self.atomic = np.array([access.site.atomic for access in accesses])
        self.is_copy = np.array([access.site.kind is Kind.ASYNC_COPY for access in accesses])
        self.syncs = np.array([access.syncs for access in accesses])
        sizes = np.array([min(access.size, 1 << 40) for access in accesses], INT64)

        # Columns with an entry for each row.
        self.access = np.repeat(np.arange(len(accesses)), [len(members) for members in lanes])
        self.lane, offset = np.concatenate(lanes), np.concatenate(offsets)
        bits = int(np.bitwise_or.reduce(offset) | np.bitwise_or.reduce(sizes)) | 1 << 20
        self.cell_size = bits & -bits
        self.cell = offset >> self.cell_size.bit_length() - 1
        spans = sizes // self.cell_size
        self.is_complete &= bool(spans.max() <= _MOST_CELLS_AN_ACCESS)
        if spans.max() > 1:
            self._spread(np.clip(spans, 1, _MOST_CELLS_AN_ACCESS)[self.access])

    def _spread(self, spans: Value) -> None:
        """Gives an access that covers several cells a row for each."""
        source = np.repeat(np.arange(len(spans)), spans)
        within = np.arange(len(source)) - (np.cumsum(spans) - spans)[source]
        self.access, self.lane, self.cell = self.access[source], self.lane[source], self.cell[source] + within

    @cached_property
    def group(self) -> Value:
        """For each row, the number of its group."""
        return self.machine.lanes.group[self.lane]

    @cached_property
    def _atomic_scope(self) -> Value:
        return np.array([access.site.atomic_scope for access in self.accesses])

    def atomic_across(self, scope: Scope) -> Value:
        """For each access, whether it is atomic to all the work-items of a scope."""
        return self._atomic_scope >= scope if self.atomic.any() else self.atomic

    @cached_property
    def is_write(self) -> Value:
        """For each row, whether it writes."""
        return self.writes[self.access]

    @cached_property
    def stored(self) -> Value | None:
        """A digest of what each row stored and where it began; None unless every store was computed."""
        stored = np.zeros(len(self.lane), UINT64)
        starts = np.searchsorted(self.access, np.arange(len(self.accesses) + 1))
        for at in np.flatnonzero(self.writes):
            access, rows = self.accesses[at], slice(starts[at], starts[at + 1])
            if access.value is not None:
                value = digest(access.value, access.offset)
                stored[rows] = value[self.lane[rows]] if value.ndim else value
            elif access.site.atomic or self.is_copy[at]:
                stored[rows] = np.arange(rows.start, rows.stop)
            else:
                return None
        return stored

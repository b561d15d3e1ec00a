"""The bytes that a run keeps of a local, private or constant storage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.execute.values import BYTE, UINT64, DType, Mask, Value, has_all, with_columns
from clwglint.ir.types import Space

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.machine import Machine

# Contents beyond these sizes are not kept; accesses there are still logged.
_LOCAL_BYTES, _PRIVATE_BYTES = 1 << 17, 1 << 12


class Contents:
    """The bytes of a storage: one copy for each group, for each lane, or for all."""

    def __init__(self, storage: Storage, machine: Machine) -> None:
        lanes = machine.lanes
        size = _LOCAL_BYTES if storage.is_argument else storage.type.size
        if storage.space is Space.LOCAL:
            self.size, copies, owner = min(size, _LOCAL_BYTES), len(lanes.group_starts), lanes.group
        elif storage.space is Space.PRIVATE:
            self.size, copies, owner = min(size, _PRIVATE_BYTES), lanes.count, lanes.index
        else:
            self.size, copies, owner = min(size, _LOCAL_BYTES), 1, lanes.index
        self._start: Value = owner * self.size if copies > 1 else np.int64(0)
        self._is_per_lane = storage.space is Space.PRIVATE and copies > 1
        self._bytes = np.zeros(copies * self.size + 8, BYTE)
        if (garbage := machine.sample.garbage) and garbage[0] is storage:
            self._bytes.fill(garbage[1])
        self._views: dict[DType, Value] = {}
        self._grids: dict[DType, Value] = {}

    def _view(self, dtype: DType) -> Value:
        """Overlapping elements, one at every byte, so that any offset is an index."""
        if dtype not in self._views:
            count = len(self._bytes) - dtype.itemsize + 1
            self._views[dtype] = np.ndarray((count,), dtype, self._bytes, strides=(1,))
        return self._views[dtype]

    def _grid(self, dtype: DType) -> Value:
        """The same for a private variable, with a row for each offset and a column for each lane."""
        if dtype not in self._grids:
            shape = (max(self.size, 1), len(self._start))
            self._grids[dtype] = np.ndarray(shape, dtype, self._bytes, strides=(1, self.size))
        return self._grids[dtype]

    def load(self, offsets: Value, dtype: DType) -> Value:
        """The values at some byte offsets. An offset outside the storage wraps around."""
        size = self.size or 1
        offsets = offsets % size if size & size - 1 else offsets & size - 1
        if self._is_per_lane and not offsets.ndim:
            return self._grid(dtype)[offsets].copy()
        if self._is_per_lane and offsets.shape[-1] == 1:
            return self._grid(dtype)[offsets[:, 0]]
        return self._view(dtype)[self._start + offsets if self._start.ndim else offsets]

    def store(self, offsets: Value, value: Value, mask: Mask) -> None:
        """Stores the values of the lanes in the mask. A store outside the storage is dropped."""
        last = self.size - value.dtype.itemsize
        if self._is_per_lane and (rows := _shared_rows(offsets, last)) is not None:
            grid = self._grid(value.dtype)
            grid[rows] = value if has_all(mask) else np.where(mask, value, grid[rows])
            return
        where = self._start + offsets if self._start.ndim else offsets
        inside = _inside(offsets, last, mask)
        if inside is not None:
            values = with_columns(value, len(mask))[inside] if value.ndim else value
            self._view(value.dtype)[with_columns(where, len(mask))[inside]] = values


def _inside(offsets: Value, last: int, mask: Mask) -> Value | None:
    """Which of a mask's offsets are from 0 to `last`; None if it is plain that none is."""
    if not offsets.ndim:
        return mask if 0 <= offsets <= last else None
    return mask & (offsets.view(UINT64) <= last) if last >= 0 else None  # a negative offset is then huge


def _shared_rows(offsets: Value, last: int) -> Value | None:
    """The offsets as an index of rows, if all lanes have the same ones and those are from 0 to `last`."""
    if not offsets.ndim:
        return offsets if 0 <= offsets <= last else None
    if offsets.shape[-1] > 1:
        return None
    rows = offsets[:, 0]
    return rows if rows[rows.argmin()] >= 0 and rows[rows.argmax()] <= last else None

"""Checks of one run's use of a local storage, other than races."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.suspects import Doubt, Hit, Suspect
from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Access, Machine
from clwglint.analysis.tracing.execute.values import Value
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array
from clwglint.launch import Launch

_MOST_CELLS = 1 << 17
_BANKS, _BANK_BYTES = 32, 4
_LEAST_WAYS = 8


def capacity(storage: Storage, launch: Launch) -> int | None:
    """The bytes that the storage holds, if that is known."""
    if storage.is_argument and isinstance(storage.type, Array) and storage.type.element.exact:
        return launch.local_arguments.get(storage.variable.name)
    return storage.type.size if storage.type.exact else None


def _first_of_each_site(table: Table, rows: Value) -> Iterator[Hit]:
    firsts = np.unique(table.site[table.access[rows]], return_index=True)[1]
    return (Hit.at(table, row) for row in rows[np.sort(firsts)].tolist())


def _may_pass_on(machine: Machine, position: Value, lane: Value) -> Value:
    """For each read, whether its item stores anything later. Spare items compute, and do not."""
    last_store = np.full(machine.lanes.count, -1)
    for at, access in enumerate(machine.log):
        if access.site.writes:
            last_store[access.mask] = at
    if any(call.builtin.kind is Kind.COLLECTIVE for call in machine.met):
        return True
    return (last_store[lane] >= position) | (last_store.max() < position)


class LocalMemory:
    def __init__(self, table: Table) -> None:
        self._table = table
        size = capacity(table.storage, table.machine.launch)
        self.lowest, self.highest = int(table.cell.min()), int(table.cell.max())
        self._limit = self.highest + 1 if size is None else size // table.cell_size
        self._cells = min(self._limit, self.highest + 1, _MOST_CELLS)
        self.is_complete = self._cells == min(self._limit, self.highest + 1) or size is None
        self._rows: Value = np.arange(len(table.cell))
        if self.lowest < 0 or self.highest >= self._cells:
            self._rows = np.flatnonzero((table.cell >= 0) & (table.cell < self._cells))
            self._slots = (table.group * self._cells + table.cell)[self._rows]
        else:
            self._slots = table.group * self._cells + table.cell

    def overruns(self) -> Iterator[Suspect]:
        """For each site, its first access outside the storage."""
        table = self._table
        if self.lowest < 0 or self.highest >= self._limit:
            outside = np.flatnonzero((table.cell < 0) | (table.cell >= self._limit))
            yield from (Suspect(Fault.OVERRUN, (hit,)) for hit in _first_of_each_site(table, outside))

    def _by_slot(self, default: int) -> Value:
        return np.full(len(self._table.machine.lanes.group_starts) * max(self._cells, 0), default)

    def unset_reads(self) -> Iterator[Suspect]:
        """For each site, its first read of a cell that its group has not written."""
        table, rows, slots = self._table, self._rows, self._slots
        access = table.access[rows]
        sets = np.array([each.site.sets for each in table.accesses])[access]
        first_write = self._by_slot(len(table.accesses))
        first_write[slots[sets][::-1]] = access[sets][::-1]
        is_unset = (~table.writes | table.atomic)[access] & ~sets & (first_write[slots] > access)
        if not is_unset.any():
            return
        # Padding, and the unused part of a vector, may be copied along with bytes that were set.
        load = access * table.machine.lanes.count + table.lane[rows]
        is_whole = is_unset & ~np.isin(load, load[~is_unset])
        is_used = is_whole & _may_pass_on(table.machine, table.position[access], table.lane[rows])
        suspects: dict[Site, Suspect] = {}
        for doubt, chosen in ((None, is_used), (Doubt.NEVER_STORED, is_whole), (Doubt.PARTLY_SET, is_unset)):
            for hit in _first_of_each_site(table, rows[chosen]):
                suspects.setdefault(hit.access.site, Suspect(Fault.UNSET, (hit,), doubt))
        yield from suspects.values()

    def unread_stores(self) -> Iterator[Hit]:
        """For each site, a store whose value nothing reads."""
        table, rows, slots = self._table, self._rows, self._slots
        access = table.access[rows]
        reads = (~table.writes | table.atomic)[access]
        last_read = self._by_slot(-1)
        last_read[slots[reads]] = access[reads]
        unread = rows[~reads & (last_read[slots] < access)]
        return _first_of_each_site(table, unread)


def bank_conflict(access: Access, items: int) -> tuple[int, int] | None:
    """How many ways an access serialises its first 32 items, and its stride, if that is 8 ways or more."""
    if items < _BANKS or not access.offset.ndim or not access.mask[:2].all() or access.size > 4 * _BANK_BYTES:
        return None
    offsets = access.offset[:_BANKS][access.mask[:_BANKS]].tolist()
    banks = Counter(word % _BANKS for word in {offset // _BANK_BYTES for offset in offsets})
    ways = max(banks.values()) // max(access.size // _BANK_BYTES, 1)
    return (ways, offsets[1] - offsets[0]) if ways >= _LEAST_WAYS else None

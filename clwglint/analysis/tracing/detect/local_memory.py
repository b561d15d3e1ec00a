"""Checks of one run's use of a local storage, other than races."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.numbering import Numbering, bounds, number
from clwglint.analysis.tracing.detect.suspects import Doubt, Hit, Suspect
from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Access, Machine
from clwglint.analysis.tracing.execute.values import Value, has_any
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
    firsts = rows[number(table.site[table.access[rows]]).firsts(rows)] if len(rows) else rows
    return (Hit.at(table, row) for row in firsts.tolist())


def _may_pass_on(machine: Machine, position: Value, lane: Value) -> Value:
    """For each read, whether its item stores anything later. Spare items compute, and do not."""
    if any(call.builtin.kind is Kind.COLLECTIVE for call in machine.met):
        return True
    last_by_mask = {id(access.mask): at for at, access in enumerate(machine.log) if access.site.writes}
    last_store = np.full(machine.lanes.count, -1)
    for at in sorted(last_by_mask.values()):
        last_store[machine.log[at].mask] = at
    return (last_store[lane] >= position) | (last_store.max() < position)


class LocalMemory:
    def __init__(self, table: Table) -> None:
        self._table = table
        size = capacity(table.storage, table.machine.launch)
        self.lowest, self.highest = bounds(table.cell)
        self._limit = self.highest + 1 if size is None else size // table.cell_size
        cells = min(self._limit, self.highest + 1, _MOST_CELLS)
        self.is_complete = cells == min(self._limit, self.highest + 1) or size is None
        self._rows, self._access = np.arange(len(table.cell)), table.access
        slots = table.group * cells + table.cell
        if self.lowest < 0 or self.highest >= cells:
            self._rows = ((table.cell >= 0) & (table.cell < cells)).nonzero()[0]
            self._access, slots = table.access[self._rows], slots[self._rows]
        # A slot is a cell of one group's copy.
        self._slots = number(slots) if len(slots) else Numbering(slots, 0)

    def overruns(self) -> Iterator[Suspect]:
        """For each site, its first access outside the storage."""
        table = self._table
        if self.lowest < 0 or self.highest >= self._limit:
            outside = ((table.cell < 0) | (table.cell >= self._limit)).nonzero()[0]
            yield from (Suspect(Fault.OVERRUN, (hit,)) for hit in _first_of_each_site(table, outside))

    def unset_reads(self) -> Iterator[Suspect]:
        """For each site, its first read of a cell that its group has not written."""
        table, rows, slots, access = self._table, self._rows, self._slots, self._access
        sets = np.array([each.site.writes and each.site.sets for each in table.accesses])
        setting = sets[access]
        first_write = slots.least(access[setting], setting)
        is_unset = ((~table.writes | table.atomic) & ~sets)[access] & (first_write[slots.numbers] > access)
        if not has_any(is_unset):
            return
        # Padding, and the unused part of a vector, may be copied along with bytes that were set.
        lane, is_whole = table.lane[rows], is_unset
        if table.within is not None:
            is_whole = is_unset & ~number(access * table.lane_count + lane).shared_with(~is_unset)
        is_used = is_whole & _may_pass_on(table.machine, table.position[access], lane)
        suspects: dict[Site, Suspect] = {}
        for doubt, chosen in ((None, is_used), (Doubt.NEVER_STORED, is_whole), (Doubt.PARTLY_SET, is_unset)):
            for hit in _first_of_each_site(table, rows[chosen]):
                suspects.setdefault(hit.access.site, Suspect(Fault.UNSET, (hit,), doubt))
        yield from suspects.values()

    def unread_stores(self) -> Iterator[Hit]:
        """For each site, a store whose value nothing reads."""
        table, slots, access = self._table, self._slots, self._access
        reads = (~table.writes | table.atomic)[access]
        last_read = slots.greatest(access[reads], reads)
        return _first_of_each_site(table, self._rows[~reads & (last_read[slots.numbers] < access)])


def bank_conflict(access: Access, items: int) -> tuple[int, int] | None:
    """How many ways an access serialises its first 32 items, and its stride, if that is 8 ways or more."""
    if items < _BANKS or not access.offset.ndim or not access.mask[:2].all() or access.size > 4 * _BANK_BYTES:
        return None
    offsets = access.offset[:_BANKS][access.mask[:_BANKS]].tolist()
    banks = Counter(word % _BANKS for word in {offset // _BANK_BYTES for offset in offsets})
    ways = max(banks.values()) // max(access.size // _BANK_BYTES, 1)
    return (ways, offsets[1] - offsets[0]) if ways >= _LEAST_WAYS else None

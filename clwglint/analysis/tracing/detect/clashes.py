"""Finds the rows of a table that touch one cell in one scope, with different owners, one of them writing.

One search serves every kind of race. A *scope* is a stretch in which nothing orders accesses, such as one
group between two barriers, and an *owner* is a lane, a sub-group or a group. A cell in a scope is a *slot*.
Rows are named here by their positions among those that are searched, which are in the order of the log.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clwglint.analysis.tracing.detect.numbering import ABOVE_ALL, bounds, number
from clwglint.analysis.tracing.detect.table import Rows, Table
from clwglint.analysis.tracing.execute.values import INT32, Value, has_any

# Two numbers are sorted or compared as one, with a row in these low bits.
_ROW_BITS = 31
_ROW_MASK = (1 << _ROW_BITS) - 1


class _Clash(NamedTuple):
    """Some stores, the rows that clash with them, and for each of those a store that it clashes with."""

    stores: Value
    others: Value
    partners: Value


class Clashes:
    """One search of some rows, of which there must be at least one. Two `atomic` accesses never clash."""

    def __init__(self, table: Table, rows: Rows, scope: Value | None, owner: Value, atomic: Value) -> None:
        self._table, self._rows, self._owner, self._atomic = table, rows, owner, atomic
        self._writes = table.is_write[rows]
        self._slots = table.cells._replace(numbers=table.cells.numbers[rows])
        if scope is not None:
            self._slots = number(scope * self._slots.end + self._slots.numbers)
        self.lacks_values = False  # two owners wrote one slot, and what they wrote was not computed
        self._found = [] if self._has_one_owner_each() else list(self._search())

    def __bool__(self) -> bool:
        return bool(self._found)

    def witnesses(self) -> list[tuple[int, int]]:
        """The first two rows of the table that clash, for each ordered pair of sites."""
        return [pair for clash in self._found for pair in self._first_pairs(clash)]

    def _has_one_owner_each(self) -> bool:
        """Whether each slot that is written is touched by one owner alone, as is usual."""
        slot, mark = self._slots.numbers, self._owner + 1
        writer = np.zeros(self._slots.end, INT32)
        writer[slot[self._writes]] = mark[self._writes]
        found = writer[slot]
        return not has_any(found.astype(bool) & (found != mark))

    def _search(self) -> Iterator[_Clash]:
        writes = self._writes
        if has_any(self._atomic):
            atomic = self._atomic[self._table.access[self._rows]]
            yield from self._against(writes & ~atomic)
            yield from self._against(writes & atomic, ~(writes | atomic))
        else:
            yield from self._against(writes)

    def _against(self, is_store: Value, is_other: Value | None = None) -> Iterator[_Clash]:
        """The clash, if there is one, of some stores with some other rows, or else with all."""
        slots, owner, stores = self._slots, self._owner, is_store.nonzero()[0]
        if not len(stores):
            return
        # Of a slot's stores, those of the lowest and the highest owner stand for all.
        rank = owner[stores] << _ROW_BITS | stores
        lowest, highest = (
            slots.least(rank, stores)[slots.numbers],
            slots.greatest(rank, stores)[slots.numbers],
        )
        partner = np.where(lowest >> _ROW_BITS != owner, lowest, highest)
        clashes = (highest >= 0) & (partner >> _ROW_BITS != owner)
        if is_other is not None:
            clashes &= is_other
        others = clashes.nonzero()[0]
        partners = partner[others] & _ROW_MASK
        if has_any(clashes & ((lowest ^ highest) > _ROW_MASK)):
            if self._table.stored is None:
                self.lacks_values = True
            else:
                harmful = self._are_harmful(_Clash(stores, others, partners), self._table.stored[self._rows])
                others, partners = others[harmful], partners[harmful]
        if len(others):
            yield _Clash(stores, others, partners)

    def _are_harmful(self, clash: _Clash, stored: Value) -> Value:
        """Which clashes matter: not stores of one value, nor reads of it by an owner that stored it too."""
        stores, others, partners = clash
        slot, is_read = self._slots.numbers, ~self._writes[others]
        harmful = is_read | (stored[others] != stored[partners])
        if not has_any(is_read):
            return harmful
        one_value = np.empty(self._slots.end, stored.dtype)
        one_value[slot[stores]] = stored[stores]
        is_mixed = self._slots.shared_with(stores[stored[stores] != one_value[slot[stores]]])
        open_reads = (is_read & ~is_mixed[others]).nonzero()[0]
        if len(open_reads):
            reads = others[open_reads]
            own = number(self._owner * self._slots.end + slot)
            harmful[open_reads] = own.least(stores, stores)[own.numbers[reads]] > reads
        return harmful

    def _first_pairs(self, clash: _Clash) -> Iterator[tuple[int, int]]:
        """The witnesses of one clash. They come from the earliest groups that have any."""
        table, (stores, others, partners) = self._table, clash
        nearest = self._nearest_stores(stores, others[~self._writes[others]])
        if nearest:
            others, partners = (
                np.concatenate(side) for side in zip((others, partners), *nearest, strict=True)
            )
        if not isinstance(self._rows, slice):
            others, partners = self._rows[others], self._rows[partners]
        site, group = table.by_row(table.site), table.group
        sites = site[np.minimum(others, partners)] * (bounds(table.site)[1] + 1)
        sites += site[np.maximum(others, partners)]
        ranks = np.maximum(group[others], group[partners]) << _ROW_BITS | np.arange(len(others))
        firsts = number(sites).firsts(ranks)
        return zip(others[firsts].tolist(), partners[firsts].tolist(), strict=True)

    def _nearest_stores(self, stores: Value, reads: Value) -> list[tuple[Value, Value]]:
        """Reads with the store to their slot just before, then with that just after, if of another owner.

        Each such pair needs a barrier of its own.
        """
        slot, owner = self._slots.numbers, self._owner
        if len(reads):
            # Where a slot has one store, the read is paired with it already.
            reads = reads[np.bincount(slot[stores], minlength=self._slots.end)[slot[reads]] > 1]
        if not len(reads):
            return []
        rows = np.concatenate((stores, reads))
        keys = slot[rows] << _ROW_BITS | rows
        keys.sort()
        rows = keys & _ROW_MASK
        is_store = self._writes[rows]
        before = np.maximum.accumulate(np.where(is_store, keys, -1))
        after = np.minimum.accumulate(np.where(is_store, keys, ABOVE_ALL)[::-1])[::-1]
        pairs, by_row = [], np.empty(len(slot), keys.dtype)
        for nearest in (before, after):
            by_row[rows] = nearest
            found = by_row[reads]
            store = found & _ROW_MASK
            is_near = found >> _ROW_BITS == slot[reads]
            chosen = (is_near & (owner.take(store, mode="clip") != owner[reads])).nonzero()[0]
            pairs.append((reads[chosen], store[chosen]))
        return pairs

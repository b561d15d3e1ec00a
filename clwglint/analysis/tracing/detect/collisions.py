"""Finds two owners that touch one cell with nothing to order them, one of them writing.

One search serves every kind of race. Rows can collide only within a *scope* (such as one group between
two barriers) and only if their *owners* differ (lanes, sub-groups or groups).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.suspects import Hit, Suspect
from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Machine, Sync
from clwglint.analysis.tracing.execute.values import INT64, Value
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, Scope
from clwglint.ir.types import Space

_DENSE_SLOTS = 1 << 19
_SCOPES = (1 << 26) + 15  # odd, and more than any run has


def fence_for(storage: Storage) -> int:
    """The barrier flag that orders accesses to a storage."""
    return IMAGE_FENCE if storage.is_image else LOCAL_FENCE if storage.space is Space.LOCAL else GLOBAL_FENCE


def _has_one_owner_each(cell: Value, scope: Value, owner: Value, writes: Value) -> bool:
    """Whether each cell that is written in a scope is surely touched by one owner alone.

    This clears the usual case without sorting. It gives False where the cells are too many to list.
    """
    lowest = int(cell.min())
    cells = int(cell.max()) - lowest + 1
    size = cells * (int(np.max(scope)) + 1)
    if size > _DENSE_SLOTS:
        return False
    slot, writer = cell + (scope * cells - lowest), np.zeros(size, np.int16)
    writer[slot[writes]] = owner[writes] + 1
    found = writer[slot]
    return not ((found != 0) & (found != owner + 1)).any()


def is_unseen_statement(sync: Sync) -> bool:
    return isinstance(sync.node, ir.Unread | ir.UnknownCall)


class Epochs:
    """How many barriers each sub-group has passed at each point of a run."""

    def __init__(self, machine: Machine, *, trusts_unseen: bool = True) -> None:
        lanes = machine.lanes
        self._syncs = machine.syncs
        self.passed = np.ones((len(machine.syncs), len(lanes.sub_group_starts)), bool)
        for at, sync in enumerate(machine.syncs):
            if not trusts_unseen and is_unseen_statement(sync):
                self.passed[at] = False
            elif sync.mask is not lanes.everyone:
                # A barrier that only some reach counts for all: that is a fault of its own.
                if sync.scope is Scope.SUB_GROUP:
                    self.passed[at] = np.logical_or.reduceat(sync.mask, lanes.sub_group_starts)
                else:
                    by_group = np.logical_or.reduceat(sync.mask, lanes.group_starts)
                    self.passed[at] = by_group[lanes.group[lanes.sub_group_starts]]
        # Atomics of sub-group scope count too: with either, the size of a sub-group decides what collides.
        self.depends_on_sub_groups = any(sync.scope is Scope.SUB_GROUP for sync in machine.syncs) or any(
            access.site.atomic and access.site.atomic_scope is Scope.SUB_GROUP for access in machine.log
        )
        self.has_split_barriers = any(sync.arrival is not None for sync in machine.syncs)

    def is_between_halves(self, table: Table) -> Value:
        """For each access, whether it stands between the arrive and the wait of a split barrier."""
        arrivals = [np.inf if sync.arrival is None else sync.arrival for sync in self._syncs]
        return table.position >= np.array([*arrivals, np.inf])[table.syncs]

    def counts(self, fence: int | None, least_scope: Scope) -> Value:
        """The barriers passed, indexed by syncs so far and by sub-group. With no `fence`, any counts."""
        counted = [s.scope >= least_scope and (fence is None or bool(s.fences & fence)) for s in self._syncs]
        counts = np.zeros((len(self._syncs) + 1, self.passed.shape[1]), INT64)
        np.cumsum(self.passed & np.array(counted, bool)[:, None], axis=0, out=counts[1:])
        return counts

    def all_fence(self, fence: int) -> bool:
        """Whether every barrier of the run has this flag."""
        return all(sync.fences & fence for sync in self._syncs)


def _nearest_stores(
    reads: Value, slot: Value, stores: Value, starts: Value, owner: Value
) -> tuple[Value, Value]:
    """Reads, each paired with the store to its cell just before it or just after, if that has another owner.

    Each such pair needs a barrier of its own. The stores are sorted by cell, and `starts` parts the cells.
    """
    store_slots = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(stores)))
    after = np.searchsorted(store_slots * len(owner) + stores, slot * len(owner) + reads)
    near = np.clip(np.concatenate((after - 1, after)), 0, len(stores) - 1)
    reads, slot = np.tile(reads, 2), np.tile(slot, 2)
    collides = (store_slots[near] == slot) & (owner[stores[near]] != owner[reads])
    return reads[collides], stores[near[collides]]


class Collisions:
    """Searches the table of one storage for races."""

    def __init__(self, table: Table, epochs: Epochs) -> None:
        self._table = table
        self._epochs = epochs
        self._lanes = table.machine.lanes
        self._fence = fence_for(table.storage)
        # Set when two owners wrote one cell, and what they wrote was not computed.
        self.lacks_values = False

    def suspects(self) -> Iterator[Suspect]:
        """The collisions with async copies, between groups, and within groups."""
        table = self._table
        if not table.writes.any():
            return
        if table.is_copy.any():
            yield from self._copy_conflicts()
        if table.storage.space is Space.GLOBAL:
            everything = np.arange(len(table.lane))
            atomic = table.atomic_across(Scope.LAUNCH)
            if not self._pairs(everything, 0, table.lane, atomic):
                return
            for pair in self._pairs(everything, 0, table.group, atomic):
                yield self._suspect(Fault.CROSS_GROUP, pair)
        if self._epochs.all_fence(self._fence):
            yield from (self._suspect(Fault.RACE, pair) for pair in self._within_groups(self._fence))
        elif unfenced := self._within_groups(self._fence):
            yield from (self._suspect(Fault.RACE, pair) for pair in self._within_groups(None))
            yield from (self._suspect(Fault.UNFENCED, p) for p in unfenced if self._has_barrier_between(p))

    def sites_colliding_at_width(self, width: int) -> set[int]:
        """The sites that still race if each `width` neighbouring items run in lock-step."""
        table, lanes = self._table, self._lanes
        rows, syncs = self._rows_and_syncs
        blocks, atomic = (lanes.linear_id // width)[table.lane[rows]], table.atomic_across(Scope.GROUP)
        pairs = self._pairs(rows, self._scope(rows, syncs, self._fence, Scope.GROUP), blocks, atomic)
        # Not even lock-step orders the lanes of one store.
        stores = np.flatnonzero(table.is_write & ~table.is_copy[table.access])
        scope = table.access[stores] * len(lanes.group_starts) + table.group[stores]
        pairs += self._pairs(stores, scope, table.lane[stores], atomic)
        return {int(table.site[table.access[row]]) for pair in pairs for row in pair}

    @cached_property
    def _latest_syncs(self) -> Value:
        """For each access, the syncs before it, counting a split barrier that has only been arrived at."""
        return self._table.syncs + self._epochs.is_between_halves(self._table)

    def _has_barrier_between(self, pair: tuple[int, int]) -> bool:
        """Whether a barrier makes one row wait for the other, whatever memory it fences."""
        table, rows = self._table, sorted(pair)
        (first, second), (one, other) = table.access[rows], self._lanes.sub_group[table.lane[rows]]
        passed = self._epochs.counts(None, Scope.SUB_GROUP if one == other else Scope.GROUP)
        return bool(passed[self._latest_syncs[first], one] < passed[table.syncs[second], other])

    def _suspect(self, fault: Fault, pair: tuple[int, int]) -> Suspect:
        return Suspect(fault, tuple(Hit.at(self._table, row) for row in sorted(pair)))

    @cached_property
    def _rows_and_syncs(self) -> tuple[Value, Value]:
        """The rows that may collide within a group, and the number of syncs before each.

        An access between the halves of a split barrier is ordered with neither side of it, so it is
        listed on both. Otherwise the reads between two barriers with no write between are left out.
        """
        table = self._table
        if self._epochs.has_split_barriers:
            rows = np.flatnonzero(~table.is_copy[table.access])
            repeats = 1 + self._epochs.is_between_halves(table)[table.access[rows]]
            rows = rows.repeat(repeats)
            return rows, table.syncs[table.access[rows]] + (np.diff(rows, prepend=-1) == 0)
        counts = self._epochs.counts(self._fence, Scope.GROUP)
        phase = np.cumsum(np.diff(counts, axis=0, prepend=0).all(axis=1))[table.syncs]
        has_write = np.bincount(phase, weights=table.writes) > 0
        rows = np.flatnonzero((has_write[phase] & ~table.is_copy)[table.access])
        return rows, table.syncs[table.access[rows]]

    def _scope(self, rows: Value, syncs: Value, fence: int | None, scope: Scope) -> Value:
        """A number for each row, equal for those of one group or sub-group with no barrier between."""
        sub_group = self._lanes.sub_group[self._table.lane[rows]]
        part = sub_group if scope is Scope.SUB_GROUP else self._table.group[rows]
        return self._epochs.counts(fence, scope)[syncs, sub_group] * (part.max(initial=0) + 1) + part

    def _within_groups(self, fence: int | None) -> list[tuple[int, int]]:
        """The collisions within a group, if only the barriers with this fence count, or with None all."""
        table, (rows, syncs) = self._table, self._rows_and_syncs
        lane, scope = table.lane[rows], self._scope(rows, syncs, fence, Scope.GROUP)
        if not self._epochs.depends_on_sub_groups:
            return self._pairs(rows, scope, lane, table.atomic_across(Scope.GROUP))
        between = self._pairs(rows, scope, self._lanes.sub_group[lane], table.atomic_across(Scope.GROUP))
        scope = self._scope(rows, syncs, fence, Scope.SUB_GROUP)
        return between + self._pairs(rows, scope, lane, table.atomic_across(Scope.SUB_GROUP))

    def _pairs(self, rows: Value, scope: Value, owner: Value, atomic: Value) -> list[tuple[int, int]]:
        """The first two rows that collide, for each ordered pair of sites. Two `atomic` ones never do."""
        table = self._table
        cell, writes = table.cell[rows], table.is_write[rows]
        if not len(rows) or _has_one_owner_each(cell, scope, owner, writes):
            return []
        key, atomic = cell * _SCOPES + scope, atomic[table.access[rows]]
        found = self._against(rows, key, owner, np.flatnonzero(writes & ~atomic), np.arange(len(rows)))
        if table.atomic.any():
            plain_reads = np.flatnonzero(~writes & ~atomic)
            found += self._against(rows, key, owner, np.flatnonzero(writes & atomic), plain_reads)
        return found

    def _against(
        self, rows: Value, key: Value, owner: Value, stores: Value, others: Value
    ) -> list[tuple[int, int]]:
        """The collisions of some stores with other rows that have the same key and another owner."""
        if not len(stores) or not len(others):
            return []
        stores = stores[np.argsort(key[stores], kind="stable")]
        keys = key[stores]
        starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
        if len(starts) == len(stores) == len(rows):
            return []
        # Of a cell's stores, those of the lowest and the highest owner stand for all.
        rank = owner[stores] * len(stores) + np.arange(len(stores))
        lowest, highest = (stores[f.reduceat(rank, starts) % len(stores)] for f in (np.minimum, np.maximum))
        keys = keys[starts]
        slot = np.minimum(np.searchsorted(keys, key[others]), len(keys) - 1)
        partner = np.where(owner[lowest[slot]] != owner[others], lowest[slot], highest[slot])
        clashes = (keys[slot] == key[others]) & (owner[partner] != owner[others])
        if not clashes.any():
            return []
        others, partner, slot = others[clashes], partner[clashes], slot[clashes]
        if (owner[lowest] != owner[highest])[slot].any():
            harmful = self._harmful(rows, owner, stores, starts, (others, partner, slot))
            others, partner, slot = others[harmful], partner[harmful], slot[harmful]
        if len(starts) < len(stores):
            is_read = ~self._table.is_write[rows[others]]
            reads, nearest = _nearest_stores(others[is_read], slot[is_read], stores, starts, owner)
            others, partner = np.concatenate((others, reads)), np.concatenate((partner, nearest))
        # The witnesses come from the earliest groups that have any.
        order = np.argsort(
            np.maximum(*(self._table.group[rows[side]] for side in (others, partner))), kind="stable"
        )
        others, partner = others[order], partner[order]
        earlier, later = (
            self._table.site[self._table.access[rows[f(others, partner)]]] for f in (np.minimum, np.maximum)
        )
        code = earlier * (1 << 31) + later
        firsts = np.sort(np.unique(code, return_index=True)[1])
        return list(zip(rows[others[firsts]].tolist(), rows[partner[firsts]].tolist(), strict=True))

    def _harmful(
        self, rows: Value, owner: Value, stores: Value, starts: Value, clashes: tuple[Value, Value, Value]
    ) -> Value:
        """Which clashes matter: not stores of one value, nor reads of it by an owner that stored it too."""
        others, partner, slot = clashes
        if self._table.stored is None:
            self.lacks_values = True
            return np.ones(len(others), bool)
        stored, is_write = self._table.stored[rows], self._table.is_write[rows[others]]
        values = stored[stores]
        is_mixed = np.minimum.reduceat(values, starts) != np.maximum.reduceat(values, starts)
        width = int(owner.max()) + 1
        store_slots = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(stores)))
        writers, earliest = np.unique(store_slots * width + owner[stores], return_index=True)
        reader = slot * width + owner[others]
        at = np.minimum(np.searchsorted(writers, reader), len(writers) - 1)
        wrote_first = (writers[at] == reader) & (stores[earliest[at]] < others)
        return np.where(is_write, stored[others] != stored[partner], is_mixed[slot] | ~wrote_first)

    def _copy_conflicts(self) -> Iterator[Suspect]:
        """The accesses to a copy's memory while it runs, or before it with no barrier between."""
        table, machine = self._table, self._table.machine
        position = table.position[table.access]
        key = table.cell * _SCOPES + table.group
        counts, sub_group = self._epochs.counts(self._fence, Scope.GROUP), self._lanes.sub_group[table.lane]
        epoch = counts[table.syncs[table.access], sub_group]
        last_epoch = counts[self._latest_syncs[table.access], sub_group]
        by_item, seen = ~table.is_copy[table.access], set()
        for copy in machine.copies:
            own = np.flatnonzero(np.isin(position, copy.parts))
            if not len(own):
                continue
            machine.steps += 1 + len(position) // 1024
            touches = np.isin(key, key[own]) & (table.is_write | table.is_write[own[0]])
            end = len(machine.log) if copy.end is None else copy.end
            # A copy fence orders this copy with the copies after it, but not with the items.
            fences = (at for at, flags in machine.copy_fences if at > copy.parts[-1] and flags & self._fence)
            during = (
                (position > copy.parts[-1]) & (position < end) & (by_item | (position < next(fences, end)))
            )
            before = (position < copy.parts[0]) & (table.group == table.group[own[0]])
            before &= last_epoch >= epoch[own[0]]
            before &= by_item & (machine.sample.items > 1)
            for fault, when in ((Fault.UNFINISHED_COPY, during), (Fault.RACE, before)):
                for row in np.flatnonzero(touches & when)[-1:].tolist():
                    if (fault, copy.call) not in seen:
                        seen.add((fault, copy.call))
                        yield self._suspect(fault, (row, int(own[np.argmax(key[own] == key[row])])))

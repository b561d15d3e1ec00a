"""Finds the races in one storage: between groups, within a group, and with async copies."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.clashes import Clashes
from clwglint.analysis.tracing.detect.epochs import Epochs
from clwglint.analysis.tracing.detect.numbering import number
from clwglint.analysis.tracing.detect.suspects import Hit, Suspect
from clwglint.analysis.tracing.detect.table import EVERY_ROW, Rows, Table
from clwglint.analysis.tracing.execute.values import Value, has_all, has_any
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir.builtins import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, Scope
from clwglint.ir.types import Space


def fence_for(storage: Storage) -> int:
    """The barrier flag that orders accesses to a storage."""
    return IMAGE_FENCE if storage.is_image else LOCAL_FENCE if storage.space is Space.LOCAL else GLOBAL_FENCE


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
        if not has_any(table.writes):
            return
        if has_any(table.is_copy):
            yield from self._copy_conflicts()
        if table.storage.space is Space.GLOBAL:
            atomic = table.atomic_across(Scope.LAUNCH)
            if not len(table.lane) or not self._clashes(EVERY_ROW, None, table.lane, atomic):
                return
            for pair in self._pairs(EVERY_ROW, None, table.group, atomic):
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
        (first, second), (one, other) = table.access[rows], table.lane[rows]
        scope = Scope.SUB_GROUP if self._lanes.sub_group[one] == self._lanes.sub_group[other] else Scope.GROUP
        earlier = self._epochs.of(self._latest_syncs[first], one, None, scope)
        return bool(earlier < self._epochs.of(table.syncs[second], other, None, scope))

    def _suspect(self, fault: Fault, pair: tuple[int, int]) -> Suspect:
        return Suspect(fault, tuple(Hit.at(self._table, row) for row in sorted(pair)))

    @cached_property
    def _rows_and_syncs(self) -> tuple[Rows, Value]:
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
        phase = self._epochs.phases(self._fence)[table.syncs]
        is_kept = np.bincount(phase, weights=table.writes).astype(bool)[phase] & ~table.is_copy
        if has_all(is_kept):
            return EVERY_ROW, table.by_row(table.syncs)
        rows = table.by_row(is_kept).nonzero()[0]
        return rows, table.syncs[table.access[rows]]

    def _scope(self, rows: Rows, syncs: Value, fence: int | None, scope: Scope) -> Value:
        """A number for each row, equal for those of one group or sub-group with no barrier between."""
        lane, last = self._table.lane[rows], self._table.lane_count - 1
        part = self._lanes.sub_group if scope is Scope.SUB_GROUP else self._lanes.group
        epoch = self._epochs.of(syncs, lane, fence, scope)
        return epoch * (part[last] + 1) + part[lane] if part[last] else epoch

    def _within_groups(self, fence: int | None) -> list[tuple[int, int]]:
        """The collisions within a group, if only the barriers with this fence count, or with None all."""
        table, (rows, syncs) = self._table, self._rows_and_syncs
        lane, scope = table.lane[rows], self._scope(rows, syncs, fence, Scope.GROUP)
        if not self._epochs.depends_on_sub_groups:
            return self._pairs(rows, scope, lane, table.atomic_across(Scope.GROUP))
        between = self._pairs(rows, scope, self._lanes.sub_group[lane], table.atomic_across(Scope.GROUP))
        scope = self._scope(rows, syncs, fence, Scope.SUB_GROUP)
        return between + self._pairs(rows, scope, lane, table.atomic_across(Scope.SUB_GROUP))

    def _clashes(self, rows: Rows, scope: Value | None, owner: Value, atomic: Value) -> Clashes:
        clashes = Clashes(self._table, rows, scope, owner, atomic)
        self.lacks_values |= clashes.lacks_values
        return clashes

    def _pairs(self, rows: Rows, scope: Value | None, owner: Value, atomic: Value) -> list[tuple[int, int]]:
        """The first two rows that collide, for each ordered pair of sites."""
        return self._clashes(rows, scope, owner, atomic).witnesses() if len(owner) else []

    def _copy_conflicts(self) -> Iterator[Suspect]:
        """The accesses to a copy's memory while it runs, or before it with no barrier between."""
        table, machine = self._table, self._table.machine
        position = table.by_row(table.position)
        if not len(position):
            return
        slots = number(table.group * table.cells.end + table.cells.numbers)
        epoch, last_epoch = (
            self._epochs.of(table.by_row(syncs), table.lane, self._fence, Scope.GROUP)
            for syncs in (table.syncs, self._latest_syncs)
        )
        key, by_item, seen = slots.numbers, table.by_row(~table.is_copy), set()
        for copy in (copy for copy in machine.copies if copy.parts):
            own = np.arange(*position.searchsorted((copy.parts[0], copy.parts[-1] + 1)))
            if not len(own):
                continue
            machine.steps += 1 + len(position) // 1024
            touches = slots.shared_with(own) & (table.is_write | table.is_write[own[0]])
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

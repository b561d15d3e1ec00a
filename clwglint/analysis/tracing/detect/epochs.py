"""Counts the barriers that the items of a run have passed."""

from __future__ import annotations

import numpy as np

from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Machine, Sync
from clwglint.analysis.tracing.execute.values import INT64, Value, has_all
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope


def is_unseen_statement(sync: Sync) -> bool:
    return isinstance(sync.node, (ir.Unread, ir.UnknownCall))


class Epochs:
    """How many barriers each sub-group has passed at each point of a run."""

    def __init__(self, machine: Machine, *, trusts_unseen: bool = True) -> None:
        self._syncs, self._lanes = machine.syncs, machine.lanes
        self._is_trusted = [trusts_unseen or not is_unseen_statement(sync) for sync in machine.syncs]
        self._passed = self._who_passed()
        self._counts: dict[tuple[int | None, Scope], Value] = {}
        # Atomics of sub-group scope count too: with either, the size of a sub-group decides what collides.
        self.depends_on_sub_groups = any(sync.scope is Scope.SUB_GROUP for sync in machine.syncs) or any(
            site.atomic_scope is Scope.SUB_GROUP
            for site in {access.site for access in machine.log if access.site.atomic}
        )
        self.has_split_barriers = any(sync.arrival is not None for sync in machine.syncs)

    def _who_passed(self) -> Value | None:
        """For each sync and sub-group, whether it passed; None if every sub-group passed every one."""
        lanes = self._lanes
        partial = [at for at, sync in enumerate(self._syncs) if not has_all(sync.mask)]
        if not partial:
            return None
        passed = np.ones((len(self._syncs), len(lanes.sub_group_starts)), bool)
        group_of = lanes.group[lanes.sub_group_starts]
        for at in partial:
            # A barrier that only some reach counts for all: that is a fault of its own.
            sync = self._syncs[at]
            if sync.scope is Scope.SUB_GROUP:
                passed[at] = np.logical_or.reduceat(sync.mask, lanes.sub_group_starts)
            else:
                passed[at] = np.logical_or.reduceat(sync.mask, lanes.group_starts)[group_of]
        return None if has_all(passed) else passed

    def is_between_halves(self, table: Table) -> Value:
        """For each access, whether it stands between the arrive and the wait of a split barrier."""
        arrivals = [np.inf if sync.arrival is None else sync.arrival for sync in self._syncs]
        return table.position >= np.array([*arrivals, np.inf])[table.syncs]

    def counts(self, fence: int | None, least_scope: Scope) -> Value:
        """The barriers passed, indexed by syncs so far and by sub-group. With no `fence`, any counts.

        There is one column for all the sub-groups if they pass the same barriers.
        """
        if (fence, least_scope) not in self._counts:
            counted = [
                is_trusted and sync.scope >= least_scope and (fence is None or bool(sync.fences & fence))
                for sync, is_trusted in zip(self._syncs, self._is_trusted, strict=True)
            ]
            steps = np.array([False, *counted], INT64)[:, None]
            if self._passed is not None:
                steps = steps.repeat(self._passed.shape[1], axis=1)
                steps[1:] &= self._passed
            self._counts[fence, least_scope] = steps.cumsum(axis=0)
        return self._counts[fence, least_scope]

    def of(self, syncs: Value, lanes: Value, fence: int | None, least_scope: Scope) -> Value:
        """The barriers that some lanes have passed, each after some number of syncs."""
        counts = self.counts(fence, least_scope)
        return counts[:, 0][syncs] if self._passed is None else counts[syncs, self._lanes.sub_group[lanes]]

    def phases(self, fence: int) -> Value:
        """For each number of syncs, how many of those were barriers with this fence that all passed."""
        counts = self.counts(fence, Scope.GROUP)
        if self._passed is None:
            return counts[:, 0]
        return np.concatenate(([False], (counts[1:] > counts[:-1]).all(axis=1))).cumsum()

    def all_fence(self, fence: int) -> bool:
        """Whether every barrier of the run has this flag."""
        return all(sync.fences & fence for sync in self._syncs)

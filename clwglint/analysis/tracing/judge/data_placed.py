"""Finds the pairs of accesses that only the contents of buffers keep apart.

No run may have shown them to meet, yet other data would, so each pair is excused and not passed in silence.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Slice
from clwglint.analysis.tracing.detect.collisions import fence_for
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir.builtins import Scope
from clwglint.ir.types import Space

_MOST_PAIRS = 400  # of one storage


class Pair(NamedTuple):
    fault: Fault
    storage: Storage
    sites: tuple[Site, Site]


def data_placed_pairs(runner: Runner, run: Run) -> Iterator[Pair]:
    """The pairs of a run's sites that nothing orders, of which one writes and one has a loaded index."""
    if not _uses_loads(runner, runner.slicer.addresses(runner.sites)):
        return
    placed = {site for site in run.by_site if _uses_loads(runner, runner.slicer.address(site))}
    for storage in sorted({storage for site in placed for storage in site.storages}, key=hash):
        if storage.space is not Space.LOCAL and storage.space is not Space.GLOBAL:
            continue
        intervals = _barrier_intervals(run, storage)
        for first, second in islice(combinations_with_replacement(intervals, 2), _MOST_PAIRS):
            may_conflict = (first.writes or second.writes) and not (first.atomic and second.atomic)
            if may_conflict and (first in placed or second in placed):
                if not intervals[first].isdisjoint(intervals[second]):
                    yield Pair(Fault.RACE, storage, (first, second))
                elif storage.space is Space.GLOBAL and len(run.sample.groups) > 1:
                    yield Pair(Fault.CROSS_GROUP, storage, (first, second))


def _uses_loads(runner: Runner, address: Slice) -> bool:
    return bool(address.loads) or any(map(runner.slicer.shared_loads.is_name, runner.guessed(address)))


def _barrier_intervals(run: Run, storage: Storage) -> dict[Site, set[int]]:
    """For each site of a storage, how many barriers its first item had passed each time that it ran."""
    passed = run.epochs.counts(fence_for(storage), Scope.GROUP)[:, 0].tolist()
    intervals: dict[Site, set[int]] = {}
    for access in (run.machine.log[at] for at in run.by_storage.get(storage, ())):
        intervals.setdefault(access.site, set()).add(passed[access.syncs])
    return intervals

"""Finds guessed dimensions that a kernel is not meant to have.

`out[x] = f(x, y)` is written for one row, and `out[0] = sum` for one group.
"""

from __future__ import annotations

import numpy as np

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import Value, at_lane
from clwglint.analysis.tracing.explore.runner import constant_storages
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, dimensions
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.tracing.judge.candidates import Candidate, builtins_of
from clwglint.analysis.tracing.judge.indices import updates
from clwglint.launch import as_shape


def has_unused_dimension(candidate: Candidate) -> bool:
    return flattened(candidate) is not None


def flattened(candidate: Candidate) -> Sample | None:
    """The candidate's sample with size one in the guessed dimensions along which a store repeats itself."""
    sample, lanes, shapes = candidate.run.sample, candidate.run.machine.lanes, candidate.search.shapes
    if candidate.is_bad_access:
        return None
    one_group = {d for d in range(3) if sample.global_size[d] == sample.local_size[d]}
    if candidate.fault is Fault.CROSS_GROUP:
        unused = _repeated_along(candidate, lanes.group_id, GROUP_IDS)
        if shapes.global_size or not unused or (0 in unused and _adds_up_groups(candidate)):
            return None
        return shapes.resized(sample, sample.local_size, one_group | unused)
    unused = _repeated_along(candidate, lanes.local_id, ITEM_IDS)
    if not (candidate.is_local and _is_written_for_one_item(candidate)):
        unused -= {0}
    if candidate.runner.kernel.local_size or not unused:
        return None
    local_size = as_shape([1 if d in unused else size for d, size in enumerate(sample.local_size)])
    return shapes.resized(sample, local_size, one_group)


def _is_written_for_one_item(candidate: Candidate) -> bool:
    """True if the kernel shares out its work by groups, with no barrier and no local id, as for a CPU."""
    names = {call.builtin.name for call in candidate.runner.kernel.builtin_calls}
    return not candidate.runner.converging_calls and "get_group_id" in names and "get_local_id" not in names


def _repeated_along(candidate: Candidate, ids: list[Value], names: tuple[str, ...]) -> set[int]:
    """The dimensions in which the two witnesses differ, and along which a store only repeats itself."""
    first, second = (hit.lane for hit in candidate.suspect.hits)
    apart = [d for d in range(3) if at_lane(ids[d], first) != at_lane(ids[d], second)]
    return {
        d
        for hit, address in zip(candidate.suspect.hits, candidate.slices.addresses, strict=True)
        if hit.access.site.writes and not hit.access.site.atomic
        for d in apart
        if d not in dimensions(address.builtins, names)
        if (candidate.is_one_store or np.ptp(ids[d][hit.access.mask]))
        and not _is_flag(candidate, hit.access.site)
    }


def _is_flag(candidate: Candidate, store: Site) -> bool:
    """True if every item may store the same constant there, which any number of groups can do."""
    return (
        not candidate.is_one_store
        and store.storages <= constant_storages(candidate.runner.sites)
        and bool(candidate.runner.slicer.control(store.node).loads)
    )


def _adds_up_groups(candidate: Candidate) -> bool:
    """True for `*total += sum` and `bins[lid] += own_bins[lid]`, which are there for many groups to run."""
    runner, storage = candidate.runner, candidate.suspect.storage
    stores = [site.operation for site in candidate.sites if site.writes]
    used = {node for store in stores for node in runner.slicer.value(store, Depth.DIRECT).needed}
    reads = [site for site in runner.sites if not site.writes and site.node in used]
    is_by_item = dimensions(builtins_of(candidate.slices.addresses), ITEM_IDS)
    is_total = not is_by_item or (any(map(updates, candidate.sites)) and any(site.is_local for site in reads))
    return is_total and any(storage in site.storages for site in reads)

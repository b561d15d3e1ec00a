"""Conditions under which a suspect may come only from the made-up contents of buffers."""

from __future__ import annotations

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.execute.builtins import is_made_up
from clwglint.analysis.tracing.execute.sample import Data
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, dimensions
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate, uses_data
from clwglint.analysis.tracing.judge.indices import (
    count_of_values,
    index_of,
    is_count,
    unpacks_a_word,
    updates,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, Kind
from clwglint.ir.types import Array, Space


def has_loaded_index(candidate: Candidate) -> bool:
    """True if an overrun or unset read has an index from data, whose range the kernel does not state."""
    if not any(map(uses_data, candidate.slices.addresses)):
        return False
    if candidate.fault is Fault.UNSET:
        return not candidate.is_first_use
    kernel, (hit,) = candidate.runner.kernel, candidate.suspect.hits
    index = index_of(kernel, hit.access.site)
    if type(index) is not ir.Binary or index.op not in ("&", "%") or type(index.right) is not ir.IntLiteral:
        return True
    # A remainder is negative only for negative data.
    return hit.offset < 0 or unpacks_a_word(
        kernel, index, candidate.suspect.storage.type.size // hit.access.size
    )


def updates_own_row(candidate: Candidate) -> bool:
    """True for `votes[lid][label]++`, which leaves its row only for a label that is out of range."""
    slicer = candidate.runner.slicer
    return any(
        updates(site) and dimensions(slicer.address(site, Depth.DIRECT).builtins, ITEM_IDS)
        for site in _loaded_sites(candidate)
    )


def has_two_loaded_indices(candidate: Candidate) -> bool:
    """True if both indices come from data that may be distinct, as a permutation is."""
    if len(_loaded_sites(candidate)) < 2 or _must_repeat(candidate) or _load_one_index(candidate):
        return False
    first, second = candidate.sites
    # Distinct data that still meets in local memory was folded into the array by the kernel itself.
    is_folded = candidate.is_local and candidate.run.sample.data is Data.ASCENDING
    if first is not second and updates(second) and first.node.span.text == second.node.span.text:
        return not is_count(second) and not is_folded
    return candidate.is_write_write or not is_folded


def has_one_loaded_index(candidate: Candidate) -> bool:
    """True if one index into a buffer comes from data, which may keep clear of the other access.

    It cannot where a store clears what atomics update, or where a read fetches what was just stored.
    """
    loaded = _loaded_sites(candidate)
    if len(loaded) != 1 or candidate.is_local:
        return False
    (direct,) = (site for site in candidate.sites if site not in loaded)
    return not (direct.writes and loaded[0].atomic) and not _reads_back(candidate)


def data_picks_the_writer(candidate: Candidate) -> bool:
    """True for `if (key[i] == wanted) *found = i`, where the data may let only one item through."""
    controls = candidate.slices.controls
    is_plain = candidate.is_write_write and not any(site.atomic for site in candidate.sites)
    return is_plain and all(map(uses_data, controls)) and data_can_differ(candidate, controls)


def data_can_differ(candidate: Candidate, slices: list[Slice]) -> bool:
    """True unless the two witnesses load the same data for these slices, one slice for each."""
    first, second = candidate.suspect.hits
    if slices[0].loads != slices[1].loads or any(is_made_up(c) for part in slices for c in part.builtins):
        return True
    slicer, accesses = candidate.runner.slicer, candidate.runner.kernel.accesses
    # An array can hand what was loaded in different passes to different items.
    is_one_moment = first.access.frame is second.access.frame and not any(
        isinstance(storage.type, Array) or storage.space is Space.LOCAL for storage in slices[0].storages
    )
    for load in slices[0].loads:
        source = slicer.value(load)
        if source.is_opaque or dimensions(source.builtins, ITEM_IDS):
            return True
        if candidate.fault is Fault.CROSS_GROUP and dimensions(source.builtins, GROUP_IDS):
            return True
        if any(call.builtin.kind in (Kind.ATOMIC, Kind.BLOCK_READ, Kind.OTHER) for call in source.builtins):
            return True
        changes = any(type(node) is ir.Loop for node in source.kept)
        if not is_one_moment and (changes or any(accesses.writers.get(s) for s in accesses.roots(load))):
            return True
    return False


def _loaded_sites(candidate: Candidate) -> list[Site]:
    """The sites whose addresses use data that can differ between the two witnesses."""
    addresses = candidate.slices.addresses
    sites = [site for site, address in zip(candidate.sites, addresses, strict=True) if uses_data(address)]
    return sites if sites and data_can_differ(candidate, addresses) else []


def _is_guarded_by_own_data(candidate: Candidate, control: Slice) -> bool:
    slicer = candidate.runner.slicer
    return any(dimensions(slicer.value(load).builtins, ITEM_IDS) for load in control.loads)


def _load_one_index(candidate: Candidate) -> bool:
    """True for `out[at[gid / 2]] = x`. If all data is distinct, equal indices are one element of it."""
    index = index_of(candidate.runner.kernel, candidate.sites[0])
    is_distinct = candidate.run.sample.data is Data.ASCENDING and index is not None and index.type.size >= 4
    return is_distinct and candidate.is_one_store and index in candidate.slices.addresses[0].loads


def _must_repeat(candidate: Candidate) -> bool:
    """True if more items store than their index has values, as 256 do into 16 bins."""
    slicer, lanes = candidate.runner.slicer, candidate.run.machine.lanes
    hit = next(hit for hit in reversed(candidate.suspect.hits) if hit.access.site.writes)
    site, active = hit.access.site, hit.access.mask
    if len({each.node.span.text for each in candidate.sites}) > 1:
        return False
    if _is_guarded_by_own_data(candidate, slicer.control(site.node)):
        return False
    direct = slicer.address(site, Depth.DIRECT).builtins
    if dimensions(direct, ITEM_IDS if candidate.fault is not Fault.CROSS_GROUP else GROUP_IDS):
        return False
    if candidate.fault is not Fault.CROSS_GROUP:
        active = active & (lanes.group == lanes.group[hit.lane])
    index = index_of(candidate.runner.kernel, site)
    # The real group may well be larger than a guessed one, and a sum expects repeats.
    items = active.sum() + (updates(site) and candidate.runner.kernel.local_size is None)
    return index is not None and count_of_values(candidate.runner.kernel, index) < items


def _reads_back(candidate: Candidate) -> bool:
    """True if every item stores, and a later statement reads the buffer, as if all the stores were done."""
    store, read = (hit.access for hit in candidate.suspect.hits)
    if read.site.writes or store.site.atomic:
        return False
    between = candidate.run.machine.syncs[store.syncs : read.syncs]
    if any(sync.fences & GLOBAL_FENCE and type(sync.node) is ir.BuiltinCall for sync in between):
        return True
    is_guarded = any(_is_guarded_by_own_data(candidate, control) for control in candidate.slices.controls)
    return not is_guarded and witness.back_edge(*candidate.suspect.hits) is None

"""Conditions under which a suspect may come only from a guessed size, argument, macro or branch."""

from __future__ import annotations

import numpy as np

from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.execute.sample import Data
from clwglint.analysis.tracing.explore.shapes import GRID_QUERIES, GROUP_IDS, ITEM_IDS, dimensions
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.tracing.judge.candidates import Candidate, builtins_of, is_unseen, uses_data
from clwglint.analysis.tracing.judge.conditions.data import data_can_differ
from clwglint.build import macro_name
from clwglint.ir import nodes as ir

_UINT_RANGE = 1 << 32
_NEARBY = 1 << 16  # bytes, from the place where an index wraps


def needs_macros_that_agree(candidate: Candidate) -> bool:
    """True if the indices of stores use several undefined macros, whose relation no guess will match."""
    if candidate.is_missing_barrier:
        return False
    return len(candidate.runner.macros.intersection(candidate.slices.address_inputs)) > 1


def has_contrived_index(candidate: Candidate) -> bool:
    """True if an index uses an argument that was set to reach code. In local memory, only 0 and 1 count."""
    inputs = candidate.run.sample.inputs
    contrived = {name for name, value in inputs if value < 2 or not candidate.is_local}
    return not contrived.isdisjoint(candidate.slices.address_inputs)


def needs_a_forced_branch(candidate: Candidate) -> bool:
    """True if a suspect may exist only because a test was forced, or all the data zeroed, to reach code.

    Forcing lets every item pass a test that real data may let only one pass. One is enough for a missing
    barrier, for a collision with an access outside the branch, and for a plain store beside an atomic.
    """
    sample, slices = candidate.run.sample, candidate.slices
    forced = candidate.runner.contrived_tests(sample)
    if candidate.is_bad_access:
        return bool(forced)
    if candidate.is_missing_barrier:
        return any(_tests_own_count(candidate, test) for test in forced)
    if not forced and sample.data is not Data.ZEROS:
        return False
    if not all(uses_data(candidate.runner.slicer.value(test)) for test in forced):
        return True
    is_placed = [uses_data(address) or not address.needed.isdisjoint(forced) for address in slices.addresses]
    plain_stores = [at for at, site in enumerate(candidate.sites) if site.writes and not site.atomic]
    if plain_stores and any(site.atomic and site.writes for site in candidate.sites):
        return is_placed[plain_stores[0]]
    if any(is_placed):
        return True
    return all(map(uses_data, slices.controls)) and data_can_differ(candidate, slices.controls)


def _tests_own_count(candidate: Candidate, test: ir.Expr) -> bool:
    """True if a test is of the racing variable, whose value the kernel counts up and takes from no input."""
    direct = candidate.runner.slicer.value(test, Depth.DIRECT)
    is_input = uses_data(direct) or direct.is_opaque or bool(direct.inputs)
    return not is_input and any(site.node in direct.needed for site in candidate.sites)


def overlaps_at_an_unfit_size(candidate: Candidate) -> bool:
    """True if two stores meet at a guessed size that does not fit the kernel's arrays either.

    An unset read alone does not show that, if the stores meet at every size at which they both ran.
    """
    if candidate.runner.kernel.local_size or not candidate.is_write_write:
        return False
    if candidate.is_local and _has_wrapped_index(candidate):
        return True
    faults = {each.fault for each in candidate.search.bad_accesses(candidate.run)}
    if faults != {Fault.UNSET}:
        return bool(faults)
    runs = [run for run in candidate.runner.runs.values() if all(s in run.by_site for s in candidate.sites)]
    always_meet = all(run.suspected[candidate.fault].issuperset(candidate.sites) for run in runs)
    return candidate.is_one_store or not always_meet or len({run.sample.local_size for run in runs}) < 2


def _has_wrapped_index(candidate: Candidate) -> bool:
    """True if a `uint` index went below zero, which fits no array, even one whose length is not known."""
    furthest, _ = candidate.run.extent(candidate.suspect.storage)
    return furthest > _UINT_RANGE // 2 and (furthest + _NEARBY) % _UINT_RANGE < 2 * _NEARBY


def rests_on_a_made_up_build(candidate: Candidate) -> bool:
    """True if a collision needs a guessed launch, and a guessed value for a macro of a made-up build.

    One in local memory must need guessed data as well.
    """
    kernel, slices = candidate.runner.kernel, candidate.slices
    assumed = set(map(macro_name, kernel.program.options.assumed))
    if kernel.local_size or not assumed or assumed.isdisjoint(slices.inputs):
        return False
    return not candidate.is_local or any(uses_data(part) or is_unseen(part) for part in slices.paths)


def overruns_at_a_guess(candidate: Candidate) -> bool:
    """True if an overrun has a guessed index, a guard on data, or needs a grid that was guessed."""
    runner, slices = candidate.runner, candidate.slices
    inputs = slices.address_inputs
    if uses_data(slices.addresses[0]):
        # Where the index was loaded from changes nothing, since the data is made up anyway.
        inputs = runner.guessed(runner.slicer.address(candidate.sites[0], Depth.DIRECT))
    return bool(inputs) or any(map(uses_data, slices.controls)) or _needs_the_grid(candidate)


def is_unset_at_a_guess(candidate: Candidate) -> bool:
    """True if other guesses might have let the stores cover the element that is read."""
    if candidate.search.is_unraised_flag(candidate) or candidate.search.is_unset_only_if_ragged(candidate):
        return False
    sample, base, slices = candidate.run.sample, candidate.search.base.sample, candidate.slices
    own_guard, *store_guards = slices.controls
    if sample != base:
        changed = {name for name, _ in set(sample.inputs) - set(base.inputs)}
        is_alike = sample._replace(inputs=base.inputs, forced=base.forced) == base
        if not is_alike or any(not changed.isdisjoint(guard.inputs) for guard in store_guards):
            return True
    if candidate.is_first_use:
        return False
    if slices.address_inputs or any(map(uses_data, store_guards)) or _has_loaded_bound(candidate, own_guard):
        return True
    is_size_guessed = candidate.runner.kernel.local_size is None
    return _needs_the_grid(candidate) or (is_size_guessed and not _is_unset_at_any_size(candidate))


def _has_loaded_bound(candidate: Candidate, guard: Slice) -> bool:
    """True if data limits how far an access goes, and does not merely switch it on or off for each item."""
    slicer = candidate.runner.slicer
    if not uses_data(guard):
        return False
    is_switch = all(dimensions(slicer.value(load).builtins, ITEM_IDS) for load in guard.loads)
    return not is_switch or any(type(node) is ir.Loop for node in guard.kept)


def _needs_the_grid(candidate: Candidate) -> bool:
    """True if a bad access depends on the number of groups, which was guessed and may be one."""
    runner, storage = candidate.runner, candidate.suspect.storage
    if runner.kernel.launch.global_size:
        return False
    if any(call.builtin.name in GRID_QUERIES for call in builtins_of(candidate.slices.paths)):
        return True
    if candidate.suspect.hits[0].lane < candidate.run.sample.items:
        return False
    # A kernel for one group has no cause to index one array by the local id here and the global id there.
    addresses = runner.slicer.addresses(site for site in runner.sites if storage in site.storages)
    own = builtins_of(candidate.slices.addresses)
    is_mixed_up = dimensions(addresses.builtins, ("get_local_id",)) and dimensions(own, ("get_global_id",))
    return not is_mixed_up or bool(dimensions(own, ("get_local_id", "get_group_id")))


def _is_unset_at_any_size(candidate: Candidate) -> bool:
    """True if no id picks the elements, or groups large enough to reach the array's end show it too."""
    storage, sample, runner = candidate.suspect.storage, candidate.run.sample, candidate.runner
    if runner.macros:
        return False
    if not any(dimensions(address.builtins, ITEM_IDS + GROUP_IDS) for address in candidate.slices.addresses):
        return all(site in candidate.run.by_site for site in candidate.slices.sites)
    if sample.items != max(sample.local_size):
        return False
    runs = [run for run in runner.runs.values() if candidate.sites[0] in run.suspected[Fault.UNSET]]
    stores = (
        access for run in runs for access in run.machine.log if access.storage is storage and access.site.sets
    )
    end = candidate.suspect.hits[0].offset if storage.is_argument else storage.type.size * 3 // 4
    return len(runs) > 2 and any(np.max(store.offset * store.mask) >= end for store in stores)

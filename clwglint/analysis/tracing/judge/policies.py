"""When a suspect is no finding.

False alarms come from invented launches, arguments and data. Every defence against them is here:
*excuses* dismiss a suspect outright, and *challenges* are other samples, any one of which may refute it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.barriers.waits import only_reads
from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.detect.suspects import Fault, Hit
from clwglint.analysis.tracing.execute.sample import Data, Sample, Scale
from clwglint.analysis.tracing.execute.values import Value, at_lane
from clwglint.analysis.tracing.explore.runner import Run, Runner
from clwglint.analysis.tracing.explore.shapes import (
    GRID_QUERIES,
    GROUP_IDS,
    ITEM_IDS,
    Shapes,
    dimensions,
    is_sub_group_call,
)
from clwglint.analysis.tracing.judge.candidates import (
    Candidate,
    SuspectSlices,
    builtins_of,
    is_unseen,
    uses_data,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, Kind
from clwglint.ir.types import Space
from clwglint.launch import Shape, as_shape

_MOST_SINGLE_INPUTS = 4
_FIELD_MASKS = (0xFF, 0xFFFF, 0xFFFFFF)  # they unpack a word, and bound nothing
_EXCHANGES = ("xchg", "cmpxchg", "compare_exchange", "load")


def is_count(site: Site) -> bool:
    """`bins[key]++`: such a store exists because keys repeat."""
    store = site.operation
    if type(store) is not ir.Assign or store.op not in ("+", "-"):
        return False
    step = store.value.operand if type(store.value) is ir.Cast else store.value
    return isinstance(step, ir.IntLiteral | ir.FloatLiteral)


def is_first_use(case: Candidate) -> bool:
    """Nothing at all had been stored in the variable, so no launch could have set it."""
    log, first = case.run.machine.log, case.suspect.hits[0].position
    earlier = (at for at in case.run.by_storage[case.suspect.storage] if at < first)
    unreached = (site for site in case.slices.sites if site not in case.run.by_site)
    return not any(log[at].site.writes for at in earlier) and not any(unreached)


# Excuses


def rests_on_unseen_code(case: Candidate) -> bool:
    """An unknown function, type or statement may be what keeps the items apart."""
    if any(map(is_unseen, case.slices.addresses + case.slices.controls)):
        return True
    sizes = {hit.access.size for hit in case.suspect.hits}
    types = [site.node.type for site in case.suspect.sites] + [case.suspect.storage.type]
    return len(sizes) > 1 and not all(
        type_.exact for type_ in types[: 2 if case.suspect.storage.is_argument else 3]
    )


def may_have_been_set_unseen(case: Candidate) -> bool:
    """The store may be in code that was not run: unseen, cut short, or beyond what is recorded."""
    if case.suspect.fault is not Fault.UNSET:
        return False
    accesses, run, storage = case.runner.kernel.accesses, case.run, case.suspect.storage
    if storage in accesses.escaped or storage in run.partly_checked or accesses.has_wild_store:
        return True
    declarations = (writer for writer in accesses.writers[storage] if type(writer) is ir.Declare)
    if case.runner.unseen_statements or any(declaration.initializer for declaration in declarations):
        return True
    cut = {loop for loop, at in run.machine.cuts.items() if at <= case.suspect.hits[0].position}
    return bool(cut and cut & case.runner.outline.enclosing([site.node for site in case.slices.sites[1:]]))


def follows_a_divergent_barrier(case: Candidate) -> bool:
    """The items that miss the barrier miss their stores as well, and the barrier is the fault to show."""
    position, divergent_calls = case.suspect.hits[0].position, case.run.machine.divergent_calls.values()
    return case.suspect.fault is Fault.UNSET and any(
        parting.accesses <= position for parting in divergent_calls
    )


def may_be_discarded(case: Candidate) -> bool:
    """`select` loads both its choices, and the one that was never set is the one it drops."""
    user = case.runner.outline.parent[case.suspect.sites[0].node]
    is_choice = type(user) is ir.BuiltinCall and user.builtin.name in ("select", "bitselect")
    return case.suspect.fault is Fault.UNSET and is_choice


def is_made_by_data(case: Candidate) -> bool:
    """Buffers meet conditions that only the host knows: indices are distinct, in range, or in batches."""
    suspect, slices = case.suspect, case.slices
    indirect = [uses_data(address) for address in slices.addresses]
    if case.is_bad_access:
        return any(indirect) and not (
            is_first_use(case) if suspect.fault is Fault.UNSET else _is_masked(case)
        )
    if not any(indirect):
        return False
    first, second = suspect.sites
    if any(
        _updates_own_row(case, site)
        for site, is_made_up in zip(suspect.sites, indirect, strict=True)
        if is_made_up
    ):
        return True
    if first.operation is second.operation and first is not second:  # an update such as `+=`
        return not is_count(first) and not (case.is_local and case.run.sample.data is Data.ASCENDING)
    if case.is_local:
        both_write = first.writes and second.writes
        return all(indirect) and (both_write or case.run.sample.data is not Data.ASCENDING)
    direct, scattered = (second, first) if indirect[0] else (first, second)
    return all(indirect) or not (direct.writes and (scattered.atomic or _gathers_after_a_barrier(case)))


def _updates_own_row(case: Candidate, site: Site) -> bool:
    """`votes[lid][label]++` leaves its row only for a label that is out of range."""
    is_update = type(site.operation) is ir.Assign and site.operation.op is not None
    return is_update and bool(dimensions(case.runner.slicer.address(site, Depth.DIRECT).builtins, ITEM_IDS))


def _gathers_after_a_barrier(case: Candidate) -> bool:
    """The global barrier shows that the read is meant to see what other items wrote."""
    store, read = (hit.access for hit in case.suspect.hits)
    between = case.run.machine.syncs[store.syncs : read.syncs]
    is_fenced = any(sync.fences & GLOBAL_FENCE and type(sync.node) is ir.BuiltinCall for sync in between)
    return is_fenced and not read.site.writes


def _is_masked(case: Candidate) -> bool:
    """`bins[key & 63]` says itself that the key can be anything."""
    place = case.suspect.sites[0].address
    place = place.place if type(place) is ir.AddressOf else place
    index = Ids(case.runner.kernel).resolve(place.index) if type(place) is ir.Index else None
    match index:
        case ir.Binary(op="&" | "%", right=ir.IntLiteral(value=mask)):
            return mask not in _FIELD_MASKS
    return False


def data_picks_the_writer(case: Candidate) -> bool:
    """`if (key[i] == wanted) *found = i`: the data may let only one item through, or any may win."""
    both_write = len(case.suspect.hits) == 2 and all(
        site.writes and not site.atomic for site in case.suspect.sites
    )
    return both_write and all(map(uses_data, case.slices.controls))


def is_optimistic_read(case: Candidate) -> bool:
    """A plain read that only prepares an atomic, as in a compare-exchange loop."""
    slicer, sites = case.runner.slicer, case.suspect.sites
    for read, atomic in zip(sites, reversed(sites), strict=True):
        if atomic.atomic and not read.writes:
            assert isinstance(atomic.node, ir.BuiltinCall)
            return read.node in slicer.control(atomic.node).needed | _operands(case.runner, atomic.node)
    return False


def is_ordered_by_waiting(case: Candidate) -> bool:
    """Under a lock, or after a home-made barrier. The fault there is the wait, which has its own rule."""
    if case.is_bad_access:
        return False
    if case.suspect.fault is Fault.CROSS_GROUP:
        reads = (call for call in case.runner.kernel.calls(Kind.ATOMIC) if only_reads(call))
        is_polled = any(map(case.runner.outline.loops_around, reads))
        return is_polled or any(wait.space is Space.GLOBAL for wait in case.runner.waits)
    polls = (wait.poll for wait in case.runner.waits if wait.is_lock or wait.space is Space.LOCAL)
    return any(site.node is poll for poll in polls for site in case.run.by_site)


def is_ordered_by_atomics(case: Candidate) -> bool:
    """In the item that wins an exchange or comes last to a node, or the group with the last ticket."""
    atomics = [call for call in builtins_of(case.slices.controls) if call.builtin.kind is Kind.ATOMIC]
    if case.is_bad_access or not atomics:
        return False
    counters = [case.runner.slicer.value(call.arguments[0]) for call in atomics if call.arguments]
    has_own_counter = any(uses_data(part) or dimensions(part.builtins, ITEM_IDS) for part in counters)
    if any(call.builtin.operation in _EXCHANGES for call in atomics) or (
        has_own_counter and not case.is_local
    ):
        return True
    uses_ticket = any(call.builtin.kind is Kind.ATOMIC for call in builtins_of(case.slices.addresses))
    return case.suspect.fault is Fault.CROSS_GROUP and not uses_ticket


def _operands(runner: Runner, call: ir.BuiltinCall) -> set[ir.Expr]:
    return {node for argument in call.arguments[1:] for node in runner.slicer.value(argument).needed}


def was_loaded_before_the_barrier(case: Candidate) -> bool:
    """A value that was put in local memory before a local barrier cannot be loaded after it."""
    if case.suspect.fault is not Fault.UNFENCED or case.is_local or case.suspect.sites[0].writes:
        return False
    read, runner = case.suspect.sites[0].node, case.runner
    stores = [site.operation for site in runner.sites if site.writes and site.is_local]
    return any(read in runner.slicer.value(store).needed for store in stores)


def follows_a_cut_loop(case: Candidate) -> bool:
    """A loop that was left early leaves its variables as no real run would."""
    cuts = case.run.machine.cuts
    return any(
        cuts[loop] <= hit.position and not _is_inside(hit, loop) and _leaks(case.runner, loop, address)
        for hit, address in zip(case.suspect.hits, case.slices.addresses, strict=False)
        for loop in cuts
        if loop in address.kept and not uses_data(address)
    )


def _is_inside(hit: Hit, loop: ir.Loop) -> bool:
    frame = hit.access.frame
    while frame is not None and frame.node is not loop:
        frame = frame.outer
    return frame is not None


def _leaks(runner: Runner, loop: ir.Loop, address: Slice) -> bool:
    """Whether an address uses a variable that the loop changes, and that no other loop starts afresh."""
    for storage in address.storages:
        writers = runner.kernel.accesses.writers[storage]
        inside = [writer for writer in writers if runner.outline.contains(loop, writer)]
        outlives = inside and not any(type(writer) is ir.Declare for writer in inside)
        if outlives and sum(_starts_a_loop(runner, writer) for writer in writers) < 2:
            return True
    return False


def _starts_a_loop(runner: Runner, writer: ir.Node) -> bool:
    loops = runner.outline.loops_around(writer)
    return bool(loops and loops[0].init and runner.outline.contains(loops[0].init, writer))


def comes_of_a_forced_path(case: Candidate) -> bool:
    """A contrived argument or a forced test reaches code, but is trusted for a missing barrier alone."""
    sample = case.run.sample
    contrived = {name for name, value in sample.inputs if value < 2 or not case.is_local}
    if contrived.intersection(case.slices.address_inputs) and not case.is_bad_access:
        return True
    if case.is_bad_access:
        return bool(sample.forced)
    return (bool(sample.forced) or sample.data is Data.ZEROS) and (not case.is_local or case.is_write_write)


def needs_macros_that_agree(case: Candidate) -> bool:
    """Undefined tile sizes keep stores apart by how they relate, which no guess of ours will match."""
    if case.is_bad_access or (case.is_local and not case.is_write_write):
        return False
    return len(case.runner.macros.intersection(case.slices.address_inputs)) > 1


# The cheapest first.
EXCUSES: tuple[Callable[[Candidate], bool], ...] = (
    may_have_been_set_unseen,
    follows_a_divergent_barrier,
    may_be_discarded,
    is_made_by_data,
    needs_macros_that_agree,
    comes_of_a_forced_path,
    follows_a_cut_loop,
    was_loaded_before_the_barrier,
    is_ordered_by_waiting,
    rests_on_unseen_code,
    data_picks_the_writer,
    is_optimistic_read,
    is_ordered_by_atomics,
)


def misfit_is_a_wrong_guess(case: Candidate) -> bool:
    """A guess that does not fit the kernel's arrays says more about the guess than about the kernel."""
    is_guessed = bool(case.slices.address_inputs) or any(map(uses_data, case.slices.controls))
    if not case.runner.kernel.launch.global_size:
        is_guessed |= case.suspect.hits[0].lane >= case.run.sample.items
        is_guessed |= any(call.builtin.name in GRID_QUERIES for call in builtins_of(case.slices.paths))
    if case.suspect.fault is Fault.UNSET:
        is_guessed |= case.runner.kernel.local_size is None and not _is_unset_at_any_size(case)
        return is_guessed and not is_first_use(case)
    return is_guessed


def _is_unset_at_any_size(case: Candidate) -> bool:
    """A group that is too small leaves cells unset, so one that reaches the array's end must show it too."""
    storage, sample = case.suspect.storage, case.run.sample
    if sample.items != max(sample.local_size) or case.runner.macros:
        return False
    runs = [run for run in case.runner.runs.values() if case.suspect.sites[0] in run.suspected[Fault.UNSET]]
    stores = (
        access for run in runs for access in run.machine.log if access.storage is storage and access.site.sets
    )
    end = case.suspect.hits[0].offset if storage.is_argument else storage.type.size * 3 // 4
    return len(runs) > 2 and any(np.max(store.offset * store.mask) >= end for store in stores)


# Dimensions that are probably not used


def flattened(case: Candidate, shapes: Shapes) -> Sample | None:
    """`out[x] = f(x, y)` is meant for one row, and `out[0] = sum` for one group."""
    sample, lanes = case.run.sample, case.run.machine.lanes
    if case.is_bad_access:
        return None
    one_group = {d for d in range(3) if sample.global_size[d] == sample.local_size[d]}
    if case.suspect.fault is Fault.CROSS_GROUP:
        unused = _repeated_along(case, lanes.group_id, GROUP_IDS)
        if shapes.global_size or not unused or (0 in unused and _adds_up_groups(case)):
            return None
        return shapes.resized(sample, sample.local_size, one_group | unused)
    unused = _repeated_along(case, lanes.local_id, ITEM_IDS)
    if not (case.is_local and _is_written_for_one_item(case)):
        unused -= {0}
    if case.runner.kernel.local_size or not unused:
        return None
    local_size = as_shape([1 if d in unused else size for d, size in enumerate(sample.local_size)])
    return shapes.resized(sample, local_size, one_group)


def _is_written_for_one_item(case: Candidate) -> bool:
    """It shares out its work by groups, and has no barrier and no local id, as kernels for CPUs do."""
    names = {call.builtin.name for call in case.runner.kernel.builtin_calls}
    return not case.runner.converging_calls and "get_group_id" in names and "get_local_id" not in names


def _repeated_along(case: Candidate, ids: list[Value], names: tuple[str, ...]) -> set[int]:
    """The dimensions that part the two witnesses, and along which a store only repeats itself."""
    first, second = (hit.lane for hit in case.suspect.hits)
    apart = [d for d in range(3) if at_lane(ids[d], first) != at_lane(ids[d], second)]
    return {
        d
        for hit, address in zip(case.suspect.hits, case.slices.addresses, strict=True)
        if hit.access.site.writes and not hit.access.site.atomic
        for d in apart
        if d not in dimensions(address.builtins, names)
        if case.is_one_store or np.ptp(ids[d][hit.access.mask])
    }


def _adds_up_groups(case: Candidate) -> bool:
    """`*total += sum` is there to be run by many groups."""
    if dimensions(builtins_of(case.slices.addresses), ITEM_IDS):
        return False
    stores = [site.operation for site in case.suspect.sites if site.writes]
    used = {node for store in stores for node in case.runner.slicer.value(store, Depth.DIRECT).needed}
    reads = (site for site in case.runner.sites if not site.writes and case.suspect.storage in site.storages)
    return any(site.node in used for site in reads)


# Challenges


def challenges(case: Candidate, shapes: Shapes) -> Iterator[Sample]:
    # The groups after the witnesses' would only cost time.
    sample = case.run.sample._replace(groups=_groups_to_witnesses(case))
    yield from _with_unrelated_strides(case, sample)
    yield from _with_other_shapes(case, shapes)
    yield from _with_other_sub_groups(case, shapes)
    yield from with_arguments_tied_to_the_size(sample, case.slices)


def _groups_to_witnesses(case: Candidate) -> tuple[Shape, ...]:
    last = case.run.machine.lanes.group[max(hit.lane for hit in case.suspect.hits)]
    return case.run.sample.groups[: last + 1]


def _with_unrelated_strides(case: Candidate, sample: Sample) -> Iterator[Sample]:
    """`i*a + j*b` collides for some strides, whatever the kernel."""
    if not case.is_local and case.slices.address_inputs:
        yield sample._replace(scale=Scale.HUGE)


def _with_other_shapes(case: Candidate, shapes: Shapes) -> Iterator[Sample]:
    if case.runner.kernel.local_size is None and not case.meets_by_chance:
        others = [*shapes.guesses, *([(1, 1, 1)] if case.suspect.fault is Fault.OVERRUN else [])]
        yield from (shapes.resized(case.run.sample, shape) for shape in others)


def _with_other_sub_groups(case: Candidate, shapes: Shapes) -> Iterator[Sample]:
    sample, kernel = case.run.sample, case.runner.kernel
    if not shapes.uses_sub_groups or "intel_reqd_sub_group_size" in kernel.function.attributes:
        return
    if any(map(is_sub_group_call, builtins_of(case.slices.paths))):
        # Local memory is there to join sub-groups, and one alone would hide its races.
        least = 2 if case.is_local and not case.is_bad_access else 1
        yield from (
            sample._replace(sub_group_size=size) for size in (64, 32, 16) if least * size <= sample.items
        )
    # A kernel that never asks which sub-group it is in, is meant to have one.
    if not shapes.counts_sub_groups and (kernel.local_size is None or not case.is_local):
        yield sample._replace(sub_group_size=sample.items)


def with_arguments_tied_to_the_size(sample: Sample, slices: SuspectSlices) -> Iterator[Sample]:
    """`if (lid < steps) a[lid + 1]` is right for `steps = L - 1`."""
    width, pinned = sample.local_size[0], dict(sample.inputs)
    in_address = slices.address_inputs
    free = [name for name in slices.inputs if name not in pinned or name in in_address]
    if not in_address:
        yield from (sample.with_inputs(dict.fromkeys(free, value)) for value in (width - 1, width, 1))
        yield from (sample.with_inputs({name: 0}) for name in free if len(free) <= _MOST_SINGLE_INPUTS)
        return
    for names in (in_address, free):
        for value in dict.fromkeys((width, sample.items, 2, 1, 2 * width, width - 1)):
            yield sample.with_inputs(dict.fromkeys(names, value))
    for name in in_address[:_MOST_SINGLE_INPUTS] if len(free) > 1 else ():
        yield from (sample.with_inputs({name: value}) for value in (1, width, 0))


def refutes(other: Run, case: Candidate) -> bool:
    """A run refutes a suspect if it gave it every chance, and does not show it."""
    suspect = case.suspect
    if other.failure or other.sample.data is not case.run.sample.data:
        return False
    if other.suspected[suspect.fault].issuperset(suspect.sites):
        return False
    if case.is_bad_access:
        return suspect.sites[0] in other.by_site
    if case.meets_by_chance and other.sample.local_size != case.run.sample.local_size:
        return False
    newly_cut = other.machine.cuts.keys() - case.run.machine.cuts.keys()
    if (
        case.is_local
        and not case.is_write_write
        and any(loop in address.kept for loop in newly_cut for address in case.slices.addresses)
    ):
        return False
    if other.sample.groups[: len(needed := _groups_to_witnesses(case))] != needed:
        return False
    return all(_repeats(other, case.run, hit) for hit in suspect.hits)


def _repeats(other: Run, run: Run, hit: Hit) -> bool:
    """`n = 1` hides a race across a loop's back edge, and `n = 2` one between items 0 and 63."""
    then = [run.machine.log[at] for at in run.by_site[hit.access.site] if at <= hit.position]
    now = [other.machine.log[at] for at in other.by_site.get(hit.access.site, ())]
    sizes = {(each.sample.local_size, each.sample.sub_group_size) for each in (run, other)}
    if len(sizes) == 1 and hit.lane < other.machine.lanes.count:
        then = [access for access in then if access.mask[hit.lane]]
        now = [access for access in now if access.mask[hit.lane]]
    rounds = [len({access.syncs for access in accesses}) for accesses in (then, now)]
    return len(now) >= min(len(then), 2) and rounds[1] >= min(rounds[0], 3)

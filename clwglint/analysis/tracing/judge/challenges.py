"""Challenges a suspect with other guesses. One ordinary launch that runs its accesses cleanly refutes it."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.execute.sample import Sample, Scale
from clwglint.analysis.tracing.explore.shapes import is_sub_group_call
from clwglint.analysis.tracing.facts import BAD_ACCESSES, Fault
from clwglint.analysis.tracing.judge.candidates import Candidate, builtins_of, uses_data
from clwglint.launch import Shape

_MOST_SINGLE_INPUTS = 4
_COMMON_SUB_GROUP_SIZES = (64, 32, 16)


def challenges(candidate: Candidate) -> list[Sample]:
    """The samples to try against a candidate, the likeliest to refute it first."""
    # The groups after the witnesses' would only cost time.
    sample = candidate.run.sample._replace(groups=_groups_to_witnesses(candidate))
    samples = (
        *_with_unrelated_strides(candidate, sample),
        *_with_other_shapes(candidate),
        *_with_other_sub_groups(candidate),
        *_with_arguments_tied_to_the_size(candidate, sample),
    )
    return [each for each in dict.fromkeys(samples) if _has_natural_values(each, candidate)]


def _groups_to_witnesses(candidate: Candidate) -> tuple[Shape, ...]:
    last = candidate.run.machine.lanes.group[max(hit.lane for hit in candidate.suspect.hits)]
    return candidate.run.sample.groups[: last + 1]


def _with_unrelated_strides(candidate: Candidate, sample: Sample) -> Iterator[Sample]:
    """Much larger arguments and data, since `i*a + j*b` collides for some strides whatever the kernel."""
    slices = candidate.slices
    # Other data would miss a plain index by chance, which shows nothing.
    has_loaded_strides = any(map(uses_data, slices.addresses)) and not candidate.meets_by_chance
    if not candidate.is_local and (slices.address_inputs or has_loaded_strides):
        yield sample._replace(scale=Scale.HUGE)


def _with_other_shapes(candidate: Candidate) -> Iterator[Sample]:
    sample, shapes = candidate.run.sample, candidate.search.shapes
    if candidate.runner.kernel.local_size is None and not candidate.meets_by_chance and not sample.ragged:
        others = [*shapes.guesses, *([(1, 1, 1)] if candidate.fault is Fault.OVERRUN else [])]
        yield from (shapes.resized(sample, shape) for shape in others)


def _with_other_sub_groups(candidate: Candidate) -> Iterator[Sample]:
    sample, kernel, shapes = candidate.run.sample, candidate.runner.kernel, candidate.search.shapes
    if not shapes.uses_sub_groups or "intel_reqd_sub_group_size" in kernel.function.attributes:
        return
    if any(map(is_sub_group_call, builtins_of(candidate.slices.paths))):
        # Local memory is there to join sub-groups, and one alone would hide its races.
        least = 2 if candidate.is_local and not candidate.is_bad_access else 1
        sizes = kernel.sub_group_sizes or _COMMON_SUB_GROUP_SIZES
        yield from (sample._replace(sub_group_size=size) for size in sizes if least * size <= sample.items)
    # A kernel that never asks which sub-group it is in, is meant to have one.
    may_be_one = sample.items <= max(kernel.sub_group_sizes, default=sample.items)
    if may_be_one and not shapes.counts_sub_groups and (kernel.local_size is None or not candidate.is_local):
        yield sample._replace(sub_group_size=sample.items)


def _with_arguments_tied_to_the_size(candidate: Candidate, sample: Sample) -> Iterator[Sample]:
    """Arguments near the group's size, since `if (lid < steps) a[lid + 1]` is right for `steps = L - 1`."""
    width, pinned, slices = sample.local_size[0], dict(sample.inputs), candidate.slices
    in_address = [name for name in slices.address_inputs if name not in sample.ragged]
    free = [name for name in slices.inputs if name not in pinned or name in in_address]
    if sample.ragged and free:
        # Another argument may repeat the bound, or count the groups so that the last one is told apart.
        for value in (pinned[sample.ragged[0]], sample.global_size[0] // width):
            yield sample.with_inputs(dict.fromkeys(free, value))
    if not in_address:
        yield from (sample.with_inputs(dict.fromkeys(free, value)) for value in (width - 1, width, 1))
        yield from (sample.with_inputs({name: 0}) for name in free if len(free) <= _MOST_SINGLE_INPUTS)
        return
    for names in (in_address, free):
        for value in dict.fromkeys((width, sample.items, 2, 1, 2 * width, width - 1)):
            yield sample.with_inputs(dict.fromkeys(names, value))
    for name in in_address[:_MOST_SINGLE_INPUTS] if len(free) > 1 else ():
        yield from (sample.with_inputs({name: value}) for value in (1, width, 0))


def _has_natural_values(sample: Sample, candidate: Candidate) -> bool:
    """False if an argument in a colliding index is a shift of 0, a width of 1, or a full rotation."""
    if candidate.is_bad_access:
        return True
    changed = dict(set(sample.inputs) - set(candidate.run.sample.inputs))
    values = {name: changed[name] for name in candidate.slices.address_inputs if name in changed}
    if any(value < 2 for value in values.values()):
        return False
    whole_turns = {name for name, value in values.items() if value % sample.local_size[0] == 0}
    return candidate.is_write_write or not whole_turns or whole_turns.isdisjoint(candidate.slices.rotations)


def refutes(other: Run, candidate: Candidate) -> bool:
    """True if a run gave a suspect every chance, suits the kernel no worse, and does not show it."""
    run, search = candidate.run, candidate.search
    if other is run or other.failure or other.suspected[candidate.fault].issuperset(candidate.sites):
        return False
    if any(getattr(other.sample, part) != getattr(run.sample, part) for part in _PURPOSE):
        return False
    if candidate.is_bad_access:
        return candidate.sites[0] in other.by_site and _has_same_witnesses(other, candidate)
    if not _has_natural_values(other.sample, candidate) or not _gives_every_chance(other, candidate):
        return False
    # Roomy arguments may overrun an array, yet they show that a tight guess made the stores overlap.
    is_layout = candidate.is_write_write and bool(candidate.slices.address_inputs)
    return is_layout or len(search.bad_accesses(other)) <= len(search.bad_accesses(run))


# The parts of a sample that say which code it is there to reach.
_PURPOSE = ("data", "forced", "ragged", "last_passes")


def _has_same_witnesses(other: Run, candidate: Candidate) -> bool:
    """False if a run lacks the group of the witnesses, or would need more groups to reach as far."""
    needed = _groups_to_witnesses(candidate)
    if other.sample.groups[: len(needed)] != needed:
        return False
    is_later_group = candidate.is_bad_access and len(needed) > 1
    return not is_later_group or other.sample.items >= candidate.run.sample.items


def _gives_every_chance(other: Run, candidate: Candidate) -> bool:
    run = candidate.run
    if other.sample.local_size != run.sample.local_size and (
        candidate.meets_by_chance or is_too_small(other, candidate)
    ):
        return False
    is_other_data = other.sample.scale is not run.sample.scale and not candidate.slices.address_inputs
    if is_other_data and candidate.meets_by_chance:
        return False
    for fault in BAD_ACCESSES if candidate.is_missing_barrier else ():
        # An access that misses the stores altogether is not clean.
        if not (other.suspected[fault] - run.suspected[fault]).isdisjoint(candidate.sites):
            return False
    newly_cut = other.machine.cuts.keys() - run.machine.cuts.keys()
    if not candidate.is_write_write and any(
        not newly_cut.isdisjoint(a.kept) for a in candidate.slices.addresses
    ):
        return False
    hits = candidate.suspect.hits
    return _has_same_witnesses(other, candidate) and all(_repeats(other, run, hit) for hit in hits)


def is_too_small(other: Run, candidate: Candidate) -> bool:
    """True if a smaller group escapes a missing barrier only by leaving a part of the array unused."""
    run, storage = candidate.run, candidate.suspect.storage
    if not candidate.is_missing_barrier or other.sample.items >= run.sample.items:
        return False
    if storage not in other.by_storage or candidate.search.bad_accesses(run):
        return False
    if any(case.is_write_write for case in candidate.search.size_problems(run)):
        return False
    return not other.reached >= run.reached or other.extent(storage)[0] < run.extent(storage)[0]


def _repeats(other: Run, run: Run, hit: Hit) -> bool:
    """True if another run makes an access as often, between as many barriers, in that item or in half of all.

    `n = 1` hides a race across a loop's back edge, and `n = 2` one between items 0 and 63.
    """
    then = [run.machine.log[at] for at in run.by_site[hit.access.site] if at <= hit.position]
    now = [other.machine.log[at] for at in other.by_site.get(hit.access.site, ())]
    sizes = {(each.sample.local_size, each.sample.sub_group_size) for each in (run, other)}
    is_busy = any(2 * access.mask.sum() >= len(access.mask) for access in now)
    if len(sizes) == 1 and hit.lane < other.machine.lanes.count and not is_busy:
        then = [access for access in then if access.mask[hit.lane]]
        now = [access for access in now if access.mask[hit.lane]]
    rounds = [len({access.syncs for access in accesses}) for accesses in (then, now)]
    return len(now) >= min(len(then), 2) and rounds[1] >= min(rounds[0], 3)

"""Conditions under which something other than a barrier may order two accesses."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clwglint.analysis.barriers.waits import only_reads
from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.tracing.judge.candidates import Candidate, builtins_of, uses_data
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Space

_EXCHANGES = ("xchg", "cmpxchg", "compare_exchange", "load")


def is_optimistic_read(candidate: Candidate) -> bool:
    """True if a plain read only decides whether an atomic runs, or what an exchange expects."""
    slicer, sites = candidate.runner.slicer, candidate.sites
    for read, atomic in zip(sites, reversed(sites), strict=True):
        if atomic.atomic and not read.writes and type(call := atomic.node) is ir.BuiltinCall:
            operands = call.arguments[1:] if atomic.atomic_operation in _EXCHANGES else ()
            uses = [slicer.control(call), *map(slicer.value, operands)]
            # A stale value is harmless to the atomic, but not if it also decides who comes to a barrier.
            return any(read.node in part.needed for part in uses) and not _decides_a_barrier(candidate, read)
    return False


def _decides_a_barrier(candidate: Candidate, read: Site) -> bool:
    """True if a read is a part of the condition of a loop or branch that holds a barrier."""
    outline = candidate.runner.outline
    around = outline.enclosing(list(candidate.runner.kernel.calls(Kind.BARRIER)))
    choices = (above for above in outline.ancestors(read.node) if isinstance(above, ir.If | ir.Loop))
    return any(c in around and c.condition and outline.contains(c.condition, read.node) for c in choices)


def was_loaded_before_the_barrier(candidate: Candidate) -> bool:
    """True if a buffer's value went into local memory before a local barrier, which so completes the load."""
    read, store = candidate.suspect.hits
    if candidate.is_local or read.access.site.writes:
        return False
    between = candidate.run.machine.log[read.position : store.position]
    staged = {a.site for a in between if a.site.writes and a.site.is_local and a.syncs < store.access.syncs}
    return any(read.access.site.node in candidate.runner.slicer.value(s.operation).needed for s in staged)


def is_ordered_by_waiting(candidate: Candidate) -> bool:
    """True if one access follows a wait for a flag or lock, and the other comes before that is set."""
    runner, run = candidate.runner, candidate.run
    is_across = candidate.fault is Fault.CROSS_GROUP
    if is_across:
        polls = {wait.poll for wait in runner.waits if wait.space is not Space.LOCAL}
        polls |= _atomic_polls(candidate)
    else:
        polls = {wait.poll for wait in runner.waits if wait.is_lock or wait.space is Space.LOCAL}
    first, second = candidate.suspect.hits
    return any(
        _signals(candidate, site, earlier, later)
        for site in runner.kernel.accesses.sites
        if site.node in polls and (is_across or site in run.by_site)
        for earlier, later in ((first, second), (second, first))
    )


def _atomic_polls(candidate: Candidate) -> set[ir.Expr]:
    """The atomic reads that decide whether a loop around them goes on."""
    runner = candidate.runner
    reads = (call for call in runner.kernel.calls(Kind.ATOMIC) if only_reads(call))
    return {
        call
        for call in reads
        if runner.outline.loops_around(call) and call in runner.slicer.control(call).needed
    }


def _signals(candidate: Candidate, poll: Site, earlier: Hit, later: Hit) -> bool:
    """True if the poll comes before one access, and a store to its memory after the other."""
    by_site = candidate.run.by_site
    if poll in by_site and by_site[poll][0] > later.position:
        return False
    stores = [s for s in candidate.runner.sites if s.writes and not s.storages.isdisjoint(poll.storages)]
    return any(store not in by_site or by_site[store][-1] >= earlier.position for store in stores)


def is_ordered_by_atomics(candidate: Candidate) -> bool:
    """True if an access runs only in the item that wins an exchange or draws the last ticket.

    An atomic on a cell that no other item uses excludes nobody, and neither does a ticket that both drew.
    """
    runner, is_across = candidate.runner, candidate.fault is Fault.CROSS_GROUP
    guards = [
        {site for site in runner.sites if site.atomic and site.node in control.needed}
        for control in candidate.slices.controls
    ]
    for site, guard, other in zip(candidate.sites, guards, candidate.sites[::-1], strict=True):
        if site.writes and not site.atomic and not guard and other.atomic and other.writes:
            return False  # whoever wins, it may update the cell before the plain store clears it
    has_slot = any(call.builtin.kind is Kind.ATOMIC for call in builtins_of(candidate.slices.addresses))
    for site in set().union(*guards):
        if _only_updates(candidate, site):
            continue
        if site.atomic_scope < (Scope.LAUNCH if is_across else Scope.GROUP) and not site.is_local:
            continue
        is_loaded = uses_data(runner.slicer.address(site))
        has_several_cells = not is_loaded and _touches_several_cells(candidate.run, site)
        alike = [other for other in runner.sites if other.atomic and other.storages & site.storages]
        if has_several_cells and _has_one_user_a_cell(candidate.run, alike):
            continue
        if site.atomic_operation in _EXCHANGES or (
            (is_loaded or has_several_cells) and not candidate.is_local
        ):
            return True
        if is_across and not has_slot and not _both_follow(candidate, site, guards):
            return True
    return False


def _only_updates(candidate: Candidate, atomic: Site) -> bool:
    """True for a compare-exchange whose new value is computed from the expected one, as in a float sum."""
    call, slicer = atomic.node, candidate.runner.slicer
    if type(call) is not ir.BuiltinCall or atomic.atomic_operation != "cmpxchg" or len(call.arguments) < 3:
        return False
    expected, new = (slicer.value(operand, Depth.DIRECT) for operand in call.arguments[1:3])
    is_retried = bool(candidate.runner.outline.loops_around(call))
    return is_retried and type(call.arguments[1]) is not ir.IntLiteral and expected.storages <= new.storages


def _both_follow(candidate: Candidate, ticket: Site, guards: list[set[Site]]) -> bool:
    """True if both witnesses drew a ticket and were let through, so that it did not pick one of them."""
    drawn = candidate.run.by_site.get(ticket, [len(candidate.run.machine.log)])[0]
    return all(ticket in guard for guard in guards) and candidate.suspect.hits[0].position > drawn


def _uses(run: Run, atomics: list[Site]) -> Iterator[tuple[int, int]]:
    """The offset and the lane of each operation that some atomics made."""
    for access in (run.machine.log[at] for site in atomics for at in run.by_site.get(site, ())):
        offsets = np.broadcast_to(access.offset, access.mask.shape)[access.mask]
        yield from zip(offsets.tolist(), np.flatnonzero(access.mask).tolist(), strict=True)


def _touches_several_cells(run: Run, atomic: Site) -> bool:
    accesses = (run.machine.log[at] for at in run.by_site.get(atomic, ()))
    offsets = [each.offset[each.mask] if each.offset.ndim else each.offset for each in accesses]
    return bool(offsets) and bool(np.ptp(np.hstack(offsets)))


def _has_one_user_a_cell(run: Run, atomics: list[Site]) -> bool:
    users: dict[int, int] = {}
    return all(users.setdefault(offset, lane) == lane for offset, lane in _uses(run, atomics))


def is_safe_as_declared(candidate: Candidate) -> bool:
    """True if the lock-step that the settings declare orders the two accesses."""
    width = candidate.runner.kernel.lock_step
    return width is not None and is_safe_in_lock_step(candidate, width)


def is_safe_in_lock_step(candidate: Candidate, width: int) -> bool:
    """True if a race is gone when each `width` neighbouring items run in lock-step.

    That must hold in the largest group that was tried too, since a small one fits any race into a wavefront.
    """
    sites = candidate.sites
    if candidate.fault is not Fault.RACE or any(site.kind is Kind.ASYNC_COPY for site in sites):
        return False
    runs = [run for run in candidate.runner.runs.values() if run.suspected[Fault.RACE].issuperset(sites)]
    fitting = (run for run in runs if not run.suspected[Fault.OVERRUN])
    largest = max((candidate.run, *fitting), key=lambda run: run.sample.items)
    pair, storage = {site.number for site in sites}, candidate.suspect.storage
    return not any(pair <= run.colliding_at_width(storage, width) for run in (candidate.run, largest))


def follows_a_divergent_barrier(candidate: Candidate) -> bool:
    """True if some items missed a barrier before an unset read, and so missed their stores as well."""
    position = candidate.suspect.hits[0].position
    return any(call.accesses <= position for call in candidate.run.machine.divergent_calls.values())

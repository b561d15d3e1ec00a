"""Conditions under which a suspect rests on code that could not be read, or that the run left out."""

from __future__ import annotations

from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.explore.guards import Guards
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate, is_unseen, uses_data
from clwglint.analysis.tracing.judge.indices import count_of_values, index_of
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind

_LARGEST_TABLE = 1 << 12


def rests_on_unseen_code(candidate: Candidate) -> bool:
    """True if an index or a guard uses an unknown function, or the sizes of undefined types overlap."""
    if any(_has_unseen_index(candidate, at) for at in range(len(candidate.slices.sites))):
        return True
    if any(map(is_unseen, candidate.slices.controls)) and not _has_only_known_guards(candidate):
        return True
    if candidate.is_one_store and _stores_an_unseen_collective(candidate):
        return True
    storage = candidate.suspect.storage
    types = [site.node.type for site in candidate.sites] + ([] if storage.is_argument else [storage.type])
    sizes = {hit.access.size for hit in candidate.suspect.hits}
    return len(sizes) > 1 and not all(type_.exact for type_ in types)


def _stores_an_unseen_collective(candidate: Candidate) -> bool:
    """True if a value comes from an unknown function named like a collective, which gives all the same."""
    value = candidate.runner.slicer.value(candidate.sites[0].operation, Depth.DIRECT)
    names = (node.name for node in value.needed if type(node) is ir.UnknownCall)
    return any(name.startswith(("sub_group_", "work_group_")) for name in names)


def _has_unseen_index(candidate: Candidate, at: int) -> bool:
    """True if an address uses unknown code, unless it looks up data in a table that the items have filled.

    No function of the data keeps such a read to the item's own element.
    """
    site, address = candidate.slices.sites[at], candidate.slices.addresses[at]
    if not is_unseen(address):
        return False
    index = index_of(candidate.runner.kernel, site)
    is_masked = index is not None and count_of_values(candidate.runner.kernel, index) <= _LARGEST_TABLE
    return not (candidate.is_missing_barrier and not site.writes and is_masked and address.loads)


def _has_only_known_guards(candidate: Candidate) -> bool:
    """True for a missing barrier whose unknown guards all hold a barrier, which no item passes alone."""
    if not candidate.is_missing_barrier:
        return False
    runner = candidate.runner
    guards = Guards(runner.outline)
    shared = runner.outline.enclosing(list(runner.kernel.calls(Kind.BARRIER)))
    for hit in candidate.suspect.hits:
        calls = (frame.node for frame in witness.frames(hit.access.frame) if type(frame.node) is ir.Call)
        tests = (
            test for node in (*calls, hit.access.site.node) for test in guards.own_conditions(node, shared)
        )
        if any(is_unseen(runner.slicer.value(test)) for test in tests):
            return False
    return True


def may_be_set_by_unseen_code(candidate: Candidate) -> bool:
    """True if an unknown function, an unread statement or an unfollowed pointer may have done the store."""
    accesses, storage = candidate.runner.kernel.accesses, candidate.suspect.storage
    if storage in accesses.escaped or accesses.has_wild_store or candidate.runner.unseen_statements:
        return True
    return any(type(writer) is ir.Declare and writer.initializer for writer in accesses.writers[storage])


def may_be_set_by_a_skipped_pass(candidate: Candidate) -> bool:
    """True if a store to the unset variable is in a loop that was cut short, or past the end of the log."""
    run, read = candidate.run, candidate.suspect.hits[0]
    cut = {loop for loop, at in run.machine.cuts.items() if at <= read.position}
    stores: list[ir.Node] = [site.node for site in candidate.slices.sites[1:]]
    return candidate.suspect.storage in run.partly_checked or bool(
        cut and cut & candidate.runner.outline.enclosing(stores)
    )


def follows_a_cut_loop(candidate: Candidate) -> bool:
    """True if an index uses a variable that a shortened loop left as no real run would."""
    machine = candidate.run.machine
    return any(
        at <= hit.position
        and (loop in machine.sample.last_passes or not _is_inside(hit, loop))
        and _leaks(candidate.runner, loop, address, loop in machine.sample.last_passes)
        for hit, address in zip(candidate.suspect.hits, candidate.slices.addresses, strict=False)
        for loop, at in machine.cuts.items()
        if loop in address.kept and not uses_data(address)
    )


def _is_inside(hit: Hit, loop: ir.Loop) -> bool:
    return any(frame.node is loop for frame in witness.frames(hit.access.frame))


def _leaks(runner: Runner, loop: ir.Loop, address: Slice, has_true_counter: bool) -> bool:
    """True if an address uses a variable that the loop changes, and that no other loop starts afresh."""
    for storage in address.storages:
        writers = runner.kernel.accesses.writers[storage]
        inside = [writer for writer in writers if runner.outline.contains(loop, writer)]
        if has_true_counter and loop.step in inside:
            continue
        outlives = inside and not any(type(writer) is ir.Declare for writer in inside)
        if outlives and sum(_starts_a_loop(runner, writer) for writer in writers) < 2:
            return True
    return False


def _starts_a_loop(runner: Runner, writer: ir.Node) -> bool:
    loops = runner.outline.loops_around(writer)
    return bool(loops and loops[0].init and runner.outline.contains(loops[0].init, writer))

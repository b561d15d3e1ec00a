"""Reads the facts off a finished search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from math import prod

import numpy as np

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.local_memory import bank_conflict, capacity
from clwglint.analysis.tracing.detect.suspects import Fault
from clwglint.analysis.tracing.execute.machine import Copy
from clwglint.analysis.tracing.explore.runner import Run
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, dimensions, is_sub_group_call
from clwglint.analysis.tracing.facts import (
    BadAccess,
    BankConflict,
    Divergence,
    LocalUse,
    Scenario,
    Trace,
)
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate, is_unseen, uses_data
from clwglint.analysis.tracing.judge.races import gather_races, other_touches, scenario_of
from clwglint.analysis.tracing.judge.search import Search, search_kernel
from clwglint.analysis.tracing.sizes.assumptions import Sizes
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir import nodes as ir

# Running a long kernel at three more sizes costs too much for a note; `limits` does it on request.
_STEPS_WORTH_A_NOTE = 500
_MOST_UNREACHED = 64


# Lanes wrap around and divide by zero as C lets them.
@np.errstate(all="ignore")
def conclude(kernel: LaunchedKernel, uniformity: Uniformity) -> Trace:
    search = search_kernel(kernel, uniformity)
    cases, sizes = search.upheld, Sizes(search)
    assumption = None
    if kernel.local_size:
        assumption = sizes.broken()
    elif (
        "reqd_work_group_size" not in kernel.function.attributes
        and search.base.machine.steps <= _STEPS_WORTH_A_NOTE
    ):
        assumption = sizes.tied_to
    cases = [case for case in cases if case not in sizes.explained]
    return Trace(
        races=list(gather_races(cases)),
        overruns=list(_misfits(cases, Fault.OVERRUN)),
        unset_reads=list(_misfits(cases, Fault.UNSET)),
        unawaited_copies=list(_unawaited_copies(search)),
        bank_conflicts=list(_bank_conflicts(search)),
        divergences=dict(_divergences(search)),
        converged=set(_converged(search)),
        assumption=assumption,
        ran=any(run.machine.log for run in search.reach.runs),
        local_use=dict(_local_use(search)) if kernel.local_size else {},
        unreached=[] if search.base.failure else list(_unreached(search)),
        gave_up=_gave_up(search),
    )


def _gave_up(search: Search) -> str | None:
    if search.base.failure:
        return search.base.failure
    if search.base.partly_checked:
        return "makes more accesses than are recorded"
    if search.unjudged - {case.suspect.storage for case in search.upheld}:
        return "has accesses that may collide, and the budget ran out on them"
    return None


def _local_use(search: Search) -> Iterator[tuple[ir.Variable, LocalUse]]:
    for storage in search.base.local_arguments:
        size, site = search.base.extent(storage)
        address = search.runner.slicer.address(site)
        is_guess = search.runner.guessed(address) or uses_data(address) or is_unseen(address)
        yield storage.variable, LocalUse(size, site.node.span, bool(is_guess) or not site.node.type.exact)


def _misfits(cases: list[Candidate], fault: Fault) -> Iterator[BadAccess]:
    by_storage: dict[Storage, list[Candidate]] = defaultdict(list)
    for case in cases:
        if case.suspect.fault is fault:
            by_storage[case.suspect.storage].append(case)
    for storage, alike in by_storage.items():
        shown = alike[0]
        (hit,) = shown.suspect.hits
        yield BadAccess(
            variable=storage.variable,
            element=witness.element(storage, hit.offset, hit.access.size),
            capacity=capacity(storage, shown.run.machine.launch),
            is_below=not 0 <= hit.offset < 1 << 31,
            touch=witness.touch(shown.run, hit),
            others=other_touches(alike, shown),
            scenario=scenario_of(shown),
        )


def _unawaited_copies(search: Search) -> Iterator[tuple[ir.BuiltinCall, Scenario]]:
    runner, run = search.runner, search.base
    waits = [call for call in runner.converging_calls if call.builtin.name == "wait_group_events"]
    if run.failure or runner.unseen_statements:
        return
    # A loop that was cut short may not have come to its last wait.
    if run.machine.cuts.keys() & runner.outline.enclosing(list(waits)):
        return
    for call in dict.fromkeys(
        copy.call for copy in run.machine.copies if copy.parts and _is_forgotten(copy, run)
    ):
        paths = [runner.slicer.control(node) for node in (call, *waits)]
        if not any(map(is_unseen, paths + [runner.slicer.value(wait) for wait in waits])):
            yield call, witness.scenario(runner, run, paths, [0], 0)


def _is_forgotten(copy: Copy, run: Run) -> bool:
    """By a whole group. If only some items skip the wait, that is divergence."""
    if copy.unawaited is None:
        return False
    return bool(np.logical_and.reduceat(copy.unawaited, run.machine.lanes.group_starts).any())


def _bank_conflicts(search: Search) -> Iterator[BankConflict]:
    runner, run = search.runner, search.base
    if search.bad_accesses(run):
        return
    for site, positions in run.by_site.items():
        access = run.machine.log[positions[0]]
        if site.is_local and site.node.type.exact and (found := bank_conflict(access, run.sample.items)):
            address = runner.slicer.address(site)
            if not (uses_data(address) or is_unseen(address) or runner.guessed(address)):
                scenario = witness.scenario(runner, run, [address], [0], 0)
                yield BankConflict(site.node, access.storage.variable, *found, scenario)


def _divergences(search: Search) -> Iterator[tuple[ir.BuiltinCall, Divergence]]:
    runner = search.runner
    for run in reversed(search.reach.runs):
        for call, parting in run.machine.divergent_calls.items():
            control, lanes = runner.slicer.control(call), [parting.present, parting.absent]
            if not run.sample.forced and not is_unseen(control):
                scenario = witness.scenario(runner, run, [control], lanes, parting.accesses - 1)
                present, absent = (witness.item(run, lane) for lane in lanes)
                yield (
                    call,
                    Divergence(present, absent, witness.counters(parting.frame, parting.present), scenario),
                )


def _converged(search: Search) -> Iterator[ir.BuiltinCall]:
    runner, run = search.runner, search.base
    if search.kernel.local_size is None or run.failure:
        return
    runs_every_group = search.shapes.global_size and run.machine.lanes.count == prod(run.sample.global_size)
    for call in runner.converging_calls:
        control = runner.slicer.control(call)
        if call in run.machine.divergent_calls or is_sub_group_call(call):
            continue
        stands_for_all = runs_every_group or not dimensions(control.builtins, GROUP_IDS)
        if stands_for_all and witness.scenario(runner, run, [control], [0], len(run.machine.log)).certain:
            yield call


def _unreached(search: Search) -> Iterator[ir.Expr]:
    """Code that no launch could reach is left out."""
    runner, reach = search.runner, search.reach
    for node in islice((node for node in search.essentials if node not in reach.reached), _MOST_UNREACHED):
        guard = reach.blocker(node, search.base)
        test = runner.slicer.value(guard[0]) if guard else runner.slicer.control(node)
        # A test of the size itself is there for other launches than ours.
        needs_more_items = dimensions(test.builtins, ITEM_IDS) and not dimensions(
            test.builtins, ("get_local_size",)
        )
        if runner.guessed(test) or uses_data(test) or (needs_more_items and not search.kernel.local_size):
            yield node

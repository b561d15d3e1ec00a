"""Reads the facts off a finished search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.local_memory import bank_conflict, capacity
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.machine import Copy
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, dimensions, is_sub_group_call
from clwglint.analysis.tracing.facts import (
    BadAccess,
    BankConflict,
    Divergence,
    Fault,
    LocalUse,
    MiscountedWait,
    Scenario,
    Trace,
)
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate, is_unseen, uses_data
from clwglint.analysis.tracing.judge.races import gather_races, other_accesses, scenario_of
from clwglint.analysis.tracing.judge.search import Search
from clwglint.analysis.tracing.judge.verdicts import judge_kernel
from clwglint.analysis.tracing.sizes.assumptions import Sizes
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir import nodes as ir

# Running a long kernel at three more sizes costs too much for a note; `limits` does it on request.
_STEPS_WORTH_A_NOTE = 500


# Lanes wrap around and divide by zero as C lets them.
@np.errstate(all="ignore")
def conclude(kernel: LaunchedKernel, uniformity: Uniformity) -> Trace:
    """Trace a kernel, and return all that its runs show."""
    judge = judge_kernel(kernel, uniformity)
    search, sizes = judge.search, Sizes(judge)
    assumption = None
    if kernel.local_size:
        assumption = sizes.broken()
    elif (
        search.base.machine.steps <= _STEPS_WORTH_A_NOTE
        and "reqd_work_group_size" not in kernel.function.attributes
    ):
        assumption = sizes.tied_to
    upheld = [each for each in judge.upheld if each not in sizes.explained]
    return Trace(
        verdicts=judge.verdicts,
        races=list(gather_races(upheld)),
        overruns=list(_bad_accesses(upheld, Fault.OVERRUN)),
        unset_reads=list(_bad_accesses(upheld, Fault.UNSET)),
        unawaited_copies=list(_unawaited_copies(search)),
        miscounted_waits=list(_miscounted_waits(search)),
        bank_conflicts=list(_bank_conflicts(search)),
        divergences=dict(_divergences(search)),
        converged=set(_converged(search)),
        assumption=assumption,
        lost_partial=None if assumption and assumption.broken_by else sizes.lost_partial(),
        ran=any(run.machine.log for run in search.reach.runs),
        local_use=dict(_local_use(search)) if kernel.local_size else {},
        unreached=[] if search.base.failure else list(search.reach.unreached()),
        unfollowed=kernel.accesses.unfollowed,
        gave_up=_gave_up(search),
        cut_loops=list(search.base.machine.cuts),
        groups_run=None if search.base.has_every_group else len(search.base.sample.groups),
    )


def _gave_up(search: Search) -> str | None:
    """Why a judged run ended early or was not read to its end, in words that complete "the kernel ..."."""
    for run in search.reach.runs:
        if run.failure or run.partly_checked:
            return run.failure or "makes more accesses than are recorded"
    return None


def _local_use(search: Search) -> Iterator[tuple[ir.Variable, LocalUse]]:
    """How much of each `__local` argument the base run touches."""
    for storage in search.base.local_arguments:
        size, site = search.base.extent(storage)
        address = search.runner.slicer.address(site)
        is_guess = search.runner.guessed(address) or uses_data(address) or is_unseen(address)
        yield storage.variable, LocalUse(size, site.node.span, bool(is_guess) or not site.node.type.exact)


def _bad_accesses(upheld: list[Candidate], fault: Fault) -> Iterator[BadAccess]:
    """One for each variable that has this fault."""
    by_storage: dict[Storage, list[Candidate]] = defaultdict(list)
    for candidate in upheld:
        if candidate.fault is fault:
            by_storage[candidate.suspect.storage].append(candidate)
    for storage, alike in by_storage.items():
        shown = alike[0]
        (hit,) = shown.suspect.hits
        yield BadAccess(
            variable=storage.variable,
            element=witness.element(storage, hit.offset, hit.access.size),
            capacity=capacity(storage, shown.run.machine.launch),
            is_below=not 0 <= hit.offset < 1 << 31,
            access=witness.access(shown.run, hit),
            others=other_accesses(alike, shown),
            scenario=scenario_of(shown),
        )


def _unawaited_copies(search: Search) -> Iterator[tuple[ir.BuiltinCall, Scenario]]:
    """The async copies that a whole group never waits for."""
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


def _miscounted_waits(search: Search) -> Iterator[MiscountedWait]:
    """The waits that count too many events, unless a guess decides the count."""
    runner, run = search.runner, search.base
    for call, wait in run.machine.overlong_waits.items():
        operands = [runner.slicer.value(argument) for argument in call.arguments]
        if not runner.guessed(*operands) and not any(uses_data(part) or is_unseen(part) for part in operands):
            paths = [*operands, runner.slicer.control(call)]
            scenario = witness.scenario(runner, run, paths, [wait.lane], wait.accesses - 1)
            yield MiscountedWait(call, wait.events, wait.wanted, wait.available, scenario)


def _is_forgotten(copy: Copy, run: Run) -> bool:
    """True if no item of some group waits for a copy. If only some skip the wait, that is divergence."""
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
    """A witness for each call that only some items reached; the base run's comes last, and so stands."""
    runner = search.runner
    for run in reversed(search.reach.runs):
        for call, split in run.machine.divergent_calls.items():
            control, lanes = runner.slicer.control(call), [split.present, split.absent]
            if not runner.contrived_tests(run.sample) and not is_unseen(control):
                scenario = witness.scenario(runner, run, [control], lanes, split.accesses - 1)
                present, absent = (witness.item(run, lane) for lane in lanes)
                yield (
                    call,
                    Divergence(present, absent, witness.counters(split.frame, split.present), scenario),
                )


def _converged(search: Search) -> Iterator[ir.BuiltinCall]:
    """The calls that all items were seen to reach together, with nothing guessed."""
    runner, run = search.runner, search.base
    if search.kernel.local_size is None or run.failure:
        return
    runs_every_group = search.shapes.global_size and run.has_every_group
    for call in runner.converging_calls:
        control = runner.slicer.control(call)
        if call in run.machine.divergent_calls or is_sub_group_call(call):
            continue
        stands_for_all = runs_every_group or not dimensions(control.builtins, GROUP_IDS)
        if stands_for_all and witness.scenario(runner, run, [control], [0], len(run.machine.log)).certain:
            yield call

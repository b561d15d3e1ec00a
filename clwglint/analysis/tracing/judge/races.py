"""Gathers the collisions that were upheld into one race for each cause."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np

from clwglint.analysis.tracing.detect.suspects import Fault
from clwglint.analysis.tracing.execute.values import at_lane
from clwglint.analysis.tracing.facts import Race, Scenario, WitnessAccess
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Pointer

_KINDS: dict[Fault, Literal["group", "unfenced", "cross-group", "copy"]] = {
    Fault.RACE: "group",
    Fault.UNFENCED: "unfenced",
    Fault.CROSS_GROUP: "cross-group",
    Fault.UNFINISHED_COPY: "copy",
}
_LOCK_STEP_WIDTHS = (32, 64)
_MOST_OTHERS = 10


def scenario_of(case: Candidate) -> Scenario:
    hits, slices = case.suspect.hits, case.slices
    lanes = [hit.lane for hit in hits]
    return witness.scenario(
        case.runner, case.run, slices.paths, lanes, hits[-1].position, slices.stored_values
    )


def other_touches(cases: list[Candidate], shown: Candidate) -> tuple[WitnessAccess, ...]:
    """The accesses of the same cause that the witness leaves out."""
    hits = {hit.access.site.node: (case, hit) for case in reversed(cases) for hit in case.suspect.hits}
    for site in shown.suspect.sites:
        hits.pop(site.node, None)
    ordered = sorted(hits.values(), key=lambda entry: entry[1].position)
    return tuple(witness.touch(case.run, hit) for case, hit in ordered[:_MOST_OTHERS])


def gather_races(cases: list[Candidate]) -> Iterator[Race]:
    cases = [case for case in cases if not case.is_bad_access and not _is_safe_as_declared(case)]
    # A store that overlaps itself between groups has a wrong index, whatever the order within one.
    overlapping = {
        c.suspect.sites[0] for c in cases if c.suspect.fault is Fault.CROSS_GROUP and c.is_one_store
    }
    contended = [
        case
        for case in cases
        if _is_contended(case) or (case.is_one_store and case.suspect.sites[0] in overlapping)
    ]
    for cause in _causes(_without_echoes(cases, contended)):
        # A read shows the harm better than a second store does.
        telling = [case for case in cause if case in contended] or cause
        shown = min(telling, key=lambda case: (not scenario_of(case).certain, case.is_one_store))
        (first, second), storage = shown.suspect.hits, shown.suspect.storage
        widths = [_lock_step_width(case) for case in cause]
        yield Race(
            kind=_KINDS[shown.suspect.fault],
            space=storage.space,
            is_image=storage.is_image,
            element=witness.element(storage, first.offset, min(first.access.size, second.access.size)),
            first=witness.touch(shown.run, first),
            second=witness.touch(shown.run, second),
            others=other_touches(cause, shown),
            scenario=scenario_of(shown),
            barriers=tuple(
                dict.fromkeys(call for case in (shown, *cause) for call in _barriers_between(case))
            ),
            divide=witness.divide(shown.runner, first, second),
            back_edges=tuple(
                dict.fromkeys(filter(None, (witness.back_edge(*c.suspect.hits) for c in cause)))
            ),
            is_contended=shown in contended,
            lock_step=max(filter(None, widths)) if all(widths) else None,
        )


def _without_echoes(cases: list[Candidate], contended: list[Candidate]) -> list[Candidate]:
    """What collides within a group often does between groups too. Keep the one whose fix cures both."""
    stores = {site for case in contended if case.suspect.fault is Fault.RACE for site in case.suspect.sites}
    cases = [c for c in cases if c.suspect.fault is Fault.RACE or stores.isdisjoint(c.suspect.sites)]
    across = [case for case in cases if case.suspect.fault is Fault.CROSS_GROUP]
    if not across or not across[0].runner.kernel.launch.global_size or any(map(_barriers_between, across)):
        return cases
    in_place = {site for case in across for site in case.suspect.sites}
    return [c for c in cases if c.suspect.fault is not Fault.RACE or not in_place.issuperset(c.suspect.sites)]


def _is_contended(case: Candidate) -> bool:
    """Several items make the same store to the element that the witnesses meet at: a barrier is no cure."""
    first, second = case.suspect.hits
    store, lanes = second.access, [first.lane, second.lane]
    if not store.site.writes or store.site.atomic or store.site.kind is Kind.ASYNC_COPY:
        return False
    if first.access is store:
        return True
    if not store.mask[lanes].all():
        lanes = np.flatnonzero(store.mask[: case.run.sample.items]).tolist()
    return len(set(lanes)) > 1 and len({int(at_lane(store.offset, lane)) for lane in lanes}) == 1


def _causes(cases: list[Candidate]) -> list[list[Candidate]]:
    """Collisions belong together if they share an access, or lie after the same barrier."""
    causes: list[tuple[set[object], list[Candidate]]] = []
    for case in cases:
        marks: set[object] = {(case.suspect.fault, mark) for mark in _marks(case)}
        members = [case]
        for cause in [cause for cause in causes if cause[0] & marks]:
            causes.remove(cause)
            marks, members = marks | cause[0], cause[1] + members
        causes.append((marks, members))
    return [members for _, members in causes]


def _marks(case: Candidate) -> Iterator[object]:
    suspect = case.suspect
    if suspect.fault is Fault.UNFENCED:
        yield from _barriers_between(case)
    elif suspect.fault is Fault.RACE:
        yield from (site.operation for site in suspect.sites)
        if not case.is_one_store:
            before = suspect.hits[0].access.syncs
            yield suspect.storage.space, case.run.machine.syncs[before - 1].node if before else None
    else:
        yield suspect.storage


def _barriers_between(case: Candidate) -> list[ir.BuiltinCall]:
    first, second = case.suspect.hits
    syncs = case.run.machine.syncs[first.access.syncs : second.access.syncs]
    if case.suspect.fault is not Fault.UNFENCED and case.suspect.fault is not Fault.CROSS_GROUP:
        syncs = [sync for sync in syncs if sync.scope is not Scope.GROUP]
    calls = [sync.node for sync in syncs if type(sync.node) is ir.BuiltinCall]
    calls = [call for call in calls if call.builtin.kind is Kind.BARRIER]
    position = case.runner.outline.position
    start, end = sorted(position[site.node] for site in case.suspect.sites)
    return calls + [call for call in case.runner.kernel.calls(Kind.FENCE) if start < position[call] < end]


def _is_safe_in_lock_step(case: Candidate, width: int) -> bool:
    """At every size that was tried, since a small guess fits any race into a few wavefronts."""
    suspect = case.suspect
    if suspect.fault is not Fault.RACE or any(site.kind is Kind.ASYNC_COPY for site in suspect.sites):
        return False
    runs = [run for run in case.runner.runs.values() if run.suspected[Fault.RACE].issuperset(suspect.sites)]
    fitting = (run for run in runs if not run.suspected[Fault.OVERRUN])
    largest = max((case.run, *fitting), key=lambda run: run.sample.items)
    numbers = [site.number for site in suspect.sites]
    return all(
        run.colliding_at_width(suspect.storage, width).isdisjoint(numbers) for run in (case.run, largest)
    )


def _is_safe_as_declared(case: Candidate) -> bool:
    width = case.runner.kernel.lock_step
    return width is not None and _is_safe_in_lock_step(case, width)


def _lock_step_width(case: Candidate) -> int | None:
    """In a group of one wavefront every race would qualify, so there it takes `volatile` to show intent."""
    is_meant = "volatile" in case.suspect.storage.variable.qualifiers or any(
        isinstance(node, ir.Expr) and isinstance(node.type, Pointer) and node.type.volatile
        for site in case.suspect.sites
        for node in site.address.children()
    )
    widths = (width for width in _LOCK_STEP_WIDTHS if is_meant or width < case.run.sample.items)
    return next((width for width in widths if _is_safe_in_lock_step(case, width)), None)

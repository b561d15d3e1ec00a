"""Gathers the collisions that were upheld into one race for each cause."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from clwglint.analysis.tracing import witness
from clwglint.analysis.tracing.facts import Race, Scenario, Touch
from clwglint.analysis.tracing.policies import Case
from clwglint.analysis.tracing.suspects import Fault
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


def scenario_of(case: Case) -> Scenario:
    hits, grounds = case.suspect.hits, case.grounds
    lanes = [hit.lane for hit in hits]
    return witness.scenario(
        case.runner, case.run, grounds.paths, lanes, hits[-1].position, grounds.stored_values
    )


def other_touches(cases: list[Case], shown: Case) -> tuple[Touch, ...]:
    """The accesses of the same cause that the witness leaves out."""
    hits = {hit.access.site.node: (case, hit) for case in reversed(cases) for hit in case.suspect.hits}
    for site in shown.suspect.sites:
        hits.pop(site.node, None)
    ordered = sorted(hits.values(), key=lambda entry: entry[1].position)
    return tuple(witness.touch(case.run, hit) for case, hit in ordered[:_MOST_OTHERS])


def gather_races(cases: list[Case]) -> Iterator[Race]:
    cases = [case for case in cases if not case.is_misfit and not _is_safe_as_declared(case)]
    # What collides at one store within a group does so between groups too, and one change cures both.
    within = {_operations(case) for case in cases if case.suspect.fault is Fault.RACE}
    alone = {operations for operations in within if len(operations) == 1}
    cases = [case for case in cases if case.suspect.fault is Fault.RACE or _operations(case) not in alone]
    for cause in _causes(cases):
        # A read shows the harm better than a second store does.
        shown = min(cause, key=lambda case: (not scenario_of(case).certain, case.is_one_store))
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
            lock_step=max(filter(None, widths)) if all(widths) else None,
        )


def _operations(case: Case) -> frozenset[ir.Expr]:
    return frozenset(site.operation for site in case.suspect.sites)


def _causes(cases: list[Case]) -> list[list[Case]]:
    """Collisions belong together if they share an access, or lie after the same barrier."""
    causes: list[tuple[set[object], list[Case]]] = []
    for case in cases:
        marks: set[object] = {(case.suspect.fault, mark) for mark in _marks(case)}
        members = [case]
        for cause in [cause for cause in causes if cause[0] & marks]:
            causes.remove(cause)
            marks, members = marks | cause[0], cause[1] + members
        causes.append((marks, members))
    return [members for _, members in causes]


def _marks(case: Case) -> Iterator[object]:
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


def _barriers_between(case: Case) -> list[ir.BuiltinCall]:
    first, second = case.suspect.hits
    syncs = case.run.machine.syncs[first.access.syncs : second.access.syncs]
    if case.suspect.fault is not Fault.UNFENCED and case.suspect.fault is not Fault.CROSS_GROUP:
        syncs = [sync for sync in syncs if sync.scope is not Scope.GROUP]
    calls = [sync.node for sync in syncs if type(sync.node) is ir.BuiltinCall]
    calls = [call for call in calls if call.builtin.kind is Kind.BARRIER]
    position = case.runner.outline.position
    start, end = sorted(position[site.node] for site in case.suspect.sites)
    return calls + [call for call in case.runner.kernel.calls(Kind.FENCE) if start < position[call] < end]


def _is_safe_in_lock_step(case: Case, width: int) -> bool:
    if case.suspect.fault is not Fault.RACE or any(
        site.kind is Kind.ASYNC_COPY for site in case.suspect.sites
    ):
        return False
    colliding = case.run.colliding_at_width(case.suspect.storage, width)
    return not colliding.issuperset(site.number for site in case.suspect.sites)


def _is_safe_as_declared(case: Case) -> bool:
    width = case.runner.kernel.lock_step
    return width is not None and _is_safe_in_lock_step(case, width)


def _lock_step_width(case: Case) -> int | None:
    """In a group of one wavefront every race would qualify, so there it takes `volatile` to show intent."""
    is_meant = "volatile" in case.suspect.storage.variable.qualifiers or any(
        isinstance(node, ir.Expr) and isinstance(node.type, Pointer) and node.type.volatile
        for site in case.suspect.sites
        for node in site.address.children()
    )
    widths = (width for width in _LOCK_STEP_WIDTHS if is_meant or width < case.run.sample.items)
    return next((width for width in widths if _is_safe_in_lock_step(case, width)), None)

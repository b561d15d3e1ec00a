"""Gathers the collisions that were upheld into one race for each fix, such as each missing barrier."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clwglint.analysis.structure.accesses import memory_scope
from clwglint.analysis.tracing.execute.values import at_lane
from clwglint.analysis.tracing.facts import BarrierPlace, Fault, Race, Scenario, WitnessAccess
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.barrier_places import Stretch
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.analysis.tracing.judge.conditions.ordering import is_safe_in_lock_step
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Pointer

_LOCK_STEP_WIDTHS = (32, 64)
_MOST_OTHERS = 10


def scenario_of(candidate: Candidate) -> Scenario:
    """The launch and the guesses that a candidate rests on."""
    hits, slices = candidate.suspect.hits, candidate.slices
    lanes = [hit.lane for hit in hits]
    return witness.scenario(
        candidate.runner, candidate.run, slices.paths, lanes, hits[-1].position, slices.stored_values
    )


def other_accesses(cause: list[Candidate], shown: Candidate) -> tuple[WitnessAccess, ...]:
    """The accesses of the same cause that the witness leaves out."""
    hits = {hit.access.site.node: (each, hit) for each in reversed(cause) for hit in each.suspect.hits}
    for site in shown.sites:
        hits.pop(site.node, None)
    ordered = sorted(hits.values(), key=lambda entry: entry[1].position)
    return tuple(witness.access(each.run, hit) for each, hit in ordered[:_MOST_OTHERS])


def gather_races(upheld: list[Candidate]) -> Iterator[Race]:
    """One race for each cause, in the order of the runs."""
    collisions = [each for each in upheld if not each.is_bad_access]
    # A store that overlaps itself between groups has a wrong index, whatever the order within one.
    overlapping = {c.sites[0] for c in collisions if c.fault is Fault.CROSS_GROUP and c.is_one_store}
    contended = [c for c in collisions if _is_contended(c) or (c.is_one_store and c.sites[0] in overlapping)]
    collisions = _without_echoes(collisions, contended)
    # Whatever else collides with a contended store may be cured with it.
    stores = {site.operation for c in contended if c.fault is Fault.RACE for site in c.sites if site.writes}
    unordered = [
        c for c in collisions if c.fault is Fault.RACE and stores.isdisjoint(s.operation for s in c.sites)
    ]
    for cause in _by_shared_marks([each for each in collisions if each not in unordered]):
        telling = [each for each in cause if each in contended and each.fault is not Fault.UNFENCED]
        shown = _best_witness(telling or cause)
        yield _race(cause, shown, [_stretch(shown).barrier_place()], is_contended=bool(telling))
    marked: set[ir.Expr] = set()
    for cause, places in _by_missing_barrier(unordered):
        cured_there = [each for each in cause if _stretch(each).barrier_place()[1:3] == places[0][1:3]]
        unmarked = [each for each in cured_there if each.sites[0].node not in marked] or cured_there
        shown = _best_witness([each for each in unmarked if not each.is_write_write] or unmarked)
        marked.add(shown.sites[0].node)
        yield _race(cause, shown, [_stretch(shown).barrier_place(), *places[1:]], is_contended=False)


def _stretch(collision: Candidate) -> Stretch:
    return Stretch(collision.runner, *collision.suspect.hits)


def _best_witness(cause: list[Candidate]) -> Candidate:
    """One with nothing guessed, if there is one. A read shows the harm better than a second store does."""
    runs = cause[0].search.reach.runs
    # Baselines and suppressions name the place, so ties go by the order of detection, which seldom changes.
    found = sorted(cause, key=lambda each: (runs.index(each.run), _place_among_suspects(each)))
    return min(found, key=lambda each: (not scenario_of(each).certain, each.is_one_store))


def _place_among_suspects(collision: Candidate) -> int:
    return next(at for at, suspect in enumerate(collision.run.suspects) if suspect is collision.suspect)


def _race(
    cause: list[Candidate], shown: Candidate, places: list[BarrierPlace], *, is_contended: bool
) -> Race:
    (first, second), storage = shown.suspect.hits, shown.suspect.storage
    widths = [_lock_step_width(each) for each in cause]
    barriers = tuple(dict.fromkeys(call for each in (shown, *cause) for call in _barriers_between(each)))
    return Race(
        fault=shown.fault,
        space=storage.space,
        is_image=storage.is_image,
        element=witness.element(storage, first.offset, min(first.access.size, second.access.size)),
        first=witness.access(shown.run, first),
        second=witness.access(shown.run, second),
        others=other_accesses(cause, shown),
        scenario=scenario_of(shown),
        barriers=barriers,
        has_narrow_barrier=any(
            c.builtin.kind is Kind.BARRIER and memory_scope(c) < Scope.GROUP for c in barriers[:1]
        ),
        place=places[0],
        further_places=tuple(places[1:]),
        is_contended=is_contended,
        lock_step=max(filter(None, widths)) if all(widths) else None,
    )


def _by_missing_barrier(collisions: list[Candidate]) -> list[tuple[list[Candidate], list[BarrierPlace]]]:
    """The collisions that each barrier would cure, for as few barriers as will do.

    Taking the collisions as the run completes them, and putting each barrier as late as it can stand,
    gives the fewest. Barriers count as one fault where one decision settles them all: in code that is
    written for lock-step, or that only some items reach.
    """
    causes: list[tuple[list[Candidate], list[BarrierPlace]]] = []
    for collision in collisions:
        stretch, space = _stretch(collision), collision.suspect.storage.space
        alike = [(cause, places) for cause, places in causes if cause[0].suspect.storage.space is space]
        if cured := next((cause for cause, places in alike if any(map(stretch.passes, places))), None):
            cured.append(collision)
            continue
        place = stretch.barrier_place()
        for cause, places in alike:
            if _is_one_decision(cause, places[0], collision, place):
                cause.append(collision)
                places += [] if place in places else [place]
                break
        else:
            causes.append(([collision], [place]))
    return causes


def _is_one_decision(
    cause: list[Candidate], known: BarrierPlace, collision: Candidate, place: BarrierPlace
) -> bool:
    if place.after is known.after and place.back_edge is known.back_edge:
        return True
    if known.after is place.back_edge and not known.back_edge:
        return True  # a barrier at the top of the loop serves for both
    marks = set(_marks(collision))
    if all(marks.isdisjoint(_marks(each)) for each in cause):
        return False
    outline = collision.runner.outline
    block = outline.parent.get(place.after)
    if block and any(outline.contains(block, fence) for fence in collision.runner.kernel.calls(Kind.FENCE)):
        return True  # steps that are parted by fences are written for lock-step
    width = _lock_step_width(collision)
    return (place.is_divergent and known.is_divergent) or (
        width is not None and width == _lock_step_width(cause[0])
    )


def _without_echoes(collisions: list[Candidate], contended: list[Candidate]) -> list[Candidate]:
    """Of a collision that shows both within a group and between groups, the one whose fix cures both."""
    stores = {site for each in contended if each.fault is Fault.RACE for site in each.sites}
    collisions = [c for c in collisions if c.fault is Fault.RACE or stores.isdisjoint(c.sites)]
    across = [each for each in collisions if each.fault is Fault.CROSS_GROUP]
    if not across or not across[0].runner.kernel.launch.global_size or any(map(_barriers_between, across)):
        return collisions
    in_place = {site for each in across for site in each.sites}
    return [c for c in collisions if c.fault is not Fault.RACE or not in_place.issuperset(c.sites)]


def _is_contended(collision: Candidate) -> bool:
    """True if several items make the same store to the element, so that no barrier is a cure."""
    first, second = collision.suspect.hits
    store, lanes = second.access, [first.lane, second.lane]
    if not store.site.writes or store.site.atomic or store.site.kind is Kind.ASYNC_COPY:
        return False
    if first.access.site is store.site and first.access.frame is store.frame:
        return True
    if not store.mask[lanes].all():
        lanes = np.flatnonzero(store.mask[: collision.run.sample.items]).tolist()
    return len(set(lanes)) > 1 and len({int(at_lane(store.offset, lane)) for lane in lanes}) == 1


def _by_shared_marks(collisions: list[Candidate]) -> list[list[Candidate]]:
    """The collisions in groups, two being in one group if they have a mark in common."""
    causes: list[tuple[set[object], list[Candidate]]] = []
    for collision in collisions:
        marks: set[object] = {(collision.fault, mark) for mark in _marks(collision)}
        members = [collision]
        for cause in [cause for cause in causes if cause[0] & marks]:
            causes.remove(cause)
            marks, members = marks | cause[0], cause[1] + members
        causes.append((marks, members))
    return [members for _, members in causes]


def _marks(collision: Candidate) -> Iterator[object]:
    """What related collisions share: a barrier that lacks a flag, an access, the barrier before, a buffer."""
    suspect = collision.suspect
    if suspect.fault is Fault.UNFENCED:
        yield from _barriers_between(collision)
    elif suspect.fault is Fault.RACE:
        yield from (site.operation for site in suspect.sites)
        if not collision.is_one_store:
            before = suspect.hits[0].access.syncs
            yield suspect.storage.space, collision.run.machine.syncs[before - 1].node if before else None
    else:
        yield suspect.storage


def _barriers_between(collision: Candidate) -> list[ir.BuiltinCall]:
    """The barriers and fences that stand between the two accesses, and do not order them."""
    first, second = collision.suspect.hits
    syncs = collision.run.machine.syncs[first.access.syncs : second.access.syncs]
    if collision.fault is not Fault.UNFENCED and collision.fault is not Fault.CROSS_GROUP:
        syncs = [sync for sync in syncs if sync.scope is not Scope.GROUP]
    calls = [sync.node for sync in syncs if type(sync.node) is ir.BuiltinCall]
    calls = [call for call in calls if call.builtin.kind is Kind.BARRIER]
    position = collision.runner.outline.position
    start, end = sorted(position[site.node] for site in collision.sites)
    return calls + [
        call for call in collision.runner.kernel.calls(Kind.FENCE) if start < position[call] < end
    ]


def _lock_step_width(collision: Candidate) -> int | None:
    """The narrowest usual lock-step that would order the two accesses.

    In a group of one wavefront every race would qualify, so there it takes `volatile` to show the intent.
    """
    is_meant = "volatile" in collision.suspect.storage.variable.qualifiers or any(
        isinstance(node, ir.Expr) and isinstance(node.type, Pointer) and node.type.volatile
        for site in collision.sites
        for node in site.address.children()
    )
    widths = (width for width in _LOCK_STEP_WIDTHS if is_meant or width < collision.run.sample.items)
    return next((width for width in widths if is_safe_in_lock_step(collision, width)), None)

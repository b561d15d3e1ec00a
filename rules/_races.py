"""Wording shared by the rules for races."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import BarrierPlace, Fault, Race, WitnessAccess
from clwglint.findings import Finding, Location
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import Continue, Expr
from clwglint.ir.types import Space
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext, Rule

from ._barrier_fixes import fence_flag, new_barriers
from ._lines import line_of
from ._witness import (
    access_at,
    calls_to,
    group_name,
    item_name,
    launch_evidence,
    level_of,
    unless_full_groups,
)

_DOES = {
    "read": "reads",
    "write": "writes",
    "atomic": "atomically updates",
    "copy from": "reads",
    "copy to": "writes",
}


def is_one_store(race: Race) -> bool:
    """Whether both items store to one element by the same statement."""
    return race.is_contended and race.first.action != "read"


def is_update(race: Race) -> bool:
    """Whether both items read one element and then write it, as `+=` does."""
    return race.is_contended and race.first.action == "read"


def collision(race: Race) -> str:
    """The message of a race: who does what to which element."""

    apart = race.fault is Fault.CROSS_GROUP

    def actor(access: WitnessAccess) -> str:
        if access.action.startswith("copy"):
            return "an async copy" + (f" of group {group_name(access.item, race.scenario)}" if apart else "")
        return f"work-item {item_name(access.item, race.scenario, apart)}"

    first, second = race.first, race.second
    if first.action == second.action == "write":
        return f"{actor(first)} and {actor(second)} write different values to {race.element}"
    return (
        f"{actor(first)} {_DOES[first.action]} {race.element} while {actor(second)} {_DOES[second.action]} it"
    )


def accesses(race: Race, remark: str = "") -> list[Location]:
    """Both accesses, then the calls that lead to them, then the other accesses of the same cause."""
    apart = race.fault is Fault.CROSS_GROUP
    first = access_at(race.first, race.scenario, apart)
    second = access_at(race.second, race.scenario, apart, remark)
    others = [access.node.span.at("this access collides too") for access in race.others]
    return [first, second, *calls_to(race.first, race.second), *others]


def races_within_groups(rule: Rule, kernel: KernelContext, space: Space) -> Iterator[Finding]:
    """A finding for each missing barrier or contended store in one kind of memory."""
    marked: set[Expr] = set()
    for race in kernel.trace.races:
        if race.fault is Fault.RACE and race.space is space:
            places = accesses(race, "" if race.is_contended else ", with no barrier between")
            # Findings at one place become one, so a second race from the same access is marked at the other.
            at = int(race.first.node in marked)
            marked.add((race.first, race.second)[at].node)
            yield _finding(rule, kernel, race, places.pop(at), places)


def _finding(rule: Rule, kernel: KernelContext, race: Race, at: Location, related: list[Location]) -> Finding:
    evidence, message, advice = launch_evidence(kernel, race.scenario), collision(race), _advice(race, at)
    for call in race.barriers:
        is_fence = call.builtin.kind is Kind.FENCE
        related.append(
            call.span.at("a fence makes no item wait" if is_fence else "this orders one sub-group only")
        )
    if race.lock_step:
        message += f", unless each {race.lock_step} items run in lock-step"
        evidence["note"] = "OpenCL does not promise lock-step, and CPUs and many recent GPUs do not give it"
        advice += (
            f"; or, if all your devices run {race.lock_step} items in lock-step,"
            f" set `lock-step: {race.lock_step}` in .clwglint.yaml"
        )
    else:
        message += unless_full_groups(race.scenario)
    level = "warning" if race.lock_step else level_of(race.scenario)
    fixes = new_barriers(rule, kernel, race)
    return rule.finding(
        message, at, level=level, related=related, evidence=evidence, help=advice, fixes=fixes
    )


def _advice(race: Race, at: Location) -> str:
    """The help for a race within a group, whose finding is `at`."""
    barrier, place = f"barrier({fence_flag(race)})", race.place
    if race.first.action == race.second.action == "atomic":
        scope = "work_group" if race.space is Space.LOCAL else "device"
        return f"the scope of the atomic leaves out the other work-item: use memory_scope_{scope}"
    if is_update(race):
        return "use an atomic, or give each work-item an element of its own and combine them after a barrier"
    if is_one_store(race):
        return (
            "no barrier helps here: correct the index so that each work-item has an element of its own, "
            "use a private variable, or let only one item write"
        )
    if any(each.is_divergent for each in (place, *race.further_places)):
        return (
            "only some work-items get here, so a barrier cannot go here: restructure the code so that all "
            f"of them reach a {barrier} between the two accesses, and guard only the accesses"
        )
    if place.before is place.after and not place.back_edge:
        return (
            f"split the statement on {line_of(place.before.span, at)} in two, one for each access, "
            f"and put a {barrier} that all items reach between them"
        )
    advice = f"add {barrier} {_where(place, at)}"
    for fence in (call for call in race.barriers if call.builtin.kind is Kind.FENCE and not place.back_edge):
        if place.before.span.end <= fence.span.start < place.after.span.start:
            advice = f"replace {fence.builtin.name} on {line_of(fence.span, at)} with {barrier}"
    advice += "".join(f", and add one {_where(further, at)}" for further in race.further_places)
    if race.first.action == race.second.action == "write":
        advice += "; or, if the two stores are not meant for the same element, correct the index"
    return advice


def _where(place: BarrierPlace, at: Location) -> str:
    """The phrase that says where a barrier goes."""
    if loop := place.back_edge:
        may_skip_end = any(type(node) is Continue for node in walk(loop.body))
        return f"at the {'start' if may_skip_end else 'end'} of the loop on {line_of(loop.span, at)}"
    line = line_of(place.after.span, at)
    if place.before is place.after:
        return f"between the read and the write on {line}"
    if place.before.span.at().end_line == place.after.span.line:
        return f"between the two statements on {line}"
    return f"just before {line}"

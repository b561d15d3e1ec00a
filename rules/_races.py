"""Wording shared by the rules for races."""

from __future__ import annotations

from clwglint.analysis.tracing.facts import Race, WitnessAccess
from clwglint.findings import Finding, Location
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import Continue, Loop
from clwglint.ir.types import Space
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext, Rule

from ._witness import calls_to, group_name, item_name, launch_evidence, level_of, touch_at

_DOES = {
    "read": "reads",
    "write": "writes",
    "atomic": "atomically updates",
    "copy from": "reads",
    "copy to": "writes",
}


def fence_flag(race: Race) -> str:
    if race.is_image:
        return "CLK_IMAGE_MEM_FENCE"
    return "CLK_LOCAL_MEM_FENCE" if race.space is Space.LOCAL else "CLK_GLOBAL_MEM_FENCE"


def is_one_store(race: Race) -> bool:
    return race.is_contended and race.first.action != "read"


def is_update(race: Race) -> bool:
    """Both items read one element and then write it, as `+=` does."""
    return race.is_contended and race.first.action == "read"


def collision(race: Race) -> str:
    def actor(touch: WitnessAccess) -> str:
        if touch.action.startswith("copy"):
            return "an async copy" + (
                f" of group {group_name(touch.item, race.scenario)}" if race.kind == "cross-group" else ""
            )
        return f"work-item {item_name(touch.item, race.scenario, race.kind == 'cross-group')}"

    first, second = race.first, race.second
    if first.action == second.action == "write":
        return f"{actor(first)} and {actor(second)} write different values to {race.element}"
    return (
        f"{actor(first)} {_DOES[first.action]} {race.element} while {actor(second)} {_DOES[second.action]} it"
    )


def accesses(race: Race, remark: str = "") -> list[Location]:
    """Both accesses, then the calls that lead to them, then the other accesses of the same cause."""
    apart = race.kind == "cross-group"
    first, second = (
        touch_at(race.first, race.scenario, apart),
        touch_at(race.second, race.scenario, apart, remark),
    )
    others = [touch.node.span.at("this access collides too") for touch in race.others]
    return [first, second, *calls_to(race.first, race.second), *others]


def race_within_group(rule: Rule, kernel: KernelContext, race: Race) -> Finding:
    first, *related = accesses(race, "" if race.is_contended else ", with no barrier between")
    evidence, message = launch_evidence(kernel, race.scenario), collision(race)
    for call in race.barriers:
        is_fence = call.builtin.kind is Kind.FENCE
        related.append(
            call.span.at("a fence makes no item wait" if is_fence else "this orders one sub-group only")
        )
    advice = _advice(race)
    if advice.startswith(("add", "replace")):
        loops = (loop for loop in race.back_edges if loop is not race.divide.back_edge)
        advice += "".join(f", and one {_between_passes(loop)}" for loop in loops)
        if race.first.action == race.second.action == "write":
            advice += "; or, if the two stores are not meant for the same element, correct the index"
    if race.lock_step:
        message += f", unless each {race.lock_step} items run in lock-step"
        evidence["note"] = "OpenCL does not promise lock-step, and CPUs and many recent GPUs do not give it"
        advice += (
            f"; or, if all your devices run {race.lock_step} items in lock-step,"
            f" set `lock-step: {race.lock_step}` in .clwglint.yaml"
        )
    level = "warning" if race.lock_step else level_of(race.scenario)
    return rule.finding(message, first, level=level, related=related, evidence=evidence, help=advice)


def _between_passes(loop: Loop) -> str:
    may_skip_end = any(type(node) is Continue for node in walk(loop.body))
    return f"at the {'start' if may_skip_end else 'end'} of the loop on line {loop.span.line}"


def _advice(race: Race) -> str:
    barrier, divide = f"barrier({fence_flag(race)})", race.divide
    start, end = divide.before.span.line, divide.after.span.line
    fences = [c for c in race.barriers if c.builtin.kind is Kind.FENCE and start < c.span.line < end]
    if is_update(race):
        return "use an atomic, or give each work-item an element of its own and combine them after a barrier"
    if is_one_store(race):
        return (
            "no barrier helps here: correct the index so that each work-item has an element of its own, "
            "use a private variable, or let only one item write"
        )
    if divide.is_divergent:
        return (
            "only some work-items get here, so a barrier cannot go here: restructure the code so that all "
            f"of them reach a {barrier} between the two accesses, and guard only the accesses"
        )
    if divide.back_edge:
        return f"add {barrier} {_between_passes(divide.back_edge)}"
    if divide.before is divide.after:
        return (
            f"split the statement on line {start} in two, one for each access, "
            f"and put a {barrier} that all items reach between them"
        )
    if fences and divide.before.span.end <= fences[0].span.start:
        return f"replace {fences[0].builtin.name} on line {fences[0].span.line} with {barrier}"
    if start == end:
        return f"add {barrier} between the two statements on line {start}"
    return f"add {barrier} just before line {end}"

"""Fixes for races within a group: a new barrier, or other flags on one that is there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from clwglint.analysis.tracing.facts import BarrierPlace, Fault, Race
from clwglint.findings import Fix
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, Kind, Scope
from clwglint.ir.types import Space
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext, Rule, replace_code
from clwglint.plugin.editing.spans import Edits, together

from ._spots import Spot, index_of, spots_between, statements_in

FLAGS = {
    "CLK_LOCAL_MEM_FENCE": LOCAL_FENCE,
    "CLK_GLOBAL_MEM_FENCE": GLOBAL_FENCE,
    "CLK_IMAGE_MEM_FENCE": IMAGE_FENCE,
}
_MOST_LOOKED_AT = 40
_MOST_SHORT_CUTS = 3


def fence_flag(race: Race) -> str:
    """The flag that a barrier needs to order the race's memory."""
    if race.is_image:
        return "CLK_IMAGE_MEM_FENCE"
    return "CLK_LOCAL_MEM_FENCE" if race.space is Space.LOCAL else "CLK_GLOBAL_MEM_FENCE"


def barrier_call(kernel: KernelContext, flags: Sequence[str]) -> str:
    """The text of a barrier with these flags; the source's own macro, if it never writes one otherwise."""
    functions, wanted = kernel.program.functions, sum(FLAGS[flag] for flag in flags)
    calls = {
        call: each for each in functions for call in each.builtin_calls if call.builtin.kind is Kind.BARRIER
    }
    for call, function in calls.items() if all(call.span.macro for call in calls) else ():
        given = call.arguments[0] if len(call.arguments) == 1 else None
        is_enough = type(given) is ir.IntLiteral and given.value & wanted == wanted
        is_bare_macro = re.fullmatch(r"\w+(\(\))?", call.span.text)
        if is_enough and is_bare_macro and call.builtin.converges is Scope.GROUP:
            expansion = (node for node in walk(function) if node.span == call.span)
            if sum(isinstance(node, ir.Stmt) and type(node) is not ir.Block for node in expansion) == 1:
                return call.span.text
    return f"barrier({' | '.join(flags)})"


def new_barriers(rule: Rule, kernel: KernelContext, race: Race) -> Iterator[Fix | None]:
    """The ways to put a barrier between the two accesses, the most usual first."""
    if race.is_contended or race.first.action == race.second.action == "atomic":
        return
    across = (other for other in kernel.trace.races if other.fault is Fault.CROSS_GROUP)
    if any({other.first.node, other.second.node} == {race.first.node, race.second.node} for other in across):
        return  # the same accesses collide between groups, which no barrier orders
    own, *further = (_spots(kernel, race, place) for place in (race.place, *race.further_places))
    plans = [[spot] for spot in own]
    if further:
        # One barrier at another end of a stretch, such as the start of a loop, may do for all the places.
        plans = [[spot] for spots in (*further, own) for spot in spots[1:]][:_MOST_SHORT_CUTS]
        if all(further):
            plans += ([spot, *(spots[0] for spots in further)] for spot in own)
    # With its own flag alone, a barrier may turn a race in other memory into a fence mismatch.
    racing = {fence_flag(other) for other in kernel.trace.races if other.fault is Fault.RACE}
    choices = dict.fromkeys([(fence_flag(race),), tuple(flag for flag in FLAGS if flag in racing)])
    for fence in race.barriers if not further else ():
        yield from (_fence_made_barrier(rule, kernel, fence, flags) for flags in choices)
    for spots in map(dict.fromkeys, plans):
        for flags in choices:
            barrier = barrier_call(kernel, flags)
            title = f"add {barrier}" + (f" in {len(spots)} places" if len(spots) > 1 else "")
            edits = (each.insert(kernel, f"{barrier};") for each in spots)
            yield rule.fix(title, *edits, is_safe=all(each.is_certain(kernel) for each in spots))


def wider_barriers(rule: Rule, race: Race) -> Iterator[Fix | None]:
    """For each barrier between the two accesses, the fix that makes it order their memory."""
    flag = fence_flag(race)
    for call in race.barriers:
        if call.builtin.kind is not Kind.BARRIER or call.builtin.converges is not Scope.GROUP:
            continue
        added = _with_flags(call, [flag])
        if len(call.arguments) > 1 and race.has_narrow_barrier and race.space is not Space.LOCAL:
            scope = call.arguments[1].span
            widened = replace_code(scope, "memory_scope_work_group") if scope[:3] != call.span[:3] else ()
            yield rule.fix("give the barrier memory_scope_work_group", widened, *added, is_safe=True)
        elif added:
            yield rule.fix(f"add {flag} to the barrier's flags", *added, is_safe=True)


def _spots(kernel: KernelContext, race: Race, place: BarrierPlace) -> list[Spot]:
    """The last and the first usable spot of each stretch of code between the accesses."""
    if loop := place.back_edge:
        statements = statements_in(loop.body)
        first, second = (index_of(kernel, statements, access) for access in (race.first, race.second))
        if place is not race.place or first is None or second is None:
            first, second = len(statements) - 1, 0
        stretches = [spots_between(statements, first, len(statements)), spots_between(statements, -1, second)]
    else:
        block = kernel.outline.parent.get(place.after)
        if type(block) is not ir.Block or place.before not in block.statements:
            return []
        first, second = map(block.statements.index, (place.before, place.after))
        stretches = [spots_between(block.statements, first, second)]
    ends: list[Spot] = []
    concerned = (
        place.before,
        place.after,
        race.first.node,
        race.second.node,
        *race.first.calls,
        *race.second.calls,
    )
    for stretch in stretches:
        reached = (
            spot for spot in stretch if spot.is_reached_by_all(kernel) and spot.is_built_with(*concerned)
        )
        usable = [spot for spot in islice(reached, _MOST_LOOKED_AT) if spot.insert(kernel, ";")]
        ends += usable[:1] + usable[-1:]
    return list(dict.fromkeys(ends[::2] + ends[1::2]))


def _fence_made_barrier(
    rule: Rule, kernel: KernelContext, fence: ir.BuiltinCall, flags: Sequence[str]
) -> Fix | None:
    """The fix that turns a `mem_fence` into a barrier, if all items reach it."""
    name, statement = fence.builtin.name, kernel.outline.parent[fence]
    if not (
        name.endswith("mem_fence") and fence.span.text.startswith(name) and type(statement) is ir.Evaluate
    ):
        return None
    spot = Spot(statement)
    if not spot.is_reached_by_all(kernel):
        return None
    renamed = replace_code(fence.span._replace(end=fence.span.start + len(name)), "barrier")
    edits = together(renamed, *_with_flags(fence, flags))
    return rule.fix(f"replace {name} with barrier", edits, is_safe=spot.is_certain(kernel))


def _with_flags(call: ir.BuiltinCall, flags: Sequence[str]) -> list[Edits]:
    """The change that adds the flags which a call lacks: none if it has all, empty if it cannot be made."""
    if not call.arguments or (given := call.arguments[0]).span[:3] == call.span[:3]:
        return [()]  # they are in a macro's body
    present = given.value if type(given) is ir.IntLiteral else 0
    if not (lacking := [flag for flag in flags if not present & FLAGS[flag]]):
        return []
    text, span = given.span.text, given.span
    if re.fullmatch(r"0|CLK_\w+(?: ?(?:&&?|\|\|) ?CLK_\w+)+", text):  # no flags, or a slip for `|`
        had = [flag for flag, bit in FLAGS.items() if present & bit or flag in text or flag in lacking]
        return [replace_code(span, " | ".join(had))]
    if not re.fullmatch(r"\w+(?: ?\| ?\w+)*", text) or type(given) is not ir.IntLiteral:
        return [()]
    return [replace_code(span._replace(start=span.end), "".join(f" | {flag}" for flag in lacking))]

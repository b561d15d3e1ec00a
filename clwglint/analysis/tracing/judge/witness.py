"""Turns lanes, offsets and samples into what a person can check: items, elements and launches."""

from __future__ import annotations

from typing import Literal

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.structure.slicing import Slice
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.execute.machine import Frame
from clwglint.analysis.tracing.execute.memory_builtins import PIXEL_BITS
from clwglint.analysis.tracing.execute.values import at_lane
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import GRID_QUERIES, GROUP_IDS, dimensions, is_sub_group_call
from clwglint.analysis.tracing.facts import Item, Scenario, WitnessAccess
from clwglint.analysis.tracing.judge.candidates import builtins_of, is_unseen, uses_data
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array, Struct, Type, Vector
from clwglint.launch import as_shape


def item(run: Run, lane: int) -> Item:
    lanes = run.machine.lanes
    return Item(
        as_shape([int(at_lane(ids, lane)) for ids in lanes.local_id]), run.sample.groups[lanes.group[lane]]
    )


def frames(frame: Frame | None) -> list[Frame]:
    """The calls and loop passes in progress, outermost first."""
    chain = []
    while frame is not None:
        chain.append(frame)
        frame = frame.outer
    return chain[::-1]


def counters(frame: Frame | None, lane: int) -> tuple[tuple[str, int], ...]:
    """The names and values of the counters of the loops in progress."""
    named = [outer.counter for outer in frames(frame) if outer.counter]
    return tuple(
        (name, int(at_lane(value, lane)))
        for name, value in named
        if value is not None
        and value.ndim < 2
        and value.dtype.kind != "f"
        and abs(int(at_lane(value, lane))) < 1 << 40
    )


def access(run: Run, hit: Hit) -> WitnessAccess:
    """One item's access, with the calls and loop counters that led to it."""
    site = hit.access.site
    action: Literal["read", "write", "atomic", "copy from", "copy to"] = "write" if site.writes else "read"
    if site.kind is Kind.ASYNC_COPY:
        action = "copy to" if site.writes else "copy from"
    elif site.atomic:
        action = "atomic"
    calls = tuple(frame.node for frame in frames(hit.access.frame) if type(frame.node) is ir.Call)
    return WitnessAccess(site.node, action, item(run, hit.lane), calls, counters(hit.access.frame, hit.lane))


def element(storage: Storage, offset: int, size: int) -> str:
    """The element at an offset, as the source would spell it, down to a part of about `size` bytes."""
    name = storage.variable.name
    if storage.is_image:
        axes = [offset >> PIXEL_BITS * axis & (1 << PIXEL_BITS) - 1 for axis in range(3)]
        return f"pixel ({', '.join(map(str, axes if axes[2] else axes[:2]))}) of {name}"
    type_: Type = storage.type
    if not isinstance(type_, Array) and not 0 <= offset < type_.size:
        return f"byte {offset}"
    while isinstance(type_, Array) or type_.size > size:
        if isinstance(type_, Array):
            at, offset = divmod(offset, max(type_.element.size, 1))
            name, type_ = f"{name}[{at}]", type_.element
        elif isinstance(type_, Vector):
            at = offset // type_.element.size
            return f"{name}.{'xyzw'[at % 4] if type_.count <= 4 else f's{at:x}'}"
        elif isinstance(type_, Struct) and (
            fields := [f for f in type_.fields if 0 <= offset - f.offset < f.type.size]
        ):
            field = fields[0]
            name, type_, offset = f"{name}.{field.name}".rstrip("."), field.type, offset - field.offset
        else:
            break
    return name


def scenario(
    runner: Runner,
    run: Run,
    paths: list[Slice],
    lanes: list[int],
    position: int,
    values: list[Slice] | None = None,
) -> Scenario:
    """The launch behind what `lanes` did at a position of the log, as far as `paths` depend on it."""
    kernel, sample, machine = runner.kernel, run.sample, run.machine
    slices = paths + (values or [])
    calls, groups = builtins_of(slices), {item(run, lane).group for lane in lanes}
    grid_matters = len(groups) > 1 or any(call.builtin.name in GRID_QUERIES for call in calls)
    grid_matters |= groups != {(0, 0, 0)} and bool(dimensions(calls, GROUP_IDS))
    guessed = runner.guessed(*slices)
    names = sorted({name for part in slices for name in part.inputs})
    parts = {name: tuple(machine.inputs.get(name, {}).items()) for name in names}
    sub_groups_matter = any(map(is_sub_group_call, calls)) or run.epochs.depends_on_sub_groups
    sub_groups_matter &= "intel_reqd_sub_group_size" not in kernel.function.attributes
    guessed_data = any(uses_data(part) or is_unseen(part) for part in paths)
    was_cut = any(
        at <= position and any(loop in part.kept for part in paths) for loop, at in machine.cuts.items()
    )
    is_guess = (
        kernel.local_size is None
        or (grid_matters and not kernel.launch.global_size)
        or bool(guessed or sample.forced or runner.outline.of(ir.Unread))
        or any((guessed_data, sub_groups_matter, was_cut))
    )
    return Scenario(
        local_size=sample.local_size,
        global_size=sample.global_size if grid_matters else None,
        given=tuple(part for name in names if name not in guessed for part in parts[name]),
        guessed=tuple(part for name in guessed for part in parts[name]),
        sub_group_size=sample.sub_group_size if sub_groups_matter else None,
        guessed_data=guessed_data,
        certain=not is_guess,
        ragged=tuple(part for name in guessed if name in sample.ragged for part in parts[name]),
        sample=sample,
    )


def back_edge(first: Hit, second: Hit) -> ir.Loop | None:
    """The loop in different iterations of which two accesses are."""
    for one, other in zip(frames(first.access.frame), frames(second.access.frame), strict=False):
        if one is not other:
            return one.node if one.node is other.node and type(one.node) is ir.Loop else None
    return None

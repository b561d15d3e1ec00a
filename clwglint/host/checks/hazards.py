"""Finds the pairs of unordered commands that touch the same part of a buffer, one of them writing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.host.checks import kernel_accesses
from clwglint.host.facts import Hazard
from clwglint.host.models.opencl import CONSTANTS
from clwglint.host.numbers import ONE, WORLDS, ZERO, Number, combine
from clwglint.host.records import Buffer, Command, HostLaunch, HostProgram

_LOOK_BACK = 64  # commands


class Footprint(NamedTuple):
    """The part of a buffer that a command reads or writes, in bytes."""

    buffer: Buffer
    writes: bool
    start: Number | None = ZERO  # None: some part that cannot be told
    end: Number | None = None  # None: up to the end
    stride: int | None = None  # from one work-item to the next, where that leaves gaps
    width: int = 0
    atomic: bool = False


def find_hazards(program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]) -> Iterator[Hazard]:
    """For each command, the nearest earlier one that it may collide with."""

    @cache
    def footprints(command: Command) -> list[Footprint]:
        if command.launch:
            return list(_launch_footprints(command.launch, kernels.get(command.launch)))
        return [
            Footprint(use.buffer, use.writes, use.start, combine("+", use.start, use.size))
            for use in command.uses
        ]

    for index, later in enumerate(program.commands):
        pairs = (
            Hazard(earlier, one.writes, later, other.writes, one.buffer)
            for earlier in reversed(program.commands[max(index - _LOOK_BACK, 0) : index])
            if not earlier.bit & later.after and earlier.was_issued(later.branches)
            for one in sorted(footprints(earlier), key=lambda footprint: not footprint.writes)
            for other in footprints(later)
            if _collide(one, other) and not _may_write_own_parts(earlier, one, later, other)
        )
        maps = [m for state in later.launch.buffers.values() for m in state.maps] if later.launch else []
        mapped = (
            Hazard(earlier, one.writes, later, other.writes, one.buffer, is_mapped=True)
            for earlier in maps
            for one in footprints(earlier)
            for other in sorted(footprints(later), key=lambda footprint: not footprint.writes)
            if _collide(one, other)
        )
        if hazard := next(mapped, None) or next(pairs, None):
            yield hazard


def _launch_footprints(launch: HostLaunch, kernel: LaunchedKernel | None) -> Iterator[Footprint]:
    """What the first and the last item touch, and all between. With no kernel, only flags tell of writes."""
    buffers = launch.given_buffers
    if kernel is None:
        for buffer in buffers.values():
            yield Footprint(buffer, bool(buffer.flags & CONSTANTS["CL_MEM_WRITE_ONLY"]), start=None)
        return
    items = ([ZERO] * 3, [ONE, ZERO, ZERO], kernel_accesses.last_item(launch))
    for first, second, last in zip(
        *(kernel_accesses.item_accesses(kernel.function, launch, item) for item in items), strict=False
    ):
        if first.position not in buffers or all(access.is_never_reached for access in (first, second, last)):
            continue
        footprint = Footprint(buffers[first.position], first.writes, atomic=first.atomic, width=first.size)
        if first.offset is None:
            yield footprint._replace(start=None if launch.offset else ZERO)
            continue
        is_spanned = last.is_always_reached
        step = combine("-", second.offset, first.offset)
        yield footprint._replace(
            start=combine("min", first.offset, last.offset) if is_spanned and last.offset else first.offset,
            end=(combine("max", first.end, last.end) if is_spanned else None) or first.end,
            stride=step.integer if step and (step.integer or 0) > first.size else None,
        )


def _collide(one: Footprint, other: Footprint) -> bool:
    """Whether two footprints certainly overlap, with a write among them, and are not both atomic."""
    if one.buffer is not other.buffer or not (one.writes or other.writes) or (one.atomic and other.atomic):
        return False
    if _is_whole(one) or _is_whole(other):
        return True
    if one.start is None or other.start is None:
        return False
    gap = combine("-", one.start, other.start)
    if one.stride and one.stride == other.stride and gap and gap[0] % one.stride:
        return False
    return _starts_before(one.start, other.end) and _starts_before(other.start, one.end)


def _is_whole(footprint: Footprint) -> bool:
    size = footprint.buffer.size
    reaches_end = footprint.end is None or (size is not None and size.same(footprint.end))
    return (
        footprint.start is not None and footprint.start.constant == 0 and reaches_end and not footprint.stride
    )


def _starts_before(start: Number, end: Number | None) -> bool:
    if end is None or start.constant == 0:
        return True
    return start.symbols <= end.symbols and all(start[world] < end[world] for world in range(WORLDS))


def _may_write_own_parts(earlier: Command, one: Footprint, later: Command, other: Footprint) -> bool:
    """Whether two launches may each write a part of their own."""
    if not (earlier.launch and later.launch and one.writes and other.writes):
        return False
    if one.start and other.start and one.end and other.end:
        return not one.start.same(other.start)
    return earlier.launch.kernel_name == later.launch.kernel_name

"""Pairs of commands that touch the same part of a buffer, one writing, with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.host.checks import kernel_accesses
from clwglint.host.models.opencl import CONSTANTS
from clwglint.host.numbers import ONE, WORLDS, ZERO, Number, combine
from clwglint.host.records import Buffer, Command, HostLaunch, HostProgram

_LOOK_BACK = 64  # commands


class Touch(NamedTuple):
    buffer: Buffer
    writes: bool
    start: Number | None = ZERO  # None: some part that cannot be told
    end: Number | None = None  # None: up to the end
    stride: int | None = None  # from one work-item to the next, where that leaves gaps
    width: int = 0
    atomic: bool = False


class Hazard(NamedTuple):
    earlier: Command
    earlier_writes: bool
    later: Command
    later_writes: bool
    buffer: Buffer


def find_hazards(program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]) -> Iterator[Hazard]:
    """For each command, the nearest earlier one that it may collide with."""

    @cache
    def touches(command: Command) -> list[Touch]:
        if command.launch:
            return list(_of_launch(command.launch, kernels.get(command.launch)))
        return [
            Touch(use.buffer, use.writes, use.start, combine("+", use.start, use.size))
            for use in command.uses
        ]

    for index, later in enumerate(program.commands):
        pairs = (
            Hazard(earlier, one.writes, later, other.writes, one.buffer)
            for earlier in reversed(program.commands[max(index - _LOOK_BACK, 0) : index])
            if not earlier.bit & later.after and earlier.precedes(later.branches)
            for one in sorted(touches(earlier), key=lambda touch: not touch.writes)
            for other in touches(later)
            if _collide(one, other) and not _share_out(earlier, one, later, other)
        )
        if hazard := next(pairs, None):
            yield hazard


def _of_launch(launch: HostLaunch, kernel: LaunchedKernel | None) -> Iterator[Touch]:
    buffers = {
        i: argument.value for i, argument in launch.arguments.items() if isinstance(argument.value, Buffer)
    }
    if kernel is None:
        for buffer in buffers.values():
            yield Touch(buffer, bool(buffer.flags & CONSTANTS["CL_MEM_WRITE_ONLY"]), start=None)
        return
    items = ([ZERO] * 3, [ONE, ZERO, ZERO], kernel_accesses.last_item(launch))
    for first, second, last in zip(
        *(kernel_accesses.accesses(kernel.function, launch, item) for item in items), strict=False
    ):
        if first.position not in buffers or _never(first, second, last):
            continue
        touch = Touch(buffers[first.position], first.writes, atomic=first.atomic, width=first.size)
        if first.offset is None:
            yield touch._replace(start=None if launch.offset else ZERO)
            continue
        is_spanned = last.reached and all(last.reached.samples)
        step = combine("-", second.offset, first.offset)
        yield touch._replace(
            start=combine("min", first.offset, last.offset) if is_spanned and last.offset else first.offset,
            end=(combine("max", first.end, last.end) if is_spanned else None) or first.end,
            stride=step.integer if step and (step.integer or 0) > first.size else None,
        )


def _never(*samples: kernel_accesses.Access) -> bool:
    """Whether none of the items that were followed gets to an access."""
    return all(access.reached and not any(access.reached.samples) for access in samples)


def _collide(one: Touch, other: Touch) -> bool:
    if one.buffer is not other.buffer or not (one.writes or other.writes) or (one.atomic and other.atomic):
        return False
    if _is_whole(one) or _is_whole(other):
        return True
    if one.start is None or other.start is None:
        return False
    gap = combine("-", one.start, other.start)
    if one.stride and one.stride == other.stride and gap and gap[0] % one.stride:
        return False
    return _before(one.start, other.end) and _before(other.start, one.end)


def _is_whole(touch: Touch) -> bool:
    size = touch.buffer.size
    reaches_end = touch.end is None or (size is not None and size.same(touch.end))
    return touch.start is not None and touch.start.constant == 0 and reaches_end and not touch.stride


def _before(start: Number, end: Number | None) -> bool:
    if end is None or start.constant == 0:
        return True
    return start.symbols <= end.symbols and all(start[world] < end[world] for world in range(WORLDS))


def _share_out(earlier: Command, one: Touch, later: Command, other: Touch) -> bool:
    """Whether two launches may each write a part of their own."""
    if not (earlier.launch and later.launch and one.writes and other.writes):
        return False
    if one.start and other.start and one.end and other.end:
        return not one.start.same(other.start)
    return earlier.launch.kernel_name == later.launch.kernel_name

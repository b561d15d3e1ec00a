"""Compiles async copies, and the built-ins that wait for them or order them."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import Site, pointee
from clwglint.analysis.tracing.execute.code import Code
from clwglint.analysis.tracing.execute.machine import Copy, Machine, OverlongWait, base_address, split
from clwglint.analysis.tracing.execute.values import Value, at_lane
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import ALL_FENCES, LOCAL_FENCE, Scope
from clwglint.ir.types import LONG, Space

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler

_MOST_LINES = 256
_MOST_EVENTS = 64
_FARTHEST_OFFSET = 1 << 46  # a pointer beyond this is into another storage


class _Region(NamedTuple):
    """The memory at one end of a copy: planes of lines. Lengths and pitches are in bytes."""

    address: int
    length: int
    lines: int = 1
    line_pitch: int = 0
    planes: int = 1
    plane_pitch: int = 0

    def merged(self) -> _Region:
        """The same bytes, with lines and planes that touch joined into one."""
        if self.lines == 1 and self.planes > 1:
            return _Region(self.address, self.length, self.planes, self.plane_pitch).merged()
        if self.lines > 1 and self.line_pitch == self.length:
            return self._replace(length=self.length * self.lines, lines=1).merged()
        return self


def _region(call: ir.BuiltinCall, arguments: list[int], is_local: bool, writes: bool) -> _Region:
    """The destination or the source of a copy, given the values of its arguments up to the event."""
    if call.builtin.name.endswith("copy"):
        size, count, *stride = pointee(call.arguments[0]).size, *arguments[2:]
        pitch = size * stride[0] if stride and not is_local else size
        return _Region(arguments[0 if writes else 1], size, count, pitch)
    pointer, offset = arguments[:2] if writes else arguments[2:4]
    size, width, lines = arguments[4:7]
    if call.builtin.name.endswith("2D"):
        planes, line_length, plane_area = 1, arguments[8 if writes else 7], 0
    else:
        planes, line_length, plane_area = arguments[7], *(arguments[10:12] if writes else arguments[8:10])
    return _Region(
        pointer + offset * size, width * size, lines, line_length * size, planes, plane_area * size
    )


def _log_end(machine: Machine, call: ir.BuiltinCall, site: Site, arguments: list[int], leader: int) -> None:
    """Logs one end of a group's copy, line by line, as accesses by the group's first active lane."""
    mask = machine.lanes.index == leader
    for storage in site.storages:
        is_local = storage.space is Space.LOCAL
        region = _region(call, arguments, is_local, site.writes).merged()
        if min(region.length, region.lines, region.planes) < 1:
            continue
        start = region.address - int(base_address(storage))
        offsets = (
            start + plane * region.plane_pitch + line * region.line_pitch
            for plane in range(region.planes)
            for line in range(region.lines)
        )
        for offset in islice(offsets, _MOST_LINES):
            if abs(offset) < _FARTHEST_OFFSET:
                machine.record(site, storage, np.int64(offset), mask, region.length, None)
        if is_local and region.lines * region.planes > _MOST_LINES:
            machine.partly_logged.add(storage)


def compile_copy(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """The code for an async copy. It logs both ends at once, and gives the event."""
    arguments = [compiler.integer(argument) for argument in call.arguments]
    sites = [site for writes in (True, False) if (site := compiler.sites.get((call, writes)))]

    def run(machine: Machine) -> Value:
        *values, event = (argument(machine) for argument in arguments)
        first, active = len(machine.log), np.flatnonzero(machine.mask)
        for leader in active[np.diff(machine.lanes.group[active], prepend=-1) > 0]:
            for site in sites:
                _log_end(machine, call, site, [int(at_lane(value, leader)) for value in values], leader)
        event = np.where(event != 0, event, len(machine.copies) + 1)[()]
        machine.copies.append(Copy(call, event, machine.mask, list(range(first, len(machine.log)))))
        return event

    return run


def compile_copy_fence(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """`async_work_group_copy_fence`. Flags that are not a constant are taken to name all memory."""
    flags = call.arguments[0] if call.arguments else None
    fences = flags.value if type(flags) is ir.IntLiteral else ALL_FENCES
    return lambda machine: machine.copy_fences.append((len(machine.log), fences))


def compile_wait(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """The code for `wait_group_events`, which ends the copies whose events it is given."""
    count = compiler.integer(call.arguments[0])
    pointer, accessor = compiler.places.target(call.arguments[1], LONG)
    storages = compiler.accesses.targets(call.arguments[1])
    sized = [storage for storage in storages if storage.type.exact]

    def run(machine: Machine) -> None:
        address, lane = pointer(machine), int(machine.mask.argmax())
        number = int(at_lane(count(machine), lane))
        for storage in sized:
            offset = int(at_lane(address, lane) + accessor.origin - base_address(storage))
            room = (storage.type.size - offset) // LONG.size
            if 0 <= offset <= storage.type.size and number > room:
                overlong = OverlongWait(storage.variable, number, room, lane, len(machine.log))
                machine.overlong_waits.setdefault(call, overlong)
        for at in range(min(number, _MOST_EVENTS)):
            event = accessor.load(machine, address + at * LONG.size)
            for copy in (copy for copy in machine.copies if copy.unawaited is not None):
                waiting, copy.unawaited = split(copy.unawaited, machine.mask & (copy.event == event))
                if waiting is not None and copy.end is None:
                    copy.end = len(machine.log)
        # The specification promises less, but every implementation known waits with a barrier.
        machine.synchronise(call, Scope.GROUP, LOCAL_FENCE)

    return run

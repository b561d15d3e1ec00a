"""What OpenCL's launches and transfers do, for all three bindings. Every call is taken to succeed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from clwglint.host import numbers
from clwglint.host.models.host_types import host_memory
from clwglint.host.models.opencl import as_kernel, as_queue, may_be_replaced, note_transfer
from clwglint.host.numbers import ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.read.c_types import is_size_type
from clwglint.host.records import (
    Argument,
    Buffer,
    BufferState,
    BufferUse,
    Command,
    HostLaunch,
    HostMemory,
    SizeList,
)
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import is_null
from clwglint.host.state.sight import Mapping
from clwglint.host.state.values import Array, Event, Pointer, Record, Store, Unknown, Value


class Ranges(NamedTuple):
    """The sizes of a launch."""

    work_dim: int | None
    offset: SizeList | None
    global_size: SizeList
    local_size: SizeList | None


def events(machine: Machine, listed: Value, count: Value = None) -> int:
    """The commands that a wait list stands for: `count` events in C, else one event or a list of them."""
    if is_null(count if count is not None else listed):
        return 0
    if count is None:
        listed = machine.pointee(listed)
        items = machine.items(listed) if isinstance(listed, Array) else [listed]
    elif isinstance(count, Number) and count.integer and count.integer <= 64:
        items = [machine.load(machine.element(listed, constant(i))) for i in range(count.integer)]
    else:
        items = None
    commands = 0
    for item in [None] if items is None else items:
        commands |= item.commands if isinstance(item, Event) else ALL_COMMANDS
    return commands


def event_of(command: Command) -> Event:
    return Event(command.bit | command.after)


def size_list(call: Invocation, value: Value, at: syntax.Range, count: int | None) -> SizeList | None:
    """The first `count` sizes of a C pointer, a tuple or an NDRange. None for a null pointer."""
    machine = call.machine
    if is_null(value):
        return None
    span = machine.unit.locate(at)
    if not isinstance(value, Pointer | Store):
        return SizeList(None, span)
    first = machine.element(value, ZERO)
    length = _entries(machine, first)
    sizes = [machine.element(value, constant(index)) for index in range(min(count or 0, length or 3))]
    known = [size for place in sizes if (size := machine.number(machine.load(place)))]
    element = machine.type_of(first)
    wrong = element.name if element and is_size_type(element) is False else None
    declared = first.store.declared if isinstance(first.store, Array) else None
    usable = count and len(known) == count and not wrong
    return SizeList(
        tuple(known) if usable else None, span, length, wrong, declared and machine.unit.locate(declared)
    )


def _entries(machine: Machine, first: Pointer) -> int | None:
    """How many entries there are from this place on."""
    if isinstance(first.key, Number):
        left = numbers.combine("-", machine.length(first.store), first.key)
        return left.integer if left and isinstance(first.store, Array) else None
    declared = machine.type_of(first)
    # The fields of a struct may well be read as an array.
    if isinstance(first.store, Record | Unknown) or declared is None or declared.reference:
        return None
    return None if is_size_type(declared) is None else 1


def launch(call: Invocation, queue: Value, kernel: Value, ranges: Ranges, waits: int) -> Event:
    """Record a launch, with the kernel's arguments as they now are."""
    machine, target = call.machine, as_kernel(kernel)
    record = HostLaunch(
        site=call.site,
        kernel_name=target.function,
        program=target.program,
        work_dim=ranges.work_dim,
        offset=ranges.offset,
        global_size=ranges.global_size,
        local_size=ranges.local_size,
        arguments={i: a for i, a in target.slots.items() if isinstance(i, int) and isinstance(a, Argument)},
        has_unseen_caller=machine.has_unseen_caller,
        conditions=machine.conditions,
    )
    machine.spend(len(machine.program.launches) >> 1)  # the rules compare launches in pairs
    machine.program.launches.append(record)
    timeline, sight = machine.timeline, machine.sight
    command = timeline.enqueue("launch", record.site, as_queue(queue), waits, machine.branches, (), record)
    # Under a branch in a loop, code further down may have run in an earlier round.
    is_in_order = not (machine.loop_depth and machine.branches)
    record.has_every_argument = is_in_order and target in sight.watched
    record.has_every_argument &= bool(record.arguments) or not machine.is_python
    for buffer in record.given_buffers.values():
        if buffer.span and not may_be_replaced(machine, buffer):
            running = (each.command for each in timeline.transfers if not each.command.bit & command.after)
            record.buffers[buffer] = BufferState(
                is_unset=is_in_order and buffer in sight.watched,
                is_pending=any(each.uses[0].buffer is buffer for each in running),
                maps=tuple(each.command for each in sight.mappings if _is_open(machine, each, buffer)),
            )
    sight.note_launch(record, target)
    return event_of(command)


def _is_open(machine: Machine, mapping: Mapping, buffer: Buffer) -> bool:
    """Whether the buffer is certainly still mapped. PyOpenCL unmaps it when the array is freed."""
    if mapping.buffer is not buffer or not mapping.command.was_issued(machine.branches):
        return False
    return not machine.is_python or any(held is mapping.memory for held in machine.scope.slots.values())


def device_command(call: Invocation, queue: Value, uses: Sequence[BufferUse], waits: int) -> Event:
    """Record a copy between two buffers, or the fill of one."""
    kind: Literal["copy", "fill"] = "copy" if len(uses) > 1 else "fill"
    machine = call.machine
    for use in uses:
        note_transfer(call, kind, use, HostMemory())
        if use.writes:
            machine.sight.note_change(use.buffer)
    return event_of(machine.timeline.enqueue(kind, call.site, as_queue(queue), waits, machine.branches, uses))


def transfer(
    call: Invocation,
    kind: Literal["read", "write", "map"],
    queue: Value,
    use: BufferUse,
    memory: Value,
    blocking: Value,
    waits: int,
) -> Event:
    """Record a transfer to or from host memory. Of a rectangle, only the first element is watched."""
    machine, site = call.machine, call.site
    command = machine.timeline.enqueue(kind, site, as_queue(queue), waits, machine.branches, [use])
    described = HostMemory() if kind == "map" else host_memory(machine, memory)
    note_transfer(call, kind, use, described)
    if kind == "read":
        machine.sight.note_download(use.buffer, described.element)
    else:
        machine.sight.note_upload(use.buffer, described.element)
    if kind == "map":
        machine.sight.mappings = [*machine.sight.mappings[-63:], Mapping(command, memory)]
    if isinstance(memory, Pointer) and isinstance(whole := machine.load(memory), Record | Array):
        memory = whole if isinstance(memory.key, str) else memory
    if isinstance(memory, Pointer | Store):
        if kind == "write":
            machine.timeline.use(memory, "read", lambda: site, machine.branches, command.after)
        elif kind == "read" and use.start is not None:
            first = machine.element(memory, ZERO) if isinstance(memory, Array) else memory
            machine.timeline.use(first, "written", lambda: site, machine.branches, command.after)
        if is_null(blocking):
            machine.timeline.start_transfer(command, memory, ZERO if use.start is None else use.size)
    if kind == "read":
        machine.forget(machine.element(memory, ZERO) if isinstance(memory, Array) else memory)
    if not is_null(blocking):
        machine.timeline.wait(command.bit | command.after)
    return event_of(command)

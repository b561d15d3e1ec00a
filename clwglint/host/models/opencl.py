"""OpenCL's constants, queries and objects, for all three bindings. Every call is taken to succeed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from clwglint.host import numbers, text
from clwglint.host.models.host_types import host_memory
from clwglint.host.numbers import ZERO, LimitKind, Number
from clwglint.host.read import syntax
from clwglint.host.records import (
    Argument,
    Buffer,
    BufferUse,
    HostMemory,
    KernelProgram,
    LocalBytes,
    Queue,
    Transfer,
    TransferKind,
)
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.paths import is_null
from clwglint.host.state.values import Array, FileContents, Kernel, Program, Unknown, Value
from clwglint.host.text import Text
from clwglint.launch import HostType
from clwglint.source import Source

CONSTANTS = {
    **dict.fromkeys(("NULL", "CL_SUCCESS", "CL_FALSE", "CL_NON_BLOCKING", "CL_COMPLETE", "EXIT_SUCCESS"), 0),
    **dict.fromkeys(("CL_TRUE", "CL_BLOCKING", "EXIT_FAILURE"), 1),
    "CL_INVALID_WORK_GROUP_SIZE": -54,
    "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE": 1,
    "CL_QUEUE_PROFILING_ENABLE": 2,
    "CL_QUEUE_PROPERTIES": 0x1093,
    "cl::QueueProperties::None": 0,
    "cl::QueueProperties::OutOfOrder": 1,
    "cl::QueueProperties::Profiling": 2,
    "CL_MEM_READ_WRITE": 1,
    "CL_MEM_WRITE_ONLY": 2,
    "CL_MEM_READ_ONLY": 4,
    "CL_MEM_USE_HOST_PTR": 8,
    "CL_MEM_ALLOC_HOST_PTR": 16,
    "CL_MEM_COPY_HOST_PTR": 32,
    "CL_MEM_HOST_WRITE_ONLY": 128,
    "CL_MEM_HOST_READ_ONLY": 256,
    "CL_MEM_HOST_NO_ACCESS": 512,
    "CL_MAP_READ": 1,
    "CL_MAP_WRITE": 2,
    "CL_MAP_WRITE_INVALIDATE_REGION": 4,
    "CL_DEVICE_MAX_WORK_GROUP_SIZE": 0x1004,
    "CL_DEVICE_MAX_WORK_ITEM_SIZES": 0x1005,
    "CL_DEVICE_MAX_WORK_GROUP_SIZES": 0x1005,
    "CL_DEVICE_LOCAL_MEM_SIZE": 0x1023,
    "CL_KERNEL_WORK_GROUP_SIZE": 0x11B0,
    "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE": 0x11B3,
}
_FROM_HOST = CONSTANTS["CL_MEM_USE_HOST_PTR"] | CONSTANTS["CL_MEM_COPY_HOST_PTR"]
_LIMITS: dict[int | None, LimitKind] = {
    0x1004: "group",
    0x1005: "item",
    0x1023: "local memory",
    0x11B0: "kernel",
    0x11B3: "multiple",
}


def is_map_for_writing(flags: int | None) -> bool:
    return bool((flags or 0) & (CONSTANTS["CL_MAP_WRITE"] | CONSTANTS["CL_MAP_WRITE_INVALIDATE_REGION"]))


def query(machine: Machine, parameter: Value, at: syntax.Range) -> Value:
    """The answer to clGetDeviceInfo or clGetKernelWorkGroupInfo."""
    kind = _LIMITS.get(parameter.integer if isinstance(parameter, Number) else None)
    if kind is None:
        return Unknown()
    answer = numbers.limit(kind, machine.unit.locate(at))
    return Array("tuple", [answer] * 3) if kind == "item" else answer


def new_queue(call: Invocation, properties: Value) -> Queue:
    """A queue. `properties` are the flags, or a list of keys and values."""
    listed = call.machine.items(properties) or []
    for key, value in zip(listed[::2], listed[1::2], strict=False):
        if isinstance(key, Number) and key.constant == CONSTANTS["CL_QUEUE_PROPERTIES"]:
            properties = value
    flags = properties.integer if isinstance(properties, Number) else None
    return Queue(out_of_order=bool((flags or 0) & 1), span=call.site.span)


def as_queue(value: Value) -> Queue:
    """The value as a queue; if it is unknown, one that may be any queue."""
    return value if isinstance(value, Queue) else Queue()


def new_buffer(call: Invocation, flags: int | None, size: Number | None, memory: Value = None) -> Buffer:
    """A buffer. `flags` are None if it is unknown how it is made, and `memory` is its host pointer."""
    machine, buffer = call.machine, Buffer(size=size, flags=flags or 0, span=call.site.span)
    is_blank = flags is not None and not flags & _FROM_HOST
    machine.sight.note_made(buffer, is_blank=is_blank)
    if not (is_blank or is_null(memory)):
        described = host_memory(machine, memory)
        machine.sight.note_upload(buffer, described.element)
        note_transfer(call, "creation", BufferUse(buffer, True, ZERO, size), described)
    return buffer


def new_view(call: Invocation, flags: int | None, *, is_image: bool) -> Buffer:
    """An image or a sub-buffer. Either may share the memory of a buffer."""
    sight = call.machine.sight
    sight.lose((*sight.shared, *call.arguments, *call.keywords.values()))
    view = Buffer(flags=flags or 0, span=call.site.span, is_image=is_image)
    sight.note_made(view, is_blank=False)
    return view


def as_buffer(value: Value) -> Buffer:
    """The value as a buffer. An unknown becomes the same buffer each time."""
    if isinstance(value, Unknown):
        value.role = value.role or Buffer(value.name)
        value = value.role
    return value if isinstance(value, Buffer) else Buffer()


def new_program(call: Invocation, parts: Sequence[Value] | None) -> Program:
    """A program made from these strings, or from a kernel file."""
    machine = call.machine
    source = machine.concatenate(parts, call.at[0]) if parts else None
    record = KernelProgram()
    if isinstance(source, FileContents):
        record = KernelProgram(file=source.path, whole=not source.altered)
    elif isinstance(source, Text) and text.KERNEL_START.search(source.value):
        record = embedded_program(machine, source)
    machine.program.programs.append(record)
    return Program(record)


def precompiled_program() -> Program:
    return Program(KernelProgram(is_precompiled=True))


def linked_program(inputs: Sequence[Value] | None) -> Value:
    """The program that compiled ones are linked into. Each part keeps the options of its own compilation."""
    parts = tuple(part.record for part in inputs or () if isinstance(part, Program))
    if not inputs or len(parts) < len(inputs):
        return Unknown()
    return Program(parts[0] if len(parts) == 1 else KernelProgram(parts=parts))


def embedded_program(machine: Machine, written: Text) -> KernelProgram:
    """A program whose source is this string, each character of which keeps its file and place."""
    machine.built_places.update(written.places)
    kernel = text.without_outer_holes(written)
    if not kernel.value:
        return KernelProgram()
    machine.spend(len(kernel.value) >> 4)
    spans = [machine.unit.locate((place, place + 1)) for place in kernel.places]
    spans.append(spans[-1])
    files = [span.source for span in spans]
    host = Counter(files).most_common(1)[0][0]
    offsets, joined = [span.start for span in spans], files if len(set(files)) > 1 else ()
    source = Source(host.path, kernel.value.replace("\r", " "), host, offsets, joined)
    return KernelProgram(embedded=source, whole=kernel.value == written.value)


def as_program(value: Value) -> KernelProgram | None:
    """The program that a value is, or that a kernel file would make."""
    if isinstance(value, FileContents):
        return KernelProgram(file=value.path)
    return value.record if isinstance(value, Program) else None


def build(call: Invocation, program: Value, options: Value) -> None:
    """Record the options that a program is built or compiled with."""
    if not isinstance(program, Program):
        return
    machine, place = call.machine, call.at[0]
    listed = machine.items(options) if machine.is_python else None
    words = [machine.as_text(word, place).value for word in ([options] if listed is None else listed)]
    program.record.options = "" if is_null(options) else " ".join(words)


def new_kernel(call: Invocation, program: Value, name: Value) -> Kernel:
    written = call.machine.text_of(name)
    known = written.value if isinstance(written, Text) and written.whole else None
    kernel = Kernel(as_program(program), known)
    call.machine.sight.note_made(kernel, is_blank=True)
    return kernel


def as_kernel(value: Value) -> Kernel:
    """The value as a kernel. An unknown becomes the same nameless kernel each time."""
    if isinstance(value, Unknown):
        if value.role is None:
            value.role = Kernel(None)
            value.role.created_at = value.created_at
        value = value.role
    return value if isinstance(value, Kernel) else Kernel(None)


def set_argument(
    call: Invocation,
    kernel: Value,
    index: int | None,
    value: Value,
    size: int | None = None,
    kind: HostType | None = None,
) -> None:
    """Set a kernel's argument. If the index is unknown, so are all its arguments from here on."""
    machine, target = call.machine, as_kernel(kernel)
    machine.sight.note_change(target)
    if index is None:
        machine.sight.lose([target])
        for position in list(target.slots):
            machine.write(target, position, Argument(None, call.site))
        return
    if isinstance(value, Unknown):
        value = value.role if isinstance(value.role, Buffer) else machine.number(value)
    known = value if isinstance(value, Number | Buffer | LocalBytes) else None
    may_be_array = machine.is_python and isinstance(value, Number)
    if may_be_array and isinstance(value, Number) and not machine.converts_scalars:
        kind, size = value.type, value.type.size if value.type else None
    machine.write(target, index, Argument(known, call.site, size, kind, may_be_array and kind is not None))


def may_be_replaced(machine: Machine, buffer: Buffer) -> bool:
    """Whether another function made the buffer, and its variable may hold another one by now."""
    return buffer in machine.sight.inherited and buffer.name in machine.unit.rewritten


def note_transfer(call: Invocation, kind: TransferKind, use: BufferUse, memory: HostMemory) -> None:
    """Record one buffer's part in a transfer, if its size can be held against the buffer's."""
    machine = call.machine
    if use.size and not may_be_replaced(machine, use.buffer):
        noted = Transfer(kind, call.site, use, memory, machine.conditions, machine.is_python)
        machine.program.transfers.append(noted)

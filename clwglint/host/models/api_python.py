"""The functions, methods and attributes of PyOpenCL."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from clwglint.host.models import command_line, commands, opencl
from clwglint.host.models.commands import Ranges
from clwglint.host.models.library_numpy import array_bytes, new_array, transposed
from clwglint.host.models.opencl import as_buffer, as_queue
from clwglint.host.numbers import ONE, ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.records import Buffer, BufferUse, LocalBytes, Queue, SizeList
from clwglint.host.state.machine import Handler, Invocation, Machine
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import is_null
from clwglint.host.state.values import (
    LENGTH,
    Array,
    Event,
    External,
    Kernel,
    Program,
    Record,
    Store,
    Unknown,
    Value,
)

_IL_FILE = re.compile(r"\.(?:spv|spirv?)[\"']")
_PREFIXES = {
    "pyopencl.mem_flags": "CL_MEM_",
    "pyopencl.map_flags": "CL_MAP_",
    "pyopencl.command_queue_properties": "CL_QUEUE_",
    "pyopencl.queue_properties": "CL_QUEUE_",
    "pyopencl.device_info": "CL_DEVICE_",
    "pyopencl.kernel_work_group_info": "CL_KERNEL_",
    "pyopencl.status_code": "CL_",
}


def attribute(machine: Machine, base: Value, name: str, at: syntax.Range) -> Value | None:
    """`base.name`, if that is something of PyOpenCL's."""
    if base == External("sys") and name == "argv" and machine.has_no_arguments:
        return command_line.no_arguments()
    if isinstance(base, External):
        code = opencl.CONSTANTS.get(_PREFIXES.get(base.path, "?") + name)
        return External(f"{base.path}.{name}") if code is None else constant(code)
    if isinstance(base, Program):
        kernel = Kernel(base.record, name)
        machine.sight.note_made(kernel, is_blank=True)
        return kernel
    if isinstance(base, Array) and base.kind == "numpy" and name == "T":
        return transposed(machine, base)
    if isinstance(base, Array | Unknown) and name == "shape":
        shape = machine.read(base, name)
        if isinstance(shape, Unknown):
            shape.shape_of = base
    if isinstance(base, Buffer) and name == "size":
        return base.size
    code = opencl.CONSTANTS.get("CL_DEVICE_" + name.upper())
    if code and isinstance(base, Unknown) and name not in base.slots and base.name != "self":
        return opencl.query(machine, constant(code), at)
    return None


def looks_like_launch(callee: Value, call: Invocation) -> bool:
    """Whether a call has the shape `kernel(queue, global, local, ...)`; the kernel may be unseen."""
    if isinstance(callee, Kernel):
        return True
    queue, size, local = call.get(0), call.get(1), call.get(2, default=ONE)
    is_queue = isinstance(queue, Queue) or (isinstance(queue, Unknown) and queue.name.endswith("queue"))
    shaped = [isinstance(part, Array) and part.kind in ("tuple", "list") for part in (size, local)]
    fits = local is None or shaped[1] or (shaped[0] and isinstance(local, Unknown))
    return isinstance(callee, Unknown) and is_queue and fits


def call_kernel(kernel: Value, call: Invocation) -> Value:
    """Model `kernel(queue, global, local, *arguments)`."""
    if isinstance(kernel, Unknown) and call.receiver is not None:
        is_field = isinstance(call.receiver, Record)  # `self.kernel(...)` does not name the kernel
        kernel = Kernel(opencl.as_program(call.receiver), None if is_field else call.name)
    _set_arguments(call, kernel, call.arguments[3:])
    ranges = _ranges(call, 1, call.keywords.get("global_offset"), call.keywords.get("g_times_l"))
    return _launch(call, kernel, ranges, _waits(call), call.keywords.get("allow_empty_ndrange"))


def _enqueue_kernel(call: Invocation) -> Value:
    ranges = _ranges(call, 2, call.get(4, "global_work_offset"), call.get(6, "g_times_l"))
    return _launch(call, call.get(1, "kernel"), ranges, _waits(call, 5), call.get(7, "allow_empty_ndrange"))


def _launch(call: Invocation, kernel: Value, ranges: Ranges, waits: int, allows_empty: Value) -> Event:
    """Record a launch; or a marker, as PyOpenCL does, if it has no items and that is allowed."""
    queue = call.get(0, "queue")
    if not is_null(allows_empty) and any(map(is_null, ranges.global_size.sizes or ())):
        return call.machine.timeline.marker(as_queue(queue), waits, is_barrier=False)
    return commands.launch(call, queue, kernel, ranges, waits)


def _ranges(call: Invocation, first: int, offset: Value, g_times_l: Value) -> Ranges:
    """The sizes of a launch, from position `first` on. With `g_times_l`, they are given in groups."""
    machine, unknown = call.machine, Unknown()
    size = call.get(first, "global_work_size", call.keywords.get("global_size", unknown))
    local = call.get(first + 1, "local_work_size", call.keywords.get("local_size", unknown))
    sizes, locals_ = machine.items(size), machine.items(local)
    if len(locals_ or ()) == 1 and (length := _flat_length(call, size)):
        size, sizes = Array("tuple", [length]), [length]
    if not is_null(g_times_l) and local is not None:
        if sizes is None or locals_ is None or machine.truth(g_times_l).constant is None:
            size, sizes, offset = unknown, None, offset and unknown
        else:
            count = max(len(sizes), len(locals_))
            locals_ = [*locals_, ONE, ONE][:count]
            pairs = zip([*sizes, ONE, ONE], locals_, strict=False)
            sizes = [machine.operate("*", groups, items, call.at) for groups, items in pairs]
            size, local = Array("tuple", sizes), Array("tuple", locals_)
            if (starts := machine.items(offset)) is not None:
                pairs = zip(starts, [*locals_, ONE, ONE], strict=False)
                offset = Array("tuple", [machine.operate("*", *pair, call.at) for pair in pairs])
    shown = sizes or locals_
    work_dim = len(shown) if shown and len(shown) <= 3 else None
    return Ranges(
        work_dim,
        commands.size_list(call, offset, call.at, work_dim),
        commands.size_list(call, size, call.place_of(first), work_dim) or SizeList(None, call.site.span),
        commands.size_list(call, local, call.place_of(first + 1), work_dim),
    )


def _flat_length(call: Invocation, shape: Value) -> Number | None:
    """The array's length that is also passed to the kernel, for a flat launch at `a.shape`."""
    array = shape.shape_of if isinstance(shape, Unknown) else None
    if array is None or not isinstance(shape, Unknown):
        return None
    lengths = (array.slots.get("size"), array.slots.get(LENGTH), shape.slots.get(0))
    passed = [argument for argument in call.arguments if isinstance(argument, Number)]
    known = filter(None, map(call.machine.number, lengths))
    return next((length for length in known if any(map(length.same, passed))), None)


def _set_arguments(call: Invocation, kernel: Value, arguments: Sequence[Value]) -> None:
    if "*" in call.keywords:
        opencl.set_argument(call, kernel, None, None)
    for index, argument in enumerate(arguments):
        opencl.set_argument(call, kernel, index, argument)


def _waits(call: Invocation, position: int = 99) -> int:
    """The commands of `wait_for`. With no position, it can only be given as a keyword."""
    listed = call.get(position, "wait_for", Unknown() if "**" in call.keywords else None)
    return commands.events(call.machine, listed)


def _new_buffer(call: Invocation) -> Value:
    size = call.get(2, "size")
    given = array_bytes(call.machine, call.get(3, "hostbuf")) if is_null(size) else call.number(2, "size")
    return opencl.new_buffer(call, call.integer(1, "flags"), given, call.get(3, "hostbuf"))


def _enqueue_copy(call: Invocation) -> Value:
    """Model `enqueue_copy`, which is a read, a write or a copy by the kinds of its two sides."""
    machine, queue = call.machine, call.get(0, "queue")
    target, origin = call.get(1, "dest"), call.get(2, "src")

    def start(*names: str) -> Number | None:
        if any(word.endswith("origin") for word in call.keywords):
            return None
        return machine.number(next((call.keywords[name] for name in names if name in call.keywords), ZERO))

    if isinstance(target, Buffer) and isinstance(origin, Buffer):
        size = machine.number(call.keywords.get("byte_count"))
        uses = [
            BufferUse(origin, False, start("src_offset"), size),
            BufferUse(target, True, start("dst_offset", "dest_offset"), size),
        ]
        return commands.device_command(call, queue, uses, _waits(call))
    if not isinstance(target, Buffer | Array):
        machine.sight.lose_all(Buffer)  # it may be any buffer, or a part of one
    writes = isinstance(target, Buffer) or isinstance(origin, Array)
    buffer, memory = (target, origin) if writes else (origin, target)
    if not isinstance(buffer, Buffer) and not isinstance(memory, Array):
        memory = None
    offset = start("device_offset", "dst_offset" if writes else "src_offset")
    use = BufferUse(as_buffer(buffer), writes, offset, array_bytes(machine, memory))
    blocking = call.keywords.get("is_blocking", ONE)
    event = commands.transfer(call, "write" if writes else "read", queue, use, memory, blocking, _waits(call))
    return replace(event, guards_memory=True)


def _map_buffer(call: Invocation) -> Value:
    memory = new_array(call.machine, call.get(4, "shape"), call.get(5, "dtype"))
    writes = opencl.is_map_for_writing(call.integer(2, "flags"))
    use = BufferUse(
        as_buffer(call.get(1, "buf")), writes, call.number(3, "offset"), array_bytes(call.machine, memory)
    )
    event = commands.transfer(
        call, "map", call.get(0), use, memory, call.get(9, "is_blocking", ONE), _waits(call, 8)
    )
    return Array("tuple", [memory, event])


def _fill_buffer(call: Invocation) -> Value:
    use = BufferUse(as_buffer(call.get(1, "mem")), True, call.number(3, "offset"), call.number(4, "size"))
    return commands.device_command(call, call.get(0), [use], _waits(call, 5))


def _marker(is_barrier: bool, call: Invocation) -> Event:
    return call.machine.timeline.marker(
        as_queue(call.get(0, "queue")), _waits(call, 1), is_barrier=is_barrier
    )


def _device_array(is_upload: bool, call: Invocation) -> Value:
    """A `pyopencl.array.Array`, of which the shape and the buffer are followed."""
    machine, array = call.machine, Unknown()
    host = call.get(1, "ary") if is_upload else new_array(machine, call.get(1, "shape"), call.get(2, "dtype"))
    if isinstance(host, Store):
        array.slots.update({name: host.slots[name] for name in ("shape", "size") if name in host.slots})
    buffer = array.slots["data"] = opencl.new_buffer(call, None, array_bytes(machine, host), host)
    machine.sight.lose((*call.arguments, *call.keywords.values()))
    queue = array.slots["queue"] = as_queue(call.get(0, "queue"))
    if is_upload and is_null(call.get(3, "async_")):
        commands.transfer(call, "write", queue, BufferUse(buffer, True, ZERO, None), host, ONE, 0)
    return array


def download(array: Unknown, call: Invocation) -> Value | None:
    """Model `array.get()`, which waits for the array's own queue and events. None for other methods."""
    buffer = array.slots.get("data")
    if call.name == "add_event":
        array.slots["events"] = Unknown()
    if call.name != "get" or not isinstance(buffer, Buffer):
        return None
    queue = call.get(0, "queue", array.slots.get("queue"))
    waits = ALL_COMMANDS if "events" in array.slots else 0
    blocking = ZERO if "async_" in call.keywords else ONE
    commands.transfer(call, "read", queue, BufferUse(buffer, False, ZERO, None), None, blocking, waits)
    return Unknown()


def _new_program(call: Invocation) -> Value:
    """Model `Program(context, source)`, `(context, IL)` or `(context, devices, binaries)`."""
    machine = call.machine
    may_be_il = not machine.text_of(call.get(1)) and _IL_FILE.search(machine.unit.text)
    if may_be_il or call.get(2, "arg3") is not None:
        return opencl.precompiled_program()
    return opencl.new_program(call, call.arguments[1:2])


def _build(call: Invocation) -> Value:
    opencl.build(call, call.receiver, call.get(0, "options", Unknown() if "**" in call.keywords else None))
    return call.receiver if isinstance(call.receiver, Program) else Unknown()


def _exit_context(call: Invocation) -> None:
    """Model the end of a `with` block, which finishes a queue."""
    if isinstance(call.receiver, Queue):
        call.machine.timeline.finish(call.receiver)


def _local_memory(call: Invocation) -> Value:
    size = call.number(0, "size")
    return LocalBytes(size, call.site.span) if size else Unknown()


def _info(call: Invocation) -> Value:
    return opencl.query(call.machine, call.get(0, "param"), call.at)


_MODULE: dict[str, Handler] = {
    "CommandQueue": lambda call: opencl.new_queue(call, call.get(2, "properties")),
    "Buffer": _new_buffer,
    "Image": lambda call: opencl.new_view(call, call.integer(1, "flags"), is_image=True),
    "create_image": lambda call: opencl.new_view(call, call.integer(1, "flags"), is_image=True),
    "Program": _new_program,
    "link_program": lambda call: opencl.linked_program(call.machine.items(call.get(1, "programs"))),
    "Kernel": lambda call: opencl.new_kernel(call, call.get(0, "program"), call.get(1, "name")),
    "LocalMemory": _local_memory,
    "enqueue_nd_range_kernel": _enqueue_kernel,
    "enqueue_copy": _enqueue_copy,
    "enqueue_map_buffer": _map_buffer,
    "enqueue_fill_buffer": _fill_buffer,
    "enqueue_marker": partial(_marker, False),
    "enqueue_barrier": partial(_marker, True),
    "wait_for_events": lambda call: call.machine.timeline.wait(commands.events(call.machine, call.get(0))),
    "array.to_device": partial(_device_array, True),
    **dict.fromkeys(("array.empty", "array.zeros", "array.Array"), partial(_device_array, False)),
}

FUNCTIONS = {f"pyopencl.{name}": handler for name, handler in _MODULE.items()}

METHODS: dict[str, Handler] = {
    "build": _build,
    "compile": _build,
    "set_args": lambda call: _set_arguments(call, call.receiver, call.arguments),
    "set_arg": lambda call: opencl.set_argument(call, call.receiver, call.integer(0), call.get(1)),
    "set_scalar_arg_dtypes": lambda call: None,
    "get_work_group_info": _info,
    "get_info": _info,
    "flush": lambda call: None,
    "finish": lambda call: call.machine.timeline.finish(as_queue(call.receiver)),
    "wait": lambda call: call.machine.timeline.wait(commands.events(call.machine, call.receiver)),
    "__exit__": _exit_context,
}

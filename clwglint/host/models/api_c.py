"""The C API. Its commands also serve the C++ bindings, whose methods take nearly the same arguments."""

from __future__ import annotations

from functools import partial
from typing import Literal

from clwglint.host.models import commands, opencl
from clwglint.host.models.commands import Ranges
from clwglint.host.models.host_types import c_type
from clwglint.host.models.opencl import as_buffer, as_queue
from clwglint.host.numbers import ONE, ZERO, Number, constant
from clwglint.host.records import BufferUse, LocalBytes, SizeList
from clwglint.host.state.machine import Handler, Invocation
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import is_null
from clwglint.host.state.values import Array, Event, Pointer, Record, Unknown, Value


def _is_c(call: Invocation) -> bool:
    return call.name.startswith("cl") and not call.name.startswith("cl::")


def store_output(call: Invocation, position: int, value: Value) -> None:
    """Store through an output pointer, if there is one."""
    if not is_null(target := call.get(position)):
        call.machine.store(call.machine.element(target, ZERO), value)


def _with_error_code(make: Handler) -> Handler:
    """Wrap a function whose last argument takes the error code, so that it stores success there."""

    def create(call: Invocation) -> Value:
        store_output(call, max(len(call.arguments) - 1, 0), ZERO)
        return make(call)

    return create


def other_function(call: Invocation) -> Value:
    """Model any other function of the C API: it succeeds, and may fill its outputs or wait."""
    if call.name.startswith(("clEnqueue", "clSetKernel", "clClone", "clCreateImage", "clCommand")):
        call.machine.sight.lose_all()
    if call.name.startswith("clCreate"):
        return _with_error_code(lambda _: Record(None))(call)
    if call.name.startswith("clEnqueue"):
        call.machine.timeline.wait(ALL_COMMANDS)
    for argument in call.arguments:
        if isinstance(argument, Pointer | Array) and call.name.startswith(("clGet", "clEnqueue")):
            call.machine.forget(argument)
    return Unknown() if "Address" in call.name or "Alloc" in call.name else ZERO


# Objects


def _listed(call: Invocation, count_position: int) -> list[Value]:
    """The entries of an array that is passed after their number; none if that is not a constant."""
    machine, count = call.machine, min(call.integer(count_position) or 0, 64)
    return [machine.load(machine.element(call.get(count_position + 1), constant(i))) for i in range(count)]


def _build_program(call: Invocation) -> Value:
    opencl.build(call, call.get(0), call.get(3))
    return ZERO


def set_kernel_arg(call: Invocation) -> Value:
    """Model clSetKernelArg. A null pointer sizes local memory."""
    machine, size, pointer = call.machine, call.number(2), call.get(3)
    kind = None
    if is_null(pointer):
        value: Value = size and LocalBytes(size, call.site.span)
    else:
        place = machine.element(pointer, ZERO)
        value, declared = machine.load(place, call.place_of(3)), machine.type_of(place)
        if declared and declared.name == "cl_mem":
            value = as_buffer(value)
        elif not (isinstance(place.store, Array) and place.store.is_recast):
            kind = c_type(machine, declared)
    opencl.set_argument(call, call.get(0), call.integer(1), value, call.integer(2), kind)
    return ZERO


def _get_info(position: int, call: Invocation) -> Value:
    """Model a query whose parameter name is at `position`."""
    answer, target = opencl.query(call.machine, call.get(position), call.at), call.get(position + 2)
    call.machine.forget(target)
    call.machine.forget(call.get(position + 3))
    if isinstance(answer, Number):
        store_output(call, position + 2, answer)
    for index, limit in enumerate(call.machine.items(answer) or ()):
        call.machine.store(call.machine.element(target, constant(index)), limit)
    return ZERO


# Commands. Positions count the queue, which a method of the bindings is given as its first argument.


def wait_list(call: Invocation, position: int) -> int:
    """The commands of a wait list: in C a count and a pointer, in C++ one argument."""
    if _is_c(call):
        return commands.events(call.machine, call.get(position + 1), call.get(position, default=ZERO))
    return commands.events(call.machine, call.get(position))


def enqueued(call: Invocation, waits_position: int, event: Event) -> Value:
    """Store a command's event through the argument after its wait list, and return success."""
    store_output(call, waits_position + (2 if _is_c(call) else 1), event)
    return ZERO


def _enqueue_kernel(call: Invocation) -> Value:
    work_dim = call.integer(2)
    count = work_dim if work_dim in (1, 2, 3) else None
    offset, size, local = (commands.size_list(call, call.get(i), call.place_of(i), count) for i in (3, 4, 5))
    ranges = Ranges(work_dim, offset, size or SizeList(None, call.site.span), local)
    return enqueued(call, 6, commands.launch(call, call.get(0), call.get(1), ranges, wait_list(call, 6)))


def _enqueue_task(call: Invocation) -> Value:
    one = SizeList((ONE,), call.site.span)
    event = commands.launch(call, call.get(0), call.get(1), Ranges(1, None, one, one), wait_list(call, 2))
    return enqueued(call, 2, event)


def _transfer(kind: Literal["read", "write"], memory: int, call: Invocation) -> Value:
    """Model a read or write whose host pointer is at position `memory`.

    Only a plain buffer transfer has an offset and a size.
    """
    start, size = (call.number(3), call.number(4)) if memory == 5 else (_image_start(call), None)
    use = BufferUse(as_buffer(call.get(1)), kind == "write", start, size)
    waits = wait_list(call, memory + 1)
    event = commands.transfer(call, kind, call.get(0), use, call.get(memory), call.get(2), waits)
    return enqueued(call, memory + 1, event)


def _image_start(call: Invocation) -> Number | None:
    """0 if an image is transferred from its origin. None for any other part, which is not followed."""
    origin = call.machine.items(call.get(3)) if call.name.endswith("Image") else None
    return ZERO if origin and all(map(is_null, origin)) else None


def _map_buffer(call: Invocation) -> Value:
    memory = Array("heap", length=call.machine.unknown_number())
    memory.bytes = call.number(5)
    writes = opencl.is_map_for_writing(call.integer(3))
    use = BufferUse(as_buffer(call.get(1)), writes, call.number(4), memory.bytes)
    enqueued(
        call, 6, commands.transfer(call, "map", call.get(0), use, memory, call.get(2), wait_list(call, 6))
    )
    store_output(call, 9 if _is_c(call) else 8, ZERO)
    return memory


def _copy_buffer(call: Invocation) -> Value:
    uses = [BufferUse(as_buffer(call.get(i)), i == 2, call.number(i + 2), call.number(5)) for i in (1, 2)]
    return enqueued(call, 6, commands.device_command(call, call.get(0), uses, wait_list(call, 6)))


def _fill_buffer(call: Invocation) -> Value:
    start = 4 if _is_c(call) else 3
    use = BufferUse(as_buffer(call.get(1)), True, call.number(start), call.number(start + 1))
    return enqueued(
        call, start + 2, commands.device_command(call, call.get(0), [use], wait_list(call, start + 2))
    )


def _marker(is_barrier: bool, position: int, call: Invocation) -> Value:
    event = call.machine.timeline.marker(
        as_queue(call.get(0)), wait_list(call, position), is_barrier=is_barrier
    )
    return enqueued(call, position, event)


def _unmap(call: Invocation) -> Value:
    call.machine.sight.note_unmap(as_buffer(call.get(1)))
    return _marker(False, 3, call)


def _old_marker(call: Invocation) -> Value:
    """Model the marker of OpenCL 1.1, which has no wait list."""
    store_output(call, 1, call.machine.timeline.marker(as_queue(call.get(0)), 0, is_barrier=False))
    return ZERO


def finish(call: Invocation) -> Value:
    call.machine.timeline.finish(as_queue(call.get(0)))
    return ZERO


def wait(call: Invocation) -> Value:
    call.machine.timeline.wait(wait_list(call, 0))
    return ZERO


COMMANDS: dict[str, Handler] = {
    "Task": _enqueue_task,
    "ReadBuffer": partial(_transfer, "read", 5),
    "WriteBuffer": partial(_transfer, "write", 5),
    "ReadImage": partial(_transfer, "read", 7),
    "WriteImage": partial(_transfer, "write", 7),
    "ReadBufferRect": partial(_transfer, "read", 10),
    "WriteBufferRect": partial(_transfer, "write", 10),
    "MapBuffer": _map_buffer,
    "UnmapMemObject": _unmap,
    "CopyBuffer": _copy_buffer,
    "FillBuffer": _fill_buffer,
    "Marker": _old_marker,
    "MarkerWithWaitList": partial(_marker, False, 1),
    "Barrier": partial(_marker, True, 1),
    "BarrierWithWaitList": partial(_marker, True, 1),
    "WaitForEvents": partial(_marker, True, 1),
}


FUNCTIONS: dict[str, Handler] = {
    "clCreateCommandQueue": _with_error_code(lambda call: opencl.new_queue(call, call.get(2))),
    "clCreateCommandQueueWithProperties": _with_error_code(lambda call: opencl.new_queue(call, call.get(2))),
    "clCreateBuffer": _with_error_code(
        lambda call: opencl.new_buffer(call, call.integer(1), call.number(2), call.get(3))
    ),
    "clCreateProgramWithSource": _with_error_code(lambda call: opencl.new_program(call, _listed(call, 1))),
    **dict.fromkeys(
        (f"clCreateProgramWith{form}" for form in ("Binary", "IL", "ILKHR", "BuiltInKernels")),
        _with_error_code(lambda _: opencl.precompiled_program()),
    ),
    "clLinkProgram": _with_error_code(lambda call: opencl.linked_program(_listed(call, 4))),
    "clCreateKernel": _with_error_code(lambda call: opencl.new_kernel(call, call.get(0), call.get(1))),
    **dict.fromkeys(
        ("clCreateImage", "clCreateImage2D", "clCreateImage3D"),
        _with_error_code(lambda call: opencl.new_view(call, call.integer(1), is_image=True)),
    ),
    "clCreateSubBuffer": _with_error_code(
        lambda call: opencl.new_view(call, call.integer(1), is_image=False)
    ),
    **dict.fromkeys(("clBuildProgram", "clCompileProgram"), _build_program),
    "clSetKernelArg": set_kernel_arg,
    "clGetDeviceInfo": partial(_get_info, 1),
    "clGetKernelWorkGroupInfo": partial(_get_info, 2),
    "clEnqueueNDRangeKernel": _enqueue_kernel,
    **{f"clEnqueue{name}": handler for name, handler in COMMANDS.items()},
    "clFinish": finish,
    "clWaitForEvents": wait,
}

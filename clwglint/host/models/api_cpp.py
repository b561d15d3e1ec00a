"""The C++ bindings, as in `opencl.hpp` and the older `cl.hpp`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from clwglint.host import numbers
from clwglint.host.models import commands, opencl
from clwglint.host.models.api_c import (
    COMMANDS,
    enqueued,
    finish,
    set_kernel_arg,
    store_output,
    wait,
    wait_list,
)
from clwglint.host.models.commands import Ranges
from clwglint.host.models.host_types import c_type
from clwglint.host.models.opencl import CONSTANTS, as_buffer
from clwglint.host.numbers import ONE, ZERO, Number
from clwglint.host.read import syntax
from clwglint.host.records import Buffer, BufferUse, LocalBytes, Queue, SizeList
from clwglint.host.state.machine import Handler, Invocation
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.values import Array, Event, Kernel, Pointer, Program, Record, Unknown, Value

_HANDLE_TYPES = ("cl_command_queue", "cl_mem", "cl_kernel")
# The expressions, besides variables, whose type shows in how they are written.
_TYPED_SPELLINGS = {
    r"[\w.]+\.size\(\)": "size_t",
    r"-?\d*\.\d*(?:e-?\d+)?": "double",
    r"-?\d*\.\d*(?:e-?\d+)?f": "float",
    r"-?[1-9]\d{0,8}": "int",
}


class EnqueueArgs(NamedTuple):
    """A `cl::EnqueueArgs`: how a kernel functor is to be launched."""

    queue: Value
    ranges: Ranges
    waits: int


def _nd_range(call: Invocation) -> Value:
    first = call.get(0)
    return Array("NDRange", (call.machine.items(first) or []) if isinstance(first, Array) else call.arguments)


def null_range(name: str) -> Array | None:
    return Array("NDRange") if name == "cl::NullRange" else None


def _ranges(call: Invocation, *positions: int | None) -> Ranges:
    """The offset, global size and local size. The bindings pad a shorter NDRange with ones."""
    machine = call.machine
    values = [
        Array("NDRange") if position is None else call.get(position, default=Array("NDRange"))
        for position in positions
    ]
    listed = [[value] if isinstance(value, Number) else machine.items(value) for value in values]
    work_dim = len(listed[1]) if listed[1] and len(listed[1]) <= 3 else None
    lists: list[SizeList | None] = []
    for position, items in zip(positions, listed, strict=True):
        sizes = [size for item in items or () if (size := machine.number(item))]
        known = (*sizes, ONE, ONE)[:work_dim] if work_dim and items and len(sizes) == len(items) else None
        span = machine.unit.locate(call.place_of(position or 0))
        lists.append(None if items == [] else SizeList(known, span))
    return Ranges(work_dim, lists[0], lists[1] or SizeList(None, call.site.span), lists[2])


def _enqueue_range(call: Invocation) -> Value:
    event = commands.launch(call, call.get(0), call.get(1), _ranges(call, 2, 3, 4), wait_list(call, 5))
    return enqueued(call, 5, event)


def _enqueue_args(call: Invocation) -> Value:
    """Model `cl::EnqueueArgs([queue], [events], [offset], global, [local])`."""
    arguments = call.arguments
    if len(arguments) == 1 and isinstance(arguments[0], EnqueueArgs):
        return arguments[0]
    has_queue = len(arguments) > 1 and isinstance(arguments[0], Queue | Unknown)
    first = int(has_queue)
    listed = call.get(first)
    is_list = isinstance(listed, Array) and (
        listed.kind == "vector" or isinstance(listed.slots.get(0), Event)
    )
    has_events = is_list or isinstance(listed, Event)
    waits = commands.events(call.machine, listed) if has_events else 0
    first += has_events
    if isinstance(call.get(first), Unknown) and len(arguments) > first + 1:
        # An event or a size: there is no telling which argument is which.
        unknown = SizeList(None, call.site.span)
        return EnqueueArgs(Unknown(), Ranges(None, unknown, unknown, unknown), ALL_COMMANDS)
    positions = (first, first + 1, first + 2) if len(arguments) - first > 2 else (None, first, first + 1)
    return EnqueueArgs(arguments[0] if has_queue else Unknown(), _ranges(call, *positions), waits)


def call_functor(kernel: Value, call: Invocation) -> Value:
    """Model `kernel(cl::EnqueueArgs(...), arguments...)`."""
    how, *arguments = call.arguments
    assert isinstance(how, EnqueueArgs)
    for index, argument in enumerate(arguments):
        opencl.set_argument(call, kernel, index, argument)
    return commands.launch(call, how.queue, kernel, how.ranges, how.waits)


def _declared_type(call: Invocation, position: int) -> syntax.CType:
    place = call.places[position] if position < len(call.places) else None
    return (place and call.machine.type_of(place)) or syntax.CType("")


def _wraps_handle(call: Invocation) -> bool:
    """Whether a constructor is given an object that exists, and perhaps whether to retain it."""
    first = call.get(0)
    if len(call.arguments) not in (1, 2) or call.machine.text_of(first):
        return False
    if _declared_type(call, 0).name in _HANDLE_TYPES:
        return True
    is_flag = call.spelling(1) in ("true", "false")
    is_made = isinstance(first, Queue | Buffer | Kernel) or (isinstance(first, Program) and not call.get(1))
    return is_flag or is_made


def _or_wrapping(construct: Handler) -> Handler:
    """Wrap a constructor, so that it returns an object that exists if it is given one."""
    return lambda call: call.get(0) if _wraps_handle(call) else construct(call)


def _new_kernel(call: Invocation) -> Value:
    if len(call.arguments) == 1:
        return call.get(0)
    store_output(call, 2, ZERO)
    return opencl.new_kernel(call, call.get(0), call.get(1))


def _new_program(call: Invocation) -> Value:
    """Model `cl::Program([context], sources or IL, [build])`, or `(context, devices, binaries)`."""
    machine = call.machine
    if _is_precompiled(call):
        _store_success(call)
        return opencl.precompiled_program()
    position = 0 if machine.text_of(call.get(0)) else 1
    sources = call.get(position)
    listed = [sources] if machine.text_of(sources) else machine.items(sources) or []
    # cl.hpp takes each source as a pair of its text and its length.
    parts = [part if machine.text_of(part) else (machine.items(part) or [part])[0] for part in listed]
    program = opencl.new_program(call, parts)
    if call.integer(position + 1):
        unit = machine.unit
        is_1_2 = "cl.hpp" in unit.included or "CL_HPP_CL_1_2_DEFAULT_BUILD" in unit.macros
        program.record.options = "" if is_1_2 else "-cl-std=CL2.0"
    _store_success(call)
    return program


def _is_precompiled(call: Invocation) -> bool:
    """Whether a program's constructor is given a vector of bytes, or devices and their binaries."""
    for position in range(min(len(call.arguments), 2)):
        declared = _declared_type(call, position)
        element = declared.arguments[0] if declared.name.endswith("vector") and declared.arguments else None
        if isinstance(element, syntax.TypeName) and element.type.name.endswith(("char", "Device")):
            return not (element.type.pointers or call.machine.text_of(call.get(position)))
    third = call.get(2)
    return isinstance(third, Array) or _declared_type(call, 2).name.endswith(("Binaries", "vector"))


def _link_programs(call: Invocation) -> Value:
    """Model `cl::linkProgram(programs, ...)`, or `(first, second, ...)`."""
    return opencl.linked_program(call.machine.items(call.get(0)) or call.arguments[:2])


def _store_success(call: Invocation) -> None:
    """Store success through the last argument, if that points to an error code."""
    last = call.arguments[-1] if call.arguments else None
    declared = call.machine.type_of(last) if isinstance(last, Pointer) else None
    if (
        declared
        and declared.name in ("cl_int", "int")
        and isinstance(last, Pointer)
        and isinstance(last.key, str)
    ):
        call.machine.store(last, ZERO)


def _new_context(call: Invocation) -> Value:
    _store_success(call)
    return Record(None)


def _new_queue(call: Invocation) -> Value:
    first = call.get(0)
    if isinstance(first, Unknown) and "queue" in first.name.lower():
        return first
    _store_success(call)
    return opencl.new_queue(call, next((a for a in call.arguments[:3] if isinstance(a, Number)), None))


def _new_buffer(call: Invocation) -> Value:
    """Model `cl::Buffer([context], flags, size, ...)`, or `([owner], begin, end, read_only)`."""
    if len(call.arguments) == 1:
        return call.get(0)
    ends = [a for a in call.arguments[:3] if isinstance(a, Pointer | Array)]
    if len(ends) == 2:
        count = call.machine.number(call.machine.operate("-", ends[1], ends[0], call.at))
        array = ends[0].store if isinstance(ends[0], Pointer) else ends[0]
        item_size = array.item_size if isinstance(array, Array) else None
        read_only = call.integer(2 if call.get(0) is ends[0] else 3)
        access = CONSTANTS["CL_MEM_READ_ONLY" if read_only else "CL_MEM_READ_WRITE"]
        flags = None if read_only is None else access | CONSTANTS["CL_MEM_COPY_HOST_PTR"]
        buffer = opencl.new_buffer(call, flags, numbers.combine("*", count, item_size), ends[0])
        _upload(call, buffer, ends[0])
        return buffer
    first = 0 if isinstance(call.get(0), Number) else 1
    if len(call.arguments) == first + 4:
        _store_success(call)
    size = call.get(first + 1)
    known = size if isinstance(size, Number) else None
    return opencl.new_buffer(call, call.integer(first), known, call.get(first + 2))


def _upload(call: Invocation, buffer: Buffer, memory: Value) -> None:
    """Record the blocking copy that fills a buffer made from iterators, if it uses the host's queue."""
    first = call.get(0)
    uses_host_memory = call.integer(3 if first is memory else 4)
    if not (uses_host_memory or isinstance(first, Record) or _declared_type(call, 0).name == "cl::Context"):
        commands.transfer(call, "write", first, BufferUse(buffer, True, ZERO, None), memory, ONE, 0)


def _blocking_copy(call: Invocation) -> Value:
    """Model `cl::copy([queue], buffer, begin, end)`, or `([queue], begin, end, buffer)`."""
    queue, rest = (call.get(0), call.arguments[1:]) if len(call.arguments) == 4 else (None, call.arguments)
    if len(rest) == 3:
        writes = isinstance(rest[0], Pointer | Array)
        use = BufferUse(as_buffer(rest[2 if writes else 0]), writes, ZERO, None)
        commands.transfer(call, "write" if writes else "read", queue, use, rest[0 if writes else 1], ONE, 0)
    return ZERO


def _set_arg(call: Invocation) -> Value:
    """Model `setArg`, whose size is that of the value's type, if a declaration or a literal shows it."""
    if len(call.arguments) > 3:
        return set_kernel_arg(call)
    written = call.spelling(2)
    names = (name for pattern, name in _TYPED_SPELLINGS.items() if re.fullmatch(pattern, written))
    declared = syntax.CType(name) if (name := next(names, None)) else _declared_type(call, 1)
    kind = None if call.template else c_type(call.machine, declared)
    opencl.set_argument(call, call.get(0), call.integer(1), call.get(2), kind.size if kind else None, kind)
    return ZERO


def _build(call: Invocation) -> Value:
    """Model `build([devices], [options])`. A lone unknown is the options, unless named as a device."""
    first = call.get(1)
    is_device = isinstance(first, Array) and not call.text(1) and first.kind != "c"
    is_device |= isinstance(first, Unknown) and "dev" in call.spelling(1).lower()
    opencl.build(call, call.get(0), call.get(2 if is_device or call.text(2) else 1))
    return ZERO


def _compile(call: Invocation) -> Value:
    opencl.build(call, call.get(0), call.get(1))
    return ZERO


def _info(call: Invocation) -> Value:
    """Model `getInfo<NAME>()` and `getInfo(NAME, &answer)`; `getWorkGroupInfo` takes a device first."""
    machine = call.machine
    if call.template:
        return opencl.query(machine, machine.evaluate(call.template[0]), call.at)
    last = len(call.arguments) - 1
    store_output(call, last, opencl.query(machine, call.get(max(last - 1, 0)), call.at))
    return ZERO


def _with_receiver(handler: Handler) -> Handler:
    """Wrap a model of the C API as a method, whose object is the first argument."""

    def method(call: Invocation) -> Value:
        arguments = [call.receiver or Unknown(), *call.arguments]
        return handler(replace(call, arguments=arguments, written_at=[call.at, *call.written_at]))

    return method


def _local(call: Invocation) -> Value:
    first = call.get(0)
    return LocalBytes(size, call.site.span) if (size := call.number(0)) else first


FUNCTIONS: dict[str, Handler] = {
    "cl::NDRange": _nd_range,
    "cl::EnqueueArgs": _enqueue_args,
    **dict.fromkeys(("cl::Kernel", "cl::KernelFunctor", "cl::make_kernel"), _or_wrapping(_new_kernel)),
    "cl::Program": _or_wrapping(_new_program),
    "cl::linkProgram": _link_programs,
    "cl::CommandQueue": _or_wrapping(_new_queue),
    "cl::Context": _new_context,
    "cl::Buffer": _or_wrapping(_new_buffer),
    **dict.fromkeys(
        ("cl::Image2D", "cl::Image3D"),
        _or_wrapping(lambda call: opencl.new_view(call, call.integer(1), is_image=True)),
    ),
    "cl::Event": lambda call: call.get(0, default=Unknown()),
    **dict.fromkeys(("cl::Local", "cl::__local", "cl::LocalSpaceArg"), _local),
    "cl::copy": _blocking_copy,
    **{f"cl::enqueue{name}": _with_receiver(handler) for name, handler in COMMANDS.items()},
    "cl::finish": finish,
    **dict.fromkeys(("cl::WaitForEvents", "cl::Event::waitForEvents"), wait),
}

METHODS: dict[str, Handler] = {
    name: _with_receiver(handler)
    for name, handler in {
        **{f"enqueue{name}": handler for name, handler in COMMANDS.items()},
        "enqueueNDRangeKernel": _enqueue_range,
        "finish": finish,
        "flush": lambda call: ZERO,
        "wait": wait,
        "setArg": _set_arg,
        "build": _build,
        "compile": _compile,
        "getInfo": _info,
        "getWorkGroupInfo": _info,
        "getProfilingInfo": _info,
        "getKernel": lambda call: call.get(0) if isinstance(call.get(0), Kernel) else Unknown(),
    }.items()
}


def is_binding(declared: syntax.CType) -> bool:
    """Whether a type is one of the bindings' classes that are modelled."""
    return declared.name.startswith("cl::") and declared.name in FUNCTIONS

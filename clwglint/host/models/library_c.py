"""The parts of the C and C++ libraries that make strings and containers, or use host memory."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

from clwglint.host import numbers, text
from clwglint.host.models import command_line, formatting, library
from clwglint.host.numbers import ONE, ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.state.machine import Handler, Invocation, Machine
from clwglint.host.state.values import (
    FILL,
    LENGTH,
    TEXT,
    Array,
    FileContents,
    Pointer,
    Record,
    Store,
    Unknown,
    Value,
    pointer_to,
)


def _allocate(size: Number | None, call: Invocation) -> Value:
    memory = Array("heap", length=call.machine.unknown_number())
    memory.bytes = size
    return memory


def _buffer_of(target: Value) -> Store | None:
    """The memory that a value is, or points into."""
    store = target.store if isinstance(target, Pointer) and isinstance(target.key, Number) else target
    return store if isinstance(store, Store) else None


def _put_text(call: Invocation, written: Value, *, appends: bool = False) -> Value:
    """Write a string to the first argument. A write anywhere but at its start is taken to append."""
    machine, target = call.machine, call.get(0)
    if store := _buffer_of(target):
        if appends or (isinstance(target, Pointer) and not _is_start(target)):
            written = machine.concatenate([store, written], call.at[0])
        machine.write(store, TEXT, machine.text_of(written) or Unknown())
    else:
        machine.forget(target)
    return Unknown()


def _is_start(place: Pointer) -> bool:
    return isinstance(place.key, Number) and place.key.constant == 0


def _sprintf(position: int, call: Invocation) -> Value:
    template = call.text(position)
    filled = template and formatting.percent(call.machine, template, call.arguments[position + 1 :], {})
    return _put_text(call, filled)


def _format(call: Invocation) -> Value:
    template = call.text(0)
    return formatting.braces(call.machine, template, call.arguments[1:], {}) if template else Unknown()


def _use_memory(reads: tuple[int, ...], writes: tuple[int, ...], call: Invocation) -> Value:
    """Model a function that reads and writes the memory at these positions of its arguments."""
    machine = call.machine
    for position in reads:
        machine.use_memory(call.get(position), "read", call.at)
    for position in writes:
        machine.use_memory(call.get(position), "written", call.at)
        machine.forget(call.get(position))
    file = next(filter(None, map(machine.text_of, call.arguments[1:])), None)
    if writes and isinstance(file, FileContents) and (store := _buffer_of(call.get(0))):
        machine.write(store, TEXT, file)
    return Unknown()


def _assert(call: Invocation) -> None:
    """Take an assertion to hold. One that is constant is ignored, since it may be compiled out."""
    test = call.machine.truth(call.get(0))
    if test.constant is None:
        call.machine.conditions += (test,)


def _scan(call: Invocation) -> Value:
    """Model `scanf`, whose numbers are the user's input."""
    machine = call.machine
    for target in call.arguments[1:]:
        machine.forget(target)
        if isinstance(target, Pointer) and isinstance(held := machine.load(target), Unknown):
            command_line.read_input(machine, held)
    return Unknown()


def _swap(call: Invocation) -> None:
    for place, value in zip(call.places, call.arguments[::-1], strict=False):
        if place:
            call.machine.store(place, value)


def _make_shared(call: Invocation) -> Value:
    if not call.template or not isinstance(made := call.template[0], syntax.TypeName):
        return Unknown()
    callee = call.machine.lookup(made.type.name)
    construction = replace(call, name=made.type.name, template=made.type.arguments)
    return pointer_to(call.machine.call(callee, construction))


def _end(machine: Machine, container: Value) -> Value:
    return machine.element(container, machine.length(container))


def _string(call: Invocation) -> Value:
    files = [file for file in map(call.machine.text_of, call.arguments) if isinstance(file, FileContents)]
    if files or not call.arguments:
        return files[0] if files else text.EMPTY
    return call.machine.text_of(call.get(0)) or Unknown()


def _stream(call: Invocation) -> Value:
    stream = Record(None)
    stream.slots[TEXT] = _string(call)
    return stream


FUNCTIONS: dict[str, Handler] = {
    **library.MATHEMATICS,
    **dict.fromkeys(("exit", "_exit", "_Exit", "abort", "quick_exit", "terminate"), library.stop),
    **dict.fromkeys(("move", "forward", "ref", "cref", "strdup", "path"), library.first),
    **dict.fromkeys(("malloc", "alloca", "_aligned_malloc"), lambda call: _allocate(call.number(0), call)),
    **dict.fromkeys(("aligned_alloc", "memalign"), lambda call: _allocate(call.number(1), call)),
    "calloc": lambda call: _allocate(numbers.combine("*", call.number(0), call.number(1)), call),
    "free": lambda call: call.machine.use_memory(_buffer_of(call.get(0)), "freed", call.at),
    "assert": _assert,
    "swap": _swap,
    "scanf": _scan,
    "sprintf": partial(_sprintf, 1),
    **dict.fromkeys(("snprintf", "sprintf_s", "_snprintf"), partial(_sprintf, 2)),
    **dict.fromkeys(("strcpy", "strncpy"), lambda call: _put_text(call, call.get(1))),
    **dict.fromkeys(("strcat", "strncat"), lambda call: _put_text(call, call.get(1), appends=True)),
    "to_string": lambda call: call.machine.as_text(call.get(0), call.at[0]),
    "format": _format,
    **dict.fromkeys(("string", "string_view"), _string),
    **dict.fromkeys(("stringstream", "ostringstream"), _stream),
    **dict.fromkeys(("make_pair", "pair", "make_tuple"), lambda call: Array("tuple", call.arguments)),
    **dict.fromkeys(("make_shared", "make_unique"), _make_shared),
    "size": lambda call: call.machine.length(call.get(0)),
    **dict.fromkeys(("begin", "cbegin", "data"), lambda call: call.machine.element(call.get(0), ZERO)),
    **dict.fromkeys(("end", "cend"), lambda call: _end(call.machine, call.get(0))),
    **dict.fromkeys(("memcpy", "memmove"), partial(_use_memory, (1,), (0,))),
    **dict.fromkeys(("copy", "copy_n", "transform"), partial(_use_memory, (0,), (2,))),
    "memcmp": partial(_use_memory, (0, 1), ()),
    "equal": partial(_use_memory, (0, 2), ()),
    **dict.fromkeys(
        ("memset", "fread", "qsort", "sort", "fill", "fill_n", "iota", "generate", "reverse"),
        partial(_use_memory, (), (0,)),
    ),
    **dict.fromkeys(
        (
            *("fwrite", "accumulate", "reduce", "count", "count_if", "find", "find_if", "for_each"),
            *("all_of", "any_of", "none_of", "max_element", "min_element", "is_sorted", "inner_product"),
        ),
        partial(_use_memory, (0,), ()),
    ),
}


def array_method(array: Array, call: Invocation) -> Value | None:
    """The result of a method of a vector, an array or an NDRange. None if it is not modelled."""
    machine, length = call.machine, call.machine.length(array)
    match call.name:
        case "size" | "length" | "dimensions":
            return length
        case "empty":
            return numbers.negation(length)
        case "data" | "get" | "begin" | "cbegin":
            return Pointer(array, ZERO)
        case "end" | "cend":
            return _end(machine, array)
        case "front" | "back" | "at":
            index = {"front": ZERO, "back": numbers.combine("-", length, ONE)}.get(call.name, call.get(0))
            return machine.load(machine.element(array, index), call.at)
        case "push_back" | "emplace_back":
            built = call.name == "emplace_back" and array.element and len(call.arguments) != 1
            made = replace(call, name=array.element.name if array.element else "", receiver=None)
            library.push(
                machine, array, machine.call(machine.lookup(made.name), made) if built else call.get(0)
            )
        case "reserve":
            pass
        case "clear" | "resize" | "assign":
            action: Literal["freed", "written"] = "written" if call.name == "assign" else "freed"
            machine.use_memory(array, action, call.at)
            machine.forget(array)
            machine.write(array, FILL, None)
            machine.write(array, LENGTH, call.number(0) or (Unknown() if call.arguments else constant(0)))
        case _:
            machine.write(array, LENGTH, Unknown() if array.kind == "vector" else length)
            return None
    return Unknown()


def unknown_method(call: Invocation) -> Value | None:
    """The result of a method that any container or smart pointer has. None for others."""
    if call.arguments:
        return None
    if call.name in ("size", "length"):
        return call.machine.length(call.receiver)
    return call.receiver if call.name in ("data", "get", "begin", "c_str") else None


def string_method(written: text.Text | FileContents, call: Invocation) -> Value:
    """The result of a method of a string or a stream."""
    machine = call.machine
    if call.name in ("c_str", "data", "str", "string", "rdbuf"):
        return written
    if call.name in ("size", "length"):
        return machine.length(written)
    if call.name == "empty":
        return numbers.negation(machine.length(written))
    if call.holder and call.name in ("append", "assign", "replace", "insert", "erase", "clear", "resize"):
        kept: Value = written if isinstance(written, FileContents) else Unknown()
        files = [file for file in map(machine.text_of, call.arguments) if isinstance(file, FileContents)]
        if call.name == "append":
            kept = machine.concatenate([written, call.get(0)], call.at[0])
        elif call.name in ("replace", "insert", "erase") and isinstance(kept, FileContents):
            kept = replace(kept, altered=True)
        machine.store(call.holder, files[0] if files and call.name != "append" else kept)
        return machine.load(call.holder)
    if isinstance(written, FileContents) and call.name == "read":
        _use_memory((), (0,), replace(call, arguments=[call.get(0), written]))
    return Unknown()

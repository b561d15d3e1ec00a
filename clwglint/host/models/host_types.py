"""The types that a host gives its values and arrays, laid out as on a 64-bit machine."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clwglint.host import numbers
from clwglint.host.numbers import ZERO, Number
from clwglint.host.read.c_types import arithmetic_type
from clwglint.host.read.syntax import CType
from clwglint.host.records import HostMemory
from clwglint.host.state.machine import Machine
from clwglint.host.state.values import LENGTH, Array, Class, External, Pointer, Record, Scope, Value
from clwglint.host.text import Text
from clwglint.ir.layout import round_up
from clwglint.launch import HostType

_FLOAT_NAMES = {"float16": "half", "float32": "float", "float64": "double", "single": "float"}
_NUMPY_NAMES = {**_FLOAT_NAMES, "intc": "int", "uintc": "uint", "intp": "long", "uintp": "ulong"}
_BIT_FIELD = re.compile(r"\s*:")
_DEEPEST = 6


def _arithmetic(name: str, shown: str) -> HostType | None:
    found = None if name == "long double" else arithmetic_type(name)
    if found is None:
        return None
    lane = arithmetic_type(name.rstrip("0123456789")) if found.is_vector else found
    lanes = found.size // lane.size if lane else 1
    return HostType(shown, "float" if found.is_float else "integer", found.size, lanes)


def _struct(name: str, members: Sequence[tuple[str, HostType, int]]) -> HostType:
    """A struct of members, each with its name, type and alignment."""
    placed, end = [], 0
    for member, kind, align in members:
        placed.append((member, round_up(end, align), kind))
        end = placed[-1][1] + kind.size
    return HostType(name, "struct", round_up(end, max(each[2] for each in members)), members=tuple(placed))


# C and C++


def c_type(machine: Machine, declared: CType | None) -> HostType | None:
    """A number, a vector, or a plain struct or array of those. None for anything else."""
    found = declared and _laid_out(machine, declared, _DEEPEST)
    return found[0] if found else None


def _laid_out(machine: Machine, declared: CType, depth: int) -> tuple[HostType, int] | None:
    """A type and its alignment."""
    if declared.pointers or not depth:
        return None
    if kind := _arithmetic(declared.name, declared.name):
        align = kind.size
    elif struct := _laid_out_class(machine, declared.name, depth):
        kind, align = struct
    else:
        return None
    for length in declared.lengths:
        count = length and machine.evaluate(length)
        if not isinstance(count, Number) or not count.integer or count.integer < 0:
            return None
        kind = kind._replace(size=kind.size * count.integer, lanes=kind.lanes * count.integer)
    return kind, align


def _laid_out_class(machine: Machine, name: str, depth: int) -> tuple[HostType, int] | None:
    made, unit = machine.lookup(name), machine.unit
    if not isinstance(made, Class) or not made.fields or made.has_bases or unit.may_change_layouts:
        return None
    machine.spend(len(made.fields) >> 2)
    members = []
    for field in made.fields:
        found = (
            None if _BIT_FIELD.match(unit.text, field.at[1]) else _laid_out(machine, field.type, depth - 1)
        )
        if found is None or field.type.reference:
            return None
        members.append((field.name, *found))
    shown = "a struct" if name.startswith("struct at ") else name
    return _struct(shown, members), max(align for _, _, align in members)


# NumPy


def numpy_name(dtype: Value) -> str:
    """The name in C of a NumPy type; empty if it has none."""
    if isinstance(dtype, Text):
        return _NUMPY_NAMES.get(dtype.value, dtype.value) if dtype.value[-1:].isdigit() else ""
    if not isinstance(dtype, External):
        return ""
    module, _, name = dtype.path.rpartition(".")
    if module == "pyopencl.cltypes":
        return "cl_" + name
    return _NUMPY_NAMES.get(name, name) if module == "numpy" and name not in ("int", "float") else ""


def numpy_scalar(dtype: Value) -> HostType | None:
    written = dtype.path if isinstance(dtype, External) else dtype.value if isinstance(dtype, Text) else ""
    return _arithmetic(numpy_name(dtype), written.rpartition(".")[2])


def numpy_type(machine: Machine, dtype: Value) -> HostType | None:
    """The type of an array's elements. A list of fields is packed, as NumPy packs it."""
    if dtype == External("float"):
        return numpy_scalar(External("numpy.float64"))
    members = []
    for field in machine.items(dtype) or ():
        match machine.items(field):
            case [Text() as name, written] if kind := numpy_scalar(written):
                members.append((name.value, kind, 1))
            case _:
                return None
    return _struct("a structured dtype", members) if members else numpy_scalar(dtype)


# Memory


def host_memory(machine: Machine, memory: Value) -> HostMemory:
    """What is known of the memory that a pointer or an array leads to."""
    if isinstance(memory, Array) and memory.kind == "numpy":
        return HostMemory(memory.name, _numpy_element(machine, memory), memory.bytes)
    store, key = memory if isinstance(memory, Pointer) else (memory, ZERO)
    if type(store) is Scope and isinstance(key, str) and not isinstance(store.slots.get(key), Array):
        kind = c_type(machine, store.types.get(key))
        return HostMemory(key, kind, kind and numbers.constant(kind.size))
    if isinstance(store, Record) or not (isinstance(store, Array) and isinstance(key, Number)):
        return HostMemory()
    if store.is_recast or store.kind not in ("c", "heap", "vector"):
        return HostMemory(store.name)
    length = store.slots[LENGTH]
    # A row stands for its whole table, and an empty vector may have room reserved.
    is_told = isinstance(length, Number) and length.constant != 0 and store.whole is None
    size = numbers.combine("*", length, store.item_size) if is_told and isinstance(length, Number) else None
    skipped = ZERO if key.constant == 0 else numbers.combine("*", key, store.item_size)
    left = numbers.combine("-", store.bytes or size, skipped)
    # Zeros are the same bytes in any type.
    element = None if "zero" in store.name.lower() else c_type(machine, store.element)
    return HostMemory(store.name, element, left)


def _numpy_element(machine: Machine, array: Array) -> HostType | None:
    kind, sides = numpy_type(machine, array.slots.get("dtype")), machine.items(array.slots.get("shape")) or []
    last = sides[-1] if len(sides) > 1 else None
    if kind and kind.kind != "struct" and kind.lanes == 1 and isinstance(last, Number) and last.integer == 3:
        return kind._replace(size=3 * kind.size, lanes=3)
    return kind

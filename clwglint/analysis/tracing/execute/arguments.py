"""The values that a run gives to the kernel's arguments and to undefined macros."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.sample import Scale
from clwglint.analysis.tracing.execute.values import (
    BYTE,
    INT32,
    Value,
    constant,
    dtype_of,
    from_bytes,
    to_bytes,
)
from clwglint.ir.types import Array, Struct, Type, Vector

_MOST_ELEMENTS = 64


def argument_value(machine: Machine, name: str, type_: Type) -> Value:
    """A scalar as given or guessed. Each part of a vector or struct is a guess of its own."""
    parts = machine.inputs.setdefault(name, {})
    data = np.zeros((min(max(type_.size, 8), 1 << 12), 1), BYTE)
    for part, offset, part_type in _parts(name, type_, 0):
        number = parts[part] if part in parts else _number(machine, name, part_type)
        value = constant(number, dtype_of(part_type))
        parts[part] = value.item()
        if part_type is type_:
            return value
        data[offset : offset + part_type.size] = to_bytes(value)[: max(len(data) - offset, 0)]
    return from_bytes(data, type_)


def macro_value(machine: Machine, name: str) -> Value:
    """An undefined macro is most often the group's width."""
    sample = machine.sample
    default = sample.made_up(0) if sample.scale is Scale.HUGE else sample.local_size[0]
    number = dict(sample.inputs).get(name, default)
    machine.inputs[name] = {name: number}
    return constant(number, INT32)


def _parts(name: str, type_: Type, offset: int) -> Iterator[tuple[str, int, Type]]:
    if isinstance(type_, Struct):
        for field in type_.fields:
            yield from _parts(f"{name}.{field.name}", field.type, offset + field.offset)
    elif isinstance(type_, Array):
        for at in range(min(type_.length or 0, _MOST_ELEMENTS)):
            yield from _parts(f"{name}[{at}]", type_.element, offset + at * type_.element.size)
    elif isinstance(type_, Vector):
        for at in range(type_.count):
            yield f"{name}.s{at:x}", offset + at * type_.element.size, type_.element
    else:
        yield name, offset, type_


def _number(machine: Machine, name: str, type_: Type) -> float:
    launch, sample = machine.launch, machine.sample
    if name in launch.arguments:
        return launch.arguments[name]
    for dimension, extent in enumerate(launch.extents):
        if extent is not None and extent.argument == name:
            return sample.global_size[dimension]
    ordinal = sum(map(len, machine.inputs.values()))
    dtype = dtype_of(type_)
    if dtype.kind == "f":
        return dict(sample.inputs).get(name, 0.75 + ordinal / 64)
    number = dict(sample.inputs).get(name, sample.made_up(ordinal))
    return min(number, np.iinfo(dtype).max - ordinal % 64) if dtype.itemsize < 4 else number

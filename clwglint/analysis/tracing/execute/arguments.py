"""The values that a run gives to the kernel's arguments and to undefined macros."""

from __future__ import annotations

import re
from functools import lru_cache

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
from clwglint.ir.types import Type, numbers_in


def argument_value(machine: Machine, name: str, type_: Type) -> Value:
    """The value of an argument, as given or guessed."""
    last = machine.argument_values.get(name)
    if last is None or last[0] is not type_:
        last = machine.argument_values[name] = type_, _assemble(machine, name, type_)
    return last[1]


def _assemble(machine: Machine, name: str, type_: Type) -> Value:
    """Sets each part of a vector or struct on its own."""
    parts, known = machine.inputs.setdefault(name, {}), machine.argument_parts
    data = np.zeros((min(max(type_.size, 8), 1 << 12), 1), BYTE)
    numbers = list(numbers_in(name, type_))
    if machine.launch.arguments:  # in a union, what the user gave is written last
        numbers.sort(key=lambda each: _given(machine, each[0]) is not None)
    for part, offset, part_type in numbers:
        if part not in known:
            known[part] = _number(machine, part, part_type)
        value = constant(known[part], dtype_of(part_type))
        parts[part] = value.item()
        if part_type is type_:
            return value
        data[offset : offset + part_type.size] = to_bytes(value)[: max(len(data) - offset, 0)]
    return from_bytes(data, type_)


def macro_value(machine: Machine, name: str) -> Value:
    """The value guessed for an undefined macro: by default the group's width, which it most often is."""
    sample = machine.sample
    default = sample.made_up(0) if sample.scale is Scale.HUGE else sample.local_size[0]
    number = dict(sample.inputs).get(name, default)
    machine.inputs[name] = {name: number}
    return constant(number, INT32)


@lru_cache(maxsize=4096)
def _names(part: str) -> tuple[str, ...]:
    """The names that set a part of an argument: `size.s0`, then `size.x`, then the whole `size`."""
    lettered = re.sub(r"\.s([0-3])$", lambda match: "." + "xyzw"[int(match[1])], part)
    return part, lettered, re.split(r"[.\[]", part)[0]


def _given(machine: Machine, part: str) -> float | None:
    arguments = machine.launch.arguments
    return next((arguments[name] for name in _names(part) if name in arguments), None) if arguments else None


def _number(machine: Machine, part: str, type_: Type) -> float:
    """What the user gave for one number within an argument, else the sample's guess."""
    launch, sample = machine.launch, machine.sample
    if (given := _given(machine, part)) is not None:
        return given
    guesses, names = dict(sample.inputs), _names(part)
    name = next((name for name in names if name in guesses), part)
    for dimension, extent in enumerate(launch.extents):
        if extent is not None and extent.argument in names and name not in sample.ragged:
            return sample.global_size[dimension]
    ordinal = sum(map(len, machine.inputs.values()))
    dtype = dtype_of(type_)
    if dtype.kind == "f":
        return guesses.get(name, 0.75 + ordinal / 64)
    number = guesses.get(name, sample.made_up(ordinal))
    return min(number, np.iinfo(dtype).max - ordinal % 64) if dtype.itemsize < 4 else number

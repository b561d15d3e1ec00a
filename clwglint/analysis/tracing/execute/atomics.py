"""Compiles atomics. The lanes take their turns by id, which is one of the orders that a device may pick."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clwglint.analysis.structure.accesses import pointee
from clwglint.analysis.tracing.execute.machine import Frame, Machine
from clwglint.analysis.tracing.execute.pure import Code
from clwglint.analysis.tracing.execute.values import Value, constant, converter, dtype_of
from clwglint.ir import nodes as ir
from clwglint.ir.types import Space

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler

# The new value, from the old one and the operands. Every other operation stores its operand.
_UPDATES: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "inc": lambda old: old + 1,
    "dec": lambda old: old - 1,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "load": lambda old: old,
    "cmpxchg": lambda old, expected, new: new if old == expected else old,
}


def compile_atomic(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """The code for an atomic. It logs the access, and updates memory only if the slice needs the values."""
    operation, name, type_ = call.builtin.operation, call.builtin.name, pointee(call.arguments[0])
    storages = compiler.accesses.targets(call.arguments[0])
    site = compiler.sites.get((call, operation != "load"))
    pointer, accessor = compiler.places.target(call.arguments[0], type_)
    computes = call in compiler.needed or compiler.keeps_contents(storages)
    given = call.arguments[1 : 1 + call.builtin.atomic_operands]
    operands = [compiler.value_as(each, type_) if computes else compiler.effect(each) for each in given]
    if "flag" in name:
        operands = [lambda machine: constant("test_and_set" in name, dtype_of(type_))]
    is_local = any(storage.space is Space.LOCAL for storage in storages)
    convert, valued = converter(call.type), compiler.slice.storages

    def run(machine: Machine) -> Value:
        address = pointer(machine)
        values = [operand(machine) for operand in operands if operand]
        if site is not None:
            accessor.log(machine, address, machine.mask, site)
        if not computes:
            return None
        if operation == "compare_exchange" or (operation == "cmpxchg" and _is_in_loop(machine.frame)):
            # Every exchange succeeds at once, so that retry loops and locks end.
            accessor.store(machine, address, machine.mask, values[-1], valued)
            return convert(values[0] if operation == "cmpxchg" else np.True_)
        # A cell of a buffer starts at 0, or at what the first compare-exchange expects there.
        start = values[0] if operation == "cmpxchg" else dtype_of(type_).type(0)
        found, final = _apply_in_turn(
            machine,
            operation,
            is_local,
            address + accessor.origin,
            accessor.load(machine, address) if is_local else start,
            values,
        )
        if is_local:
            accessor.store(machine, address, machine.mask, final, storages)
        return convert(found)

    return run


def _is_in_loop(frame: Frame | None) -> bool:
    while frame is not None and type(frame.node) is not ir.Loop:
        frame = frame.outer
    return frame is not None


def _apply_in_turn(
    machine: Machine, operation: str, is_local: bool, address: Value, start: Value, operands: list[Value]
) -> tuple[Value, Value]:
    """For each lane, the value that it found, and the value that its cell holds after all the lanes."""
    lanes, dtype = machine.lanes, start.dtype
    active = machine.mask.nonzero()[0]
    groups, addresses, starts, *given = (
        value[active].tolist() if value.ndim else [value.item()] * len(active)
        for value in (lanes.group * is_local, address, start, *operands)
    )
    update: Callable[..., Any] = _UPDATES.get(operation, lambda old, new: new)
    lowest, count = (0, 0) if dtype.kind == "f" else (int(np.iinfo(dtype).min), 1 << 8 * dtype.itemsize)
    cells = {} if is_local else machine.atomic_cells
    keys, olds = [(group, at, dtype) for group, at in zip(groups, addresses, strict=True)], []
    for key, first, *own in zip(keys, starts, *given, strict=True):
        olds.append(old := cells.get(key, first))
        new = update(old, *own)
        cells[key] = (new - lowest) % count + lowest if count else new
    found, final = np.zeros((2, lanes.count), dtype)
    found[active], final[active] = np.array([olds, [cells[key] for key in keys]], dtype)
    machine.steps += len(active) // 16
    return found, final

"""Compiles atomics. The lanes take their turns by id, which is one of the orders that a device may pick."""

from __future__ import annotations

import operator
from collections.abc import Callable
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from clwglint.analysis.structure.accesses import pointee
from clwglint.analysis.tracing.execute.code import Code
from clwglint.analysis.tracing.execute.machine import AtomicCells, Frame, Machine
from clwglint.analysis.tracing.execute.values import Value, constant, converter, dtype_of, has_any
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
# On integers these are associative, so all the lanes' turns can be taken at once. With each, its sign.
_SCANS: dict[str, tuple[np.ufunc, int]] = {
    "add": (np.add, 1),
    "sub": (np.add, -1),
    "inc": (np.add, 1),
    "dec": (np.add, -1),
    "min": (np.minimum, 1),
    "max": (np.maximum, 1),
    "and": (np.bitwise_and, 1),
    "or": (np.bitwise_or, 1),
    "xor": (np.bitwise_xor, 1),
}
_LANES_WORTH_A_SCAN = 48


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
        start = accessor.load(machine, address) if is_local else start
        found, final = _apply(machine, operation, is_local, address + accessor.origin, start, values)
        if is_local:
            accessor.store(machine, address, machine.mask, final, storages)
        return convert(found)

    return run


def _is_in_loop(frame: Frame | None) -> bool:
    while frame is not None and type(frame.node) is not ir.Loop:
        frame = frame.outer
    return frame is not None


def _apply(
    machine: Machine, operation: str, is_local: bool, address: Value, start: Value, operands: list[Value]
) -> tuple[Value, Value]:
    """For each lane, the value that it found, and the value that its cell holds after all the lanes."""
    lanes, active = machine.lanes, machine.mask.nonzero()[0]
    turns = [
        value[active] if value.ndim else value.repeat(len(active))
        for value in (lanes.group * is_local, address, start, *operands)
    ]
    can_scan = operation in _SCANS and start.dtype.kind != "f" and len(active) >= _LANES_WORTH_A_SCAN
    take_turns = _all_at_once if can_scan else _one_by_one
    found, final = np.zeros((2, lanes.count), start.dtype)
    found[active], final[active] = take_turns(operation, None if is_local else machine.atomic_cells, *turns)
    machine.steps += len(active) // 16
    return found, final


def _one_by_one(
    operation: str, kept: AtomicCells | None, groups: Value, addresses: Value, starts: Value, *given: Value
) -> Value:
    """What each turn found, and what its cell holds at the end. Cells in `kept` start and end there."""
    dtype = starts.dtype
    update: Callable[..., Any] = _UPDATES.get(operation, lambda old, new: new)
    lowest, count = (0, 0) if dtype.kind == "f" else (int(np.iinfo(dtype).min), 1 << 8 * dtype.itemsize)
    cells = {} if kept is None else kept
    keys, olds = list(zip(groups.tolist(), addresses.tolist(), repeat(dtype))), []
    for key, first, *own in zip(keys, starts.tolist(), *(each.tolist() for each in given), strict=True):
        olds.append(old := cells.get(key, first))
        new = update(old, *own)
        cells[key] = (new - lowest) % count + lowest if count else new
    return np.array([olds, [cells[key] for key in keys]], dtype)


def _all_at_once(
    operation: str, kept: AtomicCells | None, groups: Value, addresses: Value, starts: Value, *given: Value
) -> Value:
    """The same as `_one_by_one`, by a scan over the turns at each cell."""
    combine, sign = _SCANS[operation]
    order = np.lexsort((addresses, groups))
    groups, addresses = groups[order], addresses[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (addresses[1:] != addresses[:-1]) | (groups[1:] != groups[:-1])
    firsts, cell = is_first.nonzero()[0], is_first.cumsum() - 1
    starts, keys = starts[order[firsts]], []
    if kept is not None:
        keys = list(zip(groups[firsts].tolist(), addresses[firsts].tolist(), repeat(starts.dtype)))
        starts = np.array(list(map(kept.get, keys, starts.tolist())), starts.dtype)

    totals = given[0][order] if given else np.ones(len(order), starts.dtype)
    totals = totals if sign > 0 else -totals
    totals[firsts] = combine(starts, totals[firsts])
    distance = 1
    while has_any(is_alike := cell[distance:] == cell[:-distance]):
        np.copyto(totals[distance:], combine(totals[:-distance], totals[distance:]), where=is_alike)
        distance *= 2

    ends = totals[np.append(firsts[1:], 0) - 1]
    if kept is not None:
        kept.update(zip(keys, ends.tolist(), strict=True))
    results = np.empty((2, len(order)), starts.dtype)
    results[0, order[1:]] = totals[:-1]
    results[0, order[firsts]] = starts
    results[1, order] = ends[cell]
    return results

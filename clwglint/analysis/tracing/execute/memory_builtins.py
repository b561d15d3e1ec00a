"""Compiles the built-ins that touch or order memory."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.execute.machine import Copy, Machine, base_address, split
from clwglint.analysis.tracing.execute.places import Cell
from clwglint.analysis.tracing.execute.values import INT64, Value, at_lane, constant, converter, dtype_of, row
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import LOCAL_FENCE, Kind, Scope
from clwglint.ir.types import BOOL, LONG, Pointer, Scalar, Space, Type, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Code, Compiler

# A pixel's offset holds its coordinates, this many bits apart.
PIXEL_BITS = 21
_MOST_STRIDED_ELEMENTS = 256
_MOST_EVENTS = 64
_SIGN = 1 << 63


def _target(pointer: ir.Expr) -> Type | None:
    return pointer.type.target if isinstance(pointer.type, Pointer) else None


def _is_valued(compiler: Compiler, storages: frozenset[Storage]) -> bool:
    return not compiler.slice.storages.isdisjoint(storages)


def _barrier(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    if not call.arguments or not isinstance(call.arguments[0].type, Scalar):
        return compiler.possible_barrier(call)
    scope, flags = call.builtin.converges or Scope.GROUP, compiler.integer(call.arguments[0])

    def run(machine: Machine) -> None:
        fences = flags(machine)
        fences = np.bitwise_and.reduce(fences[machine.mask]) if fences.ndim else fences
        machine.synchronise(call, scope, int(fences))

    return run


def _vector_access(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    stores = call.builtin.kind is Kind.VSTORE
    if len(call.arguments) != 2 + stores or not isinstance(element := _target(call.arguments[-1]), Scalar):
        return _only_effects(compiler, call)
    site, storages = compiler.sites.get((call, stores)), compiler.accesses.targets(call.arguments[-1])
    computes = _is_valued(compiler, storages) if stores else call in compiler.needed
    if site is None and not computes:
        return compiler.effects_below(call)
    digits = "".join(filter(str.isdigit, call.builtin.name))
    count = int(digits or 1)
    stride = element.size * (4 if count == 3 and "a_half" in call.builtin.name else count)
    cell = Cell(storages, Vector(element, count) if digits else element, size=count * element.size)
    index, pointer = map(compiler.integer, call.arguments[-2:])
    data = (compiler.value if computes else compiler.effect)(call.arguments[0]) if stores else None
    convert = converter(call.type)

    def run(machine: Machine) -> Value:
        value = data(machine) if data else None
        address = index(machine) * stride + pointer(machine)
        if site is not None:
            cell.log(machine, address, site, value if computes else None)
        if computes and stores:
            cell.store(machine, address, value, compiler.slice.storages)
        return convert(cell.load(machine, address)) if computes and not stores else None

    return run


def _only_effects(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    """For a call whose arguments do not have the usual form."""
    return None if call in compiler.needed else compiler.effects_below(call)


def store_through_pointer(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """`sincos`, `frexp` and the like."""
    pointer, result = call.arguments[-1], compiler.made_up_result(call)
    site, storages = compiler.sites.get((call, True)), compiler.accesses.targets(pointer)
    cell, where = Cell(storages, _target(pointer) or call.type), compiler.integer(pointer)
    is_valued = _is_valued(compiler, storages)

    def run(machine: Machine) -> Value:
        value, address = result(machine), where(machine)
        cell.store(machine, address, value, compiler.slice.storages)
        if site is not None:
            cell.log(machine, address, site, value if is_valued else None)
        return value

    return run


_UPDATES: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "inc": lambda old, _: old + 1,
    "dec": lambda old, _: old - 1,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "load": lambda old, _: old,
}


def _atomic(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if not call.arguments or not isinstance(type_ := _target(call.arguments[0]), Scalar):
        return _only_effects(compiler, call)
    operation, storages = call.builtin.operation, compiler.accesses.targets(call.arguments[0])
    site = compiler.sites.get((call, operation != "load"))
    cell, pointer = Cell(storages, type_), compiler.integer(call.arguments[0])
    computes = call in compiler.needed or _is_valued(compiler, storages)
    operands = [(compiler.value if computes else compiler.effect)(a) for a in call.arguments[1:3]]
    convert = converter(call.type)

    def run(machine: Machine) -> Value:
        address = pointer(machine)
        given = [operand(machine) for operand in operands if operand] or [np.int64(0)]
        if site is not None:
            cell.log(machine, address, site)
        if not computes:
            return None
        if operation in ("cmpxchg", "compare_exchange"):
            # Every exchange succeeds at once, so that retry loops and locks end.
            cell.store(machine, address, given[-1], compiler.slice.storages)
            return convert(given[0] if operation == "cmpxchg" else constant(1, dtype_of(BOOL)))
        update = _UPDATES.get(operation, lambda _, new: new)
        return convert(_in_lane_order(machine, storages, cell, address, given[0], update))

    return run


def _in_lane_order(
    machine: Machine,
    storages: frozenset[Storage],
    cell: Cell,
    address: Value,
    operand: Value,
    update: Callable[[int, int], int],
) -> Value:
    """Apply an atomic lane by lane, and give each the value that it found. Counters in buffers start at 0."""
    lanes = machine.lanes
    is_local = any(storage.space is Space.LOCAL for storage in storages)
    active = machine.mask.nonzero()[0]
    found, final = np.zeros((2, lanes.count), INT64)
    initial, addresses, operands, groups = (
        value[active].astype(INT64).tolist() if value.ndim else [int(value.astype(INT64))] * len(active)
        for value in (
            cell.load(machine, address) if is_local else found,
            address,
            operand,
            lanes.group * is_local,
        )
    )
    cells, keys, olds = {} if is_local else machine.counters, list(zip(groups, addresses, strict=True)), []
    for key, first, given in zip(keys, initial, operands, strict=True):
        olds.append(old := cells.get(key, first))
        cells[key] = (update(old, given) + _SIGN) % (2 * _SIGN) - _SIGN
    found[active] = olds
    if is_local:
        final[active] = [cells[key] for key in keys]
        cell.store(machine, address, final, set(storages))
    machine.steps += len(active) // 16
    return found


def _image(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    writes = call.builtin.kind is Kind.IMAGE_WRITE
    site = compiler.sites.get((call, writes))
    if site is None or len(call.arguments) != 2 + writes or len(site.storages) != 1:
        return _only_effects(compiler, call)
    (image,) = site.storages
    coordinates = compiler.value(call.arguments[1])
    dimensions = 3 if "3d" in str(image.variable.type) or "2d_array" in str(image.variable.type) else 2
    computes = writes and _is_valued(compiler, site.storages)
    colour = (compiler.value if computes else compiler.effect)(call.arguments[2]) if writes else None
    convert = converter(call.type)

    def run(machine: Machine) -> Value:
        at = coordinates(machine).astype(INT64)
        axes = [row(at, axis) for axis in range(min(len(at), dimensions))] if at.ndim == 2 else [at]
        offset: Value = sum(axis << PIXEL_BITS * order for order, axis in enumerate(axes))
        value = colour(machine) if colour else None
        # Kernels discard a write by giving it a negative coordinate.
        inside = machine.mask
        for axis in axes:
            inside = inside & (axis >= 0)
        if inside.any():
            machine.record(site, image, offset, inside, 1, value if computes else None)
        return None if writes else convert(machine.load(image, offset * 4, dtype_of(call.type)))

    return run


def _async_copy(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    is_strided = "strided" in call.builtin.name
    if len(call.arguments) != 4 + is_strided or (element := _target(call.arguments[0])) is None:
        return _only_effects(compiler, call)
    arguments = [compiler.integer(argument) for argument in call.arguments]
    sites = [compiler.sites.get((call, writes)) for writes in (True, False)]

    def run(machine: Machine) -> Value:
        values = [argument(machine) for argument in arguments]
        lanes, first = machine.lanes, len(machine.log)
        active = np.flatnonzero(machine.mask)
        for leader in active[np.unique(lanes.group[active], return_index=True)[1]]:
            count, *stride = (int(at_lane(value, leader)) for value in values[2:-1])
            for site, pointer in zip(sites, values, strict=False):
                for storage in site.storages if site else ():
                    assert site
                    start = at_lane(pointer, leader) - base_address(storage)
                    pieces = [(start, count)]
                    if stride and storage.space is Space.GLOBAL:
                        step = stride[0] * element.size
                        pieces = [(start + n * step, 1) for n in range(min(count, _MOST_STRIDED_ELEMENTS))]
                    for offset, length in pieces if count > 0 and abs(start) < 1 << 46 else ():
                        machine.record(
                            site, storage, offset, lanes.index == leader, length * element.size, None
                        )
        event = np.where(values[-1] != 0, values[-1], len(machine.copies) + 1)[()]
        machine.copies.append(Copy(call, event, machine.mask, list(range(first, len(machine.log)))))
        return event

    return run


def _wait(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if len(call.arguments) != 2:
        return _only_effects(compiler, call)
    count, pointer = map(compiler.integer, call.arguments)
    cell = Cell(compiler.accesses.targets(call.arguments[1]), LONG)

    def run(machine: Machine) -> None:
        address, number = pointer(machine), at_lane(count(machine), int(machine.mask.argmax()))
        for at in range(min(int(number), _MOST_EVENTS)):
            event = cell.load(machine, address + at * LONG.size)
            for copy in (copy for copy in machine.copies if copy.unawaited is not None):
                waiting, copy.unawaited = split(copy.unawaited, machine.mask & (copy.event == event))
                if waiting is not None and copy.end is None:
                    copy.end = len(machine.log)
        # The text promises less, but every implementation known waits with a barrier.
        machine.synchronise(call, Scope.GROUP, LOCAL_FENCE)

    return run


MEMORY_BUILTINS: dict[Kind, Callable[[Compiler, ir.BuiltinCall], Code | None]] = {
    Kind.BARRIER: _barrier,
    Kind.VLOAD: _vector_access,
    Kind.VSTORE: _vector_access,
    Kind.ATOMIC: _atomic,
    Kind.IMAGE_READ: _image,
    Kind.IMAGE_WRITE: _image,
    Kind.ASYNC_COPY: _async_copy,
    Kind.WAIT: _wait,
}

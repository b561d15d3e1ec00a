"""Compiles the built-ins that touch or order memory. `atomics` and `copies` hold two families of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import memory_scope, pointee
from clwglint.analysis.tracing.execute.atomics import compile_atomic
from clwglint.analysis.tracing.execute.code import Code, applied
from clwglint.analysis.tracing.execute.copies import compile_copy, compile_wait
from clwglint.analysis.tracing.execute.machine import Machine, Sync
from clwglint.analysis.tracing.execute.values import INT64, Value, converter, dtype_of, row, stack, with_rows
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import BLOCK_ELEMENTS, LOCAL_FENCE, Kind, Scope
from clwglint.ir.types import SCALARS, Scalar, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler

# A pixel's offset holds its coordinates, this many bits apart.
PIXEL_BITS = 21


def _barrier(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """A barrier. A split one counts as a barrier at its wait that remembers where the arrive was."""
    if not call.arguments or not isinstance(call.arguments[0].type, Scalar):
        return compiler.possible_barrier(call)
    scope, flags = call.builtin.converges or Scope.GROUP, compiler.integer(call.arguments[0])
    visible_to, name = memory_scope(call), call.builtin.name

    def run(machine: Machine) -> None:
        given = flags(machine)
        fences = int(np.bitwise_and.reduce(given[machine.mask]) if given.ndim else given)
        # A narrow scope limits who sees global memory and images; local memory ignores it.
        fenced = fences if visible_to >= scope else fences & LOCAL_FENCE
        sync = Sync(call, scope, fenced, machine.mask, len(machine.log))
        if name.endswith("_arrive"):
            machine.arrived = sync
            return
        if name.endswith("_wait") and (first := machine.arrived):
            # Both halves must name a memory. The one that names less is the one to show.
            node = first.node if fenced & ~first.fences else call
            sync = sync._replace(node=node, fences=fenced & first.fences, arrival=first.accesses)
            machine.arrived = None
        machine.syncs.append(sync)
        if fenced != fences and visible_to is Scope.SUB_GROUP:
            machine.synchronise(call, Scope.SUB_GROUP, fences)

    return run


def _vector_access(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    """`vloadn`, `vstoren` and their forms for halves."""
    stores, element = call.builtin.kind is Kind.VSTORE, pointee(call.arguments[-1])
    assert isinstance(element, Scalar)
    site, storages = compiler.sites.get((call, stores)), compiler.accesses.targets(call.arguments[-1])
    computes = compiler.keeps_contents(storages) if stores else call in compiler.needed
    if site is None and not computes:
        return compiler.effects_below(call)
    digits = "".join(filter(str.isdigit, call.builtin.name))
    count = int(digits or 1)
    stride = element.size * (4 if count == 3 and "a_half" in call.builtin.name else count)
    type_, index = Vector(element, count) if digits else element, compiler.integer(call.arguments[-2])
    pointer, accessor = compiler.places.target(call.arguments[-1], type_, count * element.size)
    where = applied(lambda at, start: at * stride + start, index, pointer)
    data = (compiler.value if computes else compiler.effect)(call.arguments[0]) if stores else None
    convert, valued = converter(call.type), compiler.slice.storages

    def run(machine: Machine) -> Value:
        value = data(machine) if data else None
        address = where(machine)
        if site is not None:
            accessor.log(machine, address, machine.mask, site, value if computes else None)
        if computes and stores:
            accessor.store(machine, address, machine.mask, value, valued)
        return convert(accessor.load(machine, address)) if computes and not stores else None

    return run


def _block_access(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    """A sub-group block read or write. Component `k` of lane `i` is element `i + k * sub-group size`."""
    stores = call.builtin.kind is Kind.BLOCK_WRITE
    suffix, digits = re.findall(r"(?:read|write)(\D*)(\d*)", call.builtin.name)[0]
    element, count = SCALARS[BLOCK_ELEMENTS[suffix]], int(digits or 1)
    site, storages = compiler.sites.get((call, stores)), compiler.accesses.targets(call.arguments[0])
    computes = compiler.keeps_contents(storages) if stores else call in compiler.needed
    if site is None and not computes:
        return compiler.effects_below(call)
    pointer, accessor = compiler.places.target(call.arguments[0], element)
    data = (compiler.value if computes else compiler.effect)(call.arguments[1]) if stores else None
    convert, valued = converter(call.type), compiler.slice.storages

    def run(machine: Machine) -> Value:
        width = machine.sample.sub_group_size
        first = pointer(machine) + machine.lanes.linear_id % width * element.size
        addresses = [first + component * width * element.size for component in range(count)]
        value = data(machine) if data else None
        for component, address in enumerate(addresses):
            stored = row(with_rows(value, count), component) if computes and stores else None
            if site is not None:
                accessor.log(machine, address, machine.mask, site, stored)
            if stored is not None:
                accessor.store(machine, address, machine.mask, stored, valued)
        if computes and not stores:
            return convert(stack([accessor.load(machine, address) for address in addresses]))
        return None

    return run


def store_through_pointer(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """The code for `sincos`, `frexp` and the like, which store a second result. Both are made up."""
    pointer, result = call.arguments[-1], compiler.made_up_result(call)
    site, storages = compiler.sites.get((call, True)), compiler.accesses.targets(pointer)
    where, accessor = compiler.places.target(pointer, pointee(pointer))
    is_valued, valued = compiler.keeps_contents(storages), compiler.slice.storages

    def run(machine: Machine) -> Value:
        value, address = result(machine), where(machine)
        accessor.store(machine, address, machine.mask, value, valued)
        if site is not None:
            accessor.log(machine, address, machine.mask, site, value if is_valued else None)
        return value

    return run


def _image(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    """A read or write of one pixel, logged at an offset that packs its coordinates."""
    writes = call.builtin.kind is Kind.IMAGE_WRITE
    site = compiler.sites.get((call, writes))
    if site is None or len(site.storages) != 1:
        return None if call in compiler.needed else compiler.effects_below(call)
    (image,) = site.storages
    coordinates = compiler.value(call.arguments[1])
    dimensions = 3 if "3d" in str(image.variable.type) or "2d_array" in str(image.variable.type) else 2
    computes = writes and compiler.keeps_contents(site.storages)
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


MEMORY_BUILTINS: dict[Kind, Callable[[Compiler, ir.BuiltinCall], Code | None]] = {
    Kind.BARRIER: _barrier,
    Kind.VLOAD: _vector_access,
    Kind.VSTORE: _vector_access,
    Kind.BLOCK_READ: _block_access,
    Kind.BLOCK_WRITE: _block_access,
    Kind.ATOMIC: compile_atomic,
    Kind.IMAGE_READ: _image,
    Kind.IMAGE_WRITE: _image,
    Kind.ASYNC_COPY: compile_copy,
    Kind.WAIT: compile_wait,
}

"""Compiles reads and writes. A plain variable lives in a register, and anything else at an address."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage, goes_through_pointer
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.machine import ADDRESS_BITS, Machine, base_address, split
from clwglint.analysis.tracing.execute.values import (
    INT32,
    INT64,
    Mask,
    Operator,
    Value,
    converter,
    dtype_of,
    first_row,
    from_bytes,
    row,
    rows_of,
    to_bytes,
    with_rows,
    zero,
)
from clwglint.ir import nodes as ir
from clwglint.ir.types import INT, Array, Pointer, Space, Struct, Type, UnknownType, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Code, Compiler


class Accessor:
    """Reads and writes values of one type at any address within some storages, and logs that."""

    def __init__(
        self,
        storages: frozenset[Storage],
        type_: Type,
        components: tuple[int, ...] | None = None,
        size: int | None = None,
    ) -> None:
        self.type = type_
        self._bases = [(storage, base_address(storage)) for storage in sorted(storages, key=hash)]
        self._dtype = dtype_of(type_)
        width = self._dtype.itemsize
        self._steps = np.array(components or range(rows_of(type_)), INT64)[:, None] * width
        self._spans = (
            [(0, size or type_.size)] if components is None else [(c * width, width) for c in components]
        )

    def _locate(self, machine: Machine, address: Value) -> Iterator[tuple[Storage, Value, Mask]]:
        """Each storage that an address leads into, the offset there, and the lanes for which it does."""
        for storage, base in self._bases:
            offset, mask = address - base, machine.mask
            if len(self._bases) > 1:
                mask = split(mask, abs(offset) < 1 << ADDRESS_BITS - 1)[0]
            if mask is not None:
                yield storage, offset, mask

    def log(self, machine: Machine, address: Value, site: Site, value: Value = None) -> None:
        """Logs an access by the active lanes."""
        for storage, offset, mask in self._locate(machine, address):
            for start, size in self._spans:
                machine.record(site, storage, offset + start if start else offset, mask, size, value)

    def load(self, machine: Machine, address: Value) -> Value:
        """The value at each lane's address."""
        result = None
        for storage, offset, mask in self._locate(machine, address):
            value = self._load(machine, storage, offset)
            result = value if result is None else np.where(mask, value, result)
        return zero(self.type) if result is None else result

    def _load(self, machine: Machine, storage: Storage, offset: Value) -> Value:
        if isinstance(self.type, Struct) and storage.space is Space.GLOBAL:
            # Made up word by word, so that its fields look like any other data.
            words = machine.load(storage, offset + self._steps[::4], INT32)
            return to_bytes(words)[: len(self._steps)]
        if not len(self._steps):
            return machine.load(storage, offset, self._dtype)
        value = machine.load(storage, offset + self._steps, self._dtype)
        return value if rows_of(self.type) else row(value, 0)

    def store(self, machine: Machine, address: Value, value: Value, valued: set[Storage]) -> None:
        """Stores a value, if the storage is among the `valued`. What goes into buffers is not kept."""
        value = value.astype(self._dtype)
        for storage, offset, mask in self._locate(machine, address):
            if storage in valued and storage.space is not Space.GLOBAL:
                if len(self._steps):
                    machine.contents(storage).store(
                        offset + self._steps, with_rows(value, len(self._steps)), mask
                    )
                else:
                    machine.contents(storage).store(offset, first_row(value), mask)


class Places:
    """Compiles the reads, writes and addresses of variables, elements, fields and components."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._accesses = accesses = compiler.accesses
        self._in_memory = set(accesses.addressed)
        for index in accesses.outline.of(ir.Index):
            if isinstance(index.base.type, Vector):
                self._in_memory |= accesses.roots(index)

    def is_register(self, variable: ir.Variable) -> bool:
        """Whether a variable is a private scalar or vector that needs no address."""
        return (
            variable.space is Space.PRIVATE
            and not isinstance(variable.type, Array | Struct)
            and self._accesses.storage(variable) not in self._in_memory
        )

    def initialise(self, variable: ir.Variable) -> Callable[[Machine, Value], None]:
        """A function that gives a variable its first value."""
        if self.is_register(variable):
            return lambda machine, value: machine.declare(variable, value)
        storage = self._accesses.storage(variable)
        accessor, address = Accessor(frozenset((storage,)), variable.type), base_address(storage)
        return lambda machine, value: accessor.store(machine, address, value, {storage})

    def start_of(self, storage: Storage) -> Code:
        """Code for the address of a storage."""
        start = base_address(storage)
        return lambda machine: start

    def address(self, place: ir.Expr) -> Code:
        """Code for the address of a place."""
        if type(place) is ir.VarRef:
            return self.start_of(self._accesses.storage(place.variable))
        if type(place) is ir.Index:
            base = (
                self._compiler.integer(place.base)
                if goes_through_pointer(place)
                else self.address(place.base)
            )
            size = max(place.type.size, 1)
            if type(place.index) is ir.IntLiteral:
                return _displaced(base, place.index.value * size)
            index = self._compiler.integer(place.index)
            return lambda machine: base(machine) + index(machine) * size
        if type(place) is ir.Member:
            # The fields of an undefined type could be anywhere, so each stands for the whole.
            known = not isinstance(place.base.type, UnknownType)
            return _displaced(self.address(place.base), place.field.offset if known else 0)
        if type(place) is ir.Swizzle:
            whole, components = _unswizzled(place)
            return _displaced(self.address(whole), components[0] * dtype_of(place.type).itemsize)
        effect = self._compiler.effect(place)
        return lambda machine: (effect and effect(machine), np.int64(0))[1]

    def _accessor(self, place: ir.Expr) -> tuple[Code, Accessor]:
        roots = self._accesses.roots(place)
        whole, components = _unswizzled(place)
        if isinstance(whole.type, Vector) and components:
            return self.address(whole), Accessor(roots, place.type, components)
        size = whole.base.type.size if type(whole) is ir.Member and not whole.base.type.exact else None
        return self.address(whole), Accessor(roots, place.type, size=size and min(size, place.type.size))

    def _register(self, place: ir.Expr) -> ir.Variable | None:
        while isinstance(place, ir.Swizzle | ir.Member):
            place = place.base
        return place.variable if type(place) is ir.VarRef and self.is_register(place.variable) else None

    def read(self, place: ir.Expr) -> Code:
        """Code that reads a place, and logs that if the memory is shared."""
        if type(place) is ir.VarRef and self.is_register(variable := place.variable):
            unset = zero(place.type)
            return lambda machine: machine.registers.get(variable, unset)
        if name := self._compiler.slice.input_name(place):
            type_ = place.type if place.type.exact else INT
            return lambda machine: argument_value(machine, name, type_)
        if self._register(place) or not _is_in_memory(place):
            return self._part_of_value(place)
        address, accessor = self._accessor(place)
        site = self._compiler.sites.get((place, False))
        is_needed = place in self._compiler.needed

        def run(machine: Machine) -> Value:
            where = address(machine)
            if site is not None:
                accessor.log(machine, where, site)
            return accessor.load(machine, where) if is_needed or site is None else None

        return run

    def _part_of_value(self, place: ir.Expr) -> Code:
        """Code that picks a component, field or element out of a value that has no address."""
        assert isinstance(place, ir.Index | ir.Member | ir.Swizzle)
        whole, type_ = self._compiler.value(place.base), place.type
        if not rows_of(place.base.type):
            convert = converter(type_)
            return lambda machine: convert(whole(machine))
        if type(place) is ir.Swizzle:
            rows, count = list(place.components), rows_of(place.base.type) + 1
            if len(rows) == 1:
                return lambda machine: row(whole(machine), rows[0])
            return lambda machine: with_rows(whole(machine), count)[rows]
        if type(place) is ir.Member:
            start = place.field.offset
            return lambda machine: from_bytes(np.roll(whole(machine), -start, axis=0), type_)
        assert isinstance(place, ir.Index)
        index = self._compiler.integer(place.index)

        def run(machine: Machine) -> Value:
            data = to_bytes(whole(machine))
            picks = (index(machine) * type_.size + np.arange(type_.size)[:, None]) % len(data)
            return from_bytes(np.take_along_axis(data, picks, axis=0), type_)

        return run

    def assign(self, node: ir.Assign, operator: Callable[[str, Type, Type], Operator]) -> Code | None:
        """Code for an assignment; None if it is neither logged nor needed, and has no side effects."""
        compiler, target = self._compiler, node.target
        valued = compiler.slice.storages
        read_site, write_site = compiler.sites.get((node, False)), compiler.sites.get((node, True))
        computes = node in compiler.needed or not valued.isdisjoint(self._accesses.roots(target))
        if not computes and write_site is None:
            return compiler.effects_below(node)
        operand = compiler.value(node.value) if computes else compiler.effect(node.value)
        combine = _combiner(node, operator) if computes else None
        if variable := self._register(target):
            assert operand and combine
            return self._assign_register(node, variable, operand, combine)
        address, accessor = self._accessor(target)

        def run(machine: Machine) -> Value:
            given = operand(machine) if operand else None
            where = address(machine)
            if read_site is not None:
                accessor.log(machine, where, read_site)
            old = new = None
            if combine:
                old = accessor.load(machine, where) if node.op else None
                new = combine(old, given)
                accessor.store(machine, where, new, valued)
            if write_site is not None:
                accessor.log(machine, where, write_site, new)
            return old if node.postfix else new

        return run

    def _assign_register(
        self, node: ir.Assign, variable: ir.Variable, operand: Code, combine: Operator
    ) -> Code:
        current, postfix = self.read(node.target), node.postfix
        count, unset = rows_of(variable.type), zero(variable.type)
        rows = list(_unswizzled(node.target)[1]) if count else []

        def run(machine: Machine) -> Value:
            given, old = operand(machine), current(machine)
            whole = new = combine(old, given)
            if rows:
                before = with_rows(machine.registers.get(variable, unset), count + 1)
                part = with_rows(new, len(rows))
                whole = np.array(np.broadcast_to(before, (count + 1, max(before.shape[1], part.shape[1]))))
                whole[rows] = part
                whole = whole[:count]
            machine.assign(variable, whole)
            return old if postfix else new

        return run


def _combiner(node: ir.Assign, operator: Callable[[str, Type, Type], Operator]) -> Operator:
    """The function that gives an assignment's new value, from the old one and the right side."""
    type_ = node.target.type
    convert = converter(type_)
    if node.op is None:
        is_converted = node.value.type is type_
        return (lambda old, given: given) if is_converted else (lambda old, given: convert(given))
    if isinstance(type_, Pointer):
        step = max(type_.target.size, 1) * (-1 if node.op == "-" else 1)
        return lambda old, given: old + first_row(given).astype(INT64) * step
    wide = node.operation_type or type_
    apply, widen = operator(node.op, wide, node.value.type), converter(wide)
    if wide is type_ is node.value.type and not isinstance(type_, UnknownType):
        return apply
    return lambda old, given: convert(apply(widen(old), widen(given)))


def _displaced(base: Code, distance: int) -> Code:
    step = np.uint64(distance % (1 << 64)).astype(INT64)
    return (lambda machine: base(machine) + step) if distance else base


def _unswizzled(place: ir.Expr) -> tuple[ir.Expr, tuple[int, ...]]:
    """The vector below any swizzles, and the components that they pick of it."""
    components: tuple[int, ...] = ()
    while type(place) is ir.Swizzle:
        picks = place.components
        components = tuple(picks[at % len(picks)] for at in components) if components else picks
        place = place.base
    return place, components


def _is_in_memory(place: ir.Expr) -> bool:
    """False for a part of a temporary, such as `f(x).y`."""
    while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
        if goes_through_pointer(place):
            return True
        place = place.base
    return type(place) is ir.VarRef

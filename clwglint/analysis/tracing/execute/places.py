"""Compiles reads and writes. A plain variable lives in a register, and anything else at an address."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import Storage, goes_through_pointer
from clwglint.analysis.tracing.execute.accessors import Accessor, accessor_for
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.code import Code, applied, applied_with, fixed
from clwglint.analysis.tracing.execute.machine import Machine, base_address
from clwglint.analysis.tracing.execute.values import (
    INT64,
    Operator,
    Value,
    constant,
    converter,
    dtype_of,
    from_bytes,
    operator_for,
    row,
    rows_of,
    to_bytes,
    with_rows,
    zero,
)
from clwglint.ir import nodes as ir
from clwglint.ir.types import INT, LONG, Array, Pointer, Space, Struct, Type, UnknownType, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler

_NO_OFFSET = np.int64(0)


class Places:
    """Compiles the reads, writes and addresses of variables, elements, fields and components."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._accesses = accesses = compiler.accesses
        self._in_memory = set(accesses.addressed)
        for index in accesses.outline.of(ir.Index):
            if isinstance(index.base.type, Vector):
                self._in_memory |= accesses.roots(index)
        self._register_reads: dict[ir.Variable, Code] = {}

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
        accessor = accessor_for(frozenset((storage,)), variable.type)
        return lambda machine, value: accessor.store(machine, _NO_OFFSET, machine.mask, value, (storage,))

    def start_of(self, storage: Storage) -> Code:
        """Code for the address of a storage."""
        return fixed(base_address(storage))

    def address(self, place: ir.Expr, shift: int = 0) -> Code:
        """Code for the address of a place, plus some bytes. All constant parts of it are added at once."""
        if type(place) is ir.VarRef:
            return fixed(constant(int(base_address(self._accesses.storage(place.variable))) + shift, INT64))
        if type(place) is ir.Index:
            base, size = (
                self.pointer if goes_through_pointer(place) else self.address,
                max(place.type.size, 1),
            )
            if type(place.index) is ir.IntLiteral:
                return base(place.base, shift + place.index.value * size)
            return applied(_element_of_size(size), base(place.base, shift), self._compiler.value(place.index))
        if type(place) is ir.Member:
            # The fields of an undefined type could be anywhere, so each stands for the whole.
            known = not isinstance(place.base.type, UnknownType)
            return self.address(place.base, shift + (place.field.offset if known else 0))
        if type(place) is ir.Swizzle:
            whole, components = _unswizzled(place)
            return self.address(whole, shift + components[0] * dtype_of(place.type).itemsize)
        effect, nowhere = self._compiler.effect(place), constant(shift, INT64)
        return lambda machine: (effect and effect(machine), nowhere)[1]

    def pointer(self, node: ir.Expr, shift: int) -> Code:
        """Code for the value of a pointer, plus some bytes."""
        if type(node) is ir.AddressOf:
            self._compiler.needed.add(node)
            return self.address(node.place, shift)
        pointer = self._compiler.integer(node)
        return applied_with(operator.add, pointer, constant(shift, INT64)) if shift else pointer

    def target(self, pointer: ir.Expr, type_: Type, size: int | None = None) -> tuple[Code, Accessor]:
        """What accesses a type through a pointer, and before it the code for the address that it takes."""
        accessor = accessor_for(self._accesses.targets(pointer), type_, size=size)
        return self.pointer(pointer, -int(accessor.origin)), accessor

    def _accessor(self, place: ir.Expr) -> tuple[Code, Accessor]:
        roots = self._accesses.roots(place)
        whole, components = _unswizzled(place)
        if isinstance(whole.type, Vector) and components:
            accessor = accessor_for(roots, place.type, components)
        else:
            size = whole.base.type.size if type(whole) is ir.Member and not whole.base.type.exact else None
            accessor = accessor_for(roots, place.type, size=size and min(size, place.type.size))
        return self.address(whole, -int(accessor.origin)), accessor

    def _register(self, place: ir.Expr) -> ir.Variable | None:
        while isinstance(place, ir.Swizzle | ir.Member):
            place = place.base
        return place.variable if type(place) is ir.VarRef and self.is_register(place.variable) else None

    def read(self, place: ir.Expr) -> Code:
        """Code that reads a place, and logs that if the memory is shared."""
        if type(place) is ir.VarRef:
            variable = place.variable
            if variable not in self._register_reads and self.is_register(variable):
                self._register_reads[variable] = _register_read(variable)
            if variable in self._register_reads:
                return self._register_reads[variable]
        if name := self._compiler.slice.input_name(place):
            type_ = place.type if place.type.exact else INT
            return lambda machine: argument_value(machine, name, type_)
        if self._register(place) or not _is_in_memory(place):
            return self._part_of_value(place)
        address, accessor = self._accessor(place)
        site = self._compiler.sites.get((place, False))
        if site is None:
            return lambda machine: accessor.load(machine, address(machine))
        is_needed = place in self._compiler.needed

        def run(machine: Machine) -> Value:
            where = address(machine)
            accessor.log(machine, where, machine.mask, site)
            return accessor.load(machine, where) if is_needed else None

        return run

    def _part_of_value(self, place: ir.Expr) -> Code:
        """Code that picks a component, field or element out of a value that has no address."""
        assert isinstance(place, ir.Index | ir.Member | ir.Swizzle)
        whole, type_ = self._compiler.value(place.base), place.type
        if not rows_of(place.base.type):
            return applied(converter(type_), whole)
        if type(place) is ir.Swizzle:
            return applied(_picker(place.components), whole)
        if type(place) is ir.Member:
            start = place.field.offset
            return applied(lambda data: from_bytes(np.roll(data, -start, axis=0), type_), whole)
        assert isinstance(place, ir.Index)

        def pick(value: Value, index: Value) -> Value:
            data = to_bytes(value)
            picks = (index * type_.size + np.arange(type_.size)[:, None]) % len(data)
            return from_bytes(np.take_along_axis(data, picks, axis=0), type_)

        return applied(pick, whole, self._compiler.integer(place.index))

    def assign(self, node: ir.Assign) -> Code | None:
        """Code for an assignment; None if it is neither logged nor needed, and has no side effects."""
        compiler, target = self._compiler, node.target
        valued = compiler.slice.storages
        read_site, write_site = compiler.sites.get((node, False)), compiler.sites.get((node, True))
        computes = node in compiler.needed or not valued.isdisjoint(self._accesses.roots(target))
        if not computes and write_site is None:
            return compiler.effects_below(node)
        operand = compiler.value(node.value) if computes else compiler.effect(node.value)
        combine = _combiner(node) if computes else None
        if variable := self._register(target):
            assert operand and combine
            return self._assign_register(node, variable, operand, combine)
        address, accessor = self._accessor(target)

        def run(machine: Machine) -> Value:
            given = operand(machine) if operand else None
            where = address(machine)
            if read_site is not None:
                accessor.log(machine, where, machine.mask, read_site)
            old = new = None
            if combine:
                old = accessor.load(machine, where) if node.op else None
                new = combine(old, given)
                accessor.store(machine, where, machine.mask, new, valued)
            if write_site is not None:
                accessor.log(machine, where, machine.mask, write_site, new)
            return old if node.postfix else new

        return run

    def _assign_register(
        self, node: ir.Assign, variable: ir.Variable, operand: Code, combine: Operator
    ) -> Code:
        current, postfix = self.read(node.target), node.postfix
        count = rows_of(variable.type)
        if count and (components := _unswizzled(node.target)[1]):
            whole, replace = _register_read(variable), _replacer(components, count)

            def assign_components(machine: Machine) -> Value:
                given, old = operand(machine), current(machine) if node.op else None
                new = combine(old, given)
                machine.assign(variable, replace(whole(machine), new))
                return old if postfix else new

            return assign_components

        def run(machine: Machine) -> Value:
            given, old = operand(machine), current(machine)
            machine.assign(variable, new := combine(old, given))
            return old if postfix else new

        return run


def _register_read(variable: ir.Variable) -> Code:
    unset = zero(variable.type)
    return lambda machine: machine.registers.get(variable, unset)


@lru_cache(maxsize=256)
def _element_of_size(size: int) -> Operator:
    """The function that gives an element's address, from that of the first and an index."""
    widen, scalar = converter(LONG), constant(size, INT64)
    array = np.asarray(scalar)

    def element(start: Value, index: Value) -> Value:
        index = widen(index)
        distance = index * (array if index.ndim else scalar)
        return start + distance if start.ndim or start else distance

    return element


@lru_cache(maxsize=256)
def _picker(components: tuple[int, ...]) -> Callable[[Value], Value]:
    """The function that picks some components of a vector."""
    if len(components) == 1:
        return lambda vector: row(vector, components[0])
    rows = np.array(components)
    return lambda vector: np.atleast_2d(vector).take(rows, axis=0, mode="wrap")


@lru_cache(maxsize=256)
def _replacer(components: tuple[int, ...], count: int) -> Operator:
    """The function that gives a vector of `count` components with some of them replaced."""
    rows = np.array(components)
    room = count + (count in components)  # `hi` of three components names a fourth

    def replace(vector: Value, part: Value) -> Value:
        vector = with_rows(vector, room)
        width = part.shape[-1] if part.ndim else 1
        whole = vector.repeat(width, axis=1) if vector.shape[1] < width else vector.copy()
        whole[rows] = with_rows(part, len(rows)) if part.ndim == 2 else part
        return whole[:count]

    return replace


def _combiner(node: ir.Assign) -> Operator:
    """The function that gives an assignment's new value, from the old one and the right side."""
    type_ = node.target.type
    convert = converter(type_)
    if node.op is None:
        is_converted = node.value.type is type_
        return (lambda old, given: given) if is_converted else (lambda old, given: convert(given))
    if isinstance(type_, Pointer):
        step = max(type_.target.size, 1) * (-1 if node.op == "-" else 1)
        return _element_of_size(step)
    wide = node.operation_type or type_
    apply, widen = operator_for(node.op, wide, node.value.type), converter(wide)
    if wide is type_ is node.value.type and not isinstance(type_, UnknownType):
        return apply
    return lambda old, given: convert(apply(widen(old), widen(given)))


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

"""Addresses, and loads through them.

Only private memory is followed. A load from shared memory is as uniform as its address, which is what
makes a value published through local memory uniform. If a race spoils that, the race is the finding.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce

from clwglint.analysis.affine import polynomials
from clwglint.analysis.uniformity.arithmetic import with_form
from clwglint.analysis.uniformity.causes import Step
from clwglint.analysis.uniformity.geometry import Geometry
from clwglint.analysis.uniformity.state import Slot, State
from clwglint.analysis.uniformity.values import (
    GROUP_UNIFORM,
    UNIFORM,
    Target,
    Value,
    blurred,
    derived,
    extract,
    join,
)
from clwglint.ir.builtins import Scope
from clwglint.ir.nodes import Expr, Variable
from clwglint.ir.types import Space, Struct, Type, Vector

# The fields of an array's elements are told apart at an unknown index up to this length.
_MOST_ELEMENTS = 16


def address_of(variable: Variable) -> Value:
    if variable.space is not Space.PRIVATE:
        return UNIFORM
    return Value(Scope.LAUNCH, targets=(Target(variable, 0, 0, variable.type.size),))


def _with_targets(value: Value, targets: list[Target]) -> Value:
    return Value(value.scope, value.cause, None, tuple(dict.fromkeys(targets)))


def part_address(address: Value, offset: int, size: int) -> Value:
    """The address of a field, or of an array as a whole: a pointer made from it stays within it."""
    if not address.targets:
        return derived(address)
    targets = [
        target
        if start is None
        else Target(target.variable, start + offset, start + offset, start + offset + size)
        for target in address.targets
        for start in (target.offset,)
    ]
    return _with_targets(address, targets)


def _has_parts(element: Type) -> bool:
    return type(element) is Struct or (type(element) is Vector and not element.element.is_float)


def element_address(geometry: Geometry, pointer: Value, index: Value, element: Type) -> Value:
    """The address `&pointer[index]`."""
    known, size = index.constant, element.size
    if known == 0:
        return pointer
    if not pointer.targets:
        base, offset = pointer.polynomial, index.polynomial
        if base is None or offset is None or not size or (pointer.cause is None and index.cause is None):
            return derived(pointer, index)
        return with_form(geometry, polynomials.add(base, offset, size), pointer, index)
    targets = []
    for target in pointer.targets:
        if target.offset is not None and known is not None:
            targets.append(target._replace(offset=target.offset + known * size))
        elif _has_parts(element) and 0 < target.high - target.low <= _MOST_ELEMENTS * size:
            targets += [target._replace(offset=offset) for offset in range(target.low, target.high, size)]
        else:
            targets.append(target._replace(offset=None))
    return _with_targets(derived(pointer, index), targets)


def slots(address: Value, size: int) -> Iterator[tuple[Slot, bool]]:
    """The bytes that an access may touch, and for each whether it would touch all of them."""
    for variable, offset, low, high in address.targets:
        if offset is None:
            yield Slot(variable, low, high), False
        else:
            yield Slot(variable, offset, offset + size), True


def at_address(value: Value, address: Value, node: Expr) -> Value:
    """What `node` reads, where the memory holds `value` and each item has its own `address`."""
    if address.scope >= value.scope and not value.cells:
        return value
    where = derived(address).through(Step.LOADED, node)
    return value if where.cause is None and value.cells else value.map(lambda part: blurred(part, where))


def load(state: State, address: Value, node: Expr, size: int) -> Value:
    """The value of the `size` bytes that `node` reads at an address."""
    if not address.targets:
        return at_address(GROUP_UNIFORM, address, node)
    options = (
        state.read(slot) if whole else blurred(state.read(slot)) for slot, whole in slots(address, size)
    )
    return at_address(reduce(partial(join, state.geometry), options), address, node)


def element_of(geometry: Geometry, array: Value, size: int, index: Value, node: Expr) -> Value:
    """An element of an array or vector of `size` bytes."""
    known, each = index.constant, node.type.size
    if known is not None:
        return extract(array, size, known * each, (known + 1) * each)
    if array.cells and _has_parts(node.type) and 0 < size <= _MOST_ELEMENTS * each:
        elements = (extract(array, size, start, start + each) for start in range(0, size, each))
        return at_address(reduce(partial(join, geometry), elements), index, node)
    return at_address(blurred(array), index, node)

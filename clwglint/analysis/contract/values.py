"""The values of one work-item: numbers that are known wholly or up to a multiple, and addresses."""

from __future__ import annotations

from math import gcd
from typing import NamedTuple, TypeAlias

from clwglint.ir import nodes as ir
from clwglint.ir.folding import COMPARISONS, convert_number, fold_binary
from clwglint.ir.types import BOOL, Scalar, Type

# What a value comes from, as bits.
IDS = 1
GUESSED_ID = 2  # an id of a launch that is not known
CLAMPED = 4  # data, taken to be at the bound that it is clamped to
SHARED_TEST = 8  # an undecided test that all items share, so it may switch code off altogether
PICKING_TEST = 16  # an undecided test that is no mere bound, so it may pick out any items
FIRST_LOOP = 32  # each loop further in has the next bit


class Number(NamedTuple):
    """A number that is `value` plus some multiple of `step`: exact for a step of 0, and unknown for 1."""

    value: int | float
    step: int = 0
    sources: int = 0

    def with_sources(self, sources: int) -> Number:
        """The same number, noted as coming from these sources too."""
        return Number(self.value, self.step, self.sources | sources)


class Address(NamedTuple):
    """A place in a variable, or with `is_buffer`, in what a kernel's parameter points to."""

    variable: ir.Variable
    is_buffer: bool
    offset: Number  # bytes
    cast: ir.Cast | None = None  # the latest that made the target wider

    @property
    def sources(self) -> int:
        return self.offset.sources

    def with_sources(self, sources: int) -> Address:
        return self._replace(offset=self.offset.with_sources(sources))

    def moved(self, count: Number, size: int) -> Address:
        """The address `count` elements of `size` bytes further on."""
        return self._replace(offset=add(self.offset, multiply(count, Number(size))))


Value: TypeAlias = Number | Address
ZERO, ONE, UNKNOWN = Number(0), Number(1), Number(0, 1)


def unknown(*origins: Value) -> Number:
    """An unknown that comes from these values."""
    sources = 0
    for origin in origins:
        sources |= origin.sources
    return Number(0, 1, sources)


def as_number(value: Value) -> Number:
    return value if isinstance(value, Number) else unknown(value)


def add(left: Number, right: Number) -> Number:
    return Number(left.value + right.value, gcd(left.step, right.step), left.sources | right.sources)


def multiply(left: Number, right: Number) -> Number:
    a, b = int(left.value), int(right.value)
    step = gcd(a * right.step, b * left.step, left.step * right.step)
    # Only alignment is asked of an inexact number, so its step can be kept small.
    step = step and gcd(step, 256)
    return Number(a * b % step if step else a * b, step, left.sources | right.sources)


def operate(op: str, left: Number, right: Number, kind: Type) -> Number:
    """The result of a binary operator on operands of type `kind`. Floats are only compared."""
    sources = left.sources | right.sources
    if type(kind) is not Scalar or (kind.is_float and op not in COMPARISONS):
        return Number(0, 1, sources)
    if not (left.step or right.step):
        if op in COMPARISONS:
            return Number(int(COMPARISONS[op](left.value, right.value)), 0, sources)
        result = fold_binary(op, int(left.value), int(right.value), kind)
        return Number(0, 1, sources) if result is None else Number(result, 0, sources)
    if op in ("+", "-"):
        return add(left, right if op == "+" else right._replace(value=-right.value))
    if op == "*":
        return multiply(left, right)
    if op == "<<" and not right.step:
        return multiply(left, right._replace(value=1 << int(right.value) % (8 * kind.size)))
    if op == "&" and not right.step:
        return Number(0, int(right.value) & -int(right.value), sources)
    return Number(0, 1, sources)


def convert(number: Number, origin: Type, kind: Type) -> Number:
    """The number after a cast from type `origin` to type `kind`."""
    if type(kind) is not Scalar or type(origin) is not Scalar:
        return unknown(number)
    if number.step:
        return unknown(number) if kind.is_float or origin.is_float or kind is BOOL else number
    result = convert_number(number.value, kind)
    return unknown(number) if result is None else Number(result, 0, number.sources)


def merge(one: Value, other: Value) -> Value:
    """What holds of both values."""
    if one == other:
        return one
    if isinstance(one, Address) and isinstance(other, Address) and one[:2] == other[:2]:
        return one._replace(offset=as_number(merge(one.offset, other.offset)))
    if isinstance(one, Number) and isinstance(other, Number) and type(one.value - other.value) is int:
        step = gcd(one.step, other.step, int(one.value - other.value))
        return Number(one.value, step, one.sources | other.sources)
    return unknown(one, other)


def forgotten(value: Value) -> Value:
    """The value after changes that were not followed. A pointer is taken to stay in its memory."""
    return value._replace(offset=unknown(value)) if isinstance(value, Address) else unknown(value)

"""C's values and operators, for many work-items at once.

A scalar is a NumPy scalar when all lanes agree, else an array with an entry for each lane. A vector has
a row for each component, of one column or of one for each lane. A struct is a vector of its bytes, and
a pointer an int64. NumPy's own integer types give C's widths and wrap-around.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from clwglint.ir.types import BOOL, DOUBLE, LONG, Array, Pointer, Scalar, Struct, Type, UnknownType, Vector

Value: TypeAlias = Any
Mask: TypeAlias = Any  # a bool for each lane, at least one of them set; None where no lane is active
DType: TypeAlias = np.dtype[Any]

INT32, INT64, UINT64, BYTE = np.dtype("i4"), np.dtype("i8"), np.dtype("u8"), np.dtype("u1")
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_TYPED = (Scalar, Vector, Pointer)
# A multiplier and a shift: as scalars, and as arrays, which NumPy combines faster with other arrays.
_MIXERS = [(make(0x9E3779B97F4A7C15), make(29)) for make in (np.uint64, partial(np.array, dtype=UINT64))]
_MOST_ROWS = 1 << 12


@lru_cache(maxsize=1024)
def dtype_of(type_: Type) -> DType:
    """The NumPy type of a value's components."""
    if isinstance(type_, Vector):
        type_ = type_.element
    if isinstance(type_, Scalar):
        return np.dtype(f"{'f' if type_.is_float else 'i' if type_.signed else 'u'}{type_.size}")
    if isinstance(type_, Struct | Array):
        return BYTE
    return INT32 if isinstance(type_, UnknownType) else INT64


def rows_of(type_: Type) -> int:
    """The number of components; 0 for a scalar."""
    if isinstance(type_, Vector):
        return type_.count
    return max(1, min(type_.size, _MOST_ROWS)) if isinstance(type_, Struct | Array) else 0


@lru_cache(maxsize=1024)
def zero(type_: Type) -> Value:
    """The value of a type whose bits are all 0."""
    rows, dtype = rows_of(type_), dtype_of(type_)
    return np.zeros((rows, 1), dtype) if rows else dtype.type(0)


@lru_cache(maxsize=4096)
def constant(number: float, dtype: DType) -> Value:
    """A number as a NumPy scalar. An integer wraps around to fit."""
    if dtype.kind == "f":
        return dtype.type(number)
    return np.uint64(int(number) % (1 << 64)).astype(dtype)


@cache
def _scalar_caster(dtype: DType) -> Callable[[Value], Value]:
    # Looking a scalar up is five times faster than converting it. Floats cannot be: 0.0 equals -0.0.
    return dtype.type if dtype.kind == "f" else lru_cache(maxsize=4096, typed=True)(dtype.type)


@cache
def caster(dtype: DType) -> Callable[[Value], Value]:
    """A function that converts each component of a value."""
    cast = _scalar_caster(dtype)
    return lambda value: value.astype(dtype, copy=False) if type(value) is np.ndarray else cast(value)


@lru_cache(maxsize=1024)
def converter(type_: Type) -> Callable[[Value], Value]:
    """A function that converts any value to a type, even where missing definitions leave them unrelated."""
    if isinstance(type_, UnknownType):
        return lambda value: value
    dtype, rows = dtype_of(type_), rows_of(type_)
    cast, cast_scalar = caster(dtype), _scalar_caster(dtype)
    if type_ is BOOL:
        return lambda value: cast(first_row(value) != 0)
    if rows:
        return lambda value: with_rows(cast(value), rows)

    def convert(value: Value) -> Value:
        if type(value) is not np.ndarray:
            return cast_scalar(value)
        return value.astype(dtype) if value.ndim == 1 else cast(first_row(value))

    return convert


def has_any(truths: Value) -> bool:
    """`truths.any()`, which takes ten times as long for the lanes of a run."""
    return 1 in truths.tobytes()


def has_all(truths: Value) -> bool:
    """`truths.all()`, likewise."""
    return 0 not in truths.tobytes()


def first_row(value: Value) -> Value:
    """A scalar as it is, or a vector's first component."""
    return row(value, 0) if value.ndim == 2 else value


def row(vector: Value, at: int) -> Value:
    """One component of a vector."""
    at %= len(vector)
    return vector[at, 0] if vector.shape[1] == 1 else vector[at]


def with_rows(value: Value, rows: int) -> Value:
    """A value as a vector of this many components, cut short or repeated as needed."""
    if value.ndim < 2:
        return value.reshape(1, -1).repeat(rows, axis=0)
    return value if len(value) == rows else value.take(np.arange(rows), axis=0, mode="wrap")


def with_columns(value: Value, lanes: int) -> Value:
    """A value with an entry for each lane, even if all lanes agree on it."""
    return value if value.ndim and value.shape[-1] == lanes else value.repeat(lanes, axis=-1)


def stack(parts: Sequence[Value]) -> Value:
    """The vector that has the components of some scalars and vectors, in order."""
    if not any(part.ndim for part in parts):
        return np.array(parts)[:, None]
    blocks = [part if part.ndim == 2 else part.reshape(1, -1) for part in parts]
    width = max(block.shape[1] for block in blocks)
    return np.concatenate([with_columns(block, width) for block in blocks])


def to_bytes(value: Value) -> Value:
    """The bytes of a value, as a vector."""
    columns = np.ascontiguousarray((value if value.ndim == 2 else value.reshape(1, -1)).T)
    return columns.view(BYTE).T


def from_bytes(data: Value, type_: Type) -> Value:
    """The value of a type that has these bytes."""
    dtype, rows = dtype_of(type_), rows_of(type_)
    data = with_rows(data, dtype.itemsize * (rows or 1))
    value = np.ascontiguousarray(data.T).view(dtype).T
    return value if rows else row(value, 0)


def at_lane(value: Value, lane: int) -> Value:
    """What one lane holds of a scalar."""
    return value[lane] if value.ndim else value


def mix(bits: Value) -> Value:
    """A hash of 64-bit integers that is the same in every run."""
    bits = caster(UINT64)(bits)
    odd, half = _MIXERS[bits.ndim > 0]
    bits = (bits + odd) * odd
    return (bits ^ (bits >> half)) * odd >> half


@lru_cache(maxsize=64)
def _weights(rows: int) -> Value:
    return mix(np.arange(rows))[:, None]


def as_word(value: Value) -> Value:
    """For each lane, a scalar's bits or a hash of a vector's, as a uint64."""
    unsigned = _UNSIGNED[value.dtype.itemsize]
    bits = caster(UINT64)(value.view(unsigned) if value.dtype.kind == "f" else caster(unsigned)(value))
    if bits.ndim < 2:
        return bits
    return row((mix(bits) * _weights(len(bits))).sum(axis=0, keepdims=True), 0)


def digest(*values: Value) -> Value:
    """A hash of some values for each lane, equal where the values are."""
    total = np.uint64(0)
    for value in values:
        total = mix(total) + as_word(value)
    return total


def _are_natural_scalars(left: Value, right: Value) -> bool:
    """Whether Python's operators, which are faster on scalars than NumPy's functions, round as C's do."""
    return not (left.ndim or right.ndim) and left >= 0 and right > 0


def _remainder(left: Value, right: Value) -> Value:
    kind = left.dtype.kind
    if kind == "u" or (kind == "i" and _are_natural_scalars(left, right)):
        return left % right
    return np.fmod(left, right)


def _divide(left: Value, right: Value) -> Value:
    kind = left.dtype.kind
    if kind == "f":
        return left / right
    if kind == "u" or _are_natural_scalars(left, right):
        return left // right
    return (left - np.fmod(left, right)) // right


def _shift_count(left: Value, right: Value) -> Value:
    dtype = left.dtype
    return caster(dtype)(right if right.ndim else right[()]) & (dtype.itemsize * 8 - 1)


Operator: TypeAlias = Callable[[Value, Value], Value]
ARITHMETIC: dict[str, Operator] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << _shift_count(left, right),
    ">>": lambda left, right: left >> _shift_count(left, right),
}
COMPARISONS: dict[str, Operator] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": np.logical_and,
    "||": np.logical_or,
}


def operator_for(op: str, left: Type, right: Type) -> Operator:
    """The function that applies a binary operator to operands of these types."""
    if isinstance(left, _TYPED) and isinstance(right, _TYPED):
        return ARITHMETIC.get(op) or COMPARISONS[op]
    return _untyped(op)


@cache
def _untyped(op: str) -> Operator:
    """The function for an operator whose operands have no defined type: integers, unless one is a float."""
    apply = ARITHMETIC.get(op) or COMPARISONS[op]
    takes_floats = op not in ("%", "&", "|", "^", "<<", ">>")

    def evaluate(left: Value, right: Value) -> Value:
        is_float = takes_floats and "f" in (left.dtype.kind, right.dtype.kind)
        widen = converter(DOUBLE if is_float else LONG)
        return apply(widen(left), widen(right))

    return evaluate

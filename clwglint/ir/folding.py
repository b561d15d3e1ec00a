"""Integer arithmetic as OpenCL C does it, for constant expressions and for `#if`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping

from clwglint.ir.nodes import (
    Binary,
    Cast,
    Conditional,
    Expr,
    FloatLiteral,
    IntLiteral,
    Logical,
    Unary,
    Variable,
    VarRef,
)
from clwglint.ir.types import BOOL, Scalar

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_INTEGER_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
}  # fmt: skip


def wrap(value: int, kind: Scalar) -> int:
    """The value once converted to an integer type."""
    if kind is BOOL:
        return int(value != 0)
    bits = 8 * kind.size
    value &= (1 << bits) - 1
    return value - (1 << bits) if kind.signed and value >> (bits - 1) else value


def fold_unary(op: str, value: int, kind: Scalar) -> int:
    return int(not value) if op == "!" else wrap({"+": value, "-": -value, "~": ~value}[op], kind)


def fold_binary(op: str, left: int, right: int, kind: Scalar) -> int | None:
    """`kind` is the type of the operands. None for a division by zero."""
    if op in _INTEGER_OPERATORS:
        return wrap(_INTEGER_OPERATORS[op](left, right), kind)
    if op in COMPARISONS:
        return int(COMPARISONS[op](left, right))
    if op in ("<<", ">>"):
        count = right % (8 * kind.size)
        return wrap(left << count if op == "<<" else left >> count, kind)
    if right == 0:
        return None
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return wrap(quotient if op == "/" else left - quotient * right, kind)


def constant_value(expr: Expr, constants: Mapping[Variable, int | float]) -> int | float | None:
    """The value of a scalar expression of literals and of the given variables, if it is one."""
    kind = expr.type
    if not isinstance(kind, Scalar):
        return None
    if isinstance(expr, IntLiteral | FloatLiteral):
        return expr.value
    if isinstance(expr, VarRef):
        return constants.get(expr.variable)
    if not isinstance(expr, Cast | Unary | Binary | Logical | Conditional):
        return None
    values = []
    for operand in expr.children():
        value = constant_value(operand, constants) if isinstance(operand, Expr) else None
        if value is None:
            return None
        values.append(value)
    return _apply(expr, values, kind)


def _apply(expr: Expr, values: list[int | float], kind: Scalar) -> int | float | None:
    match expr, values:
        case Cast(), [value]:
            return convert_number(value, kind)
        case Conditional(), [condition, then, otherwise]:
            return then if condition else otherwise
        case Logical(op=op), _:
            return int(all(values) if op == "&&" else any(values))
        case Unary(op=op), [int(value)]:
            return fold_unary(op, value, kind)
        case Unary(op="-"), [value]:
            return -value
        case Binary(op=op, left=Expr(type=Scalar() as operands)), [int(left), int(right)]:
            return fold_binary(op, left, right, operands)
        case Binary(op=op), [left, right]:
            quotient = left / right if right else None
            return {"+": left + right, "-": left - right, "*": left * right, "/": quotient}.get(op)
    return None


def convert_number(value: int | float, kind: Scalar) -> int | float | None:
    if kind.is_float:
        return float(value)
    if kind is BOOL:
        return int(value != 0)
    return wrap(int(value), kind) if math.isfinite(value) else None

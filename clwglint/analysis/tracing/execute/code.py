"""Compiled code, and the ways to build it from functions of values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.values import Operator, Value

Code: TypeAlias = Callable[[Machine], Value]


def fixed(value: Value) -> Code:
    """Code that always gives one value."""
    return lambda machine: value


def applied(function: Callable[..., Value], *operands: Code) -> Code:
    """Code that computes some operands in order, and applies a function to them."""
    if len(operands) == 1:
        return _unary(function, *operands)
    if len(operands) == 2:
        return _binary(function, *operands)
    return lambda machine: function(*[operand(machine) for operand in operands])


def _unary(function: Callable[[Value], Value], operand: Code) -> Code:
    return lambda machine: function(operand(machine))


def _binary(function: Operator, left: Code, right: Code) -> Code:
    return lambda machine: function(left(machine), right(machine))


def applied_with(function: Operator, left: Code, scalar: Value) -> Code:
    """Code that applies a function to an operand and a constant."""
    array = np.asarray(scalar)  # NumPy is fastest when both operands are arrays, or neither
    return lambda machine: function(value := left(machine), array if value.ndim else scalar)

"""Code for operations whose result depends on their operands alone.

Values are never changed in place, so an operation that is given the very objects that it last had gives
its last result again. What a loop, a helper's next call or the next run leaves alone is so computed once.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import is_
from typing import TypeAlias

import numpy as np

from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.values import Operator, Value

Code: TypeAlias = Callable[[Machine], Value]

_NOT_YET: Value = object()


def fixed(value: Value) -> Code:
    """Code that always gives one value."""
    return lambda machine: value


def applied(function: Callable[..., Value], *operands: Code) -> Code:
    """Code that computes some operands in order, and applies a function to them."""
    if len(operands) == 1:
        return _Unary(function, *operands).run
    return _Binary(function, *operands).run if len(operands) == 2 else _Variadic(function, operands).run


def applied_with(function: Operator, left: Code, right: Value) -> Code:
    """Code that applies a function to an operand and a constant."""
    return _WithConstant(function, left, right).run


# These are classes because a closure would be several objects for the collector, and a kernel has thousands.
class _Unary:
    __slots__ = ("_function", "_last", "_operand", "_result")

    def __init__(self, function: Callable[[Value], Value], operand: Code) -> None:
        self._function, self._operand = function, operand
        self._last = self._result = _NOT_YET

    def run(self, machine: Machine) -> Value:
        value = self._operand(machine)
        if value is not self._last:
            self._result, self._last = self._function(value), value
        return self._result


class _WithConstant:
    __slots__ = ("_array", "_function", "_last", "_left", "_result", "_scalar")

    def __init__(self, function: Operator, left: Code, right: Value) -> None:
        self._function, self._left = function, left
        # NumPy is fastest when both operands are arrays, or neither.
        self._scalar, self._array = right, np.asarray(right)
        self._last = self._result = _NOT_YET

    def run(self, machine: Machine) -> Value:
        left = self._left(machine)
        if left is not self._last:
            self._result, self._last = self._function(left, self._array if left.ndim else self._scalar), left
        return self._result


class _Binary:
    __slots__ = ("_function", "_last_left", "_last_right", "_left", "_result", "_right")

    def __init__(self, function: Operator, left: Code, right: Code) -> None:
        self._function, self._left, self._right = function, left, right
        self._last_left = self._last_right = self._result = _NOT_YET

    def run(self, machine: Machine) -> Value:
        left, right = self._left(machine), self._right(machine)
        if left is not self._last_left or right is not self._last_right:
            self._result, self._last_left, self._last_right = self._function(left, right), left, right
        return self._result


class _Variadic:
    __slots__ = ("_function", "_last", "_operands", "_result")

    def __init__(self, function: Callable[..., Value], operands: tuple[Code, ...]) -> None:
        self._function, self._operands = function, operands
        self._last: list[Value] | None = None
        self._result = _NOT_YET

    def run(self, machine: Machine) -> Value:
        values = [operand(machine) for operand in self._operands]
        if self._last is None or not all(map(is_, values, self._last)):
            self._result, self._last = self._function(*values), values
        return self._result

"""The functions that the libraries of C, C++, Python and NumPy share; chiefly arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from clwglint.host import numbers
from clwglint.host.numbers import ONE, Sample
from clwglint.host.state.machine import Handler, Invocation, Machine
from clwglint.host.state.values import LENGTH, Array, Unknown, Value


def apply(function: Callable[[Sample], Sample], call: Invocation) -> Value:
    """Model a function of one number, which is the first argument."""
    call.machine.use_memory(call.get(0), "read", call.at)
    operand = call.number(0)
    return (operand and numbers.compute(function, operand)) or Unknown()


def fold(op: str, call: Invocation) -> Value:
    """Model an operation over all the arguments, or over the items of the only one."""
    machine = call.machine
    operands = call.arguments if len(call.arguments) > 1 else machine.items(call.get(0))
    machine.use_memory(call.get(0), "read", call.at)
    if not operands:
        return Unknown()
    return reduce(lambda left, right: machine.operate(op, left, right, call.at), operands)


def _clamp(call: Invocation) -> Value:
    operate = call.machine.operate
    return operate("min", operate("max", call.get(0), call.get(1), call.at), call.get(2), call.at)


def stop(call: Invocation) -> None:
    """End the program, as `exit` does."""
    call.machine.alive = False


def first(call: Invocation) -> Value:
    """Model a function that returns its first argument, as far as sizes and text go."""
    return call.get(0, default=Unknown())


def push(machine: Machine, array: Array, item: Value) -> None:
    """Add an item at the end of a vector or a list."""
    length = machine.length(array)
    machine.store(machine.element(array, length), item)
    machine.write(array, LENGTH, numbers.combine("+", length, ONE) or Unknown())


MATHEMATICS: dict[str, Handler] = {
    **{name: partial(fold, "min") for name in ("min", "fmin", "minimum", "MIN")},
    **{name: partial(fold, "max") for name in ("max", "fmax", "maximum", "MAX")},
    "pow": partial(fold, "**"),
    "clamp": _clamp,
    **{name: partial(apply, lambda x: float(math.ceil(x))) for name in ("ceil", "ceilf")},
    **{name: partial(apply, lambda x: float(math.floor(x))) for name in ("floor", "floorf")},
    **{name: partial(apply, math.sqrt) for name in ("sqrt", "sqrtf")},
    **{name: partial(apply, abs) for name in ("abs", "fabs")},
    "isqrt": partial(apply, lambda x: math.isqrt(int(x))),
    "log2": partial(apply, math.log2),
}

"""Leaves out the kernels that would take a file past the limits on what is analysed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from clwglint.frontend.limits import MAX_KERNELS, MAX_OPERATIONS, too_much_code
from clwglint.ir.nodes import Function
from clwglint.ir.program import Program


class Weight(NamedTuple):
    """What one function's body holds."""

    operations: int
    callees: Sequence[Function]


def shed_kernels(program: Program, weights: Mapping[Function, Weight], chosen: Collection[str]) -> None:
    """Keep the smallest first, so that one huge kernel costs the others nothing.

    If some kernels are `chosen`, the others will not be analysed, so they stay and count for nothing.
    """
    kernels = [kernel for kernel in program.kernels if not chosen or kernel.name in chosen]
    kernels.sort(key=lambda kernel: weights[kernel].operations)
    room = MAX_OPERATIONS
    for kept, kernel in enumerate(kernels):
        room -= _with_helpers(kernel, weights)
        if room < 0 or kept == MAX_KERNELS:
            shed = set(kernels[kept:])
            limit = f"{MAX_OPERATIONS:,} operations" if room < 0 else f"{MAX_KERNELS:,} kernels"
            program.gaps.append(too_much_code(kernel, len(shed) - 1, limit))
            program.functions = [function for function in program.functions if function not in shed]
            return


def _with_helpers(kernel: Function, weights: Mapping[Function, Weight]) -> int:
    functions, seen = [kernel], {kernel}
    for function in functions:
        callees = set(weights[function].callees) - seen
        seen |= callees
        functions += callees
    return sum(weights[function].operations for function in functions)

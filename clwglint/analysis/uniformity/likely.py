"""The local size that a kernel is probably written for, when nothing declares one.

A fault that disappears at that size is an assumption to declare, rather than a reason for alarm.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from clwglint.analysis.affine.size_hints import suggested_sizes
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity.facts import Sizes
from clwglint.ir import nodes as ir
from clwglint.ir.conversions import space_of
from clwglint.ir.types import Space

if TYPE_CHECKING:
    from clwglint.analysis.uniformity import Uniformity


def likely_sizes(kernel: LaunchedKernel, uniformity: Uniformity) -> Sizes:
    """The given local size, with the dimensions that it leaves open filled in from the code."""
    if kernel.launch.null_local_size:
        return uniformity.sizes  # the runtime chooses, whatever the author had in mind
    sizes = [size or kernel.once(suggested_sizes).get(d) for d, size in enumerate(uniformity.sizes)]
    for dimension in (1, 2):  # never dimension 0
        if sizes[dimension] is None and _looks_flat(kernel, uniformity, dimension):
            sizes[dimension] = 1
    return tuple(sizes)


def _looks_flat(kernel: LaunchedKernel, uniformity: Uniformity, dimension: int) -> bool:
    """Whether the kernel uses a dimension, but items that differ only in it would share local cells."""
    ids = {
        call.builtin.name
        for call in kernel.builtin_calls
        if [getattr(argument, "value", None) for argument in call.arguments] == [dimension]
    }
    if ids.isdisjoint(("get_local_id", "get_global_id")):
        return False
    if not any(type(node) is ir.Index and space_of(node) is Space.LOCAL for node in kernel.nodes):
        return "get_local_id" not in ids
    alone = uniformity.assuming(tuple(None if d == dimension else 1 for d in range(3)))
    return not alone.indexes_local_memory_by_id

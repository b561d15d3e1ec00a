"""Finds the ids and sizes that are kept in a `char` or `short` which may be too small for them."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from clwglint.analysis.affine.facts import NarrowedId
from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Depth, Slice, Slicer
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import BOOL, Scalar, Space, Type, Vector

# With no size declared, a local id is taken to go as high as it does on most devices that allow most.
_LARGEST_USUAL_GROUP = 1024
_ADDRESSING = (Kind.VLOAD, Kind.VSTORE, Kind.IMAGE_READ, Kind.IMAGE_WRITE)


def find_narrowed_ids(kernel: LaunchedKernel) -> list[NarrowedId]:
    """Those that decide where an item works. One that only serves as a test pattern or a seed may wrap."""
    if not any(_limit(cast.type) for cast in kernel.outline.of(ir.Cast)):
        return []
    found = list(_narrowings(kernel, kernel.once(Ids)))
    slicer = Slicer(kernel.accesses)
    used = Slice(slicer, Depth.DIRECT)
    for position in _positions(kernel) if found else ():
        used.need(position)
    used.close()
    return [each for each in found if kernel.accesses.storage(each.variable) in used.storages]


def _limit(type_: Type) -> int | None:
    """The largest value of an integer type that is narrower than `int`."""
    type_ = type_.element if type(type_) is Vector else type_
    if type(type_) is not Scalar or type_.is_float or type_.size > 2 or type_ is BOOL:
        return None
    return (1 << 8 * type_.size - type_.signed) - 1


def _narrowings(kernel: LaunchedKernel, ids: Ids) -> Iterator[NarrowedId]:
    for variable in kernel.outline.assignments | kernel.outline.parameters:
        limit = _limit(variable.type)
        if limit is None or variable.space is not Space.PRIVATE:
            continue
        for whole in filter(None, ids.values(variable)):
            for value in whole.parts if type(whole) is ir.VectorLiteral else (whole,):
                largest = ids.largest(value, _LARGEST_USUAL_GROUP)
                if largest is not None and largest > limit and ids.constant(value) is None:
                    certain = largest < inf and largest == ids.largest(value, 1)
                    if largest < inf and not certain and limit > _LARGEST_USUAL_GROUP:
                        continue  # a `short` that only several huge local sizes at once would overflow
                    yield NarrowedId(variable, value, limit, largest, certain)


def _positions(kernel: LaunchedKernel) -> Iterator[ir.Expr]:
    """The expressions that say where an item works, or whether it does."""
    for node in kernel.nodes:
        if type(node) is ir.Index:
            yield node.index
        elif isinstance(node, ir.If | ir.Loop) and node.condition is not None:
            yield node.condition
        elif type(node) is ir.BuiltinCall and node.builtin.kind in _ADDRESSING:
            yield from node.arguments[: 2 if node.builtin.kind is Kind.IMAGE_WRITE else None]

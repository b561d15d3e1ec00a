"""An id or a size kept in a `char` or `short` that may be too small for it."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from clwglint.analysis.affine.ids import Ids
from clwglint.findings import Finding, Level
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import BOOL, Scalar, Space, Type, Vector
from clwglint.launch import format_size
from clwglint.plugin import KernelContext, Rule

from ._uniformity import distinct

# With no size declared, a local id is taken to go as high as it does on most devices that allow most.
_LARGEST_USUAL_GROUP = 1024
_ADDRESSING = (Kind.VLOAD, Kind.VSTORE, Kind.IMAGE_READ, Kind.IMAGE_WRITE)


class _Narrowing(NamedTuple):
    variable: ir.Variable
    value: ir.Expr
    limit: int
    largest: float
    overflows: bool  # at the known launch


class NarrowId(Rule):
    name = "narrow-id"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if not any(_limit(cast.type) for cast in kernel.outline.of(ir.Cast)):
            return
        ids = Ids(kernel)
        found = list(_narrowings(kernel, ids))
        if not found:
            return
        # An id that only serves as a test pattern or a seed may wrap.
        used_as_ids = ids.feeding(list(_positions(kernel)))
        found = [each for each in found if each.variable in used_as_ids]
        for overflows in (True, False):
            if alike := [each for each in found if each.overflows is overflows]:
                yield self._finding(kernel, alike)

    def _finding(self, kernel: KernelContext, alike: list[_Narrowing]) -> Finding:
        variable, value, limit, largest, overflows = alike[0]
        level: Level = "warning" if overflows else "note"
        outcome = (
            f"this launch takes it to {int(largest):,}" if overflows else "a larger launch wraps it round"
        )
        location = value.span.at(f"narrowed to {variable.type}")
        others = (each.value.span.at(f"so is `{each.variable.name}`") for each in alike[1:])
        return self.finding(
            f"`{variable.name}` is a {variable.type}, which holds an id or size up to {limit:,}; {outcome}",
            location,
            level=level,
            related=distinct(others, location),
            evidence=_launch(kernel) if overflows else None,
            help=f"declare `{variable.name}` as int or size_t",
        )


def _limit(type_: Type) -> int | None:
    """The largest value of an integer type that is narrower than `int`."""
    type_ = type_.element if type(type_) is Vector else type_
    if type(type_) is not Scalar or type_.is_float or type_.size > 2 or type_ is BOOL:
        return None
    return (1 << 8 * type_.size - type_.signed) - 1


def _narrowings(kernel: KernelContext, ids: Ids) -> Iterator[_Narrowing]:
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
                    yield _Narrowing(variable, value, limit, largest, certain)


def _positions(kernel: KernelContext) -> Iterator[ir.Expr]:
    """The expressions that say where an item works, or whether it does."""
    for node in kernel.nodes:
        if type(node) is ir.Index:
            yield node.index
        elif isinstance(node, ir.If | ir.Loop) and node.condition is not None:
            yield node.condition
        elif type(node) is ir.BuiltinCall and node.builtin.kind in _ADDRESSING:
            yield from node.arguments[: 2 if node.builtin.kind is Kind.IMAGE_WRITE else None]


def _launch(kernel: KernelContext) -> dict[str, str]:
    sizes = (("global", kernel.launch.global_size), ("local", kernel.local_size))
    return {"launch": ", ".join(f"{name} size {format_size(size)}" for name, size in sizes if size)}

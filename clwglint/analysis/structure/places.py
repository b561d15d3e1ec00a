"""The walk from a place, such as `a[i].f.x`, down to what it is a part of."""

from __future__ import annotations

from clwglint.ir import nodes as ir
from clwglint.ir.types import Pointer


def base_of(place: ir.Expr) -> ir.Expr:
    """The whole that a place is part of: a variable, an element behind a pointer, or a computed value."""
    while isinstance(place, ir.Index | ir.Member | ir.Swizzle) and type(place.base.type) is not Pointer:
        place = place.base
    return place


def holder(place: ir.Expr) -> ir.Variable | None:
    """The variable that a place is part of; None if it lies behind a pointer."""
    base = base_of(place)
    return base.variable if type(base) is ir.VarRef else None

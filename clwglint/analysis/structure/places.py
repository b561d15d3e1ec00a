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


def dotted_name(place: ir.Expr) -> str | None:
    """A part of a variable as a launch names it, such as `info.dims[0]`; None if an index is computed."""
    match place:
        case ir.VarRef():
            return place.variable.name
        case ir.Member():
            part = place.field.name and f".{place.field.name}"
        case ir.Index(index=ir.IntLiteral(value=at)) if type(place.base.type) is not Pointer:
            part = f"[{at}]"
        case _:
            return None
    whole = dotted_name(place.base)
    return whole and whole + part

"""Where an access goes, as a form of its byte offset in a buffer or of its pixel's coordinates."""

from __future__ import annotations

from typing import NamedTuple

from clwglint.analysis.affine.exact_forms import Definition, ExactForms
from clwglint.analysis.affine.polynomials import Form, add, constant
from clwglint.analysis.structure.accesses import Site, has_modelled_accesses, pointee
from clwglint.analysis.structure.outline import Outline
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array, Pointer, Scalar, Struct

_DEEPEST = 24  # pointers, each defined by the next


class Footprint(NamedTuple):
    """What an access covers along one axis."""

    start: Form
    size: int


class Footprints:
    def __init__(self, outline: Outline, forms: ExactForms) -> None:
        self._outline = outline
        self._forms = forms

    def of(self, site: Site) -> list[Footprint]:
        """One for a buffer, or one for each coordinate of a pixel; none if the address has no form."""
        node = site.node
        if type(node) is not ir.BuiltinCall:
            found = self._place(node, 0)
        elif not has_modelled_accesses(node):
            return []
        elif site.kind is Kind.IMAGE_WRITE:
            return [Footprint(self._forms.form_of(each), 1) for each in self._coordinates(node.arguments[1])]
        else:
            found = self._through_builtin(node, site.address)
        return [found] if found else []

    def _through_builtin(self, call: ir.BuiltinCall, pointer: ir.Expr) -> Footprint | None:
        start, size, name = self._pointer(pointer, 0), pointee(pointer).size, call.builtin.name
        if start is None or call.builtin.kind not in (Kind.ATOMIC, Kind.VLOAD, Kind.VSTORE):
            return None
        if call.builtin.kind is Kind.ATOMIC:
            return Footprint(start, size)
        count = int("".join(filter(str.isdigit, name)) or 1)
        stride = size * (4 if count == 3 and "a_half" in name else count)
        return Footprint(add(start, self._forms.form_of(call.arguments[-2]), stride), size * count)

    def _coordinates(self, pixel: ir.Expr) -> tuple[ir.Expr, ...]:
        if type(pixel.type) is Scalar:
            return (pixel,)
        literal = self._value(pixel) if type(pixel) is ir.VarRef else pixel
        if type(literal) is ir.VectorLiteral and all(type(each.type) is Scalar for each in literal.parts):
            return literal.parts[:3]
        return ()

    def _value(self, use: ir.VarRef) -> ir.Expr | None:
        """The expression whose value a variable holds."""
        match self._forms.definition(use):
            case Definition(ir.Declare(initializer=value) | ir.Assign(op=None, value=value), None):
                return value
            case Definition(None, None) if len(passed := self._outline.passed_for(use.variable)) == 1:
                return passed[0]
        return None

    def _place(self, place: ir.Expr, depth: int) -> Footprint | None:
        """The bytes of a place. A part of a vector or of an unknown type counts as the whole."""
        match place:
            case ir.Index(base=ir.Expr(type=Pointer())):
                start = self._pointer(place.base, depth)
            case ir.Index(base=ir.Expr(type=Array())) | ir.Member(base=ir.Expr(type=Struct())):
                start = self._start(place.base, depth)
            case ir.Index() | ir.Member() | ir.Swizzle():
                return self._place(place.base, depth)
            case _:
                return None
        size = place.type.size
        if start is None or size <= 0:
            return None
        if type(place) is ir.Member:
            return Footprint(add(start, constant(place.field.offset)), size)
        assert type(place) is ir.Index
        return Footprint(add(start, self._forms.form_of(place.index), size), size)

    def _start(self, place: ir.Expr, depth: int) -> Form | None:
        """The offset at which a place begins, if it is exactly known."""
        found = self._place(place, depth)
        return found.start if found and found.size == place.type.size else None

    def _pointer(self, pointer: ir.Expr, depth: int) -> Form | None:
        """The offset that a pointer has from the argument which it comes from."""
        if depth > _DEEPEST or type(pointer.type) is not Pointer:
            return None
        match pointer:
            case ir.Cast():
                return self._pointer(pointer.operand, depth + 1)
            case ir.AddressOf():
                return self._start(pointer.place, depth + 1)
            case ir.VarRef():
                return self._pointer_variable(pointer, depth + 1)
        return None

    def _pointer_variable(self, use: ir.VarRef, depth: int) -> Form | None:
        match self._forms.definition(use):
            case Definition(None, None) if use.variable in self._outline.kernel.parameters:
                return {}
            case Definition(ir.Assign(op="+" | "-" as op, target=old, value=by), None):
                start, size = self._pointer(old, depth), pointee(use).size
                if start is None or size <= 0:
                    return None
                return add(start, self._forms.form_of(by), size if op == "+" else -size)
        value = self._value(use)
        return self._pointer(value, depth) if value else None

"""C's conversions, and the operators that apply them. Each folds what is constant."""

from __future__ import annotations

from clwglint.ir.folding import COMPARISONS, convert_number, fold_binary, fold_unary
from clwglint.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Cast,
    Conditional,
    Expr,
    FloatLiteral,
    Index,
    IntLiteral,
    Logical,
    Member,
    Swizzle,
    Unary,
    VarRef,
)
from clwglint.ir.types import (
    INT,
    LONG,
    SCALARS,
    UNKNOWN,
    Array,
    Pointer,
    Scalar,
    Space,
    Type,
    UnknownType,
    Vector,
)
from clwglint.source import Span

_SHIFTS = ("<<", ">>")
_SIGNED_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}


def integer_type(size: int, signed: bool) -> Scalar:
    return SCALARS[("" if signed else "u") + _SIGNED_NAMES[size]]


def element_of(kind: Type) -> Scalar | None:
    if isinstance(kind, Vector):
        return kind.element
    return kind if isinstance(kind, Scalar) else None


def shaped_like(kind: Type, element: Scalar) -> Type:
    return Vector(element, kind.count) if isinstance(kind, Vector) else element


def truth_type(operands: Type) -> Type:
    """The type of a comparison."""
    if isinstance(operands, Vector):
        return Vector(integer_type(operands.element.size, signed=True), operands.count)
    return INT


def promoted(kind: Type) -> Type:
    return INT if type(kind) is Scalar and kind.size < INT.size and not kind.is_float else kind


def usual_type(left: Type, right: Type) -> Type:
    """The type in which an operator combines two values."""
    if type(left) is Scalar and type(right) is Scalar:
        if left is right:
            return promoted(left)
        return promoted(max(left, right, key=_rank))
    for kind in (Vector, Pointer):
        if isinstance(left, kind) or isinstance(right, kind):
            return left if isinstance(left, kind) else right
    return left if left == right else UNKNOWN


def _rank(kind: Scalar) -> tuple[bool, int, bool]:
    return kind.is_float, kind.size, not kind.signed


def convert(value: Expr, kind: Type, written: Span | None = None) -> Expr:
    """`written` is the place of an explicit cast."""
    if written is None and (value.type is kind or value.type == kind):
        return value
    span = written or value.span
    if (type(value) is IntLiteral or type(value) is FloatLiteral) and type(kind) is Scalar:
        number = convert_number(value.value, kind)
        if number is not None:
            return IntLiteral(span, kind, number) if type(number) is int else FloatLiteral(span, kind, number)
    return Cast(span, kind, value, written is None)


def space_of(place: Expr) -> Space:
    while isinstance(place, Index | Member | Swizzle):
        if isinstance(place.base.type, Pointer):
            return place.base.type.space
        if isinstance(place, Index) and isinstance(place.base.type, UnknownType):
            return Space.GENERIC
        place = place.base
    return place.variable.space if isinstance(place, VarRef) else Space.PRIVATE


def _qualifiers_of(place: Expr) -> tuple[bool, bool]:
    """Whether it is const, and whether it is volatile."""
    while isinstance(place, Index | Member | Swizzle):
        if isinstance(place.base.type, Pointer):
            return place.base.type.const, place.base.type.volatile
        place = place.base
    qualifiers = place.variable.qualifiers if isinstance(place, VarRef) else ()
    return "const" in qualifiers, "volatile" in qualifiers


def address_of(span: Span, place: Expr) -> Expr:
    return AddressOf(span, Pointer(place.type, space_of(place), *_qualifiers_of(place)), place)


def index(span: Span, base: Expr, position: Expr) -> Index:
    kind = base.type
    if isinstance(kind, Pointer):
        return Index(span, kind.target, base, position)
    return Index(span, kind.element if isinstance(kind, Array | Vector) else UNKNOWN, base, position)


def dereference(span: Span, pointer: Expr) -> Expr:
    if type(pointer) is AddressOf:
        pointer.place.span = span
        return pointer.place
    return index(span, pointer, IntLiteral(span, INT, 0))


def decay(value: Expr) -> Expr:
    if type(value.type) is not Array:
        return value
    return address_of(value.span, index(value.span, value, IntLiteral(value.span, INT, 0)))


def unary(span: Span, op: str, operand: Expr) -> Expr:
    if op != "!":
        operand = convert(operand, promoted(operand.type))
    kind = truth_type(operand.type) if op == "!" else operand.type
    if type(operand) is IntLiteral and type(kind) is Scalar:
        return IntLiteral(span, kind, fold_unary(op, operand.value, kind))
    if type(operand) is FloatLiteral and op == "-":
        return FloatLiteral(span, kind, -operand.value)
    return operand if op == "+" else Unary(span, kind, op, operand)


def binary(span: Span, op: str, left: Expr, right: Expr) -> Expr:
    """The operands are values, so no array is among them."""
    if type(left.type) is not Scalar or type(right.type) is not Scalar:
        if op in ("+", "-") and Pointer in (type(left.type), type(right.type)):
            return _pointer_arithmetic(span, op, left, right)
        if UnknownType in (type(left.type), type(right.type)) and op not in ("&&", "||"):
            known = usual_type(left.type, right.type)
            return Binary(span, truth_type(known) if op in COMPARISONS else known, op, left, right)
    if op in ("&&", "||") and Vector not in (type(left.type), type(right.type)):
        return _logical(span, op, left, right)
    if op in _SHIFTS and (type(right.type) is not Vector or type(left.type) is Vector):
        kind = promoted(left.type)
    else:
        kind = usual_type(left.type, right.type)
        right = convert(right, kind)
    left = convert(left, kind)
    result = truth_type(kind) if op in COMPARISONS or op in ("&&", "||") else kind
    if type(left) is IntLiteral and type(right) is IntLiteral and type(kind) is Scalar:
        value = fold_binary(op, left.value, right.value, kind)
        if value is not None:
            return IntLiteral(span, result, value, Binary(span, kind, op, left, right) if op == "&" else None)
    return Binary(span, result, op, left, right)


def _pointer_arithmetic(span: Span, op: str, left: Expr, right: Expr) -> Expr:
    if type(left.type) is type(right.type):
        return Binary(span, SCALARS["ptrdiff_t"], op, left, convert(right, left.type))
    pointer, offset = (left, right) if type(left.type) is Pointer else (right, left)
    if op == "-":
        offset = unary(offset.span, "-", convert(offset, LONG))
    match pointer:
        case AddressOf(place=Index(base=base, index=IntLiteral(value=0))):
            pointer = base  # `a + i` is `&a[i]`
    return address_of(span, index(span, pointer, offset))


def _logical(span: Span, op: str, left: Expr, right: Expr) -> Expr:
    logical = Logical(span, INT, op, left, right)
    if type(left) is IntLiteral:
        if bool(left.value) == (op == "||"):
            return IntLiteral(span, INT, int(op == "||"), logical)
        if type(right) is IntLiteral:
            return IntLiteral(span, INT, int(right.value != 0), logical)
    return logical


def conditional(span: Span, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    kind = usual_type(then.type, otherwise.type)
    if isinstance(kind, Pointer) and isinstance(otherwise.type, Pointer) and kind.space is Space.GENERIC:
        kind = otherwise.type  # the first may be NULL
    if isinstance(condition.type, Vector) and isinstance(kind, Scalar):
        kind = Vector(kind, condition.type.count)
    then, otherwise = convert(then, kind), convert(otherwise, kind)
    if type(condition) is IntLiteral:
        chosen = then if condition.value else otherwise
        if type(chosen) is IntLiteral:
            return IntLiteral(span, kind, chosen.value)
    return Conditional(span, kind, condition, then, otherwise)


def update(span: Span, op: str, target: Expr, value: Expr, postfix: bool = False) -> Assign:
    """`target op= value`."""
    if isinstance(target.type, Pointer) or op in _SHIFTS:
        kind = promoted(target.type)
    else:
        kind = usual_type(target.type, value.type)
        if UnknownType not in (type(kind), type(value.type)):
            value = convert(value, kind)
    return Assign(span, target.type, target, value, op, kind, postfix)

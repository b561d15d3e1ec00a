"""Operators and conversions on values."""

from __future__ import annotations

from collections.abc import Callable

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.polynomials import ANYTHING, Form, add, as_constant, constant, multiply
from clwglint.analysis.uniformity.causes import Comparison, Split
from clwglint.analysis.uniformity.geometry import GROUP_ID, LOCAL_ID, SIZE, Geometry
from clwglint.analysis.uniformity.values import Value, blurred, composite, derived, extract, number
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.folding import fold_binary, wrap
from clwglint.ir.types import BOOL, LONG, Pointer, Scalar, Type, UnknownType, Vector

_DATA = (Comparison(Split.DATA),)
_MOST_COMPARISONS = 6


def is_integer(type_: Type) -> bool:
    """Whether a type is an integer, or has no definition: ids are often kept in a `typedef`."""
    return (type(type_) is Scalar and not type_.is_float) or type(type_) is UnknownType


def with_form(geometry: Geometry, form: Form, *operands: Value) -> Value:
    """The result of an operation, which is more uniform than its operands if their ids cancel."""
    least = derived(*operands)
    if not polynomials.is_small(form):
        return least
    if least.cause is None:
        return Value(least.scope, None, form)
    return _widened(least, geometry.scope(form), form)


def _widened(value: Value, scope: Scope, form: Form | None = None) -> Value:
    """The value, known to be uniform in at least this scope."""
    scope = max(scope, value.scope)
    return Value(scope, value.cause if scope < Scope.GROUP else None, form)


def _scalar(type_: Type) -> Scalar:
    return type_ if type(type_) is Scalar else LONG


def convert(geometry: Geometry, value: Value, source: Type, target: Type) -> Value:
    """The value once it is converted from one type to another."""
    if value.cells:
        if type(source) is Vector and type(target) is Vector and source.count == target.count:
            return per_component(
                target, lambda part: convert(geometry, part, source.element, target.element), (value, source)
            )
        return value if source == target else blurred(value)
    if value.form is None or type(target) is Pointer:
        return value
    if not is_integer(target):
        return blurred(value)
    if (known := value.constant) is not None:
        return number(wrap(known, _scalar(target)))
    if target is BOOL:
        return truth(geometry, value)
    if target.size >= 4:
        return value
    # Narrowing matters for ids that may not fit; a local id always fits a `short`.
    low, high = geometry.bounds(value.form)
    fits = abs(low) + abs(high) < 1 << 16 and all(
        wrap(int(end), _scalar(target)) == end for end in (low, high)
    )
    return value if fits else blurred(value)


def per_component(result: Vector, compute: Callable[..., Value], *operands: tuple[Value, Type]) -> Value:
    """A vector whose components are each computed from those of the operands."""

    def component(value: Value, type_: Type, index: int) -> Value:
        if type(type_) is not Vector:
            return value
        size = type_.element.size
        return extract(value, type_.size, index * size, (index + 1) * size)

    size = result.element.size
    count = result.size // size
    parts = (compute(*(component(*operand, index) for operand in operands)) for index in range(count))
    return composite([(index * size, (index + 1) * size, part) for index, part in enumerate(parts)])


def truth(geometry: Geometry, value: Value) -> Value:
    """The value as a condition: whether it is other than zero."""
    if value.cause is None or value.comparisons:
        return value if value.constant is None else number(int(value.constant != 0))
    if value.form is None:
        return Value(value.scope, value.cause, comparisons=_DATA)
    return _compare_forms(geometry, "!=", value.form, value)


def negation(geometry: Geometry, value: Value) -> Value:
    value = truth(geometry, value)
    if value.constant is not None:
        return number(int(not value.constant))
    return Value(value.scope, value.cause, comparisons=value.comparisons)


def either(left: Value, right: Value) -> Value:
    """A truth value made of two others, neither of them constant."""
    least = derived(left, right)
    parts = (*left.comparisons, *right.comparisons)[:_MOST_COMPARISONS]
    return Value(least.scope, least.cause, comparisons=parts)


def unary(geometry: Geometry, op: str, value: Value, type_: Type) -> Value:
    if type(type_) is Vector:
        return value.map(derived)
    if op == "!":
        return negation(geometry, value)
    if value.form is None:
        return derived(value)
    return binary(geometry, "-", number(0 if op == "-" else -1), value, type_)


def binary(geometry: Geometry, op: str, left: Value, right: Value, type_: Type) -> Value:
    """Arithmetic on two scalars, with a result of `type_`."""
    if op in "&|" and left.comparisons and right.comparisons:
        return either(left, right)
    if (left.form is None and right.form is None) or not is_integer(type_) or op in ("&&", "||"):
        return derived(left, right)
    first, second = left.constant, right.constant
    if op in "*&" and 0 in (first, second):
        return number(0)
    if first is not None and second is not None:
        folded = fold_binary(op, first, second, _scalar(type_))
        return derived(left, right) if folded is None else number(folded)
    if op == "&" and first is not None:
        left, right, second = right, left, first
    a, b = left.polynomial, right.polynomial
    if a is None or b is None:
        return derived(left, right)
    if op in ("<<", ">>") and second is not None and 0 <= second < 64:
        op, b = "*" if op == "<<" else "/", constant(1 << second)
    if op in "+-":
        return with_form(geometry, add(a, b, 1 if op == "+" else -1), left, right)
    if op == "*":
        return with_form(geometry, multiply(a, b), left, right)
    if op == "&":
        return _masked(geometry, left, right, a, b)
    if op in "/%" and right.cause is None and len(b) == 1 and min(b.values()) > 0:
        return (_quotient if op == "/" else _remainder)(geometry, derived(left, right), a, b)
    return derived(left, right)


def _atom_name(op: str, *operands: Form) -> tuple[object, ...]:
    return op, *(frozenset(operand.items()) for operand in operands)


def _quotient(geometry: Geometry, operands: Value, form: Form, divisor: Form) -> Value:
    """The value of `form / divisor`. `operands` is as uniform as the two together."""
    if not polynomials.is_exact(divisor):
        return operands
    # An undefined divisor may well be the group size, unless it divides a local id, which would give 0.
    if operands.cause is not None and geometry.is_missing(divisor) and geometry.varying_part(form) != form:
        return Value(Scope.GROUP)
    by = as_constant(divisor)
    rest = geometry.modulo(form, divisor)
    if by and rest is not None:
        whole = {term: factor // by for term, factor in form.items() if term not in rest}
        return with_form(geometry, whole, operands)
    if operands.cause is None:
        return operands
    scope = geometry.quotient_scope(form, divisor)
    if scope >= Scope.GROUP or not (by and polynomials.is_exact(form)):
        return _widened(operands, scope)
    low, high = geometry.bounds(form)
    ends = (end if abs(end) == float("inf") else int(end / by) for end in (low, high))
    return _widened(operands, scope, geometry.named(_atom_name("/", form, divisor), scope, *ends))


def _remainder(geometry: Geometry, operands: Value, form: Form, divisor: Form) -> Value:
    """The value of `form % divisor`. `operands` is as uniform as the two together."""
    if not polynomials.is_exact(divisor):
        return operands
    if (rest := geometry.modulo(form, divisor)) is not None:
        return with_form(geometry, rest, operands)
    if operands.cause is None:  # keeping the congruence makes `n - n % 64` a multiple of 64
        return with_form(geometry, add(form, multiply(divisor, ANYTHING)), operands)
    by = as_constant(divisor)
    if not by or not polynomials.is_exact(form):
        return operands
    low = 0 if geometry.sign(form) is False else 1 - by
    return _widened(
        operands, operands.scope, geometry.named(_atom_name("%", form, divisor), operands.scope, low, by - 1)
    )


def _masked(geometry: Geometry, left: Value, right: Value, form: Form, mask: Form) -> Value:
    """The value of `left & right`: `x & 63` is a remainder, and `x & ~63` depends only on a quotient."""
    operands, bits = derived(left, right), as_constant(mask)
    if bits is not None and bits > 0 and bits & (bits + 1) == 0:
        return _remainder(geometry, operands, form, constant(bits + 1))
    # The lowest bit that the mask keeps.
    unit = add({}, mask, -1) if bits is None else constant(bits & -bits)
    if right.cause is not None or len(unit) != 1 or not polynomials.is_exact(unit) or min(unit.values()) < 0:
        return operands
    scope = geometry.quotient_scope(form, unit) if operands.cause else operands.scope
    return _widened(operands, scope, multiply(unit, ANYTHING) if scope >= Scope.GROUP else None)


def compare(geometry: Geometry, node: ir.Binary, left: Value, right: Value) -> Value:
    """A comparison of two scalars or pointers."""
    operands = derived(left, right)
    a, b = left.polynomial, right.polynomial
    if a is None or b is None or _may_wrap(geometry, node, a) or _may_wrap(geometry, node, b):
        return truth(geometry, operands)
    if left.form is None and right.form is None:
        return operands
    # Each inequality is `difference < 0` or its negation.
    swapped = node.op in (">", "<=")
    difference = add(b, a, -1) if swapped else add(a, b, -1)
    result = _compare_forms(geometry, {">": "<", "<=": ">="}.get(node.op, node.op), difference, operands)
    if result.cause is None or node.op in ("==", "!="):
        return result
    id_, bound, side = (a, b, node.right) if right.cause is None else (b, a, node.left)
    inclusive = swapped == (right.cause is None)  # `id <= bound`, or its negation
    split = _classify(geometry, id_, bound, side, inclusive) if None in (left.cause, right.cause) else None
    if split is None:
        return result
    return Value(result.scope, result.cause, comparisons=(split,))


def _may_wrap(geometry: Geometry, node: ir.Binary, form: Form) -> bool:
    """Whether an unsigned operand goes below zero, as in `(uint)(lid - 1) < 62`."""
    type_ = node.left.type
    if type(type_) is not Scalar or type_.signed or form.get((), 0) >= 0:
        return False
    return -(1 << 63) < geometry.bounds(form)[0] < 0


def _compare_forms(geometry: Geometry, op: str, difference: Form, operands: Value) -> Value:
    """The value of `difference op 0`, for `<`, `>=`, `==` or `!=`."""
    tests = [difference, add(difference, constant(-1))] if op in ("==", "!=") else [difference]
    signs = [geometry.sign(test) for test in tests]
    if len(signs) == 1 and signs[0] is not None:
        return number(int(signs[0] == (op == "<")))
    if len(signs) == 2 and (signs[0] is True or signs[1] is False or signs == [False, True]):
        return number(int((signs == [False, True]) == (op == "==")))
    if operands.cause is None:
        return derived(operands)
    result = _widened(operands, min(map(geometry.sign_scope, tests)))
    if result.cause is None:
        return result
    return Value(result.scope, result.cause, comparisons=(Comparison(Split.PICK),))


def _classify(
    geometry: Geometry, id_: Form, bound: Form, side: ir.Expr, inclusive: bool
) -> Comparison | None:
    """How `id < bound` divides a group."""
    varying, limit = geometry.varying_part(id_), as_constant(bound)
    dimensions = [d for d in range(3) if any(LOCAL_ID[d] in term for term in varying)]
    if not dimensions:
        return None
    d = dimensions[0]
    if id_ == geometry.local_id[d] or id_ == geometry.local_linear_id():
        largest = None if limit is None else limit + inclusive
        return Comparison(Split.PREFIX, side, d, largest, missing=geometry.is_missing(bound))
    if id_ == varying and not any(GROUP_ID[d] in term or SIZE[d] in term for term in id_):
        return None
    whole_groups = not polynomials.remainder(add(id_, varying, -1), geometry.size[d])
    exact = whole_groups and varying == geometry.local_id[d] and not inclusive
    # In `n / TILE * TILE`, an undefined TILE is as likely as not a multiple of the group size.
    missing = all(len(term) > 1 and geometry.is_missing({term: 1}) for term in bound) and bool(bound)
    return Comparison(Split.TAIL if exact else Split.EDGE, side, d, limit, missing=missing)

"""The type of a built-in's result, given the types of its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from clwglint.ir.builtins import Builtin, Kind
from clwglint.ir.conversions import element_of, integer_type, shaped_like, truth_type, usual_type
from clwglint.ir.named_types import NAMED_TYPES, WIDTHS
from clwglint.ir.types import DOUBLE, FLOAT, INT, UNKNOWN, Opaque, Pointer, Scalar, Type, Vector


def result_type(builtin: Builtin, arguments: Sequence[Type]) -> Type:
    """The type that a call gives; unknown if it depends on arguments that are missing."""
    if builtin.returns in NAMED_TYPES:
        result = NAMED_TYPES[builtin.returns]
        is_depth = builtin.kind is Kind.IMAGE_READ and arguments and "depth" in str(arguments[0])
        return FLOAT if is_depth else result
    return _RULES[builtin.returns](arguments) if arguments else UNKNOWN


def _common(arguments: Sequence[Type]) -> Type:
    # `min` of two chars is a char, where their sum would be an int.
    return reduce(lambda one, other: one if one == other else usual_type(one, other), arguments)


def _per_element(rule: Callable[[Scalar], Scalar]) -> Callable[[Sequence[Type]], Type]:
    def apply(arguments: Sequence[Type]) -> Type:
        element = element_of(arguments[0])
        return shaped_like(arguments[0], rule(element)) if element else UNKNOWN

    return apply


def _pointee(pointer: Type) -> Type:
    return pointer.target if isinstance(pointer, Pointer) else UNKNOWN


def _vector(element: Type | None, count: int) -> Type:
    return Vector(element, count) if isinstance(element, Scalar) else UNKNOWN


def _loaded(count: int) -> Callable[[Sequence[Type]], Type]:
    return lambda arguments: _vector(_pointee(arguments[-1]), count)


def _shuffled(arguments: Sequence[Type]) -> Type:
    mask = arguments[-1]
    return _vector(element_of(arguments[0]), mask.count) if isinstance(mask, Vector) else UNKNOWN


def _element(arguments: Sequence[Type]) -> Type:
    element = element_of(arguments[0])
    return element if element and element.is_float else usual_type(element or UNKNOWN, INT)


_RULES: dict[str, Callable[[Sequence[Type]], Type]] = {
    "first": lambda arguments: arguments[0],
    "last": lambda arguments: arguments[-1],
    "common": _common,
    "selected": lambda arguments: _common(arguments[:2]),
    "pointee": lambda arguments: _pointee(arguments[0]),
    "truth": lambda arguments: truth_type(arguments[0]),
    "extent": lambda arguments: Vector(INT, 4 if arguments[0] == Opaque("image3d_t") else 2),
    "element": _element,
    "shuffled": _shuffled,
    "unsigned": _per_element(lambda e: e if e.is_float else integer_type(e.size, signed=False)),
    "signed": _per_element(lambda e: integer_type(e.size, signed=True)),
    "widened": _per_element(lambda e: integer_type(min(2 * e.size, 8), e.signed)),
    "ints": _per_element(lambda _: INT),
    "floats": _per_element(lambda e: DOUBLE if e.size == DOUBLE.size else FLOAT),
    **{f"loaded{count}": _loaded(count) for count in WIDTHS},
}

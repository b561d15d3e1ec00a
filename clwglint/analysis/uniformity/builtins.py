"""The results of built-in functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.polynomials import Form
from clwglint.analysis.uniformity import arithmetic
from clwglint.analysis.uniformity.causes import Cause, Comparison, Split, Step
from clwglint.analysis.uniformity.geometry import LANE, Geometry
from clwglint.analysis.uniformity.values import GROUP_UNIFORM, Value, derived, join
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.nodes import BuiltinCall
from clwglint.ir.types import Vector

_BY_DIMENSION: dict[str, Callable[[Geometry, int], Form]] = {
    "get_local_id": lambda geometry, d: geometry.local_id[d],
    "get_local_size": lambda geometry, d: geometry.size[d],
    "get_enqueued_local_size": lambda geometry, d: geometry.size[d],
    "get_group_id": lambda geometry, d: geometry.group_id[d],
    "get_num_groups": lambda geometry, d: geometry.groups[d],
    "get_global_id": Geometry.global_id,
    "get_global_size": Geometry.global_size,
    "get_global_offset": Geometry.global_offset,
}
_WITHOUT_DIMENSION: dict[str, Callable[[Geometry], Form]] = {
    "get_local_linear_id": Geometry.local_linear_id,
    "get_global_linear_id": Geometry.global_linear_id,
    "get_sub_group_local_id": lambda _: polynomials.atom(LANE),
    "get_sub_group_id": Geometry.sub_group_id,
    "get_max_sub_group_size": lambda geometry: geometry.sub_group_size,
    # Only a last, partial sub-group is smaller; code that steps by this size expects none.
    "get_sub_group_size": lambda geometry: geometry.sub_group_size,
}
# These leave memory as it is when their operand is 0, which is how OpenCL 1.x spells an atomic load.
_NEUTRAL_WITH_ZERO = ("add", "sub", "or", "xor")
# Collectives whose result is one of the values passed in, so it is at least as uniform as those.
_PICKING = ("shuffle", "broadcast", "_all", "_any", "_min", "_max")


def result_of(geometry: Geometry, call: BuiltinCall, arguments: Sequence[Value]) -> Value:
    """The value that a built-in returns for these arguments."""
    builtin = call.builtin
    if builtin.kind is Kind.WORK_ITEM and (form := _work_item_form(geometry, call, arguments)) is not None:
        return _source(call, geometry.scope(form), form)
    if builtin.kind is Kind.ATOMIC:
        if arguments and _only_reads(builtin.operation, arguments):
            return derived(GROUP_UNIFORM, arguments[0]).through(Step.LOADED, call)
        return _source(call, Scope.ITEM)
    if builtin.kind in (Kind.ASYNC_COPY, Kind.WAIT):
        return GROUP_UNIFORM  # an event; arguments that vary are a finding of their own
    if builtin.kind is Kind.COLLECTIVE:
        return _collective(call, arguments)
    if builtin.result is not None:
        return derived(_source(call, builtin.result), *(arguments if builtin.kind is Kind.WORK_ITEM else ()))
    if builtin.kind in (Kind.VLOAD, Kind.IMAGE_READ):
        return derived(GROUP_UNIFORM, *arguments).through(Step.LOADED, call)
    return _pure(geometry, call, arguments)


def _source(call: BuiltinCall, scope: Scope, form: Form | None = None) -> Value:
    """The result of a built-in that is uniform in `scope`, with the call as its cause if it varies."""
    return Value(scope, Cause(Step.SOURCE, call) if scope < Scope.GROUP else None, form)


def _work_item_form(geometry: Geometry, call: BuiltinCall, arguments: Sequence[Value]) -> Form | None:
    name = call.builtin.name
    if name in _WITHOUT_DIMENSION:
        return _WITHOUT_DIMENSION[name](geometry)
    dimension = arguments[0].constant if arguments else None
    if name not in _BY_DIMENSION or dimension is None:
        return None
    if dimension in range(3):
        return _BY_DIMENSION[name](geometry, dimension)
    return polynomials.constant(int(name.endswith(("size", "groups"))))


def _only_reads(operation: str, arguments: Sequence[Value]) -> bool:
    return operation == "load" or (
        operation in _NEUTRAL_WITH_ZERO and len(arguments) > 1 and arguments[1].constant == 0
    )


def _collective(call: BuiltinCall, arguments: Sequence[Value]) -> Value:
    name, scope = call.builtin.name, call.builtin.result or Scope.ITEM
    if name == "sub_group_elect":
        return Value(Scope.ITEM, Cause(Step.SOURCE, call), comparisons=(Comparison(Split.PICK),))
    if arguments and any(word in name for word in _PICKING) and "scan" not in name:
        scope = max(scope, arguments[0].scope)
    if name.endswith("sub_group_shuffle") and len(arguments) == 2 and arguments[1].scope >= Scope.SUB_GROUP:
        scope = max(scope, Scope.SUB_GROUP)  # every item asks for the same lane
    return _source(call, min(scope, Scope.GROUP))


def _pure(geometry: Geometry, call: BuiltinCall, arguments: Sequence[Value]) -> Value:
    """The result of a built-in that only computes from its arguments."""
    name, kind = call.builtin.name, call.builtin.kind
    if len(arguments) == 1 and kind in (Kind.CONVERT, Kind.REINTERPRET):
        source = call.arguments[0].type
        if kind is Kind.CONVERT and "_sat" not in name:
            return arithmetic.convert(geometry, arguments[0], source, call.type)
        if (
            arithmetic.is_integer(source)
            and arithmetic.is_integer(call.type)
            and source.size == call.type.size
        ):
            return arithmetic.convert(geometry, arguments[0], source, call.type)
    if type(call.type) is Vector and any(argument.cells for argument in arguments):
        types = [argument.type for argument in call.arguments]
        if name in ("min", "max", "clamp", "abs", "mad24", "mul24", "select", "floor", "ceil", "mad", "fma"):
            return arithmetic.per_component(call.type, derived, *zip(arguments, types, strict=True))
    if not arithmetic.is_integer(call.type):
        return derived(*arguments)
    match name, arguments:
        case "mul24", [left, right]:
            return arithmetic.binary(geometry, "*", left, right, call.type)
        case "mad24", [left, right, addend]:
            product = arithmetic.binary(geometry, "*", left, right, call.type)
            return arithmetic.binary(geometry, "+", product, addend, call.type)
        case "min" | "max", [left, right]:
            for low, high in ((left, right), (right, left)):
                if _is_at_most(geometry, low.form, high.form):
                    return low if name == "min" else high
        case "select", [left, right, choice] if choice.cause is None:
            return join(geometry, left, right)
    return derived(*arguments)


def _is_at_most(geometry: Geometry, low: Form | None, high: Form | None) -> bool:
    """Whether `0 <= low <= high` for every item. A negative value would wrap if it were unsigned."""
    if low is None or high is None:
        return False
    return geometry.sign(low) is False and geometry.sign(polynomials.add(high, low, -1)) is False

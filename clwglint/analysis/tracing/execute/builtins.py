"""Compiles calls of built-ins that compute a value; `memory_builtins` has those that touch memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.slicing import image_query
from clwglint.analysis.tracing.execute import library
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.memory_builtins import MEMORY_BUILTINS, store_through_pointer
from clwglint.analysis.tracing.execute.values import (
    INT64,
    Value,
    converter,
    dtype_of,
    first_row,
    from_bytes,
    to_bytes,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer, Scalar, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Code, Compiler


def compile_builtin(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    kind = call.builtin.kind
    if kind in MEMORY_BUILTINS:
        code = MEMORY_BUILTINS[kind](compiler, call)
    elif kind is Kind.PURE and len(call.arguments) > 1 and isinstance(call.arguments[-1].type, Pointer):
        code = store_through_pointer(compiler, call)
    elif call in compiler.needed:
        code = _COMPUTED[kind](compiler, call) if kind in _COMPUTED else None
    else:
        code = compiler.effects_below(call)
    if code is None and call in compiler.needed:
        code = compiler.made_up_result(call)
    scope = call.builtin.converges
    if scope is None:
        return code

    def run(machine: Machine) -> Value:
        machine.meet(call, scope)
        return code(machine) if code else None

    return run


def _pure(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if query := image_query(call):
        return lambda machine: argument_value(machine, query, call.type)
    name, convert = library.plain_name(call.builtin.name), converter(call.type)
    if not call.arguments or not all(isinstance(a.type, Scalar | Vector | Pointer) for a in call.arguments):
        if name not in ("min", "max", "clamp", "mad24", "mul24"):
            return None
        function, arguments = library.SAME_TYPE[name], [compiler.integer(a) for a in call.arguments]
    elif name in library.SAME_TYPE:
        function, arguments = (
            library.SAME_TYPE[name],
            [compiler.value_as(a, call.type) for a in call.arguments],
        )
    elif name in library.AS_GIVEN:
        function, arguments = library.AS_GIVEN[name], [compiler.value(a) for a in call.arguments]
    else:
        return None
    return lambda machine: convert(function(*(argument(machine) for argument in arguments)))


def _convert(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if len(call.arguments) != 1:
        return None
    operand, convert, dtype = compiler.value(call.arguments[0]), converter(call.type), dtype_of(call.type)
    rounding = library.ROUNDING.get(call.builtin.name[-4:]) if dtype.kind != "f" else None
    saturates = "_sat" in call.builtin.name and dtype.kind != "f"

    def run(machine: Machine) -> Value:
        value = operand(machine)
        if rounding and value.dtype.kind == "f":
            value = rounding(value)
        if saturates:
            value = np.clip(value, np.iinfo(dtype).min, np.iinfo(dtype).max)
        return convert(value)

    return run


def _reinterpret(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if not call.arguments:
        return None
    operand = compiler.value(call.arguments[0])
    return lambda machine: from_bytes(to_bytes(operand(machine)), call.type)


def _offset(machine: Machine, dimension: int) -> int:
    return (*(machine.launch.global_offset or ()), 0, 0, 0)[dimension]


def _group_count(machine: Machine, dimension: int) -> int:
    return -(-machine.sample.global_size[dimension] // machine.sample.local_size[dimension])


def _work_dim(machine: Machine) -> int:
    launch = machine.launch
    given = launch.work_dim or len(launch.global_size or launch.local_size or ())
    return given or max(d + 1 for d in range(3) if d == 0 or machine.sample.global_size[d] > 1)


def _global_linear_id(machine: Machine) -> Value:
    (x, y, z), (width, height, _) = machine.lanes.global_id, machine.sample.global_size
    return (z * height + y) * width + x


def _sub_group_count(machine: Machine) -> int:
    return -(-machine.sample.items // machine.sample.sub_group_size)


# With each, its value in a dimension that the launch lacks.
_BY_DIMENSION: dict[str, tuple[Callable[[Machine, int], Value], int]] = {
    "get_global_id": (lambda m, d: m.lanes.global_id[d] + _offset(m, d), 0),
    "get_local_id": (lambda m, d: m.lanes.local_id[d], 0),
    "get_group_id": (lambda m, d: m.lanes.group_id[d], 0),
    "get_global_offset": (_offset, 0),
    "get_local_size": (lambda m, d: m.lanes.local_size[d], 1),
    "get_enqueued_local_size": (lambda m, d: m.sample.local_size[d], 1),
    "get_global_size": (lambda m, d: m.sample.global_size[d], 1),
    "get_num_groups": (_group_count, 1),
}
_WITHOUT_DIMENSION: dict[str, Callable[[Machine], Value]] = {
    "get_work_dim": _work_dim,
    "get_local_linear_id": lambda m: m.lanes.linear_id,
    "get_global_linear_id": _global_linear_id,
    "get_sub_group_id": lambda m: m.lanes.linear_id // m.sample.sub_group_size,
    "get_sub_group_local_id": lambda m: m.lanes.linear_id % m.sample.sub_group_size,
    "get_sub_group_size": lambda m: m.lanes.sub_group_sizes[m.lanes.sub_group],
    "get_max_sub_group_size": lambda m: m.sample.sub_group_size,
    "get_num_sub_groups": _sub_group_count,
    "get_enqueued_num_sub_groups": _sub_group_count,
}


def _work_item(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    name, dtype = call.builtin.name, dtype_of(call.type)
    if name in _WITHOUT_DIMENSION:
        plain = _WITHOUT_DIMENSION[name]
        return lambda machine: np.asarray(plain(machine), dtype)[()]
    if name not in _BY_DIMENSION or len(call.arguments) != 1:
        return None
    (query, absent), dimension = _BY_DIMENSION[name], compiler.integer(call.arguments[0])

    def run(machine: Machine) -> Value:
        chosen = dimension(machine)
        if not chosen.ndim:
            return np.asarray(query(machine, chosen) if 0 <= chosen < 3 else absent, dtype)[()]
        options = [np.asarray(query(machine, d), dtype) for d in range(3)]
        return np.select([chosen == d for d in range(3)], options, dtype.type(absent))

    return run


_FOLDS: dict[str, np.ufunc] = {"add": np.add, "min": np.minimum, "max": np.maximum}
_FOLDS |= {"any": np.logical_or, "all": np.logical_and, "or": np.bitwise_or, "and": np.bitwise_and}
_SHUFFLES: dict[str, Callable[[Value, Value], Value]] = {
    "shuffle": lambda own, operand: operand,
    "broadcast": lambda own, operand: operand,
    "xor": np.bitwise_xor,
    "up": np.subtract,
    "down": np.add,
}


def is_modelled_collective(call: ir.BuiltinCall) -> bool:
    name = call.builtin.name
    operation = name.rpartition("_")[2]
    if "shuffle" in name or operation == "broadcast":
        return operation in _SHUFFLES and len(call.arguments) == 2
    return operation in _FOLDS and len(call.arguments) == 1 and not isinstance(call.type, Vector)


def _collective(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    if not call.arguments:
        return None
    name = call.builtin.name
    in_sub_group, operation = "sub_group" in name, name.rpartition("_")[2]
    arguments, convert = [compiler.value(argument) for argument in call.arguments], converter(call.type)
    is_modelled = is_modelled_collective(call)

    def run(machine: Machine) -> Value:
        lanes = machine.lanes
        starts, part = (
            (lanes.sub_group_starts, lanes.sub_group) if in_sub_group else (lanes.group_starts, lanes.group)
        )
        value, *others = (argument(machine) for argument in arguments)
        value = np.broadcast_to(value, (*value.shape[:-1], lanes.count))
        first = starts[part]
        if not is_modelled:
            return convert(value[..., first])
        if others:
            source = _SHUFFLES[operation](lanes.index - first, first_row(others[0]).astype(INT64))
            return convert(value[..., np.clip(first + np.maximum(source, 0), 0, lanes.count - 1)])
        fold = _FOLDS[operation]
        if "scan" not in name:
            return convert(fold.reduceat(value, starts)[part])
        scanned = np.concatenate([fold.accumulate(piece) for piece in np.split(value, starts[1:])])
        if "exclusive" in name:
            scanned = np.where(lanes.index == first, 0, np.roll(scanned, 1))
        return convert(scanned)

    return run


_COMPUTED: dict[Kind, Callable[[Compiler, ir.BuiltinCall], Code | None]] = {
    Kind.PURE: _pure,
    Kind.CONVERT: _convert,
    Kind.REINTERPRET: _reinterpret,
    Kind.WORK_ITEM: _work_item,
    Kind.COLLECTIVE: _collective,
}

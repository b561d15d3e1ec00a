"""Compiles calls of built-ins that compute a value; `memory_builtins` has those that touch memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from clwglint.analysis.structure.accesses import has_modelled_accesses
from clwglint.analysis.structure.slicing import image_query
from clwglint.analysis.tracing.execute import library
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.code import Code, applied
from clwglint.analysis.tracing.execute.collectives import Teams, find_collective
from clwglint.analysis.tracing.execute.copies import compile_copy_fence
from clwglint.analysis.tracing.execute.machine import ADDRESS_BITS, Machine, base_address
from clwglint.analysis.tracing.execute.memory_builtins import MEMORY_BUILTINS, store_through_pointer
from clwglint.analysis.tracing.execute.values import (
    Value,
    caster,
    constant,
    converter,
    dtype_of,
    from_bytes,
    to_bytes,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer, Scalar, Vector

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler


# These are taken to work on integers where the type of an argument is not defined.
_INDEX_ARITHMETIC = ("min", "max", "clamp", "mad24", "mul24")


def compile_builtin(compiler: Compiler, call: ir.BuiltinCall) -> Code | None:
    """The code for a call of a built-in; None if nothing of it matters to the slice."""
    kind = call.builtin.kind
    if kind in MEMORY_BUILTINS and has_modelled_accesses(call):
        code = MEMORY_BUILTINS[kind](compiler, call)
    elif call.builtin.name == "async_work_group_copy_fence":
        code = compile_copy_fence(compiler, call)
    elif kind is Kind.PURE and len(call.arguments) > 1 and isinstance(call.arguments[-1].type, Pointer):
        code = store_through_pointer(compiler, call)
    elif call not in compiler.needed:
        code = compiler.effects_below(call)
    elif is_modelled_collective(call) or (kind is Kind.COLLECTIVE and call.arguments):
        code = _collective(compiler, call)
    else:
        code = _COMPUTED[kind](compiler, call) if kind in _COMPUTED and not is_made_up(call) else None
    if code is None and call in compiler.needed:
        code = compiler.made_up_result(call)
    scope = call.builtin.converges
    if scope is None:
        return code

    def run(machine: Machine) -> Value:
        machine.meet(call, scope)
        return code(machine) if code else None

    return run


def is_made_up(call: ir.BuiltinCall) -> bool:
    """Whether a run invents the result of a call instead of computing it. Loaded data does not count."""
    kind, name, count = call.builtin.kind, call.builtin.name, len(call.arguments)
    if is_modelled_collective(call) or image_query(call):
        return False
    if kind is Kind.PURE:
        return not library.is_computed(name) or not (_has_typed_arguments(call) or name in _INDEX_ARITHMETIC)
    if kind is Kind.CONVERT or kind is Kind.REINTERPRET:
        return count == 0
    if kind is Kind.WORK_ITEM:
        return name in _BY_DIMENSION and count != 1
    if kind is Kind.ATOMIC:
        return call.builtin.operation == "compare_exchange" or not has_modelled_accesses(call)
    return kind is Kind.COLLECTIVE or (kind is Kind.VLOAD and not has_modelled_accesses(call))


def is_modelled_collective(call: ir.BuiltinCall) -> bool:
    """Whether the call is a reduction, scan, vote, shuffle or ballot that `collectives` computes."""
    return find_collective(call.builtin.name, len(call.arguments)) is not None


def _has_typed_arguments(call: ir.BuiltinCall) -> bool:
    types = [argument.type for argument in call.arguments]
    return bool(types) and all(isinstance(type_, Scalar | Vector | Pointer) for type_ in types)


def _pure(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """A function of `library`, or a query of an image, which is an input like an argument."""
    if query := image_query(call):
        return lambda machine: argument_value(machine, query, call.type)
    if call.builtin.name in library.SPACE_CASTS:
        return _cast_to_space(compiler, call)
    name, convert = library.plain_name(call.builtin.name), converter(call.type)
    function = library.SAME_TYPE.get(name) or library.AS_GIVEN[name]
    if not _has_typed_arguments(call):
        arguments = [compiler.integer(argument) for argument in call.arguments]
    elif name in library.SAME_TYPE:
        arguments = [compiler.value_as(argument, call.type) for argument in call.arguments]
    else:
        arguments = [compiler.value(argument) for argument in call.arguments]
    return applied(lambda *values: convert(function(*values)), *arguments)


def _cast_to_space(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    """`to_local` and the like: the pointer, or NULL if it leads into another address space."""
    pointer, space = compiler.integer(call.arguments[0]), call.builtin.name.removeprefix("to_")
    others = [
        base_address(each) for each in compiler.accesses.targets(call.arguments[0]) if each.space != space
    ]

    def run(machine: Machine) -> Value:
        address = pointer(machine)
        for base in others:
            address = address * (abs(address - base) >= 1 << ADDRESS_BITS - 1)
        return address

    return run


def _convert(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    operand, convert, dtype = compiler.value(call.arguments[0]), converter(call.type), dtype_of(call.type)
    rounding, saturates = call.builtin.name[-3:], "_sat" in call.builtin.name
    return applied(lambda value: convert(library.convert(value, dtype, rounding, saturates)), operand)


def _reinterpret(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    return applied(lambda value: from_bytes(to_bytes(value), call.type), compiler.value(call.arguments[0]))


def _offset(machine: Machine, dimension: int) -> int:
    return (*(machine.launch.global_offset or ()), 0, 0, 0)[dimension]


def _global_id(machine: Machine, dimension: int) -> Value:
    ids = machine.lanes.global_id[dimension]
    return ids + _offset(machine, dimension) if machine.launch.global_offset else ids


def _group_count(machine: Machine, dimension: int) -> int:
    return -(-machine.sample.global_size[dimension] // machine.sample.local_size[dimension])


def _work_dim(machine: Machine) -> int:
    """The number of dimensions, as given or as the sizes imply."""
    launch = machine.launch
    given = launch.work_dim or len(launch.global_size or launch.local_size or ())
    return given or max(d + 1 for d in range(3) if d == 0 or machine.sample.global_size[d] > 1)


def _global_linear_id(machine: Machine) -> Value:
    """Each lane's linear id in the launch. Unlike `get_global_id`, it leaves out the global offset."""
    (x, y, z), (width, height, _) = machine.lanes.global_id, machine.sample.global_size
    return (z * height + y) * width + x


def _sub_group_count(machine: Machine) -> Value:
    """The sub-groups of each lane's own group, which are fewer in a partial one."""
    width, height, depth = machine.lanes.local_size
    return (width * height * depth - 1) // machine.sample.sub_group_size + 1


# With each, its value in a dimension that the launch lacks.
_BY_DIMENSION: dict[str, tuple[Callable[[Machine, int], Value], int]] = {
    "get_global_id": (_global_id, 0),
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
    "get_enqueued_num_sub_groups": lambda m: -(-m.sample.items // m.sample.sub_group_size),
}


def _work_item(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    name, dtype = call.builtin.name, dtype_of(call.type)
    cast = caster(dtype)

    def typed(number: Value) -> Value:
        return constant(number, dtype) if isinstance(number, int) else cast(number)

    if name in _WITHOUT_DIMENSION:
        plain = _WITHOUT_DIMENSION[name]
        return lambda machine: typed(plain(machine))
    (query, absent), dimension = _BY_DIMENSION[name], compiler.integer(call.arguments[0])

    def run(machine: Machine) -> Value:
        chosen = dimension(machine)
        if not chosen.ndim:
            return typed(query(machine, chosen) if 0 <= chosen < 3 else absent)
        options = [np.asarray(query(machine, d), dtype) for d in range(3)]
        return np.select([chosen == d for d in range(3)], options, dtype.type(absent))

    return run


def _collective(compiler: Compiler, call: ir.BuiltinCall) -> Code:
    name, convert = call.builtin.name, converter(call.type)
    arguments = [compiler.value(argument) for argument in call.arguments]
    # One that is not modelled gives all the first lane's value, and counts as made up.
    compute = find_collective(name, len(arguments)) or (lambda teams, value, *_: teams.pick(value, 0))

    def run(machine: Machine) -> Value:
        values = [argument(machine) for argument in arguments]
        return convert(compute(Teams(machine, in_sub_groups=not name.startswith("work_group")), *values))

    return run


_COMPUTED: dict[Kind, Callable[[Compiler, ir.BuiltinCall], Code]] = {
    Kind.PURE: _pure,
    Kind.CONVERT: _convert,
    Kind.REINTERPRET: _reinterpret,
    Kind.WORK_ITEM: _work_item,
}

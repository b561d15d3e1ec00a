"""Recognises work-item ids and sizes behind variables, casts and small helpers.

Only a variable with a single definition is looked through, so what is found holds wherever it is used.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer, Scalar
from clwglint.ir.walk import walk
from clwglint.launch import as_shape

SIZE_OF_ID = {
    "get_local_id": "get_local_size",
    "get_global_id": "get_global_size",
    "get_group_id": "get_num_groups",
    "get_sub_group_local_id": "get_sub_group_size",
    "get_sub_group_id": "get_num_sub_groups",
}
_LONGEST_CHAIN = 12  # of definitions; it also ends the cycle in `int a = a;`
_RISING: dict[str, Callable[[float, float], float]] = {"+": operator.add, "*": operator.mul}
_BY_CONSTANT: dict[str, Callable[[float, int], float]] = {
    "-": operator.sub,
    "/": lambda value, by: value if value == inf else value // by,
    ">>": lambda value, by: value if value == inf else value // 2 ** min(by, 64),
    "<<": lambda value, by: value * 2 ** min(by, 64),
}


class IdTerm(NamedTuple):
    """A work-item function plus a constant."""

    name: str
    dimension: int
    offset: int
    call: ir.BuiltinCall

    def is_same_id(self, other: IdTerm | None) -> bool:
        return other is not None and other[:2] == self[:2]


class Ids:
    def __init__(self, subject: LaunchedKernel) -> None:
        self._subject = subject
        # Everything that is stored in each variable; None for a change that is not a plain assignment.
        self.definitions: dict[ir.Variable, list[ir.Expr | None]] = defaultdict(list)
        for parameter in subject.function.parameters:
            self.definitions[parameter].append(None)
        outline = subject.outline
        for declare in outline.of(ir.Declare):
            if declare.initializer is not None:
                self.definitions[declare.variable].append(declare.initializer)
        for assign in outline.of(ir.Assign):
            if variable := holder(assign.target):
                plain = assign.op is None and type(assign.target) is ir.VarRef
                self.definitions[variable].append(assign.value if plain else None)
        for variable in filter(None, (holder(address.place) for address in outline.of(ir.AddressOf))):
            self.definitions[variable].append(None)
        for call in outline.of(ir.Call):
            for parameter, argument in zip(call.function.parameters, call.arguments, strict=True):
                self.definitions[parameter].append(argument)

    def resolve(self, node: ir.Expr) -> ir.Expr:
        """The expression that gives `node` its value, without conversions between integers."""
        for _ in range(_LONGEST_CHAIN):
            source = self._source(node)
            if source is None:
                break
            node = source
        return node

    def _source(self, node: ir.Expr) -> ir.Expr | None:
        match node:
            case ir.Cast(type=Scalar(is_float=False)):
                return node.operand
            case ir.BuiltinCall(arguments=(operand,), type=Scalar(is_float=False)):
                return (
                    operand if node.builtin.kind is Kind.CONVERT and "sat" not in node.builtin.name else None
                )
            case ir.VarRef():
                values = self.definitions.get(node.variable, ())
                return values[0] if len(values) == 1 else None
            case ir.Call(function=ir.Function(body=ir.Block(statements=(ir.Return(value=value),)))):
                return value
            case ir.Swizzle(base=ir.VarRef(), components=(component,)):
                vector = self._source(node.base)
                if type(vector) is ir.VectorLiteral and all(
                    type(part.type) is Scalar for part in vector.parts
                ):
                    return vector.parts[component] if component < len(vector.parts) else None
        return None

    def term(self, node: ir.Expr) -> IdTerm | None:
        offset = 0
        for _ in range(_LONGEST_CHAIN):
            node = self.resolve(node)
            if type(node) is ir.BuiltinCall and node.builtin.kind is Kind.WORK_ITEM:
                dimension = self.constant(node.arguments[0]) if node.arguments else 0
                return IdTerm(node.builtin.name, dimension, offset, node) if dimension in (0, 1, 2) else None
            if type(node) is not ir.Binary or node.op not in "+-":
                break
            if (step := self.constant(node.right)) is not None:
                offset += step if node.op == "+" else -step
                node = node.left
            elif node.op == "+" and (step := self.constant(node.left)) is not None:
                node, offset = node.right, offset + step
            else:
                break
        return None

    def constant(self, node: ir.Expr) -> int | None:
        node = self.resolve(node)
        return node.value if type(node) is ir.IntLiteral else None

    def largest(self, node: ir.Expr, unknown_group: int, depth: int = 0) -> float | None:
        """The largest value of an expression that rises with the ids and sizes in it; else None.

        A local size that is not known counts as `unknown_group`, and a global one as infinite.
        """
        node = self.resolve(node)
        if type(node) is ir.IntLiteral:
            return node.value if node.value >= 0 else None
        if type(node) is ir.BuiltinCall:
            term = self.term(node)
            return None if term is None else self._largest_id(term, unknown_group)
        if type(node) is not ir.Binary or depth > _LONGEST_CHAIN // 2:
            return None
        left = self.largest(node.left, unknown_group, depth + 1)
        if left is not None and node.op in _RISING:
            right = self.largest(node.right, unknown_group, depth + 1)
            if right is None or (node.op == "*" and 0 in (left, right)):
                return None if right is None else 0
            return _RISING[node.op](left, right)
        by = self.constant(node.right)
        return _BY_CONSTANT[node.op](left, by) if left and by and by > 0 and node.op in _BY_CONSTANT else None

    def _largest_id(self, term: IdTerm, unknown_group: int) -> float | None:
        launch, local_size = self._subject.launch, self._subject.local_size
        local = max(local_size[term.dimension], 1) if local_size else unknown_group
        total = as_shape(launch.global_size)[term.dimension] if launch.global_size else inf
        groups = inf if total == inf else -(-total // local)
        largest = {
            "get_local_size": local,
            "get_enqueued_local_size": local,
            "get_local_id": local - 1,
            "get_global_size": total,
            "get_global_id": total - 1 + as_shape(launch.global_offset or (), 0)[term.dimension],
            "get_num_groups": groups,
            "get_group_id": groups - 1,
        }
        return largest.get(term.name)

    def feeding(self, uses: list[ir.Expr]) -> set[ir.Variable]:
        """The variables that the given expressions are computed from."""
        found: set[ir.Variable] = set()
        seen: set[ir.Node] = set()
        pending: list[ir.Node] = list(uses)
        while pending:
            node = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            pending += node.children()
            if type(node) is ir.VarRef and node.variable not in found:
                found.add(node.variable)
                pending += filter(None, self.definitions.get(node.variable, ()))
            elif type(node) is ir.Call and node.function not in seen:
                seen.add(node.function)
                pending += (each for each in walk(node.function) if type(each) is ir.Return)
        return found


def holder(place: ir.Expr) -> ir.Variable | None:
    """The variable that a place is part of; None if it lies behind a pointer."""
    while isinstance(place, ir.Index | ir.Member | ir.Swizzle) and type(place.base.type) is not Pointer:
        place = place.base
    return place.variable if type(place) is ir.VarRef else None

"""Turns the expressions of a slice into closures over a `Machine`.

An expression that the slice needs is computed. One that it only keeps runs for its accesses and calls.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from clwglint.analysis.structure.accesses import PLACES, Accesses, Site, Storage
from clwglint.analysis.structure.slicing import Slice
from clwglint.analysis.tracing.execute import library
from clwglint.analysis.tracing.execute.arguments import macro_value
from clwglint.analysis.tracing.execute.builtins import compile_builtin
from clwglint.analysis.tracing.execute.code import Code, applied, applied_with, fixed
from clwglint.analysis.tracing.execute.machine import Machine, split
from clwglint.analysis.tracing.execute.places import Places
from clwglint.analysis.tracing.execute.statements import Statements
from clwglint.analysis.tracing.execute.values import (
    BYTE,
    COMPARISONS,
    INT32,
    INT64,
    Value,
    caster,
    constant,
    converter,
    digest,
    dtype_of,
    first_row,
    mix,
    operator_for,
    row,
    rows_of,
    stack,
    to_bytes,
    zero,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import ALL_FENCES, Scope
from clwglint.ir.types import LONG, VOID, Pointer, Scalar, Type, Vector


def _nothing(machine: Machine) -> None:
    return None


class Compiler:
    """Compiles expressions, and holds what the compilers of statements, places and built-ins share."""

    def __init__(
        self,
        accesses: Accesses,
        run_slice: Slice,
        sites: Iterable[Site],
        may_go_on: Callable[[ir.Loop, int, Machine], bool],
    ) -> None:
        self.accesses = accesses
        self.slice = run_slice
        self.needed = set(run_slice.needed)
        self.sites = {(site.operation, site.writes): site for site in sites}
        # Held weakly, so that no cycle keeps the compiled code for the collector.
        self.places = Places(weakref.proxy(self))
        self.statements = Statements(weakref.proxy(self), may_go_on)

    def keeps_contents(self, storages: frozenset[Storage]) -> bool:
        """Whether the slice needs the values that are stored in any of these."""
        return not self.slice.storages.isdisjoint(storages)

    def in_turn(self, parts: Iterable[Code | None]) -> Code | None:
        """Code that runs some parts one after the other; None if there are none."""
        steps = [part for part in parts if part is not None]
        if len(steps) < 2:
            return steps[0] if steps else None

        def run(machine: Machine) -> None:
            for step in steps:
                step(machine)

        return run

    def effect(self, node: ir.Expr) -> Code | None:
        """Code that runs an expression for its side effects alone; None if the slice keeps none."""
        if node not in self.slice.kept:
            return None
        if node in self.needed:
            return self.value(node)
        match node:
            case ir.Assign():
                return self.places.assign(node)
            case ir.Call():
                return self.statements.call(node)
            case ir.BuiltinCall():
                return compile_builtin(self, node)
            case ir.UnknownCall():
                return self._unknown_call(node)
            case ir.Logical():
                arms = (self.effect(node.right), None)
                return self._choose(node.left, *(arms if node.op == "&&" else arms[::-1]))
            case ir.Conditional():
                return self._choose(node.condition, self.effect(node.then), self.effect(node.otherwise))
            case ir.Sequenced():
                return self.in_turn((self.statements.compile(node.first), self.effect(node.result)))
        if (node, False) in self.sites:
            return self.places.read(node)
        return self.effects_below(node)

    def effects_below(self, node: ir.Node) -> Code | None:
        """Code for the side effects of a node's operands."""
        return self.in_turn(self.effect(child) for child in node.children() if isinstance(child, ir.Expr))

    def _choose(self, condition: ir.Expr, then: Code | None, otherwise: Code | None) -> Code | None:
        if isinstance(condition.type, Vector) or not (then or otherwise):
            return self.in_turn((self.effect(condition), then, otherwise))
        return self.statements.branch(self.test(condition), then, otherwise)

    def value(self, node: ir.Expr) -> Code:
        """Code that computes an expression."""
        self.needed.add(node)  # code that no compiler would accept can ask for more than the slice holds
        if isinstance(node, PLACES):
            return self.places.read(node)
        compile_node: Callable[[Any], Code] = getattr(self, f"_value_of_{type(node).__name__}")
        return compile_node(node)

    def value_as(self, node: ir.Expr, type_: Type) -> Code:
        """Code that computes an expression and converts it to a type."""
        value = self.value(node)
        if node.type is type_ and isinstance(type_, Scalar):
            return value
        return applied(converter(type_), value)

    def integer(self, node: ir.Expr) -> Code:
        """Code that computes an expression as an int64, for address arithmetic."""
        value = self.value(node)
        return value if isinstance(node.type, Pointer) else applied(converter(LONG), value)

    def test(self, node: ir.Expr) -> Code:
        """Code for the truth of a scalar condition. It records each outcome of each of its smallest parts."""
        if type(node) is ir.Logical:
            return self._logical(node)
        if type(node) is ir.Unary and node.op == "!":
            return applied(operator.invert, self.test(node.operand))
        value = self._compare(node) if _is_comparison(node) else applied(_truth, self.value(node))

        def run(machine: Machine) -> Value:
            truth = value(machine)
            if node in machine.forced:
                truth = np.bool_(machine.forced[node])
            elif truth.ndim == 2:
                truth = row(truth, 0)
            machine.tests.setdefault(node, []).append((truth, machine.mask))
            return truth

        return run

    def _logical(self, node: ir.Logical) -> Code:
        left, right, is_and = self.test(node.left), self.test(node.right), node.op == "&&"

        def run(machine: Machine) -> Value:
            first, entry = left(machine), machine.mask
            undecided = split(entry, first)[0 if is_and else 1]
            if undecided is None:
                return first
            machine.mask = undecided
            second = right(machine)
            machine.mask = entry
            return first & second if is_and else first | second

        return run

    def _compare(self, node: ir.Expr) -> Code:
        assert isinstance(node, ir.Binary)
        apply = operator_for(node.op, node.left.type, node.right.type)
        left = self.value(node.left)
        if type(node.right) is ir.IntLiteral or type(node.right) is ir.FloatLiteral:
            return applied_with(apply, left, _literal(node.right))
        return applied(apply, left, self.value(node.right))

    def _value_of_IntLiteral(self, node: ir.IntLiteral | ir.FloatLiteral) -> Code:
        return fixed(_literal(node))

    _value_of_FloatLiteral = _value_of_IntLiteral

    def _value_of_StringLiteral(self, node: ir.StringLiteral) -> Code:
        return fixed(zero(node.type))

    def _value_of_UnknownName(self, node: ir.UnknownName) -> Code:
        return applied(converter(node.type), lambda machine: macro_value(machine, node.name))

    def _value_of_AddressOf(self, node: ir.AddressOf) -> Code:
        return self.places.address(node.place)

    def _value_of_Cast(self, node: ir.Cast) -> Code:
        operand = self.value(node.operand)
        if isinstance(node.type, Pointer) and isinstance(node.operand.type, Pointer):
            return operand
        return applied(converter(node.type), operand)

    def _value_of_Unary(self, node: ir.Unary) -> Code:
        operand = self.value(node.operand)
        if node.op == "!":
            return self._as_number(applied(lambda value: value == 0, operand), node.type)
        if node.op == "-":
            return applied(operator.neg, operand)
        widen, convert = caster(INT64), converter(node.type)
        return applied(lambda value: convert(~widen(value)), operand)

    def _value_of_Binary(self, node: ir.Binary) -> Code:
        result = self._compare(node)
        if node.op in COMPARISONS:
            return self._as_number(result, node.type)
        if isinstance(node.left.type, Pointer):
            size = max(node.left.type.target.size, 1)
            return applied(lambda distance: distance // size, result)
        return result

    def _as_number(self, truth: Code, type_: Type) -> Code:
        """Code that turns a truth into C's number for it: 1, or -1 in a vector."""
        number = applied(caster(dtype_of(type_)), truth)
        return applied(operator.neg, number) if isinstance(type_, Vector) else number

    def _value_of_Logical(self, node: ir.Logical) -> Code:
        return self._as_number(self._logical(node), node.type)

    def _value_of_Conditional(self, node: ir.Conditional) -> Code:
        then, otherwise = self.value_as(node.then, node.type), self.value_as(node.otherwise, node.type)
        if isinstance(node.condition.type, Vector):
            return applied(library.select, otherwise, then, self.value(node.condition))
        test = self.test(node.condition)

        def run(machine: Machine) -> Value:
            truth, entry = test(machine), machine.mask
            taken, others = split(entry, truth)
            if taken is None or others is None:
                return otherwise(machine) if taken is None else then(machine)
            machine.mask = taken
            first = then(machine)
            machine.mask = others
            second = otherwise(machine)
            machine.mask = entry
            return np.where(truth, first, second)

        return run

    def _value_of_Assign(self, node: ir.Assign) -> Code:
        return self.places.assign(node) or _nothing

    def _value_of_Call(self, node: ir.Call) -> Code:
        return self.statements.call(node)

    def _value_of_BuiltinCall(self, node: ir.BuiltinCall) -> Code:
        code = compile_builtin(self, node) or self.made_up_result(node)
        if node.type != VOID:
            return code
        unset = zero(VOID)
        return lambda machine: (code(machine), unset)[1]

    def _value_of_UnknownCall(self, node: ir.UnknownCall) -> Code:
        return self.made_up_result(node)

    def made_up_result(self, call: ir.BuiltinCall | ir.UnknownCall) -> Code:
        """Code that invents a call's result: a small number, equal for equal arguments."""
        arguments = [self.value(argument) for argument in call.arguments if argument in self.needed]
        effects = self.in_turn(self.effect(a) for a in call.arguments if a not in self.needed)
        convert, is_float = converter(call.type), dtype_of(call.type).kind == "f"

        def invent(*values: Value) -> Value:
            noise = mix(digest(*values))
            return convert((noise % 4093 + 1) / 4096 if is_float else (noise % 61).astype(INT32))

        result = applied(invent, *arguments)
        return (lambda machine: (effects(machine), result(machine))[1]) if effects else result

    def _unknown_call(self, node: ir.UnknownCall) -> Code | None:
        arguments = self.effects_below(node)
        if type(self.accesses.outline.parent[node]) is not ir.Evaluate:
            return arguments
        return self.in_turn((arguments, self.possible_barrier(node)))

    def possible_barrier(self, node: ir.Node) -> Code:
        """Code that orders all memory, for a statement that cannot be seen into and may be a barrier."""
        return lambda machine: machine.synchronise(node, Scope.GROUP, ALL_FENCES)

    def _value_of_VectorLiteral(self, node: ir.VectorLiteral) -> Code:
        parts, convert = [self.value(part) for part in node.parts], converter(node.type)
        return applied(lambda *values: convert(stack(values or [INT32.type(0)])), *parts)

    def _value_of_Aggregate(self, node: ir.Aggregate) -> Code:
        if not rows_of(node.type) or isinstance(node.type, Vector):
            return self._value_of_VectorLiteral(
                ir.VectorLiteral(node.span, node.type, tuple(v for _, v in node.items))
            )
        size = rows_of(node.type)
        items = [(at, item) for at, item in node.items if at < size]

        def assemble(*values: Value) -> Value:
            parts = [to_bytes(value) for value in values]
            data = np.zeros((size, max((part.shape[1] for part in parts), default=1)), BYTE)
            for (at, _), part in zip(items, parts, strict=True):
                data[at : at + len(part)] = part[: size - at]
            return data

        return applied(assemble, *[self.value(item) for _, item in items])

    def _value_of_Sequenced(self, node: ir.Sequenced) -> Code:
        first, result = self.statements.compile(node.first) or _nothing, self.value(node.result)

        def run(machine: Machine) -> Value:
            entry = machine.mask
            first(machine)
            machine.mask = entry
            return result(machine)

        return run


def _literal(node: ir.IntLiteral | ir.FloatLiteral) -> Value:
    return converter(node.type)(constant(node.value, dtype_of(node.type)))


def _truth(value: Value) -> Value:
    return first_row(value) != 0


def _is_comparison(node: ir.Expr) -> bool:
    return type(node) is ir.Binary and node.op in COMPARISONS

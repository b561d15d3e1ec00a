"""Compiles control flow. A statement runs for the lanes of `machine.mask`, and leaves there the lanes
that go on to the next one; those that jumped wait in another mask until their target comes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from clwglint.analysis.tracing.execute.code import Code, fixed
from clwglint.analysis.tracing.execute.machine import Frame, Machine, Untraceable, rejoin, split, union
from clwglint.analysis.tracing.execute.values import Mask, Value, zero
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind

if TYPE_CHECKING:
    from clwglint.analysis.tracing.execute.compiler import Compiler

# Two iterations keep the back edge, where the commonest race is.
_LEAST_ITERATIONS = 2
_BACKWARD_JUMPS = 16
_MOST_SKIPPED_BITS = 20


class Statements:
    """Compiles statements and calls of helpers. Each method `_Name` compiles the node class of that name."""

    def __init__(self, compiler: Compiler, may_go_on: Callable[[ir.Loop, int, Machine], bool]) -> None:
        self._compiler = compiler
        self._kept = compiler.slice.kept
        self._may_go_on = may_go_on  # given the steps that the loop has taken so far
        self._bodies: dict[ir.Function, Code | None] = {}
        self._open: set[ir.Function] = set()

    @cached_property
    def _around_barriers(self) -> set[ir.Node]:
        outline = self._compiler.accesses.outline
        calls = (
            call for call in outline.of(ir.BuiltinCall) if call.builtin.kind in (Kind.BARRIER, Kind.WAIT)
        )
        return outline.enclosing([*calls, *outline.of(ir.Unread), *outline.of(ir.UnknownCall)])

    def compile(self, node: ir.Stmt | None) -> Code | None:
        """The code for a statement; None if the slice keeps nothing of it."""
        if node not in self._kept:
            return None
        compile_node: Callable[[Any], Code | None] = getattr(self, f"_{type(node).__name__}")
        return compile_node(node)

    def body(self, function: ir.Function) -> Code | None:
        """The code for a function's body, compiled once for all its calls."""
        if function in self._open:
            raise Untraceable(f"calls {function.name} recursively")
        if function not in self._bodies:
            self._open.add(function)
            self._bodies[function] = self.compile(function.body)
            self._open.remove(function)
        return self._bodies[function]

    def call(self, node: ir.Call) -> Code:
        """Code that passes the arguments, runs a helper, and gives its result."""
        compiler = self._compiler
        body, unset = self.body(node.function), zero(node.type)
        arguments: list[tuple[Code, Callable[[Machine, Value], None] | None]] = []
        for parameter, argument in zip(node.function.parameters, node.arguments, strict=False):
            if compiler.accesses.storage(parameter) in compiler.slice.storages:
                passed = compiler.value_as(argument, parameter.type)
                arguments.append((passed, compiler.places.initialise(parameter)))
            elif effect := compiler.effect(argument):
                arguments.append((effect, None))

        def run(machine: Machine) -> Value:
            machine.steps += 1
            machine.check_budget()
            values = [(argument(machine), bind) for argument, bind in arguments]
            saved = machine.mask, machine.frame, machine.result, machine.at_label
            machine.frame, machine.result, machine.at_label = Frame(machine.frame, node), None, {}
            for value, bind in values:
                if bind:
                    bind(machine, value)
            if body:
                body(machine)
            result = unset if machine.result is None else machine.result
            machine.mask, machine.frame, machine.result, machine.at_label = saved
            return result

        return run

    def branch(self, test: Code, then: Code | None, otherwise: Code | None) -> Code:
        """Code that runs each arm for the lanes that take it, and then joins them again."""

        def run(machine: Machine) -> None:
            truth, entry = test(machine), machine.mask
            taken, others = split(entry, truth)
            if taken is None or others is None:
                if arm := otherwise if taken is None else then:
                    arm(machine)
                return
            first, second = _run(machine, then, taken), _run(machine, otherwise, others)
            machine.mask = entry if first is taken and second is others else union(first, second)

        return run

    def _Block(self, node: ir.Block) -> Code | None:
        if any(type(statement) is ir.Label for statement in node.statements):
            return self._block_with_labels(node)
        steps = [code for statement in node.statements if (code := self.compile(statement))]

        def run(machine: Machine) -> None:
            machine.steps += len(steps)
            for step in steps:
                step(machine)
                if machine.mask is None:
                    return

        return run if steps else None

    def _block_with_labels(self, node: ir.Block) -> Code:
        steps = [(s.name if type(s) is ir.Label else None, self.compile(s)) for s in node.statements]
        labels = [label for label, _ in steps if label]

        def run(machine: Machine) -> None:
            entry, finished = machine.mask, None
            for _ in range(_BACKWARD_JUMPS):
                machine.steps += len(steps)
                machine.check_budget()
                for label, step in steps:
                    if label:
                        machine.mask = rejoin(entry, machine.mask, machine.at_label.pop(label, None))
                    elif step and machine.mask is not None:
                        step(machine)
                finished, machine.mask = rejoin(entry, finished, machine.mask), None
                if not any(label in machine.at_label for label in labels):
                    machine.mask = finished
                    return
            raise Untraceable("loops by `goto` more often than is followed")

        return run

    def _Declare(self, node: ir.Declare) -> Code | None:
        compiler, variable = self._compiler, node.variable
        if compiler.accesses.storage(variable) not in compiler.slice.storages:
            return compiler.effects_below(node)
        value = compiler.value_as(node.initializer, variable.type) if node.initializer else None
        if compiler.places.is_register(variable):
            first = value or fixed(zero(variable.type))
            return lambda machine: machine.declare(variable, first(machine))
        initialise = compiler.places.initialise(variable)
        return value and (lambda machine: initialise(machine, value(machine)))

    def _Evaluate(self, node: ir.Evaluate) -> Code | None:
        return self._compiler.effect(node.expression)

    def _Unread(self, node: ir.Unread) -> Code:
        return self._compiler.possible_barrier(node)

    def _If(self, node: ir.If) -> Code | None:
        then, otherwise = self.compile(node.then), self.compile(node.otherwise)
        if then is None and otherwise is None:
            return self._compiler.effect(node.condition)
        return self.branch(self._compiler.test(node.condition), then, otherwise)

    def _Loop(self, node: ir.Loop) -> Code:
        compiler, may_go_on = self._compiler, self._may_go_on
        init, body = self.compile(node.init), self.compile(node.body)
        test = compiler.test(node.condition) if node.condition else None
        step = compiler.effect(node.step) if node.step else None
        counter = _counter(node)
        # Left at any other point than its test, a loop may have skipped a barrier.
        endless = node.condition is None or type(node.condition) is ir.IntLiteral
        on_cut = compiler.possible_barrier(node) if endless and node in self._around_barriers else None

        def run(machine: Machine) -> None:
            entry, outer, start = machine.mask, machine.frame, machine.steps
            saved, machine.broken = (machine.broken, machine.continued), None
            if init:
                init(machine)
            left, iterations, value, spare = None, 0, None, 0
            while True:
                if test and (iterations or node.tests_first):
                    truth = test(machine)
                    machine.mask, leaving = split(machine.mask, truth)
                    left = union(left, leaving)
                    if machine.mask is None:
                        break
                spare -= 1  # passes that are left after a skip
                may_stop = iterations >= _LEAST_ITERATIONS and spare <= 0
                if may_stop and not may_go_on(node, machine.steps - start, machine):
                    machine.cuts.setdefault(node, len(machine.log))
                    if (
                        spare
                        and test
                        and counter
                        and value is not None
                        and node in machine.sample.last_passes
                    ):
                        _skip_to_last_passes(machine, test, counter, value)
                        spare = _LEAST_ITERATIONS + 1
                        continue
                    if on_cut:
                        on_cut(machine)
                    left = union(left, machine.mask)
                    break
                if iterations == 1:
                    machine.repeated.add(node)
                machine.steps += 1
                machine.check_budget()
                value = machine.registers.get(counter) if counter else None
                machine.frame = Frame(outer, node, (counter.name, value) if counter else None)
                top, machine.continued = machine.mask, None
                machine.mask = rejoin(top, _run(machine, body, top), machine.continued)
                if machine.mask is None:
                    break
                if step:
                    step(machine)
                iterations += 1
            machine.mask, machine.frame = rejoin(entry, left, machine.broken), outer
            machine.broken, machine.continued = saved

        return run

    def _Switch(self, node: ir.Switch) -> Code:
        selector = self._compiler.integer(node.value)
        bodies = [self.compile(case.body) for case in node.cases]

        def run(machine: Machine) -> None:
            value, entry = selector(machine), machine.mask
            value = np.int64(machine.forced[node.value]) if node.value in machine.forced else value
            machine.tests.setdefault(node.value, []).append((value, entry))
            starting, unmatched = [], entry
            for case in node.cases:
                matched = None
                if unmatched is not None:
                    matched, unmatched = split(unmatched, matches(case, value))
                starting.append(matched)
            saved, machine.broken, falling = machine.broken, None, None
            for case, body, matched in zip(node.cases, bodies, starting, strict=True):
                if case.is_default:
                    matched, unmatched = union(matched, unmatched), None
                falling = rejoin(entry, falling, matched)
                if falling is not None:
                    falling = _run(machine, body, falling)
            machine.mask = rejoin(entry, union(falling, unmatched), machine.broken)
            machine.broken = saved

        return run

    def _Break(self, node: ir.Break) -> Code:
        def run(machine: Machine) -> None:
            machine.broken, machine.mask = union(machine.broken, machine.mask), None

        return run

    def _Continue(self, node: ir.Continue) -> Code:
        def run(machine: Machine) -> None:
            machine.continued, machine.mask = union(machine.continued, machine.mask), None

        return run

    def _Goto(self, node: ir.Goto) -> Code:
        def run(machine: Machine) -> None:
            machine.at_label[node.label] = union(machine.at_label.get(node.label), machine.mask)
            machine.mask = None

        return run

    def _Return(self, node: ir.Return) -> Code:
        is_needed = node.value in self._compiler.needed
        value = self._compiler.effect(node.value) if node.value else None

        def run(machine: Machine) -> None:
            result = value(machine) if value else None
            if is_needed:
                earlier = machine.result
                machine.result = result if earlier is None else np.where(machine.mask, result, earlier)
            machine.mask = None

        return run


def matches(case: ir.Case, value: Value) -> Value:
    """For each lane, whether its value is among the labels of a case."""
    truth: Value = np.False_
    for bounds in case.ranges:
        if bounds is not None:
            truth = truth | (value >= bounds[0]) & (value <= bounds[1])
    return truth


def _run(machine: Machine, code: Code | None, mask: Mask) -> Mask:
    """Run code for some lanes, and give those that come out at its end."""
    if code is None:
        return mask
    machine.mask = mask
    code(machine)
    return machine.mask


def _skip_to_last_passes(machine: Machine, test: Code, counter: ir.Variable, previous: Value) -> None:
    """Advance a counter by whole steps, so that its loop has two passes left."""
    now = machine.registers[counter]

    def runs_after(passes: int) -> bool:
        machine.registers[counter] = now + (now - previous) * now.dtype.type(passes)
        return bool((machine.mask & test(machine)).any())

    passes = 0
    for stride in (1 << bit for bit in reversed(range(_MOST_SKIPPED_BITS))):
        passes += stride * runs_after(passes + stride)
    runs_after(max(passes - 1, 0))


def _counter(loop: ir.Loop) -> ir.Variable | None:
    """The variable that a loop's step changes, to name the iteration in a finding."""
    match loop.step:
        case ir.Assign(target=ir.VarRef(variable=variable)):
            return variable
    return None

"""Takes one work-item through the statements of a kernel.

A test that the item's values decide is followed. Of any other, both ways are run, and the path is in doubt
until they meet. A loop is run round by round while that is cheap; then its last round is, if it can be told.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from clwglint.analysis.contract.plan import Plan
from clwglint.analysis.contract.values import (
    CLAMPED,
    FIRST_LOOP,
    IDS,
    ONE,
    PICKING_TEST,
    SHARED_TEST,
    UNKNOWN,
    Number,
    Value,
    as_number,
    forgotten,
    merge,
)
from clwglint.ir import nodes as ir
from clwglint.ir.folding import wrap
from clwglint.ir.types import Scalar
from clwglint.ir.walk import walk


class LostError(Exception):
    """The item cannot be followed further: its steps are used up, or it met a `goto` or unread code."""


class Path(NamedTuple):
    """How sure it is that the item gets to a place."""

    doubts: int = (
        0  # the sources whose values an undecided test may rule out, with SHARED_TEST and PICKING_TEST
    )
    assumed: ir.Expr | None = None  # the first such test


class _State(NamedTuple):
    """Where one way through the code has got to."""

    label: type | None  # the kind of jump that it made
    path: Path
    values: dict[ir.Variable, Value]
    result: Value


class Flow(ABC):
    """Runs the statements that a `Plan` keeps, within a budget of steps. `Walker` adds the expressions."""

    def __init__(self, plan: Plan, steps: int, loop_steps: int) -> None:
        self.plan = plan
        self.steps_left = steps
        self.values: dict[ir.Variable, Value] = {}
        self.path: Path | None = Path()  # None after a jump
        self.has_missed_stores = False  # other items, or rounds that were not run, may have written by now
        self._loop_steps = loop_steps
        self._loops = 0  # the bits of those that are running
        self._jumps: list[_State] = []  # that have not landed yet

    @abstractmethod
    def value(self, node: ir.Expr) -> Value: ...

    @abstractmethod
    def test(self, node: ir.Expr) -> Number: ...

    def run(self, node: ir.Node | None) -> Value:
        """Run a node, if the plan keeps it. Returns `UNKNOWN`, so that it can be an arm of `branch`."""
        if self.path is None or node not in self.plan.kept:
            return UNKNOWN
        match node:
            case ir.Block() | ir.Evaluate():
                for child in node.children():
                    self.run(child)
            case ir.Expr():
                self.value(node)
            case ir.Declare(variable=variable, initializer=initializer):
                value = self.value(initializer) if initializer else UNKNOWN
                if variable in self.plan.variables:
                    self.values[variable] = value
            case ir.If(condition=condition):
                test = self.test(condition)
                self.branch(condition, test, partial(self.run, node.then), partial(self.run, node.otherwise))
                self._note_choice(node, test.sources)
            case ir.Loop():
                self._loop(node)
            case ir.Switch():
                self.region(ir.Break, partial(self._switch, node))
            case ir.Return(value=result):
                self._jump(ir.Return, self.value(result) if result else UNKNOWN)
            case ir.Break() | ir.Continue():
                self._jump(type(node), UNKNOWN)
            case _:
                raise LostError
        return UNKNOWN

    def _note_choice(self, node: ir.Node, sources: int) -> None:
        """Note that what a branch or a loop may assign comes from these sources too."""
        for variable in self.plan.assigned_in(node) if sources else ():
            if variable in self.values:
                self.values[variable] = self.values[variable].with_sources(sources)

    def _jump(self, label: type | None, result: Value) -> Value:
        """End the present path, and keep its state for the `region` that this kind of jump leaves."""
        if self.path is not None:
            self._jumps.append(_State(label, self.path, self.values, result))
        self.path = None
        return result

    def region(self, label: type | None, body: Callable[[], object]) -> Value:
        """Run `body`, and join the ways that end it or leave by this kind of jump. Returns their result."""
        entry, earlier = self.path, len(self._jumps)
        body()
        if len(self._jumps) == earlier:
            return UNKNOWN
        self._jump(label, UNKNOWN)
        ends = [state for state in self._jumps[earlier:] if state.label is label]
        self._jumps[earlier:] = further = [s for s in self._jumps[earlier:] if s.label is not label]
        if not ends:
            return UNKNOWN
        _, path, values, result = ends.pop()
        for other in ends:
            self.steps_left -= len(values) >> 2
            values = {name: merge(held, other.values.get(name, held)) for name, held in values.items()}
            path = Path(path.doubts | other.path.doubts, path.assumed or other.path.assumed)
            result = merge(result, other.result)
        self.path, self.values = path if further else entry, values
        return result

    def branch(
        self, condition: ir.Expr, test: Number, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """Run the arm that the test decides on, or else both. Returns their merged result."""
        if not test.step:
            return (then() if test.value else otherwise()).with_sources(test.sources)
        return self._any_of((then, otherwise), condition, test.sources).with_sources(test.sources)

    def _any_of(self, arms: Iterable[Callable[[], Value]], condition: ir.Expr, sources: int) -> Value:
        """Run each arm from the present state, with `condition` as an undecided test, and join them."""
        entry, values = self.path or Path(), self.values
        doubts = entry.doubts | IDS | CLAMPED | self._loops | sources & (SHARED_TEST | PICKING_TEST)

        def run_all() -> None:
            for arm in arms:
                self.path, self.values = Path(doubts, entry.assumed or condition), dict(values)
                self._jump(None, arm())

        return self.region(None, run_all)

    def _switch(self, node: ir.Switch) -> None:
        def run_from(first: int) -> Value:
            for case in node.cases[first:]:
                self.run(case.body)
            return UNKNOWN

        value, cases = as_number(self.value(node.value)), list(enumerate(node.cases))
        default = next((at for at, case in cases if case.is_default), len(cases))
        if value.step or value.sources & CLAMPED or any(None in case.ranges for case in node.cases):
            starts = dict.fromkeys((*range(len(cases)), default))
            self._any_of((partial(run_from, at) for at in starts), node.value, SHARED_TEST | PICKING_TEST)
        else:
            labels = ((at, ends) for at, case in cases for ends in case.ranges)
            run_from(next((at for at, ends in labels if ends and ends[0] <= value.value <= ends[1]), default))
        self._note_choice(node, value.sources)

    # Loops

    def _loop(self, loop: ir.Loop) -> None:
        self.run(loop.init)
        outer = self._loops
        bit = FIRST_LOOP << outer.bit_count()
        self._loops |= bit
        self.region(ir.Break, partial(self._rounds, loop, bit))
        self._loops = outer

    def _rounds(self, loop: ir.Loop, bit: int) -> None:
        """Run a loop round by round, until it ends or the rest must be skipped. `bit` is its source."""

        def one_round() -> Value:
            self.region(ir.Continue, partial(self.run, loop.body))
            return self.run(loop.step)

        enough, rounds = self.steps_left - self._loop_steps, 0
        while self.path is not None:
            self.steps_left -= 1
            self._note_choice(loop, bit)
            test = self.test(loop.condition) if loop.condition and (loop.tests_first or rounds) else ONE
            self._note_choice(loop, test.sources & ~(SHARED_TEST | PICKING_TEST))
            if test.step and loop.condition:
                # A loop is there to be run, so its test is no switch.
                self._any_of((one_round, lambda: UNKNOWN), loop.condition, test.sources & PICKING_TEST)
                return self._skip_rounds(loop)
            if not test.value:
                return None
            # Where only the counter changes, the first and the last round stand for all.
            is_plain = rounds == 1 and len(self.plan.assigned_in(loop)) == 1
            is_spent = rounds and self.steps_left < enough
            last = self._last_round(loop) if is_plain or is_spent else None
            if is_spent or (last and not self.plan.has_buffers):
                self._skip_rounds(loop)
                if last:
                    counter, value = last
                    self.values[counter] = value
                    one_round()
                return None
            one_round()
            rounds += 1
        return None

    def _skip_rounds(self, loop: ir.Loop) -> None:
        """Forget what further rounds of a loop may change, and allow for a `return` in them."""
        self.has_missed_stores = True
        for variable in self.plan.assigned_in(loop):
            self.values[variable] = forgotten(self.values.get(variable, UNKNOWN))
        if self.path is None or not self.plan.has_return(loop):
            return
        if loop.condition is None:
            raise LostError
        self._any_of(
            (partial(self._jump, ir.Return, UNKNOWN), lambda: UNKNOWN),
            loop.condition,
            SHARED_TEST | PICKING_TEST,
        )

    def _last_round(self, loop: ir.Loop) -> tuple[ir.Variable, Number] | None:
        """The counter and its value in the last round, for a loop such as `for (; i < n; i += k)`."""
        match loop.condition, loop.step:
            case ir.Binary(op="<" | "<=" | ">" | ">=" as op, left=left, right=right), ir.Assign(
                target=ir.VarRef(variable=counter, type=Scalar(is_float=False) as kind), op="+" | "-" as way
            ) as step:
                tested = left.operand if type(left) is ir.Cast else left
            case _:
                return None
        changed = self.plan.assigned_in(loop)
        moves = any(
            type(node) in (ir.Assign, ir.Call) or (type(node) is ir.VarRef and node.variable in changed)
            for part in (right, step.value)
            for node in walk(part)
        )
        is_counted = type(tested) is ir.VarRef and tested.variable is counter and changed.count(counter) == 1
        if moves or not is_counted or self.plan.has_exit(loop):
            return None
        now, bound, stride = (as_number(self.value(part)) for part in (tested, right, step.value))
        by = int(stride.value) * (1 if way == "+" else -1)
        if now.step or bound.step or stride.step or not by or (by > 0) != (op[0] == "<"):
            return None
        end = int(bound.value) - (0 if "=" in op else 1 if by > 0 else -1)
        last = int(now.value) + (end - int(now.value)) // by * by
        if type(bound.value) is not int or wrap(last + by, kind) != last + by:
            return None
        return counter, Number(last, 0, now.sources | bound.sources | stride.sources)

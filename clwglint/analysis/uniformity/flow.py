"""Follows the statements of one function, and keeps track of where the items of a group are apart.

Every place in a function has a position, in the order of the text. A varying condition opens a `Fork`
that lasts until the end of its statement. A jump taken while a fork is open carries some items past that
place, so the fork then lasts until the jump's target:

    for (...) {
        if (varies) continue;   // open until the end of the body
        if (uniform) break;     // only some items get here: open until the end of the loop
    }

A fork that is open at the end of a loop's body is open at its start as well.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from clwglint.analysis.uniformity.causes import Step
from clwglint.analysis.uniformity.geometry import Geometry
from clwglint.analysis.uniformity.positions import Positions
from clwglint.analysis.uniformity.state import Fork, Slot, State
from clwglint.analysis.uniformity.values import UNIFORM, Value
from clwglint.ir import nodes as ir
from clwglint.ir.types import Space


class Flow(ABC):
    """Runs the statements of a function on a `State`. `Frame` adds the expressions."""

    def __init__(
        self,
        function: ir.Function,
        positions: Positions,
        geometry: Geometry,
        inputs: dict[ir.Variable, Value],
    ) -> None:
        self.function = function
        self.positions = positions
        self.geometry = geometry
        self.state = State(geometry, inputs)
        self.result = ir.Variable(function.name + "()", function.return_type, Space.PRIVATE, function.span)
        self.open_at: dict[ir.Node, tuple[Fork, ...]] = {}
        self._forks: dict[ir.Node, Fork] = {}
        self._jumped: dict[int, State] = {}  # by the position that they go to
        self._loop_heads: dict[ir.Loop, State] = {}
        self._breaks: list[int] = []
        self._continues: list[int] = []
        self._jumped_back = False

    @abstractmethod
    def evaluate(self, node: ir.Expr) -> Value: ...

    @abstractmethod
    def decide(self, condition: ir.Expr) -> Value:
        """The value of a condition, as a truth value."""

    def run_function(self) -> None:
        """Run the body, and run it again for as long as a backward `goto` changes something."""
        entry = self.state
        self._jumped_back = True
        while self._jumped_back:
            self._jumped_back = False
            self.state = entry.copy()
            self.run(self.function.body)
        self._arrive(self.positions.end[self.function])

    def run(self, node: ir.Stmt) -> None:
        if not self.state.live and node not in self.positions.holds_label:
            return
        if self.state.forks:
            self.open_at[node] = self.state.forks
        match node:
            case ir.Evaluate():
                self.evaluate(node.expression)
            case ir.Declare():
                self._declare(node)
            case ir.Block():
                self._block(node)
            case ir.If():
                self._if(node)
            case ir.Loop():
                self._loop(node)
            case ir.Switch():
                self._switch(node)
            case ir.Label():
                self._label(node)
            case ir.Unread():
                self._unread(node)
            case _:
                self._leave(node)
        if node in self.positions.holds_label:
            self.state.reconverge(self.positions.end[node])

    def fork(self, branch: ir.Node, condition: ir.Expr) -> Value:
        """Evaluate the condition of a branch, and open a fork if it varies."""
        value = self.evaluate(condition) if type(branch) is ir.Switch else self.decide(condition)
        if value.cause is not None and self.state.live:
            fork = self._forks.get(branch)
            if fork is None:
                fork = self._forks[branch] = Fork(branch, condition, value, self.positions.end[branch])
            elif value.scope <= fork.value.scope:
                fork.value = value
            self.state.open(fork)
        return value

    def divide(self, condition: Value) -> State:
        """Go on where the condition holds, and return the state in which it does not."""
        truth = condition.constant
        if truth is None:
            return self.state.copy()
        other = State(self.geometry)
        if not truth:
            self.state, other = other, self.state
        return other

    def rejoin(self, branch: ir.Node, other: State) -> None:
        """Merge the other way through a branch into the present state, at the end of the branch."""
        if self.state.live:
            self.state.absorb(other)
        else:
            self.state = other
        self._arrive(self.positions.end[branch])

    def _arrive(self, position: int) -> None:
        """Take in the states that jumped to a position, and close the forks that end there."""
        if position in self._jumped:
            self.state.absorb(self._jumped.pop(position))
        if self.state.forks:
            self.state.reconverge(position)

    def _send(self, state: State, position: int) -> bool:
        """Keep a state for the position that it jumps to. Returns whether that changed what waits there."""
        return self._jumped.setdefault(position, State(self.geometry)).absorb(state)

    def _declare(self, node: ir.Declare) -> None:
        value = UNIFORM if node.initializer is None else self.evaluate(node.initializer)
        if node.variable.space is not Space.LOCAL:
            self.state.values[node.variable] = value.through(Step.STORED, node, node.variable.name)

    def _block(self, node: ir.Block) -> None:
        for statement in node.statements:
            self.run(statement)
            for variable in self.positions.expiring.get(statement, ()):
                self.state.values.pop(variable, None)

    def _if(self, node: ir.If) -> None:
        other = self.divide(self.fork(node, node.condition))
        self.run(node.then)
        if node.otherwise is not None:
            self.state, other = other, self.state
            self.run(node.otherwise)
        self.rejoin(node, other)

    def _loop(self, node: ir.Loop) -> None:
        if node.init is not None:
            self.run(node.init)
        # Starting from what the loop settled on last time saves an inner loop from settling afresh
        # on every pass of the outer ones, which would take exponential time.
        head = self._loop_heads.setdefault(node, State(self.geometry))
        head.absorb(self.state)
        self._breaks.append(self.positions.end[node])
        self._continues.append(self.positions.continue_point(node))
        changed = True
        while changed:
            self.state = head.copy()
            self._iterate(node)
            changed = head.absorb(self.state, new_variables=False)
        self._continues.pop()
        self.state = State(self.geometry)
        self._arrive(self._breaks.pop())

    def _iterate(self, node: ir.Loop) -> None:
        if node.tests_first:
            self._test(node)
        self.run(node.body)
        self._arrive(self._continues[-1])
        if node.step is not None:
            self.evaluate(node.step)
        if not node.tests_first:
            self._test(node)

    def _test(self, node: ir.Loop) -> None:
        if node.condition is not None:
            self._send(self.divide(self.fork(node, node.condition)), self.positions.end[node])

    def _switch(self, node: ir.Switch) -> None:
        entered = _cases_entered(node, self.fork(node, node.value).constant)
        entry, self.state = self.state, State(self.geometry)
        self._breaks.append(self.positions.end[node])
        for case in node.cases:
            if case in entered:
                self.state.absorb(entry)
            self.run(case.body)
        if None in entered:
            self.state.absorb(entry)
        self._arrive(self._breaks.pop())

    def _label(self, node: ir.Label) -> None:
        position = self.positions.end[node]
        if position in self._jumped:
            self.state.absorb(self._jumped[position])  # kept, as a later `goto` may add to it

    def _unread(self, node: ir.Unread) -> None:
        """Make uniform the variable that an unread statement seems to assign, as it may have become so."""
        target = node.span.text.partition("=")[0].strip()
        for variable in self.state.values:
            if variable.name == target:
                self.state.values[variable] = UNIFORM

    def _leave(self, node: ir.Stmt) -> None:
        match node:
            case ir.Break() if self._breaks:
                self._jump(node, self._breaks[-1])
            case ir.Continue() if self._continues:
                self._jump(node, self._continues[-1])
            case ir.Goto() if node.label in self.positions.labels:
                label = self.positions.labels[node.label]
                self._jump(node, self.positions.end[label], self.positions.meeting_point(node, label))
            case ir.Return():
                if node.value is not None:
                    value = self.evaluate(node.value)
                    self.state.write(Slot(self.result, 0, self.result.type.size), value)
                self._jump(node, self.positions.end[self.function])

    def _jump(self, node: ir.Stmt, position: int, meeting_point: int = 0) -> None:
        """Send the present state to a position. Open forks then last until there, or to `meeting_point`."""
        until = max(position, meeting_point)
        for fork in self.state.forks:
            if fork.until < until:
                fork.until = until
                fork.jumps.append((node, until))
        if self._send(self.state, position) and position < self.positions.end[node]:
            self._jumped_back = True
        self.state = State(self.geometry)


def _cases_entered(node: ir.Switch, value: int | None) -> set[ir.Case | None]:
    """The cases that the switch may jump to, with None for its end."""
    default = next((case for case in node.cases if case.is_default), None)
    if value is None or any(None in case.ranges for case in node.cases):
        return {*node.cases, default}
    for case in node.cases:
        if any(each and each[0] <= value <= each[1] for each in case.ranges):
            return {case}
    return {default}

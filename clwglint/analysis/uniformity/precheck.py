"""A quick proof, which works for most kernels, that no converging built-in can diverge.

It traces back everything that could decide whether such a call runs, or what it is passed, without
regard to order, fields or call sites. If that never meets a varying built-in, the full pass has nothing
to find.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable

from clwglint.analysis.structure.outline import Outline
from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Space


def may_diverge(outline: Outline, calls: Iterable[ir.BuiltinCall]) -> bool:
    screen = _Screen(outline)
    for node in outline.enclosing(list(calls)):
        if type(node) is ir.BuiltinCall:
            positions = node.builtin.uniform_arguments
            screen.values += (each for at, each in enumerate(node.arguments) if at in positions)
        if isinstance(node, ir.Call | ir.BuiltinCall):
            screen.controlled.append(node)
    return screen.meets_a_varying_value()


class _Screen:
    def __init__(self, outline: Outline) -> None:
        self.values: list[ir.Node] = []  # whose value matters
        self.controlled: list[ir.Node] = []  # of which it matters who runs them
        self._outline = outline
        self._climbed: set[ir.Node] = set()
        self._addressed = {holder(node.place) for node in outline.of(ir.AddressOf)} - {None}
        # What gives a variable, or a function's result, its value. Each entry is used once.
        self._writers: dict[object, list[ir.Node]] = defaultdict(list)
        self._exits: dict[ir.Node, list[ir.Stmt]] = defaultdict(list)  # by loop or switch
        self._returns: dict[ir.Function, deque[ir.Return]] = defaultdict(deque)
        for declare in outline.of(ir.Declare):
            self._writers[declare.variable] += declare.children()
        for assign in outline.of(ir.Assign):
            self._writers[holder(assign.target)].append(assign)
        for call in outline.of(ir.Call):
            for parameter, argument in zip(call.function.parameters, call.arguments, strict=True):
                self._writers[parameter].append(argument)
        for leave in outline.of(ir.Return):
            self._writers[outline.function_of(leave)].append(leave)
            self._returns[outline.function_of(leave)].append(leave)
        for jump in (*outline.of(ir.Break), *outline.of(ir.Continue)):
            leaves = ir.Loop | ir.Switch if type(jump) is ir.Break else ir.Loop
            above = (each for each in outline.ancestors(jump) if isinstance(each, leaves))
            self._exits[next(above, jump)].append(jump)

    def meets_a_varying_value(self) -> bool:
        if self._outline.of(ir.Goto):
            return True
        seen: set[ir.Node] = set()
        while self.values or self.controlled:
            if self.controlled:
                self._climb(self.controlled.pop())
            elif (node := self.values.pop()) not in seen:
                seen.add(node)
                if self._varies(node):
                    return True
                self.values += node.children()
        return False

    def _varies(self, node: ir.Node) -> bool:
        if type(node) is ir.BuiltinCall:
            result = node.builtin.result
            return node.builtin.kind is Kind.COLLECTIVE or (result is not None and result < Scope.GROUP)
        if type(node) is ir.Call:
            self.values += self._writers.pop(node.function, ())
        elif type(node) is ir.VarRef and node.variable.space is Space.PRIVATE:
            self.values += self._writers.pop(node.variable, ())
            return node.variable in self._addressed
        elif isinstance(node, ir.Assign | ir.Return):
            self.controlled.append(node)
        return False

    def _climb(self, node: ir.Node) -> None:
        """Need the conditions around a node, and those of the jumps that could skip it."""
        outline = self._outline
        self._need_returns(node, outline.position[node])
        for above in outline.ancestors(node):
            if above in self._climbed:
                break
            self._climbed.add(above)
            self.controlled += self._exits.get(above, ())
            if type(above) is ir.Loop:
                self.values += filter(None, [above.condition])
                self._need_returns(above, outline.end(above))
            elif isinstance(above, ir.If | ir.Switch | ir.Logical | ir.Conditional):
                self.values.append(above.children()[0])

    def _need_returns(self, node: ir.Node, before: int) -> None:
        returns = self._returns[self._outline.function_of(node)]
        while returns and self._outline.position[returns[0]] <= before:
            self.controlled.append(returns.popleft())

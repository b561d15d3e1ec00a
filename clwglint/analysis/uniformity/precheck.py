"""A quick proof, which works for most kernels, that no converging built-in can diverge.

It traces back everything that could decide whether such a call runs, or what it is passed, without
regard to order, fields or call sites. If that never meets a varying built-in, the full pass has nothing
to find.
"""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Iterable

from clwglint.analysis.structure.outline import Outline, condition_of
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Space


def may_diverge(outline: Outline, calls: Iterable[ir.BuiltinCall]) -> bool:
    """Whether these calls may be divergent or get varying arguments. False is certain."""
    search = _Search(outline)
    for node in outline.enclosing(list(calls)):
        if type(node) is ir.BuiltinCall:
            positions = node.builtin.uniform_arguments
            search.values += (each for at, each in enumerate(node.arguments) if at in positions)
        if isinstance(node, ir.Call | ir.BuiltinCall):
            search.controlled.append(node)
    return search.meets_a_varying_value()


class _Search:
    """Goes back from some values and nodes to all that decides them, in search of one that varies."""

    def __init__(self, outline: Outline) -> None:
        self.values: list[ir.Node] = []  # whose value matters
        self.controlled: list[ir.Node] = []  # of which it matters who runs them
        self._outline = outline
        self._climbed: set[ir.Node] = set()
        self._followed: set[ir.Variable | ir.Function] = set()
        self._returns_needed: Counter[ir.Function] = Counter()  # so many of the first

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
        """Whether a node may vary by itself. What else gives it its value is added to the search."""
        if type(node) is ir.BuiltinCall:
            result = node.builtin.result
            return node.builtin.kind is Kind.COLLECTIVE or (result is not None and result < Scope.GROUP)
        if type(node) is ir.Call and node.function not in self._followed:
            self._followed.add(node.function)
            self.values += self._outline.jumps[node.function]
        elif type(node) is ir.VarRef and node.variable.space is Space.PRIVATE:
            if node.variable not in self._followed:
                self._followed.add(node.variable)
                self.values += self._outline.assignments.get(node.variable, ())
                self.values += self._outline.passed_for(node.variable)
            return node.variable in self._outline.addressed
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
            self.controlled += outline.exits.get(above, ())
            self.values += filter(None, [condition_of(above)])
            if type(above) is ir.Loop:
                self._need_returns(above, outline.end(above))

    def _need_returns(self, node: ir.Node, before: int) -> None:
        """Need the returns of a node's function that stand before a position."""
        function = self._outline.function_of(node)
        returns, known = self._outline.jumps[function], self._returns_needed[function]
        self._returns_needed[function] = end = bisect(
            returns, before, known, key=self._outline.position.__getitem__
        )
        self.controlled += returns[known:end]

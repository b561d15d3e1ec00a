"""Finds the test that kept a run from a node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from clwglint.analysis.affine.conditions import Conditions
from clwglint.analysis.structure.outline import Outline
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.statements import matches
from clwglint.ir import nodes as ir

_NO_CASE = -(1 << 20)  # a value for a switch's default

Wanted: TypeAlias = "bool | ir.Case"


class Guard(NamedTuple):
    """A smallest part of a condition, and the outcome that leads to a node."""

    test: ir.Expr
    wanted: Wanted

    @property
    def outcome(self) -> int:
        """The value that the test must have."""
        if isinstance(self.wanted, ir.Case):
            return next((bounds[0] for bounds in self.wanted.ranges if bounds), _NO_CASE)
        return int(self.wanted)

    def is_passed_by_neighbours_in(self, run: Run) -> bool:
        """True if two neighbouring items had the wanted outcome at the same time."""
        outcomes = run.machine.tests.get(self.test, ())
        passed = (mask & (truth == self.wanted) for truth, mask in outcomes)
        return any((lanes[0:-1:2] & lanes[1::2]).any() for lanes in passed)

    def is_passed_in(self, run: Run) -> bool:
        """True if some item of the run had the wanted outcome."""
        outcomes, wanted = run.machine.tests.get(self.test, ()), self.wanted
        if isinstance(wanted, bool):
            return any((mask & (truth == wanted)).any() for truth, mask in outcomes)
        if wanted.is_default:
            return any((mask & (value == _NO_CASE)).any() for value, mask in outcomes)
        return any((mask & matches(wanted, value)).any() for value, mask in outcomes)


class Guards:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._conditions = Conditions(outline)

    def blocking(self, node: ir.Node, run: Run, seen: set[ir.Node] | None = None) -> list[Guard]:
        """The parts of a condition on the way to a node that no item passed; the first of them was tested."""
        seen = set() if seen is None else seen
        for above in self._outline.ancestors(node):
            for condition, wanted in self._conditions.within(above, node):
                parts = _unpassed(run, condition, wanted)
                if tested := [part for part in parts if part.test in run.machine.tests]:
                    return list(dict.fromkeys((*tested, *parts)))
            node = above
        if isinstance(node, ir.Function) and node not in seen:
            seen.add(node)
            for call in self._outline.callers[node]:
                if parts := self.blocking(call, run, seen):
                    return parts
        return []

    def on_the_way(self, node: ir.Node, seen: set[ir.Node] | None = None) -> Iterator[Guard]:
        """The smallest parts of all the two-way conditions on the ways to a node."""
        seen = set() if seen is None else seen
        for above in self._outline.ancestors(node):
            for condition, wanted in self._conditions.within(above, node):
                if isinstance(wanted, bool) and type(above) is not ir.Loop:
                    yield from _parts(condition, wanted)
            node = above
        if isinstance(node, ir.Function) and node not in seen:
            seen.add(node)
            for call in self._outline.callers[node]:
                yield from self.on_the_way(call, seen)

    def own_conditions(self, node: ir.Node, shared: set[ir.Node]) -> Iterator[ir.Expr]:
        """The conditions in its function that decide whether a node runs, but for those of `shared` nodes."""
        for above in self._outline.ancestors(node):
            if above not in shared or type(above) is ir.Block:
                yield from (condition for condition, _ in self._conditions.within(above, node))
            node = above


def _parts(test: ir.Expr, wanted: bool) -> list[Guard]:
    if type(test) is ir.Unary and test.op == "!":
        return _parts(test.operand, not wanted)
    if type(test) is ir.Logical:
        return _parts(test.left, wanted) + _parts(test.right, wanted)
    return [Guard(test, wanted)]


def _unpassed(run: Run, test: ir.Expr, wanted: Wanted) -> list[Guard]:
    """The parts of a condition that would have to go the other way."""
    if isinstance(wanted, bool) and type(test) is ir.Unary and test.op == "!":
        return _unpassed(run, test.operand, not wanted)
    if isinstance(wanted, bool) and type(test) is ir.Logical:
        left, right = _unpassed(run, test.left, wanted), _unpassed(run, test.right, wanted)
        return left + right if (test.op == "&&") == wanted else left and right
    guard = Guard(test, wanted)
    return [] if guard.is_passed_in(run) else [guard]

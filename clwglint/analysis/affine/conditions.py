"""Finds the conditions that an item must pass on its way to a node."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.structure.outline import Outline
from clwglint.ir import nodes as ir

_JUMPS = (ir.Return, ir.Break, ir.Continue, ir.Goto)


class Conditions:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._exits: dict[ir.Block, list[tuple[ir.If, bool]]] = {}

    def within(self, above: ir.Node, child: ir.Node) -> Iterator[tuple[ir.Expr, bool | ir.Case]]:
        """The conditions in a node that decide whether its child runs, each with the outcome that runs it."""
        if isinstance(above, ir.If | ir.Conditional) and child is not above.condition:
            yield above.condition, child is above.then
        elif type(above) is ir.Logical and child is above.right:
            yield above.left, above.op == "&&"
        elif type(above) is ir.Loop and above.condition and above.tests_first and child is not above.init:
            yield above.condition, True
        elif type(above) is ir.Switch and type(child) is ir.Case:
            yield above.value, child
        elif type(above) is ir.Block:
            position = self._outline.position
            yield from (
                (s.condition, stay) for s, stay in self._early_exits(above) if position[s] < position[child]
            )

    def comparisons_before(self, node: ir.Node) -> Iterator[tuple[ir.Binary, bool]]:
        """The comparisons whose outcome is certain wherever a node runs, in a kernel with no `goto`."""
        seen: set[ir.Node] = set()
        while node not in seen:
            seen.add(node)
            for above in self._outline.ancestors(node):
                for condition, outcome in self.within(above, node):
                    if condition is not node and isinstance(outcome, bool):
                        yield from _implied(condition, outcome)
                node = above
            if not isinstance(node, ir.Function) or len(self._outline.callers[node]) != 1:
                return
            node = self._outline.callers[node][0]

    def _early_exits(self, block: ir.Block) -> list[tuple[ir.If, bool]]:
        """The branches that may leave a block, each with the outcome that stays in it."""
        if block not in self._exits:
            branches = [statement for statement in block.statements if type(statement) is ir.If]
            self._exits[block] = [(s, False) for s in branches if _ends_in_jump(s.then)]
            self._exits[block] += [(s, True) for s in branches if _ends_in_jump(s.otherwise)]
        return self._exits[block]


def _ends_in_jump(statement: ir.Stmt | None) -> bool:
    while type(statement) is ir.Block and statement.statements:
        statement = statement.statements[-1]
    return isinstance(statement, _JUMPS)


def _implied(test: ir.Expr, outcome: bool) -> Iterator[tuple[ir.Binary, bool]]:
    if type(test) is ir.Unary and test.op == "!":
        yield from _implied(test.operand, not outcome)
    elif type(test) is ir.Logical and (test.op == "&&") == outcome:
        yield from _implied(test.left, outcome)
        yield from _implied(test.right, outcome)
    elif type(test) is ir.Binary and test.op in ("<", "<=", ">", ">="):
        yield test, outcome

"""The facts about a function's text that following its control flow needs."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from clwglint.analysis.structure.places import holder
from clwglint.ir.nodes import (
    AddressOf,
    Block,
    Case,
    Declare,
    Function,
    Label,
    Loop,
    Node,
    Stmt,
    Variable,
    VarRef,
)


class Positions:
    """Numbers a function's nodes in the order in which they end, so that jumps can be compared."""

    def __init__(self, function: Function) -> None:
        self._function = function
        nodes = _in_order_of_ending(function)
        # Even numbers, which leaves room for the place that `continue` goes to.
        self.end = {node: 2 * index for index, node in enumerate(nodes)}
        self.labels = {node.name: node for node in nodes if type(node) is Label}
        self.holds_label: set[Node] = set()
        # The variables that nothing reads after a statement. Dropping them keeps long kernels linear.
        self.expiring: dict[Stmt, list[Variable]] = defaultdict(list)
        if self.labels:
            for node in nodes:
                if type(node) is Label or not self.holds_label.isdisjoint(node.children()):
                    self.holds_label.add(node)
        else:
            self._find_expiry(nodes)

    def continue_point(self, loop: Loop) -> int:
        return self.end[loop.body] + 1

    def meeting_point(self, goto: Node, label: Label) -> int:
        """The position at which items that jump meet the rest: after any branch that holds the label."""
        node: Node = self._function
        while True:
            children = node.children()
            ours, theirs = (
                children[bisect_left(children, self.end[each], key=self.end.__getitem__)]
                for each in (label, goto)
            )
            if ours is not theirs:
                return self.end[ours.body if type(ours) is Case else ours]
            node = ours

    def _find_expiry(self, nodes: list[Node]) -> None:
        last_use = {node.variable: self.end[node] for node in nodes if type(node) is VarRef}
        addressed = {holder(node.place) for node in nodes if type(node) is AddressOf}
        for block in nodes:
            if type(block) is not Block:
                continue
            ends = [self.end[statement] for statement in block.statements]
            for index, statement in enumerate(block.statements):
                for variable in _declared(statement):
                    last = bisect_left(ends, last_use.get(variable, 0), index)
                    if last < len(ends) and variable not in addressed:
                        self.expiring[block.statements[last]].append(variable)


def _in_order_of_ending(function: Function) -> list[Node]:
    nodes: list[Node] = []
    pending: list[Node] = [function]
    while pending:
        nodes.append(pending.pop())
        pending.extend(nodes[-1].children())
    return nodes[::-1]


def _declared(statement: Stmt) -> list[Variable]:
    parts: tuple[Stmt | None, ...] = (statement,)
    if type(statement) is Loop:
        parts = statement.init.statements if type(statement.init) is Block else (statement.init,)
    return [part.variable for part in parts if type(part) is Declare]

"""The shape of a kernel and its helpers: what stands inside what, and in which order."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeVar, cast

from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir

_Node = TypeVar("_Node", bound=ir.Node)


class Outline:
    """The nodes of a kernel and its helpers, and the tables that the backward walks share."""

    def __init__(self, kernel: ir.Function) -> None:
        self.kernel = kernel
        self.nodes: list[ir.Node] = []  # function by function, parents first
        self.parent: dict[ir.Node, ir.Node] = {}
        self.callers: dict[ir.Function, list[ir.Call]] = {kernel: []}
        self._by_class: dict[type, list[ir.Node]] = defaultdict(list)
        self._functions = [kernel]
        self._function_starts: list[int] = []  # their positions
        for function in self._functions:
            self._function_starts.append(len(self.nodes))
            known_calls = len(self.of(ir.Call))
            self._add(function)
            for call in self.of(ir.Call)[known_calls:]:
                if call.function not in self.callers:
                    self._functions.append(call.function)
                self.callers.setdefault(call.function, []).append(call)
        self.position = {node: at for at, node in enumerate(self.nodes)}

    def _add(self, function: ir.Function) -> None:
        nodes, parent, by_class = self.nodes, self.parent, self._by_class
        pending: list[ir.Node] = [function]
        while pending:
            node = pending.pop()
            nodes.append(node)
            by_class[type(node)].append(node)
            for child in reversed(node.children()):
                parent[child] = node
                pending.append(child)

    def of(self, kind: type[_Node]) -> list[_Node]:
        """Every node of exactly this class."""
        return cast("list[_Node]", self._by_class[kind])

    @cached_property
    def assignments(self) -> dict[ir.Variable, list[ir.Declare | ir.Assign]]:
        """By variable: its declaration if that has an initialiser, then what assigns it or a part by name."""
        found: dict[ir.Variable, list[ir.Declare | ir.Assign]] = {}
        for declare in self.of(ir.Declare):
            if declare.initializer is not None:
                found[declare.variable] = [declare]
        for assign in self.of(ir.Assign):
            if variable := holder(assign.target):
                found.setdefault(variable, []).append(assign)
        return found

    @cached_property
    def addressed(self) -> set[ir.Variable]:
        """The variables whose address is taken, so that `assignments` may not list all that changes them."""
        return {variable for node in self.of(ir.AddressOf) if (variable := holder(node.place))}

    @cached_property
    def parameters(self) -> dict[ir.Variable, tuple[ir.Function, int]]:
        """The function and the position of each parameter."""
        return {
            each: (function, at) for function in self.callers for at, each in enumerate(function.parameters)
        }

    def passed_for(self, variable: ir.Variable) -> list[ir.Expr]:
        """What each call passes for a helper's parameter; nothing for any other variable."""
        function, at = self.parameters.get(variable, (self.kernel, 0))
        return [call.arguments[at] for call in self.callers[function]] if variable in self.parameters else []

    @cached_property
    def exits(self) -> dict[ir.Node, list[ir.Stmt]]:
        """Each `break` and `continue`, by the loop or switch that it leaves. Any other key gives none."""
        found: dict[ir.Node, list[ir.Stmt]] = defaultdict(list)
        for jump in (*self.of(ir.Break), *self.of(ir.Continue)):
            leaves = (ir.Loop, ir.Switch) if type(jump) is ir.Break else (ir.Loop,)
            if left := next((above for above in self.ancestors(jump) if isinstance(above, leaves)), None):
                found[left].append(jump)
        return found

    @cached_property
    def jumps(self) -> dict[ir.Function, list[ir.Stmt]]:
        """By function: each `goto`, and then each `return`, in order. Any other key gives none."""
        found: dict[ir.Function, list[ir.Stmt]] = defaultdict(list)
        for jump in (*self.of(ir.Goto), *self.of(ir.Return)):
            found[self.function_of(jump)].append(jump)
        return found

    def ancestors(self, node: ir.Node) -> Iterator[ir.Node]:
        """The nodes above one, from its parent up to its function."""
        while (above := self.parent.get(node)) is not None:
            yield above
            node = above

    def function_of(self, node: ir.Node) -> ir.Function:
        """The function that holds a node."""
        return self._functions[bisect_right(self._function_starts, self.position[node]) - 1]

    def loops_around(self, node: ir.Node) -> list[ir.Loop]:
        """The loops around a node within its function, innermost first."""
        return [above for above in self.ancestors(node) if type(above) is ir.Loop]

    def end(self, node: ir.Node) -> int:
        """The position of the last node inside this one."""
        while children := node.children():
            node = children[-1]
        return self.position[node]

    def contains(self, outer: ir.Node, inner: ir.Node) -> bool:
        return self.position[outer] <= self.position[inner] <= self.end(outer)

    def enclosing(self, nodes: Iterable[ir.Node]) -> set[ir.Node]:
        """Everything that runs one of the nodes as a part of itself, through calls too."""
        found: set[ir.Node] = set()
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if node not in found:
                found.add(node)
                pending.extend(self.callers[node] if isinstance(node, ir.Function) else (self.parent[node],))
        return found

    def in_kernel(self, node: ir.Node) -> list[ir.Node]:
        """The node itself if it is in the kernel's body, else the kernel's calls that lead to it."""
        if self.function_of(node) is self.kernel:
            return [node]
        around = self.enclosing([node])
        return [call for call in self.of(ir.Call) if call.function in around and self._is_top(call)]

    def _is_top(self, call: ir.Call) -> bool:
        return self.function_of(call) is self.kernel


def condition_of(node: ir.Node) -> ir.Expr | None:
    """The expression that decides which of a node's other parts run, if it is a branch."""
    if isinstance(node, (ir.If, ir.Loop, ir.Conditional)):
        return node.condition
    if type(node) is ir.Logical:
        return node.left
    return node.value if type(node) is ir.Switch else None

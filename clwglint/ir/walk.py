"""Ways to go through the typed tree."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.ir.nodes import Call, Function, Node


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node below it, parents first. It does not follow calls."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children()))


def reachable_nodes(kernel: Function) -> list[Node]:
    """Every node of a kernel and of the functions that it calls, each once."""
    functions, seen = [kernel], {kernel}
    nodes: list[Node] = []
    for function in functions:
        for node in walk(function):
            nodes.append(node)
            if type(node) is Call and node.function not in seen:
                seen.add(node.function)
                functions.append(node.function)
    return nodes


class Visitor:
    """Calls `visit_If`, `visit_Call` and so on; a node with no such method has its children visited."""

    def visit(self, node: Node) -> None:
        getattr(self, f"visit_{type(node).__name__}", self.visit_children)(node)

    def visit_children(self, node: Node) -> None:
        for child in node.children():
            self.visit(child)

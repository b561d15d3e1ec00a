"""Ways to go through the typed tree."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.ir.nodes import Node


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node below it, parents first. It does not follow calls."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children()))


class Visitor:
    """Calls `visit_If`, `visit_Call` and so on; a node with no such method has its children visited."""

    def visit(self, node: Node) -> None:
        getattr(self, f"visit_{type(node).__name__}", self.visit_children)(node)

    def visit_children(self, node: Node) -> None:
        for child in node.children():
            self.visit(child)

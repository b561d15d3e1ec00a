"""The branches and loops next to barriers, which tempt an optimiser to copy a barrier into two paths."""

from __future__ import annotations

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir.nodes import Assign, Block, BuiltinCall, Call, Evaluate, If, Loop, Node, Stmt, Switch, VarRef
from clwglint.ir.types import Space
from clwglint.ir.walk import walk

_BRANCHES = (If, Loop, Switch)


def branches_beside(kernel: LaunchedKernel, barriers: list[BuiltinCall]) -> list[Stmt]:
    """The branch around each barrier, the nearest on either side, and those in its block that only assign."""
    parents = kernel.outline.parent
    found: set[Node] = set()
    for barrier in barriers:
        inner: Node = barrier
        while (outer := parents.get(inner)) and not isinstance(outer, _BRANCHES):
            if isinstance(outer, Block) and isinstance(inner, Stmt):
                place = outer.statements.index(inner)
                for side in (reversed(outer.statements[:place]), outer.statements[place + 1 :]):
                    found.update([statement for statement in side if isinstance(statement, _BRANCHES)][:1])
                found.update(s for s in outer.statements if isinstance(s, If) and only_assigns(s))
            inner = outer
        found.update([outer] if outer else [])
    return [node for node in kernel.nodes if node in found and isinstance(node, Stmt)]


def only_assigns(branch: If) -> bool:
    """Whether both arms only set private variables, so that every item may compute both and choose."""

    def assigns(arm: Stmt | None) -> bool:
        match arm:
            case Block(statements=statements):
                return all(map(assigns, statements))
            case Evaluate(expression=Assign(target=VarRef(variable=variable), value=value)):
                has_effect = any(
                    isinstance(node, Assign | Call) or _is_atomic_or_converging(node) for node in walk(value)
                )
                return variable.space is Space.PRIVATE and not has_effect
        return arm is None

    return assigns(branch.then) and assigns(branch.otherwise)


def _is_atomic_or_converging(node: Node) -> bool:
    return isinstance(node, BuiltinCall) and (
        bool(node.builtin.operation) or node.builtin.converges is not None
    )

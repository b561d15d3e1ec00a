"""Finds tests on an id that cannot do what they are there for.

`gid < get_global_size(0)` and `gid >= 0` are always true as well, but are harmless habits. They count
only as one half of a border test: the other half does leave an item out, and the guarded code reads the
neighbour on this side.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from clwglint.analysis.affine.facts import Flaw, IdleGuard
from clwglint.analysis.affine.ids import SIZE_OF_ID, Ids, IdTerm
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.types import Scalar
from clwglint.ir.walk import walk

_NEARBY = 400  # nodes after a test, in which an access shows what it was for
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class _Test(NamedTuple):
    """A comparison, turned so that the id is on the left."""

    node: ir.Binary
    id: ir.Expr
    term: IdTerm
    op: str
    bound: ir.Expr

    def guard(self, flaw: Flaw, holds: bool, neighbour: ir.Index | None = None) -> IdleGuard:
        return IdleGuard(self.node, self.id, self.bound, flaw, holds, neighbour)


def find_idle_guards(kernel: LaunchedKernel) -> Iterator[list[IdleGuard]]:
    """The idle tests of each condition that has some."""
    comparisons = [node for node in kernel.outline.of(ir.Binary) if node.op in _MIRRORED]
    if comparisons:
        yield from _Finder(kernel, comparisons).find()


class _Finder:
    def __init__(self, kernel: LaunchedKernel, comparisons: list[ir.Binary]) -> None:
        self._kernel = kernel
        self._outline = kernel.outline
        self._ids = kernel.once(Ids)
        self._tests = {node: test for node in comparisons if (test := self._turned(node))}

    def _turned(self, node: ir.Binary) -> _Test | None:
        for id_, op, bound in ((node.left, node.op, node.right), (node.right, _MIRRORED[node.op], node.left)):
            if (term := self._ids.term(id_)) and term.name in SIZE_OF_ID:
                return _Test(node, id_, term, op, bound)
        return None

    def find(self) -> Iterator[list[IdleGuard]]:
        by_condition: dict[ir.Node, list[IdleGuard]] = {}
        for test in self._tests.values():
            if guard := self._against_size(test) or self._against_zero(test) or self._against_extent(test):
                by_condition.setdefault(self._condition(test.node), []).append(guard)
        yield from by_condition.values()

    def _condition(self, node: ir.Node) -> ir.Node:
        """The whole condition that a comparison is a part of."""
        while isinstance(self._outline.parent[node], ir.Logical | ir.Unary | ir.Cast):
            node = self._outline.parent[node]
        return node

    def _size_offset(self, test: _Test) -> int | None:
        """By how much the bound exceeds the size that goes with the id, if it is that size."""
        name, dimension = test.term[:2]
        if name == "get_global_id" and self._has_global_offset:
            return None
        if size := self._ids.term(test.bound):
            return size.offset if (size.name, size.dimension) == (SIZE_OF_ID[name], dimension) else None
        # A constant that merely equals the size may be there for other builds, as in an unrolled reduction.
        required = self._kernel.function.attributes.get("reqd_work_group_size")
        sizes, bound = self._kernel.function.required_size, self._ids.resolve(test.bound)
        if name == "get_local_id" and required and sizes and self._ids.constant(bound) == sizes[dimension]:
            return 0 if bound.span.macro and bound.span.text in required.span.text else None
        return None

    @cached_property
    def _has_global_offset(self) -> bool:
        asks = any(call.builtin.name == "get_global_offset" for call in self._kernel.builtin_calls)
        return asks or any(self._kernel.launch.global_offset or ())

    def _against_size(self, test: _Test) -> IdleGuard | None:
        """The flaw in a test such as `lid <= size`, which was meant to single out the last item."""
        offset = self._size_offset(test)
        if offset is None:
            return None
        # How far the bound could fall before it reached the last id.
        slack = offset - test.term.offset + 1 - (test.op in ("<", ">="))
        holds = test.op in ("<", "<=", "!=")
        if slack == 1 and test.term.offset >= 0 and test.op not in ("<", ">="):
            return test.guard("last", holds, self._neighbour(test, 1))
        if slack == 0 and test.op not in ("==", "!=") and (test.term.offset > 0 or self._has_partner(test)):
            neighbour = self._neighbour(test, 1)
            return test.guard("last", holds, neighbour) if neighbour else None
        return None

    def _against_zero(self, test: _Test) -> IdleGuard | None:
        """The flaw in a test such as `gid >= 0`, which was meant to single out the first item."""
        if test.op not in ("<", ">=") or self._ids.constant(test.bound) != 0:
            return None
        holds, type_ = test.op == ">=", test.id.type
        if test.term.offset < 0 and type(type_) is Scalar and not type_.signed and not type_.is_float:
            # An upper bound on the same value catches it once it has wrapped.
            caught = any(other.term.offset == test.term.offset for other in self._siblings(test))
            return None if caught else test.guard("unsigned", holds, self._neighbour(test, -1))
        if test.term.offset == 0 and (neighbour := self._neighbour(test, -1)):
            alone = test.node is self._condition(test.node)
            return test.guard("first", holds, neighbour) if alone or self._has_partner(test) else None
        return None

    def _against_extent(self, test: _Test) -> IdleGuard | None:
        """The flaw in `gid <= n`, where the host rounds the global size up from `n`."""
        extents = self._kernel.launch.extents
        if test.term.name != "get_global_id" or test.op not in ("<=", ">") or test.term.offset:
            return None
        extent = extents[test.term.dimension] if test.term.dimension < len(extents) else None
        bound = self._ids.resolve(test.bound)
        if (
            extent
            and extent.rounded_up
            and type(bound) is ir.VarRef
            and bound.variable.name == extent.argument
        ):
            return test.guard("admits the end", test.op == "<=")
        return None

    def _siblings(self, test: _Test) -> list[_Test]:
        """The other tests of the same id in the same condition."""
        others = (
            self._tests.get(node) for node in walk(self._condition(test.node)) if type(node) is ir.Binary
        )
        return [other for other in others if other and other is not test and test.term.is_same_id(other.term)]

    def _has_partner(self, test: _Test) -> bool:
        """Whether the condition does leave out the item at the other border."""
        for other in self._siblings(test):
            if self._size_offset(test) is not None:
                bound = self._ids.constant(other.bound)
                if (other.op, bound) in ((">", 0), ("!=", 0), ("==", 0), ("<=", 0), (">=", 1), ("<", 1)):
                    return True
            elif other.term.offset == 1 or _is_minus_one(self._ids, other.bound):
                return True
        return False

    def _neighbour(self, test: _Test, side: int) -> ir.Index | None:
        """An access under the test to the element next to the item's own, with no other test on the id."""
        branch = self._outline.parent[self._condition(test.node)]
        if not isinstance(branch, ir.If | ir.Conditional):
            return None
        arm = branch.then if test.op in (("<", "<=", "!=") if side > 0 else (">=",)) else branch.otherwise
        nodes = list(islice(walk(arm), _NEARBY)) if arm else self._after_leaving(branch)
        if any(
            node in self._tests and test.term.is_same_id(self._tests[node].term)
            for node in nodes
            if type(node) is ir.Binary
        ):
            return None
        for node in nodes:
            term = self._ids.term(node.index) if type(node) is ir.Index else None
            if type(node) is ir.Index and term and test.term.is_same_id(term) and term.offset == side:
                return node
        return None

    def _after_leaving(self, branch: ir.If | ir.Conditional) -> list[ir.Node]:
        """The nodes that follow a branch which returns, and which it therefore guards."""
        block = self._outline.parent[branch]
        if type(block) is not ir.Block or not any(type(node) is ir.Return for node in walk(branch.then)):
            return []
        last = self._outline.end(branch)
        return self._outline.nodes[last + 1 : min(last + _NEARBY, self._outline.end(block)) + 1]


def _is_minus_one(ids: Ids, bound: ir.Expr) -> bool:
    bound = ids.resolve(bound)
    return type(bound) is ir.Binary and bound.op == "-" and ids.constant(bound.right) == 1

"""Which variables need only one copy, because every item would give them the same value."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.structure.accesses import goes_through_pointer, pointer_operands
from clwglint.analysis.structure.places import holder
from clwglint.coarsen.draft import Draft
from clwglint.coarsen.meetings import ITEM_IDS, Meetings, is_event
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array, Opaque, Space, Type
from clwglint.ir.walk import walk

_COMPUTING = (Kind.PURE, Kind.CONVERT, Kind.REINTERPRET, Kind.WORK_ITEM)
_READING = (*_COMPUTING, Kind.VLOAD, Kind.IMAGE_READ)


class Singles:
    """A variable is single if it is only ever set outside regions, from other single values.

    This goes by the form of the code alone, and never by what memory may hold.
    """

    def __init__(self, draft: Draft, meetings: Meetings) -> None:
        self._draft, self._meetings = draft, meetings
        self._outline = outline = draft.kernel.outline
        self._slots = {node: root for root in self._movable_roots() for node in walk(root)}
        own = [v for function in meetings.cut for v in (*function.parameters, *function.variables)]
        self._fixed = {v for v in own if _is_never_copied(v) or v in draft.kernel.program.constants}
        declared = {root.variable for root in self._slots if isinstance(root, ir.Declare)}
        self._variables = self._fixed | {
            v
            for v in own
            if (v.is_parameter or v in declared) and (v not in outline.addressed or "const" in v.qualifiers)
        }
        while lost := {v for v in self._variables - self._fixed if not self._stays_single(v)}:
            self._variables -= lost

    def __contains__(self, variable: ir.Variable) -> bool:
        return variable in self._variables

    def _movable_roots(self) -> Iterator[ir.Node]:
        """The declarations and expressions that could run outside every region."""
        draft, meetings = self._draft, self._meetings
        for function in meetings.cut:
            has_gotos = any(isinstance(jump, ir.Goto) for jump in self._outline.jumps[function])
            for statement in meetings.outer_statements(function):
                if statement in meetings.shared:
                    for part in (statement.init, statement.test, statement.step):
                        yield from draft.roots_in(part)
                elif statement.kind == "simple" and not meetings.follows_an_exit(statement.tokens.start):
                    roots = draft.roots_in(statement.tokens)
                    yield from (root for root in roots if isinstance(root, ir.Declare) or not has_gotos)

    def _stays_single(self, variable: ir.Variable) -> bool:
        writes = self._outline.assignments.get(variable, [])
        if not all(write in self._slots and self.holds(self._slots[write]) for write in writes):
            return False
        if variable.name in self._draft.task.temporaries:
            return False
        passed = self._outline.passed_for(variable)
        return all(self.holds(argument) and self.only_reads(argument) for argument in passed)

    def holds(self, node: ir.Node, with_ids: frozenset[ir.Variable] | None = None) -> bool:
        """Whether a declaration or an expression does the same for every item, and touches no memory.

        `with_ids` also allows ids and those variables.
        """
        match node:
            case ir.Declare(variable=variable):
                return variable in self._fixed or (
                    variable in self and (not node.initializer or self.holds(node.initializer))
                )
            case ir.VarRef(variable=variable):
                if variable.space is Space.PRIVATE:
                    return variable in self or variable in (with_ids or ())
                return variable.space is Space.CONSTANT
            case ir.AddressOf():
                return self._has_single_address(node.place, with_ids)
            case ir.Assign() if holder(node.target) not in self._variables:
                return False
            case ir.Index() if goes_through_pointer(node):
                return False
            case ir.BuiltinCall(builtin=builtin):
                is_id = builtin.name in ITEM_IDS and with_ids is None
                if builtin.kind not in _COMPUTING or is_id or any(pointer_operands(node)):
                    return False
            case ir.Call():
                return False
            case ir.Stmt() if not isinstance(node, ir.Block | ir.Evaluate):
                return False
        return all(self.holds(child, with_ids) for child in node.children())

    def _has_single_address(self, place: ir.Expr, with_ids: frozenset[ir.Variable] | None) -> bool:
        if isinstance(place, ir.VarRef):
            return place.variable.space is not Space.PRIVATE or place.variable in self
        if isinstance(place, ir.Index):
            of_base = self.holds if goes_through_pointer(place) else self._has_single_address
            return of_base(place.base, with_ids) and self.holds(place.index, with_ids)
        return isinstance(place, ir.Member) and self._has_single_address(place.base, with_ids)

    def only_reads(self, root: ir.Node) -> bool:
        """Whether an expression has no effect but its meetings, so that one item can stand for all."""
        return all(self._is_harmless(node) for node in walk(root))

    def _is_harmless(self, node: ir.Node) -> bool:
        if isinstance(node, ir.BuiltinCall) and not node.builtin.converges:
            return node.builtin.kind in _READING and not any(writes for _, writes in pointer_operands(node))
        if isinstance(node, ir.Call) and node not in self._meetings.nodes:
            writes = (each for each in walk(node.function.body) if not self._is_harmless(each))
            own = (*node.function.parameters, *node.function.variables)
            return all(isinstance(each, ir.Assign) and holder(each.target) in own for each in writes)
        return not isinstance(node, ir.Assign) or is_event(node.type)


def _is_never_copied(variable: ir.Variable) -> bool:
    type_: Type = variable.type
    while isinstance(type_, Array):
        type_ = type_.element
    return variable.space is not Space.PRIVATE or isinstance(type_, Opaque)

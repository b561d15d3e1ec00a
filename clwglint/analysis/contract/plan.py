"""Chooses the accesses that are worth following, and the little code that decides them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Storage, goes_through_pointer, pointer_operands
from clwglint.analysis.structure.outline import condition_of
from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array, Pointer, Space, Struct
from clwglint.ir.walk import walk


def is_widening(cast: ir.Cast) -> bool:
    """Whether a cast gives a pointer a target that needs more alignment."""
    old, new = cast.operand.type, cast.type
    if not (type(old) is Pointer and type(new) is Pointer):
        return False
    return old.target.exact and new.target.exact and new.target.align > old.target.align


def is_own_array(variable: ir.Variable) -> bool:
    """Whether a variable is private or constant memory of a known size."""
    return (
        variable.space in (Space.PRIVATE, Space.CONSTANT) and variable.type.exact and variable.type.size > 0
    )


class Plan:
    """The sites to record, the variables to follow, and the nodes that a walk must enter."""

    def __init__(self, kernel: LaunchedKernel, buffers: Collection[ir.Variable]) -> None:
        """`buffers` are the parameters of whose buffers something is known."""
        self._kernel = kernel
        self._outline = outline = kernel.outline
        self._watched = {kernel.accesses.storage(parameter, True) for parameter in buffers}
        for cast in filter(is_widening, outline.of(ir.Cast)):
            self._watched |= kernel.accesses.targets(cast)
        self.sites = set(self._find_sites())
        self.kept: set[ir.Node] = set()
        self.variables: set[ir.Variable] = set()
        self.has_buffers = bool(buffers)
        self.uses_ids = False
        self._assigned: dict[ir.Node, list[ir.Variable]] = {}
        self._seen: set[ir.Node] = set()
        self._pending: list[ir.Node] = list(self.sites)
        if self.sites:
            unseen = (*outline.of(ir.Unread), *outline.of(ir.UnknownCall), *outline.of(ir.Label))
            for node in (*unseen, *(kernel.calls(Kind.BARRIER) if buffers else ())):
                self._keep(node)
        while self._pending:
            self._need(self._pending.pop())

    def assigned_in(self, node: ir.Node) -> list[ir.Variable]:
        """The followed variables that a part of the code may change, once for each assignment."""
        if node not in self._assigned:
            first, last, at = self._outline.position[node], self._outline.end(node), self._outline.position
            self._assigned[node] = [
                variable
                for variable in self.variables
                for each in self._outline.assignments.get(variable, ())
                if type(each) is ir.Assign and first <= at[each] <= last
            ]
        return self._assigned[node]

    def has_return(self, loop: ir.Loop) -> bool:
        outline = self._outline
        return any(outline.contains(loop, jump) for jump in outline.jumps[outline.function_of(loop)])

    def has_exit(self, loop: ir.Loop) -> bool:
        """Whether a loop may end before its test says so."""
        breaks = any(type(jump) is ir.Break for jump in self._outline.exits.get(loop, ()))
        return breaks or self.has_return(loop)

    def _find_sites(self) -> Iterator[ir.Expr]:
        """The places and built-in calls that may touch a watched buffer or an array of known size."""
        parent = self._outline.parent
        for index in filter(self._may_go_wrong, self._outline.of(ir.Index)):
            place: ir.Expr = index
            while isinstance(user := parent[place], ir.Index | ir.Member | ir.Swizzle):
                if user.base is not place or goes_through_pointer(user):
                    break
                place = user
            if type(user) is not ir.AddressOf:
                yield place
        for call in self._kernel.builtin_calls:
            if any(self._leads_to_watched(pointer) for pointer, _ in pointer_operands(call)):
                yield call

    def _may_go_wrong(self, index: ir.Index) -> bool:
        """Whether an index goes into watched memory, and is not a literal within its array."""
        base = index.base.type
        if type(base) is not Array:
            return type(base) is Pointer and self._leads_to_watched(index.base)
        if type(index.index) is ir.IntLiteral and 0 <= index.index.value < (base.length or 0):
            return False
        variable = holder(index)
        return variable is not None and is_own_array(variable)

    def _leads_to_watched(self, pointer: ir.Expr) -> bool:
        is_shared = type(pointer.type) is Pointer and pointer.type.space in (Space.GLOBAL, Space.LOCAL)
        if is_shared and not self._watched:
            return False
        return any(map(self._is_watched, self._kernel.accesses.targets(pointer)))

    def _is_watched(self, storage: Storage) -> bool:
        is_array = not storage.is_argument and type(storage.type) is Array and is_own_array(storage.variable)
        return is_array or storage in self._watched

    def _need(self, root: ir.Node) -> None:
        """Keep a node, and whatever gives the values in it."""
        if root in self._seen:
            return
        self._keep(root)
        for node in walk(root):
            self._seen.add(node)
            if type(node) is ir.VarRef:
                self._follow(node.variable)
            elif type(node) is ir.Call:
                self._pending += self._outline.jumps[node.function]
            elif type(node) is ir.BuiltinCall:
                self.uses_ids |= node.builtin.name.endswith("_id")

    def _follow(self, variable: ir.Variable) -> None:
        """Have a private scalar, vector or pointer followed, with all that gives it a value."""
        outline = self._outline
        is_in_memory = type(variable.type) in (Array, Struct) or variable.space is not Space.PRIVATE
        if not (is_in_memory or variable in self.variables or variable in outline.addressed):
            self.variables.add(variable)
            self._pending += (*outline.assignments.get(variable, ()), *outline.passed_for(variable))

    def _keep(self, start: ir.Node) -> None:
        """Keep the way to a node: what encloses it, the tests there, and the jumps that may skip it."""
        outline, above = self._outline, [start]
        while above:
            if (node := above.pop()) in self.kept:
                continue
            self.kept.add(node)
            if type(node) is ir.Function:
                above += (*outline.callers[node], *outline.jumps[node])
                continue
            above += (outline.parent[node], *outline.exits.get(node, ()))
            if condition := condition_of(node):
                self._pending.append(condition)

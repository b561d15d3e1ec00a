"""Which memory each expression of a kernel may touch.

Pointers are followed without regard to order or to fields: a variable may point to whatever is ever
assigned to it. Different arguments of a kernel are taken to be different buffers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.named_types import ENUMERATORS
from clwglint.ir.types import Array, Opaque, Pointer, Scalar, Space, Struct, Type, UnknownType, Vector

if TYPE_CHECKING:
    from clwglint.analysis.structure.outline import Outline

PLACES = (ir.VarRef, ir.Index, ir.Member, ir.Swizzle)
# The arguments that decide where a built-in goes, besides the pointer or image itself.
ADDRESS_ARGUMENTS = {
    Kind.VLOAD: (0,),
    Kind.VSTORE: (1,),
    Kind.IMAGE_READ: (1,),
    Kind.IMAGE_WRITE: (1,),
    Kind.ASYNC_COPY: (0, 1, 2, 3),
}
_NOTHING: frozenset[Storage] = frozenset()


class Storage:
    """A variable, or the buffer or image behind an argument of the kernel."""

    __slots__ = ("is_argument", "is_image", "number", "space", "type", "variable")

    def __init__(self, number: int, variable: ir.Variable, is_argument: bool) -> None:
        self.number = number
        self.variable = variable
        self.is_argument = is_argument
        self.type, self.space = variable.type, variable.space
        self.is_image = is_argument and not isinstance(variable.type, Pointer)
        if is_argument:
            self.space = Space.GLOBAL
            if isinstance(variable.type, Pointer):
                self.type = Array(variable.type.target, None)
                if variable.type.space is Space.LOCAL:
                    self.space = Space.LOCAL

    def __hash__(self) -> int:
        return self.number  # keeps the order of sets, and so the output, the same in every run


class Site:
    """One read or write, as written, of memory that work-items share."""

    __slots__ = ("address", "atomic", "node", "number", "operation", "storages", "writes")

    def __init__(
        self, number: int, operation: ir.Expr, address: ir.Expr, storages: frozenset[Storage], writes: bool
    ) -> None:
        self.number = number
        self.operation = operation  # the assignment or the call; for a plain read, the place
        self.address = address  # the place, or the built-in's pointer or image
        self.node = operation if isinstance(operation, ir.BuiltinCall) else address
        self.storages = storages
        self.writes = writes
        self.atomic = self.kind is Kind.ATOMIC and self.atomic_operation != "init"

    def __hash__(self) -> int:
        return self.number

    @property
    def kind(self) -> Kind | None:
        return self.node.builtin.kind if isinstance(self.node, ir.BuiltinCall) else None

    @property
    def atomic_operation(self) -> str:
        return self.node.builtin.operation if isinstance(self.node, ir.BuiltinCall) else ""

    @property
    def sets(self) -> bool:
        """Whether it stores a value that does not depend on the old one."""
        if self.atomic:
            return self.atomic_operation in ("xchg", "store")
        return self.writes and not (type(self.operation) is ir.Assign and self.operation.op)

    @property
    def is_group_scoped(self) -> bool:
        """An atomic that is not atomic to other groups."""
        if not self.atomic or not isinstance(self.node, ir.BuiltinCall):
            return False
        name, arguments = self.node.builtin.name, self.node.arguments
        scope_at = {"load": 2, "compare_exchange": 5}.get(self.atomic_operation, 3)
        scope = arguments[scope_at] if name.endswith("_explicit") and scope_at < len(arguments) else None
        return type(scope) is ir.IntLiteral and scope.value == ENUMERATORS["memory_scope_work_group"]

    @property
    def is_local(self) -> bool:
        return any(storage.space is Space.LOCAL for storage in self.storages)


def is_image(type_: Type) -> bool:
    return isinstance(type_, Opaque) and type_.is_image


def goes_through_pointer(place: ir.Expr) -> bool:
    return type(place) is ir.Index and isinstance(place.base.type, Pointer | UnknownType)


def pointer_operands(call: ir.BuiltinCall) -> Iterator[tuple[ir.Expr, bool]]:
    """The pointers and images that a built-in goes through, and whether it writes there."""
    kind, arguments = call.builtin.kind, call.arguments
    positions: tuple[tuple[int, bool], ...] = ()
    if kind is Kind.ATOMIC:
        positions = ((0, call.builtin.operation != "load"),)
    elif kind is Kind.VLOAD:
        positions = ((1, False),)
    elif kind is Kind.VSTORE:
        positions = ((2, True),)
    elif kind is Kind.ASYNC_COPY and call.builtin.name.endswith("copy"):
        positions = ((0, True), (1, False))
    elif kind is Kind.IMAGE_READ or kind is Kind.IMAGE_WRITE:
        positions = ((0, kind is Kind.IMAGE_WRITE),)
    elif kind is Kind.WAIT:
        positions = ((1, False),)
    elif kind is Kind.PURE and len(arguments) > 1 and isinstance(arguments[-1].type, Pointer):
        positions = ((len(arguments) - 1, True),)
    return ((arguments[at], writes) for at, writes in positions if at < len(arguments))


class Accesses:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.sites: list[Site] = []
        # What gives each storage its contents: declarations, assignments and calls.
        self.writers: dict[Storage, list[ir.Node]] = defaultdict(list)
        self.addressed: set[Storage] = set()
        # Handed to code that we cannot see into, so anything may have been stored there.
        self.escaped: set[Storage] = set()
        self.has_wild_store = False  # through a pointer that could not be followed
        self._storages: dict[tuple[ir.Variable, bool], Storage] = {}
        self._pointees: dict[Storage | ir.Function, frozenset[Storage]] = {}
        self._follow_pointers()
        self._collect_writers()
        self._collect_sites()

    @cached_property
    def contested(self) -> list[Site]:
        """Leaves out the buffers that the kernel never writes, where nothing can collide."""
        written = {storage for site in self.sites if site.writes for storage in site.storages}
        return [site for site in self.sites if site.is_local or not written.isdisjoint(site.storages)]

    def storage(self, variable: ir.Variable, is_argument: bool = False) -> Storage:
        found = self._storages.get((variable, is_argument))
        if found is None:
            found = Storage(len(self._storages) + 1, variable, is_argument)
            self._storages[variable, is_argument] = found
        return found

    def roots(self, place: ir.Expr) -> frozenset[Storage]:
        """The storages that a place may lie in."""
        while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
            if goes_through_pointer(place):
                return self.targets(place.base)
            place = place.base
        return frozenset((self.storage(place.variable),)) if type(place) is ir.VarRef else _NOTHING

    def targets(self, value: ir.Node) -> frozenset[Storage]:
        """The storages that a value may point to."""
        if type(value) is ir.AddressOf:
            return self.roots(value.place)
        if isinstance(value, PLACES):
            return _NOTHING.union(*(self._pointees.get(root, _NOTHING) for root in self.roots(value)))
        if type(value) is ir.Call:
            return self._pointees.get(value.function, _NOTHING)
        children = value.children()
        if isinstance(value, ir.Conditional | ir.Sequenced):
            children = children[1:]
        return _NOTHING.union(*map(self.targets, children))

    def _pointer_flows(self) -> Iterator[tuple[ir.Expr | Storage | ir.Function, ir.Expr]]:
        outline = self.outline
        for declare in outline.of(ir.Declare):
            if declare.initializer is not None and _may_hold_pointer(declare.variable.type):
                yield self.storage(declare.variable), declare.initializer
        for assign in outline.of(ir.Assign):
            if assign.op is None and _may_hold_pointer(assign.target.type):
                yield assign.target, assign.value
        for call in outline.of(ir.Call):
            for parameter, argument in zip(call.function.parameters, call.arguments, strict=False):
                if _may_hold_pointer(parameter.type):
                    yield self.storage(parameter), argument
        for leave in outline.of(ir.Return):
            if leave.value is not None and _may_hold_pointer(leave.value.type):
                yield outline.function_of(leave), leave.value

    def _follow_pointers(self) -> None:
        for parameter in self.outline.kernel.parameters:
            if isinstance(parameter.type, Pointer) or is_image(parameter.type):
                self._pointees[self.storage(parameter)] = frozenset((self.storage(parameter, True),))
        flows = list(self._pointer_flows())
        changed = True
        while changed:
            changed = False
            for destination, value in flows:
                targets = self.targets(value)
                holders = self.roots(destination) if isinstance(destination, ir.Expr) else (destination,)
                for holder in holders:
                    known = self._pointees.get(holder, _NOTHING)
                    if not targets <= known:
                        self._pointees[holder] = known | targets
                        changed = True

    def _collect_writers(self) -> None:
        outline = self.outline
        for declare in outline.of(ir.Declare):
            self.writers[self.storage(declare.variable)].append(declare)
        for assign in outline.of(ir.Assign):
            self._add_writer(assign, self.roots(assign.target))
        for address in outline.of(ir.AddressOf):
            if not goes_through_pointer(address.place):
                self.addressed |= self.roots(address.place)
        for call in outline.of(ir.BuiltinCall):
            written = [pointer for pointer, writes in pointer_operands(call) if writes]
            for pointer in written:
                self._add_writer(call, self.targets(pointer))
            if not written and _hides_stores(call):
                self._escape(call)
        for unknown in outline.of(ir.UnknownCall):
            self._escape(unknown)

    def _add_writer(self, writer: ir.Node, storages: frozenset[Storage]) -> None:
        self.has_wild_store |= not storages
        for storage in storages:
            self.writers[storage].append(writer)

    def _escape(self, call: ir.BuiltinCall | ir.UnknownCall) -> None:
        for argument in call.arguments:
            if not isinstance(argument.type, Scalar | Vector):
                self.escaped |= self.targets(argument)

    def _collect_sites(self) -> None:
        outline = self.outline
        starts: list[ir.Expr] = [index for index in outline.of(ir.Index) if goes_through_pointer(index)]
        starts += [name for name in outline.of(ir.VarRef) if name.variable.space is not Space.PRIVATE]
        for start in starts:
            place, user = start, outline.parent[start]
            while isinstance(user, ir.Index | ir.Member | ir.Swizzle):
                if user.base is not place or goes_through_pointer(user):
                    break
                place, user = user, outline.parent[user]
            if type(user) is ir.Assign and user.target is place:
                if user.op is not None:
                    self._add_site(user, place, self.roots(start), writes=False)
                self._add_site(user, place, self.roots(start), writes=True)
            elif type(user) is not ir.AddressOf:
                self._add_site(place, place, self.roots(start), writes=False)
        for call in outline.of(ir.BuiltinCall):
            for pointer, writes in pointer_operands(call):
                self._add_site(call, pointer, self.targets(pointer), writes)

    def _add_site(
        self, operation: ir.Expr, address: ir.Expr, storages: frozenset[Storage], writes: bool
    ) -> None:
        if any(storage.space is Space.LOCAL or storage.space is Space.GLOBAL for storage in storages):
            self.sites.append(Site(len(self.sites), operation, address, storages, writes))


def _may_hold_pointer(type_: Type) -> bool:
    if isinstance(type_, Array):
        return _may_hold_pointer(type_.element)
    return isinstance(type_, Pointer | Struct | UnknownType) or is_image(type_)


def _hides_stores(call: ir.BuiltinCall) -> bool:
    kind = call.builtin.kind
    return kind is Kind.BLOCK_WRITE or kind is Kind.ASYNC_COPY or "pipe" in call.builtin.name

"""Which memory each expression of a kernel may touch.

Pointers are followed without regard to order or to fields: a variable may point to whatever is ever
assigned to it. Different arguments of a kernel are different buffers, unless the launch shows otherwise.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope, find_builtin
from clwglint.ir.named_types import ENUMERATORS
from clwglint.ir.types import (
    UINT,
    UNKNOWN,
    Array,
    Opaque,
    Pointer,
    Scalar,
    Space,
    Struct,
    Type,
    UnknownType,
    Vector,
)

if TYPE_CHECKING:
    from clwglint.analysis.structure.outline import Outline

PARTS = (ir.Index, ir.Member, ir.Swizzle)  # the places that have a base
PLACES = (ir.VarRef, *PARTS)
# The arguments that decide where a built-in goes, besides the pointer or image itself.
ADDRESS_ARGUMENTS = {
    Kind.VLOAD: (0,),
    Kind.VSTORE: (1,),
    Kind.IMAGE_READ: (1,),
    Kind.IMAGE_WRITE: (1,),
    Kind.ASYNC_COPY: tuple(range(12)),
}
_COPY_ARGUMENT_COUNTS = {
    "async_work_group_copy": 4,
    "async_work_group_strided_copy": 5,
    "async_work_group_copy_2D2D": 10,
    "async_work_group_copy_3D3D": 13,
}
_NARROW_SCOPES = {
    ENUMERATORS["memory_scope_work_item"]: Scope.ITEM,
    ENUMERATORS["memory_scope_sub_group"]: Scope.SUB_GROUP,
    ENUMERATORS["memory_scope_work_group"]: Scope.GROUP,
}
_BLOCKS = (Kind.BLOCK_READ, Kind.BLOCK_WRITE)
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
        """The kind of built-in that makes the access; None for a plain one."""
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
    def atomic_scope(self) -> Scope:
        """The work-items to which the access is atomic: only its own, for a plain one."""
        return memory_scope(self.node) if self.atomic and type(self.node) is ir.BuiltinCall else Scope.ITEM

    @property
    def is_local(self) -> bool:
        """Whether it may touch local memory."""
        return any(storage.space is Space.LOCAL for storage in self.storages)


def is_image(type_: Type) -> bool:
    return isinstance(type_, Opaque) and type_.is_image


def goes_through_pointer(place: ir.Expr) -> bool:
    """Whether a place is the target of a pointer, and not an element of an array or a vector."""
    return type(place) is ir.Index and isinstance(place.base.type, (Pointer, UnknownType))


def pointee(pointer: ir.Expr) -> Type:
    """The type that an expression points to; unknown if it is no pointer."""
    return pointer.type.target if isinstance(pointer.type, Pointer) else UNKNOWN


def memory_scope(call: ir.BuiltinCall) -> Scope:
    """The scope that an atomic or a barrier names. It is the whole launch unless a constant says less."""
    builtin, at = call.builtin, 1
    if builtin.kind is Kind.ATOMIC:
        at += builtin.atomic_operands + (2 if builtin.operation == "compare_exchange" else 1)
    scope = call.arguments[at] if at < len(call.arguments) and builtin.name != "barrier" else None
    return _NARROW_SCOPES.get(scope.value, Scope.LAUNCH) if type(scope) is ir.IntLiteral else Scope.LAUNCH


def has_modelled_accesses(call: ir.BuiltinCall) -> bool:
    """Whether the tracer can tell which bytes a built-in touches, given its arguments' number and types."""
    kind, arguments = call.builtin.kind, call.arguments
    count = len(arguments)
    if kind is Kind.ATOMIC:
        return count > call.builtin.atomic_operands and isinstance(pointee(arguments[0]), Scalar)
    if kind is Kind.VLOAD or kind is Kind.VSTORE:
        return count == 2 + (kind is Kind.VSTORE) and isinstance(pointee(arguments[-1]), Scalar)
    if kind in _BLOCKS:
        return count == 1 + (kind is Kind.BLOCK_WRITE) and isinstance(arguments[0].type, Pointer)
    if kind is Kind.ASYNC_COPY:
        return count == _COPY_ARGUMENT_COUNTS[call.builtin.name] and isinstance(arguments[0].type, Pointer)
    if kind is Kind.IMAGE_READ or kind is Kind.IMAGE_WRITE:
        return count == 2 + (kind is Kind.IMAGE_WRITE)
    return count == 2 if kind is Kind.WAIT else "pipe" not in call.builtin.name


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
    elif kind is Kind.ASYNC_COPY:
        positions = ((0, True), (1 if call.builtin.name.endswith("copy") else 2, False))
    elif kind in _BLOCKS and has_modelled_accesses(call):
        positions = ((0, kind is Kind.BLOCK_WRITE),)
    elif kind is Kind.IMAGE_READ or kind is Kind.IMAGE_WRITE:
        positions = ((0, kind is Kind.IMAGE_WRITE),)
    elif kind is Kind.WAIT:
        positions = ((1, False),)
    elif kind is Kind.PURE and len(arguments) > 1 and isinstance(arguments[-1].type, Pointer):
        positions = ((len(arguments) - 1, True),)
    return ((arguments[at], writes) for at, writes in positions if at < len(arguments))


class Accesses:
    """The storages of a kernel, where its pointers lead, and the sites that touch shared memory."""

    def __init__(self, outline: Outline, aliases: Mapping[ir.Variable, ir.Variable] | None = None) -> None:
        """`aliases` gives, for a parameter, an earlier one that has the same buffer."""
        self.outline = outline
        self._aliases = aliases or {}
        self.sites: list[Site] = []
        # What gives each storage its contents: declarations, assignments and calls.
        self.writers: dict[Storage, list[ir.Node]] = defaultdict(list)
        self.addressed: set[Storage] = set()
        # Handed to code that we cannot see into, so anything may have been stored there.
        self.escaped: set[Storage] = set()
        self.has_wild_store = False  # through a pointer that could not be followed
        self._lost: list[ir.Expr] = []  # accesses through pointers that lead to no storage
        self._storages: dict[tuple[ir.Variable, bool], Storage] = {}
        self._pointees: dict[Storage | ir.Function, frozenset[Storage]] = {}
        self._roots: dict[ir.Expr, frozenset[Storage]] = {}
        self._follow_pointers()
        self._collect_writers()
        self._collect_sites()

    @cached_property
    def contested(self) -> list[Site]:
        """The sites that can collide: all but those in buffers that the kernel never writes."""
        written = {storage for site in self.sites if site.writes for storage in site.storages}
        return [site for site in self.sites if site.is_local or not written.isdisjoint(site.storages)]

    @cached_property
    def unfollowed(self) -> list[ir.Expr]:
        """The places and built-in calls that may touch shared memory, but that no run can check.

        Either the pointer could not be followed to any storage, or the built-in is not modelled.
        """
        found = {*self._lost}
        at_risk = self.escaped.union(*(site.storages for site in self.contested))
        at_risk = {storage for storage in at_risk if storage.space in (Space.LOCAL, Space.GLOBAL)}
        for call in self.outline.of(ir.BuiltinCall):
            if not has_modelled_accesses(call) and not at_risk.isdisjoint(self._operand_targets(call)):
                found.add(call)
        found.update(site.node for site in self.contested if _has_several_images(site))
        return sorted(found, key=self.outline.position.__getitem__)

    def argument_field(self, place: ir.Expr) -> str | None:
        """The name, such as `info.dims[0]`, of a place that is a number within a struct argument.

        Such a field is an input of the kernel like a scalar argument. In a struct whose type is defined,
        that holds only if the kernel never changes the struct.
        """
        if type(place) is ir.VarRef or not isinstance(place.type, Scalar | UnknownType):
            return None
        path = ""
        while isinstance(place, ir.Index | ir.Member):
            base = place.base.type
            if type(place) is ir.Member and not (isinstance(base, Struct) and base.is_union):
                path = f".{place.field.name}".rstrip(".") + path
            elif type(place) is ir.Index and type(place.index) is ir.IntLiteral:
                if not isinstance(base, Array | UnknownType):
                    return None
                path = f"[{place.index.value}]{path}"
            else:
                return None
            place = place.base
        if type(place) is not ir.VarRef or place.variable not in self.outline.kernel.parameters:
            return None
        storage = self.storage(place.variable)
        is_changed = isinstance(place.type, Struct) and (self.writers.get(storage) or storage in self.escaped)
        return place.variable.name + path if path.startswith(".") and not is_changed else None

    def storage(self, variable: ir.Variable, is_argument: bool = False) -> Storage:
        """The storage of a variable or, with `is_argument`, the one that a kernel's parameter points to."""
        if is_argument:
            variable = self._aliases.get(variable, variable)
        found = self._storages.get((variable, is_argument))
        if found is None:
            found = Storage(len(self._storages) + 1, variable, is_argument)
            self._storages[variable, is_argument] = found
        return found

    def roots(self, place: ir.Expr) -> frozenset[Storage]:
        """The storages that a place may lie in."""
        found = self._roots.get(place)
        if found is None:
            found = self._roots[place] = self._find_roots(place)
        return found

    def _find_roots(self, place: ir.Expr) -> frozenset[Storage]:
        while isinstance(place, PARTS):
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
        """Each value that may hold a pointer, after the place, storage or function result that gets it."""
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
        """Finds what each storage and function result may point to, as a fixed point."""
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
                        self._roots.clear()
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
            is_unmodelled_store = bool(written) and not has_modelled_accesses(call)
            if is_unmodelled_store or (not written and _hides_stores(call)):
                self._escape(call)
        for unknown in outline.of(ir.UnknownCall):
            self._escape(unknown)

    def _add_writer(self, writer: ir.Node, storages: frozenset[Storage]) -> None:
        self.has_wild_store |= not storages
        for storage in storages:
            self.writers[storage].append(writer)

    def _escape(self, call: ir.BuiltinCall | ir.UnknownCall) -> None:
        self.escaped |= self._operand_targets(call)

    def _operand_targets(self, call: ir.BuiltinCall | ir.UnknownCall) -> frozenset[Storage]:
        """The storages that a call is handed pointers to."""
        pointers = (each for each in call.arguments if not isinstance(each.type, Scalar | Vector))
        return _NOTHING.union(*map(self.targets, pointers))

    def _collect_sites(self) -> None:
        outline = self.outline
        starts: list[ir.Expr] = [index for index in outline.of(ir.Index) if goes_through_pointer(index)]
        starts += [name for name in outline.of(ir.VarRef) if name.variable.space is not Space.PRIVATE]
        for start in starts:
            place, user = start, outline.parent[start]
            while isinstance(user, PARTS):
                if user.base is not place or goes_through_pointer(user):
                    break
                place, user = user, outline.parent[user]
            if type(start) is ir.Index and type(user) is not ir.AddressOf:
                self._note_if_lost(place, start.base)
            if type(user) is ir.Assign and user.target is place:
                if user.op is not None:
                    self._add_site(user, place, self.roots(start), writes=False)
                self._add_site(user, place, self.roots(start), writes=True)
            elif type(user) is not ir.AddressOf:
                self._add_site(place, place, self.roots(start), writes=False)
        for call in outline.of(ir.BuiltinCall):
            for pointer, writes in pointer_operands(call):
                self._note_if_lost(call, pointer)
                address = self._lane_address(call, pointer) if call.builtin.kind in _BLOCKS else pointer
                self._add_site(call, address, self.targets(pointer), writes)

    def _note_if_lost(self, access: ir.Expr, pointer: ir.Expr) -> None:
        type_ = pointer.type
        is_shared = isinstance(type_, Pointer) and type_.space not in (Space.PRIVATE, Space.CONSTANT)
        if is_shared and not self.targets(pointer):
            self._lost.append(access)

    def _lane_address(self, call: ir.BuiltinCall, pointer: ir.Expr) -> ir.Expr:
        """`&pointer[get_sub_group_local_id()]`, where a lane's part of a block read or write begins.

        The source leaves that id out, but slices must see that the address rests on the sub-group size.
        """
        builtin = find_builtin("get_sub_group_local_id")
        assert builtin is not None
        lane = ir.BuiltinCall(call.span, UINT, builtin, ())
        element = ir.Index(call.span, pointee(pointer), pointer, lane)
        address = ir.AddressOf(call.span, pointer.type, element)
        for node in (lane, element, address):
            self.outline.parent[node], self.outline.position[node] = call, self.outline.position[call]
        return address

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
    """Whether a built-in with no written operand may store through its arguments all the same."""
    return call.builtin.kind is Kind.BLOCK_WRITE or "pipe" in call.builtin.name


def _has_several_images(site: Site) -> bool:
    """Images have no addresses, so a run cannot tell which of several an access goes to."""
    return len(site.storages) > 1 and any(storage.is_image for storage in site.storages)

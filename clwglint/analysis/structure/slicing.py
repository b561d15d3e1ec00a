"""Backward slices: the part of a kernel that decides a value, or whether a node runs.

The tracer runs only the slice that decides its addresses and barriers, which leaves out most
arithmetic. The slice of one access tells which guesses a finding about it rests on.

Slices ignore the order of assignments, so they hold too much rather than too little.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from functools import cached_property
from math import inf
from typing import Any
from weakref import proxy

from clwglint.analysis.structure.accesses import (
    ADDRESS_ARGUMENTS,
    PARTS,
    PLACES,
    Accesses,
    Site,
    Storage,
    goes_through_pointer,
    pointer_operands,
)
from clwglint.analysis.structure.outline import condition_of
from clwglint.analysis.structure.shared_loads import SharedLoads
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Opaque, Pointer, Space, UnknownType

_ROOM, _ROOM_PER_NODE = 60_000, 12
_SMALL_SLICE = 64


class Depth(Enum):
    DIRECT = auto()  # through assignments alone, and not into the addresses of loads
    VALUE = auto()  # also the conditions that choose between a variable's assignments
    RUN = auto()  # all that is needed to run it


class Slicer:
    """What all the slices of one kernel share."""

    def __init__(self, accesses: Accesses) -> None:
        self.weakly: Slicer = proxy(self)  # for its slices, which then need no collector to be freed
        self.accesses = accesses
        self.outline = outline = accesses.outline
        self.shared_loads = SharedLoads(accesses)
        self._slices: dict[tuple[object, ...], Slice] = {}
        # Stands in for all but small slices, once slices have taken their share of time.
        self.fallback: Slice | None = None
        self._room = _ROOM + _ROOM_PER_NODE * len(outline.nodes)
        self._first_under: dict[tuple[ir.Node, int], ir.Node] = {}
        self._input_names: dict[ir.Expr, str | None] = {}
        # Most slices differ only near their roots, so they share the parts that decide each storage.
        self._of_storages: dict[Depth, dict[Storage, Slice]] = {depth: {} for depth in Depth}

    def _cached(self, start: Callable[[Slice, Any], None], root: object, depth: Depth) -> Slice:
        key = (start, root, depth)
        if key not in self._slices:
            made = Slice(self, depth, self._of_storages[depth] if self._room >= 0 else None)
            start(made, root)
            made.close(_SMALL_SLICE if self._room < 0 and self.fallback else inf)
            self._room -= len(made.needed) + len(made.kept)
            self._slices[key] = self.fallback if self.fallback and not made.is_closed else made
        return self._slices[key]

    def input_name(self, place: ir.Expr) -> str | None:
        """The name of a place that is an input: a field of an argument, or a load that all items share."""
        if place not in self._input_names:
            self._input_names[place] = self.accesses.argument_field(place) or self.shared_loads.name_of(place)
        return self._input_names[place]

    def value(self, expression: ir.Expr, depth: Depth = Depth.VALUE) -> Slice:
        return self._cached(Slice.need, expression, depth)

    def address(self, site: Site, depth: Depth = Depth.VALUE) -> Slice:
        return self._cached(Slice.need_site, site, depth)

    def addresses(self, sites: Iterable[Site], depth: Depth = Depth.VALUE) -> Slice:
        return self._cached(Slice.need_sites, tuple(sites), depth)

    def passage(self, calls: Iterable[ir.Expr]) -> Slice:
        """What decides whether some calls run, and with which arguments."""
        return self._cached(Slice.need_runs, tuple(calls), Depth.RUN)

    def control(self, node: ir.Node) -> Slice:
        """What decides whether, and how often, a node runs. Nodes under the same guards share one."""
        outline, arm = self.outline, node
        while type(arm) is not ir.Loop and (above := outline.parent.get(arm)) and condition_of(above) is None:
            arm = above
        jumps = outline.jumps.get(outline.function_of(node), ())
        passed = bisect_left(jumps, outline.position[node], key=outline.position.__getitem__)
        is_sorted = not jumps or type(jumps[0]) is ir.Return
        first = self._first_under.setdefault((arm, passed if is_sorted else 0), node)
        return self._cached(Slice.keep_everywhere, first, Depth.RUN)


class Slice:
    """The nodes, storages and inputs that some roots need. Ask for the roots, then call `close`."""

    def __init__(self, slicer: Slicer, depth: Depth, shared: dict[Storage, Slice] | None = None) -> None:
        """`shared` has the closed slices of some storages' contents, and may be given one more."""
        self.kept: set[ir.Node] = set()  # must run
        self.needed: set[ir.Expr] = set()  # must be computed
        self.storages: set[Storage] = set()  # whose contents matter
        self.inputs: set[str] = set()  # scalar arguments, loads that all items share, and undefined macros
        self.loads: set[ir.Expr] = set()  # of data, from a buffer or an image
        self.is_opaque = False  # it rests on code that we cannot see
        self._slicer = slicer.weakly
        self._accesses, self._outline = slicer.accesses, slicer.outline
        self._depth = depth
        self._shared = shared  # until it is closed
        self._may_add_shared = shared is not None  # only one, so that sharing at most doubles the cost
        self._pending: list[ir.Expr] = []
        self._most_expressions = inf
        self._variables: set[ir.Variable] = set()
        self._calls: dict[ir.Function, dict[ir.Call, None]] = defaultdict(dict)  # as ordered sets
        self._parameters: dict[ir.Function, list[int]] = defaultdict(list)
        self._everywhere: set[ir.Function] = set()
        self._entered_from_inside: set[ir.Function] = set()  # helpers for which every call counts
        self._jumps_kept: dict[ir.Function, int] = defaultdict(int)

    @cached_property
    def builtins(self) -> list[ir.BuiltinCall]:
        """The built-ins whose results it uses: one call for each name and constant arguments."""
        calls = (node for node in self.needed if type(node) is ir.BuiltinCall)
        return list({_spelling(call): call for call in calls}.values())

    def input_name(self, place: ir.Expr) -> str | None:
        """The name of a place that this slice takes for an input, and does not follow."""
        return self._slicer.input_name(place)

    def need(self, expression: ir.Expr) -> None:
        if expression not in self.needed:
            self.needed.add(expression)
            self._pending.append(expression)

    def need_site(self, site: Site) -> None:
        call = site.node
        if not isinstance(call, ir.BuiltinCall):
            self._need_address(site.address)
            return
        for at in ADDRESS_ARGUMENTS.get(call.builtin.kind, ()):
            # The other end of a copy does not move this one.
            if at < len(call.arguments) and not isinstance(call.arguments[at].type, Pointer):
                self.need(call.arguments[at])
        self.need(site.address)

    def need_sites(self, sites: Iterable[Site]) -> None:
        for site in sites:
            self.need_site(site)

    def need_runs(self, calls: Iterable[ir.Expr]) -> None:
        for call in calls:
            self.keep_everywhere(call)
            self.need(call)

    def need_stores(self, storage: Storage) -> None:
        """Ask for every value that is ever put in a storage."""
        if storage in self.storages:
            return
        whole = self._shared_slice(storage)
        if whole and not any(self._calls.get(helper) for helper in whole._entered_from_inside):
            self._absorb(whole)
        else:
            self._follow_stores(storage)

    def _shared_slice(self, storage: Storage) -> Slice | None:
        if self._shared is None:
            return None
        if storage not in self._shared and self._may_add_shared:
            self._may_add_shared = False
            whole = Slice(self._slicer, self._depth, self._shared)
            whole._may_add_shared = False
            whole._follow_stores(storage)
            whole.close()
            self._shared[storage] = whole
        return self._shared.get(storage)

    def _absorb(self, other: Slice) -> None:
        """Add a closed slice, and the arguments that one's calls pass for the other's parameters."""
        self.kept |= other.kept
        self.needed |= other.needed
        self.storages |= other.storages
        self.inputs |= other.inputs
        self.loads |= other.loads
        self.is_opaque |= other.is_opaque
        self._variables |= other._variables
        self._everywhere |= other._everywhere
        self._entered_from_inside |= other._entered_from_inside
        for function, positions in other._parameters.items():
            for at in positions:
                if at not in self._parameters[function]:
                    self._need_parameter(function, at, self._calls[function])
        for function, calls in other._calls.items():
            for call in calls:
                if call not in self._calls[function]:
                    self._bind(call)

    def _follow_stores(self, storage: Storage) -> None:
        self.storages.add(storage)
        self.is_opaque |= storage in self._accesses.escaped
        writers = self._accesses.writers.get(storage, [])
        declaration = writers[0] if writers and type(writers[0]) is ir.Declare else None
        scope = self._outline.parent[declaration] if declaration else None
        if self._depth is Depth.VALUE and storage.space is Space.LOCAL:
            scope = self._block_around([writer for writer in writers if writer.children()])
        for writer in writers:
            if self._pending and len(self.needed) > self._most_expressions:
                return  # it will not be closed, so the other writers need not be visited
            if self._depth is Depth.RUN:
                self._keep_writer(writer, storage, declaration)
            elif self._depth is Depth.VALUE and _has_rivals(writer, writers, storage):
                self._need_choice(writer, scope)
            self._need_stored_value(writer)
        self._need_first_value(storage, writers)

    def keep_everywhere(self, node: ir.Node) -> None:
        """Keep a node, and every call that leads to it."""
        pending = [node]
        while pending:
            node = pending.pop()
            self._keep(node)
            function = self._outline.function_of(node)
            if function not in self._everywhere:
                self._everywhere.add(function)
                pending.extend(self._outline.callers[function])

    @property
    def is_closed(self) -> bool:
        return not self._pending

    def close(self, most_expressions: float = inf) -> None:
        """Add all that the needed expressions need in turn, unless that comes to too many."""
        self._most_expressions = most_expressions
        while self._pending and len(self.needed) <= most_expressions:
            self._visit(self._pending.pop())
        self._shared = None

    def _visit(self, node: ir.Expr) -> None:
        if self._depth is Depth.RUN and node not in self.kept:
            above = self._outline.parent[node]
            if above in self.kept and type(above) in _PLAIN and type(node) is not ir.Call:
                self.kept.add(node)
            else:
                self._keep(node)
        if type(node) is ir.VarRef:
            if node.variable not in self._variables:
                self._variables.add(node.variable)
                self._need_contents(node, self._accesses.roots(node))
        elif type(node) is ir.Binary:
            self.need(node.left)
            self.need(node.right)
        elif type(node) is ir.Cast:
            self.need(node.operand)
        elif isinstance(node, PLACES):
            self._need_load(node)
        elif type(node) is ir.AddressOf:
            self._need_address(node.place)
        elif type(node) is ir.Call:
            self._need_result(node)
        elif type(node) is ir.Assign:
            self.need(node.value)
            if node.op is not None:
                self.need(node.target)
        elif type(node) is ir.UnknownName:
            self.inputs.add(node.name)
        elif type(node) is ir.BuiltinCall:
            self._need_builtin(node)
        else:
            self.is_opaque |= type(node) is ir.UnknownCall
            for child in node.children():
                if isinstance(child, ir.Expr):
                    self.need(child)

    def _need_load(self, place: ir.Expr) -> None:
        if name := self.input_name(place):
            self.inputs.add(name)
            return
        roots = self._accesses.roots(place)
        if self._depth is not Depth.DIRECT or not roots:
            self._need_address(place)
        self._need_contents(place, roots)
        part = place
        while isinstance(part, PARTS):
            self.is_opaque |= isinstance(part.base.type, UnknownType)
            if goes_through_pointer(part):
                self.loads.update(() if roots else (place,))
                break
            part = part.base

    def _need_contents(self, load: ir.Expr, storages: frozenset[Storage]) -> None:
        for storage in storages:
            if storage.space is Space.GLOBAL:
                self.loads.add(load)
            else:
                self.need_stores(storage)

    def _need_address(self, place: ir.Expr) -> None:
        while isinstance(place, PARTS):
            if type(place) is ir.Index:
                self.need(place.index)
                if goes_through_pointer(place):
                    self.need(place.base)
                    return
            place = place.base
        if type(place) is not ir.VarRef:
            self.need(place)

    def _need_builtin(self, call: ir.BuiltinCall) -> None:
        if name := image_query(call):
            self.inputs.add(name)
            return
        loads = [pointer for pointer, writes in pointer_operands(call) if not writes]
        if call.builtin.kind is Kind.ATOMIC and call.arguments:
            # A ticket follows from the other atomics, whatever the buffer held.
            for storage in self._accesses.targets(call.arguments[0]):
                self.need_stores(storage)
            loads = []
        if call.builtin.kind is Kind.ASYNC_COPY:
            loads = []  # its result is an event
        for pointer in loads:
            self._need_contents(call, self._accesses.targets(pointer))
        if call.builtin.kind in (Kind.BLOCK_READ, Kind.IMAGE_READ, Kind.OTHER):
            self.loads.add(call)
        if not loads or self._depth is not Depth.DIRECT:
            for argument in call.arguments:
                self.need(argument)

    def _need_stored_value(self, writer: ir.Node) -> None:
        if type(writer) is ir.Assign:
            self.need(writer.value)
            if writer.op is not None:
                self.need(writer.target)
            elif self._depth is not Depth.DIRECT:
                self._need_address(writer.target)
            return
        for child in writer.children():
            if isinstance(child, ir.Expr):
                self.need(child)
        if type(writer) is ir.BuiltinCall and writer.builtin.kind is Kind.ASYNC_COPY:
            self.loads.add(writer)

    def _need_first_value(self, storage: Storage, writers: list[ir.Node]) -> None:
        variable = storage.variable
        if storage.is_argument:
            return
        if variable in self._outline.parameters:
            function, at = self._outline.parameters[variable]
            if function is self._outline.kernel and not isinstance(variable.type, Pointer | Opaque):
                self.inputs.add(variable.name)
            calls: Collection[ir.Call] = self._calls[function]
            if not calls and self._depth is not Depth.RUN:
                calls = self._outline.callers[function]
                self._entered_from_inside.add(function)
            self._need_parameter(function, at, calls)
        elif variable.initializer is None and storage.space is not Space.LOCAL:
            self.is_opaque |= not any(writer.children() for writer in writers)

    def _need_parameter(self, function: ir.Function, at: int, calls: Iterable[ir.Call]) -> None:
        self._parameters[function].append(at)
        for call in calls:
            self.need(call.arguments[at])

    def _need_result(self, call: ir.Call) -> None:
        self._bind(call)
        returns = [jump for jump in self._outline.jumps[call.function] if type(jump) is ir.Return]
        for leave in returns:
            if leave.value is not None:
                self.need(leave.value)
            if self._depth is Depth.VALUE and len(returns) > 1:
                self._need_choice(leave, None)

    def _bind(self, call: ir.Call) -> None:
        self._calls[call.function][call] = None
        for at in self._parameters[call.function]:
            self.need(call.arguments[at])

    def _keep_writer(self, writer: ir.Node, storage: Storage, declaration: ir.Declare | None) -> None:
        home = None
        if storage.space is Space.PRIVATE:
            home = self._outline.parameters.get(storage.variable, (None,))[0]
            home = self._outline.function_of(declaration) if declaration else home
        if home is self._outline.function_of(writer):
            self._keep(writer)
        else:
            self.keep_everywhere(writer)

    def _block_around(self, nodes: list[ir.Node]) -> ir.Node | None:
        """The innermost block that holds all these nodes and is in no loop, if they are in one function."""
        outline = self._outline
        blocks = (
            above for first in nodes[:1] for above in outline.ancestors(first) if type(above) is ir.Block
        )
        once = (block for block in blocks if not outline.loops_around(block))
        return next((block for block in once if all(outline.contains(block, node) for node in nodes)), None)

    def _need_choice(self, writer: ir.Node, scope: ir.Node | None) -> None:
        """Need the conditions between an assignment and the scope in which its variable starts afresh."""
        for above in self._outline.ancestors(writer):
            if above is scope and type(above) is not ir.Loop:
                break
            self.kept.add(above)
            if (condition := condition_of(above)) is not None:
                self.need(condition)
            if above is scope or _restarts(above, writer):
                break

    def _keep(self, node: ir.Node) -> None:
        kept, outline = self.kept, self._outline
        if isinstance(node, ir.Stmt) or outline.parent.get(node) not in kept:
            self._keep_jumps(node)
        while node not in kept:
            kept.add(node)
            if type(node) is ir.Call:
                self._bind(node)
            elif type(node) is ir.Loop or type(node) is ir.Switch:
                for jump in self._outline.exits.get(node, ()):
                    self._keep(jump)
                self._keep_jumps(node)
            above = outline.parent.get(node)
            if above is None:
                break
            condition = condition_of(above)
            if condition is not None and (condition is not node or type(above) is ir.Loop):
                self.need(condition)
            node = above

    def _keep_jumps(self, node: ir.Node) -> None:
        """Keep the gotos, and the returns that can come before a node."""
        outline = self._outline
        function = outline.function_of(node)
        jumps = self._outline.jumps[function]
        if not jumps:
            return
        limit = outline.end(node) if type(node) is ir.Loop else outline.position[node]
        while (at := self._jumps_kept[function]) < len(jumps):
            if type(jumps[0]) is ir.Return and outline.position[jumps[at]] > limit:
                break
            self._jumps_kept[function] += 1
            self._keep(jumps[at])


# They run all their operands, whatever those are.
_PLAIN = frozenset(
    (ir.Binary, ir.Cast, ir.Index, ir.Assign, ir.BuiltinCall, ir.Declare, ir.Swizzle, ir.Member)
)


def _spelling(call: ir.BuiltinCall) -> tuple[object, ...]:
    return call.builtin.name, call.type, *(a.value for a in call.arguments if type(a) is ir.IntLiteral)


def image_query(call: ir.BuiltinCall) -> str | None:
    """The size of an image is an input like any argument. This is its name."""
    if call.builtin.name.startswith("get_image_") and call.arguments:
        return f"{call.builtin.name}({call.arguments[0].span.text})"
    return None


def _restarts(loop: ir.Node, writer: ir.Node) -> bool:
    """Whether this is a `for (i = ...;;)`, and the writer assigns that `i`."""
    match loop, writer:
        case (
            ir.Loop(init=ir.Evaluate(expression=ir.Assign(target=ir.VarRef(variable=counter)))),
            ir.Assign(target=ir.VarRef(variable=assigned)),
        ):
            return counter is assigned
    return False


def _has_rivals(writer: ir.Node, writers: list[ir.Node], storage: Storage) -> bool:
    """Whether the variable's value shows if this assignment ran."""
    if type(writer) is ir.Declare:
        return False
    return storage.variable.is_parameter or sum(bool(other.children()) for other in writers[:3]) > 1

"""Finds loops that only another work-item can end.

What decides a loop's exits is traced back through the loop's own assignments and the helpers that it
calls. The loop waits if that comes down to polling fixed places in shared memory, and the loop does
nothing to bring its own end nearer. A counter, a ticket, a compare-exchange with a fresh expected value
or a store to shared memory all count as doing something.

A loop that does work may wait as well, if it has a pass that only polls and finds nothing to do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.barriers.facts import Wait
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.outline import Outline, condition_of
from clwglint.analysis.structure.places import base_of
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.named_types import ENUMERATORS
from clwglint.ir.types import Pointer, Space
from clwglint.ir.walk import walk

__all__ = ["Wait", "find_waits", "only_reads"]

_Guards: TypeAlias = tuple[ir.Expr, ...]  # the conditions around a node, within the loop
_Holder: TypeAlias = ir.Variable | ir.Function  # a function holds its result

_NEUTRAL_WITH_ZERO = ("add", "sub", "or", "xor", "max")
_TAKING = ("xchg", "cmpxchg", "compare_exchange", "or", "and", "max", "min")
_STORING = (Kind.VSTORE, Kind.IMAGE_WRITE, Kind.BLOCK_WRITE, Kind.ASYNC_COPY)
_DEEPEST = 12
_MOST_STATEMENTS = 8  # from the top of a loop to the test for work


class _Definition(NamedTuple):
    """A value that a variable or a helper's result is given, and under which conditions."""

    value: ir.Expr
    guards: _Guards


def find_waits(kernel: LaunchedKernel) -> list[Wait]:
    """Every loop that waits, whether it is written as a loop or with `goto`."""
    outline = kernel.outline
    loops: list[tuple[ir.Loop | ir.Goto, Sequence[ir.Node]]] = [
        (loop, [part for part in (loop.condition, loop.body, loop.step) if part])
        for loop in outline.of(ir.Loop)
        if not _is_plainly_finite(loop)
    ]
    for block in outline.of(ir.Block) if outline.of(ir.Goto) else ():
        loops += _backward_jumps(block)
    may_poll = loops and any(
        site.atomic or _space_and_volatility(site.address)[1] for site in kernel.accesses.sites
    )
    found = (
        _Pass(outline, loop, parts).wait() or (_wait_for_work(outline, loop) if may_poll else None)
        for loop, parts in loops
    )
    return [wait._replace(is_for_host=_is_for_host(kernel, wait.poll)) for wait in found if wait]


def _wait_for_work(outline: Outline, loop: ir.Loop | ir.Goto) -> Wait | None:
    """The wait in `while (k < n) if (ready[k]) { ...; k++; }`: the pass that skips the work only polls."""
    if type(loop) is not ir.Loop:
        return None
    statements = loop.body.statements if type(loop.body) is ir.Block else (loop.body,)
    for at, branch in enumerate(statements[:_MOST_STATEMENTS]):
        if type(branch) is not ir.If:
            continue
        for arm in (branch.otherwise, branch.then):
            rest = () if arm and type(_last_statement(arm)) is ir.Continue else statements[at + 1 :]
            idle = (loop.condition, *statements[:at], branch.condition, arm, *rest, loop.step)
            if wait := _Pass(outline, loop, [part for part in idle if part]).wait_on(branch.condition):
                return wait
    return None


def _is_for_host(kernel: LaunchedKernel, poll: ir.Expr) -> bool:
    """Whether a poll is an atomic that shares its memory with the host, which alone can change it."""
    if type(poll) is not ir.BuiltinCall or not only_reads(poll) or len(poll.arguments) < 3:
        return False
    accesses, scope = kernel.accesses, kernel.once(Ids).constant(poll.arguments[-1])
    if not poll.builtin.name.endswith("_explicit") or scope != ENUMERATORS["memory_scope_all_devices"]:
        return False
    buffers = accesses.targets(poll.arguments[0])
    stores = (each for buffer in buffers for each in accesses.writers.get(buffer, ()))
    is_stored = any(not (type(each) is ir.BuiltinCall and only_reads(each)) for each in stores)
    has_scope = len(poll.arguments) == (3 if poll.builtin.operation == "load" else 4)
    return has_scope and not is_stored and all(buffer.is_argument for buffer in buffers)


def _is_plainly_finite(loop: ir.Loop) -> bool:
    """Whether this is the usual `for` loop or a `do ... while (0)`, which are quickly told from a wait."""
    if loop.condition is None or loop.step is None:
        return loop.condition is not None and _is_zero(loop.condition)
    stepped = {_root(each.target) for each in walk(loop.step) if type(each) is ir.Assign and each.op}
    return any(type(each) is ir.VarRef and each.variable in stepped for each in walk(loop.condition))


def _backward_jumps(block: ir.Block) -> Iterator[tuple[ir.Goto, Sequence[ir.Stmt]]]:
    """Each `goto` to an earlier label of a block, with the statements that it repeats."""
    labels: dict[str, int] = {}
    for at, statement in enumerate(block.statements):
        if type(statement) is ir.Label:
            labels[statement.name] = at
        elif labels:
            for node in walk(statement):
                if type(node) is ir.Goto and node.label in labels:
                    yield node, block.statements[labels.pop(node.label) : at + 1]


def _root(node: ir.Node) -> ir.Variable | None:
    """The variable that a place or a pointer starts from."""
    while isinstance(node, ir.Index | ir.Member | ir.Swizzle | ir.AddressOf | ir.Cast):
        node = node.children()[0]
    return node.variable if type(node) is ir.VarRef else None


def _space_and_volatility(place: ir.Expr) -> tuple[Space, bool]:
    """The space that a place lies in, and whether it is volatile."""
    match base_of(place):
        case ir.Index(base=ir.Expr(type=Pointer() as pointer)):
            return pointer.space, pointer.volatile
        case ir.VarRef(variable=variable):
            return variable.space, "volatile" in variable.qualifiers
    return Space.PRIVATE, False


def _is_shared(place: ir.Expr) -> bool:
    space, volatile = _space_and_volatility(place)
    return space in (Space.LOCAL, Space.GLOBAL) or (space is Space.GENERIC and volatile)


def _is_zero(node: ir.Expr) -> bool:
    return type(node) is ir.IntLiteral and node.value == 0


def only_reads(call: ir.BuiltinCall) -> bool:
    """Whether an atomic leaves memory as it is: a load, or an update such as `atomic_add(p, 0)`."""
    operation, operands = call.builtin.operation, call.arguments[1:]
    if operation == "cmpxchg":
        return len(operands) == 2 and operands[0].span.text == operands[1].span.text and not call.span.macro
    return operation == "load" or (
        operation in _NEUTRAL_WITH_ZERO and bool(operands) and _is_zero(operands[0])
    )


def _takes_a_lock(call: ir.BuiltinCall) -> bool:
    """Whether an atomic surely takes a lock. In a helper, `atomic_max(p, x)` may be passed a 0."""
    exchanges = call.builtin.operation in ("xchg", "cmpxchg", "compare_exchange")
    return exchanges or any(type(operand) is ir.IntLiteral for operand in call.arguments[1:2])


class _Pass:
    """What one loop does in a pass, helpers included."""

    def __init__(self, outline: Outline, loop: ir.Loop | ir.Goto, parts: Sequence[ir.Node]) -> None:
        self._loop = loop
        self._own_exits = outline.exits[loop]
        self._exits: list[_Guards] = []
        self._definitions: dict[_Holder, list[_Definition]] = defaultdict(list)
        self._changing: set[_Holder] = set()  # by `+=`, through a pointer, or in parts
        self._stores: list[tuple[ir.Expr, _Guards]] = []
        self._has_barrier = self._is_opaque = False
        self._helpers: set[ir.Function] = set()
        self._polls: list[ir.Expr] = []
        self._last_guards: set[ir.Expr] = set()  # what stands under one of these runs on the way out
        self._settled: set[_Holder] = set()
        if type(loop) is ir.Loop and loop.condition is not None:
            self._exits.append((loop.condition,))
        for part in parts:
            self._scan(part, (), None)

    def _scan(self, node: ir.Node, guards: _Guards, helper: ir.Function | None) -> None:
        """Note a node and all below it, each with the conditions that it stands under."""
        self._note(node, guards, helper)
        condition = None if type(node) is ir.Logical else condition_of(node)
        for child in node.children():
            inner = guards if condition is None or child is condition else (*guards[-_DEEPEST:], condition)
            self._scan(child, inner, helper)
            if (
                type(node) is ir.Block
                and type(child) is ir.If
                and isinstance(_last_statement(child.then), ir.Continue | ir.Return)
            ):
                guards = (*guards[-_DEEPEST:], child.condition)

    def _note(self, node: ir.Node, guards: _Guards, helper: ir.Function | None) -> None:
        match node:
            case ir.Return() if helper is not None:
                if node.value is not None:
                    self._definitions[helper].append(_Definition(node.value, guards))
            case ir.Return() | ir.Goto() if helper is None:
                self._exits.append(guards)
            case ir.Break() if node in self._own_exits:
                self._exits.append(guards)
            case ir.Declare() if node.initializer is not None:
                self._definitions[node.variable].append(_Definition(node.initializer, guards))
            case ir.Assign():
                self._note_assignment(node, guards)
            case ir.Call():
                self._note_call(node, guards)
            case ir.BuiltinCall():
                self._note_builtin(node, guards)
            case ir.UnknownCall() | ir.Unread():
                self._is_opaque = True

    def _note_assignment(self, node: ir.Assign, guards: _Guards) -> None:
        # A `__local` scalar that one item sets for the others is followed like a private variable.
        if _is_shared(node.target) and not (type(node.target) is ir.VarRef and node.op is None):
            self._stores.append((node, guards))
        elif variable := _root(node.target):
            self._definitions[variable].append(_Definition(node.value, guards))
            if node.op:
                self._changing.add(variable)

    def _note_call(self, node: ir.Call, guards: _Guards) -> None:
        for parameter, argument in zip(node.function.parameters, node.arguments, strict=True):
            self._definitions[parameter].append(_Definition(argument, ()))
        self._note_addresses(node.arguments)
        if node.function not in self._helpers:
            self._helpers.add(node.function)
            self._scan(node.function.body, guards, node.function)

    def _note_addresses(self, arguments: Sequence[ir.Expr]) -> None:
        for argument in arguments:
            match argument.type:
                case Pointer(space=Space.PRIVATE | Space.GENERIC, volatile=False):
                    self._changing.update(filter(None, [_root(argument)]))

    def _note_builtin(self, node: ir.BuiltinCall, guards: _Guards) -> None:
        kind = node.builtin.kind
        self._has_barrier |= kind is Kind.BARRIER
        if kind in _STORING or (kind is Kind.ATOMIC and not only_reads(node)):
            self._stores.append((node, guards))
        if kind is not Kind.ATOMIC:
            self._note_addresses(node.arguments)

    def wait(self) -> Wait | None:
        """The wait, if nothing but a change in what the pass polls can end the loop."""
        if self._is_opaque or not all(self._exits):
            return None
        self._last_guards.update(guards[-1] for guards in self._exits)
        if (
            not all(self._is_polled(guard, ()) for guards in self._exits for guard in guards)
            or not self._polls
        ):
            return None
        locks = [poll for poll in self._polls if type(poll) is ir.BuiltinCall and not only_reads(poll)]
        poll = (locks or self._polls)[0]
        if type(poll) is ir.BuiltinCall:
            pointer = poll.arguments[0].type
            space, deliberate = pointer.space if type(pointer) is Pointer else Space.GLOBAL, True
        else:
            space, deliberate = _space_and_volatility(poll)
        if self._has_barrier and space is Space.LOCAL:
            return None  # the group iterates together until a flag of its own says stop
        # What is stored on the way out does not bring the end nearer.
        excused = self._last_guards if deliberate and not self._has_barrier else set()
        working = any(store not in locks and excused.isdisjoint(guards) for store, guards in self._stores)
        return None if working else Wait(self._loop, poll, space, any(map(_takes_a_lock, locks)))

    def wait_on(self, test: ir.Expr) -> Wait | None:
        """The wait, if this pass leaves every exit as it found it, and `test` polls on purpose."""
        for node in (each for guards in self._exits for guard in guards for each in walk(guard)):
            is_set = type(node) is ir.VarRef and node.variable in self._definitions
            if is_set or not self._is_fixed(node):
                return None
        self._exits.append((test,))
        wait = self.wait()
        return (
            wait
            if wait and (type(wait.poll) is ir.BuiltinCall or _space_and_volatility(wait.poll)[1])
            else None
        )

    def _is_polled(self, node: ir.Node, within: tuple[_Holder, ...]) -> bool:
        """Whether a value changes from pass to pass only as the polls in it do. Collects those."""
        if type(node) is ir.BuiltinCall and node.builtin.kind is Kind.ATOMIC:
            self._polls.append(node)
            return self._is_fixed_atomic(node)
        if type(node) is ir.BuiltinCall and node.builtin.kind is Kind.OTHER:
            return False
        if type(node) is ir.AddressOf:
            return self._is_fixed(node)
        holder = (
            node.function if type(node) is ir.Call else node.variable if type(node) is ir.VarRef else None
        )
        if holder is not None and (holder in self._definitions or holder in self._changing):
            return self._holds_polled(holder, within)
        if isinstance(node, ir.VarRef | ir.Index | ir.Member) and _is_shared(node):
            self._polls.append(node)
            return self._is_fixed_place(node, 0)
        return all(self._is_polled(child, within) for child in node.children())

    def _holds_polled(self, holder: _Holder, within: tuple[_Holder, ...]) -> bool:
        """Whether a variable or a helper's result changes only as the polls in its definitions do."""
        if holder in self._changing or holder in within or len(within) > _DEEPEST:
            return False
        if holder in self._settled:
            return True
        self._settled.add(holder)
        for value, guards in self._definitions[holder]:
            if guards and type(value) is ir.IntLiteral:
                self._last_guards.add(guards[-1])  # `if (poll) done = 1;`
            # A guard may test the variable itself, as `if (!done)` does, without changing it.
            if not self._is_polled(value, (*within, holder)) or not all(
                self._is_polled(each, ()) for each in guards
            ):
                return False
        return True

    def _is_fixed_atomic(self, call: ir.BuiltinCall) -> bool:
        """Whether an atomic does the same thing in every pass, and nothing more when it is repeated."""
        operation, arguments = call.builtin.operation, call.arguments
        if not arguments or not (operation in _TAKING or only_reads(call)):
            return False
        if operation == "compare_exchange":
            # A failure overwrites the expected value. A lock sets it back, and a retry goes on with it.
            expected = _root(arguments[1]) if len(arguments) > 1 else None
            if expected is None or expected not in self._definitions:
                return False
        return all(map(self._is_fixed, arguments))

    def _is_fixed(self, node: ir.Node, depth: int = 0, is_index: bool = False) -> bool:
        """Whether a value is the same in every pass."""
        if depth > _DEEPEST:
            return False
        if type(node) is ir.AddressOf:
            return self._is_fixed_place(node.place, depth)
        if isinstance(node, ir.VarRef | ir.Index | ir.Member) and _is_shared(node):
            # An index from a table is fixed; an expected value that is read afresh is not.
            return is_index and not _space_and_volatility(node)[1] and self._is_fixed_place(node, depth + 1)
        if type(node) is ir.VarRef:
            values = self._definitions.get(node.variable, ())
            return node.variable not in self._changing and all(
                self._is_fixed(each.value, depth + len(values), is_index) for each in values
            )
        if isinstance(node, ir.Call | ir.Assign) or (
            type(node) is ir.BuiltinCall and node.builtin.kind is Kind.ATOMIC
        ):
            return False
        return all(self._is_fixed(child, depth, is_index) for child in node.children())

    def _is_fixed_place(self, place: ir.Expr, depth: int) -> bool:
        """Whether a place has the same address in every pass."""
        while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
            if type(place) is ir.Index and not self._is_fixed(place.index, depth + 1, is_index=True):
                return False
            place = place.base
        return (type(place) is ir.VarRef and _is_shared(place)) or self._is_fixed(place, depth)


def _last_statement(arm: ir.Stmt) -> ir.Stmt:
    return arm.statements[-1] if type(arm) is ir.Block and arm.statements else arm

"""Follows one work-item of a launch through its kernel, in the host's own numbers.

The tracer needs constants, and a host's sizes seldom are. This finds where a chosen item reads and writes
each pointer argument, in every world at once. Of a loop it sees the first round only.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from clwglint.host import numbers
from clwglint.host.numbers import ONE, ZERO, Number, combine, constant
from clwglint.host.records import HostLaunch
from clwglint.ir import nodes
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import Variable
from clwglint.ir.types import Opaque, Pointer, Scalar
from clwglint.ir.walk import walk
from clwglint.source import Span

_MOST_STEPS = 3000


class Address(NamedTuple):
    """A place in what a pointer argument points to."""

    position: int  # of the kernel's parameter
    offset: Number | None  # in bytes


class Access(NamedTuple):
    """One access through a pointer argument. `offset` and `size` are in bytes."""

    position: int
    offset: Number | None
    size: int
    writes: bool
    atomic: bool
    reached: Number | None  # whether the item gets here; None if that cannot be told
    span: Span

    @property
    def end(self) -> Number | None:
        return combine("+", self.offset, constant(self.size))

    @property
    def is_always_reached(self) -> bool:
        return self.reached is not None and all(self.reached.samples)

    @property
    def is_never_reached(self) -> bool:
        return self.reached is not None and not any(self.reached.samples)


_Value: TypeAlias = Number | Address | None


def last_item(launch: HostLaunch, back: Number = ZERO) -> list[Number | None]:
    """The id of a launch's last item, or of the one `back` before it in each dimension."""
    return [combine("max", combine("-", combine("-", size, ONE), back), ZERO) for size in launch.globals]


def item_accesses(kernel: nodes.Function, launch: HostLaunch, item: Sequence[Number | None]) -> list[Access]:
    """The accesses that one work-item makes through pointer arguments, in order, reached or not.

    `item` is its global id, not counting the offset; a dimension that it leaves out is unknown.
    """
    interpreter = _ItemInterpreter(launch, item)
    for position, parameter in enumerate(kernel.parameters):
        given = launch.arguments.get(position)
        if isinstance(parameter.type, Pointer):
            interpreter.values[parameter] = Address(position, ZERO)
        elif isinstance(parameter.type, Opaque) and parameter.type.is_image:
            interpreter.values[parameter] = Address(position, None)
        elif given and isinstance(given.value, Number) and _is_integer(parameter.type):
            interpreter.values[parameter] = given.value
    interpreter.run(kernel.body)
    return interpreter.found


def is_guarded_at(kernel: nodes.Function, launch: HostLaunch, dimension: int, count: Number) -> bool:
    """Whether a guard acts as `id < count`: an access is made by item `count - 1`, not `count`."""
    items = (
        [edge if other == dimension else ZERO for other in range(3)]
        for edge in (combine("-", count, ONE), count)
    )
    pairs = zip(*(item_accesses(kernel, launch, item) for item in items), strict=False)
    return any(inside.is_always_reached and outside.is_never_reached for inside, outside in pairs)


def _as_number(value: _Value) -> Number | None:
    return value if isinstance(value, Number) else None


def _is_integer(kind: object) -> bool:
    return isinstance(kind, Scalar) and not kind.is_float


def _both(one: Number | None, other: Number | None) -> Number | None:
    """`one && other`, which is false if either is false, even when the other is unknown."""
    if any(side and not any(side.samples) for side in (one, other)):
        return ZERO
    return combine("&&", one, other)


class _ItemInterpreter:
    """Runs a kernel for one item, taking both arms of every branch. `found` gathers its accesses."""

    def __init__(self, launch: HostLaunch, item: Sequence[Number | None]) -> None:
        self.launch = launch
        self.item = item
        self.values: dict[Variable, _Value] = {}
        self.found: list[Access] = []
        self.reached: Number | None = ONE
        self.results: list[_Value] = []
        self.active: set[nodes.Function] = set()
        self.steps = 0

    def run(self, node: nodes.Node | None) -> None:
        if self.steps > _MOST_STEPS:
            return
        match node:
            case nodes.Expr():
                self.value(node)
            case nodes.Declare(variable=variable, initializer=initializer):
                self.values[variable] = self.value(initializer) if initializer else None
            case nodes.If(condition=condition, then=then, otherwise=otherwise):
                self._branch(self.number(condition), lambda: self.run(then), lambda: self.run(otherwise))
            case nodes.Loop():
                self._loop(node)
            case nodes.Switch(value=value, cases=cases):
                self.value(value)
                for case in cases:
                    self._run_first_round(case, None, case.body)
            case nodes.Return(value=value):
                self.results.append(self.value(value) if value else None)
                self.reached = ZERO
            case nodes.Break() | nodes.Continue():
                self.reached = ZERO
            case nodes.Goto() | nodes.Label() | nodes.Unread():
                self.reached = None
            case nodes.Node():
                for child in node.children():
                    self.run(child)

    def _branch(
        self, test: Number | None, then: Callable[[], _Value], otherwise: Callable[[], _Value]
    ) -> _Value:
        """Run both arms, and merge their variables and their results."""
        reached, values = self.reached, self.values
        ends = []
        for holds, arm in ((test, then), (test and numbers.negation(test), otherwise)):
            self.values, start = dict(values), _both(reached, holds)
            self.reached = start
            ends.append((arm(), self.values, self.reached, self.reached is start))
        (one, one_values, one_reached, one_stays), (other, other_values, other_reached, other_stays) = ends
        self.steps += len(values) >> 3
        self.values = {name: _merge(test, one_values[name], other_values[name]) for name in values}
        self.reached = reached if one_stays and other_stays else combine("||", one_reached, other_reached)
        return _merge(test, one, other)

    def _loop(self, loop: nodes.Loop) -> None:
        self.run(loop.init)
        test = self.number(loop.condition) if loop.condition and loop.tests_first else ONE
        self._run_first_round(loop, test, loop.body)

    def _run_first_round(self, node: nodes.Node, test: Number | None, body: nodes.Stmt) -> None:
        """Run a body that may run any number of times, and forget what it may change."""
        reached = self.reached
        self.reached = _both(reached, test)
        self.run(body)
        self.reached = reached
        for inner in walk(node):
            self.steps += 1
            if isinstance(inner, nodes.Assign) and isinstance(inner.target, nodes.VarRef):
                self._forget(inner.target.variable)
            elif isinstance(inner, nodes.Return | nodes.Goto):
                self.reached = None

    def _forget(self, variable: Variable) -> None:
        held = self.values.get(variable)
        self.values[variable] = held._replace(offset=None) if isinstance(held, Address) else None

    def number(self, node: nodes.Expr) -> Number | None:
        return _as_number(self.value(node))

    def value(self, node: nodes.Expr) -> _Value:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            self.reached = None
            return None
        match node:
            case nodes.IntLiteral(value=value):
                return constant(value)
            case nodes.VarRef(variable=variable):
                return self.values.get(variable)
            case nodes.Index() | nodes.Member() | nodes.Swizzle():
                self._record(self._address(node), node, node.type.size, writes=False)
            case nodes.AddressOf(place=nodes.VarRef(variable=variable)):
                self._forget(variable)
            case nodes.AddressOf(place=place):
                return self._address(place)
            case nodes.Cast(operand=operand):
                return self._cast(self.value(operand), node)
            case nodes.Unary(op=op, operand=operand):
                inner = self.number(operand)
                return inner and numbers.compute(numbers.UNARY[op], inner)
            case nodes.Binary(op=op, left=left, right=right):
                return combine(op, self.number(left), self.number(right))
            case nodes.Logical(op=op, left=left, right=right):
                arms = [lambda: combine("&&", self.number(right), ONE), lambda: constant(op == "||")]
                return self._branch(self.number(left), *(arms if op == "&&" else arms[::-1]))
            case nodes.Conditional(condition=condition, then=then, otherwise=otherwise):
                return self._branch(
                    self.number(condition), lambda: self.value(then), lambda: self.value(otherwise)
                )
            case nodes.Assign():
                return self._assign(node)
            case nodes.BuiltinCall():
                return self._builtin(node)
            case nodes.Call() if node.function not in self.active:
                return self._call(node)
            case _:
                for child in node.children():
                    self.run(child)
        return None

    def _cast(self, value: _Value, node: nodes.Cast) -> _Value:
        if not isinstance(value, Number):
            return value
        kind = node.type
        if not isinstance(kind, Scalar) or kind.is_float:
            return None
        if kind.name == "bool":
            return combine("&&", value, ONE)
        wraps = kind.size < 4 or (not kind.signed and min(value.samples) < 0)
        return None if wraps else value

    def _address(self, place: nodes.Expr) -> Address | None:
        if isinstance(place, nodes.Index):
            is_pointer = isinstance(place.base.type, Pointer)
            base = self.value(place.base) if is_pointer else self._address(place.base)
            stride = constant(place.type.size) if place.type.exact else None
            step = combine("*", self.number(place.index), stride)
        elif isinstance(place, nodes.Member):
            base = self._address(place.base)
            step = constant(place.field.offset) if place.base.type.exact else None
        elif isinstance(place, nodes.Swizzle):
            base, step = self._address(place.base), ZERO
        else:
            self.value(place)
            return None
        return base._replace(offset=combine("+", base.offset, step)) if isinstance(base, Address) else None

    def _record(
        self, address: _Value, node: nodes.Expr, size: int, *, writes: bool, atomic: bool = False
    ) -> None:
        if isinstance(address, Address):
            self.found.append(Access(*address, size, writes, atomic, self.reached, node.span))

    def _assign(self, node: nodes.Assign) -> _Value:
        value, target = self.value(node.value), node.target
        if not isinstance(target, nodes.VarRef):
            self._record(self._address(target), target, target.type.size, writes=True)
            return None
        old = self.values.get(target.variable)
        if node.op and isinstance(old, Address) and isinstance(target.type, Pointer):
            step = combine("*", _as_number(value), constant(target.type.target.size))
            value = old._replace(offset=combine(node.op, old.offset, step))
        elif node.op:
            value = combine(node.op, _as_number(old), _as_number(value))
        self.values[target.variable] = value
        return old if node.postfix else value

    def _call(self, node: nodes.Call) -> _Value:
        arguments = [self.value(argument) for argument in node.arguments]
        self.values.update(zip(node.function.parameters, arguments, strict=True))
        reached, results, self.results = self.reached, self.results, []
        self.active.add(node.function)
        self.run(node.function.body)
        self.active.remove(node.function)
        result = self.results[0] if len(self.results) == 1 else None
        self.reached, self.results = reached, results
        return result

    def _builtin(self, node: nodes.BuiltinCall) -> _Value:
        builtin, values = node.builtin, [self.value(argument) for argument in node.arguments]
        given = list(map(_as_number, values))
        if builtin.kind is Kind.WORK_ITEM:
            dimension = given[0].integer if given and given[0] else None
            return None if dimension is None or dimension < 0 else self._work_item(builtin.name, dimension)
        if builtin.kind is Kind.ATOMIC and values:
            self._record(values[0], node, node.type.size, writes=builtin.operation != "load", atomic=True)
        elif (
            builtin.kind in (Kind.VLOAD, Kind.VSTORE) and len(values) > 1 and isinstance(values[-1], Address)
        ):
            writes = builtin.kind is Kind.VSTORE
            size = (node.arguments[0] if writes else node).type.size
            is_plain = builtin.name.endswith(("2", "4", "8", "16")) and "half" not in builtin.name
            offset = (
                combine("+", values[-1].offset, combine("*", given[-2], constant(size))) if is_plain else None
            )
            self._record(values[-1]._replace(offset=offset), node, size, writes=writes)
        elif builtin.kind in (Kind.IMAGE_READ, Kind.IMAGE_WRITE) and node.arguments:
            self._record(values[0], node, 1, writes=builtin.kind is Kind.IMAGE_WRITE)
        match builtin.name, given:
            case ("min" | "max") as op, [one, other]:
                return combine(op, one, other)
            case "clamp", [value, low, high]:
                return combine("min", combine("max", value, low), high)
            case "mul24" | "mad24", [one, other, *added]:
                return combine("+", combine("*", one, other), added[0] if added else ZERO)
        return None

    def _work_item(self, name: str, dimension: int) -> Number | None:
        """What a work-item function returns for this item; None if that is unknown."""
        launch = self.launch
        if launch.work_dim is not None and dimension >= launch.work_dim:
            return ZERO if name.endswith(("_id", "_offset")) else ONE
        offsets = launch.offset.sizes or () if launch.offset else (ZERO,) * 3
        item, size, local, offset = (
            values[dimension] if dimension < len(values) else None
            for values in (self.item, launch.globals, launch.locals, offsets)
        )
        return {
            "get_global_id": combine("+", item, offset),
            "get_local_id": combine("%", item, local),
            "get_group_id": combine("/", item, local),
            "get_global_size": size,
            "get_local_size": local,
            "get_enqueued_local_size": local,
            "get_num_groups": combine("/", size, local),
            "get_global_offset": offset,
        }.get(name)


def _merge(test: Number | None, one: _Value, other: _Value) -> _Value:
    """`test ? one : other`, for numbers, or for addresses in the same argument."""
    if one is other:
        return one
    if test and test.constant is not None:
        return one if test.constant else other
    if isinstance(one, Address) and isinstance(other, Address) and one.position == other.position:
        return one._replace(offset=_as_number(_merge(test, one.offset, other.offset)))
    if test and isinstance(one, Number) and isinstance(other, Number):
        return numbers.choose(test, one, other)
    return None

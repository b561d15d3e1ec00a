"""One function, analysed for one combination of argument values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from clwglint.analysis.uniformity import arithmetic, builtins, memory
from clwglint.analysis.uniformity.causes import Cause, Step
from clwglint.analysis.uniformity.flow import Flow
from clwglint.analysis.uniformity.state import Slot, chosen
from clwglint.analysis.uniformity.values import (
    GROUP_UNIFORM,
    UNIFORM,
    Value,
    blurred,
    composite,
    derived,
    extract,
    insert,
    join,
    number,
)
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.conversions import space_of
from clwglint.ir.folding import COMPARISONS
from clwglint.ir.types import Pointer, Space, Type, UnknownType, Vector

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.engine import Engine

_FORKS_PER_STEP, _VARIABLES_PER_STEP = 32, 64


class Callee(NamedTuple):
    """The frame of a called helper, which callers with like arguments share."""

    frame: Frame
    inputs: Sequence[Cause]  # why each varying value that was passed varies


class Frame(Flow):
    """Evaluates a function's expressions. A node's record is from its last and most general visit."""

    def __init__(self, engine: Engine, function: ir.Function, inputs: dict[ir.Variable, Value]) -> None:
        super().__init__(function, engine.positions(function), engine.geometry, inputs)
        self.engine = engine
        self.converging: dict[ir.BuiltinCall, list[Value]] = {}  # with their arguments
        self.callees: dict[ir.Call, Callee] = {}
        self.effects: dict[Slot, None] = {}  # on the variables of callers
        self._borrowed = inputs.keys() - function.parameters

    def evaluate(self, node: ir.Expr) -> Value:
        engine = self.engine
        engine.spend(1 + len(self.state.forks) // _FORKS_PER_STEP)
        if self.state.forks:
            self.open_at[node] = self.state.forks
        value = _EVALUATORS[type(node)](self, node)
        if value.scope < engine.scopes.get(node, Scope.LAUNCH):
            engine.scopes[node] = value.scope
        return value

    def decide(self, condition: ir.Expr) -> Value:
        self.engine.spend(len(self.state.values) // _VARIABLES_PER_STEP)  # a branch copies and merges them
        return arithmetic.truth(self.geometry, self.evaluate(condition))

    # Places

    def _variable(self, node: ir.VarRef) -> Value:
        variable = node.variable
        if (value := self.state.values.get(variable)) is not None:
            return value
        if variable.space is Space.CONSTANT and variable.initializer is not None:
            return self.evaluate(variable.initializer) if arithmetic.is_integer(variable.type) else UNIFORM
        return UNIFORM if variable.space is Space.CONSTANT else GROUP_UNIFORM

    def _index(self, node: ir.Index) -> Value:
        if given := self.engine.given_field(node):
            return given
        base, index = self.evaluate(node.base), self._subscript(node)
        if type(node.base.type) is not Pointer:
            return memory.element_of(self.geometry, base, node.base.type.size, index, node)
        if not base.targets and None in (base.cause, index.cause):
            return memory.load(self.state, derived(base, index), node, node.type.size)
        address = memory.element_address(self.geometry, base, index, node.type)
        return memory.load(self.state, address, node, node.type.size)

    def _subscript(self, node: ir.Index) -> Value:
        index = self.evaluate(node.index)
        if index.cause is not None and space_of(node) is Space.LOCAL:
            self.engine.note_local_subscript(index)
        return index

    def _member(self, node: ir.Member) -> Value:
        if given := self.engine.given_field(node):
            return given
        start = node.field.offset
        return extract(self.evaluate(node.base), node.base.type.size, start, start + node.type.size)

    def _swizzle(self, node: ir.Swizzle) -> Value:
        base = self.evaluate(node.base)
        if not base.cells:
            return derived(base)
        size = _component_size(node.type)
        parts = [
            extract(base, node.base.type.size, each * size, (each + 1) * size) for each in node.components
        ]
        return _vector(node.type, [(part, size) for part in parts])

    def _address(self, place: ir.Expr) -> Value:
        if type(place) is ir.VarRef:
            return memory.address_of(place.variable)
        if type(place) is ir.Index and type(place.base.type) is Pointer:
            pointer = self.evaluate(place.base)
            return memory.element_address(self.geometry, pointer, self._subscript(place), place.type)
        if not isinstance(place, (ir.Index, ir.Member, ir.Swizzle)):
            return derived(self.evaluate(place))
        base = self._address(place.base)
        if type(place.base.type) is UnknownType:
            base = derived(base)  # it may be a pointer, and its layout is made up: leave it alone
        if isinstance(place, ir.Member):
            return memory.part_address(base, place.field.offset, place.type.size)
        if isinstance(place, ir.Swizzle):
            return memory.part_address(
                base, place.components[0] * _component_size(place.type), place.type.size
            )
        array = memory.part_address(base, 0, place.base.type.size)
        return memory.element_address(self.geometry, array, self._subscript(place), place.type)

    def _write(self, slot: Slot, value: Value) -> None:
        self.state.write(slot, value)
        if slot.variable in self._borrowed:
            self.effects[slot] = None

    def _store(self, address: Value, size: int, value: Value, node: ir.Expr) -> None:
        """Write a value to each private slot that an address may lead to."""
        for slot, whole in memory.slots(address, size):
            stored = value.through(Step.STORED, node, slot.variable.name)
            if not whole:
                stored = blurred(self.state.read(slot), stored)
            elif len(address.targets) > 1:
                stored = join(self.geometry, self.state.read(slot), stored)
            if address.cause is not None:
                stored = blurred(stored, derived(address).through(Step.STORED, node, slot.variable.name))
            self._write(slot, stored)

    def _assign(self, node: ir.Assign) -> Value:
        value, target = self.evaluate(node.value), node.target
        scattered = type(target) is ir.Swizzle and len(target.components) > 1
        place = target.base if scattered and isinstance(target, ir.Swizzle) else target
        address = self._address(place)
        old = UNIFORM
        if node.op or scattered:
            old = memory.load(self.state, address, place, place.type.size)
        if node.op:
            value = self._update(node, node.op, derived(old) if scattered else old, value)
        if address.targets:
            stored = _scatter(old, target, value) if scattered and isinstance(target, ir.Swizzle) else value
            self._store(address, place.type.size, stored, node)
        return old if node.postfix else value

    def _update(self, node: ir.Assign, op: str, old: Value, value: Value) -> Value:
        type_ = node.target.type
        if type(type_) is Pointer:
            step = value if op == "+" else arithmetic.unary(self.geometry, "-", value, node.value.type)
            return memory.element_address(self.geometry, old, step, type_.target)
        computed = node.operation_type or type_
        result = self._operate(op, computed, (old, type_), (value, node.value.type))
        return result if computed == type_ else arithmetic.convert(self.geometry, result, computed, type_)

    # Operators

    def _operate(self, op: str, type_: Type, left: tuple[Value, Type], right: tuple[Value, Type]) -> Value:
        if type(type_) is not Vector:
            return arithmetic.binary(self.geometry, op, left[0], right[0], type_)
        if not (left[0].cells or right[0].cells) or type_.count > 4:
            return derived(left[0], right[0])
        return arithmetic.per_component(
            type_, lambda a, b: arithmetic.binary(self.geometry, op, a, b, type_.element), left, right
        )

    def _binary(self, node: ir.Binary) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if node.op in COMPARISONS and type(node.type) is not Vector:
            return arithmetic.compare(self.geometry, node, left, right)
        if type(node.left.type) is Pointer:
            return derived(arithmetic.binary(self.geometry, node.op, left, right, node.type))
        return self._operate(node.op, node.type, (left, node.left.type), (right, node.right.type))

    def _logical(self, node: ir.Logical) -> Value:
        left = self.fork(node, node.left)
        if node.op == "&&":
            settled, skipped = 0, self.divide(left)
        else:
            settled, skipped = 1, self.divide(arithmetic.negation(self.geometry, left))
        right = self.decide(node.right) if self.state.live else left
        self.rejoin(node, skipped)
        if settled in (left.constant, right.constant):
            return number(settled)
        if left.constant is not None or right.constant is not None:
            return right if left.constant is not None else left
        return arithmetic.either(left, right)

    def _conditional(self, node: ir.Conditional) -> Value:
        if type(node.condition.type) is Vector:  # a `select`: both sides run
            return derived(*map(self.evaluate, (node.condition, node.then, node.otherwise)))
        condition = self.fork(node, node.condition)
        other = self.divide(condition)
        values = [self.evaluate(node.then)] if self.state.live else []
        self.state, other = other, self.state
        values += [self.evaluate(node.otherwise)] if self.state.live else []
        self.rejoin(node, other)
        if not values:
            return UNIFORM
        return chosen(join(self.geometry, values[0], values[-1]), condition, node.condition)

    def _aggregate(self, node: ir.Aggregate) -> Value:
        whole = UNIFORM
        for offset, item in node.items:
            whole = insert(whole, node.type.size, offset, offset + item.type.size, self.evaluate(item))
        return whole

    def _vector_literal(self, node: ir.VectorLiteral) -> Value:
        parts = [(self.evaluate(part), _packed_size(part.type)) for part in node.parts]
        if len(parts) == 1 or (
            type(node.type) is Vector and node.type.count > 4 and node.type.element.is_float
        ):
            return derived(*(part for part, _ in parts))
        return _vector(node.type, parts)

    def _sequenced(self, node: ir.Sequenced) -> Value:
        self.run(node.first)
        return self.evaluate(node.result)

    # Calls

    def _builtin_call(self, node: ir.BuiltinCall) -> Value:
        arguments = [self.evaluate(argument) for argument in node.arguments]
        builtin = node.builtin
        if (builtin.converges or builtin.uniform_arguments) and self.state.live:
            self.converging[node] = arguments
        result = builtins.result_of(self.geometry, node, arguments)
        for pointer, argument in zip(arguments, node.arguments, strict=True):
            if pointer.targets and builtin.kind is not Kind.WAIT:
                result = self._through_private_pointer(node, argument, pointer, arguments, result)
        return result

    def _through_private_pointer(
        self, call: ir.BuiltinCall, argument: ir.Expr, pointer: Value, arguments: list[Value], result: Value
    ) -> Value:
        """Apply a built-in to private memory: `vload4` reads it; `vstore4` and `sincos` write it."""
        anywhere = Value(
            pointer.scope, pointer.cause, None, tuple(t._replace(offset=None) for t in pointer.targets)
        )
        if call.builtin.kind is Kind.VLOAD:
            return derived(result, memory.load(self.state, anywhere, call, call.type.size))
        size = argument.type.target.size if type(argument.type) is Pointer else 1
        address = anywhere if call.builtin.kind is Kind.VSTORE else pointer
        self._store(address, size, derived(result, *arguments), call)
        return result

    def _unknown_call(self, node: ir.UnknownCall) -> Value:
        """Take all that a function with no body gives to be uniform, since it may be a reduction."""
        for argument in node.arguments:
            for variable, _, low, high in self.evaluate(argument).targets:
                self._write(Slot(variable, low, high), GROUP_UNIFORM)
        return GROUP_UNIFORM

    def _call(self, node: ir.Call) -> Value:
        arguments = [self.evaluate(argument) for argument in node.arguments]
        callee = self.engine.enter(node.function, arguments, self.state) if self.state.live else None
        if callee is None:
            return GROUP_UNIFORM
        self.callees[node] = callee
        frame, inputs = callee

        def handed_back(part: Value) -> Value:
            return part.with_cause(part.cause.seen_from(node, inputs)) if part.cause else part

        for slot in frame.effects:
            self._write(slot, frame.state.read(slot).map(handed_back))
        return frame.state.values.get(frame.result, UNIFORM).map(handed_back).through(Step.RETURNED, node)


def _component_size(type_: Type) -> int:
    return type_.element.size if type(type_) is Vector else type_.size


def _packed_size(type_: Type) -> int:
    return type_.element.size * type_.count if type(type_) is Vector else type_.size


def _vector(type_: Type, parts: list[tuple[Value, int]]) -> Value:
    """The parts, each with its size in bytes, side by side."""
    if len(parts) == 1:
        return parts[0][0]
    cells, start = [], 0
    for part, size in parts:
        for low, high, each in part.cells or ((0, size, part),):
            if low < size:
                cells.append((start + low, start + min(high, size), each))
        start += size
    if start > type_.size or not cells:
        return derived(*(part for part, _ in parts))
    return composite([*cells, (start, type_.size, UNIFORM)] if start < type_.size else cells)


def _scatter(whole: Value, target: ir.Swizzle, value: Value) -> Value:
    """`whole` after `whole.xz = value`."""
    size = _component_size(target.type)
    for position, component in enumerate(target.components):
        part = extract(value, target.type.size, position * size, (position + 1) * size)
        whole = insert(whole, target.base.type.size, component * size, (component + 1) * size, part)
    return whole


_EVALUATORS: dict[type[ir.Expr], Callable[[Frame, Any], Value]] = {
    ir.IntLiteral: lambda frame, node: number(node.value),
    ir.FloatLiteral: lambda frame, node: UNIFORM,
    ir.StringLiteral: lambda frame, node: UNIFORM,
    ir.UnknownName: lambda frame, node: Value(Scope.LAUNCH, None, frame.geometry.missing(node.name)),
    ir.VarRef: Frame._variable,
    ir.Index: Frame._index,
    ir.Member: Frame._member,
    ir.Swizzle: Frame._swizzle,
    ir.AddressOf: lambda frame, node: frame._address(node.place),
    ir.Unary: lambda frame, node: arithmetic.unary(
        frame.geometry, node.op, frame.evaluate(node.operand), node.type
    ),
    ir.Binary: Frame._binary,
    ir.Logical: Frame._logical,
    ir.Conditional: Frame._conditional,
    ir.Cast: lambda frame, node: arithmetic.convert(
        frame.geometry, frame.evaluate(node.operand), node.operand.type, node.type
    ),
    ir.Assign: Frame._assign,
    ir.Call: Frame._call,
    ir.BuiltinCall: Frame._builtin_call,
    ir.UnknownCall: Frame._unknown_call,
    ir.VectorLiteral: Frame._vector_literal,
    ir.Aggregate: Frame._aggregate,
    ir.Sequenced: Frame._sequenced,
}

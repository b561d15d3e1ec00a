"""Works out the expressions of one work-item, and lists the memory that it touches."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from clwglint.analysis.contract import values
from clwglint.analysis.contract.flow import Flow, LostError, Path
from clwglint.analysis.contract.items import work_item_value
from clwglint.analysis.contract.plan import Plan, is_widening
from clwglint.analysis.contract.values import (
    CLAMPED,
    IDS,
    ONE,
    PICKING_TEST,
    SHARED_TEST,
    UNKNOWN,
    ZERO,
    Address,
    Number,
    Value,
    as_number,
    unknown,
)
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import pointee, pointer_operands
from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.folding import convert_number
from clwglint.ir.types import Pointer, Scalar, Type, Vector
from clwglint.launch import Shape

_ORDER = ("<", "<=", ">", ">=")


class Touch(NamedTuple):
    """One read or write."""

    node: ir.Expr
    address: Address
    size: int
    writes: bool
    path: Path
    element: Address | None  # of the whole element behind the pointer, where that has to be aligned
    align: int
    has_missed_stores: bool


class Walker(Flow):
    """Follows one work-item, once. `touches` gives the result."""

    def __init__(self, kernel: LaunchedKernel, plan: Plan, item: Shape, steps: int, loop_steps: int) -> None:
        super().__init__(plan, steps, loop_steps)
        self._kernel = kernel
        self._item = item
        self._running: list[ir.Function] = []
        self._touches: list[Touch] = []
        # The latest element that was reached through a pointer, and its alignment.
        self._last_element: tuple[Address | None, int] = None, 1

    def touches(self) -> list[Touch]:
        """What the item touches at the plan's sites, in order, for as long as it can be followed."""
        function = self._kernel.function
        for parameter in self.plan.variables.intersection(function.parameters):
            is_pointer = type(parameter.type) is Pointer
            self.values[parameter] = (
                Address(parameter, True, ZERO)
                if is_pointer
                else self._argument(parameter.name, parameter.type)
            )
        with suppress(LostError, RecursionError):
            self.run(function.body)
        return self._touches

    def _argument(self, name: str | None, kind: Type) -> Number:
        """The value that the launch gives for a scalar parameter or a field of one, if it gives any."""
        given = self._kernel.launch.arguments.get(name or "")
        number = convert_number(given, kind) if given is not None and type(kind) is Scalar else None
        return UNKNOWN if number is None else Number(number)

    def test(self, node: ir.Expr) -> Number:
        """The truth of a condition. If it is undecided, its sources say what kind of test it is."""
        if type(node) is ir.Unary and node.op == "!":
            inner = self.test(node.operand)
            return inner if inner.step else inner._replace(value=int(not inner.value))
        if type(node) is ir.Logical:
            left, right = self.test(node.left), partial(self.test, node.right)
            if node.op == "&&":
                return as_number(self.branch(node.left, left, right, lambda: ZERO))
            return as_number(self.branch(node.left, left, lambda: ONE, right))
        value = as_number(self.value(node))
        if not (value.step or value.sources & CLAMPED):
            return value._replace(value=int(value.value != 0))
        is_bound = type(node) is ir.Binary and node.op in _ORDER
        return unknown(value).with_sources(
            (0 if value.sources & IDS else SHARED_TEST) | (0 if is_bound else PICKING_TEST)
        )

    def value(self, node: ir.Expr) -> Value:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise LostError
        match node:
            case ir.VarRef(variable=variable):
                held = self.values.get(variable)
                if held is None and variable in self._kernel.program.constants:
                    return Number(self._kernel.program.constants[variable])
                return held or UNKNOWN
            case ir.IntLiteral() | ir.FloatLiteral():
                return Number(node.value)
            case ir.Binary(op=op, left=left, right=right):
                return values.operate(
                    op, as_number(self.value(left)), as_number(self.value(right)), left.type
                )
            case ir.Cast():
                return self._cast(node)
            case ir.Index() | ir.Member() | ir.Swizzle():
                return self._read(node)
            case ir.Assign():
                return self._assign(node)
            case ir.AddressOf(place=place):
                return self._address(place)
            case ir.BuiltinCall():
                return self._builtin(node)
            case ir.Call():
                return self._call(node)
            case ir.Logical() | ir.Unary(op="!"):
                return self.test(node) if type(node.type) is Scalar else self._from_operands(node)
            case ir.Unary(op=op, operand=operand):
                start = ZERO if op == "-" else Number(-1)
                return values.operate("-", start, as_number(self.value(operand)), node.type)
            case ir.Conditional(condition=condition) if type(condition.type) is not Vector:
                arms = partial(self.value, node.then), partial(self.value, node.otherwise)
                return self.branch(condition, self.test(condition), *arms)
            case ir.Sequenced(first=first, result=result):
                self.run(first)
                return self.value(result)
            case ir.UnknownCall() if type(self._kernel.outline.parent[node]) is ir.Evaluate:
                raise LostError  # it may be a macro that returns, or assigns
        return self._from_operands(node)

    def _from_operands(self, node: ir.Expr) -> Number:
        return unknown(*[self.value(child) for child in node.children() if isinstance(child, ir.Expr)])

    def _cast(self, node: ir.Cast) -> Value:
        value = self.value(node.operand)
        if type(node.type) is not Pointer:
            return values.convert(as_number(value), node.operand.type, node.type)
        return value._replace(cast=node) if isinstance(value, Address) and is_widening(node) else value

    def _call(self, node: ir.Call) -> Value:
        function, arguments = node.function, [self.value(argument) for argument in node.arguments]
        if function not in self.plan.kept:
            return unknown(*arguments)
        if function in self._running:
            raise LostError
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parameter in self.plan.variables:
                self.values[parameter] = argument
        self._running.append(function)
        result = self.region(ir.Return, partial(self.run, function.body))
        self._running.pop()
        return result

    # Memory

    def _address(self, place: ir.Expr) -> Value:
        if type(place) is ir.VarRef:
            self._last_element = None, 1
            return Address(
                place.variable, False, ZERO.with_sources(self.values.get(place.variable, ZERO).sources)
            )
        if not isinstance(place, ir.Index | ir.Member | ir.Swizzle):
            return unknown(self.value(place))
        is_pointer = type(place) is ir.Index and type(place.base.type) is Pointer
        if isinstance(place, ir.Index):
            count, size = self._index(place.index), place.type.size
        elif isinstance(place, ir.Member):
            count, size = Number(place.field.offset), 1
        else:
            count, size = Number(min(place.components)), _lane_size(place.type)
        base = self.value(place.base) if is_pointer else self._address(place.base)
        if not isinstance(base, Address):
            return unknown(base, count)
        is_exact = place.type.exact and (is_pointer or place.base.type.exact)
        address = base.moved(count if is_exact else unknown(count), size)
        if is_pointer:
            self._last_element = address, place.type.align
        return address

    def _index(self, node: ir.Expr) -> Number:
        """The value of an index. The remainder of something unknown is taken to reach its bound."""
        index = as_number(self.value(node))
        match node.operand if type(node) is ir.Cast else node:
            case ir.Binary(op="%", right=ir.IntLiteral(value=bound)) if index.step:
                return Number(bound - 1, 0, index.sources | CLAMPED)
        return index

    def _read(self, place: ir.Index | ir.Member | ir.Swizzle) -> Value:
        if self._kernel.launch.arguments and (name := self._kernel.accesses.argument_field(place)):
            return self._argument(name, place.type)
        address = self._address(place)
        self._record(place, address, _bytes_used(place.type), False, *self._last_element)
        return unknown(address)

    def _record(
        self,
        node: ir.Expr,
        address: Value,
        size: int,
        writes: bool,
        element_start: Address | None,
        align: int,
    ) -> None:
        """Note a touch at a site. A store to an unknown address only counts as one that was missed."""
        if node not in self.plan.sites or self.path is None:
            return
        if isinstance(address, Address):
            missed = self.has_missed_stores
            self._touches.append(Touch(node, address, size, writes, self.path, element_start, align, missed))
        else:
            self.has_missed_stores |= writes

    def _assign(self, node: ir.Assign) -> Value:
        value, target = self.value(node.value), node.target
        if type(target) is not ir.VarRef:
            address = self._address(target)
            for writes in (False, True) if node.op else (True,):
                self._record(target, address, _bytes_used(target.type), writes, *self._last_element)
            if (vector := holder(target)) in self.plan.variables and vector:
                self.values[vector] = unknown(address, value)
            return unknown(address, value)
        old = self.values.get(target.variable, UNKNOWN)
        if node.op and isinstance(old, Address):
            element = pointee(target)
            count = as_number(value) if element.exact else unknown(value)
            value = old.moved(count, element.size * (1 if node.op == "+" else -1))
        elif node.op:
            wide = node.operation_type or target.type
            start = values.convert(as_number(old), target.type, wide)
            value = values.convert(values.operate(node.op, start, as_number(value), wide), wide, target.type)
        if target.variable in self.plan.variables:
            self.values[target.variable] = value
        return old if node.postfix else value

    # Built-ins

    def _builtin(self, node: ir.BuiltinCall) -> Value:
        builtin, given = node.builtin, [self.value(argument) for argument in node.arguments]
        numbers = list(map(as_number, given))
        if builtin.kind is Kind.WORK_ITEM:
            dimension = int(numbers[0].value) if numbers and not numbers[0].step else None
            return work_item_value(self._kernel, self._item, builtin.name, dimension)
        self.has_missed_stores |= builtin.kind is Kind.BARRIER
        for pointer, writes in pointer_operands(node):
            self._record_operand(node, pointer, given[node.arguments.index(pointer)], numbers, writes)
        kind = node.type
        if type(kind) is Scalar and builtin.kind is Kind.PURE:
            pairs = zip(numbers, node.arguments, strict=True)
            match builtin.name, [values.convert(number, each.type, kind) for number, each in pairs]:
                case "min" | "max" as name, [one, other]:
                    return self._bounded(name == "min", one, other)
                case "clamp", [value, low, high]:
                    return self._bounded(True, self._bounded(False, value, low), high)
                case "mul24" | "mad24", [one, other, *added]:
                    product = values.operate("*", one, other, kind)
                    return values.operate("+", product, added[0] if added else ZERO, kind)
        return unknown(*given).with_sources(IDS if builtin.result is not None else 0)

    def _bounded(self, is_min: bool, one: Number, other: Number) -> Number:
        """The result of `min` or `max`. Unknown data is taken to reach an upper bound."""
        exact = [number.value for number in (one, other) if not number.step]
        sources = one.sources | other.sources
        if len(exact) == 2:
            return Number(min(exact) if is_min else max(exact), 0, sources)
        if exact and is_min:
            return Number(exact[0], 0, sources | CLAMPED)
        return unknown(one, other)

    def _record_operand(
        self, call: ir.BuiltinCall, pointer: ir.Expr, address: Value, numbers: list[Number], writes: bool
    ) -> None:
        """Record what a built-in touches behind one of its pointers."""
        builtin, element = call.builtin, pointee(pointer)
        element_start, size = None, element.size
        if isinstance(address, Address) and element.exact and builtin.kind is Kind.ATOMIC:
            element_start = address
            if writes and builtin.operation not in ("xchg", "store", "init"):
                self._record(call, address, size, False, element_start, element.align)
        elif isinstance(address, Address) and element.exact and builtin.kind in (Kind.VLOAD, Kind.VSTORE):
            data = (call.arguments[0] if writes else call).type
            lanes = data.count if type(data) is Vector else 1
            stride = 4 if lanes == 3 and "a_half" in builtin.name else lanes
            address = address.moved(numbers[writes] if data.exact else UNKNOWN, stride * size)
            size *= lanes
        else:
            address = values.forgotten(address)
        self._record(call, address, size, writes, element_start, element.align)


def _lane_size(kind: Type) -> int:
    return kind.element.size if type(kind) is Vector else kind.size


def _bytes_used(kind: Type) -> int:
    """The size of a type, less the padding of a vector of three."""
    return kind.element.size * kind.count if type(kind) is Vector else kind.size

"""Evaluates the expressions of the syntax tree, other than calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from clwglint.host import numbers
from clwglint.host.evaluate import operators
from clwglint.host.evaluate.construction import Construction
from clwglint.host.models import api_cpp, api_python, command_line, library_numpy, library_python
from clwglint.host.models.library import push
from clwglint.host.models.opencl import CONSTANTS
from clwglint.host.numbers import ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.read.c_types import arithmetic_type
from clwglint.host.state.machine import Invocation
from clwglint.host.state.values import (
    UNSET,
    Array,
    Class,
    Closure,
    Event,
    External,
    Pointer,
    Record,
    Scope,
    Store,
    Unknown,
    Value,
    pointer_to,
)
from clwglint.host.text import Text, generated

PLACES = (syntax.Name, syntax.Member, syntax.Index)
_LONGEST_COMPREHENSION = 16


class Expressions(Construction):
    """Evaluates expressions. The method for a node of class `C` is `_C`."""

    def evaluate(self, node: syntax.Expr) -> Value:
        self.spend()
        handler: Callable[[Any], Value] = getattr(self, "_" + type(node).__name__)
        return handler(node)

    def operate(self, op: str, left: Value, right: Value, at: syntax.Range) -> Value:
        return operators.operate(self, op, left, right, at)

    def values(self, nodes: Sequence[syntax.Expr]) -> tuple[list[Value], bool]:
        """The values of a list, up to any `*items` that cannot be counted, and whether that is all."""
        found: list[Value] = []
        for node in nodes:
            value = self.evaluate(node)
            items = self.items(value) if isinstance(node, syntax.Spread) else [value]
            if items is None:
                return found, False
            found += items
        return found, True

    # Places

    def place(self, node: syntax.Expr) -> Pointer:
        """The place that an expression names; for any other expression, a temporary that holds its value."""
        match node:
            case syntax.Name(name=name):
                known = self.find(name) or (self.find(name.rpartition("::")[2]) if "::" in name else None)
                return known or Pointer(self.globals, name)
            case syntax.Member(base=base, name=name):
                return self._field(self.pointee(self.evaluate(base)), name)
            case syntax.Index(base=base, index=index):
                return self.element(self.evaluate(base), self.evaluate(index))
        return pointer_to(self.evaluate(node))

    def _field(self, base: Value, name: str) -> Pointer:
        if isinstance(base, Array) and name in ("first", "second"):
            return self.element(base, constant(name == "second"))
        if isinstance(base, Record) and name not in base.slots and isinstance(base.parent, Class):
            inherited = name in base.parent.slots and not self.is_python
            return Pointer(base.parent if inherited else base, name)
        return Pointer(base if isinstance(base, Store) else Unknown(), name)

    def assign(self, target: syntax.Expr, value: Value, at: syntax.Range) -> Value:
        """Store a value in a place, a slice or several targets, and return it as it was stored."""
        if isinstance(target, syntax.ItemList):
            items = self.items(value)
            for index, part in enumerate(target.items):
                fits = items is not None and len(items) == len(target.items)
                known = fits or isinstance(value, Unknown)
                self.assign(part, self.load(self.element(value, constant(index))) if known else Unknown(), at)
        elif isinstance(target, syntax.Slice):
            whole = self.evaluate(target.base)
            self.use_memory(self._view(whole, target), "written", at)
            self.forget(whole)
        else:
            value = self._put(self._target(target), value, at)
        return value

    def _target(self, node: syntax.Expr) -> Pointer:
        if self.is_python and isinstance(node, syntax.Name) and node.name not in self.scope.slots:
            return Pointer(self.scope, node.name)
        return self.place(node.operand if isinstance(node, syntax.Spread) else node)

    def _put(self, place: Pointer, value: Value, at: syntax.Range) -> Value:
        if self.is_python:
            self.release(place.store.slots.get(place.key), value)
        else:
            value = self.convert(value, self.type_of(place), at)
        self.store(place, value, at)
        return value

    def release(self, value: Value, kept: Value = None) -> None:
        """Drop a value. PyOpenCL waits for a transfer when its event is freed, unless `kept` holds it."""
        if isinstance(value, Event) and value.guards_memory and value not in self.reachable(kept):
            self.timeline.wait(value.commands)

    # One method for each kind of node

    def _Constant(self, node: syntax.Constant) -> Value:
        return constant(node.value) if isinstance(node.value, int | float) else node.value

    def _Imported(self, node: syntax.Imported) -> Value:
        return External(node.path)

    def _Name(self, node: syntax.Name) -> Value:
        if place := self.find(node.name):
            return self.load(place, node.at)
        if self.is_python:
            return generated("__main__", node.at[0]) if node.name == "__name__" else self._undefined(node)
        if node.name in CONSTANTS:
            return constant(CONSTANTS[node.name])
        value = self.lookup(node.name)
        return (api_cpp.null_range(node.name) or self._undefined(node)) if value is UNSET else value

    def _undefined(self, node: syntax.Name) -> Value:
        if self.is_python and node.name in library_python.FUNCTIONS:
            return External(node.name)
        return self.globals.slots.setdefault(node.name, Unknown(node.name))

    def _TypeName(self, node: syntax.TypeName) -> Value:
        """A template's argument, which may name a constant."""
        return self._Name(syntax.Name(node.at, node.type.name))

    def _Member(self, node: syntax.Member) -> Value:
        return self.member(self.pointee(self.evaluate(node.base)), node)

    def member(self, base: Value, node: syntax.Member) -> Value:
        """The value of `base.name`."""
        if self.is_python:
            if (special := api_python.attribute(self, base, node.name, node.at)) is not None:
                return special
            if node.name == "itemsize" and (size := library_numpy.item_size(base)):
                return size
        owner = base.parent if isinstance(base, Record) and node.name not in base.slots else None
        if isinstance(owner, Class) and node.name in owner.slots:
            return self._bound(owner.slots[node.name], base, node.at)
        if isinstance(base, Class) and isinstance(method := base.slots.get(node.name), Closure):
            return method._replace(receiver=base) if method.overloads[0].binding == "class" else method
        is_data = not isinstance(base, Array)
        return self.load(self._field(base, node.name), node.at if is_data else None)

    def _bound(self, member: Value, instance: Value, at: syntax.Range) -> Value:
        """A class's member as an instance sees it: a bound method, or the value of a property."""
        if not isinstance(member, Closure) or member.overloads[0].binding == "static":
            return Unknown() if member is UNSET else member
        method = member._replace(receiver=instance)
        if member.overloads[0].binding == "property":
            return self.call(method, Invocation(self, "", at, []))
        return method

    def _Index(self, node: syntax.Index) -> Value:
        base, index = self.evaluate(node.base), self.evaluate(node.index)
        if isinstance(base, External):
            return Unknown()
        if isinstance(base, Array) and base.kind == "numpy" and self._rank_of(base) > 1:
            if not isinstance(index, Array) or not all(
                isinstance(i, Number) for i in self.items(index) or ()
            ):
                return self._view(base, None)
            self.use_memory(self._view(base, None), "read", node.at)
            return Unknown()
        return self.load(self.element(base, index), node.at)

    def _Slice(self, node: syntax.Slice) -> Value:
        base = self.evaluate(node.base)
        if isinstance(base, Array) and base.kind == "numpy":
            return self._view(base, node)
        bounds = [self.evaluate(bound) for bound in node.bounds]
        ends = [bound.integer if isinstance(bound, Number) else None for bound in bounds]
        items = self.items(base)
        if items is None or ends.count(None) != bounds.count(None) or ends[2] == 0:
            return Unknown()
        return Array(base.kind if isinstance(base, Array) else "list", items[slice(*ends)])

    def _rank_of(self, array: Array) -> int:
        """How many dimensions a NumPy array has; 0 if that is unknown."""
        return len(self.items(array.slots.get("shape")) or ())

    def _view(self, array: Value, node: syntax.Slice | None) -> Array:
        """Part of a NumPy array. Its length is followed when it is cut from one dimension."""
        whole = array if isinstance(array, Array) else Array("numpy")
        start, stop, step = [self.evaluate(bound) for bound in node.bounds] if node else [None] * 3
        first, last = self.number(start or ZERO), self.number(stop or self.length(whole))
        self.note_remainder(first)
        is_flat = node and step is None and self._rank_of(whole) == 1
        count = numbers.combine("-", numbers.combine("min", last, self.length(whole)), first)
        is_plain = is_flat and first and last and min(first[0], last[0]) >= 0
        view = library_numpy.new_array(self, count if is_plain else Unknown(), whole.slots.get("dtype"))
        view.whole, view.name = whole, whole.name
        return view

    def _AddressOf(self, node: syntax.AddressOf) -> Value:
        place = self.place(node.place)
        held = place.store.slots.get(place.key)
        return held if isinstance(held, Closure) or (isinstance(held, Array) and held.kind == "c") else place

    def _Unary(self, node: syntax.Unary) -> Value:
        value = self.evaluate(node.operand)
        operand = self.truth(value) if node.op == "!" else self.number(value)
        return (
            operand and node.op in numbers.UNARY and numbers.compute(numbers.UNARY[node.op], operand)
        ) or Unknown()

    def _Binary(self, node: syntax.Binary) -> Value:
        left = self.evaluate(node.left)
        if node.op == ">>" and self._is_stream(node.left, left):
            self.forget(place := self.place(node.right))
            is_typed_in = isinstance(left, Unknown) and left.name.endswith("cin")
            if is_typed_in and isinstance(held := self.load(place), Unknown):
                command_line.read_input(self, held)
            return Unknown("cin")
        return self.operate(node.op, left, self.evaluate(node.right), node.at)

    def _is_stream(self, node: syntax.Expr, value: Value) -> bool:
        declared = self.type_of(self.place(node)) if isinstance(node, syntax.Name) else None
        is_input = isinstance(value, Unknown) and value.name.endswith("cin")
        return is_input or bool(declared and "stream" in declared.name)

    def _Logical(self, node: syntax.Logical) -> Value:
        left = self.evaluate(node.left)
        test = self.truth(left)

        def decided() -> Value:
            return left if self.is_python else constant(node.op == "||")

        def rest() -> Value:
            right = self.evaluate(node.right)
            return right if self.is_python else numbers.compute(bool, self.truth(right))

        return self.branch(test, rest, decided) if node.op == "&&" else self.branch(test, decided, rest)

    def _Conditional(self, node: syntax.Conditional) -> Value:
        test = self.truth(self.evaluate(node.condition))
        return self.branch(test, lambda: self.evaluate(node.then), lambda: self.evaluate(node.otherwise))

    def _Assign(self, node: syntax.Assign) -> Value:
        if isinstance(node.value, syntax.ItemList) and not self.is_python and node.op is None:
            place = self.place(node.target)
            declared = self.type_of(place)
            made = self.make(declared, node.value, node.at) if declared else Unknown()
            self.store(place, made, node.at)
            return made
        value = self.evaluate(node.value)
        if node.op is None or not isinstance(node.target, PLACES):
            return self.assign(node.target, value, node.at)
        place = self.place(node.target)
        old = self.load(place, node.at)
        if isinstance(old, Array) and old.kind == "numpy":
            self.use_memory(old, "written", node.at)
        elif isinstance(old, Array) and old.kind == "list" and (more := self.items(value)) is not None:
            for item in more:
                push(self, old, item)
        else:
            new = self._put(place, self.operate(node.op, old, value, node.at), node.at)
            return old if node.postfix else new
        return old

    def _Spread(self, node: syntax.Spread) -> Value:
        return self.evaluate(node.operand)

    def _Cast(self, node: syntax.Cast) -> Value:
        value = self.evaluate(node.operand)
        # `(n) - 1` may have been parsed as a cast.
        is_variable = (
            isinstance(self.lookup(node.type.name), Number | Unknown) and node.type.name in self._declared()
        )
        return Unknown() if is_variable else self.convert(value, node.type, node.at)

    def _declared(self) -> set[str]:
        """The names of all the variables in scope that have a declared type."""
        names: set[str] = set()
        scope: Scope | None = self.scope
        while scope:
            names.update(scope.types)
            scope = scope.parent
        return names

    def _SizeOf(self, node: syntax.SizeOf) -> Value:
        size = self._size_of_operand(node)
        return size.marked([numbers.SizeOf(size[0])]) if isinstance(size, Number) else size

    def _size_of_operand(self, node: syntax.SizeOf) -> Value:
        operand = node.operand
        if isinstance(operand, syntax.TypeName):
            if operand.type.pointers or operand.type.lengths or not self.find(operand.type.name):
                return self.size_of(operand.type)
            operand = syntax.Name(node.at, operand.type.name)
        if not isinstance(operand, PLACES):
            return Unknown()
        if isinstance(operand, syntax.Name) and arithmetic_type(operand.name) and not self.find(operand.name):
            return self.size_of(syntax.CType(operand.name))
        place = self.place(operand)
        declared, held = self.type_of(place), self.load(place)
        if (
            isinstance(held, Array)
            and held.kind == "c"
            and not (declared and declared.pointers and not declared.lengths)
        ):
            return numbers.combine("*", self.length(held), held.item_size) or Unknown()
        if isinstance(held, Text) and declared and declared.name == "auto":
            return Unknown()
        if declared is None and isinstance(operand, syntax.Name):
            declared = syntax.CType(operand.name)
        return self.size_of(declared) if declared and declared.name != "auto" else Unknown()

    def _Construct(self, node: syntax.Construct) -> Value:
        made = self.make(node.type, node.initializer, node.at)
        if not node.on_heap:
            return made
        if isinstance(made, Array) and node.type.lengths:
            made.kind = "heap"
            return made
        return pointer_to(made)

    def _ItemList(self, node: syntax.ItemList) -> Value:
        items, whole = self.values(node.items)
        if node.keys:
            record = Record(None)
            for key, item in zip(node.keys, items, strict=False):
                if key:
                    self.store(self.element(record, self.evaluate(key)), item)
            return record
        return Array("list" if node.kind == "list" else "tuple", items) if whole else Unknown()

    def _Comprehension(self, node: syntax.Comprehension) -> Value:
        iterable = self.evaluate(node.iterable)
        self.use_memory(iterable, "read", node.at)
        items = self.items(iterable)
        is_followed = items is not None and len(items) <= _LONGEST_COMPREHENSION
        results = []
        with self.inner_scope():
            if isinstance(node.target, syntax.Name):
                self.scope.slots[node.target.name] = UNSET
            for item in items if items is not None and is_followed else [Unknown()]:
                self.assign(node.target, item, node.at)
                results.append(self.evaluate(node.element))
        return Array("list", results) if is_followed else Unknown()

    def _Interpolation(self, node: syntax.Interpolation) -> Value:
        parts: list[Value] = []
        for part in node.parts:
            value = self.evaluate(part)
            self.use_memory(value, "read", node.at)
            parts.append(self.text_of(value) or self.as_text(value, part.at[0]))
        return self.concatenate(parts, node.at[0])

    def _Lambda(self, node: syntax.Lambda) -> Value:
        return Closure((node.function,), self.scope)

    def _StatementExpr(self, node: syntax.StatementExpr) -> Value:
        self.run(node.first)
        return self.evaluate(node.result) if node.result else Unknown()

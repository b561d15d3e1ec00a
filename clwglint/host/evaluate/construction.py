"""Makes the values of C and C++ declarations: arrays, structs, containers and conversions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from clwglint.host import numbers
from clwglint.host.models import api_cpp, host_types, library_c
from clwglint.host.numbers import ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.read.c_types import arithmetic_type, scalar_type
from clwglint.host.read.syntax import CType
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.values import (
    FILL,
    LENGTH,
    TEXT,
    UNSET,
    Array,
    Class,
    Pointer,
    Record,
    Scope,
    Store,
    Unknown,
    Value,
)
from clwglint.host.text import Text

_CONTAINERS = {"vector", "array", "valarray", "cl::vector", "cl::array", "cl::Program::Sources"}
_HANDLE_TYPES = {"cl_mem", "cl_kernel", "cl_event", "cl_sampler", "cl_device_id", "cl_command_queue"}
_MOST_INITIALIZERS = 256


class Construction(Machine):
    """Makes, copies and converts values by their declared types."""

    @contextmanager
    def inner_scope(self, scope: Scope | None = None) -> Iterator[None]:
        frame = self.frames[-1]
        outer, frame.scope = frame.scope, scope or Scope(frame.scope)
        try:
            yield
        finally:
            frame.scope = outer

    def size_of(self, declared: CType) -> Number:
        """The bytes of a type. One that is not known has the same unknown size throughout."""
        known = arithmetic_type(declared.name)
        if declared.pointers or declared.name in _HANDLE_TYPES:
            size: Number | None = constant(8)
        elif known:
            size = constant(known.size)
        elif struct := host_types.c_type(self, declared._replace(lengths=())):
            size = constant(struct.size)
        else:
            size = self.number(self.globals.slots.setdefault(f"sizeof({declared.name})", Unknown()))
        lengths = [self.number(self.evaluate(length)) if length else None for length in declared.lengths]
        return numbers.product([size, *lengths]) or self.unknown_number()

    def declare(self, node: syntax.Declare) -> None:
        scope, declared = self.scope, node.type
        if node.storage == "extern" and self.find(node.name):
            return
        scope.types[node.name] = declared
        # A static variable keeps whatever an earlier call left in it.
        keeps = node.storage == "static" and len(self.frames) > 1 and node.name in self.unit.rewritten
        if node.storage == "extern" or (keeps and scalar_type(declared) and not declared.const):
            value: Value = Unknown()
        else:
            value = self.make(declared, node.initializer, node.at)
        if isinstance(value, Array) and value.declared is None:
            value.declared = node.at
            value.is_automatic = not (node.storage or declared.pointers or declared.reference) and (
                bool(declared.lengths) or declared.name in _CONTAINERS
            )
        self.store(Pointer(scope, node.name), value)

    def make(self, declared: CType, initializer: syntax.Expr | None, at: syntax.Range) -> Value:
        """The value of a new variable of this type."""
        if declared.lengths:
            return self._array(declared, initializer, at)
        if initializer is not None and not isinstance(initializer, syntax.ItemList):
            return self.convert(self.evaluate(initializer), declared, at)
        items = initializer.items if initializer else ()
        if declared.pointers or scalar_type(declared) or declared.name in (*_HANDLE_TYPES, "auto"):
            return self.make(declared, items[0], at) if items else ZERO if initializer else UNSET
        if declared.name in _CONTAINERS:
            return self._container(declared, initializer, at)
        made = self.lookup(declared.name)
        if isinstance(made, Class) and declared.name not in made.slots:
            return self._struct(made, initializer, at)
        starts_empty = declared.name == "cl::NDRange" or declared.name in library_c.FUNCTIONS
        if initializer is None and not isinstance(made, Class) and not starts_empty:
            return UNSET
        return self.call(made, self.invocation(declared.name, items, at, declared.arguments))

    @abstractmethod
    def invocation(
        self,
        name: str,
        arguments: tuple[syntax.Expr, ...],
        at: syntax.Range,
        template: tuple[syntax.Expr, ...],
    ) -> Invocation: ...

    def _listed(self, array: Array, element: CType, initializer: syntax.ItemList) -> int:
        """Fill an array from braces, and return the number of elements."""
        if len(initializer.items) > _MOST_INITIALIZERS or initializer.keys:
            return len(initializer.items)
        for index, item in enumerate(initializer.items):
            self.store(Pointer(array, constant(index)), self.make(element, item, item.at))
        array.slots[FILL] = ZERO
        return len(initializer.items)

    def _empty(self, array: Array, element: CType, at: syntax.Range) -> Array:
        """Give an array its element type. Rows and structs are made when they are first used."""
        array.element, array.item_size = element, self.size_of(element)

        def make(_index: Number) -> Value:
            part = self.make(element, None, at)
            if isinstance(part, Array):
                part.whole, part.name = array, array.name
            return part

        if element.lengths or (not element.pointers and isinstance(self.lookup(element.name), Class)):
            array.make = make
        return array

    def _array(self, declared: CType, initializer: syntax.Expr | None, at: syntax.Range) -> Value:
        written, *inner = declared.lengths
        element = declared._replace(lengths=tuple(inner))
        length = self.number(self.evaluate(written)) if written else None
        array = self._empty(Array("c"), element, at)
        if isinstance(initializer, syntax.ItemList):
            count = self._listed(array, element, initializer)
            length = length or (None if initializer.keys else constant(count))
            if element.name == "char" and count <= 1:
                array.slots[TEXT] = Text("", ())
        elif initializer:
            array.slots[TEXT] = self.evaluate(initializer)
        array.slots[LENGTH] = length or Unknown()
        return array

    def _container(self, declared: CType, initializer: syntax.ItemList | None, at: syntax.Range) -> Value:
        """A new `std::vector` or the like, from braces or from a constructor's arguments."""
        first, *rest = declared.arguments or (None,)
        element = first.type if isinstance(first, syntax.TypeName) else CType("auto")
        array = self._empty(Array("vector"), element, at)
        if initializer and initializer.kind == "braces":
            inner = initializer.items[0] if len(initializer.items) == 1 else None
            doubled = isinstance(inner, syntax.ItemList) and (scalar_type(element) or rest)
            listing = inner if isinstance(inner, syntax.ItemList) and doubled else initializer
            if element.name == "auto":
                array.slots.update(enumerate(map(self.evaluate, listing.items)))
            else:
                self._listed(array, element, listing)
            array.slots[LENGTH] = constant(len(listing.items))
        elif initializer and initializer.items:
            count, *others = map(self.evaluate, initializer.items)
            if isinstance(count, Array) and not others:
                return self.copy(count)
            array.slots[LENGTH] = self.number(count) or Unknown()
            array.slots[FILL] = others[0] if others and self.number(count) else None
            if file := next(filter(None, map(self.file_named, [count, *others])), None):
                array.slots[TEXT] = file
        if declared.name.endswith("array") and rest:
            array.slots[LENGTH] = self.evaluate(rest[0])
        return array

    def new_instance(self, made: Class, *, defaults: bool = True) -> Record:
        """An object of a class. With `defaults` off, only constant fields get their initialisers."""
        record = Record(made)
        record.copied = not self.is_python
        with self.inner_scope(record):
            for field in () if self.is_python else made.fields:
                record.types[field.name] = field.type
                initializer = field.initializer if defaults or field.type.const else None
                value = self.make(field.type, initializer, field.at) if initializer or defaults else Unknown()
                self.store(Pointer(record, field.name), value)
        return record

    def _struct(self, made: Class, initializer: syntax.ItemList | None, at: syntax.Range) -> Value:
        record = self.new_instance(made)
        fields = {field.name: field.type for field in made.fields}
        names = iter(fields)
        for index, item in enumerate(initializer.items if initializer else ()):
            key = initializer.keys[index] if initializer and initializer.keys else None
            written = self.evaluate(key) if key else None
            name = written.value if isinstance(written, Text) else next(names, "")
            if name in fields:
                self.store(Pointer(record, name), self.make(fields[name], item, item.at))
        return record

    def copy(self, value: Value) -> Value:
        """A copy of a struct or a vector, as assignment makes; any other value is shared."""
        if not isinstance(value, Store) or not (
            value.copied or (isinstance(value, Array) and value.kind == "c")
        ):
            return value
        self.spend(len(value.slots))
        twin = object.__new__(type(value))
        vars(twin).update(vars(value), **vars(Store(value.name)))
        for key, held in value.slots.items():
            owned = isinstance(value, Scope) and not value.types.get(str(key), CType("")).pointers
            twin.slots[key] = self.copy(held) if owned else held
        return twin

    def convert(self, value: Value, declared: CType | None, at: syntax.Range) -> Value:
        """A value as it is once assigned, passed or cast to a type."""
        if declared is None or declared.reference:
            return value
        if isinstance(value, Number):
            return self._number(value, declared)
        if isinstance(value, Array):
            if declared.pointers:
                return self._with_element_type(value, declared)
            if value.kind == "tuple" and (items := self.items(value)) is not None:
                return self._from_braces(value, items, declared, at)
        if isinstance(value, Unknown) and scalar_type(declared):
            return self._number(self.number(value) or ZERO, declared)
        if not isinstance(value, Store) or not value.copied:
            return value
        if value is self.returned_vector:
            self.returned_vector = None
            return value
        self.use_memory(value, "read", at)
        return self.copy(value)

    def _number(self, value: Number, declared: CType) -> Value:
        """A number once it is converted to a declared type."""
        if declared.name == "cl::NDRange":
            return Array("NDRange", [value])
        known = scalar_type(declared)
        kind = bool if declared.name == "bool" else float if known and known.is_float else int
        if not known or all(type(sample) is kind for sample in value.samples):
            return value
        converted = numbers.compute(kind, value)
        return Number(converted.samples, value.marks, value.name) if converted else Unknown()

    def _from_braces(self, value: Array, items: list[Value], declared: CType, at: syntax.Range) -> Value:
        """The value of a braced list that is passed or assigned as a declared type."""
        if api_cpp.is_binding(declared):
            return self.call(UNSET, Invocation(self, declared.name, at, items))
        if isinstance(made := self.lookup(declared.name), Class):
            return self.call(made, Invocation(self, declared.name, at, items))
        return Array("vector", items) if declared.name in _CONTAINERS else value

    def _with_element_type(self, memory: Array, declared: CType) -> Value:
        """Allocated memory as a pointer sees it. The first pointer to hold it gives it its type."""
        element = declared._replace(pointers=declared.pointers - 1, const=False)
        if element.name in ("void", "auto") and not element.pointers:
            return memory
        size = self.size_of(element)
        if memory.element is None:
            memory.element, memory.item_size = element, size
            memory.slots[LENGTH] = numbers.combine("/", memory.bytes, size) or memory.slots[LENGTH]
        elif size.constant == 1 and memory.item_size and memory.item_size.constant != 1:
            view = Array("heap", length=self.unknown_number())
            view.whole, view.name = memory, memory.name
            return view
        elif element.name != memory.element.name and not memory.element.lengths:
            memory.is_recast = True
        return memory

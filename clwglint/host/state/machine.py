"""The state of one evaluation, and the operations on values that every language shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from clwglint.host import numbers, text
from clwglint.host.detect import KERNEL_SUFFIXES
from clwglint.host.numbers import ONE, ZERO, Division, Number, constant
from clwglint.host.read import syntax
from clwglint.host.records import Buffer, HostProgram, Site
from clwglint.host.state.ordering import Timeline
from clwglint.host.state.paths import HANDLES, Paths
from clwglint.host.state.sight import Sight
from clwglint.host.state.values import (
    FILL,
    LENGTH,
    TEXT,
    UNSET,
    Alias,
    Array,
    Class,
    Closure,
    FileContents,
    Kernel,
    Pointer,
    Record,
    Scope,
    Store,
    Unknown,
    Value,
)
from clwglint.host.text import Text

_MOST_ITEMS = 64


@dataclass
class Frame:
    """One running call of a function of the program's own."""

    scope: Scope
    function: syntax.Function | None = None
    called_at: syntax.Range | None = None


@dataclass
class Invocation:
    """A call, with its arguments evaluated."""

    machine: Machine
    name: str
    at: syntax.Range
    arguments: list[Value]
    written_at: Sequence[syntax.Range] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    template: Sequence[syntax.Expr] = ()
    receiver: Value = None
    holder: Pointer | None = None  # where the receiver is kept
    places: Sequence[Pointer | None] = ()  # of the arguments that C++ might pass by reference

    def get(self, position: int, keyword: str = "", default: Value = None) -> Value:
        """An argument, given by position or by keyword."""
        if position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(keyword, default)

    def number(self, position: int, keyword: str = "") -> Number | None:
        return self.machine.number(self.get(position, keyword))

    def integer(self, position: int, keyword: str = "") -> int | None:
        value = self.get(position, keyword)
        return value.integer if isinstance(value, Number) else None

    def text(self, position: int, keyword: str = "") -> Text | None:
        value = self.machine.text_of(self.get(position, keyword))
        return value if isinstance(value, Text) else None

    def place_of(self, position: int) -> syntax.Range:
        """Where an argument is written; the whole call if it is not."""
        return self.written_at[position] if position < len(self.written_at) else self.at

    def spelling(self, position: int) -> str:
        """The code at `place_of`."""
        return self.machine.unit.spelling(self.place_of(position)).strip()

    @property
    def site(self) -> Site:
        return self.machine.site(self.at)


Handler: TypeAlias = Callable[[Invocation], Value]  # the model of a function or a method


class Machine(Paths, ABC):
    """The evaluator's state. `evaluate/` supplies the abstract methods, which the models call back."""

    def __init__(self, unit: syntax.Unit) -> None:
        super().__init__()
        self.unit = unit
        self.is_python = unit.language == "python"
        self.program = HostProgram(source=unit.source, is_python=self.is_python)
        self.timeline = Timeline(self.program)
        self.sight = Sight()
        self.globals = Scope(None)
        self.frames = [Frame(self.globals)]
        self.has_unseen_caller = False
        self.has_no_arguments = False  # the command line is taken to be empty
        # A vector that was just returned, which its next holder does not copy.
        self.returned_vector: Value = None
        self.loop_depth = 0
        # PyOpenCL may have been told to convert the scalars that kernels are given.
        self.converts_scalars = self.is_python and any(
            word in unit.text for word in ("arg_dtypes", "set_arg_types")
        )
        self.tests_for_refusal = False  # it compares an error code with CL_INVALID_WORK_GROUP_SIZE
        self.built_places: set[int] = set()  # the places of the characters that went into programs
        self.opencl_call_count = 0  # to tell the loops that are worth following

    @abstractmethod
    def evaluate(self, node: syntax.Expr) -> Value: ...

    @abstractmethod
    def run(self, body: Sequence[syntax.Stmt]) -> None: ...

    @abstractmethod
    def call(self, callee: Value, call: Invocation) -> Value: ...

    @abstractmethod
    def operate(self, op: str, left: Value, right: Value, at: syntax.Range) -> Value: ...

    @abstractmethod
    def make(self, declared: syntax.CType, initializer: syntax.Expr | None, at: syntax.Range) -> Value: ...

    @abstractmethod
    def size_of(self, declared: syntax.CType) -> Number: ...

    def site(self, at: syntax.Range) -> Site:
        callers = (frame.called_at for frame in reversed(self.frames))
        return Site(self.unit.locate(at), tuple(self.unit.locate(caller) for caller in callers if caller))

    # Names

    @property
    def scope(self) -> Scope:
        return self.frames[-1].scope

    def find(self, name: str, start: Scope | None = None) -> Pointer | None:
        """The place of a variable, in the nearest scope that has it."""
        scope: Scope | None = start or self.scope
        while scope:
            if name in scope.slots:
                value = scope.slots[name]
                return value.place if type(value) is Alias else Pointer(scope, name)
            scope = scope.parent
        return None

    def lookup(self, name: str) -> Value:
        """What a name holds, or `UNSET`. A namespace of the program's own makes no difference."""
        place = self.find(name)
        if place is None and "::" in name and not name.startswith(("cl::", "std::")):
            *_, owner, last = name.split("::")
            holder = self.lookup(owner)
            place = self.find(last, holder if isinstance(holder, Class) else None)
        return place.store.slots.get(place.key, UNSET) if place and isinstance(place.key, str) else UNSET

    # Places

    def load(self, place: Pointer, at: syntax.Range | None = None) -> Value:
        """The value in a place. With `at`, this is a read that the program makes there."""
        key = _slot(place.key)
        value = self.read(place.store, key)
        if value is UNSET:
            value = Unknown(key if isinstance(key, str) else "")
            self.write(place.store, key, value)
        if at and self.timeline.transfers and not isinstance(value, Array | Record):
            self.use_memory(place, "read", at)
        return value

    def store(self, place: Pointer, value: Value, at: syntax.Range | None = None) -> None:
        """Put a value in a place. With `at`, this is a write that the program makes there."""
        if at and self.timeline.transfers:
            self.use_memory(place, "written", at)
        key = _slot(place.key)
        if isinstance(key, tuple):
            self.forget_elements(place.store)
        name = key if isinstance(key, str) else place.store.name
        if type(value) is Number:
            # A copy, so that a comparison can tell which of two equal sizes it was given.
            kind, value = value.type, Number(value.samples, value.marks, value.name or name)
            value.type = kind
        elif getattr(value, "name", None) == "" and isinstance(key, str):
            setattr(value, "name", name)  # noqa: B010
        is_local = type(place.store) is Scope and (self.is_python or place.store is not self.globals)
        if isinstance(value, Buffer | Kernel) and not is_local:
            self.sight.shared.add(value)
        self.write(place.store, key, value)

    def use_memory(
        self, memory: Value, action: Literal["read", "written", "freed"], at: syntax.Range
    ) -> None:
        """Note a use of host memory: of one place, or of all of an array."""
        if self.timeline.transfers and isinstance(memory, Pointer | Store):
            self.timeline.use(memory, action, lambda: self.site(at), self.branches)

    def note_remainder(self, done: Number | None, whole: Number | None = None) -> None:
        """Note that the program deals with the rest of `n`, if `done` is `n` rounded down.

        The signs of that are `n - done`, `done < n` and `a[done]`.
        """
        for mark in done.marks if done else ():
            if isinstance(mark, Division) and (whole is None or mark.dividend.same(whole)):
                rest = numbers.combine("%", mark.dividend, mark.divisor)
                if done and (rounded := numbers.combine("-", mark.dividend, rest)) and rounded.same(done):
                    self.program.remainders.append(replace(mark))

    def element(self, base: Value, index: Value) -> Pointer:
        """The place `base[index]`."""
        if isinstance(base, Pointer):
            if isinstance(base.key, Number):
                return Pointer(
                    base.store, numbers.combine("+", base.key, self.number(index)) or self.unknown_number()
                )
            if isinstance(index, Number) and index.constant == 0:
                return base
        if not isinstance(base, Store):
            return Pointer(Unknown(), ZERO)
        if isinstance(index, Text) and index.whole:
            return Pointer(base, index.value)
        position = self.number(index) or self.unknown_number()
        self.note_remainder(position)
        if self.is_python and (position.integer or 0) < 0:
            position = numbers.combine("+", position, self.length(base)) or position
        return Pointer(base, position)

    def pointee(self, value: Value) -> Value:
        """What a pointer points to; anything else stands for itself."""
        return self.load(value) if isinstance(value, Pointer) else value

    def forget(self, value: Value, depth: int = 3) -> None:
        """Make unknown all that a value reaches, since unseen code may change it. OpenCL objects are kept."""
        if isinstance(value, Pointer):
            held = self.read(value.store, _slot(value.key))
            if isinstance(value.key, Number):
                self.forget_elements(value.store, depth)
            elif isinstance(held, Array | Record):
                self.forget(held, depth)
            elif not self.is_const(value) and not isinstance(held, (*HANDLES, Closure, Class)):
                self.write(value.store, value.key, Unknown(str(value.key), getattr(held, "marks", ())))
        elif isinstance(value, Array | Record | Unknown):
            self.forget_elements(value, depth)
            if isinstance(value, Array) and value.kind in ("list", "vector"):
                self.write(value, LENGTH, Unknown())

    def forget_elements(self, store: Store, depth: int = 3) -> None:
        """Make unknown the elements or fields of a store, and what they reach within `depth` steps."""
        if not depth or _is_fixed(store):
            return
        self.spend(len(store.slots))
        for key, held in list(store.slots.items()):
            describes_array = isinstance(store, Array) and isinstance(key, str) and key not in (FILL, TEXT)
            if describes_array or isinstance(held, (*HANDLES, Closure)):
                continue
            if isinstance(held, Array | Record | Pointer):
                self.forget(held, depth - 1)
            else:
                self.write(store, key, None if key == FILL else Unknown())

    def is_const(self, place: Pointer) -> bool:
        declared = self.type_of(place)
        return bool(declared and declared.const and not declared.pointers)

    def type_of(self, place: Pointer) -> syntax.CType | None:
        """The declared type of a variable, a field or an element, if it has one."""
        if isinstance(place.store, Scope) and isinstance(place.key, str):
            return place.store.types.get(place.key)
        return place.store.element if isinstance(place.store, Array) else None

    # Views of a value

    def truth(self, value: Value) -> Number:
        """The value as a condition."""
        if number := self.number(value):
            return number
        if isinstance(value, Array) and value.kind in ("tuple", "list"):
            return self.length(value)
        if isinstance(value, FileContents):
            return self.unknown_number()
        return (
            ZERO if value is None or (self.is_python and isinstance(value, Text) and not value.value) else ONE
        )

    def length(self, value: Value) -> Number:
        """The length of a string or an array; an unknown number if that cannot be told."""
        if isinstance(value, Text) and value.whole:
            return constant(len(value.value))
        held = self.load(Pointer(value, LENGTH)) if isinstance(value, Array | Unknown) else None
        return self.number(held) or self.unknown_number()

    def items(self, value: Value) -> list[Value] | None:
        """The elements of a short array whose length is known."""
        length = self.length(value).integer if isinstance(value, Array) else None
        if length is None or length > _MOST_ITEMS:
            return None
        self.spend(max(length, 0))
        return [self.load(self.element(value, constant(index))) for index in range(length)]

    def reachable(self, value: Value, depth: int = 2) -> Iterator[Value]:
        """A value, and what it holds or points to."""
        yield value
        if isinstance(value, Pointer):
            held = value.store if isinstance(value.key, Number) else value.store.slots.get(value.key)
            yield from self.reachable(held, depth - 1) if depth >= 0 else ()
        elif isinstance(value, Array | Record | Unknown) and depth > 0:
            self.spend(len(value.slots))
            for held in list(value.slots.values()):
                yield from self.reachable(held, depth - 1)

    def text_of(self, value: Value) -> Text | FileContents | None:
        """The string or the kernel file that a value holds or points to."""
        if isinstance(value, Pointer) and isinstance(value.key, Number) and value.key.constant == 0:
            value = value.store
        if isinstance(value, Store):
            value = value.slots.get(TEXT)
        return value if isinstance(value, Text | FileContents) else None

    def as_text(self, value: Value, place: int) -> Text:
        """A value as it would be printed into a string."""
        if isinstance(written := self.text_of(value), Text):
            return written
        if isinstance(value, Number) and value.constant is not None:
            return text.generated(str(value.constant + 0), place)
        return text.hole(place, value.name if isinstance(value, Number | Unknown) else "")

    def concatenate(self, parts: Sequence[Value], place: int) -> Value:
        """The parts as one string. If one is a kernel file, that file, marked if anything is added."""
        files = [file for file in map(self.text_of, parts) if isinstance(file, FileContents)]
        others = [
            self.as_text(part, place) for part in parts if not isinstance(self.text_of(part), FileContents)
        ]
        self.spend(sum(len(part.value) for part in others) >> 8)
        if not files:
            return text.join(others)
        altered = any(file != files[0] for file in files) or any(part.value.strip() for part in others)
        return replace(files[0], altered=files[0].altered or altered)

    def file_named(self, value: Value) -> FileContents | None:
        """The kernel file that a value holds, or is the path of."""
        found = self.text_of(value)
        if isinstance(found, Text):
            is_path = found.value.endswith(KERNEL_SUFFIXES) and "\n" not in found.value
            return FileContents(found.value) if is_path else None
        return found


def _slot(key: Hashable) -> Hashable:
    """The key of a slot. Two indices that are equal in every world give the same key."""
    if isinstance(key, Number):
        return key.samples if key.constant is None else int(key.constant)
    return key


def _is_fixed(store: Store) -> bool:
    """Whether no code can change the elements."""
    if not isinstance(store, Array):
        return False
    element = store.element
    return store.kind == "tuple" or bool(element and element.const and not element.pointers)

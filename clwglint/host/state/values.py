"""What an expression of a host program evaluates to.

Besides the classes here, a value may be a `Number`, a `Text`, Python's `None`, or a record such as a
`Buffer` or a `Queue`. Whatever can change lives in the slots of a `Store`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple, TypeAlias

from clwglint.host.numbers import Mark, Number, constant
from clwglint.host.read import syntax
from clwglint.host.records import KernelProgram

Value: TypeAlias = object
ArrayKind: TypeAlias = Literal["c", "heap", "vector", "NDRange", "tuple", "list", "numpy"]

UNSET = object()  # what a variable holds before its first assignment
# The slots of an array besides its elements: its length, what unwritten elements hold, its text.
LENGTH, FILL, TEXT = "<length>", "<fill>", "<text>"

clock = count()


class Store:
    """Anything with slots. They are made on first use, so an unknown that is read twice is the same one."""

    copied = False  # by assignment, as a struct is

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.slots: dict[Hashable, Value] = {}
        self.created_at = next(clock)


class Unknown(Store):
    """A value of which nothing is known. It becomes a number, a struct or an OpenCL object by its use."""

    def __init__(self, name: str = "", marks: Iterable[Mark] = ()) -> None:
        super().__init__(name)
        self.marks = frozenset(marks)
        self.number: Number | None = None
        self.role: Value = None
        self.shape_of: Store | None = None  # the NumPy array whose shape this is


class Scope(Store):
    """The variables of a block, a function or a module."""

    def __init__(self, parent: Scope | None, name: str = "") -> None:
        super().__init__(name)
        self.parent = parent
        self.types: dict[str, syntax.CType] = {}


class Class(Scope):
    """A class of the program's own. Its slots hold the methods and the static members."""

    fields: tuple[syntax.Declare, ...] = ()
    has_bases = False


class Record(Scope):
    """A struct, an instance or a dictionary. In C++ it is also the scope around its methods."""


class Array(Store):
    """Any sequence. Its slots hold the elements that were used, and `LENGTH`, `FILL` and `TEXT`."""

    def __init__(self, kind: ArrayKind, items: Iterable[Value] = (), length: Number | None = None) -> None:
        super().__init__()
        self.kind = kind
        self.slots.update(enumerate(items))
        self.slots[LENGTH] = length or constant(len(self.slots))
        self.copied = kind in ("vector", "NDRange")
        self.element: syntax.CType | None = None
        self.item_size: Number | None = None
        self.bytes: Number | None = None  # for memory that was allocated by size
        self.make: Callable[[Number], Value] | None = None  # gives the elements that were not written
        self.whole: Store | None = None  # the array that this is a row or a view of
        self.is_automatic = False  # it goes at the end of the block that declares it
        self.is_recast = False  # it is also used through a pointer to another type
        self.declared: syntax.Range | None = None


class Pointer(NamedTuple):
    """A place: a variable, a field, or with a `Number` for its key, an element."""

    store: Store
    key: Hashable


def pointer_to(value: Value) -> Pointer:
    """A new place that holds a value."""
    cell = Record(None)
    cell.slots["value"] = value
    return Pointer(cell, "value")


class Alias(NamedTuple):
    """What a C++ reference or a Python `global` holds."""

    place: Pointer


class Closure(NamedTuple):
    """A function of the program's own, with the scope that defines it and perhaps its object."""

    overloads: tuple[syntax.Function, ...]
    scope: Scope
    receiver: Value = None


@dataclass(frozen=True)
class External:
    """A module, or something in one, by its full name."""

    path: str


@dataclass(frozen=True)
class FileContents:
    """A kernel file: the open file, its text, or whatever a function out of sight made from it."""

    path: str
    altered: bool = False


class Program(Store):
    """A `cl_program`."""

    def __init__(self, record: KernelProgram) -> None:
        super().__init__()
        self.record = record


class Kernel(Store):
    """A `cl_kernel`. Its slots hold the arguments, by position."""

    def __init__(self, program: KernelProgram | None, function: str | None = None) -> None:
        super().__init__()
        self.program = program
        self.function = function


@dataclass(frozen=True)
class Event:
    """A `cl_event`."""

    commands: int  # those that are complete once it is
    guards_memory: bool = False  # PyOpenCL waits for such an event when it is freed

"""The types of OpenCL C and their layout, for a device with 64-bit addresses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Space(StrEnum):
    PRIVATE = "private"
    LOCAL = "local"
    GLOBAL = "global"
    CONSTANT = "constant"
    GENERIC = "generic"  # a pointer's target with no space written


class Type:
    """Every type has a size and an alignment in bytes, and prints as it would be written."""

    __slots__ = ()
    size: int
    align: int

    @property
    def exact(self) -> bool:
        """Whether `size` is a fact. It is a placeholder where a type or a length was not defined."""
        return True


@dataclass(slots=True, eq=False)
class Scalar(Type):
    """One instance per name (see `SCALARS`), so `is` compares them."""

    name: str
    size: int
    align: int
    is_float: bool = False
    signed: bool = True

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True, unsafe_hash=True)
class Vector(Type):
    """Such as `float4`. One of three elements takes the room of four."""

    element: Scalar
    count: int
    size: int = field(init=False)
    align: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = self.align = self.element.size * (4 if self.count == 3 else self.count)

    def __str__(self) -> str:
        return f"{self.element}{self.count}"


@dataclass(slots=True, unsafe_hash=True)
class Pointer(Type):
    """The qualifiers of the pointer itself are those of the variable that holds it."""

    target: Type
    space: Space  # of the target
    const: bool = False  # of the target
    volatile: bool = False  # of the target
    size: int = 8
    align: int = 8

    def __str__(self) -> str:
        return f"{self.target} *" if self.space is Space.GENERIC else f"__{self.space} {self.target} *"


@dataclass(slots=True, unsafe_hash=True)
class Array(Type):
    """One dimension: the element of `int[2][3]` is `int[3]`."""

    element: Type
    length: int | None  # None: left out, or it uses an undefined macro
    size: int = field(init=False)
    align: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = self.element.size * (UNKNOWN_LENGTH if self.length is None else self.length)
        self.align = self.element.align

    @property
    def exact(self) -> bool:
        return self.length is not None and self.element.exact

    def __str__(self) -> str:
        element, bracket, inner = str(self.element).partition("[")
        return f"{element}[{'' if self.length is None else self.length}]{bracket}{inner}"


class Field(NamedTuple):
    name: str  # empty for an anonymous struct or union
    type: Type
    offset: int


@dataclass(slots=True, eq=False, repr=False)
class Struct(Type):
    """A struct or a union. It is filled in once its body has been read, as it may point to itself."""

    name: str
    is_union: bool = False
    fields: tuple[Field, ...] = ()
    size: int = 0
    align: int = 1
    is_complete: bool = True  # False until its body has been read
    is_guessed: bool = False  # it has no body, or a member whose size is not exact

    @property
    def exact(self) -> bool:
        return not self.is_guessed

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True, unsafe_hash=True)
class Opaque(Type):
    """`void`, an image, a sampler, an event, a pipe, a queue or a block."""

    name: str
    size: int = 8
    align: int = 8

    @property
    def is_image(self) -> bool:
        return self.name.startswith("image")

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True, unsafe_hash=True)
class UnknownType(Type):
    """A type whose definition is missing, or the type of an expression that depends on one."""

    name: str
    size: int = 4
    align: int = 4

    @property
    def exact(self) -> bool:
        return False

    def __str__(self) -> str:
        return self.name


def numbers_in(name: str, type_: Type, offset: int = 0) -> Iterator[tuple[str, int, Type]]:
    """The name, byte offset and type of each number within a value, but for the far end of a long array."""
    if isinstance(type_, Struct):
        for member in type_.fields:
            yield from numbers_in(f"{name}.{member.name}".rstrip("."), member.type, offset + member.offset)
    elif isinstance(type_, Array):
        for at in range(min(type_.length or 0, _MOST_ELEMENTS)):
            yield from numbers_in(f"{name}[{at}]", type_.element, offset + at * type_.element.size)
    elif isinstance(type_, Vector):
        for at in range(type_.count):
            yield f"{name}.s{at:x}", offset + at * type_.element.size, type_.element
    else:
        yield name, offset, type_


_MOST_ELEMENTS = 64
# Roomy, so that the rows of an array with an undefined length never seem to overlap.
UNKNOWN_LENGTH = 1 << 12

SCALARS: dict[str, Scalar] = {
    name: Scalar(name, size, size, is_float, signed)
    for names, size, is_float, signed in (
        ("char", 1, False, True),
        ("bool uchar", 1, False, False),
        ("short", 2, False, True),
        ("ushort", 2, False, False),
        ("int", 4, False, True),
        ("uint", 4, False, False),
        ("long ptrdiff_t intptr_t", 8, False, True),
        ("ulong size_t uintptr_t", 8, False, False),
        ("half", 2, True, True),
        ("float", 4, True, True),
        ("double", 8, True, True),
    )
    for name in names.split()
}
BOOL, INT, UINT = SCALARS["bool"], SCALARS["int"], SCALARS["uint"]
LONG, ULONG, SIZE_T = SCALARS["long"], SCALARS["ulong"], SCALARS["size_t"]
FLOAT, DOUBLE = SCALARS["float"], SCALARS["double"]
VOID = Opaque("void", 1, 1)
UNKNOWN = UnknownType("?")

"""A kernel's local memory under one launch, set against a device's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from clwglint.ir.nodes import Variable
from clwglint.ir.types import Array, Pointer, Scalar, Struct, Type

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_ADDRESS_SIZED = ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_NARROW_ADDRESS_BITS = 32


class LocalPart(NamedTuple):
    """A `__local` variable or argument, with its size."""

    variable: Variable
    bytes: int


@dataclass(frozen=True)
class LocalMemory:
    """The pieces of a group's local memory whose size is known: variables, then arguments."""

    parts: tuple[LocalPart, ...]
    is_complete: bool  # otherwise some size is unknown, and the totals are lower bounds

    @property
    def bytes(self) -> int:
        return sum(part.bytes for part in self.parts)

    @property
    def largest_first(self) -> list[LocalPart]:
        return sorted(self.parts, key=lambda part: -part.bytes)

    def bytes_on(self, device: Device) -> int:
        """The least that the parts take on a device, with what its driver keeps for itself."""
        variables = [part for part in self.parts if not part.variable.is_parameter]
        total = sum(part.bytes for part in variables)
        if device.address_bits == _NARROW_ADDRESS_BITS:
            # Types are laid out for 64-bit addresses. With 32, they shrink to half at the most.
            total -= sum(part.bytes for part in variables if _holds_address(part.variable.type)) // 2
        arguments = self.parts[len(variables) :]
        if not arguments or device.local_mem_reserved is None:
            return total + sum(part.bytes for part in arguments)
        total += device.local_mem_reserved
        for argument, size in arguments:
            assert isinstance(argument.type, Pointer)
            target = argument.type.target
            total += -total % (target.align if target.exact else 1) + size
        return total

    def overflows(self, device: Device) -> bool:
        """Whether the parts are known to need more local memory than the device has."""
        return device.local_mem_size is not None and self.bytes_on(device) > device.local_mem_size


@lru_cache(maxsize=1 << 10)  # a struct may hold another many times over
def _holds_address(type_: Type) -> bool:
    """Whether the type's size depends on the width of addresses."""
    match type_:
        case Array(element=element):
            return _holds_address(element)
        case Struct(fields=fields):
            return any(_holds_address(field.type) for field in fields)
        case Scalar(name=name):
            return name in _ADDRESS_SIZED
    return isinstance(type_, Pointer)

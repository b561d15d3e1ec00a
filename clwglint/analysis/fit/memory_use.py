"""A kernel's local memory under one launch, set against a device's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from clwglint.analysis.fit.results import LocalPart as LocalPart
from clwglint.ir.types import Array, Pointer, Scalar, Struct, Type

if TYPE_CHECKING:
    from clwglint.analysis.fit.resources import Resources
    from clwglint.devices.profile import Device

_ADDRESS_SIZED = ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_NARROW_ADDRESS_BITS = 32


def local_parts(resources: Resources, argument_bytes: Mapping[str, int]) -> list[LocalPart]:
    """The variables and then the arguments, where their size is known. The sum is a lower bound."""
    parts = [LocalPart(v, v.type.size) for v in resources.local_variables if v.type.exact]
    return parts + [
        LocalPart(argument, argument_bytes[argument.name])
        for argument in resources.local_arguments
        if argument.name in argument_bytes
    ]


def total_bytes(parts: list[LocalPart]) -> int:
    return sum(part.bytes for part in parts)


def bytes_on(device: Device, parts: list[LocalPart]) -> int:
    """The least that the parts take on a device, with what its driver keeps for itself."""
    variables = [part for part in parts if not part.variable.is_parameter]
    total = total_bytes(variables)
    if device.address_bits == _NARROW_ADDRESS_BITS:
        # Types are laid out for 64-bit addresses. With 32, they shrink to half at the most.
        total -= total_bytes([part for part in variables if _holds_address(part.variable.type)]) // 2
    arguments = parts[len(variables) :]
    if not arguments or device.local_mem_reserved is None:
        return total + total_bytes(arguments)
    total += device.local_mem_reserved
    for argument, size in arguments:
        assert isinstance(argument.type, Pointer)
        target = argument.type.target
        total += -total % (target.align if target.exact else 1) + size
    return total


def overflows(device: Device, parts: list[LocalPart]) -> bool:
    """Whether the parts are known to need more local memory than the device has."""
    return device.local_mem_size is not None and bytes_on(device, parts) > device.local_mem_size


def unit_memory(device: Device) -> int | None:
    """The memory that the groups on one compute unit share: at least what one group may have."""
    if device.local_mem_type != "local":
        return None
    return device.local_mem_per_unit or device.local_mem_size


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

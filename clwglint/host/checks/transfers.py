"""Finds the transfers that go past a buffer or a host array, or that count in the wrong element size."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.host.facts import BadTransfer
from clwglint.host.numbers import ZERO, Number, SizeOf, combine, constant, possible_worlds
from clwglint.host.records import HostProgram, Transfer

_FEWEST_ELEMENTS = 17  # a smaller number may well be a count of bytes that happens to equal the length


def find_bad_transfers(program: HostProgram) -> Iterator[BadTransfer]:
    """Each transfer that overruns one of its two sides, or else counts in the wrong unit."""
    for transfer in program.transfers:
        if fault := _overrun(transfer) or _wrong_unit(transfer):
            yield fault


def _overrun(transfer: Transfer) -> BadTransfer | None:
    use = transfer.use
    end = combine("+", use.start, use.size)
    if (world := _exceeds(transfer, end, use.buffer.size)) is not None and end and use.buffer.size:
        return BadTransfer(transfer, "buffer", end, use.buffer.size, world)
    room = transfer.memory.size
    if (world := _exceeds(transfer, use.size, room)) is not None and use.size and room:
        return BadTransfer(transfer, "host", use.size, room, world)
    return None


def _exceeds(transfer: Transfer, needed: Number | None, capacity: Number | None) -> int | None:
    """A world in which more is needed than there is, if that is so in every world."""
    if needed is None or capacity is None or needed.symbols != capacity.symbols:
        return None
    worlds = possible_worlds(transfer.conditions, (needed, capacity))
    return worlds[0] if worlds and all(needed[world] > capacity[world] >= 0 for world in worlds) else None


def _wrong_unit(transfer: Transfer) -> BadTransfer | None:
    """The fault, if the size is the number of all the elements times the size of some smaller type."""
    use, element = transfer.use, transfer.memory.element
    if not (use.size and use.start and use.start.same(ZERO) and element) or transfer.is_sized_by_array:
        return None
    units = {mark.size for mark in use.size.marks if isinstance(mark, SizeOf)}
    if len(units) > 1 or (element.lanes > 1 and not element.name.startswith("cl_")):
        return None
    unit = min(units, default=1)
    whole = combine("*", combine("/", use.size, constant(unit)), constant(element.size))
    if unit >= element.size or whole is None or (not units and 0 <= use.size[0] < _FEWEST_ELEMENTS):
        return None
    sizes = [size for size in (transfer.memory.size, use.buffer.size) if size]
    if not any(map(whole.same, sizes)) or (use.buffer.size and use.buffer.size.same(use.size) and not units):
        return None
    return BadTransfer(transfer, "unit", use.size, whole, 0, unit)

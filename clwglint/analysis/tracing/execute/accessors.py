"""Reads and writes of one type at computed addresses, and their entries in the log."""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import lru_cache

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.execute.machine import ADDRESS_BITS, Machine, base_address, split
from clwglint.analysis.tracing.execute.values import (
    INT32,
    INT64,
    Mask,
    Value,
    caster,
    dtype_of,
    first_row,
    row,
    rows_of,
    to_bytes,
    with_rows,
    zero,
)
from clwglint.ir.types import Space, Struct, Type


def accessor_for(
    storages: frozenset[Storage],
    type_: Type,
    components: tuple[int, ...] | None = None,
    size: int | None = None,
) -> Accessor:
    """What reads and writes a type, or some components of a vector, anywhere within some storages."""
    parts = [_InOne(storage, type_, components, size) for storage in sorted(storages, key=hash)]
    return parts[0] if len(parts) == 1 else _InAny(parts, type_)


@lru_cache(maxsize=256)
def _column(components: tuple[int, ...] | range, width: int) -> Value:
    """The byte offsets of some components, one to a row."""
    return np.array(components, INT64)[:, None] * width


class _InOne:
    """Accesses one storage, at offsets from its start."""

    __slots__ = ("_dtype", "_is_vector", "_spans", "_steps", "_storage", "_type", "origin")

    def __init__(
        self, storage: Storage, type_: Type, components: tuple[int, ...] | None, size: int | None
    ) -> None:
        self.origin = base_address(storage)
        self._storage, self._type, self._dtype = storage, type_, dtype_of(type_)
        width, rows = self._dtype.itemsize, rows_of(type_)
        self._is_vector = rows > 0
        self._steps = _column(components or range(rows), width) if components or rows else None
        self._spans = (
            [(0, size or type_.size)] if components is None else [(c * width, width) for c in components]
        )

    def log(self, machine: Machine, offset: Value, mask: Mask, site: Site, value: Value = None) -> None:
        """Logs an access by some lanes."""
        for start, size in self._spans:
            machine.record(site, self._storage, offset + start if start else offset, mask, size, value)

    def load(self, machine: Machine, offset: Value) -> Value:
        """The value at each lane's offset."""
        storage, steps = self._storage, self._steps
        if steps is None:
            return machine.load(storage, offset, self._dtype)
        if isinstance(self._type, Struct) and storage.space is Space.GLOBAL:
            # Made up word by word, so that its fields look like any other data.
            return to_bytes(machine.load(storage, offset + steps[::4], INT32))[: len(steps)]
        value = machine.load(storage, offset + steps, self._dtype)
        return value if self._is_vector else row(value, 0)

    def store(
        self, machine: Machine, offset: Value, mask: Mask, value: Value, valued: Container[Storage]
    ) -> None:
        """Stores a value, if the storage is among the `valued`. What goes into buffers is not kept."""
        storage, steps = self._storage, self._steps
        if storage.space is Space.GLOBAL or storage not in valued:
            return
        if value.dtype is not self._dtype:
            value = caster(self._dtype)(value)
        if steps is None:
            machine.contents(storage).store(offset, first_row(value), mask)
        else:
            machine.contents(storage).store(offset + steps, with_rows(value, len(steps)), mask)


class _InAny:
    """Accesses whichever of some storages each lane's address leads into."""

    origin = np.int64(0)

    def __init__(self, parts: list[_InOne], type_: Type) -> None:
        self._parts, self._type = parts, type_

    def _locate(self, address: Value, mask: Mask) -> Iterator[tuple[_InOne, Value, Mask]]:
        """Each storage that an address leads into, the offset there, and the lanes for which it does."""
        for part in self._parts:
            offset = address - part.origin
            if (lanes := split(mask, abs(offset) < 1 << ADDRESS_BITS - 1)[0]) is not None:
                yield part, offset, lanes

    def log(self, machine: Machine, address: Value, mask: Mask, site: Site, value: Value = None) -> None:
        for part, offset, lanes in self._locate(address, mask):
            part.log(machine, offset, lanes, site, value)

    def load(self, machine: Machine, address: Value) -> Value:
        result = None
        for part, offset, lanes in self._locate(address, machine.mask):
            value = part.load(machine, offset)
            result = value if result is None else np.where(lanes, value, result)
        return zero(self._type) if result is None else result

    def store(
        self, machine: Machine, address: Value, mask: Mask, value: Value, valued: Container[Storage]
    ) -> None:
        for part, offset, lanes in self._locate(address, mask):
            part.store(machine, offset, lanes, value, valued)


# Either takes addresses less its `origin`, which spares most accesses adding the start and taking it off.
Accessor = _InOne | _InAny

"""Turns a launch that a host shows into what the kernel analyses take. Only constants pass as sizes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from clwglint.host.limit_use import is_rounded_up
from clwglint.host.numbers import Number
from clwglint.host.records import HostLaunch, LocalBytes
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Scalar, Space
from clwglint.launch import Extent, Launch


def describe(launch: HostLaunch, kernel: Function | None) -> Launch:
    scalars: dict[str, Number] = {}
    values: dict[str, int | float] = {}
    local_bytes: dict[str, int] = {}
    for position, parameter in enumerate(kernel.parameters if kernel else ()):
        given, kind = (
            launch.arguments[position].value if position in launch.arguments else None,
            parameter.type,
        )
        if isinstance(given, Number) and isinstance(kind, Scalar):
            scalars[parameter.name] = given
            # The bytes of a float are not the integer of the same value.
            if given.constant is not None and isinstance(given.constant, float) == kind.is_float:
                values[parameter.name] = given.constant + 0
        elif isinstance(given, LocalBytes) and isinstance(kind, Pointer) and kind.space is Space.LOCAL:
            local_bytes.update(
                dict.fromkeys([parameter.name], given.size[0]) if _constants([given.size], 0) else {}
            )
    site = launch.site.span.at("launched here")
    offset = _constants(launch.offset.sizes or (), 0) if launch.offset else None
    is_placed = launch.offset is None or offset is not None
    global_size = _constants(launch.globals, 1) if is_placed else None
    return Launch(
        local_size=_constants(launch.locals, 0),
        null_local_size=launch.local_size is None,
        global_size=global_size,
        global_offset=offset,
        work_dim=launch.work_dim if launch.work_dim in (1, 2, 3) else None,
        extents=() if global_size or not is_placed or any(offset or ()) else _extents(launch, scalars),
        arguments=values,
        local_arguments=local_bytes,
        origin=f"{os.path.basename(site.path)}:{site.line}",
        site=site,
    )


def _constants(sizes: Sequence[Number], least: int) -> tuple[int, ...] | None:
    known = tuple(
        size.integer for size in sizes if size.integer is not None and least <= size.integer < 1 << 62
    )
    return known if known and len(known) == len(sizes) else None


def _extents(launch: HostLaunch, scalars: dict[str, Number]) -> tuple[Extent | None, ...]:
    return tuple(_extent(launch, dimension, scalars) for dimension in range(len(launch.globals)))


def _extent(launch: HostLaunch, dimension: int, scalars: dict[str, Number]) -> Extent | None:
    size = launch.globals[dimension]
    for name, count in scalars.items():
        if not (worlds := launch.worlds(size, count)) or not count.symbols <= size.symbols:
            continue
        if all(size[world] == count[world] for world in worlds):
            return Extent(name, rounded_up=False)
        if launch.locals and count.symbols and is_rounded_up(size, count, launch.locals[dimension], worlds):
            return Extent(name, rounded_up=True)
    return None

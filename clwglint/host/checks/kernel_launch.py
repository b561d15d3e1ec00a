"""Turns a launch that a host shows into the `Launch` that kernel analyses take."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clwglint.host.checks import kernel_accesses
from clwglint.host.checks.local_sizes import is_one_group
from clwglint.host.checks.passed_arguments import passed_arguments
from clwglint.host.numbers import ONE, ZERO, Number, is_rounded_up
from clwglint.host.records import Argument, HostLaunch, LocalBytes
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Scalar, Space
from clwglint.launch import Extent, Launch


def to_kernel_launch(launch: HostLaunch, kernel: Function | None) -> Launch:
    """The `Launch` that holds what is certain of a host's. Only constants pass as sizes and arguments."""
    scalars: dict[str, Number] = {}
    values: dict[str, int | float] = {}
    local_bytes: dict[str, int] = {}
    for position, parameter in enumerate(kernel.parameters if kernel else ()):
        given = launch.arguments[position].value if position in launch.arguments else None
        kind = parameter.type
        if isinstance(given, Number) and isinstance(kind, Scalar):
            scalars[parameter.name] = given
            # The bytes of a float are not the integer of the same value.
            if given.constant is not None and isinstance(given.constant, float) == kind.is_float:
                values[parameter.name] = given.constant + 0
        is_local = isinstance(kind, Pointer) and kind.space is Space.LOCAL
        if is_local and isinstance(given, LocalBytes) and _constants([given.size], 0):
            local_bytes[parameter.name] = given.size[0]
    site = launch.site.span.at("launched here")
    when = ", run with no arguments" if launch.is_default else ""
    offset = _constants(launch.offset.sizes or (), 0) if launch.offset else None
    is_placed = launch.offset is None or offset is not None
    global_size = _constants(launch.globals, 1) if is_placed else None
    is_open = is_placed and not global_size and not any(offset or ())
    return Launch(
        local_size=_constants(launch.locals, 0),
        null_local_size=launch.local_size is None,
        global_size=global_size,
        global_offset=offset,
        work_dim=launch.work_dim if launch.work_dim in (1, 2, 3) else None,
        extents=_extents(launch, kernel, scalars) if is_open and kernel else (),
        arguments=values,
        local_arguments=local_bytes,
        passed=passed_arguments(launch, kernel) if kernel else {},
        has_every_argument=launch.has_every_argument and kernel is not None,
        origin=f"{os.path.basename(site.path)}:{site.line}{when}",
        site=site,
        global_size_span=launch.global_size.span,
        is_example=launch.is_example,
        input_size=launch.input_size,
        is_one_group=is_one_group(launch),
        callers=tuple(launch.site.caller_locations()),
        local_argument_sites=tuple(
            argument.value.span.at("sizes a __local argument")
            for argument in launch.arguments.values()
            if isinstance(argument.value, LocalBytes) and argument.value.span.line != site.line
        ),
    )


def _constants(sizes: Sequence[Number], least: int) -> tuple[int, ...] | None:
    """The sizes as integers, if all are constants of at least `least`."""
    known = tuple(
        size.integer for size in sizes if size.integer is not None and least <= size.integer < 1 << 62
    )
    return known if known and len(known) == len(sizes) else None


def _extents(launch: HostLaunch, kernel: Function, scalars: dict[str, Number]) -> tuple[Extent | None, ...]:
    """For each dimension, the argument that its global size follows, if there is one.

    Of equal arguments, as for a square, each dimension takes the one that guards its id.
    """
    extents = []
    for dimension in range(len(launch.globals)):
        fitting = list(_matching_extents(launch, dimension, scalars))
        guarding = (e for e in fitting if len(fitting) > 1 and _guards(launch, kernel, e.argument, dimension))
        extents.append(next(guarding, fitting[0] if fitting else None))
    return tuple(extents)


def _guards(launch: HostLaunch, kernel: Function, name: str, dimension: int) -> bool:
    """Whether, with this argument at 1, the second item along a dimension is kept from an access."""
    position = [parameter.name for parameter in kernel.parameters].index(name)
    narrow = replace(launch, arguments=launch.arguments | {position: Argument(ONE, launch.site)})
    item = [ONE if other == dimension else ZERO for other in range(3)]
    narrowed, whole = (
        sum(access.is_never_reached for access in kernel_accesses.item_accesses(kernel, each, item))
        for each in (narrow, launch)
    )
    return narrowed > whole


def _matching_extents(launch: HostLaunch, dimension: int, scalars: dict[str, Number]) -> Iterator[Extent]:
    """The arguments that the global size equals in a dimension, or is rounded up from."""
    size = launch.globals[dimension]
    for name, count in scalars.items():
        if not (worlds := launch.worlds(size, count)) or not count.symbols <= size.symbols:
            continue
        if all(size[world] == count[world] for world in worlds):
            yield Extent(name, rounded_up=False)
        elif launch.locals and count.symbols and is_rounded_up(size, count, launch.locals[dimension], worlds):
            yield Extent(name, rounded_up=True)

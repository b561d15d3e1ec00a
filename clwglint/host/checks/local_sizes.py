"""Finds the sizes that a launch's groups may have, when its local size is not a constant."""

from __future__ import annotations

from dataclasses import replace

from clwglint.host.numbers import USUAL_WORLDS, Limit, constant
from clwglint.host.records import HostLaunch

_LARGEST_CHOICE = 1024  # GPUs choose no larger group


def is_one_group(launch: HostLaunch) -> bool:
    """Whether the global size is the local size, whatever the unknowns."""
    sides = zip(launch.globals, launch.locals, strict=False)
    return bool(launch.globals and launch.locals) and all(size.same(local) for size, local in sides)


def open_local_sizes(launch: HostLaunch) -> tuple[tuple[int, ...], ...]:
    """The local sizes that the launch may get on an ordinary device, if it does not fix one."""
    return tuple(dict.fromkeys(_device_sizes(launch) if launch.local_size else _runtime_sizes(launch)))


def ragged_example(launch: HostLaunch) -> HostLaunch | None:
    """The launch at a usual limit, if its global size is a constant that no such limit divides."""
    totals = [size.integer or 0 for size in launch.globals]
    sizes = _device_sizes(launch) if launch.local_size and totals and all(totals) else []
    # Any other size than a power of two comes of a search for a divisor that was not followed to its end.
    is_plain = all(side > 0 and side.bit_count() == 1 for size in sizes for side in size)
    if not (sizes and is_plain and launch.local_size):
        return None
    if not all(any(total % side for total, side in zip(totals, size, strict=True)) for size in sizes):
        return None
    local = launch.local_size._replace(sizes=tuple(map(constant, sizes[0])))
    return replace(launch, local_size=local, is_example=True)


def _device_sizes(launch: HostLaunch) -> list[tuple[int, ...]]:
    """The local size in each world, if it depends on the device's limits and nothing else."""
    symbols = [symbol for side in launch.locals for symbol in side.symbols]
    if not symbols or not all(isinstance(symbol, Limit) for symbol in symbols):
        return []
    return [tuple(side[world] for side in launch.locals) for world in launch.worlds(*launch.locals)]


def _runtime_sizes(launch: HostLaunch) -> list[tuple[int, ...]]:
    """The sizes that a runtime may choose for a null local size: divisors of the first global size."""
    if not launch.globals:
        return []
    size = launch.globals[0]
    if size.symbols and launch.has_unseen_caller:
        return []
    counts = {size[world] for world in launch.worlds(size) if world < USUAL_WORLDS and size[world] > 0}
    return [
        (side,) for count in sorted(counts) for side in range(2, _LARGEST_CHOICE + 1) if count % side == 0
    ]

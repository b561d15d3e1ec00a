"""Phrases that the host rules share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from clwglint.launch import format_size

if TYPE_CHECKING:
    from clwglint.host.facts import Overrun
    from clwglint.host.numbers import Limit, Number
    from clwglint.host.records import Command, HostLaunch


def query_name(limit: Limit) -> str:
    """The name of the device query that a limit is the answer to."""
    return "CL_DEVICE_MAX_WORK_ITEM_SIZES" if limit.kind == "item" else "CL_DEVICE_MAX_WORK_GROUP_SIZE"


def kernel_name(launch: HostLaunch) -> str:
    return launch.kernel_name or "the kernel"


def command_name(command: Command) -> str:
    return kernel_name(command.launch) if command.launch else f"the {command.kind}"


def sizes_in(sizes: Iterable[Number], world: int) -> str:
    return format_size([size[world] for size in sizes])


def reach_of(overrun: Overrun) -> str:
    """How far a launch reaches into its buffer, in the world that shows the overrun."""
    world = overrun.world
    return (
        f"global size {sizes_in(overrun.launch.globals, world)} reaches byte {overrun.needed[world] - 1} "
        f"of a buffer of {overrun.capacity[world]} bytes"
    )


def example_lead(*numbers: Number) -> str:
    """ "for example, " to open a sentence whose figures are not all constants; else nothing."""
    return "" if all(number.constant is not None for number in numbers) else "for example, "

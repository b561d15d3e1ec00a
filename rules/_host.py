"""Phrases that the host rules share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from clwglint.launch import format_size

if TYPE_CHECKING:
    from clwglint.host.numbers import Limit, Number
    from clwglint.host.records import Command, HostLaunch


def query_name(limit: Limit) -> str:
    return "CL_DEVICE_MAX_WORK_ITEM_SIZES" if limit.kind == "item" else "CL_DEVICE_MAX_WORK_GROUP_SIZE"


def kernel_name(launch: HostLaunch) -> str:
    return launch.kernel_name or "the kernel"


def command_name(command: Command) -> str:
    return kernel_name(command.launch) if command.launch else f"the {command.kind}"


def sizes_in(sizes: Iterable[Number], world: int) -> str:
    return format_size([size[world] for size in sizes])


def example(*numbers: Number) -> str:
    """Opens a sentence whose figures are only an example, if they are."""
    return "" if all(number.constant is not None for number in numbers) else "for example, "

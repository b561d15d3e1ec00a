"""Places and phrases that the rules on sizes and device limits share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from clwglint.analysis.fit.local_memory import LocalMemory
from clwglint.analysis.fit.results import Excess
from clwglint.devices.wording import format_bytes, format_new_size
from clwglint.findings import Location
from clwglint.launch import Launch, Shape, as_shape, format_size
from clwglint.plugin import KernelContext
from clwglint.plugin.launch_context import LaunchContext

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_EXAMPLES = 3


def at_launch(
    context: KernelContext | LaunchContext, label: str, *inside: Location
) -> tuple[Location, Sequence[Location]]:
    """The primary location and the related ones. A host program's call comes before the kernel's lines."""
    site = context.launch.site
    return (replace(site, label=label), inside) if site else (inside[0], inside[1:])


def size_source(sizes: LaunchContext) -> list[Location]:
    """The attribute that fixes the group size, or else the kernel's name; nothing if there is no kernel."""
    if sizes.kernel is None:
        return []
    function, size = sizes.kernel.function, sizes.launch.local_size
    if required := function.required_size:
        return [function.attributes["reqd_work_group_size"].span.at(f"requires {format_size(required)}")]
    return [function.span.at(f"launched in groups of {format_size(size)}" if size else "")]


def describe_group(size: Shape) -> str:
    """`512 items`, or `32x16 (512 items)`."""
    shown = format_size(size)
    return f"{shown} ({prod(size)} items)" if "x" in shown else f"{shown} items"


def local_size_evidence(context: KernelContext | LaunchContext) -> dict[str, str]:
    """The local size and where it comes from, if it is known."""
    size = context.local_size
    return {"launch": f"local size {format_size(size)}, from {context.local_size_origin}"} if size else {}


def part_locations(memory: LocalMemory) -> list[Location]:
    """Each piece of local memory with its size, largest first."""
    return [part.variable.span.at(format_bytes(part.bytes)) for part in memory.largest_first]


def refused_by(refusing: list[Device], asked: list[Device]) -> str:
    examples = ", ".join(device.name for device in refusing[:_EXAMPLES])
    return f"{len(refusing)} of the {len(asked)} catalogued GPUs refuse it, such as {examples}"


def tightest(excesses: Iterable[Excess]) -> Excess:
    """The lowest of the limits that are broken. One on the whole group comes before one on a side."""
    return min(excesses, key=lambda excess: (excess.dimension is not None, excess.limit))


def in_dimension(excess: Excess) -> str:
    """What follows a limit that is on one side only."""
    return "" if excess.dimension is None else f" in dimension {excess.dimension}"


def new_size(launch: Launch, size: Shape) -> str:
    """A local size to change to, and what must then become of this launch's global size."""
    old = as_shape(launch.local_size) if launch.local_size else None
    if not launch.global_size and (old is None or min(old) < 1):
        return f"{format_size(size)}, with a global size that is a multiple of it"
    return format_new_size(size, old, launch.global_size)

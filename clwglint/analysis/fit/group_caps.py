"""Finds the limits that may hold one kernel below a device's largest group (CL_KERNEL_WORK_GROUP_SIZE).

No formula gives that figure, so each `Cap` says how well it is known.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from clwglint.analysis.fit.launch_sizes import group_limit, size_excess
from clwglint.analysis.fit.results import Cap, GroupCaps
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.devices.portable import PORTABLE_GROUP_SIZE
from clwglint.ir.nodes import Conditional, If, Loop, Switch

if TYPE_CHECKING:
    from clwglint.analysis.fit.resources import Resources
    from clwglint.devices.profile import Device

# Every catalogued GPU whose steps are known starts to shrink the group at or before this many words.
_HEAVY_WORDS = 64


def find_group_caps(kernel: LaunchedKernel, resources: Resources, device: Device) -> GroupCaps:
    """The limits that a device puts on the groups of this kernel."""
    return GroupCaps(
        size_excess(kernel, device, kernel.local_size),
        _barrier_cap(kernel, resources, device),
        _contents_cap(kernel, resources, device),
    )


def device_cap(kernel: LaunchedKernel, device: Device) -> Cap | None:
    """The device's own maximum. It is exact if the driver gives that to every kernel."""
    if (most := group_limit(kernel, device)) is None:
        return None
    is_fixed = device.kernel_size_floor == device.max_work_group_size
    return Cap(most, "device", "exact" if is_fixed else "at most")


def _barrier_cap(kernel: LaunchedKernel, resources: Resources, device: Device) -> Cap | None:
    """The limit that this device's compiler puts on the kernel for its barriers, if any."""
    limit = device.barrier_limit
    if limit is None or not resources.barriers:
        return None
    attributes = kernel.function.attributes
    if limit.lifted_by_attribute and attributes.keys() & {"reqd_work_group_size", "max_work_group_size"}:
        return None
    if limit.needs_branches and not _has_branches(kernel):
        return None
    return Cap(limit.size, "barrier", limit.certainty)


def _has_branches(kernel: LaunchedKernel) -> bool:
    return any(kernel.outline.of(kind) for kind in (If, Loop, Switch, Conditional))


def _contents_cap(kernel: LaunchedKernel, resources: Resources, device: Device) -> Cap | None:
    """The lowest limit that the kernel's contents suggest, barriers aside."""
    caps = [
        Cap(report.size, "report", "reported", report.when)
        for report in device.reported_limits
        if all(map(resources.has, report.when))
    ]
    if cap := _register_cap(kernel, resources, device):
        caps.append(cap)
    most = group_limit(kernel, device)
    return min((cap for cap in caps if most is None or cap.size < most), default=None)


def _register_cap(kernel: LaunchedKernel, resources: Resources, device: Device) -> Cap | None:
    """The limit that the estimate of live values suggests, if any."""
    if "reqd_work_group_size" in kernel.function.attributes:
        return None  # the compiler then spills registers until that size fits
    if device.register_steps:
        words = resources.live.words
        fitting = [size for registers, size in device.register_steps if words <= registers]
        return Cap(fitting[0] if fitting else device.register_steps[-1][1], "registers", "bounded")
    floor = device.kernel_size_floor or PORTABLE_GROUP_SIZE
    if device.type == "gpu" and (device.max_work_group_size or 0) > floor:
        return Cap(floor, "registers", "estimated") if resources.live.words > _HEAVY_WORDS else None
    return None

"""A launch that differs from the kernel's `reqd_work_group_size`, or passes no local size."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE
from clwglint.devices.wording import join_names
from clwglint.findings import Finding, Level
from clwglint.launch import Launch, Shape, format_size
from clwglint.plugin import KernelContext, Rule
from clwglint.plugin.launch_context import LaunchContext

from ._sizes import at_launch, new_size, size_source

_NULL_TOLERATED_SINCE = 200


class RequiredSizeMismatch(Rule):
    name = "required-size-mismatch"
    level = "error"

    def check_launch_sizes(self, sizes: LaunchContext) -> Iterator[Finding]:
        launch, required = sizes.launch, sizes.required_size
        level: Level = "error"
        outcome = f"expect {INVALID_WORK_GROUP_SIZE}"
        if sizes.differs_from_required:
            given = (
                f"local size {format_size(launch.local_size)}" if launch.local_size else "too few dimensions"
            )
        elif sizes.kernel and sizes.omits_required:
            given = "no local size"
            level, outcome = _without_size(sizes.kernel)
        else:
            return
        wanted = f"groups of {format_size(required)}" if required else "a group size"
        location, related = at_launch(sizes, given, *size_source(sizes))
        yield self.finding(
            f"{sizes.kernel_name} requires {wanted} but is launched with {given}: {outcome}",
            location,
            level=level,
            related=related,
            evidence={"launch": f"{given}, from {launch.origin}"},
            help=f"{_advice(launch, required)}; CL_KERNEL_COMPILE_WORK_GROUP_SIZE gives it at run time",
        )


def _advice(launch: Launch, required: Shape | None) -> str:
    if required is None:
        return "pass the required size as the local size, with a global size that is a multiple of it"
    return f"pass the local size {new_size(launch, required)}"


def _without_size(kernel: KernelContext) -> tuple[Level, str]:
    """The level and outcome for a NULL local size. OpenCL 1.x refuses it, and later drivers disagree."""
    devices = kernel.file.devices
    if refusing := [device for device in devices if device.accepts_null_with_required_size is False]:
        return "error", f"expect {INVALID_WORK_GROUP_SIZE} on {join_names(refusing)}"
    if devices and all(device.accepts_null_with_required_size for device in devices):
        return (
            "warning",
            f"that works on {join_names(devices)}, but other drivers give {INVALID_WORK_GROUP_SIZE}",
        )
    if kernel.program.version < _NULL_TOLERATED_SINCE:
        return "error", f"OpenCL 1.x prescribes {INVALID_WORK_GROUP_SIZE}"
    return "warning", f"some drivers give {INVALID_WORK_GROUP_SIZE}"

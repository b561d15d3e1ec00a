"""A group size that is zero, or above a device's limit."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING

from clwglint.analysis.fit.results import Excess
from clwglint.devices.catalogue import catalogued_gpus
from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE, INVALID_WORK_ITEM_SIZE
from clwglint.devices.portable import PORTABLE_GROUP_SIZE
from clwglint.devices.wording import join_names
from clwglint.findings import Finding, Level
from clwglint.launch import Shape, format_size
from clwglint.plugin import Rule
from clwglint.plugin.launch_context import LaunchContext

from ._sizes import (
    at_launch,
    describe_group,
    in_dimension,
    local_size_evidence,
    new_size,
    refused_by,
    size_source,
    tightest,
)

if TYPE_CHECKING:
    from clwglint.devices.profile import Device


class IllegalGroupSize(Rule):
    name = "illegal-group-size"
    level = "error"

    def check_launch_sizes(self, sizes: LaunchContext) -> Iterator[Finding]:
        if (size := sizes.local_size) is None:
            return
        if sizes.launch.is_example:
            if sizes.launch.input_size == "local":
                yield from self._from_input(sizes, size)
        elif min(size) < 1:
            yield self._empty(sizes, size)
        elif sizes.devices:
            yield from self._on_targets(sizes, size)
        elif prod(size) > PORTABLE_GROUP_SIZE:
            yield self._on_any_gpu(sizes, size)

    def _from_input(self, sizes: LaunchContext, size: Shape) -> Iterator[Finding]:
        """The warning for a local size that the program's input can take above a limit."""
        devices = sizes.devices or catalogued_gpus()
        if refusing := [device for device in devices if sizes.excess_on(device)]:
            where = f"on {join_names(refusing)}" if sizes.devices else "of GPUs"
            yield self._report(
                sizes,
                f"the local size follows the program's input: for example, a group of {describe_group(size)} "
                f"is above the limit {where}; expect {INVALID_WORK_GROUP_SIZE}",
                "hold the local size to CL_KERNEL_WORK_GROUP_SIZE, and let each item loop over the rest",
                "warning",
            )

    def _empty(self, sizes: LaunchContext, size: Shape) -> Finding:
        failure = "the build fails" if sizes.required_size else f"expect {INVALID_WORK_GROUP_SIZE}"
        return self._report(
            sizes,
            f"a group of {format_size(size)} holds no items: {failure}",
            "give every dimension a size of at least 1; a dimension that is not used has size 1",
        )

    def _on_targets(self, sizes: LaunchContext, size: Shape) -> Iterator[Finding]:
        broken = {device: excess for device in sizes.devices if (excess := sizes.excess_on(device))}
        if not broken:
            return
        worst = tightest(broken.values())
        names = join_names(device for device, excess in broken.items() if excess == worst)
        if worst.dimension is None:
            message = f"a group of {describe_group(size)} is above the limit of {worst.limit} on {names}"
            error = INVALID_WORK_GROUP_SIZE
        else:
            message = f"a group of {format_size(size)} is above the limit of {_limit(worst)} on {names}"
            error = INVALID_WORK_ITEM_SIZE
        others = [f"{device.name} ({_limit(excess)})" for device, excess in broken.items() if excess != worst]
        evidence = {"also too large for": ", ".join(others)} if others else {}
        advice = _advice(sizes, size, list(broken))
        yield self._report(sizes, f"{message}: expect {error}", advice, evidence=evidence)

    def _on_any_gpu(self, sizes: LaunchContext, size: Shape) -> Finding:
        """The finding for a large group when no target is named."""
        gpus = [gpu for gpu in catalogued_gpus() if gpu.max_work_group_size]
        refusing = [gpu for gpu in gpus if sizes.excess_on(gpu)]
        advice = f"{_use_smaller(sizes, size, PORTABLE_GROUP_SIZE)}, or name your target with --device"
        if len(refusing) == len(gpus):
            message = f"no catalogued GPU accepts a group of {describe_group(size)}"
            return self._report(sizes, f"{message}: expect {INVALID_WORK_GROUP_SIZE}", advice, "warning")
        message = (
            f"a group of {describe_group(size)} is above the {PORTABLE_GROUP_SIZE} that many GPUs stop at; "
            f"they give {INVALID_WORK_GROUP_SIZE}"
        )
        return self._report(sizes, message, advice, "note", {"devices": refused_by(refusing, gpus)})

    def _report(
        self,
        sizes: LaunchContext,
        message: str,
        advice: str,
        level: Level = "error",
        evidence: dict[str, str] | None = None,
    ) -> Finding:
        label = f"launches {sizes.kernel_name or 'the kernel'}"
        location, related = at_launch(sizes, label, *size_source(sizes))
        evidence = local_size_evidence(sizes) | (evidence or {})
        return self.finding(message, location, level=level, related=related, evidence=evidence, help=advice)


def _limit(excess: Excess) -> str:
    return f"{excess.limit}{in_dimension(excess)}"


def _use_smaller(sizes: LaunchContext, size: Shape, most: int, *devices: Device) -> str:
    """Advice to use a group of at most `most` items that the devices accept, and that was traced."""
    smaller, first = sizes.shrunk(size, most, *devices), ""
    if sizes.kernel:
        if traced := sizes.kernel.resources.smaller_groups.within(size, prod(smaller), *devices):
            smaller = traced
        else:
            first = "shrink the kernel's tile or follow get_local_size, as smaller groups go wrong; then "
    where = " in reqd_work_group_size and in the launch" if sizes.required_size else ""
    return f"{first}use a smaller group{where}, such as {new_size(sizes.launch, smaller)}"


def _advice(sizes: LaunchContext, size: Shape, devices: list[Device]) -> str:
    advice = _use_smaller(sizes, size, prod(size), *devices)
    if not sizes.required_size and all(prod(size) <= (d.max_required_size or 0) for d in devices):
        return f"{advice}, or declare reqd_work_group_size{size}, which lifts the limit on this driver"
    return advice

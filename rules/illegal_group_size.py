"""A group size that is zero, or above a device's limit."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from clwglint.analysis.fit.launch_sizes import Excess, group_limit, is_empty, shrunk, size_excess
from clwglint.devices.catalogue import catalogued_gpus
from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE, INVALID_WORK_ITEM_SIZE
from clwglint.devices.profile import PORTABLE_GROUP_SIZE, Device
from clwglint.devices.wording import join_names
from clwglint.findings import Finding, Level
from clwglint.launch import Shape, format_size
from clwglint.plugin import KernelContext, Rule

from ._sizes import at_launch, describe_group, launch_evidence, refused_by, size_source


class IllegalGroupSize(Rule):
    name = "illegal-group-size"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if (size := kernel.local_size) is None:
            return
        if is_empty(size):
            yield self._empty(kernel, size)
        elif kernel.file.devices:
            yield from self._on_targets(kernel, size)
        elif prod(size) > PORTABLE_GROUP_SIZE:
            yield self._on_any_gpu(kernel, size)

    def _empty(self, kernel: KernelContext, size: Shape) -> Finding:
        failure = "the build fails" if kernel.function.required_size else f"expect {INVALID_WORK_GROUP_SIZE}"
        return self._report(
            kernel,
            f"a group of {format_size(size)} holds no items: {failure}",
            "give every dimension a size of at least 1; a dimension that is not used has size 1",
        )

    def _on_targets(self, kernel: KernelContext, size: Shape) -> Iterator[Finding]:
        broken = {device: excess for device in kernel.file.devices if (excess := size_excess(kernel, device))}
        if not broken:
            return
        worst = min(broken.values(), key=lambda excess: (excess.dimension is not None, excess.limit))
        names = join_names(device for device, excess in broken.items() if excess == worst)
        if worst.dimension is None:
            message = f"a group of {describe_group(size)} is above the limit of {worst.limit} on {names}"
            error = INVALID_WORK_GROUP_SIZE
        else:
            message = f"a group of {format_size(size)} is above the limit of {_limit(worst)} on {names}"
            error = INVALID_WORK_ITEM_SIZE
        others = [f"{device.name} ({_limit(excess)})" for device, excess in broken.items() if excess != worst]
        evidence = {"also too large for": ", ".join(others)} if others else {}
        advice = _advice(kernel, size, list(broken))
        yield self._report(kernel, f"{message}: expect {error}", advice, evidence=evidence)

    def _on_any_gpu(self, kernel: KernelContext, size: Shape) -> Finding:
        gpus = [gpu for gpu in catalogued_gpus() if gpu.max_work_group_size]
        refusing = [gpu for gpu in gpus if size_excess(kernel, gpu)]
        smaller = format_size(shrunk(size, PORTABLE_GROUP_SIZE))
        advice = f"use a smaller group, such as {smaller}, or name your target with --device"
        if len(refusing) == len(gpus):
            message = f"no catalogued GPU accepts a group of {describe_group(size)}"
            return self._report(kernel, f"{message}: expect {INVALID_WORK_GROUP_SIZE}", advice, "warning")
        message = (
            f"a group of {describe_group(size)} is above the {PORTABLE_GROUP_SIZE} that many GPUs stop at; "
            f"they give {INVALID_WORK_GROUP_SIZE}"
        )
        return self._report(kernel, message, advice, "note", {"devices": refused_by(refusing, gpus)})

    def _report(
        self,
        kernel: KernelContext,
        message: str,
        advice: str,
        level: Level = "error",
        evidence: dict[str, str] | None = None,
    ) -> Finding:
        location, related = at_launch(kernel, f"launches {kernel.function.name}", size_source(kernel))
        evidence = launch_evidence(kernel) | (evidence or {})
        return self.finding(message, location, level=level, related=related, evidence=evidence, help=advice)


def _limit(excess: Excess) -> str:
    return str(excess.limit) + ("" if excess.dimension is None else f" in dimension {excess.dimension}")


def _advice(kernel: KernelContext, size: Shape, devices: list[Device]) -> str:
    smaller = size
    for device in devices:
        smaller = shrunk(smaller, group_limit(kernel, device) or prod(smaller), device.max_work_item_sizes)
    advice = f"use a smaller group, such as {format_size(smaller)}"
    if not kernel.function.required_size and all(prod(size) <= (d.max_required_size or 0) for d in devices):
        return f"{advice}, or declare reqd_work_group_size{size}, which lifts the limit on this driver"
    return advice

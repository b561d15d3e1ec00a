"""A kernel whose own limit on the group size may be below the launch."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.fit.group_caps import barrier_cap, items_needed, kernel_cap
from clwglint.analysis.fit.launch_sizes import shrunk, size_excess
from clwglint.analysis.fit.live_values import words
from clwglint.analysis.fit.results import Cap
from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE, OUT_OF_RESOURCES
from clwglint.devices.profile import Device
from clwglint.devices.wording import ASK_THE_DRIVER, format_items, join_names, kernels_like
from clwglint.findings import Finding, Location
from clwglint.launch import format_size
from clwglint.plugin import KernelContext, Rule

from ._sizes import at_launch, launch_evidence

_VARIABLES_SHOWN = 3
_CERTAINTY = {
    "reported": "only reported by users; the driver's figure for this kernel may differ",
    "bounded": "the driver picks one of a few known limits; which one rests on a rough estimate",
    "estimated": "a rough estimate; this driver's limits are not published",
}


class KernelSizeLimit(Rule):
    name = "kernel-size-limit"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if kernel.launch.null_local_size and not kernel.local_size:
            return  # the runtime picks a size that the kernel can have
        caps = {device: cap for device in kernel.file.devices if (cap := _own_cap(kernel, device))}
        if not caps:
            return
        items = items_needed(kernel, None if kernel.local_size else kernel.trace.assumption)
        # With no size to compare, only a report about this kind of kernel is worth a word.
        caps = {device: cap for device, cap in caps.items() if (cap.size < items if items else cap.features)}
        if caps:
            yield self._report(kernel, caps, items)

    def _report(self, kernel: KernelContext, caps: dict[Device, Cap], items: int | None) -> Finding:
        cap = min(caps.values(), key=lambda cap: (cap.certainty == "estimated", cap.size))
        names = join_names(device for device in caps if caps[device] == cap)
        if cap.cause == "report":
            reason = f"users report a limit of {cap.size} on {names} for {kernels_like(cap.features)}"
            errors, causes = str(INVALID_WORK_GROUP_SIZE), _features(kernel, cap)
        else:
            reason = (
                f"an estimated {kernel.resources.live.words} live values may hold this kernel to "
                f"{format_items(cap.size)} on {names}"
            )
            errors, causes = f"{INVALID_WORK_GROUP_SIZE} or {OUT_OF_RESOURCES}", _live_values(kernel)
        evidence = launch_evidence(kernel) | {"certainty": _CERTAINTY[cap.certainty]}
        if others := [f"{device.name} ({other.size})" for device, other in caps.items() if other != cap]:
            evidence["also at risk on"] = ", ".join(others)
        location, related = at_launch(
            kernel, f"groups of {items}" if items else "", kernel.function.span.at()
        )
        return self.finding(
            f"{f'groups of {items} items' if items else 'larger groups'} may fail with {errors}: {reason}",
            location,
            level="warning" if items and cap.certainty != "estimated" else "note",
            related=[*related, *causes],
            evidence=evidence,
            help=_advice(kernel, cap),
        )


def _own_cap(kernel: KernelContext, device: Device) -> Cap | None:
    """The cap on a device, unless another rule has a firmer or lower limit to report there."""
    if size_excess(kernel, device) or (cap := kernel_cap(kernel, kernel.resources, device)) is None:
        return None
    barrier = barrier_cap(kernel, kernel.resources, device)
    return None if barrier and barrier.size <= cap.size else cap


def _features(kernel: KernelContext, cap: Cap) -> list[Location]:
    resources = kernel.resources
    spans = {
        "local-memory": [
            v.span.at("local memory") for v in resources.local_variables + resources.local_arguments
        ],
        "atomics": [call.span.at("an atomic") for call in resources.atomics],
        "several-image-reads": [call.span.at("an image read") for call in resources.image_reads],
    }
    return [spans[feature][0] for feature in cap.features]


def _live_values(kernel: KernelContext) -> list[Location]:
    live = kernel.resources.live
    widest = [variable for variable in live.variables[:_VARIABLES_SHOWN] if words(variable.type) > 1]
    return [
        *(variable.span.at(f"{words(variable.type)} values of 32 bits") for variable in widest),
        live.span.at("the most values are live here"),
    ]


def _advice(kernel: KernelContext, cap: Cap) -> str:
    advice = f"{ASK_THE_DRIVER}, and launch no more than that"
    if size := kernel.local_size:
        advice += f", such as {format_size(shrunk(size, cap.size))}"
    if cap.cause == "registers":
        declared = f"reqd_work_group_size{size}" if size else "reqd_work_group_size"
        return f"{advice}; or declare {declared}, so that the compiler spills registers to fit"
    return advice

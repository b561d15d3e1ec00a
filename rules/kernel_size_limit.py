"""A kernel whose limit on the group may be below the launch, or which needs more than a target has."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING

from clwglint.analysis.fit.results import Cap, Excess
from clwglint.analysis.tracing.facts import SizeAssumption
from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE, OUT_OF_RESOURCES
from clwglint.devices.wording import ASK_THE_DRIVER, format_items, format_new_size, join_names, kernels_like
from clwglint.findings import Finding, Location
from clwglint.launch import Shape, format_size
from clwglint.plugin import KernelContext, Rule

from ._sizes import at_launch, describe_group, in_dimension, local_size_evidence, tightest

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_VARIABLES_SHOWN = 3
_CERTAINTY = {
    "reported": "only reported by users; the driver's figure for this kernel may differ",
    "bounded": "the driver picks one of a few known limits; which one rests on a rough estimate",
    "estimated": "a rough estimate; this driver's limits are not published",
}


class KernelSizeLimit(Rule):
    name = "kernel-size-limit"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        assumption = kernel.trace.assumption if kernel.file.devices and not kernel.local_size else None
        smaller = kernel.resources.smaller_groups
        size = smaller.size_needed(assumption)
        refusing = {
            d: excess for d in kernel.file.devices if (excess := smaller.needed_excess(assumption, d))
        }
        if assumption and refusing:
            yield self._needs_too_much(kernel, assumption, refusing)
            return
        if kernel.launch.null_local_size and not kernel.local_size:
            return  # the runtime picks a size that the kernel can have
        caps = {device: cap for device in kernel.file.devices if (cap := _own_cap(kernel, device))}
        # With no size to compare, only a report about this kind of kernel is worth a word.
        caps = {
            device: cap for device, cap in caps.items() if (cap.size < prod(size) if size else cap.features)
        }
        if caps:
            yield self._report(kernel, caps, size)

    def _needs_too_much(
        self, kernel: KernelContext, assumption: SizeAssumption, refusing: dict[Device, Excess]
    ) -> Finding:
        """The finding for a kernel that works only in groups which these devices refuse."""
        size = assumption.size
        excess = tightest(refusing.values())
        limit = format_items(excess.limit) + in_dimension(excess)
        names = join_names(device for device in refusing if refusing[device] == excess)
        advice = (
            f"make the kernel work in a group of at most {limit}: shrink its tile, or follow get_local_size"
        )
        if all(prod(size) <= (device.max_required_size or 0) for device in refusing):
            advice += f"; or declare reqd_work_group_size{size}, which lifts the limit on this driver"
        evidence = {"traced": f"it runs clean at {format_size(size)}, and not at the smaller sizes that fit"}
        if others := [device.name for device in refusing if refusing[device] != excess]:
            evidence["also too large for"] = ", ".join(others)
        location, related = at_launch(kernel, f"launches {kernel.function.name}", kernel.function.span.at())
        return self.finding(
            f"kernel {kernel.function.name} needs groups of {describe_group(size)}, "
            f"above the limit of {limit} on {names}",
            location,
            related=[*related, assumption.span.at("this ties it to that size")],
            evidence=evidence,
            help=advice,
        )

    def _report(self, kernel: KernelContext, caps: dict[Device, Cap], size: Shape | None) -> Finding:
        """The finding for the firmest and lowest of the caps that the kernel's contents suggest."""
        items = prod(size) if size else None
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
        evidence = local_size_evidence(kernel) | {"certainty": _CERTAINTY[cap.certainty]}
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
            help=_advice(kernel, cap, size, next(device for device in caps if caps[device] == cap)),
        )


def _own_cap(kernel: KernelContext, device: Device) -> Cap | None:
    """The cap on a device, unless another rule has a firmer or lower limit to report there."""
    excess, barrier, cap = kernel.resources.caps_on(device)
    if excess or cap is None:
        return None
    return None if barrier and barrier.size <= cap.size else cap


def _features(kernel: KernelContext, cap: Cap) -> list[Location]:
    """A place for each feature that makes the kernel resemble a users' report."""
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
    widest = live.variables[:_VARIABLES_SHOWN]
    return [
        *(variable.span.at(f"{words} values of 32 bits") for variable, words in widest if words > 1),
        live.span.at("the most values are live here"),
    ]


def _advice(kernel: KernelContext, cap: Cap, size: Shape | None, device: Device) -> str:
    verb = "require and launch" if kernel.function.required_size else "launch"
    advice = f"{ASK_THE_DRIVER}, and {verb} no more than that"
    if size and (smaller := kernel.resources.smaller_groups.within(size, cap.size, device)):
        advice += f", such as {format_new_size(smaller, kernel.local_size, kernel.launch.global_size)}"
    elif size:
        advice = f"make the kernel follow get_local_size, as it goes wrong in smaller groups; then {advice}"
    if cap.cause == "registers":
        declared = f"reqd_work_group_size{size}" if size else "reqd_work_group_size"
        return f"{advice}; or declare {declared}, so that the compiler spills registers to fit"
    return advice

"""Words a verdict for `clwglint limits`: what limits the group, and what to change."""

from __future__ import annotations

from math import prod

from clwglint.analysis.fit.launch_sizes import shrunk, size_excess
from clwglint.analysis.fit.results import Cap, Fit, Refusal, Unknown
from clwglint.devices.profile import OWN_DRIVER, Device
from clwglint.devices.wording import (
    format_bytes,
    format_items,
    format_line,
    format_new_size,
    join_words,
    kernels_like,
)
from clwglint.launch import Shape, as_shape, format_size, round_up
from clwglint.plugin.context import KernelContext
from clwglint.report.limits_remedy import Remedy
from clwglint.source import Span

_ASK = "read CL_KERNEL_WORK_GROUP_SIZE after the build"
_PROBE = "`clwglint devices --probe` writes a full profile of a real device"
_DEFINE = "pass the -D options of the build"
_UNKNOWNS: dict[Unknown, tuple[str, str]] = {
    "group-limit": ("the profile gives no largest group", _PROBE),
    "memory-limit": ("the profile gives no size of local memory", _PROBE),
    "variable-size": ("the size of a __local variable is unknown", _DEFINE),
    "required-size": ("the size that the kernel requires is unknown", _DEFINE),
}


def explain_fit(kernel: KernelContext, fit: Fit, remedy: Remedy) -> tuple[list[str], list[str]]:
    """The reasons for the verdict and for the largest group, and the changes that would help."""
    worded = [_refusal(kernel, fit, refusal) for refusal in fit.refusals]
    worded += [_doubt(kernel, fit, doubt) for doubt in fit.doubts]
    worded += [
        _UNKNOWNS[unknown] for unknown in fit.unknowns if fit.verdict == "at risk" and not fit.exceeds_cap
    ]
    reasons, advice = [why for why, _ in worded], [how for _, how in worded]
    other_ways = []
    if fit.cap and not (fit.refusals and fit.cap.cause == "device"):
        reason = _cap_reason(kernel, fit.cap, fit.device)
        if fit.size and fit.exceeds_cap and fit.cap.cause == "driver":
            reason = f"groups of {format_size(fit.size)} are above {reason}"
        reasons.append(reason)
        if fit.exceeds_cap or (fit.size is None and fit.cap.certainty == "reported"):
            advice.append(_smaller_group(kernel, fit))
            other_ways += _ways_round(kernel, fit.cap, fit.device)
    if fit.size and size_excess(kernel, fit.device, fit.size) and _attribute_lifts_limit(kernel, fit):
        other_ways.append(f"or declare reqd_work_group_size{fit.size}, which lifts this driver's limit")
    if fit.device is OWN_DRIVER and kernel.resources.local_memory().parts:
        reasons.append("local memory is not judged without --device")
    # A knob comes with a whole launch, which answers every refusal.
    advice = remedy.advice + other_ways if remedy.knob else advice + other_ways + remedy.advice
    return reasons + remedy.objections, list(dict.fromkeys(advice))


def _attribute_lifts_limit(kernel: KernelContext, fit: Fit) -> bool:
    return not kernel.function.required_size and prod(fit.size or ()) <= (fit.device.max_required_size or 0)


def _line(kernel: KernelContext, span: Span) -> str:
    return format_line(span, kernel.function.span)


def _refusal(kernel: KernelContext, fit: Fit, refusal: Refusal) -> tuple[str, str]:
    size = fit.size or (1, 1, 1)
    match refusal:
        case "empty":
            return "a size of 0 holds no items (-54)", "give every dimension at least 1"
        case "too-large":
            excess = size_excess(kernel, fit.device, size)
            assert excess is not None
            why = f"dimension {excess.dimension} stops at {excess.limit} (-55)"
            if excess.dimension is None:
                why = f"{prod(size)} items are above the device's maximum (-54)"
            needs = "" if kernel.local_size else f"it needs groups of {format_size(size)}, but "
            return needs + why, _smaller_group(kernel, fit)
        case "local-memory":
            limit = fit.device.local_mem_size or 0
            return (
                f"it needs {format_bytes(fit.local_bytes)} of local memory, of {limit:,} (-5)",
                f"save {format_bytes(fit.local_bytes - limit)} of local memory",
            )
        case "mismatch":
            return "the launch differs from the required size (-54)", f"launch {_new_size(kernel, size)}"
        case "null-size":
            return "no local size, though one is required (-54)", "pass the required size"
        case "ragged":
            whole = format_size(round_up(kernel.launch.global_size or (), size))
            return (
                "the local size does not divide the global size (-54)",
                f"round the global size up to {whole}, and guard the extra items",
            )
        case "lost-partial":
            lost = kernel.trace.lost_partial
            assert lost is not None
            return (
                f"the reduction on {_line(kernel, lost.span)} leaves out {lost.element} at this size",
                "start its stride at a power of two, and skip each partner that lies past the last element",
            )
        case "faulty":
            assumption = kernel.size_survey.assumption
            assert assumption is not None
            line = _line(kernel, assumption.span)
            why = f"{line} goes wrong in groups of {format_size(size)}"
            if size_excess(kernel, fit.device, assumption.size):
                return why, f"rewrite {line} in terms of get_local_size"
            return why, f"launch {_new_size(kernel, assumption.size)}"


def _new_size(kernel: KernelContext, size: Shape) -> str:
    old = as_shape(kernel.launch.local_size) if kernel.launch.local_size else kernel.local_size
    return format_new_size(size, old, kernel.launch.global_size)


def _doubt(kernel: KernelContext, fit: Fit, doubt: Refusal) -> tuple[str, str]:
    why, how = _refusal(kernel, fit, doubt)
    return f"some drivers refuse this: {why}", how


def _cap_reason(kernel: KernelContext, cap: Cap, device: Device) -> str:
    match cap.cause:
        case "device" if cap.certainty == "exact":
            return "the device's maximum"
        case "device" if device.kernel_size_floor:
            return f"the device's maximum; a heavier kernel may get as few as {device.kernel_size_floor}"
        case "device":
            return "the device's maximum; only the driver knows if this kernel gets less"
        case "code":
            assumption = kernel.size_survey.assumption
            assert assumption is not None
            return (
                f"the kernel itself: {_line(kernel, assumption.span)} goes wrong in the larger groups tried"
            )
        case "driver":
            return "the driver's answer" + ("; it often runs more" if device.runs_above_kernel_limit else "")
        case "local-memory":
            return (
                f"larger groups need more than the {format_bytes(device.local_mem_size or 0)} of local memory"
            )
        case "report":
            return f"users report this for {kernels_like(cap.features)}; more gives -54"
        case "registers":
            return f"registers, if about {kernel.resources.live.words} values are live; more gives -54 or -5"
        case "barrier":
            return _barrier_reason(kernel, device)


def _barrier_reason(kernel: KernelContext, device: Device) -> str:
    limit = device.barrier_limit
    assert limit is not None
    reason = f"the barrier on {_line(kernel, kernel.resources.barriers[0].span)} is legal, but "
    if limit.needs_branches:
        reason += "branches and loops beside a barrier can make this compiler copy it and shrink the group"
    else:
        reason += "this compiler shrinks the group for any barrier"
    return reason + (f" ({'; '.join(limit.compiler_says)})" if limit.compiler_says else "")


def _smaller_group(kernel: KernelContext, fit: Fit) -> str:
    """A launch that fits and was traced, or what stands in the way of one."""
    most = fit.cap.size if fit.cap else prod(fit.size or ())
    if most == 0:
        return "use less local memory"
    if fit.size is None:
        return f"launch at most {format_items(most)}"
    assumption, verb = (
        kernel.size_survey.assumption,
        "require and launch" if kernel.function.required_size else "launch",
    )
    # A launch that is already faulty is no measure of what works.
    size = assumption.size if assumption and assumption.broken_by else fit.size
    if smaller := kernel.resources.smaller_groups.within(size, most, fit.device):
        is_clean = kernel.resources.smaller_groups.is_clean_at(smaller)
        first = "" if is_clean else "first mend the faults that `clwglint check` shows, then "
        return f"{first}{verb} {_new_size(kernel, smaller)}"
    culprit = _line(kernel, assumption.span) if assumption else "the kernel"
    return (
        f"{culprit} goes wrong in the smaller groups tried: rewrite it in terms of get_local_size, "
        f"then {verb} {_new_size(kernel, shrunk(size, most, fit.device.max_work_item_sizes))}"
    )


def _ways_round(kernel: KernelContext, cap: Cap, device: Device) -> list[str]:
    limit = device.barrier_limit
    if cap.cause == "barrier" and limit and limit.lifted_by_attribute:
        return ["or declare reqd_work_group_size"]
    if cap.cause == "barrier" and limit and limit.needs_branches:
        lines = [_line(kernel, branch.span) for branch in kernel.resources.selectable_branches]
        return [f"or try select() for the branch on {join_words(lines)}", _ASK] if lines else [_ASK]
    if cap.cause == "registers":
        return ["or declare reqd_work_group_size", _ASK]
    return [_ASK] if cap.certainty == "reported" else []

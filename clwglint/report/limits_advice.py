"""Words a verdict for `clwglint limits`: what limits the group, and what to change."""

from __future__ import annotations

from math import prod

from clwglint.analysis.barriers.nearby_branches import branches_beside, only_assigns
from clwglint.analysis.fit.launch_sizes import rounded_up, shrunk, size_excess
from clwglint.analysis.fit.results import Cap, Fit, Refusal
from clwglint.devices.profile import Device
from clwglint.devices.wording import format_bytes, format_items, join_words, kernels_like
from clwglint.ir.nodes import If
from clwglint.launch import format_size
from clwglint.plugin.context import KernelContext

_ASK = "read CL_KERNEL_WORK_GROUP_SIZE after the build"


def explain_fit(kernel: KernelContext, fit: Fit) -> tuple[list[str], list[str]]:
    """The reasons for the verdict and for the largest group, and the changes that would help."""
    worded = [_refusal(kernel, fit, refusal) for refusal in fit.refusals]
    worded += [_doubt(kernel, fit, doubt) for doubt in fit.doubts]
    reasons, advice = [why for why, _ in worded], [how for _, how in worded]
    is_too_large = "too-large" in fit.refusals
    if fit.cap is None:
        reasons.append("the profile gives no maximum")
    elif not (fit.refusals and fit.cap.cause == "device"):
        reasons.append(_cap_reason(kernel, fit.cap, fit.device))
        if fit.exceeds_cap or (fit.items is None and fit.verdict == "at risk"):
            advice += [] if is_too_large else [_smaller_group(kernel, fit)]
            advice += _ways_round(kernel, fit.cap, fit.device)
    return reasons, advice


def _refusal(kernel: KernelContext, fit: Fit, refusal: Refusal) -> tuple[str, str]:
    size = kernel.local_size or (1, 1, 1)
    match refusal:
        case "empty":
            return "a size of 0 holds no items (-54)", "give every dimension at least 1"
        case "too-large":
            excess = size_excess(kernel, fit.device)
            assert excess is not None
            if excess.dimension is None:
                return f"{prod(size)} items are above the device's maximum (-54)", _smaller_group(kernel, fit)
            return f"dimension {excess.dimension} stops at {excess.limit} (-55)", _smaller_group(kernel, fit)
        case "local-memory":
            limit = fit.device.local_mem_size or 0
            return (
                f"it needs {format_bytes(fit.local_bytes)} of local memory, of {limit:,} (-5)",
                f"save {format_bytes(fit.local_bytes - limit)} of local memory",
            )
        case "mismatch":
            return "the launch differs from the required size (-54)", f"launch {format_size(size)}"
        case "null-size":
            return "no local size, though one is required (-54)", "pass the required size"
        case "ragged":
            whole = format_size(rounded_up(kernel.launch.global_size or (), size))
            return (
                "the local size does not divide the global size (-54)",
                f"round the global size up to {whole}",
            )


def _doubt(kernel: KernelContext, fit: Fit, doubt: Refusal) -> tuple[str, str]:
    if doubt == "local-memory":
        return "the size of a __local variable is unknown", "pass the -D options of the build"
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
            return f"the kernel itself: line {assumption.span.line} goes wrong in larger groups"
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
    reason = f"the barrier on line {kernel.resources.barriers[0].span.line} is legal, but "
    if limit.needs_branches:
        reason += "branches and loops beside a barrier can make this compiler copy it and shrink the group"
    else:
        reason += "this compiler shrinks the group for any barrier"
    return reason + (f" ({'; '.join(limit.compiler_says)})" if limit.compiler_says else "")


def _smaller_group(kernel: KernelContext, fit: Fit) -> str:
    """A launch that would fit, or what stands in its way."""
    most = fit.cap.size if fit.cap else fit.items or 1
    if most == 0:
        return "use less local memory"
    assumption = kernel.size_survey.assumption
    if assumption and assumption.kind in ("exactly", "at least") and prod(assumption.size) > most:
        return (
            f"line {assumption.span.line} needs {assumption.kind} {format_size(assumption.size)}: "
            f"rewrite it in terms of get_local_size, then launch at most {most}"
        )
    if (size := kernel.local_size) is None:
        return f"launch at most {format_items(most)}"
    smaller = shrunk(size, most, fit.device.max_work_item_sizes)
    return f"{'require' if kernel.function.required_size else 'launch'} {format_size(smaller)} or less"


def _ways_round(kernel: KernelContext, cap: Cap, device: Device) -> list[str]:
    limit = device.barrier_limit
    if cap.cause == "barrier" and limit and limit.lifted_by_attribute:
        return ["or declare reqd_work_group_size"]
    if cap.cause == "barrier" and limit and limit.needs_branches:
        branches = branches_beside(kernel, kernel.resources.barriers)
        lines = [
            str(branch.span.line) for branch in branches if isinstance(branch, If) and only_assigns(branch)
        ]
        return [f"or try select() for the branch on line {join_words(lines)}", _ASK] if lines else [_ASK]
    if cap.cause == "registers":
        return ["or declare reqd_work_group_size", _ASK]
    return [_ASK] if cap.certainty == "reported" else []

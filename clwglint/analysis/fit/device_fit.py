"""The verdict on one kernel and launch for one device.

It combines the checks of `launch_sizes`, `memory_use` and `group_caps`, which the rules use one by one,
so that `clwglint limits` and the findings cannot disagree.
"""

from __future__ import annotations

from math import prod

from clwglint.analysis.fit import launch_sizes
from clwglint.analysis.fit.group_caps import barrier_cap, device_cap, items_needed, kernel_cap
from clwglint.analysis.fit.memory_use import bytes_on, local_parts, overflows
from clwglint.analysis.fit.resources import Resources
from clwglint.analysis.fit.results import Cap, Fit, Refusal, Verdict
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import SizeSurvey
from clwglint.build import BuildOptions
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.profile import Device


def judge(
    kernel: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    build: BuildOptions,
    device: Device,
    answer: DriverAnswer | None = None,
) -> Fit:
    """Decide whether the device can run the kernel. `answer` is its driver's, if that was asked."""
    items = items_needed(kernel, survey.assumption)
    given = local_parts(resources, kernel.launch.local_arguments)
    checks = _launch_checks(kernel, build, device)
    is_sized = all(variable.type.exact for variable in resources.local_variables)
    checks["local-memory"] = overflows(device, given) or (False if is_sized else None)
    refusals = tuple(name for name, refused in checks.items() if refused)
    doubts = tuple(name for name, refused in checks.items() if refused is None)
    cap = _lowest_cap(kernel, resources, survey, device, answer)

    verdict: Verdict = "fits"
    if cap and cap.size < (items or 1):
        verdict = "does not fit" if _is_proven(cap, kernel, device) else "at risk"
    elif doubts or (cap and items is None and cap.certainty == "reported"):
        verdict = "at risk"
    return Fit(
        device=device,
        verdict="does not fit" if refusals else verdict,
        refusals=refusals,
        doubts=doubts,
        cap=cap,
        items=items,
        local_bytes=_local_bytes(kernel, resources, survey, device, items or 0),
    )


def _launch_checks(kernel: LaunchedKernel, build: BuildOptions, device: Device) -> dict[Refusal, bool | None]:
    """Whether each check refuses the launch; None where that is unknown."""

    def unless(accepted: bool | None) -> bool | None:
        return None if accepted is None else not accepted

    size = kernel.local_size
    return {
        "empty": size is not None and launch_sizes.is_empty(size),
        "too-large": launch_sizes.size_excess(kernel, device) is not None,
        "mismatch": launch_sizes.differs_from_required(kernel),
        "null-size": launch_sizes.omits_required(kernel) and unless(device.accepts_null_with_required_size),
        "ragged": bool(launch_sizes.ragged_dimensions(kernel))
        and unless(launch_sizes.accepts_ragged(build, device)),
    }


def _is_proven(cap: Cap, kernel: LaunchedKernel, device: Device) -> bool:
    """Whether a group above the cap fails for certain."""
    if kernel.local_size is None:
        return False  # the size was inferred by tracing
    if cap.cause == "driver":
        return not device.runs_above_kernel_limit
    return cap.certainty in ("exact", "traced")


def _lowest_cap(
    kernel: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    device: Device,
    answer: DriverAnswer | None,
) -> Cap | None:
    """The lowest limit on the group. The driver's answer replaces the guesses about its compiler."""
    caps = [device_cap(kernel, device), _memory_cap(kernel, resources, survey, device)]
    if answer is None:
        caps += barrier_cap(kernel, resources, device), kernel_cap(kernel, resources, device)
    elif not (device.runs_above_kernel_limit and kernel.function.required_size):
        caps.insert(0, Cap(answer.work_group_size, "driver", "measured"))
    caps.append(_code_cap(kernel, survey))
    return min(filter(None, caps), key=lambda cap: cap.size, default=None)


def _code_cap(kernel: LaunchedKernel, survey: SizeSurvey) -> Cap | None:
    """The largest group at which the kernel works."""
    tie = survey.assumption
    if tie is None or kernel.function.required_size:
        return None
    # A bound on one dimension says nothing of how far the others may grow.
    is_flat = prod(tie.size) == tie.size[0]
    if tie.kind == "exactly" or (tie.kind == "at most" and is_flat):
        return Cap(prod(tie.size), "code", "traced")
    return None


def _local_bytes(
    kernel: LaunchedKernel, resources: Resources, survey: SizeSurvey, device: Device, items: int
) -> int:
    """The local memory that a group of `items` takes on the device."""
    needed = {variable.name: each * items + fixed for variable, (each, fixed) in survey.local_growth.items()}
    return bytes_on(device, local_parts(resources, {**needed, **kernel.launch.local_arguments}))


def _memory_cap(
    kernel: LaunchedKernel, resources: Resources, survey: SizeSurvey, device: Device
) -> Cap | None:
    """The largest group whose `__local` arguments fit, where they grow with it."""
    given = kernel.launch.local_arguments
    per_item = sum(each for variable, (each, _) in survey.local_growth.items() if variable.name not in given)
    if device.local_mem_size is None or per_item <= 0:
        return None
    spare = device.local_mem_size - _local_bytes(kernel, resources, survey, device, 0)
    return Cap(max(spare, 0) // per_item, "local-memory", "traced")

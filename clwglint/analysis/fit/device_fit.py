"""The verdict on one kernel and launch for one device.

It combines the checks of `launch_sizes`, `local_memory` and `group_caps`, which the rules use one by one,
so that `clwglint limits` and the findings cannot disagree.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from clwglint.analysis.fit import launch_sizes
from clwglint.analysis.fit.group_caps import device_cap
from clwglint.analysis.fit.resources import Resources
from clwglint.analysis.fit.results import Cap, Fit, Refusal, Unknown, Verdict
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import LostPartial, SizeSurvey
from clwglint.build import BuildOptions
from clwglint.devices.portable import LEAST_LOCAL_MEMORY
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.profile import OWN_DRIVER, Device
from clwglint.launch import Shape


def judge(
    kernel: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    build: BuildOptions,
    device: Device,
    answer: DriverAnswer | None = None,
    lost_partial: LostPartial | None = None,
) -> Fit:
    """Decide whether the device can run the kernel. `answer` is its driver's, if that was asked."""
    smaller = resources.smaller_groups
    size = smaller.size_needed(survey.assumption)
    items = prod(size) if size else None
    caps = _caps(kernel, resources, survey, device, answer)
    exceeded = [cap for cap in caps if cap.size < (items or 1)]
    checks = _launch_checks(kernel, build, device)
    checks["too-large"] = checks["too-large"] or bool(smaller.needed_excess(survey.assumption, device))
    checks["local-memory"] = resources.local_memory().overflows(device)
    is_broken = bool(survey.assumption and survey.assumption.broken_by)
    checks["faulty"] = is_broken and not checks["too-large"] and all(c.cause != "code" for c in exceeded)
    checks["lost-partial"] = lost_partial is not None and not is_broken
    refusals = tuple(name for name, refused in checks.items() if refused)
    doubts = tuple(name for name, refused in checks.items() if refused is None)
    local_bytes = _local_bytes(resources, survey, device, items or 0)
    unknowns = tuple(_unknowns(kernel, resources, device, items, local_bytes))
    if answer:
        waived = ("group-limit", "memory-limit") if device is OWN_DRIVER else ("group-limit",)
        unknowns = tuple(unknown for unknown in unknowns if unknown not in waived)
    lowest = min(caps, key=lambda cap: cap.size, default=None)

    verdict: Verdict = "fits"
    if refusals or any(_is_certain(cap, kernel, resources, size, device) for cap in exceeded):
        verdict = "does not fit"
    elif exceeded or doubts or unknowns or (lowest and size is None and lowest.certainty == "reported"):
        verdict = "at risk"
    return Fit(
        device=device,
        verdict=verdict,
        refusals=refusals,
        doubts=doubts,
        unknowns=unknowns,
        cap=lowest,
        size=size,
        local_bytes=local_bytes,
    )


def _unknowns(
    kernel: LaunchedKernel, resources: Resources, device: Device, items: int | None, local_bytes: int
) -> Iterator[Unknown]:
    """The limits and sizes that the verdict needs, and that nobody has stated."""
    if launch_sizes.group_limit(kernel, device) is None and items != 1:
        yield "group-limit"
    is_open = any(
        argument.name not in kernel.launch.local_arguments for argument in resources.local_arguments
    )
    if device.local_mem_size is None and (is_open or local_bytes > LEAST_LOCAL_MEMORY):
        yield "memory-limit"
    if not all(variable.type.exact for variable in resources.local_variables):
        yield "variable-size"
    if "reqd_work_group_size" in kernel.function.attributes and not kernel.function.required_size:
        yield "required-size"


def _launch_checks(kernel: LaunchedKernel, build: BuildOptions, device: Device) -> dict[Refusal, bool | None]:
    """Whether each check refuses the launch; None where that is unknown."""

    def unless(accepted: bool | None) -> bool | None:
        return None if accepted is None else not accepted

    size = kernel.local_size
    return {
        "empty": size is not None and launch_sizes.is_empty(size),
        "too-large": launch_sizes.size_excess(kernel, device, size) is not None,
        "mismatch": launch_sizes.differs_from_required(kernel),
        "null-size": launch_sizes.omits_required(kernel) and unless(device.accepts_null_with_required_size),
        "ragged": bool(launch_sizes.ragged_dimensions(kernel, size, kernel.launch.global_size))
        and unless(launch_sizes.accepts_ragged(build, device)),
    }


def _is_certain(
    cap: Cap, kernel: LaunchedKernel, resources: Resources, size: Shape | None, device: Device
) -> bool:
    """Whether the kernel fails for certain, given that it needs `size`, which is above the cap."""
    if cap.certainty not in ("exact", "traced", "measured"):
        return False
    if cap.cause == "driver" and device.runs_above_kernel_limit:
        return False
    if kernel.local_size or not size or not cap.size:
        return True
    return resources.smaller_groups.within(size, cap.size, device) is None


def _caps(
    kernel: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    device: Device,
    answer: DriverAnswer | None,
) -> list[Cap]:
    """The limits on the group. The driver's answer replaces the guesses about its compiler."""
    caps = [device_cap(kernel, device), _memory_cap(kernel, resources, survey, device)]
    if answer is None:
        guessed = resources.caps_on(device)
        caps += guessed.barrier, guessed.contents
    elif not (device.runs_above_kernel_limit and kernel.function.required_size):
        caps.insert(0, Cap(answer.work_group_size, "driver", "measured"))
    caps.append(_code_cap(kernel, survey))
    return list(filter(None, caps))


def _code_cap(kernel: LaunchedKernel, survey: SizeSurvey) -> Cap | None:
    """The largest group at which the kernel works."""
    assumption = survey.assumption
    if assumption is None or kernel.function.required_size:
        return None
    # A bound on one dimension says nothing of how far the others may grow.
    is_flat = prod(assumption.size) == assumption.size[0]
    if assumption.kind == "exactly" or (assumption.kind == "at most" and is_flat):
        return Cap(prod(assumption.size), "code", "traced")
    return None


def _local_bytes(resources: Resources, survey: SizeSurvey, device: Device, items: int) -> int:
    """The local memory that a group of `items` takes on the device."""
    needed = {variable.name: each * items + fixed for variable, (each, fixed) in survey.local_growth.items()}
    return resources.local_memory(needed).bytes_on(device)


def _memory_cap(
    kernel: LaunchedKernel, resources: Resources, survey: SizeSurvey, device: Device
) -> Cap | None:
    """The largest group whose `__local` arguments fit, where they grow with it."""
    given = kernel.launch.local_arguments
    per_item = sum(each for variable, (each, _) in survey.local_growth.items() if variable.name not in given)
    if device.local_mem_size is None or per_item <= 0:
        return None
    spare = device.local_mem_size - _local_bytes(resources, survey, device, 0)
    return Cap(max(spare, 0) // per_item, "local-memory", "traced")

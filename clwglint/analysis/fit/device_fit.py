"""The verdict on one kernel and launch for one device.

It combines the checks of `fit_launch`, `fit_memory` and `fit_kernel`, which the rules use one by one,
so that `clwglint limits` and the findings cannot disagree.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Literal, TypeAlias

from clwglint.analysis.fit import launch_sizes
from clwglint.analysis.fit.group_caps import Cap, barrier_cap, device_cap, items_needed, kernel_cap
from clwglint.analysis.fit.memory_use import bytes_on, local_parts, overflows
from clwglint.analysis.fit.resources import Resources
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import SizeSurvey
from clwglint.build import BuildOptions
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.profile import Device

Verdict: TypeAlias = Literal["fits", "at risk", "does not fit"]
# What the driver refuses for certain.
Refusal: TypeAlias = Literal["empty", "too-large", "local-memory", "mismatch", "null-size", "ragged"]


@dataclass(frozen=True, kw_only=True)
class Fit:
    device: Device
    verdict: Verdict
    refusals: tuple[Refusal, ...]
    doubts: tuple[Refusal, ...]  # what may be refused: this driver's habit, or a size, is unknown
    cap: Cap | None  # the lowest limit on the group; None if none is known
    items: int | None  # how many the launch, or else the kernel, needs in a group
    local_bytes: int  # on this device, at that size

    @property
    def exceeds_cap(self) -> bool:
        return self.cap is not None and self.cap.size < (self.items or 1)


def judge(
    subject: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    build: BuildOptions,
    device: Device,
    answer: DriverAnswer | None = None,
) -> Fit:
    items = items_needed(subject, survey.assumption)
    given = local_parts(resources, subject.launch.local_arguments)
    checks = _launch_checks(subject, build, device)
    is_sized = all(variable.type.exact for variable in resources.local_variables)
    checks["local-memory"] = overflows(device, given) or (False if is_sized else None)
    refusals = tuple(name for name, refused in checks.items() if refused)
    doubts = tuple(name for name, refused in checks.items() if refused is None)
    cap = _lowest_cap(subject, resources, survey, device, answer)

    verdict: Verdict = "fits"
    if cap and cap.size < (items or 1):
        verdict = "does not fit" if _is_proven(cap, subject, device) else "at risk"
    elif doubts or (cap and items is None and cap.certainty == "reported"):
        verdict = "at risk"
    return Fit(
        device=device,
        verdict="does not fit" if refusals else verdict,
        refusals=refusals,
        doubts=doubts,
        cap=cap,
        items=items,
        local_bytes=_local_bytes(subject, resources, survey, device, items or 0),
    )


def _launch_checks(
    subject: LaunchedKernel, build: BuildOptions, device: Device
) -> dict[Refusal, bool | None]:
    """Whether each check refuses the launch; None where that is unknown."""

    def unless(accepted: bool | None) -> bool | None:
        return None if accepted is None else not accepted

    size = subject.local_size
    return {
        "empty": size is not None and launch_sizes.is_empty(size),
        "too-large": launch_sizes.size_excess(subject, device) is not None,
        "mismatch": launch_sizes.differs_from_required(subject),
        "null-size": launch_sizes.omits_required(subject) and unless(device.accepts_null_with_required_size),
        "ragged": bool(launch_sizes.ragged_dimensions(subject))
        and unless(launch_sizes.accepts_ragged(build, device)),
    }


def _is_proven(cap: Cap, subject: LaunchedKernel, device: Device) -> bool:
    if subject.local_size is None:
        return False  # the size was inferred by tracing
    if cap.cause == "driver":
        return not device.runs_above_kernel_limit
    return cap.certainty in ("exact", "traced")


def _lowest_cap(
    subject: LaunchedKernel,
    resources: Resources,
    survey: SizeSurvey,
    device: Device,
    answer: DriverAnswer | None,
) -> Cap | None:
    caps = [device_cap(subject, device), _memory_cap(subject, resources, survey, device)]
    if answer is None:
        caps += barrier_cap(subject, resources, device), kernel_cap(subject, resources, device)
    elif not (device.runs_above_kernel_limit and subject.function.required_size):
        caps.insert(0, Cap(answer.work_group_size, "driver", "measured"))
    caps.append(_code_cap(subject, survey))
    return min(filter(None, caps), key=lambda cap: cap.size, default=None)


def _code_cap(subject: LaunchedKernel, survey: SizeSurvey) -> Cap | None:
    """The largest group at which the kernel works."""
    tie = survey.assumption
    if tie is None or subject.function.required_size:
        return None
    # A bound on one dimension says nothing of how far the others may grow.
    is_flat = prod(tie.size) == tie.size[0]
    if tie.kind == "exactly" or (tie.kind == "at most" and is_flat):
        return Cap(prod(tie.size), "code", "traced")
    return None


def _local_bytes(
    subject: LaunchedKernel, resources: Resources, survey: SizeSurvey, device: Device, items: int
) -> int:
    needed = {variable.name: each * items + fixed for variable, (each, fixed) in survey.local_growth.items()}
    return bytes_on(device, local_parts(resources, {**needed, **subject.launch.local_arguments}))


def _memory_cap(
    subject: LaunchedKernel, resources: Resources, survey: SizeSurvey, device: Device
) -> Cap | None:
    """The largest group whose `__local` arguments fit, where they grow with it."""
    given = subject.launch.local_arguments
    per_item = sum(each for variable, (each, _) in survey.local_growth.items() if variable.name not in given)
    if device.local_mem_size is None or per_item <= 0:
        return None
    spare = device.local_mem_size - _local_bytes(subject, resources, survey, device, 0)
    return Cap(max(spare, 0) // per_item, "local-memory", "traced")

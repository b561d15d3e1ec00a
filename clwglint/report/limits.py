"""What `clwglint limits` says of a kernel, as plain data. These fields are its JSON (docs/devices.md)."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from clwglint.analysis.fit.device_fit import judge
from clwglint.analysis.fit.group_pitch import with_pitch
from clwglint.analysis.tracing.facts import SizeTrial
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.profile import Device
from clwglint.driver.inputs.files import shown_path
from clwglint.driver.knobs.size_macros import SizeMacros
from clwglint.ir.nodes import Variable
from clwglint.launch import Shape
from clwglint.plugin.context import KernelContext
from clwglint.report.limits_advice import explain_fit
from clwglint.report.limits_remedy import KnobSetting, Remedies

_VERSION = 1


@dataclass(frozen=True)
class Storage:
    name: str
    type: str
    path: str
    line: int
    bytes: int | None  # None: it rests on an undefined name, or on the host


@dataclass(frozen=True)
class LocalArgument(Storage):
    bytes_per_item: int | None
    fixed_bytes: int | None


@dataclass(frozen=True)
class Trial:
    local_size: Shape
    problem: str | None


@dataclass(frozen=True)
class Tie:
    kind: str
    size: Shape
    path: str
    line: int
    code: str


@dataclass(frozen=True, kw_only=True)
class Target:
    device: str
    verdict: str
    largest_group: int | None
    certainty: str | None
    limited_by: str | None
    reasons: list[str]
    advice: list[str]
    local_memory_bytes: int
    driver_work_group_size: int | None
    driver_local_memory_bytes: int | None
    knob: KnobSetting | None
    coarsen_command: list[str] | None


@dataclass(frozen=True, kw_only=True)
class KernelLimits:
    name: str
    path: str
    line: int
    defines: tuple[str, ...]
    required_size: Shape | None
    local_size: Shape | None
    local_size_origin: str | None
    local_memory_bytes: int
    local_memory_is_complete: bool
    local_variables: list[Storage]
    unused_local_variables: list[Storage]
    local_arguments: list[LocalArgument]
    private_arrays: list[Storage]
    estimated_live_values: int
    barriers: int
    atomics: int
    image_reads: int
    sizes_tried: list[Trial]
    size_assumption: Tie | None
    targets: list[Target]


@dataclass
class Limits:
    kernels: list[KernelLimits] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # code that was not read, so figures may be short
    errors: list[str] = field(default_factory=list)


def render_json(limits: Limits) -> str:
    return json.dumps({"version": _VERSION, **asdict(limits)}, indent=2) + "\n"


def describe_kernel(
    kernel: KernelContext, targets: Mapping[Device, DriverAnswer | None], macros: SizeMacros
) -> KernelLimits:
    remedies = Remedies(kernel, macros)
    kernel.size_survey = with_pitch(kernel, kernel.size_survey)
    resources, survey, given = kernel.resources, kernel.size_survey, kernel.launch.local_arguments
    memory = resources.local_memory()
    at = kernel.function.span.at()
    return KernelLimits(
        name=kernel.function.name,
        path=shown_path(at.path),
        line=at.line,
        defines=kernel.file.build.defines,
        required_size=kernel.function.required_size,
        local_size=kernel.local_size,
        local_size_origin=kernel.local_size_origin if kernel.local_size else None,
        local_memory_bytes=memory.bytes,
        local_memory_is_complete=memory.is_complete,
        local_variables=list(map(_storage, resources.local_variables)),
        unused_local_variables=[
            _storage(v) for v in resources.declared_locals if v not in resources.local_variables
        ],
        local_arguments=[
            LocalArgument(
                v.name,
                str(v.type),
                shown_path(v.span.at().path),
                v.span.line,
                given.get(v.name),
                *survey.local_growth.get(v, (None, None)),
            )
            for v in resources.local_arguments
        ],
        private_arrays=list(map(_storage, resources.private_arrays)),
        estimated_live_values=resources.live.words,
        barriers=len(resources.barriers),
        atomics=len(resources.atomics),
        image_reads=len(resources.image_reads),
        sizes_tried=[_trial(kernel, trial) for trial in survey.trials],
        size_assumption=_tie(kernel),
        targets=[_target(kernel, device, answer, remedies) for device, answer in targets.items()],
    )


def _storage(variable: Variable) -> Storage:
    type_, at = variable.type, variable.span.at()
    return Storage(
        variable.name, str(type_), shown_path(at.path), at.line, type_.size if type_.exact else None
    )


def _trial(kernel: KernelContext, trial: SizeTrial) -> Trial:
    """The survey compares sizes with the launch's, so it takes no note of what that one itself leaves out."""
    lost = kernel.trace.lost_partial if trial.local_size == kernel.local_size else None
    return Trial(trial.local_size, trial.problem or (f"leaves out {lost.element}" if lost else None))


def _tie(kernel: KernelContext) -> Tie | None:
    if (assumption := kernel.size_survey.assumption) is None or kernel.trace.lost_partial:
        return None
    at = assumption.span.at()
    return Tie(assumption.kind, assumption.size, shown_path(at.path), at.line, assumption.span.text)


def _target(kernel: KernelContext, device: Device, answer: DriverAnswer | None, remedies: Remedies) -> Target:
    fit = judge(
        kernel,
        kernel.resources,
        kernel.size_survey,
        kernel.file.build,
        device,
        answer,
        kernel.trace.lost_partial,
    )
    remedy = remedies.for_target(fit, answer)
    reasons, advice = explain_fit(kernel, fit, remedy)
    return Target(
        device=device.name,
        verdict=fit.verdict,
        largest_group=fit.cap.size if fit.cap else None,
        certainty=fit.cap.certainty if fit.cap else None,
        limited_by=fit.cap.cause if fit.cap else None,
        reasons=reasons,
        advice=advice,
        local_memory_bytes=fit.local_bytes,
        driver_work_group_size=answer.work_group_size if answer else None,
        driver_local_memory_bytes=answer.local_mem_size if answer else None,
        knob=remedy.knob,
        coarsen_command=remedy.command,
    )

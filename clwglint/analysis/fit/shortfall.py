"""What a device lacks for a kernel, and the tests that a remedy for that must pass."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import NamedTuple

from clwglint.analysis.fit.group_pitch import asks_for_its_size
from clwglint.analysis.fit.launch_sizes import is_empty, shrunk, size_excess
from clwglint.analysis.fit.results import Fit
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Depth, Slicer
from clwglint.analysis.tracing import trace_kernel
from clwglint.analysis.tracing.facts import Fault, SizeSurvey, Trace
from clwglint.analysis.uniformity import analyse_uniformity
from clwglint.ir.nodes import Variable
from clwglint.ir.types import Array, Scalar, Space
from clwglint.launch import Shape


class Shortfall(NamedTuple):
    """What a device has too little of for a kernel: items in a group, local memory, or both."""

    size: Shape | None  # the group that the kernel is launched with, or was written for
    allowed: Shape | None  # the nearest group that the device gives, if it does not give that one
    lacks_memory: bool  # so a group of that size cannot have its local memory


def find_shortfall(kernel: LaunchedKernel, survey: SizeSurvey, fit: Fit) -> Shortfall | None:
    """What the device has too little of; None if it has enough, whatever else is wrong."""
    assumption, device, cap = survey.assumption, fit.device, fit.cap
    # A launch that is already faulty is no measure of what the kernel needs.
    needed = assumption.size if assumption and assumption.broken_by else fit.size
    if needed and is_empty(needed):
        return None
    allowed = None
    if needed and (size_excess(kernel, device, needed) or (cap and cap.size < prod(needed))):
        allowed = shrunk(needed, cap.size if cap else prod(needed), device.max_work_item_sizes)
    lacks_memory = device.local_mem_size is not None and fit.local_bytes > device.local_mem_size
    size = needed or (assumption.size if assumption else None)
    return Shortfall(size, allowed, lacks_memory) if allowed or lacks_memory else None


def follows_its_launch(kernel: LaunchedKernel) -> bool:
    """Whether the code is written for any size: it asks for the size, or knows nothing of groups.

    Other code may run clean in a smaller group and yet leave a part of its work undone.
    """
    of_groups = ("get_local_id", "get_local_linear_id", "get_group_id")
    return asks_for_its_size(kernel) or not any(
        call.builtin.name in of_groups for call in kernel.builtin_calls
    )


def is_clean(trace: Trace, before: Trace) -> bool:
    """Whether a changed kernel's trace shows no fault, and no new overrun that it had to excuse."""
    faults = trace.races, trace.overruns, trace.unset_reads, trace.divergences, trace.lost_partial
    if any(faults) or trace.gave_up or (trace.assumption and trace.assumption.broken_by):
        return False
    return _doubted(trace) <= _doubted(before)


def _doubted(trace: Trace) -> set[str]:
    """The local arrays with an overrun that a trace suspected and did not refute."""
    overruns = (each for each in trace.verdicts if each.fault is Fault.OVERRUN and each.space is Space.LOCAL)
    return {verdict.variable.name for verdict in overruns if verdict.outcome != "refuted"}


def is_table(old: LaunchedKernel, new: LaunchedKernel, array: Variable) -> bool:
    """Whether data or an argument may index a `__local` array of `old` past its shorter end in `new`."""
    from clwglint.analysis.tracing.judge.candidates import uses_data  # loads NumPy

    name = array.name
    sites = [site for site in new.accesses.sites if any(s.variable.name == name for s in site.storages)]
    if uses_data(Slicer(new.accesses).addresses((site for site in sites if site.is_local), Depth.DIRECT)):
        return True
    last = (array.type.length or 1) - 1 if isinstance(array.type, Array) else 0
    return last > 0 and _overruns(new, name, last) and not _overruns(old, name, last)


def _overruns(kernel: LaunchedKernel, name: str, value: int) -> bool:
    """Whether the array is overrun if every integer argument that was not given has this value."""
    counts = [
        p.name for p in kernel.function.parameters if isinstance(p.type, Scalar) and not p.type.is_float
    ]
    arguments = dict.fromkeys(counts, value) | dict(kernel.launch.arguments)
    if len(arguments) == len(kernel.launch.arguments):
        return False
    launch = replace(kernel.launch, arguments=arguments)
    tried = LaunchedKernel(kernel.program, kernel.function, launch, kernel.lock_step, kernel.sub_group_sizes)
    return any(each.variable.name == name for each in trace_kernel(tried, analyse_uniformity(tried)).overruns)

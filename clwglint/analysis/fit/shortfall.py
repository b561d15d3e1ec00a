"""What a device lacks for a kernel, and the tests that a remedy for that must pass."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from clwglint.analysis.fit.launch_sizes import is_empty, shrunk, size_excess
from clwglint.analysis.fit.results import Fit
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Depth, Slicer
from clwglint.analysis.tracing.facts import Fault, SizeSurvey, Trace
from clwglint.ir.nodes import Variable
from clwglint.launch import Shape


class Shortfall(NamedTuple):
    size: Shape | None  # the group that the kernel is launched with, or was written for
    allowed: Shape | None  # the nearest group that the device gives, if it does not give that one
    lacks_memory: bool  # so a group of that size cannot have its local memory


def find_shortfall(kernel: LaunchedKernel, survey: SizeSurvey, fit: Fit) -> Shortfall | None:
    """What the device has too little of; None if it has enough, whatever else is wrong."""
    tie, device, cap = survey.assumption, fit.device, fit.cap
    # A launch that is already faulty is no measure of what the kernel needs.
    needed = tie.size if tie and tie.broken_by else fit.size
    if needed and is_empty(needed):
        return None
    allowed = None
    if needed and (size_excess(kernel, device, needed) or (cap and cap.size < prod(needed))):
        allowed = shrunk(needed, cap.size if cap else prod(needed), device.max_work_item_sizes)
    lacks_memory = device.local_mem_size is not None and fit.local_bytes > device.local_mem_size
    size = needed or (tie.size if tie else None)
    return Shortfall(size, allowed, lacks_memory) if allowed or lacks_memory else None


def follows_its_launch(kernel: LaunchedKernel) -> bool:
    """Whether the code is written for any size: it asks for the size, or knows nothing of groups.

    Other code may run clean in a smaller group and yet leave a part of its work undone.
    """
    names = {call.builtin.name for call in kernel.builtin_calls}
    asks = not names.isdisjoint({"get_local_size", "get_enqueued_local_size"})
    return asks or names.isdisjoint({"get_local_id", "get_local_linear_id", "get_group_id"})


def is_clean(trace: Trace) -> bool:
    faults = trace.races, trace.overruns, trace.unset_reads, trace.divergences, trace.lost_partial
    return not (any(faults) or trace.gave_up or (trace.assumption and trace.assumption.broken_by))


def has_unchecked_index(kernel: LaunchedKernel, trace: Trace, array: Variable) -> bool:
    """Whether data or an argument that was not given decides how much of a `__local` array is used."""
    from clwglint.analysis.tracing.judge.candidates import uses_data  # loads NumPy

    if any(verdict.variable is array and verdict.fault is Fault.OVERRUN for verdict in trace.verdicts):
        return True
    sites = (site for site in kernel.accesses.sites if any(s.variable is array for s in site.storages))
    addresses = Slicer(kernel.accesses).addresses(sites, Depth.DIRECT)
    return uses_data(addresses) or not addresses.inputs <= kernel.launch.arguments.keys()

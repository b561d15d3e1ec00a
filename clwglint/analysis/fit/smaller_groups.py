"""Traces a kernel in groups that a limit allows, so that no advice or verdict rests on a size never run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from weakref import WeakKeyDictionary

from clwglint.analysis.fit.launch_sizes import group_limit, rounded_up, shrunk, size_excess
from clwglint.analysis.fit.results import Excess
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing import trace_kernel
from clwglint.analysis.tracing.facts import SizeAssumption
from clwglint.analysis.uniformity import analyse_uniformity
from clwglint.devices.profile import Device
from clwglint.launch import Shape, as_shape

_faults_by_size: WeakKeyDictionary[LaunchedKernel, dict[Shape, int]] = WeakKeyDictionary()


def size_needed(kernel: LaunchedKernel, assumption: SizeAssumption | None) -> Shape | None:
    """The size of the launch, or else the least at which the kernel ran clean, if smaller ones did not."""
    is_floor = assumption is not None and assumption.kind in ("exactly", "at least")
    return kernel.local_size or (assumption.size if assumption and is_floor else None)


def smaller_group(kernel: LaunchedKernel, size: Shape, most: int, device: Device) -> Shape | None:
    """A size of at most `most` items that runs as cleanly as `size`. None if each one tried goes wrong."""
    for shape in dict.fromkeys(_candidates(size, most, device.max_work_item_sizes)):
        if not (faults := _faults_at(kernel, shape)) or faults <= _faults_at(kernel, size):
            return shape
    return None


def needed_excess(kernel: LaunchedKernel, assumption: SizeAssumption | None, device: Device) -> Excess | None:
    """The device's limit that rules out every size at which a kernel with no stated size was seen to work."""
    size = None if kernel.local_size else size_needed(kernel, assumption)
    if size is None or (excess := size_excess(kernel, device, size)) is None:
        return None
    return None if smaller_group(kernel, size, group_limit(kernel, device) or prod(size), device) else excess


def _candidates(size: Shape, most: int, each: Shape | None) -> Iterator[Shape]:
    """The same shape but smaller, then in powers of two, then with only one dimension cut."""
    yield (smaller := shrunk(size, most, each))
    yield as_shape([1 << side.bit_length() - 1 for side in smaller])
    for dimension, side in enumerate(size):
        if room := most // (prod(size) // side):
            yield shrunk(as_shape([*size[:dimension], min(side, room), *size[dimension + 1 :]]), most, each)


def _faults_at(kernel: LaunchedKernel, size: Shape) -> int:
    """How many faults a trace finds at this size, with any `reqd_work_group_size` set aside."""
    known = _faults_by_size.setdefault(kernel, {})
    if size not in known:
        function, launch = kernel.function, kernel.launch
        attributes = {name: a for name, a in function.attributes.items() if name != "reqd_work_group_size"}
        total = rounded_up(as_shape(launch.global_size), size) if launch.global_size else None
        resized = LaunchedKernel(
            kernel.program,
            replace(function, attributes=attributes),
            replace(launch, local_size=size, null_local_size=False, global_size=total),
            kernel.lock_step,
            kernel.sub_group_sizes,
        )
        trace = trace_kernel(resized, analyse_uniformity(resized))
        is_broken = bool(trace.assumption and trace.assumption.broken_by)
        known[size] = is_broken + len(trace.overruns) + len(trace.unset_reads) + len(trace.races)
    return known[size]

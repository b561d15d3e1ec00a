"""Traces a kernel in groups that a limit allows, so that no advice or verdict rests on a size never run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from clwglint.analysis.fit.group_pitch import pitches_at
from clwglint.analysis.fit.launch_sizes import group_limit, shrunk, size_excess
from clwglint.analysis.fit.results import Excess
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.launch import Shape, as_shape, round_up

if TYPE_CHECKING:
    from clwglint.analysis.tracing.facts import SizeAssumption
    from clwglint.devices.profile import Device


class SmallerGroups:
    """Says how small a kernel's groups may be made. Each size is traced once."""

    def __init__(self, kernel: LaunchedKernel) -> None:
        self._kernel = kernel
        self._faults: dict[Shape, int] = {}

    def size_needed(self, assumption: SizeAssumption | None) -> Shape | None:
        """The size of the launch, or else the least at which the kernel ran clean, if smaller did not."""
        if self._kernel.local_size or assumption is None:
            return self._kernel.local_size
        if assumption.kind == "sizes such as":
            # No bound was established, so see whether the same shape works at half the size.
            halved = as_shape([max(side // 2, 1) for side in assumption.size])
            return assumption.size if self._faults_at(halved) > self._faults_at(assumption.size) else None
        return assumption.size if assumption.kind in ("exactly", "at least") else None

    def within(self, size: Shape, most: int, *devices: Device) -> Shape | None:
        """A size of at most `most` items that runs clean, or else no worse than `size`; None if none does.

        It keeps to the devices' limits on each dimension, and cuts no side that the ids are made for.
        """
        limits = [device.max_work_item_sizes for device in devices if device.max_work_item_sizes]
        each = as_shape([min(sides) for sides in zip(*limits, strict=True)]) if limits else None
        fixed = [pitch.dimension for pitch in pitches_at(self._kernel, size)]
        shapes = [
            s for s in dict.fromkeys(_candidates(size, most, each)) if all(s[d] == size[d] for d in fixed)
        ]
        clean = next((shape for shape in shapes if not self._faults_at(shape)), None)
        return clean or next((s for s in shapes if self._faults_at(s) <= self._faults_at(size)), None)

    def needed_excess(self, assumption: SizeAssumption | None, device: Device) -> Excess | None:
        """The device's limit that rules out every size at which a kernel with no stated size worked."""
        size = None if self._kernel.local_size else self.size_needed(assumption)
        if size is None or (excess := size_excess(self._kernel, device, size)) is None:
            return None
        return None if self.within(size, group_limit(self._kernel, device) or prod(size), device) else excess

    def is_clean_at(self, size: Shape) -> bool:
        return not self._faults_at(size)

    def _faults_at(self, size: Shape) -> int:
        if size not in self._faults:
            self._faults[size] = _count_faults(self._kernel, size)
        return self._faults[size]


def _candidates(size: Shape, most: int, each: Shape | None) -> Iterator[Shape]:
    """The sizes to try: the same shape but smaller, then in powers of two, then with one side cut."""
    yield (smaller := shrunk(size, most, each))
    yield as_shape([1 << side.bit_length() - 1 for side in smaller])
    for dimension, side in enumerate(size):
        if room := most // (prod(size) // side):
            yield shrunk(as_shape([*size[:dimension], min(side, room), *size[dimension + 1 :]]), most, each)


def _count_faults(kernel: LaunchedKernel, size: Shape) -> int:
    """How many faults a trace finds at this size, with any `reqd_work_group_size` set aside."""
    # Imported late, since most kernels never get here, and tracing loads NumPy.
    from clwglint.analysis.tracing import trace_kernel
    from clwglint.analysis.uniformity import analyse_uniformity

    function, launch = kernel.function, kernel.launch
    attributes = {name: a for name, a in function.attributes.items() if name != "reqd_work_group_size"}
    total = round_up(as_shape(launch.global_size), size) if launch.global_size else None
    resized = LaunchedKernel(
        kernel.program,
        replace(function, attributes=attributes),
        replace(launch, local_size=size, null_local_size=False, global_size=total),
        kernel.lock_step,
        kernel.sub_group_sizes,
    )
    trace = trace_kernel(resized, analyse_uniformity(resized))
    is_broken = bool(trace.lost_partial or (trace.assumption and trace.assumption.broken_by))
    return is_broken + len(trace.overruns) + len(trace.unset_reads) + len(trace.races)

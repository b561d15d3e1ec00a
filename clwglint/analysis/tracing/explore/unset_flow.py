"""Tells whether unset local memory reaches a kernel's results, by running it with other garbage there."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.execute.machine import Access, Machine
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import Value, digest
from clwglint.analysis.tracing.explore.runner import Runner

# Besides zeros: a huge number, which wins a maximum, and NaN or -1, which a factor of zero does not hide.
_GARBAGE_BYTES = (0x7F, 0xFF)
_MOST_VARIABLES = 8


class UnsetFlow:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._equal_so_far: set[tuple[Sample, Storage]] = set()
        self._answers: dict[tuple[Sample, Storage], bool | None] = {}

    @cached_property
    def _whole_kernel(self) -> Runner:
        """A runner that computes every value that is stored."""
        written = {storage for site in self._runner.sites if site.writes for storage in site.storages}
        return Runner(self._runner.kernel, self._runner.uniformity, frozenset(written))

    @cached_property
    def _has_only_buffers(self) -> bool:
        """Whether stores to buffers are the kernel's only results."""
        names = (call.builtin.name for call in self._runner.kernel.builtin_calls)
        return not any(name.startswith(("write_", "printf", "enqueue_")) for name in names)

    def reaches_a_result(self, run: Run, read: Hit) -> bool | None:
        """Whether the first contents of the variable read change the stores to buffers; None if unknown."""
        # With no store after the read, the result may be one that runs do not see, such as an image.
        start = 0 if self._has_only_buffers else read.position
        if not any(a.site.writes and not a.site.is_local for a in run.machine.log[start:]):
            return None
        key = (run.sample, read.access.storage)
        if key not in self._answers:
            self._answers[key] = self._compare(*key) if len(self._answers) < _MOST_VARIABLES else None
        return self._answers[key]

    def reaches_none_so_far(self, run: Run, read: Hit) -> bool:
        """True if the results were the same, but in runs that left a loop early."""
        key = (run.sample, read.access.storage)
        return self.reaches_a_result(run, read) is None and key in self._equal_so_far

    def _compare(self, sample: Sample, storage: Storage) -> bool | None:
        zeroed = self._whole_kernel.execute(sample)
        for byte in _GARBAGE_BYTES:
            other = self._whole_kernel.execute(sample._replace(garbage=(storage, byte)))
            if zeroed.failure or other.failure:
                return None
            if _results(zeroed.machine) != _results(other.machine):
                return True
        around = self._runner.outline.enclosing([site.node for site in self._runner.sites if site.is_local])
        was_cut = zeroed.machine.cuts.keys() & around
        if was_cut:
            self._equal_so_far.add((sample, storage))
        return None if was_cut or self._whole_kernel.slice.is_opaque else False


def _results(machine: Machine) -> list[tuple[int, bytes, bytes]]:
    """The site, the lanes, and a digest of the places and values, of each store to a buffer."""
    stores = (access for access in machine.log if access.site.writes and not access.site.is_local)
    return [(each.site.number, each.mask.tobytes(), _digest(each)[each.mask].tobytes()) for each in stores]


def _digest(store: Access) -> Value:
    parts = [store.offset] if store.value is None else [store.offset, store.value]
    return np.broadcast_to(digest(*parts), store.mask.shape)

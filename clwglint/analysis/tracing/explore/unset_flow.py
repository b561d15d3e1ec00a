"""Tells whether unset local memory reaches a kernel's results, by running it with other garbage there."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.execute.machine import Access, Machine
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import Value, digest
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.ir import nodes as ir

# Besides zeros: a huge number, which wins a maximum, and NaN or -1, which a factor of zero does not hide.
_GARBAGE_BYTES = (0x7F, 0xFF)
_MOST_VARIABLES = 8


class _Outcome(NamedTuple):
    results: list[int] | None  # None if the run failed
    was_cut: bool  # it left a loop around an access of local memory early


class UnsetFlow:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._admitted: set[tuple[Sample, Storage]] = set()
        self._zeroed_runs: dict[Sample, _Outcome] = {}
        self._answers: dict[tuple[Sample, Storage], bool | None] = {}

    @cached_property
    def _whole_kernel(self) -> Runner:
        """A runner that computes every value that is stored."""
        written = {storage for site in self._runner.sites if site.writes for storage in site.storages}
        return Runner(self._runner.kernel, self._runner.uniformity, frozenset(written))

    @cached_property
    def _loops(self) -> set[ir.Loop]:
        """The loops around the accesses of local memory."""
        around = self._runner.outline.enclosing([site.node for site in self._runner.sites if site.is_local])
        return {node for node in around if type(node) is ir.Loop}

    @cached_property
    def _has_only_buffers(self) -> bool:
        """Whether stores to buffers are the kernel's only results."""
        names = (call.builtin.name for call in self._runner.kernel.builtin_calls)
        return not any(name.startswith(("write_", "printf", "enqueue_")) for name in names)

    def reaches_a_result(self, run: Run, read: Hit) -> bool | None:
        """Whether the first contents of the variable read change the stores to buffers; None if unknown."""
        if not self._admits(run, read) or (differs := self._differs(run.sample, read.access.storage)) is None:
            return None
        is_open = self._zeroed(run.sample).was_cut or self._whole_kernel.slice.is_opaque
        return None if is_open and not differs else differs

    def reaches_none_so_far(self, run: Run, read: Hit) -> bool:
        """True if the results were the same, but in runs that left a loop early."""
        if not self._admits(run, read) or not self._loops or not self._zeroed(run.sample).was_cut:
            return False
        return self._differs(run.sample, read.access.storage) is False

    def _admits(self, run: Run, read: Hit) -> bool:
        """Whether runs can tell where a read's value goes, and few enough reads have been asked about."""
        # With no store after the read, the result may be one that runs do not see, such as an image.
        start = 0 if self._has_only_buffers else read.position
        if not any(a.site.writes and not a.site.is_local for a in run.machine.log[start:]):
            return False
        key = (run.sample, read.access.storage)
        if len(self._admitted) < _MOST_VARIABLES:
            self._admitted.add(key)
        return key in self._admitted

    def _differs(self, sample: Sample, storage: Storage) -> bool | None:
        """Whether garbage in a variable gives other results than zeros do; None if a run fails."""
        if (sample, storage) not in self._answers:
            self._answers[sample, storage] = self._compare(sample, storage)
        return self._answers[sample, storage]

    def _compare(self, sample: Sample, storage: Storage) -> bool | None:
        expected = self._zeroed(sample).results
        for byte in _GARBAGE_BYTES:
            found = self._outcome(sample._replace(garbage=(storage, byte))).results
            if expected is None or found is None:
                return None
            if found != expected:
                return True
        return False

    def _zeroed(self, sample: Sample) -> _Outcome:
        if sample not in self._zeroed_runs:
            self._zeroed_runs[sample] = self._outcome(sample)
        return self._zeroed_runs[sample]

    def _outcome(self, sample: Sample) -> _Outcome:
        run = self._whole_kernel.execute(sample)
        was_cut = not self._loops.isdisjoint(run.machine.cuts)
        return _Outcome(None if run.failure else _results(run.machine), was_cut)


def _results(machine: Machine) -> list[int]:
    """For each store to a buffer, a hash of its site, its lanes, and their places and values."""
    stores = (access for access in machine.log if access.site.writes and not access.site.is_local)
    return [hash((s.site.number, s.mask.tobytes(), _digest(s)[s.mask].tobytes())) for s in stores]


def _digest(store: Access) -> Value:
    parts = [store.offset] if store.value is None else [store.offset, store.value]
    return np.broadcast_to(digest(*parts), store.mask.shape)

"""Runs a kernel as Oclgrind will: to the end of every loop, with nothing forced, on buffers of real bytes.

The tracer's own runs skip the buffers that are only read, and make up each value anew as it is loaded.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import PLACES, Site, Storage, pointer_operands
from clwglint.analysis.structure.shared_loads import SharedLoads
from clwglint.analysis.structure.slicing import Slicer
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.machine import Machine, Untraceable
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import BYTE, DType, Value
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space
from clwglint.launch import Launch
from clwglint.plugin.context import KernelContext

# Oclgrind's race detector takes about fifty bytes for each byte of a buffer.
MOST_BUFFER_BYTES = 32 << 20
_STEPS = 6_000  # a third of which may go to loops


class Series(NamedTuple):
    """Buffer contents in which element `i` is `start + i * step`."""

    start: float
    step: int = 0


class Trial(NamedTuple):
    """The inputs of one replay."""

    sample: Sample
    fills: tuple[tuple[Storage, Series], ...] = ()  # in place of the sample's contents
    steps: int = _STEPS


class Buffer:
    """The bytes of a buffer that have been loaded. Each keeps the first value that it was given."""

    def __init__(self) -> None:
        self.bytes = np.zeros(0, BYTE)
        self.is_set = np.zeros(0, bool)

    def settle(self, offsets: Value, values: Value) -> Value:
        """Put the values where nothing is yet, and return what the buffer then holds at the offsets."""
        where = offsets[:, None] + np.arange(values.dtype.itemsize)
        if (lack := int(where.max(initial=-1)) + 1 - len(self.bytes)) > 0:
            room = (0, max(lack, len(self.bytes)))
            self.bytes, self.is_set = np.pad(self.bytes, room), np.pad(self.is_set, room)
        is_new = ~self.is_set[where]
        self.bytes[where[is_new]] = values.view(BYTE).reshape(where.shape)[is_new]
        self.is_set[where] = True
        return self.bytes[where].view(values.dtype)[:, 0]


class ConcreteMachine(Machine):
    def __init__(self, trial: Trial, launch: Launch, shared_loads: Mapping[ir.Expr, str]) -> None:
        super().__init__(trial.sample, launch, trial.steps)
        self.buffers: dict[Storage, Buffer] = {}
        self._fills, self._shared_loads = dict(trial.fills), shared_loads

    def load(self, storage: Storage, offsets: Value, dtype: DType) -> Value:
        values = super().load(storage, offsets, dtype)
        if storage.space is not Space.GLOBAL or not storage.is_argument:
            return values
        place = self.log[-1].site.node if self.log else None  # a load is logged just before it is made
        if series := self._fills.get(storage):
            values = offsets // dtype.itemsize * series.step + series.start
        elif place and place in self._shared_loads and self.log[-1].storage is storage:
            values = argument_value(self, self._shared_loads[place], place.type)
        is_active = self.mask if offsets.shape[-1:] == self.mask.shape else True
        is_inside = np.asarray(is_active & (offsets >= 0) & (offsets < MOST_BUFFER_BYTES))
        values = np.broadcast_to(values, offsets.shape).astype(dtype)
        buffer = self.buffers.setdefault(storage, Buffer())
        values[is_inside] = buffer.settle(np.asarray(offsets)[is_inside], values[is_inside])
        return values[()]


class _NoSharedLoads(SharedLoads):
    """Leaves every load a load, so that its address is computed."""

    def name_of(self, place: ir.Expr) -> None:
        return None


class Replayer(Runner):
    _trial: Trial

    def __init__(self, kernel: KernelContext, watched: Iterable[ir.Expr]) -> None:
        """The `watched` accesses are logged even if they are of private memory."""
        super().__init__(kernel, kernel.uniformity, frozenset())
        self._contested = {storage for site in self.sites for storage in site.storages}
        self.sites = list(kernel.accesses.sites)
        for node in dict.fromkeys(watched):
            if all(site.node is not node for site in self.sites):
                self._add_sites(node)
        # The loads that the tracer treats as arguments, by their names there.
        names = {site.node: self.slicer.shared_loads.name_of(site.node) for site in self.sites}
        self.shared_loads = {place: name for place, name in names.items() if name}
        self.slicer = Slicer(kernel.accesses)
        self.slicer.shared_loads = _NoSharedLoads(kernel.accesses)
        self.slice = self._slice()

    def _add_sites(self, node: ir.Expr) -> None:
        sites, accesses, user = self.sites, self.kernel.accesses, self.outline.parent[node]
        if isinstance(node, ir.BuiltinCall) and node.builtin.kind in (Kind.VLOAD, Kind.VSTORE):
            for pointer, writes in pointer_operands(node):
                sites.append(Site(len(sites), node, pointer, accesses.targets(pointer), writes))
        elif isinstance(node, PLACES):
            operation = user if isinstance(user, ir.Assign) and user.target is node else node
            sites.append(Site(len(sites), operation, node, accesses.roots(node), operation is not node))

    def replay(self, trial: Trial) -> Run:
        """The run of a trial, with its suspects. Its machine is a `ConcreteMachine`."""
        self._trial = trial
        self.runs.clear()
        return self.run(trial.sample)

    def execute(self, sample: Sample) -> Run:
        machine, failure = ConcreteMachine(self._trial, self.kernel.launch, self.shared_loads), None
        try:
            self._program = self._program or self._compile()
            for step in self._program:
                step(machine)
        except (Untraceable, TypeError, ValueError, IndexError, OverflowError) as error:
            failure = str(error)
        run = Run(sample, machine, failure)
        for storage in run.by_storage.keys() - self._contested:
            del run.by_storage[storage]  # nothing collides there
        return run

    def _may_go_on(self, loop: ir.Loop, steps: int, machine: Machine) -> bool:
        return machine.steps < machine.step_limit // 3

"""Runs one group of a kernel in full, with every value computed, and sums up what it stores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.contents import Contents
from clwglint.analysis.tracing.execute.machine import Machine, Untraceable
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import BYTE, DType, Mask, Value, digest, mix
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.facts import COLLISIONS, Fault
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space
from clwglint.launch import Launch, Shape
from clwglint.plugin.context import KernelContext

_MOST_PRIVATE_BYTES = 1 << 20  # of one variable
_MOST_COPIED_BYTES = 1 << 16


class Trial(NamedTuple):
    """What both forms of a kernel are run with."""

    groups: Shape  # how many the launch has
    group: Shape  # the one that is run
    arguments: Mapping[str, int | float]
    data_range: int  # buffers hold numbers below this


class Stores(NamedTuple):
    """By the name of each buffer. Neither figure depends on the order of the stores."""

    counts: Counter[str]
    checksums: Counter[str]  # of the addresses and the values


class FullRunner(Runner):
    """The tracer, with no loop cut short and no value left out."""

    def __init__(self, kernel: KernelContext) -> None:
        super().__init__(kernel, kernel.uniformity, frozenset())

    def _slice(self) -> Slice:
        self.sites = self.kernel.accesses.sites
        made = _LiteralSlice(self.slicer, Depth.RUN)
        for site in self.sites:
            made.keep_everywhere(site.node)
            made.need_site(site)
            for storage in site.storages if site.writes else ():
                made.need_stores(storage)
        made.need_runs(self.converging_calls)
        made.close()
        return made

    def _may_go_on(self, loop: ir.Loop, steps: int, machine: Machine) -> bool:
        return True

    @np.errstate(all="ignore")
    def stores(self, trial: Trial, step_limit: int, *, if_sound: bool = False) -> Stores | None:
        """None if the run does not end, or with `if_sound`, if this trial makes it race or overrun."""
        size = self.kernel.local_size
        assert size
        x, y, z = (side * count for side, count in zip(size, trial.groups, strict=True))
        sample = Sample(size, (x, y, z), (trial.group,), 1)
        machine = _Recording(sample, trial, step_limit)
        try:
            self._program = self._program or self._compile()
            for step in self._program:
                step(machine)
        except (Untraceable, TypeError, ValueError, IndexError, OverflowError):
            return None
        if if_sound and _is_faulty(Run(sample, machine, None)):
            return None
        return machine.summed_up()


def _is_faulty(run: Run) -> bool:
    run.by_storage = {each: log for each, log in run.by_storage.items() if each.space is Space.LOCAL}
    run.find_suspects(lambda site: False)
    # A plain read beside an atomic, as in an exchange loop, has been judged before.
    faults = (each.fault for each in run.suspects if not (each.doubt or any(s.atomic for s in each.sites)))
    return any(fault in (*COLLISIONS, Fault.OVERRUN) for fault in faults)


class _LiteralSlice(Slice):
    """Reads every load from memory: the two forms would name a shared load differently."""

    def input_name(self, place: ir.Expr) -> str | None:
        return None


class _WholeContents(Contents):
    """A private variable of any size, since coarsening multiplies it."""

    def __init__(self, storage: Storage, machine: Machine) -> None:
        super().__init__(storage, machine)
        self.size = min(storage.type.size, _MOST_PRIVATE_BYTES)
        self._start = machine.lanes.index * self.size
        self._bytes = np.zeros(machine.lanes.count * self.size + 8, BYTE)


class _Recording(Machine):
    """Its buffers hold the same at every group size. What is stored in them is noted, and never read back."""

    def __init__(self, sample: Sample, trial: Trial, step_limit: int) -> None:
        super().__init__(sample, Launch(arguments=trial.arguments), step_limit)
        self.step_limit = step_limit
        self._range = trial.data_range
        self._stores = Stores(Counter(), Counter())

    def contents(self, storage: Storage) -> Contents:
        if storage.space is Space.PRIVATE and storage not in self._contents:
            self._contents[storage] = _WholeContents(storage, self)
        return super().contents(storage)

    def load(self, storage: Storage, offsets: Value, dtype: DType) -> Value:
        if storage.space is not Space.GLOBAL:
            return super().load(storage, offsets, dtype)
        noise = mix(offsets + (sum(storage.variable.name.encode(errors="replace")) << 40)) % self._range
        return (noise / 8 - 1 if dtype.kind == "f" else noise).astype(dtype)

    def record(
        self, site: Site, storage: Storage, offset: Value, mask: Mask, size: int, value: Value
    ) -> None:
        if storage.space is Space.LOCAL:
            super().record(site, storage, offset, mask, size, value)
        if site.kind is Kind.ASYNC_COPY and storage.space is Space.LOCAL:
            # The tracer moves no values in a copy. Make some up on the way in, and note them on the way out.
            offsets = (offset + np.arange(min(size, _MOST_COPIED_BYTES)))[:, None]
            if site.writes:
                self.contents(storage).store(offsets, (mix(offsets) % 64).astype(BYTE), mask)
            else:
                self._note(storage, digest(self.contents(storage).load(offsets, BYTE)), mask)
        elif storage.space is Space.GLOBAL and (site.writes or site.kind is Kind.ASYNC_COPY):
            self._note(storage, digest(np.int64(size), offset, *([] if value is None else [value])), mask)

    def _note(self, storage: Storage, digests: Value, mask: Mask) -> None:
        own = np.broadcast_to(mix(digests), mask.shape)[mask]
        self._stores.counts[storage.variable.name] += len(own)
        self._stores.checksums[storage.variable.name] += int(own.sum())

    def summed_up(self) -> Stores:
        cells = sorted(
            int(value) if value == value and abs(value) < 1e30 else 0 for value in self.atomic_cells.values()
        )
        self._stores.checksums.update({"the targets of atomics": hash(tuple(cells))} if cells else {})
        return self._stores

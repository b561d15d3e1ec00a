"""The state of one run: the active lanes, variables and memory, and the log that the checks read.

A lane is one work-item of the groups that are run. All lanes go through the code together, and a mask
says which of them are active.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.execute.contents import Contents
from clwglint.analysis.tracing.execute.sample import Data, Sample, lanes_for
from clwglint.analysis.tracing.execute.values import INT64, DType, Mask, Value
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.types import Space, Type
from clwglint.launch import Launch

# A pointer is its storage's number in the top bits, plus an offset that may be negative.
ADDRESS_BITS = 48

AtomicCells: TypeAlias = dict[tuple[int, int, DType], float]  # by group, address and type


class Untraceable(Exception):
    """The run cannot go on. The argument completes "the kernel ..."."""


class Frame(NamedTuple):
    """A call or a loop iteration in progress."""

    outer: Frame | None
    node: ir.Call | ir.Loop
    counter: tuple[str, Value] | None = None


class Access(NamedTuple):
    """An entry of the log: one execution of a site, by all the lanes of its mask."""

    site: Site
    storage: Storage
    offset: Value
    mask: Mask
    size: int
    syncs: int  # how many came before it
    frame: Frame | None
    value: Value = None  # what was stored, if it was computed


class Sync(NamedTuple):
    """A barrier, or something that may be one."""

    node: ir.Node
    scope: Scope
    fences: int
    mask: Mask
    accesses: int  # how many came before it
    arrival: int | None = None  # for a split barrier, how many came before its first half


class Copy:
    """An async copy. It runs from its place in the log until `end`."""

    def __init__(self, call: ir.BuiltinCall, event: Value, mask: Mask, parts: list[int]) -> None:
        self.call = call
        self.event = event
        self.unawaited = mask  # the lanes that have not waited for it
        self.parts = parts  # its reads and writes, as positions in the log
        self.end: int | None = None


class DivergentCall(NamedTuple):
    """A call that one lane reached and another of its group did not."""

    present: int
    absent: int
    frame: Frame | None
    accesses: int


class OverlongWait(NamedTuple):
    """A `wait_group_events` that counts more events than its pointer leads to."""

    events: ir.Variable
    wanted: int
    available: int
    lane: int
    accesses: int  # how many came before it


def base_address(storage: Storage) -> Value:
    """The pointer to a storage's first byte."""
    return np.int64(storage.number << ADDRESS_BITS)


def union(first: Mask, second: Mask) -> Mask:
    """The lanes that are in either mask."""
    if first is None:
        return second
    return first if second is None else first | second


def split(mask: Mask, truth: Value) -> tuple[Mask, Mask]:
    """The lanes for which a test holds, and the others."""
    if not truth.ndim:
        return (mask, None) if truth else (None, mask)
    taken = mask & truth
    bits = taken.tobytes()  # faster to search and compare than the array
    if 1 not in bits:
        return None, mask
    return (mask, None) if bits == mask.tobytes() else (taken, mask ^ taken)


def rejoin(entry: Mask, first: Mask, second: Mask) -> Mask:
    """The union of two masks; `entry` itself if no lane was lost, since masks compare by identity."""
    if first is entry and second is None:
        return entry
    joined = union(first, second)
    if joined is None or joined is entry or np.count_nonzero(joined) != np.count_nonzero(entry):
        return joined
    return entry


class Machine:
    """All that a run of one sample changes. Compiled code takes it as its only argument."""

    def __init__(self, sample: Sample, launch: Launch, step_limit: int) -> None:
        self.sample = sample
        self.launch = launch
        self.lanes = lanes_for(sample.local_size, sample.global_size, sample.groups, sample.sub_group_size)
        self.forced = dict(sample.forced)
        self.steps = 0
        # Wide runs cost more time and memory a step.
        self.step_limit = step_limit * 1024 // max(1024, self.lanes.count)

        self.mask: Mask = self.lanes.everyone
        self.frame: Frame | None = None
        self.broken: Mask = None  # the lanes that have left the current loop or switch
        self.continued: Mask = None
        self.result: Value = None  # what the current function returns
        self.at_label: dict[str, Mask] = {}  # the lanes that wait at each label after a `goto`

        self.registers: dict[ir.Variable, Value] = {}
        self.declared_under: dict[ir.Variable, Mask] = {}
        self.atomic_cells: AtomicCells = {}  # of buffers, as atomics left them
        self._contents: dict[Storage, Contents] = {}
        self._data: dict[Storage, Data] = {}

        self.inputs: dict[str, dict[str, float]] = {}  # what each argument, or each part of it, was given
        self.argument_parts: dict[str, float] = {}  # the same numbers, by the part's name alone
        self.argument_values: dict[str, tuple[Type, Value]] = {}  # each argument as it was last read
        self.log: list[Access] = []
        self.syncs: list[Sync] = []
        self.partly_logged: set[Storage] = set()
        self.arrived: Sync | None = None  # the first half of a split barrier, until its second
        self.copies: list[Copy] = []
        self.copy_fences: list[tuple[int, int]] = []  # how long the log then was, and the flags
        self.overlong_waits: dict[ir.BuiltinCall, OverlongWait] = {}
        self.divergent_calls: dict[ir.BuiltinCall, DivergentCall] = {}
        self.met: set[ir.BuiltinCall] = set()  # the barriers, collectives and the like that were reached
        self.tests: dict[ir.Expr, list[tuple[Value, Mask]]] = {}  # each outcome of each condition
        self.repeated: set[ir.Loop] = set()  # the loops that began a second pass
        self.cuts: dict[ir.Loop, int] = {}  # loops left early, and how long the log then was

    def contents(self, storage: Storage) -> Contents:
        """The bytes of a storage, which start as zeros."""
        contents = self._contents.get(storage)
        if contents is None:
            contents = self._contents[storage] = Contents(storage, self)
        return contents

    def load(self, storage: Storage, offsets: Value, dtype: DType) -> Value:
        """The values at some byte offsets: made-up data for a buffer, else what was stored."""
        if storage.space is Space.GLOBAL:
            if storage not in self._data:
                # What a whole group reads alike is a count or a bound, and must leave loops to run.
                first = offsets.reshape(-1)[: min(2, offsets.shape[-1]) if offsets.ndim else 1]
                is_table = self.sample.data is Data.SMALL and first[0] == first[-1]
                self._data[storage] = Data.ASCENDING if is_table else self.sample.data
            return self.sample.contents(storage.number, self._data[storage], offsets, dtype)
        return self.contents(storage).load(offsets, dtype)

    def declare(self, variable: ir.Variable, value: Value) -> None:
        """Gives a variable its first value, for the active lanes."""
        self.registers[variable] = value
        self.declared_under[variable] = self.mask

    def assign(self, variable: ir.Variable, value: Value) -> None:
        """Changes a variable for the active lanes."""
        # Lanes that were inactive at the declaration never see the variable, so it can stay a scalar.
        if self.declared_under.get(variable) is not self.mask and variable in self.registers:
            value = np.where(self.mask, value, self.registers[variable])
        self.registers[variable] = value

    def record(
        self, site: Site, storage: Storage, offset: Value, mask: Mask, size: int, value: Value
    ) -> None:
        """Adds an access to the log."""
        self.steps += 1
        self.log.append(Access(site, storage, offset, mask, size, len(self.syncs), self.frame, value))

    def synchronise(self, node: ir.Node, scope: Scope, fences: int) -> None:
        """Records that the active lanes pass a barrier."""
        self.syncs.append(Sync(node, scope, fences, self.mask, len(self.log)))

    def meet(self, call: ir.BuiltinCall, scope: Scope) -> None:
        """Records a call that a whole group or sub-group must reach, and any two lanes that part at it."""
        self.met.add(call)
        lanes = self.lanes
        if self.mask is lanes.everyone or call in self.divergent_calls:
            return
        starts, sizes = lanes.group_starts, lanes.group_sizes
        if scope is Scope.SUB_GROUP:
            starts, sizes = lanes.sub_group_starts, lanes.sub_group_sizes
        here = np.add.reduceat(self.mask, starts, dtype=INT64)
        for part in np.flatnonzero((here > 0) & (here < sizes))[:1]:
            start = int(starts[part])
            members = self.mask[start : start + sizes[part]]
            present, absent = start + int(members.argmax()), start + int(members.argmin())
            self.divergent_calls[call] = DivergentCall(present, absent, self.frame, len(self.log))

    def check_budget(self) -> None:
        """Ends the run if it has taken more steps than it may."""
        if self.steps > self.step_limit:
            raise Untraceable("takes more steps than the budget allows")

"""Finds inputs that show a witness's fault in a run that is small enough for Oclgrind.

The tracer guesses large arguments, cuts loops short and may force a test. Oclgrind does none of that. So
the guesses are made smaller and data is sought for the tests, and a replay confirms that the fault is left.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.sample import Data, Sample
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir import nodes as ir
from clwglint.ir.types import Array, Pointer, Space
from clwglint.launch import Shape, as_shape
from clwglint.plugin.context import KernelContext
from clwglint.reproduce.replay import MOST_BUFFER_BYTES, Replayer, Series, Trial

_MOST_REPLAYS = 64
_MOST_STEPS = 60_000
_MOST_ITEMS = 8192  # of a grid whose groups are all replayed
_MOST_LITERALS = 4
_EARLY_FILLS = 3  # that are tried before other arguments are
_HANDY_BYTES = 4 << 20
_HANDY_WORK = 1 << 20  # steps times items; some seconds for Oclgrind


class Flaws(NamedTuple):
    """What speaks against a replay, the gravest first. The least is best."""

    lacks_fault: bool
    is_too_large: bool
    strays: bool  # an access is misaligned, or lies before the start of its buffer
    is_unfinished: bool
    other_faults: int  # that were not reported
    excess: float  # how many times larger or longer than is handy; 0 if it is not


class Attempt(NamedTuple):
    trial: Trial
    run: Run
    extents: dict[Storage, int]  # the bytes that each buffer is to have
    flaws: Flaws


class Goal(NamedTuple):
    """A witness, carried over to the source that was written out."""

    sample: Sample
    guessed: Mapping[str, float]
    needs_groups: bool  # one is not enough
    nodes: Sequence[ir.Expr]
    shows: Callable[[Run, Sequence[ir.Expr]], bool]
    sizes: Mapping[str, int]  # of the buffers whose size is part of the fault
    known_faults: Container[tuple[Fault, str]]  # those that were reported, by the variable's name


@np.errstate(all="ignore")
def find_inputs(kernel: KernelContext, goal: Goal) -> Attempt:
    """The replay with the fewest flaws."""
    return _Search(kernel, goal).best()


class _Search:
    def __init__(self, kernel: KernelContext, goal: Goal) -> None:
        self.sample = goal.sample
        self._kernel, self._goal, self._replayer = kernel, goal, Replayer(kernel, goal.nodes)
        self._tried: set[Trial] = set()
        self._steps = 0
        self._numbers = self._guessed_integers()

    def best(self) -> Attempt:
        first, *others = self._starts()
        best = self._attempt(first)
        for trial in (*islice(self._other_data(first), _EARLY_FILLS), *others):
            best = self._better(best, trial)
        for trial in self._other_data(best.trial):
            best = self._better(best, trial)
        for name in () if best.flaws.lacks_fault else self._numbers:
            for value in sorted(self._values(best.trial.sample), key=lambda value: (value < 16, value)):
                trial = best.trial._replace(sample=best.trial.sample.with_inputs({name: value}))
                if (better := self._better(best, trial)) is not best:
                    best = better
                    break
        if best.flaws.is_unfinished:
            best = min(best, self._attempt(best.trial._replace(steps=_MOST_STEPS)), key=_flaws)
        return best

    def _better(self, best: Attempt, trial: Trial) -> Attempt:
        """The better of an attempt and a new one, which is made only if there is need and budget."""
        is_spent = len(self._tried) >= _MOST_REPLAYS or self._steps >= _MOST_STEPS
        if is_spent or trial in self._tried or not any(best.flaws):
            return best
        return min(best, self._attempt(trial), key=_flaws)

    def _attempt(self, trial: Trial) -> Attempt:
        run = self._replayer.replay(trial)
        machine = run.machine
        self._tried.add(trial)
        self._steps += machine.steps
        extents: dict[Storage, int] = {}
        strays = False
        for access in machine.log:
            if access.storage.is_argument and access.storage.variable.name in self._goal.sizes:
                extents[access.storage] = self._goal.sizes[access.storage.variable.name]
            elif access.storage.is_argument:
                offsets = access.offset[access.mask] if access.offset.ndim else access.offset
                is_exempt = access.site.kind or access.site.node in self._goal.nodes
                align = 1 if is_exempt else max(access.site.node.type.align, 1)
                is_astray = offsets.min() < 0 or (access.size >= align and (offsets % align).any())
                strays |= bool(is_astray) and access.storage.space is Space.GLOBAL
                end = int(offsets.max()) + access.size
                end += -end % max(_element_size(access.storage), 1)
                extents[access.storage] = max(extents.get(access.storage, 0), end)
        size, work = sum(extents.values()), machine.steps * prod(trial.sample.global_size)
        excess = max(size / _HANDY_BYTES, work / _HANDY_WORK)
        faults = {(each.fault, each.storage.variable.name) for each in run.suspects if not each.doubt}
        flaws = Flaws(
            lacks_fault=not self._goal.shows(run, self._goal.nodes),
            is_too_large=size > MOST_BUFFER_BYTES,
            strays=strays,
            is_unfinished=bool(run.failure or machine.cuts),
            other_faults=sum(fault not in self._goal.known_faults for fault in faults),
            excess=excess if excess > 1 else 0,
        )
        return Attempt(trial, run, extents, flaws)

    def _guessed_integers(self) -> list[str]:
        """The names of the arguments, their parts and the shared loads that the user did not give."""
        machine = Machine(self.sample, self._kernel.launch, 0)
        for parameter in self._kernel.function.parameters:
            if not isinstance(parameter.type, Pointer):
                argument_value(machine, parameter.name, parameter.type)
        for place, name in self._replayer.shared_loads.items():
            argument_value(machine, name, place.type)
        given = self._kernel.launch.arguments
        return [
            part
            for name, parts in machine.inputs.items()
            for part, value in parts.items()
            if isinstance(value, int) and name not in given and part not in given
        ]

    def _values(self, sample: Sample) -> list[int]:
        """Sizes worth trying for an argument, the likeliest first."""
        width = min(max(sample.global_size), _MOST_ITEMS)
        return list(dict.fromkeys((2 * width, width, 16, 64, 4, 4 * width, 1)))

    def _starts(self) -> Iterator[Trial]:
        """The witness on each grid with smaller guesses, then as it was."""
        guessed = {name: value for name, value in self._goal.guessed.items() if name in self._numbers}
        chosen = {name for name, _ in self.sample.inputs}
        free = [name for name in self._numbers if chosen.isdisjoint((name, name.partition(".")[0]))]
        for sample in self._on_grids(self.sample._replace(forced=(), last_passes=(), garbage=None)):
            for value in self._values(sample):
                yield Trial(sample.with_inputs(dict.fromkeys(free, value)))
            yield Trial(sample.with_inputs(dict.fromkeys(free, 1) | {n: int(v) for n, v in guessed.items()}))

    def _on_grids(self, sample: Sample) -> Iterator[Sample]:
        """The sample on its own grid, and before that on a part of it if the whole is large or a guess."""
        local, whole = sample.local_size, sample.global_size
        is_large = prod(whole) > _MOST_ITEMS
        if is_large or not self._kernel.launch.global_size:
            groups = 2 if self._goal.needs_groups else 1
            part = as_shape([min(total, groups * side) for total, side in zip(whole, local, strict=True)])
            yield sample._replace(global_size=part, groups=_groups(part, local))
        ends = (*sample.groups, as_shape([(a - 1) // b for a, b in zip(whole, local, strict=True)]))
        yield sample._replace(groups=tuple(dict.fromkeys(ends)) if is_large else _groups(whole, local))

    def _other_data(self, trial: Trial) -> Iterator[Trial]:
        """The trial with other contents: in the buffers that forced tests read, then in all that steer."""
        slicer, accesses = self._replayer.slicer, self._kernel.accesses
        tests = [slicer.value(test) for test, _ in self.sample.forced]
        literals = dict.fromkeys(
            node.value
            for node in self._kernel.nodes
            if isinstance(node, ir.IntLiteral | ir.FloatLiteral) and 0 < abs(node.value) < 1 << 32
            if any(node in test.needed for test in tests)
        )
        numbers: list[float] = [value for _, value in trial.sample.inputs[:1]] if tests else []
        numbers += (near for n in list(literals)[:_MOST_LITERALS] for near in (n, n + 1, n - 1))
        series = [
            Series(0, 1),
            Series(16),
            Series(0),
            Series(1),
            *map(Series, numbers),
            Series(1 << 14, -1),
            Series(-1),
        ]
        for parts in filter(None, (tests, [self._replayer.slice])):
            loads = set().union(*(part.loads for part in parts))
            read = {each for site in accesses.sites if site.node in loads for each in site.storages}
            for each in series if read else ():
                yield trial._replace(fills=tuple((storage, each) for storage in sorted(read, key=hash)))
        if self._replayer.slice.loads:
            yield from (Trial(trial.sample._replace(data=data)) for data in Data)


def _element_size(storage: Storage) -> int:
    return storage.type.element.size if isinstance(storage.type, Array) else 1


def _flaws(attempt: Attempt) -> Flaws:
    return attempt.flaws


def _groups(global_size: Shape, local_size: Shape) -> tuple[Shape, ...]:
    counts = [range(-(-total // side)) for total, side in zip(global_size, local_size, strict=True)]
    return tuple((x, y, z) for z, y, x in product(*reversed(counts)))

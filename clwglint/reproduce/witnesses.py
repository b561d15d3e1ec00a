"""For each rule that Oclgrind can confirm: its witnesses, and how to tell that a run shows one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from clwglint.analysis.contract.facts import BadTouch
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.execute.values import Value
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import Shapes
from clwglint.analysis.tracing.facts import Fault, Scenario
from clwglint.ir.nodes import Expr
from clwglint.plugin.context import KernelContext

_Test: TypeAlias = Callable[[Run, Sequence[Expr]], bool]
UNSET_SYMPTOM = "uninitialized value"
_NO_WAIT = "without waiting for events"


class NoReproduction(Exception):
    """A finding cannot be reproduced. The argument says why."""


class Witness(NamedTuple):
    nodes: Sequence[Expr]  # the one or two accesses or calls that the finding marks
    shows: _Test  # whether a run has the fault at such nodes
    symptom: str  # words of Oclgrind's report
    sample: Sample
    is_certain: bool
    needs_groups: bool  # one is not enough
    guessed: Sequence[tuple[str, float]] = ()
    needs_varied_data: bool = False  # Oclgrind passes two stores of one value
    buffer: tuple[str, int] | None = None  # the parameter whose buffer is too small, and its bytes
    obstacle: str = ""  # why Oclgrind would not show it

    def symptom_in(self, run: Run, nodes: Sequence[Expr]) -> str:
        """Oclgrind makes a copy only when it is waited for, so one that never is collides with nothing."""
        return _NO_WAIT if any(_forgets_copy(run, [node]) for node in nodes) else self.symptom


def _has_suspect(fault: Fault, run: Run, nodes: Sequence[Expr]) -> bool:
    suspects = (each for each in run.suspects if each.fault is fault and not each.doubt)
    return any({site.node for site in each.sites} == set(nodes) for each in suspects)


def _diverges(run: Run, nodes: Sequence[Expr]) -> bool:
    return nodes[0] in run.machine.divergent_calls


def _forgets_copy(run: Run, nodes: Sequence[Expr]) -> bool:
    return any(copy.call is nodes[0] and copy.unawaited is not None for copy in run.machine.copies)


def _miscounts_events(run: Run, nodes: Sequence[Expr]) -> bool:
    return nodes[0] in run.machine.overlong_waits


def _has_offset(is_bad: Callable[[Value, int], Value], run: Run, nodes: Sequence[Expr]) -> bool:
    accesses = (access for access in run.machine.log if access.site.node is nodes[0])
    return any((is_bad(access.offset, access.size) & access.mask).any() for access in accesses)


def _is_outside(capacity: int, offsets: Value, size: int) -> Value:
    return (offsets < 0) | (offsets + size > capacity)


def _is_misaligned(align: int, offsets: Value, size: int) -> Value:
    return offsets % align != 0


def _traced(scenario: Scenario, nodes: Sequence[Expr], shows: _Test, symptom: str) -> Witness:
    assert isinstance(scenario.sample, Sample)
    needs_groups = scenario.global_size is not None
    return Witness(nodes, shows, symptom, scenario.sample, scenario.certain, needs_groups, scenario.guessed)


def _touched(kernel: KernelContext, touch: BadTouch, is_bad: Callable[[Value, int], Value]) -> Witness:
    """The witness of a fault that was found by following one item, and so comes with no run."""
    shapes = Shapes(Runner(kernel, kernel.uniformity, frozenset()))
    sample = shapes.sample(kernel.local_size or shapes.guesses[0])
    shows = partial(_has_offset, is_bad)
    return Witness([touch.node], shows, "Invalid", sample, touch.is_certain, touch.item is not None)


def _races(fault: Fault, kernel: KernelContext) -> Iterator[Witness]:
    for race in (race for race in kernel.trace.races if race.fault is fault):
        nodes = [race.first.node, race.second.node]
        witness = _traced(race.scenario, nodes, partial(_has_suspect, fault), "data race")
        yield witness._replace(needs_varied_data=race.first.action == race.second.action)


def _bad_accesses(fault: Fault, kernel: KernelContext) -> Iterator[Witness]:
    symptom = "Invalid" if fault is Fault.OVERRUN else UNSET_SYMPTOM
    for bad in kernel.trace.overruns if fault is Fault.OVERRUN else kernel.trace.unset_reads:
        yield _traced(bad.scenario, [bad.access.node], partial(_has_suspect, fault), symptom)


def _divergences(kernel: KernelContext) -> Iterator[Witness]:
    for call, divergence in kernel.trace.divergences.items():
        yield _traced(divergence.scenario, [call], _diverges, "divergence")


def _copies(kernel: KernelContext) -> Iterator[Witness]:
    yield from _races(Fault.UNFINISHED_COPY, kernel)
    for call, scenario in kernel.trace.unawaited_copies:
        yield _traced(scenario, [call], _forgets_copy, _NO_WAIT)
    for wait in kernel.trace.miscounted_waits:
        yield _traced(wait.scenario, [wait.call], _miscounts_events, "Invalid")


def _outside_buffers(kernel: KernelContext) -> Iterator[Witness]:
    for touch in kernel.access_faults.outside_buffers:
        if touch.argument and touch.argument.buffer and (size := touch.argument.buffer.size):
            yield _touched(kernel, touch, partial(_is_outside, size))._replace(
                buffer=(touch.variable.name, size)
            )


def _outside_arrays(kernel: KernelContext) -> Iterator[Witness]:
    for touch in kernel.access_faults.outside_arrays:
        yield _touched(kernel, touch, partial(_is_outside, touch.variable.type.size))


def _misaligned(kernel: KernelContext) -> Iterator[Witness]:
    for touch in kernel.access_faults.misaligned:
        witness = _touched(kernel, touch, partial(_is_misaligned, touch.size))
        obstacle = (
            "" if touch.variable.is_parameter else "Oclgrind is sure to check alignment only in buffers"
        )
        yield witness._replace(symptom="aligned", obstacle=obstacle)


WITNESSES: dict[str, Callable[[KernelContext], Iterable[Witness]]] = {
    "local-race": partial(_races, Fault.RACE),
    "global-race": partial(_races, Fault.RACE),
    "cross-group-race": partial(_races, Fault.CROSS_GROUP),
    "fence-mismatch": partial(_races, Fault.UNFENCED),
    "local-out-of-bounds": partial(_bad_accesses, Fault.OVERRUN),
    "uninitialized-local": partial(_bad_accesses, Fault.UNSET),
    "barrier-divergence": _divergences,
    "async-copy-wait": _copies,
    "global-out-of-bounds": _outside_buffers,
    "unguarded-global-id": _outside_buffers,
    "private-out-of-bounds": _outside_arrays,
    "misaligned-access": _misaligned,
}

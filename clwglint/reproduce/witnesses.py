"""Finds the run that a finding came from. A finding is plain data, so its file is checked once more."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from clwglint.analysis.tracing.facts import Fault, Scenario, Trace
from clwglint.driver.files import Found, Input, shown_path
from clwglint.driver.host_check import check_host
from clwglint.driver.kernel_check import check_source
from clwglint.driver.project import Project
from clwglint.driver.recording_check import check_recording
from clwglint.findings import Finding, Location
from clwglint.ir.nodes import Expr
from clwglint.plugin.context import KernelContext
from clwglint.plugin.rule import Rule
from clwglint.settings.lookup import Settings
from clwglint.source import SourceError

if TYPE_CHECKING:
    from clwglint.analysis.tracing.detect.run import Run

UNSET_SYMPTOM = "uninitialized value"


class NoReproduction(Exception):
    """A finding cannot be reproduced. The argument says why."""


class Witness(NamedTuple):
    scenario: Scenario
    nodes: Sequence[Expr]  # the one or two accesses or calls that the finding marks
    shows: Callable[[Run, Sequence[Expr]], bool]  # whether a run has the fault at such nodes
    symptom: str  # words of Oclgrind's report
    needs_varied_data: bool = False  # Oclgrind passes two stores of one value


def _has_suspect(fault: Fault, run: Run, nodes: Sequence[Expr]) -> bool:
    suspects = (each for each in run.suspects if each.fault is fault and not each.doubt)
    return any({site.node for site in each.sites} == set(nodes) for each in suspects)


def _diverges(run: Run, nodes: Sequence[Expr]) -> bool:
    return nodes[0] in run.machine.divergent_calls


def _forgets_copy(run: Run, nodes: Sequence[Expr]) -> bool:
    return any(copy.call is nodes[0] and copy.unawaited is not None for copy in run.machine.copies)


def _miscounts_events(run: Run, nodes: Sequence[Expr]) -> bool:
    return nodes[0] in run.machine.overlong_waits


def _races(fault: Fault, trace: Trace) -> Iterator[Witness]:
    for race in trace.races:
        if race.fault is fault:
            nodes, are_stores = [race.first.node, race.second.node], race.first.action == race.second.action
            yield Witness(race.scenario, nodes, partial(_has_suspect, fault), "data race", are_stores)


def _bad_accesses(fault: Fault, trace: Trace) -> Iterator[Witness]:
    symptom = "Invalid" if fault is Fault.OVERRUN else UNSET_SYMPTOM
    for bad in trace.overruns if fault is Fault.OVERRUN else trace.unset_reads:
        yield Witness(bad.scenario, [bad.access.node], partial(_has_suspect, fault), symptom)


def _divergences(trace: Trace) -> Iterator[Witness]:
    for call, divergence in trace.divergences.items():
        yield Witness(divergence.scenario, [call], _diverges, "divergence")


def _copies(trace: Trace) -> Iterator[Witness]:
    yield from _races(Fault.UNFINISHED_COPY, trace)
    for call, scenario in trace.unawaited_copies:
        yield Witness(scenario, [call], _forgets_copy, "without waiting for events")
    for wait in trace.miscounted_waits:
        yield Witness(wait.scenario, [wait.call], _miscounts_events, "Invalid")


_WITNESSES: dict[str, Callable[[Trace], Iterable[Witness]]] = {
    "local-race": partial(_races, Fault.RACE),
    "global-race": partial(_races, Fault.RACE),
    "cross-group-race": partial(_races, Fault.CROSS_GROUP),
    "fence-mismatch": partial(_races, Fault.UNFENCED),
    "local-out-of-bounds": partial(_bad_accesses, Fault.OVERRUN),
    "uninitialized-local": partial(_bad_accesses, Fault.UNSET),
    "barrier-divergence": _divergences,
    "async-copy-wait": _copies,
}


class _Collector(Rule):
    """Keeps each kernel that rules are given, under every build and launch."""

    name = "collector"

    def __init__(self) -> None:
        self.kernels: list[KernelContext] = []

    def check_kernel(self, kernel: KernelContext) -> Iterable[Finding]:
        self.kernels.append(kernel)
        return ()


class Witnesses:
    """The witnesses of the findings of one run."""

    def __init__(self, found: Found, settings: Settings) -> None:
        self._found, self._settings = found, settings
        on_disk = [entry for entry in found.inputs if entry.data is None]
        kernel_files = [entry.path for entry in on_disk if not entry.is_host]
        self._project = Project(found.folders, kernel_files, [each.path for each in on_disk if each.is_host])
        self._kernels_of = lru_cache(maxsize=4)(self._check)

    def of(self, finding: Finding) -> tuple[KernelContext, Witness]:
        """Raises `NoReproduction` if the finding has none."""
        if finding.rule not in _WITNESSES:
            raise NoReproduction("this rule has no witness that Oclgrind could confirm")
        places = {at.place for at in (finding.location, *finding.related, *finding.flow)}
        matches = (
            [
                (kernel, witness)
                for kernel in kernels
                for witness in _WITNESSES[finding.rule](kernel.trace)
                if places.issuperset(_place(node.span.at()) for node in witness.nodes)
            ]
            for kernels in self._kernels_behind(finding, {place[0] for place in places})
        )
        if not (found := next(filter(None, matches), None)):
            raise NoReproduction("it follows from reading the code, and no run showed it")

        def likeness(pair: tuple[KernelContext, Witness]) -> tuple[bool, ...]:
            site, witness = pair[0].launch.site, pair[1]
            is_at = finding.location.place in [_place(node.span.at()) for node in witness.nodes]
            return is_at, site is None or _place(site) in places, witness.scenario.certain

        return max(found, key=likeness)

    def _kernels_behind(self, finding: Finding, paths: set[str]) -> Iterator[list[KernelContext]]:
        """The finding's kernel as each likely input has it. Real launches come before guessed ones."""
        named = [entry for entry in self._found.inputs if shown_path(entry.path) in paths]
        likely = [*self._found.recordings, *sorted(named, key=lambda entry: not entry.is_host)]
        others = sorted((e for e in self._found.inputs if e not in named), key=lambda entry: entry.is_host)
        is_found = False
        for entry in (*likely, *others):
            if is_found and entry not in likely:
                return
            kernels = [each for each in self._kernels_of(entry) if each.function.name == finding.kernel]
            kernels = [each for each in kernels if finding.location.path in _paths_of(each)]
            is_found |= bool(kernels)
            yield kernels

    def _check(self, entry: Input) -> list[KernelContext]:
        collector, project, settings_for = _Collector(), self._project, self._settings.for_path
        with suppress(SourceError):
            if entry.is_recording:
                check_recording(entry.load(), settings_for, [collector], entry.under)
            elif entry.is_host:
                check_host(entry.load(), settings_for, [collector], project.kernel_files, project)
            else:
                check_source(entry.load(), settings_for(entry.path), [collector], project)
        return collector.kernels


def _place(at: Location) -> tuple[str, int, int, int, int]:
    return shown_path(at.path), *at.place[1:]


def _paths_of(kernel: KernelContext) -> set[str]:
    return {shown_path(function.span.at().path) for function in kernel.program.used_by(kernel.function)}

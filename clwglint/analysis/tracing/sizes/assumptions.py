"""Finds the group sizes that a kernel is tied to, by running it at others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import prod

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.suspects import Fault
from clwglint.analysis.tracing.explore.runner import Run
from clwglint.analysis.tracing.explore.shapes import GroupStride, is_power_of_two
from clwglint.analysis.tracing.facts import Demand, SizeAssumption, SizeTrial
from clwglint.analysis.tracing.judge import policies
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.analysis.tracing.judge.races import scenario_of
from clwglint.analysis.tracing.judge.search import Search
from clwglint.analysis.tracing.sizes.reductions import Reductions
from clwglint.ir.types import Space
from clwglint.launch import Shape, as_shape
from clwglint.source import Span

_LARGEST_TRIAL = 2048
_MOST_STORES = 8
_VERBS = {Fault.OVERRUN: "overruns", Fault.UNSET: "reads unset parts of"}


class Sizes:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._runner, self._base = search.runner, search.base
        self._shape = search.base.sample.local_size
        self._axis = min(search.shapes.item_dimensions, default=0)
        self._width = self._shape[self._axis]
        self.explained: list[Candidate] = []  # findings that a broken assumption accounts for

    def widened(self, width: int) -> Shape:
        return as_shape([width if d == self._axis else size for d, size in enumerate(self._shape)])

    def run(self, shape: Shape) -> Run:
        sample = self._search.shapes.resized(self._base.sample, shape)
        tied = {name: shape[self._axis] for name, value in sample.inputs if value == self._width}
        # Local memory shows its faults in one group.
        groups = sample.groups[: 4 if self._strides else 1]
        return self._runner.run(sample.with_inputs(tied)._replace(groups=groups))

    def trial(self, run: Run, reference: Run) -> SizeTrial:
        """What goes wrong in one run that does not in the other."""
        shape = run.sample.local_size
        for case in self._problems(run):
            problem = f"{_VERBS.get(case.suspect.fault, 'races on')} {case.suspect.storage.variable.name}"
            return SizeTrial(shape, problem, self._tie(case) or case.suspect.sites[-1].node.span)
        if self._folds and (dropped := self._folds.dropped(run, reference)):
            problem = f"leaves out elements of {dropped.access.storage.variable.name}"
            return SizeTrial(shape, problem, self._folds.span(dropped))
        return SizeTrial(shape, None)

    def _problems(self, run: Run) -> Iterator[Candidate]:
        search = self._search
        known = {site for case in search.cases(self._base) for site in case.suspect.sites}
        for case in search.bad_accesses(run) + [case for case in search.cases(run) if not case.is_bad_access]:
            is_new = run is self._base or known.isdisjoint(case.suspect.sites)
            if is_new and not case.slices.address_inputs and not policies.flattened(case, search.shapes):
                yield case

    @cached_property
    def _folds(self) -> Reductions:
        return Reductions(self._runner)

    @cached_property
    def _strides(self) -> dict[Site, list[GroupStride]]:
        """Those in the addresses of stores to buffers."""
        stores = [site for site in self._runner.sites if site.writes and not site.is_local]
        addresses = {site: self._runner.slicer.address(site, Depth.DIRECT) for site in stores[:_MOST_STORES]}
        found = {site: list(self._search.shapes.group_strides(part)) for site, part in addresses.items()}
        return {site: strides for site, strides in found.items() if strides}

    def _tie(self, case: Candidate, size: Shape | None = None) -> Span | None:
        """The literal stride that makes groups overlap; with a size, one that equals it."""
        if case.suspect.fault is not Fault.CROSS_GROUP:
            return None
        strides = (stride for site in case.suspect.sites for stride in self._strides.get(site, ()))
        return next((s.node.span for s in strides if size is None or size[s.dimension] == s.items), None)

    @cached_property
    def tied_to(self) -> SizeAssumption | None:
        """For a kernel that ran clean: how it fails at twice, half and three quarters of that size."""
        base, width = self._base, self._width
        if self._search.size_problems(base) or base.failure or width < 2:
            return None
        has_array = any(s.space is Space.LOCAL and s.type.exact for s in base.by_storage)
        trials = [SizeTrial(self._shape, None)]

        def fails_at(other: int) -> bool:
            if prod(self.widened(other)) > _LARGEST_TRIAL or not self._runner.has_budget:
                return False
            trials.append(self.trial(self.run(self.widened(other)), base))
            return trials[-1].problem is not None

        too_large = bool(has_array or self._folds or self._strides) and fails_at(2 * width)
        too_small = bool(has_array or self._folds) and fails_at(width // 2)
        halves = self._folds and not too_small and width >= 4 and is_power_of_two(width)
        demand: Demand = "exactly" if too_large and too_small else "at most" if too_large else "at least"
        if halves and fails_at(width * 3 // 4):
            demand = "power of two"
        spans = [trial.span for trial in trials if trial.span]
        if not spans:
            return None
        return SizeAssumption(
            demand, self._shape, spans[-1 if demand == "power of two" else 0], tuple(trials)
        )

    def broken(self) -> SizeAssumption | None:
        """For a launch that goes wrong: a size that the kernel was plainly written for."""
        base, search = self._base, self._search
        cases = [case for case in search.upheld if self._may_be_the_size(case)]
        if base.failure or not (cases or (self._folds and not search.upheld and self._folds.unread(base))):
            return None
        rounded = self.widened(1 << self._width.bit_length() - 1)
        for shape in dict.fromkeys((rounded, *search.shapes.guesses[:3])):
            if shape != self._shape and self._runner.has_budget and self._cures(self.run(shape), cases):
                return self._against(self.run(shape), cases)
        return None

    def _may_be_the_size(self, case: Candidate) -> bool:
        suspect = case.suspect
        if self._search.kernel.function.required_size:
            return False
        if suspect.fault is Fault.OVERRUN and suspect.storage.is_argument:
            return False
        return suspect.hits[0].lane < self._base.sample.items if case.is_bad_access else bool(self._tie(case))

    def _cures(self, other: Run, cases: list[Candidate]) -> bool:
        if self._search.size_problems(other) or other.failure or not other.reached >= self._base.reached:
            return False
        return all(self._is_natural(other, case) for case in cases) and bool(
            self.trial(self._base, other).span
        )

    def _is_natural(self, other: Run, case: Candidate) -> bool:
        """Any small group stays inside an array, so the size must be one that fills it."""
        storage = case.suspect.storage
        if case.suspect.fault is Fault.OVERRUN:
            return storage in other.by_storage and other.extent(storage)[0] == storage.type.size
        return case.is_bad_access or self._tie(case, other.sample.local_size) is not None

    def _against(self, good: Run, cases: list[Candidate]) -> SizeAssumption | None:
        base, shape = self._base, good.sample.local_size
        if cases:
            scenario = scenario_of(cases[0])
            self.explained = cases + [case for case in self._search.size_problems(base) if case.is_local]
        elif dropped := self._folds.dropped(base, good):
            scenario = self._folds.scenario(base, dropped)
        else:
            return None
        failed = self.trial(base, good)
        if failed.span is None or (not cases and (scenario.guessed or scenario.guessed_data)):
            return None
        spans = dict.fromkeys(site.node.span for case in cases for site in case.suspect.sites)
        others = tuple(span for span in spans if span != failed.span)
        trials = (failed, SizeTrial(shape, None))
        return SizeAssumption(self._demand(good, cases), shape, failed.span, trials, scenario, others)

    def _demand(self, good: Run, cases: list[Candidate]) -> Demand:
        shape = good.sample.local_size
        overruns = any(case.suspect.fault is Fault.OVERRUN for case in cases)
        if self._folds and not overruns and not is_power_of_two(self._width):
            half = self.run(self.widened(max(shape[self._axis] // 2, 1)))
            if self.trial(half, good).problem is None:
                return "power of two"
        return "at most" if prod(shape) < prod(self._shape) else "at least"

"""Finds the group sizes that a kernel is tied to, by running it at others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import prod

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.explore.shapes import GroupStride, is_power_of_two
from clwglint.analysis.tracing.facts import Demand, Fault, LostPartial, SizeAssumption, SizeTrial
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.analysis.tracing.judge.races import scenario_of
from clwglint.analysis.tracing.judge.unused_dimensions import has_unused_dimension
from clwglint.analysis.tracing.judge.verdicts import Judge
from clwglint.analysis.tracing.sizes.reductions import Reductions
from clwglint.ir.types import Space
from clwglint.launch import Shape, as_shape
from clwglint.source import Span

_LARGEST_TRIAL = 2048
_MOST_STORES = 8
_VERBS = {Fault.OVERRUN: "overruns", Fault.UNSET: "reads unset parts of"}


class Sizes:
    """Runs a judged kernel at other local sizes."""

    def __init__(self, judge: Judge) -> None:
        self._search = search = judge.search
        self._upheld = judge.upheld
        self._runner, self._base = search.runner, search.base
        self._shape = search.base.sample.local_size
        self._axis = min(search.shapes.item_dimensions, default=0)
        self._width = self._shape[self._axis]
        self.explained: list[Candidate] = []  # the suspects that a broken assumption accounts for

    def widened(self, width: int) -> Shape:
        """The base run's local size, with another width in the first dimension that the kernel uses."""
        return as_shape([width if d == self._axis else size for d, size in enumerate(self._shape)])

    def run(self, shape: Shape) -> Run:
        """The base sample run at another size. Arguments that were tied to the width follow it."""
        sample = self._search.shapes.resized(self._base.sample, shape)
        tied = {name: shape[self._axis] for name, value in sample.inputs if value == self._width}
        # Local memory shows its faults in one group.
        groups = sample.groups[: 4 if self._strides else 1]
        return self._runner.run(sample.with_inputs(tied)._replace(groups=groups))

    def trial(self, run: Run, reference: Run, *, only_new: bool = True) -> SizeTrial:
        """The first thing that goes wrong in a run. With `only_new`, the base run's faults do not count."""
        shape = run.sample.local_size
        for case in self._problems(run, only_new):
            problem = f"{_VERBS.get(case.fault, 'races on')} {case.suspect.storage.variable.name}"
            return SizeTrial(shape, problem, self._tie(case) or case.sites[-1].node.span)
        if self._reductions and (dropped := self._reductions.dropped(run, reference)):
            problem = f"leaves out elements of {dropped.access.storage.variable.name}"
            return SizeTrial(shape, problem, self._reductions.span(dropped))
        return SizeTrial(shape, None)

    def _problems(self, run: Run, only_new: bool) -> Iterator[Candidate]:
        search = self._search
        known = {site for case in search.steering(self._base) for site in case.sites} if only_new else set()
        for case in search.bad_accesses(run) + [
            case for case in search.steering(run) if not case.is_bad_access
        ]:
            is_new = run is self._base or known.isdisjoint(case.sites)
            if is_new and not case.slices.address_inputs and not has_unused_dimension(case):
                yield case

    @cached_property
    def _reductions(self) -> Reductions:
        return Reductions(self._runner)

    def lost_partial(self) -> LostPartial | None:
        """A partial result that a reduction leaves out at the launch's own size."""
        is_known = self._search.kernel.local_size and not self._base.failure
        return self._reductions.lost_partial(self._base) if is_known and self._reductions else None

    @cached_property
    def _strides(self) -> dict[Site, list[GroupStride]]:
        """The literal factors of a group id in the addresses of stores to buffers."""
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
        """How a kernel that ran clean fails at twice, half and three quarters of that size."""
        base, width, reduces = self._base, self._width, bool(self._reductions)
        if self._search.size_problems(base) or base.failure or width < 2:
            return None
        has_array = any(s.space is Space.LOCAL and s.type.exact for s in base.by_storage)
        trials = [SizeTrial(self._shape, None)]

        def fails_at(other: int) -> bool:
            if prod(self.widened(other)) > _LARGEST_TRIAL or not self._runner.has_budget:
                return False
            trials.append(self.trial(self.run(self.widened(other)), base))
            return trials[-1].problem is not None

        too_large = bool(has_array or reduces or self._strides) and fails_at(2 * width)
        too_small = (has_array or reduces) and fails_at(width // 2)
        if reduces and not too_small and width >= 4 and is_power_of_two(width) and fails_at(width * 3 // 4):
            assert trials[-1].span
            return SizeAssumption("power of two", self._shape, trials[-1].span, tuple(trials))
        failed = [trial for trial in trials if trial.span]
        if not failed or not failed[0].span:
            return None
        bounds = [self._bound(base, trial.local_size) for trial in failed]
        demand: Demand = "exactly" if too_large and too_small else "at most" if too_large else "at least"
        if not bounds[0] or bounds[0] != bounds[-1]:
            return SizeAssumption("sizes such as", self._shape, failed[0].span, tuple(trials))
        return SizeAssumption(demand, bounds[0], failed[0].span, tuple(trials))

    def _bound(self, good: Run, bad: Shape) -> Shape | None:
        """The last size that runs clean on the way from a good size to a bad one, whose neighbour fails.

        None if runs show no such bound: the sizes differ in another dimension, or a smaller square works too.
        """
        shape, axis = good.sample.local_size, self._axis

        def is_clean(other: Shape) -> bool:
            return self.trial(self.run(other), good, only_new=good is self._base).problem is None

        def widened(width: int) -> Shape:
            return as_shape([width if d == axis else size for d, size in enumerate(shape)])

        halved = as_shape([max(size // 2, 1) for size in shape])
        if prod(bad) < prod(shape) and (not self._runner.has_budget or is_clean(halved)):
            return None
        clean, failing = shape[axis], bad[axis]
        probe = clean + (1 if prod(bad) > prod(shape) else -1)
        if widened(failing) != bad:
            return shape if probe and self._runner.has_budget and not is_clean(widened(probe)) else None
        while abs(failing - clean) > 1:
            if not self._runner.has_budget:
                return None
            clean, failing = (probe, failing) if is_clean(widened(probe)) else (clean, probe)
            probe = (clean + failing) // 2
        return widened(clean)

    def broken(self) -> SizeAssumption | None:
        """A size that the kernel was plainly written for, if the known launch goes wrong for want of it."""
        base, search = self._base, self._search
        cases = [case for case in self._upheld if self._may_be_the_size(case)]
        if base.failure or not (
            cases or (self._reductions and not self._upheld and self._reductions.unread(base))
        ):
            return None
        rounded = self.widened(1 << self._width.bit_length() - 1)
        for shape in dict.fromkeys((rounded, *search.shapes.guesses[:3])):
            if shape != self._shape and self._runner.has_budget and self._cures(self.run(shape), cases):
                return self._against(self.run(shape), cases)
        return None

    def _may_be_the_size(self, case: Candidate) -> bool:
        suspect = case.suspect
        if self._search.kernel.function.required_size or case.run.sample.ragged:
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
        """True if the other run's size seems to be the intended one: it fills the array or is the stride."""
        storage = case.suspect.storage
        if case.suspect.fault is Fault.OVERRUN:
            return storage in other.by_storage and other.extent(storage)[0] == storage.type.size
        return case.is_bad_access or self._tie(case, other.sample.local_size) is not None

    def _against(self, good: Run, cases: list[Candidate]) -> SizeAssumption | None:
        base = self._base
        if cases:
            scenario = scenario_of(cases[0])
            self.explained = cases + [case for case in self._search.size_problems(base) if case.is_local]
        elif dropped := self._reductions.dropped(base, good):
            scenario = self._reductions.scenario(base, dropped)
        else:
            return None
        failed = self.trial(base, good)
        if failed.span is None or (not cases and (scenario.guessed or scenario.guessed_data)):
            return None
        spans = dict.fromkeys(site.node.span for case in cases for site in case.suspect.sites)
        others = tuple(span for span in spans if span != failed.span)
        demand, shape = self._demand(good, cases)
        return SizeAssumption(demand, shape, failed.span, (failed, SizeTrial(shape, None)), scenario, others)

    def _demand(self, good: Run, cases: list[Candidate]) -> tuple[Demand, Shape]:
        """What runs show of the sizes that work, given one that does and the launch's that does not."""
        shape = good.sample.local_size
        overruns = any(case.fault is Fault.OVERRUN for case in cases)
        if self._reductions and not overruns and not is_power_of_two(self._width):
            half = self.run(self.widened(max(shape[self._axis] // 2, 1)))
            if self.trial(half, good).problem is None:
                return "power of two", shape
        if bound := self._bound(good, self._shape):
            return "at most" if prod(shape) < prod(self._shape) else "at least", bound
        return "sizes such as", shape

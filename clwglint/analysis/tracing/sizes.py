"""Finds the group sizes that a kernel is tied to, by running it at others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import prod
from typing import Literal

from clwglint.analysis.accesses import Site, Storage
from clwglint.analysis.slicing import Depth
from clwglint.analysis.tracing import policies, witness
from clwglint.analysis.tracing.facts import LocalUse, Scenario, SizeAssumption, SizeSurvey, SizeTrial
from clwglint.analysis.tracing.grounds import uses_data
from clwglint.analysis.tracing.local_memory import LocalMemory
from clwglint.analysis.tracing.policies import Case
from clwglint.analysis.tracing.races import scenario_of
from clwglint.analysis.tracing.runner import Run
from clwglint.analysis.tracing.search import Search
from clwglint.analysis.tracing.shapes import is_power_of_two
from clwglint.analysis.tracing.suspects import Fault, Hit
from clwglint.ir import nodes as ir
from clwglint.ir.types import Space
from clwglint.launch import Shape, as_shape
from clwglint.source import Span

_LARGEST = 1024
_SURVEYED_WIDTHS = (16, 32, 48, 64, 128, 256, 512, 1024)


class Sizes:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._runner, self._base = search.runner, search.base
        self._shape = search.base.sample.local_size
        self._axis = min(search.shapes.item_dimensions, default=0)
        self.explained: list[Case] = []  # findings that the broken assumption accounts for

    def _widened(self, width: int) -> Shape:
        return as_shape([width if d == self._axis else size for d, size in enumerate(self._shape)])

    def _run(self, shape: Shape) -> Run:
        sample = self._search.shapes.resized(self._base.sample, shape)
        width = self._shape[self._axis]
        tied = {name: shape[self._axis] for name, value in sample.inputs if value == width}
        # Local memory shows its faults in one group.
        return self._runner.run(
            sample.with_inputs(tied)._replace(groups=sample.groups[: 4 if self._strides else 1])
        )

    @cached_property
    def _strides(self) -> dict[Site, list[tuple[ir.Expr, int, int]]]:
        """For stores to buffers, each `get_group_id(d) * K` in the address."""
        stores = [site for site in self._runner.sites if site.writes and not site.is_local]
        slicer, shapes = self._runner.slicer, self._search.shapes
        found = {site: list(shapes.group_strides(slicer.address(site, Depth.DIRECT))) for site in stores[:8]}
        return {site: strides for site, strides in found.items() if strides}

    @cached_property
    def _folds(self) -> dict[Site, Storage]:
        """Stores that combine two elements of one local array, as the steps of a reduction do."""
        folds = {}
        for site in self._runner.sites:
            if site.writes and site.is_local and type(site.operation) is ir.Assign:
                value = self._runner.slicer.value(site.operation, Depth.DIRECT)
                for storage in site.storages & value.storages:
                    folds[site] = storage
        return folds

    def _unread(self, run: Run) -> dict[Site, Hit]:
        unread: dict[Site, Hit] = {}
        for storage in set(self._folds.values()).intersection(run.by_storage):
            unread |= LocalMemory(run.table(storage)).unread_stores()
        return unread

    def _dropped(self, run: Run, reference: Run) -> Hit | None:
        """A value that a reduction leaves out in one run, where in the other it leaves out none."""
        if not self._folds or run.machine.cuts.keys() & self._around_folds:
            return None
        unread = self._unread(run)
        if not unread or self._unread(reference) or not reference.reached >= run.reached:
            return None
        return min(unread.values(), key=lambda hit: hit.position)

    @cached_property
    def _around_folds(self) -> set[ir.Node]:
        storages = set(self._folds.values())
        return self._runner.outline.enclosing([s.node for s in self._runner.sites if s.storages & storages])

    def _problems(self, run: Run) -> list[Case]:
        known = {site for case in self._search.cases(self._base) for site in case.suspect.sites}
        cases = self._search.misfits(run) + [case for case in self._search.cases(run) if not case.is_misfit]
        cases = [
            case
            for case in cases
            if not case.grounds.address_inputs and not policies.flattened(case, self._search.shapes)
        ]
        return [case for case in cases if run is self._base or known.isdisjoint(case.suspect.sites)]

    def trial(self, run: Run, reference: Run) -> SizeTrial:
        shape = run.sample.local_size
        for case in self._problems(run):
            name = case.suspect.storage.variable.name
            verb = {Fault.OVERRUN: "overruns", Fault.UNSET: "reads unset parts of"}.get(
                case.suspect.fault, "races on"
            )
            return SizeTrial(shape, f"{verb} {name}", self._tie(case) or case.suspect.sites[-1].node.span)
        if dropped := self._dropped(run, reference):
            return SizeTrial(
                shape,
                f"leaves out elements of {dropped.access.storage.variable.name}",
                self._fold_span(dropped),
            )
        return SizeTrial(shape, None)

    def _tie(self, case: Case, size: Shape | None = None) -> Span | None:
        """The literal stride that makes groups overlap."""
        strides = (stride for site in case.suspect.sites for stride in self._strides.get(site, ()))
        if case.suspect.fault is not Fault.CROSS_GROUP:
            return None
        return next((node.span for node, d, stride in strides if size is None or size[d] == stride), None)

    def _fold_span(self, dropped: Hit) -> Span:
        fold = next(site for site, storage in self._folds.items() if storage is dropped.access.storage)
        loops = self._runner.outline.loops_around(fold.node)
        return (loops[0] if loops else fold.node).span

    @cached_property
    def tied_to(self) -> SizeAssumption | None:
        """For a kernel that ran clean: how it fails at twice, half and three quarters of that size."""
        base, width = self._base, self._shape[self._axis]
        fixed = any(s.space is Space.LOCAL and not s.is_argument and s.type.exact for s in base.by_storage)
        if (
            self._search.size_problems(base)
            or base.failure
            or width < 2
            or not (fixed or self._folds or self._strides)
        ):
            return None
        trials = [SizeTrial(self._shape, None)]

        def fails_at(other: int) -> bool:
            if prod(self._widened(other)) > 2 * _LARGEST or not self._runner.has_budget:
                return False
            trials.append(self.trial(self._run(self._widened(other)), base))
            return trials[-1].problem is not None

        too_large = fails_at(2 * width)
        too_small = (fixed or bool(self._folds)) and fails_at(width // 2)
        kind: Literal["exactly", "at most", "at least", "power of two"]
        if too_large and too_small:
            kind = "exactly"
        elif (
            self._folds
            and not too_small
            and width >= 4
            and is_power_of_two(width)
            and fails_at(width * 3 // 4)
        ):
            kind = "power of two"
        elif too_large or too_small:
            kind = "at most" if too_large else "at least"
        else:
            return None
        spans = [trial.span for trial in trials if trial.span]
        return SizeAssumption(kind, self._shape, spans[-1 if kind == "power of two" else 0], tuple(trials))

    def broken(self) -> SizeAssumption | None:
        """For a launch that goes wrong: a size that the kernel was plainly written for."""
        base, kernel = self._base, self._search.kernel
        items = base.sample.items
        cases = [
            c for c in self._search.upheld if (c.is_misfit and c.suspect.hits[0].lane < items) or self._tie(c)
        ]
        if kernel.function.required_size or any(
            case.suspect.storage.is_argument and case.is_misfit and case.suspect.fault is Fault.OVERRUN
            for case in cases
        ):
            cases = []
        if base.failure or not (cases or (self._folds and not self._search.upheld and self._unread(base))):
            return None
        width = self._shape[self._axis]
        rounded = [] if is_power_of_two(width) else [self._widened(1 << width.bit_length() - 1)]
        for shape in dict.fromkeys((*rounded, *self._search.shapes.guesses[:3])):
            if (
                shape != self._shape
                and self._runner.has_budget
                and (found := self._against(self._run(shape), cases))
            ):
                return found
        return None

    def _against(self, good: Run, cases: list[Case]) -> SizeAssumption | None:
        base, shape = self._base, good.sample.local_size
        if self._search.size_problems(good) or good.failure or not good.reached >= base.reached:
            return None
        if not all(self._is_natural(good, case) for case in cases):
            return None
        failed = self.trial(base, good)
        if failed.span is None:
            return None
        scenario = scenario_of(cases[0]) if cases else self._fold_scenario()
        if not cases and (scenario.guessed or scenario.guessed_data):
            return None
        self.explained = cases + [
            case for case in self._search.size_problems(base) if case.is_local and cases
        ]
        kind: Literal["exactly", "at most", "at least", "power of two"] = "at least"
        if not is_power_of_two(self._shape[self._axis]) and self._folds and self._works_for_halves(good):
            kind = "power of two"
        elif prod(shape) < prod(self._shape):
            kind = "at most"
        spans = dict.fromkeys(site.node.span for case in cases for site in case.suspect.sites)
        others = tuple(span for span in spans if span != failed.span)
        return SizeAssumption(kind, shape, failed.span, (failed, SizeTrial(shape, None)), scenario, others)

    def _works_for_halves(self, good: Run) -> bool:
        half = self._run(self._widened(max(good.sample.local_size[self._axis] // 2, 1)))
        return self.trial(half, good).problem is None and not any(
            c.suspect.fault is Fault.OVERRUN for c in self.explained
        )

    def _fold_scenario(self) -> Scenario:
        slicer, storages = self._runner.slicer, set(self._folds.values())
        sites = [site for site in self._runner.sites if site.storages & storages]
        paths = [slicer.address(site) for site in sites]
        paths += [slicer.control(site.node) for site in sites if not site.writes]
        return witness.scenario(self._runner, self._base, paths, [0], 0)

    def _is_natural(self, good: Run, case: Case) -> bool:
        """Any small group stays inside an array, so the size must be one that fills it."""
        storage = case.suspect.storage
        if case.suspect.fault is Fault.OVERRUN:
            return storage in good.by_storage and _extent(good, storage)[0] == storage.type.size
        return case.is_misfit or self._tie(case, good.sample.local_size) is not None

    def local_use(self, run: Run) -> Iterator[tuple[ir.Variable, LocalUse]]:
        slicer, kernel = self._runner.slicer, self._search.kernel
        for storage in run.by_storage:
            if storage.space is Space.LOCAL and storage.is_argument:
                size, site = _extent(run, storage)
                address = slicer.address(site)
                is_guess = bool(self._runner.guessed(address)) or uses_data(address) or address.is_opaque
                is_guess |= kernel.local_size is None or not site.node.type.exact
                yield storage.variable, LocalUse(size, site.node.span, is_guess)

    def survey(self) -> SizeSurvey:
        kernel, base = self._search.kernel, self._base
        x, y, z = self._shape
        shapes = [self._shape, *map(self._widened, _SURVEYED_WIDTHS)]
        if x > 1 and y > 1:
            halved = [(max(x >> (step + 1) // 2, 1), max(y >> step // 2, 1), z) for step in range(1, 5)]
            shapes = [self._shape, *halved, (2 * x, y, z), (2 * x, 2 * y, z)]
        shapes = [shape for shape in shapes if prod(shape) <= max(_LARGEST, prod(self._shape))]
        assumption = self.broken() if kernel.local_size else None
        assumption = assumption or self.tied_to
        runs = [base if shape == self._shape else self._run(shape) for shape in sorted(set(shapes), key=prod)]
        reference = self._run(assumption.size) if assumption and assumption.broken_by else base
        runs = [run for run in runs if run.failure is None]
        return SizeSurvey(
            trials=[self.trial(run, reference) for run in runs],
            assumption=assumption,
            local_growth=dict(self._growth(runs)),
        )

    def _growth(self, runs: list[Run]) -> Iterator[tuple[ir.Variable, tuple[int, int]]]:
        slicer = self._runner.slicer
        for storage in self._base.by_storage:
            if storage.space is not Space.LOCAL or not storage.is_argument:
                continue
            addresses = [slicer.address(site) for site in self._runner.sites if storage in site.storages]
            if self._runner.guessed(*addresses) or any(map(uses_data, addresses)):
                continue
            points = [
                (run.sample.items, _extent(run, storage)[0]) for run in runs if storage in run.by_storage
            ]
            points = [(items, size) for items, size in points if is_power_of_two(items)] or points
            if points:
                (least, start), (most, end) = points[0], points[-1]
                slope = (end - start) // (most - least) if most > least else 0
                if all(size == start + slope * (items - least) for items, size in points):
                    yield storage.variable, (slope, start - slope * least)


def _extent(run: Run, storage: Storage) -> tuple[int, Site]:
    """The bytes up to the furthest access, and its site."""
    table = run.table(storage)
    furthest = Hit.at(table, int(table.cell.argmax()))
    return furthest.offset + table.cell_size, furthest.access.site

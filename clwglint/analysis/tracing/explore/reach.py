"""Finds samples that run the code which the first sample passed by.

For a node that did not run, find the test that always went the other way, and try the openings of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from clwglint.analysis.affine.own_elements import writes_only_own_elements
from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.explore.guards import Guard, Guards
from clwglint.analysis.tracing.explore.openings import Openings
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, Shapes, dimensions
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind

_MOST_RUNS = 12
_MOST_RUNS_FOR_BUFFERS = 6
_MOST_RUNS_FOR_STORES = 2
_MOST_TARGETS = 64
_DEEPEST = 6


class Reach:
    def __init__(self, runner: Runner, shapes: Shapes) -> None:
        self._runner, self._shapes = runner, shapes
        self._openings = Openings(runner, shapes)
        self._guards = Guards(runner.outline)
        self._opened: dict[tuple[Sample, Guard], Run | None] = {}
        self.runs: list[Run] = []  # the base run first
        self.reached: set[ir.Expr] = set()

    @cached_property
    def essentials(self) -> list[ir.Expr]:
        """The barriers, copies and accesses of local memory."""
        local = [site.node for site in self._runner.sites if site.is_local]
        return [*self._runner.kernel.calls(Kind.BARRIER, Kind.ASYNC_COPY), *dict.fromkeys(local)]

    @cached_property
    def _buffer_accesses(self) -> list[ir.Expr]:
        """The accesses of each written buffer, unless their form shows that every item keeps to its own."""
        kernel, sites = self._runner.kernel, [site for site in self._runner.sites if not site.is_local]
        missed = {storage for site in sites if site.node not in self.reached for storage in site.storages}
        by_buffer = [
            [site for site in sites if storage in site.storages] for storage in sorted(missed, key=hash)
        ]
        open_ = (each for each in by_buffer if not all(site.atomic for site in each))
        return [site.node for each in open_ if not writes_only_own_elements(kernel, each) for site in each]

    def add(self, sample: Sample) -> None:
        """Count a sample's run among those that are judged, if it was made or the budget allows it."""
        if (sample in self._runner.runs or self._runner.has_budget) and (
            run := self._runner.run(sample)
        ) not in self.runs:
            self.runs.append(run)
            self.reached |= run.reached

    def past_flags(self, sample: Sample) -> Sample:
        """The sample with each flag set that only switches code on, as in `if (*done) return;`."""
        runner, run = self._runner, self._runner.run(sample)
        tried: set[Guard] = set()
        for target in [*self.essentials, *(site.node for site in runner.sites)][:_MOST_TARGETS]:
            while target not in run.reached and len(tried) < _DEEPEST:
                parts = self._guards.blocking(target, run)
                if not parts or parts[0] in tried or not runner.is_flag(parts[0].test):
                    break
                tried.add(parts[0])
                if (other := self._open(run, parts)) and other.reached > run.reached:
                    run = run if runner.contrived_tests(other.sample) else other
        return run.sample

    def cover_all(self) -> None:
        """Add runs until every barrier and every access that may collide has run, within the caps."""
        self._cover(self.essentials, _MOST_RUNS)
        self._cover(self._buffer_accesses, _MOST_RUNS_FOR_BUFFERS)
        self._repeat_loops()
        self._crowd_stores()
        self._join_accesses()

    def _crowd_stores(self) -> None:
        """Add runs in which all items pass the tests of data that let only a lone item get to a store."""
        for store in self._stores_to_force():
            run = next(run for run in self.runs if store in run.by_site)
            tested = (
                guard for guard in self._guards.on_the_way(store.node) if guard.test in run.machine.tests
            )
            self._force(
                run, (each for each in tested if not any(map(each.is_passed_by_neighbours_in, self.runs)))
            )

    def _join_accesses(self) -> None:
        """Add runs with both a store and another access, where data let each run only without the other."""
        for store in self._stores_to_force():
            runs = [run for run in self.runs if store in run.by_site]
            apart = (site for site in self._sharing(store) if not any(site in run.by_site for run in runs))
            if other := next((site for site in apart if site.node in self.reached), None):
                # Only data that each item loads for itself can pass two tests that exclude each other.
                guards = self._guards.on_the_way(other.node)
                self._force(runs[0], (guard for guard in guards if self._openings.has_own_data(guard.test)))

    def _stores_to_force(self) -> Iterator[Site]:
        """The stores that ran and may collide, for as long as few runs have been added for them."""
        runner, limit = self._runner, len(self._runner.runs) + _MOST_RUNS_FOR_STORES
        stores = [site for site in runner.sites if site.writes and site.node in self.reached]
        for store in stores[:_MOST_TARGETS] if runner.slice.loads else ():
            has_run = any(store in run.by_site for run in self.runs)  # a malformed copy stores nothing
            if has_run and len(runner.runs) < limit and not all(site.atomic for site in self._sharing(store)):
                yield store

    def _sharing(self, site: Site) -> Iterator[Site]:
        return (other for other in self._runner.sites if not other.storages.isdisjoint(site.storages))

    def _force(self, run: Run, guards: Iterable[Guard]) -> None:
        """Add a run like this one, in which those of the guards that test data are passed by force."""
        tests_data = (guard for guard in guards if self._runner.slicer.value(guard.test).loads)
        forced = {guard.test: guard.outcome for guard in tests_data if self._openings.may_force(guard.test)}
        if forced:
            self.add(run.sample._replace(forced=tuple((forced | dict(run.sample.forced)).items())))

    def _repeat_loops(self) -> None:
        """Add a run in which the loops around barriers go round again, where a guessed step was too long."""
        runner, sample = self._runner, self.runs[0].sample
        around = runner.outline.enclosing([node for node in self.essentials if node in self.reached])
        repeated = {loop for run in self.runs for loop in run.machine.repeated}
        steps = [loop.step for loop in runner.outline.of(ir.Loop) if loop in around and loop not in repeated]
        added = (step.value for step in steps if type(step) is ir.Assign and step.op in ("+", "-"))
        if names := runner.guessed(*(runner.slicer.value(value, Depth.DIRECT) for value in added)):
            self.add(sample.with_inputs(dict.fromkeys(names, sample.local_size[0])))

    def unreached(self) -> Iterator[ir.Expr]:
        """The barriers and accesses that no run got to, though some launch could."""
        runner = self._runner
        targets = dict.fromkeys((*self.essentials, *self._buffer_accesses))
        for node in islice((node for node in targets if node not in self.reached), _MOST_TARGETS):
            parts = self._guards.blocking(node, self.runs[0])
            test = runner.slicer.value(parts[0].test) if parts else runner.slicer.control(node)
            # A test of the size itself is there for other launches than ours.
            needs_ids = not dimensions(test.builtins, ("get_local_size",)) and (
                (dimensions(test.builtins, ITEM_IDS) and not runner.kernel.local_size)
                or (dimensions(test.builtins, GROUP_IDS) and not self._runs_every_group)
            )
            was_cut = not test.kept.isdisjoint(self.runs[0].machine.cuts)
            if runner.guessed(test) or test.loads or test.is_opaque or needs_ids or was_cut:
                yield node

    @property
    def _runs_every_group(self) -> bool:
        return self._shapes.global_size is not None and self.runs[0].has_every_group

    def _cover(self, targets: list[ir.Expr], most_runs: int) -> None:
        limit = len(self._runner.runs) + most_runs
        for target in islice((node for node in targets if node not in self.reached), _MOST_TARGETS):
            run: Run | None = self.runs[0]
            for _ in range(_DEEPEST):
                if run is None or target in self.reached or len(self._runner.runs) >= limit:
                    break
                parts = self._guards.blocking(target, run)
                if run := self._open(run, parts) if parts else None:
                    self.add(run.sample)

    def _open(self, run: Run, parts: list[Guard]) -> Run | None:
        """A run like this one in which some item passes the first of the parts; None if none is found."""
        key = (run.sample, parts[0])
        if key not in self._opened:
            samples = self._openings.attempts(run, parts)
            runs = (self._runner.run(sample) for sample in samples if self._runner.has_budget)
            self._opened[key] = next(filter(parts[0].is_passed_in, runs), None)
        return self._opened[key]

"""Finds the values that a reduction leaves out, as a halving loop does in a group of 48."""

from __future__ import annotations

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.local_memory import LocalMemory
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.facts import LostPartial, Scenario
from clwglint.analysis.tracing.judge import witness
from clwglint.ir import nodes as ir
from clwglint.source import Span


class Reductions:
    """The stores that combine elements of one local array. False if the kernel has none."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._steps: dict[Storage, list[Site]] = {}
        for site in runner.sites:
            if site.writes and site.is_local and type(site.operation) is ir.Assign:
                value = runner.slicer.value(site.operation, Depth.DIRECT)
                for storage in site.storages & value.storages:
                    reads = (
                        other for other in runner.sites if storage in other.storages and not other.writes
                    )
                    # A sum that only ever adds to its own element combines nothing.
                    spellings = (read.node.span.text for read in reads if read.node in value.needed)
                    if site.node.span.macro or any(text != site.node.span.text for text in spellings):
                        self._steps.setdefault(storage, []).append(site)
        self._sites = [site for site in runner.sites if not site.storages.isdisjoint(self._steps)]

    def __bool__(self) -> bool:
        return bool(self._steps)

    def lost_partial(self, run: Run) -> LostPartial | None:
        """A partial result that nothing reads, because the next step has too few items to take them all."""
        if self._was_cut(run):
            return None
        log, items = run.machine.log, run.sample.items
        for hit in filter(self._is_partial_result, self.unread(run)):
            storage = hit.access.storage
            steps = [at for at in run.by_storage[storage] if log[at].site in self._steps[storage]]
            counts = [int(log[at].mask[:items].sum()) for at in steps]
            step = steps.index(hit.position)
            previous, count, following = [2 * items, *counts, 0][step : step + 3]
            if hit.lane < items and 2 * following + 1 == count < previous and following:
                scenario = self.scenario(run, hit)
                if not scenario.guessed and not scenario.guessed_data:
                    element = witness.element(storage, hit.offset, hit.access.size)
                    return LostPartial(self.span(hit), element, witness.access(run, hit), count, scenario)
        return None

    def _was_cut(self, run: Run) -> bool:
        return bool(run.machine.cuts.keys() & self._runner.outline.enclosing([s.node for s in self._sites]))

    def unread(self, run: Run) -> list[Hit]:
        """For each store to a reduced array, one whose value nothing reads."""
        used = (storage for storage in self._steps if storage in run.by_storage)
        unread = (hit for storage in used for hit in LocalMemory(run.table(storage)).unread_stores())
        return [hit for hit in unread if not self._may_be_spare(hit)]

    def _may_be_spare(self, hit: Hit) -> bool:
        """True for a copy of a total that the item keeps, or the padding in `lid < 64 ? x : 0`."""
        store = hit.access.site.operation
        value = store.value if type(store) is ir.Assign and store.op is None else None
        if type(value) is ir.Conditional:
            return not self._runner.slicer.value(value.condition).inputs
        return isinstance(value, ir.IntLiteral | ir.FloatLiteral) or (
            type(value) is ir.VarRef and self._is_partial_result(hit)
        )

    def dropped(self, run: Run, reference: Run) -> Hit | None:
        """A value that nothing reads in one run, where in the other everything is read."""
        if self._was_cut(run):
            return None
        unread = self.unread(run)
        if not unread or self.unread(reference) or not reference.reached >= run.reached:
            return None
        if all(map(self._is_past_the_data, unread)):
            return None
        return max(unread, key=lambda hit: (self._is_partial_result(hit), -hit.position))

    def _is_past_the_data(self, hit: Hit) -> bool:
        """True if arguments decide who reads an element, and no step passes values between items."""
        slicer, storage = self._runner.slicer, hit.access.storage
        reads = [site for site in self._sites if not site.writes and storage in site.storages]
        between_barriers = self._runner.outline.enclosing([*self._runner.converging_calls])
        is_stepwise = any(
            loop in between_barriers
            for step in self._steps[storage]
            for loop in self._runner.outline.loops_around(step.node)
        )
        return not is_stepwise and all(slicer.control(site.node).inputs for site in reads)

    def _is_partial_result(self, hit: Hit) -> bool:
        return hit.access.site in self._steps[hit.access.storage]

    def span(self, dropped: Hit) -> Span:
        """The loop of the reduction, or its first step."""
        step = self._steps[dropped.access.storage][0].node
        return [*self._runner.outline.loops_around(step), step][0].span

    def scenario(self, run: Run, dropped: Hit) -> Scenario:
        slicer = self._runner.slicer
        reads = [slicer.control(site.node) for site in self._sites if not site.writes]
        found = witness.scenario(self._runner, run, [slicer.addresses(self._sites), *reads], [0], 0)
        # A first value that is left out may be padding.
        return found._replace(certain=found.certain and self._is_partial_result(dropped))

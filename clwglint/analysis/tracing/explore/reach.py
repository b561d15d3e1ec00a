"""Finds samples that run the code which the first sample passed by.

For a node that did not run, find the test that always went the other way. Change the arguments, the data
or the groups that it depends on, and failing that, force its outcome.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from clwglint.analysis.affine.own_elements import writes_only_own_elements
from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.execute.sample import Data, Sample, Scale
from clwglint.analysis.tracing.explore.guards import Guard, Guards
from clwglint.analysis.tracing.explore.runner import Run, Runner
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, Shapes, dimensions, literal_operand
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Scalar
from clwglint.ir.walk import walk
from clwglint.launch import as_shape

_MOST_RUNS = 12
_MOST_RUNS_FOR_BUFFERS = 6
_MOST_RUNS_FOR_LONE_STORES = 2
_MOST_TARGETS = 64
_DEEPEST = 6
_FAR = 1 << 20
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


class Reach:
    def __init__(self, runner: Runner, shapes: Shapes) -> None:
        self._runner, self._shapes = runner, shapes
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

    def _crowd_stores(self) -> None:
        """Add runs in which all items pass the tests of data that let only a lone item get to a store."""
        runner, limit = self._runner, len(self._runner.runs) + _MOST_RUNS_FOR_LONE_STORES
        stores = [site for site in runner.sites if site.writes and site.node in self.reached]
        for site in stores[:_MOST_TARGETS]:
            if (
                len(runner.runs) < limit
                and runner.slicer.control(site.node).loads
                and self._may_collide(site)
            ):
                run = next(run for run in self.runs if site in run.by_site)
                narrow = [
                    (guard.test, guard.outcome)
                    for guard in self._guards.on_the_way(site.node)
                    if guard.test in run.machine.tests and runner.slicer.value(guard.test, Depth.DIRECT).loads
                    if self._may_force(guard.test)
                    and not any(map(guard.is_passed_by_neighbours_in, self.runs))
                ]
                if narrow:
                    self.add(run.sample._replace(forced=tuple(dict((*run.sample.forced, *narrow)).items())))

    def _may_collide(self, store: Site) -> bool:
        """False for an atomic that only other atomics share its memory with."""
        alike = (site for site in self._runner.sites if not site.storages.isdisjoint(store.storages))
        return not all(site.atomic for site in alike)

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
            runs = (self._runner.run(each) for each in self._attempts(run, parts) if self._runner.has_budget)
            self._opened[key] = next(filter(parts[0].is_passed_in, runs), None)
        return self._opened[key]

    def _attempts(self, run: Run, parts: list[Guard]) -> Iterator[Sample]:
        """The samples that may turn the first of the parts, the most natural first."""
        runner, sample, guard = self._runner, run.sample, parts[0]
        whole = runner.slicer.value(guard.test)
        is_search = type(guard.test) is ir.Binary and guard.test.op in ("==", "!=") and bool(whole.loads)
        if not is_search:
            yield from (sample.with_inputs(values) for values in self._solutions(sample, guard) if values)
        cut = [loop for loop in run.machine.cuts if loop in whole.kept and _is_counted(loop)]
        if cut and not sample.last_passes:
            yield sample._replace(last_passes=tuple(cut))
        if len(runner.guessed(whole)) > 2 and not is_search:
            yield sample._replace(scale=Scale.MODERATE)
        if whole.loads and sample.data is not Data.SMALL:
            yield sample._replace(data=Data.SMALL)
        if self._may_force(guard.test):
            forced = (part for part in parts if self._may_force(part.test))
            yield sample._replace(forced=(*sample.forced, *((part.test, part.outcome) for part in forced)))
        elif whole.loads:
            yield sample._replace(data=Data.ZEROS)
        yield from self._with_named_group(sample, guard)
        if runner.kernel.local_size is None and whole.builtins:
            larger = [shape for shape in self._shapes.guesses if shape != sample.local_size]
            yield from (self._shapes.resized(sample, shape) for shape in sorted(larger)[-1:])

    def _may_force(self, test: ir.Expr) -> bool:
        """False for a test of an id, since forcing that would let every item do what one was meant to."""
        runner = self._runner
        whole, direct = runner.slicer.value(test), runner.slicer.value(test, Depth.DIRECT)
        if not dimensions(direct.builtins, ITEM_IDS):
            return bool(whole.loads or whole.is_opaque or runner.guessed(whole))
        if bool(whole.loads) and runner.uniformity.scope(test) >= Scope.GROUP:
            return True
        # A hash of the id may match in any item, but `lid == winner[0]` holds in one.
        comparisons = [n for n in direct.needed if type(n) is ir.Binary and n.op in _COMPARISONS]
        return bool(comparisons) and not any(map(self._picks_an_item, comparisons))

    def _picks_an_item(self, comparison: ir.Binary) -> bool:
        """True if a comparison is of an id, and not with data that each item loads for itself."""
        slicer, whole = self._runner.slicer, self._runner.slicer.value(comparison, Depth.DIRECT)
        has_own_data = any(dimensions(slicer.value(load).builtins, ITEM_IDS) for load in whole.loads)
        return bool(dimensions(whole.builtins, ITEM_IDS)) and not has_own_data

    def _with_named_group(self, sample: Sample, guard: Guard) -> Iterator[Sample]:
        """A sample with the group that a test such as `get_group_id(0) == 37` asks for, and the next one."""
        found = literal_operand(guard.test) if type(guard.test) is ir.Binary else None
        calls = self._runner.slicer.value(found[0], Depth.DIRECT).builtins if found else []
        if not found or len(calls) != 1 or not 0 < found[1] < _FAR:
            return
        for d in dimensions(calls, GROUP_IDS):
            width = sample.local_size[d]
            group = found[1] // width if dimensions(calls, ITEM_IDS) else found[1]
            sizes = [max(size, (group + 2) * width * (at == d)) for at, size in enumerate(sample.global_size)]
            total = sample.global_size if self._shapes.global_size else as_shape(sizes)
            groups = [as_shape([0] * d + [at], 0) for at in (0, group, group + 1) if at * width < total[d]]
            yield sample._replace(global_size=total, groups=tuple(dict.fromkeys(groups)))

    def _solutions(self, sample: Sample, guard: Guard) -> Iterator[dict[str, int]]:
        """Values of the guessed inputs that may turn a test, the likeliest first."""
        slicer, (test, wanted), width = self._runner.slicer, guard, sample.local_size[0]

        def setting(expression: ir.Expr, value: int) -> dict[str, int]:
            return dict.fromkeys(self._runner.guessed(slicer.value(expression, Depth.DIRECT)), value)

        if isinstance(wanted, ir.Case):
            yield setting(test, guard.outcome)
        elif type(test) is ir.Binary and test.op in ("<", "<=", ">", ">="):
            low, high = (test.left, test.right) if (test.op[0] == "<") == wanted else (test.right, test.left)
            yield setting(high, _FAR) | setting(low, 1)
            yield setting(high, 1) | setting(low, 0)
            yield setting(low, _FAR) | setting(high, width - 1)
        elif dimensions(slicer.value(test, Depth.DIRECT).builtins, ITEM_IDS):
            # `lid + 1 == n` names an item, and the first would leave the others nothing to do.
            yield from (setting(test, value) for value in dict.fromkeys((width - 1, 0, width + 1)))
        else:
            found = (
                literal_operand(test) if type(test) is ir.Binary and test.op in ("==", "!=", "&") else None
            )
            yield from (
                setting(test, value) for value in dict.fromkeys((found[1] if found else 0, 1, width + 1))
            )
        # The test may use a flag that other tests have set.
        if not any(setting(test, 0)) and type(test) is not ir.Binary:
            names = self._runner.guessed(slicer.value(test))
            yield from (dict.fromkeys(names, value) for value in (width - 1, 0))


def _is_counted(loop: ir.Loop) -> bool:
    """True if a loop adds to an `int` or `long` in each pass, and can be tested without touching memory."""
    match loop.step, loop.condition:
        case ir.Assign(op="+" | "-", target=ir.VarRef(type=Scalar(size=4 | 8))), ir.Binary(
            op="<" | "<=" | ">" | ">="
        ) as test:
            return not any(isinstance(node, ir.Assign | ir.Call | ir.Index) for node in walk(test))
    return False

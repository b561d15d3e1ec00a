"""Chooses the runs whose suspects are judged: a launch that suits the kernel, and others to reach more."""

from __future__ import annotations

from functools import cached_property
from itertools import islice

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.sample import Data, Sample
from clwglint.analysis.tracing.explore.ragged import ragged_samples
from clwglint.analysis.tracing.explore.reach import Reach
from clwglint.analysis.tracing.explore.runner import Runner, constant_storages
from clwglint.analysis.tracing.explore.shapes import Shapes
from clwglint.analysis.tracing.explore.unset_flow import UnsetFlow
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.tracing.judge import challenges, excuses, unused_dimensions
from clwglint.analysis.tracing.judge.candidates import Candidate, SuspectSlices, uses_data
from clwglint.analysis.tracing.judge.conditions.unseen import follows_a_cut_loop
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir.types import Space

_MOST_STEERING = 48  # more suspects say no more about a launch
_MOST_EXAMINED = 2000
_MOST_REFITS = 5


class Search:
    def __init__(
        self, kernel: LaunchedKernel, uniformity: Uniformity, valued: frozenset[Storage] = frozenset()
    ) -> None:
        self.kernel = kernel
        self.runner = Runner(kernel, uniformity, valued)
        self.shapes = Shapes(self.runner)
        self.discarded: list[Run] = []  # guessed launches that gave way to one that suits the kernel better
        self._reach = Reach(self.runner, self.shapes)
        self._flow = UnsetFlow(self.runner)
        self._candidates: dict[Run, list[Candidate]] = {}
        self._steering: dict[Run, list[Candidate]] = {}
        self._slices: dict[tuple[Fault, tuple[Site, ...]], SuspectSlices] = {}

    def candidates(self, run: Run) -> list[Candidate]:
        """Every suspect of a run, in the order in which the run completes them."""
        if run not in self._candidates:
            self._candidates[run] = []
            for suspect in sorted(run.suspects, key=lambda found: found.hits[-1].position):
                slices = self._slices.setdefault(
                    (suspect.fault, suspect.sites), SuspectSlices(self.runner, suspect)
                )
                self._candidates[run].append(Candidate(self, run, suspect, slices))
        return self._candidates[run]

    def steering(self, run: Run) -> list[Candidate]:
        """The suspects that count against a run's launch."""
        if run not in self._steering:
            examined = self.candidates(run)[:_MOST_EXAMINED]
            self._steering[run] = list(islice(filter(excuses.steers_search, examined), _MOST_STEERING))
        return self._steering[run]

    def bad_accesses(self, run: Run) -> list[Candidate]:
        """The overruns and unset reads of a run. An unset read that is also part of a race is left out."""
        racing = {site for each in self.steering(run) if not each.is_bad_access for site in each.sites}
        return [
            each
            for each in self.steering(run)
            if each.fault is Fault.OVERRUN or (each.is_bad_access and each.sites[0] not in racing)
        ]

    def size_problems(self, run: Run) -> list[Candidate]:
        """The suspects that another local size might cure: none at made-up indices or guessed strides."""
        direct = (each for each in self.steering(run) if not each.meets_by_chance)
        return [each for each in direct if each.is_local or not each.slices.address_inputs]

    @cached_property
    def base(self) -> Run:
        """The run that suits the kernel best, and that the others are variations of."""
        shapes = [self.kernel.local_size] if self.kernel.local_size else self.shapes.guesses
        start = self._reach.past_flags(self.shapes.sample(shapes[0]))
        tried: list[Run] = []
        for shape in shapes:
            run = self._fitted(self.shapes.resized(start, shape))
            if not any(challenges.is_too_small(run, c) for other in tried for c in self.size_problems(other)):
                tried.append(run)
                if not self.size_problems(run):
                    break
            if not self.runner.has_budget:
                break
        best = min(tried, key=self._badness)
        base = best if self.kernel.local_size else self._with_fewer_rows(best)
        self.discarded = [run for run in dict.fromkeys((*self.discarded, *tried)) if run is not base]
        return base

    def _with_fewer_rows(self, run: Run) -> Run:
        """A run of a lower group, if that stops its rows of items from storing over one another."""
        overlapping = any(each.is_write_write for each in self.size_problems(run))
        x, y, z = run.sample.local_size
        for rows in (y // 2, y // 4, y // 8) if overlapping and x > 1 else ():
            if rows > 1 and self.runner.has_budget:
                other = self.runner.run(self.shapes.resized(run.sample, (x, rows, z)))
                if not any(each.is_write_write or each.is_bad_access for each in self.size_problems(other)):
                    return other
        return run

    def _badness(self, run: Run) -> tuple[int, ...]:
        unreached = sum(node not in run.reached for node in self._reach.essentials)
        return run.failure is not None, bool(self.bad_accesses(run)), unreached, bool(self.size_problems(run))

    def _fitted(self, sample: Sample) -> Run:
        """A run of the sample without unused dimensions, and with arguments shrunk that overrun an array."""
        run = self.runner.run(sample)
        for _ in range(_MOST_REFITS):
            flatter = next(filter(None, map(unused_dimensions.flattened, self.steering(run))), None)
            better = self.runner.run(flatter) if flatter else self._with_smaller_arguments(run)
            if better is None:
                break
            self.discarded.append(run)
            run = better
        return run

    def _with_smaller_arguments(self, run: Run) -> Run | None:
        bad, sample = self.bad_accesses(run), run.sample
        names = next((each.slices.address_inputs for each in bad if each.slices.address_inputs), [])
        for value in dict.fromkeys((sample.local_size[0], 2)) if names else ():
            if self.runner.has_budget:
                other = self.runner.run(sample.with_inputs(dict.fromkeys(names, value)))
                if len(self.bad_accesses(other)) < len(bad) and other.reached >= run.reached:
                    return other
        return None

    @cached_property
    def reach(self) -> Reach:
        """The base run, and those that reach more code or try other data and sizes."""
        reach, sample = self._reach, self.base.sample
        reach.add(sample)
        if self.base.failure:
            return reach
        reach.cover_all()
        self._try_other_data()
        if self._flags_set_by_data:
            reach.add(sample._replace(data=Data.ZEROS))
        if self.base.machine.cuts:
            self._try_small_arguments()
        overruns = self.base.suspected[Fault.OVERRUN]
        for ragged in ragged_samples(self.runner, sample):
            # A size at which an array is overrun is not one that the kernel is meant for.
            if self.runner.has_budget and self.runner.run(ragged).suspected[Fault.OVERRUN] <= overruns:
                reach.add(ragged)
        return reach

    def _try_other_data(self) -> None:
        """Add runs in which loaded indices repeat and loaded offsets are small, so that accesses meet."""
        reach, runner, slicer = self._reach, self.runner, self.runner.slicer
        indirect = [site for site in runner.sites if site.writes or not site.is_local]
        addresses = slicer.addresses(indirect)
        sample = max(reach.runs, key=lambda run: sum(site in run.by_site for site in indirect)).sample
        sample = sample if not sample.forced else self.base.sample
        if uses_data(addresses):
            reach.add(sample._replace(data=Data.SMALL))
        if offsets := [name for name in runner.guessed(addresses) if slicer.shared_loads.is_name(name)]:
            reach.add(sample.with_inputs({name: 2 + at for at, name in enumerate(offsets)}))

    def _try_small_arguments(self) -> None:
        """Add runs with small arguments. Large ones spread items over a local array and leave loops cut."""
        runner, sample = self.runner, self.base.sample
        addresses = runner.slicer.addresses((site for site in runner.sites if site.is_local), Depth.DIRECT)
        free = set(runner.guessed(addresses)) - dict(sample.inputs).keys() - runner.macros
        if not free:
            return
        self._reach.add(sample.with_inputs(dict.fromkeys(free, 2)))
        # That gives a tree one level, and a collision that a cut loop left open may lie between two.
        races = (each for each in self.candidates(self.base)[:_MOST_STEERING] if each.is_missing_barrier)
        if any(map(follows_a_cut_loop, races)):
            two_for_each_item = sample.with_inputs(dict.fromkeys(free, 2 * sample.local_size[0]))
            self._reach.add(two_for_each_item._replace(has_longer_loops=True))

    @cached_property
    def _flags_set_by_data(self) -> set[Storage]:
        """The local flags that are raised for some data, and cleared nowhere."""
        runner = self.runner
        flags = {flag for flag in constant_storages(runner.sites) if flag.space is Space.LOCAL}
        for site in runner.sites:
            is_store = site.sets and not flags.isdisjoint(site.storages)
            if is_store and not uses_data(runner.slicer.control(site.node)):
                flags -= site.storages
        return flags

    def is_unraised_flag(self, unset: Candidate) -> bool:
        """True if an unset read is of a flag that is never cleared, in a run whose data never raises it."""
        run, storage = unset.run, unset.suspect.storage
        is_stored = any(run.machine.log[at].site.writes for at in run.by_storage[storage])
        return storage in self._flags_set_by_data and not is_stored

    def is_unset_only_if_ragged(self, unset: Candidate) -> bool:
        """True if a read is unset at a ragged size, and its variable was read cleanly in full groups."""
        storage = unset.suspect.storage
        in_base = any(
            each.is_bad_access and each.suspect.storage is storage for each in self.steering(self.base)
        )
        ragged, runner = unset.run.sample.ragged, self.runner
        # Another argument that places the stores may have to agree with the bound, as its logarithm does.
        placing = runner.guessed(runner.slicer.addresses(unset.slices.sites[1:], Depth.DIRECT))
        return (
            bool(ragged) and storage in self.base.by_storage and not in_base and set(placing) <= set(ragged)
        )

    def is_harmless(self, unset: Candidate) -> bool:
        """True if an unset read reaches no result. If that cannot be told, only a ragged size is doubted."""
        reaches = self._flow.reaches_a_result(unset.run, unset.suspect.hits[0])
        return bool(unset.run.sample.ragged) if reaches is None else not reaches

    def is_harmless_so_far(self, unset: Candidate) -> bool:
        """True if an unset read reached no result in the passes of the loops that were run."""
        return self._flow.reaches_none_so_far(unset.run, unset.suspect.hits[0])

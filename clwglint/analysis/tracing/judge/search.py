"""The search through samples: settle on a plausible launch, reach all the code, challenge each suspect."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.suspects import Fault
from clwglint.analysis.tracing.execute.sample import Data, Sample
from clwglint.analysis.tracing.explore.reach import Reach
from clwglint.analysis.tracing.explore.runner import Run, Runner, constant_storages
from clwglint.analysis.tracing.explore.shapes import Shapes
from clwglint.analysis.tracing.judge import policies
from clwglint.analysis.tracing.judge.candidates import Candidate, SuspectSlices, uses_data
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space

# A kernel with more is beyond help from a longer list.
_MOST_SUSPECTS = 48
_MOST_REFITS = 5
_WEIGHTY_CHALLENGES = 5
_STEPS_OF_A_SHORT_RUN = 100


def search_kernel(kernel: LaunchedKernel, uniformity: Uniformity) -> Search:
    """What goes into a buffer is most of a kernel's work, so it is computed only if a verdict hangs on it."""
    search = Search(kernel, uniformity)
    unvalued = {case.suspect.storage for case in search.upheld if case.suspect.storage in case.run.unvalued}
    return Search(kernel, uniformity, frozenset(unvalued)) if unvalued else search


class Search:
    def __init__(
        self, kernel: LaunchedKernel, uniformity: Uniformity, valued: frozenset[Storage] = frozenset()
    ) -> None:
        self.kernel = kernel
        self.runner = Runner(kernel, uniformity, valued)
        self.unjudged: set[Storage] = set()  # the budget ran out on a suspect there
        self.shapes = Shapes(self.runner)
        self._cases: dict[Run, list[Candidate]] = {}
        self._slices: dict[tuple[Fault, tuple[Site, ...]], SuspectSlices] = {}

    def cases(self, run: Run) -> list[Candidate]:
        """The suspects of a run that nothing excuses."""
        if run not in self._cases:
            cases = []
            for suspect in sorted(run.suspects, key=lambda found: found.hits[-1].position)[:_MOST_SUSPECTS]:
                slices = self._slices.setdefault(
                    (suspect.fault, suspect.sites), SuspectSlices(self.runner, suspect)
                )
                cases.append(Candidate(self.runner, run, suspect, slices))
            self._cases[run] = [
                case for case in cases if not any(excuse(case) for excuse in policies.EXCUSES)
            ]
        return self._cases[run]

    def bad_accesses(self, run: Run) -> list[Candidate]:
        """A read that comes too early for want of a barrier is a race, and not a misfit as well."""
        racing = {site for case in self.cases(run) if not case.is_bad_access for site in case.suspect.sites}
        return [
            case
            for case in self.cases(run)
            if case.suspect.fault is Fault.OVERRUN
            or (case.is_bad_access and case.suspect.sites[0] not in racing)
        ]

    def size_problems(self, run: Run) -> list[Candidate]:
        """Collisions at made-up indices, or in a buffer at guessed strides, say nothing about the size."""
        direct = (case for case in self.cases(run) if not case.meets_by_chance)
        return [case for case in direct if case.is_local or not case.slices.address_inputs]

    @cached_property
    def essentials(self) -> list[ir.Expr]:
        """What must run for the check to be complete."""
        local = [site.node for site in self.runner.sites if site.is_local]
        return [*self.kernel.calls(Kind.BARRIER, Kind.ASYNC_COPY), *dict.fromkeys(local)]

    @cached_property
    def base(self) -> Run:
        """The run that fits the kernel best."""
        tried = []
        for shape in [self.kernel.local_size] if self.kernel.local_size else self.shapes.guesses:
            tried.append(self._fitted(self.shapes.sample(shape)))
            if not self.size_problems(tried[-1]) or not self.runner.has_budget:
                break
        best = min(tried, key=self._badness)
        return best if self.kernel.local_size else self._narrowed(best)

    def _narrowed(self, run: Run) -> Run:
        """Rows of items that store over one another may only mean that there are fewer rows."""
        overlapping = any(case.is_write_write for case in self.size_problems(run))
        x, y, z = run.sample.local_size
        for rows in (y // 2, y // 4, y // 8) if overlapping and x > 1 else ():
            if rows > 1 and self.runner.has_budget:
                other = self.runner.run(self.shapes.resized(run.sample, (x, rows, z)))
                if not any(case.is_write_write or case.is_bad_access for case in self.size_problems(other)):
                    return other
        return run

    def _badness(self, run: Run) -> tuple[int, ...]:
        unreached = sum(node not in run.reached for node in self.essentials)
        return run.failure is not None, bool(self.bad_accesses(run)), unreached, bool(self.size_problems(run))

    def _fitted(self, sample: Sample) -> Run:
        """Drop unused dimensions, and shrink the arguments that index past an array."""
        run = self.runner.run(sample)
        for _ in range(_MOST_REFITS):
            flatter = next(
                filter(None, (policies.flattened(case, self.shapes) for case in self.cases(run))), None
            )
            better = self.runner.run(flatter) if flatter else self._with_fewer_bad_accesses(run)
            if better is None:
                break
            run = better
        return run

    def _with_fewer_bad_accesses(self, run: Run) -> Run | None:
        bad_accesses, sample = self.bad_accesses(run), run.sample
        names = next((case.slices.address_inputs for case in bad_accesses if case.slices.address_inputs), [])
        for value in dict.fromkeys((sample.local_size[0], 2)) if names else ():
            if self.runner.has_budget:
                other = self.runner.run(sample.with_inputs(dict.fromkeys(names, value)))
                if len(self.bad_accesses(other)) < len(bad_accesses) and other.reached >= run.reached:
                    return other
        return None

    @cached_property
    def reach(self) -> Reach:
        reach, sites = Reach(self.runner, self.shapes, self.base), self.runner.sites
        if self.base.failure:
            return reach
        reach.cover(self.essentials)
        if self.base.machine.steps <= _STEPS_OF_A_SHORT_RUN or self.kernel.launch.local_size:
            reach.cover([site.node for site in sites if site.writes and not site.is_local], is_optional=True)
        # Distinct indices never collide, so try repeating ones where those could be a fault.
        sample, slicer = self.base.sample, self.runner.slicer
        scattered = [s for s in sites if s.writes and (s.is_local or s.atomic or policies.is_count(s))]
        scattered += [s for s in sites if not s.is_local and not s.writes and self.shapes.fences_buffers]
        if scattered and uses_data(slicer.addresses(scattered)):
            reach.add(sample._replace(data=Data.SMALL))
        if self._flags_set_by_data:
            reach.add(sample._replace(data=Data.ZEROS))
        # Large arguments keep the items far apart in a local array, and its loops from finishing.
        if self.base.machine.cuts:
            names = self.runner.guessed(slicer.addresses((s for s in sites if s.is_local), Depth.DIRECT))
            if free := set(names) - dict(sample.inputs).keys() - self.runner.macros:
                reach.add(sample.with_inputs(dict.fromkeys(free, 2)))
        return reach

    @cached_property
    def _flags_set_by_data(self) -> set[Storage]:
        """Local flags that are raised for some data, and cleared nowhere."""
        runner = self.runner
        flags = {flag for flag in constant_storages(runner.sites) if flag.space is Space.LOCAL}
        for site in runner.sites:
            if (
                site.sets
                and not flags.isdisjoint(site.storages)
                and not uses_data(runner.slicer.control(site.node))
            ):
                flags -= site.storages
        return flags

    def _unraised_flags(self) -> Iterator[Candidate]:
        for run in self.reach.runs:
            for case in self.bad_accesses(run):
                storage, log = case.suspect.storage, run.machine.log
                if storage in self._flags_set_by_data and not any(
                    log[at].site.writes for at in run.by_storage[storage]
                ):
                    yield case

    @cached_property
    def upheld(self) -> list[Candidate]:
        """The suspects that no other sample refutes, one for each fault and pair of sites."""
        candidates = [
            case for case in self.bad_accesses(self.base) if not policies.misfit_is_a_wrong_guess(case)
        ]
        for run in self.reach.runs:
            candidates += [
                case for case in self.cases(run) if not case.is_bad_access and self._is_plausible(case)
            ]
        firsts: dict[object, Candidate] = {}
        for case in candidates:
            firsts.setdefault((case.suspect.fault, frozenset(case.suspect.sites)), case)
        upheld = [case for case in firsts.values() if self._survives(case)]
        return upheld + [
            case
            for case in self._unraised_flags()
            if not any(c.suspect.storage is case.suspect.storage for c in upheld)
        ]

    def _is_plausible(self, case: Candidate) -> bool:
        """At a guessed size that does not fit the kernel, stores that overlap are to be expected."""
        if policies.flattened(case, self.shapes):
            return False
        misfit = self.kernel.local_size is None and bool(self.bad_accesses(case.run))
        return not (misfit and case.is_write_write)

    def _survives(self, case: Candidate) -> bool:
        if any(self._refutes(run, case) for run in list(self.runner.runs.values())):
            return False
        for passed, sample in enumerate(dict.fromkeys(policies.challenges(case, self.shapes))):
            if sample in self.runner.runs:
                continue
            if not self.runner.has_budget:
                # It is believed if no guess has placed it, or if it has met the weightiest challenges.
                self.unjudged.add(case.suspect.storage)
                is_placed = case.slices.address_inputs or case.is_bad_access or case.is_one_store
                return not is_placed or (self.kernel.local_size is not None and passed >= _WEIGHTY_CHALLENGES)
            if self._refutes(self.runner.run(sample), case):
                return False
        return True

    def _refutes(self, other: Run, case: Candidate) -> bool:
        if other is case.run or not policies.refutes(other, case):
            return False
        if other.sample.forced != case.run.sample.forced:
            return False
        # Roomy arguments may overrun an array, yet they show that a tight guess made the stores overlap.
        is_layout = case.is_write_write and bool(case.slices.address_inputs)
        return (
            case.is_bad_access
            or is_layout
            or len(self.bad_accesses(other)) <= len(self.bad_accesses(case.run))
        )

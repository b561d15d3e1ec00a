"""What a suspect rests on: the slices that decide where its accesses go, and whether they run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Slice, image_query
from clwglint.analysis.tracing.detect.suspects import MISFITS, Fault, Suspect
from clwglint.analysis.tracing.execute import library
from clwglint.analysis.tracing.execute.builtins import is_modelled_collective
from clwglint.analysis.tracing.execute.values import dtype_of
from clwglint.analysis.tracing.explore.runner import Run, Runner
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space


def builtins_of(slices: Iterable[Slice]) -> list[ir.BuiltinCall]:
    return [call for part in slices for call in part.builtins]


def is_made_up(call: ir.BuiltinCall) -> bool:
    if call.builtin.kind is Kind.COLLECTIVE:
        return not is_modelled_collective(call)
    is_known = library.is_computed(library.plain_name(call.builtin.name)) or image_query(call)
    return call.builtin.kind is Kind.PURE and not is_known


def is_unseen(part: Slice) -> bool:
    """It uses a value that is neither computed nor plausible."""
    return part.is_opaque or any(is_made_up(c) and dtype_of(c.type).kind != "f" for c in part.builtins)


def uses_data(part: Slice) -> bool:
    return part.reads_data or any(map(is_made_up, part.builtins))


class SuspectSlices:
    def __init__(self, runner: Runner, suspect: Suspect) -> None:
        self._runner = runner
        self._fault = suspect.fault
        self.own_sites = suspect.sites
        self.sites: tuple[Site, ...] = suspect.sites
        if suspect.fault is Fault.UNSET:
            self.sites += tuple(
                site for site in runner.sites if site.sets and suspect.storage in site.storages
            )

    @cached_property
    def addresses(self) -> list[Slice]:
        return [self._runner.slicer.address(site) for site in self.sites]

    @cached_property
    def controls(self) -> list[Slice]:
        return [self._runner.slicer.control(site.node) for site in self.sites]

    @cached_property
    def stored_values(self) -> list[Slice]:
        """Two stores conflict only if their values differ."""
        if len(self.own_sites) < 2 or not all(site.writes for site in self.own_sites):
            return []
        stores = [site.operation for site in self.own_sites if type(site.operation) is ir.Assign]
        values = [self._runner.slicer.value(store) for store in stores]
        # Sums of no data are all equal, but that is no reason to clear their stores.
        return [value for value in values if not (self.own_sites[0].is_local and uses_data(value))]

    @cached_property
    def barriers(self) -> list[Slice]:
        """What decides the barriers that might have come between the accesses."""
        if self._fault not in (Fault.RACE, Fault.UNFENCED, Fault.UNFINISHED_COPY):
            return []
        outline, slicer = self._runner.outline, self._runner.slicer
        ends = [top for site in self.sites for top in outline.in_kernel(site.node)]
        ends += [loop for top in ends for loop in outline.loops_around(top)[-1:]]
        first, last = min(map(outline.position.__getitem__, ends)), max(map(outline.end, ends))
        barriers = self._runner.kernel.calls(Kind.BARRIER, Kind.WAIT)
        between = (
            c for c in barriers if any(first <= outline.position[t] <= last for t in outline.in_kernel(c))
        )
        return [slicer.passage(between)]

    @cached_property
    def paths(self) -> list[Slice]:
        return self.addresses + self.controls + self.barriers

    @cached_property
    def address_inputs(self) -> list[str]:
        return self._runner.guessed(*self.addresses)

    @cached_property
    def inputs(self) -> list[str]:
        return self._runner.guessed(*self.paths, *self.stored_values)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A suspect before the policies."""

    runner: Runner
    run: Run
    suspect: Suspect
    slices: SuspectSlices

    @property
    def is_local(self) -> bool:
        return self.suspect.storage.space is Space.LOCAL

    @property
    def is_bad_access(self) -> bool:
        return self.suspect.fault in MISFITS

    @property
    def meets_by_chance(self) -> bool:
        """One index is made-up data and the other is not, so at another size they may just miss."""
        return len({uses_data(address) for address in self.slices.addresses}) > 1

    @property
    def is_write_write(self) -> bool:
        return not self.is_bad_access and all(site.writes for site in self.suspect.sites)

    @property
    def is_one_store(self) -> bool:
        return len(self.suspect.hits) == 2 and len(set(self.suspect.sites)) == 1

"""What a suspect rests on: the slices that decide where its accesses go, and whether they run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.analysis.structure.accesses import Site
from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.detect.suspects import Suspect
from clwglint.analysis.tracing.execute.builtins import is_made_up
from clwglint.analysis.tracing.execute.values import dtype_of
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.facts import BAD_ACCESSES, Fault
from clwglint.analysis.tracing.judge.indices import updates
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space

if TYPE_CHECKING:
    from clwglint.analysis.tracing.judge.search import Search


def builtins_of(slices: Iterable[Slice]) -> list[ir.BuiltinCall]:
    return [call for part in slices for call in part.builtins]


def is_unseen(part: Slice) -> bool:
    """True if a slice uses a value that is neither computed nor plausible."""
    return part.is_opaque or any(is_made_up(c) and dtype_of(c.type).kind != "f" for c in part.builtins)


def uses_data(part: Slice) -> bool:
    """True if a slice uses the made-up contents of a buffer, or a made-up result."""
    return bool(part.loads) or any(map(is_made_up, part.builtins))


class SuspectSlices:
    """The slices of a suspect's sites; for an unset read, those of the variable's stores follow."""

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
        """The values of two stores, which conflict only if those differ."""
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
        """The guessed arguments and macros that the addresses use."""
        return self._runner.guessed(*self.addresses)

    @cached_property
    def rotations(self) -> set[str]:
        """The arguments that are added to an index before it wraps around, as in `(lid + shift) % 64`."""
        wraps = {node for address in self.addresses for node in address.needed if type(node) is ir.Binary}
        parts = (self._runner.slicer.value(n.left, Depth.DIRECT) for n in wraps if n.op in ("%", "&"))
        return {
            name
            for part in parts
            if not any(type(node) is ir.Binary and node.op in ("*", "/") for node in part.needed)
            for name in part.inputs
        }

    @cached_property
    def inputs(self) -> list[str]:
        """All the guessed arguments and macros that the suspect rests on."""
        return self._runner.guessed(*self.paths, *self.stored_values)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A suspect with all that is needed to judge it."""

    search: Search
    run: Run
    suspect: Suspect
    slices: SuspectSlices

    @property
    def runner(self) -> Runner:
        return self.search.runner

    @property
    def fault(self) -> Fault:
        return self.suspect.fault

    @cached_property
    def sites(self) -> tuple[Site, ...]:
        return self.suspect.sites

    @property
    def is_local(self) -> bool:
        return self.suspect.storage.space is Space.LOCAL

    @property
    def is_bad_access(self) -> bool:
        """True for an overrun or an unset read, false for a collision."""
        return self.fault in BAD_ACCESSES

    @property
    def is_write_write(self) -> bool:
        return not self.is_bad_access and all(site.writes for site in self.sites)

    @property
    def is_missing_barrier(self) -> bool:
        """True for a read against a write in local memory, which seldom has another cause."""
        return self.is_local and not self.is_bad_access and not self.is_write_write

    @property
    def is_one_store(self) -> bool:
        """True if a store collides with itself, in two items."""
        return len(self.sites) == 2 and self.sites[0] is self.sites[1]

    @property
    def meets_by_chance(self) -> bool:
        """True if one index is made-up data and the other is not, so that at another size they may miss."""
        return len({uses_data(address) for address in self.slices.addresses}) > 1

    @property
    def is_first_use(self) -> bool:
        """True if nothing had been stored in the variable, though every store to it ran at some time.

        It does not count if data picks both the element and the passes of a loop that read it, since
        other passes may store it first.
        """
        run, first = self.run, self.suspect.hits[0].position
        earlier = (at for at in run.by_storage[self.suspect.storage] if at < first)
        is_stored = any(run.machine.log[at].site.writes for at in earlier)
        if is_stored or not all(site in run.by_site for site in self.slices.sites):
            return False
        read, *stores = self.slices.sites
        loops = self.runner.outline.loops_around(read.node)
        fresh = [store.node for store in stores if not updates(store)]
        may_alternate = any(self.runner.outline.contains(loop, store) for loop in loops for store in fresh)
        return not (
            may_alternate and uses_data(self.slices.controls[0]) and uses_data(self.slices.addresses[0])
        )

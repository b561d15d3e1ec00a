"""One finished run: its log by site and by storage, and the suspects in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container
from functools import cached_property
from math import prod

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.collisions import Collisions
from clwglint.analysis.tracing.detect.epochs import Epochs, is_unseen_statement
from clwglint.analysis.tracing.detect.local_memory import LocalMemory
from clwglint.analysis.tracing.detect.suspects import Doubt, Hit, Suspect
from clwglint.analysis.tracing.detect.table import Table, surely_fits
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.facts import Fault
from clwglint.ir import nodes as ir
from clwglint.ir.types import Space


class Run:
    """What one sample did, and the suspects in it."""

    def __init__(self, sample: Sample, machine: Machine, failure: str | None) -> None:
        self.sample = sample
        self.machine = machine
        self.failure = failure
        self.suspects: list[Suspect] = []
        self.by_storage: dict[Storage, list[int]] = defaultdict(list)
        self.by_site: dict[Site, list[int]] = defaultdict(list)
        for position, access in enumerate(machine.log):
            self.by_storage[access.storage].append(position)
            self.by_site[access.site].append(position)
        self._colliding: dict[tuple[Storage, int], set[int]] = {}
        self.partly_checked: set[Storage] = set()
        self.unvalued: set[Storage] = set()  # stores met there, and their values were not computed
        self.reached: set[ir.Expr] = {site.node for site in self.by_site} | machine.met

    @cached_property
    def epochs(self) -> Epochs:
        return Epochs(self.machine)

    @cached_property
    def _wary_epochs(self) -> Epochs | None:
        """The epochs if no unread statement or unknown call is a barrier; None if the run met none."""
        has_unseen = any(map(is_unseen_statement, self.machine.syncs))
        return Epochs(self.machine, trusts_unseen=False) if has_unseen else None

    @cached_property
    def suspected(self) -> dict[Fault, set[Site]]:
        """For each fault, the sites that take part in a suspect which is not in doubt."""
        sites: dict[Fault, set[Site]] = {fault: set() for fault in Fault}
        for suspect in self.suspects:
            sites[suspect.fault].update(() if suspect.doubt else suspect.sites)
        return sites

    @property
    def has_every_group(self) -> bool:
        return self.machine.lanes.count == prod(self.sample.global_size)

    def table(self, storage: Storage, without: Container[Site] = ()) -> Table:
        """The accesses of one storage. It is not kept: all the tables could take hundreds of megabytes."""
        log, lanes = self.machine.log, self.machine.lanes
        positions = self.by_storage[storage]
        if without:
            positions = [at for at in positions if log[at].site not in without]
        count = lanes.count
        if storage.space is Space.LOCAL and self._first_group_stands_for_all:
            count = int(lanes.group_sizes[0])
        return Table(self.machine, storage, positions, count)

    @cached_property
    def _first_group_stands_for_all(self) -> bool:
        """True if the groups that were added to find races between them do the same in local memory."""
        if self.machine.launch.global_size or self.sample.ragged:
            return False
        log, size = self.machine.log, int(self.machine.lanes.group_sizes[0])
        firsts = (log[positions[0]] for site, positions in self.by_site.items() if site.is_local)
        return all(
            access.mask[:size].any() and (not access.offset.ndim or access.offset[0] == access.offset[-size])
            for access in firsts
        )

    @property
    def local_arguments(self) -> list[Storage]:
        return [
            storage for storage in self.by_storage if storage.is_argument and storage.space is Space.LOCAL
        ]

    def extent(self, storage: Storage) -> tuple[int, Site]:
        """The bytes up to the furthest access, and its site."""
        table = self.table(storage)
        furthest = Hit.at(table, int(table.cell.argmax()))
        return furthest.offset + table.cell_size, furthest.access.site

    def colliding_at_width(self, storage: Storage, width: int) -> set[int]:
        """The numbers of the sites that still race if each `width` neighbouring items run in lock-step."""
        if (storage, width) not in self._colliding:
            collisions = Collisions(self.table(storage), self.epochs)
            self._colliding[storage, width] = collisions.sites_colliding_at_width(width)
        return self._colliding[storage, width]

    def find_suspects(self, has_loaded_index: Callable[[Site], bool]) -> None:
        """Fill `suspects` from the log."""
        for storage in self.by_storage:
            if storage.space is Space.PRIVATE or storage.space is Space.CONSTANT:
                continue
            if storage.space is Space.GLOBAL and self._is_only_read(storage):
                continue
            table = self.table(storage)
            if not table.is_complete:
                self.partly_checked.add(storage)
            collisions = Collisions(table, self.epochs)
            self.suspects += (found := list(collisions.suspects()))
            stores = {site for each in found for site in each.sites if site.writes}
            self.suspects += self._hidden_behind(set(filter(has_loaded_index, stores)), storage)
            self.suspects += self._across_unseen_statements(table)
            if collisions.lacks_values:
                self.unvalued.add(storage)
            if storage.space is Space.LOCAL:
                memory = LocalMemory(table)
                if not memory.is_complete:
                    self.partly_checked.add(storage)
                self.suspects += memory.overruns()
                self.suspects += memory.unset_reads()

    def _is_only_read(self, storage: Storage) -> bool:
        """True if a table would show nothing but reads, and all of those."""
        accesses = [self.machine.log[at] for at in self.by_storage[storage]]
        is_written = any(access.site.writes for access in accesses)
        return not is_written and surely_fits(accesses, self.machine.lanes.count)

    def _hidden_behind(self, scatters: set[Site], storage: Storage) -> list[Suspect]:
        """The further collisions that show without some stores. One store stands for all those to a cell."""
        others = (self.machine.log[at].site for at in self.by_storage[storage])
        if not scatters or not any(site.writes and site not in scatters for site in others):
            return []
        known = {(suspect.fault, suspect.sites) for suspect in self.suspects}
        found = Collisions(self.table(storage, scatters), self.epochs).suspects()
        return [each for each in found if (each.fault, each.sites) not in known]

    def _across_unseen_statements(self, table: Table) -> list[Suspect]:
        """The further races that there are if no unread statement or unknown call is a barrier."""
        if self._wary_epochs is None:
            return []
        known = {suspect.sites for suspect in self.suspects}
        found = Collisions(table, self._wary_epochs).suspects()
        return [each._replace(doubt=Doubt.UNSEEN_BARRIER) for each in found if each.sites not in known]

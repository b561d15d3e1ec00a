"""What one run shows, before the policies have judged it."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Access


class Fault(Enum):
    RACE = auto()  # within a group, with no barrier between
    UNFENCED = auto()  # within a group, across barriers that do not fence this memory
    CROSS_GROUP = auto()
    UNFINISHED_COPY = auto()
    OVERRUN = auto()
    UNSET = auto()  # a read of local memory that nothing has written


MISFITS = (Fault.OVERRUN, Fault.UNSET)


class Hit(NamedTuple):
    """One lane's part in one access."""

    position: int  # in the log
    access: Access
    lane: int
    offset: int

    @staticmethod
    def at(table: Table, row: int) -> Hit:
        access = table.access[row]
        offset = int(table.cell[row]) * table.cell_size
        return Hit(int(table.position[access]), table.accesses[access], int(table.lane[row]), offset)


class Suspect(NamedTuple):
    fault: Fault
    hits: tuple[Hit, ...]  # one, or two in the order of the log

    @property
    def storage(self) -> Storage:
        return self.hits[0].access.storage

    @property
    def sites(self) -> tuple[Site, ...]:
        return tuple(hit.access.site for hit in self.hits)

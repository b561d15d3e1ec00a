"""What one run shows, before it is judged."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.table import Table
from clwglint.analysis.tracing.execute.machine import Access
from clwglint.analysis.tracing.facts import Fault


class Doubt(Enum):
    """What the log itself says against a suspect."""

    PARTLY_SET = auto()  # some bytes of the unset value were written
    NEVER_STORED = auto()  # the item that reads the unset value stores nothing afterwards
    UNSEEN_BARRIER = auto()  # a statement between the two accesses may be a barrier


class Hit(NamedTuple):
    """One lane's part in one access."""

    position: int  # in the log
    access: Access
    lane: int
    offset: int

    @staticmethod
    def at(table: Table, row: int) -> Hit:
        access, offset = table.access.item(row), table.cell.item(row) * table.cell_size
        return Hit(table.position.item(access), table.accesses[access], table.lane.item(row), offset)


class Suspect(NamedTuple):
    fault: Fault
    hits: tuple[Hit, ...]  # one, or two in the order of the log
    doubt: Doubt | None = None

    @property
    def storage(self) -> Storage:
        return self.hits[0].access.storage

    @property
    def sites(self) -> tuple[Site, ...]:
        return tuple(hit.access.site for hit in self.hits)

"""Which commands are certain to be complete when, and the host memory that is used too early.

A set of commands is an integer with one bit for each. Every doubt counts as order: a wait on one path
holds for all paths, and a queue or an event that cannot be told is taken to be the one that matters.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from clwglint.host.numbers import WORLDS, ZERO, Number, combine
from clwglint.host.records import BufferUse, Command, EarlyUse, HostLaunch, HostProgram, Queue, Site
from clwglint.host.state.values import LENGTH, Array, Event, Pointer, Store

ALL_COMMANDS = -1


class _Transfer(NamedTuple):
    command: Command
    memory: Pointer | Store
    size: Number | None  # in bytes; None for all of it


class Timeline:
    """Follows the commands as the host issues them and waits for them."""

    def __init__(self, program: HostProgram) -> None:
        self._program = program
        self._issued = 0
        self._complete = 0  # as far as the host can know
        self._on_unknown_queues = 0
        self.transfers: list[_Transfer] = []  # those that may still be running

    def enqueue(
        self,
        kind: Literal["launch", "read", "write", "copy", "fill", "map"],
        site: Site,
        queue: Queue,
        waits: int,
        branches: tuple[Number, ...],
        uses: Iterable[BufferUse] = (),
        launch: HostLaunch | None = None,
    ) -> Command:
        """Record a command, with the commands that are certain to be complete before it."""
        command = Command(
            kind=kind,
            site=site,
            queue=queue,
            bit=1 << len(self._program.commands),
            after=self._start(queue, waits),
            branches=branches,
            uses=tuple(uses),
            launch=launch,
        )
        self._program.commands.append(command)
        self._issued |= command.bit
        queue.issued |= command.bit | command.after
        if queue.span is None:
            self._on_unknown_queues = self._issued
        return command

    def _start(self, queue: Queue, waits: int) -> int:
        """The commands that are complete when a new one with this wait list starts."""
        if queue.span is None:
            return self._issued
        earlier = queue.fence if queue.out_of_order else queue.issued
        return (earlier | waits | self._complete | self._on_unknown_queues) & self._issued

    def marker(self, queue: Queue, waits: int, *, is_barrier: bool) -> Event:
        """The event of a marker or barrier. With no wait list, it waits for its whole queue."""
        after = self._start(queue, waits or queue.issued)
        queue.issued |= after
        if is_barrier:
            queue.fence |= after
        return Event(after)

    def finish(self, queue: Queue) -> None:
        self.wait(self._start(queue, queue.issued))

    def wait(self, commands: int) -> None:
        """Note that the host knows these commands to be complete."""
        self._complete |= commands & self._issued
        self.transfers = [
            transfer for transfer in self.transfers if not transfer.command.bit & self._complete
        ]

    def start_transfer(self, command: Command, memory: Pointer | Store, size: Number | None) -> None:
        """Note that the command goes on using this host memory until it is complete."""
        self.transfers = [*self.transfers[-63:], _Transfer(command, memory, size)]

    def use(
        self,
        memory: Pointer | Store,
        action: Literal["read", "written", "freed"],
        site: Callable[[], Site],
        branches: tuple[Number, ...],
        after: int = 0,
    ) -> None:
        """Record an early use for each running transfer that this use of host memory conflicts with."""
        for transfer in self.transfers:
            command = transfer.command
            if (action == "read" and command.kind == "write") or command.bit & after:
                continue
            if command.was_issued(branches) and _covers(transfer, memory):
                held = transfer.memory
                name = held.name if isinstance(held, Store) else _name(held)
                self._program.early_uses.append(EarlyUse(site(), action, name, command))
                self.transfers = [other for other in self.transfers if other is not transfer]


def _name(place: Pointer) -> str:
    return place.key if isinstance(place.key, str) else place.store.name


def _covers(transfer: _Transfer, used: Pointer | Store) -> bool:
    """Whether the memory that is used is certainly part of the transfer's."""
    held = transfer.memory
    if isinstance(held, Pointer) and not isinstance(held.key, Number):
        return held == used
    store, start = (held, ZERO) if isinstance(held, Store) else held
    used_store, index = (used, None) if isinstance(used, Store) else used
    assert isinstance(start, Number)
    if used_store is not store:
        return (
            isinstance(used_store, Array) and used_store.whole is store and _is_whole(transfer, store, start)
        )
    if not isinstance(index, Number) or index.same(start) or _is_whole(transfer, store, start):
        return True
    item_size = store.item_size if isinstance(store, Array) else None
    offset = combine("*", combine("-", index, start), item_size)
    if offset is None or transfer.size is None or not offset.symbols <= transfer.size.symbols:
        return False
    return all(0 <= offset[world] < transfer.size[world] for world in range(WORLDS))


def _is_whole(transfer: _Transfer, store: Store, start: Number) -> bool:
    """Whether the transfer takes in all of the array."""
    if start.constant != 0 or transfer.size is None:
        return start.constant == 0
    if not isinstance(store, Array):
        return False
    length = store.slots[LENGTH]
    size = store.bytes or (combine("*", length, store.item_size) if isinstance(length, Number) else None)
    return size is not None and size.same(transfer.size)

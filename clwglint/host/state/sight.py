"""Tracks the buffers and kernels of which all uses were seen, so that their state is certain.

Every doubt counts against a finding: a fill on one path holds for all paths, and a handle that cannot be
told is taken to be any.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from clwglint.host.records import Argument, Buffer, BufferState, Command, HostLaunch
from clwglint.host.state.values import Kernel, Value
from clwglint.launch import HostType


class Mapping(NamedTuple):
    """A map that has not been undone."""

    command: Command
    memory: Value

    @property
    def buffer(self) -> Buffer:
        return self.command.uses[0].buffer


class Sight:
    """Takes note of all that is done to buffers and kernels, and of when unseen code may do more."""

    def __init__(self) -> None:
        # The buffers that nothing has filled, and the kernels whose arguments were all set in sight.
        self.watched: set[Buffer | Kernel] = set()
        self.shared: set[Buffer | Kernel] = set()  # kept where code that is not given them may find them
        self.inherited: set[Buffer | Kernel] = set()  # made by a function that was evaluated on its own
        self.mappings: list[Mapping] = []
        self._made: set[Buffer | Kernel] = set()
        self._changed_elsewhere: set[Buffer | Kernel] = set()
        self._uploaded: dict[Buffer, HostType | None] = {}
        self._last_launched: dict[Buffer, BufferState] = {}
        self._kernels: dict[HostLaunch, Kernel] = {}

    def note_made(self, handle: Buffer | Kernel, *, is_blank: bool) -> None:
        """Note a new buffer or kernel. A blank one has no contents or arguments yet."""
        self._made.add(handle)
        if is_blank:
            self.watched.add(handle)

    def lose(self, values: Iterable[Value]) -> None:
        """Note that unseen code may have done anything to these."""
        lost = {value for value in values if isinstance(value, Buffer | Kernel)}
        for kernel in [handle for handle in lost if isinstance(handle, Kernel)]:
            given = (each.value for each in kernel.slots.values() if isinstance(each, Argument))
            lost.update(value for value in given if isinstance(value, Buffer))
        self.watched -= lost
        self.mappings = [each for each in self.mappings if each.buffer not in lost]
        for buffer in (handle for handle in lost if isinstance(handle, Buffer)):
            self._uploaded.pop(buffer, None)
            self._last_launched.pop(buffer, None)

    def lose_all(self, kind: type = object) -> None:
        """Note that unseen code may have done anything to every handle of this class."""
        mapped = (each.buffer for each in self.mappings)
        known = (*self.watched, *mapped, *self._uploaded, *self._last_launched)
        self.lose(handle for handle in known if isinstance(handle, kind))

    def start_function(self) -> None:
        """Note that a function is evaluated on its own, which may really run before or after the others."""
        self.lose_all()
        self.inherited |= self._made
        self._made = set()

    def note_change(self, handle: Buffer | Kernel) -> None:
        """Note that a buffer is written, or that an argument of a kernel is set."""
        if handle in self.inherited:
            self._changed_elsewhere.add(handle)
        elif handle not in self._made:
            self.lose_all(type(handle))
            self._changed_elsewhere |= {h for h in self.shared & self.inherited if type(h) is type(handle)}
        if isinstance(handle, Buffer):
            self.watched.discard(handle)
            self._uploaded.pop(handle, None)
            self._last_launched.pop(handle, None)

    def note_upload(self, buffer: Buffer, element: HostType | None) -> None:
        self.note_change(buffer)
        self._uploaded[buffer] = element

    def note_download(self, buffer: Buffer, element: HostType | None) -> None:
        """Take the host's type for that of the elements, in the launch that had the buffer last."""
        if state := self._last_launched.pop(buffer, None):
            state.element = state.element or element

    def note_unmap(self, buffer: Buffer) -> None:
        """End the maps of a buffer; of every buffer, if this one is unknown."""
        is_known = buffer in self._made or buffer in self.inherited
        self.mappings = [m for m in self.mappings if is_known and m.buffer is not buffer]

    def note_launch(self, launch: HostLaunch, kernel: Kernel) -> None:
        """Give a launch the element types of its buffers, and note that it may fill them."""
        self._kernels[launch] = kernel
        for buffer, state in launch.buffers.items():
            state.element = self._uploaded.get(buffer)
        for buffer in launch.given_buffers.values():
            if buffer.access != "read-only":
                self.note_change(buffer)
        if kernel not in self.watched or any(each.may_be_buffer for each in launch.arguments.values()):
            self.watched = {handle for handle in self.watched if not isinstance(handle, Buffer)}
        self._last_launched.update(launch.buffers)

    def withdraw_claims(self, *, on_kernels: bool, on_buffers: bool, on_maps: bool) -> None:
        """At the end, take back what the launches say of handles that other code may have changed first."""
        for launch, kernel in self._kernels.items():
            launch.has_every_argument &= not on_kernels and kernel not in self._changed_elsewhere
            for buffer, state in launch.buffers.items():
                state.is_unset &= not on_buffers and buffer not in self._changed_elsewhere
                if on_buffers or on_maps:
                    state.maps = ()

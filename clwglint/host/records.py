"""What a host program does with OpenCL, whatever its language: sources, launches and commands."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from clwglint.findings import Location
from clwglint.host.numbers import Division, LimitCheck, Number, possible_worlds
from clwglint.ir.program import Gap
from clwglint.launch import HostType
from clwglint.source import Source, Span

TransferKind: TypeAlias = Literal["read", "write", "copy", "fill", "map", "creation"]


class Site(NamedTuple):
    """A call, and the calls of helpers that led to it, innermost first."""

    span: Span
    callers: tuple[Span, ...] = ()

    def caller_locations(self) -> list[Location]:
        return [caller.at("called from here") for caller in self.callers]


@dataclass(eq=False, kw_only=True)
class KernelProgram:
    """A `cl_program`, or a string that holds a kernel but was not seen to be built."""

    embedded: Source | None = None
    file: str | None = None  # the name of the kernel file, as the host writes it
    whole: bool = True  # the compiler gets exactly this text
    options: str | None = None  # None: no build was seen. A computed value is an unknown name
    is_precompiled: bool = False  # made from a binary or IL, under options that are out of sight
    parts: tuple[KernelProgram, ...] = ()  # those that it was linked from


@dataclass(eq=False)
class Buffer:
    """A buffer or an image."""

    name: str = ""
    size: Number | None = None  # bytes
    flags: int = 0
    span: Span | None = None
    is_image: bool = False

    @property
    def access(self) -> Literal["read-only", "write-only", "read-write"] | None:
        """What its flags let a kernel do."""
        return _ACCESS.get(self.flags & 7)


_ACCESS: dict[int, Literal["read-only", "write-only", "read-write"]] = {
    1: "read-write",
    2: "write-only",
    4: "read-only",
}


@dataclass(kw_only=True)
class BufferState:
    """A buffer as it is at one launch."""

    is_unset: bool  # nothing has filled it
    is_pending: bool  # a transfer may still be running
    maps: tuple[Command, ...]  # those that have not been undone
    element: HostType | None = None  # in the host's array that it was filled from, or is next read into

    @property
    def summary(self) -> Literal["unset", "mapped", "pending", "filled"]:
        """The first of these that holds."""
        if self.is_unset:
            return "unset"
        if self.maps:
            return "mapped"
        return "pending" if self.is_pending else "filled"


class HostMemory(NamedTuple):
    """The host's side of a transfer."""

    name: str = ""
    element: HostType | None = None
    size: Number | None = None  # bytes, from the pointer on


class LocalBytes(NamedTuple):
    """The size given for a `__local` argument."""

    size: Number
    span: Span  # where it is given


class Argument(NamedTuple):
    """A kernel argument as the host set it; the value is None if it is unknown."""

    value: Number | Buffer | LocalBytes | None
    site: Site  # where it was set
    size: int | None = None  # the bytes that were passed
    type: HostType | None = None
    may_be_array: bool = False  # `np.float32(x)` is one if `x` is

    @property
    def sized_at(self) -> Span | None:
        """Where its buffer is made, or the size of its local memory is given."""
        return self.value.span if isinstance(self.value, Buffer | LocalBytes) else None

    @property
    def may_be_buffer(self) -> bool:
        """Whether it is unknown, and nothing shows it to be a plain value."""
        is_unknown = self.value is None or isinstance(self.value, Number)
        return is_unknown and self.type is None and self.size in (None, 8)


class SizeList(NamedTuple):
    """The offset, global size or local size of a launch, as it was passed."""

    sizes: tuple[Number, ...] | None  # one for each dimension, if all can be told
    span: Span
    length: int | None = None  # how many entries it has
    element: str | None = None  # the C type of an entry, if that is narrower than size_t or no integer
    declared: Span | None = None


@dataclass(eq=False, kw_only=True)
class HostLaunch:
    """One evaluation of a call that enqueues a kernel. A call in a loop or a helper gives several."""

    site: Site
    kernel_name: str | None
    program: KernelProgram | None
    work_dim: int | None
    offset: SizeList | None  # None: a null pointer
    global_size: SizeList
    local_size: SizeList | None
    arguments: dict[int, Argument]
    has_unseen_caller: bool  # which may restrict the arguments of the function that launches
    conditions: tuple[Number, ...]  # the tests that must have passed for control to get here
    is_default: bool = False  # it is made when the program is run with no arguments
    is_example: bool = False  # its local size stands for one that follows a limit
    input_size: Literal["global", "local"] | None = None  # or: this size stands for the program's input
    has_every_argument: bool = False  # one that `arguments` lacks was never set
    # Those of `given_buffers` that no other code can have replaced.
    buffers: dict[Buffer, BufferState] = field(default_factory=dict)

    @property
    def globals(self) -> tuple[Number, ...]:
        """The global size, or nothing if it cannot be told."""
        return self.global_size.sizes or ()

    @property
    def locals(self) -> tuple[Number, ...]:
        """The local size, or nothing if it is null or cannot be told."""
        return (self.local_size and self.local_size.sizes) or ()

    @property
    def is_constant(self) -> bool:
        """Whether both sizes are constants, or the global one is and the local one is null."""
        is_told = bool(self.globals) and (bool(self.locals) or self.local_size is None)
        return is_told and all(size.constant is not None for size in (*self.globals, *self.locals))

    @property
    def scalars(self) -> list[Number]:
        """The kernel's arguments that are numbers."""
        return [a.value for a in self.arguments.values() if isinstance(a.value, Number)]

    @property
    def given_buffers(self) -> dict[int, Buffer]:
        """The kernel's arguments that are buffers or images, by position."""
        return {at: a.value for at, a in self.arguments.items() if isinstance(a.value, Buffer)}

    def buffer_size(self, position: int) -> Number | None:
        """The bytes of the buffer that is given for a parameter, if it is one and they are known."""
        argument = self.arguments.get(position)
        return argument.value.size if argument and isinstance(argument.value, Buffer) else None

    def worlds(self, *numbers: Number) -> list[int]:
        """The worlds in which these numbers can reach the launch."""
        return possible_worlds(self.conditions, numbers)


@dataclass(eq=False)
class Queue:
    """A command queue, and what has been enqueued on it so far."""

    name: str = ""
    out_of_order: bool = False
    span: Span | None = None  # None: made elsewhere, so it may be any other queue
    issued: int = 0  # a bit for each of its commands, and for those that they wait for
    fence: int = 0  # the commands that its last barrier waits for


class BufferUse(NamedTuple):
    """The part of a buffer that a transfer, copy or fill reads or writes."""

    buffer: Buffer
    writes: bool
    start: Number | None  # in bytes; None if the part cannot be told
    size: Number | None  # None: up to the end


class Transfer(NamedTuple):
    """One buffer's part in a command that moves bytes, or the copy that fills a new buffer."""

    kind: TransferKind
    site: Site
    use: BufferUse
    memory: HostMemory
    conditions: tuple[Number, ...]
    is_sized_by_array: bool  # as in PyOpenCL, where the host counts no bytes


@dataclass(eq=False, kw_only=True)
class Command:
    """One enqueued command. A set of commands is an integer with one bit for each."""

    kind: Literal["launch", "read", "write", "copy", "fill", "map"]
    site: Site
    queue: Queue
    bit: int  # its own bit in the sets of commands
    after: int  # the commands that are certain to be complete when it starts
    branches: tuple[Number, ...]  # the undecided branches that it is inside
    uses: tuple[BufferUse, ...] = ()
    launch: HostLaunch | None = None

    def was_issued(self, branches: tuple[Number, ...]) -> bool:
        """Whether it was certainly issued, seen from later code inside these branches."""
        return branches[: len(self.branches)] == self.branches


class EarlyUse(NamedTuple):
    """Host memory that is used while a transfer may still be running."""

    site: Site
    action: Literal["read", "written", "freed"]
    memory: str
    transfer: Command


@dataclass(kw_only=True)
class HostProgram:
    """All that the evaluation of one host file found."""

    source: Source
    programs: list[KernelProgram] = field(default_factory=list)
    kernel_files: list[str] = field(default_factory=list)  # every one that a string names
    launches: list[HostLaunch] = field(default_factory=list)
    default_launches: list[HostLaunch] = field(default_factory=list)  # those above, with no arguments
    unreached: list[Span] = field(default_factory=list)  # launches that were never evaluated
    commands: list[Command] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    early_uses: list[EarlyUse] = field(default_factory=list)
    limit_checks: list[LimitCheck] = field(default_factory=list)
    # What is left over from a division is computed or tested here, so the program may deal with it.
    remainders: list[Division] = field(default_factory=list)
    compares_kernel_limit: bool = False  # it compares a kernel's limit with a device's
    retries: bool = False  # it tries another group size when one is refused
    names_a_version: bool = False  # one of its strings holds -cl-std=
    is_python: bool = False
    gaps: list[Gap] = field(default_factory=list)
    headers: list[Source] = field(default_factory=list)
    dependencies: set[str] = field(default_factory=set)

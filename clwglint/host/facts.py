"""What the checks of a host program conclude. Rules get these from `HostContext`, and put them into words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from clwglint.host.numbers import Division, Limit, LimitCheck, Number
    from clwglint.host.records import Argument, Buffer, Command, HostLaunch, Transfer
    from clwglint.ir.nodes import BuiltinCall, Variable
    from clwglint.source import Span

# Why the last items overrun a buffer: nothing stops them, what stops them lets too many through, or the
# index is larger than the id, as in `a[i + 1]`.
OverrunCause: TypeAlias = Literal["no guard", "loose guard", "index"]


class Overrun(NamedTuple):
    """An access past the end of a buffer or of a `__local` argument."""

    launch: HostLaunch
    parameter: Variable
    argument: Argument
    access: Span
    writes: bool
    needed: Number  # bytes
    capacity: Number
    world: int  # one that shows it
    cause: OverrunCause | None = None  # for a buffer
    dimension: int = 0  # in which the launch goes too far
    is_before: bool = False  # the access lies before the start, and `needed` is its offset


class BadTransfer(NamedTuple):
    """A transfer past the end of its buffer or its host array, or one that counts in the wrong unit."""

    transfer: Transfer
    cause: Literal["buffer", "host", "unit"]
    moved: Number  # bytes; for the buffer, up to the transfer's end
    capacity: Number
    world: int  # one that shows it
    unit: int = 1  # the bytes that were counted for each element


class Truncation(NamedTuple):
    """A global size that was rounded down, so that the last elements get no work-item."""

    launch: HostLaunch
    dimension: int
    division: Division
    world: int  # one that shows it
    covered: Number  # elements
    is_guarded: bool  # the kernel would stop the extra items of a size that is rounded up


class MissingDimension(NamedTuple):
    """A kernel's use of an id in a dimension that its launch lacks."""

    launch: HostLaunch
    call: BuiltinCall


class UnusedDimension(NamedTuple):
    """A dimension of a launch that its kernel never asks about, so that part of a buffer is left out."""

    launch: HostLaunch
    dimension: int


class LimitedGlobalSize(NamedTuple):
    """A global size that is compared with, or clamped to, a limit on the size of one group."""

    launch: HostLaunch
    check: LimitCheck
    is_clamped: bool


class DeviceSizedLaunch(NamedTuple):
    """A local size that follows the device's limit, where the kernel's own may be lower."""

    launch: HostLaunch
    limit: Limit


class Hazard(NamedTuple):
    """Two commands that touch the same part of a buffer, one writing, with nothing to order them."""

    earlier: Command
    earlier_writes: bool
    later: Command
    later_writes: bool
    buffer: Buffer
    is_mapped: bool = False  # the earlier command is a map that has not been undone

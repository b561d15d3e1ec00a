"""What holding a kernel to its memory and its arguments concludes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from clwglint.ir.nodes import Cast, Expr, Variable
    from clwglint.launch import PassedArgument, Shape

MismatchCause: TypeAlias = Literal["kind", "size", "value", "elements", "triples", "layout"]


class BadTouch(NamedTuple):
    """An access by one work-item that its memory does not allow."""

    node: Expr
    variable: Variable  # an array, or the parameter that a buffer is given for
    writes: bool
    offset: int  # bytes; 0 where the fault does not depend on it
    size: int
    item: Shape | None  # its global id, if the fault depends on that
    argument: PassedArgument | None = None
    assumed: Expr | None = None  # a test that could not be decided, and is taken to let the item get here
    is_clamped: bool = False  # the index is data, at the bound that the kernel clamps it to
    is_guessed: bool = False  # the launch is unknown, and is taken to have this item
    is_padding: bool = False  # the item is one of those that round the launch up
    cast: Cast | None = None  # that made the pointer's target wider

    @property
    def is_certain(self) -> bool:
        return not (self.assumed or self.is_clamped or self.is_guessed)


@dataclass(eq=False, repr=False)
class AccessFaults:
    """The bad touches of one launch, by kind. Each list has at most one for each variable."""

    outside_buffers: list[BadTouch] = field(default_factory=list)
    outside_arrays: list[BadTouch] = field(default_factory=list)
    misaligned: list[BadTouch] = field(default_factory=list)
    forbidden: list[BadTouch] = field(default_factory=list)  # by the buffer's flags
    unset_reads: list[BadTouch] = field(default_factory=list)
    mapped_writes: list[BadTouch] = field(default_factory=list)


class Mismatch(NamedTuple):
    """An argument that is not what its parameter takes."""

    parameter: Variable
    argument: PassedArgument
    cause: MismatchCause
    # For a layout: the first member that lies elsewhere, with its offset in the host and in the kernel.
    member: tuple[str, int, int] | None = None


class Miscount(NamedTuple):
    """The arguments that a launch lacks, or has too many."""

    unset: list[tuple[int, Variable]]  # by position
    surplus: list[tuple[int, PassedArgument]]

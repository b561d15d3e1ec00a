"""What is known about one launch of a kernel, from options, settings or a host program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from clwglint.findings import Location
from clwglint.source import Span

Shape: TypeAlias = tuple[int, int, int]


class Extent(NamedTuple):
    """A global size that is not a constant, but follows from a scalar argument of the kernel."""

    argument: str
    rounded_up: bool  # to a multiple of the local size; otherwise it equals the argument


class HostType(NamedTuple):
    """The type that the host gives a value, or the elements of a buffer."""

    name: str  # as the host writes it: `size_t`, `float64`
    kind: Literal["integer", "float", "struct"]
    size: int  # bytes of the whole, with any padding
    lanes: int = 1  # of a vector type, or along the last axis of an array of several
    members: tuple[tuple[str, int, HostType], ...] = ()  # of a struct: name, offset and type


@dataclass(frozen=True, kw_only=True)
class PassedBuffer:
    """A buffer as it is when the kernel is launched. None is unknown, and what is unknown never warns."""

    identity: int | None = None  # equal for the arguments of one launch that lie in one allocation
    offset: int = 0  # bytes from the start of that allocation, for a sub-buffer or an SVM pointer
    size: int | None = None  # bytes from the offset on
    access: Literal["read-only", "write-only", "read-write"] | None = None  # what its flags allow a kernel
    element: HostType | None = None
    # Pending: a transfer may still be running. The rounds of a loop, which differ in this, are checked once.
    state: Literal["unset", "filled", "mapped", "pending"] | None = field(default=None, compare=False)
    name: str = field(default="", compare=False)  # in the host
    created: Location | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class PassedArgument:
    """What a kernel argument was set to. None is unknown."""

    # "value": plain bytes. "local": a size with no value. "object": an image, a sampler, a pipe or a queue.
    kind: Literal["value", "buffer", "local", "object"] | None = None
    size: int | None = None  # bytes of a value, or of the __local memory
    value: int | float | None = field(default=None, compare=False)  # analyses read `Launch.arguments`
    type: HostType | None = None  # of a value
    buffer: PassedBuffer | None = None
    site: Location | None = field(default=None, compare=False)  # where it was set


@dataclass(frozen=True, kw_only=True)
class Launch:
    """Every field may be unknown. Sizes have one entry for each dimension of the launch."""

    local_size: tuple[int, ...] | None = None
    null_local_size: bool = False  # the launch leaves the choice to the runtime
    global_size: tuple[int, ...] | None = None
    global_offset: tuple[int, ...] | None = None
    work_dim: int | None = None  # for when the sizes do not show it
    extents: tuple[Extent | None, ...] = ()
    arguments: Mapping[str, int | float] = field(default_factory=dict)
    local_arguments: Mapping[str, int] = field(default_factory=dict)  # bytes
    # By position, or by the parameter's name where that is all that the supplier knows.
    passed: Mapping[int | str, PassedArgument] = field(default_factory=dict)
    has_every_argument: bool = False  # a position that `passed` lacks was never set
    origin: str = ""  # completes "local size 64, from ...": "the command line", "main.c:40"
    site: Location | None = None  # the call, if the launch was read from a host program
    is_example: bool = False  # the local size stands for one that follows a limit of the device
    input_size: Literal["global", "local"] | None = None  # or: this size stands for the program's input

    # What else a host shows. Launches that differ only in these need just one check.
    is_one_group: bool = field(default=False, compare=False)  # the global size is the local size
    # The local sizes that the device or the runtime may choose, where the host leaves that to them.
    open_local_sizes: tuple[tuple[int, ...], ...] = field(default=(), compare=False)
    callers: tuple[Location, ...] = field(default=(), compare=False)  # that lead to `site`, innermost first
    local_argument_sites: tuple[Location, ...] = field(default=(), compare=False)  # where they are sized
    global_size_span: Span | None = field(default=None, compare=False, repr=False)  # as `site` passes it

    def passed_for(self, position: int, name: str) -> PassedArgument:
        """What is known of one argument. A buffer's size that is stated by name wins."""
        shown, stated = self.passed.get(position), self.passed.get(name)
        if shown and shown.buffer and stated and stated.buffer:
            return replace(shown, buffer=replace(shown.buffer, size=stated.buffer.size))
        return stated or shown or PassedArgument()

    def covering(self, other: Launch) -> Launch:
        """This launch, widened to stand for an equal one too."""
        return replace(
            self,
            passed={
                key: other.passed[key] if each.buffer and each.buffer.state in ("filled", "pending") else each
                for key, each in self.passed.items()
            },
            is_one_group=self.is_one_group and other.is_one_group,
            open_local_sizes=tuple(dict.fromkeys(self.open_local_sizes + other.open_local_sizes)),
        )


def as_shape(sizes: Sequence[int], fill: int = 1) -> Shape:
    """Pad one to three sizes to three."""
    x, y, z = (*sizes, fill, fill, fill)[:3]
    return x, y, z


def format_size(sizes: Sequence[int]) -> str:
    """`64` or `16x8`: trailing dimensions of size 1 are left out."""
    shown = list(sizes)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return "x".join(map(str, shown))


def round_up(global_size: Sequence[int], local_size: Sequence[int]) -> tuple[int, ...]:
    """The least multiple of the local size that covers the global size."""
    return tuple(
        items + -items % side for items, side in zip(global_size, as_shape(local_size), strict=False)
    )

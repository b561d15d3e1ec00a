"""What is known about one launch of a kernel, from options, settings or a host program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from clwglint.findings import Location

Shape: TypeAlias = tuple[int, int, int]


class Extent(NamedTuple):
    """A global size that is not a constant, but follows from a scalar argument of the kernel."""

    argument: str
    rounded_up: bool  # to a multiple of the local size; otherwise it equals the argument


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
    origin: str = ""  # completes "local size 64, from ...": "the command line", "main.c:40"
    site: Location | None = None  # the call, if the launch was read from a host program
    is_example: bool = False  # the local size stands for one that follows a limit of the device

    # What else a host shows. Launches that differ only in these need just one check.
    is_one_group: bool = field(default=False, compare=False)  # the global size is the local size
    # The local sizes that the device or the runtime may choose, where the host leaves that to them.
    open_local_sizes: tuple[tuple[int, ...], ...] = field(default=(), compare=False)
    callers: tuple[Location, ...] = field(default=(), compare=False)  # that lead to `site`, innermost first
    local_argument_sites: tuple[Location, ...] = field(default=(), compare=False)  # where they are sized

    def covering(self, other: Launch) -> Launch:
        """This launch, widened to stand for an equal one too."""
        return replace(
            self,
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

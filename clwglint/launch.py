"""What is known about one launch of a kernel, from options, settings or a host program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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

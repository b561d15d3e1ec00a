"""One concrete launch: a shape, a few groups, a value for every argument, and buffer contents.

Nothing in a run is symbolic. What the user did not give is made up here, so each run is one that some
host could really ask for, and the `judge` stage decides whether a host would.
"""

from __future__ import annotations

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.execute.values import INT64, UINT64, DType, Value, mix
from clwglint.ir.nodes import Expr, Loop
from clwglint.launch import Shape


class Scale(Enum):
    """How large the made-up integer arguments are: the least, and the gap between two."""

    LARGE = (8192, 1504)  # strides too far apart for rows to overlap
    HUGE = (1 << 20, 300_016)
    MODERATE = (1024, 32)  # a product of three still fits an int


class Data(Enum):
    """What buffers hold."""

    ASCENDING = auto()  # all different and sorted, as tables of indices and offsets are
    SMALL = auto()  # scattered over a small range, as keys and flags are
    ZEROS = auto()


class Sample(NamedTuple):
    """The inputs of one run. Equal samples give equal runs."""

    local_size: Shape
    global_size: Shape
    groups: tuple[Shape, ...]
    sub_group_size: int
    scale: Scale = Scale.LARGE
    data: Data = Data.ASCENDING
    inputs: tuple[tuple[str, int], ...] = ()  # guesses that replace those of `scale`
    forced: tuple[tuple[Expr, int], ...] = ()  # outcomes of tests that no input was found for
    ragged: tuple[str, ...] = ()  # the inputs that were chosen to leave a group partly idle
    last_passes: tuple[Loop, ...] = ()  # long loops that skip to their end where they would be cut
    has_longer_loops: bool = False  # each loop gets the steps of one whose length is known
    garbage: tuple[Storage, int] | None = None  # a local variable, and the byte that fills it at first

    @property
    def items(self) -> int:
        """The number of work-items in a whole group."""
        x, y, z = self.local_size
        return x * y * z

    def with_inputs(self, values: dict[str, int]) -> Sample:
        """The same sample, with these guesses for some arguments or macros."""
        return self._replace(inputs=tuple(sorted((dict(self.inputs) | values).items())))

    def made_up(self, ordinal: int) -> int:
        """The default for an integer argument: a multiple of 16, to keep byte strides aligned."""
        least, gap = self.scale.value
        widest = max(self.global_size) // 16 * 16
        uneven = ordinal * ordinal * 7 % 23 * (gap // 400 * 16)
        return max(least, 2 * widest) + 16 + ordinal * gap + uneven

    def contents(self, buffer: int, data: Data, offsets: Value, dtype: DType) -> Value:
        """What a buffer holds at some byte offsets."""
        if data is Data.ZEROS:
            return (offsets * 0).astype(dtype)
        if data is Data.ASCENDING and dtype.kind != "f" and dtype.itemsize > 1:
            # Neighbours lie over two groups apart, so that a loop between them runs again.
            gap = (2 * self.items + 3) * (1021 if self.scale is Scale.HUGE else 1)
            return dtype.type((offsets // dtype.itemsize + 1) * gap)
        noise = mix(offsets + (buffer << 40))
        if dtype.kind == "f":
            fraction = (noise % 4093 + 1) / 4096
            return (fraction if data is Data.ASCENDING else fraction * 16 - 4).astype(dtype)
        if data is Data.SMALL:
            return (noise % 61 * (noise >> 8 & 3 != 0)).astype(dtype)
        return noise.astype(dtype)


class Lanes:
    """The work-items of the traced groups, group after group, and what each knows of itself."""

    def __init__(
        self, local_size: Shape, global_size: Shape, groups: tuple[Shape, ...], sub_group_size: int
    ) -> None:
        corners = np.array(groups, INT64) * local_size
        sizes = np.minimum(local_size, global_size - corners)  # the last group may be smaller
        self.group_sizes = sizes.prod(axis=1)
        self.group_starts = np.cumsum(self.group_sizes) - self.group_sizes
        self.group = np.repeat(np.arange(len(groups)), self.group_sizes)
        self.count = len(self.group)
        self.index = np.arange(self.count)
        self.linear_id = self.index - self.group_starts[self.group]
        self.everyone = np.ones(self.count, bool)
        self.sub_group_starts = np.flatnonzero(self.linear_id % sub_group_size == 0)
        self.sub_group_sizes = np.diff(self.sub_group_starts, append=self.count)
        self.sub_group = np.repeat(np.arange(len(self.sub_group_starts)), self.sub_group_sizes)

        width, height, _ = own_size = sizes[self.group].T
        local_id = (
            self.linear_id % width,
            self.linear_id // width % height,
            self.linear_id // (width * height),
        )
        self.local_size = [_shared(size) for size in own_size]
        self.local_id = [_shared(ids) for ids in local_id]
        self.group_id = [_shared(ids[self.group]) for ids in np.array(groups, INT64).T]
        self.global_id = [_shared(corners[self.group, d] + local_id[d]) for d in range(3)]


def _shared(values: Value) -> Value:
    """One scalar if all lanes have the same value, since that is faster; else the array."""
    values = values.astype(UINT64)
    return values[0] if (values == values[0]).all() else values


lanes_for = lru_cache(maxsize=64)(Lanes)

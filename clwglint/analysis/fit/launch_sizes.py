"""The exact checks of a launch's sizes: those that clEnqueueNDRangeKernel makes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING

from clwglint.analysis.fit.results import Excess
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.launch import Shape, as_shape

if TYPE_CHECKING:
    from clwglint.build import BuildOptions
    from clwglint.devices.profile import Device

_MOST_DIVISORS = 4096
_NON_UNIFORM_SINCE = 200
_OPTIONAL_FEATURES_SINCE = 300


def is_empty(size: Shape) -> bool:
    return min(size) < 1


def group_limit(kernel: LaunchedKernel | None, device: Device) -> int | None:
    """The most items that the device gives a group of this kernel, whatever its body holds."""
    if kernel and "reqd_work_group_size" in kernel.function.attributes and device.max_required_size:
        return device.max_required_size
    return device.max_work_group_size


def size_excess(kernel: LaunchedKernel | None, device: Device, size: Shape | None) -> Excess | None:
    """The device limit that a group size breaks, if any. The kernel and the size may be unknown."""
    if size is None:
        return None
    total = group_limit(kernel, device)
    if total is not None and prod(size) > total:
        return Excess(total)
    for dimension, limit in enumerate(device.max_work_item_sizes or ()):
        if size[dimension] > limit:
            return Excess(limit, dimension)
    return None


def shrunk(size: Shape, most: int, each: Shape | None = None) -> Shape:
    """A shape like `size` with at most `most` items, and no dimension above its entry in `each`.

    Each side divides the old one if it can without being halved again, so that the global size may stay.
    """
    sizes = [min(pair) for pair in zip(size, each or size, strict=True)]
    while prod(sizes) > max(most, 1):
        longest = max(reversed(range(len(sizes))), key=sizes.__getitem__)
        others = prod(sizes) // sizes[longest]
        sizes[longest] = max(sizes[longest] // 2, most // others, 1)
    return as_shape(list(map(_divisor_near, size, sizes)))


def _divisor_near(side: int, most: int) -> int:
    tried = range(most, most // 2, -1)[:_MOST_DIVISORS]
    return next((divisor for divisor in tried if side % divisor == 0), most)


def differs_from_required(kernel: LaunchedKernel) -> bool:
    """Whether the launch gives another size than the kernel requires, or lacks one of its dimensions."""
    required, launch = kernel.function.required_size, kernel.launch
    if required is None or is_empty(required):
        return False
    if launch.local_size:
        return as_shape(launch.local_size) != required
    dimensions = len(launch.global_size) if launch.global_size else launch.work_dim
    return dimensions is not None and dimensions > 0 and any(size > 1 for size in required[dimensions:])


def omits_required(kernel: LaunchedKernel) -> bool:
    """Whether the launch passes NULL as the local size of a kernel that requires one."""
    return kernel.launch.null_local_size and "reqd_work_group_size" in kernel.function.attributes


def ragged_dimensions(
    kernel: LaunchedKernel | None, size: Shape | None, global_size: Sequence[int] | None
) -> list[int]:
    """The dimensions that are ragged: the group size does not divide the global size there."""
    if size is None or not global_size or is_empty(size) or (kernel and differs_from_required(kernel)):
        return []
    return [dimension for dimension, items in enumerate(as_shape(global_size)) if items % size[dimension]]


def build_allows_ragged(build: BuildOptions) -> bool:
    """Whether the options ask for non-uniform groups. With no -cl-std they do not, on any device."""
    if build.non_uniform_groups:
        return True
    return (build.version or 0) >= _NON_UNIFORM_SINCE and not build.uniform_groups


def accepts_ragged(build: BuildOptions, device: Device | None) -> bool | None:
    """Whether the last group may be a smaller one; None if that is up to an unknown driver."""
    if not build_allows_ragged(build):
        return False
    if device is not None and device.non_uniform_work_groups is not None:
        return device.non_uniform_work_groups
    return None if (build.version or 0) >= _OPTIONAL_FEATURES_SINCE and not build.non_uniform_groups else True

"""What a rule is given for the sizes of one launch, whose kernel may be out of sight."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from clwglint.analysis.fit import launch_sizes
from clwglint.analysis.fit.results import Excess
from clwglint.launch import Launch, Shape, as_shape

if TYPE_CHECKING:
    from clwglint.build import BuildOptions
    from clwglint.devices.profile import Device
    from clwglint.plugin.context import KernelContext


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LaunchContext:
    """One launch, with the checks that clEnqueueNDRangeKernel makes of its sizes."""

    launch: Launch
    build: BuildOptions
    devices: tuple[Device, ...]
    kernel_name: str | None
    kernel: KernelContext | None  # None: it was not found, or what it declares is in doubt

    @property
    def local_size(self) -> Shape | None:
        """The size that the kernel requires, or else the launch's."""
        if self.kernel:
            return self.kernel.local_size
        return as_shape(self.launch.local_size) if self.launch.local_size else None

    @property
    def local_size_origin(self) -> str:
        return self.kernel.local_size_origin if self.kernel else self.launch.origin

    @property
    def required_size(self) -> Shape | None:
        return self.kernel.function.required_size if self.kernel else None

    @property
    def differs_from_required(self) -> bool:
        return self.kernel is not None and launch_sizes.differs_from_required(self.kernel)

    @property
    def omits_required(self) -> bool:
        return self.kernel is not None and launch_sizes.omits_required(self.kernel)

    @property
    def ragged_dimensions(self) -> list[int]:
        """The dimensions in which the local size does not divide the global size."""
        return launch_sizes.ragged_dimensions(self.kernel, self.local_size, self.launch.global_size)

    @property
    def build_allows_ragged(self) -> bool:
        return launch_sizes.build_allows_ragged(self.build)

    def accepts_ragged(self, device: Device | None) -> bool | None:
        """Whether the last group may be a smaller one; None if that is up to an unknown driver."""
        return launch_sizes.accepts_ragged(self.build, device)

    def excess_on(self, device: Device) -> Excess | None:
        """The limit of the device that the local size breaks, if any."""
        return launch_sizes.size_excess(self.kernel, device, self.local_size)

    def shrunk(self, size: Shape, most: int, *devices: Device) -> Shape:
        """A local size of the same shape as `size`, with at most `most` items, that the devices accept."""
        size = launch_sizes.shrunk(size, most)
        for device in devices:
            limit = launch_sizes.group_limit(self.kernel, device)
            size = launch_sizes.shrunk(size, limit or most, device.max_work_item_sizes)
        return size

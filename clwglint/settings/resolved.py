"""The settings in force for one file, once the settings file and the flags have been combined."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from clwglint.build import BuildOptions
from clwglint.launch import Launch, as_shape

if TYPE_CHECKING:
    from clwglint.devices.profile import Device
    from clwglint.findings import Level


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    """What to check in a file, and for which builds, launches and devices. The cache digests its `repr`."""

    builds: tuple[BuildOptions, ...] = (BuildOptions(),)
    is_complete: bool = False  # the builds have all the options that the host gives
    explore: bool | None = None  # None if the user left it open
    devices: tuple[Device, ...] = ()
    lock_step: int | None = None
    kernels: tuple[str, ...] = ()  # check only these; empty for all
    launch: Launch = field(default_factory=Launch)  # for any kernel that `launches` does not name
    launches: Mapping[str, tuple[Launch, ...]] = field(default_factory=dict)
    rules: tuple[str, ...] = ()  # the names of those selected
    levels: Mapping[str, Level] = field(default_factory=dict)  # by rule, in place of each finding's own

    @property
    def explores(self) -> bool:
        return not self.is_complete if self.explore is None else self.explore

    def chooses(self, kernel: str) -> bool:
        return not self.kernels or kernel in self.kernels

    def launches_of(self, kernel: str) -> tuple[Launch, ...]:
        """The launches that the user states for a kernel; at least one, of which nothing may be known."""
        return self.launches.get(kernel, (self.launch,))


def overlay(base: Launch, top: Launch) -> Launch:
    """`base`, with whatever `top` knows in place of its own."""
    launch = replace(
        base,
        arguments={**base.arguments, **top.arguments},
        local_arguments={**base.local_arguments, **top.local_arguments},
        passed={**base.passed, **top.passed},
        origin=base.origin or top.origin,
    )
    if top.local_size or top.null_local_size or top.global_size:
        launch = replace(launch, is_one_group=False, open_local_sizes=())
    if top.local_size or top.null_local_size:
        launch = replace(
            launch,
            local_size=top.local_size,
            null_local_size=top.null_local_size,
            is_example=False,
            origin=top.origin,
        )
    if top.global_size:
        launch = replace(launch, global_size=top.global_size, extents=())
    if launch.local_size and launch.global_size:
        dimensions = max(len(launch.local_size), len(launch.global_size))
        launch = replace(
            launch,
            local_size=as_shape(launch.local_size)[:dimensions],
            global_size=as_shape(launch.global_size)[:dimensions],
        )
    return launch

"""The settings in force for one file, once the settings file and the flags have been combined."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from clwglint.build import BuildOptions
from clwglint.launch import Launch, as_shape

if TYPE_CHECKING:
    from clwglint.devices.profile import Device
    from clwglint.findings import Level


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    builds: tuple[BuildOptions, ...] = (BuildOptions(),)
    devices: tuple[Device, ...] = ()
    lock_step: int | None = None
    kernels: tuple[str, ...] = ()  # check only these; empty for all
    launch: Launch = field(default_factory=Launch)  # for any kernel that `launches` does not name
    launches: Mapping[str, tuple[Launch, ...]] = field(default_factory=dict)
    rules: tuple[str, ...] = ()  # the names of those selected
    levels: Mapping[str, Level] = field(default_factory=dict)  # by rule, in place of each finding's own

    def launches_of(self, kernel: str, from_host: Sequence[Launch] = ()) -> list[Launch]:
        """The launches to check a kernel under. What the user states wins over what a host shows."""
        stated = self.launches.get(kernel, (self.launch,))
        if not from_host:
            return list(stated)
        return [overlay(shown, launch) for shown in from_host for launch in stated]


def overlay(base: Launch, top: Launch) -> Launch:
    """`base`, with whatever `top` knows in place of its own."""
    launch = replace(
        base,
        arguments={**base.arguments, **top.arguments},
        local_arguments={**base.local_arguments, **top.local_arguments},
        origin=base.origin or top.origin,
    )
    if top.local_size or top.null_local_size:
        launch = replace(
            launch, local_size=top.local_size, null_local_size=top.null_local_size, origin=top.origin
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

"""The settings in force for one file, once the settings file and the flags have been combined."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from clwglint.build import BuildOptions
from clwglint.launch import Launch

if TYPE_CHECKING:
    from clwglint.devices.profile import Device


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    builds: tuple[BuildOptions, ...] = (BuildOptions(),)
    devices: tuple[Device, ...] = ()
    lock_step: int | None = None
    kernels: tuple[str, ...] = ()  # check only these; empty for all
    launch: Launch = field(default_factory=Launch)  # for any kernel that `launches` does not name
    launches: Mapping[str, tuple[Launch, ...]] = field(default_factory=dict)

"""What to check in one kernel source: under which builds, for which devices, and with which launches."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from clwglint.frontend import read_program

if TYPE_CHECKING:
    from clwglint.build import BuildOptions
    from clwglint.devices.profile import Device
    from clwglint.ir.program import Program
    from clwglint.launch import Launch
    from clwglint.settings.resolved import FileSettings
    from clwglint.source import Source


@dataclass(frozen=True, kw_only=True)
class Job:
    read: Callable[
        [BuildOptions, tuple[str, ...]], Program
    ]  # the source, under a build and a device's macros
    builds: tuple[BuildOptions, ...]
    devices: tuple[Device, ...]
    lock_step: int | None
    launches: Mapping[str, Sequence[Launch]]  # by kernel
    other_launches: Sequence[Launch] = ()  # of every other kernel; with none, those are not checked

    def launches_of(self, kernel: str) -> Sequence[Launch]:
        return self.launches.get(kernel, self.other_launches)


def job_from_settings(source: Source, settings: FileSettings) -> Job:
    """The job for a kernel file that is checked on its own, with no host program."""
    return Job(
        read=partial(read_program, source, kernels=settings.kernels),
        builds=settings.builds,
        devices=settings.devices,
        lock_step=settings.lock_step,
        launches={name: settings.launches_of(name) for name in settings.kernels or settings.launches},
        other_launches=() if settings.kernels else (settings.launch,),
    )

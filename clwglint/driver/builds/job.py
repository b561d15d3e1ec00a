"""What to check in one kernel source: under which builds, for which devices, and with which launches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clwglint.build import BuildOptions, macro_name
from clwglint.frontend import read_program
from clwglint.plugin.context import FileContext, KernelContext

if TYPE_CHECKING:
    from clwglint.devices.profile import Device
    from clwglint.driver.inputs.project import Project
    from clwglint.ir.program import Program
    from clwglint.launch import Launch
    from clwglint.settings.resolved import FileSettings
    from clwglint.source import Source


class Predefined(NamedTuple):
    """The macros that a device's compiler has, and the usual ones that it lacks."""

    macros: tuple[str, ...] = ()
    undefined: tuple[str, ...] = ()

    def differences(self, other: Predefined) -> set[str]:
        differing = (set(self.macros) ^ set(other.macros)) | (set(self.undefined) ^ set(other.undefined))
        return set(map(macro_name, differing))

    def under(self, build: BuildOptions) -> BuildOptions:
        return BuildOptions(undefines=self.undefined).merged(build)

    def read(self, job: Job, build: BuildOptions) -> Program:
        return job.read(self.under(build), self.macros)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Job:
    # Reads the source under a build and a device's macros.
    read: Callable[[BuildOptions, tuple[str, ...]], Program]
    builds: tuple[BuildOptions, ...]
    devices: tuple[Device, ...]
    lock_step: int | None
    launches: Mapping[str, Sequence[Launch]]  # by kernel
    other_launches: Sequence[Launch] = ()  # of every other kernel; with none, those are not checked
    unseen_launches: Sequence[Launch] = ()  # of a kernel that only a made-up build has
    chooses: Callable[[str], bool]  # whether the user asked for a kernel
    is_complete: bool  # the builds have all the options that the host gives
    explores: bool
    project: Project | None  # where to look for what the source lacks; None to look nowhere

    def launches_of(self, kernel: str) -> Sequence[Launch]:
        return self.launches.get(kernel, self.other_launches)

    def kernels_of(self, file: FileContext) -> Iterator[KernelContext]:
        """Each kernel of a build, under each of its launches."""
        for function in file.program.kernels:
            for launch in self.launches_of(function.name):
                yield KernelContext(file, function, launch)


def job_from_settings(source: Source, settings: FileSettings, project: Project | None = None) -> Job:
    """The job for a kernel file that is checked on its own, with no host program."""
    return Job(
        read=partial(read_program, source, kernels=settings.kernels),
        builds=settings.builds,
        devices=settings.devices,
        lock_step=settings.lock_step,
        launches={name: settings.launches_of(name) for name in settings.kernels or settings.launches},
        other_launches=() if settings.kernels else (settings.launch,),
        chooses=settings.chooses,
        is_complete=settings.is_complete,
        explores=settings.explores,
        project=None if settings.explore is False else project,
    )

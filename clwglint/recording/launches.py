"""The launches that a recorded kernel is checked under."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Space
from clwglint.launch import Launch, PassedArgument, PassedBuffer
from clwglint.recording.arguments import parameters_of
from clwglint.recording.model import Argument, Kernel, RecordedLaunch


def has_same_parameters(function: Function, kernel: Kernel) -> bool:
    """Whether the recorded arguments still fit a kernel. Its parameters may be renamed, but not moved."""
    if kernel.parameters is None:
        return True
    now, names = parameters_of(function), {parameter.name for parameter in kernel.parameters}
    return len(now) == len(kernel.parameters) and all(
        new.type == old.type and (new.name == old.name or new.name not in names)
        for new, old in zip(now, kernel.parameters, strict=True)
    )


def launches_of(function: Function, kernel: Kernel, origin: str) -> Iterator[Launch]:
    """The recorded launches; then their groups again with all else left open, since tests use tiny inputs."""
    recorded = [_as_launch(function, launch, origin) for launch in kernel.launches]
    yield from recorded
    groups: dict[object, Launch] = {}
    for launch in sorted(recorded, key=lambda launch: sum(launch.local_arguments.values())):
        if prod(launch.local_size or ()):
            groups[launch.local_size, launch.work_dim] = Launch(
                local_size=launch.local_size,
                null_local_size=launch.null_local_size,
                work_dim=launch.work_dim,
                origin=origin,
            )
    yield from groups.values()


def _as_launch(function: Function, launch: RecordedLaunch, origin: str) -> Launch:
    given = list(zip(function.parameters, launch.arguments, strict=False))
    return Launch(
        local_size=launch.local_size or None,
        null_local_size=not launch.local_size,
        global_size=launch.global_size if launch.global_size and all(launch.global_size) else None,
        global_offset=launch.offset or None,
        work_dim=len(launch.global_size) or None,
        arguments={
            parameter.name + part: number for parameter, each in given for part, number in each.numbers
        },
        local_arguments={
            parameter.name: each.size
            for parameter, each in given
            if each.kind == "local"
            and isinstance(parameter.type, Pointer)
            and parameter.type.space is Space.LOCAL
        },
        passed={at: _passed(each) for at, each in enumerate(launch.arguments) if each.kind != "unset"},
        has_every_argument=True,
        origin=origin,
        is_one_group=launch.local_size == launch.global_size,
    )


def _passed(argument: Argument) -> PassedArgument:
    if argument.kind != "buffer":
        return PassedArgument(kind="local" if argument.kind == "local" else "value", size=argument.size)
    buffer = PassedBuffer(
        identity=argument.allocation, offset=argument.offset, size=argument.size, access=argument.access
    )
    return PassedArgument(kind="buffer", buffer=buffer)

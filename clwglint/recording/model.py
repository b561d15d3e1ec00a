"""What a recording holds. Paths are relative to the project's root, and written with `/`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

Access: TypeAlias = Literal["read-only", "write-only", "read-write"]
ArgumentKind: TypeAlias = Literal["value", "buffer", "local", "unset"]


class RecordingError(Exception):
    """A run cannot be recorded. The message says why."""


class Argument(NamedTuple):
    kind: ArgumentKind
    size: int = 0  # in bytes
    # The numbers that steer an address or a branch, by what follows the parameter's name: "" or ".width".
    numbers: tuple[tuple[str, int | float], ...] = ()
    allocation: int = 0  # of a buffer: the position of the first argument that lies in the same one
    offset: int = 0
    access: Access = "read-write"


class RecordedLaunch(NamedTuple):
    local_size: tuple[int, ...]  # empty if it was left to the runtime
    global_size: tuple[int, ...]
    offset: tuple[int, ...]
    arguments: tuple[Argument, ...]


class Parameter(NamedTuple):
    type: str
    name: str


class Kernel(NamedTuple):
    parameters: Sequence[Parameter] | None  # None if the kernel could not be read
    launches: Sequence[RecordedLaunch]
    has_more: bool = False  # it had other launches, which were left out


class RecordedDevice(NamedTuple):
    name: str
    max_work_group_size: int
    local_mem_size: int
    extensions: tuple[str, ...]


class WholeFile(NamedTuple):
    path: str


class Excerpt(NamedTuple):
    """The kernel code that a part of a file had when it was recorded, which shows later edits."""

    path: str
    lines: tuple[str, ...]


class Text(NamedTuple):
    """The source of a program or a header."""

    pieces: tuple[str | WholeFile, ...]  # a string is one line
    excerpts: tuple[Excerpt, ...] = ()  # what those lines were made from


class Build(NamedTuple):
    text: Text
    options: tuple[str, ...]  # each with its value joined on
    headers: Mapping[str, Text]  # by path, those that are not among the project's files
    device: RecordedDevice
    kernels: Mapping[str, Kernel]  # those that were launched


class Recording(NamedTuple):
    root: str | None  # from the recording's folder; None if the recording was written outside the project
    builds: Sequence[Build]
    without_source: Sequence[str] = ()  # the kernels that were launched from binaries or IL

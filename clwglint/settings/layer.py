"""What one place says: the flags, the top of a settings file, or one of its overrides."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from clwglint.build import BuildOptions
from clwglint.findings import Level
from clwglint.launch import Launch

ALL_RULES = "all"
FAIL_ON = ("error", "warning", "note", "never")


class Layer(NamedTuple):
    """None, or an empty value, leaves what an earlier layer said."""

    build: BuildOptions = BuildOptions()  # added to
    builds: tuple[BuildOptions, ...] | None = None
    is_complete: bool = False  # it gives all the options that the host does
    explore: bool | None = None
    devices: tuple[str, ...] | None = None
    lock_step: int | None = None
    select: tuple[str, ...] | None = None  # starts the selection afresh
    ignore: tuple[str, ...] = ()
    levels: Mapping[str, Level] = {}
    launch: Launch = Launch()
    launches: Mapping[str, tuple[Launch, ...]] = {}
    only_kernels: tuple[str, ...] = ()
    recordings: tuple[str, ...] = ()


def stated(launch: Launch, origin: str) -> Launch:
    """`launch` with its origin, if it says anything."""
    return launch if launch == Launch() else replace(launch, origin=origin)

"""The options that a kernel is built with."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    defines: tuple[str, ...] = ()  # NAME, NAME=VALUE or NAME(x)=VALUE; a later one wins
    undefines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()  # read before the file itself
    version: int | None = None  # 120 for -cl-std=CL1.2; None if not given
    uniform_groups: bool = False  # -cl-uniform-work-group-size
    non_uniform_groups: bool = False  # -cl-arm-non-uniform-work-group-size

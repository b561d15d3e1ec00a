"""The results of the analyses in this package, which rules and `clwglint limits` read."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from clwglint.ir.nodes import Variable
from clwglint.launch import Shape
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.devices.profile import Device, Feature

# exact: follows from stated limits. measured: the driver said so. traced: from running the kernel's code.
# bounded: one of a few known steps, picked by our estimate. reported: users saw it. estimated: ours alone.
# at most: the device's maximum, where the driver may give this kernel less.
Certainty: TypeAlias = Literal["exact", "measured", "traced", "at most", "bounded", "reported", "estimated"]
Cause: TypeAlias = Literal["device", "code", "local-memory", "barrier", "report", "registers", "driver"]
Verdict: TypeAlias = Literal["fits", "at risk", "does not fit"]
# Why a launch fails. The driver refuses all but the last two, with which the kernel's code goes wrong.
Refusal: TypeAlias = Literal[
    "empty", "too-large", "local-memory", "mismatch", "null-size", "ragged", "faulty", "lost-partial"
]
# What is not known, of the device's limits or of the kernel's sizes.
Unknown: TypeAlias = Literal["group-limit", "memory-limit", "variable-size", "required-size"]


class Cap(NamedTuple):
    """A limit on the items in one kernel's work-groups."""

    size: int
    cause: Cause
    certainty: Certainty
    features: tuple[Feature, ...] = ()  # of the report that the kernel resembles


class Excess(NamedTuple):
    """A device's limit that a group size breaks."""

    limit: int
    dimension: int | None = None  # None: the limit is on the number of items


class GroupCaps(NamedTuple):
    """What may keep one device from running a kernel in groups of its size."""

    excess: Excess | None  # the device refuses that size for any kernel
    barrier: Cap | None  # its compiler shrinks the group for the barriers
    contents: Cap | None  # the lowest limit that the rest of the kernel suggests


class LivePeak(NamedTuple):
    """The most 32-bit words that one work-item holds at once."""

    words: int
    span: Span  # where it is reached
    variables: tuple[tuple[Variable, int], ...]  # those live there, with their words; widest first


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """The verdict on one kernel and launch for one device, with its grounds."""

    device: Device
    verdict: Verdict
    refusals: tuple[Refusal, ...]  # what is refused for certain
    doubts: tuple[Refusal, ...]  # what may be refused: this driver's habit is unknown
    unknowns: tuple[Unknown, ...]
    cap: Cap | None  # the lowest limit on the group; None if none is known
    size: Shape | None  # of the launch, or else what the kernel needs
    local_bytes: int  # on this device, at that size

    @property
    def exceeds_cap(self) -> bool:
        return self.cap is not None and self.cap.size < prod(self.size or ())

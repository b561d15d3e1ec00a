"""What tracing finds. Importing this does not load NumPy."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clwglint.ir.nodes import Variable
from clwglint.launch import Shape
from clwglint.source import Span


class SizeAssumption(NamedTuple):
    """The kernel works only for some group sizes."""

    kind: Literal["exactly", "at most", "at least", "power of two"]
    size: Shape  # the bound; for a power of two, one size that works
    span: Span  # the code that ties the kernel to it


class LocalUse(NamedTuple):
    """How much of a `__local` argument the kernel touches at the launch's local size."""

    bytes: int
    span: Span  # the access that reaches furthest
    guessed: bool  # it may depend on a size or an argument that was not given


class SizeTrial(NamedTuple):
    local_size: Shape
    problem: str | None  # None: it ran clean. Otherwise a few words, such as "overruns tile"


@dataclass(kw_only=True)
class SizeSurvey:
    trials: list[SizeTrial] = field(default_factory=list)
    assumption: SizeAssumption | None = None
    # For each `__local` argument whose use is linear in the group size: bytes per item, and fixed bytes.
    local_growth: dict[Variable, tuple[int, int]] = field(default_factory=dict)


@dataclass(kw_only=True)
class Trace:
    assumption: SizeAssumption | None = None
    local_use: dict[Variable, LocalUse] = field(default_factory=dict)

"""How much of each kernel was checked: plain data, and its totals."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

# Checked in full, in part or not at all; or left off by the options or the source, which is no gap.
State: TypeAlias = Literal["full", "part", "none", "off"]


class KernelCoverage(NamedTuple):
    """A helper's barriers and accesses count once for each kernel that uses it."""

    path: str
    name: str  # empty for code whose kernels could not be told apart, which counts as one
    line: int
    state: State
    gaps: Sequence[str] = ()  # why it was not checked in full
    left_off: Sequence[str] = ()  # the conditionals whose code is in no build
    barriers_checked: int = 0
    barriers: int = 0
    accesses_checked: int = 0
    accesses: int = 0
    is_behind: str = ""  # the conditional that keeps it out of the builds that the user gave, if any


class Totals(NamedTuple):
    """Kernels by state, and the sums of their barriers and shared accesses."""

    full: int
    part: int
    none: int
    off: int
    barriers_checked: int
    barriers: int
    accesses_checked: int
    accesses: int

    @property
    def kernels(self) -> int:
        return self.full + self.part + self.none

    @property
    def percent(self) -> float:
        """The share of the kernels that was checked in full. With none, there is no gap."""
        return 100 * self.full / self.kernels if self.kernels else 100.0


def totals(kernels: Iterable[KernelCoverage]) -> Totals:
    listed = list(kernels)
    states = [kernel.state for kernel in listed]
    return Totals(
        *(states.count(state) for state in ("full", "part", "none", "off")),
        *(sum(getattr(kernel, name) for kernel in listed) for name in Totals._fields[4:]),
    )

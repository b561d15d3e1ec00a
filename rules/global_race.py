"""Work-items of one group that collide in global memory."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.ir.types import Space
from clwglint.plugin import KernelContext, Rule

from ._races import races_within_groups
from ._verdicts import dismissals


class GlobalRace(Rule):
    name = "global-race"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.RACE, Space.GLOBAL)
        yield from races_within_groups(self, kernel, Space.GLOBAL)

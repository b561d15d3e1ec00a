from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.ir.types import Space
from clwglint.plugin import KernelContext, Rule

from ._races import race_within_group


class GlobalRace(Rule):
    name = "global-race"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for race in kernel.trace.races:
            if race.kind == "group" and race.space is Space.GLOBAL:
                yield race_within_group(self, kernel, race)

"""A read of local memory that no work-item has written."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._declaration_fixes import zero_fills
from ._verdicts import dismissals
from ._witness import access_at, calls_to, item_name, launch_evidence, level_of, unless_full_groups


class UninitializedLocal(Rule):
    name = "uninitialized-local"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.UNSET)
        for unset in kernel.trace.unset_reads:
            access, scenario = unset.access, unset.scenario
            yield self.finding(
                f"work-item {item_name(access.item, scenario)} reads {unset.element}, "
                f"which no item has written{unless_full_groups(scenario)}",
                access_at(access, scenario),
                level=level_of(scenario),
                related=[
                    unset.variable.span.at("holds whatever the last group left there"),
                    *calls_to(access),
                    *(other.node.span.at("this reads unset memory too") for other in unset.others),
                ],
                evidence=launch_evidence(kernel, scenario),
                help=f"write every element of {unset.variable.name} that is read, with a neutral value where "
                "there is no data, and put a barrier before other items read it",
                fixes=zero_fills(self, kernel, unset.variable),
            )

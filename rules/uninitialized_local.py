from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._witness import calls_to, item_name, launch_evidence, level_of, touch_at


class UninitializedLocal(Rule):
    name = "uninitialized-local"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for unset in kernel.trace.unset_reads:
            touch, scenario = unset.touch, unset.scenario
            yield self.finding(
                f"work-item {item_name(touch.item, scenario)} reads {unset.element}, "
                "which no item has written",
                touch_at(touch, scenario),
                level=level_of(scenario),
                related=[
                    unset.variable.span.at("holds whatever the last group left there"),
                    *calls_to(touch),
                    *(other.node.span.at("this reads unset memory too") for other in unset.others),
                ],
                evidence=launch_evidence(kernel, scenario),
                help=f"write every element of {unset.variable.name} that is read, with a neutral value where "
                "there is no data, and put a barrier before other items read it",
            )

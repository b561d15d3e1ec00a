"""An access outside a `__local` variable or argument."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._verdicts import dismissals
from ._witness import access_at, calls_to, item_name, launch_evidence, level_of


class LocalOutOfBounds(Rule):
    name = "local-out-of-bounds"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.OVERRUN)
        for overrun in kernel.trace.overruns:
            variable, access, scenario = overrun.variable, overrun.access, overrun.scenario
            is_before = overrun.is_below
            if variable.is_parameter and kernel.launch.site and not is_before:
                continue  # local-arg-size reports it at the host's line
            size = f"is given {overrun.capacity} bytes" if variable.is_parameter else f"is a {variable.type}"
            side = "before the start" if is_before else "past the end"
            yield self.finding(
                f"work-item {item_name(access.item, scenario)} accesses {overrun.element}, "
                f"{side} of {variable.name}",
                access_at(access, scenario),
                level=level_of(scenario),
                related=[
                    variable.span.at(f"{variable.name} {size}" if overrun.capacity else "declared here"),
                    *calls_to(access),
                    *(other.node.span.at("this is out of bounds too") for other in overrun.others),
                    *kernel.launch.local_argument_sites,
                ],
                evidence=launch_evidence(kernel, scenario),
                help="correct the index, or keep this item from the access"
                + ("" if is_before else f"; if the index is right, make {variable.name} larger"),
            )

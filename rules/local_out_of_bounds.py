from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._witness import calls_to, item_name, launch_evidence, level_of, touch_at


class LocalOutOfBounds(Rule):
    name = "local-out-of-bounds"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for overrun in kernel.trace.overruns:
            variable, touch, scenario = overrun.variable, overrun.touch, overrun.scenario
            is_before = overrun.is_below
            if variable.is_parameter and kernel.launch.site and not is_before:
                continue  # local-arg-size reports it at the host's line
            size = f"is given {overrun.capacity} bytes" if variable.is_parameter else f"is a {variable.type}"
            side = "before the start" if is_before else "past the end"
            yield self.finding(
                f"work-item {item_name(touch.item, scenario)} accesses {overrun.element}, "
                f"{side} of {variable.name}",
                touch_at(touch, scenario),
                level=level_of(scenario),
                related=[
                    variable.span.at(f"{variable.name} {size}" if overrun.capacity else "declared here"),
                    *calls_to(touch),
                    *(other.node.span.at("this is out of bounds too") for other in overrun.others),
                    *kernel.launch.local_argument_sites,
                ],
                evidence=launch_evidence(kernel, scenario),
                help="guard or clamp the index" + ("" if is_before else f", or make {variable.name} larger"),
            )

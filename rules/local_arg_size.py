"""A `__local` argument that is given fewer bytes than the kernel uses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.ir.types import Pointer
from clwglint.plugin import Rule

from ._host import example_lead, sizes_in

if TYPE_CHECKING:
    from clwglint.host.facts import Overrun
    from clwglint.plugin.host_context import HostContext


class LocalArgSize(Rule):
    name = "local-arg-size"
    level = "error"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        return map(self._report, host.local_overruns)

    def _report(self, overrun: Overrun) -> Finding:
        launch, parameter, world = overrun.launch, overrun.parameter, overrun.world
        given, needed = overrun.capacity[world], overrun.needed[world]
        element = parameter.type.target if isinstance(parameter.type, Pointer) else parameter.type
        counts_elements = element.size > 1 and needed <= given * element.size < needed * 2
        lead = example_lead(overrun.capacity, overrun.needed)
        at_size = f" in groups of {sizes_in(launch.locals, world)}" if launch.locals else ""
        site = overrun.argument.site
        sized = overrun.argument.sized_at or site.span
        if counts_elements:
            advice = f"the size is in bytes, not elements: multiply it by the size of {element}"
        else:
            enough = "as many bytes as the kernel uses at each local size" if lead else f"{needed} bytes"
            advice = f"give it {enough}; or, if the kernel should not reach so far, correct the index"
        return self.finding(
            f"the __local argument {parameter.name} is too small: {lead}it gets {given} bytes, and "
            f"{launch.kernel_name} uses {needed}{at_size}",
            site.span.at(f"{given} bytes"),
            level="warning" if lead else "error",
            related=[
                overrun.access.at(f"reaches byte {needed - 1}"),
                *([sized.at("sized here")] if sized.line != site.span.line else []),
                *([] if site == launch.site else [launch.site.span.at("launched here")]),
                *site.caller_locations(),
            ],
            help=advice,
        )

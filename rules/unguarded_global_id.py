"""A rounded-up global size whose extra work-items run past the end of a buffer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import outside_buffer
from ._host import example_lead, reach_of

if TYPE_CHECKING:
    from clwglint.host.facts import Overrun
    from clwglint.plugin.host_context import HostContext

_LABELS = {  # of the launch, and of the access
    "no guard": ("more work-items than elements", "no guard keeps them from here"),
    "loose guard": ("more work-items than elements", "the guard lets too many get here"),
    "index": ("launched here", "this index is ahead of the id"),
}


class UnguardedGlobalId(Rule):
    name = "unguarded-global-id"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        """Judge a launch from the settings or a recording."""
        advice = "guard the access with id < count, or make the buffer as long as the launch"
        for touch in kernel.access_faults.outside_buffers if kernel.launch.site is None else ():
            if touch.is_padding:
                yield replace(outside_buffer(self, kernel, touch, advice), level="error")

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for overrun in host.buffer_overruns:
            launch, name = overrun.launch, overrun.parameter.name
            lead = example_lead(overrun.needed, overrun.capacity)
            made = overrun.argument.sized_at
            at_launch, at_access = _LABELS[overrun.cause or "no guard"]
            yield self.finding(
                f"the last work-items of {launch.kernel_name} {'write' if overrun.writes else 'read'} "
                f"past the end of {name}: {lead}{reach_of(overrun)}",
                launch.site.span.at(at_launch),
                level="warning" if lead else "error",
                related=[
                    overrun.access.at(at_access),
                    *([made.at("the buffer is not padded")] if made else []),
                    *launch.site.caller_locations(),
                ],
                help=_advice(overrun),
            )


def _advice(overrun: Overrun) -> str:
    where = f" in dimension {overrun.dimension}" if len(overrun.launch.globals) > 1 else ""
    if overrun.cause == "index":
        return (
            "compare the index itself, not the id, with the number of elements; or correct the index, "
            "or enlarge the buffer"
        )
    if overrun.cause == "loose guard":
        return f"tighten the guard{where}: it must be id < count, where count is the number of elements"
    return f"guard the access with id < count{where}, or make the buffer as long as the launch"

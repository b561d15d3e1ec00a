"""A rounded-up global size whose extra work-items run past the end of a buffer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import example, sizes_in

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext

_MOST_ALIKE = 4  # launches by one call that differ only in their buffers, or in sizes that are not constants


class UnguardedGlobalId(Rule):
    name = "unguarded-global-id"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        from clwglint.host.checks.coverage import buffer_overruns

        probed: Counter[object] = Counter()
        for launch, kernel in host.kernels.items():
            probed[kernel] += 1
            if probed[kernel] > _MOST_ALIKE:
                continue
            overrun = max(
                buffer_overruns(launch, kernel), key=lambda found: found.access.writes, default=None
            )
            if overrun is None:
                continue
            access, world, name = overrun.access, overrun.world, overrun.parameter.name
            lead = example(overrun.needed, overrun.capacity)
            made = getattr(overrun.argument.value, "span", None)
            yield self.finding(
                f"the last work-items of {kernel.function.name} {'write' if access.writes else 'read'} "
                f"past the end of {name}: {lead}global size {sizes_in(launch.globals, world)} reaches byte "
                f"{overrun.needed[world] - 1} of a buffer of {overrun.capacity[world]} bytes",
                launch.site.span.at("more work-items than elements"),
                level="warning" if lead else "error",
                related=[
                    access.span.at("no guard keeps them from here"),
                    *([made.at("the buffer is not padded")] if made else []),
                    *launch.site.trail(),
                ],
                help="guard the access with id < count, or make the buffer as long as the launch",
            )

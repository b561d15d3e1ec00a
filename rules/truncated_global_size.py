"""A global size that is rounded down, so that the last elements get no work-item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import example_lead
from ._size_fixes import division_rounded_up

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class TruncatedGlobalSize(Rule):
    name = "truncated-global-size"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for launch, dimension, division, world, covered, is_guarded in host.truncations:
            size, count = launch.globals[dimension], division.dividend
            lead = example_lead(size, count)
            where = f" in dimension {dimension}" if len(launch.globals) > 1 else ""
            if covered is not size:
                advice = "round the division up, and have each work-item skip the elements past the end"
            else:
                guard = (
                    "; the kernel's guard stops the extra items"
                    if is_guarded
                    else ", and guard the kernel with id < n"
                )
                advice = f"round up, as (n + local - 1) / local * local{guard}"
            yield self.finding(
                f"the global size is rounded down{where}: {lead}{size[world]} work-items "
                f"for {count[world]} elements leave the last {count[world] - covered[world]} unprocessed",
                launch.site.span.at("launched here"),
                related=[division.span.at("drops the remainder"), *launch.site.caller_locations()],
                help=advice,
                fixes=[division_rounded_up(self, division.span)] if is_guarded and covered is size else [],
            )

"""A global size that is rounded down, so that the last elements get no work-item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import example

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class TruncatedGlobalSize(Rule):
    name = "truncated-global-size"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        from clwglint.host.checks.coverage import truncations

        for launch, kernel in host.kernels.items():
            for dimension, division, world, covered in truncations(host.program, launch, kernel):
                size, count = launch.globals[dimension], division.dividend
                where = f" in dimension {dimension}" if len(launch.globals) > 1 else ""
                yield self.finding(
                    f"the global size is rounded down{where}: {example(size, count)}{size[world]} work-items "
                    f"for {count[world]} elements leave the last {count[world] - covered[world]} unprocessed",
                    launch.site.span.at("launched here"),
                    related=[division.span.at("drops the remainder"), *launch.site.trail()],
                    help="round up, as (n + local - 1) / local * local, and guard the kernel with id < n",
                )
